//! What was measured at exactly the size that is asked about.

use std::f64::consts::FRAC_PI_2;

use super::sample::{Sample, point_order};
use super::screen::Outlier;
use super::{Estimate, ModelError};

#[derive(Debug, Clone)]
pub(super) struct Measurement {
    pub point: Vec<f64>,
    pub centre: f64,
    /// The variance and the number of the repeats. An outlier has none.
    pub repeats: Option<(f64, f64)>,
}

/// The configurations that were repeated or whose only run was set aside, in the order of their points.
#[derive(Debug, Clone, Default)]
pub(super) struct Measurements(pub Vec<Measurement>);

impl Measurements {
    pub(super) fn new(sample: &Sample, outliers: &[Outlier]) -> Result<Self, ModelError> {
        let mut all = Vec::new();
        for of in &sample.configurations {
            let count: f64 = of.runs.iter().map(|run| run.weight).sum();
            if let Some(scatter) = of.scatter.filter(|_| count > 1.0) {
                all.push(Measurement {
                    point: of.point.clone(),
                    centre: of.centre,
                    repeats: Some((scatter, count)),
                });
            }
        }
        for Outlier { run, .. } in outliers.iter().filter(|of| of.alone) {
            let point = sample.features.encode(&[run.inputs])?.row(0).to_vec();
            all.push(Measurement { point, centre: sample.scale.apply(run.value), repeats: None });
        }
        all.sort_by(|a, b| point_order(&a.point, &b.point));
        Ok(Self(all))
    }

    /// Moves an estimate towards the repeats at its point, or widens it to reach the outlier there.
    pub(super) fn refine(&self, point: &[f64], estimate: Estimate) -> Estimate {
        let Ok(found) = self.0.binary_search_by(|of| point_order(&of.point, point)) else { return estimate };
        let gap = self.0[found].centre - estimate.centre;
        let Some((scatter, count)) = self.0[found].repeats else {
            return Estimate { uncertainty: estimate.uncertainty.hypot(gap), ..estimate };
        };
        // A median's variance is pi / 2 times a mean's. A few repeats may agree by luck.
        let measured = FRAC_PI_2 * scatter.max(estimate.noise.powi(2)) / count;
        let believed = estimate.uncertainty.powi(2);
        let share = believed / (believed + measured).max(f64::MIN_POSITIVE);
        // The estimate already owes something to these runs, so the two precisions do not add.
        let uncertainty = believed.min(measured).sqrt().hypot((1.0 - share) * share * gap);
        Estimate { centre: estimate.centre + share * gap, uncertainty, ..estimate }
    }
}
