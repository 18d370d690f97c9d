//! Forecasts from the end of a series, or from moments in its past.

use std::iter::once;
use std::ops::Range;

use rayon::prelude::*;

use super::caveat::Caveat;
use super::change::{Change, Departures};
use super::distribution::Prediction;
use super::effects::Effects;
use super::forecaster::Forecaster;
use super::history::{History, usable, useful_steps};
use super::profile::Profiles;
use super::{
    Forecast, ForecastError, ForecastSettings, MAX_LEADS, fallback, leak, long, outage, short_history,
};
use crate::Warning;
use crate::series::Series;

/// From this share of zeros on, the median is usually zero and says little.
const MOSTLY_ZERO: f64 = 0.7;

/// Forecasts the steps that follow `series`.
pub fn forecast(series: &Series, settings: &ForecastSettings) -> Result<Forecast, ForecastError> {
    Ok(from_one_fit(series, settings, &[series.values.len()])?.remove(0))
}

/// A forecast from each origin, which is the number of steps seen by then. None rests on a later step.
///
/// The origins must ascend. Models are fitted at the first, and again at every `refit_every`th; the forecasts made
/// there are exactly those that [`forecast`] would have made. The origins in between cost almost nothing,
/// unless an outage or a new level calls for a fit of its own. A trend is fitted at every origin.
pub fn rolling(
    series: &Series,
    settings: &ForecastSettings,
    origins: &[usize],
    refit_every: usize,
) -> Vec<Result<Forecast, ForecastError>> {
    let run = |origins: &[usize]| {
        let mut forecasts = Vec::with_capacity(origins.len());
        while forecasts.len() < origins.len() {
            match from_one_fit(series, settings, &origins[forecasts.len()..]) {
                Ok(made) => forecasts.extend(made.into_iter().map(Ok)),
                Err(error) => forecasts.push(Err(error)),
            }
        }
        forecasts
    };
    origins.par_chunks(refit_every.max(1)).flat_map_iter(run).collect()
}

/// Fits at the first origin, and forecasts from it and from as many of the next as that fit can serve.
fn from_one_fit(
    series: &Series,
    settings: &ForecastSettings,
    origins: &[usize],
) -> Result<Vec<Forecast>, ForecastError> {
    settings.check_cancel()?;
    let now = origins[0].min(series.values.len());
    let leads = settings.leads(series, now)?;
    let Some(effects) = Effects::fit(series, now, series.values.len() + leads, settings) else {
        return without_events(series, settings, origins, leads);
    };
    let mut forecasts = without_events(&effects.remove(series), settings, origins, leads)?;
    for (forecast, &origin) in forecasts.iter_mut().zip(origins) {
        effects.restore(forecast, origin.min(series.values.len()));
    }
    Ok(forecasts)
}

fn without_events(
    series: &Series,
    settings: &ForecastSettings,
    origins: &[usize],
    leads: usize,
) -> Result<Vec<Forecast>, ForecastError> {
    let now = origins[0].min(series.values.len());
    let past = useful_steps(series, now, leads).ok_or(ForecastError::NoValues)?;
    let silence = now - past.end;
    let silent_seconds = silence as i64 * series.step.seconds();
    if silence + leads > MAX_LEADS {
        return Err(ForecastError::Ended(silent_seconds));
    }
    let stale = (silence > 0).then_some(Caveat::StaleHistory(silent_seconds));
    if let Some(past) = long::steps_used(series, now, leads, settings.method)
        && let Some(mut forecast) = long::forecast(series, past.clone(), (now, leads), settings)
    {
        let about_history = caveats(&series.values[past]).into_iter().chain(stale);
        forecast.warnings.splice(..0, about_history.map(Warning::from));
        return Ok(vec![forecast]);
    }
    let outages_at = |origin: usize| {
        let past = useful_steps(series, origin, leads).filter(|_| settings.method.is_ensemble());
        past.map_or_else(Vec::new, |past| outage::find(series, past))
    };
    let outages = outages_at(now);
    let mut about_history = caveats(&series.values[past.clone()]);
    about_history.extend(stale);
    about_history.extend((!outages.is_empty()).then(|| Caveat::Outage(outages.iter().map(Range::len).sum())));

    let is_served =
        |&origin: &usize| (now..=series.values.len()).contains(&origin) && outages_at(origin) == outages;
    let served: Vec<usize> = once(now).chain(origins[1..].iter().copied().take_while(is_served)).collect();
    let (rest, query) = (outage::leave_out(series, &outages, past.start), Query { settings, leads });
    let mut forecasts = match outages.last().filter(|outage| outage.end == past.end) {
        Some(outage) => vec![query.after_change(&rest, now, &Change::outage(outage.clone()))?],
        None => query.forecast(&rest, &served, settings.method.is_ensemble())?,
    };
    for (forecast, &origin) in forecasts.iter_mut().zip(&served) {
        if settings.method.is_ensemble() {
            leak::follow(forecast, &rest, origin);
        }
        forecast.warnings.splice(..0, about_history.iter().cloned().map(Warning::from));
    }
    Ok(forecasts)
}

