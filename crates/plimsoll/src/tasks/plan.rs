//! `plan`.

use std::sync::Arc;

use plimsoll_core::demand::{JobLog, Purpose, TOTAL};
use plimsoll_core::forecast::Method;
use plimsoll_core::plan::{
    self, Cover, CurrentSupply, DemandUnit, Form, GivenForecast, NodeChoice, Observed, Plan, PlanError,
    PlanSettings, Policy, ReplicaChoice, Scenario, Supply,
};
use plimsoll_core::series::Demand;
use plimsoll_core::sizing::{Price, Prices, Question, Setting};
use plimsoll_core::units::{Step, canonical_name, show_duration};
use plimsoll_io::source::{Division, Format};
use plimsoll_kube::{Pods, Sizing};

use super::{
    By, Catalog, Columns, Common, Control, DemandSource, Error, ModelSource, Production, RequestError, Stage,
    forecast, plan_queue, size,
};

/// More would not fit side by side.
const MAX_SCENARIOS: usize = 8;

/// What [`plan()`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PlanRequest {
    /// The history.
    pub source: DemandSource,
    /// How far ahead to plan. By default a day, or all of a forecast that is the source.
    pub horizon: Option<Step>,
    /// How to forecast.
    pub method: Method,
    /// Holidays and events.
    pub calendar: forecast::Calendar,
    /// The share of steps in which demand may exceed capacity. For memory, the chance that it does so in the horizon.
    pub risk: f64,
    /// What to cover in each step, where the source shows both.
    pub cover: Cover,
    /// What is provided today.
    pub current: Option<CurrentSupply>,
    /// Whether to run the policy over the history too.
    pub replay: bool,
    /// In a replay, the time between plans. By default, the horizon.
    pub replan_every: Option<Step>,
    /// The time from ordering capacity to having it, in seconds.
    pub lead_time: Option<i64>,
    /// The prices of what is paid for throughout the horizon.
    pub committed_prices: Vec<Price>,
    /// Other futures to plan for too.
    pub scenarios: Vec<Scenario>,
    /// Where the source is a forecast with a lower and an upper end, the chance that demand lies between them.
    pub forecast_level: Option<f64>,
    /// Practical limits on following demand.
    pub policy: Policy,
    /// Plan nodes of this shape.
    pub node: Vec<Setting>,
    /// Plan nodes, or size replicas, from this price list.
    pub catalog: Catalog,
    /// Plan replicas of this workload.
    pub model: Option<ModelSource>,
    /// The prices, and a replica's targets and allowed sizes.
    pub question: Question,
    /// The throughput that meets the demand. By default, the only metric that ends in `_per_s`.
    pub serves: Option<String>,
    /// The input that is the load offered to a replica. By default it is known by its name.
    pub rate_input: Option<String>,
    /// Whether the demand is a rate or a count. By default each series' name and kind say.
    pub demand_unit: Option<DemandUnit>,
    /// The share of its throughput that a replica may be asked for.
    pub max_utilisation: Option<f64>,
    /// Where to see whether the model still holds.
    pub production: Production,
    /// The columns of a table of runs that is fitted first.
    pub columns: Columns,
    /// The seed, and how to read tables.
    pub common: Common,
}

impl Default for PlanRequest {
    fn default() -> Self {
        let (source, method, current, replay, replan_every, policy, node, catalog) = Default::default();
        let (model, question, serves, rate_input, demand_unit, max_utilisation, columns, common) =
            Default::default();
        Self {
            horizon: None,
            production: Production::default(),
            lead_time: None,
            committed_prices: Vec::new(),
            scenarios: Vec::new(),
            forecast_level: None,
            calendar: forecast::Calendar::default(),
            risk: 0.05,
            cover: Cover::Peak,
            source,
            method,
            current,
            replay,
            replan_every,
            policy,
            node,
            catalog,
            model,
            question,
            serves,
            rate_input,
            demand_unit,
            max_utilisation,
            columns,
            common,
        }
    }
}

/// What a plan is made from.
#[derive(Debug)]
pub struct History {
    demand: Demand,
    /// Where the source is a forecast: its quantiles.
    given: Arc<[GivenForecast]>,
    production: Option<Vec<Observed>>,
    /// The jobs, where they waited.
    jobs: Option<JobLog>,
}

