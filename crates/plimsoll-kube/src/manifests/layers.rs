//! An object as its patches leave it, and the edit of one of them that gives it a new value.

use serde_json::{Value, json};

use super::files::{Files, Spot};
use super::kustomize::{Layer, Object};
use super::splice::as_read;
use super::syntax::MAX_DEPTH;
use crate::change::Field;
use crate::path::{Route, Step, at, depth_reached, items, pointer, put, remove, resolve};

/// The kinds whose containers kustomize merges by name.
const BUILT_IN: [&str; 8] = [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ReplicationController",
    "Job",
    "CronJob",
    "Pod",
];

impl Object {
    /// What kustomize would build, as far as containers and autoscalers' targets go.
    pub(super) fn build(&self, files: &Files) -> Value {
        let mut built = files.value(&self.layers[0].spot).clone();
        for layer in &self.layers[1..] {
            match files.value(&layer.spot) {
                Value::Array(operations) => {
                    operations.iter().for_each(|operation| operate(&mut built, operation))
                }
                // A patch does not rename what it is applied to.
                patch => merge(&mut built["spec"], &patch["spec"], BUILT_IN.contains(&self.kind.as_str())),
            }
        }
        built
    }

    /// Gives `field` its new value, at `route` in the built object, and changes nothing else in it or in `others`.
    ///
    /// The layer that states it is tried first, then those that come nearest, and last a new patch in the overlay.
    pub(super) fn set(&mut self, files: &mut Files, field: &Field, route: &Route, others: &[Self]) -> bool {
        let before = self.build(files);
        let mut expected = before.clone();
        put(&mut expected, route, as_read(&field.to));
        let own = self.layers.iter().rev().filter(|layer| layer.is_own);
        let mut attempts: Vec<_> =
            own.flat_map(|layer| attempts(files, &layer.spot, field, &before, route)).collect();
        attempts.sort_by_key(|(distance, _)| *distance);
        let mark = files.mark();
        for (_, edits) in attempts {
            if edits.iter().all(|(spot, value)| files.set(spot, value)) && self.build(files) == expected {
                return true;
            }
            files.roll_back(mark);
        }
        self.add_patch(files, field, &before, route, others) && self.build(files) == expected
    }

    fn add_patch(
        &mut self,
        files: &mut Files,
        field: &Field,
        before: &Value,
        route: &Route,
        others: &[Self],
    ) -> bool {
        let Some(overlay) = &mut self.overlay else { return false };
        let is_selected = |other: &&Self| {
            other.overlay.as_ref().is_some_and(|own| own.root == overlay.root)
                && other.kind == self.kind
                && other.names.contains(&overlay.name)
                && overlay.namespace.as_ref().is_none_or(|namespace| other.namespaces.contains(namespace))
        };
        if others.iter().filter(is_selected).count() > 1 {
            return false;
        }
        // A target's name is a regular expression.
        let mut target = json!({"kind": self.kind, "name": overlay.name.replace('.', "\\.")});
        if let Some(namespace) = &overlay.namespace {
            target["namespace"] = namespace.as_str().into();
        }
        let container = route.iter().enumerate().find_map(|(depth, step)| match step {
            Step::Index(index) if BUILT_IN.contains(&self.kind.as_str()) => Some((&route[..depth], *index)),
            _ => None,
        });
        let patch = match container {
            Some((list, index)) => {
                let mut patch = json!({"apiVersion": before["apiVersion"], "kind": self.kind, "metadata": {"name": overlay.name}});
                // Naming those before it keeps their order.
                put(
                    &mut patch,
                    list,
                    items(at(before, list))[..=index]
                        .iter()
                        .map(|one| json!({"name": one["name"]}))
                        .collect(),
                );
                put(&mut patch, route, field.to.clone());
                patch
            }
            None => field.operations(before, route).into(),
        };
        let count = items(&files.value(&overlay.root)["patches"]).len();
        let entry = overlay.root.join(&["patches".into(), Step::Index(count)]);
        let is_added = files.set(&entry, &json!({"target": target, "patch": patch}));
        if is_added {
            self.layers.insert(overlay.layers, Layer { spot: entry.join(&["patch".into()]), is_own: true });
            overlay.layers += 1;
        }
        is_added
    }
}

