//! Prometheus as a source of demand.

use std::path::{Path, PathBuf};
use std::time::Duration;

use plimsoll_core::units::{Step, Unit};
use plimsoll_io::address::HIDDEN;
use plimsoll_io::prometheus::{Connection, History, Login, Query, Request, Secret, Subject};
use plimsoll_io::{FileError, Input};
use plimsoll_kube::{Namespace, Pods, Scope, Sizing};

use super::{Error, Reading, RequestError};

const TOKEN_VARIABLE: &str = "PLIMSOLL_PROMETHEUS_TOKEN";
const PASSWORD_VARIABLE: &str = "PLIMSOLL_PROMETHEUS_PASSWORD";
/// Two weekly cycles, which Prometheus's default retention of 15 days still holds.
const DEFAULT_HISTORY: i64 = 14 * Step::DAY.seconds();
const DEFAULT_STEP: i64 = 5 * Step::MINUTE.seconds();
const MAX_RETRIES: usize = 10;
/// The most that a file of credentials or certificates may hold.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// What to ask Prometheus, and how to reach it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PrometheusSource {
    /// Any PromQL.
    pub query: Option<String>,
    /// PromQL that gives CPU demand, in cores.
    pub cpu_query: Option<String>,
    /// PromQL that gives memory demand, in bytes.
    pub memory_query: Option<String>,
    /// PromQL that gives GPU demand, in GPUs.
    pub gpu_query: Option<String>,
    /// A Kubernetes namespace, each of whose containers is read.
    pub namespace: Option<String>,
    /// Only these workloads of it.
    pub workloads: Vec<String>,
    /// Labels that its series must have.
    pub labels: Vec<(String, String)>,
    /// How a workload's pods become one series. By default the busiest, and their sum in a plan of nodes.
    pub pods: Option<Pods>,
    /// How far back to read. By default, 14 days.
    pub history: Option<Step>,
    /// The time between the evaluations that give a step its mean and peak.
    pub resolution: Step,
    /// A file with a bearer token. By default, `$PLIMSOLL_PROMETHEUS_TOKEN`.
    pub token_file: Option<PathBuf>,
    /// The user for basic authentication.
    pub user: Option<String>,
    /// A file with that user's password. By default, `$PLIMSOLL_PROMETHEUS_PASSWORD`.
    pub password_file: Option<PathBuf>,
    /// Headers that are no secret, each as `NAME: VALUE`.
    pub headers: Vec<String>,
    /// A file of secret headers, one to a line.
    pub header_file: Option<PathBuf>,
    /// PEM certificates of a private authority, trusted instead of the public ones.
    pub ca_file: Option<PathBuf>,
    /// The longest wait for one answer.
    pub timeout: Step,
    /// How often to repeat a request after a failure that may pass.
    pub retries: usize,
    /// What a plan sizes from the namespace.
    pub(crate) sizing: Option<Sizing>,
}

impl Default for PrometheusSource {
    fn default() -> Self {
        Self {
            query: None,
            cpu_query: None,
            memory_query: None,
            gpu_query: None,
            namespace: None,
            workloads: Vec::new(),
            labels: Vec::new(),
            pods: None,
            history: None,
            token_file: None,
            user: None,
            password_file: None,
            headers: Vec::new(),
            header_file: None,
            ca_file: None,
            resolution: Step::MINUTE,
            timeout: Step::try_from(120).unwrap_or(Step::MINUTE),
            retries: 2,
            sizing: None,
        }
    }
}

/// The source as a URL, if it is one.
pub(crate) fn as_url(source: &Path) -> Option<&str> {
    source.to_str().filter(|text| text.starts_with("http://") || text.starts_with("https://"))
}

/// The secret in `file`, or else in the environment `variable`, without white space around it.
pub(crate) fn read_secret(file: Option<&Path>, variable: &str) -> Result<Option<Secret>, FileError> {
    let text = match file {
        Some(file) => read_secret_file(file)?,
        None => std::env::var(variable).unwrap_or_default(),
    };
    match (text.trim(), file) {
        ("", Some(file)) => Err(FileError::new(file.display(), "is empty, and should hold the secret")),
        ("", None) => Ok(None),
        (secret, _) => Ok(Some(Secret::new(secret))),
    }
}

/// The text of a file of credentials. If there is no such file, its name may be the credential itself.
fn read_secret_file(file: &Path) -> Result<String, FileError> {
    // Tokens are longer than this, and names that people give to files in the current folder seldom are.
    const MAX_SHOWN_BYTES: usize = 16;
    let is_in_a_folder = file.has_root() || file.parent().is_some_and(Path::is_dir);
    let is_header = file.to_str().is_some_and(|name| name.contains(':'));
    if !file.exists() && !is_in_a_folder && (is_header || file.as_os_str().len() > MAX_SHOWN_BYTES) {
        let problem = "there is no such file; give the path of a file that holds the secret, not the secret";
        return Err(FileError::new(HIDDEN, problem));
    }
    read_text(file)
}

/// The whole of a small text file.
pub(crate) fn read_text(file: &Path) -> Result<String, FileError> {
    Input::open(file)?.read_all_text(MAX_FILE_BYTES)
}

