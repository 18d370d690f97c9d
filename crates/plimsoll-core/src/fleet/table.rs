//! Which of a table's series are a workload's use, and which are what it is given today.

use indexmap::{IndexMap, IndexSet};
use plimsoll_learn::stats;
use rayon::prelude::*;

use super::{FleetError, Kill, Resources, Usage, Workload};
use crate::series::{Kind, Series, names_remainder, names_running_total};
use crate::units::{Resource, Step, Unit};

/// A control group without a limit has one of about 2⁶³ bytes, which is more than this many MiB.
const UNLIMITED: f64 = 1e12;
/// Readings that are more seconds apart than this miss the busy hours, unless each is a peak.
const MAX_SPACING: i64 = 2 * Step::HOUR.seconds();
/// So many busy cores, with under this many MiB for each, are likelier to be millicores or a percentage.
const MANY_CORES: f64 = 8.0;
const MIN_MIB_PER_CORE: f64 = 128.0;

/// Whether a column's canonical name speaks of kills for want of memory.
pub(super) fn names_kills(name: &str) -> bool {
    has_word(name, &["oom", "oomkilled", "ooms"])
}

/// What a series says about its workload.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
enum Role {
    #[strum(serialize = "use of CPU")]
    Cpu,
    #[strum(serialize = "CPU request")]
    CpuRequest,
    #[strum(serialize = "CPU limit")]
    CpuLimit,
    #[strum(serialize = "use of memory")]
    Memory,
    #[strum(serialize = "memory request")]
    MemoryRequest,
    #[strum(serialize = "memory limit")]
    MemoryLimit,
    #[strum(serialize = "replicas")]
    Replicas,
    #[strum(serialize = "kills")]
    Kills,
    #[strum(serialize = "GPUs")]
    Gpus,
}

impl Role {
    /// A series' roles, and what turns its values into cores or MiB. A machine's size is its request and its limit.
    fn of(series: &Series) -> Result<(&'static [Self], f64), FleetError> {
        let name = &series.resource;
        let has = |words: &[&str]| has_word(name, words);
        let is_size = has(&["provisioned", "allocated", "capacity", "size", "total", "memtotal", "vcpus"])
            && !has(&["used", "usage", "working", "resident", "rss"]);
        let (wanted, [used, request, limit, size]): (_, [&[Self]; 4]) = match series.met_by() {
            _ if names_kills(name) => return Ok((&[Self::Kills], 1.0)),
            Some(Resource::Nodes) => return Ok((&[Self::Replicas], 1.0)),
            _ if ["gpus", "gpu_request", "gpu_requests", "gpu_count"].contains(&name.as_str()) => {
                return Ok((&[Self::Gpus], 1.0));
            }
            _ if names_remainder(name) || has(&["percent", "pct", "mhz"]) => return Ok((&[], 1.0)),
            Some(Resource::Cpu) if series.kind == Kind::Level => (
                Unit::CORES,
                [&[Self::Cpu], &[Self::CpuRequest], &[Self::CpuLimit], &[Self::CpuRequest, Self::CpuLimit]],
            ),
            Some(Resource::Memory) => (
                Unit::MIB,
                [
                    &[Self::Memory],
                    &[Self::MemoryRequest],
                    &[Self::MemoryLimit],
                    &[Self::MemoryRequest, Self::MemoryLimit],
                ],
            ),
            _ => return Ok((&[], 1.0)),
        };
        let given = [
            (has(&["request", "requests", "requested"]), request),
            (has(&["limit", "limits"]), limit),
            (is_size, size),
        ];
        // A request of CPU is in cores unless it says otherwise, but a use may be a percentage.
        let given = given.into_iter().find_map(|(is_named, roles)| is_named.then_some(roles));
        let unit = series.unit.or((given.is_some() && wanted == Unit::CORES).then_some(wanted));
        match (given, unit.and_then(|unit| unit.convert(1.0, wanted))) {
            (roles, Some(factor)) => Ok((roles.unwrap_or(used), factor)),
            (Some(_), None) => Err(FleetError::UnknownUnit(name.clone())),
            (None, None) => Ok((&[], 1.0)),
        }
    }
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.split('_').any(|word| words.contains(&word))
}

/// Whether a workload's series of use say nothing of the hours between their readings.
fn misses_peaks(used: &[&Series]) -> bool {
    // A step that joins several readings has a peak above its mean, as a stray extra reading has only now and then.
    let joins_readings = |series: &&Series| {
        let is_above = |index: &usize| series.peak(*index) > series.values[*index];
        4 * (0..series.values.len()).filter(is_above).count() > series.values.iter().flatten().count()
    };
    let is_sparse = |series: &&Series| {
        series.step.seconds() > MAX_SPACING
            && !has_word(&series.resource, &["max", "maximum", "peak", "highest"])
    };
    used.iter().any(is_sparse) && !used.iter().any(joins_readings)
}

/// The steps in which there were kills. A running total rises in those, or starts again above zero.
fn steps_with_kills(kills: &Series) -> Vec<usize> {
    let highest = |index: usize| Some((index, kills.peak(index).or(kills.values[index])?));
    let counts: Vec<(usize, f64)> = (0..kills.values.len()).filter_map(highest).collect();
    let is_total = kills.kind != Kind::Counter && names_running_total(&kills.resource);
    let is_new =
        |at: usize| !is_total || at.checked_sub(1).is_some_and(|before| counts[before].1 != counts[at].1);
    (0..counts.len()).filter(|&at| counts[at].1 > 0.0 && is_new(at)).map(|at| counts[at].0).collect()
}

