//! Autoscalers, LimitRanges and quotas, as kube-state-metrics reports them.

use std::collections::BTreeMap;

use plimsoll_core::Warning;
use plimsoll_core::fleet::{Autoscaler, Bounds, Quota};
use plimsoll_io::prometheus::PrometheusError;
use plimsoll_io::prometheus::promql::{Labels, label};

use super::Moment;
use crate::namespace::caveat::Caveat;
use crate::snapshot::{Object, Snapshot, add_target, set_quota, tighten};

/// What KEDA puts before a ScaledObject's name to name its autoscaler.
const KEDA_PREFIX: &str = "keda-hpa-";

pub(super) fn add(moment: &mut Moment<'_>, snapshot: &mut Snapshot) -> Result<(), PrometheusError> {
    let queries = moment.queries;
    let mut bounds: BTreeMap<String, Bounds> = BTreeMap::new();
    for (labels, amount) in moment.ask("kube_limitrange", "limitrange,type,resource,constraint")? {
        if label(&labels, "type") == "Container" {
            let bounds = bounds.entry(queries.namespace(&labels).to_owned()).or_default();
            tighten(bounds, label(&labels, "constraint"), label(&labels, "resource"), amount);
        }
    }
    for (object, described) in &mut snapshot.controllers {
        described.controller.bounds = bounds.get(&object.namespace).copied().unwrap_or_default();
    }
    let mut quotas: BTreeMap<(String, String), Quota> = BTreeMap::new();
    for (labels, amount) in moment.ask("kube_resourcequota", "resourcequota,type,resource")? {
        let (namespace, name) =
            (queries.namespace(&labels).to_owned(), label(&labels, "resourcequota").to_owned());
        let quota = quotas.entry((namespace.clone(), name.clone())).or_insert(Quota {
            namespace,
            name,
            ..Quota::default()
        });
        let amounts = if label(&labels, "type") == "hard" { &mut quota.hard } else { &mut quota.used };
        set_quota(amounts, label(&labels, "resource"), amount);
    }
    snapshot.quotas = quotas.into_values().collect();
    add_autoscalers(moment, snapshot)
}

/// An autoscaler, and what it scales.
type Scaling = (Autoscaler, Option<Object>);

fn add_autoscalers(moment: &mut Moment<'_>, snapshot: &mut Snapshot) -> Result<(), PrometheusError> {
    let queries = moment.queries;
    let mut all: BTreeMap<(String, String), Scaling> = BTreeMap::new();
    let mut each = |metric: &str, by: &str, change: &dyn Fn(&mut Scaling, &Labels, f64)| {
        let (metric, by) =
            (format!("kube_horizontalpodautoscaler_{metric}"), format!("horizontalpodautoscaler{by}"));
        for (labels, value) in moment.ask(&metric, &by)? {
            let key =
                (queries.namespace(&labels).to_owned(), label(&labels, "horizontalpodautoscaler").to_owned());
            change(all.entry(key).or_default(), &labels, value);
        }
        Ok::<_, PrometheusError>(())
    };
    each("info", ",scaletargetref_kind,scaletargetref_name", &|(_, target), labels, _| {
        let [kind, name] = ["scaletargetref_kind", "scaletargetref_name"].map(|name| label(labels, name));
        *target = Some(Object::new(queries.namespace(labels), kind, name));
    })?;
    each("spec_min_replicas", "", &|(one, _), _, count| one.min_replicas = count as u32)?;
    each("spec_max_replicas", "", &|(one, _), _, count| one.max_replicas = count as u32)?;
    // The label `container` is that of kube-state-metrics' own pod.
    each(
        "spec_target_metric",
        ",metric_name,metric_target_type,container_name",
        &|(one, _), labels, value| {
            let (resource, container) = (label(labels, "metric_name"), labels.get("container_name").cloned());
            match label(labels, "metric_target_type") {
                // Older versions round an average value such as 700m to nothing.
                kind @ ("utilization" | "average") if value > 0.0 => {
                    add_target(one, resource, container, kind == "utilization", value);
                }
                _ => one.has_other_metrics = true,
            }
        },
    )?;
    let mut unknown = Vec::new();
    for ((namespace, name), (autoscaler, target)) in all {
        let is_whole =
            autoscaler.max_replicas > 0 && (autoscaler.has_other_metrics || !autoscaler.targets.is_empty());
        let is_affected =
            |object: &Object| target.as_ref().map_or(object.namespace == namespace, |one| one == object);
        match &target {
            Some(target) if is_whole => {
                let scaled_object = name.strip_prefix(KEDA_PREFIX).map(str::to_owned);
                snapshot.set_autoscaler(target, Autoscaler { name, scaled_object, ..autoscaler });
            }
            _ => {
                let affected = snapshot.controllers.iter_mut().filter(|(object, _)| is_affected(object));
                affected.for_each(|(_, described)| described.mark_partial());
                unknown.push(format!("{namespace}/{name}"));
            }
        }
    }
    snapshot
        .warnings
        .extend(Caveat::naming(Caveat::UnknownAutoscalers, unknown.into_iter()).map(Warning::from));
    Ok(())
}
