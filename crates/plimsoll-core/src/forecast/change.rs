//! A rise or fall that has no precedent and is still in force.
//!
//! The history cannot say whether it will last. So the series is forecast as if it had not happened, that forecast is
//! moved to the new level, and the interval covers both.

use std::ops::Range;

use plimsoll_learn::robust::select_share;
use plimsoll_learn::stats;

use super::Forecast;
use super::calendar::{DAY, HOUR};
use super::caveat::Caveat;
use super::distribution::ramp;
use super::profile::Profiles;
use super::recent::MIN_DAY;
use super::window::trailing_mean;
use crate::series::Series;

/// After this many days a fall is the new level, and the capacity from before it is let go.
pub(super) const MAX_FALL_DAYS: usize = 3;
/// After this many days the profiles have taken a rise in.
const MAX_RISE_DAYS: usize = 7;
/// Smaller ratios are left to the members, which follow small changes well.
const MIN_RATIO: f64 = 1.25;
/// An ordinary departure is this quantile of each earlier day's largest, so that a few earlier incidents set no precedent.
const ORDINARY: f64 = 0.8;
/// A departure has no precedent from this many times an ordinary one.
const UNPRECEDENTED: f64 = 1.5;
/// Erratic series have large ordinary departures. There a rise also counts from this many times an ordinary day's high.
const ABOVE_HIGHS: f64 = 1.5;
/// Demand may be growing if it has run above its profile by this log ratio. A rise must then begin with a jump.
const MIN_DRIFT: f64 = 0.03;
/// The days that are searched for a precedent.
const PRECEDENT_DAYS: usize = 28;
/// Ratios are taken after adding this share of the mean to both sides, so that a step near zero has one.
const RATIO_FLOOR: f64 = 0.05;
/// The present level is the mean over this many seconds.
const PRESENT_SECONDS: i64 = 1800;
/// What has lasted an hour may last a day: a change is covered for this many times its age, and less and less after that.
const COVERED_AGES: f64 = 24.0;
/// It takes this many seconds of a daily cycle to show whether a rise multiplies the cycle or adds to it,
const SHAPE_SECONDS: i64 = 6 * HOUR;
/// and one of the two must miss by this many times as much as the other.
const CLEARLY_WORSE: f64 = 2.0;
/// One job in a quiet night is a huge ratio, so until then the cycle is multiplied by at most this,
const MAX_UNPROVEN_FACTOR: f64 = 4.0;
/// or by as much as it would be if the usual level at that time were this share of the mean.
const QUIET: f64 = 0.5;
/// The size of a rise is taken to be uncertain by half an ordinary departure, within these ratios.
const MARGINS: (f64, f64) = (1.02, 1.15);

/// Demand at the new level is `factor` times what it would have been, plus `addition`.
#[derive(Debug, Clone, Copy)]
struct Level {
    factor: f64,
    addition: f64,
}

impl Level {
    fn times(factor: f64) -> Self {
        Self { factor, addition: 0.0 }
    }

    fn plus(addition: f64) -> Self {
        Self { factor: 1.0, addition }
    }

    /// The sum of its misses over (value, usual value) pairs.
    fn error(self, pairs: &[(f64, f64)]) -> f64 {
        pairs.iter().map(|(value, usual)| (self.factor * usual + self.addition - value).abs()).sum()
    }
}

pub(super) struct Change {
    /// Indexed as the series is. They end with its last value.
    steps: Range<usize>,
    likeliest: Level,
    /// The highest levels that a rise may have reached. A fall has none.
    highest: Vec<Level>,
    /// Whether demand went unserved or unmeasured, and did not itself fall.
    is_outage: bool,
}

impl Change {
    /// A fall to `factor` times the usual.
    fn fall(steps: Range<usize>, factor: f64) -> Self {
        Self { steps, likeliest: Level::times(factor), highest: Vec::new(), is_outage: false }
    }

    /// An outage that is not over.
    pub(super) fn outage(steps: Range<usize>) -> Self {
        Self { is_outage: true, ..Self::fall(steps, 0.0) }
    }

    /// The series as it would have been. After a fall that is unknown, since a fall may hide demand.
    pub(super) fn undo(&self, series: &Series) -> Series {
        let Level { factor, addition } = self.likeliest;
        let mut undone = Series { queue: None, ..series.clone() };
        for value in &mut undone.values[self.steps.clone()] {
            let risen = value.filter(|&value| !self.highest.is_empty() && value >= 0.0);
            *value = risen.map(|value| ((value - addition) / factor).max(0.0));
        }
        undone
    }

