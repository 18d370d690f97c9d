//! A new control group for each run, in either version.

mod delegation;
mod group;
mod meter;

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::{available_parallelism, sleep};

pub(crate) use delegation::OwnGroup;
use group::Controller;
pub(super) use group::Group;
use group::Version;
pub(super) use meter::Meter;
use plimsoll_core::experiment::Limits;
use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use super::{AppliedLimits, Counters, Driver, limited_disk};
use crate::cache::FileView;
use crate::disk::Disk;
use crate::error::{DriverError, Result, cannot, fail};
use crate::journal::{Journal, NAME_PREFIX, Undo};
use crate::process::{Process, Shutdown, TICK, kill_all};
use crate::template::Invocation;

/// How many ticks the kernel may take to release a group whose last process has gone.
const REMOVAL_TRIES: usize = 80;

pub(super) struct Cgroups {
    parent: Group,
    disk: Option<Disk>,
}

impl Cgroups {
    /// Finds where groups with `limits` can be made, or says what would allow it.
    pub(super) fn new(journal: &mut Journal, limits: &Limits, io_path: Option<&Path>) -> Result<Self> {
        let disk = limited_disk(io_path, Path::new("."), limits)?;
        let Some(mut parent) = Group::of_process("self") else {
            fail!(DriverError::NoCgroups);
        };
        let needed = Controller::needed_for(limits);
        if let (Version::Two, Some(own)) = (parent.version, parent.folder(Controller::Cpu)) {
            parent = Group::unified(delegation::parent_for_runs(journal, own, &needed)?);
        }
        for folder in &mut parent.folders {
            folder.take_if(|folder| rustix::fs::access(&*folder, Access::WRITE_OK).is_err());
        }
        let missing = needed.iter().find(|&&controller| parent.folder(controller).is_none());
        if missing.is_some() || parent.distinct_folders().is_empty() {
            fail!(DriverError::CgroupV1Denied(missing.map_or("the runs", |controller| controller.name())));
        }
        Ok(Self { parent, disk })
    }
}

impl Driver for Cgroups {
    fn apply(&self, journal: &mut Journal, limits: &Limits) -> Result<Box<dyn AppliedLimits>> {
        let group = self.parent.child(&journal.unique_name());
        for folder in group.distinct_folders() {
            journal.record(Folder(folder.to_owned()))?;
            fs::create_dir(folder).map_err(cannot("create", folder))?;
        }
        group.limit(limits, self.disk.as_ref())?;
        let meter = Meter::new(group.clone(), self.disk.clone(), true);
        Ok(Box::new(NewGroup { group, meter, limits: *limits, disk: self.disk.clone() }))
    }

    fn check_limits(&self, journal: &mut Journal, limits: &Limits) -> Result<()> {
        if let (Version::One, Some(asked), Some(allowed)) =
            (self.parent.version, limits.cpu, self.parent.inherited_limits().cpu)
            && asked > allowed
        {
            fail!(DriverError::ParentQuota { asked, allowed });
        }
        self.apply(journal, limits).map(drop)
    }

    fn files(&self, _: &mut Journal) -> Result<Option<FileView>> {
        Ok(Some(FileView::of_host()))
    }

    fn ceiling(&self) -> Limits {
        let inherited = self.parent.inherited_limits();
        let Ok(cores) = available_parallelism().map(|cores| cores.get() as f64) else { return inherited };
        // That count allows for a parent's quota too, but rounds it down.
        Limits { cpu: inherited.cpu.filter(|quota| quota.floor() <= cores).or(Some(cores)), ..inherited }
    }
}

struct NewGroup {
    group: Group,
    meter: Meter,
    limits: Limits,
    disk: Option<Disk>,
}

impl AppliedLimits for NewGroup {
    fn start(&mut self, journal: &mut Journal, command: &Invocation, shutdown: Shutdown) -> Result<Process> {
        Process::start_after(journal, command, shutdown, |id| {
            let mut folders = self.group.distinct_folders().into_iter();
            folders.try_for_each(|folder| group::write(&folder.join("cgroup.procs"), &id.to_string()))
        })
    }

    fn sample(&mut self, _: &mut Journal) {
        self.meter.sample();
    }

    fn counters(&mut self, _: &mut Journal) -> Result<Counters> {
        self.meter.sample();
        Ok(self.meter.counters)
    }

    fn group_folder(&self) -> Option<PathBuf> {
        self.meter.folder()
    }

    fn relax(&mut self) -> Result<()> {
        self.group.relax(&self.limits, self.disk.as_ref())
    }
}

fn processes_in(folder: &Path) -> Vec<i32> {
    let text = fs::read_to_string(folder.join("cgroup.procs")).unwrap_or_default();
    text.lines().filter_map(|line| line.parse().ok()).collect()
}

/// A workload may have made groups of its own inside ours.
fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .collect()
}

/// The processes of a group, and of the groups inside it.
pub(crate) fn processes_under(folder: &Path) -> Vec<i32> {
    let mut processes = processes_in(folder);
    processes.extend(children(folder).iter().flat_map(|child| processes_under(child)));
    processes
}

/// One folder of a group that Plimsoll made.
#[derive(Serialize, Deserialize)]
pub(crate) struct Folder(pub(crate) PathBuf);

impl Undo for Folder {
    fn kind() -> &'static str {
        "group"
    }

    fn perform(&self, _: &mut Journal) -> Result<()> {
        remove(&self.0)
    }

    fn done(&self) -> String {
        format!("removed the control group {}", self.0.display())
    }

    fn outlives_reboot(&self) -> bool {
        false
    }
}

/// Kills what is in a group that Plimsoll made, and removes it.
fn remove(folder: &Path) -> Result<()> {
    if !folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(NAME_PREFIX.as_bytes())) {
        fail!(DriverError::ForeignGroup(folder.into()));
    }
    remove_tree(folder)
}

fn remove_tree(folder: &Path) -> Result<()> {
    kill_all(|| processes_in(folder))?;
    children(folder).iter().try_for_each(|child| remove_tree(child))?;
    for _ in 0..REMOVAL_TRIES {
        if !folder.exists() || fs::remove_dir(folder).is_ok() {
            return Ok(());
        }
        sleep(TICK);
    }
    fs::remove_dir(folder).map_err(cannot("remove", folder))
}
