//! Forecasts from hours or a few days, which is too little to test a method on.
//!
//! The interval covers what has been seen, with a margin that grows with what has not.

use std::cell::OnceCell;

use plimsoll_learn::robust::select_share;
use plimsoll_learn::stats;

use super::Method;
use super::calendar::HOUR;
use super::caveat::Caveat;
use super::distribution::{Distribution, Prediction, ramp};
use super::growth::Growth;
use super::history::History;
use super::recent::MIN_DAY;
use super::window::trailing;

/// The ensemble takes over between these many days of history,
const TRUSTED_DAYS: (f64, f64) = (3.0, 7.0);
/// and sooner at a lead that fits into the history these many times, since so many of its errors have been seen.
const TRUSTED_LEADS: (f64, f64) = (24.0, 72.0);
/// The share by which tomorrow may pass the only day seen. It shrinks with the root of the days.
const MARGIN: f64 = 0.15;
/// At a lead that fits into the history more than this many times, every margin shrinks with the root of the lead.
const NEAR_LEADS: f64 = 8.0;
/// The margin on a single value, which shows no noise. It shrinks with their number.
const ONE_VALUE_MARGIN: f64 = 0.3;
/// At a time of day that has not been seen, the margin grows by this for each hour to the nearest one that has,
const UNSEEN_MARGIN_PER_HOUR: f64 = 0.15;
/// until it would make the day's peak this many times its low, which is common in a service's demand,
const DAILY_SWING: f64 = 2.3;
/// though it stops no sooner and no later than these.
const UNSEEN_MARGINS: (f64, f64) = (0.45, 0.9);
/// The margin on a working day, when only a weekend has been seen.
const WORKING_DAY_MARGIN: f64 = 0.4;
/// One day's peak may come at any time on the next, so every time covers this share of the way to it.
const PEAK_SHARE: f64 = 0.5;
/// A high leaves out this share of the values, and so does a low.
const TAIL: f64 = 0.05;
/// A random walk's 95th percentile after one step, in median steps,
const RANDOM_WALK: f64 = 2.5;
/// and the steps for which it is followed, since demand comes back where a walk does not.
const RANDOM_WALK_STEPS: usize = 12;
/// No more days than this are looked at.
const MAX_DAYS: usize = 7;

/// The ensemble's share of the forecast at `lead`.
fn ensemble_share(history: &History, lead: usize) -> f64 {
    let seen = history.seen as f64;
    ramp(seen / history.calendar.day as f64, TRUSTED_DAYS).max(ramp(seen / lead as f64, TRUSTED_LEADS))
}

/// Replaces as much of the ensemble's prediction from `origin` as the history is too short to have tested.
pub(super) fn cover(made: &mut Prediction, history: &History, origin: usize) {
    let shares: Vec<f64> = (1..=history.leads).map(|lead| ensemble_share(history, lead)).collect();
    let share = stats::mean(&shares);
    if share == 1.0 {
        return;
    }
    let own = predict(history, origin);
    for ((step, own), &share) in made.steps.iter_mut().zip(&own.steps).zip(&shares) {
        *step = own.blend(step, share);
    }
    for member in &mut made.members {
        let is_own = member.method == own.members[0].method;
        member.weight = share * member.weight + if is_own { 1.0 - share } else { 0.0 };
    }
    // The past errors describe the ensemble, so they go when it is the lesser part.
    if share < 0.5 {
        made.past_error = None;
        made.caveats.retain(|caveat| !matches!(caveat, Caveat::NoBetterThanNaive(_)));
    }
    made.caveats.extend(own.caveats);
}

/// The low, middle and high of some values.
#[derive(Clone, Copy)]
struct Band {
    low: f64,
    middle: f64,
    high: f64,
}

impl Band {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        let [low, middle, high] = [TAIL, 0.5, 1.0 - TAIL].map(|share| select_share(&mut values, share));
        Self { low, middle, high }
    }

    fn spanning(bands: &[Self]) -> Option<Self> {
        let middles: Vec<f64> = bands.iter().map(|band| band.middle).collect();
        Some(Self {
            low: bands.iter().map(|band| band.low).reduce(f64::min)?,
            middle: stats::mean(&middles),
            high: bands.iter().map(|band| band.high).reduce(f64::max)?,
        })
    }
}

/// What the steps up to an origin show, as they are or with their growth taken out.
struct Observed<'a> {
    history: &'a History<'a>,
    values: Vec<f64>,
    all: Band,
    /// Around each step: within an hour of it for the low and the high, and a quarter of that for the middle.
    bands: Vec<OnceCell<Band>>,
}

impl<'a> Observed<'a> {
    /// Each value is raised by `slope` for every step from it to `origin`.
    fn new(history: &'a History<'a>, origin: usize, slope: f64) -> Self {
        let values: Vec<f64> =
            (0..=origin).map(|index| history.values[index] + slope * (origin - index) as f64).collect();
        let all = Band::of(trailing(&values, origin, MAX_DAYS * history.calendar.day.max(MIN_DAY)));
        Self { history, bands: vec![OnceCell::new(); values.len()], values, all }
    }

