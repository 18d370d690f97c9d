//! Forecasts and plans.

use std::path::Path;
use std::time::Duration;

use plimsoll_core::demand::{Basis, Purpose, TOTAL};
use plimsoll_core::forecast::{self, ForecastSettings};
use plimsoll_core::plan::{self, Cover, DemandUnit, PlanSettings, Policy, ReplicaChoice, Supply};
use plimsoll_core::series::{self, MAX_STEPS};
use plimsoll_core::sizing::Prices;
use plimsoll_core::units::{Step, canonical_name};
use plimsoll_io::source::{Source, SourceOptions};

use super::error::{Error, Warning, checked_share, error, warnings};
use super::model::{Allocation, Model, Question};

/// The history of one or more series of demand.
#[derive(Debug, Clone)]
pub struct Demand(series::Demand);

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

fn whole_seconds(length: Duration) -> Result<Step, Error> {
    if length.subsec_nanos() != 0 {
        return Err(error(format!("{length:?} is not a whole number of seconds")));
    }
    Step::try_from(i64::try_from(length.as_secs()).unwrap_or(i64::MAX)).map_err(error)
}

impl Demand {
    /// Reads a series, a job log or a summary, as `plimsoll forecast` does by default.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let options = SourceOptions { purpose: Purpose::LookAhead, ..SourceOptions::default() };
        Source::read(&[path.as_ref().to_owned()], &options)
            .and_then(|source| source.into_demand(Basis::Allocated))
            .map(Self)
            .map_err(error)
    }

    /// One series, whose first step starts at `start` in Unix seconds. `None` is a missing value.
    pub fn from_values(
        resource: &str,
        start: i64,
        step: Duration,
        values: impl IntoIterator<Item = Option<f64>>,
    ) -> Result<Self, Error> {
        jiff::Timestamp::from_second(start).map_err(error)?;
        let values: Vec<_> = values
            .into_iter()
            .take(MAX_STEPS + 1)
            .map(|value| value.filter(|value| value.is_finite()))
            .collect();
        if values.len() > MAX_STEPS {
            return Err(error(format!("a series may have at most {MAX_STEPS} steps")));
        }
        let series =
            series::Series::new(TOTAL, &canonical_name(resource), start, whole_seconds(step)?, values);
        Ok(Self(series::Demand { series: vec![series], ..Default::default() }))
    }

    fn settings(&self, horizon: Step) -> ForecastSettings {
        let usual = ForecastSettings {
            horizon: Some(horizon.seconds()),
            seed: super::SEED,
            ..ForecastSettings::default()
        };
        ForecastSettings { timezone: self.0.zone.clone().unwrap_or(usual.timezone.clone()), ..usual }
    }

    /// Forecasts each series with the default method.
    pub fn forecast(&self, horizon: Duration) -> Result<Forecast, Error> {
        let answer = forecast::forecast_demand(&self.0, &self.settings(whole_seconds(horizon)?), 0.9, &[])
            .map_err(error)?;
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
        Ok(Forecast {
            series: answer.series.into_iter().map(series).collect(),
            warnings: warnings(&answer.warnings),
        })
    }

    /// Plans capacity in the demand's own unit, so that demand exceeds it in a share `risk` of steps.
    pub fn plan(&self, horizon: Duration, risk: f64) -> Result<Plan, Error> {
        self.plan_with(&Supply::Capacity(Prices::default()), horizon, risk)
    }

    /// Plans replicas of `model`'s workload. The demand must be a rate, per second unless its name says otherwise, and the model must have one metric that ends in `_per_s`.
    pub fn plan_replicas(
        &self,
        horizon: Duration,
        risk: f64,
        model: &Model,
        question: &Question,
    ) -> Result<Plan, Error> {
        let choice = ReplicaChoice {
            performance: &model.0,
            question: question.0.clone(),
            serves: None,
            rate_input: None,
            demand_unit: DemandUnit::Recognised,
            max_utilisation: None,
        };
        let mut plan = self.plan_with(&Supply::Replicas(Box::new(choice)), horizon, risk)?;
        let is_asked =
            |metric: &str| question.0.asks_about(metric) || plimsoll_core::plan::is_throughput_name(metric);
        plan.warnings.extend(warnings(&model.0.warnings_about(is_asked)));
        Ok(plan)
    }

    fn plan_with(&self, supply: &Supply<'_>, horizon: Duration, risk: f64) -> Result<Plan, Error> {
        let horizon = whole_seconds(horizon)?;
        let settings = PlanSettings {
            horizon: horizon.seconds(),
            forecast: self.settings(horizon),
            risk: checked_share("risk", risk)?,
            cover: Cover::Peak,
            policy: Policy::default(),
            current: None,
            replay: false,
            replan_every: None,
            parts_share: false,
        };
        let plan = plan::plan(&self.0, supply, &settings).map_err(error)?;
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
            warnings: warnings(&plan.warnings),
        })
    }
}