impl Workload {
    /// Whether its use of CPU, read as cores, is more than its limit allows or its memory could serve.
    fn has_unlikely_cores(&self) -> bool {
        let readings = |usage: &Option<Usage>| -> Vec<f64> {
            let values = usage.iter().flat_map(|usage| &usage.values);
            values.filter(|value| value.is_finite()).map(|value| f64::from(*value)).collect()
        };
        let cores =
            Some(readings(&self.cpu)).filter(|all| !all.is_empty()).map_or(0.0, |all| stats::mean(&all));
        let peak = || readings(&self.memory).into_iter().reduce(f64::max);
        self.current.cpu_limit.is_some_and(|limit| cores > MANY_CORES.max(2.0 * limit))
            || (cores > MANY_CORES && peak().is_some_and(|mib| mib < MIN_MIB_PER_CORE * cores))
    }

    /// The workloads that have a use of CPU or memory, and the resources that say nothing about any.
    pub(super) fn gather(all: Vec<Series>) -> Result<(Vec<Self>, Vec<String>), FleetError> {
        let mut by_name: IndexMap<String, IndexMap<Role, Series>> = IndexMap::new();
        let (mut seen, mut unused) = (IndexSet::new(), IndexSet::new());
        for mut series in all {
            let (roles, factor) = Role::of(&series)?;
            seen.insert(series.resource.clone());
            if factor != 1.0 {
                let peaks = series.peaks.iter_mut().flatten();
                series.values.iter_mut().chain(peaks).flatten().for_each(|value| *value *= factor);
            }
            unused.extend(roles.is_empty().then(|| series.resource.clone()));
            for (&role, series) in roles.iter().zip(std::iter::repeat_n(series, roles.len())) {
                let resource = series.resource.clone();
                if let Some(other) = by_name.entry(series.name.clone()).or_default().insert(role, series) {
                    return Err(FleetError::Ambiguous(other.resource, resource, role.into()));
                }
            }
        }
        let bare_cpu = (by_name.values().filter_map(|series| series.get(&Role::Cpu)))
            .map(|series| series.resource.clone())
            .find(|name| {
                !name.contains("core") && Unit::of_name(name).is_none_or(|unit| unit == Unit::CORES)
            });
        let workloads: Vec<Self> = Vec::from_iter(by_name)
            .into_par_iter()
            .filter_map(|(name, series)| Self::new(name, &series))
            .collect();
        if workloads.is_empty() {
            return Err(FleetError::NoUsage(seen.into_iter().take(20).collect()));
        }
        let unlikely = || workloads.par_iter().filter(|one| one.has_unlikely_cores()).count();
        if let Some(column) = bare_cpu.filter(|_| 2 * unlikely() > workloads.len()) {
            return Err(FleetError::UnlikelyCores(column));
        }
        Ok((workloads, unused.into_iter().take(20).collect()))
    }

    fn new(name: String, series: &IndexMap<Role, Series>) -> Option<Self> {
        let usage = |role| {
            let series = series.get(&role)?;
            let value =
                |index| series.peak(index).or(series.values[index]).map_or(f32::NAN, |value| value as f32);
            let values = (0..series.values.len()).map(value).collect();
            Some(Usage { start: series.start, step: series.step, values })
        };
        let (cpu, memory) = (usage(Role::Cpu), usage(Role::Memory));
        cpu.as_ref().or(memory.as_ref())?;
        // Zero is how exports write that nothing is set.
        let given_by = |role, time: i64| {
            let series = series.get(&role)?;
            let until = series.step.count_in((time - series.start).max(0)) + 1;
            let last = series.values.iter().take(until).rev().flatten().next().copied();
            last.filter(|amount| *amount > 0.0 && *amount < UNLIMITED)
        };
        let today = |role| given_by(role, series.get(&role)?.end());
        let counts = series
            .get(&Role::Replicas)
            .map(|series| series.values.iter().flatten().copied().collect::<Vec<_>>());
        let kills = series.get(&Role::Kills).into_iter().flat_map(|kills| {
            steps_with_kills(kills)
                .into_iter()
                .map(|index| kills.time(index))
                .map(|time| Kill { time, limit_mib: given_by(Role::MemoryLimit, time) })
        });
        Some(Self {
            name,
            cpu,
            memory,
            current: Resources {
                cpu_request: today(Role::CpuRequest),
                cpu_limit: today(Role::CpuLimit),
                memory_request_mib: today(Role::MemoryRequest),
                memory_limit_mib: today(Role::MemoryLimit),
            },
            gpus: today(Role::Gpus).unwrap_or(0.0),
            peak_replicas: counts.iter().flatten().copied().reduce(f64::max),
            replicas: counts
                .filter(|counts| !counts.is_empty())
                .map_or(1.0, |counts| plimsoll_learn::stats::mean(&counts)),
            kills: kills.collect(),
            misses_peaks: misses_peaks(&Vec::from_iter(
                [Role::Cpu, Role::Memory].iter().filter_map(|role| series.get(role)),
            )),
            ..Self::default()
        })
    }

    /// The share of steps in which it has a reading, from its first until `now`.
    pub(super) fn running_share(&self, now: i64) -> f64 {
        let running = |usage: &Usage| {
            usage.values.iter().filter(|value| value.is_finite()).count() as f64
                / usage.step.count_in(now - usage.start).max(1) as f64
        };
        self.cpu.iter().chain(&self.memory).map(running).fold(0.0, f64::max).min(1.0)
    }
}
