//! Drift as text.

use plimsoll_core::model::{Comparison, Drift, MetricDrift, Verdict};

use super::fit::error_cells;
use super::{Answer, Page, percent};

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