/// What is asked at every origin.
struct Query<'a> {
    settings: &'a ForecastSettings,
    leads: usize,
}

impl Query<'_> {
    /// From the first of `origins`, and from those that follow it until a change needs a fit of its own.
    fn forecast(
        &self,
        series: &Series,
        origins: &[usize],
        finds_changes: bool,
    ) -> Result<Vec<Forecast>, ForecastError> {
        let now = origins[0];
        let past = useful_steps(series, now, self.leads).ok_or(ForecastError::NoValues)?;
        // A series that has fallen silent is forecast from its last value, across the silence.
        let silence = now - past.end;
        let origins = if silence == 0 { origins } else { &origins[..1] };
        let values: Vec<f64> = series.values[past.clone()].iter().copied().filter_map(usable).collect();
        let end = origins.iter().max().map_or(past.end, |last| last - silence);
        let history = History::new(series, past, end, silence + self.leads, &self.settings.timezone);
        let seen_at = |origin: usize| origin - silence - history.offset;
        let finish = |origin: usize, made: Prediction| Forecast {
            start: series.time(origin),
            step: series.step,
            steps: made.steps[silence..].to_vec(),
            members: made.members,
            past_error: made.past_error,
            warnings: made.caveats.into_iter().map(Warning::from).collect(),
            events: Vec::new(),
            seasons: Vec::new(),
            event_factors: Vec::new(),
        };

        // `trend` comes here only with too little history for a trend.
        if !fallback::is_needed(&values) && self.settings.method != super::Method::Trend {
            let profiles = Profiles::new(&history);
            let departures = finds_changes.then(|| Departures::new(&profiles));
            let change_at = |origin: usize| departures.as_ref()?.change(seen_at(origin));
            if let Some(change) = change_at(now) {
                return Ok(vec![self.after_change(series, now, &change)?]);
            }
            if let Some(forecaster) = Forecaster::fit(&profiles, self.settings) {
                let predict = |origin: usize| {
                    let mut made = forecaster.predict(seen_at(origin) - 1);
                    if self.settings.method.is_ensemble() {
                        short_history::cover(&mut made, &history, seen_at(origin) - 1);
                    }
                    finish(origin, made)
                };
                let later = origins[1..].iter().copied().take_while(|&origin| change_at(origin).is_none());
                return Ok(once(now).chain(later).map(predict).collect());
            }
        }
        self.settings.check_cancel()?;
        let made = if self.settings.method.is_ensemble() && !fallback::is_constant(&values) {
            short_history::predict(&history, seen_at(now) - 1)
        } else {
            fallback::last_value(&values, history.leads)
        };
        Ok(vec![finish(now, made)])
    }

    fn after_change(&self, series: &Series, now: usize, change: &Change) -> Result<Forecast, ForecastError> {
        let mut forecast = self.forecast(&change.undo(series), &[now], false)?.remove(0);
        change.apply(&mut forecast, now);
        Ok(forecast)
    }
}

/// What is amiss in `steps`.
fn caveats(steps: &[Option<f64>]) -> Vec<Caveat> {
    let values: Vec<f64> = steps.iter().copied().filter_map(usable).collect();
    let missing = steps.iter().filter(|value| value.is_none()).count();
    let impossible = steps.len() - missing - values.len();
    let zeros = values.iter().filter(|&&value| value == 0.0).count() as f64 / values.len() as f64;
    let caveats = [
        (missing > 0).then_some(Caveat::GapsInHistory(missing)),
        (impossible > 0).then_some(Caveat::ImpossibleValues(impossible)),
        (MOSTLY_ZERO..1.0).contains(&zeros).then_some(Caveat::MostlyZero(zeros)),
    ];
    caveats.into_iter().flatten().collect()
}
