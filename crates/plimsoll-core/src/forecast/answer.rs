//! Forecasts for every series of a source.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::Serialize;

use super::caveat::Caveat;
use super::many::{Skipped, common_horizon, gather_warnings, label, separate};
use super::reconcile;
use super::{
    EventEffect, Forecast, ForecastError, ForecastSettings, MemberWeight, Method, PastError, Predictability,
    forecast,
};
use crate::Warning;
use crate::series::{Demand, Series};

/// The steps of history that go with each forecast, as a multiple of the horizon and at the least.
const HISTORY_SHOWN: (usize, usize) = (3, 96);

/// The answer of a forecast of demand.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DemandForecast {
    /// The method asked for.
    pub method: Method,
    /// Seconds ahead.
    pub horizon: i64,
    /// Whether the horizon was taken from the autocorrelation, rather than given.
    pub horizon_from_autocorrelation: bool,
    /// The chance that a step's demand lies between its `lower` and `upper`.
    pub level: f64,
    /// The shares of each point's `quantiles`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quantiles: Vec<f64>,
    /// The series that could be forecast.
    pub series: Vec<SeriesForecast>,
    /// The others.
    pub skipped: Vec<Skipped>,
    /// Those of the source, then those of the series, each kind once.
    pub warnings: Vec<Warning>,
}

/// One series' forecast.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SeriesForecast {
    /// Whose demand this is.
    pub name: String,
    /// For what.
    pub resource: String,
    /// The unit of the values, where the source gives it.
    pub unit: Option<&'static str>,
    /// Seconds per point.
    pub step: i64,
    /// Whether the values are each step's peak, and not its mean.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub of_peaks: bool,
    /// One for each step ahead.
    pub points: Vec<ForecastPoint>,
    /// What the forecast is made of.
    pub members: Vec<MemberWeight>,
    /// What holidays and events were taken to do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<EventEffect>,
    /// How it did on the series' own past.
    pub past_error: Option<PastError>,
    /// What the autocorrelation says.
    pub predictability: Predictability,
    /// The values just before the first point, oldest first, for drawing.
    #[serde(skip)]
    pub history: Vec<Option<f64>>,
    /// This series' own caveats.
    pub warnings: Vec<Warning>,
}

/// One step ahead.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ForecastPoint {
    /// The start of the step, in Unix seconds.
    pub time: i64,
    /// The median.
    pub value: f64,
    /// The interval's lower end.
    pub lower: f64,
    /// Its upper end.
    pub upper: f64,
    /// The quantiles asked for, in that order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quantiles: Vec<f64>,
    /// What the median is made of, if the method is `trend`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<Parts>,
}

/// A trend, and the factors that take it to a step's median.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Parts {
    /// In the series' unit.
    pub trend: f64,
    /// That of the day of the week, and of the time of day.
    pub weekly: f64,
    /// That of the time of year.
    pub yearly: f64,
    /// That of holidays and events.
    pub events: f64,
}

/// Forecasts each series, and makes the parts of a total add up to it. It fails only if no series has an answer.
pub fn forecast_demand(
    demand: &Demand,
    settings: &ForecastSettings,
    level: f64,
    quantiles: &[f64],
) -> Result<DemandForecast, ForecastError> {
    let (horizon, fixed) = common_horizon(demand, settings, 1)?;
    let has_peaks: Vec<bool> =
        demand.series.iter().map(|series| fixed.of_peaks && series.peaks.is_some()).collect();
    let demand = &*to_forecast(demand, &fixed);
    let mut forecasts: Vec<_> = demand.series.par_iter().map(|series| forecast(series, &fixed)).collect();
    settings.check_cancel()?;
    for (forecast, _) in forecasts.iter_mut().zip(&has_peaks).filter(|(_, has)| fixed.of_peaks && !**has) {
        forecast.iter_mut().for_each(|forecast| forecast.warnings.push(Caveat::NoPeaks.into()));
    }
    let latest = demand.series.iter().map(Series::end).max().unwrap_or_default();
    for forecast in forecasts.iter_mut().flatten().filter(|forecast| forecast.time(2) < latest) {
        forecast.warnings.push(Caveat::EndsEarly(latest - forecast.start).into());
    }
    reconcile::add_up(&reconcile::hierarchies(&demand.series), &mut forecasts, settings.method);
    let answer = |((series, forecast), of_peaks): ((&Series, Result<Forecast, ForecastError>), bool)| {
        forecast.map(|forecast| SeriesForecast { of_peaks, ..describe(series, forecast, level, quantiles) })
    };
    let mut own = Vec::new();
    for (series, forecast) in demand.series.iter().zip(&forecasts) {
        let warnings = forecast.iter().flat_map(|forecast| &forecast.warnings);
        own.extend(warnings.map(|warning| (label(series), warning.clone())));
    }
    let (series, skipped) = separate(
        &demand.series,
        demand.series.par_iter().zip(forecasts).zip(has_peaks).map(answer).collect(),
    )?;
    Ok(DemandForecast {
        method: settings.method,
        horizon,
        horizon_from_autocorrelation: settings.horizon.is_none(),
        level,
        quantiles: quantiles.to_vec(),
        warnings: gather_warnings(demand, own.into_iter(), &skipped),
        series,
        skipped,
    })
}

/// `demand`, or its peaks if those are asked for.
pub(super) fn to_forecast<'a>(demand: &'a Demand, settings: &ForecastSettings) -> Cow<'a, Demand> {
    let mut demand = Cow::Borrowed(demand);
    if settings.of_peaks {
        for series in &mut demand.to_mut().series {
            series.keep_peaks();
        }
    }
    demand
}

/// The parts at each lead. The trend is what the factors leave of the median, so that they always multiply to it.
fn parts(forecast: &Forecast) -> Vec<Parts> {
    let mut trend = 0.0;
    let part = |(index, seasons): (usize, &super::distribution::Seasons)| {
        let (weekly, yearly) = (seasons.weekly, seasons.yearly);
        let events = forecast.event_factors.get(index).copied().unwrap_or(1.0);
        let (value, factor) = (forecast.value(index + 1), weekly * yearly * events);
        // A step with no demand says nothing of the trend.
        if value > 0.0 && factor > 0.0 {
            trend = value / factor;
        }
        let weekly = if value == 0.0 && factor * trend > 0.0 { 0.0 } else { weekly };
        Parts { trend, weekly, yearly, events }
    };
    forecast.seasons.iter().enumerate().map(part).collect()
}

fn describe(series: &Series, forecast: Forecast, level: f64, shares: &[f64]) -> SeriesForecast {
    let parts = parts(&forecast);
    let point = |lead: usize| {
        let (lower, upper) = forecast.interval(lead, level);
        let quantiles = shares.iter().map(|&share| forecast.quantile(lead, share)).collect();
        let (time, value, parts) = (forecast.time(lead), forecast.value(lead), parts.get(lead - 1).copied());
        ForecastPoint { time, value, lower, upper, quantiles, parts }
    };
    let shown = (HISTORY_SHOWN.0 * forecast.len()).max(HISTORY_SHOWN.1);
    SeriesForecast {
        name: series.name.clone(),
        resource: series.resource.clone(),
        unit: series.unit.map(|unit| unit.symbol),
        step: series.step.seconds(),
        points: (1..=forecast.len()).map(point).collect(),
        of_peaks: false,
        members: forecast.members,
        events: forecast.events,
        past_error: forecast.past_error,
        predictability: Predictability::of(&series.values, series.step),
        history: series.values[series.values.len().saturating_sub(shown)..].to_vec(),
        warnings: forecast.warnings,
    }
}
