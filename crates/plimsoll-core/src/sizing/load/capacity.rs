//! The capacity of each allowed size.

use plimsoll_learn::stats::{median, quantile_of_sorted, range, sorted};
use rayon::prelude::*;

use super::{CONFIRMING_RUNS, Curves, DRAWS, Offered};
use crate::model::{Run, Runs, Status};
use crate::sizing::dimension::Origin;
use crate::sizing::judge::Judge;
use crate::sizing::space::{Candidate, Space};
use crate::sizing::{
    Allocation, Axis, MAX_CANDIDATES, Performance, Question, SizeCapacity, SizingError, SizingWarning,
};
use crate::units::{rate_period, tidy};
use crate::{Value, Warning};

/// With more sizes or runs than this, curves are slow to learn, and a fitted model has enough to go on.
const MAX_SIZES_FOR_CURVES: usize = 64;
const MAX_RUNS_FOR_CURVES: usize = 1000;
/// The edges of the slices of the chance that a replica falls short: thin where it is lowest, since plans fail there.
const EDGES: [f64; 10] = [0.0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0];
/// How many rates stand for a fitted model's chances.
const SAMPLES: usize = 2000;
/// Runs are too noisy if, after so many at a size, its assured rate is under this share of its typical one.
const RUNS_TO_JUDGE_NOISE: usize = 5;
const NOISY: f64 = 0.8;

/// What one replica carries.
#[derive(Debug, Clone)]
pub(crate) struct Capacity {
    pub(crate) max_rate: f64,
    /// The 5%, 50% and 95% quantiles of the rate at which the typical run holds.
    pub(super) typical: [f64; 3],
    /// The chance that the typical run holds at `max_rate`.
    pub(super) confidence: f64,
    /// What a replica may turn out to carry, ascending to `max_rate`, each with its chance.
    pub(crate) outcomes: Vec<(f64, f64)>,
    is_noisy: bool,
}

enum Source<'a> {
    Curves(Box<Curves<'a>>),
    Fitted(&'a dyn Performance),
}

/// A question about runs that were made at several rates.
pub(crate) struct Capacities<'a> {
    pub(super) runs: &'a Runs,
    pub(super) offered: Offered,
    /// The user's, with the rate pinned so that it is not taken for a choice.
    pub(super) question: Question,
    /// The rate that was given, or that a target asks for.
    pub(super) required: Option<f64>,
    /// The most that any size is credited with: nothing is claimed beyond what was measured.
    pub(super) ceiling: f64,
    source: Source<'a>,
}

/// Down to three significant digits.
fn round_down(rate: f64) -> f64 {
    let unit = 10f64.powf(rate.log10().floor() - 2.0);
    if rate > 0.0 { tidy(tidy(rate / unit).floor() * unit) } else { 0.0 }
}

/// The first run at each size.
fn first_runs<'a>(runs: &'a Runs, offered: &Offered) -> impl Iterator<Item = &'a Run> {
    let is_new = move |(index, run): &(usize, &Run)| {
        !runs.rows[..*index].iter().any(|earlier| offered.is_at(earlier, &run.inputs))
    };
    runs.rows.iter().enumerate().filter(is_new).map(|(_, run)| run)
}

/// Whether curves are learned from the runs, in place of asking their fitted model.
fn suits_curves(performance: &dyn Performance, offered: &Offered) -> bool {
    performance.runs().rows.len() <= MAX_RUNS_FOR_CURVES
        && first_runs(performance.runs(), offered).count() <= MAX_SIZES_FOR_CURVES
        && !performance.has_left_its_runs()
}

impl<'a> Capacities<'a> {
    /// From a model, whose fit is used only where its runs will not do.
    pub(crate) fn new(question: &Question, performance: &'a dyn Performance, offered: Offered) -> Self {
        let fitted = (!suits_curves(performance, &offered)).then_some(Source::Fitted(performance));
        Self::with_source(question, performance.runs(), offered, fitted)
    }

    /// From runs alone.
    pub(crate) fn of_runs(question: &Question, runs: &'a Runs, offered: Offered) -> Self {
        Self::with_source(question, runs, offered, None)
    }

    /// As [`Self::new`], if an input's name says that it is the offered rate.
    pub(crate) fn find(
        question: &Question,
        performance: &'a dyn Performance,
    ) -> Result<Option<Self>, SizingError> {
        let runs = performance.runs();
        let offered = Offered::input_of(runs).map(|input| Offered::new(runs, input, None, &question.targets));
        Ok(offered.transpose()?.map(|offered| Self::new(question, performance, offered)))
    }

