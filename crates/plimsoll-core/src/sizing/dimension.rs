//! What a question allows for one input of the model.

use plimsoll_learn::stats;

use super::{Axis, Question, SizingError};
use crate::Value;
use crate::model::{HARDWARE, Runs, Status};
use crate::units::{Resource, Unit, readable, tidy};

/// One input of the model, as the question sees it.
#[derive(Debug, Clone)]
pub(crate) struct Dimension {
    /// The name in answers. It is the question's, which may be in another unit than the model's.
    pub(crate) name: String,
    /// Model units per unit of `name`.
    pub(super) factor: f64,
    pub(crate) resource: Option<Resource>,
    /// The allowed values, in the unit of `name`.
    pub(crate) values: Vec<Value>,
    /// The range of the runs that worked, in the unit of `name`. `None` for a category.
    pub(crate) measured: Option<(f64, f64)>,
    pub(super) origin: Origin,
}

/// Where a dimension's values come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Given,
    Varied,
    /// The measured range of a resource that the question does not name.
    Measured,
    /// The one value of anything else.
    Constant,
}

/// The model's input that `name` means, and the model's units per unit of `name`.
pub(super) fn resolve(inputs: &[String], name: &str) -> Result<(usize, f64), SizingError> {
    if let Some(exact) = inputs.iter().position(|input| input == name) {
        return Ok((exact, 1.0));
    }
    let convertible = |(index, input): (usize, &String)| {
        Resource::of_name(name).filter(|resource| Resource::of_name(input) == Some(*resource))?;
        Some((index, Unit::of_name(name)?.convert(1.0, Unit::of_name(input)?)?))
    };
    match inputs.iter().enumerate().filter_map(convertible).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ => Err(SizingError::Unknown { kind: "input", name: name.to_owned(), known: inputs.to_vec() }),
    }
}

/// A dimension for each of the runs' inputs, in their order.
pub(super) fn dimensions(question: &Question, runs: &Runs) -> Result<Vec<Dimension>, SizingError> {
    let given = question
        .given
        .iter()
        .map(|setting| (&setting.name, std::slice::from_ref(&setting.value), Origin::Given));
    let varied = question.vary.iter().map(|axis| (&axis.name, axis.values.as_slice(), Origin::Varied));
    let mut named: Vec<Option<Dimension>> = vec![None; runs.inputs.len()];
    for (name, values, origin) in given.chain(varied) {
        let (input, factor) = resolve(&runs.inputs, name)?;
        let mut dimension = Dimension::measured(runs, input, name, factor);
        if !values.is_empty() {
            dimension.values = values.iter().map(|value| dimension.admit(value)).collect::<Result<_, _>>()?;
        }
        if named[input].replace(Dimension { origin, ..dimension }).is_some() {
            return Err(SizingError::SetTwice(name.clone()));
        }
    }
    if let Some((input, kind)) = question.hardware.as_ref().and_then(|wanted| runs.input_of_hardware(wanted))
    {
        let measured = Dimension::measured(runs, input, &runs.inputs[input], 1.0);
        let values = vec![measured.admit(&Value::Text(kind))?];
        named[input].get_or_insert(Dimension { values, origin: Origin::Given, ..measured });
    }
    let by_default = |input: usize| {
        let dimension = Dimension::measured(runs, input, &runs.inputs[input], 1.0);
        match dimension.resource {
            Some(_) => Ok(dimension),
            None if dimension.values.len() == 1 => Ok(Dimension { origin: Origin::Constant, ..dimension }),
            None if dimension.name == HARDWARE => {
                Err(SizingError::SeveralKindsOfHardware(dimension.show_values()))
            }
            None => Err(SizingError::Unsettled { measured: dimension.show_values(), name: dimension.name }),
        }
    };
    named
        .into_iter()
        .enumerate()
        .map(|(input, dimension)| dimension.map_or_else(|| by_default(input), Ok))
        .collect()
}

impl Dimension {
    fn measured(runs: &Runs, input: usize, name: &str, factor: f64) -> Self {
        let any_worked = runs.rows.iter().any(|run| run.status == Status::Ok);
        let seen = || {
            runs.rows
                .iter()
                .filter(|run| run.status == Status::Ok || !any_worked)
                .map(|run| &run.inputs[input])
        };
        let mut numbers = stats::sorted(
            &seen().filter_map(Value::number).map(|number| tidy(number / factor)).collect::<Vec<_>>(),
        );
        numbers.dedup();
        let measured = numbers.first().copied().zip(numbers.last().copied());
        let values = match measured {
            // What a node holds comes in the few shapes that are sold.
            Some(_) if runs.inputs[input].ends_with("_per_node") => {
                numbers.into_iter().map(Value::Number).collect()
            }
            Some((low, high)) => Axis::spanning(name, low, high).values,
            None => seen()
                .map(Value::to_string)
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .map(Value::Text)
                .collect(),
        };
        let resource = Resource::of_name(name).filter(|_| measured.is_some());
        Self { name: name.to_owned(), factor, resource, values, measured, origin: Origin::Measured }
    }

    /// `value` as this input takes it.
    pub(super) fn admit(&self, value: &Value) -> Result<Value, SizingError> {
        let text = Value::Text(value.to_string());
        match (self.measured, value) {
            (Some(_), Value::Number(_)) => Ok(value.clone()),
            (None, _) if self.values.contains(&text) => Ok(text),
            _ => Err(SizingError::BadValue {
                name: self.name.clone(),
                value: value.to_string(),
                measured: self.show_values(),
            }),
        }
    }

    /// Whether the answer's allocation holds it.
    pub(super) fn is_chosen(&self) -> bool {
        matches!(self.origin, Origin::Varied | Origin::Measured)
    }

    pub(super) fn to_model(&self, value: &Value) -> Value {
        match value {
            Value::Number(number) if self.factor != 1.0 => Value::Number(tidy(number * self.factor)),
            other => other.clone(),
        }
    }

    pub(super) fn show_values(&self) -> String {
        match &self.values[..] {
            [Value::Number(low), .., Value::Number(high)] => {
                format!("{} to {}", readable(*low), readable(*high))
            }
            values => values.iter().map(Value::to_string).collect::<Vec<_>>().join(", "),
        }
    }
}
