//! A level over time, kept per step and only for the steps in which it changed.

use super::amounts::{Amounts, Area, Micros};

/// A step so long that a step function of it holds only totals.
pub(super) const WHOLE_LOG: Micros = 1 << 60;

/// One step of a step function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cell {
    /// The step's start over its length.
    pub index: i64,
    /// The level's integral over the whole step.
    pub area: Area,
    /// The highest level that lasted any time.
    pub peak: Amounts,
    /// The level just before the step ends.
    pub end: Amounts,
}

impl Cell {
    fn steady(index: i64, level: Amounts, step: Micros) -> Self {
        Self { index, area: level.over(step), peak: level, end: level }
    }

    fn is_steady(&self, step: Micros) -> bool {
        self.area == self.peak.over(step)
    }
}

/// A level at all times: nothing before the first cell, and after each cell its end level.
///
/// Step functions add, which is what makes summaries mergeable. Means and end levels add exactly.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct StepFunction {
    pub step: Micros,
    pub cells: Vec<Cell>,
}

impl StepFunction {
    pub(super) fn new(step: Micros) -> Self {
        Self { step, cells: Vec::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Whether this could have been recorded at `step`. Saved step functions are checked with it.
    pub(super) fn is_valid(&self, step: Micros) -> bool {
        let in_range = |cell: &Cell| cell.index.unsigned_abs() <= (WHOLE_LOG / step) as u64;
        self.step == step
            && self.cells.iter().all(in_range)
            && self.cells.is_sorted_by(|a, b| a.index < b.index)
    }

    /// The highest level of each resource.
    pub(super) fn peak(&self) -> Amounts {
        self.cells.iter().fold(Amounts::NONE, |most, cell| most.max(cell.peak))
    }

    /// The integral up to `end`, after which the level must not change.
    pub(super) fn area(&self, end: Micros) -> Area {
        let (mut area, mut level, mut since) = (Area::default(), Amounts::NONE, 0);
        for cell in &self.cells {
            area = area + level.over(cell.index * self.step - since) + cell.area;
            (level, since) = (cell.end, (cell.index + 1) * self.step);
        }
        area + level.over(end - since)
    }

    /// Every step from the one numbered `first` on, without end.
    pub(super) fn steps(&self, first: i64) -> impl Iterator<Item = Cell> + '_ {
        let (earlier, later) = self.cells.split_at(self.cells.partition_point(|c| c.index < first));
        let mut cursor = Cursor::new(earlier, later, self.step);
        (first..).map(move |index| cursor.at(index))
    }

    /// Adds a step function of the same step, and says whether the peaks are still exact. Where both
    /// levels move within a step, the sum of their peaks is only an upper bound.
    pub(super) fn add(&mut self, other: &Self) -> bool {
        let Some(first) = other.cells.first() else { return true };
        // Later shards only touch the tail, so merging many takes linear time.
        let tail = self.cells.split_off(self.cells.partition_point(|c| c.index < first.index));
        let mut ours = Cursor::new(&self.cells, &tail, self.step);
        let mut theirs = Cursor::new(&[], &other.cells, self.step);
        let mut exact = true;
        while let Some(index) = ours.next_index().into_iter().chain(theirs.next_index()).min() {
            let (a, b) = (ours.at(index), theirs.at(index));
            exact &= a.is_steady(self.step) || b.is_steady(self.step);
            self.cells.push(Cell { index, area: a.area + b.area, peak: a.peak + b.peak, end: a.end + b.end });
        }
        exact
    }

    /// Drops the level to nothing at `time`, a step's start after every change.
    pub(super) fn close(&mut self, time: Micros) {
        if self.cells.last().is_some_and(|last| last.end != Amounts::NONE) {
            self.cells.push(Cell::steady(time.div_euclid(self.step), Amounts::NONE, self.step));
        }
    }

    /// Forgets the steps before `from`, and the changes from `now` on. Both are steps' starts.
    pub(super) fn crop(&mut self, from: Option<Micros>, now: Option<Micros>) {
        if let Some(now) = now {
            self.cells.retain(|cell| cell.index < now.div_euclid(self.step));
        }
        if let Some(first) = from.map(|from| from.div_euclid(self.step)) {
            let opening = self.steps(first).next().filter(|_| !self.is_empty());
            self.cells.retain(|cell| cell.index > first);
            self.cells.splice(..0, opening);
        }
    }

    /// The same step function at a multiple of its step. Nothing is lost but resolution.
    pub(super) fn coarsened(&self, step: Micros) -> Self {
        let mut recorder = Recorder::new(step);
        for cell in &self.cells {
            let start = cell.index * self.step;
            recorder.advance(start);
            recorder.cell.area = recorder.cell.area + cell.area;
            recorder.cell.peak = recorder.cell.peak.max(cell.peak);
            recorder.cell.end = cell.end;
            recorder.since = start + self.step;
        }
        recorder.finish()
    }
}

/// Reads a step function at rising step numbers.
struct Cursor<'a> {
    cells: &'a [Cell],
    level: Amounts,
    step: Micros,
}

