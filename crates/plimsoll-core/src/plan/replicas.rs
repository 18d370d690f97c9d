//! Sizes of a measured workload as supply units.

use rayon::prelude::*;

use super::load::Load;
use super::supply_unit::{SupplyUnit, UnitCapacity};
use super::{DemandUnit, PlanError, PlanWarning, ReplicaChoice, Slowdown};
use crate::model::Runs;
use crate::series::{Kind, Series};
use crate::sizing::judge::{Judge, require_metric};
use crate::sizing::load::{Capacities, Capacity, Curves, DRAWS, Offered};
use crate::sizing::space::{Candidate, Space};
use crate::sizing::{Bound, Setting, Size, SizingError, is_offered_rate_name};
use crate::units::{Dimension, Resource, Unit, canonical_name, rate_period, readable, show_duration};
use crate::{Value, Warning};

/// Every allowed size of replica, with what it carries in a second.
pub(super) struct ReplicaSizes<'a> {
    choice: &'a ReplicaChoice<'a>,
    serves: Option<String>,
    /// The offered rate's position among the inputs, and what sizes carry of it.
    rate: Option<usize>,
    loaded: Option<Capacities<'a>>,
    sizes: Vec<(Candidate, UnitCapacity)>,
    /// With an offered rate, one for each of the sizes.
    capacities: Vec<Capacity>,
    /// What production says of the only size.
    pub(super) slowdown: Option<Slowdown>,
    /// Set when no size meets the targets.
    pub(super) closest: Option<Size>,
}

pub(crate) fn is_rate_name(name: &str) -> bool {
    Resource::of_name(name).is_none()
        && (is_offered_rate_name(name)
            || rate_period(name).is_some()
            || name.split('_').any(|word| ["rate", "offered"].contains(&word)))
}

/// Whether an input is a number that varies.
fn varies(runs: &Runs, input: usize) -> bool {
    let mut numbers = runs.rows.iter().filter_map(|run| run.inputs[input].number());
    numbers.next().is_some_and(|first| numbers.any(|number| number != first))
}

impl ReplicaChoice<'_> {
    fn rate(&self) -> Result<Option<usize>, PlanError> {
        let runs = self.performance.runs();
        let is_given = |name: &String| self.question.given.iter().any(|setting| setting.name == *name);
        let wanted = self.rate_input.as_deref().map(canonical_name);
        let fits = |name: &String| {
            wanted.as_ref().map_or_else(|| is_rate_name(name) && !is_given(name), |wanted| wanted == name)
        };
        let found: Vec<usize> = (0..runs.inputs.len())
            .filter(|&input| fits(&runs.inputs[input]) && varies(runs, input))
            .collect();
        match found[..] {
            // An offered rate that is given is the least that a replica must carry, as it is for a size.
            [] if wanted.is_none() => {
                Ok(Offered::input_of(runs).filter(|&input| is_rate_name(&runs.inputs[input])))
            }
            [input] => Ok(Some(input)),
            _ => Err(PlanError::RateInput(runs.inputs.clone())),
        }
    }

    fn serves(&self, has_rate: bool) -> Result<Option<String>, PlanError> {
        let runs = self.performance.runs();
        if let Some(name) = self.serves.as_deref().map(canonical_name) {
            require_metric(runs, &name)?;
            return Ok(Some(name));
        }
        match runs.metrics.iter().filter(|metric| metric.ends_with("_per_s")).collect::<Vec<_>>()[..] {
            [only] => Ok(Some(only.clone())),
            [] if has_rate && !self.question.targets.is_empty() => Ok(None),
            _ => Err(PlanError::Serves(runs.metrics.clone())),
        }
    }
}

/// Why replicas cannot serve `series`, if they cannot.
pub(super) fn objection(series: &Series) -> Option<PlanError> {
    let is_level = matches!(series.kind, Kind::Level | Kind::Memory);
    let is_amount = (is_level && series.unit.is_some_and(|unit| unit.dimension != Dimension::Seconds))
        || series.met_by().is_some_and(|resource| resource != Resource::Io);
    is_amount.then(|| PlanError::NotARate(series.resource.clone()))
}

