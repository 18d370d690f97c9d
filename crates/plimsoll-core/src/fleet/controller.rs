//! What a cluster says around its containers: controllers, autoscalers, LimitRanges and quotas.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Resources;
use super::nodes::Placement;
use crate::units::Resource;

/// What makes a set of like pods, or a bare pod. Each of its containers is a workload, even one without usage.
#[derive(Debug, Clone, Default)]
pub struct Controller {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Such as `apps/v1`.
    pub api_version: String,
    /// `Deployment`, `StatefulSet`, `DaemonSet`, `Job`, `CronJob`, `Rollout`, `Pod` or another.
    pub kind: String,
    /// The replicas that it wants now.
    pub replicas: u32,
    /// What sets that number.
    pub autoscaler: Option<Autoscaler>,
    /// What the namespace's LimitRanges allow each container.
    pub bounds: Bounds,
    /// Its pods' labels.
    pub labels: BTreeMap<String, String>,
    /// Where its pods may run.
    pub placement: Placement,
    /// Where they do.
    pub pods: Vec<PlacedPod>,
}

/// A pod and its node.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PlacedPod {
    /// The pod's name.
    pub name: String,
    /// The node's, once it has one.
    pub node: Option<String>,
}

/// The tightest of a namespace's LimitRanges for a container.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Bounds {
    /// In cores.
    pub cpu: Bound,
    /// In MiB.
    pub memory_mib: Bound,
}

/// What LimitRanges say of one resource.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Bound {
    /// The least request.
    pub min: Option<f64>,
    /// The highest limit.
    pub max: Option<f64>,
    /// The highest limit over request.
    pub max_ratio: Option<f64>,
    /// The limit of a container that states none.
    pub default_limit: Option<f64>,
}

/// A HorizontalPodAutoscaler.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Autoscaler {
    /// Its name.
    pub name: String,
    /// The fewest replicas that it keeps.
    pub min_replicas: u32,
    /// The most.
    pub max_replicas: u32,
    /// Its metrics of CPU and memory.
    pub targets: Vec<ScalingTarget>,
    /// Whether it follows anything else too.
    pub has_other_metrics: bool,
    /// The KEDA ScaledObject that owns it, and would undo a change to it.
    pub scaled_object: Option<String>,
}

/// The use per replica that an autoscaler aims for.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ScalingTarget {
    /// CPU or memory.
    pub resource: Resource,
    /// The one container that counts, or else the whole pod.
    pub container: Option<String>,
    /// The aim.
    pub value: TargetValue,
}

/// How a target is stated.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetValue {
    /// A percentage of the request. Kubernetes takes whole ones, which may pass 100.
    Utilization(f64),
    /// Cores or MiB.
    AverageValue(f64),
}

/// A ResourceQuota, in sums over its namespace.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Quota {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// What it allows.
    pub hard: Resources,
    /// What is taken.
    pub used: Resources,
}
