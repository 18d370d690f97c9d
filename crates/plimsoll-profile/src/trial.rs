//! One size in force: starting its server, running the command, and judging how that went.

use std::time::{Duration, Instant};

use plimsoll_core::experiment::{Experiment, Point, Record, Role, WALL_TIME};
use plimsoll_core::model::Status;
use plimsoll_core::sizing::{Setting, Target};
use plimsoll_core::units::show_duration;

use super::cache::{DataFiles, Watch};
use super::drivers::{AppliedLimits, Counters, cgroup};
use super::error::{Result, RunError, fail};
use super::job::IO_LATENCY;
use super::journal::Journal;
use super::neighbour::ScratchFile;
use super::output::{Excerpt, Exit, Output};
use super::process::{Process, Shutdown};
use super::{Job, Server};

/// The pause between two readiness checks.
const READY_POLL: Duration = Duration::from_millis(100);
/// How long the check may take before the server starts. One that waits for a server would never end.
const EARLY_CHECK: Duration = Duration::from_secs(1);
/// Counters are sampled at this share of the time so far, which is what the last sample can miss.
const SAMPLING_SHARE: f64 = 0.02;
const MAX_SAMPLING_GAP: Duration = Duration::from_millis(250);

/// A run, and what is written beside it.
#[derive(Debug, Clone)]
pub(crate) struct Measurement {
    pub(crate) record: Record,
    /// Why it failed, if it did.
    pub(crate) note: String,
    /// The end of what it printed, if it failed.
    pub(crate) excerpt: Excerpt,
    pub(crate) errors: Option<f64>,
    pub(crate) neighbour_iops: Option<f64>,
    /// How long its server was waited for, if it started one.
    pub(crate) ready_seconds: Option<f64>,
}

impl Measurement {
    /// Marks it as failed, unless it is already. The first cause found is the one nearest the root.
    fn mark_failed(&mut self, status: Status, note: String, excerpt: Excerpt) {
        if self.record.status == Status::Ok {
            (self.record.status, self.note, self.excerpt) = (status, note, excerpt);
        }
    }
}

fn within(limit: Duration) -> String {
    format!("within {}", show_duration(limit.as_secs().cast_signed()))
}

/// A size that is in force.
pub(crate) struct Trial<'a> {
    pub(crate) job: &'a Job,
    pub(crate) experiment: &'a Experiment,
    /// Called many times a second. Its error ends the run.
    pub(crate) tick: &'a dyn Fn() -> Result<()>,
    pub(crate) scratch: Option<&'a ScratchFile>,
    pub(crate) point: &'a Point,
    pub(crate) applied: Box<dyn AppliedLimits>,
    /// The counters from before the workload had these limits.
    pub(crate) baseline: Counters,
    pub(crate) server: Option<Process>,
    /// On the files that the workload uses.
    pub(crate) watch: Option<Watch>,
}

