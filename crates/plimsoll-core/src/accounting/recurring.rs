//! A user's recurring jobs, and the least that their past runs show them to need.

use std::collections::BTreeMap;

use crate::demand::{Dialect, Grouping, Job, JobLog, JobResource, Micros, Outcome, SECOND, Scale};

/// Older runs say less about the next, and these are enough for a risk of 1%.
const RECENT_RUNS: usize = 500;
/// The tasks of one array are alike, so it takes this many submissions to show what varies.
const MIN_SUBMISSIONS: usize = 3;
/// Schedulers look at a job's memory every half minute, so a shorter run's peak may have been missed.
const MIN_SECONDS_FOR_MEMORY: f64 = 60.0;
/// A smaller cut is not worth editing a script for.
const MAX_KEPT_SHARE: f64 = 0.8;
/// Even a job that never changed gets a fifth more than it needed.
const HEADROOM: f64 = 1.2;
/// A busy program's use passes its threads by this much, through its helpers.
const SPARE_CORES: f64 = 0.05;
pub(super) const GIB: f64 = (1u64 << 30) as f64;

/// Cores, bytes and seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Limits {
    pub cores: Option<f64>,
    pub memory: Option<f64>,
    pub seconds: Option<f64>,
}

/// For memory and for time, how far a suggestion lies from the need towards today's request, by ratio. Those who
/// ask for far more than they have needed may know why. With none, that request is left as it is.
pub(super) type Margins = [Option<f64>; 2];

/// A run that finished, or that was killed by a limit and so needed more by an unknown amount.
pub(super) struct Run {
    pub submit: Micros,
    pub end: Micros,
    pub outcome: Outcome,
    pub seconds: f64,
    /// Its peak.
    memory: Option<f64>,
    /// Its mean use.
    cores: Option<f64>,
}

impl Run {
    pub(super) fn has_finished(&self) -> bool {
        matches!(self.outcome, Outcome::Completed | Outcome::Unknown)
    }
}

/// The jobs of one user that have one name, but for its numbers, and one request.
pub(super) struct Recurring<'a> {
    pub user: &'a str,
    pub name: Option<String>,
    pub request: Limits,
    /// Their positions in the log.
    pub jobs: Vec<usize>,
    /// In the order of their submission.
    pub runs: Vec<Run>,
    /// Whether each is one task, and holds the cores that it asks for.
    can_cut_cores: bool,
}

/// What the next run passes only at the risk.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    memory: Option<f64>,
    seconds: Option<f64>,
    /// Fewer cores that would do, and the seconds that it needs on them.
    on_fewer_cores: Option<(f64, f64)>,
}

/// `run_007` and `run_008` are both `run_#`. A name that is only a number is a program's, as in SWF.
fn without_numbers(name: &str) -> String {
    if name.bytes().all(|byte| byte.is_ascii_digit()) {
        return name.to_owned();
    }
    let mut letters: Vec<char> =
        name.chars().map(|letter| if letter.is_ascii_digit() { '#' } else { letter }).collect();
    letters.dedup_by(|a, b| *a == '#' && *b == '#');
    letters.into_iter().collect()
}

/// The k-th largest of n values, which the next of its kind passes with a chance of at most k / (n + 1).
fn passed_at(risk: f64, values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let rank = ((risk * (values.len() + 1) as f64 + 1e-9) as usize).min(values.len()).checked_sub(1)?;
    Some(*values.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1).filter(|value| value.is_finite())
}

fn with_margin(need: f64, today: Option<f64>, margin: Option<f64>) -> Option<f64> {
    let need = need.max(1.0);
    Some(HEADROOM * need * (today? / need).max(1.0).powf(margin?))
}

/// Rounds up to the step beside the first bound that it is within, or else to `last`.
fn round_up(amount: f64, steps: [(f64, f64); 2], last: f64) -> f64 {
    let step = steps.into_iter().find(|step| amount <= step.0).map_or(last, |step| step.1);
    (amount / step).ceil().max(1.0) * step
}

