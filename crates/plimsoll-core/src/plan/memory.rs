//! The highest use of memory within a horizon, as a distribution.
//!
//! Two things take use past the peak that has been seen. Peaks of the usual kind set a new record,
//! as often as the horizon is long beside the history, and by about as much as the highest of them
//! differ. More rarely the workload changes, which multiplies its usual peak; one whose peaks already
//! vary changes by more. Both sizes are exponential in logarithms and both arrive at random, so the
//! chance of passing a limit is `1 - exp(-expected passes)`. Growth is added to the peak first.
//!
//! The constants were set so that the risks of 1%, 5% and 20% hold on real machines, from a day
//! of history to two weeks. docs/plan.md has that calibration.

use plimsoll_learn::stats;

use super::growth::{Growth, block_peaks, highest};
use crate::units::Step;

/// A record's mean excess is this share of how far the higher peaks lie above the usual one,
const RECORD_SHARE: f64 = 0.3;
/// and this much more, since no history shows that use is exactly constant.
const MIN_RECORD: f64 = 0.01;
/// Where this many blocks reached nearly the same height, as the runs of a job do, the usual peak says little.
const TOP_BLOCKS: usize = 3;
/// The mean excess is then at most this many times how far those lie apart.
const MAX_TOP_RANGES: f64 = 4.0;
/// The changes that are expected in a horizon as long as the history.
const CHANGES: f64 = 0.6;
/// Changes come in bursts, so their number grows as this power of the horizon.
const CHANGES_POWER: f64 = 0.7;
/// The mean size of a change, in logarithms, for a steady workload and for an erratic one.
const CHANGE_SIZES: (f64, f64) = (0.05, 0.9);
/// A workload is halfway between the two where its highest peak is this far above its usual one.
const HALF_ERRATIC: f64 = 0.2;
/// A horizon counts as at most this many histories. Nothing was calibrated beyond, and minutes of start-up
/// would else call for dozens of times their peak.
const MAX_HISTORIES: f64 = 7.0;
/// Readings are samples, so the true peak lies somewhat above the highest of them.
const MIN_HEADROOM: f64 = 1.05;
/// Growth that has lasted fewer seconds is more often a start-up or a burst than a leak.
const MIN_LEAK: i64 = 3 * 3600;
/// A block with next to no use counts as this share of the peak, so that it has a logarithm.
const MIN_SHARE_OF_PEAK: f64 = 0.01;

/// What a history says about the highest use that is to come.
#[derive(Debug, Clone, PartialEq)]
pub struct MemoryPeak {
    /// The highest use seen, plus the growth since.
    peak: f64,
    /// The logarithm of that over the usual peak.
    spread: f64,
    /// The mean excess of a new record, in logarithms.
    record_size: f64,
    /// The steps that were observed.
    steps: usize,
    growth: Option<Growth>,
}

impl MemoryPeak {
    /// Learns from the highest use in each step. `None` if no step was observed.
    pub fn fit(peaks: &[Option<f64>], step: Step) -> Option<Self> {
        let peaks = &peaks[peaks.iter().position(Option::is_some)?..];
        let growth = Growth::of(peaks, step, MIN_LEAK);
        let grown = |(index, value): (usize, &Option<f64>)| {
            Some((*value)? + growth.map_or(0.0, |growth| growth.since(peaks.len() - 1 - index)))
        };
        let grown: Option<Vec<Option<f64>>> = growth.map(|_| peaks.iter().enumerate().map(grown).collect());
        let today = grown.as_deref().unwrap_or(peaks);
        let peak = highest(today).unwrap_or(0.0).max(0.0);
        // Noise alone can make a late part the steepest, and the growth before it would then pass for erratic peaks.
        let share = |(age, height): (f64, f64)| {
            let height = peak.min(height + growth.map_or(0.0, |growth| growth.earlier(age)));
            (height / peak).max(MIN_SHARE_OF_PEAK).ln()
        };
        let mut logs: Vec<f64> = block_peaks(today, step).into_iter().map(share).collect();
        logs.extend(logs.is_empty().then_some(0.0));
        let usual = stats::median(&logs);
        let higher: Vec<f64> = logs.iter().map(|log| log - usual).filter(|excess| *excess >= 0.0).collect();
        let top_range =
            stats::sorted(&logs).iter().nth_back(TOP_BLOCKS - 1).map_or(f64::INFINITY, |log| -log);
        Some(Self {
            peak,
            spread: -usual,
            record_size: MIN_RECORD + (RECORD_SHARE * stats::mean(&higher)).min(MAX_TOP_RANGES * top_range),
            steps: today.iter().flatten().count(),
            growth,
        })
    }

