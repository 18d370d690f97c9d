//! Resizes a running virtual machine through `virsh`, and puts its limits back.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use plimsoll_core::experiment::Limits;
use serde::{Deserialize, Serialize};

use super::{AppliedLimits, Counters, Driver, cpu_quota};
use crate::error::{DriverError, Result, fail};
use crate::journal::{Journal, Undo};
use crate::process::call;
use crate::template::Invocation;

/// How long the balloon may stand still before it is taken to be stuck.
const BALLOON_TIMEOUT: Duration = Duration::from_secs(15);
const BALLOON_POLL: Duration = Duration::from_millis(200);
/// The balloon moves in pages, and libvirt rounds sizes to mebibytes.
const BALLOON_TOLERANCE_KIB: u64 = 1024;
/// libvirt shows "no quota" as -1 or as this, its largest quota.
const UNLIMITED_QUOTA: i64 = 17_592_186_044_415;
/// The rates of [`Limits::io`] in its order, each with the total that libvirt does not allow beside it.
const IO_RATES: [(&str, &str); 4] = [
    ("read_iops_sec", "total_iops_sec"),
    ("write_iops_sec", "total_iops_sec"),
    ("read_bytes_sec", "total_bytes_sec"),
    ("write_bytes_sec", "total_bytes_sec"),
];

type Fields = BTreeMap<String, String>;

/// The settings that Plimsoll changes, where it does.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Size {
    /// The quota and period of the whole domain. `vcpu_quota` would hold each virtual CPU to a share.
    cpu: Option<(i64, u64)>,
    balloon_kib: Option<u64>,
    disk_rates: BTreeMap<String, u64>,
}

/// A domain's limits as they were found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Saved {
    name: String,
    connection: String,
    disk: Option<String>,
    size: Size,
}

impl Undo for Saved {
    fn kind() -> &'static str {
        "domain_limits"
    }

    fn perform(&self, journal: &mut Journal) -> Result<()> {
        // Only the live domain was changed, so one that has stopped will start as it was.
        if is_running(&self.ask(journal, "dominfo", &[])?) && !self.set(journal, &self.size)? {
            fail!(DriverError::BalloonStuck(self.name.clone()));
        }
        Ok(())
    }

    fn done(&self) -> String {
        format!("restored the limits of the domain {}", self.name)
    }
}

impl Saved {
    fn command(&self, action: &str, arguments: impl IntoIterator<Item = String>) -> Invocation {
        let mut command =
            Invocation::new(["virsh", "--connect", &self.connection, action, "--domain", &self.name]);
        command.words.extend(arguments);
        command
    }

    /// Runs a query whose answer is lines of `name: value` or `name=value`.
    fn ask(&self, journal: &mut Journal, action: &str, arguments: &[&str]) -> Result<Fields> {
        let answer = call(journal, self.command(action, arguments.iter().map(|&word| word.to_owned())))?;
        let pairs = answer.lines().filter_map(|line| line.split_once([':', '=']));
        Ok(pairs.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect())
    }

    fn commands(&self, size: &Size) -> Vec<Invocation> {
        let live = || std::iter::once("--live".to_owned());
        let cpu = size.cpu.map(|(quota, period)| {
            self.command(
                "schedinfo",
                live().chain([format!("global_period={period}"), format!("global_quota={quota}")]),
            )
        });
        let memory = size.balloon_kib.map(|kib| self.command("setmem", live().chain([format!("{kib}KiB")])));
        let disk = self.disk.clone().filter(|_| !size.disk_rates.is_empty()).map(|disk| {
            let rates = size
                .disk_rates
                .iter()
                .flat_map(|(name, rate)| [format!("--{}", name.replace('_', "-")), rate.to_string()]);
            self.command("blkdeviotune", live().chain([disk]).chain(rates))
        });
        [cpu, disk, memory].into_iter().flatten().collect()
    }

