//! What is asked of a fleet's advice.

use std::sync::Arc;

use super::FleetError;
use crate::Cancel;
use crate::model::Model;
use crate::sizing::{Prices, Question};
use crate::units::Step;

/// The hours in a month, as clouds bill it.
const MONTH: f64 = 730.0;

/// What a fleet's advice must keep.
#[derive(Debug, Clone)]
pub struct FleetSettings {
    /// The seconds for which the amounts stay.
    pub horizon: i64,
    /// The share of steps in which use may pass a CPU request.
    pub risk: f64,
    /// The chance that use passes a memory limit within the horizon.
    pub memory_risk: f64,
    /// What a core and memory cost for an hour.
    pub prices: Prices,
    /// Whether requests may part from the limits that they equal, and a pod without any may get some.
    pub may_change_qos: bool,
    /// The workloads whose performance is known, and their targets.
    pub models: Vec<WorkloadModel>,
    /// Whether to try the advice on the fleet's own past too.
    pub backtest: bool,
    /// Ends the work early.
    pub cancel: Cancel,
}

/// How one replica of a workload performs, and what it must achieve.
#[derive(Debug, Clone)]
pub struct WorkloadModel {
    /// The workload's name, or enough of its parts to tell it from the others.
    pub name: String,
    /// The model.
    pub model: Arc<Model>,
    /// The targets, and the inputs that are given.
    pub question: Question,
}

impl Default for FleetSettings {
    fn default() -> Self {
        let (prices, may_change_qos, models, cancel) = Default::default();
        let horizon = Step::WEEK.seconds();
        Self {
            horizon,
            risk: 0.05,
            memory_risk: 0.02,
            prices,
            may_change_qos,
            models,
            backtest: true,
            cancel,
        }
    }
}

impl FleetSettings {
    pub(super) fn monthly_prices(&self) -> Result<MonthlyPrices, FleetError> {
        let of = |name, resource| self.prices.of(name).ok_or(FleetError::Unpriced(resource));
        Ok(MonthlyPrices([MONTH * of("cpu", "CPU")?, MONTH * of("memory_mib", "memory")?]))
    }
}

/// What a core and a MiB cost for a month.
#[derive(Debug, Clone, Copy)]
pub(super) struct MonthlyPrices([f64; 2]);

impl MonthlyPrices {
    /// The cost of some cores and MiB, as far as they are known.
    pub(super) fn cost(self, amounts: [Option<f64>; 2]) -> f64 {
        amounts.into_iter().zip(self.0).filter_map(|(amount, price)| Some(amount? * price)).sum::<f64>() + 0.0
    }
}

/// By how much cores and MiB fall, where both ends are known.
pub(super) fn freed(before: [Option<f64>; 2], after: [Option<f64>; 2]) -> [Option<f64>; 2] {
    [0, 1].map(|resource| Some(before[resource]? - after[resource]?))
}
