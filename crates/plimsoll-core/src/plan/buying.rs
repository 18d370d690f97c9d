//! What to order in each quarter, and how much to commit to.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use plimsoll_learn::stats;
use serde::Serialize;

use super::paths::Paths;
use super::schedule::Problem;
use super::supply_unit::SupplyUnit;
use crate::units::{tidy, time_after};

/// A future's need is summed up by this many of its quantiles.
const LEVELS: usize = 200;

/// One quarter's order.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Order {
    /// When to place it.
    pub time: i64,
    /// When it arrives.
    pub arrives: i64,
    /// It is enough until the next one arrives, or the horizon ends.
    pub lasts_until: i64,
    /// How many nodes, or how much capacity.
    pub amount: f64,
    /// What there is then.
    pub total: f64,
}

/// The amount to pay for throughout the horizon at a lower price, with the rest bought on demand.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Commitment {
    /// How many nodes or replicas, or how much capacity.
    pub amount: f64,
    /// The committed price of one for an hour.
    pub price: f64,
    /// The share of it that is expected to be used.
    pub utilisation: f64,
    /// The expected cost of buying all that is needed on demand.
    pub on_demand_cost: f64,
    /// The expected saving on that.
    pub saving: f64,
    /// The saving is less than this with a chance of the stated risk.
    pub saving_at_risk: f64,
    /// What the best amount in hindsight is expected to save beyond `saving`.
    pub regret: f64,
}

/// A pool's futures, counted in what it buys.
pub(super) struct Buyer<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) supply_unit: &'a SupplyUnit,
    pub(super) paths: &'a Paths,
}

/// The start of the calendar quarter after that of `time`.
fn next_quarter(time: i64, zone: &TimeZone) -> Option<i64> {
    let date = Timestamp::from_second(time).ok()?.to_zoned_datetime(zone.clone()).date().first_of_month();
    let next = date.checked_add(i64::from(3 - (date.month() - 1) % 3).months()).ok()?;
    Some(next.to_zoned_datetime(zone.clone()).ok()?.timestamp().as_second())
}

impl Buyer<'_> {
    /// The units that each step of a future needs.
    fn needs(&self, path: &[Vec<f64>]) -> Vec<f64> {
        let units = |lead: usize| {
            let each =
                path.iter().enumerate().map(|(index, steps)| self.supply_unit.units_for(index, steps[lead]));
            let most = each.fold(0.0, f64::max);
            if self.supply_unit.allocation.is_some() { most.ceil() } else { most }
        };
        (0..self.paths.steps).map(units).collect()
    }

    /// The orders that arrive within the horizon. With them, the chance of any shortage between the first
    /// arrival and the end of each is the stated risk.
    pub(super) fn orders(&self, today: f64, lead_time: i64) -> Vec<Order> {
        let Problem { now, settings, loads, adjustments, horizon, .. } = *self.problem;
        let step = loads[0].series.step;
        let end = step.after(now, horizon as i64);
        let arrives = |time: i64| time_after(time, lead_time);
        let times = std::iter::successors(Some(now), |&time| next_quarter(time, &settings.forecast.timezone));
        let times: Vec<i64> = times.take_while(|&time| arrives(time) < end).collect();
        let ends: Vec<i64> = times.iter().skip(1).map(|&time| arrives(time)).chain([end]).collect();
        let arrival =
            (1..=horizon).take_while(|&steps| step.after(now, steps as i64) <= arrives(now)).count();
        let highest = self.paths.map(|path| {
            let needs = self.needs(path);
            let until = |end: &i64| {
                needs.iter().take(step.count_in(end - now)).skip(arrival).copied().fold(0.0, f64::max)
            };
            ends.iter().map(until).collect::<Vec<_>>()
        });
        let (floors, mut total) = (self.problem.floors(self.supply_unit), today);
        let order = |(index, &time): (usize, &i64)| {
            let needs: Vec<f64> = highest.iter().map(|path| path[index]).collect();
            let need = vec![self.supply_unit.round_up(stats::quantile(&needs, 1.0 - settings.risk))];
            let rules = floors.iter().chain(adjustments);
            let need = rules.fold(need, |need, rule| rule.apply(&need, self.supply_unit, step))[0];
            let amount = tidy((need - total).max(0.0));
            total = tidy(total + amount);
            Order { time, arrives: arrives(time), lasts_until: ends[index], amount, total }
        };
        times.iter().enumerate().map(order).collect()
    }

    /// One more unit pays for itself if it is needed for a share `committed / on_demand` of the time.
    pub(super) fn commitment(&self, on_demand: f64, committed: f64) -> Commitment {
        let hours = (self.paths.steps as i64 * self.problem.loads[0].series.step.seconds()) as f64 / 3600.0;
        let futures = self.paths.map(|path| {
            let needs = stats::sorted(&self.needs(path));
            let level = |index: usize| needs[(2 * index + 1) * needs.len() / (2 * LEVELS)];
            (0..LEVELS).map(level).collect::<Vec<f64>>()
        });
        let idle = 1.0 - committed / on_demand;
        let best = |sorted: &[f64]| {
            let rank = (idle * sorted.len() as f64) as usize;
            if idle > 0.0 { sorted[rank.min(sorted.len() - 1)] } else { 0.0 }
        };
        let used = |needs: &[f64], amount: f64| {
            needs.iter().map(|need| need.min(amount)).sum::<f64>() / needs.len() as f64
        };
        let saving =
            |needs: &[f64], amount: f64| hours * (on_demand * used(needs, amount) - committed * amount);
        let all = stats::sorted(&futures.concat());
        let amount = tidy(best(&all));
        let savings: Vec<f64> = futures.iter().map(|needs| saving(needs, amount)).collect();
        let in_hindsight: Vec<f64> = futures.iter().map(|needs| saving(needs, best(needs))).collect();
        Commitment {
            amount,
            price: committed,
            utilisation: if amount > 0.0 { tidy(used(&all, amount) / amount) } else { 0.0 },
            on_demand_cost: tidy(hours * on_demand * stats::mean(&all)),
            saving: tidy(stats::mean(&savings)),
            saving_at_risk: tidy(stats::quantile(&savings, self.paths.risk)),
            regret: tidy((stats::mean(&in_hindsight) - stats::mean(&savings)).max(0.0)),
        }
    }
}
