//! The steps of one workload's change, each tried on the API server without effect.

use http::Method;
use plimsoll_core::fleet::{ContainerRole, Resources, TargetValue};
use serde_json::{Value, json};

use super::step::{Address, Edit, Group, Mode, Step, encoded, send};
use crate::change::{Change, ContainerChange, Field, Scaler};
use crate::cluster::Cluster;
use crate::outcome::Obstacle;
use crate::path::{at, is_same, items, resolve, text};

pub(super) fn prepare(cluster: &Cluster, change: &Change) -> Result<Group, Obstacle> {
    let controller = &change.controller;
    let pod_spec = change.pod_spec()?;
    let address = address(change, &controller.api_version, &controller.kind, &controller.name);
    if controller.kind != "Pod" {
        change.check_mutable()?;
    }
    let mut object = address.get(cluster)?;
    if let Some(owner) = owner(&object) {
        return Err(Obstacle::Owned(format!("{} {}", text(&owner["kind"]), text(&owner["name"]))));
    }
    if controller.kind == "Pod" {
        let resize = resize(change, &object, false).ok_or(Obstacle::NotResizable)?;
        resize.run(cluster, Mode::DryRun)?;
        return Ok(Group { workload: change.name(), steps: vec![Step { is_optional: false, ..resize }] });
    }
    let fields: Vec<Field> = change.changed().flat_map(|one| one.fields(&one.path(pod_spec))).collect();
    let template = step(address, &object, &fields)?;
    template.run(cluster, Mode::DryRun)?;
    template.edit(&mut object)?;
    try_pod(cluster, change, &object, pod_spec)?;
    let mut steps = resizes(cluster, change, &object);
    steps.push(template);
    if let Some(scaler) = change.autoscaler() {
        let (address, form) = match &scaler.scaled_object {
            Some(name) => (self::address(change, "keda.sh/v1alpha1", "ScaledObject", name), Scaler::Keda),
            None => (
                self::address(change, "autoscaling/v2", "HorizontalPodAutoscaler", &scaler.name),
                Scaler::HpaV2,
            ),
        };
        let targets = step(address.clone(), &address.get(cluster)?, &change.target_fields(form))?;
        targets.run(cluster, Mode::DryRun)?;
        // Between the two writes there should be too many replicas, never too few.
        let level = |value: TargetValue| match value {
            TargetValue::Utilization(level) | TargetValue::AverageValue(level) => level,
        };
        let rises = scaler
            .current_targets
            .iter()
            .zip(&scaler.targets)
            .any(|(from, to)| level(to.value) > level(from.value));
        steps.insert(if rises { steps.len() } else { 0 }, targets);
    }
    steps.retain(|step| !step.edits.is_empty());
    Ok(Group { workload: change.name(), steps })
}

fn address(change: &Change, api_version: &str, kind: &str, name: &str) -> Address {
    let namespace = change.controller.namespace.clone();
    Address { api_version: api_version.to_owned(), kind: kind.to_owned(), namespace, name: name.to_owned() }
}

