//! `pack`.

use plimsoll_core::Warning;
use plimsoll_core::pack::{self, Loss, Machines, PackSettings, Packing, Power};
use plimsoll_core::sizing::{Prices, Setting};
use plimsoll_io::catalog::read_catalog;

use super::{Catalog, Control, Error, RequestError, RightsizeRequest, Stage};

/// No region has more zones, and each is another case to try.
const MAX_ZONES: usize = 20;

/// What [`pack()`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PackRequest {
    /// The workloads, how to size them, and the prices. With `overcommit`, the risks are each node's.
    pub fleet: RightsizeRequest,
    /// Use nodes of this shape. With neither this nor a catalogue, the cluster's own pools are used.
    pub node: Vec<Setting>,
    /// Use the cheapest types of this price list.
    pub catalog: Catalog,
    /// What each node keeps for itself.
    pub reserved: Vec<Setting>,
    /// The zones to spread nodes over, where no cluster says.
    pub zones: usize,
    /// Go by what the workloads use together, and not by their requests.
    pub overcommit: bool,
    /// The loss to keep room for.
    pub spare: Option<Loss>,
    /// What an idle node draws.
    pub idle_watts: Option<f64>,
    /// What it draws with every core busy.
    pub full_watts: Option<f64>,
}

impl Default for PackRequest {
    fn default() -> Self {
        let (fleet, node, catalog, reserved, overcommit, spare, idle_watts, full_watts) = Default::default();
        Self { fleet, node, catalog, reserved, zones: 1, overcommit, spare, idle_watts, full_watts }
    }
}

impl PackRequest {
    fn power(&self) -> Result<Option<Power>, RequestError> {
        let invalid = |option, allowed: &str, watts: f64| {
            Err(RequestError::Invalid { option, allowed: allowed.into(), value: watts.to_string() })
        };
        match (self.idle_watts, self.full_watts) {
            (None, None) => Ok(None),
            (Some(_), None) => Err(RequestError::Needs("idle_watts", "full_watts")),
            (None, Some(_)) => Err(RequestError::Needs("full_watts", "idle_watts")),
            (Some(idle), _) if !(0.0..f64::INFINITY).contains(&idle) => {
                invalid("idle_watts", "zero or more", idle)
            }
            (Some(idle), Some(full)) if !(idle..f64::INFINITY).contains(&full) => {
                invalid("full_watts", "at least the idle power", full)
            }
            (Some(idle_watts), Some(full_watts)) => Ok(Some(Power { idle_watts, full_watts })),
        }
    }

    fn machines(&self) -> Result<Machines, Error> {
        self.catalog.check()?;
        RequestError::conflicts(
            &[("catalog", self.catalog.path.is_some())],
            ("node", !self.node.is_empty()),
        )?;
        Ok(match &self.catalog.path {
            Some(path) => {
                Machines::Catalog(read_catalog(path, &self.catalog.selection, &self.fleet.common.tables)?)
            }
            None if self.node.is_empty() => Machines::Cluster,
            None => Machines::Shape(self.node.clone()),
        })
    }
}

/// Whether it says that some of a cluster's pods could not be seen, so that no node is known to be free.
fn hides_pods(warning: &Warning) -> bool {
    match warning.code.as_str() {
        "missing_permission" | "failed_listing" => warning.message.contains("list pods"),
        code => code == "one_namespace",
    }
}

/// Places a fleet on as few nodes as it can. That a workload fits no node is a result, and no error.
pub fn pack(request: &PackRequest, control: &Control<'_>) -> Result<Packing, Error> {
    let RightsizeRequest { source, prices, common, .. } = &request.fleet;
    RequestError::count("zones", request.zones, 1..=MAX_ZONES)?;
    let (power, machines) = (request.power()?, request.machines()?);
    let mut sizing = request.fleet.settings(control)?;
    sizing.backtest = false;
    // A price of whole nodes says nothing of what a request costs.
    if ["cpu", "memory_mib"].iter().any(|name| sizing.prices.of(name).is_none()) {
        sizing.prices = Prices::default();
    }
    let mut fleet = source.read(common, control)?;
    // Moves are of single pods.
    if fleet.workloads.iter().all(|workload| workload.host.is_none()) {
        fleet.join_replicas();
    }
    let narrowed = [source.namespaces.len(), source.prometheus.workloads.len()];
    let settings = PackSettings {
        sizing,
        machines,
        prices: Prices(prices.clone()),
        reserved: request.reserved.clone(),
        zones: request.zones,
        is_part: narrowed != [0, 0]
            || source.namespace_selector.is_some()
            || fleet.warnings.iter().any(hides_pods),
        overcommit: request.overcommit,
        spare: request.spare,
        power,
        seed: common.seed,
    };
    control.stage(Stage::Planning, || pack::pack(&fleet, &settings))
}
