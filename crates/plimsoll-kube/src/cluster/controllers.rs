//! Controllers and their containers, from templates and pods.

use std::collections::{BTreeMap, HashMap};

use plimsoll_core::fleet::{self, ContainerRole, Kill, PlacedPod, Resources, Workload};

use super::heap::{self, Heap};
use super::listing::Kind;
use super::objects::{self, Container, ControllerSpec, ControllerStatus, Item, Metadata, PodSpec, PodStatus};
use super::placement;
use crate::snapshot::{Described, Object, Snapshot, set_amount};

/// Owners come before what they own, and a Deployment before a Rollout that borrows its template.
pub(super) const KINDS: [Kind; 7] = [
    Kind::new("apps/v1", "Deployment"),
    Kind::new("argoproj.io/v1alpha1", "Rollout"),
    Kind::new("apps/v1", "StatefulSet"),
    Kind::new("apps/v1", "DaemonSet"),
    Kind::new("batch/v1", "CronJob"),
    Kind::new("batch/v1", "Job"),
    Kind::new("apps/v1", "ReplicaSet"),
];

pub(super) type Pod = Item<PodSpec, PodStatus>;

/// Fills a snapshot with controllers, and then with their pods.
#[derive(Default)]
pub(super) struct Builder {
    pub(super) snapshot: Snapshot,
    /// What each namespace's LimitRanges give a container that states nothing.
    pub(super) defaults: HashMap<String, Resources>,
    /// The controllers that something else owns.
    pub(super) owned: Vec<String>,
}

fn is_read(kind: &str) -> bool {
    KINDS.iter().any(|one| one.name == kind)
}

/// What a container is given once Kubernetes has filled in its own defaults and then the namespace's.
fn resources(container: &Container, defaults: Resources) -> Resources {
    let (mut given, objects::Requirements { requests, limits }) = (defaults, &container.resources);
    for (what, amounts) in [("limits", limits), ("requests", limits), ("requests", requests)] {
        amounts.iter().for_each(|(resource, amount)| set_amount(&mut given, what, resource, amount.0));
    }
    // A limit of zero is none.
    given.cpu_limit = given.cpu_limit.filter(|limit| *limit > 0.0);
    given.memory_limit_mib = given.memory_limit_mib.filter(|limit| *limit > 0.0);
    given
}

fn containers(pod: &PodSpec, defaults: Resources) -> impl Iterator<Item = Workload> {
    let init = pod.init_containers.iter().enumerate().map(|(position, one)| {
        (
            position,
            one,
            if one.restart_policy == "Always" { ContainerRole::NativeSidecar } else { ContainerRole::Init },
        )
    });
    let main = pod.containers.iter().enumerate().map(|(position, one)| (position, one, ContainerRole::Main));
    main.chain(init).map(move |(position, one, role)| {
        let heap = heap::of(one);
        let heap_mib = if let Heap::Mib(mib) = heap { Some(mib) } else { None };
        let (name, position) = (one.name.clone(), Some(position));
        Workload {
            container: Some(fleet::Container { controller: 0, name, role, heap_mib, position }),
            current: resources(one, defaults),
            is_partial: heap == Heap::Hidden,
            ..Workload::default()
        }
    })
}

fn find<'a>(containers: &'a mut [Workload], name: &str) -> Option<&'a mut Workload> {
    containers.iter_mut().find(|one| one.container.as_ref().is_some_and(|container| container.name == name))
}

impl Pod {
    fn is_live(&self) -> bool {
        self.metadata.deletion_timestamp.is_none()
            && !matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }
}

impl Builder {
    fn describe(
        &mut self,
        object: Object,
        api_version: &str,
        (metadata, pod): (&Metadata, &PodSpec),
        is_pinned: bool,
    ) -> &mut Described {
        let defaults = self.defaults.get(&object.namespace).copied().unwrap_or_default();
        let mut controller = object.controller(api_version);
        (controller.labels, controller.placement) = (metadata.labels.clone(), placement::of(pod, is_pinned));
        let described =
            Described { controller, containers: containers(pod, defaults).collect(), running: Vec::new() };
        self.snapshot.controllers.entry(object).or_insert(described)
    }

    pub(super) fn add_controller(&mut self, kind: Kind, item: Item<ControllerSpec, ControllerStatus>) {
        let Item { metadata, spec, status } = item;
        let object = Object::new(&metadata.namespace, kind.name, &metadata.name);
        let named = |other: &objects::Reference| Object::new(&metadata.namespace, &other.kind, &other.name);
        let replicas = if kind.name == "DaemonSet" {
            status.desired_number_scheduled
        } else {
            spec.replicas.unwrap_or(1)
        };
        if let Some(borrowed) = spec.workload_ref.as_ref().map(named) {
            self.snapshot
                .controllers
                .get_mut(&borrowed)
                .into_iter()
                .for_each(|one| one.controller.replicas += replicas);
            self.snapshot.owners.insert(object, borrowed);
            return;
        }
        if let Some(owner) = metadata.owner() {
            if kind.name == "ReplicaSet" || is_read(&owner.kind) {
                self.snapshot.owners.insert(object, named(owner));
                return;
            }
            self.owned.push(format!("{} ({})", object.full_path(), owner.kind));
        }
        if metadata.deletion_timestamp.is_some() {
            return;
        }
        let template = spec.job_template.as_ref().map_or(&spec.template, |job| &job.spec.template);
        let is_batch = object.is_batch();
        let controller = &mut self
            .describe(object, kind.api_version, (&template.metadata, &template.spec), true)
            .controller;
        controller.replicas = if is_batch { 0 } else { replicas };
        if !spec.volume_claim_templates.is_empty() {
            placement::note(&mut controller.placement, placement::VOLUMES);
        }
    }

