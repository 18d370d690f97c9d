//! The charts of a backtest.

use plimsoll_core::demand::TOTAL;
use plimsoll_core::forecast::{Backtest, Method, Scores, SeriesBacktest, ThesisBacktest, ThesisSeries};

use super::chart::{Axis, Chart, Trace, colour};
use super::forecast::{series_title, unit_of};
use super::thin::{STRETCHES, extremes};
use super::timeline::{Amount, time_unit};
use super::{Draw, Report};
use crate::render::percent;

const MAX_SERIES: usize = 12;
/// With more leads than this, a mark at each would hide the line.
const MAX_MARKED: usize = 30;

impl Draw for Backtest {
    fn draw(&self, report: &mut Report) {
        report.kind = "Backtest";
        let mut all: Vec<&SeriesBacktest> = self.series.iter().collect();
        all.sort_by_key(|series| series.name != TOTAL);
        for series in all.into_iter().take(MAX_SERIES) {
            if self.series.len() > 1 {
                report.section(&series_title(&series.name, &series.resource));
            }
            let errors = series.methods.iter().map(|method| method.scores.mae);
            let amount = Amount::new("mean absolute error", unit_of(series.unit), errors);
            let caption = "Dashed lines are the naive forecasts. Lower is better.";
            let up = Axis::new(&amount.title).down_to_zero();
            report.add(by_lead(self, series, ["Error by lead", caption], up, |scores| {
                scores.mae * amount.factor
            }));
            let caption = "How often demand fell inside the interval.";
            let up = Axis::new("share of steps").shares();
            let mut coverage =
                by_lead(self, series, ["Coverage by lead", caption], up, |scores| scores.coverage);
            coverage.level(&format!("aim: {}", percent(self.level)), self.level);
            report.add(coverage);
        }
        report.note_left_out(MAX_SERIES, self.series.len(), "series");
    }
}

fn by_lead(
    backtest: &Backtest,
    series: &SeriesBacktest,
    [title, caption]: [&str; 2],
    up: Axis,
    figure: impl Fn(&Scores) -> f64,
) -> Chart {
    let (length, unit) = time_unit(backtest.horizon);
    let mut chart = Chart::new(title, caption, Axis::new(&format!("lead ({unit})")).down_to_zero(), up);
    for (position, scores) in series.methods.iter().enumerate() {
        let values: Vec<Option<f64>> = scores.leads.iter().map(|lead| Some(figure(&lead.scores))).collect();
        let kept = extremes(&values, STRETCHES).into_iter();
        let points = kept.map(|index| (scores.leads[index].lead as f64 / length, values[index]));
        let line = match scores.method {
            Method::Last => Trace::line("repeat the last value", colour::QUIET, points).thin().dashed("dash"),
            Method::Seasonal => Trace::line("repeat the last day", colour::INK, points).thin().dashed("dot"),
            method => Trace::line(&method.to_string(), colour::nth(position), points),
        };
        chart.add(if values.len() <= MAX_MARKED { line.dotted_at_points(position).size(5) } else { line });
    }
    chart.hover_together()
}

impl Draw for ThesisBacktest {
    fn draw(&self, report: &mut Report) {
        report.kind = "Backtest";
        for series in self.series.iter().take(MAX_SERIES) {
            report.add(protocols(series));
        }
        report.note_left_out(MAX_SERIES, self.series.len(), "series");
    }
}

fn protocols(series: &ThesisSeries) -> Chart {
    let mut chart = Chart::new(
        &series_title(&series.name, &series.resource),
        "The same model under both protocols. Shorter is better.",
        Axis::new("mean absolute error (% of the actual value)").down_to_zero(),
        Axis::names("", ["as in the thesis", "seeing only the past"]).downwards(),
    );
    let both = [&series.thesis, &series.honest];
    chart.add(Trace::bars("svr", colour::BLUE, both.map(|scores| scores.svr.mape)));
    chart.add(Trace::bars("repeat the last value", colour::GREY, both.map(|scores| scores.last_value.mape)));
    chart.low()
}
