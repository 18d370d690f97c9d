//! What a simulation found. Times and waits are in seconds.

use std::collections::BTreeMap;

use serde::Serialize;

use super::fit::Policy;
use super::size::ClusterSize;
use crate::Warning;
use crate::demand::JobResource;

/// A log's waits at other sizes, and how far to trust them.
#[derive(Debug, Clone, Serialize)]
pub struct Simulation {
    /// One for each size that was asked about, in order, or the least that meets the targets.
    pub scenarios: Vec<Scenario>,
    /// What came of the targets, if there were any.
    pub target: Option<LeastCapacity>,
    /// How the work differs from the log's in every scenario.
    pub changes: Vec<String>,
    /// Today's size.
    pub current: ClusterSize,
    /// The waits in the log, if it has them.
    pub recorded: Option<Waits>,
    /// The first submission.
    pub start: i64,
    /// The last.
    pub end: i64,
    /// Which jobs count.
    pub jobs: JobCounts,
    /// The policy, and how well it replays the log.
    pub fit: FitReport,
    /// The chance that an interval holds the figure of a long run of such work.
    pub level: f64,
    /// More sizes, from small to large, for drawing.
    #[serde(skip)]
    pub curve: Vec<Scenario>,
    /// What the answer takes for granted.
    pub assumptions: Vec<String>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// How many jobs count, and how many are set apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct JobCounts {
    /// Those whose waits count.
    pub replayed: usize,
    /// Those that wait at the log's end. They take up room, but their waits are not known.
    pub still_waiting: usize,
    /// Those that are held, or wait for a time or another job.
    pub held: usize,
    /// Those that left the queue without running.
    pub cancelled_while_pending: usize,
    /// Those that ask for what the cluster cannot give.
    pub could_never_run: usize,
}

/// How long jobs wait once nothing but the scheduler holds them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Waits {
    /// The mean.
    pub mean: f64,
    /// The median.
    pub p50: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 95th.
    pub p95: f64,
    /// The 99th.
    pub p99: f64,
}

/// A mean, and its interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Interval {
    /// The estimate.
    pub mean: f64,
    /// The low end.
    pub lower: f64,
    /// The high end.
    pub upper: f64,
}

/// How some jobs would fare. Where no policy fits, there is only the ratio.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Estimate {
    /// How many they are.
    pub jobs: usize,
    /// Their waits.
    pub wait: Option<Waits>,
    /// The low ends of the intervals.
    pub wait_lower: Option<Waits>,
    /// The high ends.
    pub wait_upper: Option<Waits>,
    /// Wait and run over run, where a run counts as at least ten seconds.
    pub slowdown: Option<Interval>,
    /// The mean wait over today's, unless nobody waits today.
    pub mean_ratio: Option<f64>,
}

/// The jobs of one partition, size or user cluster.
#[derive(Debug, Clone, Serialize)]
pub struct Group {
    /// Which they are.
    pub name: String,
    /// Their waits in the log.
    pub recorded: Option<Waits>,
    /// How they would fare.
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// The size of the nodes that some partitions share.
#[derive(Debug, Clone, Serialize)]
pub struct PoolSize {
    /// The partitions, joined by `+`, or `total`.
    pub name: String,
    /// What they have.
    pub capacity: ClusterSize,
}

/// The cluster at one size.
#[derive(Debug, Clone, Serialize)]
pub struct Scenario {
    /// The whole size.
    pub capacity: ClusterSize,
    /// Its parts.
    pub pools: Vec<PoolSize>,
    /// How all jobs would fare.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// The share of each resource that jobs would hold.
    pub utilisation: BTreeMap<JobResource, f64>,
    /// What the size costs for an hour, where there are prices.
    pub cost: Option<f64>,
    /// Whether more work arrives than some pool can do.
    pub overloaded: bool,
    /// The jobs that no longer fit, and are left out.
    pub too_large: usize,
    /// The jobs of each partition.
    pub by_partition: Vec<Group>,
    /// The jobs of each size.
    pub by_size: Vec<Group>,
    /// The jobs of each user cluster.
    pub by_cluster: Vec<Group>,
}

/// The least size at which every pool meets some targets.
#[derive(Debug, Clone, Default, Serialize)]
pub struct LeastCapacity {
    /// The targets, as they are written.
    pub targets: Vec<String>,
    /// The size, unless none is enough or no policy fits.
    pub capacity: Option<ClusterSize>,
    /// The least size at which the high ends of the intervals meet them too.
    pub cautious: Option<ClusterSize>,
    /// The pools that could not be smaller and still hold their largest job.
    pub set_by_largest_job: Vec<String>,
}

/// Recorded waits beside replayed ones.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Comparison {
    /// The first submission of these jobs.
    pub start: i64,
    /// How many they are.
    pub jobs: usize,
    /// What the log says.
    pub recorded: Waits,
    /// What the fitted policy gives.
    pub replayed: Waits,
    /// That, scaled by what the policy missed on the jobs that it was fitted to, as every answer is.
    pub predicted: Waits,
    /// What plain backfill gives on all that is installed.
    pub plain: Waits,
}

/// What was fitted, and how well.
#[derive(Debug, Clone, Serialize)]
pub struct FitReport {
    /// Whether the replay is near enough to give waits.
    pub fits: bool,
    /// The last third of the jobs, under a policy that was fitted to the others.
    pub held_out: Option<Comparison>,
    /// All the jobs, under the policy that was then fitted to them all.
    pub whole_log: Option<Comparison>,
    /// That policy for each pool of nodes.
    pub pools: Vec<PoolFit>,
    /// Where nothing fits: what the log lacks.
    pub missing: Vec<String>,
    /// How many replays the fit took.
    pub replays: usize,
}

/// The nodes that some partitions share, and their rules.
#[derive(Debug, Clone, Serialize)]
pub struct PoolFit {
    /// The partitions, joined by `+`, or `total`.
    pub name: String,
    /// What is installed.
    pub capacity: ClusterSize,
    /// The share of it that jobs seem to get.
    pub usable: f64,
    /// The rules.
    #[serde(flatten)]
    pub policy: Policy,
    /// The same in words.
    pub description: String,
}

/// What a change does to everyone's waits. Where no policy fits, there is only the ratio.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct WaitChange {
    /// The waits today.
    pub before: Option<Waits>,
    /// The waits with the change.
    pub after: Option<Waits>,
    /// The mean after over the mean before, unless nobody waits today.
    pub mean_ratio: Option<f64>,
}

/// What switching idle nodes off would do.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct SwitchOff {
    /// How long nodes would be off, added up.
    pub node_hours_off: f64,
    /// The same for all that are installed, on or off.
    pub node_hours: f64,
    /// What it costs in waits.
    pub waits: WaitChange,
}
