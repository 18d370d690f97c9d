//! The flags of a plan, and the steps from them to one.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args, ValueEnum};
use plimsoll_core::demand::{Basis, Purpose, TOTAL};
use plimsoll_core::plan::{
    self, Cover, DemandUnit, NodeChoice, Plan, PlanError, PlanSettings, PlanWarning, Policy, ReplicaChoice,
    Spare, Supply, Today,
};
use plimsoll_core::series::Demand;
use plimsoll_core::sizing::{Prices, Question, Setting};
use plimsoll_core::units::{Quantity, Step, parse_duration, parse_share};
use plimsoll_io::table::TableReader;
use plimsoll_io::{Input, measurements};

use crate::commands::demand::SourceArgs;
use crate::commands::forecast::ForecastArgs;
use crate::commands::model::ModelArgs;
use crate::commands::size::{CatalogArgs, QuestionArgs};
use crate::context::{Context, Usage};

const SUPPLY: &str = "Nodes and replicas";
const POLICY: &str = "Following demand";

/// Everything that decides a plan. `serve` reads the same flags from its file.
#[derive(Debug, Clone, Args)]
#[command(group(ArgGroup::new("for_replicas").multiple(true).requires("model")
    .args(["targets", "vary", "given", "confidence", "serves", "rate_input", "demand_unit", "max_utilisation", "metrics", "inputs"])))]
#[command(mut_arg("horizon", |arg| arg.help("How far ahead to plan [default: 24h]")))]
pub(crate) struct PlanArgs {
    #[command(flatten)]
    forecast: ForecastArgs,
    /// The share of steps in which demand may exceed capacity; for memory, the chance that it does so in the horizon
    #[arg(long, default_value = "0.05", value_name = "SHARE", value_parser = parse_share)]
    risk: f64,
    /// What to cover in each step, where the source shows both
    #[arg(long, default_value = "peak")]
    cover: CoverName,
    /// What is provided today, to state the saving: 12, or count=12,cpu=1,memory=1Gi for replicas of another size
    #[arg(long, value_name = "AMOUNT")]
    current: Option<Today>,
    /// Also run the policy over the history, beside a fixed peak size, a reactive autoscaler, VPA and KRR
    #[arg(long)]
    replay: bool,
    /// In the replay, the time between plans [default: the horizon]
    #[arg(long, value_name = "DURATION", requires = "replay")]
    replan_every: Option<Step>,

    /// Provide one amount for the whole horizon
    #[arg(long, help_heading = POLICY)]
    pub(super) constant: bool,
    /// Time from asking for capacity to having it
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = POLICY)]
    startup: Option<i64>,
    /// Keep capacity this long after it was last needed, against flapping
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = POLICY)]
    pub(crate) hold: Option<i64>,
    /// Capacity beyond the need: an amount such as 2, or a share such as 10%
    #[arg(long, value_name = "AMOUNT", help_heading = POLICY)]
    spare: Option<Spare>,
    /// The least count, or capacity
    #[arg(long, value_name = "AMOUNT", help_heading = POLICY)]
    least: Option<Quantity>,
    /// The greatest count, or capacity
    #[arg(long, value_name = "AMOUNT", help_heading = POLICY)]
    most: Option<Quantity>,

    /// Plan nodes of this shape, such as cpu=32,memory=128Gi; price one with --price nodes=PRICE
    #[arg(long, value_name = "AMOUNTS", value_delimiter = ',', conflicts_with_all = ["model", "catalog"], help_heading = SUPPLY)]
    node: Vec<Setting>,
    /// Plan replicas of the workload in this saved model or table of runs
    #[arg(long, value_name = "MODEL|RUNS", help_heading = SUPPLY)]
    pub(crate) model: Option<PathBuf>,
    /// The throughput that meets the demand [default: the only metric that ends in _per_s]
    #[arg(long, value_name = "METRIC", help_heading = SUPPLY)]
    serves: Option<String>,
    /// The input that is the load offered to a replica [default: one named like rate or rps]
    #[arg(long, value_name = "INPUT", help_heading = SUPPLY)]
    rate_input: Option<String>,
    /// Whether the demand is a rate or a count [default: as its name says, such as _per_min, or else per-second]
    #[arg(long, value_name = "UNIT", help_heading = SUPPLY)]
    demand_unit: Option<DemandUnitName>,
    /// The share of its throughput that a replica may be asked for
    #[arg(long, value_name = "SHARE", value_parser = parse_utilisation, help_heading = SUPPLY)]
    max_utilisation: Option<f64>,
    #[command(flatten, next_help_heading = SUPPLY)]
    question: QuestionArgs,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    table: ModelArgs,
    #[command(flatten, next_help_heading = None::<&str>)]
    pub(crate) source: SourceArgs,
}

