//! Readers of the load generators that offer a set rate.

use std::path::Path;

use plimsoll_core::experiment::Generator;
use regex::bytes::Regex;

use super::reading::{Errors, Reading, last_document_with, number, percentile};

/// A generator that sent under this share of its rate did not offer it.
const SENT: f64 = 0.95;

pub(super) fn hey(text: &[u8]) -> Option<Reading> {
    let split = memchr::memmem::find(text, b"Error distribution:").unwrap_or(text.len());
    let counts = |text: &[u8], pattern: &str| -> Option<Vec<(f64, f64)>> {
        let parse = |digits: &[u8]| str::from_utf8(digits).ok()?.parse().ok();
        let pattern = Regex::new(pattern).ok()?;
        pattern
            .captures_iter(text)
            .map(|found| Some((parse(&found[1])?, parse(&found[2]).unwrap_or(0.0))))
            .collect()
    };
    let answers = counts(&text[..split], r"(?m)^\s*\[(\d+)\]\s+(\d+) responses")?;
    let broken: f64 = counts(&text[split..], r"(?m)^\s*\[(\d+)\]()")?.iter().map(|(count, _)| count).sum();
    let answered: f64 = answers.iter().map(|(_, count)| count).sum();
    let good: f64 = answers.iter().filter(|(status, _)| *status < 400.0).map(|(_, count)| count).sum();
    // Later versions double the percent sign. With few answers, the highest percentiles are left out.
    let latencies = ["Average:", "50%+ in", "95%+ in", "99%+ in"]
        .map(|label| Some(1e3 * number(text, &format!(r"{label}\s+([\d.]+) secs"))?));
    let slowest = number(text, r"Slowest:\s+([\d.]+) secs").map(|seconds| 1e3 * seconds);
    let latencies = latencies.map(|latency| latency.or(slowest).filter(|_| answered > 0.0));
    // Its own rate counts errors, and all requests even where it keeps only a million of their results.
    let errors = Errors::among(answered - good + broken, answered + broken);
    let rate = number(text, r"Requests/sec:\s+([\d.]+)")? * (1.0 - errors.share);
    Some(Reading::new(&latencies, rate, errors))
}

/// `offered` is the rate that it was asked for.
pub(super) fn vegeta(text: &[u8], offered: Option<f64>) -> Option<Reading> {
    let report = last_document_with(text, "latencies")?;
    let latencies =
        ["mean", "50th", "95th", "99th"].map(|name| Some(report["latencies"][name].as_f64()? / 1e6));
    let requests = report["requests"].as_f64()?;
    let errors = Errors::among((requests * (1.0 - report["success"].as_f64()?)).round(), requests);
    let is_short = offered.zip(report["rate"].as_f64()).is_some_and(|(offered, sent)| sent < SENT * offered);
    let generator = if is_short { Generator::Short } else { Generator::Sound };
    Some(Reading { generator, ..Reading::new(&latencies, report["throughput"].as_f64()?, errors) })
}

/// The flags that make pgbench log each transaction in `folder`. Its summary has no percentiles.
pub(crate) fn pgbench_log_flags(folder: &Path) -> [String; 2] {
    ["--log".into(), format!("--log-prefix={}", folder.join("log").display())]
}

/// The 50th, 95th and 99th percentiles of those logs, in milliseconds.
///
/// The third field of a line is its microseconds, which under `--rate` count from when it was due.
pub(super) fn pgbench_percentiles(folder: Option<&Path>) -> [Option<f64>; 3] {
    let files = folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let mut latencies = Vec::new();
    for log in files.filter_map(|file| std::fs::read_to_string(file.path()).ok()) {
        latencies.extend(log.lines().filter_map(|line| line.split(' ').nth(2)?.parse::<f64>().ok()));
    }
    [0.5, 0.95, 0.99].map(|share| Some(percentile(&mut latencies, share)? / 1e3))
}
