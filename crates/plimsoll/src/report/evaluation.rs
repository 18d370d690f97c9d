//! The charts of an evaluation, some of which a fit shows too.

use plimsoll_core::Value;
use plimsoll_core::evaluation::{
    ErrorRegions, Evaluation, LearningCurve, MetricEvaluation, NoisePoint, Profile,
};
use plimsoll_core::model::Errors;
use plimsoll_core::units::readable;

use super::chart::{Axis, Chart, Trace, colour, labelled};
use super::inputs::settings;
use super::thin::apart;
use super::{Draw, Report};

const ERROR: &str = "error on unseen runs (%)";
/// Past this many, a list of methods is better read in its table.
const MAX_METHODS: usize = 14;

impl Draw for Evaluation {
    fn draw(&self, report: &mut Report) {
        report.kind = "Evaluation";
        let inputs: Vec<String> = self.inputs.iter().map(|input| input.name.clone()).collect();
        for metric in &self.metrics {
            report.section(&metric.metric);
            report.add(held_out(&inputs, metric));
            report.add(error_map(&metric.regions));
            let named = metric.methods.iter().filter_map(|result| {
                Some((
                    format!("{} / {} / {}", result.method, result.submodels, result.transform),
                    result.error?,
                ))
            });
            report.add(methods(named.collect(), "Each is named by its method, sub-models and transform."));
            report.add(metric.learning_curve.as_ref().map(learning));
            report.add(by_band(&metric.regions.by_output));
            report.add(noise(&metric.noise));
        }
    }
}

/// A run's inputs, its measured value and its predicted one.
pub(super) type Pair<'a> = (&'a [Value], f64, f64);

/// Predicted against measured, with a trace for each named group of runs.
pub(super) fn agreement(
    metric: &str,
    caption: &str,
    inputs: &[String],
    groups: &[(&str, Vec<Pair>)],
) -> Chart {
    let values = || groups.iter().flat_map(|group| &group.1).flat_map(|pair| [pair.1, pair.2]);
    let axis = |what: &str| Axis::new(&format!("{what} {}", labelled(metric))).suited_to(values());
    let across = axis("measured");
    let mut chart = Chart::new("Predicted against measured", caption, across.clone(), axis("predicted"));
    let ends = [f64::min, f64::max].map(|pick| values().reduce(pick));
    chart.add(Trace::line("exact", colour::GREY, ends.map(|end| (end, end))).thin().unlisted());
    for (position, (name, pairs)) in groups.iter().enumerate() {
        let pairs = apart(pairs, |pair| [across.place(pair.1), across.place(pair.2)]);
        let hover = pairs.iter().map(|&&(values, measured, predicted)| {
            let figures =
                [format!("measured: {}", readable(measured)), format!("predicted: {}", readable(predicted))];
            [settings(inputs, values), figures.to_vec()].concat()
        });
        let marks = Trace::marks(name, colour::nth(position), pairs.iter().map(|pair| (pair.1, pair.2)));
        let marks = marks.nth_symbol(position).translucent().hover(hover);
        chart.add(if groups.len() > 1 { marks } else { marks.unlisted() });
    }
    chart
}

pub(super) fn held_out(inputs: &[String], evaluation: &MetricEvaluation) -> Chart {
    let pairs = evaluation.held_out.iter().map(|run| (&run.inputs[..], run.measured, run.predicted));
    let caption =
        "Each run was predicted by a model fitted without it. On the line, the prediction is exact.";
    agreement(&evaluation.metric, caption, inputs, &[("runs", pairs.collect())])
}

