//! Series as their tools export them. Every input here is synthetic.

mod cells;
mod labels;
mod times;

use jiff::Timestamp;
use serde_json::Value;

use crate::support::{Finished, Scratch};

/// Monday 13 May 2024, 00:00 UTC.
const MONDAY: i64 = 1_715_558_400;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// A reading that follows no simple rule.
fn load(row: i64) -> i64 {
    200 + row * row * 7 % 101
}

fn loads(count: i64) -> Vec<f64> {
    (0..count).map(|row| load(row) as f64).collect()
}

/// A time in UTC, in a form of `strftime`.
fn at(time: i64, form: &str) -> String {
    Timestamp::from_second(time).unwrap().strftime(form).to_string()
}

fn table(header: &str, count: i64, row: impl Fn(i64) -> String) -> String {
    (0..count).fold(format!("{header}\n"), |text, index| text + &row(index) + "\n")
}

fn run(text: &str, command: &str) -> Finished {
    let scratch = Scratch::new();
    scratch.write("export", text);
    scratch.run(&format!("--json {command} export"))
}

#[track_caller]
fn demand(text: &str, flags: &str) -> Value {
    run(text, &format!("demand {flags}")).expect_code(0).json()
}

/// Each series as `name resource`.
fn names(answer: &Value) -> Vec<String> {
    let name = |series: &Value| format!("{} {}", series["name"], series["resource"]).replace('"', "");
    answer["series"].as_array().unwrap().iter().map(name).collect()
}

/// One field of each point of the series `name resource`, with -1 for a missing one.
#[track_caller]
fn field(answer: &Value, name: &str, field: &str) -> Vec<f64> {
    let all = names(answer);
    let position = all.iter().position(|own| own == name).unwrap_or_else(|| panic!("no {name} in {all:?}"));
    let points = answer["series"][position]["points"].as_array().unwrap();
    points.iter().map(|point| point[field].as_f64().unwrap_or(-1.0)).collect()
}

#[track_caller]
fn values(answer: &Value, name: &str) -> Vec<f64> {
    field(answer, name, "value")
}

/// Asserts that the table is one series of `load`, at these times.
#[track_caller]
fn assert_one_series(text: &str, flags: &str, start: i64, step: i64) {
    let (answer, count) = (demand(text, flags), text.lines().count() as i64 - 1);
    let header = text.lines().next().unwrap();
    assert_eq!(names(&answer), ["total load"], "{header}");
    assert_eq!(values(&answer, "total load"), loads(count), "{header}");
    let times: Vec<f64> = (0..count).map(|row| (start + step * row) as f64).collect();
    assert_eq!(field(&answer, "total load", "time"), times, "{header}");
}
