//! What recurring jobs should ask for.

use serde::Serialize;

use super::backtest::{History, SuggestionBacktest};
use super::caveat::Caveat;
use super::recurring::{GIB, Limits, Recurring};
use crate::demand::{Dialect, JobLog, Micros, SECOND};

/// A job that has not been submitted for a quarter of a year no longer recurs.
const MAX_AGE: Micros = 90 * 86_400 * SECOND;
/// For the order of the list only: nodes have about this much memory for each core.
const GIB_PER_CORE: f64 = 4.0;

/// What a job asks for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct JobRequest {
    /// Cores.
    pub cpus: Option<f64>,
    /// Memory.
    pub memory_gib: Option<f64>,
    /// Seconds.
    pub time_limit: Option<f64>,
}

impl From<Limits> for JobRequest {
    fn from(Limits { cores, memory, seconds }: Limits) -> Self {
        Self { cpus: cores, memory_gib: memory.map(|bytes| bytes / GIB), time_limit: seconds }
    }
}

/// A smaller request for a recurring job.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// Whose job it is.
    pub user: String,
    /// Its name, with `#` for each number.
    pub job_name: Option<String>,
    /// How often it ran.
    pub runs: usize,
    /// What it asks for today.
    pub current: JobRequest,
    /// What should change.
    pub suggested: JobRequest,
    /// The same as options of `sbatch`, unless the log is another scheduler's.
    pub sbatch: Option<String>,
    /// The cores times hours that its runs would not have held, had they taken no longer.
    pub freed_cpu_hours: f64,
    /// The same for GiB.
    pub freed_memory_hours: f64,
    /// The positions of its runs in the log.
    #[serde(skip)]
    pub(super) jobs: Vec<usize>,
}

pub(super) struct Advice {
    pub suggestions: Vec<Suggestion>,
    pub backtest: Option<SuggestionBacktest>,
}

/// Memory is often given by the core, so with fewer cores it is always stated.
fn sbatch(cuts: Limits, today: Limits) -> String {
    let memory = cuts.memory.or(cuts.cores.and(today.memory)).map(|bytes| {
        match (1024.0 * bytes / GIB).ceil() as u64 {
            mib if mib.is_multiple_of(1024) => format!("{}G", mib / 1024),
            mib => format!("{mib}M"),
        }
    });
    let time = cuts
        .seconds
        .map(|seconds| (seconds / 60.0) as u64)
        .map(|minutes| format!("{}:{:02}:00", minutes / 60, minutes % 60));
    let options =
        [("cpus-per-task", cuts.cores.map(|cores| cores.to_string())), ("mem", memory), ("time", time)];
    options
        .into_iter()
        .filter_map(|(name, value)| Some(format!("--{name}={}", value?)))
        .collect::<Vec<_>>()
        .join(" ")
}

impl Suggestion {
    fn new(log: &JobLog, recurring: &Recurring<'_>, cuts: Limits) -> Self {
        let (current, suggested) = (JobRequest::from(recurring.request), JobRequest::from(cuts));
        let hours: f64 = recurring.runs.iter().map(|run| run.seconds / 3600.0).sum();
        let freed = |today: Option<f64>, less: Option<f64>| {
            today.zip(less).map_or(0.0, |(today, less)| hours * (today - less))
        };
        Self {
            user: recurring.user.to_owned(),
            job_name: recurring.name.clone(),
            runs: recurring.jobs.len(),
            current,
            suggested,
            sbatch: (log.summary.header.format.dialect != Dialect::Accounting)
                .then(|| sbatch(cuts, recurring.request)),
            freed_cpu_hours: freed(current.cpus, suggested.cpus),
            freed_memory_hours: freed(current.memory_gib, suggested.memory_gib),
            jobs: recurring.jobs.clone(),
        }
    }

    /// What it frees, and then the core-seconds that the scheduler no longer has to plan for.
    fn worth(&self) -> [f64; 2] {
        let sooner =
            self.current.time_limit.zip(self.suggested.time_limit).map_or(0.0, |(today, less)| today - less);
        [
            self.freed_cpu_hours + self.freed_memory_hours / GIB_PER_CORE,
            sooner * self.runs as f64 * self.current.cpus.unwrap_or(1.0),
        ]
    }
}

pub(super) fn advise(log: &JobLog, risk: f64, caveats: &mut Vec<Caveat>) -> Advice {
    let recurring = Recurring::all(log, ((1.0 / risk) as usize).saturating_sub(1));
    // Where either limit can kill a job, each gets half the risk.
    let has_both = recurring.iter().any(|jobs| jobs.has_memory() && jobs.request.seconds.is_some());
    let history = History { recurring: &recurring, risk_each: if has_both { risk / 2.0 } else { risk } };
    let (margins, last) = (history.margins(Micros::MAX), log.jobs.last().map_or(0, |job| job.submit));
    let suggest = |jobs: &Recurring<'_>| {
        jobs.runs.last().filter(|run| last - run.submit < MAX_AGE)?;
        let cuts = jobs.cuts(jobs.needs(Micros::MAX, history.risk_each)?, margins);
        (cuts != Limits::default()).then(|| Suggestion::new(log, jobs, cuts))
    };
    let mut suggestions: Vec<Suggestion> = recurring.iter().filter_map(suggest).collect();
    suggestions.sort_by(|a, b| {
        let (a, b) = (a.worth(), b.worth());
        b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1]))
    });
    let backtest = history.backtest();
    let missed = backtest
        .as_ref()
        .map(|tried| tried.killed_share)
        .filter(|&share| share > risk && !suggestions.is_empty());
    caveats.extend(missed.map(Caveat::RiskExceeded));
    Advice { suggestions, backtest }
}
