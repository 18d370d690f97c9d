//! Why a model could not be fitted or asked.

use plimsoll_learn::LearnError;

use crate::Value;

/// Why a model could not be fitted or asked.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields are")]
pub enum ModelError {
    #[error("‹set={name}={list}›: {cause}")]
    Setting { name: String, list: String, cause: SettingError },
    #[error(
        "too few rows: {metric} has {found} successful runs, and this needs at least {needed}; measure more"
    )]
    TooFewRuns { metric: String, found: usize, needed: usize },
    #[error(
        "too few rows: {metric} was measured at {found} different sets of inputs, \
         and an evaluation needs at least {needed}; measure more"
    )]
    TooFewConfigurations { metric: String, found: usize, needed: usize },
    #[error(
        "every successful run of {0} has the same inputs, so there is nothing to learn; measure other sizes"
    )]
    NothingVaries(String),
    #[error("the runs have no metric; name one with ‹metric›")]
    NoMetric,
    #[error("{count} inputs are more than the limit of {limit}; pick some with ‹inputs›")]
    TooManyInputs { count: usize, limit: usize },
    #[error("{metric} is {value:e} in one run; it must be a number up to {limit:e}")]
    MetricOutOfRange { metric: String, value: f64, limit: f64 },
    #[error("{input} must be a number up to {limit:e}, not {value:?}")]
    InputOutOfRange { input: String, value: Value, limit: f64 },
    #[error("{0} has no value")]
    MissingInput(String),
    #[error("a run of {0} lacks a value for some input")]
    IncompleteRun(String),
    #[error("{0} has values of zero or less, which have no logarithm; use ‹transform=auto›")]
    NoLogarithm(String),
    #[error("cannot fit {method} to {metric}: {cause}")]
    Method { method: String, metric: String, cause: LearnError },
    #[error("the model has no metric {name}, only {}; fit it again with ‹metric={name}›", known.join(", "))]
    UnknownMetric { name: String, known: Vec<String> },
    #[error("{input} is {amount} in point {row}, and cannot be negative; correct it")]
    NegativeAmount { input: String, amount: f64, row: usize },
    #[error("{0} cannot be estimated so far from what was measured")]
    TooFar(String),
    #[error("the new runs must have the inputs {}", .0.join(", "))]
    OtherInputs(Vec<String>),
    #[error("the new runs have none of the metrics {}", .0.join(", "))]
    OtherMetrics(Vec<String>),
    #[error(
        "{metric} is {value} at {place}, and the model is of positive values; mark the run as failed, or fit anew"
    )]
    NotPositive { metric: String, value: f64, place: String },
    #[error("the test runs have no column {0}; give both tables the same columns")]
    NoTestColumn(String),
    #[error("no test run succeeded with a value of {0}")]
    NoTestRuns(String),
    #[error("cancelled")]
    Cancelled,
}

/// Why a setting of a method cannot be obeyed, whatever the data.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant is")]
pub enum SettingError {
    #[error("add ‹submodels›")]
    NeedsSubmodels,
    #[error("it must be average or merge")]
    UnknownOverlap,
    #[error("{0} has no such setting")]
    NotOfMethod(String),
    #[error(transparent)]
    Value(LearnError),
}

impl ModelError {
    /// Whether other settings would mend it.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Setting { .. })
    }

    /// Wraps a learner's error with the method and the metric that it concerns.
    pub(super) fn of(method: &str, metric: &str) -> impl FnOnce(LearnError) -> Self {
        move |cause| Self::Method { method: method.to_owned(), metric: metric.to_owned(), cause }
    }
}
