//! Saved summaries: four lines of JSON, compressed with zstd. They are the format and its version,
//! the header, the users of a trace's jobs, and the summary, so a reader can stop at what it needs.
//! The last line is a zstd frame of its own, so that a checksum covers the bytes of the first three alone too.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use plimsoll_core::demand::{Header, JobUsers, LogFormat, StoredHeader, StoredSummary, Summary, merge_order};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{LogFile, READERS};
use crate::error::{OptionsError, SourceError};
use crate::output::write_atomically;
use crate::{FileError, Input};

const FORMAT: &str = "plimsoll-summary";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Label {
    format: String,
    version: u32,
}

/// Whether `input` starts like a summary.
pub(crate) fn recognises(input: &Input) -> bool {
    input.head().starts_with(format!("{{\"format\":\"{FORMAT}\"").as_bytes())
}

/// Writes a summary atomically, so that a retried task leaves one whole file.
pub fn save(path: &Path, summary: &Summary) -> Result<(), FileError> {
    fn line(out: &mut impl Write, content: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut *out, content)?;
        writeln!(out)
    }
    type Frame<'a, W> = BufWriter<zstd::Encoder<'static, &'a mut W>>;
    fn frame<W: Write + ?Sized>(
        file: &mut W,
        fill: impl FnOnce(&mut Frame<'_, W>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut encoder = zstd::Encoder::new(file, 1)?;
        encoder.include_checksum(true)?;
        let mut out = BufWriter::with_capacity(1 << 16, encoder);
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(drop)
    }
    write_atomically(path, |file| {
        frame(file, |out| {
            line(out, &Label { format: FORMAT.to_owned(), version: VERSION })?;
            line(out, &StoredHeader::from(&summary.header))?;
            line(out, &summary.job_users())
        })?;
        frame(file, |out| line(out, &StoredSummary::from(summary)))
    })
}

/// A saved summary whose header has been read.
struct Opened {
    name: String,
    lines: BufReader<Box<dyn Read + Send>>,
}

impl Opened {
    fn new(file: &mut LogFile) -> Result<(Self, Header), FileError> {
        let input = file.open()?;
        let name = input.name().to_owned();
        if !recognises(&input) {
            return Err(FileError::new(name, "is not a summary; make one of it with `plimsoll summarize`"));
        }
        let mut opened =
            Self { name, lines: BufReader::with_capacity(1 << 16, Box::new(input.into_bytes())) };
        let Label { version, .. } = opened.next()?;
        if version != VERSION {
            let problem = format!(
                "has format version {version}, and this Plimsoll reads version {VERSION}; summarize again with this one"
            );
            return Err(FileError::new(opened.name, problem));
        }
        let header: StoredHeader = opened.next()?;
        let Some(reader) = READERS.iter().find(|reader| reader.format.name == header.format) else {
            let problem =
                format!("is of a {:?} log, which this Plimsoll cannot read; upgrade Plimsoll", header.format);
            return Err(FileError::new(opened.name, problem));
        };
        Ok((opened, header.into_header(reader.format)))
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> FileError {
        FileError::new(&self.name, format!("this summary is damaged or cut off ({cause}); make it again"))
    }

    /// Parses a line as it is decompressed, since a large summary's text is several times its size.
    fn next<T: DeserializeOwned>(&mut self) -> Result<T, FileError> {
        let content = T::deserialize(&mut serde_json::Deserializer::from_reader(&mut self.lines));
        let content = content.map_err(|error| self.damaged(error))?;
        self.skip_line()?;
        Ok(content)
    }

    fn skip_line(&mut self) -> Result<(), FileError> {
        self.lines.skip_until(b'\n').map(drop).map_err(|error| self.damaged(error))
    }

    fn summary(mut self, format: LogFormat) -> Result<Summary, FileError> {
        self.skip_line()?;
        let summary = self.next::<StoredSummary<'_>>()?.into_summary(format);
        // The checksum is at the very end.
        self.skip_line()?;
        if summary.is_valid() { Ok(summary) } else { Err(self.damaged("its parts disagree")) }
    }
}

/// The header of a summary of task events, and the user of each job in it.
pub(crate) fn load_job_users(path: &Path) -> Result<(Header, JobUsers), FileError> {
    let (mut opened, header) = Opened::new(&mut LogFile::new(path.to_owned()))?;
    let users = opened.next()?;
    // Reading on, into the next frame, checks this one's checksum.
    opened.lines.read_exact(&mut [0]).map_err(|error| opened.damaged(error))?;
    Ok((header, users))
}

/// Checks all the headers first, and then holds only the result and one summary at a time.
pub(crate) fn load(mut files: Vec<LogFile>) -> Result<Summary, SourceError> {
    let (mut headers, mut pipes) = (Vec::new(), Vec::new());
    for file in &mut files {
        let (opened, header) = Opened::new(file)?;
        headers.push(header);
        pipes.push((!file.is_regular()).then_some(opened));
    }
    let mut merged: Option<Summary> = None;
    for index in merge_order(&headers)? {
        let opened = match pipes[index].take() {
            Some(opened) => opened,
            None => Opened::new(&mut files[index])?.0,
        };
        match &mut merged {
            Some(merged) => merged.append(opened.summary(headers[index].format)?)?,
            None => merged = Some(opened.summary(headers[index].format)?),
        }
    }
    Ok(merged.ok_or(OptionsError::NoSummary)?)
}
