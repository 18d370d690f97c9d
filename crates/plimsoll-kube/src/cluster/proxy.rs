//! Finding a cluster's Prometheus among its services, and reaching it through the API server.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::Config;
use kube::client::Body;
use plimsoll_io::prometheus::{Client, Connection, PrometheusError, Relay, some_of};

use super::connection::innermost;
use super::listing::{FORBIDDEN, Kind};
use super::objects::{Item, ServiceSpec};
use super::{Cluster, ClusterError};
use crate::namespace::MEMORY_METRIC;

/// What the usual charts and operators call a query API, as the end of a service's name or as its application,
/// with the API's path. A cluster's own server comes before those that may hold other clusters too.
const SERVERS: [(&str, &str); 10] = [
    ("prometheus-operated", ""),
    ("prometheus-server", ""),
    ("prometheus-k8s", ""),
    ("prometheus", ""),
    ("vmsingle", ""),
    ("victoria-metrics-single", ""),
    ("thanos-query", ""),
    ("thanos-querier", ""),
    ("vmselect", "/select/0/prometheus"),
    ("mimir-query-frontend", "/prometheus"),
];
/// The most services that are tried.
const MAX_TRIED: usize = 8;
/// The longest wait for one of them to say whether it has the series.
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// A port of a service, written as `NAMESPACE/NAME:PORT`, with any path after it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Service {
    namespace: String,
    name: String,
    port: String,
    path: String,
}

impl Service {
    /// The service that `text` names, if it has that form.
    pub fn parse(text: &str) -> Option<Self> {
        let (namespace, rest) = text.split_once('/')?;
        let (name, rest) = rest.split_once(':')?;
        let (port, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let path = path.trim_end_matches('/');
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let is_valid = [namespace, name, port].into_iter().chain(path.split('/').skip(1)).all(is_word);
        let [namespace, name, port, path] = [namespace, name, port, path].map(str::to_owned);
        is_valid.then_some(Self { namespace, name, port, path })
    }

    /// A service that looks like a query API, and its place in the order of trying.
    fn candidate(Item { metadata, spec, .. }: Item<ServiceSpec>) -> Option<(usize, Self)> {
        let application = ["app.kubernetes.io/name", "app"].iter().find_map(|key| metadata.labels.get(*key));
        let rank = (SERVERS.iter().position(|(name, _)| metadata.name.ends_with(name)))
            .or_else(|| SERVERS.iter().position(|(name, _)| application.is_some_and(|one| one == name)))?;
        let is_web = |name: &str| matches!(name, "web" | "http" | "http-web" | "http-metrics");
        let port =
            spec.ports.iter().find(|port| is_web(&port.name) || port.port == 9090).or(spec.ports.first())?;
        let text = format!("{}/{}:{}{}", metadata.namespace, metadata.name, port.port, SERVERS[rank].1);
        Some((rank, Self::parse(&text)?))
    }
}

impl std::fmt::Display for Service {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}:{}{}", self.namespace, self.name, self.port, self.path)
    }
}

/// The API server's proxy to its services.
pub(super) struct Proxy {
    cluster: Rc<Cluster>,
    /// It does not retry by itself, so that a service without endpoints fails at once.
    client: kube::Client,
}

impl Proxy {
    pub(super) fn new(cluster: Rc<Cluster>) -> Result<Self, ClusterError> {
        let mut config: Config = cluster.config.clone();
        config.default_retry = false;
        let client = cluster.call("connect", async { kube::Client::try_from(config) })?;
        Ok(Self { cluster, client })
    }

    /// A client of `service`, with the headers, timeout and retries of `settings`.
    pub(super) fn client(&self, service: &Service, settings: &Connection) -> Result<Client, PrometheusError> {
        let Service { namespace, name, port, path } = service;
        let path = format!("/api/v1/namespaces/{namespace}/services/{name}:{port}/proxy{path}");
        let url = format!("{}{path}", self.cluster.server());
        let (cluster, client, timeout) = (self.cluster.clone(), self.client.clone(), settings.timeout);
        let relay: Relay = Box::new(move |form, headers, max_bytes| {
            let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
            // A POST would need the permission to create, which also allows writing to any service.
            let request =
                http::Request::get(format!("{path}/api/v1/query_range?{query}")).body(Body::empty());
            let mut request = request.map_err(io::Error::other)?;
            request.headers_mut().extend(headers.clone());
            let exchange = async {
                let mut response = client.send(request).await?;
                let mut body = Vec::new();
                while body.len() < max_bytes
                    && let Some(frame) = response.body_mut().frame().await
                {
                    body.extend_from_slice(&frame?.into_data().unwrap_or_default());
                }
                Ok::<_, kube::Error>((response.status().as_u16(), body))
            };
            let answer = cluster.runtime.block_on(async { tokio::time::timeout(timeout, exchange).await })?;
            answer.map_err(|error| io::Error::other(innermost(&error)))
        });
        // The API server's own login is the only one that passes through it.
        let connection = Connection { url, login: None, secret_headers: Vec::new(), ..settings.clone() };
        Ok(Client::new(&connection)?.through(relay))
    }

    /// Why `service` cannot give containers' usage at `time`, if it cannot.
    pub(super) fn fault(&self, service: &Service, settings: &Connection, time: i64) -> Option<String> {
        let settings =
            Connection { retries: 0, timeout: settings.timeout.min(PROBE_TIMEOUT), ..settings.clone() };
        let query = format!("count(last_over_time({MEMORY_METRIC}[1h]))");
        match self.client(service, &settings).and_then(|mut client| client.at(&query, time)) {
            Ok(series) => series.is_empty().then(|| format!("{service} has no {MEMORY_METRIC}")),
            Err(PrometheusError::Refused { status: FORBIDDEN, .. }) => {
                Some(format!("{service} needs the permission to get services/proxy"))
            }
            Err(PrometheusError::Refused { status, message, .. }) => {
                Some(format!("{service} answered {status}: {message}"))
            }
            Err(PrometheusError::Unreachable { cause, .. }) => {
                Some(format!("{service} did not answer: {cause}"))
            }
            Err(PrometheusError::NotPrometheus { .. }) => Some(format!("{service} is not Prometheus")),
            Err(other) => Some(other.to_string()),
        }
    }

    /// The first likely service that has containers' usage at `time`.
    pub(super) fn find(&self, settings: &Connection, time: i64) -> Result<Service, ClusterError> {
        let services = match self.cluster.list(Kind::new("v1", "Service"), None, None) {
            Err(error) if error.status() == Some(FORBIDDEN) => {
                return Err(ClusterError::NoPrometheus("there is no permission to list services".to_owned()));
            }
            listed => listed?,
        };
        let mut candidates: Vec<_> = services.into_iter().flatten().filter_map(Service::candidate).collect();
        candidates.sort_by_key(|(rank, _)| *rank);
        let mut faults = Vec::new();
        for (_, service) in candidates.into_iter().take(MAX_TRIED) {
            match self.fault(&service, settings, time) {
                Some(fault) => faults.push(fault),
                None => return Ok(service),
            }
        }
        Err(ClusterError::NoPrometheus(if faults.is_empty() {
            "no service is named like one".to_owned()
        } else {
            some_of(&faults)
        }))
    }
}
