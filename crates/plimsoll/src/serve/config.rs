//! The TOML file of workloads. Each becomes a request for a plan, and its fleet one for advice.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, anyhow, bail};
use plimsoll_core::units::Step;
use plimsoll_io::FileError;
use plimsoll_io::address::{hide_credentials, without_credentials};
use serde::Deserialize;
use toml::{Spanned, Table, Value};

use super::keys;
use crate::tasks::{Common, PlanRequest, RightsizeRequest};

/// The longest name, which is also that of a Kubernetes label's value.
const LONGEST_NAME: usize = 63;
/// The seconds between replans, unless a workload says otherwise.
const EVERY: i64 = 300;
/// The seconds between a fleet's advice. It comes from weeks of use, and reading those is dear.
const FLEET_EVERY: i64 = 6 * 3600;

/// What the file asks for.
pub(super) struct Config {
    pub(super) workloads: Vec<Workload>,
    pub(super) fleet: Option<Fleet>,
}

/// The file's `[fleet]`.
pub(super) struct Fleet {
    pub(super) every: Step,
    pub(super) request: RightsizeRequest,
}

/// One workload of the file.
pub(super) struct Workload {
    pub(super) name: String,
    pub(super) every: Step,
    pub(super) plan: PlanRequest,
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
    fleet: Option<Spanned<Table>>,
}

/// Reads and checks every workload. Errors quote no line of the file, which might hold a secret by mistake.
pub(super) fn parse(file: &str, text: &str, common: &Common) -> Result<Config> {
    let line_at = |offset: usize| 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count() as u64;
    let File { defaults, workload: tables, fleet } = toml::from_str(text).map_err(|error| {
        FileError::at(
            file,
            line_at(error.span().unwrap_or_default().start),
            without_credentials(error.message()),
        )
    })?;
    if tables.is_empty() && fleet.is_none() {
        bail!(FileError::new(
            file,
            "lists no workload; add a [[workload]] or a [fleet] table, as in `plimsoll serve --help`"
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
        let workload = Workload::new(&name, keys, common);
        workloads.push(workload.map_err(|error| fault(format!("workload {name}: {error:#}")))?);
    }
    let fleet = fleet.map(|table| {
        let line = line_at(table.span().start);
        Fleet::new(table.into_inner(), common)
            .map_err(|error| FileError::at(file, line, format!("fleet: {error:#}")))
    });
    Ok(Config { workloads, fleet: fleet.transpose()? })
}

impl Fleet {
    fn new(values: Table, common: &Common) -> Result<Self> {
        let mut request = RightsizeRequest { common: common.clone(), ..RightsizeRequest::default() };
        let mut every = Step::try_from(FLEET_EVERY)?;
        set_each(values, &mut every, |key, texts| keys::set_of_fleet(&mut request, key, texts))?;
        if request.source.paths.iter().any(|path| path.as_os_str() == "-") {
            bail!("its source cannot be standard input, since it is read again and again");
        }
        Ok(Self { every, request })
    }
}

/// Reads `every`, and hands each other key to `set`.
fn set_each(
    values: impl IntoIterator<Item = (String, Value)>,
    every: &mut Step,
    mut set: impl FnMut(&str, &[String]) -> Result<(), keys::Problem>,
) -> Result<()> {
    for (key, value) in values {
        let texts = texts(&key, value)?;
        let outcome = match key.as_str() {
            "every" => keys::one(&texts, str::parse).map(|step| *every = step),
            _ => set(&key, &texts),
        };
        let hidden = |problem: String| hide_credentials(&problem, texts.iter().map(String::as_str));
        outcome.map_err(|problem| anyhow!(hidden(problem.about(&key))))?;
    }
    Ok(())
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
    fn new(name: &str, values: BTreeMap<String, Value>, common: &Common) -> Result<Self> {
        let mut plan = PlanRequest { common: common.clone(), ..PlanRequest::default() };
        let (mut every, settings) = (Step::try_from(EVERY)?, fingerprint(&values)?);
        set_each(values, &mut every, |key, texts| keys::set(&mut plan, key, texts))?;
        if plan.source.paths.is_empty() || plan.source.paths.iter().any(|path| path.as_os_str() == "-") {
            bail!("it needs a source: the URL of Prometheus, or a file");
        }
        plan.check().map_err(|error| anyhow!(keys::with_keys(&error.to_string())))?;
        Ok(Self { name: name.to_owned(), every, plan, settings })
    }
}

/// What tells one set of keys from another. State files hold it, so the words that are hashed must not change.
fn fingerprint(values: &BTreeMap<String, Value>) -> Result<u64> {
    let (mut words, mut sources) = (Vec::new(), vec!["--".to_owned()]);
    for (key, value) in values {
        let texts = texts(key, value.clone())?;
        match value.as_bool() {
            _ if key == "source" => sources.extend(texts),
            Some(is_set) => words.extend(is_set.then(|| format!("--{key}"))),
            None => words.extend(texts.iter().map(|text| format!("--{key}={text}"))),
        }
    }
    let mut hasher = DefaultHasher::new();
    [words, sources].concat().hash(&mut hasher);
    Ok(hasher.finish())
}

/// A value, or each in a list, as text.
fn texts(key: &str, value: Value) -> Result<Vec<String>> {
    let text = |value| match value {
        Value::String(text) => Ok(text),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(is_set) => Ok(is_set.to_string()),
        Value::Datetime(time) => Ok(time.to_string()),
        other => Err(anyhow!("{key} is a {}; write text, a number or a list of them", other.type_str())),
    };
    match value {
        Value::Array(values) => values.into_iter().map(text).collect(),
        value => Ok(vec![text(value)?]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unchanged_keys_have_the_fingerprint_that_version_1_saved() {
        let file = "[[workload]]\nname = 'web'\nsource = 'g.csv'\nhorizon = '6h'\nconstant = true";
        assert_eq!(
            parse("serve.toml", file, &Common::default()).unwrap().workloads[0].settings,
            8_490_260_788_895_582_306
        );
    }
}
