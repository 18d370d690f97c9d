//! What a batch cluster's waits would be at another size.
//!
//! A [`Scheduler`] replays jobs on one pool of nodes. A [`FittedCluster`] finds the pools, their usable
//! capacity and the policy whose replay comes nearest to a log's recorded waits, and tests them on later jobs.
//! [`simulate`] asks it about other sizes and other work, and scales each answer by what the replay missed
//! at today's size.

mod amounts;
mod answer;
mod caveat;
mod cluster;
mod error;
mod estimate;
mod fit;
mod growth;
mod offered;
mod pools;
mod scenario;
mod scheduler;
mod simulate;
mod size;
mod target;
mod verdict;
mod workload;

pub use answer::{
    Comparison, Estimate, FitReport, Group, Interval, JobCounts, LeastCapacity, PoolFit, PoolSize, Scenario,
    Simulation, SwitchOff, WaitChange, Waits,
};
pub use cluster::{FitSettings, FittedCluster};
pub use error::QueueError;
pub use fit::{Policy, UserCap};
pub use growth::Growth;
pub use offered::demand_without_waits;
pub use scenario::NewRequest;
pub use scheduler::{Backfill, Cap, PowerSaving, QueuedJob, Schedule, Scheduler};
pub use simulate::{SimulateSettings, simulate};
pub use size::{ClusterSize, SizeSpec};
pub use target::WaitTarget;
