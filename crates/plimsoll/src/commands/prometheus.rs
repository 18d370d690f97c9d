//! The flags of Prometheus as a source.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use plimsoll_core::series::Demand;
use plimsoll_core::units::{Step, Unit};
use plimsoll_io::Input;
use plimsoll_io::address::HIDDEN;
use plimsoll_io::prometheus::{Connection, History, Login, Namespace, Pods, Query, Request, Secret, Subject};

use crate::context::Usage;

const HEADING: &str = "Prometheus, when SOURCE is its URL";
const TOKEN_VARIABLE: &str = "PLIMSOLL_PROMETHEUS_TOKEN";
const PASSWORD_VARIABLE: &str = "PLIMSOLL_PROMETHEUS_PASSWORD";
/// Two weekly cycles, which Prometheus's default retention of 15 days still holds.
const DEFAULT_HISTORY: i64 = 14 * Step::DAY.seconds();
const DEFAULT_STEP: i64 = 5 * Step::MINUTE.seconds();
/// The most that a file of credentials or certificates may hold.
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Args, Debug, Clone)]
pub(crate) struct PrometheusArgs {
    /// Any PromQL, such as 'sum(rate(http_requests_total[2m]))'
    #[arg(long, value_name = "PROMQL", help_heading = HEADING)]
    query: Option<String>,
    /// PromQL that gives CPU demand, in cores
    #[arg(long, value_name = "PROMQL", help_heading = HEADING)]
    cpu_query: Option<String>,
    /// PromQL that gives memory demand, in bytes
    #[arg(long, value_name = "PROMQL", help_heading = HEADING)]
    memory_query: Option<String>,
    /// PromQL that gives GPU demand, in GPUs
    #[arg(long, value_name = "PROMQL", help_heading = HEADING)]
    gpu_query: Option<String>,
    /// Read the CPU and memory of each container of each workload in this Kubernetes namespace
    #[arg(long, value_name = "NAME", conflicts_with_all = ["query", "cpu_query", "memory_query", "gpu_query"], help_heading = HEADING)]
    namespace: Option<String>,
    /// Read only this workload of the namespace, as web or deployment/web (repeatable)
    #[arg(long, value_name = "NAME", requires = "namespace", help_heading = HEADING)]
    workload: Vec<String>,
    /// A label that the namespace's series must have, such as cluster=prod (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_label, requires = "namespace", help_heading = HEADING)]
    label: Vec<(String, String)>,
    /// How a workload's pods become one series [default: busiest; sum in a plan of nodes]
    #[arg(long, value_name = "HOW", requires = "namespace", help_heading = HEADING)]
    pods: Option<PodsFlag>,
    /// How far back to read, instead of --from [default: 14d]
    #[arg(long, value_name = "DURATION", help_heading = HEADING)]
    history: Option<Step>,
    /// Time between the evaluations that give a step its mean and peak; at least the scrape interval
    #[arg(long, value_name = "DURATION", default_value = "1m", help_heading = HEADING)]
    resolution: Step,
    /// File with a bearer token [default: $PLIMSOLL_PROMETHEUS_TOKEN]
    #[arg(long, value_name = "FILE", conflicts_with = "prometheus_user", help_heading = HEADING)]
    prometheus_token_file: Option<PathBuf>,
    /// User for basic authentication
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    prometheus_user: Option<String>,
    /// File with that user's password [default: $PLIMSOLL_PROMETHEUS_PASSWORD]
    #[arg(long, value_name = "FILE", requires = "prometheus_user", help_heading = HEADING)]
    prometheus_password_file: Option<PathBuf>,
    /// A header that is no secret, such as 'X-Scope-OrgID: team-a' (repeatable)
    #[arg(long, value_name = "NAME: VALUE", help_heading = HEADING)]
    prometheus_header: Vec<String>,
    /// File of secret headers, one 'NAME: VALUE' to a line
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    prometheus_header_file: Option<PathBuf>,
    /// PEM certificates of a private authority, trusted instead of the public ones
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    prometheus_ca_file: Option<PathBuf>,
    /// The longest wait for one answer
    #[arg(long, value_name = "DURATION", default_value = "2m", help_heading = HEADING)]
    prometheus_timeout: Step,
    /// How often to repeat a request after a failure that may pass
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(..=10), help_heading = HEADING)]
    prometheus_retries: u32,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum PodsFlag {
    /// The most that any one pod used, for requests and limits
    Busiest,
    /// All pods together, and the namespace's total, for nodes
    Sum,
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// The source as a URL, if it is one.
pub(crate) fn as_url(source: &Path) -> Option<&str> {
    source.to_str().filter(|text| text.starts_with("http://") || text.starts_with("https://"))
}

/// The secret in `file`, or else in the environment `variable`, without white space around it.
pub(crate) fn read_secret(file: Option<&Path>, variable: &str) -> Result<Option<Secret>> {
    let text = match file {
        Some(file) => read_secret_file(file)?,
        None => std::env::var(variable).unwrap_or_default(),
    };
    match (text.trim(), file) {
        ("", Some(file)) => bail!("{}: is empty, and should hold the secret", file.display()),
        ("", None) => Ok(None),
        (secret, _) => Ok(Some(Secret::new(secret))),
    }
}

/// The text of a file of credentials. If there is no such file, its name may be the credential itself.
fn read_secret_file(file: &Path) -> Result<String> {
    // Tokens are longer than this, and names that people give to files in the current folder seldom are.
    const MAX_SHOWN_BYTES: usize = 16;
    let is_in_a_folder = file.has_root() || file.parent().is_some_and(Path::is_dir);
    let is_header = file.to_str().is_some_and(|name| name.contains(':'));
    if !file.exists() && !is_in_a_folder && (is_header || file.as_os_str().len() > MAX_SHOWN_BYTES) {
        bail!(
            "{HIDDEN}: there is no such file; give the path of a file that holds the secret, not the secret"
        );
    }
    read_text(file)
}

/// The whole of a small text file.
pub(crate) fn read_text(file: &Path) -> Result<String> {
    Ok(Input::open(file)?.read_all_text(MAX_FILE_BYTES)?)
}

impl PrometheusArgs {
    /// Whether a namespace's pods are added up.
    pub(crate) fn sums_pods(&self) -> bool {
        matches!(self.pods, Some(PodsFlag::Sum))
    }

    /// The same flags for a plan of nodes, which must hold every pod.
    pub(crate) fn for_nodes(&self) -> Result<Self> {
        if matches!(self.pods, Some(PodsFlag::Busiest)) {
            bail!(Usage("nodes must hold every pod, so leave out --pods busiest".to_owned()));
        }
        Ok(Self { pods: self.namespace.as_ref().map(|_| PodsFlag::Sum), ..self.clone() })
    }

    /// The demand at Prometheus, or `None` if the sources are not its URL.
    pub(crate) fn read(
        &self,
        sources: &[PathBuf],
        step: Option<Step>,
        from: Option<i64>,
        now: Option<i64>,
    ) -> Result<Option<Demand>> {
        Ok(self.request(sources, step, from, now)?.map(|request| request.read()).transpose()?)
    }

    /// The checked request, or `None` if the sources are not a URL. Secrets are read anew each time.
    pub(crate) fn request(
        &self,
        sources: &[PathBuf],
        step: Option<Step>,
        from: Option<i64>,
        now: Option<i64>,
    ) -> Result<Option<Request>> {
        let usage = |message: &str| Err(Usage(message.to_owned()).into());
        let (url, subject) = match (sources.iter().find_map(|source| as_url(source)), self.subject()) {
            (None, None) if self.history.is_none() => return Ok(None),
            (None, _) => {
                return usage(
                    "a query, --namespace or --history needs the URL of Prometheus as the source, such as http://prometheus:9090",
                );
            }
            (Some(_), _) if sources.len() > 1 => {
                return usage("the URL of Prometheus must be the only source");
            }
            (Some(_), None) => {
                return usage("say what to read from Prometheus: --query PROMQL or --namespace NAME");
            }
            (Some(url), Some(subject)) => (url, subject),
        };
        if from.is_some() && self.history.is_some() {
            return usage("--from and --history both set the start of the history; give one");
        }
        let present = jiff::Timestamp::now().as_second();
        // Prometheus repeats its last sample for some minutes into the future.
        if now.is_some_and(|now| now > present) {
            return usage("--now is in the future, for which Prometheus has no data");
        }
        let now = now.unwrap_or(present);
        let step = step.map_or_else(|| DEFAULT_STEP.try_into(), Ok)?;
        let from = from.unwrap_or(step.floor(now) - self.history.map_or(DEFAULT_HISTORY, Step::seconds));
        let history = History { from, now, step, resolution: self.resolution };
        let request = Request { connection: self.connection(url)?, history, subject };
        request.check().map_err(|error| Usage(error.to_string()))?;
        Ok(Some(request))
    }

    fn subject(&self) -> Option<Subject> {
        if let Some(name) = self.namespace.clone() {
            let pods = match self.pods {
                None | Some(PodsFlag::Busiest) => Pods::Busiest,
                Some(PodsFlag::Sum) => Pods::Sum,
            };
            return Some(Subject::Namespace(Namespace {
                name,
                workloads: self.workload.clone(),
                labels: self.label.clone(),
                pods,
            }));
        }
        let flags = [
            (&self.query, "value", None),
            (&self.cpu_query, "cpu", Some(Unit::CORES)),
            (&self.memory_query, "memory", Some(Unit::BYTES)),
            (&self.gpu_query, "gpu", None),
        ];
        let queries: Vec<Query> = flags
            .into_iter()
            .filter_map(|(promql, resource, unit)| Some(Query { promql: promql.clone()?, resource, unit }))
            .collect();
        (!queries.is_empty()).then_some(Subject::Queries(queries))
    }

    fn connection(&self, url: &str) -> Result<Connection> {
        let secret_headers =
            self.prometheus_header_file.as_deref().map(read_secret_file).transpose()?.unwrap_or_default();
        Ok(Connection {
            url: url.to_owned(),
            login: self.login()?,
            headers: self.prometheus_header.clone(),
            secret_headers: secret_headers
                .lines()
                .filter(|line| !line.trim().is_empty())
                .map(Secret::new)
                .collect(),
            authorities: self
                .prometheus_ca_file
                .as_deref()
                .map(read_text)
                .transpose()?
                .map(String::into_bytes),
            timeout: Duration::from_secs(self.prometheus_timeout.seconds().unsigned_abs()),
            retries: self.prometheus_retries,
        })
    }

    fn login(&self) -> Result<Option<Login>> {
        let Some(user) = self.prometheus_user.clone() else {
            return Ok(read_secret(self.prometheus_token_file.as_deref(), TOKEN_VARIABLE)?.map(Login::Bearer));
        };
        let password =
            read_secret(self.prometheus_password_file.as_deref(), PASSWORD_VARIABLE)?.ok_or_else(|| {
                Usage(format!("--prometheus-user needs --prometheus-password-file or ${PASSWORD_VARIABLE}"))
            })?;
        Ok(Some(Login::Basic { user, password }))
    }
}
