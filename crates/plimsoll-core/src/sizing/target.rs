//! What a size must achieve.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::model::Estimate;
use crate::units::{Dimension, ParseError, Quantity, Unit, canonical_name};

/// Which side of its value a target allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// More is better, as for throughput.
    AtLeast,
    /// Less is better, as for latency.
    AtMost,
}

/// A bound on one metric, written `ops_per_s>=5000` or `p99_ms<=20`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Target {
    /// The metric's canonical name.
    pub metric: String,
    /// The side that is allowed.
    pub bound: Bound,
    /// The limit, in the metric's unit.
    pub value: f64,
}

impl Target {
    /// Whether a measured value is good enough.
    pub fn is_met_by(&self, measured: f64) -> bool {
        match self.bound {
            Bound::AtLeast => measured >= self.value,
            Bound::AtMost => measured <= self.value,
        }
    }

    /// The chance that one run is good enough.
    pub(super) fn run_chance(&self, estimate: &Estimate) -> f64 {
        let below = estimate.run_chance_below(self.value);
        if self.bound == Bound::AtMost { below } else { 1.0 - below }
    }

    /// The chance that the typical run is good enough.
    pub fn chance(&self, estimate: &Estimate) -> f64 {
        let below = estimate.typical_chance_below(self.value);
        match self.bound {
            Bound::AtLeast => 1.0 - below,
            Bound::AtMost => below,
        }
    }
}

impl FromStr for Target {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let malformed = || {
            ParseError(format!(
                "{text:?} is not a target: write 'ops_per_s>=5000' or 'p99_ms<=20', in quotes so that the shell leaves > and < alone"
            ))
        };
        let (name, rest) = text.split_once(['<', '>']).ok_or_else(malformed)?;
        let bound = if text[name.len()..].starts_with('>') { Bound::AtLeast } else { Bound::AtMost };
        let quantity: Quantity = rest.strip_prefix('=').unwrap_or(rest).parse().map_err(|_| malformed())?;
        let mut metric = canonical_name(name);
        // A column with its unit in the cells is named for that unit, so `elapsed<=30min` is about `elapsed_s`.
        if !metric.is_empty() && Unit::is_lacking_in(&metric) {
            metric += match quantity.dimension() {
                Some(Dimension::Seconds) => "_s",
                Some(Dimension::Bytes) => "_mib",
                Some(Dimension::Cores) | None => "",
            };
        }
        match quantity.amount(Unit::of_name(&metric)) {
            Some(value) if !metric.is_empty() && !name.contains('=') => Ok(Self { metric, bound, value }),
            Some(_) => Err(malformed()),
            None => {
                Err(ParseError(format!("the unit in {text:?} does not suit {metric}: give a plain number")))
            }
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.bound == Bound::AtLeast { ">=" } else { "<=" };
        write!(out, "{}{sign}{}", self.metric, self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_are_read_as_people_type_them() {
        for (text, clean) in [("Ops/s >= 5k", "ops_per_s>=5000"), ("p99_ms<0.2s", "p99_ms<=200")] {
            assert_eq!(text.parse::<Target>().unwrap().to_string(), clean);
        }
        for text in ["ops_per_s", "ops_per_s=5", ">=5", "ops=>5", "ops>=fast", "ops>=nan", "p99_ms<=1Gi"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
