//! Metrics from what a command prints.

mod fio;
mod json;
mod open_loop;
mod reading;
mod tools;

pub(crate) use json::documents;
pub(crate) use open_loop::pgbench_log_flags;
use plimsoll_core::units::{Quantity, Unit, canonical_name};
pub(crate) use reading::{Errors, Reading, percentile};
use regex::bytes::{Regex, RegexBuilder};
use serde::Serialize;
pub use tools::Tool;

use super::error::{Result, UsageError, fail};
use super::output::{Output, escaped};

/// One metric to take from a command's output, written `NAME=WHERE` or `NAME:UNIT=WHERE`.
#[derive(Debug, Clone, Serialize)]
pub struct Capture {
    /// The metric's canonical name.
    pub name: String,
    /// The unit of a bare number in the output, if it is not the name's.
    printed_unit: Option<Unit>,
    written: String,
    #[serde(skip)]
    source: Source,
}

#[derive(Debug, Clone)]
enum Source {
    Pattern(Regex),
    JsonPointer(String),
}

impl Capture {
    /// Reads `NAME=REGEX`. The value is the first group of the last match, or the whole match.
    pub fn from_regex(text: &str) -> Result<Self> {
        Self::new(text, "NAME=REGEX", |pattern| {
            let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
            Ok(Source::Pattern(regex.map_err(UsageError::Regex)?))
        })
    }

    /// Reads `NAME=PATH`, a path into the last JSON document that has it.
    pub fn from_json_path(text: &str) -> Result<Self> {
        Self::new(text, "NAME=PATH", |path| match json::pointer(path) {
            Some(pointer) => Ok(Source::JsonPointer(pointer)),
            None => fail!(UsageError::JsonPath(path.into())),
        })
    }

    fn new(text: &str, form: &'static str, source: impl FnOnce(&str) -> Result<Source>) -> Result<Self> {
        let (label, written) = text.split_once('=').unwrap_or_default();
        let (name, word) = label.split_once(':').map_or((label, None), |(name, word)| (name, Some(word)));
        let name = canonical_name(name);
        if name.is_empty() || written.is_empty() {
            fail!(UsageError::CaptureForm(form));
        }
        let printed_unit = word.and_then(|word| Unit::of_word(&word.to_lowercase()));
        let converts =
            printed_unit.zip(Unit::of_name(&name)).is_some_and(|(from, to)| from.dimension == to.dimension);
        if let Some(word) = word.filter(|_| !converts) {
            fail!(UsageError::CaptureUnit { word: word.into(), name });
        }
        Ok(Self { name, printed_unit, written: written.to_owned(), source: source(written)? })
    }

    /// The metric in the unit of its name, or why there is none. Standard output is searched first.
    pub(crate) fn read(&self, output: &Output) -> std::result::Result<f64, String> {
        let name = &self.name;
        let text = (self.find(&output.stdout).or_else(|| self.find(&output.stderr)))
            .ok_or_else(|| format!("no {name} was found in the output"))?;
        let unit = Unit::of_name(name);
        let amount = text.parse::<Quantity>().ok().and_then(|quantity| match self.printed_unit {
            Some(printed) if quantity.is_bare() => printed.convert(quantity.number, unit?),
            _ => quantity.amount(unit),
        });
        let shown: String = text.chars().take(40).collect();
        amount.filter(|amount| amount.is_finite()).ok_or_else(|| {
            format!(
                "the output has {shown:?} for {name}, which is not a plain number or one with a fitting unit"
            )
        })
    }

    fn find(&self, output: &[u8]) -> Option<String> {
        match &self.source {
            Source::Pattern(regex) => {
                let last = regex.captures_iter(output).last()?;
                Some(escaped(last.iter().skip(1).flatten().next().or(last.get(0))?.as_bytes()))
            }
            Source::JsonPointer(pointer) => documents(output).iter().rev().find_map(|document| {
                let value = document.pointer(pointer)?;
                Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(capture: Result<Capture>, stdout: &str) -> Option<f64> {
        capture.unwrap().read(&Output { stdout: stdout.into(), stderr: "late: 7\n".into() }).ok()
    }

    #[test]
    fn the_last_match_is_taken_in_the_unit_of_the_name() {
        for (capture, printed, expected) in [
            (r"rate=^rate: (\S+)$", "rate: 1\r\nrate: 2.5k\r\n", Some(2500.0)),
            (r"p99_ms=p99 (\S+)", "p99 850us", Some(0.85)),
            (r"p99_ms:s=p99 (\S+)", "p99 0.25", Some(250.0)),
            (r"late=late: (\d+)", "", Some(7.0)),
            (r"count=\d+", "did 12", Some(12.0)),
            (r"rate=rate (\S+)", "rate 1,234", None),
            (r"rate=rate (\S+)", "rate NaN", None),
            (r"p99_ms=p99 (\S+)", "p99 3MiB", None),
        ] {
            assert_eq!(read(Capture::from_regex(capture), printed), expected, "{capture} in {printed}");
        }
    }

    #[test]
    fn json_values_may_be_numbers_or_text() {
        let printed = "warming up\n{\"p\": {\"99.9\": 2000000}, \"mean\": \"1.5s\", \"none\": null}\n{}\n";
        assert_eq!(read(Capture::from_json_path(r#"tail_ms:ns=p["99.9"]"#), printed), Some(2.0));
        assert_eq!(read(Capture::from_json_path("mean_ms=.mean"), printed), Some(1500.0));
        assert_eq!(read(Capture::from_json_path("none=none"), printed), None);
    }

    #[test]
    fn malformed_captures_are_refused() {
        for text in ["rate", "=x", "rate=", "rate=(", "rate:ms=x", "p99_ms:mib=x"] {
            assert!(Capture::from_regex(text).is_err(), "{text}");
        }
    }
}
