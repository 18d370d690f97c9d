//! The search for the cheapest size that meets the targets.
//!
//! Each run goes where the expected saving is greatest: the chance of meeting the targets, times
//! what the size would save over the best so far. The answer must then pass fresh runs of its own.

mod posterior;
mod predictions;
pub(super) mod rate;
mod report;
mod surface;

use std::collections::BTreeMap;

use plimsoll_learn::random::stream;
use predictions::Predictions;
use rayon::prelude::*;

use super::{Experiment, Point, Record, Role, Space, Step, Stop};
use crate::sizing::{Prices, Target};

/// The search ends when no run is expected to save this share of the cost.
const WORTHWHILE_SAVING: f64 = 0.004;
/// Once some size is likely to do, one with less chance than this gets no run, however much it would save.
/// Such chances come from the tails of the prior, which no run has tested.
const LONG_SHOT: f64 = 0.07;
/// How many of a size's runs, and most of them, must meet the targets. The first may have been luck.
const PASSES_TO_CONFIRM: usize = 2;
/// The most runs at one size: enough for a majority, or for the sureness that was asked for.
const MAX_REPEATS: usize = 3;
const MAX_REPEATS_FOR_CONFIDENCE: usize = 7;
/// The last runs of the budget go to confirming a safe size, if none is confirmed yet.
const RESERVED_RUNS: usize = 3;
/// The chance that makes a size safe.
const SAFE: f64 = 0.9;
/// While no size is likely to do, finding any counts as a saving against this multiple of the highest cost.
const COST_OF_NO_ANSWER: f64 = 1.2;
/// What the whole range of an unpriced resource adds to a cost, so that the search does not waste it.
const UNPRICED_SHARE: f64 = 0.03;
/// In a larger space, this many points are drawn at random and then refined.
const MAX_CANDIDATES: usize = 500;
const REFINEMENTS: usize = 4;

/// What a search looks for.
#[derive(Debug, Clone)]
pub struct Goal {
    /// What the size must achieve.
    pub targets: Vec<Target>,
    /// What sizes cost.
    pub prices: Prices,
    /// The least accepted chance that the typical run meets them, beyond the size's own runs having done so.
    pub confidence: Option<f64>,
}

impl Goal {
    /// The price, with a little added for resources that have none. If nothing has, smaller is cheaper.
    fn cost_per_replica(&self, space: &Space, point: &[usize]) -> f64 {
        let (names, mut unpriced, mut is_priced) = (space.names(), 0.0, false);
        for ((name, dimension), &level) in names.iter().zip(&space.dimensions).zip(point) {
            if self.prices.of(name).is_some_and(|price| price > 0.0) {
                is_priced |= dimension.top() > 0;
            } else if dimension.is_resource() {
                unpriced += dimension.distance(0, level);
            }
        }
        let price = self.prices.cost(&names, &space.values(point));
        if is_priced { price * (1.0 + UNPRICED_SHARE * unpriced) } else { 1.0 + unpriced }
    }
}

/// A size, and the evidence for it.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Candidate {
    /// The size.
    pub(super) point: Point,
    /// The chance that its typical run meets every target.
    chance: f64,
    /// How many of its runs met every target.
    passes: usize,
    /// How many did not.
    misses: usize,
    cost: f64,
}

impl Candidate {
    /// Whether its own runs bear it out.
    pub(super) fn is_confirmed(&self) -> bool {
        self.passes >= PASSES_TO_CONFIRM && self.passes > self.misses
    }
}

/// A search, as it stands after some runs.
pub(super) struct Search<'a> {
    space: &'a Space,
    goal: &'a Goal,
    predictions: Predictions<'a>,
    /// Passes and misses at each size tried.
    tallies: BTreeMap<&'a Point, (usize, usize)>,
    candidates: BTreeMap<Point, Candidate>,
}

impl<'a> Search<'a> {
    /// Weighs the runs so far.
    pub(super) fn new(experiment: &'a Experiment, goal: &'a Goal, records: &'a [Record]) -> Self {
        let space = &experiment.space;
        let mut tallies = BTreeMap::<_, (usize, usize)>::new();
        for run in records.iter().filter(|run| run.counts()) {
            let value = |target: &Target| run.measured(experiment.metric_index(&target.metric)?);
            let passed =
                goal.targets.iter().all(|target| value(target).is_some_and(|value| target.is_met_by(value)));
            let (passes, misses) = tallies.entry(&run.point).or_default();
            *if passed { passes } else { misses } += 1;
        }
        let mut points = space.sample(MAX_CANDIDATES, &mut stream(experiment.seed, records.len() as u64));
        points.extend(tallies.keys().map(|&point| point.clone()).chain([space.smallest(), space.largest()]));
        let predictions = Predictions::new(experiment, goal, records);
        let mut search = Self { space, goal, predictions, tallies, candidates: BTreeMap::new() };
        search.consider(points);
        for _ in 0..REFINEMENTS {
            let leaders =
                [search.incumbent(), search.safe(), search.most_promising().map(|(candidate, _)| candidate)];
            search.consider(
                leaders.into_iter().flatten().flat_map(|leader| neighbours(space, &leader.point)).collect(),
            );
        }
        search
    }

