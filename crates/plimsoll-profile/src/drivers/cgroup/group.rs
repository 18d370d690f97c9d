//! Where a control group's files are, and what is written to them.

use std::fs;
use std::path::{Path, PathBuf};

use plimsoll_core::experiment::Limits;
use procfs_core::FromRead;
use procfs_core::ProcessCGroups;
use procfs_core::process::MountInfo;

use crate::disk::Disk;
use crate::drivers::cpu_quota;
use crate::error::{Result, cannot};
use crate::procfs::{mounts, unescaped};

/// The two interfaces to control groups.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    /// A tree for each controller.
    One,
    /// One tree for all.
    Two,
}

/// The controllers that Plimsoll uses, by their names in v1.
const CONTROLLERS: [&str; 4] = ["cpu", "cpuacct", "memory", "blkio"];

/// A control group: for each controller that it has, a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Group {
    pub(crate) version: Version,
    pub(super) folders: [Option<PathBuf>; 4],
}

/// An index into [`Group::folders`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Controller {
    Cpu,
    CpuAccounting,
    Memory,
    Io,
}

impl Controller {
    /// Those without which `limits` cannot be set.
    pub(super) fn needed_for(limits: &Limits) -> Vec<Self> {
        let all = [
            (Self::Cpu, limits.cpu.is_some()),
            (Self::Memory, limits.memory_bytes.is_some()),
            (Self::Io, limits.has_io()),
        ];
        all.into_iter().filter(|(_, is_needed)| *is_needed).map(|(controller, _)| controller).collect()
    }

    /// Its name in v2.
    pub(super) fn name(self) -> &'static str {
        ["cpu", "cpu", "memory", "io"][self as usize]
    }
}

impl Group {
    /// The group of a process, given as its id or as `self`.
    pub(crate) fn of_process(process: &str) -> Option<Self> {
        Self::locate(&ProcessCGroups::from_file(format!("/proc/{process}/cgroup")).ok()?, &mounts())
    }

    /// On a hybrid system the v2 tree has no controllers, so v1 is looked for first.
    fn locate(membership: &ProcessCGroups, mounts: &[MountInfo]) -> Option<Self> {
        // The v2 tree has no controller to its name, and is hierarchy 0.
        let folder = |kind: &str, controller: Option<&str>| {
            let group = membership.0.iter().find(|group| {
                controller
                    .map_or(group.hierarchy == 0, |name| group.controllers.iter().any(|each| each == name))
            })?;
            let inside =
                |mount: &MountInfo| Path::new(&group.pathname).strip_prefix(unescaped(&mount.root)).ok();
            (mounts.iter())
                .filter(|mount| {
                    mount.fs_type == kind
                        && controller.is_none_or(|name| mount.super_options.contains_key(name))
                })
                .find_map(|mount| Some(unescaped(&mount.mount_point).join(inside(mount)?)))
        };
        let folders = CONTROLLERS.map(|controller| folder("cgroup", Some(controller)));
        if folders.iter().any(Option::is_some) {
            return Some(Self { version: Version::One, folders });
        }
        folder("cgroup2", None).map(Self::unified)
    }

    pub(super) fn unified(folder: PathBuf) -> Self {
        Self { version: Version::Two, folders: CONTROLLERS.map(|_| Some(folder.clone())) }
    }

    pub(super) fn child(&self, name: &str) -> Self {
        let folders = self.folders.each_ref().map(|folder| Some(folder.as_ref()?.join(name)));
        Self { version: self.version, folders }
    }

    pub(super) fn folder(&self, controller: Controller) -> Option<&Path> {
        self.folders[controller as usize].as_deref()
    }

    /// Each folder once, though several controllers may share it.
    pub(crate) fn distinct_folders(&self) -> Vec<&Path> {
        let mut folders: Vec<&Path> = self.folders.iter().filter_map(Option::as_deref).collect();
        folders.sort_unstable();
        folders.dedup();
        folders
    }

    pub(super) fn read(&self, controller: Controller, file: &str) -> Option<String> {
        fs::read_to_string(self.folder(controller)?.join(file)).ok()
    }

    fn write(&self, controller: Controller, file: &str, text: impl ToString) -> Result<()> {
        self.folder(controller).map_or(Ok(()), |folder| write(&folder.join(file), &text.to_string()))
    }

    /// Sets the limits of a new group.
    pub(super) fn limit(&self, limits: &Limits, disk: Option<&Disk>) -> Result<()> {
        if let Some((quota, period)) = limits.cpu.map(cpu_quota) {
            match self.version {
                Version::Two => self.write(Controller::Cpu, "cpu.max", format!("{quota} {period}"))?,
                Version::One => {
                    self.write(Controller::Cpu, "cpu.cfs_period_us", period)?;
                    self.write(Controller::Cpu, "cpu.cfs_quota_us", quota)?;
                }
            }
        }
        if let Some(bytes) = limits.memory_bytes {
            self.limit_memory(bytes)?;
        }
        disk.map_or(Ok(()), |disk| self.limit_io(limits.io, disk, Some))
    }

