//! Sizes of a measured workload as supply units.

use rayon::prelude::*;

use super::load::Load;
use super::supply_unit::{SupplyUnit, UnitCapacity};
use super::{DemandUnit, PlanError, PlanWarning, ReplicaChoice};
use crate::model::{Estimate, Runs};
use crate::series::{Kind, Series};
use crate::sizing::judge::{Judge, Judged, require_metric};
use crate::sizing::space::{Candidate, Space};
use crate::sizing::{Axis, Bound, MAX_CANDIDATES, Question, Setting, Size, SizingError, Target};
use crate::units::{Dimension, Resource, Unit, canonical_name, rate_period, readable, show_duration};
use crate::{Value, Warning};

/// A replica keeps up with an offered rate if it serves this share of it. Load generators run a little under their rate.
const KEEPING_UP: f64 = 0.9;

/// Every allowed size of replica, with what it carries in a second.
pub(super) struct ReplicaSizes<'a> {
    choice: &'a ReplicaChoice<'a>,
    /// The user's, with the offered rate pinned so that it is not taken for a choice.
    question: Question,
    serves: Option<String>,
    /// The offered rate's position among the inputs, and the rates to try.
    rate: Option<(usize, Vec<f64>)>,
    sizes: Vec<(Candidate, UnitCapacity)>,
    /// Set when no size meets the targets.
    pub(super) closest: Option<Size>,
}

pub(crate) fn is_rate_name(name: &str) -> bool {
    Resource::of_name(name).is_none()
        && (rate_period(name).is_some() || name.split('_').any(|word| ["rate", "offered"].contains(&word)))
}

/// Whether a column's name says that it is a rate served, and not one offered.
pub fn is_throughput_name(name: &str) -> bool {
    let is_set = |word: &str| ["offered", "target", "rate", "limit", "errors"].contains(&word);
    name.ends_with("_per_s") && !name.split('_').any(is_set)
}

/// The measured range of an input, if it is a number that varies.
fn range_of(runs: &Runs, input: usize) -> Option<(f64, f64)> {
    let (low, high) = plimsoll_learn::stats::range(
        &runs.rows.iter().filter_map(|run| run.inputs[input].number()).collect::<Vec<_>>(),
    );
    (low < high).then_some((low, high))
}

