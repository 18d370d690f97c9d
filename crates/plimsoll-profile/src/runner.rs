//! Sets up, and makes the runs that an experiment asks for.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use plimsoll_core::Warning;
use plimsoll_core::experiment::{Experiment, Limits, Point, Record, Role, Step, Stop};
use plimsoll_core::model::Status;
use plimsoll_core::sizing::Setting;

use super::cache::{DataFiles, evict_named};
use super::drivers::Driver;
use super::error::{Result, RunError, fail};
use super::hooks::{self, Cleanup};
use super::journal::Journal;
use super::neighbour::ScratchFile;
use super::runs_file::RunsFile;
use super::trial::Trial;
use super::{Excerpt, Job, Subject, Template};

/// Set-up and clean-up may load or drop a database, so a short limit on runs does not bind them.
const MIN_SETUP_TIMEOUT: Duration = Duration::from_secs(3600);
/// A size is started afresh at most this many times for files that it had not been seen to use.
const MAX_RESTARTS: usize = 5;

/// What happens during a session, for a display of progress.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Likely slips in the job, before any run. The result repeats them.
    Warnings(&'a [Warning]),
    /// Something that the user should know, in one line.
    Note(&'a str),
    /// A size is about to be run.
    Starting {
        /// The inputs and metrics.
        experiment: &'a Experiment,
        /// The size.
        point: &'a Point,
        /// The best size so far, in a search.
        best: Option<&'a Point>,
        /// The runs so far.
        records: &'a [Record],
    },
    /// A run is on the disk.
    Finished {
        /// The inputs and metrics.
        experiment: &'a Experiment,
        /// The runs so far, with this one last.
        records: &'a [Record],
        /// Why it failed, if it did.
        note: &'a str,
        /// What it printed last, if it failed.
        excerpt: &'a Excerpt,
    },
}

/// What lasts from the set-up to the clean-up.
struct Setup {
    driver: Box<dyn Driver>,
    scratch: Option<ScratchFile>,
}

/// The state of one session's runs.
pub(crate) struct Runner<'a> {
    pub(crate) job: &'a Job,
    pub(crate) experiment: &'a Experiment,
    /// The file of runs.
    pub(crate) path: &'a Path,
    pub(crate) journal: Journal,
    /// Keeps the file of runs locked, and fails once the user has asked to stop.
    pub(crate) tick: &'a dyn Fn() -> Result<()>,
    /// The workload's files, where they would evade a limit.
    pub(crate) files: Option<DataFiles>,
    pub(crate) runs: RunsFile<'a>,
    pub(crate) observe: &'a dyn Fn(Event),
    pub(crate) resumed: usize,
    pub(crate) ceiling: Limits,
    /// Why the latest failed run did, and what it printed.
    pub(crate) failure: (String, Excerpt),
}

