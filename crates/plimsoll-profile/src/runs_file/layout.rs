//! The columns of the file of runs, and a run as a row of them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use plimsoll_core::Value;
use plimsoll_core::experiment::{Experiment, IO_NAMES, Record, Usage, WALL_TIME};
use plimsoll_core::model::Status;
use serde::de::DeserializeOwned;

use crate::job::IO_LATENCY;
use crate::results::Measurement;
use crate::{Job, Subject, neighbour, procfs};
use plimsoll_io::output::spreadsheet_safe;

/// Begins the experiment's fingerprint, and changes when the columns' meanings do.
const FORMAT_VERSION: &str = "v1";
pub(super) const FINGERPRINT: &str = "run_experiment";
pub(super) const READY_TIME: &str = "run_ready_s";
/// Columns that a file of this version may lack. They are added with its next run.
pub(super) const OPTIONAL: [&str; 5] =
    [READY_TIME, "run_evicted_mib", "run_other_cpu", "run_idle_cpu", "run_steal_share"];

/// What else the host did, which only experiments with an offered rate record.
const HOST: [&str; 3] = ["other_cpu", "idle_cpu", "steal_share"];

/// The text of each column.
pub(super) type Cells = BTreeMap<String, String>;

/// The column of each figure of [`Usage`].
fn usage_columns(usage: &mut Usage) -> Vec<(String, &mut Option<f64>)> {
    let single = [
        ("cpu_used", &mut usage.cpu),
        ("throttled_share", &mut usage.throttled_share),
        ("peak_memory_mib", &mut usage.peak_memory_mib),
        ("oom_kills", &mut usage.oom_kills),
        ("buffered_mib", &mut usage.buffered_mib),
        ("evicted_mib", &mut usage.evicted_mib),
    ];
    single
        .into_iter()
        .chain(IO_NAMES.into_iter().zip(&mut usage.io))
        .chain(HOST.into_iter().zip([&mut usage.other_cpu, &mut usage.idle_cpu, &mut usage.steal_share]))
        .map(|(name, figure)| (format!("run_{name}"), figure))
        .collect()
}

/// The header.
pub(crate) fn columns(job: &Job, experiment: &Experiment) -> Vec<String> {
    let (neighbours, mut columns): (Vec<_>, Vec<_>) =
        experiment.space.names().into_iter().partition(|name| neighbour::is_setting(name));
    let has_neighbour = job.neighbour.is_some();
    columns.extend(has_neighbour.then(|| IO_LATENCY.into()));
    columns.extend(
        ["status", "run_number", "run_role", "run_started", FINGERPRINT, "run_note"].map(String::from),
    );
    if job.subject != Subject::Unlimited {
        let is_kept =
            |name: &String| job.watches_host(experiment) || !HOST.iter().any(|host| name.ends_with(host));
        columns
            .extend(usage_columns(&mut Usage::default()).into_iter().map(|(name, _)| name).filter(is_kept));
    }
    columns.extend(job.server.as_ref().map(|_| READY_TIME.into()));
    columns.extend((job.tool.is_some() || job.http.is_some()).then(|| "run_errors".into()));
    columns.extend(neighbours);
    columns.extend(has_neighbour.then(|| "neighbour_iops".into()));
    columns.push("hardware".into());
    columns.extend(experiment.metrics.iter().filter(|&name| !has_neighbour || name != IO_LATENCY).cloned());
    columns
}

/// What one experiment's rows look like.
pub(super) struct Layout<'a> {
    pub(super) experiment: &'a Experiment,
    pub(super) columns: Vec<String>,
    pub(super) fingerprint: String,
    pub(super) hardware: String,
}

impl<'a> Layout<'a> {
    pub(super) fn new(job: &Job, experiment: &'a Experiment) -> Self {
        let (columns, fingerprint) = (columns(job, experiment), fingerprint(job, experiment));
        Self {
            experiment,
            columns,
            fingerprint,
            hardware: plain(&job.hardware.clone().unwrap_or_else(procfs::hardware)),
        }
    }

