//! The flags that name a source of demand and say how to read it.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use plimsoll_core::demand::{Basis, Grouping, LogFormat, Purpose, Window};
use plimsoll_core::series::{Demand, StatedKind};
use plimsoll_core::units::{Step, parse_time};
use plimsoll_core::users::{ClusterSettings, MAX_CLUSTERS, Method};
use plimsoll_io::logs::ColumnMap;
use plimsoll_io::source::{Division, Format, Source, SourceError, SourceOptions};

use crate::commands::prometheus::{PrometheusArgs, as_url};
use crate::context::{Context, Usage};

const HEADING: &str = "Reading the source";

/// The flags of every command that reads demand.
#[derive(Args, Debug, Clone)]
pub(crate) struct SourceArgs {
    /// A job log (Google trace, SWF, sacct, job table), series, a summary, or the URL of Prometheus
    #[arg(required = true, value_name = "SOURCE")]
    pub(crate) sources: Vec<PathBuf>,
    /// Length of a step [default: a series' or summary's own; 1h for job logs; 5m for the Google trace and Prometheus]
    #[arg(long, value_name = "DURATION", help_heading = HEADING)]
    pub(crate) step: Option<Step>,
    /// Divide a log's demand, beside its total
    #[arg(long, value_name = "PARTS", help_heading = HEADING)]
    pub(crate) by: Option<By>,
    /// What a log's demand means
    #[arg(long, default_value = "allocated", value_parser = one_of(&BASES), help_heading = HEADING)]
    pub(crate) basis: Basis,
    /// Number of user clusters for --by cluster [default: chosen]
    #[arg(long, value_name = "K", value_parser = cluster_count, help_heading = HEADING)]
    clusters: Option<usize>,
    /// How --by cluster finds its clusters [default: auto]
    #[arg(long, value_name = "METHOD", value_parser = one_of(&METHODS), help_heading = HEADING)]
    cluster_method: Option<Method>,
    #[arg(skip)]
    clusters_before: Option<i64>,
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
    #[arg(skip)]
    counts: bool,
    #[command(flatten)]
    pub(crate) reading: ReadingArgs,
    #[command(flatten)]
    pub(crate) prometheus: PrometheusArgs,
}

/// The flags that every reader of files takes.
#[derive(Args, Debug, Clone)]
pub(crate) struct ReadingArgs {
    /// Ignore what is before this time (Unix seconds or RFC 3339)
    #[arg(long, value_name = "TIME", value_parser = parse_time, help_heading = HEADING)]
    pub(crate) from: Option<i64>,
    /// Read the source as it stood at this time
    #[arg(long, value_name = "TIME", value_parser = parse_time, help_heading = HEADING)]
    pub(crate) now: Option<i64>,
    /// Format of the files [default: recognised from their content]
    #[arg(long, value_parser = one_of(&FORMATS), help_heading = HEADING)]
    format: Option<Format>,
    /// Say what a table's column means, as in cpus=procs, memory_gib=mem or time=when (repeatable)
    #[arg(long, value_name = "ROLE=COLUMN", help_heading = HEADING)]
    map: Vec<ColumnMap>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum By {
    User,
    Cluster,
    Account,
    Partition,
    /// For commands that divide a log by partition unasked, where it has several.
    #[value(skip)]
    AnyPartitions,
}

/// A flag's words, each with its meaning and its help.
type Choices<T> = [(&'static str, T, &'static str)];

const BASES: [(&str, Basis, &str); 3] = [
    ("allocated", Basis::Allocated, "What running work holds"),
    ("used", Basis::Used, "What running work uses"),
    ("needed", Basis::Needed, "What running and waiting work would hold together"),
];

pub(super) const METHODS: [(&str, Method, &str); 2] = [
    ("auto", Method::Auto, "Size, length, timing and use, in as many clusters as are stable"),
    ("thesis", Method::Thesis, "Kar's: submission rate, CPU and memory, with k from Pham's f(k)"),
];

const FORMATS: [(&str, Format, &str); 6] = [
    ("google", Format::Log(LogFormat::Google), "The Google 2011 trace"),
    ("swf", Format::Log(LogFormat::Swf), "The Standard Workload Format"),
    ("sacct", Format::Log(LogFormat::Sacct), "The output of sacct --parsable2"),
    ("jobs", Format::Log(LogFormat::Jobs), "A table with a row for each job"),
    ("series", Format::Series, "A table of readings over time"),
    ("summary", Format::Summary, "What summarize or merge saved"),
];

/// Parses the words for a type of the libraries, which do not know clap.
pub(super) fn one_of<T: Copy + Send + Sync>(
    choices: &'static Choices<T>,
) -> impl TypedValueParser<Value = T> {
    let words = choices.iter().map(|&(word, _, help)| PossibleValue::new(word).help(help));
    PossibleValuesParser::new(words).try_map(|word| {
        choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or("not a choice")
    })
}

pub(super) fn cluster_count(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|count| (1..=MAX_CLUSTERS).contains(count));
    count.ok_or_else(|| format!("write a whole number from 1 to {MAX_CLUSTERS}"))
}

