//! The ways to put a workload under limits.

pub(crate) mod cgroup;
pub(crate) mod container;
mod counters;
pub(crate) mod docker;
pub(crate) mod libvirt;

use std::path::{Path, PathBuf};

pub(crate) use counters::Counters;
use plimsoll_core::experiment::Limits;
use serde::Serialize;

use super::cache::FileView;
use super::disk::Disk;
use super::error::{DriverError, Result};
use super::journal::Journal;
use super::process::{Process, Shutdown};
use super::template::Invocation;

/// The scheduler's default period in microseconds, which Docker and Kubernetes keep too.
const CPU_PERIOD: u64 = 100_000;

/// What is put under the limits. Its name is that of its driver.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// Nothing: the command or the hooks apply the values.
    #[default]
    #[strum(to_string = "none")]
    Unlimited,
    /// The command or the server, in a new control group.
    #[strum(to_string = "cgroup")]
    Group,
    /// The command or the server, in a new container.
    #[strum(to_string = "docker")]
    Image {
        /// The image to start.
        image: String,
        /// More arguments for `docker create`.
        arguments: Vec<String>,
    },
    /// A running container, by name.
    #[strum(to_string = "docker")]
    Container(String),
    /// A running libvirt machine.
    #[strum(to_string = "libvirt")]
    Domain {
        /// Its name.
        name: String,
        /// The libvirt connection, if not the default.
        connection: Option<String>,
        /// The disk to limit, as in `vda`, if it has several.
        disk: Option<String>,
    },
}

impl Subject {
    /// Whether it was running before, and is resized in place.
    pub fn is_running(&self) -> bool {
        matches!(self, Self::Container(_) | Self::Domain { .. })
    }

    /// Gets ready to set limits up to `largest`, or says what would allow it.
    pub(crate) fn connect(
        &self,
        journal: &mut Journal,
        largest: &Limits,
        io_path: Option<&Path>,
    ) -> Result<Box<dyn Driver>> {
        Ok(match self {
            Self::Unlimited => Box::new(Unlimited),
            Self::Group => Box::new(cgroup::Cgroups::new(journal, largest, io_path)?),
            Self::Image { image, arguments } => {
                Box::new(docker::Docker::new(journal, image, arguments, largest, io_path)?)
            }
            Self::Container(name) => Box::new(container::Container::new(journal, name, largest)?),
            Self::Domain { name, connection, disk } => Box::new(libvirt::Domain::new(
                journal,
                name,
                connection.as_deref(),
                disk.as_deref(),
                largest,
            )?),
        })
    }
}

/// One way to set limits. It notes in the journal whatever must be undone.
pub(crate) trait Driver {
    /// Puts `limits` in force for one run, or one life of the server.
    fn apply(&self, journal: &mut Journal, limits: &Limits) -> Result<Box<dyn AppliedLimits>>;

    /// Fails if `limits` could not be set, without changing anything that is running.
    fn check_limits(&self, _: &mut Journal, _: &Limits) -> Result<()> {
        Ok(())
    }

    /// The files that the workload sees, if it shares this machine's page cache.
    fn files(&self, _: &mut Journal) -> Result<Option<FileView>> {
        Ok(None)
    }

    /// What binds the workload whatever limit it is given.
    fn ceiling(&self) -> Limits {
        Limits::default()
    }

    /// The commands that would put back what this driver changes.
    fn how_to_restore(&self) -> Vec<Invocation> {
        Vec::new()
    }
}

/// Limits that are in force.
pub(crate) trait AppliedLimits {
    /// Starts the workload. Where that is already running, `command` is its load and starts outside.
    fn start(&mut self, journal: &mut Journal, command: &Invocation, shutdown: Shutdown) -> Result<Process> {
        Process::start(journal, command, shutdown)
    }

    /// Looks at what would be missed by reading the counters only at the end.
    fn sample(&mut self, _: &mut Journal) {}

    /// What the workload has used so far.
    fn counters(&mut self, _: &mut Journal) -> Result<Counters> {
        Ok(Counters::default())
    }

    /// The folder of the workload's control group, once that is known.
    fn group_folder(&self) -> Option<PathBuf> {
        None
    }

    /// Why the running workload cannot be measured at this size, if it cannot.
    fn failure(&self) -> Option<String> {
        None
    }

    /// Lifts what would make the workload slow to stop.
    fn relax(&mut self) -> Result<()> {
        Ok(())
    }
}

struct Unlimited;

impl Driver for Unlimited {
    fn apply(&self, _: &mut Journal, _: &Limits) -> Result<Box<dyn AppliedLimits>> {
        Ok(Box::new(Self))
    }
}

impl AppliedLimits for Unlimited {}

/// The quota and period, in microseconds, that allow `cores`.
fn cpu_quota(cores: f64) -> (u64, u64) {
    ((cores * CPU_PERIOD as f64).round() as u64, CPU_PERIOD)
}

/// The disk whose I/O is limited and counted. None need be found if it is only to be counted.
fn limited_disk(named: Option<&Path>, default: &Path, limits: &Limits) -> Result<Option<Disk>> {
    if named.is_none() && !limits.has_io() {
        return Ok(None);
    }
    Ok(Some(Disk::behind(named.unwrap_or(default)).map_err(|cause| DriverError::NoIoPath(cause.into()))?))
}
