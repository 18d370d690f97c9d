//! Contention for a disk, from fio, after Kundu et al. (2012), section 3.3.
//!
//! Models learn from the latency that it causes, not from its IOPS: large blocks do the most harm with the
//! fewest operations. The probe runs outside the workload's limits, so their delay is not in that latency.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plimsoll_core::Value;
use plimsoll_core::sizing::Setting;
use procfs_core::FromRead;
use procfs_core::process::Io;
use rustix::process::Signal;
use serde::Serialize;

use super::capture::documents;
use super::disk::Disk;
use super::error::{Result, RunError, UsageError, cannot, fail};
use super::journal::Journal;
use super::process::{Process, Shutdown, TICK, require_program, signal};
use super::template::Invocation;

const PATTERN: &str = "neighbour_pattern";
const DEPTH: &str = "neighbour_depth";
const BLOCK: &str = "neighbour_block_kib";
/// The neighbour's settings, and the values that each takes unless it is varied or given.
pub(crate) const DEFAULTS: [(&str, &str); 3] =
    [(PATTERN, "idle,read,randread,randwrite"), (DEPTH, "1,4,32"), (BLOCK, "4,64,1024")];

const IDLE: &str = "idle";
const PATTERNS: [&str; 7] = [IDLE, "read", "write", "rw", "randread", "randwrite", "randrw"];
const MAX_DEPTH: f64 = 256.0;
const MAX_BLOCK_KIB: f64 = 4096.0;
/// Room for a few of the largest blocks.
const MIN_BYTES: u64 = 16 << 20;
/// Enough reads for a steady mean within seconds, and too few to be contention themselves.
const PROBE_IOPS: u32 = 100;
/// How long fio may take to start or stop.
const FIO_TIMEOUT: Duration = Duration::from_secs(30);

/// Where the neighbour works.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Neighbour {
    /// A folder on the disk that the workload uses.
    pub folder: PathBuf,
    /// The size of its scratch file.
    pub bytes: u64,
}

impl Neighbour {
    /// The default of [`Self::bytes`].
    pub const BYTES: u64 = 1 << 30;
}

/// Whether an input sets the neighbour.
pub(crate) fn is_setting(name: &str) -> bool {
    DEFAULTS.iter().any(|(setting, _)| *setting == name)
}

/// Refuses a value that the neighbour cannot take.
pub(crate) fn check(name: &str, value: &Value) -> Result<()> {
    let is_whole_up_to =
        |max| value.number().is_some_and(|number| number.fract() == 0.0 && (1.0..=max).contains(&number));
    match name {
        PATTERN if !PATTERNS.contains(&value.to_string().as_str()) => {
            fail!(UsageError::UnknownPattern { value: value.clone(), known: &PATTERNS })
        }
        DEPTH if !is_whole_up_to(MAX_DEPTH) => {
            fail!(UsageError::NotWhole { name: DEPTH, value: value.clone(), max: MAX_DEPTH })
        }
        BLOCK if !is_whole_up_to(MAX_BLOCK_KIB) => {
            fail!(UsageError::NotWhole { name: BLOCK, value: value.clone(), max: MAX_BLOCK_KIB })
        }
        _ => Ok(()),
    }
}

/// The neighbour's file. It has no name, so the kernel frees it however Plimsoll ends.
pub(crate) struct ScratchFile {
    file: File,
    bytes: u64,
}

impl ScratchFile {
    pub(crate) fn new(neighbour: &Neighbour, tick: impl Fn() -> Result<()>) -> Result<Self> {
        let (folder, bytes) = (neighbour.folder.as_path(), neighbour.bytes);
        if !folder.is_dir() {
            fail!(RunError::NeighbourFolder(folder.into()));
        }
        require_program("fio")?;
        Disk::behind(folder)?;
        let space = rustix::fs::statvfs(folder).map_err(|error| cannot("read", folder)(error.into()))?;
        let max = space.f_bavail.saturating_mul(space.f_frsize) / 2;
        if !(MIN_BYTES..=max).contains(&bytes) {
            fail!(RunError::NeighbourSize { folder: folder.into(), max_mib: max >> 20 });
        }
        let mut file = tempfile::tempfile_in(folder).map_err(cannot("write in", folder))?;
        // Holes and zeros would be read without troubling the disk.
        let (mut block, noise) = (vec![0; 1 << 20], Path::new("/dev/urandom"));
        let mut random = File::open(noise).map_err(cannot("read", noise))?;
        for _ in 0..bytes >> 20 {
            tick()?;
            random.read_exact(&mut block).map_err(cannot("read", noise))?;
            file.write_all(&block).map_err(cannot("write in", folder))?;
        }
        file.sync_all().map_err(cannot("write in", folder))?;
        Ok(Self { file, bytes: bytes >> 20 << 20 })
    }

