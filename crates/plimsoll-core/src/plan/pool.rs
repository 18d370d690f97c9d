//! One pool's schedule, set out as part of the answer.

use super::foresight::{Foresight, LEVEL};
use super::need::Origin;
use super::offer::Offer;
use super::schedule::{Schedule, Situation};
use super::{Comparison, MemoryGrowth, PlannedPoint, PlannedSeries, Pool};
use crate::units::{Step, Unit, tidy};

/// No date is given for capacity that lasts more seconds than this: ten years.
const MAX_WAIT: f64 = 3650.0 * 86_400.0;

/// What was decided for a pool.
pub(super) struct Decision<'a> {
    pub(super) situation: &'a Situation<'a>,
    pub(super) offer: &'a Offer,
    pub(super) schedule: &'a Schedule,
    /// The unit of the amounts, unless they are counts.
    pub(super) unit: Option<Unit>,
    /// Today's amount, and its price if that is not the offer's.
    pub(super) today: Option<(f64, Option<f64>)>,
}

impl Decision<'_> {
    fn hours_per_step(&self) -> f64 {
        self.situation.loads[0].series.step.seconds() as f64 / 3600.0
    }

    fn unit_hours(&self) -> f64 {
        self.schedule.amounts.iter().sum::<f64>() * self.hours_per_step()
    }

    fn compare(&self, amount: f64, price: Option<f64>) -> Comparison {
        let unit_hours = amount * self.situation.horizon as f64 * self.hours_per_step();
        let (theirs, ours) =
            (unit_hours * price.unwrap_or(1.0), self.unit_hours() * self.offer.price.unwrap_or(1.0));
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
        let (loads, offer) = (self.situation.loads, self.offer);
        let (least, most) = plimsoll_learn::stats::range(&self.schedule.amounts);
        Pool {
            name: loads[0].series.name.clone(),
            resources: loads.iter().map(|load| load.series.resource.clone()).collect(),
            unit: self.unit,
            series: first_series..first_series + loads.len(),
            allocation: offer.allocation.clone(),
            machine_type: offer.machine_type.clone(),
            price: offer.price,
            least,
            most,
            unit_hours: tidy(self.unit_hours()),
            cost: offer.price.map(|price| tidy(price * self.unit_hours())),
            shortfall: self.schedule.shortfall,
            peak: self.compare(self.schedule.busiest, offer.price),
            current: self.today.map(|(amount, price)| self.compare(amount, price.or(offer.price))),
            rules: self.schedule.rules.clone(),
            replay: None,
        }
    }

    /// If `amount` is too little for all the loads together at `lead`, the one that is likeliest to be short.
    fn scarcest(&self, lead: usize, amount: f64) -> Option<usize> {
        let Self { situation, offer, .. } = *self;
        let chance = |index: usize| {
            situation.needs[index].outlook.chance_above(lead, amount * offer.carries[index].typical)
        };
        let is_short = situation.chance_short(offer, lead, amount) > situation.settings.risk;
        (0..situation.loads.len()).max_by(|&a, &b| chance(a).total_cmp(&chance(b))).filter(|_| is_short)
    }

    pub(super) fn series(&self, index: usize, foresight: &Foresight) -> PlannedSeries {
        let (load, outlook, offer) = (&self.situation.loads[index], &foresight.forecast, self.offer);
        let (series, carried) = (&load.series, offer.carries[index].typical);
        let time = |lead: usize| series.time(series.values.len() + lead);
        let point = |(lead, &amount): (usize, &f64)| PlannedPoint {
            time: time(lead),
            value: outlook.quantile(lead, 0.5),
            lower: outlook.quantile(lead, tidy(0.5 - LEVEL / 2.0)),
            upper: outlook.quantile(lead, tidy(0.5 + LEVEL / 2.0)),
            capacity: amount * carried,
            count: offer.allocation.as_ref().map(|_| amount as u64),
            allocation: offer.allocation.clone(),
            cost: offer.price.map(|price| tidy(price * amount * self.hours_per_step())),
        };
        // Replicas of another size carry another load, of which nothing is known here.
        let stated = self.today.filter(|(_, price)| price.is_none()).map(|(amount, _)| amount);
        let current_capacity = stated.map(|amount| amount * carried).or(series.capacity);
        let (risk, floors) = (self.situation.settings.risk, load.floors(self.situation.now));
        let memory = match &foresight.need.origin {
            Origin::Memory(peak) => Some(peak),
            _ => None,
        };
        let is_short_alone = |lead: usize, capacity: f64| {
            floors.iter().any(|floor| floor.amount > capacity)
                || memory.map_or_else(
                    || foresight.need.outlook.chance_above(lead, capacity) > risk,
                    |peak| peak.limit(lead + 1, risk) > capacity,
                )
        };
        let is_shared = self.situation.loads.len() > 1;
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
            runs_out: (0..self.situation.horizon).find(is_short).map(time),
            current_capacity,
            growth,
            past_error: foresight.past_error,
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