/// Figure 6 of Kundu et al. (2012), or bars where only one input varies.
pub(super) fn error_map(regions: &ErrorRegions) -> Option<Chart> {
    let (Some(map), [rows, columns, ..]) = (&regions.heat_map, &regions.by_input[..]) else {
        return regions.by_input.first().map(by_band);
    };
    let caption = "The mean error on unseen runs. Leave more room where it is dark.";
    let mut chart = Chart::new("Where the model errs", caption, band_axis(columns), band_axis(rows));
    let [across, up] =
        [columns, rows].map(|of| (0..of.bands.len()).map(|band| band as f64).collect::<Vec<_>>());
    let top = map.mean_errors.iter().flatten().flatten().copied().fold(f64::EPSILON, f64::max);
    let cells = Trace::cells(&across, &up, &map.mean_errors).scale("mean error", colour::ORANGES, top, "%");
    chart.add(cells.written("%").hover_cells([&columns.name, &rows.name, "mean error"], "%"));
    Some(chart)
}

fn band_axis(profile: &Profile) -> Axis {
    Axis::names(&labelled(&profile.name), profile.bands.iter().map(|band| &band.values))
}

fn error_bars(title: &str, caption: &str, names: Axis, errors: &[Errors]) -> Chart {
    let mut chart =
        Chart::new(title, caption, Axis::new(ERROR).down_to_zero(), names.downwards()).rows(errors.len());
    chart.add(Trace::bars("mean", colour::SKY, errors.iter().map(|errors| Some(errors.mean))));
    let marks = |name: &str, colour, figure: fn(&Errors) -> f64| {
        let hover = errors.iter().map(|errors| vec![format!("{name}: {:.1}%", figure(errors))]);
        Trace::marks(name, colour, errors.iter().map(figure).zip(0_usize..)).hover(hover)
    };
    chart.add(marks("median", colour::INK, |errors| errors.median));
    chart.add(marks("90th percentile", colour::VERMILION, |errors| errors.p90).symbol("diamond"));
    chart
}

fn by_band(profile: &Profile) -> Chart {
    let errors: Vec<Errors> = profile.bands.iter().map(|band| band.error).collect();
    error_bars(
        &format!("Error by {}", profile.name),
        "Leave more room where it is large.",
        band_axis(profile),
        &errors,
    )
}

pub(super) fn methods(mut methods: Vec<(String, Errors)>, remark: &str) -> Chart {
    methods.sort_by(|a, b| a.1.mean.total_cmp(&b.1.mean));
    let which = if methods.len() > MAX_METHODS {
        format!("The best {MAX_METHODS}.")
    } else {
        "Best first.".to_owned()
    };
    let (names, errors): (Vec<String>, Vec<Errors>) = methods.into_iter().take(MAX_METHODS).unzip();
    error_bars("Methods compared", &format!("{which} {remark}"), Axis::names("", names), &errors)
}

fn error_lines(title: &str, caption: &str, across: Axis, points: &[(f64, Errors)]) -> Chart {
    let mut chart = Chart::new(title, caption, across, Axis::new(ERROR).down_to_zero()).hover_together();
    let line = |name, colour, figure: fn(&Errors) -> f64| {
        Trace::line(name, colour, points.iter().map(|(across, errors)| (*across, figure(errors))))
    };
    chart.add(line("mean", colour::SKY, |errors| errors.mean).dotted_at_points(1));
    chart.add(line("median", colour::INK, |errors| errors.median).dotted_at_points(0));
    chart.add(line("90th percentile", colour::VERMILION, |errors| errors.p90).dotted_at_points(2));
    chart
}

pub(super) fn learning(curve: &LearningCurve) -> Chart {
    let points: Vec<_> = curve.points.iter().map(|point| (point.runs as f64, point.error)).collect();
    let caption = format!("The learning curve: {}.", curve.reason);
    let mut chart =
        error_lines("Would more runs help?", &caption, Axis::new("training runs").down_to_zero(), &points);
    if let Some(floor) = curve.noise_floor {
        chart.level("noise between repeats", floor);
    }
    chart
}

fn noise(points: &[NoisePoint]) -> Chart {
    let points: Vec<_> = points.iter().map(|point| (point.degree, point.error)).collect();
    let caption = "A tenth of the training runs were raised or lowered. The test runs were not.";
    error_lines("What wrong measurements do", caption, Axis::new("change to those runs").shares(), &points)
}
