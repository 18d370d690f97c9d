//! Opening a file or standard input, compressed or not.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use tempfile::{SpooledData, SpooledTempFile};

use crate::address::without_credentials;
use crate::{FileError, expansion};

/// How much of the content is available for recognising its format.
const HEAD_BYTES: u64 = 256 * 1024;
const BUFFER_BYTES: usize = 128 * 1024;
/// A stream's size is known only at its end. Past this it waits on disk, so that one over its limit takes no memory.
const SPOOL_BYTES: usize = 32 << 20;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

type Stream = Box<dyn Read + Send>;

/// The decompressed content of a file, whose start can be looked at before it is read.
pub struct Input {
    name: String,
    head: Vec<u8>,
    rest: Stream,
    /// The file itself, if it is a regular one and not compressed.
    plain_file: Option<File>,
}

impl Input {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin());
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| unopened(&name, &error))?;
        Self::of_file(&name, file).map_err(|error| FileError::reading(&name, &error))
    }

    /// Wraps any stream. `name` is what messages call it.
    pub fn new(name: &str, stream: impl Read + Send + 'static) -> Result<Self, FileError> {
        let input = Self::with_head(name, Box::new(stream)).and_then(Self::decompressed);
        input.map_err(|error| FileError::reading(name, &error))
    }

    fn of_file(name: &str, file: File) -> io::Result<Self> {
        let plain_file = file.metadata()?.is_file().then(|| file.try_clone()).transpose()?;
        Self { plain_file, ..Self::with_head(name, Box::new(file))? }.decompressed()
    }

    fn decompressed(self) -> io::Result<Self> {
        let name = self.name.clone();
        let buffered = |raw| BufReader::with_capacity(BUFFER_BYTES, raw);
        let content: Stream = if self.head.starts_with(GZIP_MAGIC) {
            Box::new(expansion::limited(self.into_bytes(), move |raw| {
                Ok(MultiGzDecoder::new(buffered(raw)))
            })?)
        } else if self.head.starts_with(ZSTD_MAGIC) {
            Box::new(expansion::limited(self.into_bytes(), move |raw| {
                zstd::Decoder::with_buffer(buffered(raw))
            })?)
        } else {
            return Ok(self);
        };
        Self::with_head(&name, content)
    }

    fn with_head(name: &str, mut rest: Stream) -> io::Result<Self> {
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Self { name: name.to_owned(), head, rest, plain_file: None })
    }

    /// What messages call this file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The first bytes of the content.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// The start of the content as text, for recognising its format. The last line may be cut.
    pub fn head_text(&self) -> String {
        let mut text = Vec::new();
        // Reading from memory cannot fail.
        let _ = decoded(self.head.as_slice()).read_to_end(&mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The whole content.
    pub fn into_bytes(self) -> impl Read + Send {
        Cursor::new(self.head).chain(self.rest)
    }

    /// The whole content without its byte-order mark, and as UTF-8 if the mark says UTF-16.
    pub fn into_text(self) -> impl Read + Send {
        decoded(self.into_bytes())
    }

    /// The whole content where it can be read in any order, or an error if it is over `max_bytes`.
    pub(crate) fn into_seekable(mut self, max_bytes: u64) -> Result<SpooledData, FileError> {
        let name = self.name.clone();
        let measured = match self.plain_file.take() {
            Some(mut file) => {
                file.rewind().and(file.metadata()).map(|about| (about.len(), SpooledData::OnDisk(file)))
            }
            None => spool(self.into_bytes().take(max_bytes + 1)),
        };
        match measured.map_err(|error| FileError::reading(&name, &error))? {
            (bytes, _) if bytes > max_bytes => Err(FileError::too_large(&name, max_bytes)),
            (_, content) => Ok(content),
        }
    }

    /// The whole content in memory, for formats that cannot be streamed, or an error if it is over `max_bytes`.
    pub fn read_all(self, max_bytes: u64) -> Result<Vec<u8>, FileError> {
        let name = self.name.clone();
        match self.into_seekable(max_bytes)? {
            SpooledData::InMemory(content) => Ok(content.into_inner()),
            SpooledData::OnDisk(mut file) => {
                let mut content = Vec::new();
                file.read_to_end(&mut content).map_err(|error| FileError::reading(&name, &error))?;
                Ok(content)
            }
        }
    }

    /// The whole content as text, or an error if it is not text or is over `max_bytes`.
    pub fn read_all_text(self, max_bytes: u64) -> Result<String, FileError> {
        let (name, mut text) = (self.name.clone(), String::new());
        let outcome = match self.into_seekable(max_bytes)? {
            SpooledData::InMemory(content) => decoded(content).read_to_string(&mut text),
            SpooledData::OnDisk(file) => decoded(file).read_to_string(&mut text),
        };
        outcome.map(|_| text).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => {
                FileError::new(name, "the text is not UTF-8; save the file as UTF-8")
            }
            _ => FileError::reading(name, &error),
        })
    }
}

/// Why `name` cannot be opened. It may be an address that lacks its scheme, with a password in it.
fn unopened(name: &str, error: &io::Error) -> FileError {
    let shown = without_credentials(name);
    let mut unopened = FileError::reading(&shown, error);
    if shown != name {
        unopened.problem += ". The URL of Prometheus starts with http:// or https://, and holds no login";
    }
    unopened
}

/// A stream's length, and its content from the start.
fn spool(stream: impl Read) -> io::Result<(u64, SpooledData)> {
    let mut copy = SpooledTempFile::new(SPOOL_BYTES);
    let bytes = io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, stream), &mut copy)?;
    copy.rewind()?;
    Ok((bytes, copy.into_inner()))
}

fn decoded<R: Read>(bytes: R) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}
