//! What one series asks of a plan.

use super::{Cover, MemoryPeak};
use crate::series::{Demand, Floor, Kind, Series};
use crate::units::{Resource, Step, show_amount, show_time};

/// After a kill, memory is set this far above the limit that was too low. How much was really needed is unknown.
pub(crate) const AFTER_KILL: f64 = 1.25;

/// Work counts as having waited if its queue held this share of what ran. Every scheduler delays a little.
const NOTABLE_WAITING: f64 = 0.01;

/// Whether work waited in a queue, so that what was `held` understates what was `needed`.
pub fn has_waiting(held: &Demand, needed: &Demand) -> bool {
    // What was needed is known for fewer of the last steps than what was held.
    let sum_until = |series: &Series, end: i64| {
        series.values.iter().take(series.step.count_in((end - series.start).max(0))).flatten().sum::<f64>()
    };
    needed.series.iter().any(|needed| {
        let held =
            held.series.iter().find(|held| (&held.name, &held.resource) == (&needed.name, &needed.resource));
        let sum = |series| sum_until(series, needed.end());
        sum(needed) > (1.0 + NOTABLE_WAITING) * held.map_or(0.0, sum)
    })
}

/// A series whose values are what must be covered.
#[derive(Debug, Clone)]
pub(crate) struct Load {
    pub(crate) series: Series,
    pub(super) cover: Cover,
    /// Whether one short step kills the workload. A batch queue that is short of memory only makes jobs wait.
    pub(super) can_be_killed: bool,
}

impl Load {
    /// `series`, with its peaks where it has any.
    pub(crate) fn of_peaks(series: Series) -> Self {
        Self::new(series, Cover::Peak)
    }

    pub(super) fn new(mut series: Series, cover: Cover) -> Self {
        let can_be_killed = series.kind == Kind::Memory && series.queue.is_none();
        let has_peaks = (can_be_killed || cover == Cover::Peak) && series.keep_peaks();
        let cover = if has_peaks { Cover::Peak } else { Cover::Mean };
        series.peaks = None;
        Self { series, cover, can_be_killed }
    }

    /// Whether the memory rule sizes it for `horizon` seconds. That rule is calibrated on weeks of memory, and
    /// months of storage follow their trend instead.
    pub(super) fn follows_memory_rule(&self, horizon: i64) -> bool {
        self.can_be_killed
            && (self.series.met_by() == Some(Resource::Memory) || horizon <= 4 * Step::WEEK.seconds())
    }

    /// What the time before `now` says about the highest use to come, where a shortage kills.
    pub(crate) fn memory_peak(&self, now: i64) -> Option<MemoryPeak> {
        self.can_be_killed.then(|| MemoryPeak::fit(self.seen_by(now), self.series.step)).flatten()
    }

    /// The steps that had ended by `now`.
    pub(crate) fn seen_by(&self, now: i64) -> &[Option<f64>] {
        let series = &self.series;
        &series.values[..series.step.count_in((now - series.start).max(0)).min(series.values.len())]
    }

    /// The demand in the step that starts at `time`.
    pub(super) fn at(&self, time: i64) -> Option<f64> {
        self.series
            .values
            .get(self.seen_by(time).len())
            .copied()
            .flatten()
            .filter(|_| time >= self.series.start)
    }

    /// What the time before `now` proves: the measured peak, and apart from it the guess that follows a kill.
    pub(super) fn floors(&self, now: i64) -> Vec<Floor> {
        let series = &self.series;
        let show = |amount| show_amount(amount, series.unit);
        let observed =
            self.seen_by(now).iter().enumerate().filter_map(|(index, value)| Some((index, (*value)?)));
        let peak = observed.max_by(|a, b| a.1.total_cmp(&b.1));
        let kills = series.oom_kills.iter().filter(|kill| now >= series.end() || kill.time < now);
        let limits = kills.filter_map(|kill| {
            Some((kill.time, kill.limit.or(peak.map(|peak| peak.1)).or(series.capacity)?))
        });
        let observed = peak.map(|(index, amount)| Floor {
            rule: "observed_peak",
            amount,
            reason: format!(
                "{} never goes below its observed peak of {} ({})",
                if series.met_by() == Some(Resource::Memory) { "memory" } else { "storage" },
                show(amount),
                show_time(series.time(index))
            ),
        });
        let killed = limits.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(time, limit)| Floor {
            rule: "oom_kill",
            amount: AFTER_KILL * limit,
            reason: format!(
                "it ran out of memory at {} ({}); a quarter more is a guess, not a measurement",
                show(limit),
                show_time(time)
            ),
        });
        let stated = series.floor.clone().filter(|_| now >= series.end());
        observed.into_iter().chain(killed).filter(|_| self.can_be_killed).chain(stated).collect()
    }
}
