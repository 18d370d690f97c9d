//! Giving each column of a table of runs its role: input, metric, outcome, label or statistic.

use std::collections::BTreeMap;

use plimsoll_core::model::CPU_USED;
use plimsoll_core::units::{Dimension, Resource};

use super::caveat::Caveat;
use super::names::{LikelyRole, Statistic, is_parameter, likely_role};
use super::outcome::{Outcome, Outcomes};
use super::words::Words;
use super::{Named, hardware};
use crate::FileError;
use crate::table::{Column, Row, TableReader};

/// Only `profile` writes this column. In its tables, the inputs are what stands left of the status.
const PROFILE_MARK: &str = "run_experiment";
/// Columns with a meaning of their own.
const RESERVED: [&str; 3] = ["status", "hardware", "warmup"];
/// Names that number or describe runs. As inputs they would make every repeat a configuration of its own.
const LABELS: [&str; 13] = [
    "repeat",
    "repetition",
    "rep",
    "run",
    "trial",
    "index",
    "id",
    "error",
    "note",
    "notes",
    "comment",
    "comments",
    "remarks",
];
const COUNTER_ENDINGS: [&str; 5] = ["_id", "_idx", "_index", "_number", "_no"];
/// Every possible input is held in memory until the table has shown which are results.
const MAX_GUESSED_INPUTS: usize = 200;

/// Runs this many times quicker than all others, with no more resources, did not do the same work.
const CRASH_SPEED_UP: f64 = 3.0;

/// What hyperfine, JMH and Google Benchmark call their main result.
const MAIN_RESULTS: [&str; 3] = ["mean", "score", "real_time"];

/// The positions of the inputs, the metrics and the outcomes.
pub(super) struct Roles {
    pub inputs: Vec<usize>,
    pub metrics: Vec<usize>,
    /// Whether some of the inputs may yet turn out to be results.
    pub inputs_are_guessed: bool,
    pub outcomes: Outcomes,
    pub caveats: Vec<Caveat>,
}

fn is_label(column: &Column) -> bool {
    let stem =
        COUNTER_ENDINGS.iter().find_map(|ending| column.name.strip_suffix(ending)).unwrap_or(&column.name);
    // pandas gives its index the second name when it reads back a file that it wrote.
    column.is_date || LABELS.contains(&stem) || stem.starts_with("timestamp") || stem.starts_with("unnamed_")
}

fn positions(reader: &TableReader, names: &[String]) -> Result<Vec<usize>, FileError> {
    let mut positions = Vec::new();
    for name in names {
        let position = reader.require(name)?;
        if !positions.contains(&position) {
            positions.push(position);
        }
    }
    Ok(positions)
}

/// The columns that say how runs ended, leaving aside those that are `taken` as something else.
pub(super) fn outcomes(reader: &TableReader, taken: &[usize]) -> Result<Outcomes, FileError> {
    let status = reader.find("status");
    // What `profile` writes beside the status are diagnostics, which it has already judged.
    let is_profile = reader.find(PROFILE_MARK).is_some();
    let is_open = |position: &usize| Some(*position) == status || !(is_profile || taken.contains(position));
    Outcomes::find(reader, (0..reader.columns().len()).filter(is_open))
}

impl Roles {
    pub(super) fn new(reader: &TableReader, named: &Named) -> Result<Self, FileError> {
        let columns = reader.columns();
        let inputs = positions(reader, &named.inputs)?;
        let mut metrics = positions(reader, &named.metrics)?;
        let outcomes = outcomes(reader, &[&inputs[..], &metrics].concat())?;
        let is_free = |position: &usize| {
            let Column { name, .. } = &columns[*position];
            !name.is_empty()
                && name != CPU_USED
                && !RESERVED.contains(&name.as_str())
                && !inputs.contains(position)
                && !outcomes.has(*position)
        };
        let mut free: Vec<usize> = (0..columns.len()).filter(is_free).collect();
        if metrics.is_empty() {
            metrics.push(default_metric(reader, &free)?);
        }
        if let Some(&both) = metrics.iter().find(|metric| inputs.contains(metric)) {
            let name = &columns[both].name;
            return Err(
                reader.error(format!("{name} cannot be both an input and a metric; take it out of ‹inputs›"))
            );
        }
        if !inputs.is_empty() {
            let hardware = hardware::column(reader);
            free.retain(|&at| {
                reader.find(PROFILE_MARK).is_none() && Some(at) != hardware && !metrics.contains(&at)
            });
            for &metric in &metrics {
                free.iter()
                    .try_for_each(|&at| refuse_unread_crashes(reader, at, metric, &inputs, &outcomes))?;
            }
            return Ok(Self { inputs, metrics, inputs_are_guessed: false, outcomes, caveats: Vec::new() });
        }

        free.retain(|position| !metrics.contains(position));
        if let (Some(_), Some(status)) = (reader.find(PROFILE_MARK), reader.find("status")) {
            free.retain(|&position| position < status);
            return Ok(Self {
                inputs: free,
                metrics,
                inputs_are_guessed: false,
                outcomes,
                caveats: Vec::new(),
            });
        }
        // A table with no rows keeps its columns, and is refused later for what it is.
        let has_rows = columns.iter().any(|column| !column.is_empty);
        free.retain(|&position| !(has_rows && columns[position].is_empty));
        let mut caveats = remove_statistics(columns, &metrics, &mut free);
        let (labels, inputs): (Vec<usize>, Vec<usize>) = free.iter().partition(|&&at| is_label(&columns[at]));
        if !(1..=MAX_GUESSED_INPUTS).contains(&inputs.len()) {
            let count = inputs.len();
            return Err(
                reader.error(format!("has {count} columns that could be inputs; name them with ‹inputs›"))
            );
        }
        let labels: Vec<String> = labels.into_iter().map(|position| columns[position].name.clone()).collect();
        caveats.extend((!labels.is_empty()).then_some(Caveat::LabelColumns(labels)));
        Ok(Self { inputs, metrics, inputs_are_guessed: true, outcomes, caveats })
    }
}

