//! A file that one writer holds, and that others may yet save over.

use std::cell::{Cell, RefCell};
use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Result, RunsFileError, cannot, fail};
use crate::journal::lock;

/// Far more than the longest experiment writes.
const MAX_BYTES: u64 = 128 << 20;

/// A locked file. It is shared, so that a wait can keep the lock up while the runs are held elsewhere.
pub(crate) struct Locked {
    pub(super) path: PathBuf,
    file: RefCell<File>,
    /// Its length when it was last read or written, unless another file has since taken its place.
    length: Cell<Option<u64>>,
}

impl Locked {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), file: open_locked(path)?.into(), length: Some(0).into() })
    }

    /// Removes the file if no run was ever written to it.
    pub(crate) fn remove_if_empty(&self) {
        if self.is_in_place() && self.metadata().is_ok_and(|about| about.len() == 0) {
            // An empty file that stays does no harm.
            let _ = std::fs::remove_file(&self.path);
        }
    }

    fn metadata(&self) -> io::Result<Metadata> {
        self.file.borrow().metadata()
    }

    /// Whether the path still leads to this file. Editors and `sed -i` put a new one in its place.
    fn is_in_place(&self) -> bool {
        let [held, named] = [self.metadata(), self.path.metadata()]
            .map(|about| about.ok().map(|about| (about.dev(), about.ino())));
        held == named
    }

    /// Locks the file that has been saved in this one's place, if one has.
    pub(crate) fn lock_again(&self) {
        // While there is none, an editor may be about to write it. A lasting failure is reported by `read`.
        if !self.is_in_place()
            && self.path.exists()
            && let Ok(file) = open_locked(&self.path)
        {
            self.file.replace(file);
            self.length.set(None);
        }
    }

    /// Whether something else has replaced, removed or written it.
    pub(super) fn has_changed(&self) -> bool {
        !self.is_in_place() || self.metadata().is_ok_and(|about| Some(about.len()) != self.length.get())
    }

    /// All of what the path now leads to, which is locked in its turn if it is another file.
    pub(super) fn read(&self) -> Result<Vec<u8>> {
        if !self.is_in_place() {
            self.file.replace(open_locked(&self.path)?);
        }
        let too_large = || fail!(RunsFileError::TooLarge(self.path.clone()));
        if self.metadata().is_ok_and(|about| about.len() >= MAX_BYTES) {
            return too_large();
        }
        let (mut file, mut bytes) = (self.file.borrow_mut(), Vec::new());
        let read = file.rewind().and_then(|()| (&*file).take(MAX_BYTES).read_to_end(&mut bytes));
        let length = read.map_err(cannot("read", &self.path))? as u64;
        self.length.set(Some(length));
        if length == MAX_BYTES { too_large() } else { Ok(bytes) }
    }

    /// Puts `bytes` after the first `kept` of the file, and returns once they are on the disk.
    pub(super) fn write_after(&self, kept: u64, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.file.borrow_mut();
        if Some(kept) < self.length.get() {
            file.set_len(kept)?;
        }
        file.write_all(bytes)?;
        self.length.set(Some(kept + bytes.len() as u64));
        file.sync_all()?;
        // A new file's name is not on the disk until its folder is.
        if kept == 0 { File::open(folder_of(&self.path.canonicalize()?))?.sync_all() } else { Ok(()) }
    }

    /// Replaces the content in one step, so that a crash leaves the old or the new.
    pub(super) fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        let (target, old) = (self.path.canonicalize()?, self.metadata()?);
        let mut new = self.copy_beside(".new", bytes)?;
        // Only root may give a file away, and only under root does the owner tend to differ.
        let _ = fchown(new.as_file_mut(), Some(old.uid()), Some(old.gid()));
        new.as_file().lock()?;
        self.file.replace(new.persist(&target)?);
        self.length.set(Some(bytes.len() as u64));
        File::open(folder_of(&target))?.sync_all()
    }

    /// A synced file of `bytes` in the same folder, under a name that is free.
    pub(super) fn copy_beside(&self, suffix: &str, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let target = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path))?;
        let prefix = format!("{}-", target.file_stem().unwrap_or_default().display());
        let mut copy = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(suffix)
            .append(true)
            .tempfile_in(folder_of(&target))?;
        copy.write_all(bytes)?;
        copy.as_file().set_permissions(self.metadata()?.permissions())?;
        copy.as_file().sync_all()?;
        Ok(copy)
    }
}

fn open_locked(path: &Path) -> Result<File> {
    if path.metadata().is_ok_and(|about| !about.is_file()) || path == Path::new("-") {
        fail!(RunsFileError::NotPlain(path.into()));
    }
    let file =
        OpenOptions::new().read(true).append(true).create(true).open(path).map_err(cannot("open", path))?;
    lock(&file, path).map(|()| file)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
