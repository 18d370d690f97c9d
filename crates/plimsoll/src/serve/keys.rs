//! A workload's keys, which are named and written as `plan`'s flags are.

use std::fmt::Display;
use std::str::FromStr;

use plimsoll_core::units::{
    Choice, parse_duration, parse_fraction, parse_pair, parse_share, parse_time, parse_zone,
};

use crate::render::spell;
use crate::tasks::{ModelSource, PlanRequest, RightsizeRequest};

/// What is wrong with a key.
pub(super) enum Problem {
    Unknown,
    /// Unknown among the keys of `[fleet]`.
    NotOfFleet,
    /// It makes no sense in a service, for this reason.
    Refused(&'static str),
    Value(String),
}

impl Problem {
    pub(super) fn about(self, key: &str) -> String {
        match self {
            Self::Unknown => format!(
                "unknown key {key:?}; the keys are name, source, every, timezone, sheet and the flags that shape a plan{}",
                if key.contains('_') { ", spelled with hyphens" } else { "" }
            ),
            Self::NotOfFleet => format!(
                "unknown key {key:?}; the keys are source, every and the flags that choose and size a fleet, spelled with hyphens"
            ),
            Self::Refused(reason) => format!("the key {key} {reason}"),
            Self::Value(problem) => format!("the key {key}: {problem}"),
        }
    }
}

type Parsed<T> = Result<T, Problem>;

/// The only value of a key.
pub(super) fn one<T, E: Display>(texts: &[String], parse: impl Fn(&str) -> Result<T, E>) -> Parsed<T> {
    let [text] = texts else { return Err(Problem::Value("it takes one value, and no list".to_owned())) };
    parse(text).map_err(|error| Problem::Value(error.to_string()))
}

fn some<T: FromStr<Err: Display>>(texts: &[String]) -> Parsed<Option<T>> {
    one(texts, str::parse).map(Some)
}

fn each<T: FromStr<Err: Display>>(texts: &[String]) -> Parsed<Vec<T>> {
    texts.chunks(1).map(|text| one(text, str::parse)).collect()
}

/// As [`each`], where commas separate values too.
fn listed<T: FromStr<Err: Display>>(texts: &[String]) -> Parsed<Vec<T>> {
    each(&texts.iter().flat_map(|text| text.split(',')).map(str::to_owned).collect::<Vec<_>>())
}

/// Sets the part of `request` that `key` stands for.
pub(super) fn set(request: &mut PlanRequest, key: &str, texts: &[String]) -> Parsed<()> {
    let PlanRequest { source, policy, question, columns, common, .. } = request;
    let (reading, prometheus) = (&mut source.reading, &mut source.prometheus);
    match key {
        "now" => return Err(Problem::Refused("would stop time, since every replan starts from the present")),
        "catalog" | "price-column" | "machine" | "region" => {
            return Err(Problem::Refused(
                "would let the size change between replans, while an autoscaler changes only the count; state the size with node or vary",
            ));
        }
        "timezone" => common.tables.zone = Some(one(texts, parse_zone)?),
        "sheet" => common.tables.sheet = some(texts)?,
        "horizon" => request.horizon = some(texts)?,
        "method" => request.method = one(texts, Choice::parse)?,
        "holidays" => request.calendar.holidays = some(texts)?,
        "events" => request.calendar.events = some(texts)?,
        "risk" => request.risk = one(texts, parse_share)?,
        "cover" => request.cover = one(texts, Choice::parse)?,
        "current" => request.current = some(texts)?,
        "replay" => request.replay = one(texts, str::parse)?,
        "replan-every" => request.replan_every = some(texts)?,
        "lead-time" => request.lead_time = Some(one(texts, parse_duration)?),
        "committed-price" => request.committed_prices = each(texts)?,
        "scenario" => request.scenarios = each(texts)?,
        "forecast-level" => request.forecast_level = Some(one(texts, parse_share)?),
        "constant" => policy.constant = one(texts, str::parse)?,
        "startup" => policy.startup = one(texts, parse_duration)?,
        "hold" => policy.hold = one(texts, parse_duration)?,
        "spare" => policy.spare = some(texts)?,
        "least" => policy.least = some(texts)?,
        "most" => policy.most = some(texts)?,
        "node" => request.node = listed(texts)?,
        "model" => request.model = some(texts)?.map(ModelSource::File),
        "serves" => request.serves = some(texts)?,
        "load-query" => request.production.load_query = some(texts)?,
        "latency-query" => request.production.latency_query = some(texts)?,
        "rate-input" => request.rate_input = some(texts)?,
        "demand-unit" => request.demand_unit = Some(one(texts, Choice::parse)?),
        "max-utilisation" => request.max_utilisation = Some(one(texts, parse_fraction)?),
        "target" => question.targets = each(texts)?,
        "vary" => question.vary = each(texts)?,
        "given" => question.given = each(texts)?,
        "price" => question.prices.0 = each(texts)?,
        "confidence" => question.confidence = one(texts, parse_share)?,
        "metric" => columns.metrics = listed(texts)?,
        "inputs" => columns.inputs = listed(texts)?,
        "source" => source.paths = each(texts)?,
        "step" => source.step = some(texts)?,
        "by" => source.by = Some(one(texts, Choice::parse)?),
        "basis" => source.basis = one(texts, Choice::parse)?,
        "clusters" => source.clusters = some(texts)?,
        "cluster-method" => source.cluster_method = Some(one(texts, Choice::parse)?),
        "resource" => source.resources = listed(texts)?,
        "column" => source.columns = each(texts)?,
        "sum" => source.sum = one(texts, str::parse)?,
        "kind" => source.kinds = each(texts)?,
        "from" => reading.from = Some(one(texts, parse_time)?),
        "format" => reading.format = Some(one(texts, Choice::parse)?),
        "map" => reading.map = each(texts)?,
        "query" => prometheus.query = some(texts)?,
        "cpu-query" => prometheus.cpu_query = some(texts)?,
        "memory-query" => prometheus.memory_query = some(texts)?,
        "gpu-query" => prometheus.gpu_query = some(texts)?,
        "namespace" => prometheus.namespace = some(texts)?,
        "workload" => prometheus.workloads = each(texts)?,
        "label" => {
            prometheus.labels = texts.chunks(1).map(|text| one(text, parse_pair)).collect::<Parsed<_>>()?
        }
        "pods" => prometheus.pods = Some(one(texts, Choice::parse)?),
        "history" => prometheus.history = some(texts)?,
        "resolution" => prometheus.resolution = one(texts, str::parse)?,
        "prometheus-token-file" => prometheus.token_file = some(texts)?,
        "prometheus-user" => prometheus.user = some(texts)?,
        "prometheus-password-file" => prometheus.password_file = some(texts)?,
        "prometheus-header" => prometheus.headers = each(texts)?,
        "prometheus-header-file" => prometheus.header_file = some(texts)?,
        "prometheus-ca-file" => prometheus.ca_file = some(texts)?,
        "prometheus-timeout" => prometheus.timeout = one(texts, str::parse)?,
        "prometheus-retries" => prometheus.retries = one(texts, str::parse)?,
        _ => return Err(Problem::Unknown),
    }
    Ok(())
}

/// Sets the part of a fleet's `request` that `key` stands for.
pub(super) fn set_of_fleet(request: &mut RightsizeRequest, key: &str, texts: &[String]) -> Parsed<()> {
    const AS_IN_A_PLAN: [&str; 9] =
        ["now", "from", "map", "timezone", "sheet", "workload", "label", "history", "resolution"];
    let source = &mut request.source;
    match key {
        "source" => source.paths = each(texts)?,
        "kubeconfig" => source.kubeconfig = some(texts)?,
        "context" => source.context = some(texts)?,
        "namespace" => source.namespaces = listed(texts)?,
        "namespace-selector" => source.namespace_selector = some(texts)?,
        "prometheus" => source.prometheus_address = some(texts)?,
        "step" => source.step = some(texts)?,
        "column" => source.columns = each(texts)?,
        "horizon" => request.horizon = one(texts, str::parse)?,
        "risk" => request.risk = one(texts, parse_share)?,
        "memory-risk" => request.memory_risk = one(texts, parse_share)?,
        "price" => request.prices = each(texts)?,
        "change-qos" => request.change_qos = one(texts, str::parse)?,
        _ if key.starts_with("prometheus-") || AS_IN_A_PLAN.contains(&key) => {
            let mut plan = PlanRequest { common: request.common.clone(), ..PlanRequest::default() };
            (plan.source.prometheus, plan.source.reading) =
                (source.prometheus.clone(), source.reading.clone());
            set(&mut plan, key, texts)?;
            (source.prometheus, source.reading, request.common) =
                (plan.source.prometheus, plan.source.reading, plan.common);
        }
        _ => return Err(Problem::NotOfFleet),
    }
    Ok(())
}

/// `message`, with the options that it names spelt as keys.
pub(super) fn with_keys(message: &str) -> String {
    spell(message, |key, value| {
        let is_known = !matches!(set(&mut PlanRequest::default(), key, &[]), Err(Problem::Unknown))
            || matches!(
                set_of_fleet(&mut RightsizeRequest::default(), key, &[]),
                Ok(()) | Err(Problem::Value(_))
            );
        is_known.then(|| value.map_or_else(|| format!("`{key}`"), |value| format!("`{key} = {value:?}`")))
    })
}