    /// The present values of the settings that `like` has.
    fn read(&self, journal: &mut Journal, like: &Size) -> Result<Size> {
        let mut size = Size::default();
        if like.cpu.is_some() {
            let fields = self.ask(journal, "schedinfo", &[])?;
            let Some((quota, period)) =
                number::<i64>(&fields, "global_quota").zip(number(&fields, "global_period"))
            else {
                fail!(DriverError::NoQuota { connection: self.connection.clone(), name: self.name.clone() });
            };
            size.cpu = Some((if (1..UNLIMITED_QUOTA).contains(&quota) { quota } else { -1 }, period));
        }
        if like.balloon_kib.is_some() {
            size.balloon_kib = number(&self.ask(journal, "dominfo", &[])?, "Used memory");
        }
        if let Some(disk) = self.disk.as_ref().filter(|_| !like.disk_rates.is_empty()) {
            let fields = self.ask(journal, "blkdeviotune", &["--live", disk])?;
            size.disk_rates = like
                .disk_rates
                .keys()
                .map(|name| (name.clone(), number(&fields, name).unwrap_or(0)))
                .collect();
        }
        Ok(size)
    }

    /// Sets a size and reads it back. False if the guest would not give or take the memory.
    fn set(&self, journal: &mut Journal, wanted: &Size) -> Result<bool> {
        for command in self.commands(wanted) {
            call(journal, command)?;
        }
        let (mut found, mut moved) = (self.read(journal, wanted)?, Instant::now());
        if (found.cpu, &found.disk_rates) != (wanted.cpu, &wanted.disk_rates) {
            let [wanted, found] = [wanted, &found].map(|size| format!("{size:?}"));
            fail!(DriverError::OtherSize { name: self.name.clone(), wanted, found });
        }
        let balloon = Size { balloon_kib: wanted.balloon_kib, ..Size::default() };
        while found.balloon_kib.unwrap_or(0).abs_diff(wanted.balloon_kib.unwrap_or(0)) > BALLOON_TOLERANCE_KIB
        {
            if moved.elapsed() > BALLOON_TIMEOUT {
                return Ok(false);
            }
            sleep(BALLOON_POLL);
            let now = self.read(journal, &balloon)?;
            if now.balloon_kib != found.balloon_kib {
                (found, moved) = (now, Instant::now());
            }
        }
        Ok(true)
    }
}

fn number<Number: std::str::FromStr>(fields: &Fields, name: &str) -> Option<Number> {
    fields.get(name)?.trim_end_matches(" KiB").parse().ok()
}

fn is_running(info: &Fields) -> bool {
    info.get("State").is_some_and(|state| state != "shut off")
}

impl Size {
    fn of(limits: &Limits) -> Self {
        let mut disk_rates = BTreeMap::new();
        // libvirt sets a total, a read and a write rate as one: it clears those that are left out.
        for ((_, total), _) in IO_RATES.iter().zip(limits.io).filter(|(_, rate)| rate.is_some()) {
            disk_rates.insert((*total).to_owned(), 0);
            let kin = IO_RATES.iter().zip(limits.io).filter(|((_, other), _)| other == total);
            disk_rates.extend(kin.map(|((name, _), rate)| ((*name).to_owned(), rate.unwrap_or(0))));
        }
        let cpu = limits.cpu.map(cpu_quota).map(|(quota, period)| (quota.cast_signed(), period));
        Self { cpu, balloon_kib: limits.memory_bytes.map(|bytes| bytes / 1024), disk_rates }
    }
}

pub(super) struct Domain {
    saved: Saved,
    ceiling: Limits,
}