impl Runner<'_> {
    pub(crate) fn make_runs(&mut self) -> Result<Stop> {
        let mut setup = None;
        loop {
            let decision = self.experiment.next(&self.runs.records);
            let (point, role) = match decision.step {
                Step::Run(point, role) => (point, role),
                Step::Stop(stop) => return Ok(stop),
            };
            // An experiment that is already finished needs no set-up.
            let setup = match &setup {
                Some(setup) => setup,
                None => setup.insert(self.set_up()?),
            };
            self.visit(setup, &point, role, decision.best.as_ref())?;
        }
    }

    /// Leaves the file complete, and fails if the runs cannot be learnt from.
    pub(crate) fn conclude(&mut self, stop: Stop) -> Result<Stop> {
        let lost = self.runs.discard_outage();
        self.runs.save()?;
        self.tell_notes();
        let (note, excerpt) = std::mem::take(&mut self.failure);
        if stop == Stop::Outage {
            fail!(RunError::Outage { lost, note, path: self.path.into() }, excerpt);
        }
        // To a search, too little memory at every size is an answer.
        let is_answer =
            self.experiment.goal().is_some() && self.runs.records.iter().all(|run| run.status == Status::Oom);
        if !is_answer && !self.runs.records.iter().any(Record::has_succeeded) {
            let last = self.runs.records.last().map(|run| run.status);
            fail!(RunError::AllFailed { note, last, has_server: self.job.server.is_some() }, excerpt);
        }
        Ok(stop)
    }

    pub(crate) fn tell_notes(&mut self) {
        self.runs.notes.drain(..).for_each(|note| (self.observe)(Event::Note(&note)));
    }

    fn set_up(&mut self) -> Result<Setup> {
        let Self { job, experiment, .. } = *self;
        // A new control group needs nothing that a hook makes, so it is refused before a long set-up.
        let early = (job.subject == Subject::Group).then(|| self.connect()).transpose()?;
        let mut fixed = experiment.space.settings(&experiment.space.smallest());
        fixed.retain(|setting| {
            experiment.space.axes().iter().any(|axis| axis.name == setting.name && axis.values.len() == 1)
        });
        let timeout = job.timeout.max(MIN_SETUP_TIMEOUT);
        if let Some(cleanup) = &job.hooks.cleanup {
            self.journal.record(Cleanup::new(cleanup.fill(&fixed), timeout)?)?;
        }
        self.hook("‹setup›", job.hooks.setup.as_ref(), &fixed, timeout)?;
        job.require_programs(&experiment.space)?;
        let driver = early.map_or_else(|| self.connect(), Ok)?;
        let scratch = job.neighbour.as_ref().map(|neighbour| ScratchFile::new(neighbour, self.tick));
        Ok(Setup { driver, scratch: scratch.transpose()? })
    }

    fn connect(&mut self) -> Result<Box<dyn Driver>> {
        let Self { job, experiment, path, .. } = *self;
        let space = &experiment.space;
        let [smallest, largest] = [space.smallest(), space.largest()].map(|point| space.limits(&point));
        let driver = job.subject.connect(&mut self.journal, &largest, job.io_path.as_deref())?;
        let mark = self.journal.mark();
        [smallest, largest].iter().try_for_each(|limits| driver.check_limits(&mut self.journal, limits))?;
        if job.finds_files(space) {
            let view = driver.files(&mut self.journal)?;
            self.files = view.map(|view| DataFiles::new(view, &job.evict, job.subject.is_running()));
        }
        self.journal.unwind(mark)?;
        let commands = driver.how_to_restore();
        if !commands.is_empty() {
            let advice = format!(
                "should Plimsoll be killed, restore the limits with `plimsoll profile ‹restore› ‹out={}›`, or:",
                path.display()
            );
            (self.observe)(Event::Note(&advice));
            commands.iter().for_each(|command| (self.observe)(Event::Note(&format!("    {command}"))));
        }
        self.ceiling = driver.ceiling();
        Ok(driver)
    }

    fn hook(
        &mut self,
        option: &'static str,
        hook: Option<&Template>,
        settings: &[Setting],
        timeout: Duration,
    ) -> Result<()> {
        let tick = self.tick;
        tick()?;
        hook.map_or(Ok(()), |hook| hooks::run(&mut self.journal, option, &hook.fill(settings), timeout, tick))
    }

    /// Runs one size until a run counts. A server lives through its warm-up; anything else starts anew.
    fn visit(&mut self, setup: &Setup, point: &Point, role: Role, best: Option<&Point>) -> Result<()> {
        let Self { job, experiment, tick, .. } = *self;
        let settings = experiment.space.settings(point);
        let mut warming =
            Visit { runs: Vec::new(), is_first: self.runs.records.len() == self.resumed, role, best };
        let mut restarts = 0;
        loop {
            self.hook("‹before›", job.hooks.before.as_ref(), &settings, job.timeout)?;
            self.evict(&settings)?;
            let mark = self.journal.mark();
            let mut applied = setup.driver.apply(&mut self.journal, &Limits::of(&settings))?;
            let baseline = applied.counters(&mut self.journal)?;
            let scratch = setup.scratch.as_ref();
            let mut trial =
                Trial { job, experiment, tick, scratch, point, applied, baseline, server: None, watch: None };
            let mut outcome = self.run_once(&mut trial, &mut warming);
            while job.server.is_some() && matches!(outcome, Ok(RunOutcome::Warmup)) {
                outcome = self.run_once(&mut trial, &mut warming);
            }
            let relaxed = trial.applied.relax();
            drop(trial);
            let outcome = outcome?;
            relaxed?;
            self.journal.unwind(mark)?;
            self.hook("‹after›", job.hooks.after.as_ref(), &settings, job.timeout)?;
            match outcome {
                RunOutcome::Counts => return Ok(()),
                RunOutcome::Warmup => {}
                RunOutcome::Cached(path) if restarts == MAX_RESTARTS => fail!(RunError::AlwaysCached(path)),
                RunOutcome::Cached(_) => {
                    restarts += 1;
                    warming.runs.clear();
                }
            }
        }
    }

    /// Drops the workload's files from the page cache.
    fn evict(&mut self, settings: &[Setting]) -> Result<()> {
        let job = self.job;
        evict_named(&job.evict, self.tick)?;
        let Some(files) = &mut self.files else { return Ok(()) };
        let command = job.server.as_ref().map_or(&job.command, |server| &server.command).fill(settings);
        files.evict(command.words.get(1..).unwrap_or_default(), self.tick)
    }

    /// Discards the runs from earlier starts that may have had for free what this one evicts.
    fn discard_cached_runs(&mut self) {
        let is_cached = |run: &Record| run.status == Status::Ok && run.usage.evicted_mib.is_none();
        let cached: Vec<bool> = self.runs.records.iter().take(self.resumed).map(is_cached).collect();
        let count = self.runs.discard(|index| cached.get(index) == Some(&true));
        if count > 0 {
            self.resumed -= count;
            self.runs.notes.push(format!(
                "the workload's files were left in the page cache for earlier runs, which no longer count: {count}"
            ));
        }
    }

    /// Makes and saves one run.
    fn run_once(&mut self, trial: &mut Trial, warming: &mut Visit) -> Result<RunOutcome> {
        let Self { job, experiment, .. } = *self;
        (self.observe)(Event::Starting {
            experiment,
            point: trial.point,
            best: warming.best,
            records: &self.runs.records,
        });
        let started = Timestamp::now();
        let mut run = trial.measure(&mut self.journal, self.files.as_ref())?;
        if let Some((files, watch)) = self.files.as_mut().zip(trial.watch.as_ref()) {
            // A run that fails even with free files would fail without them.
            if let Some(path) = files.learn(watch.take()).filter(|_| run.record.status == Status::Ok) {
                run.note =
                    format!("it used {}, which had not been dropped from the page cache", path.display());
                self.runs.append_void(&run, started)?;
                self.runs.notes.push(format!("a run does not count, and is made again: {}", run.note));
                self.tell_notes();
                return Ok(RunOutcome::Cached(path));
            }
            run.record.usage.evicted_mib = files.evicted_mib();
            if files.has_evicted_data() && job.evict.is_empty() {
                self.discard_cached_runs();
            }
        }
        warming.runs.push(run.record.clone());
        let is_warming = run.record.status == Status::Ok
            && experiment.is_warming(&warming.runs, self.runs.records.len(), warming.is_first);
        let discount = || experiment.discount(&run.record, run.generator, &self.runs.records);
        run.record.role = if is_warming { Role::Warmup } else { discount().unwrap_or(warming.role) };
        if run.record.role == Role::GeneratorLimit {
            self.failure = ("the load generator fell behind".into(), Excerpt::default());
        }
        self.runs.append(&run, started)?;
        self.tell_notes();
        (self.observe)(Event::Finished {
            experiment,
            records: &self.runs.records,
            note: &run.note,
            excerpt: &run.excerpt,
        });
        if run.record.status != Status::Ok {
            self.failure = (run.note, run.excerpt);
        }
        Ok(if is_warming { RunOutcome::Warmup } else { RunOutcome::Counts })
    }
}

/// What becomes of a run.
enum RunOutcome {
    Counts,
    Warmup,
    /// It is void, since it used this file or folder at no charge.
    Cached(PathBuf),
}

/// The state of one visit to a size.
struct Visit<'a> {
    /// Its runs so far.
    runs: Vec<Record>,
    /// Whether it is the session's first.
    is_first: bool,
    /// The role of the run that will count.
    role: Role,
    best: Option<&'a Point>,
}
