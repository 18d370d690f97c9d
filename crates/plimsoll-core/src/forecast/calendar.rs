//! The local clock at each step.

use jiff::tz::TimeZone;

use crate::series::local_time;
use crate::units::Step;

pub(super) const HOUR: i64 = Step::HOUR.seconds();
pub(super) const DAY: i64 = Step::DAY.seconds();
pub(super) const WEEK: i64 = 7 * DAY;
/// Weeks are counted from 1 January 1970, a Thursday.
const SATURDAY: i64 = 2 * DAY;
/// Another two days replace Saturday and Sunday only if they are this many times as quiet, as a share of the spread.
const CLEARLY_QUIETER: (f64, f64) = (1.3, 0.3);

pub(super) struct Calendar {
    step: i64,
    /// The steps in a day, or 1 if a step is longer.
    pub(super) day: usize,
    /// What the local clock shows at each step, as seconds since 1970.
    clock: Vec<i64>,
    /// When in the week the two quiet days begin.
    weekend: i64,
}

impl Calendar {
    pub(super) fn new(start: i64, step: Step, steps: usize, zone: &TimeZone) -> Self {
        let step = step.seconds();
        let clock = (0..steps as i64).map(|index| local_time(start + index * step, zone)).collect();
        Self { step, day: ((DAY + step / 2) / step).max(1) as usize, clock, weekend: SATURDAY }
    }

    /// Moves the weekend to the quietest 48 hours of the week, if Saturday and Sunday clearly are not those.
    ///
    /// That serves users far from the named zone, other working weeks, and traces whose dates are made up.
    pub(super) fn learn_weekend(&mut self, past: &[f64]) {
        if self.step > DAY || past.len() < 13 * self.day {
            return;
        }
        // Being above the median, unlike the value itself, is not swayed by one burst.
        let middle = plimsoll_learn::robust::select_share(&mut past.to_vec(), 0.5);
        let mut hours = [(0.0, 0.0); (WEEK / HOUR) as usize];
        for (value, clock) in past.iter().zip(&self.clock) {
            let (quiet, count) = &mut hours[(clock.rem_euclid(WEEK) / HOUR) as usize];
            *quiet += f64::from(*value < middle) - f64::from(*value > middle);
            *count += 1.0;
        }
        let quietness = |start: i64| {
            let span = hours.iter().cycle().skip((start / HOUR) as usize).take(48);
            let (quiet, count) = span.fold((0.0, 0.0), |sums, hour| (sums.0 + hour.0, sums.1 + hour.1));
            quiet / f64::max(count, 1.0)
        };
        let starts = (0..WEEK).step_by(HOUR as usize);
        let quietest = starts.max_by(|a, b| quietness(*a).total_cmp(&quietness(*b))).unwrap_or(SATURDAY);
        let (ratio, least) = CLEARLY_QUIETER;
        if quietness(quietest) > least.max(ratio * quietness(SATURDAY)) {
            self.weekend = quietest;
        }
    }

    /// The step at which the local clock showed the same time, `days` days earlier.
    pub(super) fn days_before(&self, index: usize, days: usize) -> Option<usize> {
        if self.step >= DAY {
            return index.checked_sub(days);
        }
        let steps_in = |seconds: i64| (seconds + self.step / 2).div_euclid(self.step) as isize;
        let seconds = days as i64 * DAY;
        let guess = index.checked_add_signed(-steps_in(seconds))?;
        // The guess is an hour off where the clocks changed in between.
        let earlier = guess.checked_add_signed(steps_in(self.clock[index] - seconds - self.clock[guess]))?;
        Some(if earlier < index { earlier } else { guess })
    }

    /// How far the local clock is through a cycle of `seconds`, from 0 to 1.
    pub(super) fn phase(&self, index: usize, seconds: i64) -> f64 {
        self.clock[index].rem_euclid(seconds) as f64 / seconds as f64
    }

    /// The local date, as days since 1970.
    pub(super) fn date(&self, index: usize) -> i64 {
        self.clock[index].div_euclid(DAY)
    }

    /// Whole days since the weekend began.
    pub(super) fn weekday(&self, index: usize) -> i64 {
        (self.clock[index] - self.weekend).rem_euclid(WEEK) / DAY
    }

    pub(super) fn is_weekend(&self, index: usize) -> bool {
        self.step <= DAY && self.weekday(index) < 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::parse_time;

    #[test]
    fn a_day_may_have_23_or_25_hours() {
        let berlin = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        for (start, hours) in
            [("2024-03-30T00:00:00Z", 23), ("2024-10-26T00:00:00Z", 25), ("2024-06-01T00:00:00Z", 24)]
        {
            let calendar = Calendar::new(parse_time(start).unwrap(), Step::HOUR, 48, &berlin);
            assert_eq!(calendar.days_before(36, 1), Some(36 - hours));
            assert_eq!(calendar.days_before(36, 2), None);
        }
    }

    #[test]
    fn the_weekend_is_where_the_quiet_days_are() {
        let monday = parse_time("2024-01-01T00:00:00Z").unwrap();
        let mut calendar = Calendar::new(monday, Step::DAY, 28, &TimeZone::UTC);
        let weekend =
            |calendar: &Calendar| (0..7).filter(|&day| calendar.is_weekend(day)).collect::<Vec<_>>();
        assert_eq!(weekend(&calendar), [5, 6]);
        calendar.learn_weekend(&[8.0, 9.0, 8.0, 9.0, 1.0, 2.0, 9.0].repeat(4));
        assert_eq!(weekend(&calendar), [4, 5]);
    }
}
