//! What is kept of each run.

use serde::Deserialize;

use super::Point;
use crate::model::Status;

/// Why a run was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// To fill caches. It is kept, but no model learns from it.
    Warmup,
    /// The design chose it.
    Sample,
    /// To see whether the machine has drifted.
    Reference,
    /// To check the answer of a search.
    Confirm,
    /// A search chose it.
    Search,
    /// To see whether a size that worked still does, after others have failed.
    Control,
    /// It missed while the machine was disturbed, and was made again. No model learns from it.
    Disturbed,
    /// It missed because the load generator fell behind. No model learns from it.
    GeneratorLimit,
}

impl Role {
    /// Whether a design or a search picked the size.
    pub(super) fn is_chosen(self) -> bool {
        matches!(self, Self::Sample | Self::Search | Self::Confirm | Self::GeneratorLimit)
    }
}

/// What a run used, where its driver can tell.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Usage {
    /// The mean, in cores.
    pub cpu: Option<f64>,
    /// The share of scheduler periods in which the quota stopped it.
    pub throttled_share: Option<f64>,
    /// Page cache included.
    pub peak_memory_mib: Option<f64>,
    /// Processes that the kernel killed for lack of memory.
    pub oom_kills: Option<f64>,
    /// Mean rates at the disk, in the order of [`super::Limits::io`].
    pub io: [Option<f64>; 4],
    /// The most data seen waiting for a write-back that no limit slows.
    pub buffered_mib: Option<f64>,
    /// The size of its files that were found and dropped from the page cache. Without it, they may have cost it nothing.
    pub evicted_mib: Option<f64>,
    /// The cores that the host gave to anything but the workload and its load.
    pub other_cpu: Option<f64>,
    /// The cores that the host left idle.
    pub idle_cpu: Option<f64>,
    /// The share of the host's processor time that went to other virtual machines.
    pub steal_share: Option<f64>,
}

/// One run.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    /// Its inputs.
    pub point: Point,
    /// Why it was made.
    pub role: Role,
    /// How it ended.
    pub status: Status,
    /// How long the command ran.
    pub seconds: f64,
    /// A value for each of the experiment's metrics, where the run gave one.
    pub metrics: Vec<Option<f64>>,
    /// What it used.
    pub usage: Usage,
}

impl Record {
    /// Whether it is evidence about its size, as a warm-up is not.
    pub fn counts(&self) -> bool {
        !matches!(self.role, Role::Warmup | Role::Disturbed | Role::GeneratorLimit)
    }

    /// Whether it counts and succeeded.
    pub fn has_succeeded(&self) -> bool {
        self.counts() && self.status == Status::Ok
    }

    /// A metric, if the run counts and succeeded.
    pub fn measured(&self, metric: usize) -> Option<f64> {
        self.metrics.get(metric).copied().flatten().filter(|_| self.has_succeeded())
    }
}
