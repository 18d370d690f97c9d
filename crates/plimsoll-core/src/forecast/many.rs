//! What answers about many series share: one horizon, a reason for each series left out, and warnings that stay short.

use rayon::prelude::*;
use serde::Serialize;

use super::caveat::Caveat;
use super::error::MAX_POINTS;
use super::reconcile::is_total;
use super::{ForecastError, ForecastSettings, MAX_LEADS, Predictability};
use crate::Warning;
use crate::series::{Demand, Series};

/// A warning that many series share names this many of them.
const MAX_NAMED: usize = 3;

/// A series with no answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Whose demand this is.
    pub name: String,
    /// For what.
    pub resource: String,
    /// Why.
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(series: &Series, reason: impl ToString) -> Self {
        Self { name: series.name.clone(), resource: series.resource.clone(), reason: reason.to_string() }
    }

    pub(crate) fn label(&self) -> String {
        format!("{} {}", self.name, self.resource)
    }
}

/// One horizon for every series, and the settings with it, if forecasts from `origins` origins are within the limit.
pub(super) fn common_horizon(
    demand: &Demand,
    settings: &ForecastSettings,
    origins: usize,
) -> Result<(i64, ForecastSettings), ForecastError> {
    let horizon = settings.horizon.unwrap_or_else(|| common_reach(demand));
    let leads =
        demand.series.iter().map(|series| series.step.count_in(horizon)).filter(|&leads| leads <= MAX_LEADS);
    match leads.sum::<usize>().saturating_mul(origins) {
        ..=MAX_POINTS => Ok((horizon, ForecastSettings { horizon: Some(horizon), ..settings.clone() })),
        points => Err(ForecastError::TooLarge(points)),
    }
}

/// The median reach of the totals, or of all series if there is no total, and at least a step.
fn common_reach(demand: &Demand) -> i64 {
    let has_total = demand.series.iter().any(is_total);
    let deciding = demand.series.par_iter().filter(|series| !has_total || is_total(series));
    let reach = |series: &Series| {
        let step = series.step.seconds();
        Predictability::of(&series.values, series.step).reach.clamp(step, step * MAX_LEADS as i64)
    };
    let mut reaches: Vec<i64> = deciding.map(reach).collect();
    reaches.sort_unstable();
    reaches.get(reaches.len() / 2).copied().unwrap_or_default()
}

/// Sets the series that have a result apart from those that have a reason.
pub(crate) fn separate<'a, T>(
    series: impl IntoIterator<Item = &'a Series>,
    results: Vec<Result<T, ForecastError>>,
) -> Result<(Vec<T>, Vec<Skipped>), ForecastError> {
    let (mut made, mut skipped) = (Vec::new(), Vec::new());
    for (series, result) in series.into_iter().zip(results) {
        match result {
            Ok(result) => made.push(result),
            Err(error) => skipped.push(Skipped::new(series, error)),
        }
    }
    if made.is_empty() {
        let first = skipped.into_iter().next();
        return Err(first.map_or(ForecastError::NoValues, |Skipped { name, resource, reason }| {
            ForecastError::Series { name, resource, reason }
        }));
    }
    Ok((made, skipped))
}

pub(crate) fn label(series: &Series) -> String {
    format!("{} {}", series.name, series.resource)
}

/// The source's warnings, then one for each kind that the series have, so that a thousand series do not give a thousand lines.
pub(crate) fn gather_warnings(
    demand: &Demand,
    own: impl Iterator<Item = (String, Warning)>,
    skipped: &[Skipped],
) -> Vec<Warning> {
    let not_forecast = |one: &Skipped| (one.label(), Caveat::SeriesSkipped(one.reason.clone()).into());
    let mut kinds: Vec<(Warning, Vec<String>)> = Vec::new();
    for (label, warning) in own.chain(skipped.iter().map(not_forecast)) {
        match kinds.iter_mut().find(|(first, _)| first.code == warning.code) {
            Some((_, labels)) => labels.extend((labels.last() != Some(&label)).then_some(label)),
            None => kinds.push((warning, vec![label])),
        }
    }
    let summary = |(first, labels): (Warning, Vec<String>)| {
        let named = labels[1..labels.len().min(MAX_NAMED)].join(", ");
        let others = match labels.len() {
            1 => String::new(),
            2..=MAX_NAMED => format!(" (likewise {named})"),
            count => format!(" (likewise {named} and {} more)", count - MAX_NAMED),
        };
        let subject = if demand.series.len() > 1 { format!("{}: ", labels[0]) } else { String::new() };
        Warning::new(&first.code, format!("{subject}{}{others}", first.message))
    };
    demand.warnings.iter().cloned().chain(kinds.into_iter().map(summary)).collect()
}
