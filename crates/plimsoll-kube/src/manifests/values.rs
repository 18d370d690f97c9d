//! Finding a container's `resources` in Helm values, whose keys each chart chooses for itself.
//!
//! A key is taken for a container's only if its name points there, it holds what the cluster has, and
//! nothing else fits as well.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::files::{Files, Spot};
use crate::change::{Change, ContainerChange, Field};
use crate::outcome::Obstacle;
use crate::path::{Route, Step, at, resolve};

/// A `resources` key in a file of values.
pub(super) struct Key {
    pub(super) spot: Spot,
    /// The words of the key or item that holds it. There are none at the top.
    owner: Vec<String>,
    /// The words of its chart's name, and of its file's.
    charts: Vec<Vec<String>>,
}

/// `camelCase` or `kebab-case` as lower-case words.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for letter in name.chars() {
        spaced.extend((was_lower && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        was_lower = letter.is_lowercase();
    }
    spaced
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn stem(path: &Path) -> Vec<String> {
    words(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// The documents that are values: no object, and in a file that is named so, or that the user named.
fn documents(files: &Files, included: &HashSet<usize>) -> Vec<Spot> {
    let is_values = |&index: &usize| {
        let file = &files.all[index];
        let is_named_so =
            stem(&file.path).iter().any(|word| word == "values") || file.folder().ends_with("values");
        file.is_within
            && !file.is_kustomization()
            && !included.contains(&index)
            && (file.is_named || is_named_so)
    };
    let roots = (0..files.all.len()).filter(is_values).flat_map(|file| files.roots(file));
    let is_object = |value: &Value| !value["apiVersion"].is_null() || !value["metadata"]["name"].is_null();
    roots.filter(|root| !is_object(files.value(root))).collect()
}

pub(super) struct Values {
    documents: Vec<Spot>,
    keys: Vec<Key>,
}

impl Values {
    pub(super) fn new(files: &Files, included: &HashSet<usize>) -> Self {
        let (documents, mut keys) = (documents(files, included), Vec::new());
        for root in &documents {
            let file = &files.all[root.file];
            let chart = files.all.iter().find(|other| other.real == file.folder().join("Chart.yaml"));
            let chart =
                chart.and_then(|chart| chart.documents.iter().find_map(|one| one.value["name"].as_str()));
            let own = stem(&file.path).into_iter().filter(|word| word != "values").collect();
            let mut charts = vec![chart.map_or_else(|| stem(file.folder()), words), own];
            charts.retain(|words| !words.is_empty());
            let mut open = vec![(root.clone(), Vec::new())];
            while let Some((spot, owner)) = open.pop() {
                match files.value(&spot) {
                    Value::Object(map) => {
                        for (key, value) in map {
                            let spot = spot.join(&[key.as_str().into()]);
                            if key == "resources" && (value.is_object() || value.is_null()) {
                                keys.push(Key { spot, owner: owner.clone(), charts: charts.clone() });
                            } else {
                                open.push((spot, words(key)));
                            }
                        }
                    }
                    Value::Array(items) => {
                        open.extend(items.iter().enumerate().filter_map(|(index, item)| {
                            Some((spot.join(&[Step::Index(index)]), words(item["name"].as_str()?)))
                        }))
                    }
                    _ => {}
                }
            }
        }
        Self { documents, keys }
    }

    /// The one key that holds `container`, if any may. `all` are the fleet's controllers.
    pub(super) fn find(
        &self,
        files: &Files,
        (change, container): (&Change, &ContainerChange),
        all: &[Change],
    ) -> Result<Option<Spot>, Obstacle> {
        let named: Vec<&Key> =
            self.keys.iter().filter(|key| key.is_named_for(files, change, container)).collect();
        let fitting: Vec<&Key> = named.iter().copied().filter(|key| key.holds(files, container)).collect();
        let key = match (&fitting[..], &named[..]) {
            ([key], _) => *key,
            (_, []) => return Ok(None),
            ([], [key]) => {
                let differing = container
                    .fields(&[])
                    .into_iter()
                    .find(|field| !field.agrees_with(stated(files, &key.spot, field)));
                return Err(match differing {
                    Some(field) => {
                        super::differs(show(files, &key.spot), &field, stated(files, &key.spot, &field))
                    }
                    None => Obstacle::NotFound(container.name.clone()),
                });
            }
            _ => {
                let keys = if fitting.is_empty() { &named } else { &fitting };
                let places = keys.iter().map(|key| show(files, &key.spot)).collect();
                return Err(Obstacle::Ambiguous { what: container.name.clone(), places });
            }
        };
        let mut containers =
            all.iter().flat_map(|other| other.containers.iter().map(move |one| (other, one)));
        let rival = containers.find(|&(other, one)| {
            !std::ptr::eq(one, container) && key.is_named_for(files, other, one) && key.holds(files, one)
        });
        let rival = rival.map(|(other, one)| format!("{}/{}", other.name(), one.name));
        match rival.or_else(|| self.heir(files, &key.spot, container)) {
            Some(other) => Err(Obstacle::SharedPlace { place: show(files, &key.spot), other }),
            None => Ok(Some(key.spot.clone())),
        }
    }

    /// Another environment's values that would take on a change to a chart's defaults.
    fn heir(&self, files: &Files, spot: &Spot, container: &ContainerChange) -> Option<String> {
        let file = &files.all[spot.file];
        let inherits = |root: &&Spot| {
            root.file != spot.file
                && files.all[root.file].real.starts_with(file.folder())
                && !files.all[root.file].real.ends_with("values.yaml")
                && container
                    .fields(&[])
                    .iter()
                    .any(|field| stated(files, &root.join(&spot.route), field).is_null())
        };
        let is_default = !file.is_named && file.real.ends_with("values.yaml");
        self.documents.iter().filter(|_| is_default).find(inherits).map(|root| files.name(root.file))
    }
}

impl Key {
    /// A release's objects are named RELEASE-CHART or RELEASE-CHART-COMPONENT, and a component's values are under its name.
    fn is_named_for(&self, files: &Files, change: &Change, container: &ContainerChange) -> bool {
        let (workload, own) = (words(&change.controller.name), words(&container.name));
        if self.owner.is_empty() {
            let is_first = !container.is_init() && container.position.is_none_or(|position| position == 0);
            let fits = |chart: &Vec<String>| workload.ends_with(chart) && (is_first || own == *chart);
            return self.charts.iter().any(fits) || (files.all[self.spot.file].is_named && is_first);
        }
        let is_in_chart = |chart: &Vec<String>| {
            workload.windows(chart.len()).any(|part| part == chart)
                || words(&change.controller.namespace) == *chart
        };
        let is_of_chart = files.all[self.spot.file].is_named || self.charts.iter().any(is_in_chart);
        workload == self.owner || (is_of_chart && (workload.ends_with(&self.owner) || own == self.owner))
    }

    /// Whether it states what the cluster has, or the advice. If it states nothing, the cluster must have nothing.
    fn holds(&self, files: &Files, container: &ContainerChange) -> bool {
        let fields = container.fields(&[]);
        let value = |field: &Field| stated(files, &self.spot, field);
        fields.iter().all(|field| field.agrees_with(value(field)))
            && (fields.iter().any(|field| !value(field).is_null())
                || fields.iter().all(|field| field.from.is_null()))
    }
}

/// What `resources` has for one of its fields.
fn stated<'a>(files: &'a Files, resources: &Spot, field: &Field) -> &'a Value {
    at(files.value(resources), &resolve(&Value::Null, &field.path).unwrap_or_default())
}

/// The autoscaler's target beside `resources`, under the names that `helm create` and most charts give it.
pub(super) fn target_beside(files: &Files, resources: &Spot, resource: &str) -> Option<Spot> {
    let parent = Spot { route: resources.route.split_last()?.1.to_vec(), ..*resources };
    let name = if resource == "cpu" { "CPU" } else { "Memory" };
    let keys = [format!("target{name}UtilizationPercentage"), format!("target{name}")];
    let spots = ["autoscaling", "hpa"]
        .map(|section| keys.each_ref().map(|key| parent.join(&[section.into(), key.as_str().into()])));
    spots.into_iter().flatten().find(|spot| !files.value(spot).is_null())
}

/// A key that the user wrote as `a.b.0.c`. In a file of several documents, just one must have what leads to it.
pub(super) fn named(files: &Files, file: usize, key: &str) -> Result<Spot, Obstacle> {
    let within = |root: Spot| {
        key.split('.').fold(root, |spot, part| match part.parse() {
            Ok(index) if files.value(&spot).is_array() => spot.join(&[Step::Index(index)]),
            _ => spot.join(&[part.into()]),
        })
    };
    let mut spots: Vec<Spot> = files.roots(file).into_iter().map(within).collect();
    if spots.len() > 1 {
        spots.retain(|spot| {
            !files.value(&Spot { route: spot.route[..spot.route.len() - 1].to_vec(), ..*spot }).is_null()
        });
    } else if spots.is_empty() {
        spots.push(within(Spot { file, document: files.all[file].documents.len() - 1, route: Route::new() }));
    }
    match <[Spot; 1]>::try_from(spots) {
        Ok([spot]) => Ok(spot),
        Err(_) => Err(Obstacle::Missing {
            place: files.name(file),
            what: format!("{key} in just one of its documents"),
        }),
    }
}

/// A key as the user would name it.
pub(super) fn show(files: &Files, spot: &Spot) -> String {
    let keys: Vec<String> = spot.route.iter().map(Step::to_string).collect();
    format!("{}:{}", files.name(spot.file), keys.join("."))
}
