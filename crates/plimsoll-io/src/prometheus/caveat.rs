//! What a reader of the answer should know about data from Prometheus.

use plimsoll_core::Warning;
use plimsoll_core::series::Series;
use plimsoll_core::units::show_time;

/// How many names a message lists.
const MAX_NAMED: usize = 8;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error("Prometheus warned: {0}")]
    PrometheusWarning(String),
    #[error("credentials were sent over plain HTTP, where others on the network can read them; use https://")]
    UnencryptedCredentials,
    #[error(
        "some labels hold a credential that was sent to the server, so it is hidden in the series' names"
    )]
    SecretInLabels,
    #[error("{0} values were NaN, infinite or negative, and count as missing")]
    DroppedValues(usize),
    #[error("{0} is named like a counter, which only grows; the demand is probably rate({0}[2m])")]
    CounterWithoutRate(String),
    #[error(
        "memory peaks are the highest scraped values, so they are lower bounds: a spike between scrapes, \
         as at start-up, is not seen. Confirm a lower limit with `plimsoll profile`"
    )]
    ScrapedPeaks,
    #[error("the latest step has no data for {}; the last data is from {}", some_of(.names), show_time(*.last))]
    NoRecentData { names: Vec<String>, last: i64 },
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
            caveats.push(Self::NoRecentData { names, last });
        }
        caveats
    }
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    let first = names.iter().take(MAX_NAMED).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
