//! Reading the rows of a measurement table, once its columns have their roles.

use std::collections::HashMap;

use plimsoll_core::model::{CPU_USED, HARDWARE, InputRange, Measured, Run, Runs, Status};
use plimsoll_core::units::{canonical_name, tidy};
use plimsoll_core::{Value, Warning};

use super::caveat::Caveat;
use super::columns::Roles;
use super::outcome::{Outcome, Outcomes, explain_kills, flag};
use super::{Table, VOID_ROLE, hardware};
use crate::FileError;
use crate::table::{Row, TableReader};

/// A table is held in memory, at some forty bytes a value.
pub(super) const MAX_VALUES: usize = 10_000_000;

/// Where a value comes from.
pub(super) enum Cell {
    /// A column of numbers, and the factor that takes them to the wanted unit.
    Number(usize, f64),
    Text(usize),
    /// A column of machine types, which are read without their sizes.
    Family(usize),
    /// An input that never varied, and that this table leaves out.
    Constant(Value),
}

impl Cell {
    pub(super) fn read(&self, row: &Row) -> Result<Option<Value>, FileError> {
        Ok(match *self {
            Self::Number(column, 1.0) => row.number(column)?.map(Value::Number),
            Self::Number(column, factor) => {
                row.number(column)?.map(|number| Value::Number(tidy(number * factor)))
            }
            Self::Text(column) => Some(row.text(column))
                .filter(|text| !text.is_empty())
                .map(|text| Value::Text(text.to_owned())),
            Self::Family(column) => Some(hardware::family(row.text(column)))
                .filter(|text| !text.is_empty())
                .map(|text| Value::Text(text.into_owned())),
            Self::Constant(ref value) => Some(value.clone()),
        })
    }

    pub(super) fn column(&self) -> Option<usize> {
        if let Self::Number(column, _) | Self::Text(column) | Self::Family(column) = self {
            Some(*column)
        } else {
            None
        }
    }

    /// The error for a row on which this has no value.
    pub(super) fn missing(&self, row: &Row) -> FileError {
        row.error(
            self.column().unwrap_or(0),
            "is missing, and every input needs a value; fill it in or remove the row",
        )
    }
}

/// The names of the inputs and metrics, and where each is found.
pub(super) struct Layout {
    pub inputs: Vec<(String, Cell)>,
    pub metrics: Vec<(String, Cell)>,
}

/// What has been read.
#[derive(Default)]
pub(super) struct Rows {
    pub runs: Runs,
    pub caveats: Vec<Caveat>,
    /// For each input, the first run that lacks it or garbles it. That is an error only if the input is kept.
    pub gaps: Vec<Option<FileError>>,
    /// Each run's hardware, if the table has a column for that.
    hardware: Vec<String>,
    /// The positions of the runs that were killed.
    killed: Vec<usize>,
    /// The names of the columns that are not outcomes.
    other_columns: Vec<String>,
}

impl Layout {
    pub(super) fn new(reader: &TableReader, roles: &Roles) -> Self {
        let columns = reader.columns();
        let metric = |&at: &usize| (columns[at].name.clone(), Cell::Number(at, 1.0));
        let input = |at: &usize| {
            if columns[*at].is_numeric { metric(at) } else { (columns[*at].name.clone(), Cell::Text(*at)) }
        };
        Self {
            inputs: roles.inputs.iter().map(input).collect(),
            metrics: roles.metrics.iter().map(metric).collect(),
        }
    }

    pub(super) fn read(&self, reader: &mut TableReader, outcomes: &Outcomes) -> Result<Rows, FileError> {
        let names = |cells: &[(String, Cell)]| cells.iter().map(|pair| pair.0.clone()).collect();
        let runs = Runs { inputs: names(&self.inputs), metrics: names(&self.metrics), ..Runs::default() };
        let (hardware, role, cpu_used) =
            (hardware::column(reader), reader.find("run_role"), reader.find(CPU_USED));
        let warmup = reader.find("warmup").filter(|_| !runs.inputs.iter().any(|name| name == "warmup"));
        let max_rows = MAX_VALUES / (self.inputs.len() + self.metrics.len());
        let others = reader.columns().iter().enumerate().filter(|(position, _)| !outcomes.has(*position));
        let other_columns = others.map(|(_, column)| column.name.clone()).collect();
        let mut rows = Rows { runs, other_columns, gaps: vec![None; self.inputs.len()], ..Rows::default() };
        let (mut warm_ups, mut unfinished, mut unknown_status) = (0, 0, None);
        let (mut missing, mut no_result) = (vec![Tally::default(); self.metrics.len()], Tally::default());

        while let Some(row) = reader.next_row()? {
            let text = |column: Option<usize>| column.map_or("", |column| row.text(column));
            if flag(text(warmup)) == Some(true) {
                warm_ups += 1;
                continue;
            }
            if ["warmup", "disturbed", "generator_limit", VOID_ROLE].contains(&text(role)) {
                continue;
            }
            let mut outcome = outcomes.read(&row).max(self.outcome_in_metrics(&row));
            match outcome {
                Outcome::Unfinished => {
                    unfinished += 1;
                    continue;
                }
                Outcome::Unknown(column) => {
                    let status = row.text(column).to_owned();
                    unknown_status.get_or_insert(Caveat::UnknownStatus { status, line: row.line() });
                }
                Outcome::Killed => rows.killed.push(rows.runs.rows.len()),
                Outcome::Ok
                    if !outcomes.states_success() && self.metric_columns().all(|at| row.is_missing(at)) =>
                {
                    no_result.add(&row);
                    outcome = Outcome::Failed;
                }
                _ => {}
            }
            let cpu_used = cpu_used.and_then(|column| row.number(column).ok()?);
            let run = Run { cpu_used, ..self.run(&row, outcome.status(), &mut rows.gaps)? };
            for (tally, _) in
                missing.iter_mut().zip(&run.metrics).filter(|of| outcome == Outcome::Ok && of.1.is_none())
            {
                tally.add(&row);
            }
            rows.runs.rows.push(run);
            rows.hardware.extend(hardware.map(|column| row.text(column).to_owned()));
            if rows.runs.rows.len() > max_rows {
                return Err(reader.error(format!(
                    "has over {max_rows} rows, the limit for this many columns; use a sample"
                )));
            }
        }

        let Tally { count, line } = no_result;
        let counted = [
            (warm_ups, Caveat::WarmUpRuns(warm_ups)),
            (unfinished, Caveat::UnfinishedRuns(unfinished)),
            (count, Caveat::NoResult { count, line }),
        ];
        rows.caveats.extend(unknown_status);
        rows.caveats.extend(counted.into_iter().filter(|pair| pair.0 > 0).map(|pair| pair.1));
        for ((metric, _), Tally { count, line }) in
            self.metrics.iter().zip(missing).filter(|of| of.1.count > 0)
        {
            rows.caveats.push(Caveat::MissingMetric { metric: metric.clone(), count, line });
        }
        Ok(rows)
    }

