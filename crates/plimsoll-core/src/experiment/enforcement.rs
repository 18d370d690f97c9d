//! Whether a limit did nothing, or did not hold, from what the runs used.

use super::caveats::RunsWarning;
use super::{Experiment, IO_NAMES, Limits, Record, Space, WALL_TIME};
use crate::model::Status;
use crate::sizing::Allocation;
use crate::units::{Unit, readable};

/// A limit has had an effect once use comes to this share of it. A mean rate includes time spent starting.
pub(super) const REACHED_MEMORY: f64 = 0.9;
const REACHED_RATE: f64 = 0.5;
/// The share of throttled periods from which a CPU limit has had an effect.
pub(super) const THROTTLED: f64 = 0.02;
/// A rate is exceeded beyond this multiple of it, after a burst of this many seconds' worth.
const EXCEEDED: f64 = 1.15;
const BURST_SECONDS: f64 = 0.5;
/// A quota is granted whole in each 100 ms, so a run of only a few periods gets more than its share.
const MIN_SECONDS_FOR_QUOTA: f64 = 0.5;
/// Less buffered data than this is a log file, not a workload.
const NOTABLE_BUFFER_MIB: f64 = 1.0;
/// Write-back merges pages into requests of at most about this size (the usual `max_sectors_kb`).
const MAX_WRITE_MIB: f64 = 1.25;

/// One run's limit on something, and its use of it.
struct Load<'a> {
    limit: f64,
    used: f64,
    run: &'a Record,
}

impl Load<'_> {
    fn was_throttled(&self) -> bool {
        self.run
            .usage
            .throttled_share
            .map_or(self.used >= REACHED_RATE * self.limit, |share| share >= THROTTLED)
    }

    fn was_full(&self) -> bool {
        self.run.status == Status::Oom || self.used >= REACHED_MEMORY * self.limit
    }

    /// A few requests in a very short run make a high rate, but pass as a burst.
    fn was_busy(&self) -> bool {
        self.used * self.run.seconds >= REACHED_RATE * self.limit * self.run.seconds.max(BURST_SECONDS)
    }

    /// The most that a rate which holds lets through in this run.
    fn allowance(&self) -> f64 {
        EXCEEDED * self.limit * (self.run.seconds + BURST_SECONDS)
    }

    fn was_exceeded(&self) -> bool {
        self.used * self.run.seconds > self.allowance()
    }
}

/// The loads on each limit.
struct Loads<'a> {
    cpu: Vec<Load<'a>>,
    memory: Vec<Load<'a>>,
    io: [Vec<Load<'a>>; 4],
}

type LimitAndUse<'a> = dyn Fn(&Limits, &Record) -> Option<(f64, f64)> + 'a;

impl<'a> Loads<'a> {
    fn of(space: &Space, records: impl IntoIterator<Item = &'a Record>) -> Self {
        let counted = records.into_iter().filter(|run| run.counts());
        let runs: Vec<_> = counted.map(|run| (space.limits(&run.point), run)).collect();
        let loads = |pair: &LimitAndUse| -> Vec<Load<'a>> {
            runs.iter()
                .filter_map(|&(limits, run)| {
                    pair(&limits, run).map(|(limit, used)| Load { limit, used, run })
                })
                .collect()
        };
        Self {
            cpu: loads(&|limits, run| limits.cpu.zip(run.usage.cpu)),
            memory: loads(&|limits, run| in_mib(limits).zip(run.usage.peak_memory_mib)),
            io: [0, 1, 2, 3].map(|way| {
                loads(&|limits, run| limits.io[way].map(|rate| rate as f64).zip(run.usage.io[way]))
            }),
        }
    }
}

fn in_mib(limits: &Limits) -> Option<f64> {
    limits.memory_bytes.map(|bytes| bytes as f64 / Unit::MIB.size)
}

/// Why a size that met its targets is no answer: a limit was not in force.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum Unenforced {
    /// No run came near this limit, and the workload's files may have been cached at no charge to it.
    #[error(
        "no run came near its limit on {0}, and the workload's files may have been cached at no charge to it. \
        Measure again into a new ‹out›, as root and with the data on a disk, or name the files with ‹evict›. \
        If it reads none, add ‹keep_cache›"
    )]
    Cached(&'static str),
    /// A run used more than the limit.
    #[error("the limit {name}={} did not hold, as a run used {}. Check that this system enforces it",
        readable(*limit), readable(*used))]
    Exceeded {
        /// The input that is the limit.
        name: &'static str,
        /// Its value.
        limit: f64,
        /// What the run used.
        used: f64,
    },
    /// A run left more MiB than its limit allows to a write-back that is not limited.
    #[error("a run left {} MiB of writes in the page cache, which cgroup v1 does not limit. \
        Use cgroup v2, or make the workload sync them", readable(*.0))]
    Buffered(f64),
    /// A run of these few seconds had more CPU than its quota would give a long one.
    #[error("a run of only {} s had more CPU than its limit gives a longer one. \
        Give each run at least a second of work", readable(*.0))]
    Burst(f64),
}

