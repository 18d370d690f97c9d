//! Medians and means over a window that moves along a series.

use crate::robust::select_share;

/// The median of a few values.
pub(super) fn median(values: &[f64]) -> f64 {
    select_share(&mut values.to_vec(), 0.5)
}

/// The median of every `width` values in a row, from the left. There is none if they are fewer.
pub(super) fn medians(values: &[f64], width: usize) -> Vec<f64> {
    let Some(first) = values.get(..width).filter(|_| width > 0) else { return Vec::new() };
    let mut sorted = crate::stats::sorted(first);
    let middle = |sorted: &[f64]| sorted[(width - 1) / 2].midpoint(sorted[width / 2]);
    let mut found = Vec::with_capacity(values.len() + 1 - width);
    found.push(middle(&sorted));
    for (&leaving, &entering) in values.iter().zip(&values[width..]) {
        let place = |value: f64| sorted.iter().filter(|&&other| other < value).count();
        let (from, to) = (place(leaving), place(entering));
        if to > from {
            sorted.copy_within(from + 1..to, from);
            sorted[to - 1] = entering;
        } else {
            sorted.copy_within(to..from, to + 1);
            sorted[to] = entering;
        }
        found.push(middle(&sorted));
    }
    found
}

/// The mean of every `width` values in a row, from the left.
pub(super) fn means(values: &[f64], width: usize) -> Vec<f64> {
    let Some(first) = values.get(..width).filter(|_| width > 0) else { return Vec::new() };
    let mut sum: f64 = first.iter().sum();
    let first = sum / width as f64;
    let later = values.iter().zip(&values[width..]).map(|(leaving, entering)| {
        sum += entering - leaving;
        sum / width as f64
    });
    std::iter::once(first).chain(later).collect()
}

/// `statistic` around each value, with `reach` neighbours on each side. Near an end it is the first whole window's.
pub(super) fn centred(values: &[f64], reach: usize, statistic: fn(&[f64], usize) -> Vec<f64>) -> Vec<f64> {
    let found = statistic(values, values.len().min(2 * reach + 1));
    (0..values.len()).map(|index| found[index.saturating_sub(reach).min(found.len() - 1)]).collect()
}

/// The mean around each value of a cycle, whose end joins its start.
pub(super) fn circular_means(values: &[f64], reach: usize) -> Vec<f64> {
    let count = values.len();
    if 2 * reach + 1 >= count {
        return vec![crate::stats::mean(values); count];
    }
    means(&[&values[count - reach..], values, &values[..reach]].concat(), 2 * reach + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{random, stats};

    #[test]
    fn moving_a_window_agrees_with_taking_each_afresh() {
        let mut rng = random::stream(1, 0);
        let values: Vec<f64> = (0..200).map(|_| f64::from(rng.u8(..9))).collect();
        for width in [1, 2, 7, 28, 200, 201] {
            assert_eq!(medians(&values, width), values.windows(width).map(stats::median).collect::<Vec<_>>());
            assert_eq!(means(&values, width), values.windows(width).map(stats::mean).collect::<Vec<_>>());
        }
    }
}
