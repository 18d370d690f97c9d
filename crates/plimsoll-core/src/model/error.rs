//! Why a model could not be fitted or asked.

use plimsoll_learn::LearnError;

/// Why a model could not be fitted or asked.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// There is too little to learn from.
    #[error(
        "too few rows: {metric} has {found} successful runs, and this needs at least {needed}; measure more"
    )]
    TooFewRuns {
        /// The metric that lacks runs.
        metric: String,
        /// How many it has.
        found: usize,
        /// How many would do.
        needed: usize,
    },
    /// Every run has the same inputs.
    #[error(
        "every successful run of {0} has the same inputs, so there is nothing to learn; measure other sizes"
    )]
    NothingVaries(String),
    /// The model has no such metric.
    #[error("the model has no metric {name}, only {}; fit it again with --metric {name}", known.join(", "))]
    UnknownMetric {
        /// What was asked for.
        name: String,
        /// What there is.
        known: Vec<String>,
    },
    /// A point has less than nothing of something.
    #[error("{input} is {amount} in point {row}, and cannot be negative; correct it")]
    NegativeAmount {
        /// The input.
        input: String,
        /// Its value.
        amount: f64,
        /// The point's position, counted from 1.
        row: usize,
    },
    /// The flags cannot be obeyed, whatever the data.
    #[error("{0}")]
    Setting(String),
    /// The runs or the points cannot be used.
    #[error("{0}")]
    Data(String),
    /// A method failed on these runs.
    #[error("cannot fit {method} to {metric}: {cause}")]
    Method {
        /// The method's name.
        method: String,
        /// The metric being fitted.
        metric: String,
        /// What went wrong.
        cause: LearnError,
    },
}

impl ModelError {
    /// Whether other settings would mend it.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Setting(_))
    }

    /// Wraps a learner's error with the method and the metric that it concerns.
    pub(super) fn of(method: &str, metric: &str) -> impl FnOnce(LearnError) -> Self {
        move |cause| Self::Method { method: method.to_owned(), metric: metric.to_owned(), cause }
    }
}