/// Plans capacity, nodes or replicas at a stated risk. That no size is enough is a result, and no error.
pub fn plan(request: &PlanRequest, control: &Control<'_>) -> Result<Plan, Error> {
    request.plan(&request.read(control)?, control)
}

impl PlanRequest {
    /// Refuses options that do not go together. It reads no demand, and sends nothing.
    pub fn check(&self) -> Result<(), Error> {
        let (model, question) = (("model", self.model.is_some()), &self.question);
        let of_replicas = [
            ("target", !question.targets.is_empty()),
            ("vary", !question.vary.is_empty()),
            ("given", !question.given.is_empty()),
            ("confidence", question.confidence != Question::default().confidence),
            ("serves", self.serves.is_some()),
            ("rate_input", self.rate_input.is_some()),
            ("demand_unit", self.demand_unit.is_some()),
            ("max_utilisation", self.max_utilisation.is_some()),
        ];
        RequestError::needs(&[&of_replicas[..], &self.columns.given()].concat(), model)?;
        RequestError::conflicts(
            &[model, ("catalog", self.catalog.path.is_some())],
            ("node", !self.node.is_empty()),
        )?;
        RequestError::needs(&[("replan_every", self.replan_every.is_some())], ("replay", self.replay))?;
        RequestError::share("risk", self.risk)?;
        self.forecast_level.map(|level| RequestError::share("forecast_level", level)).transpose()?;
        RequestError::count("scenario", self.scenarios.len(), 0..=MAX_SCENARIOS)?;
        let committed = ("committed_price", !self.committed_prices.is_empty());
        RequestError::needs(&[committed], ("price", !question.prices.is_default()))?;
        RequestError::conflicts(&[committed], ("catalog", self.catalog.path.is_some()))?;
        let utilisation = self.max_utilisation.filter(|share| *share != 1.0);
        utilisation.map(|share| RequestError::share("max_utilisation", share)).transpose()?;
        if self.plans_nodes() && self.source.prometheus.pods == Some(Pods::Busiest) {
            return Err(RequestError::BusiestPod.into());
        }
        self.production.check(&self.source, model.1)?;
        self.catalog.check()?;
        self.source.check()
    }

    pub(super) fn plans_nodes(&self) -> bool {
        self.model.is_none() && (!self.node.is_empty() || self.catalog.path.is_some())
    }

    /// The first half of [`plan()`], which waits for files or a server.
    pub fn read(&self, control: &Control<'_>) -> Result<History, Error> {
        self.check()?;
        let mut source = self.source.clone();
        let mut options = source.options(Purpose::LookAhead, &self.common)?;
        options.counts = self.demand_unit == Some(DemandUnit::PerStep);
        // Nodes hold every pod of a namespace, and belong to one partition of a cluster.
        let sums_pods = self.plans_nodes() && source.prometheus.namespace.is_some();
        source.prometheus.pods = source.prometheus.pods.or(sums_pods.then_some(Pods::Sum));
        let horizon = self.horizon.unwrap_or(Step::DAY).seconds();
        let containers = Sizing::Containers { horizon, risk: self.risk };
        source.prometheus.sizing =
            if sums_pods { Some(Sizing::Nodes) } else { self.model.is_none().then_some(containers) };
        options.by = options.by.or(self.plans_nodes().then_some(Division::AnyPartitions));
        let read = source.read(&options, control)?;
        let mut demand = read.demand(source.basis)?;
        demand.series.retain(|series| !sums_pods || series.name == TOTAL);
        let jobs = plan_queue::remove_waits(&mut demand, &read, &source, &options)?;
        let given = self.given_forecasts(&mut demand)?;
        Ok(History { production: self.production.read(&self.source)?, demand, given, jobs })
    }

    /// The forecasts that `demand` holds, if it is no history. Their series then take the place of its own.
    fn given_forecasts(&self, demand: &mut Demand) -> Result<Arc<[GivenForecast]>, Error> {
        let format = self.source.reading.format;
        let is_stated = format == Some(Format::Forecast) || self.forecast_level.is_some();
        if format.is_some() && !is_stated {
            return Ok(Arc::default());
        }
        let given = GivenForecast::gather(&demand.series, is_stated, self.forecast_level)?;
        if let Some(span) = given.iter().map(GivenForecast::span).min() {
            if self.horizon.is_some_and(|horizon| horizon.seconds() > span) {
                return Err(PlanError::ForecastTooShort(show_duration(span)).into());
            }
            let of_history = [
                ("replay", self.replay),
                ("step", self.source.step.is_some()),
                ("sum", self.source.sum),
                ("events", self.calendar.events.is_some()),
                ("holidays", self.calendar.holidays.is_some()),
                ("now", self.source.reading.now.is_some()),
            ];
            RequestError::conflicts(&of_history, ("format=forecast", true))?;
            demand.series = given.iter().map(|given| given.series.clone()).collect();
        }
        Ok(given.into())
    }

