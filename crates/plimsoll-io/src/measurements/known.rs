//! Tables whose inputs are those of runs that have been read before.

use plimsoll_core::Value;
use plimsoll_core::model::{HARDWARE, InputRange, Measured, Runs};
use plimsoll_core::units::Unit;

use super::rows::{Cell, Layout, MAX_VALUES};
use super::{Table, columns, hardware};
use crate::table::{Column, TableOptions, TableReader};
use crate::{FileError, Input};

/// The column of numbers called `name`, or the same in another unit: `memory_gib` will do for `memory_mib`.
fn numbers(reader: &TableReader, name: &str) -> Option<Cell> {
    let stem = |name: &'_ str| name.rsplit_once('_').map_or(name, |pair| pair.0).to_owned();
    let converted = |(position, column): (usize, &Column)| {
        let factor = column.unit?.convert(1.0, Unit::of_name(name)?)?;
        (stem(&column.name) == stem(name)).then_some(Cell::Number(position, factor))
    };
    let exact = reader.columns().iter().position(|column| column.name == name);
    exact
        .map(|position| Cell::Number(position, 1.0))
        .or_else(|| reader.columns().iter().enumerate().find_map(converted))
}

fn input_cells(reader: &TableReader, known: &Runs) -> Result<Vec<(String, Cell)>, FileError> {
    let cell = |InputRange { name, measured }: InputRange| {
        let (found, only) = match &measured {
            Measured::Numbers { low, .. } => (numbers(reader, &name), Some(Value::Number(*low))),
            Measured::Categories { categories } => {
                let other = || hardware::column(reader).filter(|_| name == HARDWARE).map(Cell::Family);
                (
                    reader.find(&name).map(Cell::Text).or_else(other),
                    categories.first().cloned().map(Value::Text),
                )
            }
        };
        match found.or(only.filter(|_| measured.is_constant()).map(Cell::Constant)) {
            Some(cell) => Ok((name, cell)),
            None => reader.require(&name).map(|position| (name, Cell::Number(position, 1.0))),
        }
    };
    known.ranges().into_iter().map(cell).collect()
}

/// Reads a point from each row, with the inputs of `known` in their order. Other columns are ignored.
pub fn read_points(input: Input, known: &Runs, options: &TableOptions) -> Result<Vec<Vec<Value>>, FileError> {
    let mut reader = TableReader::new(input, options)?;
    let cells = input_cells(&reader, known)?;
    let max_rows = MAX_VALUES / (cells.len() + 1);
    let mut points = Vec::new();
    while let Some(row) = reader.next_row()? {
        let value = |(_, cell): &(String, Cell)| cell.read(&row)?.ok_or_else(|| cell.missing(&row));
        points.push(cells.iter().map(value).collect::<Result<_, _>>()?);
        if points.len() > max_rows {
            return Err(
                reader.error(format!("has over {max_rows} rows, the limit for this many inputs; split it"))
            );
        }
    }
    Ok(points)
}

/// Reads further runs, with the inputs of `known` and at least one of its metrics.
pub fn read_more_runs(input: Input, known: &Runs, options: &TableOptions) -> Result<Table, FileError> {
    let mut reader = TableReader::new(input, options)?;
    let found = |name: &String| Some((name.clone(), numbers(&reader, name)?));
    let mut metrics: Vec<(String, Cell)> = known.metrics.iter().filter_map(found).collect();
    if metrics.is_empty() {
        let name = known.metrics.first().cloned().unwrap_or_default();
        metrics.push((name.clone(), Cell::Number(reader.require(&name)?, 1.0)));
    }
    let layout = Layout { inputs: input_cells(&reader, known)?, metrics };
    let taken: Vec<usize> =
        layout.inputs.iter().chain(&layout.metrics).filter_map(|pair| pair.1.column()).collect();
    let outcomes = columns::outcomes(&reader, &taken)?;
    layout.read(&mut reader, &outcomes)?.into_table(&reader)
}
