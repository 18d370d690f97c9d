//! Everything that the API server says about some namespaces, and what each missing part costs.

use std::collections::{BTreeSet, HashMap};

use plimsoll_core::Warning;
use plimsoll_core::fleet::{Autoscaler, Bounds, Quota, Resources};
use plimsoll_io::prometheus::some_of;

use super::caveat::Caveat;
use super::controllers::{Builder, KINDS};
use super::listing::{FORBIDDEN, Kind, Lister, plural};
use super::objects::{Amounts, AutoscalerSpec, Item, LimitRangeSpec, QuotaSpec, QuotaStatus};
use super::{Cluster, ClusterError, placement};
use crate::Scope;
use crate::snapshot::{Object, Snapshot, add_target, set_amount, set_quota, tighten};

const AUTOSCALER: Kind = Kind::new("autoscaling/v2", "HorizontalPodAutoscaler");
const LIMIT_RANGE: Kind = Kind::new("v1", "LimitRange");
const POD: Kind = Kind::new("v1", "Pod");

/// The workloads in `scope`, in the namespaces that also match any `selector`.
pub(super) fn survey(
    cluster: &Cluster,
    scope: &Scope,
    selector: Option<&str>,
) -> Result<Snapshot, ClusterError> {
    let wants_all = scope.namespaces.is_empty() && selector.is_none();
    let known = namespaces(cluster, scope, selector)?;
    let is_guessed = known.is_none();
    let namespaces = known.unwrap_or_else(|| vec![cluster.client().default_namespace().to_owned()]);
    let (refused, narrowed, malformed) = Default::default();
    let mut lister = Lister { cluster, namespaces, wants_all, refused, narrowed, malformed };
    let mut builder = Builder::default();
    let bounds = limit_ranges(lister.in_namespaces(LIMIT_RANGE)?, &mut builder.defaults);
    for kind in KINDS {
        lister.in_namespaces(kind)?.into_iter().for_each(|item| builder.add_controller(kind, item));
    }
    builder.add_pods(lister.in_namespaces(POD)?);
    let Builder { mut snapshot, owned, .. } = builder;
    let hidden_heaps: Vec<String> = (snapshot.controllers.iter())
        .filter(|(object, one)| {
            scope.wants(object) && one.containers.iter().any(|container| container.is_partial)
        })
        .map(|(object, _)| object.full_path())
        .collect();
    for item in lister.in_namespaces(AUTOSCALER)? {
        let (target, autoscaler) = autoscaler(item);
        snapshot.set_autoscaler(&target, autoscaler);
    }
    snapshot.quotas =
        lister.in_namespaces(Kind::new("v1", "ResourceQuota"))?.into_iter().map(quota).collect();
    snapshot.nodes = lister.in_cluster(Kind::new("v1", "Node"))?.into_iter().map(placement::node).collect();
    snapshot.is_from_api = true;
    for (object, described) in &mut snapshot.controllers {
        described.controller.bounds = bounds.get(&object.namespace).copied().unwrap_or_default();
    }
    if !snapshot.controllers.keys().any(|one| scope.wants(one)) {
        let refusal = KINDS.iter().find_map(|kind| lister.refused.remove(kind.name));
        return Err(refusal.map_or_else(|| nothing_in(scope, selector), |(_, error)| error));
    }
    let mut caveats = account_for_refusals(&lister, &mut snapshot);
    if is_guessed {
        // A kind that was read in one namespace alone is unread in the others.
        let others = snapshot
            .controllers
            .keys()
            .map(|one| &one.namespace)
            .filter(|name| !lister.namespaces.contains(name));
        let unread =
            others.flat_map(|name| lister.narrowed.iter().map(move |kind| (*kind, Some(name.clone()))));
        let unread: BTreeSet<_> = unread.collect();
        snapshot.unread.extend(unread);
    }
    hold_affected(&mut snapshot);
    let kinds: Vec<String> = lister.narrowed.iter().map(|kind| plural(kind)).collect();
    let lacks = |is_it: &dyn Fn(&Object) -> bool| !snapshot.controllers.keys().any(is_it);
    let named =
        |caveat: fn(Vec<String>) -> Caveat, names: Vec<String>| (!names.is_empty()).then(|| caveat(names));
    let namespaces = scope
        .namespaces
        .iter()
        .filter(|name| lacks(&|one| one.namespace == **name) && !snapshot.could_not_list("Deployment", name));
    let workloads = scope.workloads.iter().filter(|name| lacks(&|one| one.is_called(name)));
    let others = [
        (is_guessed && !kinds.is_empty())
            .then(|| Caveat::OneNamespace { kinds, namespace: lister.namespaces.concat() }),
        named(Caveat::MissingNamespace, namespaces.cloned().collect()),
        named(Caveat::MissingWorkload, workloads.cloned().collect()),
        named(Caveat::MalformedObjects, lister.malformed),
        named(Caveat::UnknownHeap, hidden_heaps),
        named(Caveat::OwnedWorkloads, owned),
    ];
    caveats.extend(others.into_iter().flatten());
    snapshot.warnings.extend(caveats.into_iter().map(Warning::from));
    Ok(snapshot)
}

