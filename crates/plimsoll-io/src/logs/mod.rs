//! Readers of job logs and traces. A new format is one new file with a [`LogReader`], listed here.

mod collector;
mod delimiters;
pub(crate) mod google;
mod grid_engine;
mod job_row;
mod job_table;
mod lines;
mod log_file;
pub(crate) mod lsf;
mod outliers;
mod packing;
mod pbs;
mod reader;
mod record;
mod recount;
mod repair;
mod repeats;
mod roles;
mod sacct;
mod sacct_json;
mod set_apart;
mod slurm;
mod sorter;
mod state;
mod steps;
pub mod summary_file;
mod swf;
mod unit_check;

pub(crate) use self::delimiters::repair_delimiters;
pub(crate) use self::log_file::LogFile;
pub use self::reader::LogReader;
pub(crate) use self::reader::{LogOptions, Recognition};
pub(crate) use self::recount::recount;
pub use self::roles::{ColumnMap, Role};

/// Every format, in the order in which they are tried. The job table takes almost any table, so it is last.
pub(crate) const READERS: &[&LogReader] = &[
    &google::READER,
    &swf::READER,
    &pbs::READER,
    &lsf::READER,
    &grid_engine::READER,
    &sacct_json::READER,
    &sacct::READER,
    &job_table::READER,
];
