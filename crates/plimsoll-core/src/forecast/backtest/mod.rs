//! Forecasting the past again, from one origin after another, and scoring the results.

mod scores;
mod thesis;

use indexmap::IndexSet;
use plimsoll_learn::stats;
use rayon::prelude::*;
use serde::Serialize;

use scores::ScoredStep;
pub use scores::{Scores, ThesisMetrics};
pub use thesis::{ProtocolScores, ThesisBacktest, ThesisSeries, thesis_backtest, thesis_training_end};

use super::calendar::DAY;
use super::caveat::Caveat;
use super::history::usable;
use super::many::{Skipped, common_horizon, gather_warnings, label, separate};
use super::reconcile::{self, Hierarchy};
use super::{Forecast, ForecastError, ForecastSettings, Method, rolling};
use crate::Warning;
use crate::series::{Demand, Series};

/// Every backtest shows these beside the methods asked for.
const NAIVE: [Method; 2] = [Method::Last, Method::Seasonal];

/// How to run a backtest.
#[derive(Debug, Clone, PartialEq)]
pub struct BacktestSettings {
    /// The methods to try, in place of the one in the forecast's settings.
    pub methods: Vec<Method>,
    /// How many origins to forecast from.
    pub origins: usize,
    /// Models are refitted at every this-many origins.
    pub refit_every: usize,
    /// The chance that an interval should hold the actual value.
    pub level: f64,
}

/// The answer of a backtest.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Backtest {
    /// Seconds ahead.
    pub horizon: i64,
    /// The coverage that intervals aim at.
    pub level: f64,
    /// Models were refitted at every this-many origins.
    pub refit_every: usize,
    /// Each method over all series.
    pub methods: Vec<MethodSummary>,
    /// The series that could be tested.
    pub series: Vec<SeriesBacktest>,
    /// The others.
    pub skipped: Vec<Skipped>,
    /// Those of the source, then those of the series, each kind once.
    pub warnings: Vec<Warning>,
}

/// One method over all series. Errors are in different units, so only their ratios are combined.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MethodSummary {
    /// The method.
    pub method: Method,
    /// The geometric mean over the series where both it and the last-value forecast have some error.
    pub vs_last_value: Option<f64>,
    /// The same for the seasonal forecast.
    pub vs_seasonal: Option<f64>,
    /// The mean over the series.
    pub coverage: f64,
}

/// Every method on one series.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SeriesBacktest {
    /// Whose demand this is.
    pub name: String,
    /// For what.
    pub resource: String,
    /// The unit of the errors, where the source gives it.
    pub unit: Option<&'static str>,
    /// When each forecast began, in Unix seconds.
    pub origins: Vec<i64>,
    /// The methods asked for, then the naive ones.
    pub methods: Vec<MethodScores>,
}

/// One method on one series.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MethodScores {
    /// The method.
    pub method: Method,
    /// Over all leads.
    #[serde(flatten)]
    pub scores: Scores,
    /// Lead by lead.
    pub leads: Vec<LeadScores>,
}

/// One method on one series at one lead.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LeadScores {
    /// Seconds from the origin to the end of the step.
    pub lead: i64,
    /// Over all origins.
    #[serde(flatten)]
    pub scores: Scores,
}

/// Forecasts by origin, then by series.
type Replay = Vec<Vec<Result<Forecast, ForecastError>>>;

