//! `rightsize`.

use plimsoll_core::fleet::{self, FleetAdvice, FleetSettings};
use plimsoll_core::sizing::{Price, Prices};
use plimsoll_core::units::Step;

use super::{Common, Control, Error, FleetSource, RequestError, Stage};

/// What [`rightsize`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RightsizeRequest {
    /// The workloads.
    pub source: FleetSource,
    /// How long the amounts stay.
    pub horizon: Step,
    /// The share of steps in which use may pass a CPU request.
    pub risk: f64,
    /// The chance that use passes a memory limit within the horizon.
    pub memory_risk: f64,
    /// What a core and memory cost for an hour.
    pub prices: Vec<Price>,
    /// How to read tables.
    pub common: Common,
}

impl Default for RightsizeRequest {
    fn default() -> Self {
        let (source, prices, common) = Default::default();
        Self { source, horizon: Step::WEEK, risk: 0.05, memory_risk: 0.02, prices, common }
    }
}

/// Advises a CPU request, a memory request and a memory limit for each workload of a fleet.
pub fn rightsize(request: &RightsizeRequest, control: &Control<'_>) -> Result<FleetAdvice, Error> {
    let RightsizeRequest { source, horizon, risk, memory_risk, prices, common } = request.clone();
    RequestError::share("risk", risk)?;
    RequestError::share("memory_risk", memory_risk)?;
    let (fleet, cancel) = (source.read(&common, control)?, control.cancel.clone());
    let settings =
        FleetSettings { horizon: horizon.seconds(), risk, memory_risk, prices: Prices(prices), cancel };
    control.stage(Stage::Sizing, || fleet::rightsize(&fleet, &settings))
}
