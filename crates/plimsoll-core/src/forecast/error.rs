//! Why there is no forecast, and the limits on one.

use crate::units::{Step, show_duration};

/// The most steps that one forecast covers: over a month of minutes.
pub const MAX_LEADS: usize = 50_000;
/// The most steps that one answer may forecast, over all series and origins. Each takes some 200 bytes.
pub(super) const MAX_POINTS: usize = 5_000_000;

/// Why there is no forecast.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ForecastError {
    /// Nothing was observed.
    #[error("there are no values of zero or more to forecast from; check the source, ‹from› and ‹now›")]
    NoValues,
    /// The horizon is empty or too long.
    #[error(
        "the horizon is {leads} steps of {step}, and must be from 1 to {MAX_LEADS}; change ‹horizon› or ‹step›"
    )]
    Horizon {
        /// The horizon in steps.
        leads: usize,
        /// The series' step.
        step: Step,
    },
    /// The answer would not fit in memory.
    #[error(
        "that is {0} forecast steps in all, and the limit is {MAX_POINTS}; ask for fewer series or origins, a shorter ‹horizon› or a longer ‹step›"
    )]
    TooLarge(usize),
    /// The series stopped long before the forecast would start.
    #[error("the last value is {} old, which is too far back to forecast from; set ‹now› earlier", show_duration(*.0))]
    Ended(i64),
    /// There is too little history to hold some back.
    #[error(
        "this test needs {needed} steps of history, and has {found}; shorten ‹horizon› or give more history"
    )]
    TooShortToTest {
        /// The least that would do.
        needed: usize,
        /// What there is.
        found: usize,
    },
    /// The part of the history that was held back has no values, or none came before it.
    #[error("no values fall in the part that is held back for testing, or none before it")]
    NothingToScore,
    /// No series had an answer. This is the first one's reason.
    #[error("{name} {resource}: {reason}")]
    Series {
        /// The series' name.
        name: String,
        /// Its resource.
        resource: String,
        /// What was wrong with it.
        reason: String,
    },
    /// The caller asked for the work to stop.
    #[error("cancelled")]
    Cancelled,
    /// A method could not be fitted, where no other may stand in for it.
    #[error(transparent)]
    Learn(#[from] plimsoll_learn::LearnError),
}