    /// A row as a run, or the name of a column that is wrong.
    pub(super) fn record(&self, row: &Cells) -> Result<Record, String> {
        let number = |column: &str| match row.get(column).map_or("", String::as_str) {
            "" => Ok(None),
            text => {
                text.parse().ok().filter(|number: &f64| number.is_finite()).map(Some).ok_or(column.to_owned())
            }
        };
        let level = |axis: &plimsoll_core::sizing::Axis| {
            let written = row[&axis.name].as_str();
            let is_it = |value: &Value| {
                cell(value) == written || value.number().is_some_and(|number| written.parse() == Ok(number))
            };
            // A spreadsheet saves `true` as `TRUE`.
            let is_like_it = |value: &Value| cell(value).eq_ignore_ascii_case(written);
            let position = axis.values.iter().position(is_it);
            position.or_else(|| axis.values.iter().position(is_like_it)).ok_or(axis.name.clone())
        };
        let mut usage = Usage::default();
        for (column, figure) in usage_columns(&mut usage) {
            *figure = number(&column)?;
        }
        Ok(Record {
            point: self.experiment.space.axes().iter().map(level).collect::<Result<_, _>>()?,
            role: from_word(&row["run_role"]).ok_or("run_role")?,
            status: from_word::<Status>(&row["status"]).ok_or("status")?,
            seconds: number(WALL_TIME)?.unwrap_or_default(),
            metrics: self.experiment.metrics.iter().map(|name| number(name)).collect::<Result<_, _>>()?,
            usage,
        })
    }

    /// A run as a row, and as it will be read back.
    pub(super) fn row(&self, measurement: &Measurement, number: u64, started: Timestamp) -> (Cells, Record) {
        let mut record = measurement.record.clone();
        let mut cells: Cells = [
            ("status", record.status.to_string()),
            ("run_number", number.to_string()),
            ("run_role", record.role.to_string()),
            ("run_started", format!("{started:.0}")),
            (FINGERPRINT, self.fingerprint.clone()),
            ("run_note", plain(&measurement.excerpt.after(&measurement.note.replace(['‹', '›'], "")))),
            ("hardware", self.hardware.clone()),
        ]
        .map(|(column, text)| (column.to_owned(), text))
        .into();
        cells.extend(
            self.experiment
                .space
                .settings(&record.point)
                .into_iter()
                .map(|setting| (setting.name, cell(&setting.value))),
        );
        let Measurement { mut errors, mut neighbour_iops, mut ready_seconds, .. } = *measurement;
        let mut diagnostics = usage_columns(&mut record.usage);
        diagnostics.extend([
            ("run_errors".into(), &mut errors),
            ("neighbour_iops".into(), &mut neighbour_iops),
            (READY_TIME.into(), &mut ready_seconds),
        ]);
        diagnostics
            .iter_mut()
            .for_each(|(_, figure)| **figure = figure.map(|figure| (figure * 1e3).round() / 1e3));
        let figures =
            diagnostics.into_iter().chain(self.experiment.metrics.iter().cloned().zip(&mut record.metrics));
        cells.extend(figures.filter_map(|(column, figure)| Some((column, (*figure)?.to_string()))));
        (cells, record)
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Number(number) => number.to_string(),
        Value::Text(text) => plain(text),
    }
}

/// One line that no spreadsheet will run. A run must be one line, so that a torn one can be told.
fn plain(text: &str) -> String {
    spreadsheet_safe(&text.replace(char::is_control, " ")).into_owned()
}

fn from_word<Variant: DeserializeOwned>(word: &str) -> Option<Variant> {
    serde_json::from_value(word.into()).ok()
}

/// Tells experiments apart. The design, targets, budget and seed are left out, so that they can change.
fn fingerprint(job: &Job, experiment: &Experiment) -> String {
    let axes: Vec<_> = experiment.space.axes().iter().map(|axis| (&axis.name, &axis.values)).collect();
    let mut sum = flate2::Crc::new();
    sum.update(&serde_json::to_vec(&(job, axes)).unwrap_or_default());
    format!("{FORMAT_VERSION}-{:08x}", sum.sum())
}
