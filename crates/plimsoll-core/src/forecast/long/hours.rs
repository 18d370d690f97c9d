//! Months ahead in steps of under a day: the forecast of each day's mean, times the usual shape of a day.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::tz::TimeZone;
use plimsoll_learn::robust::select_share;
use plimsoll_learn::stats;

use super::{MIN_VALUES, Outlook};
use crate::forecast::calendar::{Calendar, DAY};
use crate::forecast::distribution::{Distribution, SCORES, Seasons, Tail};
use crate::forecast::history::usable;
use crate::series::Series;

/// A day has a mean if it has this share of the values that a usual day has.
const MIN_SHARE_KNOWN: f64 = 0.75;
/// The shape of a day is that of the last this many.
const SHAPE_DAYS: usize = 56;
/// A day is cut into at most this many times of day,
const MAX_SLOTS: usize = 288;
/// and into fewer if each would have under this many values, which would pass their noise off as a shape.
const MIN_PER_SLOT: usize = 40;

/// The `ahead` steps that follow those in `past`.
pub(super) fn outlook(series: &Series, past: Range<usize>, ahead: usize, zone: &TimeZone) -> Option<Outlook> {
    let values: Vec<Option<f64>> = series.values[past.clone()].iter().copied().map(usable).collect();
    let calendar = Calendar::new(series.time(past.start), series.step, values.len() + ahead, zone);
    let day_of = |index: usize| (calendar.date(index) - calendar.date(0)).max(0) as usize;
    let mut sums = vec![(0.0, 0.0); (0..values.len()).map(day_of).max()? + 1];
    for (index, value) in values.iter().enumerate() {
        let (sum, count) = &mut sums[day_of(index)];
        (*sum, *count) = (*sum + value.unwrap_or(0.0), *count + f64::from(value.is_some()));
    }
    let mut counts: Vec<f64> = sums.iter().map(|day| day.1).filter(|&count| count > 0.0).collect();
    let needed = MIN_SHARE_KNOWN * select_share(&mut counts, 0.5);
    let means: Vec<Option<f64>> =
        sums.iter().map(|&(sum, count)| (count >= needed).then(|| sum / count)).collect();
    let (first, end) =
        (means.iter().position(Option::is_some)?, 1 + means.iter().rposition(Option::is_some)?);
    if means.iter().flatten().count() < MIN_VALUES {
        return None;
    }

    let shown = || (0..values.len()).filter(|&index| day_of(index) + SHAPE_DAYS >= end);
    let slots = calendar.day.min((shown().count() / MIN_PER_SLOT).clamp(24, MAX_SLOTS));
    let slot = |index: usize| {
        (calendar.is_weekend(index), (calendar.phase(index, DAY) * slots as f64 + 1e-9) as usize)
    };
    let share =
        |index: usize| Some((slot(index), values[index]? / means[day_of(index)].filter(|&mean| mean > 0.0)?));
    let shape = Shape::of(shown().filter_map(share).collect());

    let days_ahead = (day_of(values.len() + ahead - 1) + 1).saturating_sub(end).max(1);
    let days = super::outlook(&means[first..end], 1.0, days_ahead);
    let step = |index: usize| {
        let (day, usual) = (day_of(index).saturating_sub(end).min(days_ahead - 1), shape.at(slot(index)));
        let (whole, seasons) = (days.steps[day], days.seasons[day]);
        let tail = |of_day: &Tail, within: &Tail| -> Tail {
            std::array::from_fn(|at| {
                (usual * of_day[at]).hypot(whole.median * Shape::size(usual) * within[at])
            })
        };
        let (above, below) = (tail(&whole.above, &shape.above), tail(&whole.below, &shape.below));
        (
            Distribution { median: usual * whole.median, above, below },
            Seasons { weekly: usual * seasons.weekly, ..seasons },
        )
    };
    let (steps, seasons) = (values.len()..values.len() + ahead).map(step).unzip();
    // The past errors are those of whole days, which would flatter the steps.
    Some(Outlook { steps, seasons, past_error: None, caveats: days.caveats })
}

/// Whether it is the weekend, and the time of day.
type Slot = (bool, usize);

/// Each time of day's usual share of its day's mean, and the noise around it.
struct Shape {
    usual: BTreeMap<Slot, f64>,
    above: Tail,
    below: Tail,
}

impl Shape {
    fn of(mut shares: Vec<(Slot, f64)>) -> Self {
        shares.sort_by_key(|share| share.0);
        let (mut usual, mut noise) = (BTreeMap::new(), Vec::with_capacity(shares.len()));
        for alike in shares.chunk_by(|a, b| a.0 == b.0) {
            let middle = select_share(&mut alike.iter().map(|share| share.1).collect::<Vec<_>>(), 0.5);
            usual.insert(alike[0].0, middle);
            // A median lies nearer to the few values that it came from than to the next one.
            let widening = 1.0 + 1.5 / alike.len() as f64;
            noise.extend(alike.iter().map(|share| widening * (share.1 - middle) / Self::size(middle)));
        }
        let mut tail = |side: f64| {
            SCORES.map(|score| (side * select_share(&mut noise, stats::normal_chance(side * score))).max(0.0))
        };
        Self { usual, above: tail(1.0), below: tail(-1.0) }
    }

    /// What noise is in proportion to. A quiet night has some too.
    fn size(usual: f64) -> f64 {
        0.25 + 0.75 * usual
    }

    fn at(&self, (is_weekend, time): Slot) -> f64 {
        self.usual.get(&(is_weekend, time)).or(self.usual.get(&(!is_weekend, time))).copied().unwrap_or(1.0)
    }
}
