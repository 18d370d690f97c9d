//! The advice as fields of Kubernetes objects. Patches, edits of manifests and changes to a cluster all start here.

use plimsoll_core::fleet::{
    AutoscalerAdvice, ContainerRole, ControllerAdvice, FleetAdvice, Resources, ScalingTarget, TargetValue,
};
use plimsoll_core::units::{Resource, tidy};
use serde_json::{Value, json};

use crate::outcome::{Obstacle, Setting, Skipped};
use crate::path::{Route, Select, Step, at, depth_reached, is_same, nested, pointer, text};

/// A controller with all its containers. Whatever changes in it changes together or not at all.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub(crate) controller: ControllerAdvice,
    /// In the template's order, where that is known.
    pub(crate) containers: Vec<ContainerChange>,
}

#[derive(Debug, Clone)]
pub(crate) struct ContainerChange {
    pub(crate) name: String,
    pub(crate) role: ContainerRole,
    pub(crate) position: Option<usize>,
    pub(crate) from: Resources,
    pub(crate) to: Resources,
}

/// One value to set.
#[derive(Debug, Clone)]
pub(crate) struct Field {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) path: Vec<Select>,
    /// Null where there is none today.
    pub(crate) from: Value,
    pub(crate) to: Value,
}

/// The kinds of object that hold an autoscaler's targets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scaler {
    HpaV1,
    HpaV2,
    Keda,
}

/// Every controller, changed or not, and the injected containers whose advice cannot be followed.
pub(crate) fn changes(advice: &FleetAdvice) -> (Vec<Change>, Vec<Skipped>) {
    let bare =
        |controller: &ControllerAdvice| Change { controller: controller.clone(), containers: Vec::new() };
    let mut changes: Vec<Change> = advice.controllers.iter().map(bare).collect();
    let mut skipped = Vec::new();
    for workload in &advice.workloads {
        let Some(container) = &workload.container else { continue };
        let Some(change) = changes.get_mut(container.controller) else { continue };
        let (name, role, from) = (container.name.clone(), container.role, workload.current);
        let is_injected = role == ContainerRole::Injected;
        if workload.is_change && is_injected {
            skipped.push(Skipped::new(&change.name(), &Obstacle::InjectedContainer(name.clone())));
        }
        let to = if workload.is_change && !is_injected { completed(workload.advised, from) } else { from };
        change.containers.push(ContainerChange { name, role, position: container.position, from, to });
    }
    for change in &mut changes {
        change.containers.sort_by_key(|container| (container.position, container.name.clone()));
    }
    (changes, skipped)
}

/// `advised`, with today's amounts where it has none, and no limit under its request.
pub(crate) fn completed(advised: Resources, today: Resources) -> Resources {
    let cpu_request = advised.cpu_request.or(today.cpu_request);
    let memory_request_mib = advised.memory_request_mib.or(today.memory_request_mib);
    let covering = |limit: Option<f64>, request: Option<f64>| Some(limit?.max(request.unwrap_or(0.0)));
    Resources {
        cpu_request,
        cpu_limit: covering(advised.cpu_limit.or(today.cpu_limit), cpu_request),
        memory_request_mib,
        memory_limit_mib: covering(advised.memory_limit_mib.or(today.memory_limit_mib), memory_request_mib),
    }
}

/// Cores or MiB as a quantity. Memory is exact, so that an amount of `500M` that is kept stays that.
pub(crate) fn quantity(resource: Resource, amount: f64) -> String {
    let bytes = (amount * 1_048_576.0).round();
    match resource {
        Resource::Cpu => format!("{}m", tidy(amount * 1000.0).ceil()),
        _ if bytes % 1_048_576.0 == 0.0 => format!("{}Mi", bytes / 1_048_576.0),
        _ if bytes % 1e6 == 0.0 => format!("{}M", bytes / 1e6),
        _ => bytes.to_string(),
    }
}

pub(crate) fn resource_name(resource: Resource) -> &'static str {
    if resource == Resource::Cpu { "cpu" } else { "memory" }
}

impl Change {
    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.controller.namespace, self.controller.name)
    }

    pub(crate) fn changed(&self) -> impl DoubleEndedIterator<Item = &ContainerChange> {
        self.containers.iter().filter(|container| container.from != container.to)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.changed().next().is_none()
    }

    /// Its autoscaler, if a target changes.
    pub(crate) fn autoscaler(&self) -> Option<&AutoscalerAdvice> {
        self.controller.autoscaler.as_ref().filter(|scaler| scaler.targets != scaler.current_targets)
    }

    /// Whether Kubernetes itself defines its kind, and so merges its containers by name.
    pub(crate) fn is_built_in(&self) -> bool {
        ["v1", "apps/v1", "batch/v1"].contains(&self.controller.api_version.as_str())
    }

    /// The keys that lead to its pods' spec.
    pub(crate) fn pod_spec(&self) -> Result<&'static str, Obstacle> {
        match self.controller.kind.as_str() {
            "Pod" => Ok("spec"),
            "CronJob" => Ok("spec/jobTemplate/spec/template/spec"),
            "Deployment"
            | "StatefulSet"
            | "DaemonSet"
            | "ReplicaSet"
            | "ReplicationController"
            | "Job"
            | "Rollout" => Ok("spec/template/spec"),
            other => Err(Obstacle::UnknownKind(other.to_owned())),
        }
    }

    /// Refuses a kind whose amounts the API server will not patch.
    pub(crate) fn check_mutable(&self) -> Result<(), Obstacle> {
        match self.controller.kind.as_str() {
            kind @ ("Job" | "Pod") => Err(Obstacle::Immutable(kind.to_owned())),
            _ => Ok(()),
        }
    }

    /// The autoscaler's targets that change.
    pub(crate) fn target_fields(&self, scaler: Scaler) -> Vec<Field> {
        let pairs =
            self.autoscaler().into_iter().flat_map(|one| one.current_targets.iter().zip(&one.targets));
        pairs.filter(|(from, to)| from != to).map(|(from, to)| target_field(scaler, from, to)).collect()
    }
}