/// Gives a fault in the flags its own exit code.
pub(super) fn classified(error: SourceError) -> anyhow::Error {
    match error {
        SourceError::Usage(message) => Usage(message).into(),
        other => other.into(),
    }
}

impl ReadingArgs {
    pub(super) fn options(&self, context: &Context) -> SourceOptions {
        SourceOptions {
            format: self.format,
            window: Window { from: self.from, now: self.now },
            maps: self.map.clone(),
            tables: context.tables.clone(),
            ..SourceOptions::default()
        }
    }
}

impl SourceArgs {
    /// The source's series, on the basis that the flags name.
    pub(crate) fn load(&self, context: &Context, purpose: Purpose) -> Result<Demand> {
        self.read(context, purpose)?.into_demand(self.basis).map_err(classified)
    }

    /// The series for looking ahead, with any clusters found in the log as it stood at `time`.
    pub(crate) fn load_with_clusters_before(&self, context: &Context, time: i64) -> Result<Demand> {
        Self { clusters_before: Some(time), ..self.clone() }.load(context, Purpose::LookAhead)
    }

    /// Reads the source once. When looking ahead, it then gives the series on any basis.
    pub(crate) fn read(&self, context: &Context, purpose: Purpose) -> Result<Source> {
        self.check()?;
        let source = self.read_all(context, purpose)?;
        let named: Vec<String> = self.kind.iter().filter_map(|stated| stated.resource.clone()).collect();
        if !named.is_empty() {
            let demand = source.demand(self.basis).map_err(classified)?;
            if let Some(name) =
                named.iter().find(|name| demand.series.iter().all(|one| one.resource != **name))
            {
                return Err(Usage(format!("--kind names {name}, which is no resource of this source")).into());
            }
        }
        Ok(source.only(&self.resource))
    }

    fn read_all(&self, context: &Context, purpose: Purpose) -> Result<Source> {
        if let Some(mut demand) =
            self.prometheus.read(&self.sources, self.step, self.reading.from, self.reading.now)?
        {
            let names_counter = demand.warnings.iter().any(|warning| warning.code == "counter_without_rate");
            demand.settle_kinds(&self.kind, names_counter);
            return Ok(Source::from(demand));
        }
        let method = self.cluster_method.unwrap_or_default();
        let by = self.by.map(|by| match by {
            By::User => Division::Label(Grouping::User),
            By::Account => Division::Label(Grouping::Account),
            By::Partition => Division::Label(Grouping::Partition),
            By::AnyPartitions => Division::AnyPartitions,
            By::Cluster => {
                Division::Cluster(ClusterSettings { method, clusters: self.clusters, seed: context.seed })
            }
        });
        let (step, basis, columns, sum) = (self.step, self.basis, self.column.clone(), self.sum);
        let options = SourceOptions {
            step,
            purpose,
            basis,
            by,
            columns,
            sum,
            kinds: self.kind.clone(),
            counts: self.counts,
            clusters_before: self.clusters_before,
            ..self.reading.options(context)
        };
        Source::read(&self.sources, &options).map_err(classified)
    }

    /// The same flags for series that are counts per step, where nothing shows them to be another kind.
    pub(crate) fn of_counts(mut self) -> Self {
        self.counts = true;
        self
    }

    /// The same flags for a plan of nodes: a log with several partitions is divided by them unless --by says
    /// otherwise, and a namespace's pods are added up.
    pub(crate) fn for_nodes(&self) -> Result<Self> {
        Ok(Self {
            by: self.by.or(Some(By::AnyPartitions)),
            prometheus: self.prometheus.for_nodes()?,
            ..self.clone()
        })
    }

    /// Whether a total's parts run on the same machines. Many series do only if those are what is planned.
    pub(crate) fn parts_share(&self, plans_nodes: bool) -> bool {
        matches!(self.by, Some(By::User | By::Cluster | By::Account)) || (self.sum && plans_nodes)
    }

    /// Refuses flags that do not go together. It reads and sends nothing.
    pub(crate) fn check(&self) -> Result<()> {
        if self.by != Some(By::Cluster) && (self.clusters.is_some() || self.cluster_method.is_some()) {
            return Err(Usage("--clusters and --cluster-method need --by cluster".to_owned()).into());
        }
        let for_logs = self.by.is_some_and(|by| by != By::AnyPartitions) || self.basis != Basis::Allocated;
        let for_tables = self.sum || !self.column.is_empty() || !self.reading.map.is_empty();
        if self.sources.iter().any(|source| as_url(source).is_some())
            && (for_logs || for_tables || self.reading.format.is_some())
        {
            let message = "--by, --basis, --column, --sum, --map and --format are for files; with Prometheus, say it in the query";
            return Err(Usage(message.to_owned()).into());
        }
        self.prometheus.request(&self.sources, self.step, self.reading.from, self.reading.now).map(drop)
    }
}
