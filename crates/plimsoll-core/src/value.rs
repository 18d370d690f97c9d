//! One input's value.

use std::fmt;

use serde::{Serialize, Serializer};

/// The value of one input of a run.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// A quantity, in the unit that the input's name gives.
    Number(f64),
    /// A category.
    Text(String),
}

impl Value {
    /// The quantity, unless this is a category.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

impl Serialize for Value {
    /// Whole numbers are written with no fraction, so that `320` can be pasted into a limit.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Number(number) if f64::from(number as i32) == number => {
                serializer.serialize_i32(number as i32)
            }
            Self::Number(number) => serializer.serialize_f64(number),
            Self::Text(ref text) => serializer.serialize_str(text),
        }
    }
}
