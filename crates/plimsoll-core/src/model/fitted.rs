//! A workload's model: its runs, and what was learned from them about each metric.

use rayon::prelude::*;

use super::caveat::{Caveat, subject};
use super::estimator::SearchSpace;
use super::features::LARGEST;
use super::metric::MetricFit;
use super::range::extrapolations;
use super::sample::Observation;
use super::surface::Surface;
use super::{Estimate, FitReport, FitSettings, ModelError, Runs, Status};
use crate::{Value, Warning};

/// The fewest successful runs that a model can be fitted to.
pub const MIN_RUNS: usize = 5;
/// A fit's time and memory grow with the inputs, and no table of runs can pin down more than this many.
const MAX_INPUTS: usize = 40;
/// However old, a run still says something about sizes that no newer one tried.
const MIN_WEIGHT: f64 = 1e-3;

/// How a workload performs, as learned from its runs.
#[derive(Debug, Clone)]
pub struct Model {
    pub(super) runs: Runs,
    pub(super) warnings: Vec<Warning>,
    /// One for each of the runs' metrics, unless it is [unfitted](Self::unfitted).
    pub(super) surfaces: Vec<Surface>,
}

/// The successful runs that have a metric.
pub(super) fn observations(
    runs: &Runs,
    metric: usize,
    half_life: Option<f64>,
) -> Result<Vec<Observation<'_>>, ModelError> {
    let mut found = Vec::new();
    for run in runs.rows.iter().rev().filter(|run| run.status == Status::Ok) {
        let Some(value) = run.metrics.get(metric).copied().flatten() else { continue };
        let name = &runs.metrics[metric];
        if value.is_nan() || value.abs() > LARGEST {
            return Err(ModelError::MetricOutOfRange { metric: name.clone(), value, limit: LARGEST });
        }
        if run.inputs.len() != runs.inputs.len() {
            return Err(ModelError::IncompleteRun(name.clone()));
        }
        let weight =
            half_life.map_or(1.0, |half_life| (-(found.len() as f64) / half_life).exp2().max(MIN_WEIGHT));
        found.push(Observation { inputs: &run.inputs, value, weight });
    }
    Ok(found)
}

impl Model {
    /// Learns every metric of `runs`. Failed runs are kept as evidence, and teach the metrics nothing.
    pub fn fit(runs: &Runs, settings: &FitSettings) -> Result<Self, ModelError> {
        settings.check_cancel()?;
        let space = SearchSpace::new(settings)?;
        if runs.metrics.is_empty() {
            return Err(ModelError::NoMetric);
        }
        if runs.inputs.len() > MAX_INPUTS {
            return Err(ModelError::TooManyInputs { count: runs.inputs.len(), limit: MAX_INPUTS });
        }
        let fit = |(index, metric): (usize, &String)| {
            let task = MetricFit {
                metric,
                inputs: &runs.inputs,
                runs: observations(runs, index, settings.half_life)?,
                space: &space,
            };
            match task.runs.len() {
                found if found < MIN_RUNS => {
                    Err(ModelError::TooFewRuns { metric: metric.clone(), found, needed: MIN_RUNS })
                }
                _ => task.fit(),
            }
        };
        let results: Vec<_> = runs.metrics.par_iter().enumerate().map(fit).collect();
        let (surfaces, caveats): (Vec<Surface>, Vec<Vec<Caveat>>) =
            results.into_iter().collect::<Result<_, _>>()?;
        Ok(Self {
            runs: runs.clone(),
            warnings: caveats.into_iter().flatten().map(Warning::from).collect(),
            surfaces,
        })
    }

    /// Runs that are too few to fit. It estimates nothing, but curves of latency against load need only its runs.
    pub fn unfitted(runs: &Runs) -> Self {
        Self { runs: runs.clone(), warnings: Vec::new(), surfaces: Vec::new() }
    }

    /// Puts earlier caveats, such as those from reading the runs, before its own.
    #[must_use]
    pub fn with_warnings(mut self, earlier: &[Warning]) -> Self {
        self.warnings = [earlier, &self.warnings].concat();
        self
    }

    /// The runs that it was fitted to, failed ones included.
    pub fn runs(&self) -> &Runs {
        &self.runs
    }

    /// Whether it has been moved to later runs, so that its earlier ones no longer describe it.
    pub fn is_recalibrated(&self) -> bool {
        self.surfaces.iter().any(|surface| !surface.corrections.is_empty())
    }

    /// The caveats of the fit.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Those of its caveats that concern the runs as a whole, or a metric that was asked about.
    pub fn warnings_about(&self, is_asked: impl Fn(&str) -> bool) -> Vec<Warning> {
        let matters =
            |warning: &&Warning| subject(warning, &self.runs.metrics).is_none_or(|metric| is_asked(metric));
        self.warnings.iter().filter(matters).cloned().collect()
    }

    pub(super) fn surface(&self, metric: &str) -> Result<&Surface, ModelError> {
        if self.surfaces.is_empty() {
            let index = self.runs.metrics.iter().take_while(|name| *name != metric).count();
            let found = observations(&self.runs, index, None)?.len();
            return Err(ModelError::TooFewRuns { metric: metric.to_owned(), found, needed: MIN_RUNS });
        }
        let unknown =
            || ModelError::UnknownMetric { name: metric.to_owned(), known: self.runs.metrics.clone() };
        self.surfaces.iter().find(|surface| surface.report.metric == metric).ok_or_else(unknown)
    }

    /// A metric's distribution at each point. A point has a value for each of the runs' inputs, in their order.
    pub fn estimate(&self, metric: &str, points: &[Vec<Value>]) -> Result<Vec<Estimate>, ModelError> {
        self.surface(metric)?.estimate(points)
    }

    /// For each point, the input that the bottleneck model finds to limit a metric most.
    ///
    /// It is `None` where more of no resource would help, and everywhere if the blend has no bottleneck model.
    pub fn binding(&self, metric: &str, points: &[Vec<Value>]) -> Result<Vec<Option<&str>>, ModelError> {
        self.surface(metric)?.binding(points)
    }

    /// A warning for each input that some of the points take outside what was measured.
    pub fn extrapolation(&self, points: &[Vec<Value>]) -> Vec<Warning> {
        extrapolations(&self.runs.ranges(), points).into_iter().map(Warning::from).collect()
    }

    /// A warning, if the runs are known to come from other hardware than this.
    pub fn other_hardware(&self, hardware: &str) -> Option<Warning> {
        let measured = self.runs.hardware.clone().filter(|measured| measured != hardware)?;
        Some(Caveat::OtherHardware { measured, other: hardware.to_owned() }.into())
    }

    /// What was fitted, and how well it predicts runs that it did not see.
    pub fn report(&self) -> FitReport {
        FitReport {
            runs: self.runs.rows.len(),
            failed_runs: self.runs.rows.iter().filter(|run| run.status != Status::Ok).count(),
            hardware: self.runs.hardware.clone(),
            inputs: self.runs.ranges(),
            ignored: Vec::new(),
            metrics: self.surfaces.iter().map(|surface| surface.report.clone()).collect(),
            warnings: self.warnings.clone(),
        }
    }
}
