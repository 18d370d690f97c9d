//! A log's rows as a summary keeps them: each number's change from the row before, in as few bytes as
//! it needs, compressed with zstd and written in base64.

use std::io::{self, BufReader, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use plimsoll_core::demand::{JobRows, Micros, Reading, SECOND};

use super::record::{Record, SAVED_WORDS, WORDS, Words};

/// The bit of a byte which says that the number goes on.
const MORE: u8 = 0x80;

pub(super) struct Packer {
    out: zstd::Encoder<'static, Vec<u8>>,
    bytes: Vec<u8>,
    latest: Words,
    submits: Option<(Micros, Micros)>,
    has_open_jobs: bool,
    count: u64,
}

impl Packer {
    pub(super) fn new() -> io::Result<Self> {
        let out = zstd::Encoder::new(Vec::new(), 1)?;
        Ok(Self { out, bytes: Vec::new(), latest: [0; WORDS], submits: None, has_open_jobs: false, count: 0 })
    }

    /// Adds a row that was submitted no earlier than the one before.
    pub(super) fn add(&mut self, record: &Record) -> io::Result<()> {
        let (submit, words) = (record.job.submit, record.encode());
        self.submits = Some((self.submits.map_or(submit, |submits| submits.0), submit));
        self.has_open_jobs |= record.job.end.is_none();
        self.count += 1;
        self.bytes.clear();
        for (word, latest) in words[..SAVED_WORDS].iter().zip(std::mem::replace(&mut self.latest, words)) {
            // Most changes are whole seconds or cores. The lowest bit is set for others, and the next is the sign.
            let change = word.wrapping_sub(latest);
            let is_fine = change % SECOND != 0;
            let size = u128::from(if is_fine { change } else { change / SECOND }.unsigned_abs());
            let mut number = size << 2 | u128::from(change < 0) << 1 | u128::from(is_fine);
            while number >= u128::from(MORE) {
                self.bytes.push(number as u8 | MORE);
                number >>= 7;
            }
            self.bytes.push(number as u8);
        }
        self.out.write_all(&self.bytes)
    }

    /// The rows, still without the names behind their numbers.
    pub(super) fn finish(self) -> io::Result<JobRows> {
        Ok(JobRows {
            labels: Default::default(),
            task_lists: Vec::new(),
            files: Vec::new(),
            reading: Reading::default(),
            submits: self.submits,
            has_open_jobs: self.has_open_jobs,
            count: self.count,
            packed: STANDARD.encode(self.out.finish()?),
        })
    }
}

/// The rows that a [`Packer`] was given.
pub(super) fn unpack(rows: &JobRows) -> io::Result<impl Iterator<Item = io::Result<Record>>> {
    let compressed = STANDARD.decode(&rows.packed).map_err(io::Error::other)?;
    let mut bytes = BufReader::new(zstd::Decoder::with_buffer(io::Cursor::new(compressed))?);
    let mut words: Words = [0; WORDS];
    Ok((0..rows.count).map(move |_| {
        for word in &mut words[..SAVED_WORDS] {
            let number = read_number(&mut bytes)?;
            let size = ((number >> 2) as i64).wrapping_mul(if number & 1 == 0 { SECOND } else { 1 });
            *word = if number & 2 == 0 { word.wrapping_add(size) } else { word.wrapping_sub(size) };
        }
        Ok(Record::decode(&words))
    }))
}

fn read_number(bytes: &mut impl Read) -> io::Result<u128> {
    let (mut number, mut byte) = (0, [0]);
    for shift in (0..u128::BITS).step_by(7) {
        bytes.read_exact(&mut byte)?;
        number |= u128::from(byte[0] & !MORE) << shift;
        if byte[0] & MORE == 0 {
            return Ok(number);
        }
    }
    Err(io::Error::other("a number has no end"))
}
