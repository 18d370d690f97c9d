//! The charts of a model: as it was fitted, and beside new runs.

use plimsoll_core::Value;
use plimsoll_core::evaluation::Evaluation;
use plimsoll_core::model::{
    Candidate, Curve, Drift, Evidence, ExpectedRun, FitReport, InputRange, Measured, MetricEvidence,
    MetricReport, ModelError, Prediction, Scale,
};
use plimsoll_core::units::readable;

use super::chart::{Axis, Chart, Trace, colour};
use super::evaluation::{Pair, agreement, error_map, held_out, learning, methods};
use super::inputs::{InputAxis, settings};
use super::prediction::prediction_marks;
use super::thin::apart;
use super::{Draw, Report};
use crate::render::percent;

/// How many inputs of each metric get a curve.
const MAX_CURVES: usize = 10;

/// A fit, its model beside its runs, and its refits, for which there may be too few runs.
impl Draw for (&FitReport, Evidence, Result<Evaluation, ModelError>) {
    fn draw(&self, report: &mut Report) {
        let (fit, evidence, evaluation) = self;
        report.kind = "Model";
        for (fitted, metric) in fit.metrics.iter().zip(&evidence.metrics) {
            report.section(&metric.metric);
            let studied =
                evaluation.iter().flat_map(|all| &all.metrics).find(|of| of.metric == metric.metric);
            if let Some(studied) = studied {
                report.add(held_out(&evidence.inputs, studied));
                report.add(error_map(&studied.regions));
            } else {
                let caption = "The model has seen these runs, so it will do less well on others.";
                report.add(agreement(
                    &metric.metric,
                    caption,
                    &evidence.inputs,
                    &[("runs", pairs(&metric.runs, |_| true))],
                ));
            }
            draw_curves(report, evidence, metric);
            report.add(regions(fitted, metric, &evidence.inputs));
            report.add(candidates(fitted));
            report.add(studied.and_then(|studied| studied.learning_curve.as_ref()).map(learning));
            if fitted.submodels.is_empty() {
                report.note("There are no sub-model regions: one model covers all the inputs.");
            }
        }
        if let Err(error) = evaluation {
            report.note(&format!("There is no error map or learning curve: {error}."));
        }
    }
}

/// A check for drift, and the model beside the new runs.
impl Draw for (&Drift, Evidence) {
    fn draw(&self, report: &mut Report) {
        let (_, evidence) = self;
        report.kind = "Drift";
        let interval = format!("{} interval", percent(evidence.level));
        let (inside, outside) = (format!("in the {interval}"), format!("outside the {interval}"));
        let is_inside = |run: &ExpectedRun| (run.expected.lower..=run.expected.upper).contains(&run.measured);
        for metric in &evidence.metrics {
            report.section(&metric.metric);
            let groups = [
                (inside.as_str(), pairs(&metric.runs, is_inside)),
                (outside.as_str(), pairs(&metric.runs, |run| !is_inside(run))),
            ];
            let caption = "The new runs. If the model holds, they scatter evenly around the line.";
            report.add(agreement(&metric.metric, caption, &evidence.inputs, &groups));
            draw_curves(report, evidence, metric);
        }
    }
}

fn pairs(runs: &[ExpectedRun], wanted: impl Fn(&ExpectedRun) -> bool) -> Vec<Pair<'_>> {
    runs.iter()
        .filter(|run| wanted(run))
        .map(|run| (&run.inputs[..], run.measured, run.expected.value))
        .collect()
}

fn draw_curves(report: &mut Report, evidence: &Evidence, metric: &MetricEvidence) {
    for one in metric.curves.iter().take(MAX_CURVES) {
        report.add(curve(evidence, metric, one));
    }
    report.note_left_out(MAX_CURVES, metric.curves.len(), "inputs that vary");
}

