//! Whether a saved model still holds on new runs, and recalibrating it where it does not.
//!
//! Kundu et al. (2012), section 8, leave ageing and other platforms as future work.

use std::collections::{BTreeMap, HashSet};

use plimsoll_learn::stats;
use serde::Serialize;

use super::calibration::LEVEL;
use super::caveat::Caveat;
use super::correction::Correction;
use super::fitted::observations;
use super::runs::describe;
use super::sample::{Configuration, Sample};
use super::surface::Surface;
use super::{Errors, Estimate, Measured, Model, ModelError, Run, Runs, Status};
use crate::{Value, Warning};

/// Fewer runs can neither show a change nor rule one out.
const MIN_RUNS: usize = 3;
/// A sound model is called drifted about this often.
const FALSE_ALARMS: f64 = 0.01;
/// A model's errors at different sizes are correlated by about this much, so no number of runs makes a trifle count.
const SHARED_ERROR: f64 = 0.1;
/// The share of runs outside their 90% interval that a sound model may have, given the error of its calibration.
const TOLERATED_MISSES: f64 = 0.15;
/// No single run counts for more deviations than this.
const LARGEST_SCORE: f64 = 3.0;
const MAX_REGIONS: usize = 5;

/// The result of `drift`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// Whether every metric that was checked holds, and no size that worked has failed.
    pub holds: bool,
    /// Each metric that the new runs have.
    pub metrics: Vec<MetricDrift>,
    /// Whether a recalibrated model was saved.
    pub recalibrated: bool,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// What new runs say about the model of one metric.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// They lie where it expects them.
    Holds,
    /// They do not, overall or in some region.
    Drifted,
}

/// One metric's new runs beside its model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MetricDrift {
    /// The metric's name.
    pub metric: String,
    /// The conclusion.
    pub verdict: Verdict,
    /// All the new runs.
    #[serde(flatten)]
    pub overall: Comparison,
    /// The model's cross-validated errors when it was fitted.
    pub fitted_error: Errors,
    /// The parts of the inputs' ranges that have drifted, the furthest first.
    pub regions: Vec<DriftRegion>,
}

/// Some new runs beside what was expected of them.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// How many there are.
    pub runs: usize,
    /// Their median gap, in percent of what was expected. It is positive if they are higher.
    pub change: f64,
    /// The model's errors on them.
    pub error: Errors,
    /// The share of them in their 90% interval.
    pub coverage: f64,
}

/// A part of one input's range.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DriftRegion {
    /// A condition, as in `cpu <= 0.5`.
    pub region: String,
    /// The new runs there.
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// A configuration of the new runs, and what the model expected of it.
type Check<'a> = (&'a Configuration<'a>, &'a Estimate);

/// One metric's new runs, with the model's estimate for each configuration.
struct NewRuns<'a> {
    position: usize,
    sample: Sample<'a>,
    expected: Vec<Estimate>,
}

impl Model {
    /// Compares the model with new runs, which must have its inputs in its order.
    pub fn drift(&self, new: &Runs) -> Result<Drift, ModelError> {
        let judge = |of: &NewRuns| judge(&self.surfaces[of.position], &new.inputs, of);
        let metrics: Vec<MetricDrift> = self.by_metric(new)?.iter().map(judge).collect();
        let failures = self.new_failures(new);
        let holds = failures.is_none() && metrics.iter().all(|metric| metric.verdict == Verdict::Holds);

        let mut warnings: Vec<Warning> =
            self.metrics_not_run(new).chain(failures.map(Warning::from)).collect();
        warnings.extend(new.hardware.as_deref().and_then(|hardware| self.other_hardware(hardware)));
        warnings
            .extend(self.extrapolation(&new.rows.iter().map(|run| run.inputs.clone()).collect::<Vec<_>>()));
        Ok(Drift { holds, metrics, recalibrated: false, warnings })
    }

