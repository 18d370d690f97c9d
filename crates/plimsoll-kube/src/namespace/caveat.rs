//! What a reader of the answer should know about a namespace's series.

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
    #[error("{metric} has no usable data for the namespace, so {resource} is left out")]
    MissingResource { resource: &'static str, metric: &'static str },
    #[error("the namespace has no data for the workloads {}", some_of(.0))]
    MissingWorkload(Vec<String>),
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
