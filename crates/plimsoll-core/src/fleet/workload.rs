//! A container or a machine: what it has used, and what it is given today. Amounts are in cores and MiB.

use serde::Serialize;

use crate::plan::Load;
use crate::series::{Kind, Series};
use crate::units::{Step, Unit};

/// Evenly spaced use, in single precision so that ten thousand containers fit in memory.
#[derive(Debug, Clone, PartialEq)]
pub struct Usage {
    /// The start of the first step, in Unix seconds.
    pub start: i64,
    /// The length of each step.
    pub step: Step,
    /// NaN where nothing ran or nothing is known.
    pub values: Vec<f32>,
}

impl Usage {
    /// The end of the last step.
    pub fn end(&self) -> i64 {
        self.start + self.values.len() as i64 * self.step.seconds()
    }

    /// The use in the step that holds `time`.
    pub fn at(&self, time: i64) -> Option<f64> {
        let index = usize::try_from((time - self.start).div_euclid(self.step.seconds())).ok()?;
        self.values.get(index).copied().filter(|value| value.is_finite()).map(f64::from)
    }

    /// As the rules of a plan take it.
    pub(crate) fn load(&self, unit: Unit, kind: Kind) -> Load {
        let values = self.values.iter().map(|value| value.is_finite().then(|| f64::from(*value))).collect();
        Load::of_peaks(Series {
            unit: Some(unit),
            kind,
            ..Series::new("", "", self.start, self.step, values)
        })
    }
}

/// Use in few enough stretches to draw it for thousands of workloads.
#[derive(Debug, Clone, PartialEq)]
pub struct UsageOutline {
    /// The start of the first stretch, in Unix seconds.
    pub start: i64,
    /// The length of each.
    pub seconds: i64,
    /// The mean and the highest use in each, where there was any.
    pub stretches: Vec<Option<[f32; 2]>>,
}

impl UsageOutline {
    /// Two hours each in two weeks, which still shows a daily cycle.
    const STRETCHES: usize = 168;

    pub(super) fn of(usage: &Usage) -> Self {
        let length = usage.values.len().div_ceil(Self::STRETCHES).max(1);
        let stretch = |values: &[f32]| {
            let add = |(count, sum, peak): (f32, f32, f32), value: &f32| {
                (count + 1.0, sum + value, peak.max(*value))
            };
            let (count, sum, peak) =
                values.iter().filter(|value| value.is_finite()).fold((0.0, 0.0, 0.0), add);
            (count > 0.0).then(|| [sum / count, peak])
        };
        let stretches = usage.values.chunks(length).map(stretch).collect();
        Self { start: usage.start, seconds: length as i64 * usage.step.seconds(), stretches }
    }
}

/// What one replica is given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Resources {
    /// In cores.
    pub cpu_request: Option<f64>,
    /// Where it is throttled.
    pub cpu_limit: Option<f64>,
    /// What is set aside for it.
    pub memory_request_mib: Option<f64>,
    /// Where it is killed.
    pub memory_limit_mib: Option<f64>,
}

impl Resources {
    /// The requests of CPU and of memory.
    pub fn requests(&self) -> [Option<f64>; 2] {
        [self.cpu_request, self.memory_request_mib]
    }
}

/// A kill for want of memory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Kill {
    /// When, in Unix seconds.
    pub time: i64,
    /// The limit at the time, if known.
    pub limit_mib: Option<f64>,
}

/// A container of a controller, or a machine.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Workload {
    /// In a cluster, `namespace/controller/container`.
    pub name: String,
    /// The busiest replica's use of CPU.
    pub cpu: Option<Usage>,
    /// The busiest replica's peak of memory in each step.
    pub memory: Option<Usage>,
    /// The CPU that all replicas use together. Only an autoscaler or a model needs it.
    pub total_cpu: Option<Usage>,
    /// What it is given today.
    pub current: Resources,
    /// The replicas that run on average, counting the time in which none does.
    pub replicas: f64,
    /// The kills within the history.
    pub kills: Vec<Kill>,
    /// The share of CFS periods in which it was throttled.
    pub throttled: Option<f64>,
    /// The highest use of CPU in a pod's first minutes.
    pub startup_cpu: Option<f64>,
    /// Whether some evidence could not be read, so that nothing may be lowered.
    pub is_partial: bool,
    /// Whether its readings are hours apart and are no peaks, with the same effect.
    pub misses_peaks: bool,
    /// Its place in a cluster. A table's rows have none.
    pub container: Option<Container>,
    /// Where a table says that it runs today.
    pub host: Option<String>,
    /// The most replicas that a table says it has had.
    pub peak_replicas: Option<f64>,
    /// The GPUs that a table says one replica holds.
    pub gpus: f64,
}

impl Workload {
    /// The start of its first step, if it has any.
    pub(super) fn start(&self) -> Option<i64> {
        self.cpu.iter().chain(&self.memory).map(|usage| usage.start).min()
    }

    /// The end of its last step, if it has any.
    pub fn end(&self) -> Option<i64> {
        self.cpu.iter().chain(&self.memory).map(Usage::end).max()
    }

    pub(super) fn is_init(&self) -> bool {
        self.container.as_ref().is_some_and(|own| own.role == ContainerRole::Init)
    }

    pub(super) fn is_patchable(&self) -> bool {
        self.container.as_ref().is_none_or(|own| own.role != ContainerRole::Injected)
    }
}

/// One container of a controller's pods.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Container {
    /// Its controller's index, both in the fleet and in the advice.
    pub controller: usize,
    /// Its name in the pod.
    pub name: String,
    /// When it runs, and who put it there.
    pub role: ContainerRole,
    /// Its index among the template's `containers` or `initContainers`, if that is known.
    pub position: Option<usize>,
    /// A JVM's stated heap, from `-Xmx` and the like.
    pub heap_mib: Option<f64>,
}

/// The part that a container plays in its pod.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ContainerRole {
    /// One of the template's `containers`.
    #[default]
    Main,
    /// It runs to its end before the others start.
    Init,
    /// An init container that keeps running.
    NativeSidecar,
    /// A webhook adds it, so no patch of the template can reach it.
    Injected,
}
