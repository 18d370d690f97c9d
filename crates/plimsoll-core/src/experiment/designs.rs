//! The ways to choose sizes.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_learn::gp::{GaussianProcess, GpModel};
use plimsoll_learn::random::stream;
use plimsoll_learn::stats::{correlation, mean};
use plimsoll_learn::{ColumnKind, Dataset, Learner, Matrix};

use super::failures::Failures;
use super::search::rate;
use super::space::{Dimension, Effect, combinations};
use super::{Decision, Experiment, Goal, Point, Record, Role, Search, Space, Step, Stop};
use crate::model::Scale;

/// Without a budget, the most runs that count. Kundu et al. trained on at most 198.
const SEARCH_LENGTH: usize = 20;
const RATE_LENGTH: usize = 30;
const UNCERTAINTY_LENGTH: usize = 30;
const PAPER_LENGTH: usize = 200;
/// A space with few sizes is done once each has had this many runs.
const DEFAULT_REPEATS: usize = 3;
/// The most sizes that are weighed for the next run.
const MAX_CANDIDATES: usize = 600;
/// How far a run informs the sizes around it, as a share of each input's range.
const REACH: f64 = 0.35;
/// Added to each input's correlation, so that one with a peak in the middle is divided in the end.
const MIN_CORRELATION: f64 = 0.05;

/// How sizes are chosen.
#[derive(Debug, Clone, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Design {
    /// Every size, in rounds that are each shuffled.
    Grid {
        /// How many rounds.
        repeats: usize,
    },
    /// Kundu et al. (2012), section 5.1: the corners, an even division, and then finer divisions of
    /// the inputs most correlated with the main metric.
    Paper {
        /// It stops once a model of the earlier sizes predicts the newest with this mean error, as a share.
        error_bound: f64,
    },
    /// The size at and around which a Gaussian process is least sure.
    Uncertainty,
    /// The cheapest size that meets the targets.
    Search(Goal),
    /// The size with the least cost per request, and its highest rate.
    FindRate {
        /// What a run must achieve.
        goal: Goal,
        /// The offered rate's position among the inputs.
        input: usize,
    },
}

impl Design {
    /// The most sizes that it measures when there is no budget.
    pub fn default_length(&self, space: &Space) -> usize {
        match self {
            Self::Grid { repeats } => space.count().saturating_mul(*repeats),
            Self::Paper { .. } => PAPER_LENGTH,
            Self::Uncertainty => space.count().saturating_mul(DEFAULT_REPEATS).min(UNCERTAINTY_LENGTH),
            Self::Search(_) => SEARCH_LENGTH,
            Self::FindRate { .. } => RATE_LENGTH,
        }
    }

    /// The sizes that it measures whatever their results, in order.
    pub fn initial_points(&self, experiment: &Experiment) -> Vec<Point> {
        let (space, seed) = (&experiment.space, experiment.seed);
        match self {
            Self::Grid { repeats } => {
                let everything: Vec<usize> = space.dimensions.iter().map(|each| each.top()).collect();
                (0..*repeats)
                    .flat_map(|round| division(space, &everything, seed.wrapping_add(round as u64)))
                    .collect()
            }
            Self::Paper { .. } => {
                let [mut points, mut even] =
                    [1, 2].map(|parts| division(space, &vec![parts; space.dimensions.len()], seed));
                let corners: BTreeSet<&Point> = points.iter().collect();
                even.retain(|point| !corners.contains(point));
                points.append(&mut even);
                points
            }
            Self::Uncertainty => spread_out(space, seed),
            Self::Search(_) | Self::FindRate { .. } => {
                match self.next(experiment, &[], usize::MAX / 2).step {
                    Step::Run(point, _) => vec![point],
                    Step::Stop(_) => Vec::new(),
                }
            }
        }
    }

