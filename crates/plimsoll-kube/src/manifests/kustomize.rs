//! The objects that a repository deploys, each with the manifest and the patches that make it.

use std::collections::{HashMap, HashSet};

use regex::Regex;
use serde_json::{Map, Value};

use super::files::{Files, KUSTOMIZATIONS, Spot};
use crate::path::{Step, items};

/// Kustomizations that include each other several times over could otherwise take for ever.
const MAX_VISITS: usize = 100_000;
const MAX_NESTING: usize = 50;

/// One object as it is deployed. A base gives one for each overlay that uses it.
#[derive(Debug, Clone)]
pub(super) struct Object {
    pub(super) kind: String,
    /// Every name that it has had, since a patch may use an earlier one. The last is deployed.
    pub(super) names: Vec<String>,
    /// Likewise, if any is stated.
    pub(super) namespaces: Vec<String>,
    labels: Map<String, Value>,
    /// Its manifest, and then its patches in the order that they apply.
    pub(super) layers: Vec<Layer>,
    /// The kustomization that builds it, and that no other includes.
    pub(super) overlay: Option<Overlay>,
    /// A patch that may change it, and was not understood.
    pub(super) unreadable: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) struct Layer {
    pub(super) spot: Spot,
    /// Whether it may be edited, and makes no other object.
    pub(super) is_own: bool,
}

/// An object as it stands after its overlay's `patches`, where one more would apply.
#[derive(Debug, Clone)]
pub(super) struct Overlay {
    pub(super) root: Spot,
    pub(super) layers: usize,
    pub(super) name: String,
    pub(super) namespace: Option<String>,
}

impl Object {
    fn new(spot: Spot, value: &Value) -> Option<Self> {
        let metadata = &value["metadata"];
        Some(Self {
            kind: value["kind"].as_str()?.to_owned(),
            names: vec![metadata["name"].as_str()?.to_owned()],
            namespaces: metadata["namespace"].as_str().map(str::to_owned).into_iter().collect(),
            labels: metadata["labels"].as_object().cloned().unwrap_or_default(),
            layers: vec![Layer { spot, is_own: false }],
            overlay: None,
            unreadable: None,
        })
    }

    /// The file that messages know it by.
    pub(super) fn file(&self) -> usize {
        self.overlay.as_ref().map_or(self.layers[0].spot.file, |overlay| overlay.root.file)
    }
}

/// Every object of the files that were named, and the files that kustomizations include.
pub(super) fn objects(files: &mut Files) -> (Vec<Object>, HashSet<usize>) {
    let named: Vec<usize> = (0..files.all.len()).filter(|&file| files.all[file].is_within).collect();
    let mut builder = Builder { files, included: HashSet::new(), open: Vec::new(), visits: 0 };
    let mut built = Vec::new();
    for file in named {
        let mut objects = Vec::new();
        if builder.files.all[file].is_kustomization() {
            builder.build(file, &mut objects);
        } else {
            objects = builder.manifests(file);
        }
        built.push((file, objects));
    }
    let Builder { files, included, .. } = builder;
    let tops = built.into_iter().filter(|(file, _)| !included.contains(file));
    let mut objects: Vec<Object> = tops.flat_map(|(_, objects)| objects).collect();
    let mut uses: HashMap<Spot, usize> = HashMap::new();
    for layer in objects.iter().flat_map(|object| &object.layers) {
        *uses.entry(layer.spot.clone()).or_default() += 1;
    }
    for layer in objects.iter_mut().flat_map(|object| &mut object.layers) {
        layer.is_own = uses[&layer.spot] == 1 && files.all[layer.spot.file].is_within;
    }
    (objects, included)
}

struct Builder<'a> {
    files: &'a mut Files,
    included: HashSet<usize>,
    /// The kustomizations being built, so that a circle ends.
    open: Vec<usize>,
    visits: usize,
}

