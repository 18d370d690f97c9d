//! Steady growth at the end of a history, as a leak shows.

use plimsoll_learn::stats;

use crate::units::Step;

/// A history is cut into about this many blocks: for two weeks, a day each.
const BLOCKS: usize = 14;
/// From this many days on, blocks are whole days, so that each holds the daily peak.
const MIN_WHOLE_DAYS: usize = 6;
/// Growth must show in this many blocks.
const MIN_BLOCKS: usize = 6;
/// The share of the peaks' variance that a line must explain. For a single jump it explains at most 0.75.
const MIN_EXPLAINED: f64 = 0.8;
/// Growth is followed for this many times as long as it has been seen: for a week after six hours.
const MAX_EXTRAPOLATION: f64 = 28.0;

/// The highest of the values that were observed.
pub(super) fn highest(values: &[Option<f64>]) -> Option<f64> {
    // Four at a time, since one running maximum makes each comparison wait for the last.
    let higher = |high: f64, value: &Option<f64>| value.filter(|value| *value > high).unwrap_or(high);
    let (fours, rest) = values.as_chunks::<4>();
    let highs = fours.iter().fold([f64::NEG_INFINITY; 4], |[a, b, c, d], four| {
        [higher(a, &four[0]), higher(b, &four[1]), higher(c, &four[2]), higher(d, &four[3])]
    });
    let high = rest.iter().fold(highs.into_iter().fold(f64::NEG_INFINITY, f64::max), higher);
    (high > f64::NEG_INFINITY).then_some(high)
}

fn mean(values: &[Option<f64>]) -> Option<f64> {
    let count = values.iter().flatten().count();
    (count > 0).then(|| values.iter().flatten().sum::<f64>() / count as f64)
}

/// One figure for a block of values.
type Height = fn(&[Option<f64>]) -> Option<f64>;

/// The highest value in each block of `values`, latest first, with the steps from the block's middle to the end.
pub(super) fn block_peaks(values: &[Option<f64>], step: Step) -> Vec<(f64, f64)> {
    blocks(values, step, highest)
}

fn blocks(values: &[Option<f64>], step: Step, height: Height) -> Vec<(f64, f64)> {
    let day = step.count_in(Step::DAY.seconds());
    let length = values.len().div_ceil(BLOCKS).max(1);
    let length =
        if values.len() >= MIN_WHOLE_DAYS * day { ((length + day / 2) / day).max(1) * day } else { length };
    let peak = |(index, block): (usize, &[Option<f64>])| {
        Some(((index as f64 + 0.5) * length as f64, height(block)?))
    };
    values.rchunks_exact(length).enumerate().filter_map(peak).collect()
}

/// A straight line through some peaks, per step.
struct Line {
    slope: f64,
    /// The slope plus two standard errors.
    upper_slope: f64,
    explained: f64,
}

impl Line {
    fn through(peaks: &[(f64, f64)]) -> Self {
        let (ages, heights): (Vec<f64>, Vec<f64>) = peaks.iter().copied().unzip();
        let correlation = -stats::correlation(&ages, &heights);
        let (scale, explained) = (stats::deviation(&heights) / stats::deviation(&ages), correlation.powi(2));
        let error = ((1.0 - explained).max(0.0) / (peaks.len() as f64 - 2.0)).sqrt();
        Self { slope: scale * correlation, upper_slope: scale * (correlation + 2.0 * error), explained }
    }
}

/// Growth that has lasted to the end of a history.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Growth {
    /// Its likeliest amount per step.
    pub(super) slope: f64,
    /// The most that it plausibly is.
    pub(super) upper_slope: f64,
    /// The steps for which it has been seen.
    pub(super) steps: usize,
    /// The slope and the steps of the longest part of the history that grew.
    longest: (f64, usize),
}

impl Growth {
    /// The steepest growth over the whole history, or over a later part of at least `min_seconds`.
    pub(super) fn of(values: &[Option<f64>], step: Step, min_seconds: i64) -> Option<Self> {
        Self::by(values, step, min_seconds, highest)
    }

    /// The same, if the blocks' means grow too. A few bursts in rising order are no growth of use as a whole.
    pub(super) fn of_level(values: &[Option<f64>], step: Step, min_seconds: i64) -> Option<Self> {
        Self::of(values, step, min_seconds).filter(|_| Self::by(values, step, min_seconds, mean).is_some())
    }

    fn by(values: &[Option<f64>], step: Step, min_seconds: i64, height: Height) -> Option<Self> {
        let heights = |peaks: &[(f64, f64)]| peaks.iter().map(|peak| peak.1).collect::<Vec<_>>();
        let over = |steps: usize| {
            let (before, window) = values.split_at(values.len() - steps);
            let peaks = blocks(window, step, height);
            if peaks.len() < MIN_BLOCKS {
                return None;
            }
            // A climb that stays under the usual peaks is a daily cycle, or a cache that fills again.
            let is_ordinary =
                || stats::median(&heights(&peaks)) <= stats::median(&heights(&blocks(before, step, height)));
            // Growth that has levelled off is followed only at its latest pace.
            let (whole, latest) = (Line::through(&peaks), Line::through(&peaks[..(peaks.len() / 3).max(4)]));
            let [slope, upper_slope] =
                [whole.slope, whole.upper_slope].map(|own| own.min(latest.upper_slope));
            (slope > 0.0 && whole.explained >= MIN_EXPLAINED && !is_ordinary()).then_some(Self {
                slope,
                upper_slope,
                steps,
                longest: (slope, steps),
            })
        };
        let shortest = step.count_in(min_seconds).max(MIN_BLOCKS);
        let found: Vec<Self> = std::iter::successors(Some(values.len()), |steps| Some(steps * 2 / 3))
            .take_while(|&steps| steps >= shortest)
            .filter_map(over)
            .collect();
        let steepest = *found.iter().max_by(|a, b| a.slope.total_cmp(&b.slope))?;
        Some(Self { longest: found.first()?.longest, ..steepest })
    }

    /// What a longer part of the history shows to have been added before it began, since `age` steps ago.
    pub(super) fn earlier(&self, age: f64) -> f64 {
        let (slope, steps) = self.longest;
        slope * (age.min(steps as f64) - self.steps as f64).max(0.0)
    }

    /// What it has added in the last `age` steps.
    pub(super) fn since(&self, age: usize) -> f64 {
        self.slope * age.min(self.steps) as f64
    }

    /// For how many of the next `steps` it is taken to go on.
    pub(super) fn followed(&self, steps: usize) -> f64 {
        (steps as f64).min(MAX_EXTRAPOLATION * self.steps as f64)
    }
}
