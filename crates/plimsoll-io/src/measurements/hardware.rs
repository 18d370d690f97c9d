//! Keeping runs from different kinds of hardware apart.

use std::collections::BTreeSet;

use plimsoll_core::Value;
use plimsoll_core::model::{HARDWARE, Runs};

use super::Table;
use super::caveat::{Caveat, MIXED_HARDWARE};
use super::words::Words;
use crate::FileError;
use crate::table::TableReader;

/// The kind of a run that names none, in a table where others do.
const UNRECORDED: &str = "unrecorded";

/// The column that says what each run was made on.
pub(super) fn column(reader: &TableReader) -> Option<usize> {
    let names = "hw cpumodel cputype cpuname cpuplatform processor processormodel arch architecture";
    let other = || reader.columns().iter().position(|of| !of.is_numeric && Words::of(&of.label).is(names));
    reader.find(HARDWARE).or_else(other)
}

/// Makes the hardware an input, with a kind for each run.
pub(super) fn add_input(runs: &mut Runs, kinds: impl Iterator<Item = String>) {
    runs.inputs.push(HARDWARE.to_owned());
    for (run, kind) in runs.rows.iter_mut().zip(kinds) {
        run.inputs.push(Value::Text(if kind.is_empty() { UNRECORDED.to_owned() } else { kind }));
    }
}

fn kinds(runs: &Runs, input: usize) -> Vec<String> {
    let kinds: BTreeSet<String> = runs.rows.iter().map(|run| run.inputs[input].to_string()).collect();
    kinds.into_iter().collect()
}

impl Table {
    fn hardware_input(&self) -> Option<usize> {
        self.runs.inputs.iter().position(|name| name == HARDWARE)
    }

    /// Keeps only the runs that were made on `wanted`, where there are several kinds. `file` is what errors call it.
    pub fn select_hardware(&mut self, wanted: &str, file: &str) -> Result<(), FileError> {
        let Some((input, kind)) = self.runs.input_of_hardware(wanted) else {
            let kinds = self.hardware_input().map(|input| kinds(&self.runs, input)).unwrap_or_default();
            if kinds.len() < 2 {
                return Ok(());
            }
            let kinds = kinds.join(", ");
            return Err(FileError::new(
                file,
                format!(
                    "{wanted:?} is not one of its kinds of hardware, which are {kinds}; name one with --hardware"
                ),
            ));
        };
        self.runs.rows.retain(|run| run.inputs[input].to_string() == kind);
        self.runs.hardware = Some(kind);
        if self.hardware_input() == Some(input) {
            self.runs.inputs.remove(input);
            self.runs.rows.iter_mut().for_each(|run| drop(run.inputs.remove(input)));
            self.warnings.retain(|warning| warning.code != MIXED_HARDWARE);
        }
        Ok(())
    }

    /// As [`Self::select_hardware`], and where there is nothing to select, records that the runs were made on `name`.
    pub fn set_hardware(&mut self, name: String, file: &str) -> Result<(), FileError> {
        if self.runs.input_of_hardware(&name).is_none() {
            self.runs.hardware = Some(name.clone());
        }
        self.select_hardware(&name, file)
    }

    /// Refuses runs from several kinds of hardware, unless `known` tells kinds apart too.
    pub fn require_hardware_like(&self, known: &Runs, file: &str) -> Result<(), FileError> {
        let Some(input) = self.hardware_input().filter(|_| self.runs.inputs != known.inputs) else {
            return Ok(());
        };
        let kinds = kinds(&self.runs, input).join(", ");
        Err(FileError::new(
            file,
            format!("has runs from several kinds of hardware ({kinds}); keep one kind's rows"),
        ))
    }

    /// Adds later runs of the same inputs. If they are from other hardware, that becomes an input.
    pub fn append(&mut self, mut later: Self, file: &str) -> Result<(), FileError> {
        let differs =
            matches!((&self.runs.hardware, &later.runs.hardware), (Some(old), Some(new)) if old != new);
        if self.hardware_input().is_none() && (differs || later.hardware_input().is_some()) {
            for table in [&mut *self, &mut later].into_iter().filter(|table| table.hardware_input().is_none())
            {
                let kind = table.runs.hardware.clone().unwrap_or_default();
                add_input(&mut table.runs, std::iter::repeat(kind));
            }
            later.warnings.retain(|warning| warning.code != MIXED_HARDWARE);
            later.warnings.push(Caveat::MixedHardware.into());
        }
        self.runs.append(&later.runs).map_err(|error| FileError::new(file, error))?;
        self.warnings.extend(later.warnings);
        Ok(())
    }
}
