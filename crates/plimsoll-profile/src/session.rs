//! One start of `profile`: recover, set up, make the runs, and clean up whatever happened.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plimsoll_core::Warning;
use plimsoll_core::experiment::{Experiment, Limits, Record, Stop};

use super::error::{ProfileError, Result};
use super::recovery::open_journal;
use super::runner::{Event, Runner};
use super::runs_file::{Locked, RunsFile};
use super::{Job, Subject};

/// What a session leaves.
#[derive(Debug, Clone)]
pub struct Findings {
    /// Every run in the file.
    pub records: Vec<Record>,
    /// How many of them were there already.
    pub resumed: usize,
    /// Why it ended.
    pub stop: Stop,
    /// Reasons to doubt the runs.
    pub warnings: Vec<Warning>,
}

/// What a session needs.
#[derive(Clone, Copy)]
pub struct Session<'a> {
    /// What to run.
    pub job: &'a Job,
    /// Which runs to make.
    pub experiment: &'a Experiment,
    /// The file of runs.
    pub path: &'a Path,
    /// Set from outside to stop.
    pub interrupted: &'a AtomicBool,
    /// Set as well by each Ctrl-C. A second one ends the clean-up hook.
    pub ctrl_c: &'a Arc<AtomicBool>,
}

impl Session<'_> {
    /// Makes the runs that the file still lacks.
    pub fn run(self, observe: &mut dyn FnMut(Event)) -> Result<Findings> {
        let locked = Locked::open(self.path)?;
        let findings = self.run_locked(&locked, observe);
        locked.remove_if_empty();
        findings
    }

    fn run_locked(self, locked: &Locked, observe: &mut dyn FnMut(Event)) -> Result<Findings> {
        for done in open_journal(self.path, self.ctrl_c)?.close()? {
            observe(Event::Note(&format!("after an earlier start that was killed: {done}")));
        }
        let runs = RunsFile::read(locked, self.job, self.experiment)?;
        let resumed = runs.records.len();
        let tick = || {
            locked.lock_again();
            if self.interrupted.load(Ordering::Relaxed) { Err(ProfileError::Interrupted) } else { Ok(()) }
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
            (Err(first), Err(second)) => return Err(first.and("; and in cleaning up, ", &second)),
            (stop, closed) => closed.and(stop)?,
        };
        let (records, resumed) = (runner.runs.records, runner.resumed);
        let mut warnings = self.experiment.warnings(&records, &runner.ceiling);
        let is_uncounted = |run: &Record| run.usage.cpu.or(run.usage.peak_memory_mib).is_none();
        if self.job.subject != Subject::Unlimited && records.iter().all(is_uncounted) {
            let message = "nothing shows that the limits held, as no run's counters could be read: the runs may be too short, or on another machine";
            warnings.push(Warning::new("no_counters", message));
        }
        let may_be_cached = self.job.relies_on_finding_files(&self.experiment.space);
        if may_be_cached && records.iter().any(|run| run.has_succeeded() && run.usage.evicted_mib.is_none()) {
            let message = "the workload's files could not all be found and dropped from the page cache, so some may have cost it no memory or I/O: \
                run as root with the data on a disk, or name them with --evict";
            warnings.push(Warning::new("cache_unchecked", message));
        }
        Ok(Findings { records, resumed, stop, warnings })
    }
}
