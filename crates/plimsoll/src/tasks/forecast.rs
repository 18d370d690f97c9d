//! `forecast` and `backtest`.

use std::path::PathBuf;

use plimsoll_core::forecast::{
    self, Backtest, BacktestSettings, Country, DemandForecast, ForecastSettings, Method, ThesisBacktest,
};
use plimsoll_core::plan::Cover;
use plimsoll_core::series::Demand;
use plimsoll_core::units::Step;
use plimsoll_io::table::TableOptions;
use serde::Serialize;

use super::{By, Common, Control, DemandSource, Error, LEVEL, RequestError, Stage};

const MAX_ORIGINS: usize = 1000;

/// The days on which demand is not as usual.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Calendar {
    /// The country whose public holidays count.
    pub holidays: Option<Country>,
    /// A table of the user's own events, past and coming.
    pub events: Option<PathBuf>,
}

impl Calendar {
    /// `settings` with these days. The table's dates are in their zone.
    pub(super) fn add_to(
        &self,
        settings: ForecastSettings,
        common: &Common,
    ) -> Result<ForecastSettings, Error> {
        // The sheet that was named is the source's.
        let tables =
            TableOptions { zone: Some(settings.timezone.clone()), sheet: None, ..common.tables.clone() };
        let events = self.events.as_ref().map(|path| plimsoll_io::events::read(path, &tables)).transpose()?;
        Ok(ForecastSettings {
            holidays: self.holidays,
            events: events.unwrap_or_default().into(),
            ..settings
        })
    }
}

/// How `demand` is forecast. A log's own zone holds where the user gave none.
pub(super) fn settings(
    (method, horizon): (Method, Option<Step>),
    demand: &Demand,
    common: &Common,
    control: &Control<'_>,
) -> ForecastSettings {
    ForecastSettings {
        method,
        horizon: horizon.map(Step::seconds),
        timezone: demand.zone.as_ref().unwrap_or(common.tables.zone()).clone(),
        seed: common.seed,
        cancel: control.cancel.clone(),
        ..ForecastSettings::default()
    }
}

/// What [`forecast()`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ForecastRequest {
    /// The history.
    pub source: DemandSource,
    /// How far to look ahead. By default, as far as the autocorrelation says that demand can be predicted.
    pub horizon: Option<Step>,
    /// How to forecast.
    pub method: Method,
    /// Holidays and events.
    pub calendar: Calendar,
    /// Whether to forecast each step's mean or its peak.
    pub cover: Cover,
    /// The chance that a step's demand lies inside its interval.
    pub level: f64,
    /// Further quantiles to give.
    pub quantiles: Vec<f64>,
    /// The seed, and how to read tables.
    pub common: Common,
}

impl Default for ForecastRequest {
    fn default() -> Self {
        let (source, horizon, method, calendar, quantiles, common) = Default::default();
        Self { source, horizon, method, calendar, cover: Cover::Mean, level: LEVEL, quantiles, common }
    }
}

/// Forecasts demand, with intervals and the forecast's own past error.
pub fn forecast(request: &ForecastRequest, control: &Control<'_>) -> Result<DemandForecast, Error> {
    let ForecastRequest { source, horizon, method, calendar, cover, level, quantiles, common } = request;
    RequestError::share("level", *level)?;
    quantiles.iter().try_for_each(|share| RequestError::share("quantile", *share))?;
    let demand = source.history(None, common, control)?;
    let settings = calendar.add_to(settings((*method, *horizon), &demand, common, control), common)?;
    let settings = ForecastSettings { of_peaks: *cover == Cover::Peak, ..settings };
    control.stage(Stage::Forecasting, || forecast::forecast_demand(&demand, &settings, *level, quantiles))
}

/// A published evaluation.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Protocol {
    /// Kar's: SVR on the first 40%, a centred filter and k-fold; shown beside an honest test.
    Thesis,
}

/// What [`backtest`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BacktestRequest {
    /// The history.
    pub source: DemandSource,
    /// How far to look ahead. By default, as far as the autocorrelation says.
    pub horizon: Option<Step>,
    /// The methods to try, beside the naive ones.
    pub methods: Vec<Method>,
    /// Holidays and events.
    pub calendar: Calendar,
    /// Whether to forecast each step's mean or its peak.
    pub cover: Cover,
    /// How many moments to forecast from, in the last fifth of the history.
    pub origins: usize,
    /// Refit at only one origin in this many.
    pub refit_every: usize,
    /// The chance that a step's demand lies inside its interval.
    pub level: f64,
    /// A published evaluation to run instead, which has its own methods and origins.
    pub protocol: Option<Protocol>,
    /// The seed, and how to read tables.
    pub common: Common,
}

impl Default for BacktestRequest {
    fn default() -> Self {
        let (source, horizon, method, protocol, common) = Default::default();
        Self {
            source,
            horizon,
            methods: vec![method],
            calendar: Calendar::default(),
            cover: Cover::Mean,
            origins: 20,
            refit_every: 1,
            level: LEVEL,
            protocol,
            common,
        }
    }
}

/// What [`backtest`] gives.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum BacktestResult {
    /// Forecasts from rolling origins.
    Rolling(Backtest),
    /// The result of [`Protocol::Thesis`].
    Thesis(ThesisBacktest),
}

/// Scores forecasts on the past, beside the naive ones.
pub fn backtest(request: &BacktestRequest, control: &Control<'_>) -> Result<BacktestResult, Error> {
    let BacktestRequest {
        ref source,
        horizon,
        ref methods,
        ref calendar,
        cover,
        origins,
        refit_every,
        level,
        protocol,
        ref common,
    } = *request;
    RequestError::share("level", level)?;
    RequestError::count("origins", origins, 1..=MAX_ORIGINS)?;
    RequestError::count("refit_every", refit_every, 1..=u16::MAX.into())?;
    let mut demand = source.history(None, common, control)?;
    let forecasting =
        calendar.add_to(settings((Method::default(), horizon), &demand, common, control), common)?;
    let forecasting = ForecastSettings { of_peaks: cover == Cover::Peak, ..forecasting };
    if source.by == Some(By::Cluster) {
        // Clusters from the whole log would know how each user goes on to behave. The first reading gave its span.
        let cut = match protocol {
            Some(Protocol::Thesis) => forecast::thesis_training_end(&demand),
            None => forecast::first_origin(&demand, &forecasting),
        };
        if cut.is_some() {
            demand = source.history(cut, common, control)?;
        }
    }
    let rolling = BacktestSettings { methods: methods.clone(), origins, refit_every, level };
    control.stage(Stage::Testing, || match protocol {
        Some(Protocol::Thesis) => {
            forecast::thesis_backtest(&demand, &forecasting).map(BacktestResult::Thesis)
        }
        None => forecast::backtest(&demand, &forecasting, &rolling).map(BacktestResult::Rolling),
    })
}
