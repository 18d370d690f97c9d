//! From demand to a plan.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::forecasts::{self, LEVEL, LoadForecast};
use super::load::Load;
use super::replicas::{self, ReplicaSizes};
use super::supplier::Supplier;
use super::{Form, Plan, PlanError, PlanSettings, PlanWarning, Pool, ScenarioPlan, Supply};
use crate::Warning;
use crate::forecast::Skipped;
use crate::forecast::many::{gather_warnings, label, separate};
use crate::series::{Demand, Kind, names_remainder};

/// Plans every series that can be planned. One that cannot gets a warning, and does not stop the others.
pub fn plan(demand: &Demand, supply: &Supply<'_>, settings: &PlanSettings) -> Result<Plan, PlanError> {
    let form = match supply {
        Supply::Capacity(_) => Form::Capacity,
        Supply::Nodes(_) => Form::Nodes,
        Supply::Replicas(_) => Form::Replicas,
    };
    let mut plan = Plan {
        form,
        risk: settings.risk,
        horizon: settings.horizon,
        level: LEVEL,
        enough: true,
        closest: None,
        cost: None,
        priced: false,
        series: Vec::new(),
        skipped: Vec::new(),
        pools: Vec::new(),
        assumptions: Vec::new(),
        queue: None,
        slowdown: None,
        scenarios: Vec::new(),
        warnings: Vec::new(),
    };
    let loads = suitable(demand, supply, settings, &mut plan)?;
    let outcomes =
        loads.par_iter().map(|load| forecasts::ahead(load, settings).map(|ahead| (load.clone(), ahead)));
    let (forecast, skipped) = separate(loads.iter().map(|load| &load.series), outcomes.collect())?;
    let (loads, futures): (Vec<Load>, Vec<LoadForecast>) = forecast.into_iter().unzip();
    plan.skipped.extend(skipped);
    let is_said = demand.warnings.iter().any(|warning| warning.code == "scraped_peaks");
    plan.warnings.extend(
        (!is_said
            && settings.given.is_empty()
            && loads.iter().any(|load| load.follows_memory_rule(settings.horizon)))
        .then(|| PlanWarning::ScrapedPeaks.into()),
    );
    let supplier = match supply {
        Supply::Capacity(prices) => Supplier::Capacity(prices),
        Supply::Nodes(choice) => Supplier::Nodes(choice),
        Supply::Replicas(choice) => Supplier::Replicas(Box::new(ReplicaSizes::new(choice)?)),
    };
    let has_amounts = settings.policy.has_amounts() || settings.current.is_some();
    if let Some(other) = loads.iter().find(|load| {
        form == Form::Capacity && has_amounts && load.series.resource != loads[0].series.resource
    }) {
        return Err(PlanError::SeveralResources(
            loads[0].series.resource.clone(),
            other.series.resource.clone(),
        ));
    }
    if let Supplier::Replicas(sizes) = &supplier {
        plan.slowdown = sizes.slowdown;
    }
    plan.assumptions = supplier.assumptions(&loads);
    if let Some(given) = settings.given.first() {
        let shares = given.shares.iter().map(f64::to_string).collect::<Vec<_>>().join(", ");
        plan.assumptions.push(format!("The source is taken as a forecast, with the quantiles {shares}."));
    }
    plan.warnings.extend((settings.risk > 0.5).then(|| PlanWarning::HighRisk.into()));
    plan.warnings.extend(supplier.unused_prices(&loads).into_iter().map(Warning::from));
    let unplanned = Plan { assumptions: Vec::new(), warnings: Vec::new(), ..plan.clone() };
    supplier.plan_pools(&loads, &futures, settings, &mut plan)?;
    let all: Vec<_> = loads.iter().map(|load| &load.series).collect();
    for scenario in &settings.scenarios {
        let shifted = futures.iter().zip(scenario.shifts(&all)?).map(|(future, shift)| future.shifted(shift));
        let (mut other, settings) = (unplanned.clone(), PlanSettings { replay: false, ..settings.clone() });
        supplier.plan_pools(&loads, &shifted.collect::<Vec<_>>(), &settings, &mut other)?;
        plan.scenarios.push(ScenarioPlan { name: scenario.name.clone(), plan: other });
    }
    if let Some(lead_time) = settings.lead_time.filter(|_| plan.enough) {
        if plan.pools.iter().all(|pool| pool.run_out.is_none()) {
            return Err(PlanError::NothingToRunOut);
        }
        plan.warnings
            .extend((lead_time >= settings.horizon).then(|| PlanWarning::LeadTimeBeyondHorizon.into()));
    }
    let is_committed = |pool: &Pool| pool.commitment.is_some();
    if plan.enough && !settings.committed_prices.is_default() && !plan.pools.iter().any(is_committed) {
        return Err(PlanError::CommittedPrice);
    }
    let of_series = loads.iter().zip(futures).flat_map(|(load, future)| {
        let steps = load.series.values.iter().flatten().count();
        let is_beyond = (settings.given.is_empty() && steps as f64 * settings.risk < 1.0)
            .then(|| PlanWarning::RiskBeyondHistory(steps).into());
        future.warnings.into_iter().chain(is_beyond).map(|warning| (label(&load.series), warning))
    });
    let skipped =
        plan.skipped.iter().map(|one| (one.label(), PlanWarning::NotPlanned(one.reason.clone()).into()));
    plan.warnings.splice(..0, gather_warnings(demand, of_series.chain(skipped), &[]));
    let mut seen = std::collections::HashSet::new();
    plan.warnings.retain(|warning| seen.insert(warning.message.clone()));
    Ok(plan)
}

/// The series that this supply can meet, with those of one name together.
fn suitable(
    demand: &Demand,
    supply: &Supply<'_>,
    settings: &PlanSettings,
    plan: &mut Plan,
) -> Result<Vec<Load>, PlanError> {
    let (mut by_name, mut first_objection) = (IndexMap::<&str, Vec<Load>>::new(), None);
    for series in &demand.series {
        let (objection, caveat) = match supply {
            _ if series.kind == Kind::Memory && names_remainder(&series.resource) => {
                (Some(PlanError::Remainder(series.resource.clone())), None)
            }
            Supply::Capacity(_) => (None, None),
            Supply::Nodes(choice) => (choice.objection(series), choice.caveat(series)),
            Supply::Replicas(_) => (replicas::objection(series), None),
        };
        plan.warnings.extend(caveat.map(Warning::from));
        match &objection {
            Some(reason) => plan.skipped.push(Skipped::new(series, reason)),
            None => by_name.entry(&series.name).or_default().push(Load::new(series.clone(), settings.cover)),
        }
        first_objection = first_objection.or(objection);
    }
    first_objection
        .filter(|_| by_name.is_empty())
        .map_or_else(|| Ok(by_name.into_values().flatten().collect()), Err)
}
