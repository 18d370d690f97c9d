//! The result of `predict`.

use serde::Serialize;

use super::{Measured, Model, ModelError};
use crate::units::{Resource, Unit};
use crate::{Value, Warning};

/// What a model expects at some points.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Predictions {
    /// The first metric.
    #[serde(flatten)]
    pub first: MetricPredictions,
    /// Any further metrics.
    pub other_metrics: Vec<MetricPredictions>,
    /// The chance that one new run lies in its interval.
    pub level: f64,
    /// The names of the inputs.
    pub inputs: Vec<String>,
    /// Each point's values, in that order.
    pub points: Vec<Vec<Value>>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// One metric at every point.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MetricPredictions {
    /// The metric's name.
    pub metric: String,
    /// One for each point, in order.
    pub predictions: Vec<Prediction>,
}

/// One metric at one point.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The best guess at the typical (median) run.
    pub value: f64,
    /// The interval for one new run starts here.
    pub lower: f64,
    /// The interval for one new run ends here.
    pub upper: f64,
    /// The narrower interval for the typical run, which is what sizing goes by, starts here.
    pub typical_lower: f64,
    /// The interval for the typical run ends here.
    pub typical_upper: f64,
    /// The input that limits the metric most, where the model finds one.
    pub binding: Option<String>,
    /// Whether some input lies outside what was measured.
    pub extrapolated: bool,
}

impl Model {
    /// Predicts the named metrics, or all of them if none is named, with intervals for one new run.
    pub fn predict(
        &self,
        metrics: &[String],
        points: Vec<Vec<Value>>,
        level: f64,
    ) -> Result<Predictions, ModelError> {
        self.require_possible(&points)?;
        let metrics = if metrics.is_empty() { &self.runs.metrics } else { metrics };
        let mut each = metrics.iter().map(|metric| self.predict_metric(metric, &points, level));
        let first = each.next().ok_or(ModelError::NoMetric)??;
        let other_metrics = each.collect::<Result<_, _>>()?;
        let warnings = [
            self.warnings_about(|name| metrics.iter().any(|metric| metric == name)),
            self.extrapolation(&points),
        ]
        .concat();
        Ok(Predictions { first, other_metrics, level, inputs: self.runs.inputs.clone(), points, warnings })
    }

    /// Refuses a negative amount of a resource, or of anything with a unit, unless the runs had such amounts too.
    fn require_possible(&self, points: &[Vec<Value>]) -> Result<(), ModelError> {
        for (input, range) in self.runs.ranges().into_iter().enumerate() {
            let is_amount = Resource::of_name(&range.name).is_some() || Unit::of_name(&range.name).is_some();
            if !is_amount || !matches!(range.measured, Measured::Numbers { low, .. } if low >= 0.0) {
                continue;
            }
            let negative = |(point, row): (&Vec<Value>, usize)| {
                Some((row, point.get(input)?.number().filter(|amount| *amount < 0.0)?))
            };
            if let Some((row, amount)) = points.iter().zip(1..).find_map(negative) {
                return Err(ModelError::NegativeAmount { input: range.name, amount, row });
            }
        }
        Ok(())
    }

    fn predict_metric(
        &self,
        metric: &str,
        points: &[Vec<Value>],
        level: f64,
    ) -> Result<MetricPredictions, ModelError> {
        let (estimates, bindings) = (self.estimate(metric, points)?, self.binding(metric, points)?);
        let (floor, ranges) = (self.runs.floor_of(metric), self.runs.ranges());
        let reach = estimates.first().map_or(0.0, |estimate| estimate.reach(level));
        let mut predictions = Vec::with_capacity(points.len());
        for ((estimate, binding), point) in estimates.iter().zip(bindings).zip(points) {
            let at = |offset: f64| estimate.scale.undo(estimate.centre + offset).clamp(floor, f64::MAX);
            let run_spread = estimate.uncertainty.hypot(estimate.noise);
            predictions.push(Prediction {
                value: at(0.0),
                lower: at(-reach * run_spread),
                upper: at(reach * run_spread),
                typical_lower: at(-reach * estimate.uncertainty),
                typical_upper: at(reach * estimate.uncertainty),
                binding: binding.map(str::to_owned),
                extrapolated: ranges.iter().zip(point).any(|(range, value)| !range.measured.holds(value)),
            });
        }
        Ok(MetricPredictions { metric: metric.to_owned(), predictions })
    }
}