    fn with_source(
        question: &Question,
        runs: &'a Runs,
        offered: Offered,
        source: Option<Source<'a>>,
    ) -> Self {
        let (mut question, name) = (question.clone(), &runs.inputs[offered.input]);
        let given =
            question.given.iter().find(|given| given.name == *name).and_then(|given| given.value.number());
        let allowed = question.vary.iter().find(|axis| axis.name == *name);
        let allowed = allowed.and_then(|axis| axis.values.last()?.number()).unwrap_or(f64::INFINITY);
        let succeeded = || runs.rows.iter().filter(|run| run.status == Status::Ok);
        let lowest = succeeded().map(|run| offered.rate(run)).reduce(f64::min);
        let lowest = lowest.or(runs.rows.first().map(|run| offered.rate(run))).unwrap_or(0.0);
        // A rate that is no number stays in the question, whose space then refuses it.
        let is_text = |value: &Value| value.number().is_none();
        question.given.retain(|given| given.name != *name || is_text(&given.value));
        question.vary.retain(|axis| axis.name != *name || axis.values.iter().any(is_text));
        question.vary.push(Axis { name: name.clone(), values: vec![Value::Number(lowest)] });
        let shown = |run: &Run| {
            let rate = offered.rate(run);
            if offered.holds(run) { rate } else { offered.served(run).map_or(0.0, |served| served.min(rate)) }
        };
        let has_held = runs.rows.iter().any(|run| offered.holds(run));
        let ceiling = if has_held { succeeded().map(shown).fold(0.0, f64::max).min(allowed) } else { 0.0 };
        let source = source.unwrap_or_else(|| Source::Curves(Box::new(Curves::fit(runs, &offered, DRAWS))));
        let required = given.into_iter().chain(offered.floor).reduce(f64::max);
        Self { runs, offered, question, required, ceiling, source }
    }

