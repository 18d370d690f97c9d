//! The command line: flags become a request, and its result is shown.

mod advice;
#[cfg(feature = "cluster")]
mod apply;
mod context;
mod demand;
pub mod embedded;
mod fleet;
mod forecast;
mod help;
mod model;
mod overwrite;
mod pack;
mod plan;
#[cfg(unix)]
mod profile;
mod prometheus;
mod rightsize;
#[cfg(feature = "serve")]
mod serve;
mod setup;
#[cfg(unix)]
mod signals;
mod simulate;
mod size;
mod source;
mod usage;
mod values;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use jiff::tz::TimeZone;
use plimsoll_core::units::parse_zone;
use plimsoll_io::address::hide_credentials;
use plimsoll_io::output::has_ending;
use plimsoll_io::table::{DateOrder, DecimalMark, TableOptions};

use self::context::{Capture, Context, Outcome};
use self::values::choice;
use crate::render::{self, Usage};
use crate::tasks::{self, Common};

const EVERY_COMMAND: &str = "Options of every command";
/// The commands that answer a question, and so have a report.
const WITH_REPORT: &[&str] = &[
    "pack",
    "rightsize",
    "profile",
    "fit",
    "predict",
    "drift",
    "evaluate",
    "size",
    "demand",
    "users",
    "forecast",
    "backtest",
    "plan",
    "usage",
    "simulate",
];
/// Flags with which such a command does something else.
const WITHOUT_REPORT: [&str; 2] = ["dry_run", "restore"];

/// How big must this workload be, now and tomorrow?
#[derive(Parser)]
#[command(name = "plimsoll", version, max_term_width = 110)]
#[command(
    after_help = "Exit codes: 0 answered, 1 bad input or a failure, 2 bad usage, 3 no allowed size meets the target."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
