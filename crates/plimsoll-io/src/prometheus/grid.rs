//! The times at which a query is evaluated.

use std::ops::Range;

/// Evenly spaced times. An evaluation looks back, so each stands for the slice that it ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Grid {
    /// The first time, in Unix seconds.
    pub first: i64,
    /// The seconds between times.
    pub every: i64,
    /// How many times there are.
    pub count: usize,
}

impl Grid {
    /// The one time `time`. Its spacing is a second, because query front ends such as Thanos's
    /// move a range's ends to multiples of the spacing.
    pub(super) fn at(time: i64) -> Self {
        Self { first: time, every: 1, count: 1 }
    }

    /// The ends of the slices of `every` seconds that fill `span`.
    pub(super) fn over(span: &Range<i64>, every: i64) -> Self {
        let count = ((span.end - span.start) / every) as usize;
        Self { first: span.start + every, every, count }
    }

    /// The time at `position`.
    pub fn time(self, position: usize) -> i64 {
        self.first + self.every * position as i64
    }

    pub(super) fn last(self) -> i64 {
        self.time(self.count.saturating_sub(1))
    }

    pub(super) fn part(self, positions: Range<usize>) -> Self {
        Self { first: self.time(positions.start), count: positions.len(), ..self }
    }

    /// The position nearest to `time`, unless that lies outside the grid.
    pub(super) fn position(self, time: f64) -> Option<usize> {
        let position = ((time - self.first as f64) / self.every as f64).round();
        (0.0..self.count as f64).contains(&position).then_some(position as usize)
    }
}

/// The longest slice of at most `longest` seconds that divides `step`.
pub fn slice_of(step: i64, longest: i64) -> i64 {
    (1..=longest.min(step)).rev().find(|slice| step % slice == 0).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_ends_where_its_span_does() {
        let grid = Grid::over(&(600..1200), 60);
        assert_eq!((grid.first, grid.last(), grid.count), (660, 1200, 10));
        assert_eq!(grid.position(1200.0), Some(9));
        assert_eq!(grid.position(600.0), None);
        assert_eq!(grid.position(1260.0), None);
    }

    #[test]
    fn slices_divide_the_step() {
        assert_eq!(slice_of(3600, 300), 300);
        assert_eq!(slice_of(420, 300), 210);
        assert_eq!(slice_of(30, 60), 30);
    }
}
