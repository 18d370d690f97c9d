//! A new container for each run, through the `docker` command and so with the user's own context.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use plimsoll_core::experiment::Limits;
use serde::{Deserialize, Serialize};

use super::cgroup::{Group, Meter};
use super::{AppliedLimits, Counters, Driver, limited_disk};
use crate::cache::FileView;
use crate::disk::Disk;
use crate::error::{DriverError, Result, fail};
use crate::journal::{Journal, NAME_PREFIX, Undo};
use crate::process::{Process, Shutdown, call};
use crate::template::Invocation;

/// The flags for [`Limits::io`], in its order.
const IO_FLAGS: [&str; 4] =
    ["--device-read-iops", "--device-write-iops", "--device-read-bps", "--device-write-bps"];

/// The command of a container that is made only to be inspected.
const NEVER_STARTED: &str = "never-started";

/// The part of `docker inspect` that matters here.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Inspection {
    pub(super) id: String,
    pub(super) state: State,
    pub(super) host_config: HostConfig,
    /// The parts that say where its files are, whose shape depends on the engine's storage.
    #[serde(flatten)]
    rest: serde_json::Value,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct State {
    pub(super) running: bool,
    #[serde(rename = "OOMKilled")]
    pub(super) oom_killed: bool,
    pid: u32,
    #[serde(default)]
    error: String,
    pub(super) started_at: String,
    finished_at: String,
}

/// A container's limits. Zero means none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(super) struct HostConfig {
    pub(super) nano_cpus: i64,
    pub(super) cpu_quota: i64,
    pub(super) cpu_period: i64,
    pub(super) memory: i64,
    pub(super) memory_swap: i64,
    pub(super) auto_remove: bool,
}

impl Inspection {
    pub(super) fn of(journal: &mut Journal, container: &str) -> Result<Self> {
        let answer = docker(journal, &["container", "inspect", "--format", "{{json .}}", "--", container])?;
        serde_json::from_str(&answer).map_err(|cause| DriverError::Inspection(container.into(), cause).into())
    }

    /// Its control group, unless it has stopped or the engine is on another machine.
    pub(super) fn group(&self) -> Option<Group> {
        let is_its_own = |folder: &&Path| folder.to_str().is_some_and(|folder| folder.contains(&self.id));
        Group::of_process(&self.state.pid.to_string())
            .filter(|group| group.distinct_folders().iter().all(is_its_own))
    }

    /// Its files. Only the overlay drivers say where an image's layers are.
    pub(super) fn files(&self) -> FileView {
        let path = |value: &serde_json::Value| value.as_str().map(PathBuf::from);
        let layers = ["UpperDir", "LowerDir"].map(|kind| self.rest["GraphDriver"]["Data"][kind].as_str());
        let mounts = self.rest["Mounts"].as_array().into_iter().flatten();
        FileView {
            folder: path(&self.rest["Config"]["WorkingDir"]).unwrap_or_default(),
            layers: layers.into_iter().flatten().flat_map(std::env::split_paths).collect(),
            volumes: mounts
                .filter_map(|mount| path(&mount["Destination"]).zip(path(&mount["Source"])))
                .collect(),
        }
    }

    /// The time that it ran, without what Docker took to start and stop it.
    fn lifetime_seconds(&self) -> Option<f64> {
        let [started, finished] =
            [&self.state.started_at, &self.state.finished_at].map(|time| time.parse::<Timestamp>().ok());
        Some(finished?.duration_since(started?).as_secs_f64()).filter(|&seconds| seconds > 0.0)
    }
}

pub(super) fn docker(journal: &mut Journal, arguments: &[&str]) -> Result<String> {
    call(journal, Invocation::new(["docker"].iter().chain(arguments)))
}

/// Fails if the engine has fewer CPUs than `limits` allow, which it would refuse.
pub(super) fn require_cores(journal: &mut Journal, limits: &Limits) -> Result<()> {
    let Some(asked) = limits.cpu else { return Ok(()) };
    let cores = docker(journal, &["info", "--format", "{{.NCPU}}"])?.trim().parse().unwrap_or(f64::INFINITY);
    if asked > cores {
        fail!(DriverError::TooFewCpus(cores));
    }
    Ok(())
}

#[derive(Clone)]
pub(super) struct Docker {
    image: String,
    arguments: Vec<String>,
    disk: Option<Disk>,
    limits: Limits,
}

impl Docker {
    pub(super) fn new(
        journal: &mut Journal,
        image: &str,
        arguments: &[String],
        limits: &Limits,
        io_path: Option<&Path>,
    ) -> Result<Self> {
        let root = PathBuf::from(docker(journal, &["info", "--format", "{{.DockerRootDir}}"])?.trim());
        if docker(journal, &["image", "inspect", "--format", "{{.Id}}", "--", image]).is_err() {
            fail!(DriverError::NoImage(image.into()));
        }
        require_cores(journal, limits)?;
        let disk = limited_disk(io_path, &root, limits)?;
        Ok(Self { image: image.to_owned(), arguments: arguments.to_vec(), disk, limits: *limits })
    }

