//! What a format's file tells the register: its name, how it is recognised and how it is read.

use std::collections::BTreeMap;

use plimsoll_core::demand::{JobSink, LogFormat, Owners, Settings, Summary};

use super::collector::Collector;
use super::log_file::LogFile;
use super::roles::ColumnMap;
use crate::error::{OptionsError, SourceError};
use crate::table::{TableOptions, TableReader};
use crate::{FileError, Input};

/// One format of log.
#[derive(Debug)]
pub struct LogReader {
    pub(crate) format: LogFormat,
    pub(crate) help: &'static str,
    pub(crate) recognition: Recognition,
    pub(super) rows: Rows,
}

/// What shows that a file has a format. Text is tried before any file is taken for a table.
#[derive(Debug)]
pub(crate) enum Recognition {
    /// The text with which it starts.
    Text(fn(&str) -> bool),
    /// Its columns, and the roles that the user gave them.
    Table(fn(&TableReader, &[ColumnMap]) -> bool),
}

/// What a format's rows are, and the function that reads them.
#[derive(Debug)]
pub(super) enum Rows {
    /// Jobs, which are collected one file at a time, and then repaired together.
    Jobs(fn(Input, &LogOptions<'_>, &mut Collector) -> Result<(), FileError>),
    /// Events, which are summed as they come.
    Events(fn(Vec<LogFile>, &LogOptions<'_>) -> Result<Summary, SourceError>),
}

/// How to read a log.
#[derive(Clone, Debug)]
pub(crate) struct LogOptions<'a> {
    pub settings: Settings,
    pub tables: &'a TableOptions,
    pub columns: &'a [ColumnMap],
    /// Other names under which users are counted.
    pub aliases: BTreeMap<String, String>,
}

impl PartialEq for LogReader {
    fn eq(&self, other: &Self) -> bool {
        self.format == other.format
    }
}

impl Eq for LogReader {}

impl LogReader {
    /// Reads files as one log.
    pub(crate) fn read(&self, files: Vec<LogFile>, options: &LogOptions<'_>) -> Result<Summary, SourceError> {
        match self.rows {
            Rows::Events(read) => read(files, options),
            Rows::Jobs(_) => Ok(self.read_jobs(files, options, &mut ())?.0),
        }
    }

    /// The same, and gives each job to `sink` too. The owners name the jobs' labels.
    pub(crate) fn read_jobs(
        &self,
        files: Vec<LogFile>,
        options: &LogOptions<'_>,
        sink: &mut dyn JobSink,
    ) -> Result<(Summary, Owners), SourceError> {
        let Rows::Jobs(read) = self.rows else {
            return Err(OptionsError::NoJobRows(self.format.noun).into());
        };
        let owners = Owners::with_aliases(options.aliases.clone()).with_job_names(sink.wants_names());
        let mut collector = Collector::new(self.format, options.settings, owners);
        for mut file in files {
            read(file.open()?, options, &mut collector)?;
            collector.end_file(&file)?;
        }
        collector.finish(sink)
    }
}
