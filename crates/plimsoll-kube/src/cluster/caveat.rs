//! What a reader of the answer should know about a cluster's objects.

use plimsoll_core::Warning;
use plimsoll_io::prometheus::some_of;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error("there is no permission to list {what}, so {outcome}")]
    MissingPermission { what: String, outcome: &'static str },
    #[error("the API server did not list {what}, so {outcome} ({cause})")]
    FailedListing { what: String, outcome: &'static str, cause: String },
    #[error(
        "there is no permission to list namespaces, nor {} in all of them, so those are read only in {namespace}; \
         name others with ‹namespace›", some_of(.kinds)
    )]
    OneNamespace { kinds: Vec<String>, namespace: String },
    #[error("these cannot be understood, and are left out: {}", some_of(.0))]
    MalformedObjects(Vec<String>),
    #[error("the cluster has no workloads in the namespaces {}", some_of(.0))]
    MissingNamespace(Vec<String>),
    #[error("the cluster has no workloads {}", some_of(.0))]
    MissingWorkload(Vec<String>),
    #[error("the JVM options of {} are not in the manifest, so the heap is unknown and nothing of theirs is lowered", some_of(.0))]
    UnknownHeap(Vec<String>),
    #[error("an operator may undo a change to {}; make it in the owner", some_of(.0))]
    OwnedWorkloads(Vec<String>),
    #[error("usage is from the service {0}; name another with ‹prometheus›")]
    FoundPrometheus(String),
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
