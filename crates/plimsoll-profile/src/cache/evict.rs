//! Drops single files from the page cache.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use crate::error::{Result, cannot};

/// `TMPFS_MAGIC` in statfs(2).
const TMPFS: i128 = 0x0102_1994;

/// A file, or the files under a folder, with their sizes. Links in a folder are not followed.
///
/// It gives up once it has found more than `max`.
pub(super) fn files_under(path: &Path, max: usize) -> Result<Vec<(PathBuf, u64)>> {
    let mut files = Vec::new();
    let mut entries = vec![(path.to_owned(), path.metadata().map_err(cannot("evict", path))?)];
    while let Some((path, about)) = entries.pop().filter(|_| files.len() <= max) {
        if about.is_file() {
            files.push((path, about.len()));
        } else if about.is_dir() {
            let listing = unless_gone(fs::read_dir(&path)).map_err(cannot("evict", &path))?;
            let found = listing.into_iter().flatten().flatten();
            entries.extend(found.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))));
        }
    }
    Ok(files)
}

/// Drops a file, or the files under a folder, and returns their size in bytes.
pub(super) fn evict(path: &Path, tick: &dyn Fn() -> Result<()>) -> Result<u64> {
    let mut total = 0_u64;
    for (file, bytes) in files_under(path, usize::MAX)? {
        tick()?;
        unless_gone(drop_pages(&file)).map_err(cannot("evict", &file))?;
        total = total.saturating_add(bytes);
    }
    Ok(total)
}

/// Whether the page cache is the only place that holds `path`, so that it cannot be dropped.
pub(super) fn is_only_in_memory(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|system| i128::from(system.f_type) == TMPFS)
}

/// A running server may delete a file between the listing and its turn.
fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    outcome.map(Some).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) })
}

fn drop_pages(path: &Path) -> io::Result<()> {
    // A pipe that has taken the file's place would wait for a writer.
    let file =
        OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)?;
    // The kernel drops only pages that are clean. A read-only file system has no others, and refuses to sync.
    file.sync_data()
        .or_else(|error| if error.kind() == ErrorKind::InvalidInput { Ok(()) } else { Err(error) })?;
    #[cfg(target_os = "linux")]
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
    Ok(())
}