fn owner(object: &Value) -> Option<&Value> {
    items(&object["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)
}

/// The edits that `object` needs, provided that it still has what the advice was made for.
fn step(address: Address, object: &Value, fields: &[Field]) -> Result<Step, Obstacle> {
    let mut edits = Vec::new();
    for field in fields {
        let missing = || Obstacle::Missing { place: address.to_string(), what: field.name.clone() };
        let now = at(object, &resolve(object, &field.path).ok_or_else(missing)?);
        if !field.agrees_with(now) {
            return Err(Obstacle::ChangedSince { what: field.name.clone(), now: text(now) });
        }
        if !is_same(now, &field.to) {
            edits.push(Edit {
                name: field.name.clone(),
                path: field.path.clone(),
                before: now.clone(),
                after: field.to.clone(),
            });
        }
    }
    Ok(Step { object: address, uid: text(&object["metadata"]["uid"]), is_optional: false, edits })
}

/// Tries a pod of the edited template, since LimitRanges, quotas and policies judge only pods.
fn try_pod(cluster: &Cluster, change: &Change, object: &Value, pod_spec: &str) -> Result<(), Obstacle> {
    let template =
        object.pointer(&format!("/{}", pod_spec.trim_end_matches("/spec"))).unwrap_or(&Value::Null);
    let (metadata, mut spec) = (&template["metadata"], template["spec"].clone());
    // A StatefulSet adds these volumes to its pods.
    let claims =
        items(&object["spec"]["volumeClaimTemplates"]).iter().map(|claim| &claim["metadata"]["name"]);
    let mut volumes: Vec<Value> =
        claims.map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}})).collect();
    let own =
        items(&spec["volumes"]).iter().filter(|one| volumes.iter().all(|claim| claim["name"] != one["name"]));
    volumes.extend(own.cloned().collect::<Vec<_>>());
    spec["volumes"] = volumes.into();
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "spec": spec,
        "metadata": {"generateName": "plimsoll-dry-run-", "labels": metadata["labels"], "annotations": metadata["annotations"]},
    });
    let url = format!("{}?dryRun=All", address(change, "v1", "Pod", "").collection());
    let amounts = |of: Resources| [of.cpu_request, of.cpu_limit, of.memory_request_mib, of.memory_limit_mib];
    let grows = |one: &ContainerChange| {
        amounts(one.to).into_iter().zip(amounts(one.from)).any(|(to, from)| to > from)
    };
    match send(cluster, &format!("admit a pod of {}", change.name()), Method::POST, &url, Some(&pod)) {
        // A full quota has no room for one pod more, and smaller pods only help. Quotas are checked last.
        Err(error) if error.to_string().contains("exceeded quota") && !change.changed().any(grows) => Ok(()),
        outcome => Ok(outcome.map(drop)?),
    }
}

/// The controller's running pods that the API server would resize. Any others wait until they are replaced.
fn resizes(cluster: &Cluster, change: &Change, object: &Value) -> Vec<Step> {
    let Some(labels) = object["spec"]["selector"]["matchLabels"].as_object() else { return Vec::new() };
    let selector: Vec<String> = labels.iter().map(|(key, value)| format!("{key}={}", text(value))).collect();
    let url = format!(
        "{}?labelSelector={}",
        address(change, "v1", "Pod", "").collection(),
        encoded(&selector.join(","))
    );
    let pods = send(cluster, "list pods", Method::GET, &url, None).unwrap_or_default();
    // Selectors may overlap, so only ownership tells.
    let is_own = |pod: &&Value| {
        let hashes = ["pod-template-hash", "rollouts-pod-template-hash"]
            .map(|label| &pod["metadata"]["labels"][label]);
        let is_its_set = |name: &Value| {
            hashes.iter().any(|hash| *name == format!("{}-{}", change.controller.name, text(hash)))
        };
        owner(pod).is_some_and(|owner| {
            owner["uid"] == object["metadata"]["uid"]
                || (owner["kind"] == "ReplicaSet" && is_its_set(&owner["name"]))
        })
    };
    let is_running =
        |pod: &&Value| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null();
    let steps = items(&pods["items"])
        .iter()
        .filter(is_own)
        .filter(is_running)
        .filter_map(|pod| resize(change, pod, true));
    steps.filter(|step| step.run(cluster, Mode::DryRun).is_ok()).collect()
}

/// What can change in a running pod. It can be given no amount that it lacks, since that could not be taken away again.
///
/// A controller's pods are all resized at once. So what may restart or kill a container is left to its rollout.
fn resize(change: &Change, pod: &Value, has_controller: bool) -> Option<Step> {
    let mut fields = Vec::new();
    for container in change.changed().filter(|one| one.role != ContainerRole::Init) {
        let path = container.path("spec");
        let spec = at(pod, &resolve(pod, &path[..path.len() - 1])?);
        let restarts =
            items(&spec["resizePolicy"]).iter().any(|policy| policy["restartPolicy"] == "RestartContainer");
        let mut container = container.clone();
        if has_controller && container.to.memory_limit_mib < container.from.memory_limit_mib {
            (container.to.memory_request_mib, container.to.memory_limit_mib) = (None, None);
        }
        let is_stated =
            |field: &Field| resolve(pod, &field.path).is_some_and(|route| !at(pod, &route).is_null());
        fields.extend(
            container
                .fields(&path)
                .into_iter()
                .filter(|field| is_stated(field) && !(has_controller && restarts)),
        );
    }
    let step = step(address(change, "v1", "Pod", pod["metadata"]["name"].as_str()?), pod, &fields).ok()?;
    (!step.edits.is_empty()).then_some(Step { is_optional: true, ..step })
}