/// The namespaces to read, unless all are wanted and may not be listed.
fn namespaces(
    cluster: &Cluster,
    scope: &Scope,
    selector: Option<&str>,
) -> Result<Option<Vec<String>>, ClusterError> {
    let is_label = |name: &str| name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    // No namespace has another name, and in a path it could mean something else.
    let mut named: Vec<String> = scope.namespaces.iter().filter(|name| is_label(name)).cloned().collect();
    named.sort();
    named.dedup();
    if !scope.namespaces.is_empty() && selector.is_none() {
        return Ok(Some(named));
    }
    match cluster.list::<Item>(Kind::new("v1", "Namespace"), None, selector) {
        Err(error) if error.status() == Some(FORBIDDEN) && selector.is_none() => Ok(None),
        listed => {
            let names = listed?.into_iter().flatten().map(|item| item.metadata.name);
            Ok(Some(names.filter(|name| scope.namespaces.is_empty() || named.contains(name)).collect()))
        }
    }
}

fn nothing_in(scope: &Scope, selector: Option<&str>) -> ClusterError {
    let conditions = [
        (!scope.workloads.is_empty()).then(|| format!(" called {}", scope.workloads.join(" or "))),
        (!scope.namespaces.is_empty()).then(|| format!(" in {}", some_of(&scope.namespaces))),
        selector.map(|selector| format!(" in namespaces that match {selector}")),
    ];
    ClusterError::NoWorkloads(conditions.into_iter().flatten().collect())
}

/// Records and names what could not be listed.
fn account_for_refusals(lister: &Lister<'_>, snapshot: &mut Snapshot) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    for (&kind, (places, error)) in &lister.refused {
        snapshot.unread.extend(places.iter().map(|place| (kind, place.clone())));
        let names: Vec<&String> = places.iter().flatten().collect();
        let within = if names.is_empty() { String::new() } else { format!(" in {}", some_of(&names)) };
        let outcome = match kind {
            "Node" => "nodes are known only from kube-state-metrics",
            "ResourceQuota" => "the advice is not checked against quotas",
            "LimitRange" => "nothing there is lowered",
            "HorizontalPodAutoscaler" => "nothing there that one could scale is lowered",
            "Pod" => {
                "bare pods and injected sidecars are left out, and nothing under an autoscaler is lowered"
            }
            "ReplicaSet" => "any that stand alone are left out",
            _ => "any there are left out",
        };
        let what = format!("{}{within}", plural(kind));
        caveats.push(match error.status() {
            Some(FORBIDDEN) => Caveat::MissingPermission { what, outcome },
            _ => Caveat::FailedListing { what, outcome, cause: error.to_string() },
        });
    }
    caveats
}

