//! A count for a day or an hour that is still in progress.

use crate::series::Series;
use crate::units::Step;

/// The earlier steps among which a fall's precedent is looked for.
const MAX_PRECEDENTS: usize = 400;
/// With fewer, any fall may be ordinary.
const MIN_PRECEDENTS: usize = 6;
/// A fall has no precedent if it leaves under this share of what the deepest earlier one left.
const BEYOND_PRECEDENT: f64 = 0.9;

/// A step's value over what the step before it, and the same two steps a season earlier, led one to expect.
fn share_of_expected(values: &[Option<f64>], index: usize, season: Option<usize>) -> Option<f64> {
    let change = |index: usize| Some(values[index]? / values[index.checked_sub(1)?]?);
    let usual = season.map_or(Some(1.0), |season| change(index.checked_sub(season)?))?;
    Some(change(index)? / usual).filter(|share| share.is_finite())
}

/// Leaves out the last step of a count if it was cut short. `clock` is the time of reading, if known.
///
/// A step that the clock is still in is removed, so that it is forecast. A fall with no precedent
/// shows a step that was in progress when the file was made, and that one is missing.
pub(super) fn leave_out(series: &mut Series, clock: Option<i64>) -> Option<i64> {
    let last = series.values.len().checked_sub(1).filter(|&last| last > 0)?;
    let time = series.time(last);
    let season = if series.step < Step::DAY { series.step.count_in(Step::DAY.seconds()) } else { 7 };
    let season = Some(season).filter(|season| last > season + MIN_PRECEDENTS && series.step <= Step::DAY);
    let share = |index| share_of_expected(&series.values, index, season);
    let own = share(last)?;
    let earlier: Vec<f64> = (last.saturating_sub(MAX_PRECEDENTS)..last).filter_map(share).collect();
    let deepest = earlier.iter().copied().fold(1.0, f64::min);
    let is_in_progress = clock.is_some_and(|clock| (time..series.end()).contains(&clock));
    let has_no_precedent = earlier.len() >= MIN_PRECEDENTS && own < BEYOND_PRECEDENT * deepest;
    if !(has_no_precedent || (is_in_progress && own < 1.0)) {
        return None;
    }
    for values in [Some(&mut series.values), series.peaks.as_mut()].into_iter().flatten() {
        values.pop();
        values.extend((!is_in_progress).then_some(None));
    }
    Some(time)
}
