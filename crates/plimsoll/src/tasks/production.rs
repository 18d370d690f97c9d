//! A service's recent load and latency, for checking its model.

use plimsoll_core::plan::Observed;
use plimsoll_core::series::Series;
use plimsoll_core::units::Step;
use plimsoll_io::prometheus::PrometheusError;

use super::{DemandSource, Error, PrometheusSource, Reading, RequestError};

/// Steps of five minutes, over enough hours that a quiet spell leaves some with requests.
const STEP: i64 = 300;
const HISTORY: i64 = 6 * 3600;

/// What to ask the Prometheus that is the source of demand.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Production {
    /// PromQL that gives the load on one replica.
    pub load_query: Option<String>,
    /// PromQL that gives the latency that the target bounds, in seconds.
    pub latency_query: Option<String>,
}

impl Production {
    pub(super) fn check(&self, source: &DemandSource, has_model: bool) -> Result<(), RequestError> {
        let (load, latency) =
            (("load_query", self.load_query.is_some()), ("latency_query", self.latency_query.is_some()));
        RequestError::needs(&[load], latency)?;
        [load, ("model", has_model), ("query", source.prometheus.query.is_some())]
            .into_iter()
            .try_for_each(|other| RequestError::needs(&[latency], other))
    }

    /// The steps that have both figures, oldest first, if they were asked for.
    pub(super) fn read(&self, source: &DemandSource) -> Result<Option<Vec<Observed>>, Error> {
        let (Some(load), Some(latency)) = (&self.load_query, &self.latency_query) else { return Ok(None) };
        let (rates, latencies) =
            (recent(source, "load_query", load)?, recent(source, "latency_query", latency)?);
        let Some((rates, latencies)) = rates.zip(latencies) else { return Ok(Some(Vec::new())) };
        let step = |index: usize| {
            let at = usize::try_from((rates.time(index) - latencies.start).div_euclid(STEP)).ok()?;
            let observed = Observed { rate: rates.values[index]?, latency: (*latencies.values.get(at)?)? };
            (observed.rate > 0.0 && observed.latency > 0.0).then_some(observed)
        };
        Ok(Some((0..rates.values.len()).filter_map(step).collect()))
    }
}

/// The one series that `query` gives. Without requests, a latency has none.
fn recent(source: &DemandSource, option: &'static str, query: &str) -> Result<Option<Series>, Error> {
    let (query, history) = (Some(query.to_owned()), Some(Step::try_from(HISTORY)?));
    let (cpu_query, memory_query, gpu_query) = Default::default();
    let prometheus =
        PrometheusSource { query, history, cpu_query, memory_query, gpu_query, ..source.prometheus.clone() };
    let reading = Reading { from: None, ..source.reading.clone() };
    let Some(request) = prometheus.request(&source.paths, Some(Step::try_from(STEP)?), &reading)? else {
        return Ok(None);
    };
    let mut series = match request.read() {
        Err(PrometheusError::Empty { .. }) => return Ok(None),
        read => read?.series,
    };
    if series.len() > 1 {
        let (allowed, value) =
            ("a query that gives one series".to_owned(), format!("one that gives {}", series.len()));
        return Err(RequestError::Invalid { option, allowed, value }.into());
    }
    Ok(series.pop())
}
