//! Running totals of what a workload has used.

use plimsoll_core::experiment::Usage;
use plimsoll_core::units::Unit;

/// Totals since a group, container or machine began. Each is `None` where a driver cannot tell.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Counters {
    pub(super) cpu_seconds: Option<f64>,
    /// Scheduler periods in which it wanted to run.
    pub(super) periods: Option<f64>,
    pub(super) throttled_periods: Option<f64>,
    /// The highest seen, not a total.
    pub(super) memory_bytes: Option<f64>,
    /// The most data seen waiting for a write-back that no limit will slow.
    pub(super) unthrottled_bytes: Option<f64>,
    pub(crate) oom_kills: Option<f64>,
    /// Reads, writes, bytes read and bytes written.
    pub(super) io: [Option<f64>; 4],
    /// The time that those reads and writes took.
    pub(super) io_seconds: Option<f64>,
    /// The workload's own lifetime, where that is not its command's.
    pub(crate) lifetime_seconds: Option<f64>,
}

impl Counters {
    /// Takes in a later reading. A counter never falls, and one that can no longer be read stays.
    pub(super) fn advance(&mut self, now: &Self) {
        let pairs = [
            (&mut self.cpu_seconds, now.cpu_seconds),
            (&mut self.periods, now.periods),
            (&mut self.throttled_periods, now.throttled_periods),
            (&mut self.memory_bytes, now.memory_bytes),
            (&mut self.unthrottled_bytes, now.unthrottled_bytes),
            (&mut self.oom_kills, now.oom_kills),
        ];
        for (kept, now) in pairs.into_iter().chain(self.io.iter_mut().zip(now.io)) {
            *kept = kept.iter().copied().chain(now).reduce(f64::max);
        }
    }

    /// What was used in the `seconds` since `before`.
    pub(crate) fn usage_since(&self, before: &Self, seconds: f64) -> Usage {
        let rate = |now, before| Some(increase(now, before)? / seconds).filter(|rate| rate.is_finite());
        let periods = increase(self.periods, before.periods).filter(|&periods| periods > 0.0);
        let throttled = increase(self.throttled_periods, before.throttled_periods);
        Usage {
            cpu: rate(self.cpu_seconds, before.cpu_seconds),
            throttled_share: throttled.zip(periods).map(|(throttled, periods)| throttled / periods),
            peak_memory_mib: self.memory_bytes.map(|bytes| bytes / Unit::MIB.size),
            oom_kills: increase(self.oom_kills, before.oom_kills),
            io: std::array::from_fn(|index| rate(self.io[index], before.io[index])),
            buffered_mib: self.unthrottled_bytes.map(|bytes| bytes / Unit::MIB.size),
            ..Usage::default()
        }
    }

    /// The mean time of the reads and writes since `before`.
    pub(crate) fn io_latency_ms_since(&self, before: &Self) -> Option<f64> {
        let requests = increase(self.io[0], before.io[0])? + increase(self.io[1], before.io[1])?;
        Some(1e3 * increase(self.io_seconds, before.io_seconds)? / requests)
            .filter(|latency| latency.is_finite())
    }
}

fn increase(now: Option<f64>, before: Option<f64>) -> Option<f64> {
    Some((now? - before.unwrap_or(0.0)).max(0.0))
}
