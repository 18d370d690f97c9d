//! The evaluation in chapter 5 of Kar (2016), beside the same model judged without sight of the future.

use plimsoll_learn::{LearnError, Learner, Predictor};
use rayon::prelude::*;
use serde::Serialize;

use super::ThesisMetrics;
use crate::Warning;
use crate::forecast::calendar::Calendar;
use crate::forecast::caveat::Caveat;
use crate::forecast::history::{fill, usable};
use crate::forecast::many::{Skipped, common_horizon, gather_warnings, separate};
use crate::forecast::members::sliding::{self, Trend, Windows};
use crate::forecast::{ForecastError, ForecastSettings, reconcile};
use crate::series::{Demand, Series};

/// The first part of each series, which the model is fitted to.
const TRAINING_SHARE: f64 = 0.4;

/// The answer of a backtest by the thesis's protocol.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ThesisBacktest {
    /// The one lead that is predicted, in seconds. The thesis calls it r.
    pub horizon: i64,
    /// The series that could be tested.
    pub series: Vec<ThesisSeries>,
    /// The others.
    pub skipped: Vec<Skipped>,
    /// Those of the source, and that the thesis's protocol sees the future.
    pub warnings: Vec<Warning>,
}

/// One series under both protocols.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ThesisSeries {
    /// Whose demand this is.
    pub name: String,
    /// For what.
    pub resource: String,
    /// How many parts' predictions were summed for it. With none, it has a model of its own.
    pub parts: usize,
    /// A centred filter and shuffled folds, scored against the smoothed values.
    pub thesis: ProtocolScores,
    /// A trailing filter and a split in time, scored against the raw values.
    pub honest: ProtocolScores,
}

/// The SVR and its baseline under one protocol.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProtocolScores {
    /// The SVR's metrics.
    pub svr: ThesisMetrics,
    /// Those of repeating the last value, which is the smoothed one under the thesis's protocol.
    pub last_value: ThesisMetrics,
    /// What the grid search chose. A sum of parts has nothing here.
    pub settings: Option<String>,
}

/// One protocol's work on the last 60% of one series, with an entry per origin.
#[derive(Clone)]
struct Run {
    predictions: Vec<f64>,
    last_values: Vec<f64>,
    actuals: Vec<Option<f64>>,
    settings: Option<String>,
}

impl Run {
    fn scores(&self) -> Result<ProtocolScores, ForecastError> {
        let metrics = |forecasts: &[f64]| {
            let pair = |(&forecast, &actual): (&f64, &Option<f64>)| Some((forecast, actual?));
            let pairs: Vec<_> = forecasts.iter().zip(&self.actuals).filter_map(pair).collect();
            (!pairs.is_empty()).then(|| ThesisMetrics::of(&pairs)).ok_or(ForecastError::NothingToScore)
        };
        Ok(ProtocolScores {
            svr: metrics(&self.predictions)?,
            last_value: metrics(&self.last_values)?,
            settings: self.settings.clone(),
        })
    }
}