/// Keeps the workloads that an unread kind bears on from being lowered.
fn hold_affected(snapshot: &mut Snapshot) {
    let mut controllers = std::mem::take(&mut snapshot.controllers);
    for (object, described) in &mut controllers {
        let lacks = |kind: Kind| snapshot.could_not_list(kind.name, &object.namespace);
        let can_scale = !object.is_batch() && !matches!(object.kind.as_str(), "DaemonSet" | "Pod");
        let is_scaled = described.controller.autoscaler.is_some();
        if lacks(LIMIT_RANGE) || (can_scale && lacks(AUTOSCALER)) || (is_scaled && lacks(POD)) {
            described.mark_partial();
        }
    }
    snapshot.controllers = controllers;
}

/// Each namespace's bounds. Its `defaults` are filled in too.
fn limit_ranges(
    items: Vec<Item<LimitRangeSpec>>,
    defaults: &mut HashMap<String, Resources>,
) -> HashMap<String, Bounds> {
    let mut all: HashMap<String, Bounds> = HashMap::new();
    for Item { metadata, spec, .. } in &items {
        for limits in spec.limits.iter().filter(|limits| limits.r#type == "Container") {
            let bounds = all.entry(metadata.namespace.clone()).or_default();
            let ratios = ("maxLimitRequestRatio", &limits.max_limit_request_ratio);
            for (constraint, amounts) in
                [("min", &limits.min), ("max", &limits.max), ("default", &limits.default), ratios]
            {
                amounts.iter().for_each(|(resource, amount)| tighten(bounds, constraint, resource, amount.0));
            }
        }
    }
    // The first LimitRange to give a default wins, so it is written last.
    for Item { metadata, spec, .. } in items.iter().rev() {
        for limits in spec.limits.iter().filter(|limits| limits.r#type == "Container") {
            let defaults = defaults.entry(metadata.namespace.clone()).or_default();
            for (what, amounts) in [("limits", &limits.default), ("requests", &limits.default_request)] {
                amounts.iter().for_each(|(resource, amount)| set_amount(defaults, what, resource, amount.0));
            }
        }
    }
    all
}

fn quota(Item { metadata, spec, status }: Item<QuotaSpec, QuotaStatus>) -> Quota {
    let resources = |amounts: Amounts| {
        let mut resources = Resources::default();
        amounts.iter().for_each(|(key, amount)| set_quota(&mut resources, key, amount.0));
        resources
    };
    Quota {
        namespace: metadata.namespace,
        name: metadata.name,
        hard: resources(spec.hard),
        used: resources(status.used),
    }
}

/// What an autoscaler scales, and how.
fn autoscaler(Item { metadata, spec, .. }: Item<AutoscalerSpec>) -> (Object, Autoscaler) {
    let owner = metadata.owner().filter(|owner| owner.kind == "ScaledObject").map(|owner| &owner.name);
    let mut autoscaler = Autoscaler {
        name: metadata.name.clone(),
        min_replicas: spec.min_replicas.unwrap_or(1),
        max_replicas: spec.max_replicas,
        scaled_object: owner.or(metadata.labels.get("scaledobject.keda.sh/name")).cloned(),
        ..Autoscaler::default()
    };
    for metric in spec.metrics {
        let Some(one) = metric.resource.or(metric.container_resource) else {
            autoscaler.has_other_metrics = true;
            continue;
        };
        // The autoscaler itself looks for an average value first.
        match (one.target.average_value, one.target.average_utilization) {
            (Some(amount), _) => add_target(&mut autoscaler, &one.name, one.container, false, amount.0),
            (None, Some(percent)) => add_target(&mut autoscaler, &one.name, one.container, true, percent),
            (None, None) => autoscaler.has_other_metrics = true,
        }
    }
    (Object::new(&metadata.namespace, &spec.scale_target_ref.kind, &spec.scale_target_ref.name), autoscaler)
}
