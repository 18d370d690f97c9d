//! The workloads' statuses as OpenMetrics text.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::state::{Current, Status};

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A gauge's name, its help, and its value. What is unknown is left out, since a zero would be acted on.
type Gauge<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

const OF_WORKLOADS: [Gauge<Status>; 3] = [
    ("plimsoll_plan_age_seconds", "Time since the last good plan was made.", |status| {
        status.age_seconds.map(|age| age as f64)
    }),
    ("plimsoll_plan_stale", "1 if no series of the workload has a fresh plan.", |status| {
        Some(f64::from(status.stale))
    }),
    ("plimsoll_replan_failures", "Replans that have failed since the last good one.", |status| {
        Some(status.replan_failures as f64)
    }),
];

const OF_SERIES: [Gauge<Current>; 8] = [
    ("plimsoll_forecast", "Demand forecast for the current step, in the series' own unit.", |now| {
        Some(now.point.value)
    }),
    ("plimsoll_forecast_lower", "Lower bound of the forecast.", |now| Some(now.point.lower)),
    ("plimsoll_forecast_upper", "Upper bound of the forecast.", |now| Some(now.point.upper)),
    ("plimsoll_capacity", "Capacity to provide now, in the series' own unit.", |now| {
        Some(now.point.capacity)
    }),
    ("plimsoll_replicas", "Replicas or nodes to run now.", |now| now.point.count.map(|count| count as f64)),
    ("plimsoll_series_stale", "1 if this series' plan is not fresh.", |now| Some(f64::from(now.stale))),
    ("plimsoll_plan_remaining_seconds", "Time until the plan ends and its last capacity is held.", |now| {
        Some(now.remaining_seconds as f64)
    }),
    (
        "plimsoll_forecast_error_ratio",
        "Absolute error of recently served forecasts over the demand that came.",
        |now| now.forecast_error_ratio,
    ),
];

#[derive(Debug)]
struct Gauges(Vec<Status>);

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let workloads = self.0.iter().map(|status| ([("workload", status.name.as_str())], status));
        encode_gauges(&mut encoder, &OF_WORKLOADS, workloads)?;
        let series = self.0.iter().flat_map(|status| {
            status.current.iter().map(|now| {
                (
                    [("workload", status.name.as_str()), ("series", &now.name), ("resource", &now.resource)],
                    now,
                )
            })
        });
        encode_gauges(&mut encoder, &OF_SERIES, series)
    }
}

fn encode_gauges<'a, T: 'a, const LABELS: usize>(
    encoder: &mut DescriptorEncoder,
    gauges: &[Gauge<T>],
    subjects: impl Iterator<Item = ([(&'a str, &'a str); LABELS], &'a T)> + Clone,
) -> fmt::Result {
    for (name, help, value_of) in gauges {
        let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
        for (labels, subject) in subjects.clone() {
            if let Some(value) = value_of(subject) {
                family.encode_family(&labels)?.encode_gauge(&value)?;
            }
        }
    }
    Ok(())
}

pub(super) fn render(statuses: Vec<Status>) -> Result<String, fmt::Error> {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(Gauges(statuses)));
    let mut page = String::new();
    text::encode(&mut page, &registry)?;
    Ok(page)
}
