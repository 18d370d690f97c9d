//! What is usual at a time of day, judged from earlier days.

use plimsoll_learn::robust::select_share;
use plimsoll_learn::{stats, timeseries};

use super::calendar::HOUR;
use super::history::History;
use super::window::{centred_means, trailing_mean};

/// Four weeks give four values for each day of the week.
const DAYS: usize = 28;
/// How many working days, or weekend days, make up `Profile::similar_days`.
const SIMILAR_DAYS: usize = 8;
/// An earlier day's value is averaged over this many seconds either way, so that one noisy step does not stand for it.
const SMOOTHING: i64 = 900;
/// How many rounds of a short cycle give its shape.
const ROUNDS: usize = 48;

/// Values at one time of day. Each is a median unless it says otherwise.
#[derive(Debug, Clone, Copy)]
pub(super) struct Profile {
    /// The latest day's value, unsmoothed: the seasonal naive forecast. `None` when there is no such day.
    pub(super) naive: Option<f64>,
    pub(super) latest_day: f64,
    pub(super) seven_days: f64,
    pub(super) three_weeks: f64,
    /// Over working days for a working day, and over weekend days for a weekend day.
    pub(super) similar_days: f64,
    pub(super) latest_week: f64,
    /// Over the same day of the week.
    pub(super) weekly: f64,
    /// The least and the greatest on similar days.
    pub(super) range: (f64, f64),
    /// The mean size of a step's change, on similar days.
    pub(super) volatility: f64,
}

impl Profile {
    /// The mean of the three medians that differ most in which days they take.
    pub(super) fn usual(&self) -> f64 {
        (self.seven_days + self.similar_days + self.weekly) / 3.0
    }

    /// As much of a level shift as the latest day shows and the medians have yet to take in.
    pub(super) fn lacking(&self, shift: f64) -> f64 {
        (self.latest_day - self.usual()).clamp(shift.min(0.0), shift.max(0.0))
    }

    /// With `amount` added to the values that rest on older days.
    pub(super) fn raised(mut self, amount: f64) -> Self {
        for value in [
            &mut self.seven_days,
            &mut self.three_weeks,
            &mut self.similar_days,
            &mut self.latest_week,
            &mut self.weekly,
        ] {
            *value += amount;
        }
        self
    }
}

/// The profile of every step, and the series derived from it.
pub(super) struct Profiles<'a> {
    pub(super) history: &'a History<'a>,
    /// The size of each step's change.
    pub(super) changes: Vec<f64>,
    /// Each value less its `seven_days`, and less its `similar_days`.
    pub(super) departures: [Vec<f64>; 2],
    /// The size of the second of those.
    pub(super) deviations: Vec<f64>,
    pub(super) short_cycle: Option<ShortCycle>,
    reach: usize,
    smooth_values: Vec<f64>,
    smooth_changes: Vec<f64>,
    /// Each step's profile as it stood just before that step.
    latest: Vec<Option<Profile>>,
}

impl<'a> Profiles<'a> {
    pub(super) fn new(history: &'a History<'a>) -> Self {
        let values = &history.values;
        let reach = (SMOOTHING / history.step.seconds()) as usize;
        let changes: Vec<f64> =
            (0..values.len()).map(|index| (values[index] - values[index.max(1) - 1]).abs()).collect();
        let mut profiles = Self {
            history,
            smooth_values: centred_means(values, reach),
            smooth_changes: centred_means(&changes, reach + 1),
            changes,
            departures: Default::default(),
            deviations: Vec::new(),
            short_cycle: ShortCycle::find(history),
            reach,
            latest: Vec::new(),
        };
        profiles.latest =
            (0..values.len()).map(|index| profiles.compute(index, index.checked_sub(1)?)).collect();
        let departures = |usual: fn(&Profile) -> f64| -> Vec<f64> {
            let departure = |(value, profile): (&f64, &Option<Profile>)| {
                profile.as_ref().map_or(0.0, |profile| value - usual(profile))
            };
            values.iter().zip(&profiles.latest).map(departure).collect()
        };
        profiles.departures =
            [departures(|profile| profile.seven_days), departures(|profile| profile.similar_days)];
        profiles.deviations = profiles.departures[1].iter().map(|departure| departure.abs()).collect();
        profiles
    }

