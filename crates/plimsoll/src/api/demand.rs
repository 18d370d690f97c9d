//! Forecasts and plans.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use plimsoll_core::demand::TOTAL;
use plimsoll_core::series::{self, MAX_STEPS};
use plimsoll_core::units::{Step, canonical_name};
use plimsoll_core::{forecast, plan};

use super::model::{Allocation, Model, Question};
use crate::tasks::{self, Common, Control, DemandSource, ForecastRequest, PlanRequest, RequestError};
use crate::{Error, Warning};

/// The history of one or more series of demand.
#[derive(Debug, Clone)]
pub struct Demand(Arc<series::Demand>);

/// The coming steps of one series.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Series<Point> {
    /// Whose demand it is.
    pub name: String,
    /// What is demanded.
    pub resource: String,
    /// One per step.
    pub points: Vec<Point>,
}

/// What demand will be.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// The series that could be forecast.
    pub series: Vec<Series<ForecastPoint>>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// One step of a [`Forecast`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ForecastPoint {
    /// The start of the step, in Unix seconds.
    pub time: i64,
    /// The median.
    pub value: f64,
    /// The low end of a 90% interval.
    pub lower: f64,
    /// Its high end.
    pub upper: f64,
}

/// What to provide.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// False when no allowed size of replica will do.
    pub enough: bool,
    /// The cost of the whole horizon, for replicas.
    pub cost: Option<f64>,
    /// The series that could be planned.
    pub series: Vec<Series<PlanPoint>>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// One step of a [`Plan`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PlanPoint {
    /// The start of the step, in Unix seconds.
    pub time: i64,
    /// The forecast demand.
    pub value: f64,
    /// What to provide, in the series' unit.
    pub capacity: f64,
    /// How many replicas.
    pub count: Option<u64>,
    /// The size of one.
    pub allocation: Option<Allocation>,
}

fn invalid(option: &'static str, allowed: &str, value: impl std::fmt::Debug) -> Error {
    RequestError::Invalid { option, allowed: allowed.to_owned(), value: format!("{value:?}") }.into()
}

fn whole_seconds(option: &'static str, length: Duration) -> Result<Step, Error> {
    if length.subsec_nanos() != 0 {
        return Err(invalid(option, "a whole number of seconds", length));
    }
    Ok(Step::try_from(i64::try_from(length.as_secs()).unwrap_or(i64::MAX))?)
}

impl Demand {
    /// Reads a series, a job log or a summary, as `plimsoll forecast` does by default.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = DemandSource { paths: vec![path.as_ref().to_owned()], ..DemandSource::default() };
        Ok(Self(source.history(None, &Common::default(), &Control::default())?.into()))
    }

    /// One series, whose first step starts at `start` in Unix seconds. `None` is a missing value.
    pub fn from_values(
        resource: &str,
        start: i64,
        step: Duration,
        values: impl IntoIterator<Item = Option<f64>>,
    ) -> Result<Self, Error> {
        jiff::Timestamp::from_second(start).map_err(|_| invalid("start", "a time in Unix seconds", start))?;
        let values: Vec<_> = values
            .into_iter()
            .take(MAX_STEPS + 1)
            .map(|value| value.filter(|value| value.is_finite()))
            .collect();
        if values.len() > MAX_STEPS {
            return Err(invalid("values", &format!("at most {MAX_STEPS}"), format_args!("more")));
        }
        let series = series::Series::new(
            TOTAL,
            &canonical_name(resource),
            start,
            whole_seconds("step", step)?,
            values,
        );
        Ok(Self(series::Demand { series: vec![series], ..Default::default() }.into()))
    }

    fn source(&self) -> DemandSource {
        DemandSource { series: Some(self.0.clone()), ..DemandSource::default() }
    }

    /// Forecasts each series with the default method.
    pub fn forecast(&self, horizon: Duration) -> Result<Forecast, Error> {
        let horizon = Some(whole_seconds("horizon", horizon)?);
        let request = ForecastRequest { source: self.source(), horizon, ..ForecastRequest::default() };
        let answer = tasks::forecast(&request, &Control::default())?;
        let point = |point: &forecast::ForecastPoint| ForecastPoint {
            time: point.time,
            value: point.value,
            lower: point.lower,
            upper: point.upper,
        };
        let series = |series: forecast::SeriesForecast| Series {
            points: series.points.iter().map(point).collect(),
            name: series.name,
            resource: series.resource,
        };
        Ok(Forecast { series: answer.series.into_iter().map(series).collect(), warnings: answer.warnings })
    }

    /// Plans capacity in the demand's own unit, so that demand exceeds it in a share `risk` of steps.
    pub fn plan(&self, horizon: Duration, risk: f64) -> Result<Plan, Error> {
        self.plan_with(PlanRequest::default(), horizon, risk)
    }

    /// Plans replicas of `model`'s workload. The demand must be a rate, per second unless its name says otherwise, and the model must have one metric that ends in `_per_s`.
    pub fn plan_replicas(
        &self,
        horizon: Duration,
        risk: f64,
        model: &Model,
        question: &Question,
    ) -> Result<Plan, Error> {
        let (model, question) = (Some(model.source()), question.0.clone());
        self.plan_with(PlanRequest { model, question, ..PlanRequest::default() }, horizon, risk)
    }

    fn plan_with(&self, supply: PlanRequest, horizon: Duration, risk: f64) -> Result<Plan, Error> {
        let request = PlanRequest {
            source: self.source(),
            horizon: Some(whole_seconds("horizon", horizon)?),
            risk,
            ..supply
        };
        let plan = tasks::plan(&request, &Control::default())?;
        let point = |point: plan::PlannedPoint| PlanPoint {
            time: point.time,
            value: point.value,
            capacity: point.capacity,
            count: point.count,
            allocation: point.allocation.map(Allocation),
        };
        let series = |series: plan::PlannedSeries| Series {
            name: series.name,
            resource: series.resource,
            points: series.points.into_iter().map(point).collect(),
        };
        Ok(Plan {
            enough: plan.enough,
            cost: plan.cost,
            series: plan.series.into_iter().map(series).collect(),
            warnings: plan.warnings,
        })
    }
}
