//! The lines of a log with a fixed format, read in place.

use std::io::Read;

use crate::{FileError, Input};

/// Small enough to stay in the processor's cache between decompressing and parsing. No line may be longer.
const BUFFER_BYTES: usize = 256 * 1024;
const MAX_QUOTED: usize = 80;

/// A line that is not blank, without the space around it.
pub(super) struct Line<'a> {
    pub text: &'a [u8],
    file: &'a str,
    number: u64,
    /// Whether a line break follows it. Without one, a short line means that the file is cut off.
    is_whole: bool,
}

impl Line<'_> {
    /// Where it is and what it says, for messages.
    pub(super) fn place(&self) -> String {
        let start = self.text[..self.text.len().min(MAX_QUOTED)].escape_ascii();
        format!("{}, line {}: \"{start}\"", self.file, self.number)
    }

    /// The error for a line whose bytes are not text.
    pub(super) fn not_text(&self) -> FileError {
        FileError::at(self.file, self.number, "the text is not UTF-8; save the file as UTF-8")
    }

    /// For a line with too few fields: an error if that is because the file stops in it.
    pub(super) fn check_not_cut(&self) -> Result<(), FileError> {
        if self.is_whole {
            return Ok(());
        }
        Err(FileError::at(self.file, self.number, CUT_OFF))
    }
}

pub(super) const CUT_OFF: &str = "the file is cut off in the middle of this row; copy or export it again";

/// Calls `visit` with each line until it returns false.
pub(super) fn for_each(
    input: Input,
    visit: impl FnMut(Line<'_>) -> Result<bool, FileError>,
) -> Result<(), FileError> {
    for_each_within(BUFFER_BYTES, input, visit)
}

/// Calls `visit` with each line of a scheduler's file, which may name each of a large job's cores.
pub(super) fn for_each_record(
    input: Input,
    mut visit: impl FnMut(&Line<'_>) -> Result<(), FileError>,
) -> Result<(), FileError> {
    for_each_within(32 * BUFFER_BYTES, input, |line| visit(&line).map(|()| true))
}

fn for_each_within(
    max_bytes: usize,
    input: Input,
    mut visit: impl FnMut(Line<'_>) -> Result<bool, FileError>,
) -> Result<(), FileError> {
    let file = input.name().to_owned();
    // Classic Mac text has no line feeds at all.
    let line_break =
        if input.head().contains(&b'\n') || !input.head().contains(&b'\r') { b'\n' } else { b'\r' };
    let mut text = input.into_text();
    let mut buffer = vec![0; max_bytes];
    let (mut filled, mut number) = (0, 0);
    loop {
        let count = text.read(&mut buffer[filled..]).map_err(|error| FileError::reading(&file, &error))?;
        let (mut start, searched) = (0, filled);
        filled += count;
        let breaks = memchr::memchr_iter(line_break, &buffer[searched..filled]).map(|end| searched + end);
        for end in breaks.chain((count == 0).then_some(filled)) {
            number += 1;
            let line =
                Line { text: buffer[start..end].trim_ascii(), file: &file, number, is_whole: count > 0 };
            if !line.text.is_empty() && !visit(line)? {
                return Ok(());
            }
            start = end + 1;
        }
        if count == 0 {
            return Ok(());
        }
        buffer.copy_within(start..filled, 0);
        filled -= start;
        if filled == max_bytes {
            return Err(FileError::at(
                &file,
                number + 1,
                format!("the line is over {} KiB, which no row of a log is; check the file", max_bytes >> 10),
            ));
        }
    }
}
