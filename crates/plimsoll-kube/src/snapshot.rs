//! What exists in a cluster now, as its API server or kube-state-metrics tells it.

use std::collections::{BTreeMap, HashMap};

use plimsoll_core::Warning;
use plimsoll_core::fleet::nodes::{Allocatable, Node};
use plimsoll_core::fleet::{
    Autoscaler, Bounds, Controller, Quota, Resources, ScalingTarget, TargetValue, Workload,
};
use plimsoll_core::units::{Resource, Unit};

/// The longest chain is from a pod through its ReplicaSet and Rollout to the Deployment with their template.
const MAX_OWNERS: usize = 4;

/// An object in a namespace.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Object {
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) kind: String,
}

impl Object {
    pub(crate) fn new(namespace: &str, kind: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), kind: kind.to_owned(), name: name.to_owned() }
    }

    /// As kubectl writes it: `deployment/web`.
    pub(crate) fn path(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }

    /// With its namespace: `shop/deployment/web`.
    pub(crate) fn full_path(&self) -> String {
        format!("{}/{}", self.namespace, self.path())
    }

    pub(crate) fn is_called(&self, text: &str) -> bool {
        self.name == text || self.path().eq_ignore_ascii_case(text)
    }

    /// Whether its pods run to an end.
    pub(crate) fn is_batch(&self) -> bool {
        matches!(self.kind.as_str(), "Job" | "CronJob")
    }

    /// A controller of this name, of which nothing else is known yet.
    pub(crate) fn controller(&self, api_version: &str) -> Controller {
        let Self { namespace, name, kind } = self.clone();
        Controller { namespace, name, kind, api_version: api_version.to_owned(), ..Controller::default() }
    }
}

/// A controller and its containers, without their usage.
pub(crate) struct Described {
    pub(crate) controller: Controller,
    /// Each has its `container`.
    pub(crate) containers: Vec<Workload>,
    /// The pods that run, and since when.
    pub(crate) running: Vec<(String, i64)>,
}

impl Described {
    /// Keeps every amount from being lowered.
    pub(crate) fn mark_partial(&mut self) {
        self.containers.iter_mut().for_each(|container| container.is_partial = true);
    }
}

#[derive(Default)]
pub(crate) struct Snapshot {
    pub(crate) controllers: BTreeMap<Object, Described>,
    /// What controls each pod, ReplicaSet and Job.
    pub(crate) owners: HashMap<Object, Object>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) quotas: Vec<Quota>,
    /// The kinds that could not be listed, each in one namespace or in all.
    pub(crate) unread: Vec<(&'static str, Option<String>)>,
    /// Whether it is from the API server, where a pod's status shows its last kill.
    pub(crate) is_from_api: bool,
    pub(crate) warnings: Vec<Warning>,
}

impl Snapshot {
    /// The controller that `object` is, or belongs to.
    pub(crate) fn controller_of<'a>(&'a self, object: &'a Object) -> Option<&'a Object> {
        let chain = std::iter::successors(Some(object), |owned| self.owners.get(*owned));
        chain.take(MAX_OWNERS + 1).find(|one| self.controllers.contains_key(*one))
    }

    pub(crate) fn could_not_list(&self, kind: &str, namespace: &str) -> bool {
        let covers = |within: &Option<String>| within.as_deref().is_none_or(|one| one == namespace);
        self.unread.iter().any(|(unread, within)| *unread == kind && covers(within))
    }

    pub(crate) fn set_autoscaler(&mut self, target: &Object, autoscaler: Autoscaler) {
        let Some(target) = self.controller_of(target).cloned() else { return };
        if let Some(described) = self.controllers.get_mut(&target) {
            // Advice for one of two autoscalers would not hold under the other.
            if described.controller.autoscaler.replace(autoscaler).is_some() {
                described.mark_partial();
            }
        }
    }
}

/// An amount of `resource` in the fleet's unit, given in Kubernetes' own: MiB for bytes of memory.
fn in_fleet_unit(resource: &str, amount: f64) -> f64 {
    if resource == "memory" { amount / Unit::MIB.size } else { amount }
}

/// Sets one of the `requests` or `limits`, given in cores or bytes. Other resources are passed over.
pub(crate) fn set_amount(resources: &mut Resources, what: &str, resource: &str, amount: f64) {
    let field = match (what, resource) {
        ("requests", "cpu") => &mut resources.cpu_request,
        ("requests", "memory") => &mut resources.memory_request_mib,
        ("limits", "cpu") => &mut resources.cpu_limit,
        ("limits", "memory") => &mut resources.memory_limit_mib,
        _ => return,
    };
    *field = Some(in_fleet_unit(resource, amount));
}

/// Sets one amount of a quota, whose `key` is such as `limits.cpu`, or `cpu` for requests.
pub(crate) fn set_quota(resources: &mut Resources, key: &str, amount: f64) {
    let (what, resource) = key.split_once('.').unwrap_or(("requests", key));
    set_amount(resources, what, resource, amount);
}

/// Adds one constraint of a LimitRange, named as in its manifest and given in cores or bytes.
pub(crate) fn tighten(bounds: &mut Bounds, constraint: &str, resource: &str, amount: f64) {
    let bound = match resource {
        "cpu" => &mut bounds.cpu,
        "memory" => &mut bounds.memory_mib,
        _ => return,
    };
    let lower = |old: Option<f64>, new: f64| Some(old.map_or(new, |old| old.min(new)));
    let size = in_fleet_unit(resource, amount);
    match constraint {
        "min" => bound.min = Some(bound.min.map_or(size, |old| old.max(size))),
        "max" => bound.max = lower(bound.max, size),
        "maxLimitRequestRatio" => bound.max_ratio = lower(bound.max_ratio, amount),
        "default" => bound.default_limit = bound.default_limit.or(Some(size)),
        _ => {}
    }
}

/// Sets one amount of a node, given in cores, bytes or pieces.
pub(crate) fn set_allocatable(allocatable: &mut Allocatable, resource: &str, amount: f64) {
    match resource {
        "cpu" => allocatable.cpu = amount,
        "memory" => allocatable.memory_mib = in_fleet_unit(resource, amount),
        "pods" => allocatable.pods = amount,
        _ if is_gpu(resource) => allocatable.gpus += amount,
        _ => {}
    }
}

/// Adds a target for `resource`: a percentage of the request, or else cores or bytes.
pub(crate) fn add_target(
    autoscaler: &mut Autoscaler,
    resource: &str,
    container: Option<String>,
    is_percentage: bool,
    amount: f64,
) {
    let average = TargetValue::AverageValue(in_fleet_unit(resource, amount));
    let value = if is_percentage { TargetValue::Utilization(amount) } else { average };
    match resource {
        "cpu" => autoscaler.targets.push(ScalingTarget { resource: Resource::Cpu, container, value }),
        "memory" => autoscaler.targets.push(ScalingTarget { resource: Resource::Memory, container, value }),
        _ => autoscaler.has_other_metrics = true,
    }
}

/// Whether an extended resource is a GPU, as `nvidia.com/gpu` is, or `amd_com_gpu` in a label.
pub(crate) fn is_gpu(resource: &str) -> bool {
    resource.ends_with("gpu")
}
