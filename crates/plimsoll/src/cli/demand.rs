//! The flags of `demand`, `users`, `summarize` and `merge`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plimsoll_core::units::{Choice, Step};
use plimsoll_core::users::Method;
use plimsoll_io::source::export;

use super::context::{Context, Outcome};
use super::source::{ReadingArgs, SourceArgs};
use super::values::choice;
use crate::tasks::{self, DemandRequest, MergeRequest, SummarizeRequest, UsersRequest};

#[derive(Args)]
#[command(after_help = "\
--out saves every step of every series: as Parquet or JSON if FILE's name ends so, else as CSV.

Examples:
  plimsoll demand jobs.sacct --step 1h --by user --out demand.csv
  plimsoll demand vms/ --column 'CPU usage [MHZ]' --sum")]
pub(super) struct DemandArgs {
    #[command(flatten)]
    source: SourceArgs,
}

impl DemandArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let request = DemandRequest { source: self.source.into(), common: context.common.clone() };
        let report = context.answer(tasks::demand, &request)?;
        let series = report.series.iter().map(|entry| &entry.series);
        context.save_table_and_show(&report, |path| Ok(export::save_demand(path, series)?))
    }
}

#[derive(Args)]
#[command(after_help = "\
--out saves each user's cluster and features: as Parquet or JSON if FILE's name ends so, else as CSV.

Examples:
  plimsoll users jobs.sacct --out users.csv
  plimsoll users google-2011/ --method thesis --clusters 6")]
pub(super) struct UsersArgs {
    /// A job log (Google trace, SWF, sacct, job table) or a summary of one
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Number of clusters [default: chosen]
    #[arg(long, value_name = "K")]
    clusters: Option<usize>,
    /// How users are compared
    #[arg(long, default_value = Method::default().name(), value_parser = choice::<Method>())]
    method: Method,
    #[command(flatten)]
    reading: ReadingArgs,
}

impl UsersArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { logs, clusters, method, reading } = self;
        let request =
            UsersRequest { logs, clusters, method, reading: reading.into(), common: context.common.clone() };
        let report = context.answer(tasks::users, &request)?;
        context.save_table_and_show(&report, |path| Ok(export::save_users(path, &report)?))
    }
}

#[derive(Args)]
#[command(after_help = "\
--out FILE is required.

Examples:
  plimsoll summarize task_events/part-00012-of-00500.csv.gz --step 5m --out 12.summary
  plimsoll summarize task_usage/part-00012-of-00500.csv.gz --jobs events.summary --out usage-12.summary")]
pub(super) struct SummarizeArgs {
    /// A piece of a job log: a file, or consecutive files
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<PathBuf>,
    /// The base step, of which every later --step, --from and --now is a multiple [default: 5m for the Google trace, else 1h]
    #[arg(long, value_name = "DURATION")]
    step: Option<Step>,
    /// This file's position among the log's shards, so that merge can find a gap. A trace's parts have theirs in their names
    #[arg(long, value_name = "N")]
    shard: Option<u32>,
    /// For the trace's task_usage: the merged summary of its task_events, which knows each job's user
    #[arg(long, value_name = "SUMMARY")]
    jobs: Option<PathBuf>,
    #[command(flatten)]
    reading: ReadingArgs,
}

#[derive(Args)]
#[command(after_help = "\
--out FILE is required.

Example:
  plimsoll merge summaries/ --out trace.summary && plimsoll demand trace.summary --step 1h")]
pub(super) struct MergeArgs {
    /// Summaries of consecutive shards in any order, or folders of them
    #[arg(required = true, value_name = "SUMMARY")]
    summaries: Vec<PathBuf>,
}

impl SummarizeArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { shards, step, shard, jobs, reading } = self;
        let (out, common) = (context.out.clone(), context.common.clone());
        let request = SummarizeRequest { shards, step, shard, jobs, reading: reading.into(), out, common };
        context.show(&context.answer(tasks::summarize, &request)?)
    }
}

impl MergeArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let request = MergeRequest { summaries: self.summaries, out: context.out.clone() };
        context.show(&context.answer(tasks::merge, &request)?)
    }
}
