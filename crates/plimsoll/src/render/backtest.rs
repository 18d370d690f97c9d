//! Backtests, for people.

use plimsoll_core::forecast::{
    Backtest, MethodScores, MethodSummary, SeriesBacktest, ThesisBacktest, ThesisMetrics, ThesisSeries,
};
use plimsoll_core::units::{readable, show_duration};

use super::forecast::{MAX_SERIES, label, optional};
use super::{Answer, Page, percent};

/// The table by lead has about this many rows.
const MAX_LEADS: usize = 6;

impl Answer for Backtest {
    fn describe(&self, page: &mut Page) {
        let (Some(summary), Some(first)) = (self.methods.first(), self.series.first()) else { return };
        let seasonal =
            summary.vs_seasonal.map(|times| format!(", and {times:.3} times that of repeating the last day"));
        page.line(format!(
            "Up to {} ahead, {} had {} times the error of repeating the last value{}.",
            show_duration(self.horizon),
            summary.method,
            ratio(summary.vs_last_value),
            seasonal.unwrap_or_default(),
        ));
        page.line(format!(
            "Its {} intervals held {} of the values.",
            percent(self.level),
            percent(summary.coverage)
        ));
        by_method(first, page);
        by_lead(first, page);
        if self.series.len() > 1 {
            over_all_series(self, page);
        }
        note_zeros(first.methods.first().map_or(0, |method| method.scores.thesis.zeros), page);
    }
}

fn by_method(series: &SeriesBacktest, page: &mut Page) {
    let unit = series.unit.map(|unit| format!(", in {unit}")).unwrap_or_default();
    page.heading(format!(
        "{}{unit} ({} test forecasts)",
        label(&series.name, &series.resource),
        series.origins.len()
    ));
    let row = |MethodScores { method, scores, .. }: &MethodScores| {
        let errors = [
            method.to_string(),
            readable(scores.mae),
            ratio(scores.vs_last_value),
            ratio(scores.vs_seasonal),
        ];
        errors
            .into_iter()
            .chain(metrics(&scores.thesis))
            .chain([readable(scores.pinball), percent(scores.coverage)])
    };
    let header = ["method", "MAE", "vs last", "vs seasonal", "MAPE", "PRED(25)", "R²", "pinball", "coverage"];
    page.table(&header, series.methods.iter().map(row));
    page.line("  MAE is the mean absolute error, and vs compares it with repeating the last value or cycle.");
    page.line("  PRED(25) is the share within 25%. Pinball loss scores the quantiles; lower is better.");
}

fn by_lead(series: &SeriesBacktest, page: &mut Page) {
    let Some(first) = series.methods.first() else { return };
    page.heading("MAE by time ahead");
    let names = series.methods.iter().map(|method| method.method.to_string());
    let header: Vec<String> = std::iter::once("ahead".to_owned()).chain(names).collect();
    let stride = first.leads.len().div_ceil(MAX_LEADS);
    let shown = (0..first.leads.len())
        .filter(|&index| index == 0 || (first.leads.len() - 1 - index).is_multiple_of(stride));
    let row = |index: usize| {
        let error =
            move |method: &MethodScores| optional(method.leads.get(index).map(|lead| lead.scores.mae));
        std::iter::once(show_duration(first.leads[index].lead)).chain(series.methods.iter().map(error))
    };
    page.table(&header, shown.map(row));
}

fn over_all_series(answer: &Backtest, page: &mut Page) {
    page.heading(format!("All {} series (ratios are geometric means)", answer.series.len()));
    let row = |summary: &MethodSummary| {
        [
            summary.method.to_string(),
            ratio(summary.vs_last_value),
            ratio(summary.vs_seasonal),
            percent(summary.coverage),
        ]
    };
    page.table(&["method", "vs last", "vs seasonal", "coverage"], answer.methods.iter().map(row));

    page.heading(format!("MAE over the last value's, by series{}", cut_note(answer.series.len())));
    let names = answer.methods.iter().map(|summary| summary.method.to_string());
    let header: Vec<String> = std::iter::once("series".to_owned()).chain(names).collect();
    let row = |series: &SeriesBacktest| {
        let ratios = series.methods.iter().map(|method| ratio(method.scores.vs_last_value));
        std::iter::once(label(&series.name, &series.resource)).chain(ratios).collect::<Vec<_>>()
    };
    page.table(&header, answer.series.iter().take(MAX_SERIES).map(row));
}

impl Answer for ThesisBacktest {
    fn describe(&self, page: &mut Page) {
        let Some(first) = self.series.first() else { return };
        page.line(format!(
            "{} ahead, the SVR for {} has R² {} by the thesis's protocol and {} by the honest one, where the last value has {}.",
            show_duration(self.horizon),
            label(&first.name, &first.resource),
            ratio(first.thesis.svr.r2),
            ratio(first.honest.svr.r2),
            ratio(first.honest.last_value.r2),
        ));
        page.heading(format!("Fitted on the first 40%, scored on the rest{}", cut_note(self.series.len())));
        let header = ["series", "protocol", "forecast", "MAPE", "PRED(25)", "R²"];
        page.table(&header, self.series.iter().take(MAX_SERIES).flat_map(protocol_rows));
        page.heading("thesis: a centred filter and shuffled folds, scored against the smoothed values.");
        page.line("honest: a trailing filter and a split in time, scored against the raw values.");
        note_zeros(first.honest.svr.zeros, page);
    }
}

fn protocol_rows(series: &ThesisSeries) -> Vec<Vec<String>> {
    let svr = if series.parts > 0 { format!("sum of {} SVRs", series.parts) } else { "SVR".to_owned() };
    let mut name = Some(label(&series.name, &series.resource));
    let mut rows = Vec::new();
    for (protocol, scores) in [("thesis", &series.thesis), ("honest", &series.honest)] {
        for (forecast, found) in [(svr.as_str(), &scores.svr), ("last value", &scores.last_value)] {
            let words = [name.take().unwrap_or_default(), protocol.to_owned(), forecast.to_owned()];
            rows.push([words, metrics(found)].concat());
        }
    }
    rows
}

fn metrics(found: &ThesisMetrics) -> [String; 3] {
    let mape = found.mape.map_or_else(|| "-".to_owned(), |mape| format!("{mape:.2}%"));
    [mape, ratio(Some(found.pred25)), ratio(found.r2)]
}

fn ratio(value: Option<f64>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.3}"))
}

fn cut_note(series: usize) -> String {
    if series > MAX_SERIES {
        format!(" (the first {MAX_SERIES} of {series}; --json gives all)")
    } else {
        String::new()
    }
}

fn note_zeros(zeros: usize, page: &mut Page) {
    if zeros > 0 {
        page.heading(format!("MAPE leaves out the steps whose value was zero ({zeros}). PRED(25) counts them only where the forecast was zero too."));
    }
}
