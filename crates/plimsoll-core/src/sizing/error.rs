//! Why a sizing question cannot be answered.

use super::MAX_CANDIDATES;

/// Why a sizing question cannot be answered. That no size is enough is an answer, not an error.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum SizingError {
    /// There is nothing to aim for.
    #[error("there is no target; add one, such as --target '{0}>=100'")]
    NoTarget(String),
    /// A flag names something that the runs do not have.
    #[error("the model has no {kind} named {name:?}; it has {}", known.join(", "))]
    Unknown {
        /// `input` or `metric`.
        kind: &'static str,
        /// What was asked for.
        name: String,
        /// What there is.
        known: Vec<String>,
    },
    /// An input that is not a resource varies in the runs, and the question leaves it open.
    #[error(
        "{name} varies in the runs ({measured}), so the size depends on it; fix it with --given {name}=VALUE, let it be chosen with --vary {name}, or leave it out of the fit with --inputs"
    )]
    Unsettled {
        /// The input.
        name: String,
        /// Its measured values or range.
        measured: String,
    },
    /// The runs come from several kinds of hardware, and the question names none of them.
    #[error(
        "the runs come from several kinds of hardware ({0}); name one with size's --hardware NAME, or with --given hardware=NAME"
    )]
    SeveralKindsOfHardware(String),
    /// The flags contradict each other or the runs.
    #[error("{0}")]
    Flags(String),
    /// The space is too large to search.
    #[error(
        "there are over {MAX_CANDIDATES} candidate sizes; fix some inputs with --given, or give --vary larger steps"
    )]
    TooManyCandidates,
    /// The model could not give an estimate.
    #[error("{0}")]
    Model(String),
}

impl SizingError {
    /// Whether other flags would mend it.
    pub fn is_usage(&self) -> bool {
        !matches!(self, Self::Model(_))
    }
}
