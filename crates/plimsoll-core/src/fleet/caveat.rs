//! What can be wrong with a fleet's advice.

use crate::Warning;
use crate::sizing::SizingError;
use crate::units::{Unit, first_few, show_amount};

/// Why a fleet gets no advice.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum FleetError {
    /// None of these resources is a use of CPU or memory.
    #[error("no column is a use of CPU or memory in a known unit; name them like cpu_cores and memory_mib (there are {})", .0.join(", "))]
    NoUsage(Vec<String>),
    /// Two resources could play one part.
    #[error("{0} and {1} could both be a workload's {2}; pick the columns with ‹column›")]
    Ambiguous(String, String, &'static str),
    /// A column of today's amounts has no unit that suits it.
    #[error("the unit of {0} is unknown; name it like cpu_request or memory_limit_mib")]
    UnknownUnit(String),
    /// A column of CPU names no unit, and its values are too high for cores.
    #[error(
        "{0} is too high to be in cores; name it cpu_millicores if it is in those, or cpu_cores if it really is, and convert a percentage"
    )]
    UnlikelyCores(String),
    /// A column of kills holds words such as `true`.
    #[error(
        "{0} holds text, so its kills cannot be counted; write 1 for a kill and 0 for none, or remove it"
    )]
    KillsAsText(String),
    /// The prices lack this resource's.
    #[error("there is no price for {0}; give both, as in ‹price=cpu=0.03› ‹price=memory_gib=0.004›")]
    Unpriced(&'static str),
    /// A model's name means no workload.
    #[error("‹model› names {0}, but no workload is called so")]
    NoSuchWorkload(String),
    /// It could mean any of these.
    #[error("‹model› names {0}, which could be any of {names}; give the whole name", names = .1.join(", "))]
    SeveralWorkloads(String, Vec<String>),
    /// A model's answer depends on the offered load, and nothing tells what that is.
    #[error(
        "the load on {name} is unknown, since its model has no run_cpu_used; give one replica's, as in ‹given={input}=100›"
    )]
    UnknownLoad {
        /// The workload.
        name: String,
        /// The model's input for the load.
        input: String,
    },
    /// A model cannot answer.
    #[error("the model of {name}: {cause}")]
    Model {
        /// The workload.
        name: String,
        /// Why not.
        cause: Box<SizingError>,
    },
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error("these columns were not used: {}", .0.join(", "))]
    UnusedColumns(Vec<String>),
    #[error("with under three days of history, nothing is lowered for {}", first_few(.0))]
    ShortHistory(Vec<String>),
    #[error(
        "readings over two hours apart miss the peaks, so nothing is lowered for {}; export shorter steps, or each step's highest use as cpu_max_cores and memory_max_mib", first_few(.0)
    )]
    SparseReadings(Vec<String>),
    #[error("a LimitRange allows less than is needed by {}; raise its maximum", first_few(.0))]
    LimitRange(Vec<String>),
    #[error("pods without requests or limits stay BestEffort unless ‹change_qos› is given: {}", first_few(.0))]
    BestEffort(Vec<String>),
    #[error("no patch reaches an injected sidecar, so set these where they are injected: {}", first_few(.0))]
    InjectedSidecars(Vec<String>),
    #[error("the autoscaler's most replicas are often too few for {}; raise maxReplicas", first_few(.0))]
    AtMaxReplicas(Vec<String>),
    #[error("no node is large enough for the advised requests of {}", first_few(.0))]
    NoNodeIsEnough(Vec<String>),
    #[error(
        "the changes take {resource} to {}, but the quota {quota} allows {}; raise it first, or new pods are refused",
        of_quota(*.needed, .resource), of_quota(*.hard, .resource)
    )]
    Quota { quota: String, resource: &'static str, needed: f64, hard: f64 },
    #[error(
        "no measured size of {name} meets {targets}, so nothing of it is lowered; add replicas, or measure larger sizes"
    )]
    NoSizeIsEnough { name: String, targets: String },
    #[error("the load on {0} is above every run of its model, or unknown, so nothing of it is lowered")]
    LoadNotMeasured(String),
    #[error(
        "the advice was not tested on the past, which takes three days of history and then a whole horizon"
    )]
    NoBacktest,
}

fn of_quota(amount: f64, resource: &str) -> String {
    show_amount(amount, Some(if resource.ends_with("cpu") { Unit::CORES } else { Unit::MIB }))
}

impl Caveat {
    fn names(&mut self) -> Option<&mut Vec<String>> {
        match self {
            Self::LimitRange(names) | Self::BestEffort(names) | Self::AtMaxReplicas(names) => Some(names),
            _ => None,
        }
    }

    /// The same caveats, with one of each kind for all the pods that it is about.
    pub(super) fn joined(all: Vec<Self>) -> impl Iterator<Item = Self> {
        let mut joined: Vec<Self> = Vec::new();
        for mut caveat in all {
            let kind = std::mem::discriminant(&caveat);
            let first = joined.iter_mut().find(|other| std::mem::discriminant(&**other) == kind);
            match first.and_then(Self::names).zip(caveat.names()) {
                Some((names, more)) => names.append(more),
                None => joined.push(caveat),
            }
        }
        joined.into_iter()
    }
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
