//! What a packing is asked for.

use crate::fleet::FleetSettings;
use crate::sizing::{MachineType, Prices, Setting};

/// How to pack a fleet.
#[derive(Debug, Clone)]
pub struct PackSettings {
    /// How the workloads are sized. With `overcommit`, its risks are each node's.
    pub sizing: FleetSettings,
    /// The machines to use.
    pub machines: Machines,
    /// What nodes, cores, memory and GPUs cost for an hour, unless a price list says.
    pub prices: Prices,
    /// What each node keeps for itself.
    pub reserved: Vec<Setting>,
    /// The zones to spread nodes over, where no cluster says.
    pub zones: usize,
    /// Whether the fleet is only a part of what runs on the cluster's nodes.
    pub is_part: bool,
    /// Whether to go by joint use, and not by requests.
    pub overcommit: bool,
    /// The loss to keep room for.
    pub spare: Option<Loss>,
    /// One node's power.
    pub power: Option<Power>,
    /// Seeds the search.
    pub seed: u64,
}

/// The machines that nodes may be.
#[derive(Debug, Clone)]
pub enum Machines {
    /// Those of the cluster's own node pools.
    Cluster,
    /// One shape.
    Shape(Vec<Setting>),
    /// The cheapest of these.
    Catalog(Vec<MachineType>),
}

/// What may be lost at once.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    serde::Serialize,
    strum::VariantArray,
    strum::IntoStaticStr,
    strum::EnumMessage,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum Loss {
    /// Any one node.
    Node,
    /// All the nodes of any one zone.
    Zone,
}

/// What a node draws. In between, power is taken to rise in step with the use of CPU.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Power {
    /// With nothing to do.
    pub idle_watts: f64,
    /// With every core busy.
    pub full_watts: f64,
}
