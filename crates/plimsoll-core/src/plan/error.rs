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
    /// A scenario's addition fits no series, or several, of those with these resources.
    #[error(
        "the scenario {0} must add to exactly one series; name one of {resources} in place of add, or add up the series with ‹sum›",
        resources = .1.join(", ")
    )]
    ScenarioSeries(String, Vec<String>),
    /// There is a lead time, but nothing that could run out.
    #[error("‹lead_time› needs today's capacity; give it with ‹current›, which may be 0")]
    NothingToRunOut,
    /// The two kinds of price are not of the same things.
    #[error("‹committed_price› and ‹price› must both price what is planned, under the same names")]
    CommittedPrice,
    /// Percentiles on both sides of the median may be either.
    #[error(
        "columns such as p10 and p90 may be a forecast or a history; say which with ‹format=forecast› or ‹format=series›"
    )]
    ForecastOrHistory,
    /// A forecast says nothing of how high demand may be.
    #[error(
        "a forecast needs at least two quantiles, one above the median, in columns such as q0.5 and q0.95"
    )]
    NoQuantiles,
    /// A forecast's interval has no level.
    #[error(
        "this is a forecast whose lower and upper ends do not say their level; give it with ‹forecast_level› \
         (Plimsoll's default is 0.9 and Prophet's 0.8), or read it as a history with ‹format=series›"
    )]
    IntervalLevel,
    /// A forecast lacks a quantile at this time.
    #[error("the forecast lacks a quantile for {0}; fill it in, or start later with ‹from›")]
    ForecastGap(String),
    /// A forecast covers only this long.
    #[error("the forecast covers only {0}; give a shorter ‹horizon›, or none")]
    ForecastTooShort(String),
    /// Production cannot be compared with this model.
    #[error(
        "‹latency_query› needs runs at several offered rates, one ‹target› on a latency whose name has its unit, \
         and the size that is deployed, stated with ‹vary›"
    )]
    NoLatencyCurve,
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
            Self::Forecast(_) | Self::NoQuantiles | Self::ForecastGap(_) => false,
            Self::Sizing(error) => error.is_usage(),
            _ => true,
        }
    }
}