    /// Makes a forecast of the series without the change, from `origin`, into one of the series with it.
    pub(super) fn apply(&self, forecast: &mut Forecast, origin: usize) {
        let (age, day) = (self.steps.len() as f64, forecast.step.count_in(DAY).max(MIN_DAY) as f64);
        let uncertainty = 1.0 - ramp(age / day, (MAX_FALL_DAYS as f64 - 1.0, MAX_FALL_DAYS as f64));
        for (step, lead) in forecast.steps.iter_mut().zip(origin + 1 - self.steps.end..) {
            let (before, lead) = (*step, lead as f64);
            let toward = |level: &Level, share: f64| {
                before.blend(&before.moved(level.factor, level.addition), share.min(1.0))
            };
            let old_level = toward(&self.likeliest, 1.0 - uncertainty);
            // As likely as not, a new level lasts as long again. What has lasted a day stays.
            let centre =
                if self.is_outage { old_level } else { toward(&self.likeliest, age / lead.min(day)) };
            let levels = self.highest.iter().chain([&self.likeliest]);
            *step = levels
                .map(|level| toward(level, (COVERED_AGES * age / lead).powi(2)))
                .fold(centre.covering(&old_level), |all, one| all.covering(&one));
        }
        let seconds = self.steps.len() as i64 * forecast.step.seconds();
        let caveat = match self.highest[..] {
            [] if self.is_outage => Caveat::OngoingOutage(seconds),
            [] => Caveat::Fell(seconds),
            _ => Caveat::Rose(seconds),
        };
        forecast.warnings.retain(|warning| *warning != Caveat::ConstantSeries.into());
        forecast.warnings.push(caveat.into());
    }
}

/// How far each step of a history lies from its profile.
pub(super) struct Departures<'a> {
    profiles: &'a Profiles<'a>,
    /// The mean of the history.
    level: f64,
    floor: f64,
    /// The sum of the log ratios before each step. Steps that are missing, or have no earlier day, add nothing.
    sums: Vec<f64>,
    /// The sum of the values before each step.
    totals: Vec<f64>,
}

impl<'a> Departures<'a> {
    pub(super) fn new(profiles: &'a Profiles<'a>) -> Self {
        let history = profiles.history;
        let level = trailing_mean(&history.values, history.seen - 1, history.seen).max(f64::MIN_POSITIVE);
        let mut departures =
            Self { profiles, level, floor: RATIO_FLOOR * level, sums: vec![0.0], totals: vec![0.0] };
        for (index, value) in history.observed.iter().enumerate() {
            let ratio =
                value.map_or(0.0, |value| departures.log_ratio(value, departures.usual(index, index)));
            departures.totals.push(departures.totals[index] + history.values[index]);
            departures.sums.push(departures.sums[index] + ratio);
        }
        departures
    }

    /// The change that is in force when the history's steps before `end` have been seen.
    pub(super) fn change(&self, end: usize) -> Option<Change> {
        let history = self.profiles.history;
        let (day, hour) = (history.calendar.day, history.step.count_in(HOUR));
        let present = history.step.count_in(PRESENT_SECONDS);
        // The first day has no profile, and some of the second must show what is ordinary.
        let earliest = (day + 2 * hour).max(end.saturating_sub(MAX_RISE_DAYS * day));
        if earliest >= end {
            return None;
        }
        let size = self.mean(end - present..end);
        let (side, is_rise) = (size.signum(), size > 0.0);
        // The likeliest start of a shift of that size, as in Page's CUSUM test.
        let gain = |&start: &usize| side * (self.mean(start..end) - size / 2.0) * (end - start) as f64;
        let start = (earliest..end).max_by(|a, b| gain(a).total_cmp(&gain(b)))?;
        let ordinary = self.ordinary(start..end, |steps| side * self.mean(steps));
        let level = |steps: Range<usize>| mean_of(&self.totals, steps);
        let is_above_highs = is_rise && level(start..end) > ABOVE_HIGHS * self.ordinary(start..end, level);
        // Demand that grows is always above its profile.
        let drift = (side * self.mean(day.max(start.saturating_sub(MAX_RISE_DAYS * day))..start)).max(0.0);
        let needed =
            (MIN_RATIO.ln() + drift).max(if is_above_highs { 0.0 } else { UNPRECEDENTED * ordinary });
        let is_over =
            if is_rise { self.mean(end - 1..end) < size / 4.0 } else { end - start > MAX_FALL_DAYS * day };
        let is_growth = is_rise && drift > MIN_DRIFT && self.jump(start..end) < MIN_RATIO.ln();
        if is_over || is_growth || side * self.mean(start..end) < needed / 2.0 {
            return None;
        }

        let usual = |index: usize| self.usual(index, index.min(start) - 1);
        let observed = || (start..end).filter_map(|index| Some((index, history.observed[index]?)));
        // A morning that comes an hour early, as when the clocks change, is no new level.
        let slack = if day > MIN_DAY { hour } else { 0 };
        let beyond_usual = |(index, value): (usize, f64)| {
            let near = [index - slack, index, index + slack];
            near.map(|index| side * self.log_ratio(value, usual(index)))
                .into_iter()
                .fold(f64::INFINITY, f64::min)
        };
        if select_share(&mut observed().map(beyond_usual).collect::<Vec<_>>(), 0.5) < needed {
            return None;
        }
        let pairs: Vec<(f64, f64)> = observed().map(|(index, value)| (value, usual(index))).collect();
        let steps = history.offset + start..history.offset + end;
        Some(if is_rise {
            self.rise(steps, &pairs, (ordinary / 2.0).exp().clamp(MARGINS.0, MARGINS.1))
        } else {
            let (value, usual) = means(&pairs);
            Change::fall(steps, value / usual.max(self.floor))
        })
    }