    pub(super) fn next(&self, experiment: &Experiment, records: &[Record], left: usize) -> Decision {
        let sample = |point| Step::Run(point, Role::Sample);
        if let Self::FindRate { goal, .. } = self {
            return rate::next(experiment, goal, records, left);
        }
        if let Self::Search(goal) = self {
            let search = Search::new(experiment, goal, records);
            let best = search.incumbent().filter(|_| !records.is_empty()).map(|best| best.point.clone());
            return Decision { step: search.next(left), best };
        }
        let step =
            first_not_run(self.initial_points(experiment), records).map(sample).unwrap_or_else(
                || match self {
                    Self::Paper { error_bound } => subdivide(experiment, records, *error_bound),
                    Self::Uncertainty => sample(least_certain(experiment, records)),
                    _ => Step::Stop(Stop::Complete),
                },
            );
        Decision { step, best: None }
    }
}

fn first_not_run(planned: Vec<Point>, records: &[Record]) -> Option<Point> {
    let mut made = BTreeMap::<&Point, usize>::new();
    for run in records.iter().filter(|run| run.role.is_chosen()) {
        *made.entry(&run.point).or_default() += 1;
    }
    planned
        .into_iter()
        .find(|point| made.get_mut(point).filter(|count| **count > 0).map(|count| *count -= 1).is_none())
}

/// The points that divide each dimension evenly into its number of `parts`, shuffled.
fn division(space: &Space, parts: &[usize], seed: u64) -> Vec<Point> {
    let levels = space.dimensions.iter().zip(parts).map(|(each, &parts)| {
        let parts = if each.effect == Effect::Category { each.top() } else { parts.min(each.top()) };
        (0..=parts).map(|part| part * each.top() / parts.max(1)).collect()
    });
    let mut points = combinations(&levels.collect::<Vec<_>>());
    stream(seed, 0).shuffle(&mut points);
    points
}

/// Enough points to fit a first model: the two extremes, and then each as far as possible from the rest.
fn spread_out(space: &Space, seed: u64) -> Vec<Point> {
    let varied = space.dimensions.iter().filter(|each| each.top() > 0).count();
    let mut candidates = space.sample(MAX_CANDIDATES, &mut stream(seed, 0));
    stream(seed, 1).shuffle(&mut candidates);
    let mut points = vec![space.largest(), space.smallest()];
    points.truncate(space.count());
    while points.len() < space.count().min(2 * varied + 3) {
        points.push(farthest(space, &candidates, &points));
    }
    points
}

pub(super) fn farthest(space: &Space, candidates: &[Point], taken: &[Point]) -> Point {
    let room = |point: &Point| {
        taken.iter().map(|other| space.squared_distance(point, other)).fold(f64::INFINITY, f64::min)
    };
    candidates
        .iter()
        .max_by(|one, other| room(one).total_cmp(&room(other)))
        .cloned()
        .unwrap_or_else(|| space.largest())
}

/// Replays the stages from the start. Each sees only the runs of its own grid, so that its choice stands.
fn subdivide(experiment: &Experiment, records: &[Record], error_bound: f64) -> Step {
    let space = &experiment.space;
    let mut parts = vec![2; space.dimensions.len()];
    let mut coarser = division(space, &vec![1; parts.len()], experiment.seed);
    loop {
        let grid = division(space, &parts, experiment.seed);
        if let Some(point) = first_not_run(grid.clone(), records) {
            return Step::Run(point, Role::Sample);
        }
        let mut runs = measured(experiment, records);
        runs.retain(|(point, _)| grid.contains(point));
        // The newest sizes are the test set. One left out of a grid is too easy: it has twins along any input that does not matter.
        let (known, fresh): (Vec<_>, Vec<_>) =
            runs.iter().copied().partition(|(point, _)| coarser.contains(point));
        if !fresh.is_empty()
            && Fit::of(experiment, &known).is_some_and(|fit| fit.error_on(space, &fresh) <= error_bound)
        {
            return Step::Stop(Stop::ErrorBound);
        }
        let claim = |index: usize| {
            let (levels, values): (Vec<f64>, Vec<f64>) =
                runs.iter().map(|(point, value)| (point[index] as f64, *value)).unzip();
            (correlation(&levels, &values).abs() + MIN_CORRELATION) / parts[index] as f64
        };
        let is_divisible = |&index: &usize| {
            space.dimensions[index].effect != Effect::Category && parts[index] < space.dimensions[index].top()
        };
        let Some(chosen) =
            (0..parts.len()).filter(is_divisible).max_by(|&one, &other| claim(one).total_cmp(&claim(other)))
        else {
            return Step::Stop(Stop::Complete);
        };
        parts[chosen] *= 2;
        coarser = grid;
    }
}

