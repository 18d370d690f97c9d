//! What pods are placed on: pools of nodes that every rule treats alike, and the machines that those may be.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::amounts::{Amounts, CPU, GPUS, MEMORY, PODS};
use super::caveat::PackError;
use super::settings::{Loss, Machines, PackSettings};
use crate::Value;
use crate::fleet::Fleet;
use crate::fleet::nodes::{Allocatable, NAME_FIELD, Node};
use crate::sizing::{Allocation, MachineType, Prices, Setting, Shape};
use crate::units::{Resource, Unit, readable, show_amount};

pub(super) const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const ARCHITECTURE: &str = "kubernetes.io/arch";
const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
const CONTROL_PLANE: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];
/// The labels in which GKE, EKS, eksctl, AKS, Karpenter and kOps name a node's pool.
const POOL_NAMES: [&str; 6] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "kubernetes.azure.com/agentpool",
    "karpenter.sh/nodepool",
    "kops.k8s.io/instancegroup",
];
/// The kubelet's default `maxPods`.
const KUBELET_PODS: f64 = 110.0;
/// Nodes of one type differ by a few MiB of memory, so it is compared in pieces of this many.
const MEMORY_PIECE: f64 = 256.0;

/// A type of machine.
#[derive(Clone)]
pub(super) struct Machine {
    pub(super) name: String,
    /// All that it has.
    pub(super) size: Amounts,
    /// For an hour: money if `is_priced`, and otherwise cores at the default ratio.
    pub(super) cost: f64,
    pub(super) is_priced: bool,
}

/// Nodes in one zone, with the same taints and the same labels as far as any rule looks.
pub(super) struct Pool {
    pub(super) name: Option<String>,
    /// One of them.
    pub(super) node: Node,
    /// Whether it is one node that no other can stand in for, since a pod names it or it runs the control plane.
    pub(super) is_single: bool,
    /// Whether it stays even if no pod needs it.
    pub(super) is_kept: bool,
    /// The machines that its nodes may be.
    pub(super) machines: Vec<usize>,
}

impl Pool {
    pub(super) fn zone(&self) -> Option<&str> {
        self.node.labels.get(ZONE).map(String::as_str)
    }
}

/// A node's pool and machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind {
    pub(super) pool: usize,
    pub(super) machine: usize,
}

/// All that nodes may be, and those that there are today.
#[derive(Default)]
pub(super) struct Supply {
    pub(super) machines: Vec<Machine>,
    pub(super) pools: Vec<Pool>,
    pub(super) reserved: Amounts,
    /// Today's nodes, by name.
    pub(super) hosts: IndexMap<String, Kind>,
    /// Whether the advised nodes can be some of today's.
    pub(super) reuses_hosts: bool,
    /// Whether the pools' labels are a cluster's.
    pub(super) has_labels: bool,
    /// The architecture whose types were left out of a price list that has both.
    pub(super) left_out: Option<&'static str>,
}

/// Reads `cpu=16,memory=64Gi,gpu=1,pods=110`. What is left out is zero.
fn shape(option: &'static str, settings: &[Setting]) -> Result<Allocatable, PackError> {
    let (mut amounts, mut pods) = (Allocation::new(), 0.0);
    for Setting { name, value } in settings {
        let amount = value.number().filter(|amount| *amount >= 0.0);
        match (amount, Resource::of_name(name)) {
            (Some(amount), _) if name == "pods" => pods = amount,
            (Some(_), Some(Resource::Cpu | Resource::Memory | Resource::Gpu)) => {
                amounts.insert(name.clone(), value.clone());
            }
            _ => return Err(PackError::UnknownAmount(option, format!("{name}={value}"))),
        }
    }
    let found = Shape::try_from(&amounts)?;
    let [cpu, memory_mib, gpus] = [found.cores, found.memory_mib, found.gpus].map(Option::unwrap_or_default);
    Ok(Allocatable { cpu, memory_mib, gpus, pods })
}

impl Machine {
    fn of_shape(name: Option<&String>, size: Allocatable, prices: &Prices) -> Self {
        let names = ["cpu", "memory_mib", "gpu", "nodes"].map(String::from);
        let described = || {
            let gpus = if size.gpus > 0.0 { format!(", {} GPU", readable(size.gpus)) } else { String::new() };
            format!("{} cores, {}{gpus}", readable(size.cpu), show_amount(size.memory_mib, Some(Unit::MIB)))
        };
        Self {
            name: name.cloned().unwrap_or_else(described),
            size: Amounts::offered(size),
            cost: prices.cost(&names, &[size.cpu, size.memory_mib, size.gpus, 1.0].map(Value::Number)),
            is_priced: !prices.is_default() && names.iter().any(|name| prices.of(name).is_some()),
        }
    }