    /// What a pod's chain of owners ends in, whether or not that was listed.
    fn top_owner(&self, pod: &Pod) -> Object {
        let Metadata { namespace, name, labels, .. } = &pod.metadata;
        // A static pod's owner is its node.
        let Some(owner) = pod.metadata.owner().filter(|owner| owner.kind != "Node") else {
            return Object::new(namespace, "Pod", name);
        };
        let direct = Object::new(namespace, &owner.kind, &owner.name);
        // Where ReplicaSets cannot be listed, one's name is its owner's and the hash of its template.
        let hashes = [("Deployment", "pod-template-hash"), ("Rollout", "rollouts-pod-template-hash")];
        let by_hash = hashes.into_iter().find_map(|(kind, key)| {
            Some(Object::new(namespace, kind, owner.name.strip_suffix(labels.get(key)?)?.strip_suffix('-')?))
        });
        let parent = self.snapshot.owners.get(&direct).cloned().or(by_hash);
        let listed = [Some(&direct), parent.as_ref()]
            .into_iter()
            .flatten()
            .find_map(|one| self.snapshot.controller_of(one));
        listed.cloned().or(parent).unwrap_or(direct)
    }

    pub(super) fn add_pods(&mut self, pods: Vec<Pod>) {
        let mut by_owner: BTreeMap<Object, Vec<Pod>> = BTreeMap::new();
        pods.into_iter().for_each(|pod| by_owner.entry(self.top_owner(&pod)).or_default().push(pod));
        for (object, pods) in by_owner {
            for pod in pods.iter().filter(|_| object.kind != "Pod") {
                self.snapshot
                    .owners
                    .insert(Object::new(&object.namespace, "Pod", &pod.metadata.name), object.clone());
            }
            let newest = pods.iter().max_by_key(|pod| (pod.is_live(), &pod.metadata.creation_timestamp));
            let Some(newest) = newest else { continue };
            // A bare pod, or one of a kind that is not read, is its own template.
            if !is_read(&object.kind) && newest.is_live() {
                let owner = newest.metadata.owner();
                let api_version = match owner.filter(|owner| owner.kind == object.kind) {
                    Some(owner) => owner.api_version.as_str(),
                    None if object.kind == "Pod" => "v1",
                    None => "",
                };
                let is_static = owner.is_some_and(|owner| owner.kind == "Node");
                self.describe(object.clone(), api_version, (&newest.metadata, &newest.spec), is_static);
            }
            let Some(described) = self.snapshot.controllers.get_mut(&object) else { continue };
            add_injected(described, &newest.spec);
            pods.iter().for_each(|pod| add_pod(described, pod));
            if object.is_batch() || !is_read(&object.kind) {
                described.controller.replicas = described.controller.pods.len() as u32;
            }
        }
    }
}

/// Adds the containers that only the pod has. One that runs to its end can be neither changed nor paid for.
fn add_injected(described: &mut Described, pod: &PodSpec) {
    for mut workload in containers(pod, Resources::default()) {
        let Some(container) = &mut workload.container else { continue };
        if container.role != ContainerRole::Init && find(&mut described.containers, &container.name).is_none()
        {
            (container.role, container.position) = (ContainerRole::Injected, None);
            described.containers.push(workload);
        }
    }
}

fn add_pod(described: &mut Described, pod: &Pod) {
    let Item { metadata, spec, status } = pod;
    for one in status.container_statuses.iter().chain(&status.init_container_statuses) {
        let own = spec.all_containers().find(|container| container.name == one.name);
        let limit_mib = own.and_then(|container| resources(container, Resources::default()).memory_limit_mib);
        let ends = [&one.last_state.terminated, &one.state.terminated]
            .into_iter()
            .filter(|end| end.reason == "OOMKilled");
        if let Some(workload) = find(&mut described.containers, &one.name) {
            workload.kills.extend(
                ends.filter_map(|end| Some(Kill { time: objects::time(&end.finished_at)?, limit_mib })),
            );
        }
    }
    if pod.is_live() {
        described
            .controller
            .pods
            .push(PlacedPod { name: metadata.name.clone(), node: spec.node_name.clone() });
        let since = objects::time(&metadata.creation_timestamp).filter(|_| status.phase == "Running");
        described.running.extend(since.map(|since| (metadata.name.clone(), since)));
    }
    if !spec.overhead.is_empty() {
        placement::note(&mut described.controller.placement, "pod overhead");
    }
}