    fn consider(&mut self, mut points: Vec<Point>) {
        points.retain(|point| !self.candidates.contains_key(point));
        points.sort_unstable();
        points.dedup();
        let judge = |point: Point| {
            let (passes, misses) = self.tallies.get(&point).copied().unwrap_or_default();
            let (chance, cost) =
                (self.predictions.chance(&point), self.goal.cost_per_replica(self.space, &point));
            (point.clone(), Candidate { point, chance, passes, misses, cost })
        };
        let judged: Vec<_> = points.into_par_iter().map(judge).collect();
        self.candidates.extend(judged);
    }

    fn cheapest(&self, is_allowed: impl Fn(&Candidate) -> bool) -> Option<&Candidate> {
        let allowed = self.candidates.values().filter(|candidate| is_allowed(candidate));
        allowed.min_by(|one, other| one.cost.total_cmp(&other.cost).then(other.chance.total_cmp(&one.chance)))
    }

    fn is_sure_enough(&self, candidate: &Candidate) -> bool {
        let never_missed = candidate.is_confirmed() && candidate.misses == 0 && candidate.chance > 0.0;
        self.goal.confidence.map_or(candidate.chance >= 0.5 || never_missed, |min| candidate.chance >= min)
    }

    /// Whether another run at this size could still make it the answer.
    fn is_open(&self, candidate: &Candidate) -> bool {
        let max = if self.goal.confidence.is_some() { MAX_REPEATS_FOR_CONFIDENCE } else { MAX_REPEATS };
        let is_refuted = candidate.misses >= PASSES_TO_CONFIRM && candidate.misses > candidate.passes;
        candidate.passes + candidate.misses < max && !is_refuted
    }

    /// The size that would be the answer if it passed its remaining runs.
    pub(super) fn incumbent(&self) -> Option<&Candidate> {
        self.cheapest(|each| self.is_sure_enough(each) && (each.is_confirmed() || self.is_open(each)))
    }

    /// The cheapest size that is very likely to do, confirmed or not.
    pub(super) fn safe(&self) -> Option<&Candidate> {
        self.cheapest(|each| {
            self.is_sure_enough(each) && each.chance >= SAFE && (each.is_confirmed() || self.is_open(each))
        })
    }

    fn confirmed(&self) -> Option<&Candidate> {
        self.cheapest(|each| self.is_sure_enough(each) && each.is_confirmed())
    }

    /// The cheapest confirmed size or, if the budget allowed none, the best that can be offered.
    pub(super) fn answer(&self) -> Option<&Candidate> {
        let has_passed = || self.cheapest(|each| self.is_sure_enough(each) && each.passes > each.misses);
        self.confirmed().or_else(|| self.safe()).or_else(has_passed)
    }

    /// The size with the greatest expected saving, and that saving as a share of the cost.
    fn most_promising(&self) -> Option<(&Candidate, f64)> {
        let max_cost = self.candidates.values().map(|each| each.cost).fold(0.0, f64::max);
        let to_beat = self.incumbent().map_or(COST_OF_NO_ANSWER * max_cost, |incumbent| incumbent.cost);
        let open = self.candidates.values().filter(|each| self.is_open(each) && each.cost < to_beat);
        let open = open.filter(|each| each.chance >= LONG_SHOT || to_beat > max_cost);
        let savings = open.map(|each| (each, each.chance * (1.0 - each.cost / to_beat)));
        savings.max_by(|one, other| one.1.total_cmp(&other.1))
    }

    /// What to do with `left` more runs, of which there is at least one.
    pub(super) fn next(&self, left: usize) -> Step {
        let confirm = |candidate: &Candidate| Step::Run(candidate.point.clone(), Role::Confirm);
        if let Some(safe) = self.safe().filter(|_| left <= RESERVED_RUNS && self.confirmed().is_none()) {
            return confirm(safe);
        }
        let can_retry = left > RESERVED_RUNS || self.incumbent().is_none();
        if let Some(point) = self.predictions.failures.worth_retrying().filter(|_| can_retry) {
            return Step::Run(point.clone(), Role::Search);
        }
        let unconfirmed = self.incumbent().filter(|incumbent| !incumbent.is_confirmed());
        let can_explore = unconfirmed.is_none() || left > RESERVED_RUNS;
        let promising =
            self.most_promising().filter(|&(_, saving)| can_explore && saving > WORTHWHILE_SAVING);
        let largest = self.space.largest();
        match (promising, unconfirmed) {
            (Some((candidate, _)), _) => Step::Run(candidate.point.clone(), Role::Search),
            (None, Some(incumbent)) => confirm(incumbent),
            // "No size is enough" should rest on a run, not on a guess.
            _ if self.incumbent().is_none() && !self.tallies.contains_key(&largest) => {
                Step::Run(largest, Role::Search)
            }
            _ => Step::Stop(Stop::NothingToSave),
        }
    }
}

/// The points 1, 2, 4 and so on levels away along one dimension.
fn neighbours(space: &Space, point: &[usize]) -> Vec<Point> {
    let mut found = Vec::new();
    for (index, dimension) in space.dimensions.iter().enumerate() {
        let strides =
            (0..usize::BITS).map(|power| 1 << power).take_while(|&stride| stride <= dimension.top());
        let levels = strides.flat_map(|stride| {
            [point[index].saturating_sub(stride), (point[index] + stride).min(dimension.top())]
        });
        found.extend(levels.map(|level| [&point[..index], &[level], &point[index + 1..]].concat()));
    }
    found
}