    /// The types that no other matches for less.
    fn of_catalog(mut by_price: Vec<&MachineType>, pods: f64) -> Vec<Self> {
        by_price.sort_by(|a, b| a.price.total_cmp(&b.price));
        let mut kept: Vec<Self> = Vec::new();
        for one in by_price {
            let size = Amounts::offered(Allocatable {
                cpu: one.cores,
                memory_mib: one.memory_mib,
                gpus: one.gpus,
                pods,
            });
            if !kept.iter().any(|cheaper| size.fits(cheaper.size)) {
                kept.push(Self { name: one.name.clone(), size, cost: one.price, is_priced: true });
            }
        }
        kept
    }
}

/// The types that can hold the fleet, and the architecture that was left out if the list has both.
///
/// Requests are for whole cores, so no type shares them. Programs are for x86, unless the cluster's nodes are Arm.
fn suitable<'a>(types: &'a [MachineType], fleet: &Fleet) -> (Vec<&'a MachineType>, Option<&'static str>) {
    let (arm, x86): (Vec<_>, Vec<_>) =
        types.iter().filter(|one| !one.is_shared_core).partition(|one| one.is_arm());
    let is_arm = |node: &Node| node.labels.get(ARCHITECTURE).is_some_and(|name| name == "arm64");
    if x86.is_empty() || (!arm.is_empty() && !fleet.nodes.is_empty() && fleet.nodes.iter().all(is_arm)) {
        (arm, (!x86.is_empty()).then_some("x86"))
    } else {
        (x86, (!arm.is_empty()).then_some("Arm"))
    }
}

impl Supply {
    pub(super) fn new(fleet: &Fleet, settings: &PackSettings) -> Result<Self, PackError> {
        let Allocatable { cpu, memory_mib, gpus, pods } = shape("reserved", &settings.reserved)?;
        let reserved = Amounts::needed([cpu, memory_mib, gpus, pods]);
        let pods = if fleet.controllers.is_empty() { 0.0 } else { KUBELET_PODS };
        let mut left_out = None;
        let machines = match &settings.machines {
            Machines::Cluster if fleet.nodes.is_empty() => return Err(PackError::NoNodes),
            Machines::Cluster if settings.is_part => return Err(PackError::PartOfCluster),
            Machines::Cluster => Vec::new(),
            Machines::Shape(amounts) => {
                let size = shape("node", amounts)?;
                let size = Allocatable { pods: if size.pods > 0.0 { size.pods } else { pods }, ..size };
                let machine = Machine::of_shape(None, size, &settings.prices);
                if [CPU, MEMORY].into_iter().any(|part| machine.size.0[part] <= reserved.0[part]) {
                    return Err(PackError::EmptyShape);
                }
                vec![machine]
            }
            Machines::Catalog(types) => {
                let kept;
                (kept, left_out) = suitable(types, fleet);
                Some(Machine::of_catalog(kept, pods))
                    .filter(|kept| !kept.is_empty())
                    .ok_or(PackError::NoWholeCores)?
            }
        };
        let mut supply =
            Self { machines, reserved, left_out, has_labels: !fleet.nodes.is_empty(), ..Self::default() };
        match (supply.has_labels, settings.zones) {
            (true, 1) => supply.add_cluster(fleet, settings),
            (true, _) => return Err(PackError::OwnZones),
            (false, _) => supply.add_zones(fleet, settings),
        }
        if settings.spare == Some(Loss::Zone) && supply.zones().len() < 2 {
            return Err(PackError::OneZone);
        }
        Ok(supply)
    }

    /// The zones in which there can be nodes.
    pub(super) fn zones(&self) -> BTreeSet<&str> {
        self.pools.iter().filter(|pool| pool.node.is_schedulable).filter_map(Pool::zone).collect()
    }

    /// A pool for each zone. A table's hosts are taken to have the one shape.
    fn add_zones(&mut self, fleet: &Fleet, settings: &PackSettings) {
        for zone in 1..=settings.zones {
            let label = (settings.zones > 1).then(|| (ZONE.to_owned(), format!("zone-{zone}")));
            let node = Node { labels: label.into_iter().collect(), is_schedulable: true, ..Node::default() };
            let machines = (0..self.machines.len()).collect();
            self.pools.push(Pool { name: None, node, is_single: false, is_kept: false, machines });
        }
        if matches!(settings.machines, Machines::Shape(_)) {
            let hosts: BTreeSet<&String> =
                fleet.workloads.iter().filter_map(|one| one.host.as_ref()).collect();
            self.hosts = hosts.into_iter().map(|name| (name.clone(), Kind { pool: 0, machine: 0 })).collect();
            self.reuses_hosts = settings.zones == 1 && !self.hosts.is_empty();
        }
    }

