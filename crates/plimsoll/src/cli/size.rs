//! The flags that say what a size must achieve and which sizes are allowed.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plimsoll_core::sizing::{Axis, Existing, Price, Prices, Question, Setting, Shape, Strategy, Target};
use plimsoll_core::units::Choice;
use plimsoll_io::catalog::Selection;

use super::context::{Context, Outcome};
use super::model::ColumnArgs;
use super::values::choice;
use crate::render::{self, SizeForm, Usage};
use crate::tasks::{self, Catalog, ModelSource, SizeRequest};

/// Shared by `size`, `profile` and `plan`.
#[derive(Debug, Clone, Args)]
pub(super) struct QuestionArgs {
    /// What a size must achieve, such as 'ops_per_s>=5000' or 'p99_ms<=20'; repeatable
    #[arg(long = "target", value_name = "METRIC>=VALUE")]
    pub(super) targets: Vec<Target>,
    /// The allowed values of an input, as LOW:HIGH[:STEP] or a list, such as memory=128Mi:2Gi; repeatable
    #[arg(long, value_name = "NAME=VALUES")]
    pub(super) vary: Vec<Axis>,
    /// An input that you cannot choose, such as iops=1200; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    pub(super) given: Vec<Setting>,
    /// The price of one unit for an hour, such as cpu=0.03; repeatable [default: core-hours, with 8 GiB counted as one core]
    #[arg(long = "price", value_name = "NAME=PRICE")]
    pub(super) prices: Vec<Price>,
    /// The least accepted chance that the typical run meets every target [default: 0.9]
    #[arg(long, value_name = "CHANCE", value_parser = plimsoll_core::units::parse_share)]
    pub(super) confidence: Option<f64>,
}

impl From<QuestionArgs> for Question {
    fn from(QuestionArgs { targets, vary, given, prices, confidence }: QuestionArgs) -> Self {
        let usual = Self::default();
        let confidence = confidence.unwrap_or(usual.confidence);
        Self { targets, vary, given, prices: Prices(prices), confidence, ..usual }
    }
}

/// Shared by `size` and `plan`.
#[derive(Args)]
pub(super) struct CatalogArgs {
    /// Choose among the machine types in this price list
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// The catalogue's column of prices [default: the on-demand price of the whole machine]
    #[arg(long, value_name = "NAME")]
    price_column: Option<String>,
    /// Allow only these types, by name, family or pattern, such as n2,'*-highmem-*'
    #[arg(long = "machine", value_name = "NAMES", value_delimiter = ',')]
    machines: Vec<String>,
    /// The region whose prices to use, where the catalogue has several
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
}

impl From<CatalogArgs> for Catalog {
    fn from(CatalogArgs { catalog, price_column, machines, region }: CatalogArgs) -> Self {
        Self { path: catalog, selection: Selection { price_column, machines, region } }
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  plimsoll size runs.csv --target 'ops_per_s>=5000' --target 'p99_ms<=80' --given iops=1200"
)]
pub(super) struct SizeArgs {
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
    #[arg(long, default_value = Question::default().strategy.name(), value_parser = choice::<Strategy>())]
    strategy: Strategy,
    /// Print the size in another tool's form
    #[arg(long, value_name = "FORM", conflicts_with = "json", value_parser = choice::<SizeForm>())]
    emit: Option<SizeForm>,
    /// With --emit, also limit CPU to the request
    #[arg(long, requires = "emit")]
    cpu_limit: bool,
    #[command(flatten)]
    columns: ColumnArgs,
}

impl SizeArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { model, question, catalog, current, hardware, strategy, emit, cpu_limit, columns } = self;
        let request = SizeRequest {
            model: ModelSource::File(model),
            question: Question { current, hardware, strategy, ..question.into() },
            catalog: catalog.into(),
            columns: columns.into(),
            common: context.common.clone(),
        };
        let mut sizing = context.answer(tasks::size, &request)?;
        match (emit, &sizing.allocation) {
            (Some(form), Some(allocation)) => {
                let whole = allocation.clone().into_iter().chain(sizing.given.clone()).collect();
                let text = form.write(Shape::of(&whole).map_err(Usage)?, cpu_limit);
                sizing.warnings.extend(render::left_out(&sizing, form));
                sizing.warnings.extend(render::whole_machine(&sizing, form));
                context.emit(&text, &sizing)?;
            }
            // What is piped into another tool must not be prose.
            (Some(_), None) => context.explain(&sizing)?,
            (None, _) => drop(context.save_and_show(&sizing)?),
        }
        Ok(Outcome::of(sizing.allocation.is_some()))
    }
}
