//! Logs with a row for each job.

use rustc_hash::FxHashSet;

use super::accumulator::Accumulator;
use super::amounts::{Amounts, JobResource, Micros, Request, SECOND, Scale};
use super::boundary::{OpenTask, ShardBoundary};
use super::format::LogFormat;
use super::names::{Owner, Owners};
use super::settings::{Grouping, LIMIT_LEADS, Measure, Settings};
use super::summary::Summary;

/// One run of a job, or one task of a job array. No time of it is before `submit`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    /// Whose it is.
    pub owner: Owner,
    /// Rows submitted together under one id are the tasks of one job.
    pub id: u64,
    /// When it was submitted.
    pub submit: Micros,
    /// When it began to wait for resources, rather than for a dependency or its owner.
    pub eligible: Option<Micros>,
    /// When it started, if it has.
    pub start: Option<Micros>,
    /// When it ended or left the queue, if it has.
    pub end: Option<Micros>,
    /// The part of its run in which it held no CPUs. It keeps its memory and its GPUs.
    pub suspension: Option<Suspension>,
    /// The longest that it may take from its start.
    pub time_limit: Option<Micros>,
    /// What it asked for.
    pub requested: Request,
    /// What it held while it ran.
    pub allocated: Request,
    /// What it used while it ran.
    pub used: Request,
    /// What only some logs say.
    pub details: JobDetails,
    /// Why it is no demand and its wait no wait, if so. Such a job has not started by the window's end.
    pub set_apart: Option<SetApart>,
}

/// What only some logs say of a job.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JobDetails {
    /// How it ended.
    pub outcome: Outcome,
    /// The nodes that it ran on or, before that, asked for.
    pub nodes: Option<u32>,
    /// The number of its name among [`Owners::job_names`].
    pub name: Option<u32>,
    /// The energy that it took.
    pub joules: Option<u64>,
    /// Slurm's weighted sum of what it held, which is charged for as long as it runs.
    pub billing: Option<u32>,
    /// How many of its GPUs it kept busy.
    pub used_gpus: Option<f32>,
    /// Whether a step of it ran several tasks.
    pub has_many_tasks: bool,
}

/// How a job ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The log does not say, or the job is not over.
    #[default]
    Unknown,
    /// It did its work.
    Completed,
    /// It exited with an error.
    Failed,
    /// It was killed at its time limit.
    TimedOut,
    /// It was killed for its use of memory.
    OutOfMemory,
    /// Its owner or an operator ended it.
    Cancelled,
    /// Its node failed.
    NodeFailed,
    /// It was preempted, or put back in the queue.
    Requeued,
}

/// Why a job that never started was not waiting for resources.
/// Saved summaries count them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SetApart {
    /// It is held, or waits for a time or another job.
    Held,
    /// It left the queue without running.
    CancelledWhilePending,
    /// It asks for what the cluster cannot give.
    CouldNeverRun,
}

impl SetApart {
    /// Every reason.
    pub const ALL: [Self; 3] = [Self::Held, Self::CancelledWhilePending, Self::CouldNeverRun];
}

/// A time for which a job is suspended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suspension {
    /// When it began.
    pub since: Micros,
    /// When the job went on, if it has.
    pub until: Option<Micros>,
}

impl Job {
    /// The job as a log written at `now` would show it. Use is known only once a job has ended.
    pub(super) fn as_known_at(mut self, now: Micros) -> Self {
        for time in [&mut self.eligible, &mut self.start, &mut self.end] {
            *time = time.filter(|&time| time < now);
        }
        self.suspension = self
            .suspension
            .filter(|pause| pause.since < now)
            .map(|pause| Suspension { until: pause.until.filter(|&until| until < now), ..pause });
        if self.end.is_none() {
            self.used = Request::UNKNOWN;
            self.details =
                JobDetails { outcome: Outcome::Unknown, joules: None, used_gpus: None, ..self.details };
        }
        self
    }
}

/// What a log's jobs are given to, once repeats are left out and the rest is repaired.
pub trait JobSink {
    /// Takes a job that was submitted no earlier than the one before.
    fn add(&mut self, job: &Job);

    /// Whether it needs the jobs' names, of which a log may have millions.
    fn wants_names(&self) -> bool {
        true
    }
}

/// Keeps nothing.
impl JobSink for () {
    fn add(&mut self, _: &Job) {}

    fn wants_names(&self) -> bool {
        false
    }
}

/// Adds jobs up to a summary.
#[derive(Debug)]
pub struct JobAggregator {
    settings: Settings,
    accumulator: Accumulator,
    open: Vec<OpenTask>,
    /// The latest submission, and the ids of the jobs submitted then.
    latest: (Micros, FxHashSet<u64>),
}

