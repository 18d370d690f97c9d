//! Demand from the user's own PromQL.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_core::Warning;
use plimsoll_core::series::Series;
use plimsoll_core::units::Unit;

use super::diagnosis::{Diagnosis, no_data};
use super::promql::{Labels, is_selector, selectors};
use super::steps::{Steps, check_size, is_demand};
use super::{Caveat, Client, History, PrometheusError, Subject};

const METRIC_NAME: &str = "__name__";
/// The endings that Prometheus's naming conventions keep for series that only ever grow.
const COUNTER_ENDINGS: [&str; 3] = ["_total", "_sum", "_bucket"];

/// A query, and what its values mean.
#[derive(Debug, Clone)]
pub struct Query {
    /// Any PromQL that gives an instant vector or a scalar.
    pub promql: String,
    /// The resource of its series.
    pub resource: &'static str,
    /// The unit of its values, if known.
    pub unit: Option<Unit>,
}

impl Subject for Vec<Query> {
    fn read(
        &self,
        client: &mut Client,
        history: &History,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Series>, PrometheusError> {
        let series = self.iter().map(|query| query.read(client, history, warnings));
        Ok(series.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

impl Query {
    fn read(
        &self,
        client: &mut Client,
        history: &History,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Series>, PrometheusError> {
        let grid = history.grid(history.resolution.seconds());
        let step_at = |position| history.step_ending_by(grid.time(position));
        let is_bare = is_selector(&self.promql);
        let mut found: BTreeMap<Labels, Steps> = BTreeMap::new();
        let mut dropped = 0;
        client.range(&self.promql, grid, |labels, samples| {
            let mut labels = labels.clone();
            if is_bare {
                // The query for the peaks drops the name.
                labels.remove(METRIC_NAME);
            }
            let steps = found.entry(labels).or_insert_with(|| Steps::new(history));
            for &(position, value) in samples {
                if is_demand(value) { steps.add(step_at(position), value) } else { dropped += 1 }
            }
            check_size(found.len(), history.steps(), &self.promql)
        })?;
        found.retain(|_, steps| steps.first_observed().is_some());
        if found.is_empty() {
            let cause = (dropped > 0).then(|| Diagnosis::NoUsableValue(dropped).into());
            return Err(no_data(client, history, &self.promql, cause));
        }
        if is_bare {
            // A bare metric's own samples are within reach, so no scraped peak need be missed.
            let peaks = format!("max_over_time({}[{}s])", self.promql.trim(), grid.every);
            client.range(&peaks, grid, |labels, samples| {
                if let Some(steps) = found.get_mut(labels) {
                    let usable = samples.iter().filter(|(_, value)| is_demand(*value));
                    usable.for_each(|&(position, value)| steps.add_peak(step_at(position), value));
                }
                Ok(())
            })?;
        }
        warnings.extend((dropped > 0).then(|| Warning::from(Caveat::DroppedValues(dropped))));
        warnings.extend(self.counter().map(Caveat::CounterWithoutRate).map(Warning::from));
        Ok(self.name_series(&found, history, is_bare || grid.count > history.steps()))
    }

    /// The metric's name, if the query takes a counter as it is.
    fn counter(&self) -> Option<String> {
        let metric = selectors(&self.promql).first()?.metric;
        let is_counter = COUNTER_ENDINGS.iter().any(|ending| metric.ends_with(ending));
        (is_counter && !self.promql.contains('[')).then(|| metric.to_owned())
    }

    fn name_series(
        &self,
        found: &BTreeMap<Labels, Steps>,
        history: &History,
        has_peaks: bool,
    ) -> Vec<Series> {
        let metrics: BTreeSet<_> = found.keys().map(|labels| labels.get(METRIC_NAME)).collect();
        let to_series = |(labels, steps): (&Labels, &Steps)| {
            let name = name_of(labels, metrics.len() > 1);
            let mut series = steps.series(&name, self.resource, steps.first_observed()?, history);
            series.unit = self.unit;
            series.peaks = series.peaks.filter(|_| has_peaks);
            Some(series)
        };
        found.iter().filter_map(to_series).collect()
    }
}

/// `total` for a series without labels, else the likes of `job=api,zone=b`.
fn name_of(labels: &Labels, with_metric: bool) -> String {
    let pair = |(name, value): (&String, &String)| {
        if value.contains([',', '"']) { format!("{name}={value:?}") } else { format!("{name}={value}") }
    };
    let pairs: Vec<String> =
        labels.iter().filter(|(name, _)| with_metric || *name != METRIC_NAME).map(pair).collect();
    if pairs.is_empty() { "total".to_owned() } else { pairs.join(",") }
}
