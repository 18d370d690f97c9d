//! A plan as requests and limits for Kubernetes.

use std::fmt::Write;

use anyhow::{Result, bail};
use plimsoll_core::plan::{Form, Plan, PlannedSeries};
use plimsoll_core::sizing::Shape;
use plimsoll_core::units::{Resource, Unit};

use super::Usage;
use super::size_forms::SizeForm;

/// A JSON string is a YAML string too, whatever it holds.
fn quoted(text: &str) -> String {
    serde_json::Value::from(super::printable(text)).to_string()
}

pub(super) fn write(plan: &Plan, with_cpu_limit: bool) -> Result<String> {
    let documents: Vec<String> = match plan.form {
        Form::Nodes => bail!(Usage("--emit kubernetes sizes containers, not nodes; use --emit csv".into())),
        Form::Replicas => {
            let document = |pool: &plimsoll_core::plan::Pool| {
                let shape = Shape::of(&pool.allocation.clone().unwrap_or_default()).map_err(Usage)?;
                Ok(format!(
                    "# {}: {} to {} replicas\n{}",
                    quoted(&pool.name),
                    pool.least,
                    pool.most,
                    SizeForm::Kubernetes.write(shape, with_cpu_limit)
                ))
            };
            plan.pools.iter().map(document).collect::<Result<_>>()?
        }
        Form::Capacity => {
            let containers: Vec<_> = plan.series.chunk_by(|a, b| a.name == b.name).collect();
            let workloads = containers.chunk_by(|a, b| patched(a).is_some() && patched(a) == patched(b));
            workloads.map(|containers| document(containers, with_cpu_limit)).collect::<Result<_>>()?
        }
    };
    Ok(documents.join("---\n"))
}

/// A workload, with its kind's API version and the path to its pods' `spec`.
#[derive(PartialEq)]
struct Patched<'a> {
    names: [&'a str; 3],
    version: &'static str,
    path: &'static [&'static str],
}

/// The workload of a container's series, if it is of a kind whose form is known.
fn patched(series: &[PlannedSeries]) -> Option<Patched<'_>> {
    let container = series[0].container.as_ref()?;
    let (version, path): (_, &[&str]) = match container.kind.as_str() {
        "Pod" => ("v1", &["spec"]),
        "Job" => ("batch/v1", &["spec", "template", "spec"]),
        "CronJob" => ("batch/v1", &["spec", "jobTemplate", "spec", "template", "spec"]),
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" => {
            ("apps/v1", &["spec", "template", "spec"])
        }
        _ => return None,
    };
    Some(Patched { names: [&container.kind, &container.workload, &container.namespace], version, path })
}

/// A strategic merge patch for one workload's containers, or else one container's `resources`.
fn document(containers: &[&[PlannedSeries]], with_cpu_limit: bool) -> Result<String> {
    let resources = |series| anyhow::Ok(SizeForm::Kubernetes.write(shape_of(series)?, with_cpu_limit));
    let Some(Patched { names, version, path }) = patched(containers[0]) else {
        return Ok(format!("# {}\n{}", quoted(&containers[0][0].name), resources(containers[0])?));
    };
    let [kind, name, namespace] = names.map(quoted);
    let mut text =
        format!("apiVersion: {version}\nkind: {kind}\nmetadata:\n  name: {name}\n  namespace: {namespace}\n");
    for (depth, key) in path.iter().enumerate() {
        writeln!(text, "{}{key}:", "  ".repeat(depth))?;
    }
    let indent = "  ".repeat(path.len());
    for (list, init) in [("containers", false), ("initContainers", true)] {
        let listed = containers.iter().filter_map(|&series| Some((series[0].container.as_ref()?, series)));
        for (position, (container, series)) in
            listed.filter(|(container, _)| container.init == init).enumerate()
        {
            if position == 0 {
                writeln!(text, "{indent}{list}:")?;
            }
            writeln!(text, "{indent}- name: {}", quoted(&container.name))?;
            resources(series)?.lines().try_for_each(|line| writeln!(text, "{indent}  {line}"))?;
        }
    }
    Ok(text)
}

/// The most that the plan gives one container.
fn shape_of(series: &[PlannedSeries]) -> Result<Shape> {
    let most = |resource: Resource, unit: Option<Unit>| {
        let fitting: Vec<_> = series.iter().filter(|series| series.met_by == Some(resource)).collect();
        let amounts: Vec<f64> = fitting
            .iter()
            .filter_map(|series| {
                let amount = series.points.iter().map(|point| point.capacity).fold(0.0, f64::max);
                unit.map_or(Some(amount), |unit| series.unit?.convert(amount, unit))
            })
            .collect();
        match (&amounts[..], fitting.first()) {
            ([], Some(series)) => bail!(Usage(format!(
                "--emit kubernetes needs usage in known units, and {} has none; name it like cpu_cores or memory_bytes, or leave it out with --resource",
                series.resource
            ))),
            ([] | [_], _) => Ok(amounts.first().copied()),
            _ => bail!(Usage(
                "--emit kubernetes needs one series of CPU and one of memory; pick them with --column".into()
            )),
        }
    };
    // A request or limit of zero would mean none at all.
    let cores = most(Resource::Cpu, Some(Unit::CORES))?.map(|cores| cores.max(0.001));
    let memory_mib =
        most(Resource::Memory, Some(Unit::MIB))?.map(|mib| plimsoll_core::units::tidy(mib).ceil().max(1.0));
    if cores.or(memory_mib).is_none() {
        bail!(Usage(
            "--emit kubernetes needs usage in known units; name the columns like cpu_cores and memory_bytes"
                .into()
        ));
    }
    Ok(Shape { cores, memory_mib, gpus: most(Resource::Gpu, None)?, nodes: None })
}
