//! The parts of Kubernetes' objects that are read. Anything may be absent.

use std::collections::BTreeMap;

use plimsoll_core::fleet::nodes::Labels;
use plimsoll_core::units::{Quantity, Unit};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// Declares structs whose fields are named as in JSON, and all have defaults.
macro_rules! parts {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(super) struct $name { $($(#[$meta])* pub(super) $field: $type),* }
    )*};
}

#[derive(Deserialize)]
pub(super) struct Item<Spec = IgnoredAny, Status = IgnoredAny> {
    pub(super) metadata: Metadata,
    #[serde(default)]
    pub(super) spec: Spec,
    #[serde(default)]
    pub(super) status: Status,
}

/// A quantity in cores, bytes or pieces. A custom resource may hold it as a number.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Amount(pub(super) f64);

impl TryFrom<Value> for Amount {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let parsed = |quantity: Quantity| quantity.amount(quantity.dimension().map(|_| Unit::BYTES));
        let amount = value.as_f64().or_else(|| parsed(value.as_str()?.parse().ok()?));
        amount.filter(|amount| *amount >= 0.0).map(Self).ok_or_else(|| format!("{value} is no quantity"))
    }
}

pub(super) type Amounts = BTreeMap<String, Amount>;

/// In Unix seconds.
pub(super) fn time(text: &str) -> Option<i64> {
    text.parse().ok().map(jiff::Timestamp::as_second)
}

parts! {
    Metadata {
        name: String,
        namespace: String,
        labels: Labels,
        owner_references: Vec<Reference>,
        creation_timestamp: String,
        deletion_timestamp: Option<String>,
    }
    Reference { api_version: String, kind: String, name: String, controller: bool }

    /// That of any controller, from a Deployment to a CronJob.
    ControllerSpec {
        replicas: Option<u32>,
        template: Template,
        job_template: Option<Box<JobTemplate>>,
        volume_claim_templates: Vec<IgnoredAny>,
        /// The Deployment whose template a Rollout uses.
        workload_ref: Option<Reference>,
    }
    ControllerStatus { desired_number_scheduled: u32 }
    JobTemplate { spec: ControllerSpec }
    Template { metadata: Metadata, spec: PodSpec }

    PodSpec {
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        node_name: Option<String>,
        node_selector: Labels,
        affinity: Affinity,
        tolerations: Vec<Toleration>,
        topology_spread_constraints: Vec<Spread>,
        volumes: Vec<Volume>,
        overhead: Amounts,
        resources: Requirements,
    }
    Container {
        name: String,
        command: Vec<String>,
        args: Vec<String>,
        env: Vec<Variable>,
        resources: Requirements,
        restart_policy: String,
        ports: Vec<Port>,
    }
    Variable { name: String, value: String, value_from: Option<IgnoredAny> }
    Requirements { requests: Amounts, limits: Amounts }
    /// A container's or a service's.
    Port { name: String, port: u16, host_port: u16 }
    Volume { persistent_volume_claim: Option<IgnoredAny>, ephemeral: Option<IgnoredAny> }
    Toleration { key: String, operator: String, value: String, effect: String }
    Affinity { node_affinity: NodeAffinity, pod_affinity: PodAffinity, pod_anti_affinity: PodAffinity }
    NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: NodeSelector,
    }
    NodeSelector { node_selector_terms: Vec<Selector> }
    PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<AffinityTerm>,
    }
    AffinityTerm {
        topology_key: String,
        label_selector: Option<Selector>,
        namespaces: Vec<String>,
        namespace_selector: Option<IgnoredAny>,
    }
    Spread {
        topology_key: String,
        max_skew: u32,
        when_unsatisfiable: String,
        label_selector: Option<Selector>,
        min_domains: u32,
    }
    Selector { match_labels: Labels, match_expressions: Vec<Expression>, match_fields: Vec<Expression> }
    Expression { key: String, operator: String, values: Vec<String> }

    PodStatus {
        phase: String,
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
    }
    ContainerStatus { name: String, state: ContainerState, last_state: ContainerState }
    ContainerState { terminated: Termination }
    Termination { reason: String, finished_at: String }

    AutoscalerSpec { scale_target_ref: Reference, min_replicas: Option<u32>, max_replicas: u32, metrics: Vec<Metric> }
    Metric { resource: Option<ResourceMetric>, container_resource: Option<ResourceMetric> }
    ResourceMetric { name: String, container: Option<String>, target: Target }
    Target { average_utilization: Option<f64>, average_value: Option<Amount> }

    LimitRangeSpec { limits: Vec<Limits> }
    Limits {
        r#type: String,
        min: Amounts,
        max: Amounts,
        max_limit_request_ratio: Amounts,
        default: Amounts,
        default_request: Amounts,
    }
    QuotaSpec { hard: Amounts }
    QuotaStatus { used: Amounts }

    NodeSpec { unschedulable: bool, taints: Vec<Toleration> }
    NodeStatus { allocatable: Amounts, conditions: Vec<Condition> }
    Condition { r#type: String, status: String }

    ServiceSpec { ports: Vec<Port> }
}

impl Metadata {
    /// What controls it.
    pub(super) fn owner(&self) -> Option<&Reference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

impl PodSpec {
    pub(super) fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(&self.init_containers)
    }
}
