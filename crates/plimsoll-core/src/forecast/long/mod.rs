//! Forecasts for weeks and months ahead: a trend, times a weekly and a yearly season.
//!
//! The series is taken apart afresh at moments in its own past. Those trials weigh the ways in which the trend may go
//! on, and their errors size the intervals, which therefore include the uncertainty of the trend and of the seasons.

mod hours;
mod spread;
mod trials;

use plimsoll_learn::stats;
use plimsoll_learn::timeseries::{Decomposition, MIN_DAYS_FOR_A_YEAR};

use self::spread::Spread;
use self::trials::Trials;
use super::calendar::DAY;
use super::caveat::Caveat;
use super::distribution::{Distribution, Forecast, MemberWeight, NINETY_FIFTH, SCORES, Seasons};
use super::history::usable;
use super::{ForecastSettings, Method, PastError, fallback};
use crate::Warning;
use crate::series::Series;

/// `auto` follows the trend from these many days ahead, in steps of under a day and in steps of a day or more.
const MIN_HORIZON_DAYS: (i64, i64) = (28, 15);
/// It takes this many days, or longer steps, to speak of a trend.
const MIN_VALUES: usize = 3;
/// `auto` also wants this many days of history. With less, the hours of the day say more than a trend does.
const MIN_DAYS: i64 = 7;
/// Trials go back three years, and the first of them needs as many before it.
const MAX_DAYS: i64 = 7 * 366;
/// Logarithms are taken after adding this share of the mean, so that zero has one.
const OFFSET: f64 = 0.01;
/// Where zeros come at random, as in small counts, they are no outliers: the share is this many times theirs.
const OFFSET_PER_ZERO: f64 = 4.0;
/// A change of level is news for this many days.
const RECENT_DAYS: f64 = 91.0;
/// With this many days of history, every time of year has been seen twice.
const TWO_YEARS: f64 = 730.0;

/// The coming steps of a series of days or longer steps.
struct Outlook {
    steps: Vec<Distribution>,
    seasons: Vec<Seasons>,
    past_error: Option<PastError>,
    caveats: Vec<Caveat>,
}

/// The steps of `series` that this method would learn from at `now`, if it is the one to use.
pub(super) fn steps_used(
    series: &Series,
    now: usize,
    leads: usize,
    method: Method,
) -> Option<std::ops::Range<usize>> {
    let step = series.step.seconds();
    let is_far = step >= 7 * DAY
        || leads as i64 * step >= DAY * if step < DAY { MIN_HORIZON_DAYS.0 } else { MIN_HORIZON_DAYS.1 };
    if method != Method::Trend && !(method.is_ensemble() && is_far) {
        return None;
    }
    let value = |index: &usize| usable(series.values[*index]);
    let end = 1 + (0..now).rfind(|index| value(index).is_some())?;
    // Zeros before the first demand are not part of its growth.
    let earliest = end.saturating_sub(series.step.count_in(MAX_DAYS * DAY).max(24));
    let start = (earliest..end).find(|index| value(index) > Some(0.0))?;
    let values: Vec<f64> = (start..end).filter_map(|index| value(&index)).collect();
    let is_enough = values.len() >= MIN_VALUES
        && (method == Method::Trend || values.len() as i64 * step >= MIN_DAYS * DAY);
    (is_enough && !fallback::is_constant(&values)).then_some(start..end)
}

/// The `leads` steps from `now`, going by those in `past`. `None` if these hold too few whole days.
pub(super) fn forecast(
    series: &Series,
    past: std::ops::Range<usize>,
    (now, leads): (usize, usize),
    settings: &ForecastSettings,
) -> Option<Forecast> {
    let (silence, ahead) = (now - past.end, now - past.end + leads);
    let mut outlook = if series.step.seconds() < DAY {
        hours::outlook(series, past, ahead, &settings.timezone)?
    } else {
        by_length(series, past, ahead)
    };
    Some(Forecast {
        start: series.time(now),
        step: series.step,
        members: vec![MemberWeight { method: Method::Trend, weight: 1.0 }],
        past_error: outlook.past_error,
        warnings: outlook.caveats.into_iter().map(Warning::from).collect(),
        events: Vec::new(),
        steps: outlook.steps.split_off(silence),
        seasons: outlook.seasons.split_off(silence),
        event_factors: Vec::new(),
    })
}

/// Counts are forecast as if every month were as long, and then given their own month's length.
fn by_length(series: &Series, past: std::ops::Range<usize>, ahead: usize) -> Outlook {
    let step = series.step.seconds() as f64;
    let length = |index: usize| {
        if series.kind.is_per_step() {
            (series.time(index + 1) - series.time(index)) as f64 / step
        } else {
            1.0
        }
    };
    let even = |index: usize| Some(usable(series.values[index])? / length(index));
    let mut outlook = outlook(&past.clone().map(even).collect::<Vec<_>>(), step / DAY as f64, ahead);
    for ((step, seasons), index) in outlook.steps.iter_mut().zip(&mut outlook.seasons).zip(past.end..) {
        *step = step.moved(length(index), 0.0);
        seasons.yearly *= length(index);
    }
    outlook
}

/// Values that are some `days` apart, as logarithms in units of their mean. The first and the last are not missing.
struct Logs {
    days: f64,
    unit: f64,
    offset: f64,
    observed: Vec<Option<f64>>,
    /// With stand-ins for the missing ones.
    filled: Vec<f64>,
}

