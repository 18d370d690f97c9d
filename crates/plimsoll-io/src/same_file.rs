//! Whether two paths lead to one file.

use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::folder;

/// What tells a regular file from every other, under any name or link. Opening a pipe would wait for a writer.
fn identity(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// Whether standard input is the file `path`, if it is a regular file at all.
pub fn is_redirected_from(path: &Path) -> Option<bool> {
    let stdin = Handle::stdin().ok()?;
    stdin.as_file().metadata().ok()?.is_file().then(|| identity(path) == Some(stdin))
}

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    identity(one).is_some_and(|one| Some(one) == identity(other))
        || place(one).is_some_and(|one| Some(one) == place(other))
}

/// The file that `input` stands for and that is `output`: itself, or one in it if it is a folder.
pub fn find_among(output: &Path, input: &Path) -> Option<PathBuf> {
    let files = if input.is_dir() { folder::data_files(input).ok()? } else { vec![input.to_owned()] };
    files.into_iter().find(|file| is_same_file(file, output))
}
