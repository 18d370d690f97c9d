//! Forecasts in the form that a plan needs.

use plimsoll_learn::stats;

use super::load::Load;
use super::paths::Process;
use super::quantiles::QuantileForecast;
use super::requirement::{Origin, Requirement, exact_shares};
use super::scenario::Shift;
use super::{PlanSettings, PlanWarning};
use crate::Warning;
use crate::forecast::{self, Forecast, ForecastError, ForecastSettings, PastError};

/// The level of the interval shown around each forecast.
pub(super) const LEVEL: f64 = 0.9;
/// A replay refits the forecast this many times, and reuses each fit for the origins up to the next.
const MAX_REFITS: usize = 8;
/// A container with no usage for longer than this many seconds has stopped.
const LONGEST_SILENCE: i64 = 3600;
/// With fewer horizons of history, a forecast's last steps cannot be tested.
const MIN_HORIZONS: usize = 3;

/// One load's future.
pub(super) struct LoadForecast {
    /// The forecast of each step.
    pub(super) forecast: QuantileForecast,
    pub(super) need: Requirement,
    pub(super) past_error: Option<PastError>,
    pub(super) warnings: Vec<Warning>,
    /// What a scenario has done to both distributions.
    shift: Shift,
}

impl LoadForecast {
    /// The same in a scenario.
    pub(super) fn shifted(&self, shift: Shift) -> Self {
        let change = |lead, demand| shift.apply(lead, demand);
        Self {
            forecast: self.forecast.map(change),
            need: Requirement {
                quantiles: self.need.quantiles.map(change),
                origin: self.need.origin.clone(),
            },
            past_error: self.past_error,
            warnings: Vec::new(),
            shift,
        }
    }

    /// Under the memory rule, the use that is passed by `lead` with a chance of `risk`.
    pub(super) fn highest(&self) -> Option<impl Fn(usize, f64) -> f64> {
        let Origin::Memory(peak) = &self.need.origin else { return None };
        Some(move |lead, risk| self.shift.apply(lead, peak.limit(lead + 1, risk)))
    }

    /// What its whole futures are drawn from.
    pub(super) fn process(&self, load: &Load, settings: &PlanSettings) -> Process {
        match self.highest() {
            Some(limit) => {
                let quantile = |lead, share| limit(lead, 1.0 - share);
                Process::of_highest(QuantileForecast::new(
                    self.forecast.leads(),
                    &exact_shares(settings),
                    quantile,
                ))
            }
            None => Process::of_steps(self.forecast.clone(), &load.series.values, load.series.step),
        }
    }
}

/// The number of steps in `horizon` and the start-up time after it, and the settings that forecast them.
fn reach(load: &Load, horizon: i64, settings: &PlanSettings) -> (usize, ForecastSettings) {
    let step = load.series.step;
    let leads = step.count_in(horizon) + step.count_in(settings.policy.startup);
    let (horizon, of_peaks) = (Some(leads as i64 * step.seconds()), load.cover == super::Cover::Peak);
    (leads, ForecastSettings { horizon, of_peaks, ..settings.forecast.clone() })
}

fn tabulate(forecast: &Forecast, settings: &PlanSettings) -> QuantileForecast {
    QuantileForecast::new(forecast.len(), &exact_shares(settings), |lead, share| {
        forecast.quantile(lead + 1, share)
    })
}

/// What comes after the whole history.
pub(super) fn ahead(load: &Load, settings: &PlanSettings) -> Result<LoadForecast, ForecastError> {
    let (leads, forecasting) = reach(load, settings.horizon, settings);
    let seen = || load.series.values.iter().flatten().copied();
    let future = |forecast: QuantileForecast, past_error, warnings| {
        Ok(LoadForecast {
            need: Requirement::of(load, load.series.end(), &forecast, settings),
            forecast,
            past_error,
            warnings,
            shift: Shift::default(),
        })
    };
    if let Some(given) = settings.given.iter().find(|given| given.series == load.series) {
        let quantile = |lead, share| given.quantile(lead, share);
        let top = given.shares.last().filter(|top| **top < 1.0 - settings.risk - 1e-9);
        let warnings = top.map(|top| PlanWarning::RiskBeyondQuantiles(*top).into()).into_iter().collect();
        return future(QuantileForecast::new(leads, &exact_shares(settings), quantile), None, warnings);
    }
    // A container that was killed before its first sample has still shown what is too little.
    if seen().next().is_none() && !load.floors(load.series.end()).is_empty() {
        return future(QuantileForecast::new(leads, &[], |_, _| 0.0), None, Vec::new());
    }
    if let Some(reason) = too_patchy(load, leads) {
        let seen = stats::sorted(&seen().collect::<Vec<_>>());
        let quantile = |_, share| stats::quantile_of_sorted(&seen, share);
        let quantiles = QuantileForecast::new(leads, &exact_shares(settings), quantile);
        return future(quantiles, None, vec![PlanWarning::ObservedUsage(reason).into()]);
    }
    let forecast = forecast::forecast(&load.series, &forecasting)?;
    future(tabulate(&forecast, settings), forecast.past_error, forecast.warnings)
}

/// Why a container is better sized from what it used while it ran. A forecast would widen without bound
/// across the time in which it did not.
fn too_patchy(load: &Load, leads: usize) -> Option<&'static str> {
    let series = &load.series;
    series.container.as_ref()?;
    let silent = series.values.iter().rev().position(Option::is_some)?;
    let seen = series.values.iter().flatten().count();
    if silent > series.step.count_in(LONGEST_SILENCE) {
        Some("it is not running now")
    } else if 2 * seen < series.values.len() {
        Some("it runs only now and then")
    } else {
        (seen < MIN_HORIZONS * leads).then_some("its history is under three horizons long")
    }
}

/// What could have been foreseen for the next `seconds` at each origin.
pub(super) fn in_the_past(
    load: &Load,
    origins: &[i64],
    seconds: i64,
    settings: &PlanSettings,
) -> Result<Vec<Requirement>, ForecastError> {
    let (leads, forecasting) = reach(load, seconds, settings);
    if load.follows_memory_rule(settings.horizon) {
        let unforecast = QuantileForecast::new(leads, &[], |_, _| 0.0);
        return Ok(origins
            .iter()
            .map(|&origin| Requirement::of(load, origin, &unforecast, settings))
            .collect());
    }
    let seen: Vec<usize> = origins.iter().map(|&origin| load.seen_by(origin).len()).collect();
    let forecasts = forecast::rolling(&load.series, &forecasting, &seen, origins.len().div_ceil(MAX_REFITS));
    let need = |forecast: Forecast, now| Requirement::of(load, now, &tabulate(&forecast, settings), settings);
    forecasts.into_iter().zip(origins).map(|(forecast, &origin)| Ok(need(forecast?, origin))).collect()
}
