//! Records from text with a separator.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read};
use std::sync::Arc;

use super::{Block, MAX_LINE_BYTES, Record, Source};
use crate::{FileError, Input};

/// In order of preference when several fit: a comma is the likeliest to stand inside a value.
const SEPARATORS: [u8; 4] = *b";\t|,";
const SAMPLE_RECORDS: usize = 200;
/// How far the parser may have read past the end of a record.
const BUFFER_BYTES: usize = 8 << 10;
/// A block is long enough to be worth a thread, and short enough to stay in its cache.
const BLOCK_BYTES: usize = 512 << 10;

pub(super) struct Delimited {
    file: String,
    reader: csv::Reader<Feed>,
    /// The lines that were taken as blocks, which the parser has not counted.
    lines_taken: u64,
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
            is_line_open: false,
            ended: false,
        };
        let (unread, failure, given, record_bytes, is_bytewise, ended) = Default::default();
        let feed = Feed { lines, unread, failure, given, record_bytes, is_bytewise, ended };
        Ok(Self { file, reader: parser(separator, &head).from_reader(feed), lines_taken: 0, separator })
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
        record.line =
            (self.reader.position().line() + self.lines_taken).saturating_sub(inner_lines + 1).max(1);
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

    fn is_at_block(&mut self) -> bool {
        let is_drained = self.reader.position().byte() == self.reader.get_ref().given;
        self.reader.get_mut().is_bytewise = !is_drained;
        is_drained
    }

    fn take_block(&mut self) -> Option<Block> {
        let line = self.reader.position().line() + self.lines_taken - 1;
        let text = self.reader.get_mut().plain_lines()?;
        self.lines_taken += line_count(&text);
        Some(Block { text: Arc::new(text), separator: self.separator, line, position: 0 })
    }

    fn put_back(&mut self, blocks: Vec<Block>) {
        self.lines_taken -= blocks.iter().map(|block| line_count(&block.text)).sum::<u64>();
        let unread = &mut self.reader.get_mut().unread;
        *unread = blocks.iter().flat_map(|block| block.text.bytes()).chain(unread.iter().copied()).collect();
    }
}

fn line_count(text: &str) -> u64 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64
}

/// The text on its way to the parser.
struct Feed {
    lines: Lines,
    /// What was read for a block but is left to the parser, and the error that came after it.
    unread: VecDeque<u8>,
    failure: Option<io::Error>,
    /// The bytes that the parser has been given in all,
    given: u64,
    /// and since the record began. A quote makes one record of many lines.
    record_bytes: usize,
    /// The parser is given one byte at a time, so that it comes to hold none beyond a record's end.
    is_bytewise: bool,
    ended: bool,
}

impl Feed {
    /// About a block of whole lines, if they are plain and more text follows.
    fn plain_lines(&mut self) -> Option<String> {
        if self.failure.is_some() || self.unread.len() >= BLOCK_BYTES {
            return None;
        }
        let mut bytes = Vec::with_capacity(BLOCK_BYTES);
        bytes.extend(self.unread.drain(..));
        let room = (BLOCK_BYTES - bytes.len()) as u64;
        self.failure = self.lines.by_ref().take(room).read_to_end(&mut bytes).err();
        let is_plain = bytes.len() == BLOCK_BYTES && memchr::memchr(b'"', &bytes).is_none();
        let end = memchr::memrchr(b'\n', &bytes).filter(|_| is_plain).map_or(0, |at| at + 1);
        self.unread = bytes.split_off(end).into();
        match String::from_utf8(bytes) {
            Ok(text) => Some(text).filter(|text| !text.is_empty()),
            Err(error) => {
                self.unread = error.into_bytes().into_iter().chain(self.unread.drain(..)).collect();
                None
            }
        }
    }
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if self.is_bytewise { buffer.len().min(1) } else { buffer.len() };
        let count = match self.failure.take_if(|_| self.unread.is_empty()) {
            Some(error) => return Err(error),
            None if self.unread.is_empty() => self.lines.read(&mut buffer[..length])?,
            None => self.unread.read(&mut buffer[..length])?,
        };
        self.ended = count == 0;
        self.given += count as u64;
        self.record_bytes += count;
        if self.record_bytes > MAX_LINE_BYTES + BUFFER_BYTES {
            return Err(io::Error::other(format!(
                "a line is over the limit of {} MiB, or a quote is never closed",
                MAX_LINE_BYTES >> 20
            )));
        }
        Ok(count)
    }
}

/// Text in which every line, the last too, ends in one `\n`, so that lines can be counted.
struct Lines {
    text: Box<dyn Read + Send>,
    after_return: bool,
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
            if kept > 0 {
                self.is_line_open = buffer[kept - 1] != b'\n';
                return Ok(kept);
            }
        }
        Ok(0)
    }
}
