//! The values that an input may take.

use std::str::FromStr;

use crate::Value;
use crate::units::{Dimension, ParseError, Quantity, Resource, Unit, canonical_name, round_values, tidy};

/// The most sizes that one question may choose among.
pub const MAX_CANDIDATES: usize = 200_000;

/// An input and its allowed values, written `NAME=LOW:HIGH[:STEP]`, `NAME=A,B,C` or just `NAME`.
#[derive(Debug, Clone, PartialEq)]
pub struct Axis {
    /// The input's canonical name.
    pub name: String,
    /// Numbers in ascending order, or categories. Empty when only the name was given.
    pub values: Vec<Value>,
}

/// An input and one value, written `NAME=VALUE`.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    /// The input's canonical name.
    pub name: String,
    /// Its value.
    pub value: Value,
}

impl Axis {
    /// Some twenty round values from `low` to `high`. Counts stay whole.
    pub fn spanning(name: &str, low: f64, high: f64) -> Self {
        let is_bytes = Unit::of_name(name).is_some_and(|unit| unit.dimension == Dimension::Bytes);
        let is_divisible = Unit::of_name(name).is_some() || Resource::of_name(name) == Some(Resource::Cpu);
        let mut values = round_values(low, high, is_bytes);
        if !is_divisible && low >= 1.0 && low.fract() == 0.0 && high.fract() == 0.0 {
            values.iter_mut().for_each(|value| *value = value.round());
            values.dedup();
        }
        Self { name: name.to_owned(), values: values.into_iter().map(Value::Number).collect() }
    }

    fn range(name: &str, ends: &[f64]) -> Result<Self, String> {
        match *ends {
            [low, high, ..] if low > high => Err("the low end is above the high end".into()),
            [low, high] => Ok(Self::spanning(name, low, high)),
            [_, _, step] if step <= 0.0 => Err("the step must be above zero".into()),
            [low, high, step] => {
                let steps = tidy((high - low) / step).floor();
                if steps >= MAX_CANDIDATES as f64 {
                    return Err(format!("that is over {MAX_CANDIDATES} values; take a larger step"));
                }
                let values = (0..=steps as usize).map(|index| Value::Number(tidy(low + index as f64 * step)));
                Ok(Self { name: name.to_owned(), values: values.collect() })
            }
            _ => Err("write LOW:HIGH or LOW:HIGH:STEP".into()),
        }
    }

    fn list(name: String, items: &[&str]) -> Result<Self, String> {
        let mut values = Vec::new();
        if items.iter().all(|item| item.parse::<Quantity>().is_ok()) || is_measured(&name) {
            let mut numbers = amounts(&name, items)?;
            numbers.sort_by(f64::total_cmp);
            values.extend(numbers.into_iter().map(Value::Number));
        } else if items.contains(&"") {
            return Err("a value is empty".into());
        } else {
            values.extend(items.iter().map(|item| Value::Text((*item).to_owned())));
        }
        values.dedup();
        Ok(Self { name, values })
    }
}

fn is_measured(name: &str) -> bool {
    Unit::of_name(name).is_some() || Resource::of_name(name).is_some()
}

/// The name that results use: `memory` is short for `memory_mib`, and `heap=1Gi` for `heap_mib=1024`.
pub(super) fn full_name(written: &str, items: &[&str]) -> String {
    let name = canonical_name(written);
    let in_bytes =
        |item: &&str| item.parse::<Quantity>().is_ok_and(|item| item.dimension() == Some(Dimension::Bytes));
    if name == "memory" || name == "mem" {
        "memory_mib".to_owned()
    } else if Unit::of_name(&name).is_none() && !name.ends_with("bps") && items.iter().any(in_bytes) {
        name + "_mib"
    } else {
        name
    }
}

fn amounts(name: &str, items: &[&str]) -> Result<Vec<f64>, String> {
    let unit = if name.ends_with("bps") { Some(Unit::BYTES) } else { Unit::of_name(name) };
    let amount = |item: &&str| {
        let quantity: Quantity = item.parse().map_err(|error: ParseError| error.0)?;
        let amount =
            quantity.amount(unit).ok_or_else(|| format!("the unit of {item:?} does not suit {name}"))?;
        match Resource::of_name(name) {
            Some(_) if amount < 0.0 => Err(format!("{name} cannot be negative")),
            // Docker's 512m is mebibytes, and Kubernetes' is half a byte.
            Some(Resource::Memory) if item.ends_with('m') && quantity.number < 1e6 => {
                Err(format!("{item:?} is thousandths of a byte; write {}Mi", quantity.number))
            }
            _ => Ok(amount),
        }
    };
    items.iter().map(amount).collect()
}

impl FromStr for Axis {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (written, values) =
            text.split_once('=').map_or((text, None), |(name, values)| (name, Some(values)));
        let is_range = values.is_some_and(|values| values.contains(':') && !values.contains(','));
        let items: Vec<&str> = values
            .iter()
            .flat_map(|values| values.split(if is_range { ':' } else { ',' }))
            .map(str::trim)
            .collect();
        let name = full_name(written, &items);
        let axis = if name.is_empty() {
            Err("write NAME=LOW:HIGH[:STEP] or NAME=A,B,C".into())
        } else if is_range {
            amounts(&name, &items).and_then(|ends| Self::range(&name, &ends))
        } else {
            Self::list(name, &items)
        };
        axis.map_err(|problem| ParseError(format!("in {text:?}, {problem}")))
    }
}

impl Setting {
    /// Reads `NAME=VALUE,NAME=VALUE`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, ParseError> {
        text.split(',').map(str::parse).collect()
    }
}

impl FromStr for Setting {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let malformed = || ParseError(format!("{text:?} is not NAME=VALUE"));
        let (written, item) =
            text.split_once('=').filter(|pair| !pair.0.trim().is_empty()).ok_or_else(malformed)?;
        let items = [item.trim()];
        let axis = Axis::list(full_name(written, &items), &items);
        let Axis { name, mut values } =
            axis.map_err(|problem| ParseError(format!("in {text:?}, {problem}")))?;
        Ok(Self { name, value: values.pop().ok_or_else(malformed)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        let axis: Axis = text.parse().unwrap();
        let values: Vec<String> = axis.values.iter().map(Value::to_string).collect();
        format!("{}={}", axis.name, values.join(","))
    }

    #[test]
    fn steps_are_exact_decimals() {
        assert_eq!(shown("cpu=0.1:0.7:0.1"), "cpu=0.1,0.2,0.3,0.4,0.5,0.6,0.7");
    }

    #[test]
    fn short_forms_are_spelled_out() {
        assert_eq!(shown("memory=2Gi,512Mi"), "memory_mib=512,2048");
        assert_eq!(shown("heap=1Gi"), "heap_mib=1024");
        assert_eq!(shown("threads=1:4"), "threads=1,2,3,4");
        assert_eq!(shown("family=c5, m5"), "family=c5,m5");
        assert_eq!(shown("Family"), "family=");
    }

    #[test]
    fn malformed_axes_are_refused() {
        for text in [
            "cpu=2:1",
            "cpu=1:2:0",
            "cpu=0:1:1e-9",
            "cpu=a,b",
            "cpu=",
            "=1",
            "cpu=-1",
            "memory=512m",
            "cpu=1Gi",
        ] {
            assert!(text.parse::<Axis>().is_err(), "{text}");
        }
    }
}
