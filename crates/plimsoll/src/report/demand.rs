//! The charts of what was held.

use plimsoll_core::demand::{Basis, DemandReport, ResourceOverview, SeriesReport, TOTAL};
use plimsoll_core::series::Series;
use plimsoll_core::units::{show_amount, show_time};

use super::chart::{Axis, Chart, Trace, colour};
use super::timeline::{Amount, Steps, Timeline};
use super::{Draw, Report};

const MAX_RESOURCES: usize = 12;

impl Draw for DemandReport {
    fn draw(&self, report: &mut Report) {
        report.kind = "Demand";
        let mut resources: Vec<&str> = Vec::new();
        for entry in &self.series {
            if resources.len() <= MAX_RESOURCES && !resources.contains(&entry.series.resource.as_str()) {
                resources.push(&entry.series.resource);
            }
        }
        for (position, resource) in resources.iter().take(MAX_RESOURCES).enumerate() {
            let mut entries: Vec<&SeriesReport> =
                self.series.iter().filter(|of| of.series.resource == *resource).collect();
            let is_total = |entry: &SeriesReport| entry.series.name == TOTAL;
            entries.sort_by(|a, b| is_total(b).cmp(&is_total(a)).then(b.weight().total_cmp(&a.weight())));
            if let (0, Some(finding)) = (position, finding(self, entries[0])) {
                report.lead_with(&finding);
            }
            report.add(over_time(self, &entries));
        }
        if resources.len() > MAX_RESOURCES {
            report.note(&format!("The first {MAX_RESOURCES} resources are drawn."));
        }
        for resource in self.overview.iter().flat_map(|overview| &overview.resources) {
            report.add(requested_and_used(resource));
        }
    }
}

fn basis_word(basis: Option<Basis>) -> &'static str {
    match basis {
        None => "Demand for",
        Some(Basis::Allocated) => "Allocated",
        Some(Basis::Used) => "Used",
        Some(Basis::Needed) => "Needed",
    }
}

fn finding(report: &DemandReport, entry: &SeriesReport) -> Option<String> {
    let series = &entry.series;
    let whose = if series.name == TOTAL || report.series.len() == 1 {
        String::new()
    } else {
        format!(" of {}", series.name)
    };
    Some(format!(
        "{} {}{whose} averaged {}, and peaked at {}{} on {}.",
        basis_word(report.basis),
        series.resource,
        show_amount(entry.mean?, series.unit),
        if report.peaks_are_upper_bounds { "no more than " } else { "" },
        show_amount(entry.peak?, series.unit),
        show_time(entry.peak_time?)
    ))
}

fn steps<'a>(series: &Series, values: &'a [Option<f64>]) -> Steps<'a> {
    Steps { start: series.start, step: series.step.seconds(), values }
}

/// `entries` are one resource's: any total, and then the others from the largest.
fn over_time(report: &DemandReport, entries: &[&SeriesReport]) -> Chart {
    let first = &entries[0].series;
    // Only a log's parts are sure to add up to its total.
    let is_stacked = report.basis.is_some() && first.name == TOTAL && entries.len() > 1;
    let amount = Amount::new(&first.resource, first.unit, entries.iter().filter_map(|entry| entry.peak));
    let title = format!("{} {}", basis_word(report.basis), first.resource);
    let caption = format!("The mean in each {}{}.", first.step, if is_stacked { ", stacked" } else { "" });
    let mut timeline = Timeline::new(&title, &caption, first.start, &amount);
    if let Some(peaks) = first.peaks.as_ref().filter(|_| entries.len() == 1) {
        let name = if report.peaks_are_upper_bounds { "bound on the peak" } else { "peak" };
        let line = timeline.line(name, colour::SKY, steps(first, peaks));
        timeline.chart.add(line.thin());
    }
    if is_stacked {
        timeline.add_stack(steps(first, &first.values), &layers(first, &entries[1..]));
    } else {
        for (entry, colour) in entries.iter().zip(colour::PALETTE) {
            let name = if entries.len() == 1 { "mean" } else { &entry.series.name };
            let line = timeline.line(name, colour, steps(&entry.series, &entry.series.values));
            timeline.chart.add(line.thin());
        }
        if entries.len() > colour::PALETTE.len() {
            timeline.chart.caption +=
                &format!(" The largest {} of {} series are drawn.", colour::PALETTE.len(), entries.len());
        }
    }
    if let Some(capacity) = first.capacity.filter(|_| is_stacked || entries.len() == 1) {
        timeline.add_level("capacity", capacity);
    }
    timeline.finish()
}

/// The largest parts over the steps of `total`, and then all the rest as one.
fn layers<'a>(total: &Series, parts: &[&'a SeriesReport]) -> Vec<(&'a str, &'static str, Vec<Option<f64>>)> {
    let sum = |parts: &[&SeriesReport]| {
        let mut sums = vec![Some(0.0); total.values.len()];
        for series in parts.iter().map(|part| &part.series) {
            let later = sums.iter_mut().skip(total.step.count_in(series.start - total.start));
            later
                .zip(&series.values)
                .for_each(|(sum, value)| *sum = sum.map(|sum| sum + value.unwrap_or(0.0)));
        }
        sums
    };
    let (largest, rest) = parts.split_at(parts.len().min(colour::PALETTE.len()));
    let named = largest
        .iter()
        .zip(colour::PALETTE)
        .map(|(part, colour)| (part.series.name.as_str(), colour, sum(&[part])));
    named.chain((!rest.is_empty()).then(|| ("all others", colour::GREY, sum(rest)))).collect()
}

fn requested_and_used(resource: &ResourceOverview) -> Chart {
    let figures = [
        ("capacity", resource.capacity),
        ("requested, at the peak", Some(resource.peak)),
        ("requested", Some(resource.allocated)),
        ("used", resource.used),
        ("waiting", Some(resource.waiting)),
    ];
    let (names, amounts): (Vec<_>, Vec<_>) = figures.into_iter().filter(|figure| figure.1.is_some()).unzip();
    let name = resource.resource.name();
    let unknown = if resource.used.is_none() { " The log does not say what was used." } else { "" };
    let mut chart = Chart::new(
        &format!("Requested, used and capacity: {name}"),
        &format!("Means over the whole log. Requested is what running work held.{unknown}"),
        Axis::new(&format!("{name} ({})", resource.unit)).down_to_zero(),
        Axis::names("", names).downwards(),
    );
    chart.add(Trace::bars(name, colour::BLUE, amounts));
    chart.low()
}
