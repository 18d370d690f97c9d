//! The flags of `plan`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use plimsoll_core::plan::{Cover, CurrentSupply, DemandUnit, Policy, Scenario, Spare};
use plimsoll_core::sizing::{Price, Setting};
use plimsoll_core::units::{Choice, Quantity, Step, parse_duration, parse_fraction, parse_share};
use plimsoll_io::output::{has_ending, write_atomically};

use super::context::{Context, Outcome};
use super::forecast::AheadArgs;
use super::model::ColumnArgs;
use super::size::{CatalogArgs, QuestionArgs};
use super::source::SourceArgs;
use super::values::choice;
use crate::render::{PlanForm, Usage};
use crate::tasks::{self, Control, ModelSource, PlanRequest, Pods, Production};

const SUPPLY: &str = "Nodes and replicas";
const BUYING: &str = "Running out and buying";
const POLICY: &str = "Following demand";

#[derive(Args)]
#[command(after_help = "Examples:\n  \
        plimsoll plan usage.csv --horizon 24h --risk 0.05 --replay\n  \
        plimsoll plan disk.csv --horizon 365d --current 40Ti --lead-time 90d --scenario growth=20%\n  \
        plimsoll plan jobs.txt --node cpu=64,memory=256Gi --price nodes=2.5\n  \
        plimsoll plan requests.csv --model runs.csv --target 'p99_ms<=20' --price cpu=0.03 --price memory_gib=0.004")]
#[command(mut_arg("horizon", |arg| arg.help("How far ahead to plan [default: 24h, or all of a forecast that is the source]")))]
pub(super) struct PlanArgs {
    /// Print the plan in a form that can be applied
    #[arg(long, value_name = "FORM", conflicts_with = "json", value_parser = choice::<PlanForm>())]
    emit: Option<PlanForm>,
    /// With --emit kubernetes, also limit CPU to the request
    #[arg(long, requires = "emit")]
    cpu_limit: bool,
    /// With --emit kubernetes for a namespace, let a pod's QoS class change
    #[arg(long, requires_all = ["emit", "namespace"])]
    change_qos: bool,
    #[command(flatten)]
    ahead: AheadArgs,
    /// The share of steps in which demand may exceed capacity; for memory, the chance that it does so in the horizon
    #[arg(long, default_value_t = PlanRequest::default().risk, value_name = "SHARE", value_parser = parse_share)]
    risk: f64,
    /// What to cover in each step, where the source shows both
    #[arg(long, default_value = PlanRequest::default().cover.name(), value_parser = choice::<Cover>())]
    cover: Cover,
    /// What is provided today, to state the saving and when it runs out: 12, or count=12,cpu=1,memory=1Gi for replicas of another size
    #[arg(long, value_name = "AMOUNT")]
    current: Option<CurrentSupply>,
    /// Also run the policy over the history, beside a fixed peak size, a reactive autoscaler, VPA and KRR
    #[arg(long)]
    replay: bool,
    /// In the replay, the time between plans [default: the horizon]
    #[arg(long, value_name = "DURATION")]
    replan_every: Option<Step>,

    /// Where the source is a forecast with a lower and an upper end, the chance that demand lies between them
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    forecast_level: Option<f64>,

