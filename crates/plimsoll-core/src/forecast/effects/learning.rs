//! An event's effect, measured against the same times in the weeks around it.

use plimsoll_learn::stats;
use rustc_hash::FxHashSet;

use crate::forecast::calendar::WEEK;
use crate::units::Step;

/// What is usual comes from this many ordinary weeks on each side, or longer steps,
const NEIGHBOURS: usize = 3;
/// which are looked for this far away at most: beyond a term.
const MAX_DISTANCE: usize = 30;
/// An effect that was seen once may be off by this share of its size, as a log ratio.
const ERROR_OF_ONE: f64 = 0.25;
/// Factors nearer to zero than this count as this where their logarithm is needed.
const MIN_FACTOR: f64 = 0.05;

/// The steps of one occurrence, each with the share of it that the event covers.
pub(super) type Occurrence = Vec<(usize, f64)>;

#[derive(Debug, Clone, Copy)]
pub(super) struct Effect {
    pub(super) factor: f64,
    /// How far the next occurrence may be off, as a log ratio.
    pub(super) error: f64,
    /// The occurrences that it was learnt from.
    pub(super) count: usize,
}

/// The median effect of the `measured` occurrences, from the `value`s before `now`. No step in `all` is ordinary.
pub(super) fn measure(
    value: &dyn Fn(usize) -> Option<f64>,
    now: usize,
    step: Step,
    measured: &[Occurrence],
    all: &[Occurrence],
) -> Option<Effect> {
    let unusual: FxHashSet<usize> = all.iter().flatten().map(|&(index, _)| index).collect();
    let period = step.count_in(WEEK) as isize;
    // The median of the nearest ordinary values to one side, and their mean distance.
    let beside = |index: usize, side: isize| {
        let ordinary = |distance: usize| {
            let other = index.checked_add_signed(side * period * distance as isize)?;
            Some(((other < now && !unusual.contains(&other)).then(|| value(other))??, distance as f64))
        };
        let (values, distances): (Vec<f64>, Vec<f64>) =
            (1..=MAX_DISTANCE).filter_map(ordinary).take(NEIGHBOURS).unzip();
        (!values.is_empty()).then(|| (stats::median(&values), stats::mean(&distances)))
    };
    let usual = |index: usize| match (beside(index, -1), beside(index, 1)) {
        (Some((before, back)), Some((after, on))) => Some(before + (after - before) * back / (back + on)),
        (before, after) => before.or(after).map(|(usual, _)| usual),
    };
    // Each occurrence's factor, and how much it shows: an hour of a month's step shows little.
    let factor = |occurrence: &Occurrence| {
        let (mut excess, mut expected, mut shown) = (0.0, 0.0, 0.0_f64);
        for &(index, share) in occurrence.iter().filter(|&&(index, _)| index < now) {
            let Some((actual, usual)) = value(index).zip(usual(index)) else { continue };
            excess += share * (actual - usual);
            expected += share * share * usual;
            shown = shown.max(share * share);
        }
        (expected > 0.0).then(|| ((1.0 + excess / expected).max(0.0), shown))
    };
    let factors: Vec<(f64, f64)> = measured.iter().filter_map(factor).collect();
    let count = factors.len();
    let log = |factor: f64| factor.max(MIN_FACTOR).ln();
    (count > 0).then(|| {
        let negated = factors.iter().map(|&(factor, shown)| (-factor, shown)).collect();
        let factor = stats::weighted_median(factors.clone()).midpoint(-stats::weighted_median(negated));
        let misses: Vec<f64> = factors.iter().map(|&(own, _)| (log(own) - log(factor)).abs()).collect();
        let error = stats::median(&misses).hypot(ERROR_OF_ONE * log(factor) / count as f64);
        Effect { factor, error, count }
    })
}
