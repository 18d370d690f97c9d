//! What the user asks of a forecast.

use jiff::tz::TimeZone;
use serde::Serialize;

use super::{ForecastError, Predictability};
use crate::Cancel;
use crate::series::Series;

/// The most steps that one forecast covers: over a month of minutes.
pub const MAX_LEADS: usize = 50_000;

/// A way to forecast.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::VariantArray,
    strum::IntoStaticStr,
    strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// The members that earn their time, weighted by their forward errors.
    #[default]
    Auto,
    /// Every member, weighted in the same way.
    All,
    /// Median regression per lead.
    Robust,
    /// Gradient-boosted trees with absolute loss.
    Boosting,
    /// Kar's (2016) radial SVR on a smoothed window.
    Svr,
    /// A linear model of that window, with SVR on what is left.
    SvrTrend,
    /// Daily and weekly decomposition, with exponential smoothing of the rest.
    Mstl,
    /// Exponential smoothing with no cycle.
    Ets,
    /// The Theta method, around a daily cycle.
    Theta,
    /// The usual value at that time, plus a fading share of today's departure from it.
    Profile,
    /// The median of the last day.
    Median,
    /// The same time on the latest day seen.
    Seasonal,
    /// The last value.
    Last,
}

impl Method {
    /// Whether it is one of the ensembles. Any other method is asked for by name, and is left as it is.
    pub(super) fn is_ensemble(self) -> bool {
        matches!(self, Self::Auto | Self::All)
    }
}

/// How to forecast.
#[derive(Debug, Clone, PartialEq)]
pub struct ForecastSettings {
    /// The method.
    pub method: Method,
    /// How many seconds ahead. With `None`, as far as the autocorrelation says the series can be predicted.
    pub horizon: Option<i64>,
    /// The zone whose clock the daily and weekly cycles follow.
    pub timezone: TimeZone,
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
            seed: 0,
            cancel: Cancel::default(),
        }
    }
}

impl ForecastSettings {
    /// The horizon in steps, for a forecast made after the first `seen` steps of `series`.
    pub(super) fn leads(&self, series: &Series, seen: usize) -> Result<usize, ForecastError> {
        let Some(horizon) = self.horizon else {
            return Ok(series
                .step
                .count_in(Predictability::of(&series.values[..seen], series.step).reach)
                .clamp(1, MAX_LEADS));
        };
        match series.step.count_in(horizon) {
            leads @ 1..=MAX_LEADS => Ok(leads),
            leads => Err(ForecastError::Horizon { leads, step: series.step }),
        }
    }
}
