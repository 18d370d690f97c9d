//! What can be wrong with readings.

use crate::Warning;
use crate::demand::DemandError;
use crate::units::{Step, readable, show_time};

/// Why readings make no series.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ResampleError {
    /// None is in the time that counts.
    #[error("there is no demand between ‹from› and ‹now›: check them against the series' own times")]
    NoneInWindow,
    /// All are at one time.
    #[error("there is no demand over time, only at one moment: add rows, or give a ‹step›")]
    OneMoment,
    /// They end before the first step does.
    #[error("there is no demand for a whole step of {0}: use a shorter ‹step›")]
    NoWholeStep(Step),
    /// This resource's values could be read in two ways.
    #[error(
        "{0} never falls, except to nothing, so it is either a counter whose increases are the demand, or a level \
         that grows; pass ‹kind={0}=counter› or ‹kind={0}=level›"
    )]
    CounterOrLevel(String),
    /// The step or the span does not suit them.
    #[error(transparent)]
    Demand(#[from] DemandError),
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error(
        "{} {} the time of another in the same series: each time has their mean, and the highest as its peak",
        readable(*.0 as f64), if *.0 == 1 { "reading repeats" } else { "readings repeat" }
    )]
    RepeatedTimes(usize),
    #[error(
        "{} of {} steps {} missing, not zero", readable(*.missing as f64), readable(*.steps as f64),
        if *.missing == 1 { "has no reading: it is" } else { "have no reading: they are" }
    )]
    MissingSteps { missing: usize, steps: usize },
    #[error(
        "the readings follow calendar months, which differ in length, so each step of {0} blends neighbouring \
         readings: for exact figures, give one reading for each month, and no ‹step› or one in months"
    )]
    CalendarMonths(Step),
    #[error(
        "{}: read as a counter, so each step holds its increase, across resets; if it is a level that grows, pass \
         ‹kind=level›", .0.join(", ")
    )]
    Counter(Vec<String>),
    #[error(
        "the last step of {series} series ({}) is low, like a count that was still in progress, and was left out",
        show_time(*.time)
    )]
    UnfinishedStep { series: usize, time: i64 },
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
