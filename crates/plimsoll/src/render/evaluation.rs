//! An evaluation, for people.

use plimsoll_core::Warning;
use plimsoll_core::evaluation::{
    ErrorRegions, Evaluation, LearningCurve, MethodResult, MetricEvaluation, MoreRuns, NoisePoint, Profile,
};
use plimsoll_core::model::Errors;

use super::{Answer, Messages, Page, percent};

const ERROR_HEADER: [&str; 4] = ["mean", "median", "deviation", "p90"];
/// The paper's shades, each with the error in percent at which it starts.
const SHADES: [(f64, char); 3] = [(27.0, '█'), (9.0, '▒'), (3.0, '░')];

impl Messages for Evaluation {
    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn messages(&mut self) -> Vec<&mut String> {
        let methods = self.metrics.iter_mut().flat_map(|metric| &mut metric.methods);
        let notes = methods.filter_map(|result| result.note.as_mut());
        self.warnings.iter_mut().map(|warning| &mut warning.message).chain(notes).collect()
    }
}

impl Answer for Evaluation {
    fn describe(&self, page: &mut Page) {
        for metric in &self.metrics {
            describe_findings(metric, page);
            describe_methods(&metric.methods, page);
            describe_regions(&metric.regions, page);
            metric.learning_curve.iter().for_each(|curve| describe_learning(curve, page));
            describe_noise(&metric.noise, page);
        }
        let inputs: Vec<&str> = self.inputs.iter().map(|input| input.name.as_str()).collect();
        page.heading(format!("Inputs: {}.", inputs.join(", ")));
        if !self.ignored.is_empty() {
            page.line(format!("Columns not used: {}.", self.ignored.join(", ")));
        }
    }
}

fn error_cells(errors: Errors) -> [String; 4] {
    [errors.mean, errors.median, errors.deviation, errors.p90].map(|error| format!("{error:.1}%"))
}

/// A table whose rows are some labels and then a set of errors.
fn error_table<const LABELS: usize>(
    page: &mut Page,
    labels: [&str; LABELS],
    rows: impl Iterator<Item = ([String; LABELS], Errors)>,
) {
    let rows = rows.map(|(labels, errors)| labels.into_iter().chain(error_cells(errors)));
    page.table(&[&labels[..], &ERROR_HEADER].concat(), rows);
}

fn flags(result: &MethodResult) -> String {
    format!("--method {} --submodels {} --transform {}", result.method, result.submodels, result.transform)
}

fn describe_findings(evaluation: &MetricEvaluation, page: &mut Page) {
    let MetricEvaluation { metric, method, error, held_out, .. } = evaluation;
    page.heading(format!(
        "Method {method} predicts {metric} with a mean error of {:.1}% on {} unseen runs, and is within {:.1}% for nine in ten.",
        error.mean,
        held_out.len(),
        error.p90
    ));
    if let Some(curve) = &evaluation.learning_curve {
        let answer = match curve.more_runs {
            MoreRuns::WouldHelp => "More runs would help",
            MoreRuns::WouldNotHelp => "More runs would not help much",
            _ => "It is unclear whether more runs would help",
        };
        page.line(format!("{answer}: {}.", curve.reason));
    }
    if let Some(profile) = evaluation.regions.by_input.first()
        && let Some(worst) = profile.bands.iter().max_by(|a, b| a.error.mean.total_cmp(&b.error.mean))
    {
        page.line(format!(
            "Take most care where {} is {}: the mean error there is {:.1}%.",
            profile.name, worst.values, worst.error.mean
        ));
    }
    if let Some(best @ MethodResult { error: Some(least), .. }) = evaluation.methods.first() {
        page.line(format!(
            "The least mean error among the methods compared is {:.1}%, with {}.",
            least.mean,
            flags(best)
        ));
    }
}

fn describe_methods(methods: &[MethodResult], page: &mut Page) {
    if methods.is_empty() {
        return;
    }
    let timed = methods.iter().any(|result| result.training_s.is_some());
    let mut header = [&["method", "submodels", "transform"][..], &ERROR_HEADER].concat();
    header.extend(timed.then_some("training"));
    let row = |result: &MethodResult| {
        let labels = [&result.method, &result.submodels, &result.transform].map(String::clone);
        let time = result.training_s.map(|seconds| format!("{seconds:.3} s"));
        Some(labels.into_iter().chain(error_cells(result.error?)).chain(time))
    };
    page.heading("Methods, best first. The best of many is partly the luckiest, so small gaps mean little:");
    page.table(&header, methods.iter().filter_map(row));

    let failures: Vec<(&MethodResult, &String)> =
        methods.iter().filter_map(|result| Some((result, result.note.as_ref()?))).collect();
    for alike in failures.chunk_by(|a, b| a.1 == b.1) {
        let others = if alike.len() > 1 { format!(" and {} more", alike.len() - 1) } else { String::new() };
        page.line(format!("Left out: {}{others} ({}).", flags(alike[0].0), alike[0].1));
    }
}

fn describe_regions(regions: &ErrorRegions, page: &mut Page) {
    let bands = |profile: &'_ Profile| -> Vec<_> {
        let names = std::iter::once(profile.name.clone()).chain(std::iter::repeat(String::new()));
        (profile.bands.iter().zip(names))
            .map(|(band, name)| ([name, band.values.clone(), band.runs.to_string()], band.error))
            .collect()
    };
    page.heading("Error by region:");
    error_table(
        page,
        ["column", "values", "runs"],
        regions.by_input.iter().chain([&regions.by_output]).flat_map(bands),
    );

    let (Some(map), [rows, columns, ..]) = (&regions.heat_map, &regions.by_input[..]) else { return };
    let cell = |error: &Option<f64>| match *error {
        Some(error) => format!(
            "{error:.1}% {}",
            SHADES.iter().find(|shade| error >= shade.0).map_or('·', |shade| shade.1)
        ),
        None => String::new(),
    };
    let header: Vec<&String> =
        std::iter::once(&rows.name).chain(columns.bands.iter().map(|band| &band.values)).collect();
    let lines = rows.bands.iter().zip(&map.mean_errors);
    page.heading(format!("Mean error by {} (down) and {} (across):", rows.name, columns.name));
    page.table(
        &header,
        lines.map(|(band, errors)| std::iter::once(band.values.clone()).chain(errors.iter().map(cell))),
    );
}

fn describe_learning(curve: &LearningCurve, page: &mut Page) {
    page.heading("With a share of the training runs:");
    let rows = curve.points.iter().map(|point| ([percent(point.share), point.runs.to_string()], point.error));
    error_table(page, ["share", "runs"], rows);
    if let Some(floor) = curve.noise_floor {
        page.line(format!(
            "The noise between repeats would leave a perfect model a mean error of about {floor:.1}%."
        ));
    }
}

fn describe_noise(points: &[NoisePoint], page: &mut Page) {
    if !points.is_empty() {
        page.heading("With a tenth of the training runs raised or lowered:");
        error_table(page, ["by"], points.iter().map(|point| ([percent(point.degree)], point.error)));
    }
}