impl<'a> ReplicaSizes<'a> {
    pub(super) fn new(choice: &'a ReplicaChoice<'a>) -> Result<Self, PlanError> {
        let (runs, rate) = (choice.performance.runs(), choice.rate()?);
        let serves = choice.serves(rate.is_some())?;
        let offered =
            rate.map(|input| Offered::new(runs, input, serves.as_deref(), &choice.question.targets));
        let loaded = offered
            .transpose()?
            .map(|offered| Capacities::new(&choice.question, choice.performance, offered));
        let mut sizes = Self {
            choice,
            serves,
            rate,
            loaded,
            sizes: Vec::new(),
            capacities: Vec::new(),
            slowdown: None,
            closest: None,
        };
        let space = sizes.space()?;
        if let Some(loaded) = &sizes.loaded {
            let mut all = loaded.rated(&space, space.candidates()?)?;
            let closest = loaded.closest(&space, &all).map(|(size, _)| size);
            all.retain(|(_, capacity)| loaded.is_enough(capacity));
            let slowdown = sizes.compare(&all)?;
            let carry = |capacity: &Capacity| {
                UnitCapacity { typical: capacity.max_rate, outcomes: capacity.outcomes.clone() }
                    .scaled(sizes.utilisation() * slowdown.map_or(1.0, |slowdown| slowdown.correction))
            };
            let carried = all.iter().map(|(size, capacity)| (size.clone(), carry(capacity))).collect();
            (sizes.sizes, sizes.closest, sizes.slowdown) = (carried, closest, slowdown);
            sizes.capacities = all.into_iter().map(|(_, capacity)| capacity).collect();
            return Ok(sizes);
        }
        sizes.compare(&[])?;
        let judge = Judge::new(choice.performance, &space, &choice.question.targets)?;
        let all = judge.judge(space.candidates()?)?;
        let passing: Vec<Candidate> = all
            .iter()
            .filter(|judged| judged.confidence >= choice.question.confidence)
            .map(|judged| judged.candidate.clone())
            .collect();
        let carries =
            sizes.carries_by_throughput(&judge, &passing, sizes.serves.as_deref().unwrap_or_default())?;
        let closest = crate::sizing::evidence::closest_miss(&all, &choice.question.targets)
            .map(|closest| judge.describe(closest));
        (sizes.sizes, sizes.closest) = (passing.into_iter().zip(carries).collect(), closest);
        Ok(sizes)
    }

    /// Compares production, if there is any, with the model of the one size in `rated`.
    fn compare(&self, rated: &[(Candidate, Capacity)]) -> Result<Option<Slowdown>, PlanError> {
        let Some(production) = &self.choice.production else { return Ok(None) };
        let (targets, runs) = (&self.choice.question.targets, self.choice.performance.runs());
        let bounds: Vec<_> = targets.iter().filter(|target| target.bound == Bound::AtMost).collect();
        let seconds = bounds
            .first()
            .and_then(|target| Unit::of_name(&target.metric)?.convert(target.value, Unit::SECONDS));
        let (Some(input), Some(bound), [_], [] | [_]) = (self.rate, seconds, &bounds[..], rated) else {
            return Err(PlanError::NoLatencyCurve);
        };
        let Some((size, capacity)) = rated.first() else { return Ok(None) };
        let offered = Offered::new(runs, input, self.serves.as_deref(), targets)?;
        let own = std::cell::LazyCell::new(|| Curves::fit(runs, &offered, DRAWS));
        let curves = self.loaded.as_ref().and_then(Capacities::curves).unwrap_or_else(|| &own);
        let typical = curves.typical_latency(&size.point);
        Ok(Slowdown::of(production, |rate| bound * typical(rate), bound, capacity.max_rate))
    }

    fn utilisation(&self) -> f64 {
        self.choice.max_utilisation.unwrap_or(1.0)
    }

    fn carries_by_throughput(
        &self,
        judge: &Judge<'_>,
        sizes: &[Candidate],
        serves: &str,
    ) -> Result<Vec<UnitCapacity>, SizingError> {
        let points: Vec<Vec<Value>> = sizes.iter().map(|size| size.point.clone()).collect();
        let utilisation = self.utilisation();
        Ok(judge
            .estimate(serves, &points)?
            .par_iter()
            .map(|estimate| UnitCapacity::of_run(estimate, utilisation))
            .collect())
    }