    fn metric_columns(&self) -> impl Iterator<Item = usize> {
        self.metrics.iter().filter_map(|pair| pair.1.column())
    }

    /// What a word such as `OOM` says, where it stands in the place of a result.
    fn outcome_in_metrics(&self, row: &Row) -> Outcome {
        let words = self.metric_columns().filter(|&column| row.number(column).is_err());
        words.filter_map(|column| Outcome::of_words(row.text(column))).max().unwrap_or(Outcome::Ok)
    }

    fn run(&self, row: &Row, status: Status, gaps: &mut [Option<FileError>]) -> Result<Run, FileError> {
        let mut run = Run {
            inputs: Vec::with_capacity(self.inputs.len()),
            metrics: Vec::new(),
            status,
            cpu_used: None,
        };
        for ((_, cell), gap) in self.inputs.iter().zip(gaps) {
            let value = cell.read(row).unwrap_or_else(|error| {
                gap.get_or_insert(error);
                None
            });
            if value.is_none() && status == Status::Ok {
                gap.get_or_insert_with(|| cell.missing(row));
            }
            run.inputs.push(value.unwrap_or(Value::Text(String::new())));
        }
        for (_, cell) in &self.metrics {
            // Whatever a failed run left in the place of its result, such as "killed", is of no use.
            let value = if status == Status::Ok { cell.read(row)? } else { cell.read(row).unwrap_or(None) };
            run.metrics.push(value.and_then(|value| value.number()));
        }
        Ok(run)
    }
}

/// How many rows had something, and the line of the first.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: usize,
    line: u64,
}

impl Tally {
    fn add(&mut self, row: &Row) {
        if self.count == 0 {
            self.line = row.line();
        }
        self.count += 1;
    }
}

/// The first two names of an input that differ only in case, spaces or punctuation.
fn similar_categories(InputRange { name: input, measured }: InputRange) -> Option<Caveat> {
    let Measured::Categories { categories } = measured else { return None };
    let mut seen = HashMap::new();
    categories.into_iter().find_map(|second| {
        let first = seen.insert(canonical_name(second.trim_end_matches('.')), second.clone())?;
        Some(Caveat::SimilarCategories { input: input.clone(), first, second })
    })
}

impl Rows {
    pub(super) fn into_table(mut self, reader: &TableReader) -> Result<Table, FileError> {
        if let Some(gap) = self.gaps.into_iter().flatten().min_by_key(|gap| gap.line) {
            return Err(gap);
        }
        if self.runs.rows.is_empty() {
            return Err(reader.error("has a header and no runs; add a row for each run"));
        }
        if self.runs.rows.iter().all(|run| run.status != Status::Ok)
            && let Some(caveat) =
                self.caveats.iter().find(|caveat| matches!(caveat, Caveat::UnknownStatus { .. }))
        {
            return Err(reader.error(format!("has no successful run: {caveat}")));
        }
        explain_kills(&mut self.runs, &self.killed);
        self.caveats.extend(self.runs.ranges().into_iter().filter_map(similar_categories));

        if reader.find(HARDWARE).is_none() {
            self.hardware = hardware::families(&self.runs, &self.hardware);
        }
        self.runs.hardware = self.hardware.iter().rfind(|kind| !kind.is_empty()).cloned();
        let is_other = |kind: &String| !kind.is_empty() && Some(kind) != self.runs.hardware.as_ref();
        let column = hardware::column(reader).map(|position| &reader.columns()[position].name);
        let is_input = self.runs.inputs.iter().any(|name| name == HARDWARE || Some(name) == column);
        if !is_input && self.hardware.iter().any(is_other) {
            hardware::add_input(&mut self.runs, self.hardware.into_iter());
            self.caveats.push(Caveat::MixedHardware);
        }
        let is_used = |name: &String| self.runs.inputs.contains(name) || self.runs.metrics.contains(name);
        let column = column.filter(|_| self.runs.hardware.is_some() || reader.find(HARDWARE).is_some());
        let is_ignored = |name: &String| !(name.is_empty() || is_used(name) || Some(name) == column);
        let ignored = self.other_columns.into_iter().filter(is_ignored).collect();
        Ok(Table {
            runs: self.runs,
            ignored,
            warnings: self.caveats.into_iter().map(Warning::from).collect(),
        })
    }
}