/// The main metric of each run that a design chose and that succeeded.
fn measured<'a>(experiment: &Experiment, records: &'a [Record]) -> Vec<(&'a Point, f64)> {
    let chosen = records.iter().filter(|run| run.role.is_chosen());
    chosen.filter_map(|run| Some((&run.point, run.measured(experiment.main_metric())?))).collect()
}

fn least_certain(experiment: &Experiment, records: &[Record]) -> Point {
    let space = &experiment.space;
    let mut random = stream(experiment.seed, records.len() as u64);
    let mut candidates = space.sample(MAX_CANDIDATES, &mut random);
    random.shuffle(&mut candidates);
    // A size that fails adds nothing to the model, and would stay the least certain for ever.
    let failures = Failures::new(space, records);
    let tries = |point: &Point| records.iter().filter(|run| run.counts() && &run.point == point).count();
    let fewest = candidates.iter().filter(|point| failures.chance_of_success(point) > 0.0).map(tries).min();
    // With exact results the model is as sure of the sizes between as of those tried, so new ones go first.
    candidates.retain(|point| {
        fewest.is_none_or(|fewest| tries(point) == fewest && failures.chance_of_success(point) > 0.0)
    });
    let variances: Vec<f64> = match Fit::of(experiment, &measured(experiment, records)) {
        Some(fit) => fit
            .model
            .beliefs(&features(space, candidates.iter()))
            .iter()
            .map(|belief| belief.variance)
            .collect(),
        None => vec![1.0; candidates.len()],
    };
    // The least sure size is nearly always at an edge, where a run informs few others.
    let worth = |(point, variance): (&Point, &f64)| {
        let nearby = |(other, variance): (&Point, &f64)| {
            variance * (-space.squared_distance(point, other) / REACH.powi(2)).exp()
        };
        let informed: f64 = candidates.iter().zip(&variances).map(nearby).sum();
        variance * informed * failures.chance_of_success(point).powi(2)
    };
    let worths = candidates.iter().zip(&variances).map(worth);
    worths
        .zip(&candidates)
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .map_or_else(|| space.largest(), |(_, point)| point.clone())
}

/// A Gaussian process on the main metric.
struct Fit {
    model: GpModel,
    scale: Scale,
}

impl Fit {
    fn of(experiment: &Experiment, runs: &[(&Point, f64)]) -> Option<Self> {
        let space = &experiment.space;
        let scale = if runs.iter().all(|&(_, value)| value > 0.0) { Scale::Log } else { Scale::Linear };
        let outputs = runs.iter().map(|&(_, value)| scale.apply(value)).collect();
        let mut data = Dataset::new(features(space, runs.iter().map(|&(point, _)| point)), outputs).ok()?;
        let kind = |each: &Dimension| {
            if each.effect == Effect::Category {
                ColumnKind::Category(each.top() + 1)
            } else {
                ColumnKind::Number
            }
        };
        data.kinds = space.dimensions.iter().map(kind).collect();
        let model = GaussianProcess { trend: true, seed: experiment.seed }.fit(&data).ok()?;
        Some(Self { model, scale })
    }

    /// The mean error, as a share of the measured value.
    fn error_on(&self, space: &Space, runs: &[(&Point, f64)]) -> f64 {
        let beliefs = self.model.beliefs(&features(space, runs.iter().map(|&(point, _)| point)));
        let errors = beliefs
            .iter()
            .zip(runs)
            .map(|(belief, (_, actual))| (self.scale.undo(belief.mean) / actual - 1.0).abs());
        mean(&errors.collect::<Vec<_>>())
    }
}

fn features<'a>(space: &Space, points: impl Iterator<Item = &'a Point>) -> Matrix {
    let row = |point: &Point| {
        space.dimensions.iter().zip(point).map(|(each, &level)| each.scaled[level]).collect::<Vec<_>>()
    };
    Matrix::from_rows(points.map(row))
}
