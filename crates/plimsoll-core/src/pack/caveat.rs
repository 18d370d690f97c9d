//! What can be wrong with a packing.

use crate::Warning;
use crate::fleet::FleetError;
use crate::sizing::SizingError;
use crate::units::first_few;

/// Why a fleet cannot be packed.
#[derive(Debug, Clone, thiserror::Error)]
pub enum PackError {
    /// The workloads get no advice.
    #[error(transparent)]
    Fleet(#[from] FleetError),
    /// Some amounts make no shape.
    #[error(transparent)]
    Shape(#[from] SizingError),
    /// An option names something that a node is not packed by.
    #[error("‹{0}› takes amounts of cpu, memory, gpu and pods, and {1} is not one")]
    UnknownAmount(&'static str, String),
    /// A node's shape lacks CPU or memory.
    #[error("a node needs both CPU and memory, beyond what is reserved, as in ‹node=cpu=16,memory=64Gi›")]
    EmptyShape,
    /// Nothing says what the nodes are.
    #[error("the source names no nodes; give ‹node=cpu=16,memory=64Gi› or ‹catalog=prices.csv›")]
    NoNodes,
    /// The other pods on the cluster's nodes were not read.
    #[error(
        "the cluster's nodes also hold pods that were left out or could not be read; pack all of it, or give ‹node› or ‹catalog›"
    )]
    PartOfCluster,
    /// Every type of a price list shares its cores.
    #[error("the price list has only types that share their cores, which cannot hold requests")]
    NoWholeCores,
    /// Zones were counted for a cluster that has its own.
    #[error("the cluster's nodes say which zones there are; leave out ‹zones›")]
    OwnZones,
    /// No zone would be left.
    #[error(
        "‹spare=zone› needs two zones or more: in the labels of a cluster's nodes, or else from ‹zones=3›"
    )]
    OneZone,
    /// There are more replicas than this.
    #[error("the workloads have more than {0} replicas in all, which is the most that can be packed")]
    TooManyPods(usize),
}

impl PackError {
    /// Whether other options would mend it.
    pub fn is_usage(&self) -> bool {
        !matches!(self, Self::Fleet(_) | Self::NoWholeCores | Self::TooManyPods(_))
    }
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error("not modelled, so check it yourself: {}, of {}", .0, first_few(.1))]
    Unmodelled(String, Vec<String>),
    #[error("these have neither a request nor any recorded use of CPU, or of memory, and take none: {}", first_few(.0))]
    Unsized(Vec<String>),
    #[error("these have had no reading for a week, and are placed in case they start again; take them out of the table if they are gone: {}", first_few(.0))]
    Stopped(Vec<String>),
    #[error(
        "a workload may not run on both kinds of processor, so the price list's {0} types were left out; choose types with ‹machine›"
    )]
    MixedArchitectures(&'static str),
    #[error("these could outgrow a node on their own, with more than the stated chance: {}", first_few(.0))]
    MayOutgrow(Vec<String>),
    #[error("after the loss, the rules of these would allow some replicas no other node: {}", first_few(.0))]
    CannotSurvive(Vec<String>),
    #[error(
        "Kubernetes schedules by requests, so this placement holds only for pods that request less and are pinned to their nodes"
    )]
    SchedulesByRequests,
    #[error(
        "the packing was not tested on the past, which takes three days of history and then a whole horizon"
    )]
    NoReplay,
    #[error(
        "packed from the earlier history, the nodes ran short of {0} far more often than the stated risk; lower ‹{1}›"
    )]
    FailedReplay(&'static str, &'static str),
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
