//! What was left out of a measurement table.

use plimsoll_core::Warning;

pub(super) const MIXED_HARDWARE: &str = "mixed_hardware";

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error(
        "ignored {0}, whose values look like another result; \
         name it in ‹inputs› if it was set, or in ‹metric› to model it"
    )]
    AnotherResult(String),
    #[error("ignored {}, which by name only label the runs; to use one, list it in ‹inputs›", .0.join(", "))]
    LabelColumns(Vec<String>),
    #[error("left out {0} warm-up runs")]
    WarmUpRuns(usize),
    #[error("left out {0} runs that had not ended or were skipped")]
    UnfinishedRuns(usize),
    #[error(
        "took {count} runs with no result as failed, the first on line {line}; add a status column if they were not"
    )]
    #[strum(serialize = "missing_metric")]
    NoResult { count: usize, line: u64 },
    #[error(
        "{count} successful runs have no {metric}, the first on line {line}, and teach the model nothing about it"
    )]
    MissingMetric { metric: String, count: usize, line: u64 },
    #[error("took the status {status:?} on line {line} as a failed run; write ok for one that succeeded")]
    UnknownStatus { status: String, line: u64 },
    #[error(
        "the runs come from several kinds of hardware, so hardware is an input; \
         to model one kind alone, name it with ‹hardware›"
    )]
    MixedHardware,
    #[error(
        "{input} has both {first:?} and {second:?}, which count as two categories; spell them alike if they are one"
    )]
    SimilarCategories { input: String, first: String, second: String },
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}
