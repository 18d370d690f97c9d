//! A fleet's advice as patches, for kustomize, `kubectl patch` or a server-side apply.

use plimsoll_core::Warning;
use plimsoll_core::fleet::{AutoscalerAdvice, ContainerRole, FleetAdvice, ScalingTarget};
use serde::Serialize;
use serde_json::{Value, json};
use serde_saphyr::DoubleQuoted;

use crate::change::{Change, ContainerChange, Scaler, changes, completed, resource_name, target_parts};
use crate::outcome::{Obstacle, Skipped};
use crate::path::{pointer, resolve, text};
use crate::resources::Container;
use crate::yaml;

/// YAML documents, and what is left out of them.
#[derive(Debug, Clone)]
pub struct Patches {
    /// A strategic merge patch for each controller and autoscaler. What no patch can do is a comment.
    pub yaml: String,
    /// A warning for each such comment.
    pub warnings: Vec<Warning>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Patch<'a, S> {
    api_version: &'a str,
    kind: DoubleQuoted<&'a str>,
    metadata: Metadata<'a>,
    spec: S,
}

#[derive(Serialize)]
struct Metadata<'a> {
    name: DoubleQuoted<&'a str>,
    namespace: DoubleQuoted<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Spec<'a> {
    Template {
        spec: Box<Self>,
    },
    JobTemplate {
        spec: Box<Self>,
    },
    #[serde(untagged)]
    Pod {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        containers: Vec<Container<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        init_containers: Vec<Container<'a>>,
    },
}

/// The changes that are worth making. A table's workloads belong to no object, and each gets its `resources`.
pub fn advice_patches(advice: &FleetAdvice) -> Patches {
    let (changes, mut skipped) = changes(advice);
    let (mut comments, mut documents) = (String::new(), Vec::new());
    for mut change in changes.into_iter().filter(|change| !change.is_empty()) {
        let mut leave_out = |change: &Change, obstacle: Obstacle| {
            comments.push_str(&comment(change, &obstacle));
            skipped.push(Skipped::new(&change.name(), &obstacle));
        };
        if let Err(obstacle) = check(&change) {
            leave_out(&change, obstacle);
            continue;
        }
        if risks_order(&change) {
            let (init, others) = change.containers.into_iter().partition(ContainerChange::is_init);
            change.containers = others;
            leave_out(
                &Change { controller: change.controller.clone(), containers: init },
                Obstacle::UnknownOrder,
            );
        }
        if !change.is_empty() {
            documents.push(controller_patch(&change));
            documents.extend(change.autoscaler().map(|scaler| autoscaler_patch(&change, scaler)));
        }
    }
    for row in advice.workloads.iter().filter(|one| one.is_change && one.container.is_none()) {
        let resources = Container::of(None, Some(completed(row.advised, row.current)));
        documents.push(format!("# {:?}\n{}", row.name, yaml(&resources)));
    }
    Patches {
        yaml: comments + &documents.join("---\n"),
        warnings: skipped.into_iter().map(Warning::from).collect(),
    }
}

fn check(change: &Change) -> Result<(), Obstacle> {
    change.pod_spec()?;
    change.check_mutable()?;
    match change.autoscaler() {
        // A list of metrics or triggers is replaced whole.
        Some(scaler) if scaler.has_other_metrics || scaler.scaled_object.is_some() => {
            Err(Obstacle::AutoscalerNotPatchable(scaler.name.clone()))
        }
        _ if !change.is_built_in() => Err(Obstacle::CustomResource(change.controller.kind.clone())),
        Some(_) if risks_order(change) => Err(Obstacle::UnknownOrder),
        _ => Ok(()),
    }
}

/// kustomize moves the items that a patch names to the front of their list, and init containers run in order.
fn risks_order(change: &Change) -> bool {
    let init: Vec<_> = change.containers.iter().filter(|container| container.is_init()).collect();
    init.len() > 1
        && init.iter().any(|one| one.position.is_none())
        && init.iter().any(|one| one.from != one.to)
}

