//! Priced capacity over time, at a stated risk.
//!
//! Series are gathered into pools, each of which one kind of thing supplies: plain capacity, nodes
//! or replicas. All three come down to a supply unit (what one unit carries, and its price) set against
//! a quantile forecast (the distribution of demand at each step). The least amount that keeps the risk is
//! then shaped by the [`Policy`], whose every step is recorded.

mod answer;
mod baselines;
mod buying;
mod caveats;
mod error;
mod forecasts;
mod given;
mod growth;
mod load;
mod memory;
mod nodes;
mod paths;
mod planner;
mod policy;
mod pool;
mod quantiles;
mod replay;
mod replicas;
mod request;
mod requirement;
mod run_out;
mod scenario;
mod schedule;
mod settings;
mod slowdown;
mod spikes;
mod supplier;
mod supply_unit;

pub use answer::{
    Comparison, Form, MemoryGrowth, Plan, PlannedPoint, PlannedSeries, Pool, Replay, Replayed, ScenarioPlan,
};
pub(crate) use baselines::Baseline;
pub use buying::{Commitment, Order};
pub use caveats::PlanWarning;
pub use error::PlanError;
pub use given::GivenForecast;
pub use load::has_waiting;
pub(crate) use load::{AFTER_KILL, Load};
pub use memory::MemoryPeak;
pub use planner::plan;
pub use policy::{Policy, Rule, Spare};
pub(crate) use replicas::is_rate_name;
pub(crate) use request::{MIN_HISTORY, PastUse};
pub use run_out::{RunOut, RunOutDate};
pub use scenario::Scenario;
pub use settings::{Cover, CurrentSupply, DemandUnit, NodeChoice, PlanSettings, ReplicaChoice, Supply};
pub use slowdown::{Observed, Slowdown};

pub use crate::sizing::is_throughput_name;
