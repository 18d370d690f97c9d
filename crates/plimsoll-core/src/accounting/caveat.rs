//! Why a log's usage has no answer, and the caveats on one.

use crate::Warning;
use crate::queue::QueueError;
use crate::units::readable;

/// Why there is no answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant is")]
#[non_exhaustive]
pub enum AccountingError {
    #[error("no job of this log held anything in this time; check the export, and ‹from› and ‹now›")]
    NothingHeld,
    #[error("‹price› names {0}; the prices of a job log are cpu, memory_gib, gpu, node, billing and kwh")]
    UnknownPrice(String),
    #[error("Slurm's billing covers a job's resources already, so give a ‹price› for either it or them")]
    ChargedTwice,
    #[error("‹price› names {priced}, but this log does not give {lacking}")]
    CannotPrice { priced: &'static str, lacking: &'static str },
    #[error("these charges are too large to count; check ‹price›")]
    TooDear,
    #[error("‹power› is for nodes, but this log does not give its jobs' nodes; state it for cpu or gpu")]
    NoNodes,
    #[error("switching nodes off needs their number; give it, as in ‹current=cpu=4096,nodes=64›")]
    NodesUncounted,
    #[error(transparent)]
    Queue(#[from] QueueError),
}

impl AccountingError {
    /// Whether other options would mend it.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Queue(error) => error.is_usage(),
            other => *other != Self::NothingHeld,
        }
    }
}

/// A variant's name is its warning's code.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error("the log does not say what its jobs used, so nothing counts as idle: {0}")]
    UseUnknown(&'static str),
    #[error("{} jobs are charged nothing for {priced}, since the log gives them none", readable(*jobs as f64))]
    JobsUncharged { jobs: usize, priced: &'static str },
    #[error("{} jobs have no energy in the log, and count with none: state theirs with ‹power›", readable(*.0 as f64))]
    EnergyIncomplete(usize),
    #[error("the price of a kWh is not used, since the log gives no energy: state it with ‹power=cpu=10›")]
    EnergyUnknown,
    #[error(
        "tried on the past, the suggestions would have killed {}% of later jobs, which is over the ‹risk›: \
         these jobs change. Today's suggestions allow for that change, but not for a larger one", readable(100.0 * .0)
    )]
    RiskExceeded(f64),
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}
