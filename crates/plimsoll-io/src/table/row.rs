//! Reading one row's cells.

use jiff::Timestamp;
use plimsoll_core::Value;

use super::calendar::is_placeholder;
use super::number::{self, Reading};
use super::time::{self, DateOrder, OrderHint, Written, seconds_of};
use super::zone::Stated;
use super::{Column, Record, Style, TableOptions};
use crate::FileError;

/// How much of a cell a message quotes.
const MAX_QUOTED: usize = 60;

/// One row of a table. Cells are addressed by their column's position.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) file: &'a str,
    pub(super) columns: &'a [Column],
    pub(super) options: &'a TableOptions,
    pub(super) headers_passed: u32,
    pub(super) record: &'a Record,
}

impl<'a> Row<'a> {
    /// The line of the file on which the row starts.
    pub fn line(&self) -> u64 {
        self.record.line
    }

    /// How many repeats of the header lie above it, as in exports pasted into one file.
    pub fn headers_passed(&self) -> u32 {
        self.headers_passed
    }

    /// A cell's text, trimmed.
    pub fn text(&self, column: usize) -> &'a str {
        self.record.text(column)
    }

    /// Whether a cell is empty, or says `NaN`, `n/a`, `null` or the like.
    pub fn is_missing(&self, column: usize) -> bool {
        number::is_missing(self.text(column))
    }

    /// An error that quotes a cell. `problem` goes on from there, as in "is negative; correct it".
    pub fn error(&self, column: usize, problem: impl std::fmt::Display) -> FileError {
        let text: String = self.text(column).chars().take(MAX_QUOTED).collect();
        let name = &self.columns[column].name;
        FileError::at(self.file, self.line(), format!("{text:?} in column {name} {problem}"))
    }

    /// A finite number in the column's unit, or `None` if it is missing.
    pub fn number(&self, column: usize) -> Result<Option<f64>, FileError> {
        self.number_as(column, &self.columns[column].style)
    }

    pub(crate) fn number_as(&self, column: usize, style: &Style) -> Result<Option<f64>, FileError> {
        style.number(self.text(column)).map_err(|problem| self.error(column, problem))
    }

    /// The second amount of a cell such as `2MB / 1MB`.
    pub(crate) fn second_number(&self, column: usize) -> Result<Option<f64>, FileError> {
        let Some((_, second)) = number::halves(self.text(column)) else { return Ok(None) };
        self.columns[column].style.number(second).map_err(|problem| self.error(column, problem))
    }

    /// Reads `digits`, the number that stands among a cell's words, with the column's decimal mark.
    pub fn number_in(&self, column: usize, digits: &str) -> Result<f64, FileError> {
        match number::read(digits, self.columns[column].style.mark) {
            Reading::Number(found) => Ok(found.number),
            _ => Err(self.error(
                column,
                "has an unclear number; correct it, or pass ‹decimal=point› or ‹decimal=comma›",
            )),
        }
    }

    /// A number in a numeric column, text in any other, or `None` if it is missing.
    pub fn value(&self, column: usize) -> Result<Option<Value>, FileError> {
        if self.columns[column].is_numeric {
            return Ok(self.number(column)?.map(Value::Number));
        }
        // "none" and "NA" are fair names for a category.
        Ok(Some(self.text(column)).filter(|text| !text.is_empty()).map(|text| Value::Text(text.to_owned())))
    }

    /// A time in Unix seconds, or `None` if it is missing.
    pub fn time(&self, column: usize) -> Result<Option<f64>, FileError> {
        let style = &self.columns[column];
        let seconds = match self.written_time(column)? {
            None => return Ok(None),
            Some(Written::Exact(seconds)) => seconds,
            Some(Written::Local(local)) => {
                let zone = style.zone().unwrap_or(self.options.zone());
                let [usual, later] = time::passes(local, zone).ok_or_else(|| self.out_of_range(column))?;
                // When clocks go back, an hour comes twice. Its second pass is known by time seeming to run backwards.
                let last = style.last_time.get();
                if usual < last && last <= later { later } else { usual }
            }
        };
        style.last_time.set(seconds);
        Ok(Some(seconds))
    }

    pub(crate) fn out_of_range(&self, column: usize) -> FileError {
        self.error(column, "is out of range for a time; correct it")
    }

    /// A time before any zone is applied to it.
    pub(crate) fn written_time(&self, column: usize) -> Result<Option<Written>, FileError> {
        let (text, style) = (self.text(column), &self.columns[column]);
        if number::is_missing(text) || text.eq_ignore_ascii_case("nat") {
            return Ok(None);
        }
        let written = match style.compact {
            Some(form) if !is_placeholder(text) => {
                let problem = "is not a date such as 20240328, as others in the column are; correct it or, if these are seconds, end the column's name in _s";
                Some(Written::Local(form.read(text).ok_or_else(|| self.error(column, problem))?))
            }
            _ if style.is_numeric => None,
            _ => self.date(column)?,
        };
        match written.map_or_else(|| self.clock_reading(column), Ok)? {
            Written::Exact(seconds)
                if !(seconds_of(Timestamp::MIN)..=seconds_of(Timestamp::MAX)).contains(&seconds) =>
            {
                Err(self.out_of_range(column))
            }
            local @ Written::Local(_) => self.check_zone(column).map(|()| Some(local)),
            exact => Ok(Some(exact)),
        }
    }

    /// Refuses a local time under a heading whose zone could be several.
    pub(crate) fn check_zone(&self, column: usize) -> Result<(), FileError> {
        let Stated::Ambiguous(zone) = &self.columns[column].zone else { return Ok(()) };
        Err(self.error(
            column,
            format!("is in {zone}, which is the name of several zones; name one with ‹timezone›"),
        ))
    }

    fn date(&self, column: usize) -> Result<Option<Written>, FileError> {
        let (text, order) = (self.text(column), self.options.dates);
        let range = self.columns[column].has_ranges.then(|| time::ends_of_range(text));
        let text = range.flatten().map_or(text, |ends| ends.0);
        let starts_with_year = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
        if order.is_none() && !starts_with_year && time::order_hint(text) != OrderHint::Irrelevant {
            return Err(self.error(
                column,
                "could have its day or its month first; pass ‹dates=day-first› or ‹dates=month-first›",
            ));
        }
        Ok(time::read(text, order.unwrap_or(DateOrder::DayFirst)))
    }

    fn clock_reading(&self, column: usize) -> Result<Written, FileError> {
        let Ok(Some(reading)) = self.number(column) else {
            let problem = "is not a time; write Unix seconds or a date such as 2024-03-01 09:00";
            return self.date(column)?.ok_or_else(|| self.error(column, problem));
        };
        match self.columns[column].ticks_per_second {
            Some(ticks) if ticks.is_nan() => Ok(Written::Exact(reading / time::ticks_per_second(reading, None))),
            Some(ticks) => Ok(Written::Exact(reading / ticks)),
            None => Err(self.error(
                column,
                "looks like a spreadsheet's day number; format the column as dates or, if these are seconds, end its name in _s",
            )),
        }
    }
}
