//! A CPU request that stays for a day or more, from the quantiles of past use.
//!
//! A forecast days ahead knows little about when bursts come, and spreads its uncertainty over every step.
//! How often each level was reached lately is the better guide to one amount for all of them.

use plimsoll_learn::stats;

use super::growth::Growth;
use crate::units::Step;

const DAY: i64 = Step::DAY.seconds();
/// With fewer seconds of history, the past has shown too few days.
pub(crate) const MIN_HISTORY: i64 = 3 * DAY;
/// A step's weight halves in this many seconds, or in a quarter of the horizon if that is longer.
const HALF_LIFE: i64 = 2 * DAY;
/// A quantile of the past is passed about a quarter more often in the future, since use drifts.
const RISK_SHARE: f64 = 0.8;
/// Growth must have lasted this many seconds, or the whole history. A few rising days are mostly the weekly cycle.
const MIN_GROWTH: i64 = 6 * DAY;
/// The present level is the median of this many last seconds.
const RECENT: i64 = 3 * 3600;
/// It is a new level if it is this many times the highest at those hours on the days of the last two weeks,
const NEW_LEVEL: f64 = 1.25;
/// as long as those stayed under this many times their median,
const MAX_IRREGULARITY: f64 = 2.0;
/// and the busy hours under this many times that. Beyond, the workload is one of bursts and this is another.
const MAX_CYCLE: f64 = 8.0;

/// Ascending values, each with the weight at or below it. Recent ones weigh most.
struct Decayed(Vec<(f64, f64)>);

impl Decayed {
    /// Weights go by observed steps, so that a stop does not leave only the use just before it.
    /// Only the quantiles from `min_share` up are kept.
    fn new(values: &[Option<f64>], half_life: f64, min_share: f64) -> Self {
        let (decay, mut weight) = ((-1.0 / half_life).exp2(), 1.0_f64);
        let mut pairs = Vec::with_capacity(values.len());
        for &value in values.iter().rev().flatten() {
            pairs.push((value, weight));
            // Arithmetic on still smaller weights is very slow, and they count for nothing.
            weight = (weight * decay).max(1e-100);
        }
        let by_value = |a: &(f64, f64), b: &(f64, f64)| a.0.total_cmp(&b.0);
        let weight_of = |pairs: &[(f64, f64)]| pairs.iter().map(|pair| pair.1).sum::<f64>();
        // Most of the sorting is saved by merging the lower values into the highest of them.
        let lower = (min_share.powi(3) * pairs.len() as f64) as usize;
        if (1..pairs.len()).contains(&lower) {
            pairs.select_nth_unstable_by(lower, by_value);
            let below = weight_of(&pairs[..=lower]);
            if below < min_share * weight_of(&pairs) {
                pairs[lower].1 = below;
                pairs.drain(..lower);
            }
        }
        pairs.sort_unstable_by(by_value);
        (1..pairs.len()).for_each(|index| pairs[index].1 += pairs[index - 1].1);
        Self(pairs)
    }

    fn quantile(&self, share: f64) -> f64 {
        let Some(&(highest, total)) = self.0.last() else { return 0.0 };
        self.0.get(self.0.partition_point(|pair| pair.1 < share * total)).map_or(highest, |pair| pair.0)
    }
}

/// Past use at today's level, with recent steps counting most.
pub(crate) struct PastUse {
    all: Decayed,
    /// After a rise to a new level: the use before the last day, and the factor on it.
    risen: Option<(Decayed, f64)>,
    recent: f64,
    growth: Option<Growth>,
}

impl PastUse {
    /// Whether the history is long enough to go by.
    pub(crate) fn has_enough(values: &[Option<f64>], step: Step) -> bool {
        let needed = step.count_in(MIN_HISTORY);
        values.iter().flatten().take(needed).count() == needed
    }

    /// The steps in which a step's weight halves.
    pub(crate) fn half_life(step: Step, horizon: i64) -> f64 {
        HALF_LIFE.max(horizon / 4) as f64 / step.seconds() as f64
    }

    /// `None` with too little history.
    pub(crate) fn of(values: &[Option<f64>], step: Step, horizon: i64) -> Option<Self> {
        Self::from_share(values, step, horizon, 0.0)
    }

    /// The same in less time, where no share under `min_share` will be asked for.
    pub(crate) fn from_share(
        values: &[Option<f64>],
        step: Step,
        horizon: i64,
        min_share: f64,
    ) -> Option<Self> {
        if !Self::has_enough(values, step) {
            return None;
        }
        let half_life = Self::half_life(step, horizon);
        let growth = Growth::of_level(values, step, MIN_GROWTH.min(values.len() as i64 * step.seconds()));
        let grown = |(value, age): (&Option<f64>, usize)| {
            Some((*value)? + growth.map_or(0.0, |growth| growth.since(age)))
        };
        let grown: Option<Vec<Option<f64>>> =
            growth.map(|_| values.iter().zip((0..values.len()).rev()).map(grown).collect());
        let today = grown.as_deref().unwrap_or(values);

        let (day, window) = (step.count_in(DAY), step.count_in(RECENT).max(3));
        let level = |days_ago: usize| {
            let end = today.len().checked_sub(days_ago * day)?;
            let seen: Vec<f64> = today[end.saturating_sub(window)..end].iter().flatten().copied().collect();
            (!seen.is_empty()).then(|| stats::median(&seen))
        };
        let (recent, earlier) = (level(0).unwrap_or(0.0), (1..14).filter_map(level).collect::<Vec<_>>());
        let (usual, highest) = (stats::median(&earlier), stats::range(&earlier).1);
        let risen = (recent > NEW_LEVEL * highest && highest < MAX_IRREGULARITY * usual)
            .then(|| (Decayed::new(&today[..today.len() - day], half_life, 0.0), recent / usual))
            .filter(|(before, _)| before.quantile(0.95) < MAX_CYCLE * usual);
        Some(Self { all: Decayed::new(today, half_life, min_share), risen, recent, growth })
    }

    /// The amount that use stays under in `share` of the steps around `lead` steps ahead.
    pub(crate) fn quantile(&self, lead: usize, share: f64) -> f64 {
        let of_past = 1.0 - RISK_SHARE * (1.0 - share);
        let risen = self.risen.as_ref().map_or(0.0, |(before, factor)| factor * before.quantile(of_past));
        let today = self.all.quantile(of_past).max(risen).max(if share > 0.5 { self.recent } else { 0.0 });
        today + self.growth.map_or(0.0, |growth| growth.slope * growth.followed(lead))
    }
}
