//! Looking the runs over before fitting: which are outliers, and whether logarithms help.

use plimsoll_learn::gp::{self, Belief, GaussianProcess, GpModel};
use plimsoll_learn::stats;

use super::estimator::SearchSpace;
use super::sample::{Configuration, Observation, Sample, thinned};
use super::{Method, Scale};

/// An outlier is off by more than this factor, and by more than this many deviations.
const OUTLIER_FACTOR: f64 = 2.0;
const OUTLIER_DEVIATIONS: f64 = 5.0;
/// A lone one is also this many times further off than nineteen in twenty others. A metric with cliffs all over, as
/// tail latency has under throttling, thus keeps its surprises.
const BEYOND_THE_REST: f64 = 3.0;
/// A lone run this far from what the others say is worth a fit without it.
const SUSPECT_DEVIATIONS: f64 = 2.0;
/// More lone runs than this that fit nothing are a pattern, not accidents.
const MAX_LONE: usize = 3;
/// With fewer configurations, the others cannot outvote one.
const MIN_CONFIGURATIONS: usize = 8;
/// The plain scale must win by this much log density per configuration, since the bottleneck model needs logarithms.
const CLEAR_WIN: f64 = 0.5;
/// The scales are compared on at most this many configurations.
const MAX_COMPARED: usize = 150;

/// A run that was set aside.
pub(super) struct Outlier<'a> {
    pub run: Observation<'a>,
    /// What the other runs suggest there.
    pub expected: f64,
    /// Whether its configuration has no other run.
    pub alone: bool,
}

impl Outlier<'_> {
    fn factor(&self) -> f64 {
        (self.run.value / self.expected).max(self.expected / self.run.value)
    }
}

/// Keeps the outliers of a sample on logarithms out of its fit, and lists them with the most worrying last.
pub(super) fn remove_outliers<'a>(
    sample: &mut Sample<'a>,
    metric: &str,
    space: &SearchSpace,
) -> Vec<Outlier<'a>> {
    let mut outliers: Vec<Outlier> =
        sample.configurations.iter_mut().filter_map(remove_outlying_repeat).collect();
    outliers.sort_by(|a, b| a.factor().total_cmp(&b.factor()));
    // One at a time: the runs beyond a cliff vouch for each other, and together they would all look like outliers.
    for _ in 0..MAX_LONE {
        let Some((index, expected)) = lone_outlier(sample, metric, space) else { break };
        outliers.push(Outlier {
            run: sample.configurations.remove(index).runs[0],
            expected: expected.exp(),
            alone: true,
        });
    }
    outliers
}

/// Pools a configuration without a repeat that lies far from the others, if they agree. It stays among the runs
/// that intervals must hold for, since the others show that such a run can happen at a sound size.
fn remove_outlying_repeat<'a>(configuration: &mut Configuration<'a>) -> Option<Outlier<'a>> {
    let gap = |run: &Observation| (run.value.ln() - configuration.centre).abs();
    let (worst, run) =
        configuration.runs.iter().copied().enumerate().max_by(|a, b| gap(&a.1).total_cmp(&gap(&b.1)))?;
    // A run that outweighs all the others together is much newer than they are, and tells of a change.
    let weight: f64 = configuration.runs.iter().map(|run| run.weight).sum();
    if configuration.runs.len() < 3 || gap(&run) < OUTLIER_FACTOR.ln() || 2.0 * run.weight > weight {
        return None;
    }
    let mut others = configuration.runs.clone();
    others.remove(worst);
    let others = Configuration::new(configuration.point.clone(), others, Scale::Log);
    if gap(&run) < 2.0 * OUTLIER_DEVIATIONS * others.scatter?.sqrt() {
        return None;
    }
    (configuration.centre, configuration.scatter) = (others.centre, others.scatter);
    Some(Outlier { run, expected: configuration.centre.exp(), alone: false })
}

