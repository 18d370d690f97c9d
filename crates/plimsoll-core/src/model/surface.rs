//! The fitted model of one metric.

use plimsoll_learn::Matrix;
use rayon::prelude::*;

use super::blend::{self, MemberBeliefs};
use super::calibration::Calibration;
use super::correction::Correction;
use super::estimator::Fitted;
use super::features::Features;
use super::measured::Measurements;
use super::{Estimate, MetricReport, ModelError};
use crate::Value;

/// Points are estimated this many at a time, which bounds the memory and shares the work between threads.
const BATCH: usize = 512;

/// One method of a blend.
#[derive(Debug, Clone)]
pub(super) struct Member {
    pub weight: f64,
    pub fitted: Fitted,
}

#[derive(Debug, Clone)]
pub(super) struct Surface {
    pub report: MetricReport,
    pub features: Features,
    pub members: Vec<Member>,
    pub calibration: Calibration,
    pub measurements: Measurements,
    /// Recalibrations, the earliest first.
    pub corrections: Vec<Correction>,
}

impl Surface {
    pub(super) fn estimate(
        &self,
        points: &[impl AsRef<[Value]> + Sync],
    ) -> Result<Vec<Estimate>, ModelError> {
        let batches: Vec<_> = points
            .par_chunks(BATCH)
            .map(|batch| self.estimate_encoded(&self.features.encode(batch)?))
            .collect();
        Ok(batches.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
    }

    pub(super) fn estimate_encoded(&self, points: &Matrix) -> Result<Vec<Estimate>, ModelError> {
        let of_member = |Member { weight, fitted }: &Member| MemberBeliefs {
            weight: *weight,
            gives_variances: fitted.gives_variances(),
            beliefs: fitted.beliefs(points),
        };
        let beliefs = blend::combine(&self.members.iter().map(of_member).collect::<Vec<_>>());
        let estimate =
            |(point, belief)| self.measurements.refine(point, self.calibration.estimate(point, belief));
        let mut estimates: Vec<Estimate> = points.rows().zip(beliefs).map(estimate).collect();
        self.corrections.iter().for_each(|correction| correction.apply(points, &mut estimates));
        if estimates.iter().any(|of| !(of.value().is_finite() && of.uncertainty.is_finite())) {
            return Err(ModelError::TooFar(self.report.metric.clone()));
        }
        Ok(estimates)
    }

    /// For each point, the input that limits the metric most, where the blend has a bottleneck model that finds one.
    pub(super) fn binding(&self, points: &[Vec<Value>]) -> Result<Vec<Option<&str>>, ModelError> {
        let name = |column| self.features.source(column).name.as_str();
        for member in &self.members {
            if let Fitted::Bottleneck(model) = &member.fitted {
                return Ok(model
                    .binding(&self.features.encode(points)?)
                    .into_iter()
                    .map(|of| of.map(name))
                    .collect());
            }
        }
        Ok(vec![None; points.len()])
    }
}
