//! Reading one row's cells.

use jiff::Timestamp;
use jiff::civil::DateTime;
use plimsoll_core::Value;

use super::number::{self, DecimalMark, Reading};
use super::time::{self, DateOrder, OrderHint, Written};
use super::{Record, TableReader};
use crate::FileError;

/// How much of a cell a message quotes.
const MOST_QUOTED: usize = 60;

/// One row of a table. Cells are addressed by their column's position.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) table: &'a TableReader,
    pub(super) record: &'a Record,
}

impl<'a> Row<'a> {
    /// The line of the file on which the row starts.
    pub fn line(&self) -> u64 {
        self.record.line
    }

    /// How many repeats of the header lie above it, as in exports pasted into one file.
    pub fn headers_passed(&self) -> u32 {
        self.table.headers_passed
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
        let text: String = self.text(column).chars().take(MOST_QUOTED).collect();
        let name = &self.table.columns[column].name;
        FileError::at(&self.table.file, self.line(), format!("{text:?} in column {name} {problem}"))
    }

    /// A finite number in the column's unit, or `None` if it is missing.
    pub fn number(&self, column: usize) -> Result<Option<f64>, FileError> {
        let (text, style) = (self.text(column), &self.table.columns[column]);
        if !style.unit_from_cells
            && (style.mark == Some(DecimalMark::Point) || !text.contains('.'))
            && let Ok(plain) = fast_float2::parse::<f64, _>(text)
            && plain.is_finite()
        {
            return Ok(Some(plain));
        }
        if number::is_missing(text) {
            return Ok(None);
        }
        let ratio = number::split_ratio(text).1;
        let is_at_odds =
            ratio.is_some() && ratio != style.ratio && (style.unit.is_some() || style.ratio.is_some());
        let problem = match number::read(text, style.mark) {
            Reading::Number(_) if is_at_odds => "has another unit than the rest of the column; correct it",
            Reading::Number(found) if found.is_bare() && style.unit_from_cells && found.number != 0.0 => {
                "has no unit, though others in the column do; add one"
            }
            Reading::Number(found) => match found.amount(style.unit) {
                Some(amount) => return Ok(Some(amount)),
                None => "has a unit that does not suit the column; write a plain number",
            },
            Reading::Ambiguous => {
                "could have a decimal mark or a thousands separator; pass --decimal point or --decimal comma"
            }
            Reading::Text if number::read(text, None) != Reading::Text => {
                "has another decimal mark than the rest of the column; correct it"
            }
            Reading::Text => "is not a number; correct it",
        };
        Err(self.error(column, problem))
    }

    /// Reads `digits`, the number that stands among a cell's words, with the column's decimal mark.
    pub fn number_in(&self, column: usize, digits: &str) -> Result<f64, FileError> {
        match number::read(digits, self.table.columns[column].mark) {
            Reading::Number(found) => Ok(found.number),
            _ => Err(self.error(
                column,
                "has an unclear number; correct it, or pass --decimal point or --decimal comma",
            )),
        }
    }

    /// A number in a numeric column, text in any other, or `None` if it is missing.
    pub fn value(&self, column: usize) -> Result<Option<Value>, FileError> {
        if self.table.columns[column].is_numeric {
            return Ok(self.number(column)?.map(Value::Number));
        }
        // "none" and "NA" are fair names for a category.
        Ok(Some(self.text(column)).filter(|text| !text.is_empty()).map(|text| Value::Text(text.to_owned())))
    }

    /// A time in Unix seconds, or `None` if it is missing.
    pub fn time(&self, column: usize) -> Result<Option<f64>, FileError> {
        let (text, style) = (self.text(column), &self.table.columns[column]);
        if number::is_missing(text) || text.eq_ignore_ascii_case("nat") {
            return Ok(None);
        }
        let written = if style.has_compact_dates && !time::is_placeholder(text) {
            let problem = "is not a date such as 20240328, as others in the column are; correct it or, if these are seconds, end the column's name in _s";
            Some(Written::Local(time::compact(text).ok_or_else(|| self.error(column, problem))?))
        } else if style.is_numeric {
            None
        } else {
            self.date(column)?
        };
        let seconds = match written {
            Some(Written::Exact(exact)) => seconds_of(exact),
            Some(Written::Local(local)) => self.local_time(column, local),
            None => self.clock_reading(column)?,
        };
        if !(seconds_of(Timestamp::MIN)..=seconds_of(Timestamp::MAX)).contains(&seconds) {
            return Err(self.error(column, "is out of range for a time; correct it"));
        }
        style.last_time.set(seconds);
        Ok(Some(seconds))
    }

    fn date(&self, column: usize) -> Result<Option<Written>, FileError> {
        let (text, order) = (self.text(column), self.table.options.dates);
        let starts_with_year = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
        if order.is_none() && !starts_with_year && time::order_hint(text) != OrderHint::Irrelevant {
            return Err(self.error(
                column,
                "could have its day or its month first; pass --dates day-first or --dates month-first",
            ));
        }
        Ok(time::read(text, order.unwrap_or(DateOrder::DayFirst)))
    }

    /// When clocks go back, an hour comes twice. Its second pass is known by time seeming to run backwards.
    fn local_time(&self, column: usize, local: DateTime) -> f64 {
        let choices = self.table.options.zone().to_ambiguous_timestamp(local);
        let [usual, later] =
            [choices.compatible(), choices.later()].map(|choice| choice.map_or(f64::NAN, seconds_of));
        let last = self.table.columns[column].last_time.get();
        if usual < last && last <= later { later } else { usual }
    }

    fn clock_reading(&self, column: usize) -> Result<f64, FileError> {
        let Ok(Some(reading)) = self.number(column) else {
            return match self.date(column)? {
                Some(Written::Exact(exact)) => Ok(seconds_of(exact)),
                Some(Written::Local(local)) => Ok(self.local_time(column, local)),
                None => Err(self
                    .error(column, "is not a time; write Unix seconds or a date such as 2024-03-01 09:00")),
            };
        };
        match self.table.columns[column].ticks_per_second {
            Some(ticks) if ticks.is_nan() => Ok(reading / time::ticks_per_second(reading, None)),
            Some(ticks) => Ok(reading / ticks),
            None => Err(self.error(
                column,
                "looks like a spreadsheet's day number; format the column as dates or, if these are seconds, end its name in _s",
            )),
        }
    }
}

fn seconds_of(moment: Timestamp) -> f64 {
    moment.as_second() as f64 + f64::from(moment.subsec_nanosecond()) / 1e9
}
