//! Streaming a table's rows.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use plimsoll_core::units::canonical_name;
use rayon::prelude::*;

use super::delimited::Delimited;
use super::mark::Marks;
use super::time::{DateOrder, OrderHint, order_hint};
use super::zone::{self, Stated};
use super::{Block, Column, MAX_COLUMNS, Record, Row, Source, TableOptions, layout, parquet, sheet};
use crate::{FileError, Input};

/// The sample ends at this many rows or cells.
const SAMPLE_ROWS: usize = 1000;
const SAMPLE_CELLS: usize = 200_000;
/// How many cells may be held while looking for a date that shows the order of day and month.
const MAX_CELLS_AHEAD: usize = 4_000_000;
/// How much text may be held, in the sample or beyond it, however few the cells.
const MAX_BYTES_AHEAD: usize = 32 << 20;
/// The most blocks that are read at once. More cores than this would wait for the one that gathers their rows.
const MAX_BLOCKS: usize = 16;

/// A table whose header has been read.
pub struct TableReader {
    file: String,
    columns: Vec<Column>,
    options: TableOptions,
    source: Box<dyn Source>,
    /// Spreadsheets leave out empty cells at the end of a row. In text, that is a sign of damage.
    allows_short_rows: bool,
    header: Record,
    ahead: VecDeque<Record>,
    bytes_ahead: usize,
    current: Record,
    has_seen_total: bool,
    headers_passed: u32,
    has_read_blocks: bool,
}

impl TableReader {
    /// Opens the table at `path`.
    pub fn open(path: &Path, options: &TableOptions) -> Result<Self, FileError> {
        Self::new(Input::open(path)?, options)
    }

    /// Recognises the format, and reads as far as it takes to describe the columns.
    pub fn new(input: Input, options: &TableOptions) -> Result<Self, FileError> {
        let file = input.name().to_owned();
        let is_sheet = input.head().starts_with(sheet::MAGIC);
        let (source, separator): (Box<dyn Source>, _) = if is_sheet {
            (Box::new(sheet::Sheet::new(input, options.sheet.as_deref())?), None)
        } else if input.head().starts_with(parquet::MAGIC) {
            (Box::new(parquet::Parquet::new(input)?), None)
        } else {
            let text = Delimited::new(input)?;
            let separator = text.separator;
            (Box::new(text), Some(separator))
        };
        let mut reader = Self {
            file,
            columns: Vec::new(),
            options: options.clone(),
            source,
            allows_short_rows: is_sheet,
            header: Record::default(),
            ahead: VecDeque::new(),
            bytes_ahead: 0,
            current: Record::default(),
            has_seen_total: false,
            headers_passed: 0,
            has_read_blocks: false,
        };
        let mut cells = 0;
        while reader.ahead.len() < SAMPLE_ROWS && cells < SAMPLE_CELLS && reader.look_ahead()? {
            cells += reader.ahead.back().map_or(0, |record| record.cells.len());
        }
        reader.describe_columns(separator)?;
        reader.settle_date_order()?;
        Ok(reader)
    }

    /// Reads one more record for the sample, if there is one and room for it.
    fn look_ahead(&mut self) -> Result<bool, FileError> {
        let found = self.bytes_ahead < MAX_BYTES_AHEAD && self.read_ahead()?;
        self.bytes_ahead += self.ahead.back().map_or(0, |record| record.cells.as_slice().len());
        Ok(found)
    }

    fn read_ahead(&mut self) -> Result<bool, FileError> {
        let mut record = Record::default();
        let found = read_filled(self.source.as_mut(), &self.file, &mut record)?;
        self.ahead.extend(found.then_some(record));
        Ok(found)
    }

