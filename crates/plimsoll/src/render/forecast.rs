//! A forecast, for people.

use plimsoll_core::forecast::{Cycle, DemandForecast, ForecastPoint, Parts, Predictability, SeriesForecast};
use plimsoll_core::units::{readable, show_duration, show_time};

use super::{Answer, Page, percent, sparkline};

/// A longer horizon is shown as this many evenly spaced steps.
const MAX_STEPS: usize = 24;
/// How many series a table lists. The JSON has them all.
pub(super) const MAX_SERIES: usize = 20;
/// Members with less weight than this go unmentioned.
const MIN_WEIGHT: f64 = 0.05;
/// So does a season that moves the forecast by less than this share.
const MIN_SEASON: f64 = 0.01;

impl Answer for DemandForecast {
    fn describe(&self, page: &mut Page) {
        let totals: Vec<&SeriesForecast> =
            self.series.iter().filter(|series| series.name == "total").collect();
        let leading = if self.series.len() == 1 { vec![&self.series[0]] } else { totals };
        if leading.is_empty() {
            page.line(format!(
                "Forecasts of {} series for the next {}.",
                self.series.len(),
                show_duration(self.horizon)
            ));
        }
        for series in &leading {
            headline(self, series, page);
        }
        if self.horizon_from_autocorrelation {
            page.line(
                "It looks as far ahead as this history is a good guide; --horizon sets another length.",
            );
        }
        if let Some(first) = leading.first() {
            steps(self, first, page);
        }
        if self.series.len() > 1 {
            overview(self, page);
        }
        for series in leading {
            evidence(series, page);
        }
    }
}

fn headline(answer: &DemandForecast, series: &SeriesForecast, page: &mut Page) {
    let Some(peak) = peak(series) else { return };
    let level = with_unit(peak.value, series.unit);
    let course = if series.points.iter().all(|point| readable(point.value) == readable(peak.value)) {
        format!("stay at {level}")
    } else {
        format!("peak at {level} at {}", show_time(peak.time))
    };
    page.line(format!(
        "In the next {}, {} is expected to {course} ({} interval {} to {}).",
        show_duration(answer.horizon),
        label(&series.name, &series.resource),
        percent(answer.level),
        readable(peak.lower),
        readable(peak.upper),
    ));
}

fn steps(answer: &DemandForecast, series: &SeriesForecast, page: &mut Page) {
    let stride = series.points.len().div_ceil(MAX_STEPS).max(1);
    let thinned = if stride > 1 {
        format!(" (one in {stride} shown; --json or --out gives all)")
    } else {
        String::new()
    };
    page.heading(format!(
        "{}{} in steps of {}{thinned}",
        label(&series.name, &series.resource),
        if series.of_peaks { ", its peak" } else { "" },
        show_duration(series.step)
    ));
    let mut header = ["time", "forecast", "lower", "upper"].map(String::from).to_vec();
    header.extend(answer.quantiles.iter().map(|share| format!("q{share}")));
    let row = |point: &ForecastPoint| {
        let numbers = [point.value, point.lower, point.upper].into_iter().chain(point.quantiles.clone());
        std::iter::once(show_time(point.time)).chain(numbers.map(readable))
    };
    page.table(&header, series.points.iter().step_by(stride).map(row));
}

fn overview(answer: &DemandForecast, page: &mut Page) {
    let mut peaks: Vec<_> = answer.series.iter().filter_map(|series| Some((series, peak(series)?))).collect();
    // The largest of each resource first, then the second largest of each, so that a cut leaves every resource in.
    peaks.sort_by(|a, b| b.1.value.total_cmp(&a.1.value));
    let mut counts = std::collections::HashMap::new();
    let mut ranked = Vec::new();
    for (series, peak) in peaks {
        ranked.push((
            *counts.entry(&series.resource).and_modify(|rank| *rank += 1).or_insert(0),
            series,
            peak,
        ));
    }
    ranked.sort_by_key(|&(rank, ..)| rank);
    ranked.truncate(MAX_SERIES);
    ranked.sort_by_key(|(_, series, _)| &series.resource);
    let cut = if ranked.len() < answer.series.len() {
        format!(" (the largest {} of {}; --json or --out gives all)", ranked.len(), answer.series.len())
    } else {
        String::new()
    };
    page.heading(format!("Peaks and past errors{cut}"));
    let row = |(_, series, peak): (usize, &SeriesForecast, &ForecastPoint)| {
        let errors = series
            .past_error
            .map_or([None; 3], |past| [Some(past.mae), Some(past.last_value_mae), past.seasonal_mae]);
        let figures = [Some(peak.value), Some(peak.upper)].into_iter().chain(errors).map(optional);
        [series.name.clone(), with_symbol(series)].into_iter().chain(figures).collect::<Vec<_>>()
    };
    page.table(
        &["series", "resource", "peak", "upper", "error", "last value's", "seasonal's"],
        ranked.into_iter().map(row),
    );
}