impl Trial<'_> {
    fn settings(&self) -> Vec<Setting> {
        self.experiment.space.settings(self.point)
    }

    fn start_watch(&mut self, files: Option<&DataFiles>) {
        if self.watch.is_none()
            && let Some((files, folder)) = files.zip(self.applied.group_folder())
        {
            self.watch = Some(files.watch(move || cgroup::processes_under(&folder)));
        }
    }

    /// A new container's group is found only once it runs.
    fn sample(&mut self, journal: &mut Journal, files: Option<&DataFiles>) {
        self.applied.sample(journal);
        self.start_watch(files);
    }

    /// Runs the command once, after starting the server if that is not up yet.
    pub(crate) fn measure(
        &mut self,
        journal: &mut Journal,
        files: Option<&DataFiles>,
    ) -> Result<Measurement> {
        self.start_watch(files);
        let job = self.job;
        let record = Record {
            point: self.point.clone(),
            role: Role::Sample,
            status: Status::Ok,
            seconds: 0.0,
            metrics: vec![None; self.experiment.metrics.len()],
            usage: Default::default(),
        };
        let (note, excerpt, errors, neighbour_iops, ready_seconds) = Default::default();
        let mut run = Measurement { record, note, excerpt, errors, neighbour_iops, ready_seconds };
        let refusal = match job.server.as_ref().filter(|_| self.server.is_none()) {
            Some(server) => self.start_server(journal, files, server, &mut run)?,
            None => None,
        };
        if refusal.is_none() && self.applied.failure().is_none() {
            self.run_command(journal, files, &mut run)?;
        } else {
            let now = self.applied.counters(journal)?;
            run.record.usage = now.usage_since(&self.baseline, 0.0);
            self.check_workload(&mut run, &now, &Output::default());
            if let (Some(server), Some(process)) = (&job.server, &self.server) {
                let excerpt = process.output().excerpt().then(refusal.unwrap_or_default());
                run.mark_failed(
                    Status::Timeout,
                    format!("the server was not ready {}", within(server.ready_timeout)),
                    excerpt,
                );
            }
        }
        Ok(run)
    }

    /// Starts the server cold. If it does not become ready in time, returns what the check last printed.
    fn start_server(
        &mut self,
        journal: &mut Journal,
        files: Option<&DataFiles>,
        server: &Server,
        run: &mut Measurement,
    ) -> Result<Option<Excerpt>> {
        if self.check_ready(journal, server, EARLY_CHECK)?.is_none() {
            fail!(RunError::ReadyTooSoon);
        }
        let mut process =
            self.applied.start(journal, &server.command.fill(&self.settings()), Shutdown::Terminate)?;
        // The process's own clock stops when it exits, as one that goes into the background does.
        let started = Instant::now();
        let mut refusal = Some(Excerpt::default());
        while refusal.is_some() && started.elapsed() < server.ready_timeout && !self.has_crashed(&mut process)
        {
            std::thread::sleep(READY_POLL);
            self.sample(journal, files);
            let latest =
                self.check_ready(journal, server, server.ready_timeout.saturating_sub(started.elapsed()))?;
            // The deadline may end the last check before it has said anything.
            if latest != Some(Excerpt::default()) {
                refusal = latest;
            }
        }
        run.ready_seconds = Some(started.elapsed().min(server.ready_timeout).as_secs_f64());
        self.server = Some(process);
        Ok(refusal)
    }

    /// A server that exits with 0 may have gone on in the background.
    fn has_crashed(&self, server: &mut Process) -> bool {
        server.poll(Duration::ZERO).is_some_and(|end| !end.is_success())
    }

    /// Runs the readiness check, and returns what it printed if it failed.
    fn check_ready(
        &self,
        journal: &mut Journal,
        server: &Server,
        timeout: Duration,
    ) -> Result<Option<Excerpt>> {
        (self.tick)()?;
        let mut check = Process::start(journal, &server.ready.fill(&self.settings()), Shutdown::Kill)?;
        let end = check.wait(timeout, self.tick)?;
        let output = check.finish(journal)?;
        Ok((!end.is_success()).then(|| output.excerpt()))
    }

    fn run_command(
        &mut self,
        journal: &mut Journal,
        files: Option<&DataFiles>,
        run: &mut Measurement,
    ) -> Result<()> {
        let (job, settings) = (self.job, self.settings());
        let contention =
            self.scratch.map(|scratch| scratch.contend(journal, &settings, job.timeout)).transpose()?;
        let before = self.applied.counters(journal)?;
        let command = job.command.fill(&settings);
        let mut process = match self.server {
            Some(_) => Process::start(journal, &command, Shutdown::Kill)?,
            None => self.applied.start(journal, &command, Shutdown::Kill)?,
        };
        let (started, mut next_sample) = (Instant::now(), Instant::now());
        let end = process.wait(job.timeout, || {
            if Instant::now() >= next_sample {
                self.sample(journal, files);
                next_sample =
                    Instant::now() + started.elapsed().mul_f64(SAMPLING_SHARE).min(MAX_SAMPLING_GAP);
            }
            (self.tick)()
        })?;
        let elapsed = process.elapsed().as_secs_f64();
        let now = self.applied.counters(journal)?;
        // A run that ended as Ctrl-C came may have been ended by it, and is not evidence.
        if !end.is_success() {
            (self.tick)()?;
        }
        let stats = contention.map(|contention| contention.stop(journal)).transpose()?;
        let output = process.finish(journal)?;

        let seconds = now.lifetime_seconds.filter(|_| self.server.is_none()).unwrap_or(elapsed);
        run.record.seconds = (seconds * 1e6).round() / 1e6;
        run.record.usage = now.usage_since(&before, seconds);
        run.neighbour_iops = stats.map(|stats| stats.iops);
        self.set(run, WALL_TIME, Some(run.record.seconds));
        if let Some(stats) = stats {
            self.set(run, IO_LATENCY, now.io_latency_ms_since(&before).or(stats.probe_latency_ms));
        }
        self.check_workload(run, &now, &output);
        match end.code() {
            _ if end == Exit::TimedOut => {
                run.mark_failed(
                    Status::Timeout,
                    format!("the command did not end {}", within(job.timeout)),
                    output.excerpt(),
                );
            }
            Some(code) if job.tool.map_or(code == 0, |tool| tool.has_finished(code)) => {
                self.read_metrics(run, &output)
            }
            _ => run.mark_failed(Status::Failed, format!("the command {end}"), output.excerpt()),
        }
        Ok(())
    }

    /// Only the kernel's counter proves that memory ran out: a probe or a timeout also ends in 137.
    fn check_workload(&mut self, run: &mut Measurement, now: &Counters, output: &Output) {
        run.record.usage.oom_kills = now.usage_since(&self.baseline, 0.0).oom_kills;
        if run.record.usage.oom_kills > Some(0.0) {
            run.mark_failed(
                Status::Oom,
                "the kernel killed a process for lack of memory".into(),
                Excerpt::default(),
            );
        }
        if let Some(failure) = self.applied.failure() {
            run.mark_failed(Status::Failed, failure, output.excerpt());
        }
        if let Some(server) = &mut self.server
            && let Some(end) = server.poll(Duration::ZERO).filter(|end| !end.is_success())
        {
            run.mark_failed(Status::Failed, format!("the server {end}"), server.output().excerpt());
        }
    }

    fn set(&self, run: &mut Measurement, metric: &str, value: Option<f64>) {
        if let Some(index) = self.experiment.metric_index(metric) {
            run.record.metrics[index] = value.map(plimsoll_core::units::tidy);
        }
    }

    fn read_metrics(&self, run: &mut Measurement, output: &Output) {
        for capture in &self.job.captures {
            match capture.read(output) {
                Ok(value) => self.set(run, &capture.name, Some(value)),
                Err(problem) => run.mark_failed(Status::Failed, problem, output.excerpt()),
            }
        }
        let Some(tool) = self.job.tool else { return };
        let Some((values, errors)) = tool.read(&output.stdout) else {
            return run.mark_failed(
                Status::Failed,
                format!("no results were found in the output: {}", tool.advice()),
                output.excerpt(),
            );
        };
        for (metric, value) in tool.metrics().iter().zip(values) {
            self.set(run, metric, value);
        }
        run.errors = Some(errors.count);
        if errors.share > self.job.max_errors {
            run.mark_failed(
                Status::Failed,
                format!("{:.1}% of the requests failed, which is over ‹max_errors›", 100.0 * errors.share),
                output.excerpt(),
            );
        }
        for Target { metric, .. } in self.experiment.goal().iter().flat_map(|goal| &goal.targets) {
            if self.experiment.metric_index(metric).is_some_and(|index| run.record.metrics[index].is_none()) {
                let note = format!("no {metric} was found in the output: {}", tool.advice());
                run.mark_failed(Status::Failed, note, output.excerpt());
            }
        }
    }
}
