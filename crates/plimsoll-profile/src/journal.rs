//! A list on disk of everything that must be undone, written before each thing is done.
//!
//! The end of a run, Ctrl-C and recovery from SIGKILL all work through this one list.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::fs::OFlags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{ProfileError, Result, RunsFileError, cannot, fail};

const FORMAT_VERSION: u32 = 1;

/// How the names of groups and containers begin. Recovery removes nothing that is named otherwise.
pub(crate) const NAME_PREFIX: &str = "plimsoll-";

/// Something to undo. Undoing it twice, or before it was done, is harmless.
pub(crate) trait Undo {
    /// Its key in the file.
    fn kind() -> &'static str
    where
        Self: Sized;

    fn perform(&self, journal: &mut Journal) -> Result<()>;

    /// What `perform` did, as a phrase for the user.
    fn done(&self) -> String;

    /// Whether there would still be something to undo after a power cut, so that its entry must be synced.
    fn outlives_reboot(&self) -> bool {
        true
    }

    /// Whether it stays in the journal if it fails.
    fn is_retried(&self) -> bool {
        true
    }

    /// Whether it waits until everything else is undone.
    fn is_last(&self) -> bool {
        false
    }
}

/// Reads an entry of the file, if it is of one particular kind.
pub(crate) type Reader = fn(&Value) -> Option<Rc<dyn Undo>>;

/// The [`Reader`] of one kind.
pub(crate) fn read_as<Kind: Undo + DeserializeOwned + 'static>(saved: &Value) -> Option<Rc<dyn Undo>> {
    Some(Rc::new(Kind::deserialize(saved.get(Kind::kind())?).ok()?))
}

/// A place in the journal. Later ones are greater.
pub(crate) type Entry = u64;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    FormatVersion(u32),
    Todo(Entry, Value),
    Done(Entry),
}

/// Takes the lock on `file`, which is the file of runs `runs` or its journal.
pub(crate) fn lock(file: &File, runs: &Path) -> Result<()> {
    match file.try_lock() {
        Ok(()) => Ok(()),
        Err(TryLockError::WouldBlock) => {
            fail!(RunsFileError::Locked(runs.into()))
        }
        Err(TryLockError::Error(error)) => Err(cannot("lock", runs)(error)),
    }
}

/// The journal of one file of runs. It has a lock of its own, which outlasts that file's being saved over.
pub(crate) struct Journal {
    path: PathBuf,
    pub(crate) file: File,
    pending: BTreeMap<Entry, Rc<dyn Undo>>,
    next: Entry,
    token: u64,
    names: u64,
    /// Set from outside by each Ctrl-C, so that a clean-up hook that hangs can be ended.
    pub(crate) ctrl_c: Arc<AtomicBool>,
}

impl Journal {
    pub(crate) fn path_beside(runs: &Path) -> PathBuf {
        runs.with_added_extension("restore")
    }

    /// Opens the journal of `runs`, with whatever an earlier start left undone.
    pub(crate) fn open(runs: &Path, readers: &[Reader]) -> Result<Self> {
        let path = Self::path_beside(runs);
        let file = (OpenOptions::new().read(true).append(true).create(true).mode(0o600))
            .custom_flags(OFlags::NOFOLLOW.bits().cast_signed())
            .open(&path)
            .map_err(cannot("open", &path))?;
        lock(&file, runs)?;
        // Names must differ between starts, so this is the one thing that the seed does not decide.
        let token = RandomState::new().hash_one(std::process::id());
        let mut journal =
            Self { path, file, pending: BTreeMap::new(), next: 0, token, names: 0, ctrl_c: Arc::default() };
        journal.read(readers)?;
        journal.write(&Line::FormatVersion(FORMAT_VERSION))?;
        Ok(journal)
    }

