//! What `profile` reports.

use plimsoll_core::Warning;
use plimsoll_core::experiment::{Experiment, MeasuredSize, Stop, Unenforced};
use plimsoll_core::sizing::{Allocation, Sizing, SizingError};
use plimsoll_core::units::readable;
use serde::{Serialize, Serializer};

use super::error::fail;
use super::{Findings, Job, ProfileError, Session};

/// The runs of an experiment and, for a search, its size.
#[derive(Debug, Clone, Serialize)]
pub struct Profile {
    /// The answer of a search. Its warnings are among [`Self::warnings`].
    #[serde(flatten, serialize_with = "without_warnings")]
    pub sizing: Option<Sizing>,
    /// The file of runs.
    pub out: String,
    /// What set the limits.
    pub driver: &'static str,
    /// What chose the runs.
    pub design: &'static str,
    /// The main metric.
    pub metric: String,
    /// How many runs the file holds, warm-ups included.
    pub runs: usize,
    /// How many of them it held already.
    pub resumed: usize,
    /// Why there are no more.
    pub stop: Stop,
    /// The results at each size.
    pub sizes: Vec<MeasuredSize>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

fn without_warnings<S: Serializer>(sizing: &Option<Sizing>, serializer: S) -> Result<S::Ok, S::Error> {
    let value = serde_json::to_value(sizing).map_err(serde::ser::Error::custom)?;
    serializer.collect_map(value.as_object().into_iter().flatten().filter(|(name, _)| *name != "warnings"))
}

impl Profile {
    /// Fails if the size that a search found was measured under a limit that was not in force.
    pub fn require_enforced(&self, session: &Session, findings: &Findings) -> Result<(), ProfileError> {
        let Session { job, experiment, .. } = *session;
        let may_be_cached = job.relies_on_finding_files(&experiment.space);
        let size = self.sizing.as_ref().and_then(|sizing| sizing.allocation.as_ref());
        let cause = match size.and_then(|size| experiment.unenforced(&findings.records, size, may_be_cached))
        {
            None => return Ok(()),
            Some(Unenforced::Cached(name)) => format!(
                "no run came near its limit on {name}, and the workload's files may have been cached at no charge to it. \
                 Measure again into a new --out, as root and with the data on a disk, or name the files with --evict. \
                 If it reads none, add --keep-cache"
            ),
            Some(Unenforced::Exceeded { name, limit, used }) => format!(
                "the limit {name}={} did not hold, as a run used {}. Check that this system enforces it",
                readable(limit),
                readable(used)
            ),
            Some(Unenforced::Buffered(mib)) => format!(
                "a run left {} MiB of writes in the page cache, which cgroup v1 does not limit. Use cgroup v2, or make the workload sync them",
                readable(mib)
            ),
            Some(Unenforced::Burst(seconds)) => format!(
                "a run of only {} s had more CPU than its limit gives a longer one. Give each run at least a second of work",
                readable(seconds)
            ),
        };
        fail!("the runs in {} support no size: {cause}", self.out)
    }

    /// Sums up a session. The inputs named in `given` are no part of a size, and `warnings` came before it.
    pub fn new(
        session: &Session,
        findings: &Findings,
        given: &[String],
        mut warnings: Vec<Warning>,
    ) -> Result<Self, SizingError> {
        let experiment = session.experiment;
        let mut sizing =
            experiment.goal().map(|goal| goal.sizing(experiment, &findings.records, given)).transpose()?;
        warnings.extend(sizing.iter_mut().flat_map(|sizing| std::mem::take(&mut sizing.warnings)));
        warnings.extend_from_slice(&findings.warnings);
        Ok(Self {
            sizing,
            out: session.path.display().to_string(),
            driver: session.job.subject.driver(),
            design: experiment.design.name(),
            metric: experiment.main_metric_name().to_owned(),
            runs: findings.records.len(),
            resumed: findings.resumed,
            stop: findings.stop,
            sizes: experiment.sizes(&findings.records, given),
            warnings,
        })
    }
}

/// What an experiment would run, from its start.
#[derive(Debug, Clone, Serialize)]
pub struct Preview {
    /// What would set the limits.
    pub driver: &'static str,
    /// What would choose the runs.
    pub design: &'static str,
    /// What each run would measure.
    pub metric_names: Vec<String>,
    /// About how many runs there would be, at most.
    pub most_runs: usize,
    /// The sizes that do not depend on any result, in order.
    pub planned: Vec<Allocation>,
    /// The commands of the first run, in order.
    pub commands: Vec<PlannedCommand>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// One command with its values filled in.
#[derive(Debug, Clone, Serialize)]
pub struct PlannedCommand {
    /// The flag that gives it.
    pub flag: &'static str,
    /// As it would be typed into a shell.
    pub command: String,
}

impl Preview {
    /// Looks ahead without running or opening anything.
    pub fn new(job: &Job, experiment: &Experiment, warnings: Vec<Warning>) -> Self {
        let (space, most_runs) = (&experiment.space, experiment.runs_left(&[]));
        let mut opening = experiment.design.opening(experiment);
        opening.truncate(most_runs);
        let commands = opening.iter().take(1).flat_map(|point| job.commands(space, point));
        Self {
            driver: job.subject.driver(),
            design: experiment.design.name(),
            metric_names: experiment.metrics.clone(),
            most_runs,
            planned: opening
                .iter()
                .map(|point| space.names().into_iter().zip(space.values(point)).collect())
                .collect(),
            commands: commands.map(|(flag, command)| PlannedCommand { flag, command }).collect(),
            warnings,
        }
    }
}

/// What `--restore` undid.
#[derive(Debug, Clone, Serialize)]
pub struct Restored {
    /// A phrase for each thing.
    pub restored: Vec<String>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}