    fn space(&self) -> Result<Space<'_>, SizingError> {
        match &self.loaded {
            Some(loaded) => loaded.space(),
            None => Space::new(&self.choice.question, self.choice.performance.runs()),
        }
    }

    pub(super) fn prices(&self) -> &crate::sizing::Prices {
        &self.choice.question.prices
    }

    pub(super) fn is_priced(&self) -> bool {
        self.choice.question.catalog.is_some() || !self.choice.question.prices.is_default()
    }

    /// The seconds that one of `series`' values is counted over.
    fn period_of(&self, series: &Series) -> f64 {
        match self.choice.demand_unit {
            Some(DemandUnit::PerSecond) => 1.0,
            Some(DemandUnit::PerStep) => series.step.seconds() as f64,
            None if series.kind.is_per_step() => series.step.seconds() as f64,
            None => rate_period(&series.resource).unwrap_or(1.0),
        }
    }

    /// How much of `series`' demand one of the model's units of throughput is.
    fn conversion(&self, series: &Series) -> f64 {
        let offered = self.rate.map(|input| &self.choice.performance.runs().inputs[input]);
        let served = offered.or(self.serves.as_ref()).map_or("", String::as_str);
        let counted = |name: &str| Unit::of_name(name.split_once("_per_")?.0);
        let units = counted(served).zip(series.unit.or_else(|| counted(&series.resource)));
        let size = units.and_then(|(from, to)| from.convert(1.0, to)).unwrap_or(1.0);
        size * self.period_of(series) / rate_period(served).unwrap_or(1.0)
    }

    /// One supply unit per size, in the unit of `series`.
    pub(super) fn supply_units(&self, series: &Series) -> Result<Vec<SupplyUnit>, PlanError> {
        let (space, conversion) = (self.space()?, self.conversion(series));
        let supply_unit = |(size, carry): &(Candidate, UnitCapacity)| SupplyUnit {
            allocation: Some(
                self.loaded
                    .as_ref()
                    .map_or_else(|| space.allocation(size), |loaded| loaded.allocation(&space, size)),
            ),
            machine_type: size.machine.map(|machine| space.machines[machine].name.clone()),
            price: Some(size.cost),
            carries: vec![carry.scaled(conversion)],
        };
        Ok(self.sizes.iter().map(supply_unit).collect())
    }

    /// The hourly price of a replica of another size.
    pub(super) fn price_of(&self, size: &[Setting]) -> Result<f64, PlanError> {
        Ok(self.space()?.existing(&crate::sizing::Existing::Amounts(size.to_vec()), None)?.cost)
    }

    /// Caveats on the supply unit at `index`.
    pub(super) fn warnings(&self, index: usize) -> Result<Vec<Warning>, PlanError> {
        let mut warnings = self.space()?.warnings(Some(&self.sizes[index].0));
        warnings.extend(
            self.loaded
                .iter()
                .flat_map(|loaded| loaded.warnings(&self.sizes[index].0, &self.capacities[index])),
        );
        warnings.extend(match self.slowdown {
            Some(slowdown) => {
                slowdown.is_at_limit.then(|| PlanWarning::ModelOutdated(slowdown.factor).into())
            }
            None => self.choice.production.as_ref().map(|_| PlanWarning::SlowdownUnknown.into()),
        });
        let bounds_latency = self.choice.question.targets.iter().any(|target| target.bound == Bound::AtMost);
        if bounds_latency && self.rate.is_none() && self.choice.max_utilisation.is_none() {
            warnings.push(PlanWarning::LatencyAtOneLoad.into());
        }
        Ok(warnings)
    }

    /// Why the supply unit at `index` was chosen, and what it carries.
    pub(super) fn reason(&self, index: usize) -> String {
        let targets =
            self.choice.question.targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        let typical = readable(self.sizes[index].1.typical);
        let carries = match (&self.rate, &self.serves) {
            (None, Some(serves)) => format!("typically carries {typical} {serves}"),
            _ if targets.is_empty() => {
                format!("carries {typical} a second, the highest rate that it keeps up with")
            }
            _ => format!("carries {typical} a second, the highest rate at which {targets} holds"),
        };
        let meeting = if targets.is_empty() { String::new() } else { format!(" that meet {targets}") };
        let held = self
            .choice
            .max_utilisation
            .map(|share| format!(" at {}% utilisation", readable(100.0 * share)))
            .unwrap_or_default();
        let slower = self.slowdown.filter(|slowdown| slowdown.correction < 1.0).map(|Slowdown { factor, correction, .. }| {
            format!("; that is {correction} of what was measured, since requests take {factor} times as long in production")
        });
        let mut held = held + &slower.unwrap_or_default();
        if self.loaded.as_ref().is_some_and(|loaded| loaded.runs_at(&self.sizes[index].0).is_empty()) {
            held.push_str("; this size was not run, so its rate comes from the sizes around it");
        }
        match self.sizes.len() {
            1 => format!("the only size that will do; one {carries}{held}"),
            count => {
                format!("the cheapest of {count} sizes{meeting}, in whole replicas; one {carries}{held}")
            }
        }
    }

    pub(super) fn assumptions(&self, loads: &[Load]) -> Vec<String> {
        let mut assumptions: Vec<String> = Vec::new();
        for Load { series, .. } in loads {
            let period = self.period_of(series);
            let unit = if series.kind.is_per_step() && period > 1.0 {
                "Demand is taken as a count per step, and divided by the step's seconds to give a rate."
                    .to_owned()
            } else if period > 1.0 {
                format!(
                    "{} is taken as a count per {}, and converted.",
                    series.resource,
                    show_duration(period as i64)
                )
            } else {
                "Demand is taken as a rate per second; for counts per step, pass ‹demand_unit=per-step›."
                    .to_owned()
            };
            if !assumptions.contains(&unit) {
                assumptions.push(unit);
            }
        }
        assumptions.extend([
            "Load divides evenly among replicas, and one size holds for the whole horizon.".to_owned(),
            "The risk covers the forecast, the model's uncertainty and the noise between runs together."
                .to_owned(),
        ]);
        if !self.is_priced() {
            assumptions.push(format!("No prices were given, so {}.", crate::sizing::Prices::default_rule()));
        }
        assumptions
    }
}
