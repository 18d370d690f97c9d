//! What a load generator found, and ways to pick it out of text.

use plimsoll_core::experiment::Generator;
use regex::bytes::Regex;
use serde_json::Value;

use super::documents;

/// The requests that failed in a run.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Errors {
    pub(crate) count: f64,
    /// Of all that were tried.
    pub(crate) share: f64,
}

impl Errors {
    pub(crate) fn among(count: f64, tried: f64) -> Self {
        Self { count, share: if count > 0.0 { (count / tried).min(1.0) } else { 0.0 } }
    }
}

/// The figures of one run.
#[derive(Debug, Clone)]
pub(crate) struct Reading {
    /// One for each of the generator's metrics, where it gave one.
    pub(crate) values: Vec<Option<f64>>,
    pub(crate) errors: Errors,
    pub(crate) generator: Generator,
}

impl Reading {
    /// `rate` is of successes, and comes after the other figures.
    pub(super) fn new(others: &[Option<f64>], rate: f64, errors: Errors) -> Self {
        let values = others.iter().copied().chain([Some(rate)]);
        let values = values.map(|value| value.filter(|value| value.is_finite())).collect();
        Self { values, errors, generator: Generator::Sound }
    }
}

/// The least value with `share` of them at or below it.
pub(crate) fn percentile(values: &mut [f64], share: f64) -> Option<f64> {
    let rank = ((share * values.len() as f64).ceil() as usize).checked_sub(1)?;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// The groups of the first line that `pattern` matches from its start, indentation aside.
pub(super) fn groups<'a>(text: &'a [u8], pattern: &str) -> Option<Vec<&'a str>> {
    let found = Regex::new(&format!(r"(?m)^[ \t]*{pattern}")).ok()?.captures(text)?;
    found.iter().skip(1).flatten().map(|group| str::from_utf8(group.as_bytes()).ok()).collect()
}

pub(super) fn number(text: &[u8], pattern: &str) -> Option<f64> {
    groups(text, pattern)?.first()?.parse().ok()
}

pub(super) fn last_document_with(text: &[u8], key: &str) -> Option<Value> {
    documents(text).into_iter().rfind(|document| document.get(key).is_some())
}