impl ReplicaChoice<'_> {
    fn rate(&self) -> Result<Option<(usize, Vec<f64>)>, PlanError> {
        let runs = self.performance.runs();
        let is_given = |name: &String| self.question.given.iter().any(|setting| setting.name == *name);
        let wanted = self.rate_input.as_deref().map(canonical_name);
        let fits = |name: &String| {
            wanted.as_ref().map_or_else(|| is_rate_name(name) && !is_given(name), |wanted| wanted == name)
        };
        let found: Vec<_> = (0..runs.inputs.len())
            .filter(|&input| fits(&runs.inputs[input]))
            .filter_map(|input| Some((input, range_of(runs, input)?)))
            .collect();
        match found[..] {
            [] if wanted.is_none() => Ok(None),
            [(input, (low, high))] => Ok(Some((
                input,
                Axis::spanning(&runs.inputs[input], low, high)
                    .values
                    .iter()
                    .filter_map(Value::number)
                    .collect(),
            ))),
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
        let mut question = choice.question.clone();
        if let Some((input, rates)) = &rate {
            question
                .given
                .push(Setting { name: runs.inputs[*input].clone(), value: Value::Number(rates[0]) });
        }
        let mut sizes = Self {
            serves: choice.serves(rate.is_some())?,
            choice,
            question,
            rate,
            sizes: Vec::new(),
            closest: None,
        };
        let space = Space::new(&sizes.question, runs)?;
        let judge = Judge::new(choice.performance, &space, &sizes.question.targets)?;
        let all = judge.judge(space.candidates()?)?;
        let passing: Vec<Candidate> = all
            .iter()
            .filter(|judged| judged.confidence >= sizes.question.confidence)
            .map(|judged| judged.candidate.clone())
            .collect();
        let carries = match (&sizes.rate, &sizes.serves) {
            (Some((input, rates)), _) => sizes.carries_by_rate(&judge, &passing, *input, rates)?,
            (None, serves) => {
                sizes.carries_by_throughput(&judge, &passing, serves.as_deref().unwrap_or_default())?
            }
        };
        let closest = crate::sizing::evidence::closest_miss(&all, &sizes.question.targets)
            .map(|closest| judge.describe(closest));
        (sizes.sizes, sizes.closest) = (passing.into_iter().zip(carries).collect(), closest);
        Ok(sizes)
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

    fn carries_by_rate(
        &self,
        judge: &Judge<'_>,
        sizes: &[Candidate],
        input: usize,
        rates: &[f64],
    ) -> Result<Vec<UnitCapacity>, SizingError> {
        if sizes.len() * rates.len() > MAX_CANDIDATES {
            return Err(SizingError::TooManyCandidates);
        }
        let at_rate = |size: &Candidate, rate: f64| {
            let mut values = size.values.clone();
            values[input] = Value::Number(rate);
            judge.space.candidate(values, size.machine)
        };
        let loaded = judge
            .judge(sizes.iter().flat_map(|size| rates.iter().map(|&rate| at_rate(size, rate))).collect())?;
        let points: Vec<Vec<Value>> = loaded.iter().map(|judged| judged.candidate.point.clone()).collect();
        let served = self.serves.as_ref().map(|serves| judge.estimate(serves, &points)).transpose()?;
        let holds = |(index, judged): (usize, &Judged)| {
            let rate = rates[index % rates.len()];
            let keeps_up =
                served.as_ref().map_or(1.0, |served| 1.0 - served[index].run_chance_below(KEEPING_UP * rate));
            let in_time: f64 = self
                .question
                .targets
                .iter()
                .zip(&judged.estimates)
                .map(|(target, estimate)| run_chance(target, estimate))
                .product();
            (rate, if judged.candidate.ruled_out_by.is_some() { 0.0 } else { keeps_up * in_time })
        };
        let holding: Vec<(f64, f64)> = loaded.iter().enumerate().map(holds).collect();
        Ok(holding
            .chunks(rates.len())
            .map(|holds| UnitCapacity::of_rates(holds, self.utilisation()))
            .collect())
    }

    fn space(&self) -> Result<Space<'_>, SizingError> {
        Space::new(&self.question, self.choice.performance.runs())
    }

    pub(super) fn prices(&self) -> &crate::sizing::Prices {
        &self.question.prices
    }

    pub(super) fn is_priced(&self) -> bool {
        self.question.catalog.is_some() || !self.question.prices.is_default()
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
        let offered = self.rate.as_ref().map(|(input, _)| &self.choice.performance.runs().inputs[*input]);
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
            allocation: Some(space.allocation(size)),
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
        let bounds_latency = self.question.targets.iter().any(|target| target.bound == Bound::AtMost);
        if bounds_latency && self.rate.is_none() && self.choice.max_utilisation.is_none() {
            warnings.push(PlanWarning::LatencyAtOneLoad.into());
        }
        Ok(warnings)
    }

    /// Why the supply unit at `index` was chosen, and what it carries.
    pub(super) fn reason(&self, index: usize) -> String {
        let targets = self.question.targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        let typical = readable(self.sizes[index].1.typical);
        let carries = match (&self.rate, &self.serves) {
            (None, Some(serves)) => format!("{typical} {serves}"),
            _ if targets.is_empty() => {
                format!("{typical} a second, the highest rate in the measured range that it keeps up with")
            }
            _ => {
                format!("{typical} a second, the highest rate in the measured range at which {targets} holds")
            }
        };
        let meeting = if targets.is_empty() { String::new() } else { format!(" that meet {targets}") };
        let held = self
            .choice
            .max_utilisation
            .map(|share| format!(" at {}% utilisation", readable(100.0 * share)))
            .unwrap_or_default();
        format!("the cheapest of {} sizes{meeting}; one typically carries {carries}{held}", self.sizes.len())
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

/// The chance that one run meets `target`.
fn run_chance(target: &Target, estimate: &Estimate) -> f64 {
    let below = estimate.run_chance_below(target.value);
    if target.bound == Bound::AtMost { below } else { 1.0 - below }
}
