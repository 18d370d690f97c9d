//! Prometheus as a source, against a mock and against the real server.

mod access;
mod failures;
pub(crate) mod mock;
mod namespace;
mod partial;
mod queries;
pub(crate) mod real;
mod real_namespace;
mod real_queries;

use serde_json::Value;

use crate::support::Scratch;

/// 2024-03-04 00:00 UTC, where the tests' histories start.
const START: i64 = 1_709_510_400;
const HOUR: i64 = 3600;
const MIB: f64 = 1_048_576.0;

/// The command line that reads the first `hours` from `url`.
fn demand(url: &str, hours: i64, flags: &str) -> String {
    format!("demand {url} --from {START} --now {} {flags}", START + hours * HOUR)
}

fn read(url: &str, hours: i64, flags: &str) -> Value {
    Scratch::new().json(&demand(url, hours, flags))
}

#[track_caller]
fn series<'a>(answer: &'a Value, name: &str, resource: &str) -> &'a Value {
    let mut all = answer["series"].as_array().unwrap().iter();
    let found = all.find(|series| series["name"] == name && series["resource"] == resource);
    found.unwrap_or_else(|| panic!("no {name} {resource} among {:?}", names(answer)))
}

/// The series' names, each once.
fn names(answer: &Value) -> Vec<&str> {
    let mut names: Vec<_> =
        answer["series"].as_array().unwrap().iter().map(|series| series["name"].as_str().unwrap()).collect();
    names.dedup();
    names
}

/// A field of each point that has it, to a millionth.
fn column(series: &Value, field: &str) -> Vec<f64> {
    let points = series["points"].as_array().unwrap().iter();
    points.filter_map(|point| point[field].as_f64()).map(|value| (value * 1e6).round() / 1e6).collect()
}

#[track_caller]
fn warning<'a>(answer: &'a Value, code: &str) -> &'a str {
    let found = answer["warnings"].as_array().unwrap().iter().find(|warning| warning["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {}", answer["warnings"]))["message"].as_str().unwrap()
}
