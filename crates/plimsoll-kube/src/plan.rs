//! A plan as requests and limits.

use plimsoll_core::plan::{Form, Plan, PlannedSeries, Pool};
use plimsoll_core::sizing::Shape;
use plimsoll_core::units::{Resource, Unit, tidy};

use crate::EmitError;
use crate::resources::resources;

/// A document for each pool of replicas, or for each name among the series.
pub fn patches(plan: &Plan, with_cpu_limit: bool) -> Result<String, EmitError> {
    let documents: Result<Vec<String>, EmitError> = match plan.form {
        Form::Nodes => Err(EmitError::Nodes),
        Form::Replicas => plan.pools.iter().map(|pool| replicas(pool, with_cpu_limit)).collect(),
        Form::Capacity => {
            let document = |series: &[PlannedSeries]| {
                Ok(format!("# {:?}\n{}", series[0].name, resources(shape_of(series)?, with_cpu_limit)))
            };
            plan.series.chunk_by(|a, b| a.name == b.name).map(document).collect()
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
