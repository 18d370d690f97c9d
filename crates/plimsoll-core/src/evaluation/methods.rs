//! Every method side by side (the paper's table 7), and its training time (figure 9).

use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use super::EvaluationSettings;
use super::holdout::{Holdout, Score};
use super::learning::spanning;
use crate::model::{Errors, FitSettings, Method, Submodelling, Transform};

/// The methods are compared on about this many training runs at most. Dozens of searches
/// within searches would take hours on a large table.
pub(super) const MAX_COMPARED_RUNS: usize = 1000;

/// How one way of fitting did.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MethodResult {
    /// The method.
    pub method: String,
    /// Its sub-models.
    pub submodels: String,
    /// Its transform.
    pub transform: String,
    /// Its errors, unless it could not be fitted.
    pub error: Option<Errors>,
    /// Why it could not be fitted.
    pub note: Option<String>,
    /// The wall time of one fit to all the runs, its cross-validation included, if that was asked for.
    pub training_s: Option<f64>,
}

/// The ways to fit each method. The paper's are tried global and with sub-models, as
/// written and on logarithms, unless the settings have made that choice.
fn variants(methods: &[Method], base: &FitSettings) -> Vec<FitSettings> {
    let mut variants = Vec::new();
    for &method in methods {
        let submodellings = match base.submodels {
            None if method.is_from_paper() => {
                [Submodelling::None, Submodelling::Output, Submodelling::Error].map(Some).to_vec()
            }
            chosen => vec![chosen],
        };
        let transforms = match base.transform {
            Transform::Auto if method.is_from_paper() => vec![Transform::None, Transform::Log],
            chosen => vec![chosen],
        };
        // Another method would refuse settings that are not its own.
        let set = if method == base.method { base.set.clone() } else { Vec::new() };
        for submodels in submodellings {
            for &transform in &transforms {
                let variant = FitSettings { method, submodels, transform, set: set.clone(), ..base.clone() };
                if !variants.contains(&variant) {
                    variants.push(variant);
                }
            }
        }
    }
    variants
}

/// Settings that give the same predictions sooner. Where a fit has nothing to choose,
/// its own folds only size its intervals, which are not judged here.
fn without_needless_folds(settings: &FitSettings) -> FitSettings {
    let chooses = matches!(settings.method, Method::Auto | Method::Svr)
        || settings.transform == Transform::Auto
        || settings.submodels == Some(Submodelling::Auto);
    FitSettings { folds: if chooses { settings.folds } else { 2 }, ..settings.clone() }
}

fn result(variant: &FitSettings, score: Result<Score, String>) -> MethodResult {
    MethodResult {
        method: variant.method.to_string(),
        submodels: variant.submodelling().to_string(),
        transform: variant.transform.to_string(),
        error: score.as_ref().ok().map(Score::summary),
        note: score.err(),
        training_s: None,
    }
}

pub(super) fn compare(
    holdout: &Holdout,
    settings: &EvaluationSettings,
    studied: &Score,
) -> Vec<MethodResult> {
    let variants = variants(&settings.methods, &settings.fit);
    let share = (MAX_COMPARED_RUNS as f64 / studied.training_runs as f64).min(1.0);
    let score = |variant: &FitSettings| {
        let score = if *variant == settings.fit && share == 1.0 {
            Ok(studied.clone())
        } else {
            holdout.score_after(&without_needless_folds(variant), |train| spanning(train, share))
        };
        result(variant, score.map_err(|error| error.to_string()))
    };
    let mut results: Vec<MethodResult> = variants.par_iter().map(score).collect();
    if settings.timed {
        // One at a time, so that each has the machine as `fit` would.
        for (result, variant) in results.iter_mut().zip(&variants) {
            let start = Instant::now();
            result.training_s = holdout
                .fit(holdout.configurations.concat(), variant)
                .ok()
                .map(|_| start.elapsed().as_secs_f64());
        }
    }
    let mean = |result: &MethodResult| result.error.map_or(f64::INFINITY, |error| error.mean);
    results.sort_by(|a, b| mean(a).total_cmp(&mean(b)));
    results
}
