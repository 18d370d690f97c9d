//! How many units of an offer each step needs.

use rayon::prelude::*;

use super::load::Load;
use super::need::{Need, Origin};
use super::offer::Offer;
use super::policy::{self, Adjustment};
use super::{PlanSettings, Rule};

/// A plan that needs more nodes or replicas than this is taken to be impossible.
const MAX_UNITS: f64 = 1e9;
/// Slack for rounding when chances are compared.
const DUST: f64 = 1e-12;

/// A pool's future as seen from one moment.
pub(super) struct Situation<'a> {
    pub(super) loads: &'a [Load],
    /// One per load. They reach past the horizon by the start-up time.
    pub(super) needs: Vec<Need>,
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

impl Situation<'_> {
    /// The chance that `amount` is too little at `lead`. Resources' chances are added, which holds however they move together.
    pub(super) fn chance_short(&self, offer: &Offer, lead: usize, amount: f64) -> f64 {
        (0..self.loads.len()).map(|index| self.chance_short_of(index, offer, lead, amount)).sum()
    }

    fn chance_short_of(&self, index: usize, offer: &Offer, lead: usize, amount: f64) -> f64 {
        // One kill is enough, so an amount of memory that stays must do for the last step, and not on average.
        let stays = self.settings.policy.constant && self.loads[index].is_fatal;
        let (outlook, lead) = (&self.needs[index].outlook, if stays { self.horizon - 1 } else { lead });
        let outcomes = offer.carries[index].outcomes.iter();
        outcomes.map(|(carried, chance)| chance * outlook.chance_above(lead, amount * carried)).sum()
    }

    /// The least amount with which the steps at `leads` keep the risk on average.
    fn least_amount(&self, offer: &Offer, leads: std::ops::Range<usize>) -> Option<f64> {
        let allowed = (self.settings.risk + DUST) * leads.len() as f64;
        let suffices = |amount: f64| {
            leads.clone().map(|lead| self.chance_short(offer, lead, amount)).sum::<f64>() <= allowed
        };
        if suffices(0.0) {
            return Some(0.0);
        }
        let is_whole = offer.allocation.is_some();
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
        Some(offer.round_up(enough))
    }

    /// `None` if no number of this offer keeps the risk.
    pub(super) fn schedule(&self, offer: &Offer) -> Option<Schedule> {
        let (leads, risk) = (self.needs[0].outlook.leads(), self.settings.risk);
        let per_step: Vec<f64> =
            (0..leads).map(|lead| self.least_amount(offer, lead..lead + 1)).collect::<Option<_>>()?;
        let is_memory = |index: &usize| matches!(self.needs[*index].origin, Origin::Memory(_));
        let deciding = (0..self.loads.len()).find(is_memory).unwrap_or(0);
        let reason = self.needs[deciding].reason(&self.loads[deciding], self.horizon, risk);
        let mut rules = vec![policy::record("risk", reason, &[], &per_step[..self.horizon])];
        let mut amounts = per_step.clone();
        if self.settings.policy.constant {
            amounts = vec![self.least_amount(offer, 0..self.horizon)?; leads];
            let reason = "one amount throughout, with the same risk over the horizon as a whole".to_owned();
            rules.push(policy::record("constant", reason, &per_step, &amounts[..self.horizon]));
        }
        let mut was_capped = false;
        let mut busiest = vec![per_step[..self.horizon].iter().copied().fold(0.0, f64::max)];
        for adjustment in self.floors(offer).iter().chain(self.adjustments) {
            let step = self.loads[0].series.step;
            let after = adjustment.apply(&amounts, offer, step);
            was_capped |= matches!(adjustment, Adjustment::Most(_)) && after != amounts;
            rules.push(adjustment.record(&amounts, &after[..self.horizon]));
            (amounts, busiest) = (after, adjustment.apply(&busiest, offer, step));
        }
        amounts.truncate(self.horizon);
        let chances =
            amounts.iter().enumerate().map(|(lead, &amount)| self.chance_short(offer, lead, amount).min(1.0));
        let shortfall = chances.sum::<f64>() / self.horizon as f64;
        let busiest = amounts.iter().copied().fold(busiest[0], f64::max);
        let is_fatal = self.loads.iter().any(|load| load.is_fatal);
        let misses_risk = was_capped && (is_fatal || shortfall > risk + DUST);
        let is_possible = busiest <= if offer.allocation.is_some() { MAX_UNITS } else { f64::MAX };
        is_possible.then_some(Schedule { amounts, rules, busiest, shortfall, misses_risk })
    }

    pub(super) fn floors(&self, offer: &Offer) -> Vec<Adjustment> {
        let floors = self
            .loads
            .iter()
            .enumerate()
            .flat_map(|(index, load)| load.floors(self.now).into_iter().map(move |floor| (index, floor)));
        floors
            .map(|(index, floor)| Adjustment::Floor {
                rule: floor.rule,
                amount: offer.units_for(index, floor.amount),
                reason: floor.reason,
            })
            .collect()
    }

    /// The offer whose schedule costs least, among those that keep the risk or else come nearest to it.
    pub(super) fn cheapest(&self, offers: Vec<Offer>) -> Option<(usize, Offer, Schedule)> {
        const BATCH: usize = 16;
        // A unit carries less than its typical amount half the time, so demand at twice the risk must fit into that amount.
        let share =
            if self.settings.policy.constant { 0.5_f64 } else { 1.0 }.min(1.0 - 2.0 * self.settings.risk);
        let totals: Vec<f64> = self
            .needs
            .iter()
            .map(|need| (0..self.horizon).map(|lead| need.outlook.quantile(lead, share)).sum())
            .collect();
        let price = |offer: &Offer| offer.price.unwrap_or(1.0);
        let least_cost = |offer: &Offer| {
            price(offer)
                * (0..totals.len()).map(|index| offer.units_for(index, totals[index])).fold(0.0, f64::max)
        };
        let mut order: Vec<(f64, usize)> = offers.iter().map(least_cost).zip(0..).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));

        // Offers are ranked by how far they miss the risk, then by cost, then by how few units they need.
        let mut best: Option<([f64; 3], usize, Schedule)> = None;
        for batch in order.chunks(BATCH) {
            if best.as_ref().is_some_and(|([miss, cost, _], ..)| *miss == 0.0 && *cost < batch[0].0) {
                break;
            }
            let ranked = |&(_, index): &(f64, usize)| {
                let schedule = self.schedule(&offers[index])?;
                let units: f64 = schedule.amounts.iter().sum();
                let miss = if schedule.misses_risk { 1.0 + schedule.shortfall } else { 0.0 };
                Some(([miss, crate::units::tidy(units * price(&offers[index])), units], index, schedule))
            };
            for found in batch.par_iter().filter_map(ranked).collect::<Vec<_>>() {
                if best.as_ref().is_none_or(|best| found.0 < best.0) {
                    best = Some(found);
                }
            }
        }
        let (_, index, schedule) = best?;
        Some((index, offers.into_iter().nth(index)?, schedule))
    }
}
