//! A CPU request that stays for a day or more, from the quantiles of past use.
//!
//! A forecast days ahead knows little about when bursts come, and spreads its uncertainty over every step.
//! How often each level was reached lately is the better guide to one amount for all of them.

use plimsoll_learn::stats;

use super::growth::Growth;
use crate::units::Step;

const DAY: i64 = Step::DAY.seconds();
/// A step's weight halves in this many seconds, or in a third of the horizon if that is longer.
const HALF_LIFE: i64 = 3 * DAY;
/// A quantile of the past is passed about a quarter more often in the future, since use drifts.
const RISK_SHARE: f64 = 0.8;
/// A request is never under the usual use of this many last seconds, which may be a new level.
const RECENT: i64 = 3 * 3600;

/// Past use at today's level of any growth, with recent steps counting most.
pub(super) struct PastUse {
    /// Ascending values, each with the weight at or below it.
    cumulative: Vec<(f64, f64)>,
    recent: f64,
    growth: Option<Growth>,
}

impl PastUse {
    /// `None` unless the horizon holds a whole daily cycle, and the history a half-life.
    pub(super) fn of(values: &[Option<f64>], step: Step, horizon: i64) -> Option<Self> {
        if horizon < DAY || values.iter().flatten().count() < step.count_in(HALF_LIFE) {
            return None;
        }
        let half_life = HALF_LIFE.max(horizon / 3) as f64 / step.seconds() as f64;
        let growth = Growth::of(values, step, HALF_LIFE);
        let grown = |(age, value): (usize, &Option<f64>)| {
            Some((*value)? + growth.map_or(0.0, |growth| growth.since(age)))
        };
        // Weights go by observed steps, so that a stop does not leave only the use just before it.
        let latest_first = || values.iter().rev().enumerate().filter_map(grown);
        let mut cumulative: Vec<(f64, f64)> = latest_first()
            .enumerate()
            .map(|(age, value)| (value, (-(age as f64) / half_life).exp2()))
            .collect();
        cumulative.sort_by(|a, b| a.0.total_cmp(&b.0));
        (1..cumulative.len()).for_each(|index| cumulative[index].1 += cumulative[index - 1].1);
        let recent = stats::median(&latest_first().take(step.count_in(RECENT).max(3)).collect::<Vec<_>>());
        Some(Self { cumulative, recent, growth })
    }

    /// Whether the last hours' use is above the usual.
    pub(super) fn is_high_now(&self) -> bool {
        self.recent > self.quantile(0, 0.5)
    }

    /// The amount that use stays under in `share` of the steps around `lead` steps ahead.
    pub(super) fn quantile(&self, lead: usize, share: f64) -> f64 {
        let last = self.cumulative.len() - 1;
        let weight = (1.0 - RISK_SHARE * (1.0 - share)) * self.cumulative[last].1;
        let past = self.cumulative[self.cumulative.partition_point(|pair| pair.1 < weight).min(last)].0;
        let today = if share > 0.5 { past.max(self.recent) } else { past };
        today + self.growth.map_or(0.0, |growth| growth.within(lead))
    }
}
