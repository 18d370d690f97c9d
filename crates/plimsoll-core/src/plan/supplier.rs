//! What meets the demand: plain capacity, nodes or replicas.

use std::collections::BTreeSet;

use super::forecasts::LoadForecast;
use super::load::Load;
use super::policy::{Adjustment, amount_of, record};
use super::pool::Decision;
use super::replicas::ReplicaSizes;
use super::schedule::Problem;
use super::supply_unit::{SupplyUnit, UnitCapacity};
use super::{Cover, NodeChoice, Plan, PlanError, PlanSettings, PlanWarning, replay};
use crate::demand::TOTAL;
use crate::forecast::Skipped;
use crate::forecast::many::label;
use crate::series::Series;
use crate::sizing::{Price, Prices};
use crate::{Value, Warning};

/// A [`Supply`](super::Supply), with the sizes of replica worked out.
pub(super) enum Supplier<'a> {
    Capacity(&'a Prices),
    Nodes(&'a NodeChoice),
    Replicas(Box<ReplicaSizes<'a>>),
}

/// What a price for one of the series' own units may be called.
fn price_names(series: &Series) -> impl Iterator<Item = String> {
    let with_unit = series.unit.map(|unit| format!("{}_{}", series.resource, unit.symbol.to_lowercase()));
    with_unit.into_iter().chain([series.resource.clone()])
}

impl Supplier<'_> {
    pub(super) fn assumptions(&self, loads: &[Load]) -> Vec<String> {
        let mut assumptions = match self {
            Self::Capacity(_) => Vec::new(),
            Self::Nodes(_) => {
                vec![
                    "Work packs perfectly, and no task is larger than one node; ‹spare› leaves room."
                        .to_owned(),
                ]
            }
            Self::Replicas(sizes) => sizes.assumptions(loads),
        };
        if loads.iter().any(|load| {
            load.series.queue.is_some() && load.series.unit.is_none() && load.series.resource != "gpu"
        }) {
            assumptions.push(
                "Amounts are in the log's own units. In the Google trace, 1 is the largest machine."
                    .to_owned(),
            );
        }
        if loads.iter().any(|load| load.series.replicas != 1.0) {
            assumptions
                .push("Amounts are one pod's. Costs count all pods, for the time that they run.".to_owned());
        }
        if loads.iter().any(|load| load.cover == Cover::Peak && !load.can_be_killed) {
            assumptions.push("Demand is each step's peak; ‹cover=mean› plans for its mean.".to_owned());
        }
        assumptions
    }

    /// Replicas report their own, as `size` does.
    pub(super) fn unused_prices(&self, loads: &[Load]) -> Vec<PlanWarning> {
        let (prices, names): (_, BTreeSet<String>) = match self {
            Self::Capacity(prices) => {
                (*prices, loads.iter().flat_map(|load| price_names(&load.series)).collect())
            }
            Self::Nodes(NodeChoice::Shape(shape, prices)) => (
                prices,
                shape.iter().map(|setting| setting.name.clone()).chain(["nodes".to_owned()]).collect(),
            ),
            _ => return Vec::new(),
        };
        let names = Vec::from_iter(names);
        let known = names[..names.len().min(10)].join(", ");
        let warning =
            |price: &Price| PlanWarning::UnusedPrice { name: price.name.clone(), known: known.clone() };
        prices.unused(&names).map(warning).collect()
    }

    fn supply_units(&self, loads: &[Load]) -> Result<Vec<SupplyUnit>, PlanError> {
        match self {
            Self::Capacity(prices) => Ok(vec![SupplyUnit {
                price: price_names(&loads[0].series)
                    .find_map(|name| prices.of(&name))
                    .filter(|_| !prices.is_default())
                    .map(|price| price * loads[0].series.replicas),
                carries: vec![UnitCapacity::certain(1.0)],
                ..SupplyUnit::default()
            }]),
            Self::Nodes(choice) => choice.supply_units(loads),
            Self::Replicas(sizes) => sizes.supply_units(&loads[0].series),
        }
    }

    /// Today's amount, and its price if that is not the supply unit's.
    fn today(
        &self,
        problem: &Problem<'_>,
        unit: Option<crate::units::Unit>,
    ) -> Result<Option<(f64, Option<f64>)>, PlanError> {
        let Some(today) = &problem.settings.current else {
            let own = problem.loads[0].series.capacity.filter(|_| matches!(self, Self::Capacity(_)));
            return Ok(own.map(|capacity| (capacity, None)));
        };
        let price = match self {
            _ if today.size.is_empty() => None,
            Self::Replicas(sizes) => Some(sizes.price_of(&today.size)?),
            _ => return Err(PlanError::CurrentSize),
        };
        Ok(Some((amount_of("current", today.amount, unit)?, price)))
    }

    /// The price of `supply_unit` at the `committed` prices, if those name all that the others do.
    fn committed_price(&self, supply_unit: &SupplyUnit, loads: &[Load], committed: &Prices) -> Option<f64> {
        let on_demand = match self {
            _ if committed.is_default() => return None,
            Self::Capacity(_) => return price_names(&loads[0].series).find_map(|name| committed.of(&name)),
            Self::Nodes(NodeChoice::Shape(_, prices)) => prices,
            Self::Nodes(NodeChoice::Catalog(_)) => return None,
            Self::Replicas(sizes) => sizes.prices(),
        };
        let node = matches!(self, Self::Nodes(_)).then(|| ("nodes".to_owned(), Value::Number(1.0)));
        let (names, values): (Vec<String>, Vec<Value>) =
            supply_unit.allocation.clone()?.into_iter().chain(node).unzip();
        let is_alike = names.iter().all(|name| on_demand.of(name).is_some() == committed.of(name).is_some());
        (is_alike && !on_demand.is_default()).then(|| committed.cost(&names, &values))
    }

    pub(super) fn plan_pools(
        &self,
        loads: &[Load],
        futures: &[LoadForecast],
        settings: &PlanSettings,
        plan: &mut Plan,
    ) -> Result<(), PlanError> {
        let shares_units = |a: &Load, b: &Load| {
            matches!(self, Self::Nodes(_))
                && a.series.name == b.series.name
                && a.series.step == b.series.step
                && a.series.end() == b.series.end()
        };
        let has = |is_total: bool| loads.iter().any(|load| (load.series.name == TOTAL) == is_total);
        // What is provided today is provided for the whole, and not for each part again.
        let for_parts =
            PlanSettings { current: settings.current.clone().filter(|_| !has(true)), ..settings.clone() };
        let mut first = 0;
        for pool in loads.chunk_by(shares_units) {
            let settings = if pool[0].series.name == TOTAL { settings } else { &for_parts };
            self.plan_pool(pool, &futures[first..first + pool.len()], settings, plan)?;
            first += pool.len();
        }
        let pays_for_total = has(true) && (settings.parts_share || !has(false));
        let paid_for = plan.pools.iter().filter(|pool| (pool.name == TOTAL) == pays_for_total);
        plan.cost = paid_for.filter_map(|pool| pool.cost).reduce(|sum, cost| sum + cost);
        plan.priced = plan.cost.is_some() && !matches!(self, Self::Replicas(sizes) if !sizes.is_priced());
        Ok(())
    }

    fn plan_pool(
        &self,
        loads: &[Load],
        futures: &[LoadForecast],
        settings: &PlanSettings,
        plan: &mut Plan,
    ) -> Result<(), PlanError> {
        let series = &loads[0].series;
        let label = if loads.len() == 1 { label(series) } else { series.name.clone() };
        let unit = series.unit.filter(|_| matches!(self, Self::Capacity(_)));
        let problem = Problem {
            loads,
            needs: futures.iter().map(|future| future.need.clone()).collect(),
            now: series.end(),
            horizon: series.step.count_in(settings.horizon),
            settings,
            adjustments: &settings.policy.adjustments(unit)?,
        };
        let supply_units = self.supply_units(loads)?;
        let count = supply_units.len();
        let Some((index, supply_unit, schedule)) = problem.cheapest(supply_units) else {
            let reason = match self {
                Self::Replicas(_) if count == 0 => "no allowed size meets the targets",
                Self::Replicas(_) => "no allowed size is sure enough to carry any load at this risk",
                _ => "no number of the allowed nodes covers the demand; they must have some of each resource",
            };
            plan.skipped.extend(loads.iter().map(|load| Skipped::new(&load.series, reason)));
            plan.enough = false;
            if let Self::Replicas(sizes) = self {
                plan.closest.clone_from(&sizes.closest);
            }
            return Ok(());
        };
        let decision = Decision {
            problem: &problem,
            futures,
            supply_unit: &supply_unit,
            schedule: &schedule,
            unit,
            today: self.today(&problem, unit)?,
            committed_price: self.committed_price(&supply_unit, loads, &settings.committed_prices),
        };
        let (mut pool, series) = decision.answer(plan.series.len());
        let size_reason = match self {
            Self::Replicas(sizes) => {
                plan.warnings.extend(sizes.warnings(index)?);
                Some(sizes.reason(index))
            }
            Self::Nodes(NodeChoice::Catalog(_)) => Some(format!(
                "of {count} machine types with whole cores, the one that makes the cheapest plan"
            )),
            _ => None,
        };
        if let Some(reason) = size_reason {
            pool.rules.insert(0, record("size", reason, &[], &schedule.amounts));
        }
        if schedule.misses_risk {
            let broken = problem.floors(&supply_unit).into_iter().rev().find_map(|floor| match floor {
                Adjustment::Floor { amount, reason, .. } if amount > pool.most => Some(reason),
                _ => None,
            });
            plan.warnings.push(Warning::from(match broken {
                Some(reason) => PlanWarning::BelowFloor { pool: label.clone(), reason },
                None => PlanWarning::RiskUnreachable { pool: label.clone(), shortfall: schedule.shortfall },
            }));
        }
        match settings.replay.then(|| replay::replay(&problem, &supply_unit)).transpose() {
            Ok(replay) => pool.replay = replay,
            Err(reason) => plan.warnings.push(PlanWarning::NoReplay { pool: label, reason }.into()),
        }
        plan.series.extend(series);
        plan.pools.push(pool);
        Ok(())
    }
}
