//! Finds a place in the v2 tree where Plimsoll may make groups with controllers.
//!
//! A v2 group either holds processes or hands controllers to its children, never both.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use super::group::{Controller, write};
use super::{processes_in, remove};
use crate::error::{DriverError, Result, cannot, fail};
use crate::journal::{Journal, Undo};

const CONTROLLERS: &str = "cgroup.controllers";
const SUBTREE_CONTROL: &str = "cgroup.subtree_control";

/// The group that Plimsoll moved into, so that the one it started in could have children.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct OwnGroup {
    path: PathBuf,
    enabled: Vec<String>,
}

impl Undo for OwnGroup {
    fn kind() -> &'static str {
        "own_group"
    }

    /// Puts the group that Plimsoll started in back as it was.
    fn perform(&self, _: &mut Journal) -> Result<()> {
        let Some(parent) = self.path.parent().filter(|_| self.path.exists()) else {
            return Ok(());
        };
        for controller in &self.enabled {
            write(&parent.join(SUBTREE_CONTROL), &format!("-{controller}"))?;
        }
        for id in processes_in(&self.path) {
            write(&parent.join("cgroup.procs"), &id.to_string())?;
        }
        remove(&self.path)
    }

    fn done(&self) -> String {
        "removed Plimsoll's own control group".into()
    }
}

/// The folder in which to make a group for each run: `own` if possible, else the nearest above it.
pub(super) fn parent_for_runs(journal: &mut Journal, own: &Path, needed: &[Controller]) -> Result<PathBuf> {
    let has_all = |folder: &Path, list| {
        needed.iter().all(|each| listed(folder, list).iter().any(|name| name == each.name()))
    };
    let is_ours = |folder: &Path| rustix::fs::access(folder.join("cgroup.procs"), Access::WRITE_OK).is_ok();
    // Only the true root lacks this file, and only it may have both processes and controlled children.
    let is_root = |folder: &Path| !folder.join("cgroup.type").exists();

    if !is_root(own) && is_ours(own) && has_all(own, CONTROLLERS) && processes_in(own).len() == 1 {
        let group = OwnGroup { path: own.join(journal.unique_name()), enabled: useful(own) };
        journal.record(group.clone())?;
        fs::create_dir(&group.path).map_err(cannot("create", &group.path))?;
        write(&group.path.join("cgroup.procs"), &std::process::id().to_string())?;
        return enable(own);
    }
    for folder in own.ancestors().take_while(|folder| is_ours(folder)) {
        if is_root(folder) && has_all(folder, CONTROLLERS) {
            return enable(folder);
        }
        if has_all(folder, SUBTREE_CONTROL) && (folder != own || needed.is_empty()) {
            return Ok(folder.to_owned());
        }
    }
    let offered = listed(own, CONTROLLERS);
    match needed.iter().map(|each| each.name()).find(|name| !offered.iter().any(|offered| offered == name)) {
        Some(name) if is_ours(own) => fail!(DriverError::NotDelegated { name, group: own.into() }),
        _ => fail!(DriverError::SharedGroup(own.into())),
    }
}

fn listed(folder: &Path, list: &str) -> Vec<String> {
    let text = fs::read_to_string(folder.join(list)).unwrap_or_default();
    text.split_whitespace().map(str::to_owned).collect()
}

/// The controllers to turn on: those that set no limit still count what is used.
fn useful(folder: &Path) -> Vec<String> {
    let mut names = listed(folder, CONTROLLERS);
    names.retain(|name| ["cpu", "memory", "io"].contains(&name.as_str()));
    names
}

fn enable(folder: &Path) -> Result<PathBuf> {
    for controller in useful(folder) {
        write(&folder.join(SUBTREE_CONTROL), &format!("+{controller}"))?;
    }
    Ok(folder.to_owned())
}
