//! Priced capacity over time, at a stated risk.
//!
//! Series are gathered into pools, each of which one kind of thing supplies: plain capacity, nodes
//! or replicas. All three come down to an offer (what one unit carries, and its price) set against
//! an outlook (the distribution of demand at each step). The least amount that keeps the risk is
//! then shaped by the [`Policy`], whose every step is recorded.

mod answer;
mod caveats;
mod error;
mod foresight;
mod growth;
mod intake;
mod load;
mod memory;
mod need;
mod nodes;
mod offer;
mod outlook;
mod planner;
mod policy;
mod pool;
mod replay;
mod replicas;
mod request;
mod rivals;
mod schedule;
mod settings;

pub use answer::{
    Comparison, Form, MemoryGrowth, Plan, PlannedPoint, PlannedSeries, Pool, Replay, Replayed, Rule,
};
pub use caveats::PlanWarning;
pub use error::PlanError;
pub use load::has_waiting;
pub use memory::MemoryPeak;
pub use planner::plan;
pub use policy::{Policy, Spare};
pub use replicas::is_throughput_name;
pub use settings::{Cover, DemandUnit, NodeChoice, PlanSettings, ReplicaChoice, Supply, Today};
