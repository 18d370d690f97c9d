//! Whole lines of plain text, which can be read apart from the rest and so on all cores.

use std::sync::Arc;

use super::{Record, Source};
use crate::FileError;

/// Lines without a quote, so that each is one record and each separator ends a cell.
#[derive(Clone)]
pub(super) struct Block {
    /// It ends in a line break.
    pub(super) text: Arc<String>,
    pub(super) separator: u8,
    /// The lines of the file, and the bytes of the text, that have been read.
    pub(super) line: u64,
    pub(super) position: usize,
}

impl Source for Block {
    fn read(&mut self, record: &mut Record) -> Result<bool, FileError> {
        let (rest, mut start) = (&self.text[self.position..], 0);
        record.cells.clear();
        for (at, byte) in rest.bytes().enumerate() {
            if byte == self.separator || byte == b'\n' {
                record.cells.push_field(&rest[start..at]);
                start = at + 1;
                if byte == b'\n' {
                    (self.position, self.line) = (self.position + start, self.line + 1);
                    record.line = self.line;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
