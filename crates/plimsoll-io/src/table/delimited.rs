//! Records from text with a separator.

use std::collections::HashMap;
use std::io::{self, Read};

use super::{MAX_LINE_BYTES, Record, Source};
use crate::{FileError, Input};

/// In order of preference when several fit: a comma is the likeliest to stand inside a value.
const SEPARATORS: [u8; 4] = *b";\t|,";
const SAMPLE_RECORDS: usize = 200;
/// How far the parser may have read past the end of a record.
const BUFFER_BYTES: usize = 8 << 10;

pub(super) struct Delimited {
    file: String,
    reader: csv::Reader<Lines>,
    pub(super) separator: u8,
}

impl Delimited {
    pub(super) fn new(input: Input) -> Result<Self, FileError> {
        let file = input.name().to_owned();
        let head = input.head_text();
        if head.trim_start().starts_with(['{', '<'])
            || head.chars().take(100).filter(|&letter| letter == '\0').count() > 1
        {
            return Err(FileError::new(file, "is not a table; give CSV, xlsx or Parquet"));
        }
        let separator = separator_of(&head);
        let lines = Lines {
            text: Box::new(input.into_text()),
            after_return: false,
            record_bytes: 0,
            is_line_open: false,
            ended: false,
        };
        Ok(Self { file, reader: parser(separator, &head).from_reader(lines), separator })
    }
}

fn parser(separator: u8, head: &str) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    // sacct separates with bars and quotes nothing, so there a quote is part of a job's name.
    let quoting = separator != b'|' || head.starts_with('"');
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .quoting(quoting)
        .buffer_capacity(BUFFER_BYTES);
    builder
}

/// The separator that cuts the most records into one same number of cells.
fn separator_of(head: &str) -> u8 {
    let agreement = |separator: &u8| {
        let mut widths: HashMap<usize, usize> = HashMap::new();
        let records = parser(*separator, head).from_reader(head.as_bytes()).into_byte_records();
        for record in records.take(SAMPLE_RECORDS).flatten() {
            *widths.entry(record.len()).or_default() += 1;
        }
        widths.into_iter().filter(|&(width, _)| width > 1).map(|(_, count)| count).max().unwrap_or(0)
    };
    SEPARATORS.into_iter().rev().max_by_key(agreement).unwrap_or(b',')
}

impl Source for Delimited {
    fn read(&mut self, record: &mut Record) -> Result<bool, FileError> {
        self.reader.get_mut().record_bytes = 0;
        let outcome = self.reader.read_record(&mut record.cells);
        // A record's own position is that of any blank lines before it, so count back from its end.
        let inner_lines = memchr::memchr_iter(b'\n', record.cells.as_slice().as_bytes()).count() as u64;
        record.line = self.reader.position().line().saturating_sub(inner_lines + 1).max(1);
        match outcome.map_err(csv::Error::into_kind) {
            Ok(true) if self.reader.get_ref().ended && record.cells.as_slice().ends_with('\n') => {
                Err(FileError::at(&self.file, record.line + 1, "a quote is never closed; close or remove it"))
            }
            Ok(found) => Ok(found),
            Err(csv::ErrorKind::Io(error)) => Err(FileError::reading(&self.file, &error)),
            Err(_) => {
                Err(FileError::at(&self.file, record.line, "the text is not UTF-8; save the file as UTF-8"))
            }
        }
    }
}

/// Text in which every line, the last too, ends in one `\n`, so that lines can be counted.
struct Lines {
    text: Box<dyn Read + Send>,
    after_return: bool,
    /// What has been read since the record began. A quote makes one record of many lines.
    record_bytes: usize,
    is_line_open: bool,
    ended: bool,
}

impl Lines {
    /// Turns `\r\n` and `\r` into `\n` in place, and returns the new length.
    fn unify_line_ends(&mut self, bytes: &mut [u8]) -> usize {
        if !self.after_return && memchr::memchr(b'\r', bytes).is_none() {
            return bytes.len();
        }
        let mut kept = 0;
        for index in 0..bytes.len() {
            let byte = bytes[index];
            if !(byte == b'\n' && self.after_return) {
                bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += 1;
            }
            self.after_return = byte == b'\r';
        }
        kept
    }
}

impl Read for Lines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.ended && !buffer.is_empty() {
            let count = self.text.read(buffer)?;
            if count == 0 {
                self.ended = true;
                buffer[0] = b'\n';
                return Ok(usize::from(self.is_line_open));
            }
            let kept = self.unify_line_ends(&mut buffer[..count]);
            self.record_bytes += kept;
            if self.record_bytes > MAX_LINE_BYTES + BUFFER_BYTES {
                return Err(io::Error::other(format!(
                    "a line is over the limit of {} MiB, or a quote is never closed",
                    MAX_LINE_BYTES >> 20
                )));
            }
            if kept > 0 {
                self.is_line_open = buffer[kept - 1] != b'\n';
                return Ok(kept);
            }
        }
        Ok(0)
    }
}
