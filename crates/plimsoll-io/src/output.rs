//! Writing files so that a failure loses nothing.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{NamedTempFile, TempPath};

use crate::FileError;
use crate::address::without_credentials;

/// The temporary files that are being written, for a process that must end before they are done.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes what is half written, and lets no other file be started while `end` ends the process.
pub fn abandon_writes(end: impl FnOnce()) {
    let drafts = drafts();
    for draft in drafts.iter() {
        // It may have just been renamed.
        let _ = fs::remove_file(draft);
    }
    end();
}

fn new_draft(folder: &Path) -> io::Result<NamedTempFile> {
    let mut drafts = drafts();
    drafts.retain(|earlier| earlier.exists());
    let draft =
        tempfile::Builder::new().prefix(".plimsoll-").make_in(folder, |draft| File::create_new(draft))?;
    drafts.push(draft.path().to_owned());
    Ok(draft)
}

/// Whether a file's name ends in `.ending`, in any case.
pub fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

/// Replaces `path` with what `fill` writes, or leaves it as it was.
pub fn write_atomically(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), FileError> {
    let draft = draft(path, fill).map_err(|error| unwritable(path, &error))?;
    publish(draft.map(|draft| (path, draft)))
}

/// Replaces each file with its text. None is replaced until all are written, and a signal waits for the last.
pub fn write_together(files: &[(&Path, &str)]) -> Result<(), FileError> {
    let mut ready = Vec::new();
    for &(path, text) in files {
        let draft =
            draft(path, |out| out.write_all(text.as_bytes())).map_err(|error| unwritable(path, &error))?;
        ready.extend(draft.map(|draft| (path, draft)));
    }
    publish(ready)
}

fn unwritable(path: &Path, error: &io::Error) -> FileError {
    let name = path.display().to_string();
    let (name, problem) = match error.kind() {
        io::ErrorKind::NotFound => {
            (without_credentials(&name), "its folder does not exist; make the folder first".to_owned())
        }
        _ => (name, error.to_string()),
    };
    FileError::new(name, format!("cannot be written: {problem}"))
}

/// A finished temporary file, and the file that it is to replace.
type Draft = (TempPath, PathBuf);

fn publish<'a>(ready: impl IntoIterator<Item = (&'a Path, Draft)>) -> Result<(), FileError> {
    // While the process is ending this waits, rather than report that a draft is gone.
    let _drafts = drafts();
    ready.into_iter().try_for_each(|(path, (draft, target))| {
        draft.persist(target).map_err(|failure| unwritable(path, &failure.error))
    })
}

/// Writes beside `path`, or straight to it if it is no file.
fn draft(
    path: &Path,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<Option<Draft>> {
    let write_to = |file: &File| {
        let mut writer = BufWriter::new(file);
        fill(&mut writer)?;
        writer.flush()
    };
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // Renaming over a pipe or /dev/null would replace it with a file.
        return write_to(&File::options().write(true).open(path)?).map(|()| None);
    }
    // A link keeps pointing at the file that it names.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().unwrap_or(Path::new("."));
    let draft = new_draft(folder)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    write_to(draft.as_file())?;
    draft.as_file().sync_all()?;
    Ok(Some((draft.into_temp_path(), target)))
}

/// A user's text for a CSV cell, with an apostrophe before anything that a spreadsheet would run as a formula.
///
/// The table reader takes the apostrophe off again.
pub fn spreadsheet_safe(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

pub(crate) fn is_formula(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write_atomically(&path, |out| out.write_all(b"old")).unwrap();
        let failed =
            write_atomically(&path, |out| out.write_all(b"new").and(Err(io::Error::other("disk full"))));
        assert!(failed.unwrap_err().problem.contains("disk full"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
