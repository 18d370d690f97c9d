//! The search for the size with the least cost per request, and for the highest rate that it carries.
//!
//! While another size may well be cheaper per request than the leader, the likeliest gets a run just past the rate
//! that it is thought to carry, which places its whole curve. Then the leader is run near its limit, until that is
//! known closely and its own runs bear it out.

mod discount;
mod report;

pub use discount::Generator;
use plimsoll_learn::random::stream;
use plimsoll_learn::stats::{deviation, mean, median, quantile};
use rayon::prelude::*;

use super::{Goal, MAX_CANDIDATES, SAFE};
use crate::Value;
use crate::experiment::{Decision, Experiment, Point, Record, Role, Step, Stop};
use crate::model::{Runs, Status};
use crate::sizing::SizingError;
use crate::sizing::load::{CONFIRMING_RUNS, Curves, DRAWS, Offered};

/// Fewer draws will do for choosing a run than for stating a rate.
const QUICK_DRAWS: usize = 160;
/// Other sizes are tried while one is expected to save this share of the cost per request.
const WORTHWHILE_SAVING: f64 = 0.01;
/// About how closely one run places a size's rate. A size that is known better gains little from another.
const RUN_PRECISION: f64 = 0.04;
/// A size is tried at this quantile of its rate. Too much load shows what it can serve, and too little shows little.
const TRIAL_QUANTILE: f64 = 0.7;
/// The leader is run until its typical rate has a deviation of this share, or it has had so many runs.
const PRECISION: f64 = 0.013;
const ENOUGH_RUNS: usize = 9;
/// A size that is not confirmed after this many is given up.
const MAX_RUNS_AT_A_SIZE: usize = 14;
/// The last runs of the budget go to the leader.
const RESERVED_RUNS: usize = 6;
/// After this many runs of which none held, the most of every resource is tried at the lowest rate.
const RUNS_BEFORE_PROBING: usize = 3;
/// This many misses there show that no size is enough, unless other settings still have this chance.
const MISSES_TO_REFUTE: usize = 2;
const SLIM_CHANCE: f64 = 0.05;

/// After this many failures in a row, a run that must hold shows whether the server still works.
const FAILURES_BEFORE_CONTROL: usize = 3;

fn offered(experiment: &Experiment, runs: &Runs, goal: &Goal) -> Result<Offered, SizingError> {
    Offered::new(runs, experiment.rate_input().unwrap_or_default(), None, &goal.targets)
}

/// A size, and what is believed of it.
struct Contender {
    /// With the lowest rate.
    point: Point,
    values: Vec<Value>,
    cost: f64,
    /// For each draw, the highest rate that the typical run holds at and that can be offered.
    rates: Vec<f64>,
    /// The mean of those per unit of cost.
    worth: f64,
    runs: usize,
    /// The rates at which its runs held.
    held: Vec<f64>,
}

struct RateSearch<'a> {
    experiment: &'a Experiment,
    goal: &'a Goal,
    records: &'a [Record],
    runs: &'a Runs,
    offered: &'a Offered,
    /// The rates, and the levels of the lowest and highest that are worth offering.
    rates: Vec<f64>,
    levels: (usize, usize),
    curves: Curves<'a>,
    contenders: Vec<Contender>,
}

/// What follows `records`, with `left` more runs.
pub(in crate::experiment) fn next(
    experiment: &Experiment,
    goal: &Goal,
    records: &[Record],
    left: usize,
) -> Decision {
    let runs = experiment.runs(records);
    let Ok(offered) = offered(experiment, &runs, goal) else {
        return Decision { step: Step::Stop(Stop::NothingWorks), best: None };
    };
    let decide = |draws| RateSearch::new(experiment, goal, records, (&runs, &offered), draws).decide(left);
    // The answer is stated from the full draws, so only they may end the search.
    Some(decide(QUICK_DRAWS))
        .filter(|quick| matches!(quick.step, Step::Run(..)))
        .unwrap_or_else(|| decide(DRAWS))
}