    /// Sorts a cluster's nodes into pools. With other machines, a pool keeps its labels and taints.
    fn add_cluster(&mut self, fleet: &Fleet, settings: &PackSettings) {
        let (keys, named) = looked_at(fleet);
        let offered: Vec<usize> = (0..self.machines.len()).collect();
        let (mut pools, mut machines) = (BTreeMap::new(), BTreeMap::new());
        for node in &fleet.nodes {
            let is_kept = CONTROL_PLANE.iter().any(|key| node.labels.contains_key(*key));
            let names = [Some(&node.name), node.labels.get(HOSTNAME)];
            let is_single = is_kept || names.into_iter().flatten().any(|name| named.contains(name.as_str()));
            if is_kept && settings.is_part {
                continue;
            }
            let own = own_machine(node, settings);
            let likeness = (own.name.clone(), own.size.0[CPU], own.size.0[GPUS]);
            let pieces = (node.allocatable.memory_mib / MEMORY_PIECE).round() as i64;
            let machine =
                *machines.entry((likeness, pieces, own.size.0[PODS])).or_insert(self.machines.len());
            match self.machines.get_mut(machine) {
                Some(alike) => alike.size = alike.size.each(own.size, i64::min),
                None => self.machines.push(own),
            }
            let fixed = (is_single || offered.is_empty()).then_some(machine);
            let labels: Vec<Option<&String>> = keys.iter().map(|key| node.labels.get(*key)).collect();
            let taints: BTreeSet<_> = node.taints.iter().collect();
            let likeness = (is_single.then_some(&node.name), node.is_schedulable, fixed, labels, taints);
            let pool = *pools.entry(likeness).or_insert(self.pools.len());
            if pool == self.pools.len() {
                let name = POOL_NAMES.iter().find_map(|key| node.labels.get(*key));
                self.pools.push(Pool {
                    name: if is_single { Some(&node.name) } else { name }.cloned(),
                    node: node.clone(),
                    is_single,
                    is_kept,
                    machines: fixed.map_or_else(|| offered.clone(), |machine| vec![machine]),
                });
            }
            if !settings.is_part {
                self.hosts.insert(node.name.clone(), Kind { pool, machine });
            }
        }
        self.reuses_hosts = offered.is_empty();
    }
}

/// What one of today's nodes is, and costs.
fn own_machine(node: &Node, settings: &PackSettings) -> Machine {
    let name = node.labels.get(INSTANCE_TYPE);
    let pods = if node.allocatable.pods > 0.0 { node.allocatable.pods } else { KUBELET_PODS };
    let mut machine = Machine::of_shape(name, Allocatable { pods, ..node.allocatable }, &settings.prices);
    if let Machines::Catalog(types) = &settings.machines {
        let listed = types.iter().find(|one| name.is_some_and(|name| one.name.eq_ignore_ascii_case(name)));
        (machine.cost, machine.is_priced) = listed.map_or((0.0, false), |listed| (listed.price, true));
    }
    machine
}

/// The labels that tell pools apart, and the nodes that some pod names.
fn looked_at(fleet: &Fleet) -> (BTreeSet<&str>, BTreeSet<&str>) {
    let (mut keys, mut named): (BTreeSet<&str>, _) =
        (POOL_NAMES.into_iter().chain([ZONE]).collect(), BTreeSet::new());
    for rules in fleet.controllers.iter().map(|controller| &controller.placement) {
        let selected = rules.node_selector.iter().map(|(key, value)| (key, std::slice::from_ref(value)));
        let required = rules.node_affinity.iter().flatten().map(|one| (&one.key, &one.values[..]));
        for (key, values) in selected.chain(required) {
            keys.insert(key);
            if key == HOSTNAME || key == NAME_FIELD {
                named.extend(values.iter().map(String::as_str));
            }
        }
        keys.extend(rules.anti_affinity.iter().map(|rule| rule.topology_key.as_str()));
        keys.extend(rules.spread.iter().map(|rule| rule.topology_key.as_str()));
    }
    keys.remove(HOSTNAME);
    (keys, named)
}
