//! One pool's schedule, set out as part of the answer.

use super::buying::Buyer;
use super::forecasts::{LEVEL, LoadForecast};
use super::paths::Paths;
use super::requirement::Origin;
use super::run_out::FirstShortage;
use super::schedule::{Problem, Schedule};
use super::supply_unit::SupplyUnit;
use super::{Comparison, MemoryGrowth, PlannedPoint, PlannedSeries, Pool, RunOutDate};
use crate::units::{Step, Unit, tidy};

/// No date is given for capacity that lasts more seconds than this: ten years.
const MAX_WAIT: f64 = 3650.0 * 86_400.0;

/// What was decided for a pool.
pub(super) struct Decision<'a> {
    pub(super) problem: &'a Problem<'a>,
    /// One for each of its loads.
    pub(super) futures: &'a [LoadForecast],
    pub(super) supply_unit: &'a SupplyUnit,
    pub(super) schedule: &'a Schedule,
    /// The unit of the amounts, unless they are counts.
    pub(super) unit: Option<Unit>,
    /// Today's amount, and its price if that is not the supply unit's.
    pub(super) today: Option<(f64, Option<f64>)>,
    /// The supply unit's price where it is committed to.
    pub(super) committed_price: Option<f64>,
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

    /// The pool and its series, of which the first will have the position `first_series` in the plan.
    pub(super) fn answer(&self, first_series: usize) -> (Pool, Vec<PlannedSeries>) {
        let Self { problem, supply_unit, futures, .. } = *self;
        let (loads, settings) = (problem.loads, problem.settings);
        let mut pool = self.pool(first_series);
        let mut series: Vec<PlannedSeries> = (0..loads.len()).map(|index| self.series(index)).collect();
        let capacities: Vec<Option<f64>> = series.iter().map(|series| series.current_capacity).collect();
        let units = capacities
            .iter()
            .enumerate()
            .filter_map(|(index, known)| Some(supply_unit.units_for(index, (*known)?)));
        let today = units.reduce(f64::min).map(tidy);
        // A container's CPU request is meant to be passed now and then.
        let is_request = matches!(futures[0].need.origin, Origin::PastUse)
            || (loads[0].series.container.is_some() && !loads[0].can_be_killed);
        if (today.is_none() || is_request) && settings.lead_time.is_none() && self.committed_price.is_none() {
            return (pool, series);
        }
        let paths = Paths {
            processes: futures
                .iter()
                .zip(loads)
                .map(|(future, load)| future.process(load, settings))
                .collect(),
            steps: problem.horizon,
            risk: settings.risk,
            seed: settings.forecast.seed,
        };
        let buyer = Buyer { problem, supply_unit, paths: &paths };
        let prices = supply_unit.price.zip(self.committed_price);
        pool.commitment = prices.map(|(on_demand, committed)| buyer.commitment(on_demand, committed));
        if let Some(today) = today {
            let shortage = FirstShortage::of(&paths, &capacities);
            let time = |lead: usize| loads[0].series.time(loads[0].series.values.len() + lead);
            let scarcest = &mut series[shortage.series];
            scarcest.runs_out =
                scarcest.runs_out.into_iter().chain(shortage.lead(settings.risk).map(time)).min();
            let resource = scarcest.resource.clone();
            let first = RunOutDate {
                chance: settings.risk,
                time: series.iter().filter_map(|one| one.runs_out).min(),
            };
            pool.run_out = Some(shortage.describe(resource, first, settings.lead_time, time));
            let today = if supply_unit.allocation.is_some() { today.floor() } else { today };
            pool.orders =
                settings.lead_time.map_or_else(Vec::new, |lead_time| buyer.orders(today, lead_time));
        }
        (pool, series)
    }

    fn pool(&self, first_series: usize) -> Pool {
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
            run_out: None,
            orders: Vec::new(),
            commitment: None,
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

    fn series(&self, index: usize) -> PlannedSeries {
        let future = &self.futures[index];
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
        let highest = future.highest();
        let is_short_alone = |lead: usize, capacity: f64| {
            let each_step = if load.can_be_killed { quantiles } else { &future.need.quantiles };
            floors.iter().any(|floor| floor.amount > capacity)
                || highest.as_ref().map_or_else(
                    || each_step.chance_above(lead, capacity) > risk,
                    |limit| limit(lead, risk) > capacity,
                )
        };
        let is_shared = self.problem.loads.len() > 1;
        let is_short = |&lead: &usize| {
            current_capacity.is_some_and(|capacity| is_short_alone(lead, capacity))
                || ((!load.can_be_killed || is_shared)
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
