//! A size, and the evidence for it.

use indexmap::IndexMap;
use serde::Serialize;

use super::Target;
use crate::model::Status;
use crate::{Value, Warning};

/// A value for each input that is chosen, by name.
pub type Allocation = IndexMap<String, Value>;

/// Writes `cpu=0.3, memory_mib=320`.
pub fn show_allocation(allocation: &Allocation) -> String {
    allocation.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
}

/// The answer to a sizing question.
#[derive(Debug, Clone, Serialize)]
pub struct Sizing {
    /// The size, or `None` when no allowed size is enough.
    pub allocation: Option<Allocation>,
    /// Its name in the catalogue.
    pub machine_type: Option<String>,
    /// Its cost for an hour.
    pub cost: Option<f64>,
    /// The chance that its typical run meets every target.
    pub confidence: Option<f64>,
    /// What it is expected to do, per target.
    pub metrics: Vec<Outcome>,
    /// What was asked for.
    pub targets: Vec<Target>,
    /// The inputs that were not chosen.
    pub given: Allocation,
    /// Whether costs are money, rather than cores at the default ratio.
    pub priced: bool,
    /// When no size is enough, the one that comes nearest.
    pub closest: Option<Size>,
    /// The resource that most limits the weakest target.
    pub binding: Option<String>,
    /// One step less and more of each resource.
    pub neighbours: Vec<Neighbour>,
    /// The cheapest size at each level of the first target's metric.
    pub frontier: Vec<Level>,
    /// What runs today, if that was given.
    pub current: Option<Current>,
    /// The rates that sizes carry, where the runs were made at several.
    #[serde(flatten)]
    pub load: Option<LoadSizing>,
    /// The rules that decided the answer.
    #[serde(rename = "reasons")]
    pub rules: Vec<String>,
    /// Caveats.
    pub warnings: Vec<Warning>,
    /// For drawing.
    #[serde(skip)]
    pub surface: Option<Surface>,
}

/// One size and what to expect of it.
#[derive(Debug, Clone, Serialize)]
pub struct Size {
    /// The amounts.
    pub allocation: Allocation,
    /// Its name in the catalogue.
    pub machine_type: Option<String>,
    /// Its cost for an hour.
    pub cost: f64,
    /// The chance that its typical run meets every target. Zero if a failed run rules it out.
    pub confidence: f64,
    /// What it is expected to do, per target.
    pub metrics: Vec<Outcome>,
    /// How a run that rules it out ended.
    pub ruled_out_by: Option<Status>,
}

/// What a size is expected to do on one target's metric.
#[derive(Debug, Clone, Serialize)]
pub struct Outcome {
    /// The metric.
    pub metric: String,
    /// The typical run.
    pub value: f64,
    /// The low end of a 90% interval for one run.
    pub lower: f64,
    /// Its high end.
    pub upper: f64,
    /// The chance that the typical run meets this target.
    pub confidence: f64,
}

/// The answer with one resource changed by one step.
#[derive(Debug, Clone, Serialize)]
pub struct Neighbour {
    /// The resource.
    pub input: String,
    /// -1 for a step less, 1 for a step more.
    #[serde(rename = "direction")]
    pub step: i8,
    /// False when the runs cannot tell its performance from the answer's.
    pub distinguishable: bool,
    /// The changed size.
    #[serde(flatten)]
    pub size: Size,
}

/// The cheapest size that reaches one level of performance.
#[derive(Debug, Clone, Serialize)]
pub struct Level {
    /// The tightest target that it meets at the asked confidence.
    pub assured: f64,
    /// The size.
    #[serde(flatten)]
    pub size: Size,
}

/// What runs today, beside the answer.
#[derive(Debug, Clone, Serialize)]
pub struct Current {
    /// What the answer saves in an hour. It is negative when today's size is too small.
    pub saving: Option<f64>,
    /// The same as a share of today's cost.
    pub saving_share: Option<f64>,
    /// Today's size.
    #[serde(flatten)]
    pub size: Size,
}

/// The chance of meeting the targets over the first two resources, with the others as in the answer.
#[derive(Debug, Clone)]
pub struct Surface {
    /// The resources' names: one or two.
    pub names: Vec<String>,
    /// The amounts of each candidate, with its confidence.
    pub candidates: Vec<(Vec<f64>, f64)>,
    /// The amounts of each run, with how it ended.
    pub runs: Vec<(Vec<f64>, Status)>,
}

/// What a [`Sizing`] adds where the runs were made at several offered rates.
#[derive(Debug, Clone, Serialize)]
pub struct LoadSizing {
    /// What the chosen size carries, or `None` when no size is enough.
    pub max_rate: Option<f64>,
    /// The same with its uncertainty.
    pub capacity: Option<SizeCapacity>,
    /// The input that is the offered rate.
    pub rate_input: String,
    /// The chance that one new run at a size's `max_rate` holds.
    pub run_confidence: f64,
    /// What a size had to carry, if that was asked.
    pub required_rate: Option<f64>,
    /// The rate that the closest miss's metrics are for.
    pub closest_rate: Option<f64>,
    /// The chosen size and those that were run, the cheapest per request first.
    pub capacities: Vec<SizeCapacity>,
    /// The target whose metric the curves show.
    #[serde(skip)]
    pub drawn: Option<Target>,
    /// For drawing: one for each of the capacities.
    #[serde(skip)]
    pub curves: Vec<LatencyCurve>,
}

/// What one replica of a size carries.
#[derive(Debug, Clone, Serialize)]
pub struct SizeCapacity {
    /// The amounts.
    pub allocation: Allocation,
    /// Its name in the catalogue.
    pub machine_type: Option<String>,
    /// Its cost for an hour.
    pub cost: f64,
    /// The highest rate at which a new run meets the targets and keeps up, with the asked confidence. Zero if none.
    pub max_rate: f64,
    /// The best guess at the rate at which half of its runs do.
    pub typical_rate: f64,
    /// The low end of a 90% interval for that rate.
    pub lower_rate: f64,
    /// Its high end.
    pub upper_rate: f64,
    /// The cost of a million requests at `max_rate`.
    pub cost_per_million: Option<f64>,
    /// How many runs it had.
    pub runs: usize,
    /// How many of them held at `max_rate` or above.
    pub runs_held: usize,
}

/// Latency against the offered rate, at one size.
#[derive(Debug, Clone, Default)]
pub struct LatencyCurve {
    /// The typical run, where a single target lets it be told.
    pub typical: Vec<(f64, f64)>,
    /// Each run's rate and latency, and whether it held.
    pub runs: Vec<(f64, f64, bool)>,
}
