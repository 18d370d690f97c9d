//! Readers of the output of common load generators.
//!
//! Each rate counts successes alone: a server that fails fast is not a fast server.

use std::path::Path;

use plimsoll_core::experiment::Generator;
use serde::Serialize;

use super::fio::Totals;
use super::open_loop;
use super::reading::{Errors, Reading, groups, last_document_with, number};

/// wrk's default. Its output does not say what it was given.
const WRK_TIMEOUT_MS: f64 = 2000.0;

/// A load generator whose output Plimsoll can read.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(tag = "name", rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[expect(missing_docs, reason = "each is a program's name")]
pub enum Tool {
    Wrk,
    Oha,
    #[strum(to_string = "k6")]
    K6,
    Fio,
    Sysbench,
    Pgbench,
    RedisBenchmark,
    Hey,
    Vegeta,
    #[strum(to_string = "wrk2")]
    Wrk2,
    /// pgbench with `--rate`, and with percentiles from a log that Plimsoll asks it for.
    PgbenchRate,
}

impl Tool {
    /// The metrics that it can give. The rate comes last, where a table's main metric is.
    pub(crate) fn metrics(self) -> &'static [&'static str] {
        match self {
            Self::Wrk | Self::Wrk2 => &["mean_ms", "p50_ms", "p99_ms", "requests_per_s"],
            Self::Oha | Self::K6 | Self::RedisBenchmark | Self::Hey | Self::Vegeta => {
                &["mean_ms", "p50_ms", "p95_ms", "p99_ms", "requests_per_s"]
            }
            Self::Fio => &["mean_ms", "p99_ms", "mib_per_s", "ops_per_s"],
            Self::Sysbench => &["mean_ms", "p95_ms", "p99_ms", "events_per_s"],
            Self::Pgbench => &["mean_ms", "transactions_per_s"],
            Self::PgbenchRate => &["mean_ms", "p50_ms", "p95_ms", "p99_ms", "transactions_per_s"],
        }
    }

    /// What the user must ask of the tool.
    pub(crate) fn advice(self) -> String {
        let needs = match self {
            Self::Wrk | Self::Wrk2 => "--latency for percentiles",
            Self::Hey => "its usual summary, and not -o csv",
            Self::Vegeta => "its attack piped into `vegeta report -type=json`",
            Self::PgbenchRate => "to be a word of COMMAND, not inside a script, and to finish",
            Self::Oha => "--no-tui --output-format json",
            Self::K6 => {
                "--summary-export /dev/stdout, and --summary-trend-stats 'avg,med,p(95),p(99)' for p99_ms"
            }
            Self::Fio => "--output-format=json",
            Self::Sysbench => "its run command, and --percentile=99 for p99_ms",
            Self::Pgbench => "to finish, and not to be run with -i",
            Self::RedisBenchmark => "--csv",
        };
        format!("{self} needs {needs}")
    }

    /// Whether an exit code means that it ran to its end. k6's 99 is a missed threshold of its own.
    pub(crate) fn has_finished(self, code: i32) -> bool {
        code == 0 || (self, code) == (Self::K6, 99)
    }

    /// `offered` is the rate that it was asked for, and `logs` the folder of pgbench's logs.
    pub(crate) fn read(self, stdout: &[u8], offered: Option<f64>, logs: Option<&Path>) -> Option<Reading> {
        match self {
            Self::Wrk | Self::Wrk2 => wrk(stdout),
            Self::Hey => open_loop::hey(stdout),
            Self::Vegeta => open_loop::vegeta(stdout, offered),
            Self::Oha => oha(stdout),
            Self::K6 => k6(stdout),
            Self::Fio => fio(stdout),
            Self::Sysbench => sysbench(stdout),
            Self::Pgbench => pgbench(stdout, &[]),
            Self::PgbenchRate => pgbench(stdout, &open_loop::pgbench_percentiles(logs)),
            Self::RedisBenchmark => redis_benchmark(stdout),
        }
    }
}

