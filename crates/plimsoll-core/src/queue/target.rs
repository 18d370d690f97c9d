//! The least capacity at which waits meet a target.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::answer::{Estimate, Waits};
use super::cluster::FittedCluster;
use super::scheduler::QueuedJob;
use super::size::Size;
use crate::units::{ParseError, canonical_name, parse_duration, readable, show_duration};

/// The figures that a target can bound.
const METRICS: [&str; 6] = ["wait_mean", "wait_p50", "wait_p90", "wait_p95", "wait_p99", "slowdown"];
/// If this many times today's size is not enough, size is not what jobs wait for.
pub(super) const MAX_GROWTH: u64 = 16;

/// A bound on waits, written `wait_p90<=4h`, `wait_mean<=30m` or `slowdown<=3`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WaitTarget {
    metric: usize,
    limit: f64,
}

impl FromStr for WaitTarget {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let read = || {
            let (name, limit) = text.split_once('<')?;
            let name = canonical_name(name).replace("median", "p50").replace("slowdown_mean", "slowdown");
            let metric = METRICS.iter().position(|known| *known == name)?;
            let limit = limit.strip_prefix('=').unwrap_or(limit).trim();
            let number = limit.parse::<f64>().ok().filter(|number| (0.0..1e9).contains(number));
            let limit = match name.as_str() {
                "slowdown" => number.filter(|&slowdown| slowdown >= 1.0)?,
                _ => number.or(parse_duration(limit).ok().map(|seconds| seconds as f64))?,
            };
            Some(Self { metric, limit })
        };
        read().ok_or_else(|| {
            ParseError(format!(
                "{text:?} is not a target such as 'wait_p90<=4h' or 'slowdown<=3', in quotes; the figures are {}",
                METRICS.join(", ")
            ))
        })
    }
}

impl fmt::Display for WaitTarget {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = METRICS[self.metric];
        let limit = if name == "slowdown" { readable(self.limit) } else { show_duration(self.limit as i64) };
        write!(out, "{name}<={limit}")
    }
}

impl WaitTarget {
    /// That nine jobs in ten start within four hours.
    pub const USUAL: Self = Self { metric: 2, limit: 4.0 * 3600.0 };

    /// Whether the estimate meets it, or with `cautious` the high end of its interval.
    fn is_met_by(&self, estimate: &Estimate, cautious: bool) -> bool {
        let waits = if cautious { estimate.wait_upper } else { estimate.wait };
        let (Some(Waits { mean, p50, p90, p95, p99 }), Some(slowdown)) = (waits, estimate.slowdown) else {
            return estimate.jobs == 0;
        };
        [mean, p50, p90, p95, p99, if cautious { slowdown.upper } else { slowdown.mean }][self.metric]
            <= self.limit
    }
}

impl FittedCluster {
    /// The least size at which a pool keeps up, holds every job and meets `targets`: by the estimates, and by the
    /// high ends of their intervals.
    pub(super) fn least_size(
        &self,
        pool: usize,
        jobs: &[QueuedJob],
        targets: &[WaitTarget],
    ) -> [Option<Size>; 2] {
        let installed = self.pools[pool].installed;
        let size = |count: u64| installed.times(count as f64 / installed.count());
        let today = installed.count().ceil() as u64;
        let mut tried: BTreeMap<u64, Option<Estimate>> = BTreeMap::new();
        let mut is_enough = |count: u64, cautious: bool| {
            let estimate = tried.entry(count).or_insert_with(|| {
                let has_room =
                    !jobs.iter().any(|job| job.counts && self.pools[pool].outgrows(job, size(count)));
                let replayed = has_room.then(|| self.replay(pool, jobs, size(count), None))?;
                (!self.is_overloaded(&replayed)).then(|| self.estimate(&[replayed]))
            });
            let meets =
                |estimate: Estimate| targets.iter().all(|target| target.is_met_by(&estimate, cautious));
            self.cancel.is_set() || estimate.is_some_and(meets)
        };
        // What is too little for the estimate is too little for the high end.
        let mut low = 0;
        [false, true].map(|cautious| {
            let mut high = today;
            while high <= low || !is_enough(high, cautious) {
                low = low.max(high);
                high *= 2;
                if high > MAX_GROWTH * today {
                    return None;
                }
            }
            while high - low > 1 {
                let middle = low.midpoint(high);
                *(if is_enough(middle, cautious) { &mut high } else { &mut low }) = middle;
            }
            Some(size(high))
        })
    }
}
