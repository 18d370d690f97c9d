//! A plan as strategic merge patches that set requests and limits.

use plimsoll_core::plan::{Form, Plan, PlannedSeries, Pool};
use plimsoll_core::sizing::Shape;
use plimsoll_core::units::{Resource, Unit, tidy};
use serde::Serialize;
use serde_saphyr::DoubleQuoted;

use crate::resources::{Container, resources};
use crate::{EmitError, yaml};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Patch<'a> {
    api_version: &'static str,
    kind: DoubleQuoted<&'a str>,
    metadata: Metadata<'a>,
    spec: Spec<'a>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    name: DoubleQuoted<&'a str>,
    namespace: DoubleQuoted<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Spec<'a> {
    Template {
        spec: Box<Self>,
    },
    JobTemplate {
        spec: Box<Self>,
    },
    #[serde(untagged)]
    Pod {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        containers: Vec<Container<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        init_containers: Vec<Container<'a>>,
    },
}

/// A document for each workload, or for each series that belongs to none.
pub fn patches(plan: &Plan, with_cpu_limit: bool) -> Result<String, EmitError> {
    let documents: Result<Vec<String>, EmitError> = match plan.form {
        Form::Nodes => Err(EmitError::Nodes),
        Form::Replicas => plan.pools.iter().map(|pool| replicas(pool, with_cpu_limit)).collect(),
        Form::Capacity => {
            let containers: Vec<_> = plan.series.chunk_by(|a, b| a.name == b.name).collect();
            let workloads = containers.chunk_by(|a, b| workload(a).is_some() && workload(a) == workload(b));
            workloads.map(|containers| document(containers, with_cpu_limit)).collect()
        }
    };
    Ok(documents?.join("---\n"))
}

/// The `resources` of one replica. In a comment a name is escaped, so that it stays on its line.
fn replicas(
    Pool { name, least, most, allocation, .. }: &Pool,
    with_cpu_limit: bool,
) -> Result<String, EmitError> {
    let shape = Shape::of(&allocation.clone().unwrap_or_default());
    let shape = shape.map_err(|error| EmitError::NotOneContainer(error.into()))?;
    Ok(format!("# {name:?}: {least} to {most} replicas\n{}", resources(shape, with_cpu_limit)))
}

/// The API version, kind, name and namespace of a container's workload, if its kind's form is known.
fn workload(series: &[PlannedSeries]) -> Option<(&'static str, &str, &str, &str)> {
    let container = series[0].container.as_ref()?;
    let api_version = match container.kind.as_str() {
        "Pod" => "v1",
        "Job" | "CronJob" => "batch/v1",
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" => "apps/v1",
        _ => return None,
    };
    Some((api_version, &container.kind, &container.workload, &container.namespace))
}

/// A patch for one workload's containers, or else one container's `resources`.
fn document(members: &[&[PlannedSeries]], with_cpu_limit: bool) -> Result<String, EmitError> {
    let Some((api_version, kind, name, namespace)) = workload(members[0]) else {
        return Ok(format!(
            "# {:?}\n{}",
            members[0][0].name,
            resources(shape_of(members[0])?, with_cpu_limit)
        ));
    };
    let (mut containers, mut init_containers) = (Vec::new(), Vec::new());
    for series in members {
        let Some(container) = &series[0].container else { continue };
        let list = if container.init { &mut init_containers } else { &mut containers };
        list.push(Container::new(Some(&container.name), shape_of(series)?, with_cpu_limit));
    }
    let pod = Spec::Pod { containers, init_containers };
    let spec = match kind {
        "Pod" => pod,
        "CronJob" => Spec::JobTemplate { spec: Box::new(Spec::Template { spec: Box::new(pod) }) },
        _ => Spec::Template { spec: Box::new(pod) },
    };
    let metadata = Metadata { name: DoubleQuoted(name), namespace: DoubleQuoted(namespace) };
    Ok(yaml(&Patch { api_version, kind: DoubleQuoted(kind), metadata, spec }))
}

/// The most that the plan gives one container.
fn shape_of(series: &[PlannedSeries]) -> Result<Shape, EmitError> {
    let peak = |resource: Resource, unit: Option<Unit>| {
        let fitting: Vec<_> = series.iter().filter(|series| series.met_by == Some(resource)).collect();
        let amounts: Vec<f64> = fitting
            .iter()
            .filter_map(|series| {
                let amount = series.points.iter().map(|point| point.capacity).fold(0.0, f64::max);
                unit.map_or(Some(amount), |unit| series.unit?.convert(amount, unit))
            })
            .collect();
        match (&amounts[..], fitting.first()) {
            ([], Some(series)) => Err(EmitError::UnknownUnit(series.resource.clone())),
            ([] | [_], _) => Ok(amounts.first().copied()),
            _ => Err(EmitError::SeveralSeries),
        }
    };
    // A request or limit of zero would mean none at all.
    let cores = peak(Resource::Cpu, Some(Unit::CORES))?.map(|cores| cores.max(0.001));
    let memory_mib = peak(Resource::Memory, Some(Unit::MIB))?.map(|mib| tidy(mib).ceil().max(1.0));
    cores.or(memory_mib).ok_or(EmitError::NoResources)?;
    Ok(Shape { cores, memory_mib, gpus: peak(Resource::Gpu, None)?, nodes: None })
}
