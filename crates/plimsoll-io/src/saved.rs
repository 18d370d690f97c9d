//! Plimsoll's own JSON files, each of which names its format and version.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::output::write_atomically;
use crate::{FileError, Input};

const MAX_BYTES: u64 = 2 << 30;

/// One kind of saved file.
#[derive(Debug, Clone, Copy)]
pub struct SavedFormat {
    /// The value of the file's `format` field, such as `plimsoll-model`.
    pub name: &'static str,
    /// The version that this build writes.
    pub version: u32,
}

#[derive(Serialize)]
struct Envelope<'a, T> {
    format: &'a str,
    version: u32,
    content: &'a T,
}

#[derive(Deserialize)]
struct Label {
    format: String,
    version: u32,
}

#[derive(Deserialize)]
struct Content<T> {
    content: T,
}

impl SavedFormat {
    /// Whether `input` starts like a file of this kind.
    pub fn recognises(&self, input: &Input) -> bool {
        let head = input.head_text();
        head.trim_start().starts_with('{') && head.contains(&format!("\"{}\"", self.name))
    }

    /// Writes `content` atomically.
    pub fn save(&self, path: &Path, content: &impl Serialize) -> Result<(), FileError> {
        write_atomically(path, |out| {
            serde_json::to_writer(
                &mut *out,
                &Envelope { format: self.name, version: self.version, content },
            )?;
            writeln!(out)
        })
    }

    pub(crate) fn damaged(&self, file: &str, cause: impl std::fmt::Display) -> FileError {
        FileError::new(file, format!("this {} file is damaged ({cause}); make it again", self.name))
    }

    /// Reads the content, and refuses another kind of file, a later version or a damaged file.
    pub fn load<T: DeserializeOwned>(&self, input: Input) -> Result<T, FileError> {
        let file = input.name().to_owned();
        let refusal = |problem: String| FileError::new(&file, problem);
        let is_object = input.head_text().trim_start().starts_with('{');
        let text = if is_object { input.read_all_text(MAX_BYTES)? } else { String::new() };
        // The name may be anywhere: sorting the keys puts it after the content.
        if !text.contains(&format!("\"{}\"", self.name)) {
            return Err(refusal(format!("is not a {} file", self.name)));
        }
        let damaged = |error| self.damaged(&file, error);
        let label: Label = serde_json::from_str(&text).map_err(damaged)?;
        if label.format != self.name {
            return Err(refusal(format!("is a {:?} file, not a {} file", label.format, self.name)));
        }
        if label.version > self.version {
            return Err(refusal(format!(
                "has format version {}, from a later Plimsoll, and this one reads up to {}; upgrade Plimsoll",
                label.version, self.version
            )));
        }
        serde_json::from_str(&text).map(|saved: Content<T>| saved.content).map_err(damaged)
    }
}