    /// The model with each drifted metric moved to where the new runs lie. It keeps its shape, so a few runs are enough.
    pub fn recalibrated(&self, new: &Runs) -> Result<Self, ModelError> {
        let mut model = self.clone();
        let mut by_metric = self.by_metric(new)?;
        // Where the model holds, a few noisy runs would only move it away from the many behind it.
        by_metric
            .retain(|of| judge(&self.surfaces[of.position], &new.inputs, of).verdict == Verdict::Drifted);
        for NewRuns { position, sample, expected } in by_metric {
            let failure = ModelError::of("a recalibration", &self.runs.metrics[position]);
            let surface = &mut model.surfaces[position];
            surface.corrections.push(Correction::new(&sample, &expected).map_err(failure)?);
        }
        // A label that all the old runs share and all the new ones change names the platform, which has moved.
        for (input, (old, new)) in self.runs.ranges().iter().zip(new.ranges()).enumerate() {
            if let (Measured::Categories { categories }, true) = (&new.measured, old.measured.is_constant())
                && let (1, Some(label)) = (categories.len(), categories.first())
            {
                model.runs.rows.iter_mut().for_each(|run| run.inputs[input] = Value::Text(label.clone()));
            }
        }
        model.warnings.extend(self.metrics_not_run(new));
        model.runs.append(new)?;
        Ok(model)
    }

    fn by_metric<'a>(&self, new: &'a Runs) -> Result<Vec<NewRuns<'a>>, ModelError> {
        self.runs.require_inputs_of(new)?;
        // Failures at sizes that worked are a verdict by themselves, however few runs are left.
        let has_failed = self.new_failures(new).is_some();
        let mut by_metric = Vec::new();
        for (position, surface) in self.surfaces.iter().enumerate() {
            let metric = &surface.report.metric;
            let Some(column) = new.metrics.iter().position(|name| name == metric) else { continue };
            let runs = observations(new, column, None)?;
            if runs.len() < MIN_RUNS {
                if has_failed {
                    continue;
                }
                return Err(ModelError::TooFewRuns {
                    metric: metric.clone(),
                    found: runs.len(),
                    needed: MIN_RUNS,
                });
            }
            if let Some(run) = runs.iter().find(|run| !surface.report.scale.apply(run.value).is_finite()) {
                return Err(ModelError::NotPositive {
                    metric: metric.clone(),
                    value: run.value,
                    place: describe(&new.inputs, run.inputs),
                });
            }
            let sample = Sample::new(&runs, surface.features.clone(), surface.report.scale)?;
            let expected = surface.estimate_encoded(&sample.points(&sample.all()))?;
            by_metric.push(NewRuns { position, sample, expected });
        }
        if by_metric.is_empty() && !has_failed {
            return Err(ModelError::OtherMetrics(self.runs.metrics.clone()));
        }
        Ok(by_metric)
    }

    fn metrics_not_run(&self, new: &Runs) -> impl Iterator<Item = Warning> {
        let missing = self.runs.metrics.iter().filter(|name| !new.metrics.contains(name));
        missing.map(|name| Caveat::MetricNotRun { metric: name.clone() }.into())
    }

    fn new_failures(&self, new: &Runs) -> Option<Caveat> {
        let place = |run: &Run| describe(&new.inputs, &run.inputs);
        let worked: HashSet<String> =
            self.runs.rows.iter().filter(|run| run.status == Status::Ok).map(place).collect();
        let mut failed = new
            .rows
            .iter()
            .filter(|run| run.status != Status::Ok)
            .map(place)
            .filter(|at| worked.contains(at));
        Some(Caveat::NewFailures { place: failed.next()?, count: failed.count() + 1 })
    }
}

