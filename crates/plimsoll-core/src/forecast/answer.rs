//! Forecasts for every series of a source.

use rayon::prelude::*;
use serde::Serialize;

use super::caveat::Caveat;
use super::many::{Skipped, common_horizon, gather_warnings, label, separate};
use super::reconcile;
use super::{
    Forecast, ForecastError, ForecastSettings, MemberWeight, Method, PastError, Predictability, forecast,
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
    /// One for each step ahead.
    pub points: Vec<ForecastPoint>,
    /// What the forecast is made of.
    pub members: Vec<MemberWeight>,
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
}

/// Forecasts each series, and makes the parts of a total add up to it. It fails only if no series has an answer.
pub fn forecast_demand(
    demand: &Demand,
    settings: &ForecastSettings,
    level: f64,
    quantiles: &[f64],
) -> Result<DemandForecast, ForecastError> {
    let (horizon, fixed) = common_horizon(demand, settings, 1)?;
    let mut forecasts: Vec<_> = demand.series.par_iter().map(|series| forecast(series, &fixed)).collect();
    settings.check_cancel()?;
    let latest = demand.series.iter().map(Series::end).max().unwrap_or_default();
    for forecast in forecasts.iter_mut().flatten().filter(|forecast| forecast.time(2) < latest) {
        forecast.warnings.push(Caveat::EndsEarly(latest - forecast.start).into());
    }
    reconcile::add_up(&reconcile::hierarchies(&demand.series), &mut forecasts, settings.method);
    let answer = |(series, forecast): (&Series, Result<Forecast, ForecastError>)| {
        forecast.map(|forecast| describe(series, forecast, level, quantiles))
    };
    let mut own = Vec::new();
    for (series, forecast) in demand.series.iter().zip(&forecasts) {
        let warnings = forecast.iter().flat_map(|forecast| &forecast.warnings);
        own.extend(warnings.map(|warning| (label(series), warning.clone())));
    }
    let (series, skipped) =
        separate(&demand.series, demand.series.par_iter().zip(forecasts).map(answer).collect())?;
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

fn describe(series: &Series, forecast: Forecast, level: f64, shares: &[f64]) -> SeriesForecast {
    let point = |lead: usize| {
        let (lower, upper) = forecast.interval(lead, level);
        let quantiles = shares.iter().map(|&share| forecast.quantile(lead, share)).collect();
        ForecastPoint { time: forecast.time(lead), value: forecast.value(lead), lower, upper, quantiles }
    };
    let shown = (HISTORY_SHOWN.0 * forecast.len()).max(HISTORY_SHOWN.1);
    SeriesForecast {
        name: series.name.clone(),
        resource: series.resource.clone(),
        unit: series.unit.map(|unit| unit.symbol),
        step: series.step.seconds(),
        points: (1..=forecast.len()).map(point).collect(),
        members: forecast.members,
        past_error: forecast.past_error,
        predictability: Predictability::of(&series.values, series.step),
        history: series.values[series.values.len().saturating_sub(shown)..].to_vec(),
        warnings: forecast.warnings,
    }
}
