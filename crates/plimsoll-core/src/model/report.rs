//! What a fit says about itself.

use plimsoll_learn::stats;
use plimsoll_learn::submodels::{Extent, SubmodelSet};
use serde::Serialize;

use super::estimator::Fitted;
use super::features::Features;
use super::{InputRange, Scale};
use crate::Warning;
use crate::units::readable;

/// The result of `fit`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FitReport {
    /// How many runs there were.
    pub runs: usize,
    /// How many of them failed. They are kept as evidence of sizes that do not work.
    pub failed_runs: usize,
    /// What they ran on, if recorded.
    pub hardware: Option<String>,
    /// The inputs, with what was measured of each.
    pub inputs: Vec<InputRange>,
    /// The table's columns that are neither inputs nor metrics.
    pub ignored: Vec<String>,
    /// The model of each metric.
    pub metrics: Vec<MetricReport>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// How one metric was modelled, and how well.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MetricReport {
    /// The metric's name.
    pub metric: String,
    /// The method that was asked for.
    pub method: String,
    /// What was chosen and why, in a sentence.
    pub reason: String,
    /// The scale that the metric is modelled on.
    pub scale: Scale,
    /// The runs that it was learned from.
    pub runs: usize,
    /// The distinct sets of inputs among them.
    pub configurations: usize,
    /// The folds of the cross-validation.
    pub folds: usize,
    /// The errors on held-out runs.
    pub error: Errors,
    /// The share of held-out runs that lay in their 90% interval.
    pub coverage: f64,
    /// Every method that was considered.
    pub candidates: Vec<Candidate>,
    /// The regions, if the chosen method has sub-models.
    pub submodels: Vec<Submodel>,
    /// The Jaccard overlap of each consecutive pair of clusters behind those regions.
    pub overlaps: Vec<f64>,
}

/// Absolute errors, in percent of the measured value.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Errors {
    /// Their mean.
    pub mean: f64,
    /// Their median.
    pub median: f64,
    /// Their standard deviation.
    pub deviation: f64,
    /// Their 90th percentile.
    pub p90: f64,
}

impl Errors {
    /// The errors of (predicted, measured) pairs.
    pub(crate) fn of(pairs: &[(f64, f64)]) -> Self {
        Self::summarising(&Self::percentages(pairs))
    }

    /// Each pair's error. A measured zero has no percentage, so it borrows the mean size.
    pub(crate) fn percentages(pairs: &[(f64, f64)]) -> Vec<f64> {
        /// Keeps the error of a method that has gone astray a number that can be saved.
        const WORST: f64 = 1e12;
        let sizes: Vec<f64> = pairs.iter().map(|pair| pair.1.abs()).collect();
        let usual = stats::mean(&sizes).max(f64::MIN_POSITIVE);
        let error = |&(predicted, actual): &(f64, f64)| {
            (100.0 * (predicted - actual).abs() / if actual == 0.0 { usual } else { actual.abs() }).min(WORST)
        };
        pairs.iter().map(error).collect()
    }

    /// The summary of errors that are already in percent.
    pub(crate) fn summarising(errors: &[f64]) -> Self {
        Self {
            mean: stats::mean(errors),
            median: stats::median(errors),
            deviation: stats::deviation(errors),
            p90: stats::quantile(errors, 0.9),
        }
    }
}

/// A method that was considered.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its name.
    pub method: String,
    /// The scale that it was tried on.
    pub scale: Scale,
    /// Its share of the answer.
    pub weight: f64,
    /// Its errors alone on held-out runs, unless it was skipped.
    pub error: Option<Errors>,
    /// The settings that its search chose, or why it was skipped.
    pub note: Option<String>,
}

/// A region of the inputs with a model of its own.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Submodel {
    /// What it covers of each input that varies.
    pub region: String,
    /// The rows that its model was fitted to.
    pub rows: usize,
}

impl Submodel {
    pub(super) fn list(set: &SubmodelSet<Fitted>, features: &Features) -> Vec<Self> {
        let describe = |(extent, feature): (&Extent, &super::features::Feature)| match extent {
            Extent::Range(low, high) => {
                format!(
                    "{} {} to {}",
                    feature.name,
                    readable(feature.number(*low)),
                    readable(feature.number(*high))
                )
            }
            Extent::Categories(codes) => {
                let names: Vec<&str> = codes.iter().filter_map(|&code| feature.category(code)).collect();
                format!("{} {}", feature.name, names.join(" or "))
            }
        };
        let region = |extents: &[Extent]| {
            extents.iter().zip(&features.plain).map(describe).collect::<Vec<_>>().join(", ")
        };
        set.parts.iter().map(|part| Self { region: region(&part.region.0), rows: part.rows }).collect()
    }
}