impl<'a> Cursor<'a> {
    fn new(earlier: &[Cell], cells: &'a [Cell], step: Micros) -> Self {
        Self { cells, level: earlier.last().map_or(Amounts::NONE, |cell| cell.end), step }
    }

    fn next_index(&self) -> Option<i64> {
        self.cells.first().map(|cell| cell.index)
    }

    fn at(&mut self, index: i64) -> Cell {
        match self.cells.split_first() {
            Some((cell, rest)) if cell.index == index => {
                (self.cells, self.level) = (rest, cell.end);
                *cell
            }
            _ => Cell::steady(index, self.level, self.step),
        }
    }
}

/// Builds a step function from changes that come in time order.
#[derive(Debug)]
pub(super) struct Recorder {
    function: StepFunction,
    /// The step being filled; its `end` is the present level.
    cell: Cell,
    /// How far the step has been filled.
    since: Micros,
    /// When the step ends; `Micros::MIN` before the first change.
    until: Micros,
}

impl Recorder {
    pub(super) fn new(step: Micros) -> Self {
        let cell = Cell::steady(0, Amounts::NONE, step);
        Self { function: StepFunction::new(step), cell, since: Micros::MIN, until: Micros::MIN }
    }

    #[inline]
    pub(super) fn change(&mut self, time: Micros, by: Amounts) {
        self.advance(time);
        self.cell.end = self.cell.end + by;
    }

    pub(super) fn finish(mut self) -> StepFunction {
        self.complete_step();
        self.function.cells.shrink_to_fit();
        self.function
    }

    #[inline]
    fn advance(&mut self, time: Micros) {
        if time >= self.until {
            self.begin_step(time);
        }
        self.hold_until(time);
    }

    #[cold]
    fn begin_step(&mut self, time: Micros) {
        self.complete_step();
        let index = time.div_euclid(self.function.step);
        let peak = Amounts([i64::MIN; 3]);
        self.cell = Cell { index, area: Area::default(), peak, end: self.cell.end };
        self.since = index * self.function.step;
        self.until = self.since + self.function.step;
    }

    fn complete_step(&mut self) {
        if self.until != Micros::MIN {
            self.hold_until(self.until);
            self.function.cells.push(self.cell);
        }
    }

    /// A level between two changes at one instant lasts no time, and so is no peak: a job that
    /// takes over another's cores does not overlap it.
    #[inline]
    fn hold_until(&mut self, time: Micros) {
        if time > self.since {
            // No level can overflow within one step, so the slower addition that saturates is not needed.
            let held = self.cell.end.over(time - self.since);
            self.cell.area =
                Area(std::array::from_fn(|part| self.cell.area.0[part].wrapping_add(held.0[part])));
            self.cell.peak = self.cell.peak.max(self.cell.end);
            self.since = time;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TICKS: i64 = 120;

    fn record(spans: &[(i64, i64, i64)], step: Micros) -> StepFunction {
        let mut changes: Vec<_> = spans
            .iter()
            .flat_map(|&(start, length, amount)| [(start, amount), (start + length, -amount)])
            .collect();
        changes.sort_by_key(|change| change.0);
        let mut recorder = Recorder::new(step);
        for (time, by) in changes {
            recorder.change(time, Amounts([by, 0, 0]));
        }
        recorder.finish()
    }

    /// The area, peak and end level of each step, counted tick by tick.
    fn counted(spans: &[(i64, i64, i64)], step: usize) -> Vec<(i128, i64, i64)> {
        let level = |tick| spans.iter().filter(|s| (s.0..s.0 + s.1).contains(&tick)).map(|s| s.2).sum();
        let levels: Vec<i64> = (0..TICKS).map(level).collect();
        let figures =
            |ticks: &[i64]| (ticks.iter().sum::<i64>().into(), *ticks.iter().max().unwrap(), ticks[step - 1]);
        levels.chunks(step).map(figures).collect()
    }

    fn read(function: &StepFunction) -> Vec<(i128, i64, i64)> {
        let cells = function.steps(0).take((TICKS / function.step) as usize);
        cells.map(|cell| (cell.area.0[0], cell.peak.0[0], cell.end.0[0])).collect()
    }

    fn spans() -> impl Strategy<Value = Vec<(i64, i64, i64)>> {
        prop::collection::vec((0..60i64, 0..60i64, 1..9i64), 0..12)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn steps_match_a_count_by_ticks(spans in spans()) {
            let function = record(&spans, 5);
            prop_assert_eq!(read(&function), counted(&spans, 5));
            prop_assert_eq!(read(&function.coarsened(20)), counted(&spans, 20));
            let area: i64 = spans.iter().map(|span| span.1 * span.2).sum();
            prop_assert_eq!(record(&spans, WHOLE_LOG).area(TICKS).0[0], i128::from(area));
        }

        #[test]
        fn sums_keep_means_and_bound_peaks(first in spans(), second in spans()) {
            let mut sum = record(&first, 5);
            let exact = sum.add(&record(&second, 5));
            for (found, truth) in read(&sum).into_iter().zip(counted(&[first, second].concat(), 5)) {
                prop_assert_eq!((found.0, found.2), (truth.0, truth.2));
                prop_assert!(found.1 == truth.1 || (!exact && found.1 > truth.1));
            }
        }
    }
}