    pub(crate) fn curves(&self) -> Option<&Curves<'a>> {
        match &self.source {
            Source::Curves(curves) => Some(curves),
            Source::Fitted(_) => None,
        }
    }

    /// The allowed sizes. Where a resource varies over its measured range, they have the amounts that were run.
    ///
    /// Amounts between those help to carry a given rate. Otherwise they could win only by the model's error.
    pub(crate) fn space(&self) -> Result<Space<'_>, SizingError> {
        let mut space = Space::new(&self.question, self.runs)?;
        for (input, dimension) in space.dimensions.iter_mut().enumerate() {
            if dimension.origin == Origin::Measured && self.curves().is_some() && dimension.measured.is_some()
            {
                let succeeded = self.runs.rows.iter().filter(|run| run.status == Status::Ok);
                let between = dimension.values.iter().filter(|_| self.required.is_some());
                let values = succeeded.map(|run| &run.inputs[input]).chain(between);
                let mut amounts = sorted(&values.filter_map(Value::number).collect::<Vec<_>>());
                amounts.dedup();
                dimension.values = amounts.into_iter().map(Value::Number).collect();
            }
        }
        Ok(space)
    }

    /// The capacity of each of `sizes`.
    pub(crate) fn of(&self, space: &Space<'_>, sizes: &[Candidate]) -> Result<Vec<Capacity>, SizingError> {
        let (runs, offered) = (self.runs, &self.offered);
        let bounds = Bounds { runs, offered, ceiling: self.ceiling, confidence: self.question.confidence };
        match &self.source {
            Source::Fitted(performance) => self.fitted(*performance, space, sizes, &bounds),
            Source::Curves(curves) => {
                let confirmed = bounds.confirmed(curves);
                let capacity = |Candidate { point, .. }: &Candidate| {
                    let typical = sorted(&curves.typical_rates(point));
                    let rate = quantile_of_sorted(&typical, 0.5);
                    let distance = |size: &&(f64, f64)| (size.0 / rate).ln().abs();
                    let nearest =
                        confirmed.iter().min_by(|one, other| distance(one).total_cmp(&distance(other)));
                    let by_analogy = nearest.map_or(f64::INFINITY, |(typical, held)| rate * held / typical);
                    bounds.capacity(point, &typical, &curves.run_rates(point), by_analogy)
                };
                Ok(sizes.par_iter().map(capacity).collect())
            }
        }
    }

    fn fitted(
        &self,
        performance: &dyn Performance,
        space: &Space<'_>,
        sizes: &[Candidate],
        bounds: &Bounds<'_>,
    ) -> Result<Vec<Capacity>, SizingError> {
        let (input, rows) = (self.offered.input, &self.runs.rows);
        let (low, high) = range(&rows.iter().map(|run| self.offered.rate(run)).collect::<Vec<_>>());
        let rates = Axis::spanning(&self.runs.inputs[input], low, high).values;
        let rates: Vec<f64> = rates.iter().filter_map(Value::number).collect();
        if sizes.len() * rates.len() > MAX_CANDIDATES {
            return Err(SizingError::TooManyCandidates);
        }
        let served = self.offered.served.map(|(metric, factor)| (&self.runs.metrics[metric], factor));
        let mut targets = self.question.targets.clone();
        targets.retain(|target| served.is_none_or(|(name, _)| *name != target.metric));
        let judge = Judge::new(performance, space, &targets)?;
        let at_rate = |size: &Candidate, rate: f64| {
            let mut values = size.values.clone();
            values[input] = Value::Number(rate);
            space.candidate(values, size.machine)
        };
        let loaded = judge
            .judge(sizes.iter().flat_map(|size| rates.iter().map(|&rate| at_rate(size, rate))).collect())?;
        let points: Vec<Vec<Value>> = loaded.iter().map(|judged| judged.candidate.point.clone()).collect();
        let outputs = served.map(|(name, _)| judge.estimate(name, &points)).transpose()?;
        let chances = |index: usize| {
            let judged = &loaded[index];
            let estimates = targets.iter().zip(&judged.estimates);
            let of_run: f64 = estimates.map(|(target, estimate)| target.run_chance(estimate)).product();
            let enough = Offered::enough_of(rates[index % rates.len()]) / served.map_or(1.0, |pair| pair.1);
            let output = outputs.as_ref().map(|outputs| outputs[index]);
            let of_run = if judged.candidate.ruled_out_by.is_some() { 0.0 } else { of_run };
            [
                judged.confidence * output.map_or(1.0, |output| 1.0 - output.typical_chance_below(enough)),
                of_run * output.map_or(1.0, |output| 1.0 - output.run_chance_below(enough)),
            ]
        };
        let capacity = |(position, size): (usize, &Candidate)| {
            let chances: Vec<[f64; 2]> =
                (0..rates.len()).map(|at| chances(position * rates.len() + at)).collect();
            // A replica is never credited with a rate above one that does not hold.
            let [typical, runs] = [0, 1].map(|kind| {
                let highest = |sample: usize| {
                    let needed = 1.0 - (sample as f64 + 0.5) / SAMPLES as f64;
                    let holding = rates.iter().zip(&chances).take_while(|(_, chance)| chance[kind] >= needed);
                    holding.last().map_or(0.0, |(rate, _)| *rate)
                };
                (0..SAMPLES).map(highest).collect::<Vec<f64>>()
            });
            bounds.capacity(&size.point, &typical, &runs, f64::INFINITY)
        };
        Ok(sizes.iter().enumerate().map(capacity).collect())
    }

    /// Whether a size carries anything, and as much as was asked.
    pub(crate) fn is_enough(&self, capacity: &Capacity) -> bool {
        capacity.max_rate > 0.0 && self.required.is_none_or(|required| capacity.max_rate >= required)
    }

    /// A size as an answer names it: without the rate, and with what was given if nothing was chosen.
    pub(crate) fn allocation(&self, space: &Space<'_>, size: &Candidate) -> Allocation {
        let mut allocation = space.allocation(size);
        allocation.shift_remove(&self.runs.inputs[self.offered.input]);
        if allocation.is_empty() { space.given() } else { allocation }
    }

    pub(crate) fn runs_at(&self, size: &Candidate) -> Vec<&'a Run> {
        self.runs.rows.iter().filter(|run| self.offered.is_at(run, &size.point)).collect()
    }

    pub(super) fn describe(&self, space: &Space<'_>, size: &Candidate, capacity: &Capacity) -> SizeCapacity {
        let (own, max_rate) = (self.runs_at(size), capacity.max_rate);
        let per_hour = max_rate * 3600.0 / rate_period(&self.runs.inputs[self.offered.input]).unwrap_or(1.0);
        let [lower_rate, typical_rate, upper_rate] = capacity.typical.map(round_down);
        SizeCapacity {
            allocation: self.allocation(space, size),
            machine_type: size.machine.map(|machine| space.machines[machine].name.clone()),
            cost: size.cost,
            max_rate,
            typical_rate,
            lower_rate,
            upper_rate,
            cost_per_million: (max_rate > 0.0).then(|| 1e6 * size.cost / per_hour),
            runs: own.len(),
            runs_held: own
                .iter()
                .filter(|run| self.offered.holds(run) && self.offered.rate(run) >= max_rate)
                .count(),
        }
    }

    /// Whether a size held at the highest rate of any run, so that the runs show only that it carries as much.
    pub(super) fn is_at_top(&self, capacity: &Capacity) -> bool {
        let highest = self.runs.rows.iter().map(|run| self.offered.rate(run)).fold(0.0, f64::max);
        capacity.max_rate >= round_down(highest)
    }

    /// Whether most of the runs that fell short at a size did so with no sign of a queue.
    pub(super) fn may_be_generator(&self, size: &Candidate) -> bool {
        let mut short = self.runs_at(size);
        short.retain(|run| run.status == Status::Ok && self.offered.falls_short(run));
        2 * short.iter().filter(|run| self.offered.had_no_queue(run, &self.runs.rows)).count() > short.len()
    }

    /// Caveats on the capacity of the size that was chosen.
    pub(crate) fn warnings(&self, size: &Candidate, capacity: &Capacity) -> Vec<Warning> {
        let (rate, typical) = (capacity.max_rate, capacity.typical[1]);
        let caveats = [
            (capacity.is_noisy, SizingWarning::TooNoisy { rate, typical }),
            (self.is_at_top(capacity) && self.required.is_none(), SizingWarning::TopOfRange(rate)),
            (self.may_be_generator(size), SizingWarning::GeneratorLimit(rate)),
        ];
        caveats.into_iter().filter(|(applies, _)| *applies).map(|(_, caveat)| caveat.into()).collect()
    }
}

