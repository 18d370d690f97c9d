//! Why a learner could not be fitted.

/// Why a learner could not be fitted.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum LearnError {
    /// The method needs more data.
    #[error("the method needs at least {needed} rows, and has {found}")]
    TooFewRows { needed: usize, found: usize },
    /// A setting is out of range.
    #[error("{name} cannot be {value}: it must be {expected}")]
    Setting { name: &'static str, value: String, expected: &'static str },
    /// The values do not fill a matrix, or a column beside one.
    #[error("{values} values do not make {height} rows of {width}")]
    Shape { values: usize, height: usize, width: usize },
    /// A value is infinite or not a number.
    #[error("cannot learn from the value {0}")]
    NotFinite(f64),
    /// The model would be larger than this limit.
    #[error("it would have more than {0} terms; use fewer inputs or another method")]
    TooManyTerms(usize),
    /// A search would be larger than this limit.
    #[error("the settings make more than {0} combinations; list fewer values")]
    TooManyCandidates(usize),
    /// A search is empty.
    #[error("a search needs at least one setting to try")]
    NoCandidates,
    /// The data breaks this assumption of the method.
    #[error("{0}")]
    Unsuited(&'static str),
    /// The smoothing library failed, in these words.
    #[error("exponential smoothing failed: {0}")]
    Smoothing(String),
    /// The caller stopped the fit.
    #[error("cancelled")]
    Cancelled,
    /// The arithmetic broke down, as when a matrix has no factorisation.
    #[error("the fit failed numerically: {0}")]
    Numerical(&'static str),
}
