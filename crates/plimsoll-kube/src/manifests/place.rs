//! Where the user says that a workload is set.

use std::path::PathBuf;
use std::str::FromStr;

/// `NAMESPACE/NAME=PATH` for a manifest or an overlay, or `NAMESPACE/NAME/PART=FILE:KEY` for a key of Helm values.
///
/// A part is a container, whose key holds `requests` and `limits`, or `hpa.cpu` or `hpa.memory` for a target.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// As `namespace/name`.
    pub(super) workload: String,
    pub(super) path: PathBuf,
    /// The part, and its key.
    pub(super) key: Option<(String, String)>,
}

/// Text that names no place.
#[derive(Debug, Clone, thiserror::Error)]
#[error(
    "write NAMESPACE/NAME=PATH, or NAMESPACE/NAME/CONTAINER=FILE:KEY as in shop/web/app=values.yaml:web.resources"
)]
pub struct PlaceError;

impl FromStr for Place {
    type Err = PlaceError;

    fn from_str(text: &str) -> Result<Self, PlaceError> {
        let (subject, place) = text.split_once('=').ok_or(PlaceError)?;
        let names: Vec<&str> = subject.split('/').collect();
        let (path, key) = match (&names[..], place.rsplit_once(':')) {
            ([_, _], _) => (place, None),
            ([_, _, part], Some((file, key))) if !key.split('.').any(str::is_empty) => {
                (file, Some(((*part).to_owned(), key.to_owned())))
            }
            _ => return Err(PlaceError),
        };
        if path.is_empty() || names.contains(&"") {
            return Err(PlaceError);
        }
        Ok(Self { workload: names[..2].join("/"), path: path.into(), key })
    }
}
