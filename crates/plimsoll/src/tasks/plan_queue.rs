//! What `plan` does where jobs waited. What ran then shows the cluster's size, and what waited its backlog.

use plimsoll_core::demand::{Basis, Grouping, JobLog, Parts, Purpose, Query, TOTAL, Window};
use plimsoll_core::plan::{self, CurrentSupply, PlanWarning};
use plimsoll_core::queue::{self, FitSettings, SimulateSettings, Simulation, WaitTarget};
use plimsoll_core::series::Demand;
use plimsoll_core::sizing::Setting;
use plimsoll_core::units::{Resource, Unit};
use plimsoll_core::users::cluster_users;
use plimsoll_io::source::{self, Division, Source, SourceError, SourceOptions};

use super::{Control, DemandSource, Error, RequestError, Stage};

/// If jobs waited, makes `demand` what it would have been had none, and gives the jobs.
pub(super) fn remove_waits(
    demand: &mut Demand,
    read: &Source,
    source: &DemandSource,
    options: &SourceOptions,
) -> Result<Option<JobLog>, Error> {
    // A log that does not record waiting has no such basis.
    let Some(needed) = read.is_log().then(|| read.demand(Basis::Needed).ok()).flatten() else {
        return Ok(None);
    };
    let held = read.demand(Basis::Allocated)?;
    let Some(total) = needed.series.first().filter(|_| plan::has_waiting(&held, &needed)) else {
        return Ok(None);
    };
    if !source.paths.iter().all(|path| path.is_file() || path.is_dir()) {
        return Err(RequestError::QueueInPipe.into());
    }
    // A summary or a trace has no row for each job.
    let Ok(log) = source::job_log(&source.paths, options) else {
        demand.warnings.push(PlanWarning::JobsNotReplayed.into());
        return Ok(None);
    };
    let clusters = match &options.by {
        Some(Division::Cluster(settings)) => {
            let population = log.summary.population().map_err(SourceError::from)?;
            cluster_users(&population, settings, &log.zone).map_err(SourceError::from)?.memberships()
        }
        _ => Default::default(),
    };
    let parts = match options.by {
        Some(Division::Label(grouping)) => Parts::By(grouping),
        Some(Division::Cluster(_)) => Parts::Groups(&clusters),
        _ if needed.series.iter().any(|series| series.name != TOTAL) => Parts::By(Grouping::Partition),
        _ => Parts::None,
    };
    let basis = if source.basis == Basis::Used { Basis::Used } else { Basis::Allocated };
    let query = Query { step: total.step, basis, parts, purpose: Purpose::LookAhead };
    let window = Window { from: Some(total.start), now: Some(total.end()) };
    let mut series = queue::demand_without_waits(&log, window, query).map_err(SourceError::from)?.series;
    series.retain(|series| demand.series.iter().any(|wanted| wanted.resource == series.resource));
    demand.series = series;
    if basis != Basis::Used {
        // They say where the history starts and ends.
        demand.warnings.clone_from(&needed.warnings);
    }
    demand.warnings.push(PlanWarning::JobsWaited.into());
    Ok(Some(log))
}

/// The least size at which waits are short, in nodes with the cores of `node`.
pub(super) fn simulate(
    log: &JobLog,
    node: &[Setting],
    current_cores: Option<f64>,
    control: &Control<'_>,
) -> Result<Option<Simulation>, Error> {
    let node = node
        .iter()
        .filter(|setting| Resource::of_name(&setting.name) == Some(Resource::Cpu))
        .cloned()
        .collect();
    let current = current_cores.and_then(|cores| format!("cpu={cores}").parse().ok()).into_iter().collect();
    let fit = FitSettings { current, node, cancel: control.cancel.clone(), ..FitSettings::default() };
    let settings = SimulateSettings { fit, targets: vec![WaitTarget::USUAL], ..SimulateSettings::default() };
    // A log in which no job has started yet still has a plan.
    control.stage(Stage::Simulating, || Ok::<_, Error>(queue::simulate(log, &settings).ok()))
}

/// The cores that are provided today, if `current` tells: as a count of nodes, or as an amount of CPU.
pub(super) fn cores_of(current: &CurrentSupply, node: &[Setting], is_of_cpu: bool) -> Option<f64> {
    let cores = node.iter().find(|setting| Resource::of_name(&setting.name) == Some(Resource::Cpu));
    let each = |cores: &Setting| {
        Some(cores.value.number()? * Unit::of_name(&cores.name).map_or(1.0, |unit| unit.size))
    };
    let amount = current.amount.amount(Some(Unit::CORES))?;
    cores.and_then(each).or(is_of_cpu.then_some(1.0)).map(|each| each * amount)
}
