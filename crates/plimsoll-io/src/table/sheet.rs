//! Records from a spreadsheet.

use std::fmt::Display;
use std::io::{self, Cursor, Read};

use calamine::{Data, DataType, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::{MAX_COLUMNS, MAX_LINE_BYTES, Record, Source};
use crate::{FileError, Input, expansion};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";
/// The limit on the file, on its parts once unpacked, and on a sheet's cells.
const MAX_BYTES: u64 = 256 << 20;
/// The most rows that Excel gives a sheet.
const MAX_ROWS: usize = 1 << 20;
const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

/// The rows of one sheet. Only those with content are kept, however far apart they lie.
pub(super) struct Sheet(std::vec::IntoIter<Record>);

/// What a sheet holds, from the least to the most like data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    Nothing,
    Notes,
    /// A single column of values, or a cover with a date.
    Values,
    Table,
}

struct Workbook {
    file: String,
    file_bytes: u64,
    book: Xlsx<Cursor<Vec<u8>>>,
    /// The memory that the cells read so far have taken.
    cell_bytes: u64,
}

impl Sheet {
    /// The sheet that is `named`, or else the only one with data.
    pub(super) fn new(input: Input, named: Option<&str>) -> Result<Self, FileError> {
        let mut workbook = Workbook::open(input)?;
        let records = match named {
            Some(name) => workbook.named_sheet(name),
            None => workbook.only_sheet_with_data(),
        };
        Ok(Self(records?.into_iter()))
    }
}

fn unreadable(file: &str, error: impl Display) -> FileError {
    FileError::new(file, format!("cannot be read as xlsx ({error}); save it again, or as CSV"))
}

fn check_size(file: &str, file_bytes: u64, expanded_bytes: u64) -> Result<(), FileError> {
    if expanded_bytes > MAX_BYTES {
        return Err(FileError::too_large(file, MAX_BYTES));
    }
    expansion::check(file_bytes, expanded_bytes).map_err(|error| FileError::reading(file, &error))
}

/// Unpacks every part without keeping it, since the sizes that an archive states need not be true.
fn check_parts(file: &str, content: &[u8]) -> Result<(), FileError> {
    const PIECE_BYTES: u64 = 1 << 20;
    let mut archive = ZipArchive::new(Cursor::new(content)).map_err(|error| unreadable(file, error))?;
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(|error| unreadable(file, error))?;
        let mut next_piece = || io::copy(&mut part.by_ref().take(PIECE_BYTES), &mut io::sink());
        while let count @ 1.. = next_piece().map_err(|error| unreadable(file, error))? {
            unpacked += count;
            check_size(file, content.len() as u64, unpacked)?;
        }
    }
    Ok(())
}

impl Workbook {
    fn open(input: Input) -> Result<Self, FileError> {
        let file = input.name().to_owned();
        let content = input.read_all(MAX_BYTES)?;
        check_parts(&file, &content)?;
        let file_bytes = content.len() as u64;
        let book = Xlsx::new(Cursor::new(content)).map_err(|error| unreadable(&file, error))?;
        Ok(Self { file, file_bytes, book, cell_bytes: 0 })
    }