/// Tries each method from origins spread over the last fifth of each series, as `forecast_demand` would have run then.
pub fn backtest(
    demand: &Demand,
    forecast: &ForecastSettings,
    settings: &BacktestSettings,
) -> Result<Backtest, ForecastError> {
    let (horizon, forecast) = common_horizon(demand, forecast, settings.origins)?;
    let demand = &*super::answer::to_forecast(demand, &forecast);
    let hierarchies = reconcile::hierarchies(&demand.series);
    let origins = choose_origins(demand, &hierarchies, &forecast, settings.origins);
    let run = |method| {
        let forecast = ForecastSettings { method, ..forecast.clone() };
        replay(demand, &origins, &hierarchies, &forecast, settings.refit_every)
    };
    let naive = NAIVE.map(run);

    let methods: IndexSet<Method> = settings.methods.iter().chain(&NAIVE).copied().collect();
    let mut scores: Vec<Vec<MethodScores>> = vec![Vec::new(); demand.series.len()];
    let mut warnings = Vec::new();
    for &method in &methods {
        let known = NAIVE.iter().position(|&naive| naive == method);
        let made = if known.is_none() { run(method) } else { Vec::new() };
        let made = known.map_or(&made, |which| &naive[which]);
        forecast.check_cancel()?;
        for (index, series) in demand.series.iter().enumerate() {
            let found = score(series, index, method, [made, &naive[0], &naive[1]], settings.level);
            if known.is_none() {
                warnings.extend(caveats(index, made, found.as_ref()).map(|warning| (label(series), warning)));
            }
            scores[index].extend(found);
        }
    }

    let results = demand.series.iter().zip(origins).zip(scores).map(|((series, origins), methods)| {
        let origins = origins?.into_iter().filter(|&seen| seen > 0).map(|seen| series.time(seen)).collect();
        let (name, resource, unit) =
            (series.name.clone(), series.resource.clone(), series.unit.map(|unit| unit.symbol));
        if methods.is_empty() {
            Err(ForecastError::NothingToScore)
        } else {
            Ok(SeriesBacktest { name, resource, unit, origins, methods })
        }
    });
    let (series, skipped) = separate(&demand.series, results.collect())?;
    let summary =
        |(index, &method): (usize, &Method)| summarise(method, series.iter().map(|one| &one.methods[index]));
    Ok(Backtest {
        horizon,
        level: settings.level,
        refit_every: settings.refit_every,
        methods: methods.iter().enumerate().map(summary).collect(),
        warnings: gather_warnings(demand, warnings.into_iter(), &skipped),
        series,
        skipped,
    })
}

/// When the first forecast of the first series is made. Whatever divides the demand must be settled by then.
pub fn first_origin(demand: &Demand, settings: &ForecastSettings) -> Option<i64> {
    let (series, (horizon, _)) = (demand.series.first()?, common_horizon(demand, settings, 1).ok()?);
    Some(series.time(steps_before_testing(series.values.len(), series.step.count_in(horizon))))
}

/// How many steps of a series with `length` a backtest keeps for fitting alone: four fifths, or half for a long horizon.
fn steps_before_testing(length: usize, leads: usize) -> usize {
    (4 * length / 5).min(length.saturating_sub(2 * leads)).max(length / 2)
}

/// Each series' origins, as steps seen. A part shares its total's moments, and has seen nothing at those before it began.
fn choose_origins(
    demand: &Demand,
    hierarchies: &[Hierarchy],
    settings: &ForecastSettings,
    count: usize,
) -> Vec<Result<Vec<usize>, ForecastError>> {
    let mut lengths: Vec<usize> = demand.series.iter().map(|series| series.values.len()).collect();
    for hierarchy in hierarchies {
        hierarchy.parts.iter().for_each(|&part| lengths[part] = lengths[hierarchy.total]);
    }
    let choose = |(series, length): (&Series, usize)| {
        let leads = settings.leads(series, series.values.len())?;
        if length < 2 * leads {
            return Err(ForecastError::TooShortToTest { needed: 2 * leads, found: length });
        }
        let first = steps_before_testing(length, leads);
        let room = length - leads - first;
        let count = count.clamp(1, room + 1);
        let seen = |index: usize| first + index * room / (count - 1).max(1);
        Ok((0..count).map(|index| series.values.len().saturating_sub(length - seen(index))).collect())
    };
    demand.series.iter().zip(lengths).map(choose).collect()
}

