//! A workload's keys, which are named and written as `plan`'s flags are.

use std::fmt::Display;
use std::str::FromStr;

use plimsoll_core::units::{
    Choice, parse_duration, parse_fraction, parse_pair, parse_share, parse_time, parse_zone,
};

use crate::render::spell;
use crate::tasks::{ModelSource, PlanRequest};

/// What is wrong with a key.
pub(super) enum Problem {
    Unknown,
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
        "horizon" => request.horizon = one(texts, str::parse)?,
        "method" => request.method = one(texts, Choice::parse)?,
        "risk" => request.risk = one(texts, parse_share)?,
        "cover" => request.cover = one(texts, Choice::parse)?,
        "current" => request.current = some(texts)?,
        "replay" => request.replay = one(texts, str::parse)?,
        "replan-every" => request.replan_every = some(texts)?,
        "constant" => policy.constant = one(texts, str::parse)?,
        "startup" => policy.startup = one(texts, parse_duration)?,
        "hold" => policy.hold = one(texts, parse_duration)?,
        "spare" => policy.spare = some(texts)?,
        "least" => policy.least = some(texts)?,
        "most" => policy.most = some(texts)?,
        "node" => request.node = listed(texts)?,
        "model" => request.model = some(texts)?.map(ModelSource::File),
        "serves" => request.serves = some(texts)?,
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

/// `message`, with the options that it names spelt as keys.
pub(super) fn with_keys(message: &str) -> String {
    spell(message, |key, value| {
        let is_known = !matches!(set(&mut PlanRequest::default(), key, &[]), Err(Problem::Unknown));
        is_known.then(|| value.map_or_else(|| format!("`{key}`"), |value| format!("`{key} = {value:?}`")))
    })
}
