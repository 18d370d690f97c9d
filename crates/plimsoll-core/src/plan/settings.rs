//! What a plan is asked for.

use std::str::FromStr;
use std::sync::Arc;

use serde::Serialize;

use super::{GivenForecast, Observed, Policy, Scenario};
use crate::forecast::ForecastSettings;
use crate::sizing::{MachineType, Performance, Prices, Question, Setting};
use crate::units::{ParseError, Quantity};

/// What must be covered in each step.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    strum::VariantArray,
    strum::IntoStaticStr,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Cover {
    /// The most at once, where the source shows it.
    Peak,
    /// The mean.
    Mean,
}

/// How a series of requests is counted.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum DemandUnit {
    /// Each value is a rate per second.
    PerSecond,
    /// Each value is the number in its step.
    PerStep,
}

/// What holds for every form of plan.
#[derive(Debug, Clone)]
pub struct PlanSettings {
    /// How many seconds to plan for.
    pub horizon: i64,
    /// How to forecast. Its own horizon is not used.
    pub forecast: ForecastSettings,
    /// The share of steps in which demand may exceed capacity.
    pub risk: f64,
    /// What must be covered.
    pub cover: Cover,
    /// Practical limits on following demand.
    pub policy: Policy,
    /// What is provided today.
    pub current: Option<CurrentSupply>,
    /// Whether the parts of a total draw on one pool, as a cluster's users do and its partitions do not.
    pub parts_share: bool,
    /// Whether to run the policy over the history too.
    pub replay: bool,
    /// In a replay, the seconds between plans. By default each plan is followed to its end.
    pub replan_every: Option<i64>,
    /// The seconds from ordering capacity to having it.
    pub lead_time: Option<i64>,
    /// The prices of what is paid for throughout the horizon, if there are any.
    pub committed_prices: Prices,
    /// Other futures to plan for too.
    pub scenarios: Vec<Scenario>,
    /// Forecasts that take the place of our own.
    pub given: Arc<[GivenForecast]>,
}

/// What meets the demand.
pub enum Supply<'a> {
    /// Any amount of the demand's own unit, at these prices if there are any.
    Capacity(Prices),
    /// Whole machines.
    Nodes(NodeChoice),
    /// Copies of a measured workload.
    Replicas(Box<ReplicaChoice<'a>>),
}

/// Which machines may be used.
#[derive(Debug, Clone)]
pub enum NodeChoice {
    /// One shape. Its price is that of `nodes`, plus those of what it holds.
    Shape(Vec<Setting>, Prices),
    /// The type that makes the cheapest plan.
    Catalog(Vec<MachineType>),
}

/// Which replicas may be used.
pub struct ReplicaChoice<'a> {
    /// What a replica of each size can do.
    pub performance: &'a dyn Performance,
    /// The allowed sizes, their prices and the latency targets.
    pub question: Question,
    /// The throughput that meets the demand. By default, the only metric that ends in `_per_s`.
    pub serves: Option<String>,
    /// The input that is the load offered to a replica. By default it is known by its name.
    pub rate_input: Option<String>,
    /// How the demand is counted. By default each series' name and kind say, and else it is per second.
    pub demand_unit: Option<DemandUnit>,
    /// The share of its throughput that a replica may be asked for.
    pub max_utilisation: Option<f64>,
    /// Recent steps of production, oldest first, where the model is to be checked against them.
    pub production: Option<Vec<Observed>>,
}

/// What is provided today, written `12` or `count=12,cpu=1,memory=1Gi`.
#[derive(Debug, Clone, PartialEq)]
pub struct CurrentSupply {
    /// The capacity, or the number of nodes or replicas.
    pub amount: Quantity,
    /// The size of one replica, if it is not the planned one.
    pub size: Vec<Setting>,
}

impl FromStr for CurrentSupply {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (mut amounts, mut size) = (Vec::new(), Vec::new());
        for part in text.split(',') {
            match part.split_once('=') {
                Some((name, _)) if name.trim() != "count" => size.push(part.parse()?),
                named => amounts.push(named.map_or(part, |(_, count)| count).parse::<Quantity>()?),
            }
        }
        match amounts[..] {
            [amount] if amount.number >= 0.0 => Ok(Self { amount, size }),
            _ => Err(ParseError(format!(
                "{text:?} is not an amount such as 12, or a count with a size such as count=12,cpu=1,memory=1Gi"
            ))),
        }
    }
}
