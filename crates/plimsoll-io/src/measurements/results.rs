//! Telling, by its values, a column that was measured from one that was set.

use std::cell::LazyCell;
use std::collections::HashSet;

use plimsoll_core::Value;
use plimsoll_core::model::{Run, Runs, Status};

use super::caveat::Caveat;
use super::names::{LikelyRole, likely_role};
use crate::FileError;
use crate::table::calendar::is_among;

/// Fewer rows cannot show whether values repeat.
const MIN_ROWS: usize = 8;
/// The share of rows with a value of their own that makes a column look measured. A result that is rounded to whole
/// milliseconds repeats by chance, so a name that speaks of a result needs fewer.
const NEARLY_ALL: f64 = 0.8;
const MANY: f64 = 0.4;
/// The other inputs repeat if their distinct combinations are at most this share of the rows.
const REPEATING: f64 = 0.75;
/// Text under these names may only spell out the other inputs.
const COMMANDS: &str = "command cmd cmdline command_line args";
const TITLES: &str = "name benchmark label title test case config configuration scenario";

/// How many different combinations of these inputs the rows have.
fn distinct(rows: &[&Run], inputs: &[usize]) -> f64 {
    let key =
        |run: &&Run| inputs.iter().map(|&input| Value::to_string(&run.inputs[input])).collect::<Vec<_>>();
    rows.iter().map(key).collect::<HashSet<_>>().len() as f64
}

fn remove_input(runs: &mut Runs, gaps: &mut Vec<Option<FileError>>, input: usize) -> String {
    gaps.remove(input);
    for run in &mut runs.rows {
        run.inputs.remove(input);
    }
    runs.inputs.remove(input)
}

/// Removes each command line or title that the other inputs decide, as in a benchmark's export.
pub(super) fn remove_titles(runs: &mut Runs, gaps: &mut Vec<Option<FileError>>) -> Result<(), String> {
    let is_title = |name: &String| is_among(name, COMMANDS) || is_among(name, TITLES);
    for input in (0..runs.inputs.len()).rev() {
        let name = &runs.inputs[input];
        if !is_title(name) || runs.rows.iter().any(|run| run.inputs[input].number().is_some()) {
            continue;
        }
        let rows: Vec<&Run> = runs.rows.iter().collect();
        let others: Vec<usize> = (0..runs.inputs.len())
            .filter(|&other| {
                !is_title(&runs.inputs[other]) && likely_role(&runs.inputs[other]) != LikelyRole::Result
            })
            .collect();
        let (titles, configurations) = (distinct(&rows, &[input]), distinct(&rows, &others));
        let is_decided = distinct(&rows, &[&others[..], &[input]].concat()) == configurations;
        let is_command = is_among(name, COMMANDS);
        if titles < 2.0 || configurations < 2.0 {
            continue;
        }
        if is_decided && (is_command || titles == configurations) {
            remove_input(runs, gaps, input);
        } else if is_command && titles > configurations {
            return Err(format!(
                "has different values of {name} at the same inputs, so it may hold several benchmarks; \
                 keep the rows of one or, if they are repeats, name the inputs with ‹inputs›"
            ));
        }
    }
    Ok(())
}

/// Removes each input that has a new value on nearly every row, although the others repeat.
///
/// `gaps` has an entry for each input, and is kept in step.
pub(super) fn remove_other_results(runs: &mut Runs, gaps: &mut Vec<Option<FileError>>) -> Vec<Caveat> {
    let rows: Vec<&Run> = runs.rows.iter().filter(|run| run.status == Status::Ok).collect();
    let count = rows.len() as f64;
    let settings: Vec<usize> = (0..runs.inputs.len())
        .filter(|&input| likely_role(&runs.inputs[input]) == LikelyRole::Setting)
        .collect();
    let configurations = LazyCell::new(|| distinct(&rows, &settings));
    // Something measured once for each configuration, such as its start-up time, repeats with it.
    let follows_settings = |input: usize| {
        *configurations <= REPEATING * count
            && distinct(&rows, &[&settings[..], &[input]].concat()) == *configurations
    };
    let is_suspect = |input: &usize| match likely_role(&runs.inputs[*input]) {
        LikelyRole::Setting => false,
        LikelyRole::Result => {
            let values = distinct(&rows, &[*input]);
            values >= MIN_ROWS as f64 && (values > MANY * count || follows_settings(*input))
        }
        LikelyRole::Neither => distinct(&rows, &[*input]) > NEARLY_ALL * count,
    };
    let (mut suspects, others): (Vec<usize>, Vec<usize>) = (0..runs.inputs.len()).partition(is_suspect);
    if rows.len() < MIN_ROWS || suspects.is_empty() {
        return Vec::new();
    }
    let combinations = distinct(&rows, &others);
    // Where each combination was run once, only its name can give a result away.
    let others_repeat = combinations <= REPEATING * count;
    suspects.retain(|&input| {
        combinations > 1.0 && (others_repeat || likely_role(&runs.inputs[input]) == LikelyRole::Result)
    });

    let mut caveats = Vec::new();
    for &input in suspects.iter().rev() {
        caveats.insert(0, Caveat::AnotherResult(remove_input(runs, gaps, input)));
    }
    caveats
}
