//! The one path by which every table comes in.
//!
//! A source (delimited text, a spreadsheet, Parquet) gives records of text. The first records are
//! a sample, from which the header and each column's way of writing numbers and times are
//! recognised. The rest are streamed.

mod block;
pub(crate) mod calendar;
mod column;
mod delimited;
mod layout;
mod mark;
mod number;
mod parquet;
mod ratio;
mod reader;
mod row;
mod sheet;
mod style;
mod time;
mod zone;

use jiff::tz::TimeZone;

pub use column::Column;
pub use number::DecimalMark;
pub use reader::TableReader;
pub use row::Row;
pub(crate) use style::Style;
pub use time::DateOrder;
pub(crate) use time::{Written, ends_of_range, passes, time_of_day};
pub(crate) use zone::zone_named;

use self::block::Block;
use crate::FileError;

/// The most columns that a table may have.
pub const MAX_COLUMNS: usize = 20_000;
/// The longest line of a text table.
pub const MAX_LINE_BYTES: usize = 4 << 20;

/// What a table cannot say about itself.
#[derive(Debug, Clone, Default)]
pub struct TableOptions {
    /// The zone of times that name none, if the user gave one.
    pub zone: Option<TimeZone>,
    /// Settles `1,234`, where the table does not.
    pub decimal: Option<DecimalMark>,
    /// Settles `01/02/2024`, where the table does not.
    pub dates: Option<DateOrder>,
    /// The sheet to read, in a workbook with several.
    pub sheet: Option<String>,
}

impl TableOptions {
    /// The zone of times that name none.
    pub fn zone(&self) -> &TimeZone {
        static UTC: TimeZone = TimeZone::UTC;
        self.zone.as_ref().unwrap_or(&UTC)
    }
}

/// One row as its source gave it.
#[derive(Debug, Clone, Default)]
struct Record {
    line: u64,
    cells: csv::StringRecord,
}

impl Record {
    /// The cells, without the padding and quotes that typing leaves around them.
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(clean)
    }

    #[inline]
    fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", clean)
    }

    /// Whether it is empty, or the fence of a pasted code block.
    fn is_blank(&self) -> bool {
        self.texts().all(str::is_empty) || (self.cells.len() == 1 && self.text(0).starts_with("```"))
    }
}

/// The start of a cell, by which its kind is judged. No time or quantity is longer.
pub(crate) fn clipped(cell: &str) -> &str {
    const MAX_LETTERS: usize = 256;
    if cell.len() <= MAX_LETTERS {
        return cell;
    }
    cell.char_indices().nth(MAX_LETTERS).map_or(cell, |(end, _)| &cell[..end])
}

#[inline]
fn clean(cell: &str) -> &str {
    match cell.as_bytes() {
        // Spaces and both quotes come before the bracket.
        [b'('..=b'~', .., b'('..=b'~'] | [b'('..=b'~'] => cell,
        _ => trimmed(cell),
    }
}

fn trimmed(cell: &str) -> &str {
    let cell =
        cell.trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}'));
    let cell = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell);
    cell.strip_prefix('\'').filter(|rest| crate::output::is_formula(rest)).unwrap_or(cell)
}

/// Where records come from.
trait Source {
    /// Fills `record`, or returns false at the end.
    fn read(&mut self, record: &mut Record) -> Result<bool, FileError>;

    /// Whether blocks can be taken now. If they can be at all, that is so within a few records of the first asking.
    fn is_at_block(&mut self) -> bool {
        false
    }

    /// The next lines, unless they have a quote, are not UTF-8 or are the last.
    fn take_block(&mut self) -> Option<Block> {
        None
    }

    /// Goes on record by record, starting with blocks that were taken last but not read.
    fn put_back(&mut self, _blocks: Vec<Block>) {}
}
