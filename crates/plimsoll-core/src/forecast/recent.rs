//! The state of a series at one origin.

use plimsoll_learn::robust::select_share;

use super::profile::{Profile, Profiles};
use super::window::{trailing, trailing_mean};

/// The steps that make up "just now".
const FEW: usize = 6;
/// The windows of the short means, in steps.
const SHORT_WINDOWS: [usize; 3] = [FEW, 12, 36];
/// A range leaves out this share of the values at each end.
const TAIL: f64 = 0.05;
/// Where a day is only a step or so, windows of "a day" take this many steps.
pub(super) const MIN_DAY: usize = 4;

#[derive(Debug, Clone, Copy)]
pub(super) struct Recent {
    /// The latest step seen.
    pub(super) origin: usize,
    pub(super) last: f64,
    pub(super) day_median: f64,
    /// Two earlier values, then means and medians over longer and longer windows.
    pub(super) levels: [f64; 8],
    /// The origin's own profile.
    pub(super) profile: Profile,
    /// How far the last few steps, and the last day, have run above two profiles.
    pub(super) departures: [f64; 4],
    /// The departure that nearly all of the last day shares, which is a new level and no passing one. Usually zero.
    pub(super) shift: f64,
    /// The mean size of a step's change, over the last few steps and over four times as many.
    pub(super) volatility: [f64; 2],
    /// The last day's mean distance from its profile.
    pub(super) mean_deviation: f64,
    /// The range of the last day, and of the last two weeks.
    pub(super) ranges: [(f64, f64); 2],
}

impl Recent {
    pub(super) fn new(profiles: &Profiles, origin: usize) -> Self {
        let values = &profiles.history.values;
        let day = profiles.history.calendar.day.max(MIN_DAY);
        let [mut today, mut week, mut fortnight] =
            [1, 7, 14].map(|days| trailing(values, origin, days * day).collect::<Vec<_>>());
        let range = |window: &mut [f64]| (select_share(window, TAIL), select_share(window, 1.0 - TAIL));
        let [day_median, week_median] = [&mut today, &mut week].map(|window| select_share(window, 0.5));
        let [short, medium, long] = SHORT_WINDOWS.map(|length| trailing_mean(values, origin, length));
        let [before, earlier] = [1, 2].map(|lag| values[origin.saturating_sub(lag)]);
        let day_mean = trailing_mean(values, origin, day);
        let (low, high) = range(&mut trailing(&profiles.departures[1], origin, day).collect::<Vec<_>>());
        let departures = [(0, FEW), (0, day), (1, FEW), (1, day)];
        Self {
            origin,
            last: values[origin],
            day_median,
            levels: [before, earlier, short, medium, long, day_mean, day_median, week_median],
            profile: profiles.at(origin, origin),
            departures: departures
                .map(|(which, length)| trailing_mean(&profiles.departures[which], origin, length)),
            shift: low.max(0.0) + high.min(0.0),
            volatility: [FEW, 4 * FEW].map(|length| trailing_mean(&profiles.changes, origin, length)),
            mean_deviation: trailing_mean(&profiles.deviations, origin, day),
            ranges: [range(&mut today), range(&mut fortnight)],
        }
    }
}