type Attempt = (usize, Vec<(Spot, Value)>);

/// The edits of one layer that might set `field`, each with how many levels it would have to add.
fn attempts(files: &Files, layer: &Spot, field: &Field, built: &Value, route: &Route) -> Vec<Attempt> {
    let value = files.value(layer);
    let within = |inner: Route| {
        (inner.len() - depth_reached(value, &inner), vec![(layer.join(&inner), field.to.clone())])
    };
    let Value::Array(operations) = value else {
        return resolve(value, &field.path).map(within).into_iter().collect();
    };
    let mut attempts = Vec::new();
    for (index, operation) in
        operations.iter().enumerate().rev().filter(|(_, operation)| operation["op"] != "test")
    {
        let depth = (1..=route.len()).find(|&depth| operation["path"] == pointer(&route[..depth]));
        attempts.extend(
            depth.map(|depth| within([&[Step::Index(index), "value".into()][..], &route[depth..]].concat())),
        );
    }
    let new = field.operations(built, route).into_iter().filter(|operation| !operations.contains(operation));
    let appended = (operations.len()..)
        .zip(new)
        .map(|(index, operation)| (layer.join(&[Step::Index(index)]), operation));
    attempts.push((route.len(), appended.collect()));
    attempts
}

/// A strategic merge. Only containers merge by name here, since no other list is read.
fn merge(value: &mut Value, patch: &Value, is_built_in: bool) {
    let (Value::Object(map), Value::Object(changes), false) =
        (&mut *value, patch, patch["$patch"] == "replace")
    else {
        if !patch.is_null() {
            *value = patch.clone();
        }
        return;
    };
    for (key, change) in changes {
        // Without images, a patch of a custom kind only works where kustomize was given its schema.
        let is_by_name = ["containers", "initContainers"].contains(&key.as_str())
            && (is_built_in || items(change).iter().any(|one| one["image"].is_null()));
        if change.is_null() || change["$patch"] == "delete" {
            map.shift_remove(key);
            continue;
        }
        let own = map.entry(key).or_insert(Value::Null);
        if is_by_name {
            *own = merge_by_name(items(own), items(change), is_built_in).into();
        } else {
            merge(own, change, is_built_in);
        }
    }
}

/// The items that the patch names come first, as kustomize has it.
fn merge_by_name(list: &[Value], patch: &[Value], is_built_in: bool) -> Vec<Value> {
    let mut merged = Vec::new();
    for change in patch.iter().filter(|change| change["$patch"] != "delete") {
        let mut item = list.iter().find(|item| item["name"] == change["name"]).cloned().unwrap_or_default();
        merge(&mut item, change, is_built_in);
        merged.push(item);
    }
    merged.extend(
        list.iter().filter(|item| patch.iter().all(|change| change["name"] != item["name"])).cloned(),
    );
    merged
}

/// One operation of a JSON patch. A copy or a move is left out, and shows as a difference from the cluster.
fn operate(built: &mut Value, operation: &Value) {
    let (mut route, value) = (Route::new(), operation["value"].clone());
    for part in operation["path"].as_str().unwrap_or_default().split('/').skip(1).take(MAX_DEPTH) {
        route.push(match at(built, &route) {
            Value::Array(list) => Step::Index(part.parse().unwrap_or(list.len())),
            _ => Step::Key(part.replace("~1", "/").replace("~0", "~")),
        });
    }
    match (operation["op"].as_str().unwrap_or_default(), route.split_last()) {
        ("remove", _) => remove(built, &route),
        ("add", Some((&Step::Index(index), list))) => {
            if let Some(Value::Array(list)) = built.pointer_mut(&pointer(list)) {
                list.insert(index.min(list.len()), value);
            }
        }
        ("add" | "replace", Some(_)) => put(built, &route, value),
        _ => {}
    }
}
