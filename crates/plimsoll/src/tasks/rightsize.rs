//! `rightsize`.

use std::path::PathBuf;

use plimsoll_core::demand::Purpose;
use plimsoll_core::fleet::{self, FleetAdvice, FleetSettings};
use plimsoll_core::sizing::{Price, Prices};
use plimsoll_core::units::Step;

use super::prometheus::as_url;
use super::{Common, Control, DemandSource, Error, Reading, RequestError, Stage};

/// What [`rightsize`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RightsizeRequest {
    /// Tables of the workloads' use, and perhaps of what they are given today.
    pub tables: Vec<PathBuf>,
    /// How long the amounts stay.
    pub horizon: Step,
    /// The share of steps in which use may pass a CPU request.
    pub risk: f64,
    /// The chance that use passes a memory limit within the horizon.
    pub memory_risk: f64,
    /// What a core and memory cost for an hour.
    pub prices: Vec<Price>,
    /// Read only these columns.
    pub columns: Vec<String>,
    /// The time that counts, and the columns' roles.
    pub reading: Reading,
    /// How to read tables.
    pub common: Common,
}

impl Default for RightsizeRequest {
    fn default() -> Self {
        let (tables, prices, columns, reading, common) = Default::default();
        Self { tables, horizon: Step::WEEK, risk: 0.05, memory_risk: 0.02, prices, columns, reading, common }
    }
}

/// Advises a CPU request, a memory request and a memory limit for each workload of a fleet.
pub fn rightsize(request: &RightsizeRequest, control: &Control<'_>) -> Result<FleetAdvice, Error> {
    let RightsizeRequest { tables, horizon, risk, memory_risk, prices, columns, reading, common } =
        request.clone();
    RequestError::share("risk", risk)?;
    RequestError::share("memory_risk", memory_risk)?;
    if tables.iter().any(|path| as_url(path).is_some()) {
        return Err(RequestError::NotAFleet.into());
    }
    let source = DemandSource { paths: tables, columns, reading, ..DemandSource::default() };
    let read = source.read(&source.options(Purpose::LookAhead, &common)?, control)?;
    if read.is_log() {
        return Err(RequestError::NotAFleet.into());
    }
    let (demand, cancel) = (read.into_demand(source.basis)?, control.cancel.clone());
    let settings =
        FleetSettings { horizon: horizon.seconds(), risk, memory_risk, prices: Prices(prices), cancel };
    control.stage(Stage::Sizing, || fleet::rightsize(&fleet::Fleet::from_table(demand)?, &settings))
}
