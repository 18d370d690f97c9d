//! A cluster's nodes, and the rules by which pods may be placed on them, as Kubernetes states both.

use std::collections::BTreeMap;

use serde::Serialize;

/// Labels by key.
pub type Labels = BTreeMap<String, String>;

/// A machine that runs pods.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// Its labels, which tell its pool, zone and instance type.
    pub labels: Labels,
    /// Its taints.
    pub taints: Vec<Taint>,
    /// What pods may request of it in all.
    pub allocatable: Allocatable,
    /// False if it is cordoned or not ready.
    pub is_schedulable: bool,
}

/// A node's capacity, less what is reserved for the system.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Allocatable {
    /// Cores.
    pub cpu: f64,
    /// MiB.
    pub memory_mib: f64,
    /// GPUs of any maker.
    pub gpus: f64,
    /// The most pods that it runs. Zero if that is not known.
    pub pods: f64,
}

/// Keeps away the pods that do not tolerate it.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Taint {
    /// Its key.
    pub key: String,
    /// Its value, which may be empty.
    pub value: String,
    /// `NoSchedule`, `NoExecute` or `PreferNoSchedule`.
    pub effect: String,
}

/// Lets a pod onto nodes with a taint.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Toleration {
    /// The taint's key. Empty for any.
    pub key: String,
    /// The taint's value. `None` for any, which is the operator `Exists`.
    pub value: Option<String>,
    /// The taint's effect. Empty for any.
    pub effect: String,
}

/// How a [`Requirement`] compares a label. It parses from Kubernetes' spelling.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString)]
pub enum Operator {
    /// The label has one of the values.
    #[default]
    In,
    /// The label is absent or has none of the values.
    NotIn,
    /// The label is present.
    Exists,
    /// The label is absent.
    DoesNotExist,
    /// The label is a whole number above the value.
    Gt,
    /// The label is a whole number below the value.
    Lt,
}

/// One of a selector's `matchExpressions`. An entry of `matchLabels` is `In` with one value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Requirement {
    /// The label's key. In a node's selector, `metadata.name` stands for the node's name.
    pub key: String,
    /// How it is compared.
    pub operator: Operator,
    /// What it is compared with.
    pub values: Vec<String>,
}

/// A required term of pod anti-affinity.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AntiAffinity {
    /// The node label whose value the pods may not share.
    pub topology_key: String,
    /// The pods to keep away from: those that meet all of these.
    pub selector: Vec<Requirement>,
    /// Their namespaces. Empty for the pod's own, and `*` for all.
    pub namespaces: Vec<String>,
}

/// A topology spread constraint with `whenUnsatisfiable: DoNotSchedule`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Spread {
    /// The node label over whose values the pods spread.
    pub topology_key: String,
    /// The most by which two values' counts of pods may differ.
    pub max_skew: u32,
    /// The pods that count: those of the same namespace that meet all of these.
    pub selector: Vec<Requirement>,
}

/// What a controller's pods need of a node, besides CPU and memory. Preferences are left out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Placement {
    /// GPUs of each pod.
    pub gpus: f64,
    /// Labels that the node must have.
    pub node_selector: Labels,
    /// The terms of required node affinity. Unless there are none, the node must meet all of any one.
    pub node_affinity: Vec<Vec<Requirement>>,
    /// The taints that the pods tolerate.
    pub tolerations: Vec<Toleration>,
    /// Required pod anti-affinity.
    pub anti_affinity: Vec<AntiAffinity>,
    /// Required spread.
    pub spread: Vec<Spread>,
    /// Other constraints that the pods have, in a few words each: `pod affinity`, `host ports`,
    /// `persistent volumes`.
    pub unmodelled: Vec<String>,
}

/// The key by which a selector compares a node's name.
pub(crate) const NAME_FIELD: &str = "metadata.name";

impl Requirement {
    /// Whether a label with this value, or an absent one, meets it.
    pub(crate) fn is_met_by(&self, label: Option<&String>) -> bool {
        let number = |text: Option<&String>| text?.parse::<i64>().ok();
        let numbers = || number(label).zip(number(self.values.first()));
        match self.operator {
            Operator::In => label.is_some_and(|label| self.values.contains(label)),
            Operator::NotIn => label.is_none_or(|label| !self.values.contains(label)),
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::Gt => numbers().is_some_and(|(label, bound)| label > bound),
            Operator::Lt => numbers().is_some_and(|(label, bound)| label < bound),
        }
    }
}

impl Placement {
    /// Whether the node selector and the node affinity allow `node`.
    pub(crate) fn selects(&self, node: &Node) -> bool {
        let label = |key: &str| if key == NAME_FIELD { Some(&node.name) } else { node.labels.get(key) };
        // Kubernetes lets an empty term match no node.
        let meets = |term: &Vec<Requirement>| {
            !term.is_empty() && term.iter().all(|one| one.is_met_by(label(&one.key)))
        };
        self.node_selector.iter().all(|(key, value)| node.labels.get(key) == Some(value))
            && (self.node_affinity.is_empty() || self.node_affinity.iter().any(meets))
    }

    /// Whether the pods tolerate every taint of `node` that keeps pods away.
    pub(crate) fn tolerates(&self, node: &Node) -> bool {
        node.taints.iter().filter(|taint| taint.effect != "PreferNoSchedule").all(|taint| {
            self.tolerations.iter().any(|one| {
                (one.key.is_empty() || one.key == taint.key)
                    && one.value.as_ref().is_none_or(|value| *value == taint.value)
                    && (one.effect.is_empty() || one.effect == taint.effect)
            })
        })
    }
}
