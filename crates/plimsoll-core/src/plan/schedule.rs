//! How many supply units each step needs.

use rayon::prelude::*;

use super::load::Load;
use super::policy::{self, Adjustment};
use super::requirement::{Origin, Requirement};
use super::supply_unit::SupplyUnit;
use super::{PlanSettings, Rule};

/// A plan that needs more nodes or replicas than this is taken to be impossible.
const MAX_UNITS: f64 = 1e9;
/// Slack for rounding when chances are compared.
const TOLERANCE: f64 = 1e-12;

/// A pool's future as seen from one moment.
pub(super) struct Problem<'a> {
    pub(super) loads: &'a [Load],
    /// One per load. They reach past the horizon by the start-up time.
    pub(super) needs: Vec<Requirement>,
    /// The start of the first planned step. Nothing from then on has been seen.
    pub(super) now: i64,
    pub(super) horizon: usize,
    pub(super) settings: &'a PlanSettings,
    pub(super) adjustments: &'a [Adjustment],
}

/// The amount for each step, and how it came about.
#[derive(Debug, Clone)]
pub(super) struct Schedule {
    pub(super) amounts: Vec<f64>,
    pub(super) rules: Vec<Rule>,
    /// The most that any step needs for its own risk.
    pub(super) busiest: f64,
    /// The expected share of steps that fall short.
    pub(super) shortfall: f64,
    /// Whether the upper bound takes that share past the risk.
    pub(super) misses_risk: bool,
}