    fn around(&self, index: usize) -> Band {
        let within = |seconds: i64| {
            let reach = (seconds / self.history.step.seconds()) as usize;
            let last = (index + reach).min(self.values.len() - 1);
            Band::of(trailing(&self.values, last, last + 1 - index.saturating_sub(reach)))
        };
        *self.bands[index].get_or_init(|| Band { middle: within(HOUR / 4).middle, ..within(HOUR) })
    }

    /// What is known of the step `lead` ahead.
    fn ahead(&self, lead: usize) -> Band {
        let (origin, day) = (self.values.len() - 1, self.history.calendar.day);
        let now = self.around(origin);
        let earlier = self.history.same_time(origin + lead, origin).take(MAX_DAYS);
        let earlier: Vec<Band> = earlier.map(|(_, index)| self.around(index)).collect();
        let Some(then) = Band::spanning(&earlier).filter(|_| day >= MIN_DAY) else {
            return Band {
                low: self.all.low.min(now.low),
                middle: now.middle,
                high: self.all.high.max(now.high),
            };
        };
        let share = PEAK_SHARE / earlier.len() as f64;
        let low = then.low + share * (self.all.low - then.low).min(0.0);
        let high = then.high + share * (self.all.high - then.high).max(0.0);
        // Unless yesterday was as high at this time, the present may be a new level and no part of a cycle.
        let yesterday = self.history.calendar.days_before(origin, 1).map(|index| self.around(index));
        let is_usual = yesterday.is_some_and(|yesterday| now.middle <= (1.0 + MARGIN) * yesterday.high);
        let is_near = lead <= self.history.step.count_in(HOUR);
        let present = if is_usual && !is_near { 0.0 } else { now.middle };
        Band { low, middle: then.middle, high: high.max(present) }
    }
}

/// The steps after `origin`.
pub(super) fn predict(history: &History, origin: usize) -> Prediction {
    let growth = Growth::of(&history.values[..=origin], history.calendar.day);
    let (flat, grown) = (Observed::new(history, origin, 0.0), Observed::new(history, origin, growth.slope));
    let (count, day) = (origin + 1, history.calendar.day);
    let has_working_day = (0..count).any(|index| !history.calendar.is_weekend(index));
    let swing_left = DAILY_SWING * flat.all.low / flat.all.high.max(f64::MIN_POSITIVE);
    let max_unseen_margin = (swing_left - 1.0).clamp(UNSEEN_MARGINS.0, UNSEEN_MARGINS.1);
    // Within the first day, erratic demand may also wander as far as its steps would take it.
    let changes: Vec<f64> = grown.values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
    let random_walk = if (2..day).contains(&count) { RANDOM_WALK * stats::median(&changes) } else { 0.0 };
    let step = |lead: usize| {
        let (band, growing) = (flat.ahead(lead), grown.ahead(lead));
        let unseen_steps = (lead % day).min((day + 1).saturating_sub(count + lead % day));
        let unseen_hours = (unseen_steps as i64 * history.step.seconds()) as f64 / HOUR as f64;
        let is_first_working_day = !has_working_day && !history.calendar.is_weekend(origin + lead);
        let min_margin = MARGIN * (lead.max(day) as f64 / count.max(day) as f64).sqrt();
        let margins = [
            min_margin,
            ONE_VALUE_MARGIN / count as f64,
            (UNSEEN_MARGIN_PER_HOUR * unseen_hours).min(max_unseen_margin),
            if is_first_working_day { WORKING_DAY_MARGIN } else { 0.0 },
        ];
        let nearness = (NEAR_LEADS * lead as f64 / count as f64).sqrt().min(1.0);
        let margin = 1.0 + nearness * margins.into_iter().fold(0.0, f64::max);
        // A few values understate their own range.
        let unsampled = (grown.all.high - grown.all.low) / count as f64;
        let (likely, highest) = growth.after(lead);
        let median = if growth.is_steady { (growing.middle + likely).max(0.0) } else { band.middle };
        // Growth has a margin of its own in its steepest slope, so it takes half of this one, and none if it is damped.
        let growth_margin = if growth.is_damped() { 1.0 } else { 1.0 + min_margin / 2.0 };
        let upper = (band.high * margin).max(growing.high * growth_margin + highest) + unsampled;
        let upper = upper.max(band.middle + random_walk * (lead.min(RANDOM_WALK_STEPS) as f64).sqrt());
        Distribution::normal(band.low.min(median) / margin - unsampled, median, upper)
    };
    let method = if day >= MIN_DAY && count >= day { Method::Seasonal } else { Method::Last };
    let caveat = Caveat::LittleHistory(count as i64 * history.step.seconds());
    Prediction::untested((1..=history.leads).map(step).collect(), method, caveat)
}
