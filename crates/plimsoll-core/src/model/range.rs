//! What was measured of each input, and what lies outside it.

use std::collections::BTreeSet;
use std::fmt;

use plimsoll_learn::stats;
use serde::Serialize;

use super::caveat::Caveat;
use super::{Runs, Status};
use crate::Value;

const MAX_CATEGORIES_SHOWN: usize = 8;
/// A value this share outside a range is on its edge, after a change of unit.
const ROUNDING: f64 = 1e-9;

/// An input, with its values in the successful runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct InputRange {
    /// The input's name.
    pub name: String,
    /// Its values.
    #[serde(flatten)]
    pub measured: Measured,
}

/// The values of an input.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Measured {
    /// A quantity.
    Numbers {
        /// The least.
        low: f64,
        /// The greatest.
        high: f64,
    },
    /// A category.
    Categories {
        /// Each of its names.
        categories: BTreeSet<String>,
    },
}

impl Measured {
    /// Whether a value is among or between those measured.
    pub fn holds(&self, value: &Value) -> bool {
        match self {
            Self::Numbers { low, high } => {
                let edges = low - ROUNDING * low.abs()..=high + ROUNDING * high.abs();
                value.number().is_some_and(|number| edges.contains(&number))
            }
            Self::Categories { categories } => categories.contains(&value.to_string()),
        }
    }

    /// Whether there is only one value.
    pub fn is_constant(&self) -> bool {
        match self {
            Self::Numbers { low, high } => low == high,
            Self::Categories { categories } => categories.len() == 1,
        }
    }
}

impl fmt::Display for Measured {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.is_constant() { "only " } else { "" })?;
        match self {
            Self::Numbers { low, .. } if self.is_constant() => write!(out, "{low}"),
            Self::Numbers { low, high } => write!(out, "{low} to {high}"),
            Self::Categories { categories } => {
                let shown: Vec<&str> =
                    categories.iter().take(MAX_CATEGORIES_SHOWN).map(String::as_str).collect();
                match categories.len() - shown.len() {
                    0 => write!(out, "{}", shown.join(", ")),
                    more => write!(out, "{} and {more} more", shown.join(", ")),
                }
            }
        }
    }
}

impl Runs {
    /// What the successful runs cover of each input.
    pub fn ranges(&self) -> Vec<InputRange> {
        let range = |(input, name): (usize, &String)| {
            let values = self
                .rows
                .iter()
                .filter(|run| run.status == Status::Ok)
                .filter_map(|run| run.inputs.get(input));
            let measured = match values.clone().map(Value::number).collect::<Option<Vec<f64>>>() {
                Some(numbers) => {
                    let (low, high) = stats::range(&numbers);
                    Measured::Numbers { low, high }
                }
                None => Measured::Categories { categories: values.map(ToString::to_string).collect() },
            };
            InputRange { name: name.clone(), measured }
        };
        self.inputs.iter().enumerate().map(range).collect()
    }
}

/// A caveat for each input that some of the points take outside its range.
pub(super) fn extrapolations(ranges: &[InputRange], points: &[Vec<Value>]) -> Vec<Caveat> {
    let caveat = |(input, InputRange { name, measured }): (usize, &InputRange)| {
        let mut outside =
            points.iter().filter_map(|point| point.get(input)).filter(|value| !measured.holds(value));
        let value = outside.next()?.to_string();
        let also = match outside.count() {
            0 => String::new(),
            more => format!(" (with {more} more of the points)"),
        };
        Some(Caveat::Extrapolation { input: name.clone(), value, also, measured: measured.to_string() })
    };
    ranges.iter().enumerate().filter_map(caveat).collect()
}
