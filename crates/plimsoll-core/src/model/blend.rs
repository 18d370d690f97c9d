//! Weighting methods by their held-out errors, and combining what they say.
//!
//! Caruana, Niculescu-Mizil, Crew and Ksikes, "Ensemble selection from libraries of models", 2004: add whichever
//! method helps most, again and again. Repeating that on resampled configurations and averaging keeps a few lucky
//! ones from deciding the weights.

use plimsoll_learn::gp::Belief;
use plimsoll_learn::random;
use plimsoll_learn::stats::weighted_mean;

const RESAMPLES: u64 = 40;
const PICKS: usize = 6;
/// A method with less weight owes it mostly to luck, and would slow every prediction.
const MIN_WEIGHT: f64 = 0.12;
/// Up to this much weight is shared evenly among the methods that give variances, and none with enough errors.
const MAX_EVENED: f64 = 0.5;
const ENOUGH_ERRORS: f64 = 30.0;

/// One method's held-out errors.
pub(super) struct Residuals {
    /// For each configuration, the held-out error times the configuration's weight.
    pub errors: Vec<f64>,
    pub gives_variances: bool,
}

/// A weight for each method. They add up to one, and some of it is on a method that gives variances, if any does.
pub(super) fn weights(methods: &[Residuals], seed: u64) -> Vec<f64> {
    let mut weights = vec![0.0; methods.len()];
    for resample in 0..RESAMPLES {
        let mut rng = random::stream(seed, resample);
        // Exponential weights are Rubin's Bayesian bootstrap, which leaves no configuration out altogether.
        let counts: Vec<f64> = methods[0].errors.iter().map(|_| -(1.0 - rng.f64()).ln()).collect();
        for method in picks(methods, &counts) {
            weights[method] += 1.0 / (RESAMPLES as usize * PICKS) as f64;
        }
    }
    let stating = (0..methods.len()).filter(|&method| methods[method].gives_variances);
    // A few errors cannot show that one method is right between the runs. Their disagreement there is
    // the model uncertainty.
    let evened = MAX_EVENED * (1.0 - methods[0].errors.len() as f64 / ENOUGH_ERRORS).max(0.0);
    weights.iter_mut().for_each(|weight| *weight *= 1.0 - evened);
    stating.clone().for_each(|method| weights[method] += evened / stating.clone().count() as f64);
    let least = stating.map(|method| weights[method]).fold(0.0, f64::max).min(MIN_WEIGHT);
    weights.iter_mut().filter(|weight| **weight < least).for_each(|weight| *weight = 0.0);
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

fn picks(methods: &[Residuals], counts: &[f64]) -> Vec<usize> {
    let mut sums = vec![0.0; counts.len()];
    let mut picked = Vec::new();
    for pick in 0..PICKS {
        let loss = |method: usize| -> f64 {
            let rows = sums.iter().zip(&methods[method].errors).zip(counts);
            rows.map(|((sum, error), count)| count * f64::abs(sum + error)).sum()
        };
        let allowed = (0..methods.len()).filter(|&method| pick > 0 || methods[method].gives_variances);
        let best = allowed
            .map(|method| (method, loss(method)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map_or(0, |of| of.0);
        sums.iter_mut().zip(&methods[best].errors).for_each(|(sum, error)| *sum += error);
        picked.push(best);
    }
    picked
}

/// What one method says of some points.
pub(super) struct MemberBeliefs {
    pub weight: f64,
    pub gives_variances: bool,
    pub beliefs: Vec<Belief>,
}

/// The weighted mean at each point. Its variance is the methods' own, and how much they disagree.
pub(super) fn combine(members: &[MemberBeliefs]) -> Vec<Belief> {
    let at = |point: usize| {
        let mean = weighted_mean(members.iter().map(|of| (of.beliefs[point].mean, of.weight)));
        let disagreement =
            weighted_mean(members.iter().map(|of| ((of.beliefs[point].mean - mean).powi(2), of.weight)));
        let stated =
            members.iter().filter(|of| of.gives_variances).map(|of| (of.beliefs[point].variance, of.weight));
        // The mean of no variances is NaN, which `max` turns into zero.
        Belief { mean, variance: weighted_mean(stated).max(0.0) + disagreement }
    };
    (0..members.first().map_or(0, |of| of.beliefs.len())).map(at).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_errors_leave_some_weight_with_the_worse_method() {
        let methods =
            |count| [0.1, 0.3].map(|error| Residuals { errors: vec![error; count], gives_variances: true });
        assert!(weights(&methods(10), 0)[1] > 0.15 && weights(&methods(40), 0)[1] == 0.0);
    }

    #[test]
    fn opposite_errors_share_the_weight_and_a_poor_method_gets_none() {
        let method = |error: f64| Residuals { errors: vec![error; 40], gives_variances: true };
        let weights = weights(&[method(0.1), method(-0.1), method(3.0)], 0);
        assert!((weights[0] - 0.5).abs() < 1e-9 && weights[2] == 0.0, "{weights:?}");
    }
}
