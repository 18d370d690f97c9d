//! Nodes, and where a template lets its pods run.

use std::collections::BTreeSet;

use plimsoll_core::fleet::nodes::{
    Allocatable, AntiAffinity, Node, Operator, Placement, Requirement, Spread, Taint, Toleration,
};

use super::objects::{Item, NodeSpec, NodeStatus, PodSpec, Selector};
use crate::snapshot::{is_gpu, set_allocatable};

pub(super) fn node(Item { metadata, spec, status }: Item<NodeSpec, NodeStatus>) -> Node {
    let mut allocatable = Allocatable::default();
    status
        .allocatable
        .iter()
        .for_each(|(resource, amount)| set_allocatable(&mut allocatable, resource, amount.0));
    let is_down = status.conditions.iter().any(|one| one.r#type == "Ready" && one.status != "True");
    let taints =
        spec.taints.into_iter().map(|one| Taint { key: one.key, value: one.value, effect: one.effect });
    let is_schedulable = !spec.unschedulable && !is_down;
    Node {
        name: metadata.name,
        labels: metadata.labels,
        taints: taints.collect(),
        allocatable,
        is_schedulable,
    }
}

fn is(key: &str, value: &str) -> Requirement {
    Requirement { key: key.to_owned(), operator: Operator::In, values: vec![value.to_owned()] }
}

fn requirements(selector: &Selector) -> Vec<Requirement> {
    let expressions =
        selector.match_expressions.iter().chain(&selector.match_fields).map(|one| Requirement {
            key: one.key.clone(),
            operator: one.operator.parse().unwrap_or_default(),
            values: one.values.clone(),
        });
    selector.match_labels.iter().map(|(key, value)| is(key, value)).chain(expressions).collect()
}

/// What `pod` needs. Its node counts as a constraint if it `is_pinned` there, and was not just scheduled there.
pub(super) fn of(pod: &PodSpec, is_pinned: bool) -> Placement {
    let terms = pod.affinity.node_affinity.required.node_selector_terms.iter().map(requirements);
    let pinned = pod.node_name.as_ref().filter(|name| is_pinned && !name.is_empty());
    let tolerations = pod.tolerations.iter().map(|one| Toleration {
        key: one.key.clone(),
        value: (one.operator != "Exists").then(|| one.value.clone()),
        effect: one.effect.clone(),
    });
    // A term without a selector matches no pod.
    let anti_affinity = pod.affinity.pod_anti_affinity.required.iter().filter_map(|term| {
        Some(AntiAffinity {
            topology_key: term.topology_key.clone(),
            selector: requirements(term.label_selector.as_ref()?),
            // All namespaces include those that any selector picks.
            namespaces: term
                .namespace_selector
                .map_or_else(|| term.namespaces.clone(), |_| vec!["*".to_owned()]),
        })
    });
    let required =
        || pod.topology_spread_constraints.iter().filter(|one| one.when_unsatisfiable == "DoNotSchedule");
    let spread = required().filter_map(|one| {
        let selector = requirements(one.label_selector.as_ref()?);
        Some(Spread { topology_key: one.topology_key.clone(), max_skew: one.max_skew, selector })
    });
    let limits = pod.containers.iter().flat_map(|container| &container.resources.limits);
    let others = limits.clone().map(|(name, _)| name.as_str());
    let others: BTreeSet<_> = others
        .filter(|name| !is_gpu(name) && (name.contains('/') || name.starts_with("hugepages")))
        .collect();
    let unmodelled = [
        ("pod affinity", !pod.affinity.pod_affinity.required.is_empty()),
        ("host ports", pod.all_containers().flat_map(|one| &one.ports).any(|port| port.host_port > 0)),
        (VOLUMES, pod.volumes.iter().any(|one| one.persistent_volume_claim.or(one.ephemeral).is_some())),
        ("minDomains", required().any(|one| one.min_domains > 1)),
        ("pod-level resources", !pod.resources.requests.is_empty() || !pod.resources.limits.is_empty()),
    ];
    let unmodelled = unmodelled.into_iter().filter(|(_, has)| *has).map(|(name, _)| name).chain(others);
    Placement {
        gpus: limits.filter(|(name, _)| is_gpu(name)).fold(0.0, |sum, (_, amount)| sum + amount.0),
        node_selector: pod.node_selector.clone(),
        node_affinity: pinned.map_or_else(|| terms.collect(), |name| vec![vec![is("metadata.name", name)]]),
        tolerations: tolerations.collect(),
        anti_affinity: anti_affinity.collect(),
        spread: spread.collect(),
        unmodelled: unmodelled.map(str::to_owned).collect(),
    }
}

/// The constraint of a pod that claims a volume.
pub(super) const VOLUMES: &str = "persistent volumes";

/// Adds a constraint that only the controller or its pods show.
pub(super) fn note(placement: &mut Placement, constraint: &str) {
    if placement.unmodelled.iter().all(|known| known != constraint) {
        placement.unmodelled.push(constraint.to_owned());
    }
}