impl PrometheusSource {
    fn queries(&self) -> [(&'static str, &Option<String>, &'static str, Option<Unit>); 4] {
        [
            ("query", &self.query, "value", None),
            ("cpu_query", &self.cpu_query, "cpu", Some(Unit::CORES)),
            ("memory_query", &self.memory_query, "memory", Some(Unit::BYTES)),
            ("gpu_query", &self.gpu_query, "gpu", None),
        ]
    }

    /// The checked request, or `None` if the sources are not a URL. Secrets are read anew each time.
    pub(super) fn request(
        &self,
        sources: &[PathBuf],
        step: Option<Step>,
        reading: &Reading,
    ) -> Result<Option<Request>, Error> {
        let queries = self.queries().map(|(option, promql, ..)| (option, promql.is_some()));
        let (namespace, history) =
            (("namespace", self.namespace.is_some()), ("history", self.history.is_some()));
        let of_namespace = [
            ("workload", !self.workloads.is_empty()),
            ("label", !self.labels.is_empty()),
            ("pods", self.pods.is_some()),
        ];
        RequestError::conflicts(&queries, namespace)?;
        RequestError::needs(&of_namespace, namespace)?;
        self.check_access()?;
        let Some(url) = sources.iter().find_map(|source| as_url(source)) else {
            RequestError::refuse(
                &[&queries[..], &[namespace, history]].concat(),
                RequestError::NeedsPrometheus,
            )?;
            return Ok(None);
        };
        if sources.len() > 1 {
            return Err(RequestError::SeveralSources.into());
        }
        let subject = self.subject().ok_or(RequestError::Missing(
            "‹query=PROMQL› or ‹namespace=NAME›, to say what to read from Prometheus",
        ))?;
        let history = self.stretch(step, reading)?;
        let request = Request { connection: self.connection(url)?, history, subject };
        request.client().map_err(RequestError::from)?;
        Ok(Some(request))
    }

    /// Refuses ways of getting in that do not go together.
    pub(super) fn check_access(&self) -> Result<(), RequestError> {
        let user = ("prometheus_user", self.user.is_some());
        RequestError::conflicts(&[("prometheus_token_file", self.token_file.is_some())], user)?;
        RequestError::needs(&[("prometheus_password_file", self.password_file.is_some())], user)?;
        RequestError::count("prometheus_retries", self.retries, 0..=MAX_RETRIES)
    }

    /// The stretch of time to read.
    pub(super) fn stretch(
        &self,
        step: Option<Step>,
        &Reading { from, now, .. }: &Reading,
    ) -> Result<History, Error> {
        RequestError::conflicts(&[("from", from.is_some())], ("history", self.history.is_some()))?;
        let present = jiff::Timestamp::now().as_second();
        // Prometheus repeats its last sample for some minutes into the future.
        if now.is_some_and(|now| now > present) {
            return Err(RequestError::Future.into());
        }
        let now = now.unwrap_or(present);
        let step = step.map_or_else(|| DEFAULT_STEP.try_into(), Ok)?;
        let from = from.unwrap_or(step.floor(now) - self.history.map_or(DEFAULT_HISTORY, Step::seconds));
        Ok(History { from, now, step, resolution: self.resolution })
    }

    /// The chosen workloads of some `namespaces`.
    pub(super) fn scope(&self, namespaces: Vec<String>) -> Scope {
        Scope { namespaces, workloads: self.workloads.clone(), labels: self.labels.clone() }
    }

    fn subject(&self) -> Option<Box<dyn Subject>> {
        if let Some(name) = self.namespace.clone() {
            let (scope, pods) = (self.scope(vec![name]), self.pods.unwrap_or(Pods::Busiest));
            return Some(Box::new(Namespace { scope, pods, sizing: self.sizing }));
        }
        let queries: Vec<Query> = (self.queries().into_iter())
            .filter_map(|(_, promql, resource, unit)| Some(Query { promql: promql.clone()?, resource, unit }))
            .collect();
        if queries.is_empty() { None } else { Some(Box::new(queries)) }
    }

    pub(super) fn connection(&self, url: &str) -> Result<Connection, Error> {
        let secret_headers =
            self.header_file.as_deref().map(read_secret_file).transpose()?.unwrap_or_default();
        Ok(Connection {
            url: url.to_owned(),
            login: self.login()?,
            headers: self.headers.clone(),
            secret_headers: secret_headers
                .lines()
                .filter(|line| !line.trim().is_empty())
                .map(Secret::new)
                .collect(),
            authorities: self.ca_file.as_deref().map(read_text).transpose()?.map(String::into_bytes),
            timeout: Duration::from_secs(self.timeout.seconds().unsigned_abs()),
            retries: self.retries as u32,
        })
    }

    fn login(&self) -> Result<Option<Login>, Error> {
        let Some(user) = self.user.clone() else {
            return Ok(read_secret(self.token_file.as_deref(), TOKEN_VARIABLE)?.map(Login::Bearer));
        };
        let password = read_secret(self.password_file.as_deref(), PASSWORD_VARIABLE)?;
        Ok(Some(Login::Basic {
            user,
            password: password.ok_or(RequestError::NoPassword(PASSWORD_VARIABLE))?,
        }))
    }
}
