//! What a reader of the answer should know about data from Prometheus.

use plimsoll_core::Warning;
use plimsoll_core::series::Series;
use plimsoll_core::units::{readable, show_time};

/// How many names a message lists.
const MAX_NAMED: usize = 8;

#[derive(Debug, thiserror::Error)]
pub(super) enum Caveat {
    #[error("Prometheus warned: {0}")]
    Server(String),
    #[error("credentials were sent over plain HTTP, where others on the network can read them; use https://")]
    Unencrypted,
    #[error(
        "some labels hold a credential that was sent to the server, so it is hidden in the series' names"
    )]
    SecretInLabels,
    #[error("{0} values were NaN, infinite or negative, and count as missing")]
    Dropped(usize),
    #[error("{0} is named like a counter, which only grows; the demand is probably rate({0}[2m])")]
    Counter(String),
    #[error(
        "memory peaks are the highest scraped values, so they are lower bounds: a spike between scrapes, \
         as at start-up, is not seen. Confirm a lower limit with `plimsoll profile`"
    )]
    ScrapedPeaks,
    #[error("the latest step has no data for {}; the last data is from {}", some_of(.names), show_time(*.last))]
    Ended { names: Vec<String>, last: i64 },
    #[error(
        "{name} shows up to {} cores, first at {}, which its CPU limit or the largest node cannot give. \
         A counter reset seen through two Prometheus replicas does this. Those {slices} readings count as missing",
        readable(*.most), show_time(*.first)
    )]
    ImpossibleCpu { name: String, most: f64, first: i64, slices: usize },
    #[error("{} spent over a quarter of a day's CPU periods throttled, so the need is above the usage shown", some_of(.0))]
    Throttled(Vec<String>),
    #[error("kube-state-metrics knows no owner of {}, so their workloads are guessed from their names", some_of(.0))]
    GuessedOwners(Vec<String>),
    #[error("the namespace is in the clusters {}, and like-named workloads are merged; pick one with --label cluster=NAME", some_of(.0))]
    SeveralClusters(Vec<String>),
    #[error("{metric} has no usable data for the namespace, so {resource} is left out")]
    NoResource { resource: &'static str, metric: &'static str },
    #[error("the namespace has no data for the workloads {}", some_of(.0))]
    NoWorkload(Vec<String>),
}

impl Caveat {
    /// The caveats that follow from the series alone.
    pub(super) fn of_series(series: &[Series]) -> Vec<Self> {
        let mut caveats = Vec::new();
        if series.iter().any(|series| series.resource == "memory") {
            caveats.push(Self::ScrapedPeaks);
        }
        let ended = series.iter().filter(|series| series.values.last() == Some(&None));
        let last_data = |series: &Series| Some(series.time(series.values.iter().rposition(Option::is_some)?));
        if let Some(last) = ended.clone().filter_map(last_data).max() {
            let mut names: Vec<String> = ended.map(|series| series.name.clone()).collect();
            names.dedup();
            caveats.push(Self::Ended { names, last });
        }
        caveats
    }
}

impl From<&Caveat> for Warning {
    fn from(caveat: &Caveat) -> Self {
        let code = match caveat {
            Caveat::Server(_) => "prometheus_warning",
            Caveat::Unencrypted => "unencrypted_credentials",
            Caveat::SecretInLabels => "secret_in_labels",
            Caveat::Dropped(_) => "dropped_values",
            Caveat::Counter(_) => "counter_without_rate",
            Caveat::ScrapedPeaks => "scraped_peaks",
            Caveat::Ended { .. } => "no_recent_data",
            Caveat::ImpossibleCpu { .. } => "impossible_cpu",
            Caveat::Throttled(_) => "cpu_throttled",
            Caveat::GuessedOwners(_) => "guessed_workloads",
            Caveat::SeveralClusters(_) => "several_clusters",
            Caveat::NoResource { .. } => "missing_resource",
            Caveat::NoWorkload(_) => "missing_workload",
        };
        Self::new(code, caveat)
    }
}

/// The first few of `names`, and how many more there are.
pub(super) fn some_of(names: &[impl AsRef<str>]) -> String {
    let first = names.iter().take(MAX_NAMED).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