/// What turns rates that might hold into a capacity. Unlike a model, it can be shared between threads.
struct Bounds<'a> {
    runs: &'a Runs,
    offered: &'a Offered,
    ceiling: f64,
    confidence: f64,
}

impl Bounds<'_> {
    fn held_at(&self, point: &[Value]) -> Vec<f64> {
        let Self { runs, offered, .. } = self;
        let held = runs.rows.iter().filter(|run| offered.is_at(run, point) && offered.holds(run));
        held.map(|run| offered.rate(run)).collect()
    }

    /// The typical rate of each size at which enough runs held, and the highest at which one did.
    fn confirmed(&self, curves: &Curves<'_>) -> Vec<(f64, f64)> {
        let sizes = first_runs(self.runs, self.offered).map(|run| (&run.inputs, self.held_at(&run.inputs)));
        (sizes.filter(|(_, held)| held.len() >= CONFIRMING_RUNS))
            .map(|(point, held)| (median(&curves.typical_rates(point)), range(&held).1))
            .filter(|(typical, _)| *typical > 0.0)
            .collect()
    }

    /// From the rates at which the typical run might hold, and those at which a new one might, both ascending.
    ///
    /// A size is credited with no more than its runs held at. One with too few may have `by_analogy`: as large a
    /// share of its typical rate as the nearest confirmed size has shown. More would favour sizes for not being run.
    fn capacity(&self, point: &[Value], typical: &[f64], runs: &[f64], by_analogy: f64) -> Capacity {
        let Self { offered, confidence, .. } = *self;
        let own: Vec<&Run> = self.runs.rows.iter().filter(|run| offered.is_at(run, point)).collect();
        let held = self.held_at(point);
        let seen =
            held.iter().copied().fold(if held.len() < CONFIRMING_RUNS { by_analogy } else { 0.0 }, f64::max);
        let assured = quantile_of_sorted(runs, 1.0 - confidence);
        let max_rate = round_down(assured.min(seen).min(self.ceiling));
        let highest = self.runs.rows.iter().map(|run| offered.rate(run)).fold(0.0, f64::max);
        let quantiles = [0.05, 0.5, 0.95].map(|share| quantile_of_sorted(typical, share).min(highest));
        let slice = |edges: &[f64]| {
            let rate = quantile_of_sorted(runs, (1.0 - confidence) * edges[0].midpoint(edges[1]));
            (rate.min(max_rate), (1.0 - confidence) * (edges[1] - edges[0]))
        };
        Capacity {
            max_rate,
            typical: quantiles,
            confidence: typical.iter().filter(|&&rate| rate > 0.0 && rate >= max_rate).count() as f64
                / typical.len() as f64,
            outcomes: EDGES.windows(2).map(slice).chain([(max_rate, confidence)]).collect(),
            is_noisy: own.len() >= RUNS_TO_JUDGE_NOISE
                && quantile_of_sorted(runs, 0.1) < NOISY * quantiles[1],
        }
    }
}

impl Question {
    /// Whether an answer would rest on curves that are learned from the runs, so that the fit's caveats do not apply.
    pub fn ignores_fit(&self, performance: &dyn Performance, rate_input: Option<&str>) -> bool {
        let runs = performance.runs();
        let named = rate_input.and_then(|name| runs.inputs.iter().position(|input| input == name));
        let offered =
            named.or_else(|| Offered::input_of(runs)).map(|input| Offered::new(runs, input, None, &[]));
        offered.and_then(Result::ok).is_some_and(|offered| suits_curves(performance, &offered))
    }
}