impl ContainerChange {
    pub(crate) fn is_init(&self) -> bool {
        matches!(self.role, ContainerRole::Init | ContainerRole::NativeSidecar)
    }

    pub(crate) fn list(&self) -> &'static str {
        if self.is_init() { "initContainers" } else { "containers" }
    }

    /// The path to its `resources`.
    pub(crate) fn path(&self, pod_spec: &str) -> Vec<Select> {
        let item = Select::item(&[("/name", Some(&self.name))]);
        [Select::keys(pod_spec), Select::keys(self.list()), vec![item], Select::keys("resources")].concat()
    }

    /// Its amounts, beneath `resources`. Those that stay are among them, since a default may depend on the others.
    pub(crate) fn fields(&self, resources: &[Select]) -> Vec<Field> {
        let Self { from, to, .. } = self;
        let amounts = [
            ("request", Resource::Cpu, from.cpu_request, to.cpu_request),
            ("request", Resource::Memory, from.memory_request_mib, to.memory_request_mib),
            ("limit", Resource::Cpu, from.cpu_limit, to.cpu_limit),
            ("limit", Resource::Memory, from.memory_limit_mib, to.memory_limit_mib),
        ];
        let field = |(part, resource, from, to): (&str, Resource, Option<f64>, Option<f64>)| {
            let key = resource_name(resource);
            Some(Field {
                name: format!("{}'s {key} {part}", self.name),
                path: [resources, &Select::keys(&format!("{part}s/{key}"))].concat(),
                from: from.map(|amount| quantity(resource, amount)).into(),
                to: quantity(resource, to?).into(),
            })
        };
        amounts.into_iter().filter_map(field).collect()
    }
}

/// A target's type, the key of its value, and that value.
pub(crate) fn target_parts(target: &ScalingTarget) -> (&'static str, &'static str, Value) {
    match target.value {
        TargetValue::Utilization(percent) => {
            ("Utilization", "averageUtilization", json!(percent.round() as u64))
        }
        TargetValue::AverageValue(amount) => {
            ("AverageValue", "averageValue", quantity(target.resource, amount).into())
        }
    }
}

/// The path selects on the advised type, so a metric of another type is not found, rather than misread.
fn target_field(scaler: Scaler, from: &ScalingTarget, to: &ScalingTarget) -> Field {
    let (resource, container) = (resource_name(to.resource), to.container.as_deref());
    let ((_, _, mut before), (kind, key, mut after)) = (target_parts(from), target_parts(to));
    let path = match scaler {
        Scaler::HpaV1 if (resource, kind, container) == ("cpu", "Utilization", None) => {
            Select::keys("spec/targetCPUUtilizationPercentage")
        }
        Scaler::HpaV1 | Scaler::HpaV2 => {
            let source = if container.is_some() { "containerResource" } else { "resource" };
            let [name, of, of_type] =
                ["name", "container", "target/type"].map(|key| format!("/{source}/{key}"));
            let item = Select::item(&[(&name, Some(resource)), (&of, container), (&of_type, Some(kind))]);
            [Select::keys("spec/metrics"), vec![item], Select::keys(&format!("{source}/target/{key}"))]
                .concat()
        }
        Scaler::Keda => {
            // A trigger's metadata is all text.
            [before, after] = [before, after].map(|value| text(&value).into());
            let item = Select::item(&[("/type", Some(resource)), ("/metadata/containerName", container)]);
            [Select::keys("spec/triggers"), vec![item], Select::keys("metadata/value")].concat()
        }
    };
    Field { name: format!("the autoscaler's {resource} target"), path, from: before, to: after }
}

impl Field {
    /// Whether an object that has `stated` here may be the one that was advised on.
    pub(crate) fn agrees_with(&self, stated: &Value) -> bool {
        stated.is_null() || is_same(stated, &self.from) || is_same(stated, &self.to)
    }

    pub(crate) fn setting(&self, from: &Value) -> Setting {
        Setting { name: self.name.clone(), from: from.clone(), to: self.to.clone() }
    }

    /// The JSON patch that sets it at `route` in `object`. It first tests that each index still means the same item.
    pub(crate) fn operations(&self, object: &Value, route: &Route) -> Vec<Value> {
        let mut operations = Vec::new();
        for (depth, select) in self.path.iter().enumerate() {
            let Select::Item(texts) = select else { continue };
            let item = pointer(&route[..=depth]);
            let stated = texts.iter().filter(|(_, text)| text.is_some());
            operations.extend(
                stated
                    .map(|(key, text)| json!({"op": "test", "path": format!("{item}{key}"), "value": text})),
            );
        }
        let (path, rest): (&[Step], &[Step]) =
            route.split_at((depth_reached(object, route) + 1).min(route.len()));
        let operation = if at(object, route).is_null() { "add" } else { "replace" };
        operations
            .push(json!({"op": operation, "path": pointer(path), "value": nested(rest, self.to.clone())}));
        operations
    }
}
