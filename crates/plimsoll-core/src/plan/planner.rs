//! From demand to a plan, pool by pool.

use std::collections::BTreeSet;

use super::foresight::{Foresight, LEVEL};
use super::load::Load;
use super::offer::{Carry, Offer};
use super::policy::{Adjustment, amount_of, record};
use super::pool::Decision;
use super::replicas::Fleet;
use super::schedule::Situation;
use super::{Cover, Form, NodeChoice, Plan, PlanError, PlanSettings, PlanWarning, Supply, intake, replay};
use crate::Warning;
use crate::demand::TOTAL;
use crate::series::{Demand, Series};
use crate::sizing::{Price, Prices};

/// A [`Supply`], with the sizes of replica worked out.
enum Supplier<'a> {
    Capacity(&'a Prices),
    Nodes(&'a NodeChoice),
    Replicas(Box<Fleet<'a>>),
}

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
        needed: None,
        warnings: demand.warnings.clone(),
    };
    let loads = intake::suitable(demand, supply, settings, &mut plan)?;
    let (loads, foresights) = intake::foresee(loads, settings, &mut plan)?;
    let supplier = match supply {
        Supply::Capacity(prices) => Supplier::Capacity(prices),
        Supply::Nodes(choice) => Supplier::Nodes(choice),
        Supply::Replicas(choice) => Supplier::Replicas(Box::new(Fleet::new(choice)?)),
    };
    let has_amounts = settings.policy.has_amounts() || settings.current.is_some();
    if let Some(other) = loads.iter().find(|load| {
        form == Form::Capacity && has_amounts && load.series.resource != loads[0].series.resource
    }) {
        let (first, second) = (&loads[0].series.resource, &other.series.resource);
        return Err(PlanError::Flags(format!(
            "one amount cannot mean both {first} and {second}; pick one with --resource"
        )));
    }
    plan.assumptions = supplier.assumptions(&loads);
    plan.warnings.extend((settings.risk > 0.5).then(|| PlanWarning::HighRisk.into()));
    plan.warnings.extend(supplier.unused_prices(&loads).into_iter().map(Warning::from));
    let shares_units = |a: &Load, b: &Load| {
        form == Form::Nodes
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
        supplier.plan_pool(pool, &foresights[first..first + pool.len()], settings, &mut plan)?;
        first += pool.len();
    }
    let pays_for_total = has(true) && (settings.parts_share || !has(false));
    let paid_for = plan.pools.iter().filter(|pool| (pool.name == TOTAL) == pays_for_total);
    plan.cost = paid_for.filter_map(|pool| pool.cost).reduce(|sum, cost| sum + cost);
    plan.priced =
        plan.cost.is_some() && !matches!(&supplier, Supplier::Replicas(fleet) if !fleet.is_priced());
    let mut seen = std::collections::HashSet::new();
    plan.warnings.retain(|warning| seen.insert(warning.message.clone()));
    Ok(plan)
}

/// What a price for one of the series' own units may be called.
fn price_names(series: &Series) -> impl Iterator<Item = String> {
    let with_unit = series.unit.map(|unit| format!("{}_{}", series.resource, unit.symbol.to_lowercase()));
    with_unit.into_iter().chain([series.resource.clone()])
}

