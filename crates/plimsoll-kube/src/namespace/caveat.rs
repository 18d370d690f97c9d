//! What a reader of the answer should know about a namespace's series.

use std::collections::BTreeSet;

use plimsoll_core::Warning;
use plimsoll_core::units::{readable, show_time};
use plimsoll_io::prometheus::some_of;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error(
        "{name} shows up to {} cores, first at {}, which its CPU limit or the largest node cannot give. \
         A counter reset seen through two Prometheus replicas does this. Those {slices} readings count as missing",
        readable(*.peak), show_time(*.first)
    )]
    ImpossibleCpu { name: String, peak: f64, first: i64, slices: usize },
    #[error("{} spent over a quarter of a day's CPU periods throttled, so the need is above the usage shown", some_of(.0))]
    CpuThrottled(Vec<String>),
    #[error("kube-state-metrics knows no owner of {}, so their workloads are guessed from their names", some_of(.0))]
    GuessedWorkloads(Vec<String>),
    #[error("the namespace is in the clusters {}, and like-named workloads are merged; pick one with ‹label=cluster=NAME›", some_of(.0))]
    SeveralClusters(Vec<String>),
    #[error("{metric} has no usable data, so {resource} is left out")]
    MissingResource { resource: &'static str, metric: &'static str },
    #[error("there is no data for the workloads {}", some_of(.0))]
    MissingWorkload(Vec<String>),
    #[error("Prometheus has no containers in the namespaces {}", some_of(.0))]
    MissingNamespace(Vec<String>),
    #[error("these ran in the history but no longer exist, and are left out: {}", some_of(.0))]
    DeletedWorkloads(Vec<String>),
    #[error("Prometheus has no usage of {}, so today's amounts are kept", some_of(.0))]
    NoUsage(Vec<String>),
    #[error("Prometheus lacks the last hour of some running pods of {}, so nothing of theirs is lowered", some_of(.0))]
    UnscrapedPods(Vec<String>),
    #[error(
        "neither kube_pod_container_status_restarts_total nor container_oom_events_total has data, \
         so kills would go unseen, and nothing is lowered"
    )]
    NoKillMetrics,
    #[error(
        "{} restarted, and kube_pod_container_status_last_terminated_reason does not say why, \
         so nothing of theirs is lowered", some_of(.0)
    )]
    UnexplainedRestarts(Vec<String>),
    #[error(
        "container_cpu_cfs_periods_total has no data, so throttling is seen only where use reaches a CPU limit"
    )]
    NoThrottlingMetrics,
    #[error(
        "kube-state-metrics has no data at the end of the history, so autoscalers and deletions are unknown, \
         and nothing is lowered"
    )]
    StaleState,
    #[error(
        "the series kube_horizontalpodautoscaler_* do not describe {} in full, so nothing that they may scale is lowered",
        some_of(.0)
    )]
    UnknownAutoscalers(Vec<String>),
}

impl Caveat {
    /// The `caveat` about some `names`, unless there are none.
    pub(super) fn naming(
        caveat: fn(Vec<String>) -> Self,
        names: impl Iterator<Item = String>,
    ) -> Option<Self> {
        let names: BTreeSet<String> = names.collect();
        (!names.is_empty()).then(|| caveat(names.into_iter().collect()))
    }
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