/// Fits an SVR to the first 40% of each series under both protocols, and sums the parts of a total.
pub fn thesis_backtest(
    demand: &Demand,
    settings: &ForecastSettings,
) -> Result<ThesisBacktest, ForecastError> {
    let (horizon, settings) = common_horizon(demand, settings, 1)?;
    let hierarchies = reconcile::hierarchies(&demand.series);
    let both = |(index, series): (usize, &Series)| {
        let hierarchy = hierarchies.iter().find(|hierarchy| hierarchy.parts.contains(&index));
        // A part held nothing before it began, and must cover its total's span to be summed.
        let span = hierarchy.map_or(0, |hierarchy| demand.series[hierarchy.total].values.len());
        both_protocols(series, span.saturating_sub(series.values.len()), &settings)
    };
    let mut runs: Vec<Result<[Run; 2], ForecastError>> =
        demand.series.par_iter().enumerate().map(both).collect();
    let mut summed = vec![0; runs.len()];
    for hierarchy in &hierarchies {
        let parts: Result<Vec<[Run; 2]>, _> =
            hierarchy.parts.iter().map(|&part| runs[part].clone()).collect();
        let (Ok(parts), Ok(total)) = (parts, &mut runs[hierarchy.total]) else { continue };
        summed[hierarchy.total] = parts.len();
        for (protocol, run) in total.iter_mut().enumerate() {
            let sum =
                |origin: usize| parts.iter().filter_map(|part| part[protocol].predictions.get(origin)).sum();
            (run.predictions, run.settings) = ((0..run.actuals.len()).map(sum).collect(), None);
        }
    }
    let results = demand.series.iter().zip(runs).zip(summed).map(|((series, runs), parts)| {
        let [thesis, honest] = runs?;
        let (name, resource) = (series.name.clone(), series.resource.clone());
        Ok(ThesisSeries { name, resource, parts, thesis: thesis.scores()?, honest: honest.scores()? })
    });
    let (series, skipped) = separate(&demand.series, results.collect())?;
    let mut warnings = gather_warnings(demand, std::iter::empty(), &skipped);
    warnings.push(Caveat::SeesTheFuture.into());
    Ok(ThesisBacktest { horizon, series, skipped, warnings })
}

/// When the training part of the first series ends. Whatever divides the demand must be settled by then.
pub fn thesis_training_end(demand: &Demand) -> Option<i64> {
    demand.series.first().map(|series| series.time((TRAINING_SHARE * series.values.len() as f64) as usize))
}

/// The thesis's run and the honest one, on `series` after `lacking` zeros.
fn both_protocols(
    series: &Series,
    lacking: usize,
    settings: &ForecastSettings,
) -> Result<[Run; 2], ForecastError> {
    settings.check_cancel()?;
    let lead = settings.leads(series, series.values.len())?;
    let observed: Vec<Option<f64>> =
        std::iter::repeat_n(Some(0.0), lacking).chain(series.values.iter().copied().map(usable)).collect();
    let start = series.start - lacking as i64 * series.step.seconds();
    let values = fill(&observed, &Calendar::new(start, series.step, observed.len(), &settings.timezone));
    let cut = (TRAINING_SHARE * values.len() as f64) as usize;
    let needed = ((lead + 2 * sliding::WINDOW) as f64 / TRAINING_SHARE).ceil() as usize;
    if values.len() < needed {
        return Err(ForecastError::TooShortToTest { needed, found: values.len() });
    }
    let trained = sliding::training_origins(&observed[..cut], lead)?;
    let tested: Vec<usize> = (cut - 1..values.len() - lead).collect();
    let run = |sees_the_future: bool| -> Result<Run, LearnError> {
        let filter = sliding::filter()?;
        let smooth = if sees_the_future { filter.centred(&values) } else { filter.trailing(&values) };
        let windows = Windows { smooth, trend: Trend::Ignored };
        let ((data, _), search) = (windows.dataset(&trained, lead)?, sliding::search(settings.seed));
        let found = if sees_the_future {
            search.search(&data)
        } else {
            search.search_on(&data, &[sliding::forward_fold(&trained, lead)])
        };
        let best = found?.best;
        // Smoothing undershoots beside a burst, and demand is never negative.
        let truth =
            |index: usize| if sees_the_future { windows.smooth[index].max(0.0) } else { values[index] };
        let predictions = best.fit(&data)?.predict(&windows.inputs(&tested));
        let actual = |&origin: &usize| observed[origin + lead].map(|_| truth(origin + lead));
        Ok(Run {
            predictions: predictions.iter().map(|value| value.max(0.0)).collect(),
            last_values: tested.iter().map(|&origin| truth(origin)).collect(),
            actuals: tested.iter().map(actual).collect(),
            settings: Some(best.to_string()),
        })
    };
    Ok([run(true)?, run(false)?])
}
