//! Moving a model to where a few new runs lie, while keeping its shape.

use plimsoll_learn::gp::{Belief, GaussianProcess, GpModel};
use plimsoll_learn::{LearnError, Matrix, stats};

use super::Estimate;
use super::sample::{Sample, Training};

/// A platform that differs by some amount overall is expected to differ by this share of it from size to size.
const UNEVENNESS: f64 = 0.5;
/// This many new sizes reveal about half of how the gaps vary from size to size.
const HALF_SEEN: f64 = 4.0;
/// Among so few runs one slow start would tilt everything, so a gap counts for at most this many usual distances
/// from the median gap.
const FURTHEST: f64 = 4.0;

/// A Gaussian process on the gaps between new runs and what was expected of them.
#[derive(Debug, Clone)]
pub(super) struct Correction {
    pub gaps: GpModel,
    /// The uncertainty that the process, with so few rows, cannot see for itself.
    pub variance: f64,
}

impl Correction {
    /// `expected` has the model's estimate for each configuration of the new runs.
    pub(super) fn new(sample: &Sample, expected: &[Estimate]) -> Result<Self, LearnError> {
        let Training { mut data, mut variances } = sample.pooled(&sample.all());
        for (row, (estimate, actual)) in expected.iter().zip(&sample.configurations).enumerate() {
            data.outputs[row] -= estimate.centre;
            let noise = variances[row].max(estimate.noise.powi(2) / actual.runs.len() as f64);
            variances[row] = noise + estimate.uncertainty.powi(2);
        }
        let (count, shift) = (data.len() as f64, stats::median(&data.outputs));
        let unseen = (UNEVENNESS * shift).powi(2) + stats::median(&variances);
        let unseen =
            unseen / count + stats::deviation(&data.outputs).powi(2) * HALF_SEEN / (count + HALF_SEEN);

        let distances: Vec<f64> = data.outputs.iter().map(|gap| (gap - shift).abs()).collect();
        let limit = FURTHEST * stats::median(&distances).max(stats::median(&variances).sqrt());
        data.outputs.iter_mut().for_each(|gap| *gap = gap.max(shift - limit).min(shift + limit));
        let gaps = GaussianProcess { trend: false, seed: 0 }.fit_with_variances(&data, &variances)?;
        let variance = gaps.noise_variance() + unseen;
        Ok(Self { gaps, variance })
    }

    pub(super) fn apply(&self, points: &Matrix, estimates: &mut [Estimate]) {
        for (estimate, Belief { mean, variance }) in estimates.iter_mut().zip(self.gaps.beliefs(points)) {
            estimate.centre += mean;
            estimate.uncertainty = estimate.uncertainty.hypot((variance + self.variance).sqrt());
        }
    }
}