    /// Without a limit on swap, a group at its memory limit would swap instead of running out.
    fn limit_memory(&self, bytes: u64) -> Result<()> {
        let (memory, swap, swap_limit) = match self.version {
            Version::Two => ("memory.max", "memory.swap.max", 0),
            Version::One => ("memory.limit_in_bytes", "memory.memsw.limit_in_bytes", bytes),
        };
        self.write(Controller::Memory, memory, bytes)?;
        match (self.read(Controller::Memory, swap), self.version) {
            (Some(_), _) => self.write(Controller::Memory, swap, swap_limit),
            (None, Version::One) => self.write(Controller::Memory, "memory.swappiness", 0),
            // The kernel has no swap.
            (None, Version::Two) => Ok(()),
        }
    }

    /// Writes `adjust` of each rate that is set, where `None` lifts it.
    fn limit_io(&self, rates: [Option<u64>; 4], disk: &Disk, adjust: fn(u64) -> Option<u64>) -> Result<()> {
        let names =
            [("riops", "read_iops"), ("wiops", "write_iops"), ("rbps", "read_bps"), ("wbps", "write_bps")];
        for (rate, (key, file)) in rates.into_iter().zip(names) {
            let Some(rate) = rate.map(adjust) else { continue };
            let (file, value) = match self.version {
                Version::Two => {
                    ("io.max".into(), format!("{key}={}", rate.map_or("max".into(), |rate| rate.to_string())))
                }
                Version::One => (format!("blkio.throttle.{file}_device"), rate.unwrap_or(0).to_string()),
            };
            self.write(Controller::Io, &file, format!("{} {value}", disk.number))?;
        }
        Ok(())
    }

    /// Lifts the limits on rates, so that a server can stop quickly.
    pub(super) fn relax(&self, limits: &Limits, disk: Option<&Disk>) -> Result<()> {
        match (limits.cpu, self.version) {
            (None, _) => {}
            (_, Version::Two) => self.write(Controller::Cpu, "cpu.max", "max")?,
            (_, Version::One) => self.write(Controller::Cpu, "cpu.cfs_quota_us", -1)?,
        }
        disk.map_or(Ok(()), |disk| self.limit_io(limits.io, disk, |_| None))
    }

    /// The tightest CPU and memory limits of this group and those above it, which bind its children too.
    pub(super) fn inherited_limits(&self) -> Limits {
        let numbers = |folder: &Path, files: &[&str]| -> Option<Vec<u64>> {
            let texts = files.iter().filter_map(|file| fs::read_to_string(folder.join(file)).ok());
            texts.collect::<String>().split_whitespace().map(|word| word.parse().ok()).collect()
        };
        let above = |controller| self.folder(controller).into_iter().flat_map(Path::ancestors);
        let cores = above(Controller::Cpu).filter_map(|folder| {
            match numbers(folder, &["cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"])?[..] {
                [quota, period] => Some(quota as f64 / period as f64),
                _ => None,
            }
        });
        let bytes = above(Controller::Memory)
            .filter_map(|folder| numbers(folder, &["memory.max", "memory.limit_in_bytes"])?.pop());
        Limits { cpu: cores.min_by(f64::total_cmp), memory_bytes: bytes.min(), ..Limits::default() }
    }
}

/// Writes to a control file, which must exist.
pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    use std::io::Write;
    let file = fs::OpenOptions::new().write(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(cannot("write", path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(membership: &str, mounts: &[&str]) -> Group {
        let mounts: Vec<_> = mounts.iter().map(|line| MountInfo::from_line(line).unwrap()).collect();
        Group::locate(&ProcessCGroups::from_read(membership.as_bytes()).unwrap(), &mounts).unwrap()
    }

    const UNIFIED: &str = "30 25 0:26 / /sys/fs/cgroup/unified rw shared:4 - cgroup2 cgroup2 rw";

    #[test]
    fn a_hybrid_system_in_a_container_uses_the_trees_that_have_controllers() {
        let cpu = "31 25 0:27 /docker/a /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct";
        let group = locate("3:cpuset:/\n2:cpu,cpuacct:/docker/a/job\n0::/\n", &[UNIFIED, cpu]);
        assert_eq!(group.version, Version::One);
        assert_eq!(group.distinct_folders(), [Path::new("/sys/fs/cgroup/cpu,cpuacct/job")]);
        assert_eq!(group.folder(Controller::Memory), None);
    }

    #[test]
    fn a_unified_system_has_one_folder() {
        let group = locate("0::/user.slice/run.scope\n", &[UNIFIED]);
        assert_eq!(group, Group::unified("/sys/fs/cgroup/unified/user.slice/run.scope".into()));
    }

    #[test]
    fn the_tightest_parent_binds() {
        let root = tempfile::tempdir().unwrap();
        let child = root.path().join("child");
        fs::create_dir(&child).unwrap();
        for (folder, cpu, memory) in
            [(root.path(), "50000 100000\n", "max\n"), (&child, "max 100000\n", "4096\n")]
        {
            fs::write(folder.join("cpu.max"), cpu).unwrap();
            fs::write(folder.join("memory.max"), memory).unwrap();
        }
        let limits = Group::unified(child).inherited_limits();
        assert_eq!((limits.cpu, limits.memory_bytes), (Some(0.5), Some(4096)));
    }
}
