//! One pool's schedule, set out as part of the answer.

use super::forecasts::{LEVEL, LoadForecast};
use super::requirement::Origin;
use super::schedule::{Problem, Schedule};
use super::supply_unit::SupplyUnit;
use super::{Comparison, MemoryGrowth, PlannedPoint, PlannedSeries, Pool};
use crate::units::{Step, Unit, tidy};

/// No date is given for capacity that lasts more seconds than this: ten years.
const MAX_WAIT: f64 = 3650.0 * 86_400.0;

/// What was decided for a pool.
pub(super) struct Decision<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) supply_unit: &'a SupplyUnit,
    pub(super) schedule: &'a Schedule,
    /// The unit of the amounts, unless they are counts.
    pub(super) unit: Option<Unit>,
    /// Today's amount, and its price if that is not the supply unit's.
    pub(super) today: Option<(f64, Option<f64>)>,
}

impl Decision<'_> {
    fn hours_per_step(&self) -> f64 {
        self.problem.loads[0].series.step.seconds() as f64 / 3600.0
    }

    fn unit_hours(&self) -> f64 {
        self.schedule.amounts.iter().sum::<f64>() * self.hours_per_step()
    }

    fn compare(&self, amount: f64, price: Option<f64>) -> Comparison {
        let unit_hours = amount * self.problem.horizon as f64 * self.hours_per_step();
        let (theirs, ours) =
            (unit_hours * price.unwrap_or(1.0), self.unit_hours() * self.supply_unit.price.unwrap_or(1.0));
        let share = (theirs > 0.0).then(|| 1.0 - tidy(ours / theirs));
        Comparison {
            amount,
            cost: price.map(|_| tidy(theirs)),
            saving: price.map(|_| tidy(theirs * share.unwrap_or(0.0))),
            saving_share: share,
        }
    }

    /// `first_series` is the position that its series will have in the plan.
    pub(super) fn pool(&self, first_series: usize) -> Pool {
        let (loads, supply_unit) = (self.problem.loads, self.supply_unit);
        let (least, most) = plimsoll_learn::stats::range(&self.schedule.amounts);
        Pool {
            name: loads[0].series.name.clone(),
            resources: loads.iter().map(|load| load.series.resource.clone()).collect(),
            unit: self.unit,
            series: first_series..first_series + loads.len(),
            allocation: supply_unit.allocation.clone(),
            machine_type: supply_unit.machine_type.clone(),
            price: supply_unit.price,
            least,
            most,
            unit_hours: tidy(self.unit_hours()),
            cost: supply_unit.price.map(|price| tidy(price * self.unit_hours())),
            shortfall: self.schedule.shortfall,
            peak: self.compare(self.schedule.busiest, supply_unit.price),
            current: self.today.map(|(amount, price)| self.compare(amount, price.or(supply_unit.price))),
            rules: self.schedule.rules.clone(),
            replay: None,
        }
    }

    /// If `amount` is too little for all the loads together at `lead`, the one that is likeliest to be short.
    fn scarcest(&self, lead: usize, amount: f64) -> Option<usize> {
        let Self { problem, supply_unit, .. } = *self;
        let chance = |index: usize| {
            problem.needs[index].quantiles.chance_above(lead, amount * supply_unit.carries[index].typical)
        };
        let is_short = problem.chance_short(supply_unit, lead, amount) > problem.settings.risk;
        (0..problem.loads.len()).max_by(|&a, &b| chance(a).total_cmp(&chance(b))).filter(|_| is_short)
    }

    pub(super) fn series(&self, index: usize, future: &LoadForecast) -> PlannedSeries {
        let (load, quantiles, supply_unit) = (&self.problem.loads[index], &future.forecast, self.supply_unit);
        let (series, carried) = (&load.series, supply_unit.carries[index].typical);
        let time = |lead: usize| series.time(series.values.len() + lead);
        let point = |(lead, &amount): (usize, &f64)| PlannedPoint {
            time: time(lead),
            value: quantiles.quantile(lead, 0.5),
            lower: quantiles.quantile(lead, tidy(0.5 - LEVEL / 2.0)),
            upper: quantiles.quantile(lead, tidy(0.5 + LEVEL / 2.0)),
            capacity: amount * carried,
            count: supply_unit.allocation.as_ref().map(|_| amount as u64),
            allocation: supply_unit.allocation.clone(),
            cost: supply_unit.price.map(|price| tidy(price * amount * self.hours_per_step())),
        };
        // Replicas of another size carry another load, of which nothing is known here.
        let stated = self.today.filter(|(_, price)| price.is_none()).map(|(amount, _)| amount);
        let current_capacity = stated.map(|amount| amount * carried).or(series.capacity);
        let (risk, floors) = (self.problem.settings.risk, load.floors(self.problem.now));
        let memory = match &future.need.origin {
            Origin::Memory(peak) => Some(peak),
            _ => None,
        };
        let is_short_alone = |lead: usize, capacity: f64| {
            floors.iter().any(|floor| floor.amount > capacity)
                || memory.map_or_else(
                    || future.need.quantiles.chance_above(lead, capacity) > risk,
                    |peak| peak.limit(lead + 1, risk) > capacity,
                )
        };
        let is_shared = self.problem.loads.len() > 1;
        let is_short = |&lead: &usize| {
            current_capacity.is_some_and(|capacity| is_short_alone(lead, capacity))
                || ((memory.is_none() || is_shared)
                    && stated.and_then(|amount| self.scarcest(lead, amount)) == Some(index))
        };
        let seconds = series.step.seconds() as f64;
        let growth = memory.and_then(|peak| {
            let per_second = peak.growth()?.0 / seconds;
            let left = current_capacity.map(|capacity| (capacity - peak.expected(0)).max(0.0) / per_second);
            Some(MemoryGrowth {
                per_day: per_second * Step::DAY.seconds() as f64,
                reaches_capacity: left.filter(|left| *left < MAX_WAIT).map(|left| series.end() + left as i64),
            })
        });
        PlannedSeries {
            name: series.name.clone(),
            resource: series.resource.clone(),
            unit: series.unit,
            kind: series.kind,
            met_by: series.met_by(),
            step: series.step,
            cover: load.cover,
            container: series.container.clone(),
            runs_out: (0..self.problem.horizon).find(is_short).map(time),
            current_capacity,
            growth,
            past_error: future.past_error,
            points: self.schedule.amounts.iter().enumerate().map(point).collect(),
            history: series
                .values
                .iter()
                .enumerate()
                .map(|(index, value)| (series.time(index), *value))
                .collect(),
        }
    }
}
