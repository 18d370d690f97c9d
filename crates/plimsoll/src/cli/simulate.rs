//! The flags of `simulate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plimsoll_core::queue::{Growth, SizeSpec, WaitTarget};
use plimsoll_core::sizing::{Price, Setting};
use plimsoll_core::units::parse_fraction;

use super::context::{Context, Outcome};
use super::source::ReadingArgs;
use crate::tasks::{self, SimulateRequest};

const TODAY: &str = "Today's cluster";
const WHAT_IF: &str = "What if";

#[derive(Args)]
#[command(after_help = "\
A SIZE has cpu, memory, gpu or nodes, as in cpu=1024,memory=4Ti,nodes=16. Put PARTITION: before it for one
partition, and join partitions that share nodes with +. More nodes or cores bring the rest along in proportion.

Examples:
  plimsoll simulate examples/synthetic-cluster-jobs.csv
  plimsoll simulate jobs.sacct --current cpu=4096,nodes=64 --capacity nodes=+8 --capacity nodes=+16 --growth 20%
  plimsoll simulate jobs.sacct --current short+long:cpu=4096 --current gpu:gpu=32,nodes=8 --capacity gpu:nodes=+2
  plimsoll simulate jobs.sacct --target 'wait_p90<=4h' --price cpu=0.02")]
pub(super) struct SimulateArgs {
    /// A job log with the time of each job's submission, start and end
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// What is installed; repeat it for partitions [default: as the log says, or the most that jobs held at once]
    #[arg(long, value_name = "SIZE", help_heading = TODAY)]
    current: Vec<SizeSpec>,
    /// What one node has, such as cpu=64,memory=256Gi
    #[arg(long, value_name = "AMOUNTS", value_delimiter = ',', help_heading = TODAY)]
    node: Vec<Setting>,
    /// The price of one unit for an hour, such as nodes=2.5 or cpu=0.03 (repeatable)
    #[arg(long = "price", value_name = "NAME=PRICE", help_heading = TODAY)]
    prices: Vec<Price>,
    /// A size to try, or a change such as nodes=+8 or -10% (repeatable) [default: today's, and up to 50% more]
    #[arg(long = "capacity", value_name = "SIZE", allow_hyphen_values = true, help_heading = WHAT_IF)]
    capacities: Vec<SizeSpec>,
    /// Find the least size that meets this, such as 'wait_p90<=4h', 'wait_mean<=30m' or 'slowdown<=3' (repeatable)
    #[arg(long = "target", value_name = "TARGET", help_heading = WHAT_IF)]
    targets: Vec<WaitTarget>,
    /// More or less work: 20% from everyone, or U2=50% from one user cluster or user (repeatable)
    #[arg(long, value_name = "[WHO=]PERCENT", allow_hyphen_values = true, help_heading = WHAT_IF)]
    growth: Vec<Growth>,
    /// Tighten each time limit to the job's run plus this share, such as 20%
    #[arg(long, value_name = "SHARE", value_parser = parse_fraction, help_heading = WHAT_IF)]
    time_margin: Option<f64>,
    /// Tighten each memory request to the job's use plus this share
    #[arg(long, value_name = "SHARE", value_parser = parse_fraction, help_heading = WHAT_IF)]
    memory_margin: Option<f64>,
    /// Number of user clusters, which are those of `users` [default: chosen]
    #[arg(long, value_name = "K", help_heading = WHAT_IF)]
    clusters: Option<usize>,
    #[command(flatten)]
    reading: ReadingArgs,
}

impl SimulateArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let request = SimulateRequest {
            logs: self.logs,
            current: self.current,
            node: self.node,
            capacities: self.capacities,
            targets: self.targets,
            growth: self.growth,
            time_margin: self.time_margin,
            memory_margin: self.memory_margin,
            prices: self.prices,
            clusters: self.clusters,
            curve: context.report.is_some(),
            reading: self.reading.into(),
            common: context.common.clone(),
        };
        let simulation = context.answer(tasks::simulate, &request)?;
        context.save_and_show(&simulation)?;
        Ok(Outcome::of(simulation.target.is_none_or(|target| target.capacity.is_some())))
    }
}
