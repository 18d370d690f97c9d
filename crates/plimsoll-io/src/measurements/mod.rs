//! Measurement tables, the points to predict at, and saved models.

mod caveat;
mod columns;
mod hardware;
mod known;
mod names;
mod outcome;
mod results;
mod rows;
mod saved;
#[cfg(test)]
mod tests;
pub(crate) mod words;

use plimsoll_core::Warning;
use plimsoll_core::model::Runs;

pub use known::{read_more_runs, read_points};
pub use saved::{is_model, load_model, save_model};

use crate::table::{TableOptions, TableReader};
use crate::{FileError, Input};
use columns::Roles;
use rows::Layout;

/// The `run_role` of a run that `profile` found to say nothing about its size.
pub const VOID_ROLE: &str = "void";

/// The columns that the user has named. Those of an empty list are worked out from the table.
#[derive(Debug, Clone, Default)]
pub struct Named {
    /// What was measured.
    pub metrics: Vec<String>,
    /// What was set.
    pub inputs: Vec<String>,
}

/// A measurement table that has been read.
#[derive(Debug, Clone, Default)]
pub struct Table {
    /// The runs.
    pub runs: Runs,
    /// The columns that are neither inputs nor metrics.
    pub ignored: Vec<String>,
    /// What was left out, and why.
    pub warnings: Vec<Warning>,
}

/// Reads a table with a row for each run.
pub fn read_runs(input: Input, named: &Named, options: &TableOptions) -> Result<Table, FileError> {
    let mut reader = TableReader::new(input, options)?;
    let roles = Roles::new(&reader, named)?;
    let mut rows = Layout::new(&reader, &roles).read(&mut reader, &roles.outcomes)?;
    rows.caveats.extend(roles.caveats);
    if roles.inputs_are_guessed {
        results::remove_titles(&mut rows.runs, &mut rows.gaps).map_err(|problem| reader.error(problem))?;
        rows.caveats.extend(results::remove_other_results(&mut rows.runs, &mut rows.gaps));
    }
    rows.into_table(&reader)
}
