//! What can be wrong with a fleet's advice.

use crate::Warning;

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
    /// The prices lack this resource's.
    #[error("there is no price for {0}; give both, as in ‹price=cpu=0.03› ‹price=memory_gib=0.004›")]
    Unpriced(&'static str),
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error("these columns were not used: {}", .0.join(", "))]
    UnusedColumns(Vec<String>),
    #[error("{0} of the workloads have under three days of history, so nothing of theirs is lowered")]
    ShortHistory(usize),
    #[error(
        "the advice was not tested on the past, which takes three days of history and then a whole horizon"
    )]
    NoBacktest,
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
