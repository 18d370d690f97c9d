//! A fit as text.

use plimsoll_core::model::{Candidate, Errors, FitReport, MetricReport, Scale};

use super::{Answer, Page, percent};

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
         ({folds}-fold cross-validation on {configurations} configurations).",
        percent(report.coverage)
    ));
    page.line(format!("Method: {reason}."));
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
        &["method", "scale", "weight", "median error", "mean error", "p90 error", ""],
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