impl<'a> Recurring<'a> {
    /// All of a log's, with at least `min_runs` runs.
    pub(super) fn all(log: &'a JobLog, min_runs: usize) -> Vec<Self> {
        let names: Vec<String> = log.owners.job_names().iter().map(|name| without_numbers(name)).collect();
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, job) in log.jobs.iter().enumerate().filter(|(_, job)| job.start.is_some()) {
            let name = job.details.name.and_then(|name| names.get(name as usize));
            let request = (job.requested.amounts().0, limit_of(job), job.details.nodes);
            let labels = [Grouping::User, Grouping::Partition].map(|grouping| log.label(job, grouping));
            groups.entry((labels, name, request)).or_default().push(index);
        }
        let groups = groups.into_iter().filter(|(_, jobs)| jobs.len() >= min_runs);
        groups
            .map(|(([user, _], name, _), jobs)| Self::new(log, user.unwrap_or(""), name.cloned(), jobs))
            .collect()
    }

    fn new(log: &JobLog, user: &'a str, name: Option<String>, jobs: Vec<usize>) -> Self {
        let (header, first) = (&log.summary.header, &log.jobs[jobs[0]]);
        let members = || jobs.iter().map(|&index| &log.jobs[index]);
        let cores = |quanta: i64| Scale::Absolute.value(JobResource::Cpu, quanta as f64);
        // Memory is limited on each node, and logs give the sum. SWF gives a mean, and not a peak.
        let is_on_one_node =
            first.details.nodes.map_or(header.format.dialect == Dialect::Table, |nodes| nodes == 1);
        let knows_memory = is_on_one_node && header.scale == Scale::Absolute;
        let run = |job: &Job| {
            let (outcome, end) = (job.details.outcome, job.end?);
            let seconds = (end - job.start? - paused(job)) as f64 / SECOND as f64;
            let memory = job
                .used
                .get(JobResource::Memory)
                .filter(|_| knows_memory && seconds >= MIN_SECONDS_FOR_MEMORY);
            let (memory, cores) =
                (memory.map(|bytes| bytes as f64), job.used.get(JobResource::Cpu).map(cores));
            Some(Run { submit: job.submit, end, outcome, seconds, memory, cores }).filter(|run| {
                run.has_finished() || matches!(outcome, Outcome::TimedOut | Outcome::OutOfMemory)
            })
        };
        let is_one_task = |job: &Job| {
            !job.details.has_many_tasks
                && job.allocated.get(JobResource::Cpu) == job.requested.get(JobResource::Cpu)
        };
        let request = Limits {
            cores: first.requested.get(JobResource::Cpu).map(cores),
            memory: first
                .requested
                .get(JobResource::Memory)
                .filter(|_| knows_memory)
                .map(|bytes| bytes as f64),
            seconds: limit_of(first).map(|limit| limit as f64 / SECOND as f64),
        };
        let (runs, can_cut_cores) =
            (members().filter_map(run).collect(), is_on_one_node && members().all(is_one_task));
        Self { user, name, request, jobs, runs, can_cut_cores }
    }

    pub(super) fn has_memory(&self) -> bool {
        self.request.memory.is_some() && self.runs.iter().any(|run| run.memory.is_some())
    }

    /// The longest that a run can take on fewer cores: as if all its work had been done on all of them at once.
    fn seconds_on(&self, cores: Option<f64>, run: &Run) -> f64 {
        let slowing = cores
            .zip(self.request.cores)
            .map_or(0.0, |(fewer, held)| run.cores.unwrap_or(held) * (1.0 / fewer - 1.0 / held));
        run.seconds * (1.0 + slowing)
    }

    /// The needs that the runs which had ended by `now` show, each at `risk`.
    pub(super) fn needs(&self, now: Micros, risk: f64) -> Option<Needs> {
        let most = RECENT_RUNS.max((2.0 / risk) as usize);
        let past: Vec<&Run> = self.runs.iter().rev().filter(|run| run.end < now).take(most).collect();
        if past.chunk_by(|a, b| a.submit == b.submit).count() < MIN_SUBMISSIONS {
            return None;
        }
        let need = |killed_as: Outcome, amount: &dyn Fn(&Run) -> Option<f64>| {
            let of_run = |run: &&Run| {
                if run.outcome == killed_as {
                    Some(f64::INFINITY)
                } else {
                    amount(run).filter(|_| run.has_finished())
                }
            };
            passed_at(risk, past.iter().filter_map(of_run))
        };
        let seconds_on = |cores| need(Outcome::TimedOut, &|run| Some(self.seconds_on(cores, run)));
        let cores = passed_at(risk, past.iter().filter_map(|run| run.cores))
            .map(|used| (used - SPARE_CORES).ceil().max(1.0));
        let fewer = cores.filter(|&cores| {
            self.can_cut_cores && self.request.cores.is_some_and(|held| cores <= MAX_KEPT_SHARE * held)
        });
        Some(Needs {
            memory: need(Outcome::OutOfMemory, &|run| run.memory),
            seconds: seconds_on(None),
            on_fewer_cores: fewer.and_then(|cores| Some((cores, seconds_on(Some(cores))?))),
        })
    }

    /// What to ask for, where that is clearly less than today.
    pub(super) fn cuts(&self, needs: Needs, [for_memory, for_time]: Margins) -> Limits {
        let cut = |amount: Option<f64>, today: Option<f64>| {
            amount.filter(|&amount| today.is_some_and(|today| amount <= MAX_KEPT_SHARE * today))
        };
        let memory = needs.memory.and_then(|bytes| with_margin(bytes, self.request.memory, for_memory));
        let memory =
            memory.map(|bytes| round_up(bytes, [(2.0 * GIB, GIB / 4.0), (8.0 * GIB, GIB / 2.0)], GIB));
        let time = |seconds: f64| {
            let seconds = with_margin(seconds, self.request.seconds, for_time)?;
            Some(round_up(seconds, [(3600.0, 600.0), (21_600.0, 1800.0)], 3600.0))
        };
        let fewer = needs.on_fewer_cores.filter(|&(_, seconds)| {
            self.request.seconds.is_none_or(|today| time(seconds).is_some_and(|limit| limit <= today))
        });
        Limits {
            cores: fewer.map(|fewer| fewer.0),
            memory: cut(memory, self.request.memory),
            seconds: cut(fewer.map(|fewer| fewer.1).or(needs.seconds).and_then(time), self.request.seconds),
        }
    }

    /// Whether the cuts would have killed a run, for its memory or for its time.
    pub(super) fn kills(&self, cuts: Limits, run: &Run) -> [bool; 2] {
        let limit = cuts.seconds.or(self.request.seconds.filter(|_| cuts.cores.is_some()));
        [
            cuts.memory.zip(run.memory).is_some_and(|(limit, used)| used > limit),
            limit.is_some_and(|limit| self.seconds_on(cuts.cores, run) > limit),
        ]
    }
}

fn paused(job: &Job) -> Micros {
    job.suspension.and_then(|pause| Some(pause.until? - pause.since)).unwrap_or(0)
}

/// The limit as it was asked for, which a suspension has put off.
fn limit_of(job: &Job) -> Option<Micros> {
    job.time_limit.map(|limit| limit - paused(job))
}