/// The containers of one list that change, and by name alone those before them, which keeps their order.
fn listed(change: &Change, is_init: bool) -> Vec<Container<'_>> {
    let mut list: Vec<_> = change.containers.iter().filter(|one| one.is_init() == is_init).collect();
    list.retain(|one| one.from != one.to || (one.position.is_some() && one.role != ContainerRole::Injected));
    list.truncate(list.iter().rposition(|one| one.from != one.to).map_or(0, |last| last + 1));
    list.into_iter()
        .map(|one| Container::of(Some(&one.name), (one.from != one.to).then_some(one.to)))
        .collect()
}

fn controller_patch(change: &Change) -> String {
    let controller = &change.controller;
    let pod = Spec::Pod { containers: listed(change, false), init_containers: listed(change, true) };
    let template = Spec::Template { spec: Box::new(pod) };
    let spec =
        if controller.kind == "CronJob" { Spec::JobTemplate { spec: Box::new(template) } } else { template };
    let metadata =
        Metadata { name: DoubleQuoted(&controller.name), namespace: DoubleQuoted(&controller.namespace) };
    yaml(&Patch {
        api_version: &controller.api_version,
        kind: DoubleQuoted(&controller.kind),
        metadata,
        spec,
    })
}

fn autoscaler_patch(change: &Change, scaler: &AutoscalerAdvice) -> String {
    let metric = |target: &ScalingTarget| {
        let ((kind, key, value), name) = (target_parts(target), resource_name(target.resource));
        let aim = json!({"type": kind, key: value});
        match &target.container {
            None => json!({"type": "Resource", "resource": {"name": name, "target": aim}}),
            Some(container) => json!({
                "type": "ContainerResource",
                "containerResource": {"name": name, "container": container, "target": aim},
            }),
        }
    };
    yaml(&Patch {
        api_version: "autoscaling/v2",
        kind: DoubleQuoted("HorizontalPodAutoscaler"),
        metadata: Metadata {
            name: DoubleQuoted(&scaler.name),
            namespace: DoubleQuoted(&change.controller.namespace),
        },
        spec: json!({"metrics": scaler.targets.iter().map(metric).collect::<Vec<_>>()}),
    })
}

/// The advice that no patch holds. Names are escaped, so that they stay on their lines.
fn comment(change: &Change, obstacle: &Obstacle) -> String {
    let mut lines = vec![format!("Not patched: {} {}", change.controller.kind, change.name())];
    let amounts = change.changed().flat_map(|container| container.fields(&[]));
    let fields = amounts.chain(change.target_fields(Scaler::HpaV2));
    lines.extend(fields.map(|field| format!("  {}: {}", field.name, text(&field.to))));
    let escaped = |line: &String| line.escape_debug().to_string().replace("\\'", "'");
    let mut comment: String = lines.iter().map(|line| format!("# {}\n", escaped(line))).collect();
    if matches!(obstacle, Obstacle::CustomResource(_))
        && let Some(patch) = json_patch(change).filter(|patch| patch.is_ascii())
    {
        comment.push_str(&format!("#   As a JSON patch: {patch}\n"));
    }
    comment
}

/// None where `requests` or `limits` may have to be made, since that could drop a GPU that is in them.
fn json_patch(change: &Change) -> Option<String> {
    let pod_spec = change.pod_spec().ok().filter(|_| change.autoscaler().is_none())?;
    let mut operations = Vec::new();
    for container in change.changed() {
        let item = format!("/{pod_spec}/{}/{}", container.list(), container.position?);
        operations.push(json!({"op": "test", "path": format!("{item}/name"), "value": container.name}));
        let fields = container.fields(&[]);
        for field in &fields {
            fields.iter().find(|other| other.path[0] == field.path[0] && !other.from.is_null())?;
            let path = format!("{item}/resources{}", pointer(&resolve(&Value::Null, &field.path)?));
            operations.push(json!({"op": "add", "path": path, "value": field.to}));
        }
    }
    Some(Value::from(operations).to_string())
}
