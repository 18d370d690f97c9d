//! One file of a source, which may be opened more than once.

use std::hash::Hasher;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use plimsoll_core::demand::{Micros, Reading, Shard, ShardTable};
use rustc_hash::FxHasher;

use crate::{FileError, Input};

/// A file that is opened when its turn comes, so that a folder of thousands holds few open.
pub(crate) struct LogFile {
    pub path: PathBuf,
    /// Its position among its log's shards, if known.
    pub number: Option<u32>,
    /// An input that has been looked at and not yet read.
    peeked: Option<Input>,
}

impl LogFile {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { number: part_number(&path), path, peeked: None }
    }

    /// Whether it can be read twice, as a pipe cannot.
    pub(crate) fn is_regular(&self) -> bool {
        self.path != Path::new("-") && self.path.is_file()
    }

    pub(crate) fn open(&mut self) -> Result<Input, FileError> {
        self.peeked.take().map_or_else(|| Input::open(&self.path), Ok)
    }

    /// Looks at its start without using it up.
    pub(crate) fn peek<T>(&mut self, look: impl FnOnce(&Input) -> T) -> Result<T, FileError> {
        let input = self.open()?;
        let found = look(&input);
        self.peeked = (!self.is_regular()).then_some(input);
        Ok(found)
    }

    /// Enough of it to show a table's columns, without using it up.
    pub(crate) fn sample(&mut self) -> Result<Input, FileError> {
        const MAX_PIPED_BYTES: u64 = 4 << 30;
        let input = self.open()?;
        if self.is_regular() {
            return Ok(input);
        }
        let (name, head) = (input.name().to_owned(), input.head());
        // Parquet and xlsx have their index at the end.
        if head.starts_with(b"PAR1") || head.starts_with(b"PK\x03\x04") {
            let whole = bytes::Bytes::from(input.read_all(MAX_PIPED_BYTES)?);
            self.peeked = Some(Input::new(&name, Cursor::new(whole.clone()))?);
            return Input::new(&name, Cursor::new(whole));
        }
        let mut text = input.head_text();
        text.truncate(text.rfind(['\n', '\r']).map_or(text.len(), |last| last + 1));
        self.peeked = Some(input);
        Input::new(&name, Cursor::new(text))
    }

    /// Its name without the folder, which a copy on another machine keeps.
    pub(crate) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().display().to_string()
    }

    pub(super) fn shard(&self, table: ShardTable, rows: &RowDigest) -> Shard {
        let fingerprint = rows.times.map(|_| format!("{:016x}", rows.hasher.finish()));
        Shard { table, name: self.name(), number: self.number, fingerprint, times: rows.times }
    }

    /// Refuses a file of which most rows were skipped.
    pub(super) fn check_readable(&self, reading: &Reading) -> Result<(), FileError> {
        let Some((reason, fault)) = reading.reason_unreadable() else { return Ok(()) };
        let (skipped, rows, first) = (reading.rows_skipped(), reading.rows, &fault.first);
        let problem = format!(
            "{skipped} of its {rows} rows cannot be read, most because {reason} (first at {first}); \
             correct them, or name the file's format with ‹format›"
        );
        Err(FileError::new(self.path.display(), problem))
    }
}

/// The 12 of `part-00012-of-00500.csv.gz`.
fn part_number(path: &Path) -> Option<u32> {
    let (_, numbers) = path.file_name()?.to_str()?.split_once("part-")?;
    numbers.split_once("-of-")?.0.parse().ok()
}

/// What identifies a file's rows: their hash, and the first and last of their times.
#[derive(Clone, Default)]
pub(super) struct RowDigest {
    hasher: FxHasher,
    times: Option<(Micros, Micros)>,
}

impl RowDigest {
    pub(super) fn add(&mut self, time: Micros, fields: &[i64]) {
        self.hasher.write_i64(time);
        fields.iter().for_each(|&field| self.hasher.write_i64(field));
        let (first, last) = self.times.unwrap_or((time, time));
        self.times = Some((first.min(time), last.max(time)));
    }
}

/// A number that stands for some text.
pub(super) fn hash_of(texts: &[&str]) -> u64 {
    let mut hasher = FxHasher::default();
    texts.iter().for_each(|text| hasher.write(text.as_bytes()));
    hasher.finish()
}