impl Problem<'_> {
    /// The chance that `amount` is too little at `lead`. Resources' chances are added, which holds however they move together.
    pub(super) fn chance_short(&self, supply_unit: &SupplyUnit, lead: usize, amount: f64) -> f64 {
        (0..self.loads.len()).map(|index| self.chance_short_of(index, supply_unit, lead, amount)).sum()
    }

    fn chance_short_of(&self, index: usize, supply_unit: &SupplyUnit, lead: usize, amount: f64) -> f64 {
        // One kill is enough, so an amount of memory that stays must do for the last step, and not on average.
        let stays = self.settings.policy.constant && self.loads[index].can_be_killed;
        let (quantiles, lead) = (&self.needs[index].quantiles, if stays { self.horizon - 1 } else { lead });
        let outcomes = supply_unit.carries[index].outcomes.iter();
        outcomes.map(|(carried, chance)| chance * quantiles.chance_above(lead, amount * carried)).sum()
    }

    /// The least amount with which the steps at `leads` keep the risk on average.
    fn least_amount(&self, supply_unit: &SupplyUnit, leads: std::ops::Range<usize>) -> Option<f64> {
        let allowed = (self.settings.risk + TOLERANCE) * leads.len() as f64;
        let suffices = |amount: f64| {
            leads.clone().map(|lead| self.chance_short(supply_unit, lead, amount)).sum::<f64>() <= allowed
        };
        if suffices(0.0) {
            return Some(0.0);
        }
        let is_whole = supply_unit.allocation.is_some();
        let (mut short, mut enough) = (0.0, 1.0);
        while !suffices(enough) {
            (short, enough) = (enough, 2.0 * enough);
            if enough > if is_whole { MAX_UNITS } else { f64::MAX } {
                return None;
            }
        }
        while enough - short > if is_whole { 1.0 } else { (enough * 1e-14).max(f64::MIN_POSITIVE) } {
            let middle = f64::midpoint(short, enough);
            if suffices(middle) { enough = middle } else { short = middle }
        }
        if !is_whole {
            // The tolerance must not leave it a hair under a level that the history reaches again and again.
            let own = |lead| self.needs[0].quantiles.quantile(lead, 1.0 - self.settings.risk);
            enough = enough.max(leads.map(own).fold(f64::INFINITY, f64::min));
        }
        Some(supply_unit.round_up(enough))
    }

    /// `None` if no number of this supply unit keeps the risk.
    pub(super) fn schedule(&self, supply_unit: &SupplyUnit) -> Option<Schedule> {
        let (leads, risk) = (self.needs[0].quantiles.leads(), self.settings.risk);
        let per_step: Vec<f64> =
            (0..leads).map(|lead| self.least_amount(supply_unit, lead..lead + 1)).collect::<Option<_>>()?;
        let is_memory = |index: &usize| matches!(self.needs[*index].origin, Origin::Memory(_));
        let deciding = (0..self.loads.len()).find(is_memory).unwrap_or(0);
        let reason = self.needs[deciding].reason(&self.loads[deciding], self.horizon, risk);
        let mut rules = vec![policy::record("risk", reason, &[], &per_step[..self.horizon])];
        let mut amounts = per_step.clone();
        if self.settings.policy.constant {
            amounts = vec![self.least_amount(supply_unit, 0..self.horizon)?; leads];
            let reason = "one amount throughout, with the same risk over the horizon as a whole".to_owned();
            rules.push(policy::record("constant", reason, &per_step, &amounts[..self.horizon]));
        }
        let mut was_capped = false;
        let mut busiest = vec![per_step[..self.horizon].iter().copied().fold(0.0, f64::max)];
        for adjustment in self.floors(supply_unit).iter().chain(self.adjustments) {
            let step = self.loads[0].series.step;
            let after = adjustment.apply(&amounts, supply_unit, step);
            was_capped |= matches!(adjustment, Adjustment::Most(_)) && after != amounts;
            rules.push(adjustment.record(&amounts, &after[..self.horizon]));
            (amounts, busiest) = (after, adjustment.apply(&busiest, supply_unit, step));
        }
        amounts.truncate(self.horizon);
        let chances = amounts
            .iter()
            .enumerate()
            .map(|(lead, &amount)| self.chance_short(supply_unit, lead, amount).min(1.0));
        let shortfall = chances.sum::<f64>() / self.horizon as f64;
        let busiest = amounts.iter().copied().fold(busiest[0], f64::max);
        let can_be_killed = self.loads.iter().any(|load| load.can_be_killed);
        let misses_risk = was_capped && (can_be_killed || shortfall > risk + TOLERANCE);
        let is_possible = busiest <= if supply_unit.allocation.is_some() { MAX_UNITS } else { f64::MAX };
        is_possible.then_some(Schedule { amounts, rules, busiest, shortfall, misses_risk })
    }

    pub(super) fn floors(&self, supply_unit: &SupplyUnit) -> Vec<Adjustment> {
        let floors = self
            .loads
            .iter()
            .enumerate()
            .flat_map(|(index, load)| load.floors(self.now).into_iter().map(move |floor| (index, floor)));
        floors
            .map(|(index, floor)| Adjustment::Floor {
                rule: floor.rule,
                amount: supply_unit.units_for(index, floor.amount),
                reason: floor.reason,
            })
            .collect()
    }

    /// The supply unit whose schedule costs least, among those that keep the risk or else come nearest to it.
    pub(super) fn cheapest(&self, supply_units: Vec<SupplyUnit>) -> Option<(usize, SupplyUnit, Schedule)> {
        const BATCH: usize = 16;
        // A unit carries less than its typical amount half the time, so demand at twice the risk must fit into that amount.
        let share =
            if self.settings.policy.constant { 0.5_f64 } else { 1.0 }.min(1.0 - 2.0 * self.settings.risk);
        let totals: Vec<f64> = self
            .needs
            .iter()
            .map(|need| (0..self.horizon).map(|lead| need.quantiles.quantile(lead, share)).sum())
            .collect();
        let price = |supply_unit: &SupplyUnit| supply_unit.price.unwrap_or(1.0);
        let least_cost = |supply_unit: &SupplyUnit| {
            price(supply_unit)
                * (0..totals.len())
                    .map(|index| supply_unit.units_for(index, totals[index]))
                    .fold(0.0, f64::max)
        };
        let mut order: Vec<(f64, usize)> = supply_units.iter().map(least_cost).zip(0..).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));

        // Supply units are ranked by how far they miss the risk, then by cost, then by how few units they need.
        let mut best: Option<([f64; 3], usize, Schedule)> = None;
        for batch in order.chunks(BATCH) {
            if best.as_ref().is_some_and(|([miss, cost, _], ..)| *miss == 0.0 && *cost < batch[0].0) {
                break;
            }
            let ranked = |&(_, index): &(f64, usize)| {
                let schedule = self.schedule(&supply_units[index])?;
                let units: f64 = schedule.amounts.iter().sum();
                let miss = if schedule.misses_risk { 1.0 + schedule.shortfall } else { 0.0 };
                Some((
                    [miss, crate::units::tidy(units * price(&supply_units[index])), units],
                    index,
                    schedule,
                ))
            };
            for found in batch.par_iter().filter_map(ranked).collect::<Vec<_>>() {
                if best.as_ref().is_none_or(|best| found.0 < best.0) {
                    best = Some(found);
                }
            }
        }
        let (_, index, schedule) = best?;
        Some((index, supply_units.into_iter().nth(index)?, schedule))
    }
}
