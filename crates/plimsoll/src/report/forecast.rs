//! The charts of a forecast.

use plimsoll_core::demand::TOTAL;
use plimsoll_core::forecast::{DemandForecast, ForecastPoint, Parts, PastError, SeriesForecast};
use plimsoll_core::units::{Step, Unit, show_duration};

use super::chart::{Axis, Chart, Trace, colour};
use super::timeline::{Amount, Steps, Timeline, after, time_unit};
use super::{Draw, Report};
use crate::render::percent;

/// This many series are drawn with their evidence, and this many in all.
const MAX_IN_FULL: usize = 3;
const MAX_SERIES: usize = 24;
/// The weekly season repeats, so this many weeks show it.
const WEEKS_SHOWN: i64 = 2;
/// A part that never moves the forecast by more than this share is not drawn.
const MIN_CHANGE: f64 = 0.001;

/// The unit that a result names by its symbol.
pub(super) fn unit_of(symbol: Option<&str>) -> Option<Unit> {
    Unit::of_word(&symbol?.to_lowercase())
}

/// What a series is called: `total cpu`, or one word where both are the same.
pub(super) fn series_title(name: &str, resource: &str) -> String {
    if name == resource { name.to_owned() } else { format!("{name} {resource}") }
}

impl Draw for DemandForecast {
    fn draw(&self, report: &mut Report) {
        report.kind = "Forecast";
        let (mut main, mut parts): (Vec<_>, Vec<_>) =
            self.series.iter().partition(|series| series.name == TOTAL);
        if main.is_empty() && parts.len() <= MAX_IN_FULL {
            std::mem::swap(&mut main, &mut parts);
        }
        parts.splice(..0, main.drain(main.len().min(MAX_IN_FULL)..));
        for series in &main {
            if self.series.len() > 1 {
                report.section(&series_title(&series.name, &series.resource));
            }
            report.add(outlook(self, series, "History and forecast"));
            draw_parts(series, report);
            report.add(autocorrelation(series));
            report.add(series.past_error.map(|error| past_error(series, error)));
        }
        if !parts.is_empty() {
            report.section("Each series");
        }
        let all = parts.len();
        for series in largest_of_each_resource(parts) {
            let mut chart = outlook(self, series, &series_title(&series.name, &series.resource)).low();
            chart.is_wide = false;
            report.add(chart);
        }
        report.note_left_out(MAX_SERIES, all, "series, the largest,");
    }
}

