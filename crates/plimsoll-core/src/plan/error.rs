//! Why there is no plan.

use crate::forecast::ForecastError;
use crate::sizing::SizingError;

/// Why there is no plan, for one series or for all.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum PlanError {
    /// An option's amount cannot be one of the demand's.
    #[error("‹{0}› is negative, or has a unit that does not suit the demand; give a plain number")]
    Amount(&'static str),
    /// The bounds contradict each other.
    #[error("‹least› is above ‹most›")]
    Bounds,
    /// One amount was given for two resources.
    #[error("one amount cannot mean both {0} and {1}; pick one with ‹resource›")]
    SeveralResources(String, String),
    /// Today's size was given for something that has none.
    #[error("‹current› takes a size only with ‹model›; give just the amount")]
    CurrentSize,
    /// A node's shape holds something else than amounts.
    #[error("‹node› takes amounts, such as cpu=32,memory=128Gi")]
    NodeShape,
    /// A node's shape lacks this resource.
    #[error("‹node› does not say how much {0} a node has")]
    NotInNode(String),
    /// No catalogue has this resource.
    #[error(
        "a catalogue holds cores, bytes and GPUs, and {0} is in no such unit; describe a node with ‹node={0}=AMOUNT›"
    )]
    NotInCatalog(String),
    /// Replicas cannot serve this resource.
    #[error(
        "{0} is an amount of a resource, and a throughput model needs a rate of requests; give such a series, or plan with ‹node›"
    )]
    NotARate(String),
    /// This resource is free memory.
    #[error("{0} is what is left, and not what is used; give the amount in use")]
    Remainder(String),
    /// It is unclear which of these inputs is the offered rate.
    #[error("name the varying input that is the offered rate with ‹rate_input›; the inputs are {}", .0.join(", "))]
    RateInput(Vec<String>),
    /// It is unclear which of these metrics meets the demand.
    #[error("name the throughput that meets the demand with ‹serves›; the model's metrics are {}", .0.join(", "))]
    Serves(Vec<String>),
    /// No series could be forecast.
    #[error(transparent)]
    Forecast(#[from] ForecastError),
    /// The replica's size could not be judged.
    #[error(transparent)]
    Sizing(#[from] SizingError),
}

impl PlanError {
    /// Whether other options would mend it.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Forecast(_) => false,
            Self::Sizing(error) => error.is_usage(),
            _ => true,
        }
    }
}
