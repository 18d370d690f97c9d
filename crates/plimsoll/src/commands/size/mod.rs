//! `size`: the cheapest allocation that meets a target.

mod args;
mod emit;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use plimsoll_core::Warning;
use plimsoll_core::sizing::{Existing, Question, Shape, Sizing, SizingError, Strategy, show_allocation};
use plimsoll_core::units::Resource;

pub(crate) use args::{CatalogArgs, QuestionArgs};
pub(crate) use emit::Form;
pub(crate) use text::{describe_closest, show_size};

use super::model::ModelArgs;
use crate::context::{Context, Outcome, Usage};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Find the cheapest allocation that meets a target
    #[command(
        after_help = "Example:\n  plimsoll size runs.csv --target 'ops_per_s>=5000' --target 'p99_ms<=80' --given iops=1200"
    )]
    Size(SizeArgs),
}

#[derive(Args)]
pub(crate) struct SizeArgs {
    /// A model saved by fit, or a table of runs
    #[arg(value_name = "MODEL|RUNS")]
    model: PathBuf,
    #[command(flatten)]
    question: QuestionArgs,
    #[command(flatten)]
    catalog: CatalogArgs,
    /// What runs today, to state the saving: cpu=2,memory=4Gi, or a type in the catalogue
    #[arg(long, value_name = "SIZE")]
    current: Option<Existing>,
    /// What the size will run on: one kind among those of the runs, or another, which draws a warning
    #[arg(long, value_name = "NAME")]
    hardware: Option<String>,
    /// How to pick among the sizes
    #[arg(long, default_value = "cheapest")]
    strategy: StrategyName,
    /// Print the size in another tool's form
    #[arg(long, value_name = "FORM", conflicts_with = "json")]
    emit: Option<Form>,
    /// With --emit, also limit CPU to the request
    #[arg(long, requires = "emit")]
    cpu_limit: bool,
    #[command(flatten)]
    table: ModelArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum StrategyName {
    /// The cheapest size that is sure enough
    Cheapest,
    /// Kundu et al.: aim 10% past the target, and bisect CPU and then memory
    Paper,
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let Self::Size(args) = self;
        let question = Question {
            catalog: args.catalog.read(&context.tables)?,
            current: args.current,
            hardware: args.hardware,
            strategy: match args.strategy {
                StrategyName::Cheapest => Strategy::Cheapest,
                StrategyName::Paper => Strategy::Paper,
            },
            ..args.question.question()
        };
        let model = args.table.load_for(
            question.hardware.as_deref(),
            &args.model,
            &args.question.metrics(),
            context,
        )?;
        let mut sizing = question.answer(&model).map_err(|error| explain(&args.model, error))?;
        sizing.warnings.extend(model.warnings_about(|metric| question.asks_about(metric)));
        match (args.emit, &sizing.allocation) {
            (Some(form), Some(allocation)) => {
                let whole = allocation.clone().into_iter().chain(sizing.given.clone()).collect();
                let text = form.write(Shape::of(&whole).map_err(Usage)?, args.cpu_limit);
                sizing.warnings.extend(left_out(&sizing, form));
                sizing.warnings.extend(whole_machine(&sizing, form));
                context.emit(&text, &sizing)?;
            }
            // What is piped into another tool must not be prose.
            (Some(_), None) => context.explain(&sizing)?,
            (None, _) => drop(context.save_and_show(&sizing)?),
        }
        Ok(if sizing.allocation.is_some() { Outcome::Answered } else { Outcome::NoSizeIsEnough })
    }
}

fn explain(model: &std::path::Path, error: SizingError) -> anyhow::Error {
    let message = format!("{}: {error}", model.display());
    if error.is_usage() { Usage(message).into() } else { anyhow::anyhow!(message) }
}

/// The parts of the answer that the emitted form does not hold.
fn left_out(sizing: &Sizing, form: Form) -> Option<Warning> {
    let mut rest = sizing.allocation.clone()?;
    rest.retain(|name, _| match Resource::of_name(name) {
        Some(Resource::Cpu | Resource::Memory | Resource::Gpu) => false,
        Some(Resource::Nodes) => !matches!(form, Form::Slurm),
        _ => true,
    });
    (!rest.is_empty()).then(|| {
        Warning::new(
            "not_emitted",
            format!("the size also needs {}; make sure that it is set", show_allocation(&rest)),
        )
    })
}

fn whole_machine(sizing: &Sizing, form: Form) -> Option<Warning> {
    let name = sizing.machine_type.as_ref().filter(|_| matches!(form, Form::Kubernetes))?;
    let message = format!(
        "this requests all of a {name}, of which Kubernetes keeps some back; size the pod without --catalog"
    );
    Some(Warning::new("whole_machine", message))
}
