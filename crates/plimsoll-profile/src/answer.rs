//! What `profile` reports.

use plimsoll_core::Warning;
use plimsoll_core::experiment::{Experiment, MeasuredSize, Stop};
use plimsoll_core::sizing::{Allocation, Sizing};
use serde::{Serialize, Serializer};

use super::Job;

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
    /// The results at each size or, in a search for a rate, at each size and rate.
    pub sizes: Vec<MeasuredSize>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

fn without_warnings<S: Serializer>(sizing: &Option<Sizing>, serializer: S) -> Result<S::Ok, S::Error> {
    let value = serde_json::to_value(sizing).map_err(serde::ser::Error::custom)?;
    serializer.collect_map(value.as_object().into_iter().flatten().filter(|(name, _)| *name != "warnings"))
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
    /// The option that gives it, marked as in a message.
    #[serde(rename = "flag")]
    pub option: String,
    /// As it would be typed into a shell.
    pub command: String,
}

impl Preview {
    /// Looks ahead without running or opening anything.
    pub fn new(job: &Job, experiment: &Experiment, warnings: Vec<Warning>) -> Self {
        let (space, most_runs) = (&experiment.space, experiment.runs_left(&[]));
        let mut initial_points = experiment.design.initial_points(experiment);
        initial_points.truncate(most_runs);
        let commands = initial_points.iter().take(1).flat_map(|point| {
            job.templates().map(move |(option, template)| PlannedCommand {
                option: option.into(),
                command: template.fill(&space.settings(point)).to_string(),
            })
        });
        Self {
            driver: (&job.subject).into(),
            design: (&experiment.design).into(),
            metric_names: experiment.metrics.clone(),
            most_runs,
            planned: initial_points
                .iter()
                .map(|point| space.names().into_iter().zip(space.values(point)).collect())
                .collect(),
            commands: commands.collect(),
            warnings,
        }
    }
}

/// What a restore undid.
#[derive(Debug, Clone, Serialize)]
pub struct Restored {
    /// A phrase for each thing.
    pub restored: Vec<String>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}
