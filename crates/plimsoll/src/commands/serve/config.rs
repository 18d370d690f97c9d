//! The TOML file of workloads. Its keys are `plan`'s flags, and `plan`'s own parser reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, anyhow, bail};
use clap::{CommandFactory, Parser};
use jiff::tz::TimeZone;
use plimsoll_core::units::Step;
use plimsoll_io::FileError;
use plimsoll_io::address::{hide_credentials, without_credentials};
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use crate::commands::plan::PlanArgs;
use crate::context::{Context, parse_zone};

/// The longest name, which is also that of a Kubernetes label's value.
const LONGEST_NAME: usize = 63;
/// Flags of `plan` that make no sense in a service, and why.
const REFUSED: [(&str, &str); 2] = [
    ("now", "would stop time, since every replan starts from the present"),
    (
        "catalog",
        "would let the size change between replans, while an autoscaler changes only the count; state the size with node or vary",
    ),
];

/// One workload of the file.
pub(super) struct Workload {
    pub(super) name: String,
    pub(super) every: Step,
    pub(super) plan: PlanArgs,
    pub(super) context: Context,
    /// How many of a replica's resources `vary` ties to one amount.
    pub(super) fixed_resources: usize,
    /// Changes whenever the workload's keys do, and may with a new build, which costs only the record of recent errors.
    pub(super) settings: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    defaults: Table,
    #[serde(default)]
    workload: Vec<Spanned<Table>>,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Flags {
    #[command(flatten)]
    plan: PlanArgs,
    #[arg(long, default_value = "5m")]
    every: Step,
    #[arg(long, value_parser = parse_zone)]
    timezone: Option<TimeZone>,
    #[arg(long)]
    sheet: Option<String>,
}

/// Reads and checks every workload. Errors quote no line of the file, which might hold a secret by mistake.
pub(super) fn parse(file: &str, text: &str, context: &Context) -> Result<Vec<Workload>> {
    let line_at = |offset: usize| 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count() as u64;
    let File { defaults, workload: tables } = toml::from_str(text).map_err(|error| {
        FileError::at(
            file,
            line_at(error.span().unwrap_or_default().start),
            without_credentials(error.message()),
        )
    })?;
    if tables.is_empty() {
        bail!(FileError::new(
            file,
            "lists no workload; add a [[workload]] table, as in `plimsoll serve --help`"
        ));
    }
    let mut names = BTreeSet::new();
    let mut workloads = Vec::new();
    for table in tables {
        let line = line_at(table.span().start);
        let fault = |problem: String| FileError::at(file, line, problem);
        let mut keys: BTreeMap<String, Value> =
            defaults.clone().into_iter().chain(table.into_inner()).collect();
        let name = take_name(&mut keys).map_err(|error| fault(error.to_string()))?;
        // Some file systems would give `Web` and `web` one state file.
        if !names.insert(name.to_lowercase()) {
            bail!(fault(format!("there is already a workload {name}; give each its own name")));
        }
        let workload = Workload::new(&name, keys, context);
        workloads.push(workload.map_err(|error| fault(format!("workload {name}: {error:#}")))?);
    }
    Ok(workloads)
}

/// The name goes into labels, URLs and a file's name, so it is kept to what all of them take as it is.
fn take_name(keys: &mut BTreeMap<String, Value>) -> Result<String> {
    let Some(Value::String(name)) = keys.remove("name") else {
        bail!("this workload needs a name, such as name = \"checkout\"");
    };
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    if !is_plain || name.len() > LONGEST_NAME {
        let name = without_credentials(&name);
        bail!(
            "the name {name:?} must be up to {LONGEST_NAME} letters, digits, - _ or ., and start with a letter or digit"
        );
    }
    Ok(name)
}

impl Workload {
    fn new(name: &str, keys: BTreeMap<String, Value>, context: &Context) -> Result<Self> {
        let arguments = arguments(keys)?;
        let flags = Flags::try_parse_from(&arguments).map_err(|error| {
            anyhow!(hide_credentials(&first_paragraph(&error), arguments.iter().map(String::as_str)))
        })?;
        flags.plan.source.check()?;
        let mut context = context.clone();
        context.tables.zone = flags.timezone.or(context.tables.zone);
        context.tables.sheet = flags.sheet.or(context.tables.sheet);
        let varied = arguments.iter().filter_map(|argument| argument.strip_prefix("--vary="));
        let fixed_resources = varied.filter(|amounts| !amounts.contains([':', ','])).count();
        let mut hasher = DefaultHasher::new();
        arguments.hash(&mut hasher);
        Ok(Self {
            name: name.to_owned(),
            every: flags.every,
            plan: flags.plan,
            context,
            fixed_resources,
            settings: hasher.finish(),
        })
    }
}

/// The command line that the keys stand for. Values follow `=` or `--`, so that none is taken for a flag.
fn arguments(mut keys: BTreeMap<String, Value>) -> Result<Vec<String>> {
    let sources = keys.remove("source").map(|value| texts("source", value)).transpose()?.unwrap_or_default();
    if sources.is_empty() || sources.iter().any(|source| source == "-") {
        bail!("it needs a source: the URL of Prometheus, or a file");
    }
    let command = Flags::command();
    let mut arguments = Vec::new();
    for (key, value) in keys {
        if let Some((_, reason)) = REFUSED.iter().find(|(refused, _)| *refused == key) {
            bail!("the key {key} {reason}");
        }
        if !command.get_arguments().any(|flag| flag.get_long() == Some(&key)) {
            let hint = if key.contains('_') { ", spelled with hyphens" } else { "" };
            bail!(
                "unknown key {key:?}; the keys are name, source, every, timezone, sheet and the flags that shape a plan{hint}"
            );
        }
        match value {
            Value::Boolean(is_set) => arguments.extend(is_set.then(|| format!("--{key}"))),
            value => arguments.extend(texts(&key, value)?.iter().map(|text| format!("--{key}={text}"))),
        }
    }
    arguments.push("--".to_owned());
    arguments.extend(sources);
    Ok(arguments)
}

/// A value as a flag's text. A list repeats the flag.
fn texts(key: &str, value: Value) -> Result<Vec<String>> {
    let text = |value| match value {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Datetime(time) => Ok(time.to_string()),
        other => Err(anyhow!("{key} is a {}; write text, a number or a list of them", other.type_str())),
    };
    match value {
        Value::Array(values) => values.into_iter().map(text).collect(),
        value => Ok(vec![text(value)?]),
    }
}

/// What clap found wrong, on one line, without its advice on a command line that nobody typed.
fn first_paragraph(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines: Vec<&str> = text
        .trim_start_matches("error: ")
        .lines()
        .take_while(|line| !line.is_empty())
        .map(str::trim)
        .collect();
    lines.join(" ")
}