    /// The profile of `target` as it stood at `origin`. With no earlier day to go by, it is flat at the last value.
    pub(super) fn at(&self, target: usize, origin: usize) -> Profile {
        let yesterday_is_known =
            self.history.calendar.days_before(target, 1).is_none_or(|index| index + self.reach < origin);
        let known = match self.latest.get(target) {
            Some(&latest) if yesterday_is_known || target == origin => latest,
            _ => self.compute(target, origin),
        };
        let last = self.history.values[origin];
        known.unwrap_or(Profile {
            naive: None,
            latest_day: last,
            seven_days: last,
            three_weeks: last,
            similar_days: last,
            latest_week: last,
            weekly: last,
            range: (last, last),
            volatility: 0.0,
        })
    }

    fn compute(&self, target: usize, origin: usize) -> Option<Profile> {
        let History { values, calendar, .. } = self.history;
        let is_weekend = calendar.is_weekend(target);
        let (mut all, mut like, mut weekly) =
            (Vec::with_capacity(DAYS), Vec::with_capacity(DAYS), Vec::new());
        let (mut naive, mut range, mut volatility) = (None, (f64::INFINITY, f64::NEG_INFINITY), 0.0);
        for (days, index) in self.history.same_time(target, origin).take(DAYS) {
            // Smoothing must not reach past the origin.
            let value = if index + self.reach <= origin { self.smooth_values[index] } else { values[index] };
            naive = naive.or(Some(values[index]));
            all.push(value);
            if days.is_multiple_of(7) {
                weekly.push(value);
            }
            if like.len() < SIMILAR_DAYS && calendar.is_weekend(index) == is_weekend {
                like.push(value);
                range = (range.0.min(values[index]), range.1.max(values[index]));
                volatility += if index + self.reach < origin {
                    self.smooth_changes[index]
                } else {
                    self.changes[index]
                };
            }
        }
        let (latest_day, days) = (*all.first()?, all.len());
        let seven_days = select_share(&mut all[..days.min(7)], 0.5);
        let three_weeks = select_share(&mut all[..days.min(21)], 0.5);
        let (similar_days, range) = if like.is_empty() {
            (seven_days, stats::range(&all))
        } else {
            (select_share(&mut like, 0.5), range)
        };
        let latest_week = weekly.first().copied().unwrap_or(similar_days);
        // Similar days get a vote, which steadies a median of only two or three weeks.
        weekly.push(similar_days);
        let (weekly, volatility) = (select_share(&mut weekly, 0.5), volatility / like.len().max(1) as f64);
        Some(Profile {
            naive,
            latest_day,
            seven_days,
            three_weeks,
            similar_days,
            latest_week,
            weekly,
            range,
            volatility,
        })
    }
}

/// A cycle of under a day, such as that of a scheduled job.
pub(super) struct ShortCycle {
    pub(super) steps: usize,
    /// How far each step usually stands above the cycle's mean, judged from earlier rounds.
    shape: Vec<f64>,
}

impl ShortCycle {
    /// The cycle that the autocorrelation of the changes shows, unless an hour or a day covers it. Else an hour.
    fn find(history: &History) -> Option<Self> {
        let values = &history.values;
        let changes: Vec<f64> = values[..history.seen].windows(2).map(|pair| pair[1] - pair[0]).collect();
        let correlations = timeseries::autocorrelation(&changes, history.calendar.day / 2);
        let hour = Some((HOUR / history.step.seconds()) as usize).filter(|&steps| steps > 1);
        let covering = hour.unwrap_or(history.calendar.day);
        let found = timeseries::periods(&correlations, changes.len()).pop().map(|period| period.steps);
        let steps = found.filter(|&steps| !covering.is_multiple_of(steps)).or(hour)?;
        let above: Vec<f64> =
            (0..values.len()).map(|index| values[index] - trailing_mean(values, index, steps)).collect();
        let shape = |index: usize| {
            let mut rounds: Vec<f64> =
                (1..=ROUNDS.min(index / steps)).map(|round| above[index - round * steps]).collect();
            // A mean of the middle two thirds: steadier than the median, and as deaf to bursts.
            rounds.sort_unstable_by(f64::total_cmp);
            let middle = &rounds[rounds.len() / 6..rounds.len() - rounds.len() / 6];
            if middle.is_empty() { 0.0 } else { stats::mean(middle) }
        };
        Some(Self { steps, shape: (0..values.len() + steps).map(shape).collect() })
    }

    /// The shape at `target` as it stood at `origin`, and the latest step up to `origin` in the same phase.
    pub(super) fn at(&self, target: usize, origin: usize) -> (f64, usize) {
        let next = target - (target - origin).saturating_sub(1) / self.steps * self.steps;
        (self.shape[next], next.checked_sub(self.steps).unwrap_or(origin))
    }
}
