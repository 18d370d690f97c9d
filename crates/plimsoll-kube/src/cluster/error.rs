//! What can go wrong between Plimsoll and an API server.

/// Why a cluster cannot be read or changed. `what` is the request in words, such as "list pods in shop".
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum ClusterError {
    #[error(
        "there is no kubeconfig, and this is not a pod. Name one with ‹kubeconfig›, \
         or give a table of use or the URL of Prometheus"
    )]
    NoKubeconfig,
    #[error("the kubeconfig cannot be used: {0}")]
    Kubeconfig(String),
    #[error("the kubeconfig has no context {name}; it has {known}")]
    NoContext { name: String, known: String },
    #[error("could not {what} at {server}: {cause}")]
    Unreachable { server: String, what: String, cause: String },
    #[error("{server} refused to {what}, with status {status}: {message}")]
    Refused { server: String, what: String, status: u16, message: String },
    #[error("the cluster has no workloads{0}")]
    NoWorkloads(String),
    #[error(
        "found no Prometheus with the containers' usage: {0}. Give its URL with ‹prometheus›, \
         after `kubectl port-forward` if need be"
    )]
    NoPrometheus(String),
}

impl ClusterError {
    /// The HTTP status, if the API server answered.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }
}
