//! Forecasts for months ahead, on synthetic series.

mod calendar;
mod events;
mod trends;

use jiff::ToSpan;
use jiff::civil::{Date, date};
use serde_json::Value;

use crate::support::Scratch;

/// A Monday.
const FIRST: Date = date(2021, 1, 4);

fn day(index: usize) -> Date {
    FIRST + (index as i64).days()
}

/// Roughly normal, with a deviation of 1.
fn noise(rng: &mut fastrand::Rng) -> f64 {
    (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0
}

fn weekday_factor(index: usize) -> f64 {
    if index % 7 < 5 { 1.0 } else { 0.6 }
}

/// `daily.csv`, with `days` values that lie around `truth` with the relative deviation `spread`.
fn with_days(days: usize, spread: f64, truth: impl Fn(usize) -> f64) -> Scratch {
    let (scratch, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let row = |index| format!("{},{}\n", day(index), truth(index) * (1.0 + spread * noise(&mut rng)));
    scratch.write("daily.csv", format!("date,load\n{}", (0..days).map(row).collect::<String>()));
    scratch
}

/// One field of the first series' points.
fn column(answer: &Value, field: &str) -> Vec<f64> {
    let points = answer["series"][0]["points"].as_array().unwrap();
    points.iter().map(|point| point.pointer(&format!("/{field}")).unwrap().as_f64().unwrap()).collect()
}

fn dates(answer: &Value) -> Vec<String> {
    let show = |time: f64| jiff::Timestamp::from_second(time as i64).unwrap().to_string();
    column(answer, "time").into_iter().map(|time| show(time).replace("T00:00:00Z", "")).collect()
}

/// The mean relative error of the medians, of which the first is for the step `first`.
fn error(answer: &Value, first: usize, truth: impl Fn(usize) -> f64) -> f64 {
    let values = column(answer, "value");
    let misses = values.iter().zip(first..).map(|(value, index)| (value / truth(index) - 1.0).abs());
    misses.sum::<f64>() / values.len() as f64
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() <= tolerance, "{found} is not near {expected}");
}
