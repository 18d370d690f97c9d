//! One size in force: starting its server, running the command, and judging how that went.

use std::path::Path;
use std::time::{Duration, Instant};

use plimsoll_core::experiment::{Experiment, Point, Record, Role, WALL_TIME};
use plimsoll_core::model::Status;
use plimsoll_core::sizing::Setting;
use plimsoll_core::units::rate_period;
use tempfile::TempDir;

use super::cache::{DataFiles, Watch};
use super::capture::pgbench_log_flags;
use super::drivers::{AppliedLimits, Counters, cgroup};
use super::error::{Result, RunError, cannot, fail};
use super::host::HostTimes;
use super::http::{self, Schedule, Summary};
use super::job::IO_LATENCY;
use super::journal::Journal;
use super::neighbour::ScratchFile;
use super::output::{Excerpt, Exit, Output};
use super::process::{Process, Shutdown};
use super::results::{Measurement, Results, within};
use super::{HttpLoad, Job, Server, Subject, Tool};

/// The pause between two readiness checks.
const READY_POLL: Duration = Duration::from_millis(100);
/// How long the check may take before the server starts. One that waits for a server would never end.
const EARLY_CHECK: Duration = Duration::from_secs(1);
const URL_CHECK: Duration = Duration::from_secs(5);
/// The seconds that a request is given where no target says.
const USUAL_LATENCY: f64 = 0.1;
/// Counters are sampled at this share of the time so far, which is what the last sample can miss.
const SAMPLING_SHARE: f64 = 0.02;
const MAX_SAMPLING_GAP: Duration = Duration::from_millis(250);

/// How the load of a run ended.
enum Ended {
    Command { process: Process, end: Exit, logs: Option<TempDir> },
    Load(Summary),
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
        let (note, excerpt, errors, generator, neighbour_iops, ready_seconds) = Default::default();
        let mut run = Measurement { record, note, excerpt, errors, generator, neighbour_iops, ready_seconds };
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
            fail!(if server.ready.0.is_empty() { RunError::UrlTaken } else { RunError::ReadyTooSoon });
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
        if let Some(http) = self.job.http.as_ref().filter(|_| server.ready.0.is_empty()) {
            // Nothing can interrupt the request, so each is kept short.
            let refusal = http::check_ready(&http.uri(&self.settings())?, timeout.min(URL_CHECK))?;
            return Ok(refusal.map(|cause| Output { stderr: cause.into(), ..Output::default() }.excerpt()));
        }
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
        let host = HostTimes::now().filter(|_| job.watches_host(self.experiment));
        let (ended, elapsed) = match &job.http {
            Some(http) => self.offer_load(journal, files, http)?,
            None => self.await_command(journal, files)?,
        };
        let now = self.applied.counters(journal)?;
        let host = host.and_then(|before| Some((before, HostTimes::now()?)));
        // A run that ended as Ctrl-C came may have been ended by it, and is not evidence.
        if matches!(&ended, Ended::Command { end, .. } if !end.is_success()) {
            (self.tick)()?;
        }
        let stats = contention.map(|contention| contention.stop(journal)).transpose()?;

        let seconds = now.lifetime_seconds.filter(|_| self.server.is_none()).unwrap_or(elapsed);
        run.record.seconds = (seconds * 1e6).round() / 1e6;
        run.record.usage = now.usage_since(&before, seconds);
        if let Some((before, after)) = host {
            after.note_since(
                &before,
                job.server.is_some() || job.subject != Subject::Group,
                &mut run.record.usage,
            );
        }
        run.neighbour_iops = stats.map(|stats| stats.iops);
        let results = Results { job, experiment: self.experiment, rate: self.rate() };
        results.set(run, WALL_TIME, Some(run.record.seconds));
        if let Some(stats) = stats {
            results.set(run, IO_LATENCY, now.io_latency_ms_since(&before).or(stats.probe_latency_ms));
        }
        match ended {
            Ended::Command { process, end, logs } => {
                let output = process.finish(journal)?;
                self.check_workload(run, &now, &output);
                results.read_command(run, end, &output, logs.as_ref().map(TempDir::path));
                Ok(())
            }
            Ended::Load(summary) => {
                self.check_workload(run, &now, &Output::default());
                results.read_load(run, summary)
            }
        }
    }

    fn rate(&self) -> Option<f64> {
        self.settings()[Job::rate_input(self.experiment)?].value.number()
    }

    /// What to do many times a second while a run lasts.
    fn sampler(&mut self, journal: &mut Journal, files: Option<&DataFiles>) -> impl FnMut() -> Result<()> {
        let (started, mut next_sample) = (Instant::now(), Instant::now());
        move || {
            if Instant::now() >= next_sample {
                self.sample(journal, files);
                next_sample =
                    Instant::now() + started.elapsed().mul_f64(SAMPLING_SHARE).min(MAX_SAMPLING_GAP);
            }
            (self.tick)()
        }
    }

    /// Returns how it ended, and after how many seconds.
    fn await_command(&mut self, journal: &mut Journal, files: Option<&DataFiles>) -> Result<(Ended, f64)> {
        let job = self.job;
        let mut command = job.command.fill(&self.settings());
        let program = command.words.iter().position(|word| Path::new(word).ends_with("pgbench"));
        let mut logs = None;
        if let Some(program) = program.filter(|_| job.tool == Some(Tool::PgbenchRate)) {
            let folder = TempDir::new().map_err(cannot("make a folder in", &std::env::temp_dir()))?;
            command.words.splice(program + 1..program + 1, pgbench_log_flags(folder.path()));
            logs = Some(folder);
        }
        let mut process = match self.server {
            Some(_) => Process::start(journal, &command, Shutdown::Kill)?,
            None => self.applied.start(journal, &command, Shutdown::Kill)?,
        };
        let end = process.wait(job.timeout, self.sampler(journal, files))?;
        let seconds = process.elapsed().as_secs_f64();
        Ok((Ended::Command { process, end, logs }, seconds))
    }

    fn offer_load(
        &mut self,
        journal: &mut Journal,
        files: Option<&DataFiles>,
        http: &HttpLoad,
    ) -> Result<(Ended, f64)> {
        let targets = self.experiment.goal().into_iter().flat_map(|goal| &goal.targets);
        let latencies = targets.filter(|target| target.metric.ends_with("_ms") && target.value > 0.0);
        let latency = latencies.map(|target| target.value / 1e3).reduce(f64::max).unwrap_or(USUAL_LATENCY);
        let latency = Duration::from_secs_f64(latency.min(self.job.timeout.as_secs_f64()));
        let period =
            Job::rate_input(self.experiment).and_then(|input| rate_period(&self.settings()[input].name));
        let rate = self.rate().unwrap_or(0.0) / period.unwrap_or(1.0);
        let (uri, schedule) =
            (http.uri(&self.settings())?, Schedule { rate, duration: http.duration, latency });
        let summary = http::offer(uri, schedule, self.sampler(journal, files))?;
        let seconds = summary.seconds;
        Ok((Ended::Load(summary), seconds))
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
}
