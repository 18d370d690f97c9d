//! What the user asks of a forecast.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::{Country, Event, ForecastError, MAX_LEADS, Method, Predictability};
use crate::Cancel;
use crate::series::Series;

/// How to forecast.
#[derive(Debug, Clone, PartialEq)]
pub struct ForecastSettings {
    /// The method.
    pub method: Method,
    /// How many seconds ahead. With `None`, as far as the autocorrelation says the series can be predicted.
    pub horizon: Option<i64>,
    /// The zone whose clock the daily and weekly cycles follow.
    pub timezone: TimeZone,
    /// The country whose public holidays are allowed for.
    pub holidays: Option<Country>,
    /// The user's own events, past and coming.
    pub events: Arc<[Event]>,
    /// Whether each step's peak is forecast. `forecast_demand` takes the peaks itself; `forecast` is given them as values.
    pub of_peaks: bool,
    /// Seeds the sampling of training cases.
    pub seed: u64,
    /// Ends the work early.
    pub cancel: Cancel,
}

impl Default for ForecastSettings {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            horizon: None,
            timezone: TimeZone::UTC,
            holidays: None,
            events: Arc::default(),
            of_peaks: false,
            seed: 0,
            cancel: Cancel::default(),
        }
    }
}

impl ForecastSettings {
    /// Fails once the work has been cancelled.
    pub(super) fn check_cancel(&self) -> Result<(), ForecastError> {
        if self.cancel.is_set() { Err(ForecastError::Cancelled) } else { Ok(()) }
    }

    /// The horizon in steps, for a forecast made after the first `seen` steps of `series`.
    pub(super) fn leads(&self, series: &Series, seen: usize) -> Result<usize, ForecastError> {
        let reach = || Predictability::of(&series.values[..seen], series.step).reach;
        let by_default = || series.step.count_in(reach()).clamp(1, MAX_LEADS);
        match self.horizon.map_or_else(by_default, |horizon| series.step.count_in(horizon)) {
            leads @ 1..=MAX_LEADS => Ok(leads),
            leads => Err(ForecastError::Horizon { leads, step: series.step }),
        }
    }
}
