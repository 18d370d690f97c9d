//! A fleet's advice, and the reasons for it.

use serde::Serialize;

use super::{Container, Resources, ScalingTarget, UsageOutline};
use crate::Warning;

/// Requests and limits for a fleet.
#[derive(Debug, Clone, Serialize)]
pub struct FleetAdvice {
    /// The seconds for which the amounts stay.
    pub horizon: i64,
    /// The share of steps in which use may pass a CPU request.
    pub risk: f64,
    /// The chance that use passes a memory limit within the horizon.
    pub memory_risk: f64,
    /// Whether costs are money, rather than core-hours at the default ratio.
    pub priced: bool,
    /// Dangers first, then the largest savings, and last those that are fine.
    pub workloads: Vec<WorkloadAdvice>,
    /// A cluster's controllers, in the fleet's order.
    pub controllers: Vec<ControllerAdvice>,
    /// The whole fleet.
    pub total: Total,
    /// The workloads whose names begin alike, such as a namespace's.
    pub groups: Vec<Total>,
    /// How this advice and other rules would have done.
    pub backtest: Vec<Backtested>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// A controller of a cluster, and what should change beside its containers.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ControllerAdvice {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Its autoscaler's targets, which must change together with the requests.
    pub autoscaler: Option<AutoscalerAdvice>,
}

/// What an autoscaler should aim for under the advised requests.
#[derive(Debug, Clone, Default, Serialize)]
pub struct AutoscalerAdvice {
    /// Its name.
    pub name: String,
    /// The KEDA ScaledObject that owns it, and holds its targets.
    pub scaled_object: Option<String>,
    /// Whether it follows anything but CPU and memory.
    pub has_other_metrics: bool,
    /// Today's targets.
    pub current_targets: Vec<ScalingTarget>,
    /// The advised ones, in the same order. They assume that every workload with `is_change` is changed.
    pub targets: Vec<ScalingTarget>,
    /// The mean replicas that the past's use calls for today.
    pub replicas_before: f64,
    /// The mean replicas that it calls for under the advice.
    pub replicas_after: f64,
    /// Why.
    pub reason: String,
}

/// How today's amounts compare with the advice, most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "title_case")]
pub enum Verdict {
    /// It was killed or throttled, or is likely to be killed.
    Danger,
    /// It should get at most half of what it does.
    FarTooLarge,
    /// It should get less.
    TooLarge,
    /// It should get more.
    TooSmall,
    /// An amount is not set today, or none is known.
    Unset,
    /// A change would be too small to matter.
    Fine,
}

/// One workload's advice.
#[derive(Debug, Clone, Serialize)]
pub struct WorkloadAdvice {
    /// Its labels, joined by `/`.
    pub name: String,
    /// Its index in the fleet's workloads.
    #[serde(skip)]
    pub index: usize,
    /// Its place in a cluster.
    pub container: Option<Container>,
    /// Whether the change is worth making.
    pub is_change: bool,
    /// False for an injected sidecar, which is set where it is injected and not in the pod's template.
    pub is_patchable: bool,
    /// What one replica should be given.
    #[serde(flatten)]
    pub advised: Resources,
    /// What it is given today, as far as that is known.
    pub current: Resources,
    /// How the two compare.
    pub verdict: Verdict,
    /// What makes them a danger.
    pub dangers: Vec<String>,
    /// The replicas that run on average, counting the time in which none does.
    pub replicas: f64,
    /// The cost of its requests for a month, once any change is made and an autoscaler has responded.
    pub monthly_cost: f64,
    /// What that saves on today's. It is negative where the advice costs more.
    pub monthly_saving: Option<f64>,
    /// The rule that set each amount.
    pub reasons: Vec<Reason>,
    /// Its use of CPU and of memory, for drawing.
    #[serde(skip)]
    pub usage: [Option<UsageOutline>; 2],
    /// The cores and MiB that all its replicas then take,
    #[serde(skip)]
    pub(super) reserved: [Option<f64>; 2],
    /// and how many fewer than today those are.
    #[serde(skip)]
    pub(super) freed: [Option<f64>; 2],
}

/// Why an amount is what it is.
#[derive(Debug, Clone, Serialize)]
pub struct Reason {
    /// The amount's field.
    pub field: &'static str,
    /// A stable name.
    pub rule: &'static str,
    /// What it did and why.
    pub reason: String,
}

impl Reason {
    /// The amount in words, such as `memory limit`.
    pub fn amount(&self) -> String {
        self.field.replace("_mib", "").replace("cpu", "CPU").replace('_', " ")
    }
}

/// The requests of some workloads, over all their replicas.
#[derive(Debug, Clone, Serialize)]
pub struct Total {
    /// Whose.
    pub name: String,
    /// How many workloads.
    pub workloads: usize,
    /// The advised cores.
    pub cpu: f64,
    /// The advised memory.
    pub memory_gib: f64,
    /// The cores that the advice frees, where today's are known.
    pub cpu_saving: Option<f64>,
    /// The memory that it frees.
    pub memory_gib_saving: Option<f64>,
    /// The cost for a month.
    pub monthly_cost: f64,
    /// The saving.
    pub monthly_saving: Option<f64>,
}

impl Total {
    pub(super) fn of(name: &str, members: &[&WorkloadAdvice]) -> Self {
        let sum = |figure: &dyn Fn(&WorkloadAdvice) -> Option<f64>| {
            members.iter().filter_map(|one| figure(one)).reduce(|sum, figure| sum + figure)
        };
        let (cpu, cpu_saving) = (sum(&|one| one.reserved[0]).unwrap_or(0.0), sum(&|one| one.freed[0]));
        let memory_gib = sum(&|one| one.reserved[1]).unwrap_or(0.0) / 1024.0;
        let memory_gib_saving = sum(&|one| one.freed[1]).map(|mib| mib / 1024.0);
        Self {
            name: name.to_owned(),
            workloads: members.len(),
            cpu,
            memory_gib,
            cpu_saving,
            memory_gib_saving,
            monthly_cost: sum(&|one| Some(one.monthly_cost)).unwrap_or(0.0),
            monthly_saving: sum(&|one| one.monthly_saving),
        }
    }
}

/// How one rule would have done in the last horizons, set from the time before each.
#[derive(Debug, Clone, Serialize)]
pub struct Backtested {
    /// `plimsoll`, `current`, `vpa` or `krr`.
    pub policy: &'static str,
    /// The pairs of a workload and a horizon that were judged.
    pub trials: usize,
    /// Those in which use passed the memory limit.
    pub kills: usize,
    /// The share of steps in which use passed the CPU request.
    pub cpu_shortfall: Option<f64>,
    /// The cost of its requests for a month.
    pub monthly_cost: f64,
}
