//! `plimsoll fit`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plimsoll_core::Warning;
use plimsoll_core::evaluation::{EvaluationSettings, evaluate};
use plimsoll_core::model::{Candidate, Errors, FitReport, MetricReport, Scale};
use plimsoll_io::Input;
use plimsoll_io::measurements::{self, Table};

use super::{ColumnArgs, MethodArgs};
use crate::context::{Context, Outcome, Usage};
use crate::render::{Answer, Page, percent};

#[derive(Args)]
#[command(after_help = "\
Examples:
  plimsoll fit runs.csv --metric ops_per_s --out model.json
  plimsoll fit runs.csv --method svr --submodels output --transform none --set cost=1,10,100
  plimsoll fit model.json new-runs.csv --half-life 20 --out model.json")]
pub(crate) struct FitArgs {
    /// Tables with a row for each run, the oldest first. The first may be a saved model, for the runs in it
    #[arg(required = true, value_name = "RUNS")]
    tables: Vec<PathBuf>,
    /// What the runs ran on, or which of several kinds to fit [default: the table's hardware column]
    #[arg(long, value_name = "TEXT")]
    hardware: Option<String>,
    #[command(flatten)]
    columns: ColumnArgs,
    #[command(flatten)]
    method: MethodArgs,
}

impl FitArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let (file, mut table) = self.read(context)?;
        if let Some(hardware) = self.hardware {
            table.set_hardware(hardware, &file)?;
        }
        let model = self.method.fit(&file, &table, context)?;
        if let Some(path) = &context.out {
            measurements::save_model(path, &model)?;
        }
        let mut report = model.report();
        report.ignored = table.ignored;
        context.show_with(&report, || {
            let studies = EvaluationSettings {
                fit: self.method.settings(context),
                methods: Vec::new(),
                timed: false,
                learning_curve: true,
                noise: false,
            };
            Ok((&report, model.evidence(model.runs())?, evaluate(model.runs(), None, &studies)))
        })
    }

    /// All the tables as one, and what errors call it.
    fn read(&self, context: &Context) -> Result<(String, Table)> {
        let first = Input::open(&self.tables[0])?;
        let mut file = first.name().to_owned();
        let mut table = if !measurements::is_model(&first) {
            self.columns.read(first, &[], context)?
        } else if self.columns == ColumnArgs::default() {
            let model = measurements::load_model(first)?;
            if model.is_recalibrated() && self.method.half_life.is_none() {
                return Err(Usage(format!(
                    "{file} was recalibrated, and a new fit would count its older runs as current; \
                     use drift --out again, fit the new runs alone, or add --half-life"
                ))
                .into());
            }
            Table { runs: model.runs().clone(), ..Table::default() }
        } else {
            return Err(Usage(format!(
                "{file} is a saved model, whose columns are fixed; drop --metric and --inputs"
            ))
            .into());
        };
        for path in &self.tables[1..] {
            let input = Input::open(path)?;
            file = format!("{file} and {}", input.name());
            let later = measurements::read_more_runs(input, &table.runs, &context.tables)?;
            table.append(later, &file)?;
        }
        Ok((file, table))
    }
}

impl Answer for FitReport {
    fn describe(&self, page: &mut Page) {
        self.metrics.iter().for_each(|metric| describe_metric(metric, page));
        page.heading(match self.failed_runs {
            0 => format!("Inputs of the {} runs:", self.runs),
            failed => format!(
                "Inputs of the {} runs, of which {failed} failed and are kept as evidence:",
                self.runs
            ),
        });
        page.table(
            &["input", "measured"],
            self.inputs.iter().map(|input| [input.name.clone(), input.measured.to_string()]),
        );
        if !self.ignored.is_empty() {
            page.line(format!("Columns not used: {}.", self.ignored.join(", ")));
        }
        if let Some(hardware) = &self.hardware {
            page.line(format!("Hardware: {hardware}."));
        }
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// The median, mean and 90th percentile.
pub(super) fn error_cells(errors: Errors) -> [String; 3] {
    [errors.median, errors.mean, errors.p90].map(|error| format!("{error:.1}%"))
}

fn describe_metric(report: &MetricReport, page: &mut Page) {
    let MetricReport { metric, reason, folds, configurations, .. } = report;
    let [median, mean, p90] = error_cells(report.error);
    page.heading(format!(
        "{metric} is predicted within {median} for half of unseen runs, and within {p90} for nine in ten."
    ));
    page.line(format!(
        "The mean error is {mean}, and {} of runs fell in their 90% interval \
         ({folds}-fold cross-validation on {configurations} configurations, each fold judged by what the others chose).",
        percent(report.coverage)
    ));
    page.line(format!("The model is {reason}."));
    page.gap();
    let row = |candidate: &Candidate| {
        let scale = if candidate.scale == Scale::Log { "log" } else { "plain" };
        let weight = if candidate.weight > 0.0 { percent(candidate.weight) } else { String::new() };
        let errors = candidate.error.map(error_cells).unwrap_or_default();
        [candidate.method.clone(), scale.to_owned(), weight]
            .into_iter()
            .chain(errors)
            .chain(candidate.note.clone())
    };
    page.table(
        &["method", "scale", "weight", "median", "mean", "p90", ""],
        report.candidates.iter().map(row),
    );
    if !report.submodels.is_empty() {
        page.heading("Sub-models:");
        page.table(
            &["rows", "region"],
            report.submodels.iter().map(|part| [part.rows.to_string(), part.region.clone()]),
        );
    }
    if !report.overlaps.is_empty() {
        let overlaps: Vec<String> = report.overlaps.iter().map(|overlap| format!("{overlap:.2}")).collect();
        page.line(format!("Jaccard overlap of consecutive clusters: {}.", overlaps.join(", ")));
    }
}
