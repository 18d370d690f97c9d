//! What can be asked of a source, and why it can fail.

use plimsoll_core::demand::{Basis, Grouping, LogFormat, Purpose, Resampling, Window};
use plimsoll_core::series::StatedKind;
use plimsoll_core::units::{Choice, Step};
use plimsoll_core::users::ClusterSettings;

use crate::error::SourceError;
use crate::logs::ColumnMap;
use crate::table::TableOptions;

/// The kinds of file that a source can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A job log or a trace.
    Log(LogFormat),
    /// A table of readings over time.
    Series,
    /// What `summarize` or `merge` saved.
    Summary,
}

const FORMATS: [(Format, &str, &str); 6] = [
    (Format::Log(LogFormat::Google), "google", "The Google 2011 trace"),
    (Format::Log(LogFormat::Swf), "swf", "The Standard Workload Format"),
    (Format::Log(LogFormat::Sacct), "sacct", "The output of sacct --parsable2"),
    (Format::Log(LogFormat::Jobs), "jobs", "A table with a row for each job"),
    (Format::Series, "series", "A table of readings over time"),
    (Format::Summary, "summary", "What summarize or merge saved"),
];

impl Choice for Format {
    fn all() -> Vec<Self> {
        FORMATS.map(|entry| entry.0).into()
    }

    fn name(self) -> &'static str {
        FORMATS.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.1)
    }

    fn help(self) -> &'static str {
        FORMATS.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.2)
    }
}

/// How a log's demand is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    /// By a label that the log gives each job.
    Label(Grouping),
    /// By partition if the source is a log with several, and else not at all.
    AnyPartitions,
    /// By clusters of users.
    Cluster(ClusterSettings),
}

/// How to read a source. The default describes all of it at its usual step.
#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    /// The format, where it is not to be recognised.
    pub format: Option<Format>,
    /// The step, if not the source's usual one.
    pub step: Option<Step>,
    /// The time that counts.
    pub window: Window,
    /// Why the demand is wanted.
    pub purpose: Purpose,
    /// What a log's demand means. When looking ahead, one reading serves every basis.
    pub basis: Basis,
    /// How a log's demand is divided.
    pub by: Option<Division>,
    /// Clusters are found in the log as it stood at this time, as a backtest needs.
    pub clusters_before: Option<i64>,
    /// The value columns of a series; empty for all.
    pub columns: Vec<String>,
    /// The roles of columns whose names are not the usual ones.
    pub maps: Vec<ColumnMap>,
    /// Whether to add a total to many series.
    pub sum: bool,
    /// What series are, where that is not to be recognised.
    pub kinds: Vec<StatedKind>,
    /// Whether other series are counts per step, unless they are counters.
    pub counts: bool,
    /// How to read tables.
    pub tables: TableOptions,
}

impl SourceOptions {
    /// How a table's readings become series.
    pub(super) fn resampling(&self) -> Resampling {
        let Self { step, window, purpose, sum, counts, .. } = *self;
        let clock = Some(jiff::Timestamp::now().as_second());
        Resampling { step, window, purpose, sum, kinds: self.kinds.clone(), counts, clock }
    }

    /// Refuses options that this format would ignore.
    pub(super) fn check(&self, format: Format) -> Result<(), SourceError> {
        let is_series = format == Format::Series;
        let is_backwards = self.window.from.zip(self.window.now).is_some_and(|(from, now)| from >= now);
        let faults = [
            (is_backwards, "--from must be before --now"),
            (
                is_series && self.by.is_some_and(|by| by != Division::AnyPartitions),
                "--by divides a job log, and this is a series; its own columns and labels divide it",
            ),
            (
                is_series && self.basis != Basis::Allocated,
                "--basis is for job logs, and this is a series; pick its column with --column",
            ),
            (
                !is_series && (self.sum || !self.columns.is_empty()),
                "--column and --sum are for series, and this is a log; for a job table's columns use --map",
            ),
            (!is_series && !self.kinds.is_empty(), "--kind is for series, and this is a log"),
            (
                !is_series && format != Format::Log(LogFormat::Jobs) && !self.maps.is_empty(),
                "--map is for job tables and series, and this log has fixed columns",
            ),
        ];
        faults
            .into_iter()
            .find(|fault| fault.0)
            .map_or(Ok(()), |fault| Err(SourceError::Usage(fault.1.to_owned())))
    }
}
