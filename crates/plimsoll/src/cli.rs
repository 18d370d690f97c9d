//! The flags that every command takes.

use std::io::{self, Write};
use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, ValueEnum};
use jiff::tz::TimeZone;
use plimsoll_io::address::hide_credentials;
use plimsoll_io::output::has_ending;
use plimsoll_io::table::{DateOrder, DecimalMark, TableOptions};

use crate::commands::Command;
use crate::context::{Context, parse_zone};
use crate::overwrite;

const EVERY_COMMAND: &str = "Options of every command";
/// The commands that answer a question, and so have a report.
const WITH_REPORT: [&str; 11] = [
    "profile", "fit", "predict", "drift", "evaluate", "size", "demand", "users", "forecast", "backtest",
    "plan",
];
/// Flags with which such a command does something else.
const WITHOUT_REPORT: [&str; 2] = ["dry_run", "restore"];

/// How big must this workload be, now and tomorrow?
#[derive(Parser)]
#[command(name = "plimsoll", version, max_term_width = 110)]
#[command(
    after_help = "Exit codes: 0 answered, 1 bad input or a failure, 2 bad usage, 3 no allowed size meets the target."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) options: Options,
}

#[derive(Args)]
pub(crate) struct Options {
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
    #[arg(long, global = true, default_value_t = 1, help_heading = EVERY_COMMAND)]
    seed: u64,
    /// Threads to use, which changes no result [default: every core]
    #[arg(long, global = true, value_name = "N", help_heading = EVERY_COMMAND)]
    threads: Option<NonZeroU16>,
    /// Zone of daily cycles and of times that name none, such as Europe/Berlin [default: UTC]
    #[arg(long, global = true, value_name = "ZONE", value_parser = parse_zone, help_heading = EVERY_COMMAND)]
    timezone: Option<TimeZone>,
    /// Decimal mark, for a table in which 1,234 could be read both ways
    #[arg(long, global = true, value_name = "MARK", help_heading = EVERY_COMMAND)]
    decimal: Option<Mark>,
    /// Order of dates, for a table in which 01/02/2024 could be read both ways
    #[arg(long, global = true, value_name = "ORDER", help_heading = EVERY_COMMAND)]
    dates: Option<Order>,
    /// Sheet to read, in a workbook with several
    #[arg(long, global = true, value_name = "NAME", help_heading = EVERY_COMMAND)]
    sheet: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mark {
    Point,
    Comma,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    DayFirst,
    MonthFirst,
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

/// Exits as clap does, but without the credentials of any argument that it quotes.
fn exit(error: &clap::Error) -> ! {
    let arguments: Vec<String> = std::env::args_os().map(|word| word.display().to_string()).collect();
    let message = error.to_string();
    let shown = hide_credentials(&message, arguments.iter().map(String::as_str));
    if shown == message || !error.use_stderr() {
        error.exit();
    }
    let _ = write!(io::stderr(), "{shown}");
    std::process::exit(error.exit_code())
}

impl Cli {
    /// Reads the process's arguments, or exits with what is wrong with them.
    pub(crate) fn read() -> Self {
        let mut command = Self::command();
        let matches =
            command.try_get_matches_from_mut(std::env::args_os()).unwrap_or_else(|error| exit(&error));
        let cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit());
        if let (Some(_), Some(asked)) = (&cli.options.report, lacking_report(&matches)) {
            command
                .error(ErrorKind::ArgumentConflict, format!("{asked} has no report; drop --report"))
                .exit();
        }
        if let Some(message) = overwrite::refusal(&matches) {
            command.error(ErrorKind::ArgumentConflict, message).exit();
        }
        cli
    }
}

impl Options {
    /// Starts the threads and resolves the flags.
    pub(crate) fn into_context(self) -> anyhow::Result<Context> {
        const MAX_THREADS: usize = 1024;
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new()
                .num_threads(usize::from(threads.get()).min(MAX_THREADS))
                .build_global()?;
        }
        let tables = TableOptions {
            zone: self.timezone,
            sheet: self.sheet,
            decimal: self.decimal.map(|mark| match mark {
                Mark::Point => DecimalMark::Point,
                Mark::Comma => DecimalMark::Comma,
            }),
            dates: self.dates.map(|order| match order {
                Order::DayFirst => DateOrder::DayFirst,
                Order::MonthFirst => DateOrder::MonthFirst,
            }),
        };
        Ok(Context { json: self.json, out: self.out, report: self.report, seed: self.seed, tables })
    }
}