impl JobSink for JobAggregator {
    fn add(&mut self, job: &Job) {
        let window = self.settings.window;
        if job.submit >= window.end() {
            self.accumulator.counters.passes_window = true;
            return;
        }
        let job = job.as_known_at(window.end());
        self.accumulator.settle(job.submit);
        self.accumulator.counters.arrivals.include(job.submit);
        for time in [Some(job.submit), job.eligible, job.start, job.end].into_iter().flatten() {
            self.accumulator.counters.times.include(time);
        }
        if window.contains(job.submit) {
            self.count_submission(&job);
        }
        let end = job.start.or(job.end);
        match (job.eligible, job.set_apart) {
            (Some(eligible), None) => {
                self.add_interval(&job, false, end.map_or(eligible, |end| eligible.min(end)), end);
            }
            (Some(eligible), Some(SetApart::CancelledWhilePending)) => {
                self.accumulator.hold(Measure::Withdrawn, job.owner, job.requested.amounts(), eligible, end);
            }
            _ => {}
        }
        if let Some(start) = job.start {
            self.add_interval(&job, true, start, job.end);
            self.follow_run(&job, start);
        }
    }
}

impl JobAggregator {
    /// A sink that has seen nothing.
    pub fn new(settings: Settings) -> Self {
        let latest = (Micros::MIN, FxHashSet::default());
        Self { settings, accumulator: Accumulator::new(&settings), open: Vec::new(), latest }
    }

    fn count_submission(&mut self, job: &Job) {
        if self.latest.0 != job.submit {
            // A new set, since clearing one that a large array has grown costs its whole size.
            self.latest = (job.submit, FxHashSet::default());
        }
        self.accumulator.counters.jobs += u64::from(self.latest.1.insert(job.id));
        self.accumulator.counters.tasks += 1;
        if let Some(reason) = job.set_apart {
            self.accumulator.counters.set_apart[reason as usize] += 1;
        }
        let activity = self.accumulator.user(job.owner.user());
        activity.submissions += 1;
        activity.arrive(job.submit);
        activity.request(job.requested);
    }

    /// Counts a run or a wait.
    fn add_interval(&mut self, job: &Job, running: bool, since: Micros, end: Option<Micros>) {
        let amounts = if running { job.allocated } else { job.requested }.amounts();
        let mut task = OpenTask { user: job.owner.user(), running, since, amounts };
        if running {
            self.hold_in_run(Measure::Allocated, job, amounts, since);
        } else {
            self.accumulator.hold(Measure::Waiting, job.owner, amounts, since, end);
        }
        if running && job.suspension.is_some_and(|pause| pause.until.is_none()) {
            task.amounts[JobResource::Cpu] = 0;
        }
        match end {
            Some(end) => self.accumulator.note_length(running, task.user, since, end),
            None => self.open.push(task),
        }
    }

    /// Holds `amounts` from `since` to the job's end, without the CPUs while it is suspended.
    fn hold_in_run(&mut self, measure: Measure, job: &Job, amounts: Amounts, since: Micros) {
        if job.end.is_some_and(|end| end <= since) {
            return;
        }
        self.accumulator.hold(measure, job.owner, amounts, since, job.end);
        if let Some(pause) = job.suspension.filter(|pause| pause.until.is_none_or(|until| until > since)) {
            let cpus = Amounts([amounts[JobResource::Cpu], 0, 0]);
            self.accumulator.hold(measure, job.owner, -cpus, pause.since.max(since), pause.until.or(job.end));
        }
    }

    /// Notes how long a finished job's cores were taken, which shows where a log is complete.
    fn note_end(&mut self, job: &Job, start: Micros, end: Micros) {
        // In a log of GPUs alone, they stand in for cores.
        let resource =
            if job.allocated.get(JobResource::Cpu).is_some() { JobResource::Cpu } else { JobResource::Gpu };
        let cores = Scale::Absolute.value(resource, job.allocated.amounts()[resource] as f64);
        let (cores, counters) = (cores.ceil() as u32, &mut self.accumulator.counters);
        counters.ends.include(end);
        counters.core_runs.record_many(end - start, cores);
        counters.core_stays.record_many(end - job.eligible.unwrap_or(start).min(start), cores);
    }

    /// Records a run's use and the approach of its time limit.
    fn follow_run(&mut self, job: &Job, start: Micros) {
        if job.end != Some(start) && self.settings.window.contains(start) {
            self.accumulator.counters.starts.include(start);
        }
        if let Some(end) = job.end.filter(|&end| self.settings.window.contains(end)) {
            self.note_end(job, start, end);
        }
        let measured = job.allocated.where_known(job.used).amounts();
        self.hold_in_run(Measure::Measured, job, measured, start);
        self.hold_in_run(Measure::Used, job, job.used.amounts(), start);
        let Some(limit) = job.time_limit else { return };
        for (index, lead) in LIMIT_LEADS.into_iter().enumerate() {
            // A step's end level is the one just before it ends, hence the microsecond.
            let near = start.max(start + limit - lead * SECOND - 1);
            self.hold_in_run(Measure::Expiring(index as u8), job, job.allocated.amounts(), near);
        }
    }

    /// What the jobs come to.
    pub fn finish(self, format: LogFormat, owners: &Owners) -> Summary {
        let users = owners.names(Grouping::User).to_vec();
        let boundary = ShardBoundary { users, open_jobs: self.open, ..ShardBoundary::default() };
        Summary::new(format, self.settings, self.accumulator.finish(owners), boundary)
    }
}