    fn describe_columns(&mut self, separator: Option<u8>) -> Result<(), FileError> {
        let Some(first_line) = self.ahead.front().map(|record| record.line) else {
            return Err(self.error("is empty; it needs a header and rows"));
        };
        let layout = layout::find(self.ahead.make_contiguous());
        let layout = layout.ok_or_else(|| {
            FileError::at(
                &self.file,
                first_line,
                "there is no header; add a first line that names the columns",
            )
        })?;
        let notes: Vec<Record> = self.ahead.drain(..layout.header).collect();
        self.header = self.ahead.pop_front().unwrap_or_default();
        let units = self.ahead.pop_front_if(|_| layout.has_units).unwrap_or_default();
        let sample = &*self.ahead.make_contiguous();

        let marks = Marks::new(sample, separator, self.options.decimal);
        let options = &self.options;
        let column = |(index, label): (usize, &String)| {
            Column::new((label, units.text(index)), index, sample, &marks, options)
        };
        self.columns = layout::labels(&self.header).iter().enumerate().map(column).collect();

        let notes = notes.iter().map(|note| note.texts().collect::<Vec<_>>().join(" "));
        for note in notes.filter(|note| canonical_name(note).replace('_', "").contains("timezone")) {
            let stated = zone::of_heading(&note, options.zone.as_ref(), None);
            let unstated = self
                .columns
                .iter_mut()
                .filter(|column| column.is_date && matches!(column.zone, Stated::None));
            unstated.for_each(|column| column.zone = stated.clone());
        }

        // Beside `elapsed_s`, a column `elapsed` of durations in words keeps its own name.
        let mut counts: HashMap<String, usize> = HashMap::new();
        self.columns.iter().for_each(|column| *counts.entry(column.name.clone()).or_default() += 1);
        for column in self.columns.iter_mut().filter(|column| counts[&column.name] > 1) {
            column.name.truncate(column.name.len() - column.style.ending.len());
        }
        let mut seen = HashSet::new();
        match self.columns.iter().find(|column| !column.name.is_empty() && !seen.insert(&column.name)) {
            Some(twin) => Err(FileError::at(
                &self.file,
                self.header.line,
                format!("two columns are named {:?}; rename one", twin.label),
            )),
            None => Ok(()),
        }
    }

    /// Looks ahead for a day past the twelfth, if the dates so far could be read both ways.
    fn settle_date_order(&mut self) -> Result<(), FileError> {
        let dates: Vec<usize> =
            (0..self.columns.len()).filter(|&index| self.columns[index].is_date).collect();
        if dates.iter().any(|&index| zone::is_perfmon(&self.columns[index].label)) {
            self.options.dates.get_or_insert(DateOrder::MonthFirst);
        }
        let (mut row, mut in_doubt) = (0, false);
        while self.options.dates.is_none() && row * self.columns.len() < MAX_CELLS_AHEAD {
            if row == self.ahead.len() && !(in_doubt && self.look_ahead()?) {
                break;
            }
            for &index in &dates {
                match order_hint(self.ahead[row].text(index)) {
                    OrderHint::Only(order) => self.options.dates = Some(order),
                    hint => in_doubt |= hint == OrderHint::Either,
                }
            }
            row += 1;
        }
        Ok(())
    }

