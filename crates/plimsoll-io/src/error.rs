//! What is wrong with a file.

use std::fmt;

use plimsoll_core::demand::{DemandError, ResampleError};
use plimsoll_core::users::UsersError;

/// A problem with a file. Its text names the file, the line, the value and what to do.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {problem}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct FileError {
    /// The file, as the user named it.
    pub file: String,
    /// The line, counted from 1, if one is at fault.
    pub line: Option<u64>,
    /// What is wrong and what to do.
    pub problem: String,
}

impl FileError {
    /// A problem with the file as a whole.
    pub fn new(file: impl fmt::Display, problem: impl fmt::Display) -> Self {
        Self { file: file.to_string(), line: None, problem: problem.to_string() }
    }

    /// A problem on one line.
    pub fn at(file: impl fmt::Display, line: u64, problem: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::new(file, problem) }
    }

    /// Refuses a file that holds over `max_bytes`.
    pub(crate) fn too_large(file: &str, max_bytes: u64) -> Self {
        Self::new(file, format!("is over the limit of {} MiB for its format", max_bytes >> 20))
    }

    /// Refuses a row that is longer than a line of text may be.
    pub(crate) fn long_row(file: &str, line: u64, max_bytes: usize) -> Self {
        Self::at(file, line, format!("the row is over the limit of {} MiB", max_bytes >> 20))
    }

    /// Explains a failure to open or read `file`.
    pub fn reading(file: impl fmt::Display, error: &std::io::Error) -> Self {
        use std::io::ErrorKind::{InvalidInput, IsADirectory, NotFound, UnexpectedEof};
        let problem = match error.kind() {
            NotFound => "there is no such file; check the path".to_owned(),
            IsADirectory => "this is a folder; name a file in it".to_owned(),
            UnexpectedEof => "the compressed data is cut off; copy or download the file again".to_owned(),
            InvalidInput => {
                format!("the compressed data is damaged ({error}); copy or download the file again")
            }
            _ => format!("cannot be read: {error}"),
        };
        Self::new(file, problem)
    }
}

/// Why a source gives no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// A file is at fault.
    #[error(transparent)]
    File(#[from] FileError),
    /// The source does not hold what was asked for.
    #[error(transparent)]
    Demand(Box<DemandError>),
    /// Its series do not make the steps that were asked for.
    #[error(transparent)]
    Steps(Box<ResampleError>),
    /// Its users cannot be clustered.
    #[error(transparent)]
    Users(#[from] UsersError),
    /// The options do not suit each other or this kind of source.
    #[error(transparent)]
    Options(#[from] OptionsError),
}

impl From<DemandError> for SourceError {
    fn from(error: DemandError) -> Self {
        Self::Demand(error.into())
    }
}

impl From<ResampleError> for SourceError {
    fn from(error: ResampleError) -> Self {
        Self::Steps(error.into())
    }
}

impl SourceError {
    /// Whether other options would mend it.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Options(_))
    }
}

/// Why options do not suit each other or a source.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant is")]
#[non_exhaustive]
pub enum OptionsError {
    #[error("give a SOURCE")]
    NoSource,
    #[error("a summary's ‹step› cannot be in months; ask for those when you read it")]
    SummaryByCalendar,
    #[error("give at least one summary")]
    NoSummary,
    #[error("‹from› must be before ‹now›")]
    BackwardWindow,
    #[error("‹by› divides a job log, and this is a series; its own columns and labels divide it")]
    ByOfSeries,
    #[error("‹basis› is for job logs, and this is a series; pick its column with ‹column›")]
    BasisOfSeries,
    #[error("‹column› and ‹sum› are for series, and this is a log; for a job table's columns use ‹map›")]
    ColumnsOfLog,
    #[error("‹kind› is for series, and this is a log")]
    KindOfLog,
    #[error("‹map› is for job tables and series, and this log has fixed columns")]
    MapOfFixedColumns,
    #[error("‹sum› cannot add {0} to {1}; pick columns of one unit with ‹column›, or leave out ‹sum›")]
    SumOfUnits(String, String),
    #[error(
        "‹sum› cannot tell whether {0:.60?} is the total, since it is more than the others together; call it Total if so, or else give it another name"
    )]
    UnclearTotal(String),
    #[error("‹resource={absent}› is not in this source, which has {}", present.join(", "))]
    NoSuchResource { absent: String, present: Vec<String> },
    #[error(
        "a summary or a pipe cannot give the clusters of an earlier time; give the log's files, or leave out ‹by=cluster›"
    )]
    EarlierClusters,
    #[error("this is {0}, which does not list its jobs; give a log with a row for each job")]
    NoJobRows(&'static str),
    #[error("this is a summary already; combine summaries with `plimsoll merge`")]
    AlreadySummary,
    #[error("‹from› and ‹now› of a summary must be multiples of its ‹step›")]
    WindowOffStep,
    #[error(
        "a trace is sharded by its parts; give ‹from› and ‹now› to the command that reads the merged summary"
    )]
    WindowOfTrace,
    #[error("‹jobs› is for the Google trace's task_usage, and names a summary of its task_events")]
    JobsWithoutTrace,
    #[error("‹shard› numbers one file; summarize each file on its own")]
    ShardOfSeveralFiles,
}
