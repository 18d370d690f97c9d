//! The nodes, as kube-state-metrics reports them.

use std::collections::BTreeMap;

use plimsoll_core::fleet::nodes::{Node, Taint};
use plimsoll_io::prometheus::promql::{Labels, label};
use plimsoll_io::prometheus::{Client, PrometheusError};

use crate::namespace::queries::Queries;
use crate::snapshot::set_allocatable;

/// Labels that tell nodes apart, as kube-state-metrics spells them where it is allowed to export them.
const LABELS: [(&str, &str); 2] = [
    ("label_topology_kubernetes_io_zone", "topology.kubernetes.io/zone"),
    ("label_node_kubernetes_io_instance_type", "node.kubernetes.io/instance-type"),
];

pub(in crate::namespace) fn nodes(
    client: &mut Client,
    queries: &Queries,
    time: i64,
) -> Result<Vec<Node>, PrometheusError> {
    let mut nodes: BTreeMap<String, Node> = BTreeMap::new();
    for (labels, amount) in client.at(&queries.nodes("kube_node_status_allocatable", &["resource"]), time)? {
        let name = label(&labels, "node").to_owned();
        let node =
            nodes.entry(name.clone()).or_insert(Node { name, is_schedulable: true, ..Node::default() });
        set_allocatable(&mut node.allocatable, label(&labels, "resource"), amount);
    }
    let mut each = |metric: &str, by: &[&str], change: &dyn Fn(&mut Node, &Labels)| {
        for (labels, _) in client.at(&(queries.nodes(metric, by) + " > 0"), time)? {
            nodes.get_mut(label(&labels, "node")).into_iter().for_each(|node| change(node, &labels));
        }
        Ok::<_, PrometheusError>(())
    };
    each("kube_node_spec_unschedulable", &[], &|node, _| node.is_schedulable = false)?;
    each("kube_node_status_condition", &["condition", "status"], &|node, labels| {
        node.is_schedulable &= label(labels, "condition") != "Ready" || label(labels, "status") == "true";
    })?;
    each("kube_node_spec_taint", &["key", "value", "effect"], &|node, labels| {
        let [key, value, effect] = ["key", "value", "effect"].map(|name| label(labels, name).to_owned());
        node.taints.push(Taint { key, value, effect });
    })?;
    each("kube_node_labels", &LABELS.map(|(exported, _)| exported), &|node, labels| {
        let known = LABELS
            .into_iter()
            .filter_map(|(exported, key)| Some((key.to_owned(), labels.get(exported)?.clone())));
        node.labels.extend(known);
    })?;
    Ok(nodes.into_values().collect())
}