    /// What messages call the file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The first rows, until `next_row` takes them.
    pub fn sample(&self) -> impl Iterator<Item = Row<'_>> {
        let is_data = |record: &&Record| !record.texts().eq(self.header.texts());
        self.ahead.iter().filter(is_data).map(|record| self.row(record))
    }

    fn row<'a>(&'a self, record: &'a Record) -> Row<'a> {
        let Self { file, columns, options, headers_passed, .. } = self;
        Row { file, columns, options, headers_passed: *headers_passed, record }
    }

    /// The position of the column `name`, however either is spelled.
    pub fn find(&self, name: &str) -> Option<usize> {
        let name = Some(canonical_name(name)).filter(|name| !name.is_empty())?;
        let by_name = self.columns.iter().position(|column| column.name == name);
        by_name.or_else(|| self.columns.iter().position(|column| canonical_name(&column.label) == name))
    }

    /// As [`find`](Self::find), with an error that lists the columns.
    pub fn require(&self, name: &str) -> Result<usize, FileError> {
        const MAX_LISTED: usize = 40;
        self.find(name).ok_or_else(|| {
            let names =
                self.columns.iter().map(|column| column.name.as_str()).filter(|name| !name.is_empty());
            let names = names.take(MAX_LISTED).collect::<Vec<_>>().join(", ");
            FileError::at(
                &self.file,
                self.header.line,
                format!("there is no column {name:?}; the columns are {names}"),
            )
        })
    }

    /// An error about the table as a whole.
    pub fn error(&self, problem: impl std::fmt::Display) -> FileError {
        FileError::new(&self.file, problem)
    }

    /// The next row. One with too many or too few cells is an error.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, FileError> {
        self.next_row_or_odd()?.transpose()
    }

    /// The next row. The inner error is for one with too many or too few cells, after which reading can go on.
    pub fn next_row_or_odd(&mut self) -> Result<Option<Result<Row<'_>, FileError>>, FileError> {
        if !self.advance()? {
            return Ok(None);
        }
        let (record, width) = (&self.current, self.columns.len());
        let named =
            self.columns.iter().rposition(|column| !column.label.is_empty()).map_or(0, |last| last + 1);
        let is_short = record.cells.len() < named && !self.allows_short_rows;
        let is_long = (named..record.cells.len()).any(|column| !record.text(column).is_empty());
        Ok(Some(if is_short || is_long {
            let advice = if is_short {
                "complete or remove the row"
            } else {
                "put quotes around any value that holds the separator"
            };
            let problem =
                format!("the row has {} cells and the header {width}; {advice}", record.cells.len());
            Err(FileError::at(&self.file, record.line, problem))
        } else {
            Ok(self.row(record))
        }))
    }

    /// Reads the next stretch of plain text in blocks on all cores, if it has come to one, which it does once at most.
    ///
    /// `read` is given each block as a table, and `keep` its results in order. From the first block for which there
    /// is none, rows are left to [`Self::next_row`], so that errors and a closing row of sums are met as ever.
    pub(crate) fn read_blocks<T: Send>(
        &mut self,
        read: impl Fn(&mut Self) -> Option<T> + Sync,
        mut keep: impl FnMut(T) -> Result<(), FileError>,
    ) -> Result<(), FileError> {
        if self.has_read_blocks || !self.ahead.is_empty() || !self.source.is_at_block() {
            return Ok(());
        }
        self.has_read_blocks = true;
        let Self { file, columns, options, header, has_seen_total, source, .. } = self;
        let (file, options, header, has_seen_total) = (&*file, &*options, &*header, *has_seen_total);
        let read_one = |(block, columns): (Block, Vec<Column>)| {
            let mut table = Self {
                file: file.clone(),
                columns,
                options: options.clone(),
                source: Box::new(block),
                allows_short_rows: false,
                header: header.clone(),
                ahead: VecDeque::new(),
                bytes_ahead: 0,
                current: Record::default(),
                has_seen_total,
                headers_passed: 0,
                has_read_blocks: true,
            };
            read(&mut table).filter(|_| table.has_seen_total == has_seen_total)
        };
        let at_once = (4 * rayon::current_num_threads()).min(MAX_BLOCKS);
        let mut take = || std::iter::from_fn(|| source.take_block()).take(at_once).collect::<Vec<_>>();
        let (mut taken, mut done) = (take(), Vec::new());
        loop {
            let work: Vec<_> = taken.iter().map(|block| (block.clone(), columns.clone())).collect();
            let mut results: Vec<Option<T>> = Vec::new();
            let (kept, next) = rayon::in_place_scope(|scope| {
                scope.spawn(|_| results = work.into_par_iter().map(&read_one).collect());
                (done.drain(..).try_for_each(&mut keep), take())
            });
            kept?;
            done.extend(results.into_iter().map_while(|result| result));
            if done.len() < taken.len() || next.is_empty() {
                source.put_back(taken.drain(done.len()..).chain(next).collect());
                return done.into_iter().try_for_each(keep);
            }
            taken = next;
        }
    }

    /// Moves to the next row of data, past repeats of the header and a closing row of sums.
    fn advance(&mut self) -> Result<bool, FileError> {
        loop {
            match self.ahead.pop_front() {
                Some(record) => self.current = record,
                None if read_filled(self.source.as_mut(), &self.file, &mut self.current)? => {}
                None => return Ok(false),
            }
            if !self.has_seen_total && layout::is_labelled_total(&self.current) {
                self.has_seen_total = true;
                return Ok(!self.ahead.is_empty() || self.read_ahead()?);
            }
            if !self.current.texts().eq(self.header.texts()) {
                return Ok(true);
            }
            self.headers_passed = self.headers_passed.saturating_add(1);
        }
    }
}

/// Reads the next record that is not blank.
fn read_filled(source: &mut dyn Source, file: &str, record: &mut Record) -> Result<bool, FileError> {
    while source.read(record)? {
        if record.cells.len() > MAX_COLUMNS {
            return Err(FileError::at(
                file,
                record.line,
                format!("there are over {MAX_COLUMNS} columns; split the table"),
            ));
        }
        if !record.is_blank() && !layout::is_sadf_remark(record) {
            return Ok(true);
        }
    }
    Ok(false)
}
