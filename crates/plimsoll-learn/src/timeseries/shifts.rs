//! Sudden and lasting changes of level in a series of logarithms.

use super::running::{median, medians};

/// Levels are compared over this many days on each side of a moment, and over at least this many steps.
const WINDOW: (f64, usize) = (28.0, 3);
/// A rise and a fall count once they have lasted these many days. Holidays make long dips, so a fall must last longer.
const MIN_AGES: (f64, f64) = (7.0, 21.0);
/// A shift is this many standard deviations of the usual change between two windows. Growth often comes in smaller
/// steps, which must stay in the trend.
const DEVIATIONS: f64 = 8.0;
/// Smaller log ratios are left to the trend however smooth the series is.
const MIN_SIZE: f64 = 0.1;
/// This many shifts in one direction are routine.
const ROUTINE: usize = 3;
/// A normal distribution's standard deviation, in median absolute deviations.
const DEVIATION_PER_MAD: f64 = 1.4826;

/// A change of level.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shift {
    /// The first step at the new level.
    pub index: usize,
    /// The new level less the old one.
    pub size: f64,
}

/// The shifts in `logs`, which are `days` apart, in order. One that comes every year is a season and no shift.
pub(super) fn find(logs: &[f64], days: f64) -> Vec<Shift> {
    let steps_in = |span: f64, least: usize| ((span / days).round() as usize).max(least);
    let count = logs.len();
    let window = steps_in(WINDOW.0, WINDOW.1).min(count / 4);
    let [rise_age, fall_age] = [MIN_AGES.0, MIN_AGES.1].map(|age| steps_in(age, 2));
    if window < rise_age.max(WINDOW.1) {
        return Vec::new();
    }
    let levels = medians(logs, window);
    let after = |index: usize| levels.get(index).copied().unwrap_or_else(|| median(&logs[index..]));
    let moments = window..count + 1 - rise_age;
    let mut jumps: Vec<f64> = moments.clone().map(|index| after(index) - levels[index - window]).collect();
    let drift = median(&jumps);
    jumps.iter_mut().for_each(|jump| *jump -= drift);
    let usual = DEVIATION_PER_MAD * median(&jumps.iter().map(|jump| jump.abs()).collect::<Vec<_>>());
    let jump = |index: usize| if moments.contains(&index) { jumps[index - window] } else { 0.0 };
    let needed = (DEVIATIONS * usual).max(MIN_SIZE);

    let mut suspects: Vec<usize> = moments.clone().filter(|&index| jump(index).abs() > needed).collect();
    suspects.sort_by(|&a, &b| jump(b).abs().total_cmp(&jump(a).abs()));
    let mut shifts = Vec::new();
    while let Some(&near) = suspects.first() {
        suspects.retain(|other| other.abs_diff(near) >= window);
        let (side, half) = (jump(near).signum(), jump(near).abs() / 2.0);
        let (old, new) = (levels[near - window], after(near));
        let around = near - window..count.min(near + window);
        let index = around.start + split(&logs[around], old.midpoint(new), side);
        let is_over_half = |change: f64| side * change > half;
        let brief = rise_age.max(WINDOW.1);
        let level = |from: usize| median(&logs[from.min(count - 1)..count.min(from + brief)]);
        let (year, slack) = (steps_in(365.0, 1), steps_in(7.0, 0));
        let is_yearly =
            |other: usize| (other.saturating_sub(slack)..=other + slack).map(jump).any(is_over_half);
        let is_shift = jump(index).abs() > needed
            && count - index >= if side > 0.0 { rise_age } else { fall_age }
            && is_over_half(level(index) - level(index - brief))
            // Neither end of a burst is a shift.
            && is_over_half(level((index + window).min(count - rise_age)) - old)
            && is_over_half(new - level(index.saturating_sub(window + brief)))
            && !index.checked_sub(year).into_iter().chain([index + year]).any(is_yearly);
        shifts.extend(is_shift.then(|| Shift { index, size: jump(index) }));
    }
    shifts.sort_by_key(|shift| shift.index);
    shifts.dedup_by(|later, earlier| later.index - earlier.index < rise_age);
    // Regular clean-ups, or a new tenant every quarter, are part of the trend. Only the newest rise is still news.
    let rises = shifts.iter().filter(|shift| shift.size > 0.0).count();
    let falls = shifts.len() - rises;
    shifts.retain(|shift| {
        if shift.size > 0.0 { rises < ROUTINE || count - shift.index < window } else { falls < ROUTINE }
    });
    shifts
}

/// The place that best parts the values on one `side` of `middle`, which come last, from the others.
fn split(values: &[f64], middle: f64, side: f64) -> usize {
    let (mut votes, mut fewest, mut best) = (0.0, 0.0, 0);
    for (index, value) in values.iter().enumerate() {
        votes += (side * (value - middle)).signum();
        if votes < fewest {
            (fewest, best) = (votes, index + 1);
        }
    }
    best
}

/// `values` as they would have been at the latest level.
pub(super) fn undo(values: &[f64], shifts: &[Shift]) -> Vec<f64> {
    let mut undone = values.to_vec();
    for shift in shifts {
        undone[..shift.index].iter_mut().for_each(|value| *value += shift.size);
    }
    undone
}
