//! The model file.

use std::path::Path;

use plimsoll_core::model::{Model, Storable, StoredModel};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::saved::SavedFormat;
use crate::{FileError, Input};

/// Any change to [`StoredModel`] needs a new version.
const FORMAT: SavedFormat = SavedFormat { name: "plimsoll-model", version: 1 };

#[derive(Serialize, Deserialize)]
struct Content {
    /// The CRC-32 of the model's bytes. A changed digit leaves valid JSON and a wrong model, which only this reveals.
    checksum: u32,
    model: Box<RawValue>,
}

fn checksum(json: &RawValue) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(json.get().as_bytes());
    crc.sum()
}

/// Whether `input` is meant as a saved model and not as a table, even if it is damaged.
pub fn is_model(input: &Input) -> bool {
    input.head_text().trim_start().starts_with('{')
}

/// Writes a model atomically.
pub fn save_model(path: &Path, model: &Model) -> Result<(), FileError> {
    let model = to_raw_value(&model.store()).map_err(|error| FileError::new(path.display(), error))?;
    FORMAT.save(path, &Content { checksum: checksum(&model), model })
}

/// Reads a model, and refuses one that is damaged or from a later version.
pub fn load_model(input: Input) -> Result<Model, FileError> {
    let file = input.name().to_owned();
    let content: Content = FORMAT.load(input)?;
    let stored: StoredModel =
        serde_json::from_str(content.model.get()).map_err(|error| FORMAT.damaged(&file, error))?;
    let matches = |json: &RawValue| checksum(json) == content.checksum;
    // A file that was indented, or had its keys sorted, has its first bytes back once it is written again.
    if !matches(&content.model) && !to_raw_value(&stored).is_ok_and(|json| matches(&json)) {
        let problem = "this model is damaged or was edited (its checksum does not match); fit it again";
        return Err(FileError::new(file, problem));
    }
    Model::restore(stored).map_err(|error| FORMAT.damaged(&file, error))
}