impl Builder<'_> {
    /// The objects in a file's documents and Lists.
    fn manifests(&self, file: usize) -> Vec<Object> {
        let mut spots = Vec::new();
        for root in self.files.roots(file) {
            let value = self.files.value(&root);
            if value["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) {
                spots.extend(
                    (0..items(&value["items"]).len())
                        .map(|index| root.join(&["items".into(), Step::Index(index)])),
                );
            } else {
                spots.push(root);
            }
        }
        spots.iter().filter_map(|spot| Object::new(spot.clone(), self.files.value(spot))).collect()
    }

    /// The file or kustomization that an entry of the kustomization `from` names, unless it is remote.
    fn include(&mut self, from: usize, entry: &Value) -> Option<usize> {
        let entry = entry.as_str().filter(|entry| !entry.contains('\n'))?;
        let mut path = self.files.all[from].path.parent()?.join(entry);
        if path.is_dir() {
            path = KUSTOMIZATIONS.iter().map(|name| path.join(name)).find(|file| file.exists())?;
        }
        let file = path.exists().then(|| self.files.load_or_warn(&path))??;
        self.included.insert(file);
        Some(file)
    }

    /// Adds a kustomization's resources to `objects`, and then transforms them all, in kustomize's order.
    fn build(&mut self, file: usize, objects: &mut Vec<Object>) {
        self.visits += 1;
        let may_go_on =
            !self.open.contains(&file) && self.open.len() < MAX_NESTING && self.visits < MAX_VISITS;
        let Some(root) = self.files.roots(file).into_iter().next().filter(|_| may_go_on) else { return };
        self.open.push(file);
        let config = self.files.value(&root).clone();
        let mut has_remote = !config["helmCharts"].is_null();
        for entry in items(&config["resources"]).iter().chain(items(&config["bases"])) {
            match self.include(file, entry) {
                Some(inner) if self.files.all[inner].is_kustomization() => {
                    let mut own = Vec::new();
                    self.build(inner, &mut own);
                    objects.append(&mut own);
                }
                Some(inner) => objects.extend(self.manifests(inner)),
                None => has_remote = true,
            }
        }
        for entry in items(&config["components"]) {
            if let Some(component) = self.include(file, entry) {
                self.build(component, objects);
            }
        }
        for key in ["patchesStrategicMerge", "patches"] {
            self.patch_all(&root, key, has_remote, objects);
        }
        let pairs =
            items(&config["labels"]).iter().map(|labels| &labels["pairs"]).chain([&config["commonLabels"]]);
        let labels: Vec<_> = pairs.filter_map(Value::as_object).flatten().collect();
        let [prefix, suffix] =
            ["namePrefix", "nameSuffix"].map(|key| config[key].as_str().unwrap_or_default());
        for object in objects.iter_mut() {
            let (name, namespace) =
                (object.names.last().cloned().unwrap_or_default(), object.namespaces.last().cloned());
            object.names.push(format!("{prefix}{name}{suffix}"));
            object.namespaces.extend(config["namespace"].as_str().map(str::to_owned));
            object.labels.extend(labels.iter().map(|&(key, value)| (key.clone(), value.clone())));
            object.overlay =
                Some(Overlay { root: root.clone(), layers: object.layers.len(), name, namespace });
        }
        self.patch_all(&root, "patchesJson6902", false, objects);
        self.open.pop();
    }

    /// Applies the patches listed under `key`. With a remote base, a patch is all that is seen of its object.
    fn patch_all(&mut self, root: &Spot, key: &str, has_remote: bool, objects: &mut Vec<Object>) {
        for (index, entry) in items(&self.files.value(root)[key]).to_vec().iter().enumerate() {
            let path = if entry.is_string() { entry } else { &entry["path"] };
            let inline = root.join(&[key.into(), Step::Index(index), "patch".into()]);
            let mut spots =
                self.include(root.file, path).map_or_else(|| vec![inline], |file| self.files.roots(file));
            spots.retain(|spot| matches!(self.files.value(spot), Value::Object(_) | Value::Array(_)));
            let target = entry["target"].is_object().then(|| Target::new(&entry["target"]));
            let name = format!("number {} of {key} in {}", index + 1, self.files.name(root.file));
            if spots.is_empty() || target.as_ref().is_some_and(|target| !target.is_exact) {
                let affected = objects
                    .iter_mut()
                    .filter(|object| target.as_ref().is_none_or(|target| target.matches(object)));
                affected.for_each(|object| object.unreadable = Some(name.clone()));
            }
            for spot in spots {
                let own = Object::new(spot.clone(), self.files.value(&spot));
                let applies = |object: &Object| match (&target, &own) {
                    (Some(target), _) => target.matches(object),
                    (None, Some(own)) => {
                        own.kind == object.kind
                            && object.names.contains(&own.names[0])
                            && own
                                .namespaces
                                .iter()
                                .all(|one| object.namespaces.contains(one) || object.namespaces.is_empty())
                    }
                    (None, None) => false,
                };
                let mut is_used = false;
                for object in objects.iter_mut().filter(|object| applies(object)) {
                    object.layers.push(Layer { spot: spot.clone(), is_own: false });
                    is_used = true;
                }
                objects.extend(own.filter(|_| has_remote && !is_used && target.is_none()));
            }
        }
    }
}

/// The objects that a patch selects.
struct Target {
    /// Patterns for the kind, the name and the namespace.
    patterns: [Option<Regex>; 3],
    /// Each label, its value if one is asked for, and whether that must hold or must not.
    labels: Vec<(String, Option<String>, bool)>,
    /// If not, it may select fewer objects than it matches here.
    is_exact: bool,
}

impl Target {
    fn new(target: &Value) -> Self {
        let mut is_exact = target["annotationSelector"].is_null();
        let patterns = ["kind", "name", "namespace"].map(|key| {
            let pattern =
                Regex::new(&format!("^(?:{})$", target[key].as_str().filter(|text| !text.is_empty())?));
            is_exact &= pattern.is_ok();
            pattern.ok()
        });
        let selector = target["labelSelector"].as_str().unwrap_or_default();
        let has_sets = selector.contains('(');
        let terms = selector.split(',').map(str::trim).filter(|term| !term.is_empty() && !has_sets);
        let label = |term: &str| {
            let (key, value) = term.split_once('=').map_or((term, None), |(key, value)| (key, Some(value)));
            let value = value.map(|value| value.trim_start_matches('=').trim().to_owned());
            (key.trim_matches(['!', ' ']).to_owned(), value, !key.contains('!'))
        };
        Self { patterns, labels: terms.map(label).collect(), is_exact: is_exact && !has_sets }
    }

    /// As in kustomize, a name or a namespace may be the first or the present one.
    fn matches(&self, object: &Object) -> bool {
        let fits = |pattern: &Option<Regex>, texts: &[String]| {
            let [first, last] =
                [texts.first(), texts.last()].map(|text| text.map_or("default", String::as_str));
            pattern.as_ref().is_none_or(|pattern| pattern.is_match(first) || pattern.is_match(last))
        };
        let [kind, name, namespace] = &self.patterns;
        let has = |key: &str, value: &Option<String>| {
            object.labels.get(key).is_some_and(|own| value.is_none() || own.as_str() == value.as_deref())
        };
        fits(kind, std::slice::from_ref(&object.kind))
            && fits(name, &object.names)
            && fits(namespace, &object.namespaces)
            && self.labels.iter().all(|(key, value, is_wanted)| has(key, value) == *is_wanted)
    }
}
