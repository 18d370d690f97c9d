//! Forecasts from moments in the past, each from earlier steps only.

use plimsoll_learn::timeseries::Decomposition;

use super::{Logs, typical_week};
use crate::forecast::PastError;

/// At most this many trials are made, this many days apart: three years of them.
const TRIALS: (usize, f64) = (39, 28.0);
/// A short history has its trials closer together, so that there are about this many.
const MIN_TRIALS: usize = 16;
/// A trial has at least this share of the history before it. With less, it would say little of today's errors.
const MIN_SHARE_SEEN: f64 = 0.4;
/// Trials look at least this many days ahead, so that they show how errors grow.
const MIN_REACH_DAYS: f64 = 56.0;
/// A trial's say in the weights halves in this many days.
const HALF_LIFE_DAYS: f64 = 365.0;
/// A trend's weight falls with its error to this power.
const SHARPNESS: f64 = 3.0;
/// Errors smaller than this log ratio are rounding.
const MIN_ERROR: f64 = 1e-6;

/// What would have been forecast from one moment, for the steps that have passed since.
pub(super) struct Trial {
    /// The steps seen by then.
    pub(super) origin: usize,
    /// In logarithms: the trend, and the forecast.
    pub(super) levels: Vec<f64>,
    pub(super) forecasts: Vec<f64>,
}

pub(super) struct Trials {
    /// In order of origin.
    pub(super) made: Vec<Trial>,
    /// Each trend's share after all of them.
    pub(super) weights: Vec<f64>,
}

/// For each trend of one trial, the sum of its absolute errors up to each lead.
struct Record {
    origin: usize,
    sums: Vec<Vec<f64>>,
}

impl Trials {
    pub(super) fn run(logs: &Logs, ahead: usize) -> Self {
        let count = logs.filled.len();
        let first = ((MIN_SHARE_SEEN * count as f64) as usize).max(2);
        let stride = logs.count_in(TRIALS.1).min(count.saturating_sub(first) / MIN_TRIALS).max(1);
        let origins = (1..=TRIALS.0).rev().filter_map(|back| count.checked_sub(back * stride));
        let reach = ahead.max(logs.count_in(MIN_REACH_DAYS)).max(2);
        let (mut records, mut made) = (Vec::new(), Vec::new());
        for origin in origins.filter(|&origin| origin >= first) {
            let leads = reach.min(count - origin);
            let parts = Decomposition::new(&logs.filled[..origin], logs.days, leads.max(7));
            let season = |index: usize| parts.weekly[index] + parts.yearly[index];
            let trend = mix(&weights(&records, origin, logs, parts.trends.len()), &parts.trends);
            let week = typical_week(&parts);
            made.push(Trial {
                origin,
                levels: trend[..leads].iter().map(|level| level + week).collect(),
                forecasts: (0..leads).map(|index| trend[index] + season(index)).collect(),
            });
            let sums = |trend: &Vec<f64>| -> Vec<f64> {
                let mut sum = 0.0;
                let add = |index: usize| {
                    let miss = |log: f64| (log - trend[index] - season(index)).abs();
                    sum += logs.observed[origin + index].map_or(0.0, miss);
                    sum
                };
                (0..leads).map(add).collect()
            };
            records.push(Record { origin, sums: parts.trends.iter().map(sums).collect() });
        }
        // The first trials had no errors to weigh the trends by, unlike the forecast that they stand for.
        made.drain(..made.len() / 8);
        Self { made, weights: weights(&records, count, logs, Decomposition::TRENDS) }
    }

    /// The furthest lead that was tried.
    pub(super) fn reach(&self) -> usize {
        self.made.first().map_or(0, |trial| trial.forecasts.len())
    }

    /// Over the leads up to `ahead`.
    pub(super) fn past_error(&self, logs: &Logs, ahead: usize) -> Option<PastError> {
        let (mut own, mut naive, mut count) = (0.0, 0.0, 0.0);
        for trial in &self.made {
            let last = logs.value(logs.filled[trial.origin - 1]);
            for (&forecast, actual) in trial.forecasts.iter().zip(&logs.observed[trial.origin..]).take(ahead)
            {
                let Some(actual) = actual.map(|log| logs.value(log)) else { continue };
                own += (logs.value(forecast) - actual).abs();
                naive += (last - actual).abs();
                count += 1.0;
            }
        }
        (count > 0.0).then(|| PastError {
            origins: self.made.len(),
            mae: own / count,
            last_value_mae: naive / count,
            seasonal_mae: None,
        })
    }
}

/// The shares of the `trends`, by their errors on the steps before `now`.
///
/// Errors are averaged as logarithms, so that one surprise, which every trend missed alike, does not drown the rest.
fn weights(records: &[Record], now: usize, logs: &Logs, trends: usize) -> Vec<f64> {
    let (mut scores, mut total) = (vec![0.0; trends], f64::MIN_POSITIVE);
    for record in records {
        let (age, known) = (now - record.origin, record.sums[0].len().min(now - record.origin));
        let say = known as f64 * 0.5_f64.powf(age as f64 * logs.days / HALF_LIFE_DAYS);
        total += say;
        for (score, sums) in scores.iter_mut().zip(&record.sums) {
            *score += say * (sums[known - 1] / known as f64).max(MIN_ERROR).ln();
        }
    }
    let skills: Vec<f64> = scores.iter().map(|score| (-SHARPNESS * score / total).exp()).collect();
    let sum: f64 = skills.iter().sum();
    skills.iter().map(|skill| skill / sum).collect()
}

/// The weighted mean of `trends` at each lead.
pub(super) fn mix(weights: &[f64], trends: &[Vec<f64>]) -> Vec<f64> {
    let at = |index: usize| weights.iter().zip(trends).map(|(weight, trend)| weight * trend[index]).sum();
    (0..trends[0].len()).map(at).collect()
}
