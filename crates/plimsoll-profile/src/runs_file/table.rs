//! The text of a file of runs, which may have been through an editor or a spreadsheet.

use std::path::Path;

use plimsoll_core::experiment::Record;

use super::layout::{Cells, FINGERPRINT, Layout, OPTIONAL};
use crate::error::{Result, RunsFileError, fail};
use crate::output::escaped;
use plimsoll_io::measurements::VOID_ROLE;

const ROLE: &str = "run_role";

/// One experiment's rows, with any columns that the user has added.
#[derive(Clone)]
pub(super) struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    /// Rows that are kept as a record, and count for nothing.
    void: Vec<Vec<String>>,
}

/// What a file holds.
pub(super) struct Parsed {
    pub(super) table: Table,
    /// One for each row.
    pub(super) records: Vec<Record>,
    /// How much of the file stands.
    pub(super) valid_bytes: u64,
    /// A last line that has no end.
    pub(super) torn: Option<String>,
    /// Whether the table has columns that the file lacks.
    pub(super) is_wider: bool,
}

impl Table {
    pub(super) fn new(layout: &Layout) -> Self {
        Self { header: layout.columns.clone(), rows: Vec::new(), void: Vec::new() }
    }

    /// Reads `bytes`, or refuses them if they hold anything but runs of `layout`.
    pub(super) fn parse(layout: &Layout, path: &Path, bytes: &[u8]) -> Result<Parsed> {
        let mut parsed = Parsed {
            table: Self::new(layout),
            records: Vec::new(),
            valid_bytes: 0,
            torn: None,
            is_wider: false,
        };
        if line(&layout.columns).starts_with(bytes) {
            return Ok(parsed);
        }
        let (whole, torn) =
            bytes.split_at(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1));
        let mut reader = csv::Reader::from_reader(whole);
        let header: Vec<String> = reader.headers().into_iter().flatten().map(str::to_owned).collect();
        if !header.iter().any(|name| name == FINGERPRINT) {
            if header.iter().any(|name| name.contains(FINGERPRINT) && name.contains([';', '\t'])) {
                fail!(RunsFileError::Separator(path.into()));
            }
            fail!(RunsFileError::Foreign(path.into()));
        }
        let mut lines = match reader.records().collect::<csv::Result<Vec<_>>>() {
            Ok(lines) => lines,
            Err(error) => fail!(RunsFileError::Damaged { path: path.into(), error }),
        };
        lines.retain(|line| line.iter().any(|cell| !cell.trim().is_empty()));
        let role = header.iter().position(|name| name == ROLE);
        let void: Vec<_> =
            lines.extract_if(.., |line| role.is_some_and(|role| &line[role] == VOID_ROLE)).collect();
        let [rows, void] = [&lines, &void]
            .map(|lines| lines.iter().map(|line| line.iter().map(str::to_owned).collect()).collect());
        parsed.table = Self { header, rows, void };
        parsed.is_wider = parsed.table.add_optional_columns(layout);
        parsed.table.require_experiment(layout, path)?;
        for (line, row) in lines.iter().zip(parsed.table.cells()) {
            let is_ours = row[FINGERPRINT] == layout.fingerprint;
            match if is_ours { layout.record(&row) } else { Err(FINGERPRINT.to_owned()) } {
                Ok(record) => parsed.records.push(record),
                Err(column) => {
                    let line = line.position().map_or(0, csv::Position::line);
                    fail!(RunsFileError::Cell { path: path.into(), line, text: row[&column].clone(), column })
                }
            }
        }
        if let Some(other) = parsed.table.column("hardware").find(|&other| other != layout.hardware) {
            let ours = layout.hardware.clone();
            fail!(RunsFileError::OtherHardware { path: path.into(), other: other.into(), ours });
        }
        parsed.valid_bytes = whole.len() as u64;
        let has_text = torn.iter().any(|byte| !b", \r".contains(byte));
        parsed.torn = has_text.then(|| escaped(torn));
        Ok(parsed)
    }

    /// Tells whether any was missing. They go before `hardware`, since the main metric must stay last.
    fn add_optional_columns(&mut self, layout: &Layout) -> bool {
        let width = self.header.len();
        let place = self.header.iter().position(|name| name == "hardware").unwrap_or(width);
        for name in layout.columns.iter().rev().filter(|name| OPTIONAL.contains(&name.as_str())) {
            if !self.header.contains(name) {
                self.header.insert(place, name.clone());
                self.rows.iter_mut().chain(&mut self.void).for_each(|row| row.insert(place, String::new()));
            }
        }
        self.header.len() > width
    }

    fn require_experiment(&self, layout: &Layout, path: &Path) -> Result<()> {
        let has_our_runs = self.column_with_void(FINGERPRINT).any(|mark| mark == layout.fingerprint);
        match layout.columns.iter().find(|name| !self.header.contains(name)) {
            None if has_our_runs || (self.rows.is_empty() && self.void.is_empty()) => Ok(()),
            Some(lost) if has_our_runs => {
                fail!(RunsFileError::LostColumn { path: path.into(), column: lost.clone() })
            }
            _ if self.column("status").all(|status| status != "ok") => {
                fail!(RunsFileError::OtherFailedExperiment(path.into()))
            }
            _ => fail!(RunsFileError::OtherExperiment(path.into())),
        }
    }

    /// Each row's text in one column.
    pub(super) fn column(&self, name: &str) -> impl Iterator<Item = &str> {
        self.column_with_void(name).skip(self.void.len())
    }

    pub(super) fn column_with_void(&self, name: &str) -> impl Iterator<Item = &str> {
        let index = self.header.iter().position(|each| each == name);
        self.void.iter().chain(&self.rows).map(move |row| index.map_or("", |index| &row[index]))
    }

    /// Moves these rows, which ascend, among the void ones.
    pub(super) fn make_void(&mut self, rows: &[usize]) {
        let role = self.header.iter().position(|name| name == ROLE);
        for (moved, row) in rows.iter().enumerate() {
            let mut cells = self.rows.remove(row - moved);
            role.into_iter().for_each(|role| cells[role] = VOID_ROLE.to_owned());
            self.void.push(cells);
        }
    }

    /// Each row, by column.
    pub(super) fn cells(&self) -> impl Iterator<Item = Cells> {
        self.rows.iter().map(|row| self.header.iter().cloned().zip(row.iter().cloned()).collect())
    }

    pub(super) fn push(&mut self, cells: &Cells) {
        self.rows.push(self.header.iter().map(|name| cells.get(name).cloned().unwrap_or_default()).collect());
    }

    /// The header and every row.
    pub(super) fn text(&self) -> Vec<u8> {
        [&self.header].into_iter().chain(&self.void).chain(&self.rows).flat_map(|row| line(row)).collect()
    }

    /// The rows from `first` on.
    pub(super) fn text_from(&self, first: usize) -> Vec<u8> {
        self.rows[first..].iter().flat_map(|row| line(row)).collect()
    }
}

fn line(cells: &[String]) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Writing to memory cannot fail.
    let _ = writer.write_record(cells);
    writer.into_inner().unwrap_or_default()
}