    /// Starts the contention that `settings` ask for, and returns once it is under way.
    pub(crate) fn contend(
        &self,
        journal: &mut Journal,
        settings: &[Setting],
        timeout: Duration,
    ) -> Result<Contention> {
        let value = |name| {
            settings
                .iter()
                .find(|each| each.name == name)
                .map_or(String::new(), |each| each.value.to_string())
        };
        let mut line = format!(
            "fio --output-format=json --thread --direct=1 --invalidate=0 --allow_file_create=0 --time_based --runtime={} \
             --filename=/proc/{}/fd/{} --size={} \
             --name=probe --ioengine=psync --rw=randread --bs=4k --rate_iops={PROBE_IOPS} --rate_process=poisson",
            timeout.saturating_add(FIO_TIMEOUT).as_secs(),
            std::process::id(),
            self.file.as_raw_fd(),
            self.bytes,
        );
        if value(PATTERN) != IDLE {
            let [pattern, depth, block] = [PATTERN, DEPTH, BLOCK].map(value);
            line += &format!(
                " --name=neighbour --ioengine=libaio --rw={pattern} --iodepth={depth} --bs={block}k"
            );
        }
        let mut fio = Process::start(journal, &Invocation::new(line.split(' ')), Shutdown::Kill)?;
        while !has_begun(fio.id) {
            if fio.poll(TICK).is_some() || fio.elapsed() > FIO_TIMEOUT {
                fail!(RunError::NeighbourNotStarted, fio.finish(journal)?.excerpt());
            }
        }
        Ok(Contention(fio))
    }
}

/// Whether a thread other than the main one, which only loads fio, has read from the disk.
fn has_begun(id: u32) -> bool {
    let folder = Path::new("/proc").join(id.to_string()).join("task");
    let mut jobs = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|task| task.file_name() != *id.to_string());
    jobs.any(|task| Io::from_file(task.path().join("io")).is_ok_and(|io| io.read_bytes > 0))
}

/// A neighbour at work.
pub(crate) struct Contention(Process);

/// What a neighbour did, and what that did to the disk.
#[derive(Debug, Clone, Copy)]
pub(crate) struct NeighbourStats {
    pub(crate) iops: f64,
    /// The mean latency of small reads beside it.
    pub(crate) probe_latency_ms: Option<f64>,
}

impl Contention {
    pub(crate) fn stop(mut self, journal: &mut Journal) -> Result<NeighbourStats> {
        // On SIGINT, fio ends its jobs and prints their results.
        signal(&self.0.tree.members(), Signal::INT);
        self.0.wait(self.0.elapsed() + FIO_TIMEOUT, || Ok(()))?;
        let output = self.0.finish(journal)?;
        let report = documents(&output.stdout).pop().unwrap_or_default();
        let (probe, neighbour) = (&report["jobs"][0], &report["jobs"][1]);
        if probe["error"] != 0 || neighbour["error"].as_i64().is_some_and(|code| code != 0) {
            fail!(RunError::NeighbourFailed, output.excerpt());
        }
        Ok(NeighbourStats {
            iops: ["read", "write"]
                .iter()
                .filter_map(|way| neighbour[way]["iops"].as_f64())
                .fold(0.0, |sum, rate| sum + rate),
            probe_latency_ms: probe["read"]["lat_ns"]["mean"]
                .as_f64()
                .filter(|&mean| mean > 0.0)
                .map(|mean| mean / 1e6),
        })
    }
}
