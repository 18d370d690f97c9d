//! Values that cannot be, and the unit that would explain them.

use plimsoll_core::demand::{Dialect, Job, JobResource, Scale};
use plimsoll_core::units::{Unit, readable, show_amount};

use super::slurm::MIB;

/// Where limits are not enforced, a log's jobs may use more than they hold, but not this many times.
const MAX_SHARE: f64 = 4.0;
/// The largest machines have tens of GiB for each core. Mebibytes read as gibibytes give far more.
const MAX_BYTES_PER_CORE: f64 = 500.0 * 1024.0 * MIB;
/// No program runs in less. Sites that do not share out memory give each core just this much.
const MIN_BYTES_PER_CORE: f64 = MIB;
/// From this many cores on, a count could be millicores.
const MANY_CORES: f64 = 50.0;
/// Jobs that wide have more memory than this for each core, even where the column gives one node's.
const MIN_WIDE_BYTES: f64 = 8.0 * MIB;
/// Pods may ask for this much for each millicore.
const MAX_BYTES_PER_MILLICORE: f64 = 64.0 * MIB;
/// Wide jobs use more than this share of their cores.
const MIN_WIDE_USE: f64 = 0.003;
/// Millicores are asked for in multiples of this. Cores can be too, so it is a sign only among pods.
const ROUND_MILLICORES: f64 = 25.0;
/// A habit takes this many jobs to show.
const MIN_JOBS: u64 = 3;

/// What LSF calls a request. There, a token MiB for each core is a GiB in another unit.
pub(super) const RESERVATION: &str = "rusage";

/// How many times what it holds one job cannot use. Unconfined, a job on one core can use all of a large node's.
pub(super) fn max_use(resource: JobResource) -> i64 {
    if resource == JobResource::Cpu { 256 } else { 16 }
}

/// Where a log has one of its figures.
#[derive(Clone, Default)]
pub(super) struct Heading {
    pub name: String,
    /// The size of the unit in which it is read.
    pub size: Option<f64>,
    /// Whether that unit is only taken for granted.
    pub is_assumed: bool,
}

impl Heading {
    pub(super) fn new(name: &str, size: Option<f64>) -> Self {
        Self { name: name.to_owned(), size, is_assumed: false }
    }
}

#[derive(Clone, Default)]
pub(super) struct Headings {
    pub cpus: Heading,
    pub memory: Heading,
    pub cpu_time: Heading,
    pub memory_used: Heading,
    pub time_limit: Heading,
    /// Whether the columns are named as Kubernetes names them, where millicores are usual.
    pub are_of_pods: bool,
}

/// How many jobs could be tested for something, and how many showed it.
#[derive(Clone, Copy, Default)]
struct Proportion {
    all: u64,
    yes: u64,
}

impl Proportion {
    fn add(&mut self, yes: bool) {
        self.all += 1;
        self.yes += u64::from(yes);
    }

    fn is_most(self) -> bool {
        2 * self.yes > self.all
    }
}

/// Use beside allocation, each times the length of its run.
#[derive(Clone, Copy, Default)]
struct Share {
    used: f64,
    held: f64,
    is_over_twice: Proportion,
}

impl Share {
    fn value(self) -> Option<f64> {
        (self.held > 0.0).then(|| self.used / self.held)
    }

    /// The share, if it is over `max` and not through a few stray rows.
    fn over(self, max: f64) -> Option<f64> {
        self.value().filter(|&share| share > max && 4 * self.is_over_twice.yes > self.is_over_twice.all)
    }
}

/// What one file's jobs show.
#[derive(Default)]
pub(super) struct UnitCheck {
    pub headings: Headings,
    shares: [Share; 2],
    is_wide: Proportion,
    is_round: Proportion,
    is_wide_with_little_memory: Proportion,
    is_wider_than_cluster: Proportion,
    has_too_much_memory: Proportion,
    has_too_little_memory: Proportion,
    /// The bytes for each core of a job with too much or too little.
    odd_bytes_per_core: f64,
    max_cores: f64,
    passes_limit: Proportion,
}