    fn read(&mut self, readers: &[Reader]) -> Result<()> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes).map_err(cannot("read", &self.path))?;
        let about = self.file.metadata().map_err(cannot("read", &self.path))?;
        let is_private = about.uid() == rustix::process::geteuid().as_raw() && about.mode() & 0o022 == 0;
        if !bytes.is_empty() && !is_private {
            fail!(RunsFileError::JournalNotPrivate(self.path.clone()));
        }
        let mut whole = 0;
        for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            match serde_json::from_slice(line) {
                // What a torn last line announces was never done.
                _ if index > 0 && !line.ends_with(b"\n") => break,
                Ok(Line::FormatVersion(FORMAT_VERSION)) => {}
                Ok(Line::Todo(entry, saved))
                    if let Some(undo) = readers.iter().find_map(|read| read(&saved)) =>
                {
                    self.next = self.next.max(entry.saturating_add(1));
                    self.pending.insert(entry, undo);
                }
                Ok(Line::Done(entry)) => drop(self.pending.remove(&entry)),
                _ => fail!(RunsFileError::JournalDamaged { path: self.path.clone(), line: index + 1 }),
            }
            whole += line.len() as u64;
        }
        self.file.set_len(whole).map_err(cannot("write", &self.path))
    }

    fn write(&mut self, line: &Line) -> Result<()> {
        let text = serde_json::to_string(line).map_err(std::io::Error::other);
        text.and_then(|text| self.file.write_all((text + "\n").as_bytes()))
            .map_err(cannot("write", &self.path))
    }

    /// A name that no other group, container or command has.
    pub(crate) fn unique_name(&mut self) -> String {
        self.names += 1;
        format!("{NAME_PREFIX}{:016x}-{}", self.token, self.names)
    }

    /// Notes something that is about to be done.
    pub(crate) fn record<Kind: Undo + Serialize + 'static>(&mut self, undo: Kind) -> Result<Entry> {
        let entry = self.next;
        self.next = entry.saturating_add(1);
        let saved =
            serde_json::to_value(BTreeMap::from([(Kind::kind(), &undo)])).map_err(std::io::Error::other);
        self.write(&Line::Todo(entry, saved.map_err(cannot("write", &self.path))?))?;
        if undo.outlives_reboot() {
            self.file.sync_all().map_err(cannot("write", &self.path))?;
        }
        self.pending.insert(entry, Rc::new(undo));
        Ok(entry)
    }

    /// Strikes an entry out without undoing it.
    pub(crate) fn forget(&mut self, entry: Entry) -> Result<()> {
        self.pending.remove(&entry);
        self.write(&Line::Done(entry))
    }

    /// Undoes one entry. If that fails it stays, to be tried again.
    pub(crate) fn undo(&mut self, entry: Entry) -> Result<()> {
        let Some(undo) = self.pending.get(&entry).cloned() else {
            return Ok(());
        };
        let outcome = undo.perform(self);
        if outcome.is_ok() || !undo.is_retried() {
            self.forget(entry)?;
        }
        outcome
    }

    /// The entry that will be recorded next.
    pub(crate) fn mark(&self) -> Entry {
        self.next
    }

    /// Undoes everything from `mark` on, latest first and in spite of failures, and says what it did.
    pub(crate) fn unwind(&mut self, mark: Entry) -> Result<Vec<String>> {
        let mut pending: Vec<_> =
            self.pending.range(mark..).rev().map(|(entry, undo)| (*entry, Rc::clone(undo))).collect();
        pending.sort_by_key(|(_, undo)| undo.is_last());
        let (mut done, mut failures) = (Vec::new(), Vec::new());
        for (entry, undo) in pending {
            match self.undo(entry) {
                Ok(()) => done.push(undo.done()),
                Err(error) => failures.push(error),
            }
        }
        failures
            .into_iter()
            .reduce(|all, next| ProfileError::Both(all.into(), next.into()))
            .map_or(Ok(done), Err)
    }

    /// Undoes everything, and removes the file unless something is left to do.
    pub(crate) fn close(mut self) -> Result<Vec<String>> {
        let outcome = self.unwind(0);
        if self.pending.is_empty() {
            fs::remove_file(&self.path).map_err(cannot("remove", &self.path))?;
        } else if let Err(error) = outcome {
            fail!(ProfileError::NotUndone(error.into(), self.path));
        }
        outcome
    }
}
