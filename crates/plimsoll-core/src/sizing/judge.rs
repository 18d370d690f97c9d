//! Each candidate's chance of meeting the targets.

use super::space::{Candidate, Space};
use super::{Outcome, Size, SizingError, Target};
use crate::Value;
use crate::model::{Estimate, Model, Runs};

/// The level of the interval shown for one run.
const LEVEL: f64 = 0.9;

/// What is believed about a workload: a fitted model, or a search's knowledge so far.
pub trait Performance {
    /// The runs behind the belief, failed ones included.
    fn runs(&self) -> &Runs;

    /// Whether it has been moved away from those runs, so that they no longer describe it.
    fn has_left_its_runs(&self) -> bool {
        false
    }

    /// An estimate of `metric` at each point. A point has a value for each of the runs' inputs.
    fn estimate(&self, metric: &str, points: &[Vec<Value>]) -> Result<Vec<Estimate>, SizingError>;
}

impl Performance for Model {
    fn runs(&self) -> &Runs {
        Model::runs(self)
    }

    fn has_left_its_runs(&self) -> bool {
        self.is_recalibrated()
    }

    fn estimate(&self, metric: &str, points: &[Vec<Value>]) -> Result<Vec<Estimate>, SizingError> {
        Ok(Model::estimate(self, metric, points)?)
    }
}

/// A candidate with what is expected of it.
#[derive(Debug, Clone)]
pub(crate) struct Judged {
    pub(crate) candidate: Candidate,
    /// One per target.
    pub(crate) estimates: Vec<Estimate>,
    pub(crate) confidence: f64,
}

pub(crate) struct Judge<'a> {
    performance: &'a dyn Performance,
    pub(crate) space: &'a Space<'a>,
    pub(super) targets: &'a [Target],
}

/// Fails unless the runs measured `metric`.
pub(crate) fn require_metric(runs: &Runs, metric: &str) -> Result<(), SizingError> {
    if runs.metrics.iter().any(|known| known == metric) {
        return Ok(());
    }
    Err(SizingError::Unknown { kind: "metric", name: metric.to_owned(), known: runs.metrics.clone() })
}

impl<'a> Judge<'a> {
    pub(crate) fn new(
        performance: &'a dyn Performance,
        space: &'a Space<'a>,
        targets: &'a [Target],
    ) -> Result<Self, SizingError> {
        targets.iter().try_for_each(|target| require_metric(performance.runs(), &target.metric))?;
        Ok(Self { performance, space, targets })
    }

    pub(crate) fn estimate(&self, metric: &str, points: &[Vec<Value>]) -> Result<Vec<Estimate>, SizingError> {
        if points.is_empty() { Ok(Vec::new()) } else { self.performance.estimate(metric, points) }
    }

    pub(crate) fn judge(&self, candidates: Vec<Candidate>) -> Result<Vec<Judged>, SizingError> {
        let points: Vec<Vec<Value>> = candidates.iter().map(|candidate| candidate.point.clone()).collect();
        let by_target: Vec<Vec<Estimate>> = self
            .targets
            .iter()
            .map(|target| self.estimate(&target.metric, &points))
            .collect::<Result<_, _>>()?;
        let judged = candidates.into_iter().enumerate().map(|(index, candidate)| {
            let estimates: Vec<Estimate> = by_target.iter().map(|estimates| estimates[index]).collect();
            // Errors in throughput and latency tend to go together, so the product errs on the safe side.
            let chance: f64 = self
                .targets
                .iter()
                .zip(&estimates)
                .map(|(target, estimate)| target.chance(estimate))
                .product();
            let confidence = if candidate.ruled_out_by.is_some() || chance.is_nan() { 0.0 } else { chance };
            Judged { candidate, estimates, confidence }
        });
        Ok(judged.collect())
    }

    pub(crate) fn describe(&self, judged: &Judged) -> Size {
        let outcome = |(target, estimate): (&Target, &Estimate)| {
            let floor = self.performance.runs().floor_of(&target.metric);
            Outcome {
                metric: target.metric.clone(),
                value: estimate.value().max(floor),
                lower: estimate.run_quantile((1.0 - LEVEL) / 2.0).max(floor),
                upper: estimate.run_quantile((1.0 + LEVEL) / 2.0).max(floor),
                confidence: target.chance(estimate),
            }
        };
        Size {
            allocation: self.space.allocation(&judged.candidate),
            machine_type: judged.candidate.machine.map(|machine| self.space.machines[machine].name.clone()),
            cost: judged.candidate.cost,
            confidence: judged.confidence,
            metrics: self.targets.iter().zip(&judged.estimates).map(outcome).collect(),
            ruled_out_by: judged.candidate.ruled_out_by,
        }
    }
}
