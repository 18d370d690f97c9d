//! Outages that were written as zeros or near zeros. Demand was not served or not measured then, so they are gaps.

use std::borrow::Cow;
use std::ops::Range;

use plimsoll_learn::robust::select_share;

use super::calendar::{DAY, HOUR, WEEK};
use super::change::MAX_FALL_DAYS;
use super::history::usable;
use crate::series::Series;

/// Near zero is under this share of a day's usual low.
const NEAR_ZERO: f64 = 0.2;
/// The share where the history is too short to show what a night's low is.
const NEAR_ZERO_WITHOUT_DAYS: f64 = 0.05;
/// The usual low is this quantile of the lows of whole days, so that an outage may fill most of a short history.
const USUAL_LOW: f64 = 0.75;
/// A history of fewer days than this is cut into this many shorter stretches instead.
const MIN_STRETCHES: usize = 4;
/// Falls nearer to each other than this are one incident.
const INCIDENT_SECONDS: i64 = 3 * HOUR;
/// Zeros are ordinary with more incidents than this, and one more for every two weeks of history.
const MAX_INCIDENTS: usize = 2;
/// After this many seconds an outage is outvoted in every profile, and can stay.
const RECENT_SECONDS: i64 = 8 * DAY;
/// A rate over a window of this many seconds is partly out for as long at each end of an outage.
const EDGE_SECONDS: i64 = 300;

/// The recent runs of near zeros among the steps in `past`. There are none if such runs are ordinary in this series.
pub(super) fn find(series: &Series, past: Range<usize>) -> Vec<Range<usize>> {
    let steps_in = |seconds| series.step.count_in(seconds);
    let limit = near_zero(&series.values[past.clone()], steps_in(DAY));
    let is_low = |index: usize| usable(series.values[index]).is_some_and(|value| value < limit);
    let mut runs: Vec<Range<usize>> = Vec::new();
    let observed = past.clone().filter(|&index| usable(series.values[index]).is_some());
    // Zeros before the first demand are no fall.
    let mut was_low = false;
    for index in observed.skip_while(|&index| is_low(index)) {
        match runs.last_mut() {
            Some(run) if was_low && is_low(index) => run.end = index + 1,
            _ => runs.extend(is_low(index).then_some(index..index + 1)),
        }
        was_low = is_low(index);
    }
    let incidents = runs.chunk_by(|a, b| b.start - a.end < steps_in(INCIDENT_SECONDS)).count();
    let recurs = |run: &Range<usize>| {
        let middle = run.start.midpoint(run.end - 1);
        let earlier = [DAY, WEEK].into_iter().filter_map(|period| middle.checked_sub(steps_in(period)));
        earlier.filter(|index| (past.start..run.start).contains(index)).any(is_low)
    };
    if incidents > MAX_INCIDENTS + past.len() / steps_in(2 * WEEK)
        || 2 * runs.iter().filter(|run| recurs(run)).count() >= runs.len()
    {
        return Vec::new();
    }
    runs.retain(|run| {
        run.len() <= MAX_FALL_DAYS * steps_in(DAY) && past.end - run.end <= steps_in(RECENT_SECONDS)
    });
    runs
}

fn near_zero(values: &[Option<f64>], day: usize) -> f64 {
    let stretch = day.min(values.len() / MIN_STRETCHES).max(1);
    let low = |values: &[Option<f64>]| values.iter().copied().filter_map(usable).reduce(f64::min);
    let mut lows: Vec<f64> = values.chunks(stretch).filter_map(low).collect();
    select_share(&mut lows, USUAL_LOW) * if stretch == day { NEAR_ZERO } else { NEAR_ZERO_WITHOUT_DAYS }
}

/// The series with `outages` and their edges missing. The value at `first` stays, so that there is one to go by.
pub(super) fn leave_out<'a>(series: &'a Series, outages: &[Range<usize>], first: usize) -> Cow<'a, Series> {
    let edge = series.step.count_in(EDGE_SECONDS);
    let mut rest = Cow::Borrowed(series);
    for outage in outages {
        let steps =
            outage.start.saturating_sub(edge).max(first + 1)..series.values.len().min(outage.end + edge);
        rest.to_mut().values[steps].fill(None);
    }
    rest
}