    /// A rise whose (value, usual value) `pairs` measure its size to within the ratio `margin`.
    fn rise(&self, steps: Range<usize>, pairs: &[(f64, f64)], margin: f64) -> Change {
        let step = self.profiles.history.step;
        let times = |(value, usual): (f64, f64)| Level::times((value / usual.max(self.floor)).max(1.0));
        let plus = |(value, usual): (f64, f64)| Level::plus(value - usual);
        let whole = means(pairs);
        let shows_shape = pairs.len() >= step.count_in(SHAPE_SECONDS).max(MIN_DAY);
        let [times_error, plus_error] = [times(whole), plus(whole)].map(|level| level.error(pairs));
        let multiplies = shows_shape && CLEARLY_WORSE * times_error < plus_error;
        let adds = shows_shape && CLEARLY_WORSE * plus_error < times_error;
        let max_factor = if multiplies {
            f64::INFINITY
        } else {
            MAX_UNPROVEN_FACTOR.max(margin * whole.0 / (QUIET * self.level))
        };
        // A rise that came gradually is larger at its end than on average.
        let latest = means(&pairs[pairs.len() - pairs.len().div_ceil(4)..]);
        let mut highest = Vec::new();
        for (value, usual) in [whole, latest] {
            let high = (margin * value, usual);
            highest.extend((!adds).then(|| Level::times(times(high).factor.min(max_factor))));
            highest.extend((!multiplies).then(|| plus(high)));
        }
        let likeliest = if adds || times(whole).factor > max_factor { plus(whole) } else { times(whole) };
        Change { steps, likeliest, highest, is_outage: false }
    }

    /// The most that `measure` reached on an ordinary day before `steps`, over stretches as long as they are.
    fn ordinary(&self, steps: Range<usize>, measure: impl Fn(Range<usize>) -> f64) -> f64 {
        let (start, day) = (steps.start, self.profiles.history.calendar.day);
        let length = steps.len().min(day).min((start - day) / 2);
        let days = day.max(MIN_DAY);
        let ends = (day + length).max(start.saturating_sub(PRECEDENT_DAYS * days))..=start;
        let means: Vec<f64> = ends.map(|end| measure(end - length..end)).collect();
        let mut largest: Vec<f64> = means.rchunks(days).map(|means| stats::range(means).1).collect();
        select_share(&mut largest, ORDINARY).max(0.0)
    }

    /// By how much the log ratio to the day before rose where `steps` begin.
    fn jump(&self, steps: Range<usize>) -> f64 {
        let day = self.profiles.history.calendar.day;
        let length = steps.len().min(day).min(steps.start - day);
        let level = |start: usize| mean_of(&self.totals, start..start + length);
        let growth = |start: usize| self.log_ratio(level(start), level(start - day));
        growth(steps.start) - growth(steps.start - length)
    }

    /// In the first week, a change on Saturday would be all that Sunday has for similar days.
    fn usual(&self, index: usize, origin: usize) -> f64 {
        let profile = self.profiles.at(index, origin);
        if index < 7 * self.profiles.history.calendar.day { profile.seven_days } else { profile.similar_days }
    }

    fn mean(&self, steps: Range<usize>) -> f64 {
        mean_of(&self.sums, steps)
    }

    fn log_ratio(&self, value: f64, usual: f64) -> f64 {
        (value + self.floor).ln() - (usual + self.floor).ln()
    }
}

/// The mean over `steps`, from the sums before each step.
fn mean_of(sums: &[f64], steps: Range<usize>) -> f64 {
    (sums[steps.end] - sums[steps.start]) / steps.len() as f64
}

fn means(pairs: &[(f64, f64)]) -> (f64, f64) {
    let (first, second): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    (stats::mean(&first), stats::mean(&second))
}
