//! What the autocorrelation says about a series: section 5.1 of Kar (2016), in plain answers.

use plimsoll_learn::stats;
use plimsoll_learn::timeseries::{autocorrelation, periods};
use serde::Serialize;

use super::calendar::{DAY, HOUR, WEEK};
use super::history::usable;
use crate::units::Step;

/// Below this correlation, an earlier value is a worse guess than the mean, by squared error.
const USEFUL: f64 = 0.5;
/// Lags run to a week, or to this many steps if that is longer.
const MIN_LAGS: usize = 30;
/// Only the latest steps are used: eight times the longest lag, within these counts.
const STEPS_USED: (usize, usize) = (2000, 200_000);
/// A peak within this share of an hour, a day or a week is taken to be that.
const NEAR: f64 = 0.05;
/// The correlations that are reported are thinned to about this many.
const MAX_REPORTED: usize = 340;

/// A repeating pattern.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cycle {
    /// Its length in seconds.
    pub period: i64,
    /// The autocorrelation at that lag, with any straight trend removed.
    pub correlation: f64,
}

/// Which cycles a series has, and how far ahead its past says something about it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Predictability {
    /// Shortest first.
    pub cycles: Vec<Cycle>,
    /// Seconds for which the autocorrelation stays at 0.5 or more.
    pub persistence: i64,
    /// Seconds ahead that it can be predicted: its persistence, or its longest cycle with a correlation of 0.5 or more.
    pub reach: i64,
    /// The seconds between the lags of `autocorrelation`.
    pub lag_step: i64,
    /// From lag zero up to seven days, or half of the history.
    pub autocorrelation: Vec<f64>,
}

impl Predictability {
    /// Examines evenly spaced values. Missing ones are left out.
    pub fn of(values: &[Option<f64>], step: Step) -> Self {
        let week = step.count_in(WEEK).max(MIN_LAGS);
        let latest = &values[values.len().saturating_sub((8 * week).clamp(STEPS_USED.0, STEPS_USED.1))..];
        let present = latest.iter().map(|&value| usable(value)).skip_while(Option::is_none);
        let values: Vec<f64> = present.map(|value| value.unwrap_or(f64::NAN)).collect();
        let max_lag = week.min(values.len() / 2);
        let correlations = autocorrelation(&values, max_lag);
        let useful_lags =
            correlations.iter().skip(1).take_while(|&&correlation| correlation >= USEFUL).count();
        let persistence = useful_lags as i64 * step.seconds();
        // A peak at one week shows only if the lags run a little past it.
        let cycles = cycles(&autocorrelation(&without_trend(&values), week + week / 10), values.len(), step);
        let strong = cycles.iter().filter(|cycle| cycle.correlation >= USEFUL).map(|cycle| cycle.period);
        let stride = max_lag.div_ceil(MAX_REPORTED).max(1);
        let round = |correlation: &f64| (correlation * 1e3).round() / 1e3;
        Self {
            reach: strong.fold(persistence, i64::max),
            cycles,
            persistence,
            lag_step: stride as i64 * step.seconds(),
            autocorrelation: correlations.iter().step_by(stride).map(round).collect(),
        }
    }
}

fn cycles(correlations: &[f64], count: usize, step: Step) -> Vec<Cycle> {
    let round = |seconds: i64| {
        let is_near = |round: &i64| {
            round % step.seconds() == 0 && seconds.abs_diff(*round) as f64 <= NEAR * *round as f64
        };
        [HOUR, DAY, WEEK].into_iter().find(is_near).unwrap_or(seconds)
    };
    let cycle =
        |steps: usize, correlation| Cycle { period: round(steps as i64 * step.seconds()), correlation };
    periods(correlations, count).into_iter().map(|period| cycle(period.steps, period.correlation)).collect()
}

/// Growth raises the autocorrelation at every lag, and would bury a cycle's peak.
fn without_trend(values: &[f64]) -> Vec<f64> {
    let known = values.iter().enumerate().filter(|(_, value)| !value.is_nan());
    let (times, known): (Vec<f64>, Vec<f64>) = known.map(|(time, &value)| (time as f64, value)).unzip();
    let correlation = stats::correlation(&times, &known);
    // All that a straight line leaves is rounding, which has cycles of its own.
    if known.len() < 2 || correlation.abs() > 1.0 - 1e-12 {
        return Vec::new();
    }
    let slope = correlation * stats::deviation(&known) / stats::deviation(&times);
    values.iter().enumerate().map(|(time, value)| value - slope * time as f64).collect()
}
