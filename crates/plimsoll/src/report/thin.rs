//! Choosing what to draw of more points than a screen can show.

use std::collections::{BTreeSet, HashSet};

/// A line is cut into at most this many stretches, which is about one for each pixel.
pub(super) const STRETCHES: usize = 1200;
/// A cloud of up to this many marks is drawn whole.
const MAX_MARKS: usize = 2000;
/// A larger one keeps a mark in each cell of a grid with this many cells a side.
const CELLS: f64 = 80.0;

/// The positions of the ends, and of the lowest and highest value in each stretch. An empty stretch stays a gap.
pub(super) fn extremes(values: &[Option<f64>], stretches: usize) -> BTreeSet<usize> {
    if values.len() <= 2 * stretches {
        return (0..values.len()).collect();
    }
    let length = values.len().div_ceil(stretches);
    let mut kept = BTreeSet::from([0, values.len() - 1]);
    for (stretch, values) in values.chunks(length).enumerate() {
        let known = || values.iter().enumerate().filter_map(|(offset, value)| Some((offset, (*value)?)));
        let ends = [known().min_by(|a, b| a.1.total_cmp(&b.1)), known().max_by(|a, b| a.1.total_cmp(&b.1))];
        kept.extend(ends.map(|end| stretch * length + end.map_or(0, |(offset, _)| offset)));
    }
    kept
}

/// The marks that do not hide beneath an earlier one, so that crowds are thinned and strays all stay.
pub(super) fn apart<T>(marks: impl IntoIterator<Item = T>, place: impl Fn(&T) -> [f64; 2]) -> Vec<T> {
    let mut marks: Vec<T> = marks.into_iter().collect();
    if marks.len() > MAX_MARKS {
        let [low, high] = [f64::min, f64::max]
            .map(|pick| [0, 1].map(|axis| marks.iter().map(|mark| place(mark)[axis]).fold(f64::NAN, pick)));
        let cell = |at: [f64; 2]| {
            [0, 1].map(|axis| (CELLS * (at[axis] - low[axis]) / (high[axis] - low[axis])) as u8)
        };
        let mut taken = HashSet::new();
        marks.retain(|mark| taken.insert(cell(place(mark))));
    }
    marks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_keeps_every_peak_dip_and_outage() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut values: Vec<Option<f64>> = (0..100_000).map(|_| Some(10.0 + random.f64())).collect();
        let spikes: Vec<usize> = (1..90).map(|spike| spike * 1000 + random.usize(..500)).collect();
        for (spike, &position) in spikes.iter().enumerate() {
            values[position] = Some(if spike % 2 == 0 { 50.0 } else { 0.0 });
        }
        values[95_000..96_000].fill(None);
        let kept = extremes(&values, STRETCHES);
        assert!(kept.len() <= 2 * STRETCHES + 2);
        assert!(spikes.iter().all(|position| kept.contains(position)));
        assert!(kept.range(95_000..96_000).next().is_some());
    }

    #[test]
    fn a_crowd_is_thinned_and_a_stray_stays() {
        let mut random = fastrand::Rng::with_seed(1);
        let crowd = (0..50_000).map(|_| [random.f64(), random.f64()]);
        let kept = apart(crowd.chain([[3.0, 0.5]]), |mark| *mark);
        assert!(kept.len() < 3000 && kept.contains(&[3.0, 0.5]));
    }
}
