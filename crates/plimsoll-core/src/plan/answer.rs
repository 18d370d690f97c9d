//! A plan, and the reasons for it.

use serde::Serialize;

use super::{Commitment, Cover, Order, Rule, RunOut, Slowdown};
use crate::Warning;
use crate::forecast::{PastError, Skipped};
use crate::queue::Simulation;
use crate::series::{Container, Kind};
use crate::sizing::{Allocation, Size};
use crate::units::{Resource, Step, Unit};

/// What a plan provides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// An amount in the demand's own unit.
    Capacity,
    /// Machines.
    Nodes,
    /// Copies of a workload.
    Replicas,
}

/// Capacity over time.
#[derive(Debug, Clone, Serialize)]
pub struct Plan {
    /// What it provides.
    pub form: Form,
    /// The share of steps in which demand may exceed capacity.
    pub risk: f64,
    /// The seconds that it covers.
    pub horizon: i64,
    /// The chance that demand lies in each point's interval.
    pub level: f64,
    /// False when no allowed size of replica or node will do, so that some demand has no plan.
    pub enough: bool,
    /// If so, the size of replica that comes nearest.
    pub closest: Option<Size>,
    /// The cost of the whole horizon, where there are prices. A total is not added to its parts.
    pub cost: Option<f64>,
    /// Whether costs are money, rather than core-hours at the default ratio.
    pub priced: bool,
    /// Demand and capacity per step.
    pub series: Vec<PlannedSeries>,
    /// The series that have no plan.
    pub skipped: Vec<Skipped>,
    /// What is provided, and why.
    pub pools: Vec<Pool>,
    /// What the plan takes for granted.
    pub assumptions: Vec<String>,
    /// Where jobs waited: the least size at which waits would be short.
    pub queue: Option<Box<Simulation>>,
    /// Production's latency beside the model's, where that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowdown: Option<Slowdown>,
    /// The plan for each scenario that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scenarios: Vec<ScenarioPlan>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// The plan if demand is otherwise than forecast.
#[derive(Debug, Clone, Serialize)]
pub struct ScenarioPlan {
    /// The scenario's.
    pub name: String,
    /// Its plan.
    #[serde(flatten)]
    pub plan: Plan,
}

/// One series' forecast and capacity.
#[derive(Debug, Clone, Serialize)]
pub struct PlannedSeries {
    /// Whose demand it is.
    pub name: String,
    /// What is demanded.
    pub resource: String,
    /// The unit of demand and capacity, if known.
    pub unit: Option<Unit>,
    /// What its values mean.
    pub kind: Kind,
    /// The resource of a container that meets this demand, if there is one.
    #[serde(skip)]
    pub met_by: Option<Resource>,
    /// The length of a step.
    pub step: Step,
    /// Whether `value` is the step's peak or its mean.
    pub cover: Cover,
    /// The container that it describes, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<Container>,
    /// The step by which the chance that today's capacity has run out passes the risk.
    pub runs_out: Option<i64>,
    /// Today's capacity, where the source or the question gives it.
    pub current_capacity: Option<f64>,
    /// Memory that grows steadily, as a leak does.
    pub growth: Option<MemoryGrowth>,
    /// How the forecast did on the series' own past.
    pub past_error: Option<PastError>,
    /// The steps.
    pub points: Vec<PlannedPoint>,
    /// The time and covered demand of each observed step, for drawing.
    #[serde(skip)]
    pub history: Vec<(i64, Option<f64>)>,
}

/// Steady growth of memory.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct MemoryGrowth {
    /// The amount a day, in the series' unit.
    pub per_day: f64,
    /// When its peaks reach today's capacity at that pace.
    pub reaches_capacity: Option<i64>,
}

/// One step of a plan.
#[derive(Debug, Clone, Serialize)]
pub struct PlannedPoint {
    /// The start of the step.
    pub time: i64,
    /// The forecast demand.
    pub value: f64,
    /// The low end of its interval.
    pub lower: f64,
    /// The high end.
    pub upper: f64,
    /// What to provide, in the series' unit. For replicas, what they typically carry.
    pub capacity: f64,
    /// How many nodes or replicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// The size of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocation: Option<Allocation>,
    /// The cost of this step. The series of one pool repeat it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

/// The series that one kind of unit supplies together. Its amounts are counts, or else capacity.
#[derive(Debug, Clone, Serialize)]
pub struct Pool {
    /// The series' name.
    pub name: String,
    /// The series' resources.
    pub resources: Vec<String>,
    /// The unit of the amounts, unless they are counts.
    pub unit: Option<Unit>,
    /// The positions of its series in the plan.
    #[serde(skip)]
    pub series: std::ops::Range<usize>,
    /// The size of one node or replica.
    pub allocation: Option<Allocation>,
    /// Its name in the catalogue.
    pub machine_type: Option<String>,
    /// The price of one for an hour.
    pub price: Option<f64>,
    /// The least amount in any step.
    pub least: f64,
    /// The most in any step.
    pub most: f64,
    /// The amount summed over the hours of the horizon.
    pub unit_hours: f64,
    /// The cost of the whole horizon.
    pub cost: Option<f64>,
    /// The expected share of steps that fall short.
    pub shortfall: f64,
    /// Providing for the busiest step throughout.
    pub peak: Comparison,
    /// Keeping what is provided today.
    pub current: Option<Comparison>,
    /// When that runs out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_out: Option<RunOut>,
    /// What to order in each quarter, given a lead time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub orders: Vec<Order>,
    /// How much to commit to, given a committed price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commitment: Option<Commitment>,
    /// The rules that made the amounts, in order.
    pub rules: Vec<Rule>,
    /// How the policy would have done.
    pub replay: Option<Replay>,
}

/// A fixed amount, beside the plan.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// The amount.
    pub amount: f64,
    /// Its cost over the horizon.
    pub cost: Option<f64>,
    /// What the plan saves. It is negative when the plan costs more.
    pub saving: Option<f64>,
    /// The same as a share, which needs no prices.
    pub saving_share: Option<f64>,
}

/// Several policies run over the same history.
#[derive(Debug, Clone, Serialize)]
pub struct Replay {
    /// The first step.
    pub start: i64,
    /// The end of the last.
    pub end: i64,
    /// The seconds between Plimsoll's plans.
    pub replan_every: i64,
    /// The policy with the least loss.
    pub best: &'static str,
    /// Plimsoll's first.
    pub policies: Vec<Replayed>,
    /// The amount that each step really needed, for drawing.
    #[serde(skip)]
    pub needed: Vec<Option<f64>>,
}

/// How one policy would have done.
#[derive(Debug, Clone, Serialize)]
pub struct Replayed {
    /// `plimsoll`, `peak`, `reactive`, `vpa` or `krr`.
    pub policy: &'static str,
    /// What it does.
    pub reason: &'static str,
    /// The amount summed over the hours.
    pub unit_hours: f64,
    /// Its cost.
    pub cost: Option<f64>,
    /// The share of what was provided that stood idle.
    pub idle: f64,
    /// The share of steps that fell short.
    pub shortfall: f64,
    /// The largest share of one step's demand that was not met.
    pub worst_shortfall: f64,
    /// How often it would have run out of memory, where that kills.
    pub kills: Option<usize>,
    /// Idle unit-hours, plus short ones weighed as the risk implies: 19 times at 5%. A kill counts as
    /// being short of all the memory for the whole replay.
    pub loss: f64,
    /// The amount per step, for drawing.
    #[serde(skip)]
    pub amounts: Vec<f64>,
}