fn judge(surface: &Surface, inputs: &[String], new: &NewRuns) -> MetricDrift {
    let checks: Vec<Check> = new.sample.configurations.iter().zip(&new.expected).collect();
    let parts: Vec<_> =
        inputs.iter().enumerate().flat_map(|(input, name)| divide(&checks, input, name)).collect();
    // Bonferroni's rule: the more places one looks in, the stranger one of them must be.
    let drifted = parts.iter().filter(|(_, checks)| has_drifted(checks, FALSE_ALARMS / parts.len() as f64));
    let mut regions: Vec<DriftRegion> = drifted
        .map(|(region, checks)| DriftRegion { region: region.clone(), comparison: compare(checks) })
        .collect();
    regions.sort_by(|a, b| b.comparison.change.abs().total_cmp(&a.comparison.change.abs()));
    regions.truncate(MAX_REGIONS);
    MetricDrift {
        metric: surface.report.metric.clone(),
        verdict: if regions.is_empty() && !has_drifted(&checks, FALSE_ALARMS) {
            Verdict::Holds
        } else {
            Verdict::Drifted
        },
        overall: compare(&checks),
        fitted_error: surface.report.error,
        regions,
    }
}

/// The checks in each category of an input, or in each half of its range.
fn divide<'a>(checks: &[Check<'a>], input: usize, name: &str) -> BTreeMap<String, Vec<Check<'a>>> {
    let value = |check: &Check<'a>| &check.0.runs[0].inputs[input];
    let mut levels =
        stats::sorted(&checks.iter().filter_map(|check| value(check).number()).collect::<Vec<_>>());
    levels.dedup();
    let mut parts: BTreeMap<String, Vec<Check>> = BTreeMap::new();
    for check in checks {
        let region = match value(check) {
            Value::Text(text) => format!("{name} = {text}"),
            Value::Number(number) => {
                let middle = levels[(levels.len() - 1) / 2];
                format!("{name} {} {middle}", if *number <= middle { "<=" } else { ">" })
            }
        };
        parts.entry(region).or_default().push(*check);
    }
    if parts.len() > 1 { parts } else { BTreeMap::new() }
}

/// Whether the configurations are shifted, or too often outside their intervals, by more than chance explains.
fn has_drifted(checks: &[Check], false_alarms: f64) -> bool {
    let score = |(actual, expected): &Check| {
        let spread = expected
            .uncertainty
            .hypot(expected.noise / (actual.runs.len() as f64).sqrt())
            .max(f64::MIN_POSITIVE);
        let chance = stats::student_chance((actual.centre - expected.centre) / spread, expected.freedom);
        stats::normal_quantile(chance).clamp(-LARGEST_SCORE, LARGEST_SCORE)
    };
    let scores: Vec<f64> = checks.iter().map(score).collect();
    let count = scores.len() as f64;
    let critical = stats::normal_quantile(1.0 - false_alarms / 2.0);
    let shift = stats::mean(&scores).abs() / (SHARED_ERROR + (1.0 - SHARED_ERROR) / count).sqrt();

    let edge = stats::normal_quantile(LEVEL.midpoint(1.0));
    let misses = scores.iter().filter(|score| score.abs() > edge).count() as f64;
    // The normal approximation to the binomial, with a continuity correction.
    let excess = (misses - 0.5 - TOLERATED_MISSES * count)
        / (TOLERATED_MISSES * (1.0 - TOLERATED_MISSES) * count).sqrt();
    shift > critical || excess > critical
}

fn compare(checks: &[Check]) -> Comparison {
    let runs = || {
        checks.iter().flat_map(|&(actual, expected)| actual.runs.iter().map(move |run| (expected, run.value)))
    };
    let pairs: Vec<(f64, f64)> = runs().map(|(expected, actual)| (expected.value(), actual)).collect();
    let change =
        |(expected, actual): &(f64, f64)| 100.0 * (actual - expected) / expected.abs().max(f64::EPSILON);
    Comparison {
        runs: pairs.len(),
        change: stats::median(&pairs.iter().map(change).collect::<Vec<_>>()),
        error: Errors::of(&pairs),
        coverage: runs().filter(|(expected, actual)| expected.covers(*actual, LEVEL)).count() as f64
            / pairs.len() as f64,
    }
}
