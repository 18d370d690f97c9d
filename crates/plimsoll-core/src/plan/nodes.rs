//! Machines as supply units.

use super::load::Load;
use super::supply_unit::{SupplyUnit, UnitCapacity};
use super::{NodeChoice, PlanError, PlanWarning};
use crate::Value;
use crate::series::Series;
use crate::sizing::{Allocation, MachineType, Prices, Setting};
use crate::units::{Resource, Unit, show_amount};

impl NodeChoice {
    /// Why these nodes cannot be set against `series`, if they cannot.
    pub(super) fn objection(&self, series: &Series) -> Option<PlanError> {
        let resource = series.resource.clone();
        match self {
            Self::Shape(shape, _) => {
                setting_for(shape, series).is_none().then_some(PlanError::NotInNode(resource))
            }
            Self::Catalog(machines) => {
                let held = machines.first().and_then(|machine| supply(machine, series));
                held.is_none().then_some(PlanError::NotInCatalog(resource))
            }
        }
    }

    pub(super) fn caveat(&self, series: &Series) -> Option<PlanWarning> {
        let Self::Shape(shape, _) = self else { return None };
        let setting = setting_for(shape, series)?;
        let (amount, unit) = (setting.value.number()?, Unit::of_name(&setting.name)?);
        if series.unit.is_none() {
            return Some(PlanWarning::UnknownUnit(series.resource.clone()));
        }
        (unit.convert(amount, Unit::GIB)? < 1.0)
            .then(|| PlanWarning::TinyNode(show_amount(amount, Some(unit))))
    }

    pub(super) fn supply_units(&self, loads: &[Load]) -> Result<Vec<SupplyUnit>, PlanError> {
        match self {
            Self::Shape(shape, prices) => Ok(vec![unit_of_shape(shape, prices, loads)?]),
            // Work that is counted in cores expects whole ones.
            Self::Catalog(machines) => Ok(machines
                .iter()
                .filter(|machine| !machine.is_shared_core)
                .filter_map(|machine| unit_of_type(machine, loads))
                .collect()),
        }
    }
}

fn setting_for<'a>(shape: &'a [Setting], series: &Series) -> Option<&'a Setting> {
    let resource = series.met_by();
    // A column such as cpu_usage_percent is about CPU, but is not in cores.
    let is_convertible =
        series.unit.is_some() || ["cpu", "memory", "gpu"].contains(&series.resource.as_str());
    let by_kind = || {
        shape.iter().find(|setting| {
            is_convertible && resource.is_some() && Resource::of_name(&setting.name) == resource
        })
    };
    shape.iter().find(|setting| setting.name == series.resource).or_else(by_kind)
}

fn unit_of_shape(shape: &[Setting], prices: &Prices, loads: &[Load]) -> Result<SupplyUnit, PlanError> {
    let carry = |load: &Load| {
        let setting = setting_for(shape, &load.series)?;
        let amount = setting.value.number()?;
        let converted = Unit::of_name(&setting.name)
            .zip(load.series.unit)
            .map_or(Some(amount), |(from, to)| from.convert(amount, to));
        converted.filter(|amount| *amount >= 0.0).map(UnitCapacity::certain)
    };
    let carries = loads.iter().map(carry).collect::<Option<_>>();
    let allocation: Allocation =
        shape.iter().map(|setting| (setting.name.clone(), setting.value.clone())).collect();
    let (names, values): (Vec<String>, Vec<Value>) =
        allocation.clone().into_iter().chain([("nodes".to_owned(), Value::Number(1.0))]).unzip();
    let is_priced = !prices.is_default() && names.iter().any(|name| prices.of(name).is_some());
    Ok(SupplyUnit {
        carries: carries.ok_or(PlanError::NodeShape)?,
        price: is_priced.then(|| prices.cost(&names, &values)),
        allocation: Some(allocation),
        machine_type: None,
    })
}

fn supply(machine: &MachineType, series: &Series) -> Option<f64> {
    match series.met_by()? {
        Resource::Gpu => Some(machine.gpus),
        resource => Some(machine.amount(resource)? / series.unit?.size),
    }
}

fn unit_of_type(machine: &MachineType, loads: &[Load]) -> Option<SupplyUnit> {
    let amounts = [("cpu", machine.cores), ("memory_mib", machine.memory_mib), ("gpu", machine.gpus)];
    let present = amounts.into_iter().filter(|(_, amount)| *amount > 0.0);
    Some(SupplyUnit {
        allocation: Some(present.map(|(name, amount)| (name.to_owned(), Value::Number(amount))).collect()),
        machine_type: Some(machine.name.clone()),
        price: Some(machine.price),
        carries: loads
            .iter()
            .map(|load| supply(machine, &load.series).map(UnitCapacity::certain))
            .collect::<Option<_>>()?,
    })
}
