//! Samples which files a workload's processes have open or mapped; see proc(5).

use std::collections::BTreeSet;
use std::fs;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::view::{FileView, is_data};
use crate::procfs::mapped_files;

/// A cached file of a few MiB is read in about this time.
const MIN_GAP: Duration = Duration::from_millis(1);
/// The gap grows with the time so far. A file that is missed was then in use for about this share of the run.
const GAP_SHARE: f64 = 0.005;
const MAX_GAP: Duration = Duration::from_millis(100);
/// Sampling rests for this many times as long as it works, so that it does not slow the workload.
const REST_RATIO: u32 = 20;
/// Bounds the memory of a watch. So many files have long since given their folders away.
const MAX_PATHS: usize = 100_000;

/// What a watch has found.
#[derive(Debug, Default)]
pub(crate) struct FilesInUse {
    /// Data files that are older than the workload, by their paths on this machine.
    pub(super) files: Vec<PathBuf>,
    /// The size of those that have no such path.
    pub(super) unreachable_bytes: u64,
    /// Whether a process could not be looked at.
    pub(super) was_denied: bool,
}

/// Looks in the background, until it is dropped.
pub(crate) struct Watch {
    in_use: Arc<Mutex<FilesInUse>>,
    _running: Sender<()>,
}

impl Watch {
    /// Files made after `since` are the workload's own work, and so are charged to it.
    pub(super) fn start(
        view: FileView,
        since: SystemTime,
        processes: impl Fn() -> Vec<i32> + Send + 'static,
    ) -> Self {
        let (running, stopped) = channel();
        let in_use = Arc::<Mutex<FilesInUse>>::default();
        let mut sampler = Sampler { view, since, known: BTreeSet::new(), in_use: Arc::clone(&in_use) };
        thread::spawn(move || {
            let started = Instant::now();
            loop {
                let before = Instant::now();
                processes().into_iter().for_each(|id| sampler.look_at(id));
                let gap = started.elapsed().mul_f64(GAP_SHARE).max(REST_RATIO * before.elapsed());
                // On a busy machine a sample can seem to take long, so the rest is bounded too.
                if stopped.recv_timeout(gap.clamp(MIN_GAP, MAX_GAP)) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        });
        Self { in_use, _running: running }
    }

    /// What was found since the last call.
    pub(crate) fn take(&self) -> FilesInUse {
        std::mem::take(&mut self.in_use.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

struct Sampler {
    view: FileView,
    since: SystemTime,
    /// The paths that need no second look.
    known: BTreeSet<PathBuf>,
    in_use: Arc<Mutex<FilesInUse>>,
}

impl Sampler {
    fn look_at(&mut self, id: i32) {
        let process = Path::new("/proc").join(id.to_string());
        let maps = mapped_files(&process);
        if maps.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            self.report(|in_use| in_use.was_denied = true);
        }
        for path in &maps.unwrap_or_default() {
            let through = process.join("root").join(path.strip_prefix("/").unwrap_or(path));
            self.consider(path, &through, true);
        }
        for entry in fs::read_dir(process.join("fd")).into_iter().flatten().flatten() {
            // The link's own permissions say how the file was opened.
            if entry.metadata().is_ok_and(|link| link.mode() & 0o400 != 0)
                && let Ok(path) = entry.path().read_link()
            {
                self.consider(&path, &entry.path(), false);
            }
        }
    }

    /// Notes the file that the workload knows as `path`, and that is reached here by `through`.
    fn consider(&mut self, path: &Path, through: &Path, is_mapped: bool) {
        if !path.is_absolute() || !is_data(path) || self.known.contains(path) || self.known.len() >= MAX_PATHS
        {
            return;
        }
        let Ok(file) = through.metadata() else { return };
        self.known.insert(path.to_owned());
        let is_own = file.created().or_else(|_| file.modified()).is_ok_and(|made| made >= self.since);
        if !file.is_file() || file.nlink() == 0 || is_own || (is_mapped && is_program(through)) {
            return;
        }
        match self.view.locate(path) {
            Some(place) => self.report(|in_use| in_use.files.push(place)),
            None => self.report(|in_use| {
                in_use.unreachable_bytes = in_use.unreachable_bytes.saturating_add(file.len());
            }),
        }
    }

    fn report(&self, change: impl FnOnce(&mut FilesInUse)) {
        change(&mut self.in_use.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

/// Programs and their libraries are ELF files, whatever their names.
fn is_program(path: &Path) -> bool {
    let mut start = [0; 4];
    fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == b"\x7fELF"
}
