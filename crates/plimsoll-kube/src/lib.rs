//! Kubernetes for Plimsoll: a namespace's series in Prometheus, and sizes and plans as YAML.
//!
//! This crate is internal and may change in any release: depend on `plimsoll` instead.

#[cfg(feature = "cluster")]
pub mod apply;
mod change;
#[cfg(feature = "cluster")]
pub mod cluster;
mod keda;
pub mod manifests;
mod namespace;
mod outcome;
mod patch;
mod path;
mod plan;
mod resources;
#[cfg_attr(not(feature = "cluster"), allow(dead_code, reason = "an API server fills in more of it"))]
mod snapshot;

pub use keda::cron_triggers;
pub use namespace::{FleetQuery, Namespace, Pods, ReadError, Scope, Sizing};
pub use outcome::{Changed, Obstacle, Setting, Skipped};
pub use patch::{Patches, advice_patches};
pub use plan::patches;
pub use resources::resources;

/// Why a plan cannot be written for Kubernetes. Another request would mend each.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum EmitError {
    #[error("‹emit=kubernetes› sizes containers, not nodes; use ‹emit=csv›")]
    Nodes,
    #[error(
        "‹emit=kubernetes› needs usage in known units, and {0} has none; \
         name it like cpu_cores or memory_bytes, or leave it out with ‹resource›"
    )]
    UnknownUnit(String),
    #[error("‹emit=kubernetes› needs one series of CPU and one of memory; pick them with ‹column›")]
    SeveralSeries,
    #[error("‹emit=kubernetes› needs usage in known units; name the columns like cpu_cores and memory_bytes")]
    NoResources,
    #[error("{0}")]
    NotOneContainer(Box<dyn std::error::Error + Send + Sync>),
    #[error("‹emit=keda› needs one schedule of counts; plan one series, with ‹model› or ‹node›")]
    NoCounts,
    #[error("‹emit=keda› needs calendar times and a ‹step› of whole minutes")]
    NoCalendar,
}

/// Users' text goes in as `DoubleQuoted`, so that no reader of YAML takes a name for a number or a truth value.
fn yaml(document: &impl serde::Serialize) -> String {
    serde_saphyr::to_string(document).expect("structs of text and integers have a YAML form")
}
