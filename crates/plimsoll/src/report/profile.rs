//! The charts of an experiment.

use plimsoll_core::Value;
use plimsoll_core::experiment::{MeasuredSize, Spread};
use plimsoll_core::model::Status;
use plimsoll_core::sizing::show_allocation;
use plimsoll_core::units::readable;
use plimsoll_profile::Profile;

use super::chart::{Axis, Chart, Trace, colour, labelled};
use super::inputs::InputAxis;
use super::size::run_marks;
use super::{Draw, Report};

impl Draw for Profile {
    fn draw(&self, report: &mut Report) {
        if let Some(sizing) = &self.sizing {
            sizing.draw(report);
            if sizing.load.is_some() {
                report.kind = "Profile";
                return;
            }
            report.section("What was measured");
        }
        report.kind = "Profile";
        let Some(first) = self.sizes.first() else { return };
        let values = |name: &String| {
            self.sizes.iter().filter_map(|size| size.allocation.get(name)).collect::<Vec<_>>()
        };
        let varies = |name: &&String| values(name).windows(2).any(|pair| pair[0] != pair[1]);
        let mut varied: Vec<&String> = first.allocation.keys().filter(varies).collect();
        if varied.is_empty() {
            varied.extend(first.allocation.keys().next());
        }
        let axes: Vec<InputAxis> = varied.iter().map(|name| InputAxis::new(name, values(name))).collect();
        if let (None, [across, up, ..]) = (&self.sizing, &axes[..]) {
            report.add(map(self, [across, up]));
        }
        for axis in &axes {
            report.add(along(self, axis));
        }
    }
}

fn position(size: &MeasuredSize, axis: &InputAxis) -> Option<f64> {
    size.allocation.get(&axis.name).and_then(|value: &Value| axis.position(value))
}

/// The sizes at which some run gave the main metric.
fn measured(profile: &Profile) -> impl Iterator<Item = (&MeasuredSize, &Spread)> {
    profile.sizes.iter().filter_map(|size| Some((size, size.measured.get(&profile.metric)?)))
}

fn hovers(profile: &Profile) -> impl Iterator<Item = Vec<String>> {
    measured(profile).map(|(size, spread)| {
        let [median, least, most] = [spread.median, spread.min, spread.max].map(readable);
        vec![show_allocation(&size.allocation), format!("{}: {median} ({least} to {most})", profile.metric)]
    })
}

fn failures(
    profile: &Profile,
    point: impl Fn(&MeasuredSize) -> Option<(f64, f64)>,
) -> Vec<((f64, f64), Status)> {
    let runs = profile.sizes.iter().flat_map(|size| size.statuses.iter().map(move |status| (size, *status)));
    runs.filter(|run| run.1 != Status::Ok).filter_map(|(size, status)| Some((point(size)?, status))).collect()
}

fn map(profile: &Profile, [across, up]: [&InputAxis; 2]) -> Chart {
    let caption = "Each size that was run, shaded by its median.";
    let mut chart = Chart::new("The sizes that were run", caption, across.axis.clone(), up.axis.clone());
    let point = |size: &MeasuredSize| position(size, across).zip(position(size, up));
    let medians: Vec<f64> = measured(profile).map(|(_, spread)| spread.median).collect();
    let top = medians.iter().copied().fold(0.0, f64::max);
    let marks = Trace::marks("runs", colour::BLUE, measured(profile).filter_map(|(size, _)| point(size)));
    chart.add(
        marks
            .size(16)
            .outlined()
            .shaded(&profile.metric, &medians, top, "")
            .hover(hovers(profile))
            .unlisted(),
    );
    let names = [across.name.clone(), up.name.clone()];
    for trace in run_marks(&failures(profile, point), &names, [&across.axis, &up.axis]) {
        chart.add(trace);
    }
    chart
}

fn along(profile: &Profile, across: &InputAxis) -> Chart {
    let up = Axis::new(&labelled(&profile.metric)).down_to_zero();
    let mut chart = Chart::new(
        &format!("{} by {}", profile.metric, across.name),
        "The median and the range of the runs at each size. Any that failed lie along the bottom.",
        across.axis.clone(),
        up.clone(),
    );
    let points = measured(profile).map(|(size, spread)| (position(size, across), spread.median));
    let reaches =
        measured(profile).map(|(_, spread)| (spread.median - spread.min, spread.max - spread.median));
    chart
        .add(Trace::marks("runs", colour::BLUE, points).ranges(reaches, colour::BLUE).hover(hovers(profile)));
    let failed = failures(profile, |size| Some((position(size, across)?, 0.0)));
    for trace in run_marks(&failed, std::slice::from_ref(&across.name), [&across.axis, &up]) {
        chart.add(trace);
    }
    let targets = profile.sizing.iter().flat_map(|sizing| &sizing.targets);
    for target in targets.filter(|target| target.metric == profile.metric) {
        chart.level(&format!("target: {}", readable(target.value)), target.value);
    }
    chart
}
