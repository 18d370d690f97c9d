//! The delimiters that `sacct` leaves in what users typed.

use std::io::{self, BufRead, BufReader, Read};

use crate::table::MAX_LINE_BYTES;
use crate::{FileError, Input};

/// Columns that hold what users typed, which `sacct` does not escape.
const FREE_TEXT: [&str; 8] =
    ["JobName", "Comment", "AdminComment", "SystemComment", "WorkDir", "SubmitLine", "Constraints", "Extra"];

/// Where a job's name holds the delimiter, takes it out, if the header shows where the surplus must be.
pub(crate) fn repair_delimiters(input: Input) -> Result<Input, FileError> {
    let head = input.head_text();
    let mut lines = head.lines().filter(|line| !line.trim().is_empty());
    let (header, rule) = (lines.next().unwrap_or(""), lines.next().unwrap_or(""));
    if header.split_whitespace().any(|word| word == "JobID") && rule.trim_start().starts_with("--") {
        let problem =
            "is sacct's fixed-width output, which cuts values short; run sacct again with --parsable2";
        return Err(FileError::new(input.name(), problem));
    }
    let names: Vec<&str> = header.split('|').collect();
    let is_free = |name: &&str| FREE_TEXT.contains(&name.trim().replace(' ', "").as_str());
    let (Some(first), Some(last)) = (names.iter().position(is_free), names.iter().rposition(is_free)) else {
        return Ok(input);
    };
    if !names[first..=last].iter().all(is_free) {
        return Ok(input);
    }
    let name = input.name().to_owned();
    let text = BufReader::new(input.into_text());
    Input::new(
        &name,
        Repaired { text, line: io::Cursor::default(), before: first, delimiters: names.len() - 1 },
    )
}

/// Text whose lines have at most `delimiters` bars, the surplus being those after the first `before`.
struct Repaired<R> {
    text: R,
    line: io::Cursor<Vec<u8>>,
    before: usize,
    delimiters: usize,
}

impl<R: BufRead> Read for Repaired<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            self.line.set_position(0);
            let line = self.line.get_mut();
            line.clear();
            self.text.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', line)?;
            let surplus = memchr::memchr_iter(b'|', line).count().saturating_sub(self.delimiters);
            if surplus > 0 && !line.trim_ascii_end().contains(&b'\r') {
                line.iter_mut()
                    .filter(|byte| **byte == b'|')
                    .skip(self.before)
                    .take(surplus)
                    .for_each(|byte| *byte = b' ');
            }
        }
        self.line.read(buffer)
    }
}
