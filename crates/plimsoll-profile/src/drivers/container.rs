//! Resizes a container that is already running, and puts its limits back.

use std::path::PathBuf;

use plimsoll_core::experiment::Limits;
use serde::{Deserialize, Serialize};

use super::cgroup::Meter;
use super::docker::{HostConfig, Inspection, docker, require_cores};
use super::{AppliedLimits, CPU_PERIOD, Counters, Driver};
use crate::cache::FileView;
use crate::error::{DriverError, Result, fail};
use crate::journal::{Journal, Undo};
use crate::process::call;
use crate::template::Invocation;

/// Docker refuses less.
const MIN_MEMORY: u64 = 6 << 20;
/// What `docker update` takes for "no quota". It takes 0 for "no change".
const NO_QUOTA: i64 = -1;

/// A running container, with its limits as they were found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Container {
    name: String,
    id: String,
    limits: HostConfig,
    changes_cpu: bool,
    changes_memory: bool,
}

impl Container {
    fn original(&self) -> HostConfig {
        let is_unlimited = self.changes_cpu && self.limits.nano_cpus == 0 && self.limits.cpu_quota <= 0;
        HostConfig { cpu_quota: if is_unlimited { NO_QUOTA } else { self.limits.cpu_quota }, ..self.limits }
    }

    /// Docker will not mix `--cpus` with a quota, and only a quota can be lifted again.
    fn resized(&self, limits: &Limits) -> HostConfig {
        let mut config = self.limits;
        let period = if config.cpu_period > 0 { config.cpu_period as f64 } else { CPU_PERIOD as f64 };
        match limits.cpu {
            Some(cores) if config.nano_cpus > 0 => config.nano_cpus = (cores * 1e9).round() as i64,
            Some(cores) => config.cpu_quota = (cores * period).round() as i64,
            None => {}
        }
        if let Some(bytes) = limits.memory_bytes.map(u64::cast_signed) {
            config.memory = bytes;
            config.memory_swap = bytes;
        }
        config
    }

    fn update(&self, to: &HostConfig) -> Invocation {
        let mut words = vec!["docker".to_owned(), "update".to_owned()];
        if self.changes_cpu && to.nano_cpus > 0 {
            words.extend(["--cpus".into(), (to.nano_cpus as f64 / 1e9).to_string()]);
        } else if self.changes_cpu {
            words.extend(["--cpu-quota".into(), to.cpu_quota.to_string()]);
        }
        if self.changes_memory {
            words.extend(["--memory".into(), to.memory.to_string()]);
            words.extend(["--memory-swap".into(), to.memory_swap.to_string()]);
        }
        words.push(self.id.clone());
        Invocation::new(words)
    }

    /// Sets the limits, and reads them back.
    fn set(&self, journal: &mut Journal, to: &HostConfig) -> Result<Inspection> {
        if self.changes_cpu || self.changes_memory {
            call(journal, self.update(to))?;
        }
        let container = Inspection::of(journal, &self.id)?;
        if container.host_config != *to {
            let (command, name) = (self.update(to).to_string(), self.name.clone());
            let found = format!("{:?}", container.host_config);
            fail!(DriverError::OtherLimits { command, name, found });
        }
        Ok(container)
    }
}

impl Undo for Container {
    fn kind() -> &'static str {
        "container_limits"
    }

    /// Puts the limits back, and starts the container again if a small size has killed it.
    fn perform(&self, journal: &mut Journal) -> Result<()> {
        if !self.set(journal, &self.original())?.state.running {
            docker(journal, &["start", &self.id])?;
        }
        Ok(())
    }

    fn done(&self) -> String {
        format!("restored the limits of the container {}", self.name)
    }
}

impl Container {
    /// Saves the container's limits, or refuses if a change to them could not be undone.
    pub(super) fn new(journal: &mut Journal, name: &str, limits: &Limits) -> Result<Self> {
        let Inspection { id, state, host_config, .. } = Inspection::of(journal, name)?;
        let changes_memory = limits.memory_bytes.is_some();
        if !state.running {
            fail!(DriverError::ContainerStopped(name.into()));
        }
        if changes_memory && (host_config.memory == 0 || host_config.memory_swap == 0) {
            fail!(DriverError::NoMemoryLimit(name.into()));
        }
        if changes_memory && host_config.auto_remove {
            fail!(DriverError::AutoRemove(name.into()));
        }
        require_cores(journal, limits)?;
        let saved = Self {
            name: name.to_owned(),
            id,
            limits: host_config,
            changes_cpu: limits.cpu.is_some(),
            changes_memory,
        };
        journal.record(saved.clone())?;
        Ok(saved)
    }
}

impl Driver for Container {
    fn apply(&self, journal: &mut Journal, limits: &Limits) -> Result<Box<dyn AppliedLimits>> {
        let mut container = Inspection::of(journal, &self.id)?;
        if !container.state.running {
            self.perform(journal)?;
            container = Inspection::of(journal, &self.id)?;
        }
        let mut meter = container.group().map(|group| Meter::new(group, None, false));
        // On cgroup v1 the kernel refuses a limit below what the container holds and cannot free.
        let failure = self.set(journal, &self.resized(limits)).err();
        meter.iter_mut().for_each(Meter::sample);
        let failure = failure.map(|error| format!("the container could not be resized: {error}"));
        Ok(Box::new(Resized { id: container.id, started_at: container.state.started_at, meter, failure }))
    }

    fn check_limits(&self, _: &mut Journal, limits: &Limits) -> Result<()> {
        if limits.memory_bytes.is_some_and(|bytes| bytes < MIN_MEMORY) {
            fail!(DriverError::MemoryTooLow);
        }
        Ok(())
    }

    fn files(&self, journal: &mut Journal) -> Result<Option<FileView>> {
        Ok(Some(Inspection::of(journal, &self.id)?.files()))
    }

    fn how_to_restore(&self) -> Vec<Invocation> {
        let changes = self.changes_cpu || self.changes_memory;
        changes.then(|| self.update(&self.original())).into_iter().collect()
    }
}

struct Resized {
    id: String,
    started_at: String,
    meter: Option<Meter>,
    failure: Option<String>,
}

impl AppliedLimits for Resized {
    fn sample(&mut self, _: &mut Journal) {
        self.meter.iter_mut().for_each(Meter::sample);
    }

    fn counters(&mut self, journal: &mut Journal) -> Result<Counters> {
        let earlier_kills = self.meter.as_ref().and_then(|meter| meter.counters.oom_kills);
        self.sample(journal);
        let mut counters = self.meter.as_ref().map(|meter| meter.counters).unwrap_or_default();
        let state = Inspection::of(journal, &self.id)?.state;
        if !state.running || state.started_at != self.started_at {
            self.failure.get_or_insert_with(|| "the container stopped".into());
            if state.oom_killed {
                counters.oom_kills = Some(earlier_kills.unwrap_or(0.0) + 1.0);
            }
        }
        Ok(counters)
    }

    fn group_folder(&self) -> Option<PathBuf> {
        self.meter.as_ref()?.folder()
    }

    fn failure(&self) -> Option<String> {
        self.failure.clone()
    }
}
