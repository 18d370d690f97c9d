//! Lengths of time in fixed buckets, so that two logs' histograms add exactly.

use super::amounts::{Micros, SECOND};

/// Each doubling is cut into 2^4 buckets, so a quantile is off by at most 3%.
const FINE_BITS: u32 = 4;
const FINE: u64 = 1 << FINE_BITS;

/// How many lengths fell in each bucket, and their exact sum.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Histogram {
    pub counts: Vec<u64>,
    pub sum: i128,
    pub longest: Micros,
}

impl Histogram {
    pub(super) fn record(&mut self, length: Micros) {
        self.record_many(length, 1);
    }

    pub(super) fn record_many(&mut self, length: Micros, count: u32) {
        let bucket = bucket_of((length.max(0) / SECOND) as u64);
        if self.counts.len() <= bucket {
            self.counts.resize(bucket + 1, 0);
        }
        self.counts[bucket] += u64::from(count);
        self.sum += i128::from(length) * i128::from(count);
        self.longest = self.longest.max(length);
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.counts.resize(self.counts.len().max(other.counts.len()), 0);
        for (ours, theirs) in self.counts.iter_mut().zip(&other.counts) {
            *ours += theirs;
        }
        self.sum += other.sum;
        self.longest = self.longest.max(other.longest);
    }

    pub(super) fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// The exact mean in seconds.
    pub(super) fn mean(&self) -> Option<f64> {
        (self.count() > 0).then(|| self.sum as f64 / SECOND as f64 / self.count() as f64)
    }

    /// A quantile in whole seconds: the middle of its bucket.
    pub(super) fn quantile(&self, share: f64) -> Option<f64> {
        let rank = (share * self.count() as f64).ceil().max(1.0) as u64;
        let mut below = 0;
        let bucket = self.counts.iter().position(|count| {
            below += count;
            below >= rank
        })?;
        Some(self.middle_of(bucket))
    }

    /// The seconds by which the lengths pass `length`, added up.
    pub(super) fn excess_over(&self, length: Micros) -> f64 {
        let excess = |bucket| (self.middle_of(bucket) - length as f64 / SECOND as f64).max(0.0);
        self.counts.iter().enumerate().map(|(bucket, &count)| count as f64 * excess(bucket)).sum()
    }

    /// The shortest length that leaves at most `share` of the sum in excess of it.
    pub(super) fn length_leaving(&self, share: f64) -> Micros {
        let allowed = share * self.excess_over(0);
        let mut lengths =
            (0..self.counts.len()).map(|bucket| (self.middle_of(bucket) * SECOND as f64) as Micros);
        lengths.find(|&length| self.excess_over(length) <= allowed).unwrap_or(0)
    }

    fn middle_of(&self, bucket: usize) -> f64 {
        ((lowest_of(bucket) + lowest_of(bucket + 1) - 1.0) / 2.0).floor().min((self.longest / SECOND) as f64)
    }
}

/// Buckets are one second wide at first, then as wide as a float with four bits of fraction.
fn bucket_of(seconds: u64) -> usize {
    let doublings = (seconds | FINE).ilog2() - FINE_BITS;
    (u64::from(doublings) * FINE + (seconds >> doublings)) as usize
}

fn lowest_of(bucket: usize) -> f64 {
    let doublings = (bucket as u64 / FINE).saturating_sub(1);
    (bucket as u64 - doublings * FINE) as f64 * (doublings as f64).exp2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_within_three_percent_and_the_mean_is_exact() {
        let mut histogram = Histogram::default();
        (1..=10_000).for_each(|seconds| histogram.record(seconds * SECOND));
        assert_eq!(histogram.mean(), Some(5000.5));
        assert_eq!(histogram.quantile(0.002), Some(20.0));
        for share in [0.01, 0.5, 0.9, 1.0] {
            let found = histogram.quantile(share).unwrap();
            assert!((found / (share * 10_000.0) - 1.0).abs() < 0.032, "{share}: {found}");
        }
        assert_eq!(Histogram::default().quantile(0.5), None);
    }
}
