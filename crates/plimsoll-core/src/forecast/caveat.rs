//! What can be wrong with a forecast.

use super::many::MAX_POINTS;
use super::{MAX_LEADS, Method};
use crate::Warning;
use crate::units::{Step, show_duration};

/// Why there is no forecast.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ForecastError {
    /// Nothing was observed.
    #[error("there are no values of zero or more to forecast from; check the source, --from and --now")]
    NoValues,
    /// The horizon is empty or too long.
    #[error(
        "the horizon is {leads} steps of {step}, and must be from 1 to {MAX_LEADS}; change --horizon or --step"
    )]
    Horizon {
        /// The horizon in steps.
        leads: usize,
        /// The series' step.
        step: Step,
    },
    /// The answer would not fit in memory.
    #[error(
        "that is {0} forecast steps in all, and the limit is {MAX_POINTS}; ask for fewer series or origins, a shorter --horizon or a longer --step"
    )]
    TooLarge(usize),
    /// The series stopped long before the forecast would start.
    #[error("the last value is {} old, which is too far back to forecast from; set --now earlier", show_duration(*.0))]
    Ended(i64),
    /// There is too little history to hold some back.
    #[error(
        "this test needs {needed} steps of history, and has {found}; shorten --horizon or give more history"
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
    /// A method could not be fitted, where no other may stand in for it.
    #[error(transparent)]
    Learn(#[from] plimsoll_learn::LearnError),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(super) enum Caveat {
    #[error("the history is constant, so the forecast is that constant, with no interval")]
    Constant,
    #[error(
        "there are too few values ({0}) to test a method, so this is the last value, with a random walk's interval"
    )]
    ShortHistory(usize),
    #[error("{} of history is too little to test a method this far ahead, so the interval covers what has been seen, with a margin", show_duration(*.0))]
    LittleHistory(i64),
    #[error("for the last {} demand has been higher than its history explains; the forecast allows for that to last", show_duration(*.0))]
    Rose(i64),
    #[error("for the last {} demand has been lower than its history explains; the upper bound allows for it to come back", show_duration(*.0))]
    Fell(i64),
    #[error("for the last {} memory has risen steadily, as in a leak; the forecast follows that", show_duration(*.0))]
    Leak(i64),
    #[error(
        "steps at or near zero ({0}) are not ordinary in this series, so they count as an outage and are left out"
    )]
    Outage(usize),
    #[error("the outage has gone on for {}; only the lower bound allows for it to last, until in its third day the whole forecast sinks to zero", show_duration(*.0))]
    OngoingOutage(i64),
    #[error("the history is too short to test beyond {}, so later intervals are wider", show_duration(*.0))]
    UntestedLeads(i64),
    #[error("{:.0}% of the history is zero; the forecast is a median, so size by its upper bound", 100.0 * .0)]
    MostlyZero(f64),
    #[error(
        "missing steps ({0}) are left out of training, and filled from the same time on earlier days where an input needs them"
    )]
    Gaps(usize),
    #[error("values that are negative or impossibly large ({0}) count as missing")]
    Impossible(usize),
    #[error("the last {} have no values, so the forecast reaches across them and is less sure", show_duration(*.0))]
    Stale(i64),
    #[error("it ends {} before the latest series, and its forecast starts there", show_duration(*.0))]
    EndsEarly(i64),
    #[error("{0} could not be fitted ({1}), so the profile method stands in for it")]
    MemberFailed(Method, String),
    #[error("on this history the forecast did no better than {0}")]
    NoBetter(&'static str),
    #[error("{0} did no better than a naive forecast")]
    LostBacktest(Method),
    #[error(
        "the thesis's protocol sees the future: its centred filter puts later values into the inputs, and its shuffled folds train on later rows; judge by the honest figures"
    )]
    SeesTheFuture,
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        let code = match caveat {
            Caveat::Constant => "constant_series",
            Caveat::ShortHistory(_) | Caveat::LittleHistory(_) => "short_history",
            Caveat::Rose(_) | Caveat::Fell(_) | Caveat::Leak(_) | Caveat::OngoingOutage(_) => "new_level",
            Caveat::Outage(_) => "outage",
            Caveat::UntestedLeads(_) => "untested_leads",
            Caveat::MostlyZero(_) => "mostly_zero",
            Caveat::Gaps(_) => "gaps_in_history",
            Caveat::Impossible(_) => "impossible_values",
            Caveat::Stale(_) | Caveat::EndsEarly(_) => "stale_history",
            Caveat::MemberFailed(..) => "method_failed",
            Caveat::NoBetter(_) | Caveat::LostBacktest(_) => "no_better_than_naive",
            Caveat::SeesTheFuture => "sees_the_future",
        };
        Self::new(code, caveat)
    }
}