/// The unrepeated configuration that fits worst and what was expected of it, if no model of the others explains it.
fn lone_outlier(sample: &Sample, metric: &str, space: &SearchSpace) -> Option<(usize, f64)> {
    let mut others = sample.all();
    let is_lone = |index: &usize| sample.configurations[*index].runs.len() == 1;
    if others.len() < MIN_CONFIGURATIONS || !others.iter().any(is_lone) || space.settings.cancel.is_set() {
        return None;
    }
    let process = GaussianProcess { trend: true, seed: space.settings.seed };
    let fit = |chosen: &[usize]| {
        let training = sample.pooled(chosen);
        process.fit_with_variances(&training.data, &training.variances).ok()
    };
    let repeat_variance = sample.run_variance(&others).unwrap_or(0.0);
    let deviations = |index: usize, belief: Belief, noise: f64| {
        let Configuration { centre, weight, .. } = sample.configurations[index];
        let miss = (centre - belief.mean).abs();
        if miss > OUTLIER_FACTOR.ln() {
            miss / (belief.variance + noise / weight + repeat_variance).sqrt()
        } else {
            0.0
        }
    };

    let model = fit(&others)?;
    let beliefs = beliefs_without_each(&model, sample, &others);
    let scores = others
        .iter()
        .copied()
        .filter(is_lone)
        .map(|at| (at, deviations(at, beliefs[at], model.noise_variance())));
    let (suspect, _) =
        scores.filter(|pair| pair.1 > SUSPECT_DEVIATIONS).max_by(|a, b| a.1.total_cmp(&b.1))?;

    others.remove(suspect);
    let (model, point) = (fit(&others)?, sample.points(&[suspect]));
    let belief = model.beliefs(&point)[0];
    let misses = others.iter().zip(beliefs_without_each(&model, sample, &others));
    let misses: Vec<f64> =
        misses.map(|(&at, belief)| (sample.configurations[at].centre - belief.mean).abs()).collect();
    let stands_alone = (sample.configurations[suspect].centre - belief.mean).abs()
        > BEYOND_THE_REST * stats::quantile(&misses, 0.95);
    if !stands_alone || deviations(suspect, belief, model.noise_variance()) < OUTLIER_DEVIATIONS {
        return None;
    }
    // A smooth model is also surprised by a corner where another resource starts to bind.
    let bottleneck = space.estimator(Method::Bottleneck, metric, sample);
    let second = bottleneck
        .and_then(|estimator| estimator.fit_to(&estimator.training(sample, &others, space.settings)));
    let explained =
        second.is_ok_and(|second| deviations(suspect, second.beliefs(&point)[0], 0.0) < SUSPECT_DEVIATIONS);
    (!explained).then_some((suspect, belief.mean))
}

/// What a model of the chosen configurations says of each, had it not seen it.
fn beliefs_without_each(model: &GpModel, sample: &Sample, chosen: &[usize]) -> Vec<Belief> {
    // Of a large table the model holds only a sample, so few rows have pulled it their way.
    if chosen.len() > gp::MAX_ROWS { model.beliefs(&sample.points(chosen)) } else { model.leave_one_out() }
}

/// Whether a Gaussian process predicts left-out configurations clearly better without logarithms.
pub(super) fn plain_scale_wins(plain: &Sample, logs: &Sample, seed: u64) -> bool {
    let scores = (held_out_density(plain, seed), held_out_density(logs, seed));
    let enough = plain.configurations.len() >= MIN_CONFIGURATIONS;
    enough && matches!(scores, (Some(plain), Some(logs)) if plain > logs + CLEAR_WIN)
}

/// The mean log density of each configuration's metric, in its own unit, given the others.
fn held_out_density(sample: &Sample, seed: u64) -> Option<f64> {
    let training = sample.pooled(&thinned(sample.all(), MAX_COMPARED, seed));
    let model = GaussianProcess::default().fit_with_variances(&training.data, &training.variances).ok()?;
    let density = |((belief, actual), known): ((Belief, &f64), &f64)| {
        let variance = belief.variance + model.noise_variance() + known;
        let change_of_scale = if sample.scale == Scale::Log { *actual } else { 0.0 };
        -0.5 * (variance.ln() + (actual - belief.mean).powi(2) / variance) - change_of_scale
    };
    let rows = model.leave_one_out().into_iter().zip(&training.data.outputs).zip(&training.variances);
    Some(stats::mean(&rows.map(density).collect::<Vec<_>>()))
}
