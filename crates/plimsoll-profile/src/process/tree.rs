//! A command and every process that it started, found even after Plimsoll was killed.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use procfs_core::FromRead;
use procfs_core::process::Stat;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::error::{Result, RunError, fail};
use crate::journal::{Journal, Undo};

/// The environment variable by which a process that left its process group is recognised.
pub(super) const MARKER: &str = "PLIMSOLL_PROCESS";

/// How long a server may take to stop by itself, which is also Docker's default.
const GRACE: Duration = Duration::from_secs(10);
/// How long killed processes may take to go. One that waits for throttled I/O is slow to.
const KILL_TIMEOUT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(5);

/// How to end a tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shutdown {
    /// At once.
    Kill,
    /// By SIGTERM first, so that a server can save its state.
    Terminate,
    /// As `Terminate`, but after everything else: the clean-up hook may need what a hook left running.
    Last,
    /// By letting it finish. The daemon behind `docker` or `virsh` would act on a request whose
    /// client was killed, perhaps after we had undone it.
    Await,
}

/// What tells a command's processes from all others, even once their ids are reused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ProcessTree {
    leader: i32,
    /// In clock ticks since `boot`.
    started: u64,
    session: i32,
    boot: String,
    marker: String,
}

/// A tree that is to be ended, and how.
#[derive(Serialize, Deserialize)]
pub(crate) struct Processes(pub(crate) ProcessTree, pub(crate) Shutdown);

impl Undo for Processes {
    fn kind() -> &'static str {
        "processes"
    }

    fn perform(&self, _: &mut Journal) -> Result<()> {
        self.0.end(self.1)
    }

    fn done(&self) -> String {
        "ended the processes of a command".into()
    }

    fn outlives_reboot(&self) -> bool {
        false
    }

    fn is_last(&self) -> bool {
        self.1 == Shutdown::Last
    }
}

fn stat(id: u32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{id}/stat")).ok()
}

fn boot() -> String {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id");
    id.unwrap_or_default().trim().to_owned()
}

impl ProcessTree {
    /// The tree of `leader`, which leads its own process group and has `marker` in its environment.
    pub(super) fn of(leader: u32, marker: String) -> Result<Self> {
        let Some(status) = stat(leader) else {
            fail!(RunError::NoProc);
        };
        Ok(Self {
            leader: status.pid,
            started: status.starttime,
            session: status.session,
            boot: boot(),
            marker,
        })
    }

    /// The ids of the living members.
    pub(crate) fn members(&self) -> Vec<i32> {
        if self.boot != boot() {
            return Vec::new();
        }
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let younger: Vec<Stat> = entries
            .filter_map(|entry| stat(entry.file_name().to_str()?.parse().ok()?))
            .filter(|each| !matches!(each.state, 'Z' | 'X') && each.starttime >= self.started)
            .collect();
        let is_reused = younger.iter().any(|each| each.pid == self.leader && each.starttime != self.started);
        let is_in_group =
            |each: &Stat| !is_reused && (each.pgrp, each.session) == (self.leader, self.session);
        let known = younger.iter().filter(|each| is_in_group(each) || self.is_marked(each.pid));
        let mut members: Vec<i32> = known.map(|each| each.pid).collect();
        let mut next = 0;
        while let Some(&parent) = members.get(next) {
            for child in younger.iter().filter(|each| each.ppid == parent) {
                if !members.contains(&child.pid) {
                    members.push(child.pid);
                }
            }
            next += 1;
        }
        members
    }

    fn is_marked(&self, id: i32) -> bool {
        let wanted = format!("{MARKER}={}", self.marker);
        fs::read(format!("/proc/{id}/environ"))
            .is_ok_and(|all| all.split(|&byte| byte == 0).any(|entry| entry == wanted.as_bytes()))
    }

    /// Ends every member, and returns once they are gone.
    fn end(&self, shutdown: Shutdown) -> Result<()> {
        if matches!(shutdown, Shutdown::Terminate | Shutdown::Last) {
            signal(&self.members(), Signal::TERM);
        }
        let deadline = Instant::now() + GRACE;
        while shutdown != Shutdown::Kill && !self.members().is_empty() && Instant::now() < deadline {
            sleep(4 * POLL);
        }
        kill_all(|| self.members())
    }
}

/// Sends a signal to each process. One that is already gone needs none.
pub(crate) fn signal(ids: &[i32], signal: Signal) {
    for id in ids.iter().filter(|&&id| id > 1).filter_map(|&id| Pid::from_raw(id)) {
        let _ = kill_process(id, signal);
    }
}

/// Kills what `list` returns until it returns nothing, since a process may fork as it is listed.
pub(crate) fn kill_all(list: impl Fn() -> Vec<i32>) -> Result<()> {
    let deadline = Instant::now() + KILL_TIMEOUT;
    loop {
        let ids = list();
        if ids.is_empty() {
            return Ok(());
        }
        if Instant::now() > deadline {
            fail!(RunError::Unkillable(ids));
        }
        signal(&ids, Signal::KILL);
        sleep(POLL);
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn a_stranger_with_a_reused_id_is_no_member() {
        let mut child = Command::new("sleep").arg("5").process_group(0).spawn().unwrap();
        let tree = ProcessTree::of(child.id(), "unused".into()).unwrap();
        assert_eq!(tree.members(), [tree.leader]);
        let earlier = ProcessTree { started: tree.started - 1, ..tree.clone() };
        let before_reboot = ProcessTree { boot: "another".into(), ..tree.clone() };
        assert!(earlier.members().is_empty() && before_reboot.members().is_empty());
        tree.end(Shutdown::Kill).unwrap();
        assert!(!child.wait().unwrap().success());
    }
}
