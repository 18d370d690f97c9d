//! The workloads' statuses and the fleet's advice as OpenMetrics text.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::advice::AdviceStatus;
use super::saved::AdvisedWorkload;
use super::state::{Current, Status};

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A gauge's name, its help, and its value. What is unknown is left out, since a zero would be acted on.
type Gauge<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

const OF_WORKLOADS: [Gauge<Status>; 5] = [
    ("plimsoll_model_slowdown_ratio", "How many times as long requests take as the model says.", |status| {
        status.slowdown
    }),
    (
        "plimsoll_capacity_correction_ratio",
        "The share of its measured capacity that a replica keeps.",
        |status| status.capacity_correction,
    ),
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

const OF_FLEET: [Gauge<AdviceStatus>; 4] = [
    ("plimsoll_advice_age_seconds", "Time since the last good advice.", |fleet| {
        fleet.age_seconds.map(|age| age as f64)
    }),
    ("plimsoll_advice_stale", "1 if the advice is not fresh.", |fleet| Some(f64::from(fleet.stale))),
    ("plimsoll_advice_failures", "Attempts that have failed since the last good advice.", |fleet| {
        Some(fleet.failures as f64)
    }),
    ("plimsoll_advice_warnings", "Caveats on the advice, such as a missing permission.", |fleet| {
        fleet.advised.as_ref().map(|advised| advised.warnings as f64)
    }),
];

const OF_CONTAINERS: [Gauge<AdvisedWorkload>; 11] = [
    ("plimsoll_advised_cpu_request_cores", "The advised CPU request.", |one| one.advised.cpu_request),
    ("plimsoll_advised_cpu_limit_cores", "The advised CPU limit.", |one| one.advised.cpu_limit),
    ("plimsoll_advised_memory_request_bytes", "The advised memory request.", |one| {
        one.advised.memory_request
    }),
    ("plimsoll_advised_memory_limit_bytes", "The advised memory limit.", |one| one.advised.memory_limit),
    ("plimsoll_current_cpu_request_cores", "Today's CPU request.", |one| one.current.cpu_request),
    ("plimsoll_current_cpu_limit_cores", "Today's CPU limit.", |one| one.current.cpu_limit),
    ("plimsoll_current_memory_request_bytes", "Today's memory request.", |one| one.current.memory_request),
    ("plimsoll_current_memory_limit_bytes", "Today's memory limit.", |one| one.current.memory_limit),
    ("plimsoll_advised_replicas", "Replicas that run on average.", |one| Some(one.replicas)),
    ("plimsoll_advised_monthly_cost", "A month of the advised requests, over all replicas.", |one| {
        Some(one.monthly_cost)
    }),
    ("plimsoll_advised_monthly_saving", "What that saves on today's.", |one| one.monthly_saving),
];

const VERDICT: [Gauge<AdvisedWorkload>; 1] =
    [("plimsoll_advice_verdict", "1, with how today's amounts compare with the advice.", |_| Some(1.0))];

fn labels_of(one: &AdvisedWorkload) -> [(&str, &str); 5] {
    let AdvisedWorkload { name, namespace, kind, controller, container, .. } = one;
    [
        ("name", name),
        ("namespace", namespace),
        ("kind", kind),
        ("controller", controller),
        ("container", container),
    ]
}

fn encode_advice(encoder: &mut DescriptorEncoder, fleet: &AdviceStatus) -> fmt::Result {
    for (name, help, value_of) in OF_FLEET {
        let mut gauge = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
        value_of(fleet).map_or(Ok(()), |value| gauge.encode_gauge(&value))?;
    }
    let workloads = fleet.advised.iter().flat_map(|advised| &advised.workloads);
    encode_gauges(encoder, &OF_CONTAINERS, workloads.clone().map(|one| (labels_of(one), one)))?;
    let verdicts = workloads.map(|one| {
        let [name, namespace, kind, controller, container] = labels_of(one);
        ([name, namespace, kind, controller, container, ("verdict", one.verdict.as_str())], one)
    });
    encode_gauges(encoder, &VERDICT, verdicts)
}

#[derive(Debug)]
struct Gauges(Vec<Status>, Option<AdviceStatus>);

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
        encode_gauges(&mut encoder, &OF_SERIES, series)?;
        self.1.as_ref().map_or(Ok(()), |fleet| encode_advice(&mut encoder, fleet))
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

pub(super) fn render(statuses: Vec<Status>, fleet: Option<AdviceStatus>) -> Result<String, fmt::Error> {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(Gauges(statuses, fleet)));
    let mut page = String::new();
    text::encode(&mut page, &registry)?;
    Ok(page)
}
