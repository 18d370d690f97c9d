//! Weighing members by their forward errors.

use super::history::History;
use super::members::Example;

/// A member's weight falls with its error to this power: one that is 12% worse than the best counts half.
///
/// Weights fitted freely were measured to do no better, since a few weeks hold few independent errors.
const SHARPNESS: i32 = 6;

/// An example, and what each member said when fitted on earlier steps only.
pub(super) struct Holdout<'a> {
    pub(super) example: &'a Example<'a>,
    pub(super) predictions: Vec<f64>,
}

/// What the ensemble would have said about an example at the time.
pub(super) struct Outcome<'a> {
    pub(super) example: &'a Example<'a>,
    pub(super) value: f64,
    pub(super) members: Disagreement,
}

/// How far apart the members are on one case.
#[derive(Clone, Copy)]
pub(super) struct Disagreement {
    pub(super) range: (f64, f64),
    /// Their weighted mean distance from the ensemble.
    pub(super) distance: f64,
}

impl Disagreement {
    pub(super) fn of(weights: &[f64], predictions: &[f64]) -> Self {
        let mixed = mix(weights, predictions);
        let distance =
            weights.iter().zip(predictions).map(|(weight, value)| weight * (value - mixed).abs()).sum();
        Self { range: plimsoll_learn::stats::range(predictions), distance }
    }
}

/// Goes through one knot's holdouts in order of origin, and gives their outcomes and the weights after the last.
///
/// Each outcome is weighted only by the errors that were known at its origin, so its own error is an honest one.
pub(super) fn replay<'a>(
    history: &History,
    holdouts: &[&Holdout<'a>],
    priors: &[f64],
) -> (Vec<Outcome<'a>>, Vec<f64>) {
    let mut errors = vec![0.0; priors.len()];
    let mut by_target = holdouts.to_vec();
    by_target.sort_by_key(|holdout| holdout.example.case.target());
    let mut pending = by_target.into_iter().peekable();
    let mut weights_at = |origin: usize| {
        while let Some(holdout) = pending.next_if(|holdout| holdout.example.case.target() <= origin) {
            let recency = history.recency(holdout.example.case.recent.origin);
            for (error, prediction) in errors.iter_mut().zip(&holdout.predictions) {
                *error += recency * (prediction - holdout.example.actual).abs();
            }
        }
        weights(priors, &errors)
    };
    let outcome = |holdout: &&Holdout<'a>| {
        let weights = weights_at(holdout.example.case.recent.origin);
        let members = Disagreement::of(&weights, &holdout.predictions);
        Outcome { example: holdout.example, value: mix(&weights, &holdout.predictions), members }
    };
    (holdouts.iter().map(outcome).collect(), weights_at(usize::MAX))
}

fn weights(priors: &[f64], errors: &[f64]) -> Vec<f64> {
    let least = errors.iter().copied().fold(f64::INFINITY, f64::min);
    let skill = |error: f64| if error > least { (least / error).powi(SHARPNESS) } else { 1.0 };
    let mut weights: Vec<f64> =
        priors.iter().zip(errors).map(|(prior, &error)| prior * skill(error)).collect();
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    weights
}

/// The weighted mean, written so that members which agree give exactly their value.
pub(super) fn mix(weights: &[f64], predictions: &[f64]) -> f64 {
    let first = predictions[0];
    (first + weights.iter().zip(predictions).map(|(weight, value)| weight * (value - first)).sum::<f64>())
        .max(0.0)
}