impl UnitCheck {
    /// `cluster` is the cluster's CPUs, or zero.
    pub(super) fn add(&mut self, job: &Job, scale: Option<Scale>, cluster: i64) {
        let Some(cpus) = job.allocated.get(JobResource::Cpu).filter(|&cpus| cpus > 0) else { return };
        let cores = Scale::Absolute.value(JobResource::Cpu, cpus as f64);
        let bytes = job.allocated.get(JobResource::Memory).filter(|_| scale != Some(Scale::UnnamedMemory));
        let per_core = bytes.filter(|&bytes| bytes > 0).map(|bytes| bytes as f64 / cores);
        let is_wide = cores >= MANY_CORES;
        self.max_cores = self.max_cores.max(cores);
        self.is_wide.add(is_wide);
        self.is_round.add(is_wide && cores % ROUND_MILLICORES == 0.0);
        self.is_wider_than_cluster.add(cluster > 0 && cpus > cluster);
        self.has_too_much_memory.add(per_core.is_some_and(|bytes| bytes > MAX_BYTES_PER_CORE));
        self.has_too_little_memory.add(per_core.is_some_and(|bytes| bytes < MIN_BYTES_PER_CORE));
        if let Some(per_core) = per_core {
            let little = if self.headings.are_of_pods { MAX_BYTES_PER_MILLICORE } else { MIN_WIDE_BYTES };
            self.is_wide_with_little_memory.add(is_wide && per_core < little);
            if !(MIN_BYTES_PER_CORE..=MAX_BYTES_PER_CORE).contains(&per_core) {
                self.odd_bytes_per_core = per_core;
            }
        }
        let Some(run) = job.start.zip(job.end).map(|(start, end)| end - start) else { return };
        if let Some(limit) = job.time_limit {
            self.passes_limit.add(run / 2 > limit);
        }
        for (resource, share) in JobResource::ALL.into_iter().zip(&mut self.shares) {
            let is_token = resource == JobResource::Memory
                && per_core == Some(MIN_BYTES_PER_CORE)
                && self.headings.memory.name != RESERVATION;
            if let (Some(used @ 1..), Some(held @ 1..), false) =
                (job.used.get(resource), job.allocated.get(resource), is_token)
            {
                share.used += used as f64 * run as f64;
                share.held += held as f64 * run as f64;
                share.is_over_twice.add(used / 2 > held);
            }
        }
    }

    /// What cannot be, and what to do about it.
    pub(super) fn problem(&self, dialect: Dialect) -> Option<String> {
        if dialect == Dialect::Accounting {
            return self.reservation_problem();
        }
        (self.cpus_problem(dialect))
            .or_else(|| self.memory_problem(dialect))
            .or_else(|| self.memory_use_problem(dialect))
            .or_else(|| self.cpu_use_problem(dialect))
            .or_else(|| self.limit_problem())
    }

    /// The schedulers' own files have fixed units, except that a site chooses that of LSF's reservations.
    fn reservation_problem(&self) -> Option<String> {
        let (word, likely) = match () {
            () if !self.headings.memory.is_assumed => return None,
            // Halfway, by ratio, between the right unit and the next.
            () if self.shares[1].over(32.0).is_some() => ("gib", "GB"),
            () if self.has_too_much_memory.is_most() => ("kib", "KB"),
            () => return None,
        };
        Some(format!(
            "read as MB, the jobs' reservations of memory cannot be right, so LSF_UNIT_FOR_LIMITS is likely {likely}; \
             if so, pass ‹map=memory_{word}=rusage› or, if it is MB, ‹map=memory_mib=rusage›"
        ))
    }

    fn cpus_problem(&self, dialect: Dialect) -> Option<String> {
        let (Heading { name, is_assumed, .. }, most) = (&self.headings.cpus, readable(self.max_cores));
        if self.is_wider_than_cluster.is_most() {
            return Some(format!(
                "most jobs hold more processors in {name}, up to {most}, than MaxProcs gives the cluster: \
                 the field is likely in millicores, or MaxProcs in nodes; correct one"
            ));
        }
        let (memory, used) = (self.is_wide_with_little_memory, self.shares[0].value());
        let is_denied =
            (memory.all > 0 && memory.yes == 0) || used.is_some_and(|share| share > 10.0 * MIN_WIDE_USE);
        let is_round = self.headings.are_of_pods
            && self.is_round.all >= MIN_JOBS
            && 5 * self.is_round.yes >= 4 * self.is_round.all
            && self.max_cores >= 10.0 * ROUND_MILLICORES;
        let sign = match () {
            () if !is_assumed || !self.is_wide.is_most() => return None,
            () if 2 * memory.yes > self.is_wide.all => "with too little memory for so many",
            () if used.is_some_and(|share| share < MIN_WIDE_USE) => "and use a thousandth of them",
            () if is_round && !is_denied => "in the round numbers of Kubernetes' requests",
            () => return None,
        };
        let remedy = remedy(dialect, "cpus_millicores", name);
        Some(format!(
            "by {name}, most jobs hold {MANY_CORES} to {most} cores, {sign}, so it is likely in millicores; \
             {remedy} or, if these are cores, ‹map=cpus_cores={}›",
            quoted(name)
        ))
    }