fn curve(evidence: &Evidence, metric: &MetricEvidence, curve: &Curve) -> Chart {
    let across = InputAxis::new(&evidence.inputs[curve.input], curve.points.iter().map(|point| &point.0));
    let lowers = curve.points.iter().map(|point| point.1.lower);
    let up = Axis::of_column(&metric.metric, metric.runs.iter().map(|run| run.measured).chain(lowers))
        .down_to_zero();
    let mut held = settings(&evidence.inputs, &metric.centre);
    held.remove(curve.input);
    let caption = if held.is_empty() { String::new() } else { format!("The model at {}.", held.join(", ")) };
    let title = format!("{} by {}", metric.metric, across.name);
    let mut chart = Chart::new(&title, &caption, across.axis.clone(), up.clone());

    let is_on_curve = |run: &ExpectedRun| {
        run.inputs
            .iter()
            .zip(&metric.centre)
            .enumerate()
            .all(|(input, (a, b))| input == curve.input || a == b)
    };
    let marks = |name: &str, colour, on_curve: bool| {
        let runs = metric.runs.iter().filter(|run| is_on_curve(run) == on_curve);
        let placed = runs.filter_map(|run| Some((across.position(&run.inputs[curve.input])?, run)));
        let placed = apart(placed, |(position, run)| [across.axis.place(*position), up.place(run.measured)]);
        let hover = placed.iter().map(|(_, run)| {
            [
                settings(&evidence.inputs, &run.inputs),
                vec![format!("{}: {}", metric.metric, readable(run.measured))],
            ]
            .concat()
        });
        Trace::marks(name, colour, placed.iter().map(|(position, run)| (*position, run.measured)))
            .hover(hover)
    };
    chart.add(marks("other runs", colour::GREY, false).size(4).translucent());
    let points =
        || curve.points.iter().map(|(value, prediction): &(Value, _)| (across.position(value), prediction));
    let interval = format!("{} of runs", percent(evidence.level));
    if across.is_quantity() {
        let line = |name, figure: fn(&Prediction) -> f64| {
            Trace::line(
                name,
                colour::BLUE,
                points().map(|(position, prediction)| (position, figure(prediction))),
            )
        };
        for edge in
            Trace::band(line("lower", |of| of.lower), line("upper", |of| of.upper), &interval, colour::BLUE)
        {
            chart.add(edge);
        }
        chart.add(line("model", |of| of.value));
    } else {
        chart.add(prediction_marks(
            &format!("model, with {interval}"),
            colour::BLUE,
            &points().collect::<Vec<_>>(),
        ));
    }
    chart.add(marks("runs there", colour::INK, true).size(6));
    chart
}

fn extent(range: &InputRange) -> Option<(f64, f64)> {
    if let Measured::Numbers { low, high } = range.measured { Some((low, high)) } else { None }
}

/// Each sub-model's region over the two quantities that divide them most, or a strip for each if there is only one.
fn regions(fitted: &MetricReport, metric: &MetricEvidence, inputs: &[String]) -> Option<Chart> {
    let first = metric.regions.first()?;
    let extents = |column: usize| metric.regions.iter().filter_map(move |region| extent(region.get(column)?));
    let overlap = |column: usize| {
        let (least, most) = extents(column).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        extents(column).map(|(low, high)| (high - low) / (most - least)).sum::<f64>()
    };
    let mut columns: Vec<usize> = (0..first.len()).collect();
    columns.sort_by(|&a, &b| overlap(a).total_cmp(&overlap(b)));
    let axis = |column: usize| {
        Axis::of_column(&first[column].name, extents(column).flat_map(|(low, high)| [low, high]))
    };
    let names: Vec<String> = (1..=metric.regions.len()).map(|number| format!("sub-model {number}")).collect();
    let (across, up) = (*columns.first()?, columns.get(1).copied());
    let unseen =
        if inputs.len() > 2 { " They may also differ in the other inputs: hover over a corner." } else { "" };
    let caption = format!("Each has a model of its own.{unseen}");
    let mut chart = Chart::new(
        "Sub-model regions",
        &caption,
        axis(across),
        up.map_or_else(|| Axis::names("", &names), axis),
    );
    for (position, (region, part)) in metric.regions.iter().zip(&fitted.submodels).enumerate() {
        const HALF_STRIP: f64 = 0.3;
        let strip = (position as f64 - HALF_STRIP, position as f64 + HALF_STRIP);
        let (left, right) = extent(region.get(across)?)?;
        let (bottom, top) = up.map_or(Some(strip), |up| extent(region.get(up)?))?;
        let corners = [(left, bottom), (left, top), (right, top), (right, bottom), (left, bottom)];
        let hover = corners.map(|_| {
            part.region.split(", ").map(str::to_owned).chain([format!("{} rows", part.rows)]).collect()
        });
        chart.add(
            Trace::area(&names[position], colour::nth(position), corners)
                .dotted_at_points(position)
                .hover(hover),
        );
    }
    Some(chart)
}

fn candidates(fitted: &MetricReport) -> Chart {
    let named = |candidate: &Candidate| {
        let scale = if candidate.scale == Scale::Log { ", log" } else { "" };
        let weight =
            if candidate.weight > 0.0 { format!(" ({})", percent(candidate.weight)) } else { String::new() };
        Some((format!("{}{scale}{weight}", candidate.method), candidate.error?))
    };
    let all = fitted.candidates.iter().filter_map(named).chain([("the model".to_owned(), fitted.error)]);
    methods(all.collect(), "In brackets is each method's weight in the model.")
}
