//! `plimsoll drift`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plimsoll_core::Warning;
use plimsoll_core::model::{Comparison, Drift, MetricDrift, Verdict};
use plimsoll_io::{FileError, Input, measurements};

use super::fit::error_cells;
use crate::context::{Context, Outcome};
use crate::render::{Answer, Page, percent};

#[derive(Args)]
#[command(after_help = "\
With --out, what has drifted is recalibrated and the model is saved. Spread eight runs or more over the sizes.

Examples:
  plimsoll drift model.json this-week.csv
  plimsoll drift model.json arm-runs.csv --hardware 'Graviton 3' --out arm-model.json")]
pub(crate) struct DriftArgs {
    /// A saved model
    model: PathBuf,
    /// A table of new runs
    runs: PathBuf,
    /// What the new runs ran on, or which of several kinds to check [default: the table's hardware column]
    #[arg(long, value_name = "TEXT")]
    hardware: Option<String>,
}

impl DriftArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let model = measurements::load_model(Input::open(&self.model)?)?;
        let input = Input::open(&self.runs)?;
        let file = input.name().to_owned();
        let mut table = measurements::read_more_runs(input, model.runs(), &context.tables)?;
        match self.hardware {
            Some(hardware) if table.runs.inputs != model.runs().inputs => {
                table.set_hardware(hardware, &file)?
            }
            named => table.runs.hardware = named.or(table.runs.hardware),
        }
        table.require_hardware_like(model.runs(), &file)?;
        let mut drift = model.drift(&table.runs).map_err(|error| FileError::new(&file, error))?;
        drift.warnings.extend(table.warnings);
        if let Some(path) = &context.out {
            let recalibrated =
                model.recalibrated(&table.runs).map_err(|error| FileError::new(&file, error))?;
            measurements::save_model(path, &recalibrated)?;
            drift.recalibrated = true;
        }
        context.show_with(&drift, || Ok((&drift, model.evidence(&table.runs)?)))
    }
}

impl Answer for Drift {
    fn describe(&self, page: &mut Page) {
        page.line(if self.holds { "The model still holds." } else { "The model no longer holds." });
        self.metrics.iter().for_each(|metric| describe_metric(metric, page));
        if self.recalibrated {
            page.heading("Saved the model with these runs, and with whatever had drifted recalibrated.");
        } else if !self.holds {
            page.heading("Add --out FILE to recalibrate it, or fit it again with: plimsoll fit MODEL RUNS --half-life N");
        }
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

fn describe_metric(drift: &MetricDrift, page: &mut Page) {
    let verdict = if drift.verdict == Verdict::Holds { "is as expected" } else { "has drifted" };
    let [fitted_error, ..] = error_cells(drift.fitted_error);
    page.heading(format!(
        "{} {verdict}. Its median error was {fitted_error} when it was fitted.",
        drift.metric
    ));
    let row = |(name, of): (&str, &Comparison)| {
        let [error, ..] = error_cells(of.error);
        [name.to_owned(), of.runs.to_string(), format!("{:+.1}%", of.change), error, percent(of.coverage)]
    };
    let regions = drift.regions.iter().map(|of| (of.region.as_str(), &of.comparison));
    let rows = std::iter::once(("all", &drift.overall)).chain(regions);
    page.table(&["where", "runs", "change", "median error", "in the 90% interval"], rows.map(row));
}