impl Domain {
    /// Saves the domain's limits, or says why they cannot be changed.
    pub(super) fn new(
        journal: &mut Journal,
        name: &str,
        connection: Option<&str>,
        disk: Option<&str>,
        limits: &Limits,
    ) -> Result<Self> {
        let connection = match connection {
            Some(connection) => connection.to_owned(),
            None => call(journal, Invocation::new(["virsh", "uri"]))?.trim().to_owned(),
        };
        let mut saved =
            Saved { name: name.to_owned(), connection, disk: disk.map(str::to_owned), size: Size::default() };
        let info = saved.ask(journal, "dominfo", &[])?;
        if info.get("State").is_none_or(|state| state != "running") {
            fail!(DriverError::DomainStopped(name.into()));
        }
        let max_bytes = number::<u64>(&info, "Max memory").map(|kib| kib * 1024);
        if let Some(max) = max_bytes.filter(|&max| limits.memory_bytes > Some(max)) {
            fail!(DriverError::AboveMaxMemory { name: name.into(), max_mib: max >> 20 });
        }
        if limits.memory_bytes.is_some()
            && call(journal, saved.command("dumpxml", []))?.contains("<memballoon model='none'")
        {
            fail!(DriverError::NoBalloon(name.into()));
        }
        if limits.has_io() {
            saved.disk = Some(choose_disk(journal, &saved)?);
        }
        saved.size = saved.read(journal, &Size::of(limits))?;
        journal.record(saved.clone())?;
        Ok(Self { saved, ceiling: Limits { cpu: number(&info, "CPU(s)"), ..Limits::default() } })
    }
}

/// The disk that was named, or the only one, unless its limits could not be put back.
fn choose_disk(journal: &mut Journal, domain: &Saved) -> Result<String> {
    let table = call(journal, domain.command("domblklist", ["--details".to_owned()]))?;
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let disks: Vec<String> = rows
        .filter(|row| row.get(1) == Some(&"disk"))
        .filter_map(|row| row.get(2).map(ToString::to_string))
        .collect();
    let disk = match (&domain.disk, &disks[..]) {
        (Some(named), _) if disks.contains(named) => named,
        (None, [only]) => only,
        _ => fail!(DriverError::WhichDisk { name: domain.name.clone(), disks }),
    };
    let fields = domain.ask(journal, "blkdeviotune", &["--live", disk])?;
    if let Some(burst) =
        fields.keys().find(|name| name.ends_with("_max") && number(&fields, name) > Some(0_u64))
    {
        fail!(DriverError::BurstLimit { disk: disk.clone(), burst: burst.clone() });
    }
    Ok(disk.clone())
}

impl Driver for Domain {
    fn apply(&self, journal: &mut Journal, limits: &Limits) -> Result<Box<dyn AppliedLimits>> {
        let is_set = self.saved.set(journal, &Size::of(limits))?;
        let failure = (!is_set).then(|| {
            "the balloon did not reach this size: the guest needs the memory, or lacks virtio_balloon".into()
        });
        Ok(Box::new(Resized { domain: self.saved.clone(), failure }))
    }

    fn ceiling(&self) -> Limits {
        self.ceiling
    }

    fn how_to_restore(&self) -> Vec<Invocation> {
        self.saved.commands(&self.saved.size)
    }
}

struct Resized {
    domain: Saved,
    failure: Option<String>,
}

impl AppliedLimits for Resized {
    fn counters(&mut self, journal: &mut Journal) -> Result<Counters> {
        let fields = self.domain.ask(journal, "domstats", &[])?;
        let is_counted = |index: &usize| {
            self.domain.disk.is_none()
                || fields.get(&format!("block.{index}.name")) == self.domain.disk.as_ref()
        };
        let total = |name: &str| {
            let disks = (0..number(&fields, "block.count").unwrap_or(0)).filter(is_counted);
            disks
                .filter_map(|index| number::<f64>(&fields, &format!("block.{index}.{name}")))
                .reduce(|sum, more| sum + more)
        };
        Ok(Counters {
            cpu_seconds: number::<f64>(&fields, "cpu.time").map(|nanoseconds| nanoseconds / 1e9),
            io: ["rd.reqs", "wr.reqs", "rd.bytes", "wr.bytes"].map(total),
            io_seconds: total("rd.times")
                .zip(total("wr.times"))
                .map(|(reading, writing)| (reading + writing) / 1e9),
            ..Counters::default()
        })
    }

    fn failure(&self) -> Option<String> {
        self.failure.clone()
    }
}
