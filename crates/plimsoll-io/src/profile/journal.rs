//! A list on disk of everything that must be undone, written before each thing is done.
//!
//! The end of a run, Ctrl-C and recovery from SIGKILL all work through this one list.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use super::drivers::{cgroup, container, docker, libvirt};
use super::error::{Result, cannot, fail};
use super::hooks::Cleanup;
use super::process::{Ending, Family};

const FORMAT_VERSION: u32 = 1;

/// How the names of groups and containers begin. Recovery removes nothing that is named otherwise.
pub(super) const NAME_PREFIX: &str = "plimsoll-";

/// Something to undo. Undoing it twice, or before it was done, is harmless.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Undo {
    Processes(Family, Ending),
    Group(PathBuf),
    OwnGroup(cgroup::OwnGroup),
    Container(String),
    ContainerLimits(container::Saved),
    DomainLimits(libvirt::Saved),
    Cleanup(Cleanup),
}

impl Undo {
    fn perform(&self, journal: &mut Journal) -> Result<()> {
        match self {
            Self::Processes(family, ending) => family.end(*ending),
            Self::Group(path) => cgroup::remove(path),
            Self::OwnGroup(group) => group.leave(),
            Self::Container(name) => docker::remove(journal, name),
            Self::ContainerLimits(saved) => saved.restore(journal),
            Self::DomainLimits(saved) => saved.restore(journal),
            Self::Cleanup(hook) => hook.run(journal),
        }
    }

    fn done(&self) -> String {
        match self {
            Self::Processes(..) => "ended the processes of a command".into(),
            Self::Group(path) => format!("removed the control group {}", path.display()),
            Self::OwnGroup(_) => "removed Plimsoll's own control group".into(),
            Self::Container(name) => format!("removed the container {name}"),
            Self::ContainerLimits(saved) => format!("restored the limits of the container {}", saved.name),
            Self::DomainLimits(saved) => format!("restored the limits of the domain {}", saved.name),
            Self::Cleanup(_) => "ran the --cleanup hook".into(),
        }
    }
}

/// A place in the journal. Later ones are greater.
pub(super) type Entry = u64;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    FormatVersion(u32),
    Todo(Entry, Undo),
    Done(Entry),
}

/// Takes the lock on `file`, which is the file of runs `runs` or its journal.
pub(super) fn lock(file: &File, runs: &Path) -> Result<()> {
    match file.try_lock() {
        Ok(()) => Ok(()),
        Err(TryLockError::WouldBlock) => {
            fail!("another profile is writing {}: wait for it, or choose another --out", runs.display())
        }
        Err(TryLockError::Error(error)) => Err(cannot("lock", runs)(error)),
    }
}

/// The journal of one file of runs. It has a lock of its own, which outlasts that file's being saved over.
pub(super) struct Journal {
    path: PathBuf,
    file: File,
    pending: BTreeMap<Entry, Undo>,
    next: Entry,
    token: u64,
    names: u64,
    /// Set from outside by each Ctrl-C, so that a clean-up hook that hangs can be ended.
    pub(super) ctrl_c: Arc<AtomicBool>,
}

impl Journal {
    pub(super) fn path_beside(runs: &Path) -> PathBuf {
        runs.with_added_extension("restore")
    }

    /// Opens the journal of `runs`, with whatever an earlier start left undone.
    pub(super) fn open(runs: &Path) -> Result<Self> {
        let path = Self::path_beside(runs);
        let file = (OpenOptions::new().read(true).append(true).create(true).mode(0o600))
            .custom_flags(OFlags::NOFOLLOW.bits().cast_signed())
            .open(&path)
            .map_err(cannot("open", &path))?;
        lock(&file, runs)?;
        // Names must differ between starts, so this is the one thing that --seed does not decide.
        let token = RandomState::new().hash_one(std::process::id());
        let mut journal =
            Self { path, file, pending: BTreeMap::new(), next: 0, token, names: 0, ctrl_c: Arc::default() };
        journal.read()?;
        journal.write(&Line::FormatVersion(FORMAT_VERSION))?;
        Ok(journal)
    }