    /// The peak that has been seen, with the growth until `lead` steps ahead.
    pub fn expected(&self, lead: usize) -> f64 {
        self.peak + self.growth.map_or(0.0, |growth| growth.upper_slope * growth.followed(lead))
    }

    /// The growth per step, and the steps for which it has been seen.
    pub fn growth(&self) -> Option<(f64, usize)> {
        self.growth.map(|growth| (growth.slope, growth.steps))
    }

    /// The median of the blocks' peaks.
    pub fn usual(&self) -> f64 {
        self.peak / self.spread.exp()
    }

    /// The chance that use passes `exp(excess)` times the expected peak within `horizon` steps.
    fn chance_of(&self, excess: f64, horizon: usize) -> f64 {
        let histories = (horizon as f64 / self.steps as f64).min(MAX_HISTORIES);
        let (steady, erratic) = CHANGE_SIZES;
        let change_size = steady + (erratic - steady) * self.spread / (self.spread + HALF_ERRATIC);
        let records = histories * (-excess / self.record_size).exp();
        let changes = CHANGES * histories.powf(CHANGES_POWER) * (-(excess + self.spread) / change_size).exp();
        -(-records - changes).exp_m1()
    }

    /// The factor on the expected peak that is passed within `horizon` steps with a chance of `risk`.
    pub fn headroom(&self, horizon: usize, risk: f64) -> f64 {
        // No chance that a float can hold needs a larger excess than this.
        let (mut short, mut enough) = (MIN_HEADROOM.ln(), 64.0);
        if self.chance_of(short, horizon) <= risk {
            return MIN_HEADROOM;
        }
        for _ in 0..50 {
            let middle = f64::midpoint(short, enough);
            if self.chance_of(middle, horizon) <= risk { enough = middle } else { short = middle }
        }
        enough.exp()
    }

    /// The amount that use passes within `horizon` steps with a chance of `risk`.
    pub fn limit(&self, horizon: usize, risk: f64) -> f64 {
        self.expected(horizon) * self.headroom(horizon, risk)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const WEEK: usize = 7 * 24;

    fn fitted(values: impl IntoIterator<Item = f64>) -> MemoryPeak {
        MemoryPeak::fit(&values.into_iter().map(Some).collect::<Vec<_>>(), Step::HOUR).unwrap()
    }

    /// Hourly use around 100, whose level differs from day to day by up to `share`.
    fn daily_levels(days: usize, share: f64) -> Vec<f64> {
        let mut rng = fastrand::Rng::with_seed(3);
        (0..days).flat_map(|_| [100.0 * (1.0 + share * rng.f64()); 24]).collect()
    }

    #[test]
    fn steady_use_gets_less_headroom_than_erratic_use_and_a_short_history_more() {
        let headroom = |days, share| fitted(daily_levels(days, share)).headroom(WEEK, 0.05);
        assert!(headroom(14, 0.02) < 1.25 && headroom(14, 1.0) > 1.6, "{}", headroom(14, 1.0));
        assert!(headroom(2, 0.0) > headroom(14, 0.0) && headroom(14, 0.0) > 1.05);
    }

    #[test]
    fn a_leak_is_followed_but_a_jump_a_plateau_and_a_morning_are_not() {
        let slope = |use_at: &dyn Fn(f64) -> f64| {
            fitted((0..2 * WEEK as i32 + 10).map(|hour| use_at(f64::from(hour))))
                .growth()
                .map_or(0.0, |growth| growth.0)
        };
        assert!((slope(&|hour| 100.0 + 2.0 * hour) - 2.0).abs() < 1e-6);
        assert!((slope(&|hour| 100.0 + 5.0 * (hour - 334.0).max(0.0)) - 5.0).abs() < 1e-6);
        assert_eq!(slope(&|hour| if hour < 200.0 { 100.0 } else { 300.0 }), 0.0);
        assert_eq!(slope(&|hour| hour.min(220.0)), 0.0);
        assert_eq!(slope(&|hour| 100.0 + 10.0 * (hour % 24.0)), 0.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_limit_covers_the_peak_and_rises_with_the_horizon_and_the_certainty(
            noise in prop::collection::vec(prop::option::weighted(0.9, 0.0..50.0f64), 1..400),
            slope in -0.1..2.0f64, horizon in 1..500usize, risk in 0.001..0.9f64,
        ) {
            let values: Vec<_> = noise.iter().zip(0..).map(|(noise, step)| Some((*noise)? + slope * f64::from(step))).collect();
            let Some(peak) = MemoryPeak::fit(&values, Step::HOUR) else { return Ok(()) };
            let limit = peak.limit(horizon, risk);
            prop_assert!(limit.is_finite() && values.iter().flatten().all(|value| *value <= limit));
            prop_assert!(peak.limit(horizon + 1, risk) >= limit && peak.limit(horizon, 0.9 * risk) >= limit);
        }
    }
}
