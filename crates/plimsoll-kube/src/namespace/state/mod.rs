//! What exists at the end of the history, as far as kube-state-metrics tells it.

mod nodes;
mod policies;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use plimsoll_core::Warning;
use plimsoll_core::fleet::nodes::{Placement, Toleration};
use plimsoll_core::fleet::{Container, ContainerRole, PlacedPod, Resources, Workload};
use plimsoll_core::units::Step;
use plimsoll_io::prometheus::promql::{Labels, label};
use plimsoll_io::prometheus::{Client, PrometheusError};

pub(super) use self::nodes::nodes;
use super::caveat::Caveat;
use super::evidence::Seen;
use super::owners::Pod;
use super::queries::{Instance, Queries};
use super::reading::Reading;
use crate::snapshot::{Described, Object, Snapshot, is_gpu, set_amount};

/// For each kind: the series that lists its objects, and the label that names them. Most give their replicas.
const LISTINGS: [(&str, &str, &str); 5] = [
    ("Deployment", "kube_deployment_spec_replicas", "deployment"),
    ("StatefulSet", "kube_statefulset_replicas", "statefulset"),
    ("DaemonSet", "kube_daemonset_status_desired_number_scheduled", "daemonset"),
    ("CronJob", "kube_cronjob_info", "cronjob"),
    ("Job", "kube_job_info", "job_name"),
];
/// Containers that well-known webhooks add. Only a template could show others, and Prometheus has none.
const INJECTED: [&str; 12] = [
    "istio-proxy",
    "istio-init",
    "istio-validation",
    "linkerd-proxy",
    "linkerd-init",
    "linkerd-network-validator",
    "vault-agent",
    "vault-agent-init",
    "daprd",
    "kuma-sidecar",
    "kuma-init",
    "consul-dataplane",
];

/// Asks about the objects of one moment.
struct Moment<'a> {
    client: &'a mut Client,
    queries: &'a Queries,
    time: i64,
}

impl Moment<'_> {
    fn ask(&mut self, metric: &str, by: &str) -> Result<Vec<(Labels, f64)>, PrometheusError> {
        self.client.at(&self.queries.objects(metric, by), self.time)
    }
}

/// A pod that exists.
#[derive(Default)]
struct Present {
    node: Option<String>,
    has_finished: bool,
    tolerations: Vec<Toleration>,
    gpus: f64,
    containers: BTreeMap<String, Resources>,
}

/// What is known of one pod's containers from the whole history.
#[derive(Default)]
struct Member<'a> {
    containers: BTreeSet<&'a String>,
    seen: Option<Seen>,
}

#[derive(Default)]
struct State {
    pods: HashMap<Pod, Present>,
    /// The controllers that exist, with their series' value.
    listed: HashMap<Object, f64>,
    /// Whether kube-state-metrics has data at the moment.
    is_known: bool,
    /// Whether it has ever listed a CronJob, so that one which it does not list is gone.
    lists_cron_jobs: bool,
}

pub(super) fn read(client: &mut Client, reading: &Reading<'_>) -> Result<Snapshot, PrometheusError> {
    let (queries, span, last) = (&reading.queries, reading.history.span(), reading.last_time());
    // Data may reach a remote store some minutes late.
    let mut moments = vec![span.end];
    moments.extend((1..=Step::HOUR.seconds()).contains(&(span.end - last)).then_some(last));
    let mut time = None;
    for moment in moments {
        if time.is_none() && !client.at(&queries.any("kube_pod_owner", None), moment)?.is_empty() {
            time = Some(moment);
        }
    }
    let mut snapshot = Snapshot::default();
    let Some(time) = time else {
        describe_all(reading, &State::default(), &mut snapshot);
        if reading.inventory.pods.values().any(|pod| pod.last_day != 0) {
            snapshot.controllers.values_mut().for_each(Described::mark_partial);
            snapshot.warnings.push(Warning::from(Caveat::StaleState));
        }
        return Ok(snapshot);
    };
    let mut moment = Moment { client, queries, time };
    let state = State::read(&mut moment, span.end - span.start)?;
    describe_all(reading, &state, &mut snapshot);
    policies::add(&mut moment, &mut snapshot)?;
    snapshot.nodes = nodes(client, queries, time)?;
    Ok(snapshot)
}

impl State {
    fn read(moment: &mut Moment<'_>, history_seconds: i64) -> Result<Self, PrometheusError> {
        let (queries, mut state) = (moment.queries, Self { is_known: true, ..Self::default() });
        for (kind, metric, name) in LISTINGS {
            for (labels, value) in moment.ask(metric, name)? {
                state
                    .listed
                    .insert(Object::new(queries.namespace(&labels), kind, label(&labels, name)), value);
            }
        }
        state.lists_cron_jobs = state.listed.keys().any(|one| one.kind == "CronJob")
            || !moment
                .client
                .at(&queries.any("kube_cronjob_info", Some(history_seconds)), moment.time)?
                .is_empty();
        let mut each = |query: String, change: &dyn Fn(&mut Present, &Labels, f64)| {
            for (labels, value) in moment.client.at(&query, moment.time)? {
                change(state.pods.entry(queries.pod(&labels)).or_default(), &labels, value);
            }
            Ok::<_, PrometheusError>(())
        };
        each(queries.objects("kube_pod_owner", "pod"), &|_, _, _| ())?;
        each(queries.objects("kube_pod_info", "pod,node"), &|pod, labels, _| {
            pod.node =
                pod.node.take().or_else(|| labels.get("node").filter(|node| !node.is_empty()).cloned());
        })?;
        each(queries.objects("kube_pod_status_phase", "pod,phase") + " > 0", &|pod, labels, _| {
            pod.has_finished |= matches!(label(labels, "phase"), "Succeeded" | "Failed");
        })?;
        each(queries.objects("kube_pod_tolerations", "pod,key,operator,value,effect"), &|pod, labels, _| {
            let [key, value, effect] = ["key", "value", "effect"].map(|name| label(labels, name).to_owned());
            let value = (label(labels, "operator") != "Exists").then_some(value);
            pod.tolerations.push(Toleration { key, value, effect });
        })?;
        for what in ["requests", "limits"] {
            each(queries.resources(what, None), &|pod, labels, amount| {
                let resource = label(labels, "resource");
                pod.gpus += if what == "limits" && is_gpu(resource) { amount } else { 0.0 };
                set_amount(
                    pod.containers.entry(label(labels, "container").to_owned()).or_default(),
                    what,
                    resource,
                    amount,
                );
            })?;
        }
        Ok(state)
    }
}

