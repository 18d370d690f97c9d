//! Makes a workload pay for the files that it reads.
//!
//! The kernel charges a cached page to the group that read it first. A file that anything else has
//! read, an earlier run included, costs the workload no memory and no I/O, so neither limit would hold.
//! Its files are therefore found, and dropped from the page cache before it starts.

mod evict;
mod view;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use evict::{evict, files_under, is_only_in_memory};
use plimsoll_core::units::Unit;
pub(crate) use view::FileView;
use view::is_data;
pub(crate) use watch::{FilesInUse, Watch};

use super::error::{ProfileError, Result};

/// Less than this is settings and scripts, and is under the least memory that Docker allows.
const MIN_DATA_BYTES: u64 = 4 << 20;
/// Sampling misses most files that are open only briefly. So a folder is taken whole once this many
/// files were seen in it, apart from those under its busiest entry.
const MIN_FILES_FOR_FOLDER: usize = 4;
/// A folder with more files takes too long to evict before each run, unless the user names it.
const MAX_FILES_IN_FOLDER: usize = 100_000;

/// Drops the files and folders that the user named.
pub(crate) fn evict_named(paths: &[PathBuf], tick: &dyn Fn() -> Result<()>) -> Result<()> {
    paths.iter().try_for_each(|path| evict(path, tick).map(drop))
}

/// The files that a workload is known to use.
pub(crate) struct DataFiles {
    view: FileView,
    /// The user's own list, which is evicted apart from these.
    named: Vec<PathBuf>,
    /// Whether the workload lives through all runs, and so keeps what it has read.
    is_running: bool,
    /// When the workload started, or was first watched.
    since: SystemTime,
    seen: BTreeSet<PathBuf>,
    /// The files and folders to evict, none inside another, with the size of each when it last was.
    chosen: BTreeMap<PathBuf, Option<u64>>,
    /// Folders that could not be listed in full.
    passed_over: BTreeSet<PathBuf>,
    /// Whether some of its data may have stayed in the cache.
    is_partial: bool,
}

impl DataFiles {
    pub(crate) fn new(view: FileView, named: &[PathBuf], is_running: bool) -> Self {
        let volumes: Vec<PathBuf> =
            view.volumes.iter().filter_map(|(_, source)| source.canonicalize().ok()).collect();
        let mut files = Self {
            view,
            named: named.to_vec(),
            is_running,
            since: SystemTime::now(),
            seen: BTreeSet::new(),
            chosen: BTreeMap::new(),
            passed_over: BTreeSet::new(),
            is_partial: false,
        };
        for volume in volumes.into_iter().filter(|volume| !is_running && is_data(volume)) {
            if files_under(&volume, MAX_FILES_IN_FOLDER).is_ok_and(|all| all.len() <= MAX_FILES_IN_FOLDER) {
                files.choose(volume);
            }
        }
        files
    }

    /// Drops what is known, and what the `arguments` of the workload's command name.
    pub(crate) fn evict(&mut self, arguments: &[String], tick: &dyn Fn() -> Result<()>) -> Result<()> {
        if !self.is_running {
            self.add(self.view.files_named(arguments));
        }
        for (path, bytes) in self.chosen.iter_mut().filter(|(_, bytes)| !self.is_running || bytes.is_none()) {
            let outcome = evict(path, tick);
            if let Err(ProfileError::Interrupted) = outcome {
                return Err(ProfileError::Interrupted);
            }
            let is_stuck = |&bytes: &u64| bytes >= MIN_DATA_BYTES && is_only_in_memory(path);
            self.is_partial |= outcome.as_ref().map_or_else(|_| path.exists(), is_stuck);
            *bytes = Some(outcome.unwrap_or(0));
        }
        if !self.is_running {
            self.since = SystemTime::now();
        }
        Ok(())
    }

    /// Starts to look at what `processes` use.
    pub(crate) fn watch(&self, processes: impl Fn() -> Vec<i32> + Send + 'static) -> Watch {
        Watch::start(self.view.clone(), self.since, processes)
    }