/// wrk, or wrk2, which prints its percentiles with decimals.
fn wrk(text: &[u8]) -> Option<Reading> {
    let latency = |label: &str| {
        let found = groups(text, &format!(r"{label}\s+([\d.]+)(us|ms|s|m|h)\b"))?;
        let sizes = [("us", 1e-3), ("ms", 1.0), ("s", 1e3), ("m", 60e3), ("h", 3600e3)];
        Some(found[0].parse::<f64>().ok()? * sizes.iter().find(|(unit, _)| *unit == found[1])?.1)
    };
    let (answered, rate) = (number(text, r"(\d+) requests in")?, number(text, r"Requests/sec:\s+([\d.]+)")?);
    let refused = number(text, r"Non-2xx or 3xx responses: (\d+)").unwrap_or(0.0);
    let sockets = groups(text, r"Socket errors: connect (\d+), read (\d+), write (\d+), timeout (\d+)")
        .unwrap_or_default();
    let broken: f64 = sockets.iter().filter_map(|count| count.parse::<f64>().ok()).sum();
    let timeouts = sockets.last().and_then(|count| count.parse().ok()).unwrap_or(0.0);
    // With no answer at all, wrk prints a latency of zero.
    let [mut mean, p50, mut p99] = ["Latency", r"50(?:\.000)?%", r"99(?:\.000)?%"]
        .map(|label| latency(label).filter(|_| answered > 0.0));
    // wrk counts an answer that came after its timeout, but leaves it out of its latencies. wrk2 keeps it in.
    let late = Errors::among(timeouts, answered).share;
    if late > 0.0 && latency(r"99\.000%").is_none() {
        let slowest = latency(r"Latency\s+\S+\s+\S+").unwrap_or(0.0);
        let timeout = slowest.max(WRK_TIMEOUT_MS);
        mean = mean.map(|mean| (1.0 - late) * mean + late * timeout);
        // The true percentile lies this far through the slowest hundredth of those that were timed.
        let further = (0.99 / (1.0 - late) - 0.99) / 0.01;
        p99 = p99.map(|p99| if further < 1.0 { p99 + further * (slowest - p99).max(0.0) } else { timeout });
    }
    let good_rate = rate * (1.0 - Errors::among(refused + timeouts, answered).share);
    Some(Reading::new(&[mean, p50, p99], good_rate, Errors::among(refused + broken, answered + broken)))
}

fn oha(text: &[u8]) -> Option<Reading> {
    let report = last_document_with(text, "statusCodeDistribution")?;
    let count = |table: &str, is_counted: fn(&str) -> bool| -> f64 {
        let entries = report[table].as_object().into_iter().flatten();
        entries.filter(|(key, _)| is_counted(key)).filter_map(|(_, count)| count.as_f64()).sum()
    };
    let good = count("statusCodeDistribution", |code| code < "400");
    // Requests that were in flight when the time was up did not fail.
    let bad = count("statusCodeDistribution", |code| code >= "400")
        + count("errorDistribution", |error| !error.contains("deadline"));
    let in_ms = |path: &str| Some(1e3 * report.pointer(path)?.as_f64()?);
    let latencies =
        ["/summary/average", "/latencyPercentiles/p50", "/latencyPercentiles/p95", "/latencyPercentiles/p99"]
            .map(in_ms);
    let rate = good / report["summary"]["total"].as_f64()?;
    Some(Reading::new(&latencies, rate, Errors::among(bad, good + bad)))
}

