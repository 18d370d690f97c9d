//! What became of each workload's change.

use plimsoll_core::Warning;
use serde::Serialize;

/// Why a workload is left as it is.
#[derive(Debug, Clone, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum Obstacle {
    #[error("{0} is injected, and so is in no template; size it in the injector's settings or annotations")]
    InjectedContainer(String),
    #[error(
        "a {0} cannot be patched once it exists; change what creates it, or name its manifest with ‹place›"
    )]
    Immutable(String),
    #[error("where a {0} keeps its containers' resources is not known; name the key with ‹place›")]
    UnknownKind(String),
    #[error("a merge patch would replace a {0}'s containers; use a JSON patch, ‹manifests› or ‹apply›")]
    CustomResource(String),
    #[error(
        "the target of its autoscaler {0} must change too, and a patch would drop that one's other settings; \
         use ‹manifests› or ‹apply›"
    )]
    AutoscalerNotPatchable(String),
    #[error(
        "the order of its init containers is not known, and a patch might change it; \
         use ‹manifests›, or read the cluster itself"
    )]
    UnknownOrder,
    #[error("no manifest or Helm value was found for {0}; name its file or key with ‹place›")]
    NotFound(String),
    #[error(
        "the target of its autoscaler {0} must change too, and was not found; add its file, or name its key with ‹place›"
    )]
    AutoscalerNotFound(String),
    #[error("{what} may be set in {}; name one with ‹place›, or narrow ‹manifests›", places.join(" or "))]
    Ambiguous { what: String, places: Vec<String> },
    #[error("{place} may also serve {other}; if it is the right one, name it with ‹place›")]
    SharedPlace { place: String, other: String },
    #[error(
        "{place} has {stated} for {what}, and the cluster has {today}, so it may be another deployment's; \
         if it is the right one, name it with ‹place›"
    )]
    Differs { place: String, what: String, stated: String, today: String },
    #[error("{place} has no place for {what}")]
    Missing { place: String, what: String },
    #[error(
        "{what} cannot be set in {place} without changing something else, as when an anchor or a patch is shared; \
         edit it by hand"
    )]
    Uneditable { place: String, what: String },
    #[error("it depends on the patch {0}, which was not understood; edit it by hand")]
    UnreadablePatch(String),
    #[error("it is managed by {0}, which would change it back; change that instead")]
    Owned(String),
    #[error("a running Pod can only change amounts that it states, and not those of its init containers")]
    NotResizable,
    #[error("{what} has since been changed to {now}")]
    ChangedSince { what: String, now: String },
    #[error("{0} has been made anew since, or this is another cluster")]
    Replaced(String),
    #[error("the work stopped before its turn")]
    Interrupted,
    #[cfg(feature = "cluster")]
    #[error(transparent)]
    Refused(#[from] crate::cluster::ClusterError),
}

/// A workload that was left as it is.
#[derive(Debug, Clone, Serialize)]
pub struct Skipped {
    /// As `namespace/name`.
    pub workload: String,
    /// A stable name for the reason.
    pub code: &'static str,
    /// Why, and what to do.
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(workload: &str, obstacle: &Obstacle) -> Self {
        Self { workload: workload.to_owned(), code: obstacle.into(), reason: obstacle.to_string() }
    }
}

impl From<Skipped> for Warning {
    fn from(Skipped { workload, code, reason }: Skipped) -> Self {
        Self::new(code, format!("{workload}: {reason}"))
    }
}

/// A workload that was changed, or would be.
#[derive(Debug, Clone, Serialize)]
pub struct Changed {
    /// As `namespace/name`.
    pub workload: String,
    /// Each amount or target that differs.
    pub settings: Vec<Setting>,
    /// Its pods that are resized while they run.
    pub resized_pods: usize,
}

/// One amount or target, as Kubernetes writes it.
#[derive(Debug, Clone, Serialize)]
pub struct Setting {
    /// Such as `app's cpu request`.
    pub name: String,
    /// What it was, or null.
    pub from: serde_json::Value,
    /// What it becomes, or null.
    pub to: serde_json::Value,
}