    /// Takes in what a run used. If that had not been evicted, returns the largest part of it.
    pub(crate) fn learn(&mut self, in_use: FilesInUse) -> Option<PathBuf> {
        self.is_partial |= in_use.was_denied || in_use.unreachable_bytes >= MIN_DATA_BYTES;
        self.add(in_use.files)
    }

    /// The size of what was evicted, unless some of the workload's data could not be.
    pub(crate) fn evicted_mib(&self) -> Option<f64> {
        let bytes = self.chosen.values().flatten().fold(0.0, |sum, &bytes| sum + bytes as f64);
        (!self.is_partial).then_some(bytes / Unit::MIB.size)
    }

    /// Whether enough was evicted to matter.
    pub(crate) fn has_evicted_data(&self) -> bool {
        self.evicted_mib().is_some_and(|mib| mib * Unit::MIB.size >= MIN_DATA_BYTES as f64)
    }

    fn add(&mut self, files: Vec<PathBuf>) -> Option<PathBuf> {
        self.seen.extend(files);
        let named: Vec<PathBuf> = self.named.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_covered = |path: &Path| {
            path.ancestors()
                .any(|above| self.chosen.contains_key(above) || named.iter().any(|each| each == above))
        };
        // In this order, whatever is inside a folder comes straight after it.
        let candidates: BTreeSet<&Path> =
            self.seen.iter().map(PathBuf::as_path).chain(busy_folders(&self.seen)).collect();
        let mut found: Vec<(u64, PathBuf)> = Vec::new();
        for path in candidates {
            if is_covered(path)
                || self.passed_over.contains(path)
                || found.last().is_some_and(|(_, last)| path.starts_with(last))
            {
                continue;
            }
            match files_under(path, MAX_FILES_IN_FOLDER) {
                Ok(files) if files.len() <= MAX_FILES_IN_FOLDER => {
                    let new = files.iter().filter(|(file, _)| !is_covered(file));
                    found.push((new.fold(0, |sum, (_, bytes)| bytes.saturating_add(sum)), path.to_owned()));
                }
                _ if path.exists() => {
                    self.is_partial = true;
                    self.passed_over.insert(path.to_owned());
                }
                _ => {}
            }
        }
        if found.iter().fold(0, |sum, (bytes, _)| bytes.saturating_add(sum)) < MIN_DATA_BYTES {
            return None;
        }
        let largest = found.iter().max().map(|(_, path)| path.clone());
        found.into_iter().for_each(|(_, path)| self.choose(path));
        largest
    }

    fn choose(&mut self, path: PathBuf) {
        if path.is_dir() {
            self.chosen.retain(|other, _| !other.starts_with(&path));
        }
        if !path.ancestors().any(|above| self.chosen.contains_key(above)) {
            self.chosen.insert(path, None);
        }
    }
}

/// The folders over which `files` are spread.
fn busy_folders(files: &BTreeSet<PathBuf>) -> impl Iterator<Item = &Path> {
    let mut counts = BTreeMap::<&Path, BTreeMap<&OsStr, usize>>::new();
    for entry in files.iter().flat_map(|file| file.ancestors()) {
        if let Some((folder, name)) = entry.parent().zip(entry.file_name()) {
            *counts.entry(folder).or_default().entry(name).or_default() += 1;
        }
    }
    counts.into_iter().filter_map(|(folder, entries)| {
        let spread = entries.values().sum::<usize>() - entries.values().max()?;
        (spread >= MIN_FILES_FOR_FOLDER && is_data(folder)).then_some(folder)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_taken_whole_but_not_for_one_stray_file() {
        let shards = (0..6).map(|shard| format!("/home/me/store/{shard}/part"));
        let files =
            shards.chain(["/home/me/.settings".into(), "/srv/other".into()]).map(PathBuf::from).collect();
        assert_eq!(Vec::from_iter(busy_folders(&files)), [Path::new("/home/me/store")]);
    }
}
