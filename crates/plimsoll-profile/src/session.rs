//! One start of `profile`: recover, set up, make the runs, and clean up whatever happened.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use plimsoll_core::experiment::{Experiment, Limits, Record};
use plimsoll_core::{Cancel, Warning};

use super::caveats::JobWarning;
use super::error::{ProfileError, Result, RunError, fail};
use super::recovery::open_journal;
use super::runner::{Event, Runner};
use super::runs_file::{Locked, RunsFile};
use super::{Job, Profile, Subject};

/// What a session needs.
#[derive(Clone, Copy)]
pub struct Session<'a> {
    /// What to run.
    pub job: &'a Job,
    /// Which runs to make.
    pub experiment: &'a Experiment,
    /// The file of runs.
    pub path: &'a Path,
    /// The inputs that are no part of a size.
    pub given: &'a [String],
    /// What [`Job::check`] warned of.
    pub warnings: &'a [Warning],
    /// Set from outside to stop.
    pub cancel: &'a Cancel,
    /// Set as well by each Ctrl-C. A second one ends the clean-up hook.
    pub ctrl_c: &'a Arc<AtomicBool>,
}

impl Session<'_> {
    /// Makes the runs that the file still lacks.
    pub fn run(self, observe: &dyn Fn(Event)) -> Result<Profile> {
        let locked = Locked::open(self.path)?;
        let profile = self.run_locked(&locked, observe);
        locked.remove_if_empty();
        profile
    }

    fn run_locked(self, locked: &Locked, observe: &dyn Fn(Event)) -> Result<Profile> {
        // A slip is cheapest to mend before the first run.
        observe(Event::Warnings(self.warnings));
        for done in open_journal(self.path, self.ctrl_c)?.close()? {
            observe(Event::Note(&format!("after an earlier start that was killed: {done}")));
        }
        let runs = RunsFile::read(locked, self.job, self.experiment)?;
        let resumed = runs.records.len();
        let tick = || {
            locked.lock_again();
            if self.cancel.is_set() { Err(ProfileError::Interrupted) } else { Ok(()) }
        };
        let mut runner = Runner {
            job: self.job,
            experiment: self.experiment,
            path: self.path,
            journal: open_journal(self.path, self.ctrl_c)?,
            tick: &tick,
            files: None,
            runs,
            observe,
            resumed,
            ceiling: Limits::default(),
            failure: Default::default(),
        };
        runner.tell_notes();
        let stop = runner.make_runs().and_then(|stop| runner.conclude(stop));
        let stop = match (stop, runner.journal.close()) {
            (Err(first), Err(second)) => return Err(ProfileError::AndInCleanup(first.into(), second.into())),
            (stop, closed) => closed.and(stop)?,
        };
        let Self { job, experiment, path, given, .. } = self;
        let (records, may_be_cached) = (runner.runs.records, job.relies_on_finding_files(&experiment.space));
        let mut sizing =
            experiment.goal().map(|goal| goal.sizing(experiment, &records, given)).transpose()?;
        let size = sizing.as_ref().and_then(|sizing| sizing.allocation.as_ref());
        if let Some(cause) = size.and_then(|size| experiment.unenforced(&records, size, may_be_cached)) {
            fail!(RunError::Unenforced(path.into(), cause));
        }
        let mut warnings = self.warnings.to_vec();
        warnings.extend(sizing.iter_mut().flat_map(|sizing| std::mem::take(&mut sizing.warnings)));
        warnings.extend(experiment.warnings(&records, &runner.ceiling));
        if experiment.finds_rate() && experiment.served_metric().is_none() {
            warnings.push(JobWarning::NoServedRate.into());
        }
        let is_uncounted = |run: &Record| run.usage.cpu.or(run.usage.peak_memory_mib).is_none();
        if job.subject != Subject::Unlimited && records.iter().all(is_uncounted) {
            warnings.push(JobWarning::NoCounters.into());
        }
        if may_be_cached && records.iter().any(|run| run.has_succeeded() && run.usage.evicted_mib.is_none()) {
            warnings.push(JobWarning::CacheUnchecked.into());
        }
        Ok(Profile {
            sizing,
            out: path.display().to_string(),
            driver: (&job.subject).into(),
            design: (&experiment.design).into(),
            metric: experiment.main_metric_name().to_owned(),
            runs: records.len(),
            resumed: runner.resumed,
            stop,
            sizes: experiment.sizes(&records, given),
            warnings,
        })
    }
}
