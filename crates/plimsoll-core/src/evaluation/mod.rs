//! How well the runs can be modelled: the evaluation of Kundu et al. (2012), section 6, on any table.
//!
//! Every figure is an error on runs that had no part in the fit, or in its choice of settings.

mod holdout;
mod learning;
mod methods;
mod noise;
mod regions;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use learning::{LearningCurve, LearningPoint, MoreRuns};
pub use methods::MethodResult;
pub use noise::NoisePoint;
pub use regions::{Band, ErrorRegions, HeatMap, Profile};

use crate::model::{Errors, FitSettings, InputRange, Method, ModelError, Runs};
use crate::{Value, Warning};
use holdout::{Holdout, Score};
use methods::MAX_COMPARED_RUNS;

/// With fewer held-out configurations than this, errors are too rough to rank methods by.
const FEW_HELD_OUT: usize = 30;

/// What to find out.
#[derive(Debug, Clone, PartialEq)]
pub struct EvaluationSettings {
    /// The fit that is studied. Its folds also divide the runs, unless there are test runs.
    pub fit: FitSettings,
    /// The methods to put side by side, if any.
    pub methods: Vec<Method>,
    /// Whether to time each of those. Times differ from one evaluation to the next.
    pub timed: bool,
    /// Whether to refit on fewer runs.
    pub learning_curve: bool,
    /// Whether to refit with some runs made wrong.
    pub noise: bool,
}

/// The result of `evaluate`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The inputs, with what was measured of each.
    pub inputs: Vec<InputRange>,
    /// The table's columns that are neither inputs nor metrics.
    pub ignored: Vec<String>,
    /// The findings for each metric.
    pub metrics: Vec<MetricEvaluation>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// How well one metric can be predicted.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MetricEvaluation {
    /// The metric's name.
    pub metric: String,
    /// The method that was studied.
    pub method: String,
    /// Its errors.
    pub error: Errors,
    /// The methods side by side, best first.
    pub methods: Vec<MethodResult>,
    /// Where the studied method's errors lie.
    pub regions: ErrorRegions,
    /// How they fall as runs are added.
    pub learning_curve: Option<LearningCurve>,
    /// How they rise as a tenth of the runs are made wrong.
    pub noise: Vec<NoisePoint>,
    /// The runs that everything was judged on, with the studied method's predictions.
    pub held_out: Vec<HeldOutRun>,
}

/// A run, and what a model that had not seen it predicted.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HeldOutRun {
    /// A value for each of the evaluation's inputs, in their order.
    pub inputs: Vec<Value>,
    /// The metric, as measured.
    pub measured: f64,
    /// The metric, as predicted.
    pub predicted: f64,
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Caveat<'a> {
    #[error(
        "only {count} configurations of {metric} were held out, so its errors are rough, \
         and small differences between methods mean nothing"
    )]
    FewHeldOut { metric: &'a str, count: usize },
    #[error(
        "{count} test runs of {metric} have the same inputs as a training run, \
         so its errors are lower than they would be at new sizes"
    )]
    SeenInTraining { metric: &'a str, count: usize },
    #[error("to save time, the methods for {metric} were compared on about {count} of the training runs")]
    ComparedOnSample { metric: &'a str, count: usize },
}

impl From<Caveat<'_>> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}

/// Evaluates each metric of `runs`, on `test` if there is one and otherwise on folds of `runs`.
pub fn evaluate(
    runs: &Runs,
    test: Option<&Runs>,
    settings: &EvaluationSettings,
) -> Result<Evaluation, ModelError> {
    let mut evaluation =
        Evaluation { inputs: runs.ranges(), ignored: Vec::new(), metrics: Vec::new(), warnings: Vec::new() };
    for metric in &runs.metrics {
        let holdout = match test {
            Some(test) => Holdout::with_test(runs, test, metric)?,
            None => Holdout::by_folds(runs, metric, &settings.fit)?,
        };
        let studied = holdout.score(&settings.fit)?;
        if !settings.methods.is_empty() && studied.training_runs > MAX_COMPARED_RUNS {
            evaluation.warnings.push(Caveat::ComparedOnSample { metric, count: MAX_COMPARED_RUNS }.into());
        }
        evaluation.metrics.push(evaluate_metric(&holdout, settings, &studied)?);
        // The studies take a fit that fails, as a cancelled one does, for a result.
        settings.fit.check_cancel()?;
        evaluation.warnings.extend(caveats(&holdout).map(Warning::from));
    }
    Ok(evaluation)
}

fn evaluate_metric(
    holdout: &Holdout,
    settings: &EvaluationSettings,
    studied: &Score,
) -> Result<MetricEvaluation, ModelError> {
    let held_out: Vec<HeldOutRun> = (holdout.tested().zip(&studied.predictions))
        .map(|(run, &predicted)| HeldOutRun { inputs: run.inputs.to_vec(), measured: run.value, predicted })
        .collect();
    Ok(MetricEvaluation {
        metric: holdout.metric.to_owned(),
        method: settings.fit.method.to_string(),
        error: studied.summary(),
        methods: methods::compare(holdout, settings, studied),
        regions: regions::locate(holdout.inputs, holdout.metric, &held_out, &studied.errors),
        learning_curve: settings.learning_curve.then(|| learning::curve(holdout, &settings.fit, studied)),
        noise: if settings.noise { noise::study(holdout, &settings.fit, studied)? } else { Vec::new() },
        held_out,
    })
}

fn caveats<'a>(holdout: &Holdout<'a>) -> impl Iterator<Item = Caveat<'a>> {
    let (metric, count) = (holdout.metric, holdout.tested_configurations().count());
    let few = (count < FEW_HELD_OUT).then_some(Caveat::FewHeldOut { metric, count });
    let count = holdout.seen_in_training();
    few.into_iter().chain((count > 0).then_some(Caveat::SeenInTraining { metric, count }))
}