fn k6(text: &[u8]) -> Option<Reading> {
    let report = last_document_with(text, "metrics")?;
    // `handleSummary` nests the figures one level deeper than --summary-export does.
    let figure = |metric: &str, name: &str| {
        let metric = &report["metrics"][metric];
        metric.get("values").unwrap_or(metric)[name].as_f64()
    };
    // What "passes" the test of having failed is a failure.
    let (failed, sent) = (figure("http_req_failed", "passes").unwrap_or(0.0), figure("http_reqs", "count")?);
    // At a set arrival rate, it drops the iterations for which no user is free, and so leaves out the slowest.
    let dropped = figure("dropped_iterations", "count").unwrap_or(0.0);
    let latencies = ["avg", "med", "p(95)", "p(99)"].map(|name| figure("http_req_duration", name));
    let rate = figure("http_reqs", "rate")? * (1.0 - Errors::among(failed, sent).share);
    let generator = if dropped > 0.0 { Generator::Short } else { Generator::Sound };
    Some(Reading {
        generator,
        ..Reading::new(&latencies, rate, Errors::among(failed + dropped, sent + dropped))
    })
}

fn fio(text: &[u8]) -> Option<Reading> {
    let report = last_document_with(text, "jobs")?;
    let (jobs, totals) = (report["jobs"].as_array()?, Totals::of(&report)?);
    let values = [
        Some(totals.latency_ns / totals.requests / 1e6),
        totals.worst_p99_ns.map(|nanoseconds| nanoseconds / 1e6),
        Some(totals.bytes / totals.seconds / f64::from(1 << 20)),
    ];
    let stopped = jobs.iter().filter(|job| job["error"] != 0).count();
    Some(Reading::new(
        &values,
        totals.requests / totals.seconds,
        Errors::among(stopped as f64, jobs.len() as f64),
    ))
}

/// Every test counts its events, and for OLTP an event is a transaction that succeeded.
fn sysbench(text: &[u8]) -> Option<Reading> {
    let events = number(text, r"total number of events:\s+(\d+)")?;
    let seconds = number(text, r"(?:total time|time elapsed):\s+([\d.]+)s")?;
    let retried = number(text, r"ignored errors:\s+(\d+)").unwrap_or(0.0);
    let latencies = ["avg", "95th percentile", "99th percentile"]
        .map(|label| number(text, &format!(r"{label}:\s+([\d.]+)")));
    Some(Reading::new(&latencies, events / seconds, Errors::among(retried, events + retried)))
}

fn pgbench(text: &[u8], percentiles: &[Option<f64>]) -> Option<Reading> {
    // Before version 14 there are two totals. The lines about single scripts begin with a dash.
    let rate = number(text, r"tps = ([\d.]+) \((?:without|excluding|including reconnection)")?;
    let done = number(text, r"number of transactions actually processed: (\d+)")?;
    let count = |label| number(text, &format!(r"number of {label}: (\d+)")).unwrap_or(0.0);
    let failed = count("failed transactions") + count("transactions skipped");
    let latencies = [&[number(text, r"latency average [=:] ([\d.]+) ms")][..], percentiles].concat();
    Some(Reading::new(&latencies, rate, Errors::among(failed, done + failed)))
}

/// Tests run in turn with as many requests each, so the rate is their harmonic mean. Latencies are
/// the worst test's. On an error from the server, the tool itself stops.
fn redis_benchmark(text: &[u8]) -> Option<Reading> {
    let mut table = csv::ReaderBuilder::new()
        .flexible(true)
        .from_reader(&text[memchr::memmem::find(text, br#""test","rps""#)?..]);
    let header = table.headers().ok()?.clone();
    let rows: Vec<_> = table.records().flatten().collect();
    let column = |name: &str| -> Vec<f64> {
        let index = header.iter().position(|title| title == name);
        rows.iter().filter_map(|row| row.get(index?)?.parse().ok()).collect()
    };
    let latencies = ["avg", "p50", "p95", "p99"]
        .map(|name| column(&format!("{name}_latency_ms")).into_iter().reduce(f64::max));
    let rates = Some(column("rps")).filter(|rates| !rates.is_empty())?;
    let rate = rates.len() as f64 / rates.iter().map(|rate| rate.recip()).sum::<f64>();
    Some(Reading::new(&latencies, rate, Errors::default()))
}