fn describe_all(reading: &Reading<'_>, state: &State, snapshot: &mut Snapshot) {
    let mut members: BTreeMap<&Pod, Member<'_>> =
        state.pods.keys().map(|pod| (pod, Member::default())).collect();
    for (group, evidence) in &reading.groups {
        for (pod, seen) in &evidence.pods {
            let member = members.entry(pod).or_default();
            member.containers.insert(&group.container);
            member.seen = member.seen.filter(|other| other.last >= seen.last).or(Some(*seen));
        }
    }
    for Instance { pod, container } in reading.inventory.containers.keys() {
        members.entry(pod).or_default().containers.insert(container);
    }
    let mut by_workload: BTreeMap<Object, Vec<(&Pod, Member<'_>)>> = BTreeMap::new();
    for (pod, member) in members {
        by_workload.entry(reading.inventory.owners.workload(pod, None)).or_default().push((pod, member));
    }
    let last = reading.last_time();
    for (object, members) in by_workload {
        if let Some(described) = describe(reading, state, &object, &members, last) {
            snapshot.controllers.insert(object, described);
        }
    }
}

/// A workload as its newest pod shows it, unless it is gone. `last` is when any usage was last seen.
fn describe(
    reading: &Reading<'_>,
    state: &State,
    object: &Object,
    members: &[(&Pod, Member<'_>)],
    last: i64,
) -> Option<Described> {
    let inventory = &reading.inventory;
    let is_live = |pod: &Pod, member: &Member<'_>| match state.pods.get(pod) {
        Some(present) => !present.has_finished,
        None if state.is_known && inventory.owners.is_recorded(pod) => false,
        None => member.seen.is_some_and(|seen| reading.is_recent(seen.last, last)),
    };
    let live: Vec<&Pod> =
        members.iter().filter(|(pod, member)| is_live(pod, member)).map(|(pod, _)| *pod).collect();
    let listed = state.listed.get(object);
    if live.is_empty() && listed.is_none() && (object.kind != "CronJob" || state.lists_cron_jobs) {
        return None;
    }
    let (newest, member) =
        members.iter().filter(|(_, member)| !member.containers.is_empty()).max_by_key(|(pod, member)| {
            let facts = inventory.pod(pod);
            (
                is_live(pod, member),
                facts.last_day,
                facts.started,
                member.seen.map(|seen| (seen.last, seen.first)),
            )
        })?;
    let present = state.pods.get(*newest);
    let has_own = member.containers.iter().any(|name| !INJECTED.contains(&name.as_str()));
    let containers = member.containers.iter().filter_map(|&name| {
        let facts = inventory.container(newest, name);
        let role = match (
            facts.map(|facts| facts.role).unwrap_or_default(),
            has_own && INJECTED.contains(&name.as_str()),
        ) {
            // It can be neither changed nor paid for.
            (ContainerRole::Init, true) => return None,
            (_, true) => ContainerRole::Injected,
            (role, false) => role,
        };
        let now =
            present.filter(|pod| !pod.containers.is_empty()).map(|pod| pod.containers.get(name).copied());
        let current = now.unwrap_or(facts.map(|facts| facts.resources)).unwrap_or_default();
        let container = Some(Container { name: name.clone(), role, ..Container::default() });
        Some(Workload { container, current, ..Workload::default() })
    });
    let mut controller = object.controller(api_version(&object.kind));
    controller.replicas =
        listed.filter(|_| !object.is_batch()).map_or(live.len() as u32, |replicas| *replicas as u32);
    let node = |pod: &Pod| state.pods.get(pod)?.node.clone();
    controller.pods = live.iter().map(|pod| PlacedPod { name: pod.name.clone(), node: node(pod) }).collect();
    controller.placement = Placement {
        gpus: present.map_or(0.0, |pod| pod.gpus),
        tolerations: present.map(|pod| pod.tolerations.clone()).unwrap_or_default(),
        unmodelled: vec![
            "node selectors, affinity and spread, which kube-state-metrics does not export".to_owned(),
        ],
        ..Placement::default()
    };
    let running = live.iter().filter_map(|pod| {
        let facts = inventory.pod(pod);
        Some((
            pod.name.clone(),
            facts.started.filter(|started| facts.completed.is_none_or(|end| end < *started))?,
        ))
    });
    Some(Described { controller, containers: containers.collect(), running: running.collect() })
}

/// kube-state-metrics names only an owner's kind.
fn api_version(kind: &str) -> &'static str {
    match kind {
        "Pod" | "ReplicationController" => "v1",
        "Job" | "CronJob" => "batch/v1",
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" => "apps/v1",
        "Rollout" => "argoproj.io/v1alpha1",
        _ => "",
    }
}