impl Supplier<'_> {
    fn assumptions(&self, loads: &[Load]) -> Vec<String> {
        let mut assumptions = match self {
            Self::Capacity(_) => Vec::new(),
            Self::Nodes(_) => {
                vec![
                    "Work packs perfectly, and no task is larger than one node; --spare leaves room."
                        .to_owned(),
                ]
            }
            Self::Replicas(fleet) => fleet.assumptions(loads),
        };
        if loads.iter().any(|load| {
            load.series.queue.is_some() && load.series.unit.is_none() && load.series.resource != "gpu"
        }) {
            assumptions.push(
                "Amounts are in the log's own units. In the Google trace, 1 is the largest machine."
                    .to_owned(),
            );
        }
        if loads.iter().any(|load| load.cover == Cover::Peak && !load.is_fatal) {
            assumptions.push("Demand is each step's peak; --cover mean plans for its mean.".to_owned());
        }
        assumptions
    }

    /// Replicas report their own, as `size` does.
    fn unused_prices(&self, loads: &[Load]) -> Vec<PlanWarning> {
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

    fn offers(&self, loads: &[Load]) -> Result<Vec<Offer>, PlanError> {
        match self {
            Self::Capacity(prices) => Ok(vec![Offer {
                price: price_names(&loads[0].series)
                    .find_map(|name| prices.of(&name))
                    .filter(|_| !prices.is_default()),
                carries: vec![Carry::certain(1.0)],
                ..Offer::default()
            }]),
            Self::Nodes(choice) => choice.offers(loads),
            Self::Replicas(fleet) => fleet.offers(&loads[0].series),
        }
    }

    /// Today's amount, and its price if that is not the offer's.
    fn today(
        &self,
        situation: &Situation<'_>,
        unit: Option<crate::units::Unit>,
    ) -> Result<Option<(f64, Option<f64>)>, PlanError> {
        let Some(today) = &situation.settings.current else {
            let own = situation.loads[0].series.capacity.filter(|_| matches!(self, Self::Capacity(_)));
            return Ok(own.map(|capacity| (capacity, None)));
        };
        let price = match self {
            _ if today.size.is_empty() => None,
            Self::Replicas(fleet) => Some(fleet.price_of(&today.size)?),
            _ => {
                return Err(PlanError::Flags(
                    "--current takes a size only with --model; give just the amount".into(),
                ));
            }
        };
        Ok(Some((amount_of("current", today.amount, unit)?, price)))
    }

    fn plan_pool(
        &self,
        loads: &[Load],
        foresights: &[Foresight],
        settings: &PlanSettings,
        plan: &mut Plan,
    ) -> Result<(), PlanError> {
        let series = &loads[0].series;
        let label = if loads.len() == 1 { loads[0].label() } else { series.name.clone() };
        let unit = series.unit.filter(|_| matches!(self, Self::Capacity(_)));
        let situation = Situation {
            loads,
            needs: foresights.iter().map(|foresight| foresight.need.clone()).collect(),
            now: series.end(),
            horizon: series.step.count_in(settings.horizon),
            settings,
            adjustments: &settings.policy.adjustments(unit)?,
        };
        let offers = self.offers(loads)?;
        let count = offers.len();
        let Some((index, offer, schedule)) = situation.cheapest(offers) else {
            let reason = match self {
                Self::Replicas(_) if count == 0 => "no allowed size meets the targets",
                Self::Replicas(_) => "no allowed size is sure enough to carry any load at this risk",
                _ => "no number of the allowed nodes covers the demand; they must have some of each resource",
            };
            loads.iter().for_each(|load| plan.skip(&load.series, label.clone(), reason.into()));
            plan.enough = false;
            if let Self::Replicas(fleet) = self {
                plan.closest.clone_from(&fleet.closest);
            }
            return Ok(());
        };
        let decision = Decision {
            situation: &situation,
            offer: &offer,
            schedule: &schedule,
            unit,
            today: self.today(&situation, unit)?,
        };
        let mut pool = decision.pool(plan.series.len());
        let size_reason = match self {
            Self::Replicas(fleet) => {
                plan.warnings.extend(fleet.warnings(index)?);
                Some(fleet.reason(index))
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
            let broken = situation.floors(&offer).into_iter().rev().find_map(|floor| match floor {
                Adjustment::Floor { amount, reason, .. } if amount > pool.most => Some(reason),
                _ => None,
            });
            plan.warnings.push(Warning::from(match broken {
                Some(reason) => PlanWarning::BelowFloor { pool: label.clone(), reason },
                None => PlanWarning::RiskUnreachable { pool: label.clone(), shortfall: schedule.shortfall },
            }));
        }
        match settings.replay.then(|| replay::replay(&situation, &offer)).transpose() {
            Ok(replay) => pool.replay = replay,
            Err(reason) => plan.warnings.push(PlanWarning::NoReplay { pool: label, reason }.into()),
        }
        plan.series.extend(
            foresights.iter().enumerate().map(|(index, foresight)| decision.series(index, foresight)),
        );
        plan.pools.push(pool);
        Ok(())
    }
}