    /// The second half, which computes.
    pub fn plan(&self, history: &History, control: &Control<'_>) -> Result<Plan, Error> {
        let question = self.catalog.complete(&self.question, &self.common)?;
        let load = |source: &ModelSource| {
            let served = match &self.serves {
                Some(serves) => vec![serves.clone()],
                None => source.throughputs(&self.columns, self.rate_input.as_deref(), &self.common)?,
            };
            let metrics = [size::metrics(&question), served].concat();
            source.load(&self.columns, (&metrics, question.hardware.as_deref()), &self.common, control)
        };
        let model = self.model.as_ref().map(load).transpose()?;
        let supply = match (&model, question.catalog.clone()) {
            (Some(model), _) => Supply::Replicas(Box::new(ReplicaChoice {
                performance: &**model,
                question: question.clone(),
                serves: self.serves.clone(),
                rate_input: self.rate_input.clone(),
                demand_unit: self.demand_unit,
                max_utilisation: self.max_utilisation,
                production: history.production.clone(),
            })),
            (None, Some(machines)) => Supply::Nodes(NodeChoice::Catalog(machines)),
            (None, None) if self.node.is_empty() => Supply::Capacity(question.prices.clone()),
            (None, None) => Supply::Nodes(NodeChoice::Shape(self.node.clone(), question.prices.clone())),
        };
        let serves = self.serves.as_deref().map(canonical_name);
        let rate_input = self.rate_input.as_deref().map(canonical_name);
        let ignores_fit =
            model.as_ref().is_some_and(|model| question.ignores_fit(&**model, rate_input.as_deref()));
        let is_asked = |metric: &str| {
            question.asks_about(metric)
                || serves.as_ref().map_or(plan::is_throughput_name(metric), |name| name == metric)
        };
        let demand = &history.demand;
        let mut settings = self.settings((demand, &history.given), control);
        settings.forecast = self.calendar.add_to(settings.forecast, &self.common)?;
        let mut plan = control.stage(Stage::Planning, || {
            plan::plan(demand, &supply, &settings).map_err(|error| match (&error, &self.model) {
                (PlanError::Sizing(_), Some(source)) => source.blame(error),
                _ => error.into(),
            })
        })?;
        let is_used = |metric: &str| !ignores_fit && is_asked(metric);
        plan.warnings.extend(model.iter().flat_map(|model| model.warnings_about(is_used)));
        if let Some(jobs) = &history.jobs {
            let is_of_cpu =
                plan.form == Form::Capacity && demand.series.iter().all(|series| series.resource == "cpu");
            let cores =
                self.current.as_ref().and_then(|today| plan_queue::cores_of(today, &self.node, is_of_cpu));
            plan.queue = plan_queue::simulate(jobs, &self.node, cores, control)?.map(Box::new);
        }
        Ok(plan)
    }

    fn settings(
        &self,
        (demand, given): (&Demand, &Arc<[GivenForecast]>),
        control: &Control<'_>,
    ) -> PlanSettings {
        let whole = given.iter().map(GivenForecast::span).min();
        PlanSettings {
            horizon: self.horizon.map(Step::seconds).or(whole).unwrap_or(Step::DAY.seconds()),
            forecast: forecast::settings((self.method, None), demand, &self.common, control),
            risk: self.risk,
            cover: self.cover,
            policy: self.policy.clone(),
            current: self.current.clone(),
            // Many series run on the same machines only if those are what is planned.
            parts_share: self.source.by.is_some_and(|by| by != By::Partition)
                || (self.source.sum && self.plans_nodes()),
            replay: self.replay,
            replan_every: self.replan_every.map(Step::seconds),
            lead_time: self.lead_time,
            committed_prices: Prices(self.committed_prices.clone()),
            scenarios: self.scenarios.clone(),
            given: given.clone(),
        }
    }
}
