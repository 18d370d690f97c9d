//! The caveats on a forecast. Each one's name, or the one that strum gives it, is its warning code.

use plimsoll_learn::LearnError;

use super::{Country, Method};
use crate::Warning;
use crate::units::show_duration;

#[derive(Debug, Clone, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error("the history is constant, so the forecast is that constant, with no interval")]
    ConstantSeries,
    #[error(
        "there are too few values ({0}) to test a method, so this is the last value, with a random walk's interval"
    )]
    ShortHistory(usize),
    #[error("{} of history is too little to test a method this far ahead, so the interval covers what has been seen, with a margin", show_duration(*.0))]
    #[strum(serialize = "short_history")]
    LittleHistory(i64),
    #[error("for the last {} demand has been higher than its history explains; the forecast allows for that to last", show_duration(*.0))]
    #[strum(serialize = "new_level")]
    Rose(i64),
    #[error("for the last {} demand has been lower than its history explains; the upper bound allows for it to come back", show_duration(*.0))]
    #[strum(serialize = "new_level")]
    Fell(i64),
    #[error("for the last {} memory has risen steadily, as in a leak; the forecast follows that", show_duration(*.0))]
    #[strum(serialize = "new_level")]
    Leak(i64),
    #[error(
        "steps at or near zero ({0}) are not ordinary in this series, so they count as an outage and are left out"
    )]
    Outage(usize),
    #[error("the outage has gone on for {}; only the lower bound allows for it to last, until in its third day the whole forecast sinks to zero", show_duration(*.0))]
    #[strum(serialize = "new_level")]
    OngoingOutage(i64),
    #[error("the history is too short to test beyond {}, so later intervals are wider", show_duration(*.0))]
    UntestedLeads(i64),
    #[error(
        "{} of history {}, so the interval is wider", show_duration(*.history),
        if *.has_season { "shows some times of year only once" } else { "is too little to show a yearly season" }
    )]
    #[strum(serialize = "short_history")]
    FewYears { history: i64, has_season: bool },
    #[error("{} ago demand changed by {:+.0}%; the forecast takes that for a new level, and not for growth", show_duration(*.age), 100.0 * (.ratio - 1.0))]
    #[strum(serialize = "new_level")]
    Shifted { age: i64, ratio: f64 },
    #[error(
        "growth has lately been steady and much faster than before; the upper bound allows for that to go on"
    )]
    #[strum(serialize = "new_level")]
    Surge,
    #[error(
        "the history does not show what {0:.60?} does, so the forecast leaves it out; add its past dates, or state its effect"
    )]
    UnknownEffect(String),
    #[error(
        "the history holds no public holiday of {0} on a working day, so the coming ones are forecast as ordinary days"
    )]
    #[strum(serialize = "unknown_effect")]
    UnseenHolidays(Country),
    #[error("public holidays are known from {0} to {1} only")]
    HolidaysUnknown(i16, i16),
    #[error(
        "the source shows no peaks within a step, so these are means; give finer readings or a longer ‹step›"
    )]
    NoPeaks,
    #[error("{:.0}% of the history is zero; the forecast is a median, so size by its upper bound", 100.0 * .0)]
    MostlyZero(f64),
    #[error(
        "missing steps ({0}) are left out of training, and filled from the same time on earlier days where an input needs them"
    )]
    GapsInHistory(usize),
    #[error("values that are negative or impossibly large ({0}) count as missing")]
    ImpossibleValues(usize),
    #[error("the last {} have no values, so the forecast reaches across them and is less sure", show_duration(*.0))]
    StaleHistory(i64),
    #[error("it ends {} before the latest series, and its forecast starts there", show_duration(*.0))]
    #[strum(serialize = "stale_history")]
    EndsEarly(i64),
    #[error("{0} could not be fitted ({1}), so the profile method stands in for it")]
    MethodFailed(Method, LearnError),
    #[error("on this history the forecast did no better than repeating the last {}", if *.0 == Method::Seasonal { "day" } else { "value" })]
    NoBetterThanNaive(Method),
    #[error("{0} did no better than a naive forecast")]
    #[strum(serialize = "no_better_than_naive")]
    LostBacktest(Method),
    #[error(
        "the thesis's protocol sees the future: its centred filter puts later values into the inputs, and its shuffled folds train on later rows; judge by the honest figures"
    )]
    SeesTheFuture,
    #[error("skipped: {0}")]
    SeriesSkipped(String),
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}
