//! Reaching an API server, through a kubeconfig or from inside a pod.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};
use plimsoll_io::prometheus::{is_loopback, some_of};
use tokio::runtime::Runtime;

use super::ClusterError;

/// A host that has not accepted a connection by now is down.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The API server itself ends a request after a minute.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);

/// A client of one API server, for code that is not asynchronous.
pub struct Cluster {
    client: Client,
    pub(super) runtime: Runtime,
    pub(super) config: Config,
    server: String,
}

impl Cluster {
    /// Finds the cluster as kubectl does: in `kubeconfig`, `$KUBECONFIG` or `~/.kube/config`, or else
    /// around this pod. Nothing is sent yet.
    pub fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self, ClusterError> {
        let unusable = |error: &dyn std::error::Error| ClusterError::Kubeconfig(innermost(error));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| unusable(&error))?;
        let mut config = runtime.block_on(configuration(kubeconfig, context))?;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        let address = &config.cluster_url;
        // Without any login that the address holds.
        let host = address.authority().and_then(|authority| authority.as_str().rsplit('@').next());
        let server = format!("{}://{}", address.scheme_str().unwrap_or("https"), host.unwrap_or_default());
        let client =
            runtime.block_on(async { Client::try_from(config.clone()) }).map_err(|error| unusable(&error))?;
        Ok(Self { client, runtime, config, server })
    }

    /// The client, whose requests are waited for with [`Self::call`].
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The API server's address.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// Waits for a `request`, which an error describes as `what`, such as "list pods in shop".
    pub fn call<T>(
        &self,
        what: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ClusterError> {
        let (server, what) = (self.server.clone(), what.to_owned());
        match self.runtime.block_on(async { tokio::time::timeout(REQUEST_TIMEOUT, request).await }) {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(kube::Error::Api(status))) => {
                Err(ClusterError::Refused { server, what, status: status.code, message: status.message })
            }
            Ok(Err(error)) => Err(ClusterError::Unreachable { server, what, cause: innermost(&error) }),
            Err(_) => Err(ClusterError::Unreachable { server, what, cause: "it timed out".to_owned() }),
        }
    }
}

/// The first cause of an error, which says more than the layers around it.
pub(super) fn innermost(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), innermost)
}

async fn configuration(path: Option<&Path>, context: Option<&str>) -> Result<Config, ClusterError> {
    let file = match path.map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
        // A kubeconfig that is broken must not lead to another cluster than the user meant.
        Err(error) if path.is_none() && context.is_none() && is_absent(&error) => {
            return Config::incluster().map_err(|_| ClusterError::NoKubeconfig);
        }
        file => file.map_err(unusable)?,
    };
    let known: Vec<&String> = file.contexts.iter().map(|one| &one.name).collect();
    if let Some(name) = context.filter(|name| known.iter().all(|one| one != name)) {
        let known = if known.is_empty() { "none".to_owned() } else { some_of(&known) };
        return Err(ClusterError::NoContext { name: name.to_owned(), known });
    }
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    let states_proxy = file.clusters.iter().flat_map(|one| &one.cluster).any(|one| one.proxy_url.is_some());
    let mut config = Config::from_custom_kubeconfig(file, &options).await.map_err(unusable)?;
    // As for kubectl, a proxy from the environment does not apply to this machine.
    config.proxy_url.take_if(|_| !states_proxy && is_loopback(&config.cluster_url));
    Ok(config)
}

/// Whether there is no kubeconfig in the usual place, and `$KUBECONFIG` names no other.
fn is_absent(error: &KubeconfigError) -> bool {
    let is_missing = match error {
        KubeconfigError::ReadConfig(error, _) => error.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    };
    is_missing && std::env::var_os("KUBECONFIG").is_none_or(|paths| paths.is_empty())
}

fn unusable(error: KubeconfigError) -> ClusterError {
    ClusterError::Kubeconfig(match error {
        // The parser quotes the lines around a fault, and those may hold a token.
        KubeconfigError::Parse(_) => "it is not valid; `kubectl config view` says where".to_owned(),
        KubeconfigError::CurrentContextNotSet => {
            "it has no current context; name one with ‹context›".to_owned()
        }
        other => other.to_string(),
    })
}