struct Options {
    /// Print one JSON object instead of text
    #[arg(long, global = true, help_heading = EVERY_COMMAND)]
    json: bool,
    /// Save the command's product, replacing FILE only on success; profile adds to it
    #[arg(long, global = true, value_name = "FILE", help_heading = EVERY_COMMAND)]
    out: Option<PathBuf>,
    /// Also draw the answer, as one page that works offline
    #[arg(long, global = true, value_name = "FILE.html", value_parser = parse_report, help_heading = EVERY_COMMAND)]
    #[arg(hide = !cfg!(feature = "report"))]
    report: Option<PathBuf>,
    /// Seed for everything random
    #[arg(long, global = true, default_value_t = Common::default().seed, help_heading = EVERY_COMMAND)]
    seed: u64,
    /// Threads to use, which changes no result [default: every core]
    #[arg(long, global = true, value_name = "N", help_heading = EVERY_COMMAND)]
    threads: Option<NonZeroU16>,
    /// Zone of daily cycles and of times that name none, such as Europe/Berlin [default: the source's own, else UTC]
    #[arg(long, global = true, value_name = "ZONE", value_parser = parse_zone, help_heading = EVERY_COMMAND)]
    timezone: Option<TimeZone>,
    /// Decimal mark, for a table in which 1,234 could be read both ways
    #[arg(long, global = true, value_name = "MARK", value_parser = choice::<DecimalMark>(), help_heading = EVERY_COMMAND)]
    decimal: Option<DecimalMark>,
    /// Order of dates, for a table in which 01/02/2024 could be read both ways
    #[arg(long, global = true, value_name = "ORDER", value_parser = choice::<DateOrder>(), help_heading = EVERY_COMMAND)]
    dates: Option<DateOrder>,
    /// Sheet to read, in a workbook with several
    #[arg(long, global = true, value_name = "NAME", help_heading = EVERY_COMMAND)]
    sheet: Option<String>,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one value per process")]
enum Command {
    #[cfg(unix)]
    #[command(flatten)]
    Profile(profile::Command),
    /// Learn how a workload performs from a table of runs
    Fit(model::FitArgs),
    /// Predict a workload's performance at given sizes, with intervals
    Predict(model::PredictArgs),
    /// Say whether a saved model still holds on new runs, and recalibrate it
    Drift(model::DriftArgs),
    /// Compare methods on a table of runs, and say where the model errs and whether more runs would help
    Evaluate(model::EvaluateArgs),
    /// Find the cheapest allocation that meets a target
    Size(size::SizeArgs),
    /// Show what a job log or a series says was held, step by step
    Demand(demand::DemandArgs),
    /// Find the kinds of user in a job log, and what each kind demands
    Users(demand::UsersArgs),
    /// Show who wastes what in a job log, charge each account, and suggest smaller requests
    Usage(usage::UsageArgs),
    /// Sum one shard of a large log, for `merge`
    Summarize(demand::SummarizeArgs),
    /// Combine the summaries of a log's shards into one, which every log command reads
    Merge(demand::MergeArgs),
    /// Forecast demand, with intervals and the forecast's own past error
    Forecast(forecast::ForecastArgs),
    /// Score forecasts on the past, beside the naive ones
    Backtest(forecast::BacktestArgs),
    /// Plan capacity, nodes or replicas at a stated risk
    Plan(plan::PlanArgs),
    /// Say what a batch cluster's waits would be with more or fewer nodes
    Simulate(simulate::SimulateArgs),
    /// Advise requests and limits for many containers or machines
    Rightsize(rightsize::RightsizeArgs),
    /// Find how few nodes a fleet needs, and how far they can be overcommitted
    Pack(pack::PackArgs),
    /// Replan on a schedule, and serve the plans as metrics for KEDA or an HPA
    #[cfg(feature = "serve")]
    Serve(serve::ServeArgs),
    #[command(flatten)]
    Setup(setup::Command),
}

impl Command {
    fn run(self, context: &Context) -> anyhow::Result<Outcome> {
        match self {
            #[cfg(unix)]
            Self::Profile(command) => command.run(context),
            Self::Fit(args) => args.run(context),
            Self::Predict(args) => args.run(context),
            Self::Drift(args) => args.run(context),
            Self::Evaluate(args) => args.run(context),
            Self::Size(args) => args.run(context),
            Self::Demand(args) => args.run(context),
            Self::Users(args) => args.run(context),
            Self::Usage(args) => args.run(context),
            Self::Summarize(args) => args.run(context),
            Self::Merge(args) => args.run(context),
            Self::Forecast(args) => args.run(context),
            Self::Backtest(args) => args.run(context),
            Self::Plan(args) => args.run(context),
            Self::Simulate(args) => args.run(context),
            Self::Rightsize(args) => args.run(context),
            Self::Pack(args) => args.run(context),
            #[cfg(feature = "serve")]
            Self::Serve(args) => args.run(context),
            Self::Setup(command) => command.run(context),
        }
    }
}

/// Refuses a bad name now, since the work before the report may take hours.
fn parse_report(name: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(name);
    if !cfg!(feature = "report") {
        Err("this build has no reports; install one with the feature `report`")
    } else if !["html", "htm"].iter().any(|ending| has_ending(&path, ending)) {
        // If the name is forgotten, the next word is probably an input, which must not be replaced.
        Err("the name must end in .html")
    } else if path.is_dir() {
        Err("that is a folder; name a file")
    } else if path.parent().is_some_and(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        Err("its folder does not exist; make the folder first")
    } else {
        Ok(path)
    }
}

/// What was asked for, as in `profile --dry-run`, if that has no report.
fn lacking_report(matches: &ArgMatches) -> Option<String> {
    let (name, flags) = matches.subcommand()?;
    if !WITH_REPORT.contains(&name) {
        return Some(name.to_owned());
    }
    let flag = WITHOUT_REPORT.iter().find(|flag| matches!(flags.try_get_one(flag), Ok(Some(true))))?;
    Some(format!("{name} --{}", flag.replace('_', "-")))
}

/// clap's message, without the credentials of any argument that it quotes.
fn without_secrets(error: &clap::Error, arguments: &[OsString]) -> String {
    let arguments: Vec<String> = arguments.iter().map(|word| word.display().to_string()).collect();
    hide_credentials(&error.to_string(), arguments.iter().map(String::as_str))
}

fn is_usage(error: &anyhow::Error) -> bool {
    error.is::<Usage>() || error.downcast_ref().is_some_and(tasks::Error::is_usage)
}

fn thread_pool(threads: NonZeroU16) -> rayon::ThreadPoolBuilder {
    const MAX_THREADS: usize = 1024;
    rayon::ThreadPoolBuilder::new().num_threads(usize::from(threads.get()).min(MAX_THREADS))
}

impl Options {
    fn context(self, capture: Option<Arc<Capture>>) -> Context {
        let Self { json, out, report, seed, timezone, decimal, dates, sheet, .. } = self;
        let common = Common { seed, tables: TableOptions { zone: timezone, decimal, dates, sheet } };
        Context { json, out, report, common, program: Cli::command(), capture }
    }
}

impl Cli {
    fn read(command: &mut clap::Command, arguments: &[OsString]) -> Result<Self, clap::Error> {
        let matches = command.try_get_matches_from_mut(arguments)?;
        let cli = Self::from_arg_matches(&matches).map_err(|error| error.format(command))?;
        let no_report = lacking_report(&matches).filter(|_| cli.options.report.is_some());
        let no_report = no_report.map(|asked| format!("{asked} has no report; drop --report"));
        match no_report.or_else(|| overwrite::refusal(&matches)) {
            Some(message) => Err(command.error(ErrorKind::ArgumentConflict, message)),
            None => Ok(cli),
        }
    }
}

/// Runs the command line, whose first argument is the program's name, and gives the exit code.
pub fn main(arguments: &[OsString]) -> u8 {
    let Cli { options, command } = match Cli::read(&mut help::grouped(Cli::command()), arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let shown = without_secrets(&error, arguments);
            let has_secret = error.use_stderr() && shown != error.to_string();
            let _ = if has_secret { write!(io::stderr(), "{shown}") } else { error.print() };
            return error.exit_code() as u8;
        }
    };
    let threads = options.threads;
    let context = options.context(None);
    let run = || {
        threads.map(|threads| thread_pool(threads).build_global()).transpose()?;
        #[cfg(unix)]
        match command {
            // These two catch signals themselves, and finish what they are writing.
            Command::Profile(_) => {}
            #[cfg(feature = "serve")]
            Command::Serve(_) => {}
            _ => signals::clean_up_before_ending()?,
        }
        command.run(&context)
    };
    match run() {
        Ok(Outcome::Answered) => 0,
        Ok(Outcome::NoSizeIsEnough) => 3,
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.is::<render::ClosedPipe>() => 0,
        Err(error) => {
            let message = context.with_flags(&format!("{error:#}"));
            let _ = writeln!(io::stderr(), "error: {}", render::printable(&message));
            if is_usage(&error) { 2 } else { 1 }
        }
    }
}