impl Logs {
    fn new(values: &[Option<f64>], days: f64) -> Self {
        let known: Vec<f64> = values.iter().flatten().copied().collect();
        let unit = stats::mean(&known).max(f64::MIN_POSITIVE);
        // A spike or years of growth would make the mean large beside ordinary values.
        let ordinary = stats::median(&known).max(unit / 10.0);
        let (mean, unit) = (unit, unit.min(ordinary));
        let lag = if days == 1.0 { 7 } else { 1 };
        let is_new_zero =
            |(before, value): &(&Option<f64>, &Option<f64>)| **value == Some(0.0) && **before > Some(0.0);
        let zeros = values.iter().zip(values.iter().skip(lag)).filter(is_new_zero).count() as f64
            / known.len() as f64;
        let offset = OFFSET.max(OFFSET_PER_ZERO * zeros * mean / unit);
        let observed: Vec<Option<f64>> =
            values.iter().map(|value| value.map(|value| (value / unit + offset).ln())).collect();
        let by_weekday = interpolated(&observed, lag);
        Self {
            days,
            unit,
            offset,
            filled: interpolated(&by_weekday, 1).into_iter().flatten().collect(),
            observed,
        }
    }

    fn value(&self, log: f64) -> f64 {
        self.unit * (log.exp() - self.offset).max(0.0)
    }

    fn count_in(&self, days: f64) -> usize {
        ((days / self.days).round() as usize).max(1)
    }
}

/// `values` with each gap on a straight line between the known ones that lie a multiple of `period` away.
fn interpolated(values: &[Option<f64>], period: usize) -> Vec<Option<f64>> {
    let mut filled = values.to_vec();
    for phase in 0..period {
        let indices = || (phase..values.len()).step_by(period);
        let known: Vec<(usize, f64)> = indices().filter_map(|index| Some((index, values[index]?))).collect();
        for index in indices().filter(|&index| values[index].is_none()) {
            let (before, after) = known.split_at(known.partition_point(|&(known, _)| known < index));
            filled[index] = match (before.last(), after.first()) {
                (Some(&(from, low)), Some(&(to, high))) => {
                    Some(low + (high - low) * (index - from) as f64 / (to - from) as f64)
                }
                (before, after) => before.or(after).map(|&(_, value)| value),
            };
        }
    }
    filled
}

fn outlook(values: &[Option<f64>], days: f64, ahead: usize) -> Outlook {
    let logs = Logs::new(values, days);
    let trials = Trials::run(&logs, ahead);
    let spread = Spread::fit(&logs, &trials);
    // The seasons of a whole week are needed to find their mean.
    let parts = Decomposition::new(&logs.filled, days, ahead.max(7));
    let trend = trials::mix(&trials.weights, &parts.trends);
    let week = typical_week(&parts);
    let (mut steps, mut seasons) = (Vec::with_capacity(ahead), Vec::with_capacity(ahead));
    // A rise of the last few steps may be the start of a new level, though the median does not follow it yet.
    let unexplained = (parts.latest - trend[0]).exp_m1() - spread.noise_above();
    for (index, level) in trend.iter().take(ahead).enumerate() {
        let (level, log) = (level + week, level + parts.weekly[index] + parts.yearly[index]);
        let mut step = spread.around(&logs, index + 1, level, log);
        let room = unexplained.max(0.0) * step.median / SCORES[NINETY_FIFTH];
        step.above.iter_mut().zip(SCORES).for_each(|(distance, score)| *distance += room * score);
        if let Some(surge) =
            parts.surge.as_ref().map(|line| line[index] - trend[index]).filter(|&gap| gap > 0.0)
        {
            step = step.covering(&spread.around(&logs, index + 1, level + surge, log + surge));
        }
        steps.push(step);
        seasons
            .push(Seasons { weekly: (parts.weekly[index] - week).exp(), yearly: parts.yearly[index].exp() });
    }

    let (seen, seconds) =
        (values.len() as f64 * days, |steps: usize| (steps as f64 * days * DAY as f64).round() as i64);
    let past_error = trials.past_error(&logs, ahead);
    let latest_shift = parts.shifts.last().map(|shift| (values.len() - shift.index, shift.size.exp()));
    let caveats = [
        (seen < TWO_YEARS).then(|| Caveat::FewYears {
            history: seconds(values.len()),
            has_season: seen >= MIN_DAYS_FOR_A_YEAR,
        }),
        (trials.reach() < ahead).then(|| Caveat::UntestedLeads(seconds(trials.reach().max(1)))),
        latest_shift
            .filter(|&(age, _)| age <= logs.count_in(RECENT_DAYS))
            .map(|(age, ratio)| Caveat::Shifted { age: seconds(age), ratio }),
        parts.surge.is_some().then_some(Caveat::Surge),
        past_error.and_then(|past| past.caveat()),
    ];
    Outlook { steps, seasons, past_error, caveats: caveats.into_iter().flatten().collect() }
}

/// The logarithm of a week's mean, over its median day.
fn typical_week(parts: &Decomposition) -> f64 {
    (parts.weekly.iter().take(7).map(|effect| effect.exp()).sum::<f64>() / 7.0).ln()
}