impl Experiment {
    /// Why the runs at `size` show nothing about its limits, if they do not.
    ///
    /// `may_be_cached` says that only [`super::Usage::evicted_mib`] shows whether a run paid for its files.
    pub fn unenforced(
        &self,
        records: &[Record],
        size: &Allocation,
        may_be_cached: bool,
    ) -> Option<Unenforced> {
        let space = &self.space;
        let is_at_size = |run: &&Record| {
            space
                .settings(&run.point)
                .iter()
                .all(|each| size.get(&each.name).is_none_or(|value| *value == each.value))
        };
        let passed = || records.iter().filter(|run| run.has_succeeded()).filter(is_at_size);
        let (all, chosen) = (Loads::of(space, records), Loads::of(space, passed()));
        let [smallest, largest] = [space.smallest(), space.largest()].map(|point| space.limits(&point));

        let is_idle = |loads: &[Load], was_reached: fn(&Load) -> bool| {
            !loads.is_empty() && !loads.iter().any(was_reached)
        };
        let is_disk_idle = !all.io.iter().flatten().any(Load::was_busy);
        let idle_reads = [0, 2].map(|way| {
            (IO_NAMES[way], smallest.io[way] != largest.io[way] && is_disk_idle && !all.io[way].is_empty())
        });
        let is_memory_idle =
            smallest.memory_bytes != largest.memory_bytes && is_idle(&all.memory, |load| load.was_full());
        let is_unproven = may_be_cached && passed().any(|run| run.usage.evicted_mib.is_none());
        let mut idle = [("memory_mib", is_memory_idle)].into_iter().chain(idle_reads);
        let cached =
            idle.find(|&(_, is_idle)| is_idle && is_unproven).map(|(name, _)| Unenforced::Cached(name));

        let mut rates = [("cpu", &chosen.cpu)].into_iter().chain(IO_NAMES.into_iter().zip(&chosen.io));
        let exceeded = rates.find_map(|(name, loads)| {
            let &Load { limit, used, .. } = loads.iter().find(|load| load.was_exceeded())?;
            Some(Unenforced::Exceeded { name, limit, used })
        });
        let mut writes = [(1, 1.0 / MAX_WRITE_MIB), (3, Unit::MIB.size)].into_iter();
        let buffered = writes.find_map(|(way, per_mib)| {
            let is_over =
                |load: &Load, mib: f64| mib > NOTABLE_BUFFER_MIB && mib * per_mib > load.allowance();
            chosen.io[way]
                .iter()
                .find_map(|load| load.run.usage.buffered_mib.filter(|&mib| is_over(load, mib)))
        });
        // A command that is as short in production gets the same burst there, so its wall time holds.
        let is_burst = |load: &&Load| {
            self.main_metric_name() != WALL_TIME
                && load.run.seconds < MIN_SECONDS_FOR_QUOTA
                && load.run.usage.throttled_share >= Some(THROTTLED)
                && load.used > EXCEEDED * load.limit
        };
        let burst = chosen.cpu.iter().find(is_burst).map(|load| Unenforced::Burst(load.run.seconds));
        cached.or(exceeded).or(buffered.map(Unenforced::Buffered)).or(burst)
    }
}

/// `ceiling` is what binds the workload whatever its own limits.
pub(super) fn warnings(space: &Space, records: &[Record], ceiling: &Limits) -> Vec<RunsWarning> {
    let Loads { cpu, memory, io } = Loads::of(space, records);
    let mut warnings = Vec::new();
    let largest = space.limits(&space.largest());
    for (name, asked, allowed) in
        [("cpu", largest.cpu, ceiling.cpu), ("memory_mib", in_mib(&largest), in_mib(ceiling))]
    {
        let allowed = allowed.filter(|&allowed| asked > Some(allowed));
        warnings.extend(allowed.map(|allowed| RunsWarning::ParentLimit { name, allowed }));
    }
    let may_be_cached = records.iter().any(|run| run.counts() && run.usage.evicted_mib.is_none());
    let idle = |name: &'static str, loads: &[Load], was_reached: fn(&Load) -> bool| {
        let used = loads.iter().map(|load| load.used).reduce(f64::max)?;
        let may_be_cached = may_be_cached && name != "cpu";
        (!loads.iter().any(was_reached)).then_some(RunsWarning::LimitDidNothing { name, used, may_be_cached })
    };
    let exceeded = |name: &'static str, loads: &[Load]| {
        let &Load { limit, used, .. } = loads.iter().find(|load| load.was_exceeded())?;
        Some(RunsWarning::LimitExceeded { name, limit, used })
    };
    warnings.extend(idle("cpu", &cpu, |load| load.was_throttled()));
    warnings.extend(idle("memory_mib", &memory, |load| load.was_full()));
    warnings.extend(exceeded("cpu", &cpu));
    let lengths = cpu.iter().filter(|load| load.run.has_succeeded()).map(|load| load.run.seconds);
    let shortest = lengths.reduce(f64::min).filter(|&seconds| seconds < MIN_SECONDS_FOR_QUOTA);
    warnings.extend(shortest.map(|seconds| RunsWarning::ShortRuns { seconds, min: MIN_SECONDS_FOR_QUOTA }));
    let ways = || IO_NAMES.into_iter().zip(&io);
    warnings.extend(ways().filter_map(|(name, loads)| exceeded(name, loads)));
    if !io.iter().flatten().any(Load::was_busy) {
        warnings.extend(ways().find_map(|(name, loads)| idle(name, loads, |load| load.was_busy())));
    }
    let limits_writes = largest.io[1].or(largest.io[3]).is_some();
    if limits_writes && records.iter().any(|run| run.usage.buffered_mib > Some(NOTABLE_BUFFER_MIB)) {
        warnings.push(RunsWarning::BufferedWrites);
    }
    warnings
}
