//! One unit of supply: what it carries, and its price.

use crate::model::Estimate;
use crate::sizing::Allocation;

/// The edges of the slices into which a replica's throughput is cut: thin where it is low, since that is where plans fail.
const EDGES: [f64; 19] = [
    0.0, 0.0005, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85,
    1.0,
];

/// A node, a replica, or one of the demand's own units.
#[derive(Debug, Clone, Default)]
pub(super) struct SupplyUnit {
    /// `None` for plain capacity, which need not come in whole units.
    pub(super) allocation: Option<Allocation>,
    pub(super) machine_type: Option<String>,
    /// For an hour.
    pub(super) price: Option<f64>,
    /// One for each series of the pool.
    pub(super) carries: Vec<UnitCapacity>,
}

impl SupplyUnit {
    /// `amount` as it can be bought.
    pub(super) fn round_up(&self, amount: f64) -> f64 {
        let amount = crate::units::tidy(amount);
        if self.allocation.is_some() { amount.ceil() } else { amount }
    }

    /// The units that typically carry `demand` of series `index`.
    pub(super) fn units_for(&self, index: usize, demand: f64) -> f64 {
        if demand > 0.0 { demand / self.carries[index].typical } else { 0.0 }
    }
}

/// How much demand one unit carries, which for a replica is uncertain.
#[derive(Debug, Clone)]
pub(super) struct UnitCapacity {
    /// The median or, where the runs were made at several rates, the highest that holds.
    pub(super) typical: f64,
    /// Possible amounts in ascending order, each with its chance.
    pub(super) outcomes: Vec<(f64, f64)>,
}

impl UnitCapacity {
    pub(super) fn certain(amount: f64) -> Self {
        Self { typical: amount, outcomes: vec![(amount, 1.0)] }
    }

    pub(super) fn scaled(&self, factor: f64) -> Self {
        Self {
            typical: self.typical * factor,
            outcomes: self.outcomes.iter().map(|(amount, chance)| (amount * factor, *chance)).collect(),
        }
    }

    /// The throughput of one new run, so that the model's uncertainty and the noise between runs both count.
    pub(super) fn of_run(estimate: &Estimate, scale: f64) -> Self {
        let slice = |edges: &[f64]| {
            (scale * estimate.run_quantile(edges[0].midpoint(edges[1])).max(0.0), edges[1] - edges[0])
        };
        Self { typical: scale * estimate.value().max(0.0), outcomes: EDGES.windows(2).map(slice).collect() }
    }
}
