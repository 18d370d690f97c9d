//! A command and every process that it started, found even after Plimsoll was killed.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::profile::error::{Result, fail};

/// The environment variable by which a process that left its process group is recognised.
pub(super) const MARKER: &str = "PLIMSOLL_PROCESS";

/// How long a server may take to stop by itself, which is also Docker's default.
const GRACE: Duration = Duration::from_secs(10);
/// How long killed processes may take to go. One that waits for throttled I/O is slow to.
const DYING: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(5);

/// How to end a family.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::profile) enum Ending {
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
pub(in crate::profile) struct Family {
    leader: i32,
    /// In clock ticks since `boot`.
    started: u64,
    session: i32,
    boot: String,
    marker: String,
}

/// The fields of `/proc/PID/stat` that matter here; see proc(5).
struct Status {
    id: i32,
    is_alive: bool,
    parent: i32,
    group: i32,
    session: i32,
    started: u64,
}

impl Status {
    fn read(id: i32) -> Option<Self> {
        let line = fs::read(format!("/proc/{id}/stat")).ok()?;
        // The program's name comes first, and may hold any bytes.
        let rest = line.rsplit(|&byte| byte == b')').next()?;
        let fields: Vec<&str> = str::from_utf8(rest).ok()?.split_whitespace().collect();
        Some(Self {
            id,
            is_alive: !matches!(*fields.first()?, "Z" | "X"),
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
        })
    }
}

fn boot() -> String {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id");
    id.unwrap_or_default().trim().to_owned()
}

impl Family {
    /// The family of `leader`, which leads its own process group and has `marker` in its environment.
    pub(super) fn of(leader: u32, marker: String) -> Result<Self> {
        let Some(status) = i32::try_from(leader).ok().and_then(Status::read) else {
            fail!("cannot follow processes through /proc: profile needs Linux");
        };
        Ok(Self { leader: status.id, started: status.started, session: status.session, boot: boot(), marker })
    }

    /// The ids of the living members.
    pub(in crate::profile) fn members(&self) -> Vec<i32> {
        if self.boot != boot() {
            return Vec::new();
        }
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let younger: Vec<Status> = entries
            .filter_map(|entry| Status::read(entry.file_name().to_str()?.parse().ok()?))
            .filter(|each| each.is_alive && each.started >= self.started)
            .collect();
        let is_reused = younger.iter().any(|each| each.id == self.leader && each.started != self.started);
        let is_in_group =
            |each: &Status| !is_reused && (each.group, each.session) == (self.leader, self.session);
        let known = younger.iter().filter(|each| is_in_group(each) || self.is_marked(each.id));
        let mut members: Vec<i32> = known.map(|each| each.id).collect();
        let mut next = 0;
        while let Some(&parent) = members.get(next) {
            for child in younger.iter().filter(|each| each.parent == parent) {
                if !members.contains(&child.id) {
                    members.push(child.id);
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
    pub(in crate::profile) fn end(&self, ending: Ending) -> Result<()> {
        if matches!(ending, Ending::Terminate | Ending::Last) {
            signal(&self.members(), Signal::TERM);
        }
        let deadline = Instant::now() + GRACE;
        while ending != Ending::Kill && !self.members().is_empty() && Instant::now() < deadline {
            sleep(4 * POLL);
        }
        kill_all(|| self.members())
    }
}

/// Sends a signal to each process. One that is already gone needs none.
pub(in crate::profile) fn signal(ids: &[i32], signal: Signal) {
    for id in ids.iter().filter(|&&id| id > 1).filter_map(|&id| Pid::from_raw(id)) {
        let _ = kill_process(id, signal);
    }
}

/// Kills what `list` returns until it returns nothing, since a process may fork as it is listed.
pub(in crate::profile) fn kill_all(list: impl Fn() -> Vec<i32>) -> Result<()> {
    let deadline = Instant::now() + DYING;
    loop {
        let ids = list();
        if ids.is_empty() {
            return Ok(());
        }
        if Instant::now() > deadline {
            fail!("cannot end the processes {ids:?}: they may belong to another user, or be stuck in I/O");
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
        let family = Family::of(child.id(), "unused".into()).unwrap();
        assert_eq!(family.members(), [family.leader]);
        let earlier = Family { started: family.started - 1, ..family.clone() };
        let before_reboot = Family { boot: "another".into(), ..family.clone() };
        assert!(earlier.members().is_empty() && before_reboot.members().is_empty());
        family.end(Ending::Kill).unwrap();
        assert!(!child.wait().unwrap().success());
    }
}