    fn create(&self, journal: &mut Journal, command: &Invocation) -> Result<String> {
        let name = journal.unique_name();
        let mut words: Vec<String> = ["docker", "create"].map(String::from).into();
        words.extend(self.arguments.iter().cloned());
        // These come last, so that they win. With --rm, the reason for its end would be lost.
        words.extend([format!("--name={name}"), "--rm=false".into(), "--restart=no".into()]);
        words.extend(self.limits.cpu.map(|cores| format!("--cpus={cores}")));
        if let Some(bytes) = self.limits.memory_bytes {
            words.extend([format!("--memory={bytes}"), format!("--memory-swap={bytes}")]);
        }
        for (flag, rate) in IO_FLAGS.iter().zip(self.limits.io) {
            let limit = self.disk.as_ref().zip(rate);
            words.extend(limit.map(|(disk, rate)| format!("{flag}={}:{rate}", disk.node.display())));
        }
        words.extend(command.environment.iter().map(|(name, value)| format!("--env={name}={value}")));
        words.extend(["--".into(), self.image.clone()]);
        words.extend(command.words.iter().cloned());
        journal.record(Created(name.clone()))?;
        call(journal, Invocation::new(words))?;
        Ok(name)
    }
}

impl Driver for Docker {
    fn apply(&self, _: &mut Journal, limits: &Limits) -> Result<Box<dyn AppliedLimits>> {
        let plan = Self { limits: *limits, ..self.clone() };
        Ok(Box::new(Started { plan, name: None, is_located: false, meter: None }))
    }

    fn files(&self, journal: &mut Journal) -> Result<Option<FileView>> {
        let name = self.create(journal, &Invocation::new([NEVER_STARTED]))?;
        Ok(Some(Inspection::of(journal, &name)?.files()))
    }

    fn check_limits(&self, journal: &mut Journal, limits: &Limits) -> Result<()> {
        let plan = Self { limits: *limits, ..self.clone() };
        let name = plan.create(journal, &Invocation::new([NEVER_STARTED]))?;
        // Where the kernel lacks a controller, Docker only warns, and drops the limit.
        let set = docker(journal, &["container", "inspect", "--format", "{{json .HostConfig}}", &name])?;
        let set: serde_json::Value = serde_json::from_str(&set).unwrap_or_default();
        let io = ["BlkioDeviceReadIOps", "BlkioDeviceWriteIOps", "BlkioDeviceReadBps", "BlkioDeviceWriteBps"];
        let asked = io.into_iter().zip(limits.io).chain([("Memory", limits.memory_bytes)]);
        for (field, amount) in asked.filter(|(_, amount)| amount.is_some()) {
            if set[field].as_u64().or(set[field][0]["Rate"].as_u64()) != amount {
                fail!(DriverError::LimitDropped(field));
            }
        }
        Ok(())
    }
}

struct Started {
    plan: Docker,
    name: Option<String>,
    is_located: bool,
    meter: Option<Meter>,
}

impl Started {
    fn inspect(&mut self, journal: &mut Journal) -> Result<Option<Inspection>> {
        let Some(name) = &self.name else { return Ok(None) };
        let container = Inspection::of(journal, name)?;
        if !self.is_located && container.state.running {
            self.is_located = true;
            self.meter = container.group().map(|group| Meter::new(group, self.plan.disk.clone(), true));
        }
        Ok(Some(container))
    }
}

impl AppliedLimits for Started {
    fn start(&mut self, journal: &mut Journal, command: &Invocation, shutdown: Shutdown) -> Result<Process> {
        let name = self.name.insert(self.plan.create(journal, command)?);
        Process::start(journal, &Invocation::new(["docker", "start", "--attach", name]), shutdown)
    }

    /// A container's counters vanish when it exits, so they are read while it runs.
    fn sample(&mut self, journal: &mut Journal) {
        if !self.is_located {
            // A failure here costs one sample. If it lasts, `counters` reports it.
            let _ = self.inspect(journal);
        }
        self.meter.iter_mut().for_each(Meter::sample);
    }

    fn counters(&mut self, journal: &mut Journal) -> Result<Counters> {
        self.meter.iter_mut().for_each(Meter::sample);
        let Some(container) = self.inspect(journal)? else {
            return Ok(Counters::default());
        };
        if !container.state.error.is_empty() && !container.state.oom_killed {
            fail!(DriverError::ContainerNotStarted(container.state.error));
        }
        self.meter.iter_mut().for_each(Meter::sample);
        let mut counters = self.meter.as_ref().map(|meter| meter.counters).unwrap_or_default();
        counters.advance(&Counters {
            oom_kills: Some(f64::from(container.state.oom_killed)),
            ..Counters::default()
        });
        counters.lifetime_seconds = container.lifetime_seconds();
        Ok(counters)
    }

    fn group_folder(&self) -> Option<PathBuf> {
        self.meter.as_ref()?.folder()
    }
}

/// A container that Plimsoll made, by name.
#[derive(Serialize, Deserialize)]
pub(crate) struct Created(String);

impl Undo for Created {
    fn kind() -> &'static str {
        "container"
    }

    /// Removes it with its anonymous volumes, if it exists.
    fn perform(&self, journal: &mut Journal) -> Result<()> {
        let name = &self.0;
        if !name.starts_with(NAME_PREFIX) {
            fail!(DriverError::ForeignContainer(name.clone()));
        }
        docker(journal, &["rm", "--force", "--volumes", name]).map(drop).or_else(|error| {
            let left = docker(journal, &["ps", "--all", "--quiet", "--filter", &format!("name=^/?{name}$")])?;
            if left.trim().is_empty() { Ok(()) } else { Err(error) }
        })
    }

    fn done(&self) -> String {
        format!("removed the container {}", self.0)
    }
}
