//! Trailing windows whose cost does not grow with their length.

/// A longer window is thinned to about this many values. It is two weeks of hours.
const MAX_VALUES: usize = 336;

/// Values from the `length` steps that end at `last`, latest first.
pub(super) fn trailing(values: &[f64], last: usize, length: usize) -> impl ExactSizeIterator<Item = f64> {
    let window = &values[(last + 1).saturating_sub(length.max(1))..=last];
    let mut stride = window.len().div_ceil(MAX_VALUES);
    // A stride with a factor of 60 would always land on, or always miss, a job that runs by the clock.
    while [2, 3, 5].iter().any(|&factor| stride.is_multiple_of(factor)) {
        stride += 1;
    }
    window.iter().rev().step_by(stride).copied()
}

/// The mean of [`trailing`].
pub(super) fn trailing_mean(values: &[f64], last: usize, length: usize) -> f64 {
    let window = trailing(values, last, length);
    let count = window.len() as f64;
    window.sum::<f64>() / count
}

/// The mean of each value with up to `reach` neighbours on each side.
pub(super) fn centred_means(values: &[f64], reach: usize) -> Vec<f64> {
    let around = |index: usize| trailing_mean(values, (index + reach).min(values.len() - 1), 2 * reach + 1);
    (0..values.len()).map(around).collect()
}
