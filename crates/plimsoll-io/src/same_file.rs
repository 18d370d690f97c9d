//! Whether two paths lead to one file.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::folder;

/// What tells a regular file from every other, under any name or link.
pub fn identity(about: io::Result<fs::Metadata>) -> Option<(u64, u64)> {
    about.ok().filter(fs::Metadata::is_file).map(|about| (about.dev(), about.ino()))
}

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    identity(fs::metadata(one)).is_some_and(|one| Some(one) == identity(fs::metadata(other)))
        || place(one).is_some_and(|one| Some(one) == place(other))
}

/// The file that `input` stands for and that is `output`: itself, or one in it if it is a folder.
pub fn find_among(output: &Path, input: &Path) -> Option<PathBuf> {
    let files = if input.is_dir() { folder::data_files(input).ok()? } else { vec![input.to_owned()] };
    files.into_iter().find(|file| is_same_file(file, output))
}
