//! What holding something is charged.

use serde::Serialize;

use super::caveat::{AccountingError, Caveat};
use super::held::{Held, Runs};
use crate::demand::{JobDetails, JobResource, Scale};
use crate::sizing::Price;
use crate::units::{Resource, Unit};

/// Up to here, a number of cents is exact.
const MAX_TOTAL: f64 = 1e13;

/// What charges are counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChargeUnit {
    /// The currency of the prices.
    Money,
    /// Slurm's billing times hours.
    BillingHours,
    /// Cores times hours.
    CoreHours,
    /// GPUs times hours.
    GpuHours,
}

/// The prices of an hour.
pub(super) struct Tariff {
    pub unit: ChargeUnit,
    resources: [f64; 3],
    node: f64,
    billing: f64,
    pub per_kwh: Option<f64>,
}

impl Tariff {
    /// With no prices, Slurm's billing is counted, or else cores, or else GPUs.
    pub(super) fn new(
        runs: &Runs<'_>,
        prices: &[Price],
        caveats: &mut Vec<Caveat>,
    ) -> Result<Self, AccountingError> {
        let mut tariff =
            Self { unit: ChargeUnit::Money, resources: [0.0; 3], node: 0.0, billing: 0.0, per_kwh: None };
        prices.iter().try_for_each(|price| tariff.set(price))?;
        if prices.iter().all(|price| price.name == "kwh") {
            (tariff.unit, tariff.billing, tariff.resources) = match () {
                () if runs.iter().any(|held| held.job.details.billing.is_some()) => {
                    (ChargeUnit::BillingHours, 1.0, [0.0; 3])
                }
                () if runs.holds(JobResource::Cpu) => (ChargeUnit::CoreHours, 0.0, [1.0, 0.0, 0.0]),
                () => (ChargeUnit::GpuHours, 0.0, [0.0, 0.0, 1.0]),
            };
        }
        tariff.check(runs, caveats)?;
        Ok(tariff)
    }

    fn set(&mut self, Price { name, per_hour }: &Price) -> Result<(), AccountingError> {
        let unknown = || AccountingError::UnknownPrice(name.clone());
        let of =
            |unit: Unit| unit.convert(*per_hour, Unit::of_name(name).unwrap_or(unit)).ok_or_else(unknown);
        match (name.as_str(), Resource::of_name(name)) {
            ("kwh", _) => self.per_kwh = Some(*per_hour),
            ("billing", _) => self.billing = *per_hour,
            ("node" | "nodes", _) => self.node = *per_hour,
            ("gpu" | "gpus", _) => self.resources[JobResource::Gpu as usize] = *per_hour,
            (_, Some(Resource::Cpu)) => self.resources[JobResource::Cpu as usize] = of(Unit::CORES)?,
            (_, Some(Resource::Memory)) => self.resources[JobResource::Memory as usize] = of(Unit::GIB)?,
            _ => return Err(unknown()),
        }
        Ok(())
    }

    /// Refuses a price for what the log does not give, and counts the jobs that lack it.
    fn check(&self, runs: &Runs<'_>, caveats: &mut Vec<Caveat>) -> Result<(), AccountingError> {
        if self.billing > 0.0 && (self.node > 0.0 || self.resources != [0.0; 3]) {
            return Err(AccountingError::ChargedTwice);
        }
        let [cpu, memory, _] = self.resources;
        let is_in_bytes = runs.log.summary.header.scale == Scale::Absolute;
        type IsKnown<'a> = &'a dyn Fn(Held<'_>) -> bool;
        let needs: [(f64, _, _, IsKnown<'_>); 4] = [
            (cpu, "cpu", "its jobs' cores", &|held| held.job.allocated.get(JobResource::Cpu).is_some()),
            (memory, "memory", "its jobs' memory with a unit", &|held| {
                is_in_bytes && held.job.allocated.get(JobResource::Memory).is_some()
            }),
            (self.node, "nodes", "its jobs' nodes", &|held| held.job.details.nodes.is_some()),
            (self.billing, "billing", "it: export AllocTRES", &|held| held.job.details.billing.is_some()),
        ];
        for (_, priced, lacking, has) in needs.into_iter().filter(|need| need.0 > 0.0) {
            match runs.iter().filter(|&held| !has(held)).count() {
                0 => {}
                jobs if jobs == runs.iter().count() => {
                    return Err(AccountingError::CannotPrice { priced, lacking });
                }
                jobs => caveats.push(Caveat::JobsUncharged { jobs, priced }),
            }
        }
        let total: f64 = runs.iter().map(|held| self.charge(held)).sum();
        if total < MAX_TOTAL { Ok(()) } else { Err(AccountingError::TooDear) }
    }

    /// What is charged for the job as a whole. As in `sreport`, billing goes on while it is suspended.
    fn for_whole(&self, held: Held<'_>) -> f64 {
        let JobDetails { nodes, billing, .. } = held.job.details;
        let per_hour =
            self.node * f64::from(nodes.unwrap_or(0)) + self.billing * f64::from(billing.unwrap_or(0));
        per_hour * held.length_in_hours()
    }

    pub(super) fn charge(&self, held: Held<'_>) -> f64 {
        let for_parts: f64 =
            held.hours().into_iter().zip(self.resources).map(|(hours, price)| hours * price).sum();
        for_parts + self.for_whole(held)
    }

    /// All of a lost job's charge, and of another's what it left idle. Of a charge for the whole job, that is
    /// the share by which all that it held could have been less.
    pub(super) fn wasted(&self, held: Held<'_>) -> f64 {
        if held.is_lost() {
            return self.charge(held);
        }
        let (hours, idle) =
            (held.hours(), JobResource::ALL.map(|resource| held.idle_share(resource).unwrap_or(0.0)));
        let of_parts: f64 =
            (0..hours.len()).map(|index| hours[index] * idle[index] * self.resources[index]).sum();
        let least =
            idle.into_iter().zip(hours).filter(|part| part.1 > 0.0).map(|part| part.0).reduce(f64::min);
        of_parts + least.unwrap_or(0.0) * self.for_whole(held)
    }
}
