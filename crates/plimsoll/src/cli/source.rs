//! The flags that name a source of demand and say how to read it.

use std::path::PathBuf;

use clap::Args;
use plimsoll_core::demand::Basis;
use plimsoll_core::series::StatedKind;
use plimsoll_core::units::{Choice, Step, parse_time};
use plimsoll_core::users::Method;
use plimsoll_io::logs::ColumnMap;

use super::prometheus::PrometheusArgs;
use super::values::choice;
use crate::tasks::{By, DemandSource, Format, Reading};

const HEADING: &str = "Reading the source";

/// The flags of every command that reads demand.
#[derive(Args)]
pub(super) struct SourceArgs {
    /// A job log (Google trace, SWF, sacct, job table), series, a summary, or the URL of Prometheus
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Length of a step; 1w, 1mo and 1q follow the calendar [default: a series' or summary's own; 1h for job logs; 5m for the Google trace and Prometheus]
    #[arg(long, value_name = "DURATION", help_heading = HEADING)]
    step: Option<Step>,
    /// Divide a log's demand, beside its total
    #[arg(long, value_name = "PARTS", value_parser = choice::<By>(), help_heading = HEADING)]
    by: Option<By>,
    /// What a log's demand means
    #[arg(long, default_value = Basis::default().name(), value_parser = choice::<Basis>(), help_heading = HEADING)]
    basis: Basis,
    /// Number of user clusters for --by cluster [default: chosen]
    #[arg(long, value_name = "K", help_heading = HEADING)]
    clusters: Option<usize>,
    /// How --by cluster finds its clusters [default: auto]
    #[arg(long, value_name = "METHOD", value_parser = choice::<Method>(), help_heading = HEADING)]
    cluster_method: Option<Method>,
    /// Keep only these resources, as in cpu,memory
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = HEADING)]
    resource: Vec<String>,
    /// Read only this column of a series (repeatable)
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    column: Vec<String>,
    /// Add a total of each resource to many series
    #[arg(long, help_heading = HEADING)]
    sum: bool,
    /// What a series is, or one resource's: level, memory (a shortage kills), rate, count (per step) or counter
    /// (repeatable) [default: recognised]
    #[arg(long, value_name = "[RESOURCE=]KIND", help_heading = HEADING)]
    kind: Vec<StatedKind>,
    #[command(flatten)]
    reading: ReadingArgs,
    #[command(flatten)]
    prometheus: PrometheusArgs,
}

/// The flags that every reader of files takes.
#[derive(Args)]
pub(super) struct ReadingArgs {
    /// Ignore what is before this time (Unix seconds, RFC 3339, or a date in UTC)
    #[arg(long, value_name = "TIME", value_parser = parse_time, help_heading = HEADING)]
    from: Option<i64>,
    /// Read the source as it stood at this time
    #[arg(long, value_name = "TIME", value_parser = parse_time, help_heading = HEADING)]
    now: Option<i64>,
    /// Format of the files [default: recognised from their content]
    #[arg(long, value_parser = choice::<Format>(), help_heading = HEADING)]
    format: Option<Format>,
    /// Say what a table's column means, as in cpus=procs, memory_gib=mem or time=when (repeatable)
    #[arg(long, value_name = "ROLE=COLUMN", help_heading = HEADING)]
    map: Vec<ColumnMap>,
}

impl From<ReadingArgs> for Reading {
    fn from(ReadingArgs { from, now, format, map }: ReadingArgs) -> Self {
        Self { from, now, format, map }
    }
}

impl From<SourceArgs> for DemandSource {
    fn from(args: SourceArgs) -> Self {
        let SourceArgs { step, by, basis, clusters, cluster_method, sum, .. } = args;
        Self {
            step,
            by,
            basis,
            clusters,
            cluster_method,
            sum,
            paths: args.sources,
            series: None,
            resources: args.resource,
            columns: args.column,
            kinds: args.kind,
            reading: args.reading.into(),
            prometheus: args.prometheus.into(),
        }
    }
}