    fn memory_problem(&self, dialect: Dialect) -> Option<String> {
        let Heading { name, size, is_assumed } = &self.headings.memory;
        let is_wrong = self.has_too_much_memory.is_most()
            || (self.has_too_little_memory.is_most() && dialect == Dialect::Table);
        let size = size.filter(|_| is_wrong && *is_assumed)?;
        // A core has about a gibibyte, to the nearest power of 1,024.
        let powers = (self.odd_bytes_per_core / Unit::GIB.size).log(1024.0).round() as i32;
        let (word, likely) = memory_unit(size / 1024f64.powi(powers));
        let otherwise = (dialect == Dialect::Table)
            .then(|| format!(" or, if it is right, ‹map=memory_{}={}›", memory_unit(size).0, quoted(name)));
        Some(format!(
            "by {name}, most jobs hold as {} as {} for each core, so it is likely in {likely}; {}{}",
            if powers > 0 { "much" } else { "little" },
            show_amount(self.odd_bytes_per_core, Some(Unit::BYTES)),
            remedy(dialect, &format!("memory_{word}"), name),
            otherwise.unwrap_or_default()
        ))
    }

    fn memory_use_problem(&self, dialect: Dialect) -> Option<String> {
        let share = self.shares[1].over(MAX_SHARE)?;
        let Headings { memory: held, memory_used: used, .. } = &self.headings;
        let factor = 1024f64.powf((share / 2.0).log(1024.0).ceil());
        let cause = match used.size.zip(held.size) {
            Some((used_size, held_size)) => {
                let [(used_word, smaller), (held_word, larger)] =
                    [used_size / factor, held_size * factor].map(memory_unit);
                let of_held = format!(
                    "{} is likely in {larger}; {}",
                    held.name,
                    remedy(dialect, &format!("memory_{held_word}"), &held.name)
                );
                let of_used = remedy(dialect, &format!("memory_used_{used_word}"), &used.name);
                if used_size < factor {
                    of_held
                } else {
                    format!("{of_held}. Or else {} is in {smaller}; {of_used}", used.name)
                }
            }
            None => {
                let (word, smaller) = memory_unit(Unit::GIB.size / factor);
                format!(
                    "{0} is likely in {smaller} if {1} is in GiB; name both units, as in ‹map=memory_used_{word}={2}› ‹map=memory_gib={3}›",
                    used.name,
                    held.name,
                    quoted(&used.name),
                    quoted(&held.name)
                )
            }
        };
        Some(format!(
            "by {}, the jobs use {}% of the memory that they hold: {cause}",
            used.name,
            readable(100.0 * share)
        ))
    }

    fn cpu_use_problem(&self, dialect: Dialect) -> Option<String> {
        // sacct writes a clock, which has no other unit.
        let share = self.shares[0].over(if dialect == Dialect::Slurm {
            max_use(JobResource::Cpu) as f64
        } else {
            MAX_SHARE
        })?;
        let Heading { name, size, .. } = &self.headings.cpu_time;
        let size = size.unwrap_or(1.0);
        let units = [("minutes", 60.0), ("seconds", 1.0), ("ms", 1e-3), ("us", 1e-6)];
        let word = units.into_iter().find(|unit| share * unit.1 / size <= 2.0).map_or("ns", |unit| unit.0);
        let cause = match dialect {
            Dialect::Swf => format!("{word}, or for the whole job and not for each processor"),
            _ => word.to_owned(),
        };
        Some(format!(
            "by {name}, the jobs use {}% of the CPUs that they hold, so it is likely in {cause}; {}",
            readable(100.0 * share),
            remedy(dialect, &format!("cpu_seconds_{word}"), name)
        ))
    }

    fn limit_problem(&self) -> Option<String> {
        let Heading { name, is_assumed, .. } = &self.headings.time_limit;
        (*is_assumed && self.passes_limit.all >= MIN_JOBS && self.passes_limit.is_most()).then(|| {
            format!(
                "most jobs run for over twice their {name}, so it is likely in minutes; {} or, if these are seconds, ‹map=time_limit_s={}›",
                remedy(Dialect::Table, "time_limit_minutes", name),
                quoted(name)
            )
        })
    }
}

/// The word in a column's role, and the symbol, of the unit of memory nearest to `size`.
fn memory_unit(size: f64) -> (&'static str, &'static str) {
    let units = [("bytes", "bytes"), ("kib", "KiB"), ("mib", "MiB"), ("gib", "GiB"), ("tib", "TiB")];
    units[(size.log(1024.0).round() as usize).min(units.len() - 1)]
}

fn remedy(dialect: Dialect, role: &str, name: &str) -> String {
    match dialect {
        Dialect::Table => format!("if so, pass ‹map={role}={}›", quoted(name)),
        Dialect::Slurm => "correct it, or export the log again without that column".to_owned(),
        _ => "correct it, or write -1 for it".to_owned(),
    }
}

fn quoted(name: &str) -> String {
    shlex::try_quote(name).map_or_else(|_| name.to_owned(), std::borrow::Cow::into_owned)
}
