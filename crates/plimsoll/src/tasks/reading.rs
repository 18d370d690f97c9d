//! The time that counts, and the form of the files.

use plimsoll_core::demand::Window;
use plimsoll_io::logs::ColumnMap;
use plimsoll_io::source::{Format, SourceOptions};

use super::Common;

/// What every reader of files is told.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Reading {
    /// Ignore what is before this time, in Unix seconds.
    pub from: Option<i64>,
    /// Read the source as it stood at this time.
    pub now: Option<i64>,
    /// The format of the files, where it is not to be recognised.
    pub format: Option<Format>,
    /// The roles of columns whose names are not the usual ones.
    pub map: Vec<ColumnMap>,
}

impl Reading {
    pub(super) fn options(&self, common: &Common) -> SourceOptions {
        SourceOptions {
            format: self.format,
            window: Window { from: self.from, now: self.now },
            maps: self.map.clone(),
            tables: common.tables.clone(),
            ..SourceOptions::default()
        }
    }
}