    fn read(&mut self) -> Result<()> {
        let mut bytes = Vec::new();
        self.file.read_to_end(&mut bytes).map_err(cannot("read", &self.path))?;
        let (shown, about) = (self.path.display(), self.file.metadata().map_err(cannot("read", &self.path))?);
        let is_private = about.uid() == rustix::process::geteuid().as_raw() && about.mode() & 0o022 == 0;
        if !bytes.is_empty() && !is_private {
            fail!(
                "{shown} names commands to run, and another user could have written it: run --restore as its owner, or delete it"
            );
        }
        let mut whole = 0;
        for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            match serde_json::from_slice(line) {
                // What a torn last line announces was never done.
                _ if index > 0 && !line.ends_with(b"\n") => break,
                Ok(Line::FormatVersion(FORMAT_VERSION)) => {}
                Ok(Line::Todo(entry, undo)) => {
                    self.next = self.next.max(entry.saturating_add(1));
                    self.pending.insert(entry, undo);
                }
                Ok(Line::Done(entry)) => drop(self.pending.remove(&entry)),
                _ => fail!(
                    "{shown}, line {}: this is damaged or from another version of Plimsoll; undo what it lists by hand, and delete it",
                    index + 1
                ),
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
    pub(super) fn unique_name(&mut self) -> String {
        self.names += 1;
        format!("{NAME_PREFIX}{:016x}-{}", self.token, self.names)
    }

    /// Notes something that is about to be done.
    pub(super) fn record(&mut self, undo: Undo) -> Result<Entry> {
        let entry = self.next;
        self.next = entry.saturating_add(1);
        self.write(&Line::Todo(entry, undo.clone()))?;
        // Processes and groups do not outlive a power cut, so they need not wait for the disk.
        if !matches!(undo, Undo::Processes(..) | Undo::Group(_)) {
            self.file.sync_all().map_err(cannot("write", &self.path))?;
        }
        self.pending.insert(entry, undo);
        Ok(entry)
    }

    /// Strikes an entry out without undoing it.
    pub(super) fn forget(&mut self, entry: Entry) -> Result<()> {
        self.pending.remove(&entry);
        self.write(&Line::Done(entry))
    }

    /// Undoes one entry. If that fails it stays, to be tried again.
    pub(super) fn undo(&mut self, entry: Entry) -> Result<()> {
        let Some(undo) = self.pending.get(&entry).cloned() else {
            return Ok(());
        };
        let outcome = undo.perform(self);
        // A broken hook would otherwise block every later start, even one that mends it.
        if outcome.is_ok() || matches!(undo, Undo::Cleanup(_)) {
            self.forget(entry)?;
        }
        outcome
    }

    /// The entry that will be recorded next.
    pub(super) fn mark(&self) -> Entry {
        self.next
    }

    /// Undoes everything from `mark` on, latest first and in spite of failures, and says what it did.
    pub(super) fn unwind(&mut self, mark: Entry) -> Result<Vec<String>> {
        let mut pending: Vec<_> =
            self.pending.range(mark..).rev().map(|(entry, undo)| (*entry, undo.clone())).collect();
        pending.sort_by_key(|(_, undo)| matches!(undo, Undo::Processes(_, Ending::Last)));
        let (mut done, mut failures) = (Vec::new(), Vec::new());
        for (entry, undo) in pending {
            match self.undo(entry) {
                Ok(()) => done.push(undo.done()),
                Err(error) => failures.push(error),
            }
        }
        failures.into_iter().reduce(|all, next| all.and("; ", &next)).map_or(Ok(done), Err)
    }

    /// Undoes everything, and removes the file unless something is left to do.
    pub(super) fn close(mut self) -> Result<Vec<String>> {
        let outcome = self.unwind(0);
        if self.pending.is_empty() {
            fs::remove_file(&self.path).map_err(cannot("remove", &self.path))?;
        } else if let Err(error) = outcome {
            let shown = self.path.display();
            fail!(
                showing error.excerpt(),
                "{error}; {shown} lists what is left to undo: try again with --restore, or undo it by hand and delete that file"
            );
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn what_was_left_undone_survives_a_torn_last_line() {
        let folder = tempfile::tempdir().unwrap();
        let runs = folder.path().join("runs.csv");
        let mut first = Journal::open(&runs).unwrap();
        let finished = first.record(Undo::Group(folder.path().join("plimsoll-a"))).unwrap();
        first.record(Undo::Group(folder.path().join("plimsoll-b"))).unwrap();
        first.forget(finished).unwrap();
        first.file.write_all(br#"{"todo":[2,{"gro"#).unwrap();
        first.file.unlock().unwrap();
        Journal::open(&runs).unwrap().file.unlock().unwrap();
        let done = Journal::open(&runs).unwrap().close().unwrap();
        assert!(matches!(&done[..], [only] if only.ends_with("plimsoll-b")), "{done:?}");
        assert!(!Journal::path_beside(&runs).exists());
    }

    #[test]
    fn a_journal_that_others_could_write_is_not_obeyed() {
        let folder = tempfile::tempdir().unwrap();
        let runs = folder.path().join("runs.csv");
        let journal = Journal::open(&runs).unwrap();
        journal.file.set_permissions(fs::Permissions::from_mode(0o666)).unwrap();
        journal.file.unlock().unwrap();
        assert!(Journal::open(&runs).is_err_and(|error| error.to_string().contains("another user")));
    }

    #[test]
    fn a_folder_that_plimsoll_did_not_name_is_not_removed() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = Journal::open(&folder.path().join("runs.csv")).unwrap();
        let other = folder.path().join("system.slice");
        fs::create_dir(&other).unwrap();
        journal.record(Undo::Group(other.clone())).unwrap();
        assert!(journal.close().is_err() && other.exists());
    }
}
