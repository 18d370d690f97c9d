//! What the search believes about every target at every size.

use plimsoll_learn::stats::normal_quantile;

use super::Goal;
use super::posterior::{Posterior, Prediction};
use crate::experiment::failures::Failures;
use crate::experiment::{Experiment, Record};
use crate::model::{Estimate, Scale};
use crate::sizing::{Bound, Target};

/// A run a thousand times off the target says no more than that it is far off.
const MAX_SCORE: f64 = 7.0;
/// A value exactly on the target meets it, as with `errors<=0`, so it must not look like a toss-up.
const SCORE_OF_A_TIE: f64 = 0.05;
/// The uncertainty already allows for an unknown noise, so its tails need to be no heavier than a normal's.
const FREEDOM: f64 = 1e3;
/// Chances nearer than this to 0 or 1 are beyond what the samples can tell.
const NEAR_CERTAINTY: f64 = 1e-3;

/// Turns a metric into a score: zero at its target, and positive where that is met.
struct Scoring<'a> {
    target: &'a Target,
    scale: Scale,
    /// The change on that scale that raises the score by one. Negative where less is better.
    unit: f64,
}

impl<'a> Scoring<'a> {
    fn new(target: &'a Target, values: impl Iterator<Item = f64> + Clone) -> Self {
        let sign = if target.bound == Bound::AtLeast { 1.0 } else { -1.0 };
        if target.value > 0.0 && values.clone().all(|value| value >= 0.0) {
            return Self { target, scale: Scale::Log, unit: sign };
        }
        let gaps = values.map(|value| (value - target.value).abs()).filter(|&gap| gap > 0.0);
        Self { target, scale: Scale::Linear, unit: sign * gaps.reduce(f64::max).unwrap_or(1.0) }
    }

    fn score(&self, value: f64) -> f64 {
        if value == self.target.value {
            return SCORE_OF_A_TIE;
        }
        let score = (self.scale.apply(value) - self.scale.apply(self.target.value)) / self.unit;
        score.clamp(-MAX_SCORE, MAX_SCORE)
    }

    /// The posterior is a mixture, and often skewed. Where it can, the estimate keeps its chance of meeting the target.
    fn estimate(&self, prediction: Prediction) -> Estimate {
        let matching =
            prediction.mean / normal_quantile(prediction.chance.clamp(NEAR_CERTAINTY, 1.0 - NEAR_CERTAINTY));
        let is_telling =
            (NEAR_CERTAINTY..1.0 - NEAR_CERTAINTY).contains(&prediction.chance) && matching > 0.0;
        let uncertainty = if is_telling {
            matching.clamp(prediction.uncertainty / 2.0, prediction.uncertainty * 2.0)
        } else {
            prediction.uncertainty
        };
        Estimate {
            scale: self.scale,
            centre: self.scale.apply(self.target.value) + self.unit * prediction.mean,
            uncertainty: self.unit.abs() * uncertainty,
            noise: self.unit.abs() * prediction.noise,
            freedom: FREEDOM,
        }
    }
}

/// The posteriors of a search, given its runs.
pub(super) struct Predictions<'a> {
    posteriors: Vec<(Scoring<'a>, Posterior<'a>)>,
    pub(super) failures: Failures<'a>,
}

impl<'a> Predictions<'a> {
    pub(super) fn new(experiment: &'a Experiment, goal: &'a Goal, records: &'a [Record]) -> Self {
        let posterior = |target: &'a Target| {
            let metric = experiment.metric_index(&target.metric);
            let runs = records.iter().filter_map(|run| Some((&run.point, run.measured(metric?)?)));
            let scoring = Scoring::new(target, runs.clone().map(|(_, value)| value));
            let scores: Vec<_> = runs.map(|(point, value)| (point, scoring.score(value))).collect();
            (scoring, Posterior::new(&experiment.space, &scores, experiment.seed))
        };
        Self {
            posteriors: goal.targets.iter().map(posterior).collect(),
            failures: Failures::new(&experiment.space, records),
        }
    }

    /// The chance that the typical run at `point` succeeds and meets every target.
    pub(super) fn chance(&self, point: &[usize]) -> f64 {
        let chances = self.posteriors.iter().map(|(_, posterior)| posterior.predict(point).chance);
        self.failures.chance_of_success(point) * chances.product::<f64>()
    }

    /// A target's metric at `point`, should the run succeed.
    pub(super) fn estimate(&self, metric: &str, point: &[usize]) -> Option<Estimate> {
        let (scoring, posterior) =
            self.posteriors.iter().find(|(scoring, _)| scoring.target.metric == metric)?;
        Some(scoring.estimate(posterior.predict(point)))
    }
}
