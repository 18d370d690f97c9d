//! What can be asked of a source.

use plimsoll_core::demand::{Basis, Dialect, Grouping, Purpose, Resampling, Window};
use plimsoll_core::series::StatedKind;
use plimsoll_core::units::{Choice, Step};
use plimsoll_core::users::ClusterSettings;

use crate::error::OptionsError;
use crate::logs::{ColumnMap, LogReader, READERS, lsf};
use crate::table::TableOptions;

/// The kinds of file that a source can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A job log or a trace.
    Log(&'static LogReader),
    /// A table of readings over time.
    Series,
    /// A table of quantiles over time, which is read as a series for each.
    Forecast,
    /// What `summarize` or `merge` saved.
    Summary,
}

impl Format {
    /// Its name, its help, and what a sentence calls one such file.
    pub(super) fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Log(reader) => (reader.format.name, reader.help, reader.format.noun),
            Self::Series => ("series", "A table of readings over time", "a series"),
            Self::Forecast => ("forecast", "For plan: a table of times and quantiles", "a forecast"),
            Self::Summary => ("summary", "What summarize or merge saved", "a summary"),
        }
    }
}

impl Choice for Format {
    fn all() -> Vec<Self> {
        READERS.iter().copied().map(Self::Log).chain([Self::Series, Self::Forecast, Self::Summary]).collect()
    }

    fn name(self) -> &'static str {
        self.words().0
    }

    fn help(self) -> &'static str {
        self.words().1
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
    /// Whether a column of hosts says where each named series runs, rather than being part of its name.
    pub sets_hosts_apart: bool,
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
    pub(super) fn check(&self, format: Format) -> Result<(), OptionsError> {
        let is_series = format == Format::Series;
        let is_backwards = self.window.from.zip(self.window.now).is_some_and(|(from, now)| from >= now);
        let is_table = matches!(format, Format::Log(reader) if reader.format.dialect == Dialect::Table);
        let takes_map = is_series || is_table || format == Format::Log(&lsf::READER);
        let faults = [
            (is_backwards, OptionsError::BackwardWindow),
            (is_series && self.by.is_some_and(|by| by != Division::AnyPartitions), OptionsError::ByOfSeries),
            (is_series && self.basis != Basis::Allocated, OptionsError::BasisOfSeries),
            (!is_series && (self.sum || !self.columns.is_empty()), OptionsError::ColumnsOfLog),
            (!is_series && !self.kinds.is_empty(), OptionsError::KindOfLog),
            (!takes_map && !self.maps.is_empty(), OptionsError::MapOfFixedColumns),
        ];
        faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(fault.1))
    }
}