/// Refuses an unused column of two values, if the runs with one of them look like crashes.
fn refuse_unread_crashes(
    reader: &TableReader,
    column: usize,
    metric: usize,
    inputs: &[usize],
    outcomes: &Outcomes,
) -> Result<(), FileError> {
    let columns = reader.columns();
    let is_time = columns[metric].unit.is_some_and(|unit| unit.dimension == Dimension::Seconds)
        || Words::of(&columns[metric].name).ends_with("time runtime elapsed duration wall");
    let number = |row: &Row, at: usize| row.number(at).ok().flatten();
    let mut groups: BTreeMap<&str, Vec<(f64, Row)>> = BTreeMap::new();
    for row in reader.sample().filter(|row| is_time && outcomes.read(row) == Outcome::Ok) {
        groups.entry(row.text(column)).or_default().extend(number(&row, metric).map(|time| (time, row)));
    }
    let [first, second] = groups.values().collect::<Vec<_>>()[..] else { return Ok(()) };
    let has_less = |quick: &Row, slow: &Row| {
        let is_less = |at: usize| {
            Resource::of_name(&columns[at].name).is_some() && number(quick, at) < number(slow, at)
        };
        inputs.iter().any(|&at| is_less(at))
            && inputs.iter().all(|&at| is_less(at) || quick.text(at) == slow.text(at))
    };
    for (quick, slow) in [(first, second), (second, first)] {
        let quickest = slow.iter().map(|run| run.0).fold(f64::INFINITY, f64::min);
        if quick.iter().all(|run| CRASH_SPEED_UP * run.0 < quickest)
            && let Some((_, row)) =
                quick.iter().find(|run| slow.iter().any(|other| has_less(&run.1, &other.1)))
        {
            let problem = "marks runs that ended far sooner with fewer resources; \
                           if they failed, add a column status of ok and failed, or else list it in ‹inputs›";
            return Err(row.error(column, problem));
        }
    }
    Ok(())
}

fn statistic(column: &Column, metrics: &[&str]) -> Option<Statistic> {
    Statistic::of(&column.label, metrics)
        .filter(|found| column.is_numeric || *found == Statistic::Scatter && column.name == "outliers")
}

/// Takes the columns that sum up results out of `free`. In a benchmark's summary they are expected, and need no caveat.
fn remove_statistics(columns: &[Column], metrics: &[usize], free: &mut Vec<usize>) -> Vec<Caveat> {
    let names: Vec<&str> = metrics.iter().map(|&metric| columns[metric].name.as_str()).collect();
    let of = |position: usize| statistic(&columns[position], &names);
    let has = |kind| free.iter().chain(metrics).any(|&position| of(position) == Some(kind));
    let is_summary = has(Statistic::Scatter) || columns.iter().any(|column| is_parameter(&column.name));
    let has_level = has(Statistic::Level);
    let mut caveats = Vec::new();
    free.retain(|&position| {
        let name = &columns[position].name;
        let is_statistic = match of(position) {
            Some(Statistic::Companion) => {
                is_summary || has_level || names.iter().any(|metric| name.contains(metric))
            }
            other => other.is_some(),
        };
        caveats.extend((is_statistic && !is_summary).then(|| Caveat::AnotherResult(name.clone())));
        !is_statistic
    });
    caveats
}

/// The last column that is no label. Where that is plainly no result, the one whose name says that it is.
fn default_metric(reader: &TableReader, free: &[usize]) -> Result<usize, FileError> {
    let columns = reader.columns();
    let open = || free.iter().copied().filter(|&position| !is_label(&columns[position]));
    let last = open().next_back();
    let last =
        last.ok_or_else(|| reader.error("has no column for a metric; it needs inputs and a result"))?;
    let names: Vec<&str> = open().map(|position| columns[position].name.as_str()).collect();
    let is_scatter = |position: usize| statistic(&columns[position], &names) == Some(Statistic::Scatter);
    let is_summary = open().any(is_scatter);
    let may_be_metric = |&position: &usize| {
        let column = &columns[position];
        let is_companion = is_summary && statistic(column, &names) == Some(Statistic::Companion);
        column.is_numeric
            && likely_role(&column.name) != LikelyRole::Setting
            && !is_scatter(position)
            && !is_companion
    };
    let is_result = |&position: &usize| likely_role(&columns[position].name) == LikelyRole::Result;
    let main = || open().filter(may_be_metric).find(|&at| MAIN_RESULTS.contains(&columns[at].name.as_str()));
    let Column { name, is_numeric, is_empty, .. } = &columns[last];
    let found = Some(last)
        .filter(may_be_metric)
        .or_else(main)
        .or_else(|| open().filter(may_be_metric).rfind(is_result));
    found.or((*is_numeric || *is_empty).then_some(last)).ok_or_else(|| {
        reader.error(format!("the last column, {name}, does not hold numbers; name the result with ‹metric›"))
    })
}