/// All of them in their order if they are few. Amounts of different resources do not compare, so each has its turn.
fn largest_of_each_resource(mut all: Vec<&SeriesForecast>) -> Vec<&SeriesForecast> {
    if all.len() <= MAX_SERIES {
        return all;
    }
    let size = |series: &SeriesForecast| series.points.iter().map(|point| point.value).sum::<f64>();
    all.sort_by(|a, b| a.resource.cmp(&b.resource).then(size(b).total_cmp(&size(a))));
    let mut ranked: Vec<_> =
        all.chunk_by(|a, b| a.resource == b.resource).flat_map(|alike| alike.iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(MAX_SERIES).map(|(_, series)| *series).collect()
}

fn outlook(forecast: &DemandForecast, series: &SeriesForecast, title: &str) -> Chart {
    let start = series.points.first().map_or(0, |point| point.time);
    let amount =
        Amount::new(&series.resource, unit_of(series.unit), series.points.iter().map(|point| point.upper));
    let caption = format!(
        "The {} in each {}.",
        if series.of_peaks { "peak" } else { "mean" },
        show_duration(series.step)
    );
    let mut timeline = Timeline::new(title, &caption, start, &amount);
    let column =
        |figure: &dyn Fn(&ForecastPoint) -> Option<f64>| series.points.iter().map(figure).collect::<Vec<_>>();
    let past = Steps {
        start: after(start, series.step, -(series.history.len() as i64)),
        step: series.step,
        values: &series.history,
    };
    let history = timeline.line("history", colour::INK, past);
    timeline.chart.add(history.thin());
    let [lower, value, upper] =
        [column(&|at| Some(at.lower)), column(&|at| Some(at.value)), column(&|at| Some(at.upper))];
    let ahead = Steps { start, ..past };
    let interval = format!("{} interval", percent(forecast.level));
    timeline.add_band(
        &interval,
        colour::BLUE,
        Steps { values: &lower, ..ahead },
        Steps { values: &upper, ..ahead },
    );
    let line = timeline.line("forecast", colour::BLUE, Steps { values: &value, ..ahead });
    timeline.chart.add(line);
    for (position, share) in forecast.quantiles.iter().enumerate() {
        let values = column(&|at| at.quantiles.get(position).copied());
        let line = timeline.line(
            &format!("quantile {share}"),
            colour::nth(position + 1),
            Steps { values: &values, ..ahead },
        );
        timeline.chart.add(line.thin().dashed("dot"));
    }
    timeline.finish()
}

/// The trend, and each factor that ever moves the forecast off it.
fn draw_parts(series: &SeriesForecast, report: &mut Report) {
    let Some(start) = series.points.first().filter(|point| point.parts.is_some()).map(|point| point.time)
    else {
        return;
    };
    let column = |figure: &dyn Fn(Parts) -> f64| -> Vec<Option<f64>> {
        series.points.iter().map(|point| point.parts.map(figure)).collect()
    };
    let mut draw = |title: &str, caption: &str, amount: &Amount, colour: &str, values: &[Option<f64>]| {
        let mut timeline = Timeline::new(title, caption, start, amount);
        let line = timeline.line(&title.to_lowercase(), colour, Steps { start, step: series.step, values });
        timeline.chart.add(line);
        let mut chart = timeline.finish().low();
        chart.is_wide = false;
        report.add(chart);
    };
    let trend = column(&|parts| parts.trend);
    let amount = Amount::new(&series.resource, unit_of(series.unit), trend.iter().flatten().copied());
    draw("Trend", "The forecast without seasons and events.", &amount, colour::BLUE, &trend);

    let mut weekly = column(&|parts| parts.weekly - 1.0);
    weekly.truncate((WEEKS_SHOWN * Step::WEEK.seconds() / series.step).max(1) as usize);
    let factors = [
        ("Weekly season", "What the time of week adds, in the first weeks.", colour::GREEN, weekly),
        (
            "Yearly season",
            "What earlier years agree on.",
            colour::ORANGE,
            column(&|parts| parts.yearly - 1.0),
        ),
        ("Events", "What holidays and events add.", colour::PURPLE, column(&|parts| parts.events - 1.0)),
    ];
    let change = Amount { title: "change (%)".to_owned(), factor: 100.0 };
    for (title, caption, colour, values) in factors {
        if values.iter().flatten().any(|change| change.abs() > MIN_CHANGE) {
            draw(title, caption, &change, colour, &values);
        }
    }
}

fn autocorrelation(series: &SeriesForecast) -> Chart {
    let found = &series.predictability;
    let (length, unit) = time_unit(found.lag_step * found.autocorrelation.len() as i64);
    let mut chart = Chart::new(
        "Autocorrelation",
        "How much demand resembles itself some time earlier. Peaks are cycles.",
        Axis::new(&format!("lag ({unit})")),
        Axis::new("correlation").down_to_zero(),
    );
    let lags = (0_i64..).map(|lag| (lag * found.lag_step) as f64 / length);
    let points = lags.zip(found.autocorrelation.iter().copied()).filter(|_| found.autocorrelation.len() > 1);
    chart.add(Trace::line("correlation", colour::BLUE, points));
    for cycle in &found.cycles {
        chart.moment(&show_duration(cycle.period), cycle.period as f64 / length);
    }
    chart.hover_together().low()
}

fn past_error(series: &SeriesForecast, error: PastError) -> Chart {
    let amount = Amount::new("mean absolute error", unit_of(series.unit), [error.mae]);
    let seasonal = error.seasonal_mae.map(|mae| ("repeat the last day", mae));
    let bars = [("this forecast", error.mae), ("repeat the last value", error.last_value_mae)]
        .into_iter()
        .chain(seasonal);
    let (names, errors): (Vec<_>, Vec<_>) = bars.map(|(name, mae)| (name, Some(mae * amount.factor))).unzip();
    let mut chart = Chart::new(
        "Error on its own past",
        &format!("From {} earlier moments, beside the naive forecasts. Shorter is better.", error.origins),
        Axis::new(&amount.title).down_to_zero(),
        Axis::names("", names).downwards(),
    );
    chart.add(Trace::bars("error", colour::BLUE, errors));
    chart.low()
}
