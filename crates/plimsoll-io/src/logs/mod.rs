//! Readers of job logs and traces. Each turns rows into jobs or events for the same sinks, so a new
//! format is one new file.

mod collector;
mod figures;
pub(crate) mod google;
mod job_table;
mod lines;
mod log_file;
mod outliers;
mod packing;
mod record;
mod recount;
mod repair;
mod repeats;
mod roles;
mod sacct;
mod slurm;
mod sorter;
mod state;
mod steps;
pub mod summary_file;
mod swf;

use std::collections::BTreeMap;

use plimsoll_core::demand::{LogFormat, Settings, Summary};

use self::collector::Collector;
pub(crate) use self::job_table::is_job_table;
pub(crate) use self::log_file::LogFile;
pub(crate) use self::recount::recount;
pub use self::roles::{ColumnMap, Role};
pub(crate) use self::sacct::{is_sacct, mend_sacct};
pub(crate) use self::swf::is_swf;
use crate::error::SourceError;
use crate::table::TableOptions;

/// How to read a log.
#[derive(Clone, Debug)]
pub(crate) struct LogOptions<'a> {
    pub settings: Settings,
    pub tables: &'a TableOptions,
    pub columns: &'a [ColumnMap],
    /// Other names under which users are counted.
    pub aliases: BTreeMap<String, String>,
}

/// Reads files of one format as one log.
pub(crate) fn read(
    format: LogFormat,
    files: Vec<LogFile>,
    options: &LogOptions<'_>,
) -> Result<Summary, SourceError> {
    let read_file = match format {
        LogFormat::Google => return google::read(files, options),
        LogFormat::Swf => swf::read,
        LogFormat::Sacct => sacct::read,
        LogFormat::Jobs => job_table::read,
    };
    let mut collector = Collector::new(format, options);
    for mut file in files {
        read_file(file.open()?, options, &mut collector)?;
        collector.end_file(&file)?;
    }
    collector.finish()
}
