//! Summary statistics and distributions. A summary of no values is NaN.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// Past this many degrees of freedom, Student's t is taken to be normal.
const NEARLY_NORMAL: f64 = 1000.0;

/// The arithmetic mean.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The sample standard deviation, which is zero for one value.
pub fn deviation(values: &[f64]) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let centre = mean(values);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    (squares / (values.len() - 1).max(1) as f64).sqrt()
}

/// The least and the greatest value.
pub fn range(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::NAN, f64::NAN), |(low, high), &value| (low.min(value), high.max(value)))
}

/// A sorted copy.
pub fn sorted(values: &[f64]) -> Vec<f64> {
    let mut copy = values.to_vec();
    copy.sort_unstable_by(f64::total_cmp);
    copy
}

/// The median.
pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// A quantile, interpolated between order statistics as R and NumPy do by default.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    quantile_of_sorted(&sorted(values), share)
}

/// As [`quantile`], for values that are already in ascending order.
pub fn quantile_of_sorted(values: &[f64], share: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else {
        return f64::NAN;
    };
    let position = share.clamp(0.0, 1.0) * last as f64;
    let below = position as usize;
    values[below] + position.fract() * (values[(below + 1).min(last)] - values[below])
}

/// The least value with at least `share` of the weight at or below it. Pairs are (value, weight).
pub fn weighted_quantile(mut pairs: Vec<(f64, f64)>, share: f64) -> f64 {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = share * pairs.iter().map(|pair| pair.1).sum::<f64>();
    let reached = pairs.iter().find(|pair| {
        left -= pair.1;
        left <= 0.0
    });
    reached.or(pairs.last()).map_or(f64::NAN, |pair| pair.0)
}

/// The median of (value, weight) pairs. It is taken from both ends, so that an even split gives the midpoint.
pub fn weighted_median(pairs: Vec<(f64, f64)>) -> f64 {
    let negated = pairs.iter().map(|&(value, weight)| (-value, weight)).collect();
    weighted_quantile(pairs, 0.5).midpoint(-weighted_quantile(negated, 0.5))
}

/// The mean of (value, weight) pairs.
pub fn weighted_mean(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (sum, total) =
        pairs.fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + value * weight, total + weight));
    sum / total
}

/// Pearson's correlation, or zero when either side is constant.
pub fn correlation(first: &[f64], second: &[f64]) -> f64 {
    let (first_mean, second_mean) = (mean(first), mean(second));
    let products: f64 = first.iter().zip(second).map(|(a, b)| (a - first_mean) * (b - second_mean)).sum();
    let scale = deviation(first) * deviation(second) * (first.len() as f64 - 1.0);
    if scale > 0.0 { products / scale } else { 0.0 }
}

/// The chance that a standard normal value is at most `score`.
pub fn normal_chance(score: f64) -> f64 {
    Normal::standard().cdf(score)
}

/// The standard normal quantile.
pub fn normal_quantile(share: f64) -> f64 {
    if share.is_nan() { share } else { Normal::standard().inverse_cdf(share.clamp(0.0, 1.0)) }
}

fn student(freedom: f64) -> Option<StudentsT> {
    StudentsT::new(0.0, 1.0, freedom).ok().filter(|_| freedom < NEARLY_NORMAL)
}

/// The chance that a value from Student's t is at most `score`.
pub fn student_chance(score: f64, freedom: f64) -> f64 {
    match student(freedom) {
        Some(distribution) if score.is_finite() => distribution.cdf(score),
        _ => normal_chance(score),
    }
}

/// The quantile of Student's t.
pub fn student_quantile(share: f64, freedom: f64) -> f64 {
    match student(freedom) {
        Some(distribution) if share > 0.0 && share < 1.0 => distribution.inverse_cdf(share),
        _ => normal_quantile(share),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries_match_hand_calculation() {
        let values = [4.0, 1.0, 3.0, 2.0];
        assert_eq!((mean(&values), median(&values), range(&values)), (2.5, 2.5, (1.0, 4.0)));
        assert!((quantile(&values, 0.9) - 3.7).abs() < 1e-12);
        assert!((deviation(&values) - (5.0f64 / 3.0).sqrt()).abs() < 1e-12);
        assert!((correlation(&values, &[-8.0, -2.0, -6.0, -4.0]) + 1.0).abs() < 1e-12);
        assert_eq!(weighted_quantile(vec![(9.0, 1.0), (1.0, 8.0), (5.0, 1.0)], 0.85), 5.0);
    }

    #[test]
    fn distributions_match_printed_tables() {
        assert!((normal_quantile(0.95) - 1.644_854).abs() < 1e-6);
        assert!((student_quantile(0.95, 5.0) - 2.015_048).abs() < 1e-5);
        assert!((student_chance(2.015_048, 5.0) - 0.95).abs() < 1e-6);
    }
}
