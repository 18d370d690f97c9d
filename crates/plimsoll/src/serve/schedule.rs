//! What the planned capacity of one series calls for at a given moment.

use plimsoll_core::plan::PlannedPoint;
use plimsoll_core::series::Series;
use plimsoll_core::units::Step;

use super::saved::{Point, Schedule, ScoredForecast};

/// The recent error covers a day, or this many steps where that is longer.
const MIN_SCORED_STEPS: i64 = 24;

impl From<&PlannedPoint> for Point {
    fn from(&PlannedPoint { time, value, lower, upper, capacity, count, .. }: &PlannedPoint) -> Self {
        Self { time, value, lower, upper, capacity, count }
    }
}

impl Point {
    /// This step, providing at least what `other` does.
    fn covering(self, other: &Self) -> Self {
        Self { capacity: self.capacity.max(other.capacity), count: self.count.max(other.count), ..self }
    }
}

impl Schedule {
    /// The schedule of `points`, which were planned from `series`.
    pub(super) fn new(series: &Series, points: Vec<Point>, hold: i64) -> Self {
        let observed = series.values.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        Self {
            name: series.name.clone(),
            resource: series.resource.clone(),
            step: series.step,
            observed_until: series.time(observed),
            is_carried_over: false,
            hold: series.step.count_in(hold) as i64 * series.step.seconds(),
            past: Vec::new(),
            points,
            scored: Vec::new(),
        }
    }

    pub(super) fn key(&self) -> (String, String) {
        (self.name.clone(), self.resource.clone())
    }

    /// The end of the last planned step.
    pub(super) fn end(&self) -> i64 {
        self.points.last().map_or(self.observed_until, |last| last.time + self.step.seconds())
    }

    /// The step that holds `now`, or the last one once the plan has run out.
    ///
    /// A stale plan cannot know that the load is still absent. So where it says zero, it gives
    /// the nearest earlier capacity that is not, or else the next one, and never no replica.
    pub(super) fn at(&self, now: i64, is_stale: bool) -> Option<Point> {
        let index = self.points.partition_point(|point| point.time <= now).saturating_sub(1);
        let planned = *self.points.get(index)?;
        let held = self.past.iter().filter(|past| past.time >= planned.time - self.hold);
        let mut point = held.fold(planned, Point::covering);
        let is_zero = |point: &Point| point.capacity <= 0.0 || point.count == Some(0);
        if is_stale && is_zero(&point) {
            let (earlier, later) = self.points.split_at(index);
            point = earlier
                .iter()
                .rev()
                .chain(later)
                .find(|point| !is_zero(point))
                .into_iter()
                .fold(point, Point::covering);
            point.count = point.count.map(|count| count.max(1));
        }
        Some(point)
    }

    /// Takes over from the schedule that this replaces, now that the history is `series`.
    pub(super) fn follow(&mut self, earlier: &Self, series: &Series) {
        let still_held = series.end() - self.hold..series.end();
        self.past = earlier
            .past
            .iter()
            .chain(&earlier.points)
            .filter(|point| still_held.contains(&point.time))
            .copied()
            .collect();
        if earlier.step == self.step {
            self.score(earlier, series);
        }
    }

    /// Adds the steps of `earlier` that have been observed since to its record of errors.
    fn score(&mut self, earlier: &Self, series: &Series) {
        let seconds = self.step.seconds();
        let actual = |time: i64| {
            *series.values.get(usize::try_from((time - series.start).div_euclid(seconds)).ok()?)?
        };
        let scored_until = earlier.scored.last().map(|last| last.time);
        let new = earlier.points.iter().filter(|point| Some(point.time) > scored_until);
        let new = new.filter_map(|point| {
            Some(ScoredForecast { time: point.time, forecast: point.value, actual: actual(point.time)? })
        });
        let oldest = series.end() - Step::DAY.seconds().max(MIN_SCORED_STEPS * seconds);
        self.scored = earlier.scored.iter().copied().chain(new).filter(|step| step.time >= oldest).collect();
    }

    /// The absolute error of the recently served forecasts, as a share of the demand that came.
    pub(super) fn recent_error(&self) -> Option<f64> {
        let error: f64 = self.scored.iter().map(|step| (step.forecast - step.actual).abs()).sum();
        let demand: f64 = self.scored.iter().map(|step| step.actual).sum();
        (demand > 0.0).then(|| error / demand)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(in super::super) fn minutes(name: &str, values: &[Option<f64>]) -> Series {
        Series::new(name, "value", 0, Step::MINUTE, values.to_vec())
    }

    /// A plan that follows `series`, with a replica for every 10 of capacity.
    pub(in super::super) fn planned(series: &Series, capacities: &[f64]) -> Schedule {
        let point = |(lead, &capacity): (usize, &f64)| Point {
            time: series.time(series.values.len() + lead),
            value: capacity / 2.0,
            lower: 0.0,
            upper: capacity,
            capacity,
            count: Some((capacity / 10.0) as u64),
        };
        Schedule::new(series, capacities.iter().enumerate().map(point).collect(), 0)
    }

    fn counts(schedule: &Schedule, is_stale: bool) -> Vec<u64> {
        (1..=6).map(|minute| schedule.at(minute * 60 + 59, is_stale).unwrap().count.unwrap()).collect()
    }

    #[test]
    fn the_last_step_is_held_past_the_end() {
        let schedule = planned(&minutes("web", &[Some(1.0)]), &[10.0, 30.0, 20.0]);
        assert_eq!(schedule.end(), 240);
        assert_eq!(counts(&schedule, true), [1, 3, 2, 2, 2, 2]);
    }

    #[test]
    fn only_a_fresh_plan_may_call_for_nothing() {
        let history = minutes("web", &[Some(1.0)]);
        let schedule = planned(&history, &[0.0, 30.0, 20.0, 0.0]);
        assert_eq!(counts(&schedule, false), [0, 3, 2, 0, 0, 0]);
        assert_eq!(counts(&schedule, true), [3, 3, 2, 2, 2, 2]);
        assert_eq!(counts(&planned(&history, &[0.0]), true), [1; 6]);
    }

    #[test]
    fn the_hold_time_carries_across_replans_and_then_ends() {
        let mut earlier: Option<Schedule> = None;
        let mut served = Vec::new();
        for (seen, need) in (1..).zip([50.0, 10.0, 10.0, 10.0, 20.0]) {
            let history = minutes("web", &vec![Some(1.0); seen]);
            let mut schedule = Schedule { hold: 120, ..planned(&history, &[need; 9]) };
            earlier.inspect(|earlier| schedule.follow(earlier, &history));
            served.extend(schedule.at(history.end(), false).unwrap().count);
            earlier = Some(schedule);
        }
        assert_eq!(served, [5, 5, 5, 1, 2]);
    }

    #[test]
    fn served_forecasts_are_scored_once_and_gaps_not_at_all() {
        let first = planned(&minutes("web", &[Some(1.0)]), &[20.0, 40.0, 60.0, 80.0]);
        assert_eq!(first.recent_error(), None);
        let later = minutes("web", &[Some(1.0), Some(12.0), None, Some(28.0)]);
        let [mut second, mut third] = [(); 2].map(|()| planned(&later, &[50.0]));
        second.follow(&first, &later);
        third.follow(&second, &later);
        assert_eq!(third.recent_error(), Some((2.0 + 2.0) / (12.0 + 28.0)));
    }
}
