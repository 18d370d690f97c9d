//! Measurements of a workload.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::ModelError;
use crate::Value;

/// The input that tells kinds of hardware apart, in runs from several.
pub const HARDWARE: &str = "hardware";
/// The column in which `profile` records the cores that a run used.
pub const CPU_USED: &str = "run_cpu_used";

/// A measurement table, with its columns sorted into inputs and metrics.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Runs {
    /// The canonical names of what was set.
    pub inputs: Vec<String>,
    /// The canonical names of what was measured.
    pub metrics: Vec<String>,
    /// The runs, in the order in which they were recorded.
    pub rows: Vec<Run>,
    /// What they ran on, if recorded.
    pub hardware: Option<String>,
}

/// One run.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    /// A value for each of [`Runs::inputs`]. A failed run has empty text for one that it never got to measure.
    pub inputs: Vec<Value>,
    /// A value for each of [`Runs::metrics`], where the run gave one.
    pub metrics: Vec<Option<f64>>,
    /// How it ended.
    pub status: Status,
    /// The cores that it used, if the table has [`CPU_USED`].
    pub cpu_used: Option<f64>,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// It finished.
    Ok,
    /// It ran out of memory.
    Oom,
    /// It did not finish, or did not become ready, in time.
    Timeout,
    /// It failed in some other way.
    Failed,
}

impl Runs {
    /// Adds later runs of the same inputs. Their metrics are matched by name, and their hardware becomes the whole's.
    pub fn append(&mut self, later: &Self) -> Result<(), ModelError> {
        self.require_inputs_of(later)?;
        let position = |name: &String| later.metrics.iter().position(|other| other == name);
        let columns: Vec<Option<usize>> = self.metrics.iter().map(position).collect();
        for run in &later.rows {
            let metrics = columns.iter().map(|&column| *run.metrics.get(column?)?).collect();
            self.rows.push(Run { metrics, ..run.clone() });
        }
        self.hardware = later.hardware.clone().or(self.hardware.take());
        Ok(())
    }

    /// The input that tells the hardware `wanted` from other kinds, and what it calls that kind.
    ///
    /// Any category may name it in full. Among the kinds of [`HARDWARE`], a part of just one name will do.
    pub fn input_of_hardware(&self, wanted: &str) -> Option<(usize, String)> {
        let wanted = wanted.trim().to_lowercase();
        let named = self.inputs.iter().position(|name| name == HARDWARE);
        let among = |input: usize| {
            let values = self.rows.iter().map(|run| &run.inputs[input]);
            let kinds: BTreeSet<String> =
                values.filter(|value| value.number().is_none()).map(Value::to_string).collect();
            let partly: Vec<&String> =
                kinds.iter().filter(|kind| kind.to_lowercase().contains(&wanted)).collect();
            let exact = partly.iter().find(|kind| kind.to_lowercase() == wanted);
            let only = partly.first().filter(|_| partly.len() == 1 && named == Some(input));
            exact.or(only).filter(|_| kinds.len() > 1).map(|kind| (input, (*kind).clone()))
        };
        named.into_iter().chain(0..self.inputs.len()).find_map(among)
    }

    /// The least that a prediction of `metric` may be: a rate or a time that was never negative will not become so.
    pub(crate) fn floor_of(&self, metric: &str) -> f64 {
        let column = self.metrics.iter().position(|name| name == metric);
        let mut measured = self.rows.iter().filter_map(|run| *run.metrics.get(column?)?);
        if measured.all(|value| value >= 0.0) { 0.0 } else { f64::MIN }
    }

    pub(super) fn require_inputs_of(&self, other: &Self) -> Result<(), ModelError> {
        if self.inputs == other.inputs && other.rows.iter().all(|run| run.inputs.len() == self.inputs.len()) {
            return Ok(());
        }
        Err(ModelError::OtherInputs(self.inputs.clone()))
    }
}

/// A point in words, as in `cpu=0.5 memory_mib=256`.
pub(super) fn describe(inputs: &[String], point: &[Value]) -> String {
    inputs.iter().zip(point).map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}