    /// The sheets of cells, without charts and those that only macros can see.
    fn names(&self) -> Vec<String> {
        let sheets = self.book.sheets_metadata().iter();
        sheets
            .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible != SheetVisible::VeryHidden)
            .map(|sheet| sheet.name.clone())
            .collect()
    }

    fn named_sheet(&mut self, wanted: &str) -> Result<Vec<Record>, FileError> {
        let names = self.names();
        // As in Excel, where two sheets' names cannot differ by case alone.
        match names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase()) {
            Some(name) => self.records(name),
            None => Err(FileError::new(
                &self.file,
                format!("has no sheet {wanted:?}; give ‹sheet› one of {}", listed(&names)),
            )),
        }
    }

    /// Sheets with the same columns may be months, machines or copies, so none is joined to another.
    fn only_sheet_with_data(&mut self) -> Result<Vec<Record>, FileError> {
        let (mut best, mut names, mut kept) = (Content::Nothing, Vec::new(), Vec::new());
        for name in self.names() {
            let records = self.records(&name)?;
            let content = Content::of(&records);
            if content > best {
                (best, names, kept) = (content, vec![name], records);
            } else if content == best && content != Content::Nothing {
                names.push(name);
            }
        }
        if names.len() > 1 {
            let problem = format!("has data in the sheets {}; choose one with ‹sheet=NAME›", listed(&names));
            return Err(FileError::new(&self.file, problem));
        }
        Ok(kept)
    }

    fn records(&mut self, name: &str) -> Result<Vec<Record>, FileError> {
        let file = &self.file;
        let mut cells = self.book.worksheet_cells_reader(name).map_err(|error| unreadable(file, error))?;
        let mut records: Vec<Record> = Vec::new();
        while let Some(cell) = cells.next_cell().map_err(|error| unreadable(file, error))? {
            let (row, column) = cell.get_position();
            let (line, column) = (u64::from(row) + 1, (column as usize).min(MAX_COLUMNS));
            if cell.get_value().is_empty() {
                continue;
            }
            if records.last().is_none_or(|record| record.line != line) {
                if records.len() == MAX_ROWS {
                    return Err(unreadable(file, format!("a sheet has over {MAX_ROWS} rows")));
                }
                records.push(Record { line, ..Record::default() });
            }
            let Some(record) = records.last_mut() else { continue };
            let (text, skipped) =
                (text_of(&cell.get_value().clone().into()), column.saturating_sub(record.cells.len()));
            if record.cells.as_slice().len() + text.len() > MAX_LINE_BYTES {
                return Err(FileError::long_row(file, line, MAX_LINE_BYTES));
            }
            // A few bytes of the file can stand for a long shared text, or for thousands of skipped cells.
            self.cell_bytes += (text.len() + (skipped + 1) * size_of::<usize>()) as u64;
            check_size(file, self.file_bytes, self.cell_bytes)?;
            (0..skipped).for_each(|_| record.cells.push_field(""));
            record.cells.push_field(&text);
        }
        Ok(records)
    }
}

fn listed(names: &[String]) -> String {
    const MAX_LISTED: usize = 40;
    names.iter().take(MAX_LISTED).map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

impl Content {
    fn of(records: &[Record]) -> Self {
        // Numbers, amounts and times all have a digit at or near their start, and prose does not.
        let is_value = |text: &&str| text.chars().take(2).any(|letter| letter.is_ascii_digit());
        let is_wide = |record: &&Record| record.texts().filter(|text| !text.is_empty()).count() > 1;
        let wide_rows = || records.iter().filter(is_wide);
        if wide_rows().nth(1).is_some()
            && wide_rows().flat_map(Record::texts).filter(is_value).nth(1).is_some()
        {
            Self::Table
        } else if records.iter().flat_map(Record::texts).any(|text| is_value(&text)) {
            Self::Values
        } else if records.is_empty() {
            Self::Nothing
        } else {
            Self::Notes
        }
    }
}

fn text_of(cell: &Data) -> String {
    let Data::DateTime(time) = cell else { return cell.to_string() };
    let milliseconds = (time.as_f64() * MILLISECONDS_PER_DAY).round();
    if time.is_duration() {
        (milliseconds / 1000.0).to_string()
    } else if (0.0..=MILLISECONDS_PER_DAY).contains(&milliseconds) {
        // A time of day is stored as a moment of day 0.
        let (seconds, milli) = (milliseconds as u32 / 1000, milliseconds as u32 % 1000);
        let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
        format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
    } else {
        let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
        format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}")
    }
}

impl Source for Sheet {
    fn read(&mut self, record: &mut Record) -> Result<bool, FileError> {
        Ok(self.0.next().map(|next| *record = next).is_some())
    }
}
