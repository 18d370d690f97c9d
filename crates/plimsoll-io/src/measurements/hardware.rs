//! Keeping runs from different kinds of hardware apart.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use plimsoll_core::Value;
use plimsoll_core::model::{HARDWARE, Runs};
use regex::Regex;

use super::Table;
use super::caveat::{Caveat, MIXED_HARDWARE};
use super::words::Words;
use crate::FileError;
use crate::table::{Column, TableReader, clipped};

/// The kind of a run that names none, in a table where others do.
const UNRECORDED: &str = "unrecorded";

const NAMES: &str = "hw hardwaretype cpumodel cpumodelname cputype cpuname cpuplatform cpubrand cpufamily cpuarch \
    processor processormodel processortype processorname arch architecture microarchitecture uarch gpumodel gputype \
    gpuname acceleratortype instancetype instancefamily instanceclass machinetype machinefamily vmtype vmsize \
    vmfamily nodetype hosttype servertype";
/// Makers, processors and architectures, which are hardware under any heading.
const BRANDS: &str = "intel xeon amd epyc opteron ryzen threadripper graviton graviton2 graviton3 graviton4 ampere \
    altra neoverse axion apple haswell broadwell skylake cascadelake icelake sapphirerapids x86 amd64 arm64 aarch64 \
    nvidia tesla geforce rtx t4 l4 a10 a10g v100 a100 h100 h200";

/// A machine type of Amazon, Google or Azure. The groups are its family.
static MACHINE_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    let amazon = r"([a-z0-9.-]+)\.(?:nano|micro|small|medium|[0-9]*x?large|metal.*)";
    let google = r"([a-z][0-9][a-z]?)-(?:standard|high[a-z]+|custom)-[0-9].*";
    let azure = r"Standard_([A-Z]+)[0-9]+(.*)";
    Regex::new(&format!("^(?:{amazon}|{google}|{azure})$")).expect("the pattern is valid")
});

/// The column that says what each run was made on. Of several, the one that tells most kinds apart.
pub(super) fn column(reader: &TableReader) -> Option<usize> {
    let count_kinds = |(position, column): (usize, &Column)| {
        let cells = reader.sample().filter(|row| !column.is_numeric && !row.is_missing(position));
        let cells: BTreeSet<&str> = cells.map(|row| clipped(row.text(position))).collect();
        let is_hardware = |text: &&str| MACHINE_TYPE.is_match(text) || Words::of(text).has(BRANDS);
        let is_named = !column.is_numeric && Words::of(&column.label).ends_with(NAMES);
        (is_named || cells.len() > 1 && cells.iter().all(is_hardware))
            .then(|| (cells.into_iter().map(family).collect::<BTreeSet<_>>().len(), position))
    };
    let others = reader.columns().iter().enumerate().rev().filter_map(count_kinds);
    reader.find(HARDWARE).or_else(|| others.max_by_key(|pair| pair.0).map(|pair| pair.1))
}

/// A kind of hardware without its size: `m5` for `m5.large`.
pub(super) fn family(name: &str) -> Cow<'_, str> {
    MACHINE_TYPE.replace(name, "$1$2$3$4")
}

/// The family of each run's hardware. Empty for machine types that the inputs tell apart, since those are just sizes.
pub(super) fn families(runs: &Runs, names: &[String]) -> Vec<String> {
    let families: Vec<String> = names.iter().map(|name| family(name).into_owned()).collect();
    let mut first_at = HashMap::new();
    let are_sizes = names.iter().any(|name| MACHINE_TYPE.is_match(name))
        && runs.rows.iter().zip(&families).all(|(run, family)| {
            let inputs: Vec<String> = run.inputs.iter().map(Value::to_string).collect();
            *first_at.entry(inputs).or_insert(family) == family
        });
    if are_sizes { Vec::new() } else { families }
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
                    "{wanted:?} is not one of its kinds of hardware, which are {kinds}; name one with ‹hardware›"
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