impl<'a> RateSearch<'a> {
    fn new(
        experiment: &'a Experiment,
        goal: &'a Goal,
        records: &'a [Record],
        (runs, offered): (&'a Runs, &'a Offered),
        draws: usize,
    ) -> Self {
        let space = &experiment.space;
        let rates: Vec<f64> = space.axes()[offered.input].values.iter().filter_map(Value::number).collect();
        let level = |count: usize| count.min(rates.len().saturating_sub(1));
        let lowest = level(rates.partition_point(|&rate| Some(rate) < offered.floor));
        let ceiling = discount::generator_ceiling(experiment, offered, records).unwrap_or(f64::INFINITY);
        let levels = (lowest, rates.partition_point(|&rate| rate <= ceiling).saturating_sub(1).max(lowest));
        let curves = Curves::fit(runs, offered, draws);
        let mut search =
            Self { experiment, goal, records, runs, offered, rates, levels, curves, contenders: Vec::new() };
        let sizes = space
            .pinned(offered.input)
            .sample(MAX_CANDIDATES, &mut stream(experiment.seed, runs.rows.len() as u64));
        let tried = records.iter().map(|run| run.point.clone());
        let mut points: Vec<Point> =
            sizes.into_iter().chain(tried).map(|size| search.at_level(&size, lowest)).collect();
        points.extend(points.iter().map(|point| search.generous(point)).collect::<Vec<_>>());
        points.sort_unstable();
        points.dedup();
        search.contenders = points.into_par_iter().map(|point| search.contender(point)).collect();
        search
    }

    fn contender(&self, point: Point) -> Contender {
        let values = self.experiment.space.values(&point);
        let [low, high] = [self.levels.0, self.levels.1].map(|level| self.rates[level]);
        let usable = |rate: f64| if rate < low { 0.0 } else { rate.min(high) };
        let rates: Vec<f64> = self.curves.typical_rates(&values).into_iter().map(usable).collect();
        let cost = self.goal.cost_per_replica(&self.experiment.space, &point).max(f64::MIN_POSITIVE);
        let own = self.curves.runs_at(&values);
        let held = own.iter().filter(|run| self.offered.holds(run)).map(|run| self.offered.rate(run));
        let held = held.filter(|&rate| rate >= low).collect();
        Contender { worth: mean(&rates) / cost, runs: own.len(), point, values, cost, rates, held }
    }

    /// The same settings with the most of every resource.
    fn generous(&self, point: &[usize]) -> Point {
        let levels = self.experiment.space.dimensions.iter().zip(point).enumerate();
        let raised =
            levels.map(
                |(input, (each, &level))| {
                    if each.is_resource() && input != self.offered.input { each.top() } else { level }
                },
            );
        raised.collect()
    }

    /// The level of the highest rate that is no more than `rate`, within those worth offering.
    fn level(&self, rate: f64) -> usize {
        self.rates.partition_point(|&each| each <= rate).saturating_sub(1).clamp(self.levels.0, self.levels.1)
    }

    fn at_level(&self, size: &[usize], level: usize) -> Point {
        [&size[..self.offered.input], &[level], &size[self.offered.input + 1..]].concat()
    }

    fn run(&self, size: &[usize], level: usize, role: Role) -> Step {
        Step::Run(self.at_level(size, level), role)
    }

    /// The rate that the answer would state for a size, before it is held to what its runs have shown.
    fn assured(&self, size: &Contender) -> f64 {
        let rate = self.curves.assured_rate(&size.values, self.goal.confidence.unwrap_or(SAFE));
        let [low, high] = [self.levels.0, self.levels.1].map(|level| self.rates[level]);
        if rate < low { 0.0 } else { rate.min(high) }
    }

    /// The rate at which a size's runs must hold. A size is never credited with more than one of them held at.
    fn to_confirm(&self, size: &Contender, assured: f64) -> f64 {
        let highest = size.held.iter().copied().fold(0.0, f64::max);
        assured.min(highest).max(self.rates[self.level(assured)])
    }

