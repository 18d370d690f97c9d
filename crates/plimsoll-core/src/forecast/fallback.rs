//! The forecast of a constant series, and of a named method where nothing can be learned or tested.

use plimsoll_learn::stats;

use super::Method;
use super::caveat::Caveat;
use super::distribution::{Distribution, Prediction, SCORES};

/// Fewer values than this leave too few to test on after some are used to fit.
const MIN_VALUES: usize = 24;
/// One change of this share of the level is added to those seen, so that one or two values do not pass for certainty.
const ASSUMED_CHANGE: f64 = 0.25;
/// Student's t with fewer degrees of freedom has tails too wide to be of use.
const MIN_FREEDOM: f64 = 3.0;

/// Whether `values` are too few or too still for the usual path.
pub(super) fn is_needed(values: &[f64]) -> bool {
    values.len() < MIN_VALUES || is_constant(values)
}

pub(super) fn is_constant(values: &[f64]) -> bool {
    values.len() >= MIN_VALUES && values.iter().all(|&value| value == values[0])
}

/// The last of `values`, with the spread of a random walk that takes steps like theirs.
pub(super) fn last_value(values: &[f64], leads: usize) -> Prediction {
    let median = values.last().copied().unwrap_or_default();
    let (deviation, caveat) = if is_constant(values) {
        (0.0, Caveat::ConstantSeries)
    } else {
        let seen: f64 = values.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
        let squares = seen + (ASSUMED_CHANGE * median).powi(2) / values.len() as f64;
        ((squares / values.len() as f64).sqrt(), Caveat::ShortHistory(values.len()))
    };
    let freedom = (values.len() as f64).max(MIN_FREEDOM);
    let first = SCORES.map(|score| deviation * stats::student_quantile(stats::normal_chance(score), freedom));
    let step = |lead: usize| {
        let tail = first.map(|distance| distance * (lead as f64).sqrt());
        Distribution { median, above: tail, below: tail }
    };
    Prediction::untested((1..=leads).map(step).collect(), Method::Last, caveat)
}