    /// Time from ordering capacity to having it; gives the date to order by, and each quarter's order
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = BUYING)]
    lead_time: Option<i64>,
    /// The hourly price of what is paid for throughout the horizon, as in nodes=1.5; gives how much to commit to (repeatable)
    #[arg(long, value_name = "NAME=PRICE", help_heading = BUYING)]
    committed_price: Vec<Price>,
    /// Also plan for extra growth a year, as in growth=20%, or for more demand, as in name=acme,add=200,from=2027-03-01 (repeatable)
    #[arg(long, value_name = "CHANGES", help_heading = BUYING)]
    scenario: Vec<Scenario>,

    /// Provide one amount for the whole horizon
    #[arg(long, help_heading = POLICY)]
    constant: bool,
    /// Time from asking for capacity to having it
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = POLICY)]
    startup: Option<i64>,
    /// Keep capacity this long after it was last needed, against flapping
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = POLICY)]
    hold: Option<i64>,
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
    #[arg(long, value_name = "AMOUNTS", value_delimiter = ',', help_heading = SUPPLY)]
    node: Vec<Setting>,
    /// Plan replicas of the workload in this saved model or table of runs
    #[arg(long, value_name = "MODEL|RUNS", help_heading = SUPPLY)]
    model: Option<PathBuf>,
    /// The throughput that meets the demand [default: the only metric that ends in _per_s]
    #[arg(long, value_name = "METRIC", help_heading = SUPPLY)]
    serves: Option<String>,
    /// The input that is the load offered to a replica [default: one named like rate or rps]
    #[arg(long, value_name = "INPUT", help_heading = SUPPLY)]
    rate_input: Option<String>,
    /// Whether the demand is a rate or a count [default: as its name says, such as _per_min, or else per-second]
    #[arg(long, value_name = "UNIT", value_parser = choice::<DemandUnit>(), help_heading = SUPPLY)]
    demand_unit: Option<DemandUnit>,
    /// The share of its throughput that a replica may be asked for
    #[arg(long, value_name = "SHARE", value_parser = parse_fraction, help_heading = SUPPLY)]
    max_utilisation: Option<f64>,
    /// PromQL for the latency that --target bounds, in seconds; if it has risen, a replica is credited with less
    #[arg(long, value_name = "PROMQL", help_heading = SUPPLY)]
    latency_query: Option<String>,
    /// PromQL for the load on one replica, to go with --latency-query
    #[arg(long, value_name = "PROMQL", help_heading = SUPPLY)]
    load_query: Option<String>,
    #[command(flatten, next_help_heading = SUPPLY)]
    question: QuestionArgs,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    columns: ColumnArgs,
    #[command(flatten, next_help_heading = None::<&str>)]
    source: SourceArgs,
}

impl PlanArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self {
            emit,
            cpu_limit,
            risk,
            cover,
            current,
            replay,
            replan_every,
            spare,
            least,
            most,
            node,
            ..
        } = self;
        let for_kubernetes = emit == Some(PlanForm::Kubernetes);
        // A container's request cannot follow demand, though a count of replicas can.
        let constant = self.constant || (for_kubernetes && self.model.is_none());
        let (startup, hold) = (self.startup.unwrap_or_default(), self.hold.unwrap_or_default());
        let request = PlanRequest {
            risk,
            cover,
            current,
            replay,
            replan_every,
            node,
            source: self.source.into(),
            horizon: self.ahead.horizon,
            lead_time: self.lead_time,
            committed_prices: self.committed_price,
            scenarios: self.scenario,
            forecast_level: self.forecast_level,
            method: self.ahead.method,
            calendar: self.ahead.calendar.into(),
            policy: Policy { constant, spare, startup, hold, least, most },
            catalog: self.catalog.into(),
            model: self.model.map(ModelSource::File),
            question: self.question.into(),
            production: Production { load_query: self.load_query, latency_query: self.latency_query },
            serves: self.serves,
            rate_input: self.rate_input,
            demand_unit: self.demand_unit,
            max_utilisation: self.max_utilisation,
            columns: self.columns.into(),
            common: context.common.clone(),
        };
        if for_kubernetes && request.source.prometheus.pods == Some(Pods::Sum) {
            bail!(Usage(
                "a request is for one pod, so --emit kubernetes cannot go with --pods sum".to_owned()
            ));
        }
        if cpu_limit && !for_kubernetes {
            bail!(Usage("--cpu-limit is for --emit kubernetes".to_owned()));
        }
        if for_kubernetes && request.sizes_containers() {
            let advise =
                |control: &Control<'_>| request.advise_containers(cpu_limit, self.change_qos, control);
            let mut advice = context.run(advise)?;
            let patches = plimsoll_kube::advice_patches(&advice);
            advice.warnings.extend(patches.warnings);
            let yaml = if patches.yaml.is_empty() { "# No change is advised.\n" } else { &patches.yaml };
            context.emit(yaml, &context.worded(advice))?;
            return Ok(Outcome::Answered);
        }
        let plan = context.answer(tasks::plan, &request)?;
        match emit {
            Some(form) if plan.enough => context.emit(&form.write(&plan, cpu_limit)?, &plan)?,
            Some(_) => context.explain(&plan)?,
            None => match context.out.as_ref().filter(|path| has_ending(path, "csv")) {
                Some(path) => {
                    let table = PlanForm::Csv.write(&plan, false)?;
                    write_atomically(path, |out| out.write_all(table.as_bytes()))?;
                    context.show(&plan)?;
                }
                None => drop(context.save_and_show(&plan)?),
            },
        }
        Ok(Outcome::of(plan.enough))
    }
}
