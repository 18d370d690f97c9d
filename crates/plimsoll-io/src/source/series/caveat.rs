//! What was left out of a table of series, or guessed about it.

use plimsoll_core::Warning;
use plimsoll_core::units::{readable, show_time};

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error(
        "{} {} with no time or no finite value {} left out (first at {first})",
        readable(*count as f64),
        if *count == 1 { "reading" } else { "readings" },
        if *count == 1 { "was" } else { "were" }
    )]
    ReadingsDropped { count: u64, first: String },
    #[error(
        "column {0} was taken for a label, since it tells apart rows that have one time: \
         if it is measured, pick it with ‹column›"
    )]
    NumberIsLabel(String),
    #[error(
        "column {0} changes over time but never tells two rows apart, so it was left out: \
         to divide the series by it, pass ‹map=name={0}›"
    )]
    LabelLeftOut(String),
    #[error("series that are totals of others were left out of the sum (first {0:.60?})")]
    SubtotalsLeftOut(String),
    #[error(
        "the time at {file}, line {line} ({}) is far from the nearest other ({}) and was left out{}: \
         correct it or, to keep it, put ‹{option}› next to it",
        show_time(*time),
        show_time(*nearest),
        if *beyond > 0 { format!(", with {} beyond it", readable(*beyond as f64)) } else { String::new() }
    )]
    StrayTime { file: String, line: u64, time: i64, nearest: i64, beyond: usize, option: &'static str },
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}