    fn is_confirmed(&self, size: &Contender) -> bool {
        size.held.len() >= CONFIRMING_RUNS && {
            let assured = self.assured(size);
            let needed = self.to_confirm(size, assured);
            assured > 0.0 && size.held.iter().filter(|&&rate| rate >= needed).count() >= CONFIRMING_RUNS
        }
    }

    fn is_given_up(&self, size: &Contender) -> bool {
        size.runs >= MAX_RUNS_AT_A_SIZE && !self.is_confirmed(size)
    }

    /// Among the sizes that have held and are `allowed`, the one whose assured rate is cheapest.
    fn surest(&self, is_allowed: impl Fn(&Contender) -> bool) -> Option<&Contender> {
        let sizes = self.contenders.iter().filter(|size| !size.held.is_empty() && is_allowed(size));
        let worths =
            sizes.map(|size| (self.assured(size) / size.cost, size)).filter(|(worth, _)| *worth > 0.0);
        worths.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, size)| size)
    }

    /// The best size that is confirmed or, if the budget allowed none, that has held.
    fn answer(&self) -> Option<&Contender> {
        self.surest(|size| self.is_confirmed(size)).or_else(|| self.surest(|_| true))
    }

    fn decide(&self, left: usize) -> Decision {
        let open = self.contenders.iter().filter(|size| size.worth > 0.0 && !self.is_given_up(size));
        let leader = open.max_by(|one, other| one.worth.total_cmp(&other.worth));
        let has_held = self.contenders.iter().any(|size| !size.held.is_empty());
        let step = match leader {
            _ if self.runs.rows.is_empty() && self.records.len() < RUNS_BEFORE_PROBING => self.first_run(),
            Some(leader) if has_held => self.control().unwrap_or_else(|| self.pursue(leader, left)),
            Some(leader) if self.is_promising(leader, left) => self.run_well_within(leader),
            _ if has_held => Step::Stop(Stop::NothingToSave),
            _ => self.probe(),
        };
        Decision { step, best: None }
    }

    /// The middle size, two thirds of the way up the rates by ratio.
    fn first_run(&self) -> Step {
        let middle: Point = self.experiment.space.dimensions.iter().map(|each| each.top() / 2).collect();
        let [low, high] = [self.levels.0, self.levels.1].map(|level| self.rates[level]);
        self.run(&middle, self.level((low * high * high).cbrt()), Role::Search)
    }

    /// Whether, before any run has held, the leader deserves a try.
    fn is_promising(&self, leader: &Contender, left: usize) -> bool {
        let has_worked = self.runs.rows.iter().any(|run| run.status == Status::Ok);
        let tries = if has_worked { RUNS_BEFORE_PROBING } else { RUNS_BEFORE_PROBING - 1 };
        self.runs.rows.len() < tries && median(&leader.rates) > 0.0 && left > 0
    }

    /// A run that should hold, and show the latency that the curve starts from.
    fn run_well_within(&self, leader: &Contender) -> Step {
        let tried = self.contenders.iter().filter(|size| size.runs > 0 && median(&size.rates) > 0.0);
        let size = tried.max_by(|one, other| one.worth.total_cmp(&other.worth)).unwrap_or(leader);
        self.run(&size.point, self.level(quantile(&size.rates, 1.0 - TRIAL_QUANTILE)), Role::Search)
    }

    /// While no run has held, the one most likely to, or the verdict that none will.
    fn probe(&self) -> Step {
        let misses = |size: &Contender| {
            let probes = self.records.iter().filter(|run| run.point == size.point);
            probes.filter(|run| run.counts() || run.role == Role::GeneratorLimit).count()
        };
        let chance = |size: &Contender| {
            size.rates.iter().filter(|&&rate| rate > 0.0).count() as f64 / size.rates.len() as f64
        };
        let largest = || self.contenders.iter().filter(|size| size.point == self.generous(&size.point));
        let is_refuted = largest().any(|size| misses(size) >= MISSES_TO_REFUTE);
        let open = largest()
            .filter(|size| misses(size) < MISSES_TO_REFUTE && (!is_refuted || chance(size) > SLIM_CHANCE));
        match open.max_by(|one, other| chance(one).total_cmp(&chance(other))) {
            Some(size) => Step::Run(size.point.clone(), Role::Search),
            None if self.records.iter().any(Record::has_succeeded) => Step::Stop(Stop::NothingToSave),
            None => Step::Stop(Stop::NothingWorks),
        }
    }

    /// After several failures in a row, the gentlest run that held, to tell overload from an outage.
    fn control(&self) -> Option<Step> {
        let counted: Vec<&Record> = self.records.iter().filter(|run| run.counts()).collect();
        let failed =
            counted.iter().rev().take_while(|run| matches!(run.status, Status::Failed | Status::Timeout));
        let held = counted.iter().zip(&self.runs.rows).filter(|(_, run)| self.offered.holds(run));
        let latency = |run| self.offered.latency(run).unwrap_or(0.0);
        let (gentlest, run) = held.min_by(|one, other| latency(one.1).total_cmp(&latency(other.1)))?;
        // Even that run may have been at the edge, so half its rate is offered.
        let level = self.level(self.offered.rate(run) / 2.0);
        (failed.count() >= FAILURES_BEFORE_CONTROL).then(|| self.run(&gentlest.point, level, Role::Control))
    }

    /// The share of the cost per request that a run at `size` is expected to save.
    fn saving(&self, size: &Contender, leader: &Contender) -> f64 {
        let pairs = size.rates.iter().zip(&leader.rates);
        let gains: Vec<f64> =
            pairs.map(|(own, other)| (own / size.cost - other / leader.cost).max(0.0)).collect();
        let variance = (deviation(&size.rates) / mean(&size.rates)).powi(2);
        mean(&gains) / leader.worth * variance / (variance + RUN_PRECISION.powi(2))
    }

    fn pursue(&self, leader: &Contender, left: usize) -> Step {
        let trial = |size: &Contender| {
            let usable: Vec<f64> = size.rates.iter().copied().filter(|&rate| rate > 0.0).collect();
            // Where a size has shown no more than that it failed, halving finds its rate soonest.
            let share = if size.runs > 0 { 0.5 } else { TRIAL_QUANTILE };
            self.run(&size.point, self.level(quantile(&usable, share)), Role::Search)
        };
        if left > RESERVED_RUNS {
            let rivals = self.contenders.iter().filter(|size| size.worth > 0.0 && size.runs < ENOUGH_RUNS);
            let savings = rivals.map(|size| (self.saving(size, leader), size));
            let best = savings.max_by(|one, other| one.0.total_cmp(&other.0));
            match best.filter(|(saving, _)| *saving > WORTHWHILE_SAVING) {
                _ if leader.runs == 0
                    || deviation(&leader.rates) > 3.0 * RUN_PRECISION * mean(&leader.rates)
                        && leader.runs < CONFIRMING_RUNS =>
                {
                    return trial(leader);
                }
                Some((_, size)) => return trial(size),
                None => {}
            }
        }
        let is_precise =
            deviation(&leader.rates) <= PRECISION * mean(&leader.rates) || leader.runs >= ENOUGH_RUNS;
        let is_settled = is_precise && self.is_confirmed(leader);
        let unsettled = if is_settled || left + leader.held.len() < CONFIRMING_RUNS {
            self.surest(|size| !self.is_given_up(size)).filter(|size| !self.is_confirmed(size))
        } else {
            Some(leader)
        };
        unsettled.map_or(Step::Stop(Stop::NothingToSave), |size| self.confirm(size))
    }

    /// A run between the assured rate and the typical one, which both sharpens the rate and is likely to bear it out.
    fn confirm(&self, size: &Contender) -> Step {
        let (assured, typical) = (self.assured(size), median(&size.rates));
        let share = if self.is_confirmed(size) { 1.0 } else { 0.5 };
        let needed = self.to_confirm(size, assured);
        let lowest = self.rates.partition_point(|&rate| rate < needed).min(self.levels.1);
        let level = self.level(assured + share * (typical - assured).max(0.0));
        self.run(&size.point, level.max(lowest), Role::Confirm)
    }
}
