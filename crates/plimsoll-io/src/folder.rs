//! The files that a folder stands for.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::FileError;
use crate::logs::google;

/// A folder's data files, by name. A trace's folder stands for its tables' parts.
pub fn data_files(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    let mut folders = google::FOLDERS.map(|(name, _)| folder.join(name)).to_vec();
    folders.retain(|table| table.is_dir());
    if folders.is_empty() {
        folders.push(folder.to_owned());
    }
    let mut files = Vec::new();
    for folder in folders {
        files.extend(own_files(&folder).map_err(|error| FileError::reading(folder.display(), &error))?);
    }
    Ok(files)
}

/// A folder's files, without hidden ones, markers such as Spark's `_SUCCESS`, notes and checksums.
fn own_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_data = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_aside = [".", "_", "~$", "readme", "license", "sha256sum", "md5sum"]
            .iter()
            .any(|start| name.starts_with(start));
        !path.is_dir() && !is_aside && !name.ends_with(".md")
    };
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.retain(is_data);
    // By length first, so that 2.csv comes before 10.csv.
    paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    Ok(paths)
}