fn replay(
    demand: &Demand,
    origins: &[Result<Vec<usize>, ForecastError>],
    hierarchies: &[Hierarchy],
    settings: &ForecastSettings,
    refit_every: usize,
) -> Replay {
    let of_series = |(series, origins): (&Series, &Result<Vec<usize>, _>)| {
        rolling(series, settings, origins.as_deref().unwrap_or_default(), refit_every).into_iter()
    };
    let mut by_series: Vec<_> = demand.series.par_iter().zip(origins).map(of_series).collect();
    let at_next_origin = |_| {
        let mut forecasts: Vec<_> =
            by_series.iter_mut().map(|made| made.next().unwrap_or(Err(ForecastError::NoValues))).collect();
        reconcile::add_up(hierarchies, &mut forecasts, settings.method);
        forecasts
    };
    (0..origins.iter().flatten().map(Vec::len).max().unwrap_or(0)).map(at_next_origin).collect()
}

/// Scores the first replay, beside the two naive ones, on the series at `index`.
fn score(
    series: &Series,
    index: usize,
    method: Method,
    replays: [&Replay; 3],
    level: f64,
) -> Option<MethodScores> {
    let began = series.time(series.values.iter().position(|&value| usable(value).is_some())?);
    let mut steps = Vec::new();
    for origin in 0..replays[0].len() {
        let [Ok(forecast), Ok(last), Ok(seasonal)] = replays.map(|replay| &replay[origin][index]) else {
            continue;
        };
        let actuals = &series.values[series.step.count_in(forecast.start - series.start)..];
        let naive = [Some(last), (forecast.start - began >= DAY).then_some(seasonal)];
        let judge = |(lead, &actual)| Some(ScoredStep::new(forecast, naive, lead, usable(actual)?, level));
        steps.extend((1..=forecast.len()).zip(actuals).filter_map(judge));
    }
    steps.sort_by_key(|step| step.lead);
    let at_lead = |steps: &[ScoredStep]| LeadScores {
        lead: steps[0].lead as i64 * series.step.seconds(),
        scores: Scores::of(steps),
    };
    let leads = steps.chunk_by(|a, b| a.lead == b.lead).map(at_lead).collect();
    (!steps.is_empty()).then(|| MethodScores { method, scores: Scores::of(&steps), leads })
}

/// The caveats of the earliest forecast, which had least to go on. Whether it beats the naive ones is for the scores to say.
fn caveats(index: usize, replay: &Replay, found: Option<&MethodScores>) -> impl Iterator<Item = Warning> {
    let no_better = Warning::from(Caveat::NoBetterThanNaive(Method::Last));
    let earliest = replay.iter().find_map(|forecasts| forecasts[index].as_ref().ok());
    let own = earliest.map(|forecast| forecast.warnings.clone()).unwrap_or_default();
    let own = own.into_iter().filter(move |warning| warning.code != no_better.code);
    let loses = |found: &&MethodScores| {
        [found.scores.vs_last_value, found.scores.vs_seasonal].iter().any(|ratio| *ratio >= Some(1.0))
    };
    own.chain(found.filter(loses).map(|found| Caveat::LostBacktest(found.method).into()))
}

fn summarise<'a>(method: Method, series: impl Iterator<Item = &'a MethodScores>) -> MethodSummary {
    let scores: Vec<Scores> = series.map(|one| one.scores).collect();
    let geometric_mean = |ratio: fn(&Scores) -> Option<f64>| {
        let logs: Vec<f64> =
            scores.iter().filter_map(ratio).filter(|&ratio| ratio > 0.0).map(f64::ln).collect();
        (!logs.is_empty()).then(|| stats::mean(&logs).exp())
    };
    MethodSummary {
        method,
        vs_last_value: geometric_mean(|scores| scores.vs_last_value),
        vs_seasonal: geometric_mean(|scores| scores.vs_seasonal),
        coverage: stats::mean(&scores.iter().map(|scores| scores.coverage).collect::<Vec<_>>()),
    }
}
