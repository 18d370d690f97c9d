//! The flags of `usage`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plimsoll_core::accounting::{Power, UsageTable};
use plimsoll_core::queue::SizeSpec;
use plimsoll_core::sizing::{Price, Setting};
use plimsoll_core::units::{canonical_name, parse_duration, parse_share};
use plimsoll_io::output::has_ending;
use plimsoll_io::source::export;

use super::context::{Context, Outcome};
use super::source::ReadingArgs;
use super::values::choice;
use crate::render::Usage;
use crate::tasks::{self, UsageRequest};

const WAITS: &str = "What it would do to waits";

#[derive(Args)]
#[command(after_help = "\
--out saves the table that --table names: as Parquet if FILE's name ends so, else as CSV. A name that ends in .json \
gets the whole answer.

Examples:
  plimsoll usage examples/synthetic-cluster-jobs.csv --simulate
  plimsoll usage jobs.sacct --price cpu=0.02 --price gpu=1.5 --out charges.csv --report usage.html
  plimsoll usage jobs.sacct --table suggestions --out suggestions.csv")]
pub(super) struct UsageArgs {
    /// A job log (sacct, PBS, LSF, Grid Engine, SWF, job table)
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Price of an hour of cpu, memory_gib, gpu, node or Slurm's billing, or of a kwh (repeatable)
    /// [default: charges in billing-hours, else in core-hours]
    #[arg(long, value_name = "NAME=PRICE", value_parser = parse_price)]
    price: Vec<Price>,
    /// Watts of a cpu, gpu or node that a job holds, for jobs whose energy is not logged, or of an idle_node (repeatable)
    #[arg(long, value_name = "NAME=WATTS")]
    power: Vec<Power>,
    /// Chance that a suggested request kills a job that would have finished
    #[arg(long, default_value_t = UsageRequest::default().risk, value_parser = parse_share)]
    risk: f64,
    /// Number of user clusters [default: chosen]
    #[arg(long, value_name = "K")]
    clusters: Option<usize>,
    /// What --out saves [default: charges]
    #[arg(long, value_parser = choice::<UsageTable>())]
    table: Option<UsageTable>,
    /// Replay the log with the suggestions followed and, given --power idle_node=WATTS, with idle nodes switched off
    #[arg(long, help_heading = WAITS)]
    simulate: bool,
    /// What is installed, as for simulate: cpu=4096,nodes=64 (repeatable)
    #[arg(long, value_name = "SIZE", help_heading = WAITS)]
    current: Vec<SizeSpec>,
    /// What one node has, such as cpu=64,memory=256Gi
    #[arg(long, value_name = "AMOUNTS", value_delimiter = ',', help_heading = WAITS)]
    node: Vec<Setting>,
    /// How long a node is idle before it is switched off [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = WAITS)]
    idle_after: Option<i64>,
    /// How long it takes to start again [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = WAITS)]
    boot: Option<i64>,
    #[command(flatten)]
    reading: ReadingArgs,
}

impl UsageArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self {
            logs,
            price,
            power,
            risk,
            simulate,
            current,
            node,
            idle_after,
            boot,
            clusters,
            table,
            reading,
        } = self;
        if table.is_some() && context.out.as_deref().is_none_or(|path| has_ending(path, "json")) {
            return Err(Usage("--table needs --out with a table's name, such as table.csv".to_owned()).into());
        }
        let (reading, common) = (reading.into(), context.common.clone());
        let request = UsageRequest {
            logs,
            prices: price,
            power,
            risk,
            simulate,
            current,
            node,
            idle_after,
            boot,
            clusters,
            reading,
            common,
        };
        let report = context.answer(tasks::usage, &request)?;
        let table = table.unwrap_or(UsageTable::Charges);
        context.save_table_and_show(&report, |path| Ok(export::save_usage(path, &report, table)?))
    }
}

/// A bare `memory` stands for MiB, but the hours shown are of GiB, so a bill could be 1,024 times too high.
fn parse_price(text: &str) -> Result<Price, String> {
    let name = canonical_name(text.split_once('=').map_or(text, |(name, _)| name));
    if matches!(name.as_str(), "memory" | "mem") {
        return Err("name the unit of memory that is priced, as in memory_gib=0.005".to_owned());
    }
    text.parse::<Price>().map_err(|error| error.to_string())
}
