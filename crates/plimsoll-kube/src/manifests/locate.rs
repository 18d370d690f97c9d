//! Deciding where a workload is set, and setting it there.

use std::collections::HashSet;
use std::fs;

use plimsoll_core::fleet::ContainerRole;
use serde_json::Value;

use super::files::{Files, Spot};
use super::kustomize::Object;
use super::values::{self, Values};
use super::{Place, differs};
use crate::change::{Change, Field, Scaler, resource_name};
use crate::outcome::{Obstacle, Setting};
use crate::path::{at, is_same, resolve};

/// A repository, and a fleet to find in it.
pub(super) struct Editor<'a> {
    pub(super) files: Files,
    pub(super) objects: Vec<Object>,
    pub(super) values: Values,
    pub(super) places: &'a [Place],
    pub(super) fleet: &'a [Change],
    /// What has been set for another workload.
    pub(super) taken: Vec<(Spot, String)>,
}

type Settings = Result<Vec<Setting>, Obstacle>;

impl Editor<'_> {
    /// Sets all of a change in memory, and lists what differed. After a failure the caller must roll back.
    pub(super) fn edit(&mut self, change: &Change) -> Settings {
        let (controller, name) = (&change.controller, change.name());
        let has_keys = change.changed().any(|container| self.key(&name, &container.name).is_some());
        let object =
            if has_keys { None } else { self.object(change, &controller.kind, &controller.name, None)? };
        let Some(object) = object else { return self.edit_values(change) };
        let place = self.files.name(object.file());
        if !self.is_placed(change) {
            change.check_mutable()?;
            // The manifest may be only a chart's output.
            let mut keys = change
                .changed()
                .filter_map(|one| self.values.find(&self.files, (change, one), self.fleet).ok()?);
            if let Some(key) = keys.next() {
                return Err(Obstacle::Ambiguous {
                    what: "it".to_owned(),
                    places: vec![place, values::show(&self.files, &key)],
                });
            }
        }
        // The last container first, so that a new patch names all those before it.
        let pod_spec = change.pod_spec()?;
        let fields: Vec<Field> =
            change.changed().rev().flat_map(|one| one.fields(&one.path(pod_spec))).collect();
        let near = object.file();
        let mut settings = self.edit_object(change, object, &fields)?;
        settings.extend(self.edit_targets(change, Some(near), &[])?);
        Ok(settings)
    }

    fn is_placed(&self, change: &Change) -> bool {
        self.places.iter().any(|place| place.workload == change.name())
    }

    /// The key that the user named for a container or a target.
    fn key(&self, workload: &str, part: &str) -> Option<Result<Spot, Obstacle>> {
        self.places.iter().filter(|place| place.workload == workload).find_map(|place| {
            let (_, key) = place.key.as_ref().filter(|(own, _)| own == part)?;
            let real = fs::canonicalize(&place.path).ok()?;
            Some(values::named(&self.files, self.files.all.iter().position(|file| file.real == real)?, key))
        })
    }

    /// The one object of this kind and name for the change's namespace. Those made by the file `near` come first.
    fn object(
        &self,
        change: &Change,
        kind: &str,
        name: &str,
        near: Option<usize>,
    ) -> Result<Option<Object>, Obstacle> {
        let namespace = &change.controller.namespace;
        let is_called =
            |object: &&Object| object.kind == kind && object.names.last().is_some_and(|own| own == name);
        let mut found: Vec<&Object> = self.objects.iter().filter(is_called).collect();
        let paths = self.places.iter().filter(|place| place.workload == change.name() && place.key.is_none());
        let paths: Vec<_> = paths.filter_map(|place| fs::canonicalize(&place.path).ok()).collect();
        let is_placed = |object: &&Object| {
            let layers = object.layers.iter().filter(|layer| layer.is_own).map(|layer| layer.spot.file);
            layers
                .chain([object.file()])
                .any(|file| paths.iter().any(|path| self.files.all[file].real.starts_with(path)))
        };
        let is_in_namespace = |object: &&Object| object.namespaces.last() == Some(namespace);
        // An autoscaler need not be in the file that was named for its workload.
        if !paths.is_empty() && (near.is_none() || found.iter().any(is_placed)) {
            found.retain(is_placed);
        } else {
            found.retain(|object| is_in_namespace(object) || object.namespaces.is_empty());
        }
        if found.iter().any(is_in_namespace) {
            found.retain(is_in_namespace);
        }
        let folder = |file: usize| self.files.all[file].folder();
        let is_near = |object: &&Object| near.is_some_and(|near| folder(near) == folder(object.file()));
        if found.iter().any(is_near) {
            found.retain(is_near);
        }
        let places: Vec<String> = found.iter().map(|object| self.files.name(object.file())).collect();
        let object = match found[..] {
            [] if near.is_none() && !paths.is_empty() => {
                return Err(Obstacle::NotFound(format!("{kind} {name} where it was placed")));
            }
            [] => return Ok(None),
            [object] => object,
            _ => return Err(Obstacle::Ambiguous { what: format!("{kind} {name}"), places }),
        };
        // A manifest without a namespace may be applied to any.
        let is_namesake = |other: &&Change| {
            let theirs = &other.controller;
            let has_own =
                |object: &Object| is_called(&object) && object.namespaces.last() == Some(&theirs.namespace);
            theirs.kind == kind
                && theirs.name == name
                && theirs.namespace != *namespace
                && !self.objects.iter().any(has_own)
        };
        match self.fleet.iter().find(is_namesake) {
            Some(other) if object.namespaces.is_empty() && paths.is_empty() => {
                Err(Obstacle::SharedPlace { place: places.concat(), other: other.name() })
            }
            _ => Ok(Some(object.clone())),
        }
    }

    /// Refuses a place that was set for something else already.
    fn take(&mut self, spot: Spot, place: &str, owner: String) -> Result<(), Obstacle> {
        if let Some((_, other)) = self.taken.iter().find(|(taken, _)| *taken == spot) {
            return Err(Obstacle::Uneditable {
                place: format!("{place}, which is {other}'s too,"),
                what: owner,
            });
        }
        self.taken.push((spot, owner));
        Ok(())
    }

    fn edit_object(&mut self, change: &Change, mut object: Object, fields: &[Field]) -> Settings {
        let place = self.files.name(object.file());
        if let Some(patch) = &object.unreadable {
            return Err(Obstacle::UnreadablePatch(patch.clone()));
        }
        // One manifest makes an object for each overlay and name.
        let mut identity = object.layers[0].spot.join(&[place.as_str().into()]);
        identity.route.extend(
            object.names.last().into_iter().chain(object.namespaces.last()).map(|name| name.as_str().into()),
        );
        self.take(identity, &place, change.name())?;
        let mut settings = Vec::new();
        for field in fields {
            let (built, what) = (object.build(&self.files), field.name.clone());
            let Some(route) = resolve(&built, &field.path) else {
                return Err(Obstacle::Missing { place, what });
            };
            let stated = at(&built, &route);
            if !field.agrees_with(stated) && !self.is_placed(change) {
                return Err(differs(place, field, stated));
            }
            if !is_same(stated, &field.to) {
                if !object.set(&mut self.files, field, &route, &self.objects) {
                    return Err(Obstacle::Uneditable { place, what });
                }
                settings.push(field.setting(stated));
            }
        }
        Ok(settings)
    }

    fn edit_values(&mut self, change: &Change) -> Settings {
        let (name, mut spots) = (change.name(), Vec::new());
        for container in change.changed() {
            let spot = match self.key(&name, &container.name) {
                Some(spot) => spot?,
                None => {
                    let found = self.values.find(&self.files, (change, container), self.fleet)?;
                    found.ok_or_else(|| Obstacle::NotFound(format!("its container {}", container.name)))?
                }
            };
            spots.push((container, spot));
        }
        let mut settings = Vec::new();
        for (container, spot) in &spots {
            self.take(spot.clone(), &values::show(&self.files, spot), format!("{name}/{}", container.name))?;
            for field in container.fields(&[]) {
                let route = resolve(&Value::Null, &field.path).unwrap_or_default();
                settings.extend(self.edit_key(&spot.join(&route), &field)?);
            }
        }
        let main = spots.into_iter().filter(|(container, _)| container.role == ContainerRole::Main);
        settings.extend(self.edit_targets(change, None, &main.map(|(_, spot)| spot).collect::<Vec<_>>())?);
        Ok(settings)
    }

    fn edit_key(&mut self, spot: &Spot, field: &Field) -> Result<Option<Setting>, Obstacle> {
        let stated = self.files.value(spot).clone();
        if is_same(&stated, &field.to) {
            return Ok(None);
        }
        // A map or list here is something else than an amount.
        if stated.is_object() || stated.is_array() || !self.files.set(spot, &field.to) {
            return Err(Obstacle::Uneditable {
                place: values::show(&self.files, spot),
                what: field.name.clone(),
            });
        }
        Ok(Some(field.setting(&stated)))
    }

    /// Sets the autoscaler's targets: at the keys that were named, beside `resources` in values, or in its manifest.
    fn edit_targets(&mut self, change: &Change, near: Option<usize>, resources: &[Spot]) -> Settings {
        let Some(scaler) = change.autoscaler() else { return Ok(Vec::new()) };
        let targets = scaler.current_targets.iter().zip(&scaler.targets).filter(|(from, to)| from != to);
        let (fields, mut keys) = (change.target_fields(Scaler::HpaV2), Vec::new());
        for ((_, target), field) in targets.zip(&fields) {
            let resource = resource_name(target.resource);
            let beside =
                resources.iter().filter_map(|spot| values::target_beside(&self.files, spot, resource));
            let found =
                beside.filter(|spot| field.agrees_with(self.files.value(spot))).collect::<HashSet<_>>();
            let named = self.key(&change.name(), &format!("hpa.{resource}")).transpose()?;
            keys.extend(named.or_else(|| found.iter().next().cloned().filter(|_| found.len() == 1)));
        }
        if keys.len() == fields.len() && keys.iter().collect::<HashSet<_>>().len() == keys.len() {
            return keys
                .iter()
                .zip(&fields)
                .filter_map(|(spot, field)| self.edit_key(spot, field).transpose())
                .collect();
        }
        let (kind, name) = scaler
            .scaled_object
            .as_ref()
            .map_or(("HorizontalPodAutoscaler", &scaler.name), |name| ("ScaledObject", name));
        let near = near.or(resources.first().map(|spot| spot.file));
        let object = self
            .object(change, kind, name, near)?
            .ok_or_else(|| Obstacle::AutoscalerNotFound(name.clone()))?;
        let form = match object.build(&self.files)["apiVersion"].as_str() {
            _ if scaler.scaled_object.is_some() => Scaler::Keda,
            Some("autoscaling/v1") => Scaler::HpaV1,
            _ => Scaler::HpaV2,
        };
        self.edit_object(change, object, &change.target_fields(form))
    }
}