/// What a plan is made from.
pub(crate) struct History {
    pub(crate) demand: Demand,
    /// Where jobs waited: the demand with them included.
    needed: Option<Demand>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum CoverName {
    Peak,
    Mean,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum DemandUnitName {
    PerSecond,
    PerStep,
}

fn parse_utilisation(text: &str) -> Result<f64, plimsoll_core::units::ParseError> {
    if ["1", "1.0", "100%"].contains(&text) { Ok(1.0) } else { parse_share(text) }
}

impl PlanArgs {
    fn plans_nodes(&self) -> bool {
        self.model.is_none() && (!self.node.is_empty() || self.catalog.catalog.is_some())
    }

    /// Reads the source.
    pub(crate) fn read(&self, context: &Context) -> Result<History> {
        let flags = if self.plans_nodes() { self.source.for_nodes()? } else { self.source.clone() };
        let flags =
            if matches!(self.demand_unit, Some(DemandUnitName::PerStep)) { flags.of_counts() } else { flags };
        let source = context.working("Reading", || flags.read(context, Purpose::LookAhead))?;
        let mut demand = source.demand(flags.basis)?;
        if self.plans_nodes() && flags.prometheus.sums_pods() {
            demand.series.retain(|series| series.name == TOTAL);
        }
        let hides_waiting = flags.basis == Basis::Allocated && source.is_log();
        // A log that does not record waiting has no such basis.
        let needed = hides_waiting.then(|| source.demand(Basis::Needed).ok()).flatten();
        Ok(History { needed: needed.filter(|needed| plan::has_waiting(&demand, needed)), demand })
    }

    /// Plans for what was read.
    pub(crate) fn plan(&self, history: &History, context: &Context) -> Result<Plan> {
        let mut plan = self.plan_for(&history.demand, context)?;
        if let Some(needed) = &history.needed {
            plan.needed = Some(Box::new(Self { replay: false, ..self.clone() }.plan_for(needed, context)?));
            plan.warnings.push(PlanWarning::JobsWaited.into());
        }
        Ok(plan)
    }

    fn plan_for(&self, demand: &Demand, context: &Context) -> Result<Plan> {
        let question = Question { catalog: self.catalog.read(&context.tables)?, ..self.question.question() };
        let settings = self.settings(demand, context);
        let run = |supply: &Supply<'_>| {
            context
                .working("Planning", || plan::plan(demand, supply, &settings))
                .map_err(|error| self.explain(&error))
        };
        let Some(path) = &self.model else {
            let prices = Prices(self.question.prices.clone());
            return run(&match question.catalog {
                Some(machines) => Supply::Nodes(NodeChoice::Catalog(machines)),
                None if self.node.is_empty() => Supply::Capacity(prices),
                None => Supply::Nodes(NodeChoice::Shape(self.node.clone(), prices)),
            });
        };
        let model = self.table.load(
            path,
            &[self.question.metrics(), self.throughputs(path, context)?].concat(),
            context,
        )?;
        let mut plan = run(&Supply::Replicas(Box::new(ReplicaChoice {
            performance: &model,
            question,
            serves: self.serves.clone(),
            rate_input: self.rate_input.clone(),
            demand_unit: match self.demand_unit {
                Some(DemandUnitName::PerStep) => DemandUnit::PerStep,
                Some(DemandUnitName::PerSecond) => DemandUnit::PerSecond,
                None => DemandUnit::Recognised,
            },
            max_utilisation: self.max_utilisation,
        })))?;
        let serves = self.serves.as_deref().map(plimsoll_core::units::canonical_name);
        plan.warnings.extend(model.warnings_about(|metric| {
            self.question.metrics().iter().any(|asked| asked == metric)
                || serves.as_ref().map_or_else(|| plan::is_throughput_name(metric), |serves| serves == metric)
        }));
        Ok(plan)
    }

    /// The columns of a table of runs that may be what a replica serves, so that they are fitted as metrics.
    fn throughputs(&self, path: &std::path::Path, context: &Context) -> Result<Vec<String>> {
        // A pipe can be read only once, and there the table's own default holds.
        if self.serves.is_some() || !path.is_file() {
            return Ok(Vec::from_iter(self.serves.clone()));
        }
        let input = Input::open(path)?;
        if measurements::is_model(&input) {
            return Ok(Vec::new());
        }
        let table = TableReader::new(input, &context.tables)?;
        let offered = self.rate_input.as_deref().and_then(|name| table.find(name));
        let names = table
            .columns()
            .iter()
            .enumerate()
            .filter(|(index, _)| Some(*index) != offered)
            .map(|(_, column)| column.name.clone());
        Ok(names
            .filter(|name| plan::is_throughput_name(name) && !self.table.columns.inputs.contains(name))
            .collect())
    }

    fn settings(&self, demand: &Demand, context: &Context) -> PlanSettings {
        PlanSettings {
            horizon: self.forecast.horizon.unwrap_or(Step::DAY).seconds(),
            forecast: self.forecast.settings(demand, context),
            risk: self.risk,
            cover: match self.cover {
                CoverName::Peak => Cover::Peak,
                CoverName::Mean => Cover::Mean,
            },
            policy: Policy {
                constant: self.constant,
                spare: self.spare,
                startup: self.startup.unwrap_or(0),
                hold: self.hold.unwrap_or(0),
                least: self.least,
                most: self.most,
            },
            current: self.current.clone(),
            parts_share: self.source.parts_share(self.plans_nodes()),
            replay: self.replay,
            replan_every: self.replan_every.map(Step::seconds),
        }
    }

    fn explain(&self, error: &PlanError) -> anyhow::Error {
        let message = match (error, &self.model) {
            (PlanError::Sizing(_), Some(path)) => format!("{}: {error}", path.display()),
            _ => error.to_string(),
        };
        if error.is_usage() { Usage(message).into() } else { anyhow::anyhow!(message) }
    }
}
