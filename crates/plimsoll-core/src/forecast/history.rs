//! A stretch of a series, with its gaps filled and its clock attached.
//!
//! A history may run past the moment at which a model is fitted, so that one fit serves later origins too. Whatever
//! is read from it for an origin therefore rests only on the steps up to that origin.

use std::ops::Range;

use jiff::tz::TimeZone;
use plimsoll_learn::stats;

use super::calendar::{Calendar, HOUR, WEEK};
use crate::series::{QueueState, Series};
use crate::units::Step;

/// A gap's first steps keep the last value, which is nearer the truth than another day's.
const SHORT_GAP: usize = 2;
/// Squares of larger values would overflow, and no real demand comes near.
const MAX_VALUE: f64 = 1e100;
/// Older steps add time and say little, so at most twelve weeks are used, within these counts.
const STEPS_KEPT: (usize, usize) = (2000, 50_000);
/// Forward errors lose half their weight in five days, or in this many steps or five horizons if that is longer.
const MIN_HALF_LIFE: usize = 120;

/// Origins are sampled down to the second of these counts, which bounds the cost of a long history, and as far as the
/// first for a horizon of over `NEAR_LEADS` steps, whose errors overlap so much that more origins say nothing new.
pub(super) const ORIGINS_KEPT: (usize, usize) = (900, 3000);
const NEAR_LEADS: usize = 72;

/// A value that can be demand.
pub(super) fn usable(value: Option<f64>) -> Option<f64> {
    value.filter(|value| (0.0..=MAX_VALUE).contains(value))
}

/// The steps worth learning from, out of the first `now`. They start and end at a value, if there is one.
pub(super) fn useful_steps(series: &Series, now: usize, leads: usize) -> Option<Range<usize>> {
    let has_value = |&index: &usize| usable(series.values[index]).is_some();
    let seen = 1 + (0..now).rfind(has_value)?;
    let kept = series.step.count_in(12 * WEEK).clamp(STEPS_KEPT.0, STEPS_KEPT.1).max(6 * leads);
    Some((seen.saturating_sub(kept)..seen).find(has_value)?..seen)
}

pub(super) struct History<'a> {
    pub(super) step: Step,
    /// How many steps ahead it will be forecast.
    pub(super) leads: usize,
    /// Where in the series its first step is.
    pub(super) offset: usize,
    /// How many of its steps models may be fitted on.
    pub(super) seen: usize,
    pub(super) observed: Vec<Option<f64>>,
    /// The observed values, with stand-ins for the missing ones.
    pub(super) values: Vec<f64>,
    /// It runs to the end of the horizon, and at least an hour past the last step.
    pub(super) calendar: Calendar,
    /// Indexed as the series is.
    pub(super) queue: Option<&'a QueueState>,
}

impl<'a> History<'a> {
    /// The steps in `past`, to fit on, and those that follow up to `end`.
    pub(super) fn new(
        series: &'a Series,
        past: Range<usize>,
        end: usize,
        leads: usize,
        zone: &TimeZone,
    ) -> Self {
        let observed: Vec<Option<f64>> = series.values[past.start..end].iter().copied().map(usable).collect();
        let steps = observed.len() + leads.max(series.step.count_in(HOUR));
        let mut calendar = Calendar::new(series.time(past.start), series.step, steps, zone);
        let values = fill(&observed, &calendar);
        calendar.learn_weekend(&values[..past.len()]);
        let is_whole = |queue: &&QueueState| {
            let limits = queue.within_limit.iter().map(|(_, held)| held);
            [&queue.running, &queue.waiting].into_iter().chain(limits).all(|values| values.len() >= end)
        };
        let queue = series.queue.as_ref().filter(is_whole);
        let (offset, seen) = (past.start, past.len());
        Self { step: series.step, leads, offset, seen, observed, values, calendar, queue }
    }

    /// The most origins to learn from.
    pub(super) fn max_origins(&self) -> usize {
        let (least, most) = ORIGINS_KEPT;
        if self.seen > most { (most * NEAR_LEADS / self.leads).clamp(least, most) } else { most }
    }

    /// The age, in steps, at which a forward error counts half.
    pub(super) fn half_life(&self) -> usize {
        (5 * self.calendar.day.max(self.leads)).max(MIN_HALF_LIFE)
    }

    /// How much an error made at `origin` counts, where the latest counts 1.
    pub(super) fn recency(&self, origin: usize) -> f64 {
        (-((self.seen - origin) as f64) / self.half_life() as f64).exp2()
    }

    /// The steps at the same time of day as `target`, one for each day from `origin` backwards.
    pub(super) fn same_time(&self, target: usize, origin: usize) -> impl Iterator<Item = (usize, usize)> {
        let nearest = ((target - origin) / (self.calendar.day + 1)).max(1);
        (nearest..)
            .map_while(move |days| Some((days, self.calendar.days_before(target, days)?)))
            .skip_while(move |&(_, index)| index > origin)
    }
}

/// Fills each missing step from the past alone: from the same time in the week before it, else with the last value.
pub(super) fn fill(observed: &[Option<f64>], calendar: &Calendar) -> Vec<f64> {
    let mut values: Vec<f64> = Vec::with_capacity(observed.len());
    let mut missing = 0;
    for (index, value) in observed.iter().enumerate() {
        missing = if value.is_some() { 0 } else { missing + 1 };
        let other_days = || {
            let earlier: Vec<f64> =
                (1..=7).map_while(|days| calendar.days_before(index, days)).map(|at| values[at]).collect();
            (missing > SHORT_GAP && !earlier.is_empty()).then(|| stats::median(&earlier))
        };
        values.push(value.or_else(other_days).or(values.last().copied()).unwrap_or_default());
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_gap_takes_the_shape_of_other_days() {
        let hour_of_day = |hour: usize| (hour % 24) as f64;
        let observed: Vec<_> =
            (0..120).map(|hour| (!(58..110).contains(&hour)).then(|| hour_of_day(hour))).collect();
        let filled = fill(&observed, &Calendar::new(0, Step::HOUR, 120, &TimeZone::UTC));
        assert_eq!(filled[57..60], [9.0; 3]);
        assert!((60..120).all(|hour| filled[hour] == hour_of_day(hour)));
    }
}
