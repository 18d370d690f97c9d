//! A packing, and what it saves.

use serde::Serialize;

use super::settings::Loss;
use crate::Warning;
use crate::fleet::nodes::Allocatable;

/// The nodes that a fleet needs, and what runs on each.
#[derive(Debug, Clone, Serialize)]
pub struct Packing {
    /// The seconds for which it stays.
    pub horizon: i64,
    /// The share of steps in which a workload, or an overcommitted node, may be short of CPU.
    pub risk: f64,
    /// The chance that it runs out of memory within the horizon.
    pub memory_risk: f64,
    /// The loss that there is room for.
    pub spare: Option<Loss>,
    /// The nodes to run.
    pub advised: Need,
    /// What today's requests would need, packed the same way.
    pub current_requests: Option<Need>,
    /// The nodes that run today, where they are known.
    pub current: Option<Footprint>,
    /// The money saved on today's nodes, or else on what today's requests need.
    pub monthly_saving: Option<f64>,
    /// The energy saved on those.
    pub monthly_kwh_saving: Option<f64>,
    /// Fewer nodes could not hold the workloads, even at the largest size and with no room to spare.
    pub lower_bound: usize,
    /// What keeps the count from being lower.
    pub binding: Binding,
    /// What the workloads need, as a share of the room on the advised nodes.
    pub utilisation: Allocatable,
    /// What would be left on the nodes when another of their resources had run out.
    pub stranded: Allocatable,
    /// When packed by joint use: the workloads' sizes over the room on the nodes.
    pub overcommit: Option<Ratios>,
    /// The nodes of each sort.
    pub pools: Vec<PoolCount>,
    /// Each advised node. Some may be empty, as room for the scheduler or for a loss.
    pub nodes: Vec<PackedNode>,
    /// Today's nodes that are no longer needed, where the advised ones are today's.
    pub emptied: Vec<String>,
    /// The replicas that must move for that.
    pub moves: Vec<Move>,
    /// The workloads of which some replicas fit no node.
    pub unplaced: Vec<Unplaced>,
    /// How the same packing would have done in the last horizon.
    pub replay: Option<Replay>,
    /// The hours that the nodes' loads cover: the start of the first, and the seconds in each.
    #[serde(skip)]
    pub load_steps: (i64, i64),
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// Some nodes, and what running them takes.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Footprint {
    /// How many.
    pub nodes: usize,
    /// If each has a price.
    pub monthly_cost: Option<f64>,
    /// If their power was given.
    pub monthly_kwh: Option<f64>,
}

/// The nodes that some requests need.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Need {
    /// All of them.
    #[serde(flatten)]
    pub total: Footprint,
    /// Those that hold every replica when packed closely.
    pub packed: usize,
    /// Those that Kubernetes' default scheduler needs besides, if it places the replicas.
    pub for_scheduler: Option<usize>,
    /// Those that are room for a loss.
    pub spare: usize,
    /// The replicas that fit no node, and so are not counted.
    pub unplaced: usize,
}

/// What limits a packing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Binding {
    /// Cores.
    #[strum(serialize = "CPU")]
    Cpu,
    /// Memory.
    Memory,
    /// GPUs.
    #[strum(serialize = "The number of GPUs")]
    Gpus,
    /// The most pods that a node runs.
    #[strum(serialize = "The limit on pods per node")]
    Pods,
    /// Replicas that may not share a node.
    #[strum(serialize = "Anti-affinity")]
    AntiAffinity,
}

/// What is allocated over what there is.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Ratios {
    /// vCPUs for each of the nodes' CPUs.
    pub cpu: f64,
    /// Memory for each MiB of theirs.
    pub memory: f64,
    /// The highest ratio of CPU on any one node.
    pub max_cpu: f64,
    /// The highest of memory.
    pub max_memory: f64,
    /// Whether today's sizes are known. If not, the advised requests stand for them.
    pub is_of_current_sizes: bool,
}

/// The nodes of one pool, zone and type.
#[derive(Debug, Clone, Serialize)]
pub struct PoolCount {
    /// Which.
    #[serde(flatten)]
    pub sort: NodeSort,
    /// How many there are today, if that is known.
    pub current: Option<usize>,
    /// How many to run.
    pub advised: usize,
    /// Those that run on each of them.
    pub daemon_sets: Vec<String>,
}

/// What a node is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct NodeSort {
    /// Its pool's name.
    pub pool: Option<String>,
    /// Its type, or else its size.
    pub machine_type: String,
    /// Its zone.
    pub zone: Option<String>,
}

/// One advised node.
#[derive(Debug, Clone, Serialize)]
pub struct PackedNode {
    /// Today's name, or a made-up one.
    pub name: String,
    /// What it is.
    #[serde(flatten)]
    pub sort: NodeSort,
    /// Its room after what is reserved and after DaemonSets. Zero pods stands for no limit.
    pub room: Allocatable,
    /// Its workloads' requests or, when overcommitting, what keeps their risks.
    pub needed: Allocatable,
    /// A name for each replica on it.
    pub workloads: Vec<String>,
    /// The highest share of its CPU, and of its memory, that they used in each hour of the last week.
    #[serde(skip)]
    pub load: [Vec<f32>; 2],
}

/// A replica that changes its node.
#[derive(Debug, Clone, Serialize)]
pub struct Move {
    /// Its workload.
    pub workload: String,
    /// Its pod, in a cluster.
    pub pod: Option<String>,
    /// Its node today.
    pub from: String,
    /// Its new one.
    pub to: String,
}

/// Replicas that fit no node.
#[derive(Debug, Clone, Serialize)]
pub struct Unplaced {
    /// Their workload.
    pub name: String,
    /// How many.
    pub replicas: usize,
    /// Why.
    pub reason: String,
}

/// The last horizon's use, on a placement that was made without it.
#[derive(Debug, Clone, Serialize)]
pub struct Replay {
    /// When it starts.
    pub start: i64,
    /// The nodes of that placement.
    pub nodes: usize,
    /// The share of all their steps that were short of CPU.
    pub cpu_shortfall: f64,
    /// Those that ran out of memory.
    pub out_of_memory: usize,
    /// Those, and the ones that were short of CPU more often than the risk.
    pub overloaded: Vec<Overload>,
}

/// How a node fared in a replay.
#[derive(Debug, Clone, Serialize)]
pub struct Overload {
    /// What ran on it.
    pub workloads: Vec<String>,
    /// The share of steps in which it was short of CPU.
    pub cpu_shortfall: f64,
    /// The most memory that was wanted, as a share of its room.
    pub memory_peak: f64,
}
