//! Stand-ins for an API server and its Prometheus, and a way to read a fleet from them.

use plimsoll::tasks::{Common, Control, Error, FleetSource};
use plimsoll_core::fleet::{Controller, Fleet, Workload};
use serde_json::{Value, json};

use super::synthetic::{DAY, END};
use crate::prometheus::mock::{Asked, Mock, Reply, matrix};
use crate::support::Scratch;

pub(super) const MIB: f64 = 1_048_576.0;
/// The flags that read four days, which is enough history to lower an amount.
pub(super) const FOUR_DAYS: &str = "--now 1710115200 --history 4d --step 1h";
/// The items of a page, however many are asked for.
const PAGE: usize = 2;

pub(super) fn path(asked: &Asked) -> &str {
    asked.line.split([' ', '?']).nth(1).unwrap()
}

pub(super) fn status(code: u16, message: &str) -> Reply {
    (code, json!({"kind": "Status", "status": "Failure", "code": code, "message": message}).to_string())
}

/// What an API server that holds `objects` answers to a request for a list.
pub(super) fn list(objects: &[Value], asked: &Asked) -> Reply {
    let (namespace, plural) = match path(asked).split('/').collect::<Vec<_>>()[..] {
        [.., "namespaces", namespace, plural] => (Some(namespace), plural),
        [.., plural] => (None, plural),
        [] => unreachable!(),
    };
    let selector = asked.parameter("labelSelector");
    let label = selector.as_ref().and_then(|selector| selector.split_once('='));
    let matching: Vec<&Value> = (objects.iter())
        .filter(|one| one["kind"].as_str().unwrap().to_lowercase() + "s" == plural)
        .filter(|one| namespace.is_none_or(|name| one["metadata"]["namespace"] == name))
        .filter(|one| label.is_none_or(|(key, value)| one["metadata"]["labels"][key] == value))
        .collect();
    let first: usize = asked.parameter("continue").map_or(0, |token| token.parse().unwrap());
    let next = (first + PAGE < matching.len()).then(|| (first + PAGE).to_string());
    let items: Vec<_> = matching.into_iter().skip(first).take(PAGE).collect();
    (200, json!({"metadata": {"continue": next}, "items": items}).to_string())
}

/// What Prometheus answers about `pods`, each a namespace and a name, whose container `app` steadily uses
/// 0.2 cores and 300 MiB. It has nothing from kube-state-metrics.
pub(super) fn usage(pods: &[(&str, &str)], asked: &Asked) -> Reply {
    let amount = match &asked.query {
        query if query.contains("kube_") || query.contains("offset") => None,
        query if query.contains("cpu_usage_seconds") => Some(0.2),
        query if query.contains("working_set") => Some(300.0 * MIB),
        _ => None,
    };
    let labels =
        |(namespace, pod): &(&str, &str)| json!({"namespace": namespace, "pod": pod, "container": "app"});
    let is_asked = |pod: &&(&str, &str)| asked.query.contains(pod.0) || !asked.query.contains("namespace=");
    matrix(pods.iter().filter(is_asked).map(|pod| asked.stream(labels(pod), |_| amount)))
}

/// A folder with a `kubeconfig` for the mock, whose default namespace is `shop`.
pub(super) fn client_of(api: &Mock) -> Scratch {
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "mock",
        "clusters": [{"name": "mock", "cluster": {"server": api.url}}],
        "users": [{"name": "mock", "user": {"token": "the-clusters-token"}}],
        "contexts": [{"name": "mock", "context": {"cluster": "mock", "user": "mock", "namespace": "shop"}}],
    });
    let scratch = Scratch::new();
    scratch.write("kubeconfig", config.to_string());
    scratch
}

/// The fleet of the last day, from a source that `change` completes.
pub(super) fn read(change: impl FnOnce(&mut FleetSource)) -> Result<Fleet, Error> {
    let mut source = FleetSource::default();
    (source.reading.from, source.reading.now) = (Some(END - DAY), Some(END));
    change(&mut source);
    assert!(
        source.kubeconfig.is_some() || !source.paths.is_empty(),
        "a test never reads the user's own cluster"
    );
    source.read(&Common::default(), &Control::default())
}

#[track_caller]
pub(super) fn workload<'a>(fleet: &'a Fleet, name: &str) -> &'a Workload {
    let found = fleet.workloads.iter().find(|one| one.name == name);
    found.unwrap_or_else(|| panic!("no {name} among {:?}", names(fleet)))
}

#[track_caller]
pub(super) fn controller<'a>(fleet: &'a Fleet, name: &str) -> &'a Controller {
    fleet.controllers.iter().find(|one| one.name == name).unwrap()
}

pub(super) fn names(fleet: &Fleet) -> Vec<&str> {
    fleet.workloads.iter().map(|one| one.name.as_str()).collect()
}

/// The workloads of which nothing may be lowered.
pub(super) fn partial(fleet: &Fleet) -> Vec<&str> {
    fleet.workloads.iter().filter(|one| one.is_partial).map(|one| one.name.as_str()).collect()
}

#[track_caller]
pub(super) fn warning<'a>(fleet: &'a Fleet, code: &str) -> &'a str {
    let found = fleet.warnings.iter().find(|warning| warning.code == code);
    &found.unwrap_or_else(|| panic!("no {code} in {:?}", fleet.warnings)).message
}
