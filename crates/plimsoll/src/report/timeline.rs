//! Amounts over time.

use std::collections::BTreeSet;

use jiff::Timestamp;
use plimsoll_core::units::{Step, Unit, has_calendar};
use serde_json::Value as Json;

use super::chart::{Axis, Chart, Trace};
use super::thin::{STRETCHES, extremes};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// A unit in which lengths of time up to `longest` seconds read well: its length and its name.
pub(super) fn time_unit(longest: i64) -> (f64, &'static str) {
    let units = [(DAY, "days"), (HOUR, "hours"), (60, "minutes")];
    let (length, name) =
        units.into_iter().find(|(length, _)| longest >= 3 * length).unwrap_or((1, "seconds"));
    (length as f64, name)
}

/// What is measured, in the unit that suits its size.
pub(super) struct Amount {
    pub title: String,
    /// Takes a value to that unit.
    pub factor: f64,
}

impl Amount {
    pub(super) fn new(what: &str, unit: Option<Unit>, values: impl IntoIterator<Item = f64>) -> Self {
        let Some(unit) = unit else { return Self { title: what.to_owned(), factor: 1.0 } };
        let shown = unit.suited_to(values.into_iter().fold(0.0, f64::max));
        Self { title: format!("{what} ({})", shown.symbol), factor: unit.size / shown.size }
    }
}

/// The time `count` steps after `start`. Steps of months follow the calendar.
pub(super) fn after(start: i64, step: i64, count: i64) -> i64 {
    Step::try_from(step).map_or(start, |step| step.after(start, count))
}

/// Values for consecutive steps.
#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    pub start: i64,
    pub step: i64,
    pub values: &'a [Option<f64>],
}

impl Steps<'_> {
    fn time(&self, index: usize) -> i64 {
        after(self.start, self.step, index as i64)
    }
}

/// A chart with time across.
pub(super) struct Timeline {
    pub chart: Chart,
    is_dated: bool,
    factor: f64,
    is_thinned: bool,
}

impl Timeline {
    /// `time` is any moment on the chart. It tells dates from the clock of a log that has no calendar.
    pub(super) fn new(title: &str, caption: &str, time: i64, amount: &Amount) -> Self {
        let is_dated = has_calendar(time);
        let across =
            if is_dated { Axis::dates("time (UTC)") } else { Axis::new("time on the log's clock (days)") };
        let chart = Chart::new(title, caption, across, Axis::new(&amount.title).down_to_zero());
        Self { chart: chart.wide().hover_together(), is_dated, factor: amount.factor, is_thinned: false }
    }

    /// Dates are given as text, since plotly would move a number into the reader's time zone.
    fn position(&self, time: i64) -> Json {
        if self.is_dated {
            Timestamp::from_second(time).map(|moment| moment.strftime("%F %T").to_string()).ok().into()
        } else {
            (time as f64 / DAY as f64).into()
        }
    }

    /// A line that holds each value for its whole step, so that a lone step between gaps still shows.
    pub(super) fn line(&mut self, name: &str, colour: &str, steps: Steps) -> Trace {
        self.line_through(name, colour, steps, &extremes(steps.values, STRETCHES))
    }

    fn line_through(&mut self, name: &str, colour: &str, steps: Steps, kept: &BTreeSet<usize>) -> Trace {
        let value =
            |index: usize| steps.values.get(index).copied().flatten().map(|value| value * self.factor);
        let mut points = Vec::new();
        let mut indices = kept.iter().copied().peekable();
        while let Some(index) = indices.next() {
            points.push((self.position(steps.time(index)), value(index)));
            if value(index).is_some() && indices.peek().and_then(|&next| value(next)).is_none() {
                points.push((self.position(steps.time(index + 1)), value(index)));
            }
        }
        let trace = Trace::line(name, colour, points);
        let is_whole = kept.len() == steps.values.len();
        self.is_thinned |= !is_whole;
        if is_whole { trace.stepped() } else { trace }
    }

    pub(super) fn add_band(&mut self, name: &str, colour: &str, lower: Steps, upper: Steps) {
        let (lower, upper) = (self.line("lower", colour, lower), self.line("upper", colour, upper));
        Trace::band(lower, upper, name, colour).into_iter().for_each(|edge| self.chart.add(edge));
    }

    /// Stacks parts that cover the steps of `total`. They are thinned alike, or they would no longer add up.
    pub(super) fn add_stack(&mut self, total: Steps, parts: &[(&str, &str, Vec<Option<f64>>)]) {
        let mut kept = extremes(total.values, STRETCHES / 2);
        for (_, _, values) in parts {
            kept.extend(extremes(values, STRETCHES / 2 / parts.len()));
        }
        for (name, colour, values) in parts {
            let trace = self.line_through(name, colour, Steps { values, ..total }, &kept);
            self.chart.add(trace.stacked(colour));
        }
    }

    pub(super) fn add_level(&mut self, name: &str, amount: f64) {
        self.chart.level(name, amount * self.factor);
    }

    pub(super) fn add_moment(&mut self, name: &str, time: i64) {
        self.chart.moment(name, self.position(time));
    }

    pub(super) fn finish(mut self) -> Chart {
        if self.is_thinned {
            self.chart.caption += " Thinned for drawing: each stretch keeps its highest and lowest step.";
        }
        self.chart
    }
}
