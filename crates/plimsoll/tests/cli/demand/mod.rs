//! `demand`, `users`, `summarize` and `merge`. Every input here is synthetic, except in `facts`.

mod complete;
mod facts;
mod figures;
mod files;
mod google;
mod grafana;
mod jobs;
mod repair;
mod sacct;
mod schedulers;
mod series;
mod set_apart;
mod sink;
mod summaries;
mod users;

use std::io::Write;
use std::process::Stdio;

use flate2::write::GzEncoder;
use serde_json::Value;

use crate::support::Scratch;

/// A scratch folder with one file, named `log`.
fn with_log(content: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("log", content);
    scratch
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// The JSON answer of a command that reads `input` from a pipe.
fn piped(scratch: &Scratch, arguments: &str, input: &[u8]) -> Value {
    let mut command = scratch.command(&arguments.split(' ').chain(["--json"]).collect::<Vec<_>>());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

#[track_caller]
fn series<'a>(answer: &'a Value, name: &str, resource: &str) -> &'a Value {
    let mut all = answer["series"].as_array().unwrap().iter();
    all.find(|series| series["name"] == name && series["resource"] == resource)
        .unwrap_or_else(|| panic!("no {name} {resource} in {answer}"))
}

/// One field of each point of a series, with -1 for a missing one.
#[track_caller]
fn field(answer: &Value, name: &str, resource: &str, field: &str) -> Vec<f64> {
    let points = series(answer, name, resource)["points"].as_array().unwrap();
    points.iter().map(|point| point[field].as_f64().unwrap_or(-1.0)).collect()
}

#[track_caller]
fn total(answer: &Value, resource: &str) -> Vec<f64> {
    field(answer, "total", resource, "value")
}

/// The unit-hours of a resource in an answer with steps of an hour.
#[track_caller]
fn hours(answer: &Value, resource: &str) -> f64 {
    total(answer, resource).iter().sum()
}

/// Whether one warning has all of `words`.
fn warns(answer: &Value, words: &[&str]) -> bool {
    let mut messages =
        answer["warnings"].as_array().unwrap().iter().map(|warning| warning["message"].as_str().unwrap());
    messages.any(|message| words.iter().all(|word| message.contains(word)))
}
