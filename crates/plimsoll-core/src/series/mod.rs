//! Demand over time, whatever its source.

mod kind;
mod periods;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub use self::kind::{Kind, StatedKind};
pub(crate) use self::kind::{names_events, names_remainder, names_running_total, names_stock};
pub(crate) use self::periods::local_time;
use crate::Warning;
use crate::units::{Resource, Step, Unit};

/// The most steps that one series may span: nine years of minutes.
pub const MAX_STEPS: usize = 5_000_000;

/// Everything that one source says about demand.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Demand {
    /// A name and a resource identify one series.
    pub series: Vec<Series>,
    /// What was skipped or assumed while reading.
    pub warnings: Vec<Warning>,
    /// The zone of daily cycles, where a log names its own and no flag overrides it.
    pub zone: Option<TimeZone>,
}

/// Evenly spaced demand for one resource.
#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    /// Whose demand this is: `total`, a user, a cluster, a workload.
    pub name: String,
    /// `cpu`, `memory` or `gpu`, or a bare series' column name.
    pub resource: String,
    /// The unit of the values, where the source gives it.
    pub unit: Option<Unit>,
    /// What the values mean.
    pub kind: Kind,
    /// The start of the first step, in Unix seconds. The series was not yet present before it.
    pub start: i64,
    /// The length of each step.
    pub step: Step,
    /// The mean during each step. `None` is missing, which is not zero.
    pub values: Vec<Option<f64>>,
    /// The most at once during each step, where the source shows it.
    pub peaks: Option<Vec<Option<f64>>>,
    /// What a job log knew at the end of each step.
    pub queue: Option<QueueState>,
    /// What is provided today (a cluster's size, a container's request), where the source shows it.
    pub capacity: Option<f64>,
    /// The container that this describes, where the source is a Kubernetes namespace.
    pub container: Option<Container>,
    /// Kills for want of memory, which show that the need was above the limit.
    pub oom_kills: Vec<OomKill>,
    /// The least that a plan may give it, where the source has evidence beyond its values.
    pub floor: Option<Floor>,
    /// How many are paid for on average, where it is one container's among many.
    pub replicas: f64,
}

/// An amount that the past proves necessary.
#[derive(Debug, Clone, PartialEq)]
pub struct Floor {
    /// A stable name.
    pub rule: &'static str,
    /// In the series' unit.
    pub amount: f64,
    /// The evidence, in words.
    pub reason: String,
}

/// The state of a job queue at the end of each step, from what was known at that moment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct QueueState {
    /// What running work holds.
    pub running: Vec<f64>,
    /// What waiting work asks for.
    pub waiting: Vec<f64>,
    /// For some numbers of seconds ahead: what running work would still hold if it ran to its time limit.
    pub within_limit: Vec<(i64, Vec<f64>)>,
}

/// One container of a Kubernetes workload.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Container {
    /// The workload's namespace.
    pub namespace: String,
    /// The workload's kind, such as `Deployment`.
    pub kind: String,
    /// The workload's name.
    pub workload: String,
    /// The container's name.
    pub name: String,
    /// Whether it is among the pod's init containers, as native sidecars are too.
    pub init: bool,
}

/// A kill for want of memory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OomKill {
    /// When, in Unix seconds.
    pub time: i64,
    /// The limit at the time, in the series' unit, if known.
    pub limit: Option<f64>,
}

impl Series {
    /// A series of which only the means are known.
    pub fn new(name: &str, resource: &str, start: i64, step: Step, values: Vec<Option<f64>>) -> Self {
        Self {
            name: name.to_owned(),
            resource: resource.to_owned(),
            unit: Unit::of_name(resource),
            kind: Kind::of(resource, Unit::of_name(resource)),
            start,
            step,
            values,
            peaks: None,
            queue: None,
            capacity: None,
            container: None,
            oom_kills: Vec::new(),
            floor: None,
            replicas: 1.0,
        }
    }

    /// The resource of a machine or a container that meets this demand, if there is one.
    pub fn met_by(&self) -> Option<Resource> {
        let is_memory = self.kind != Kind::Rate && kind::names_memory(&self.resource);
        is_memory.then_some(Resource::Memory).or_else(|| Resource::of_name(&self.resource))
    }

    /// The start of a step, which may lie past the last one observed.
    pub fn time(&self, index: usize) -> i64 {
        self.step.after(self.start, index as i64)
    }

    /// The most at once during a step, if that is known.
    pub fn peak(&self, index: usize) -> Option<f64> {
        *self.peaks.as_ref()?.get(index)?
    }

    /// Puts each step's peak in place of its mean, and says whether the source showed any.
    pub fn keep_peaks(&mut self) -> bool {
        let Some(peaks) = self.peaks.take() else { return false };
        self.values.iter_mut().zip(peaks).for_each(|(value, peak)| *value = peak.or(*value));
        true
    }

    /// The start of the step after the last one observed.
    pub fn end(&self) -> i64 {
        self.time(self.values.len())
    }
}