fn evidence(series: &SeriesForecast, page: &mut Page) {
    page.heading(format!("Evidence for {}", label(&series.name, &series.resource)));
    if let Some(past) = series.past_error {
        let seasonal =
            past.seasonal_mae.map(|mae| format!(", and {} for repeating the last day", readable(mae)));
        page.line(format!(
            "  Mean error over {} past forecast{}: {}, against {} for repeating the last value{}.",
            past.origins,
            if past.origins == 1 { "" } else { "s" },
            with_unit(past.mae, series.unit),
            readable(past.last_value_mae),
            seasonal.unwrap_or_default()
        ));
    }
    parts(series, page);
    let mut members: Vec<_> = series.members.iter().filter(|member| member.weight >= MIN_WEIGHT).collect();
    members.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let members: Vec<String> =
        members.iter().map(|member| format!("{} {}", member.method, percent(member.weight))).collect();
    page.line(format!("  Methods, with their weights: {}.", members.join(", ")));
    // The autocorrelation looks a few weeks back, and says nothing of a trend.
    if series.points.iter().all(|point| point.parts.is_none()) {
        page.line(format!("  {}", predictability(&series.predictability, series.step)));
    }
    let shape = series.history.iter().copied().chain(series.points.iter().map(|point| Some(point.value)));
    page.line(format!(
        "  The last {}, then the forecast: {}",
        show_duration(series.history.len() as i64 * series.step),
        sparkline(shape)
    ));
}

/// The trend, the seasons and the events, each in a line.
fn parts(series: &SeriesForecast, page: &mut Page) {
    let change =
        |factor: f64| format!("{}{}", if factor < 1.0 { "-" } else { "+" }, percent((factor - 1.0).abs()));
    let all: Vec<Parts> = series.points.iter().filter_map(|point| point.parts).collect();
    if let Some((first, last)) = all.first().zip(all.last()) {
        page.line(format!(
            "  Trend: from {} to {}.",
            readable(first.trend),
            with_unit(last.trend, series.unit)
        ));
        let weekly: Vec<f64> = all.iter().map(|parts| parts.weekly).collect();
        for (name, factors) in
            [("Weekly", weekly), ("Yearly", all.iter().map(|parts| parts.yearly).collect())]
        {
            let (low, high) =
                factors.iter().fold((f64::MAX, 0.0), |(low, high), &at| (at.min(low), at.max(high)));
            if (low - 1.0).abs().max(high - 1.0) >= MIN_SEASON {
                page.line(format!("  {name} season: from {} to {}.", change(low), change(high)));
            }
        }
    }
    for event in series.events.iter().take(MAX_SERIES) {
        let source = match event.learnt_from {
            0 => "as stated".to_owned(),
            1 => "learnt from one time".to_owned(),
            count => format!("learnt from {count} times"),
        };
        page.line(format!("  Effect of {}: {}, {source}.", event.name, change(event.factor)));
    }
}

fn predictability(found: &Predictability, step: i64) -> String {
    let show =
        |cycle: &Cycle| format!("{} (correlation {:.2})", show_duration(cycle.period), cycle.correlation);
    let cycles: Vec<String> = found.cycles.iter().map(show).collect();
    let cycles = if cycles.is_empty() {
        "No cycle stands out.".to_owned()
    } else {
        format!("It repeats every {}.", cycles.join(" and every "))
    };
    match found.reach {
        0 => format!("{cycles} One step of {} says little about the next.", show_duration(step)),
        reach => format!("{cycles} Its past is a good guide to about {} ahead.", show_duration(reach)),
    }
}

/// The step with the highest forecast, and among those the highest bound.
fn peak(series: &SeriesForecast) -> Option<&ForecastPoint> {
    series.points.iter().rev().max_by(|a, b| a.value.total_cmp(&b.value).then(a.upper.total_cmp(&b.upper)))
}

pub(super) fn label(name: &str, resource: &str) -> String {
    format!("{name} {resource}")
}

fn with_symbol(series: &SeriesForecast) -> String {
    series.unit.map_or_else(|| series.resource.clone(), |unit| format!("{} ({unit})", series.resource))
}

fn with_unit(value: f64, unit: Option<&str>) -> String {
    match (readable(value), unit) {
        (number, None) => number,
        (number, Some(unit @ ("cores" | "millicores" | "bytes" | "GPUs"))) if number == "1" => {
            format!("1 {}", unit.trim_end_matches('s'))
        }
        (number, Some(unit)) => format!("{number} {unit}"),
    }
}

/// A number, or a dash where there is none.
pub(super) fn optional(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), readable)
}
