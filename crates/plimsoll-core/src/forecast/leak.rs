//! Memory that has begun to rise steadily. The members would have it return to its usual level, which a leak does not.

use plimsoll_learn::stats;

use super::calendar::{DAY, HOUR, WEEK};
use super::caveat::Caveat;
use super::distribution::{Distribution, Forecast};
use super::growth::Growth;
use super::history::usable;
use crate::Warning;
use crate::series::{Kind, Series};

/// A rise of fewer seconds or values is more often a start-up or a burst.
const MIN_LENGTH: (i64, usize) = (3 * HOUR, 6);
/// Only this many seconds of a rise are looked at, so that a week before them shows what is usual.
const MAX_SECONDS: i64 = 3 * DAY;
/// A usual high is this quantile, so that a spike hides no leak.
const HIGH: f64 = 0.95;

/// Makes the median from `origin` follow a leak, if there is one. The interval keeps the old level, as after a restart.
pub(super) fn follow(forecast: &mut Forecast, series: &Series, origin: usize) {
    let Some((level, growth)) = find(series, origin) else { return };
    for (step, lead) in forecast.steps.iter_mut().zip(1..) {
        let (likely, highest) = growth.after(lead);
        let upper = level + highest + step.quantile(HIGH) - step.median;
        *step = Distribution::normal(level, level + likely, upper).covering(step);
    }
    let leak = Warning::from(Caveat::Leak(growth.steps as i64 * series.step.seconds()));
    forecast.warnings.retain(|warning| warning.code != leak.code);
    forecast.warnings.push(leak);
}

/// The longest steady rise that ends at `origin` and has passed the usual highs, and the level that it has reached.
fn find(series: &Series, origin: usize) -> Option<(f64, Growth)> {
    // What a log's jobs reserve does not leak.
    if series.kind != Kind::Memory || series.queue.is_some() {
        return None;
    }
    let [day, week, longest, shortest] =
        [DAY, WEEK, MAX_SECONDS, MIN_LENGTH.0].map(|seconds| series.step.count_in(seconds));
    let mut values: Vec<f64> = Vec::new();
    for &value in &series.values[origin.saturating_sub(week + longest)..origin] {
        values.extend(usable(value).or(values.last().copied()));
    }
    // The members have learned growth that was there all along.
    if Growth::of_leak(&values).is_some() {
        return None;
    }
    let over = |steps: usize| {
        let (before, rise) = values.split_at(values.len() - steps);
        let high = stats::quantile(before, HIGH).max(stats::quantile(&before[before.len() - day..], HIGH));
        // A stretch that starts well before the rise would understate its slope.
        Growth::of_leak(rise).filter(|_| stats::quantile(rise, 0.25) > high)
    };
    // Without a day before it, a rise may be a morning.
    std::iter::successors(Some(longest.min(values.len().checked_sub(day)?)), |steps| Some(steps * 4 / 5))
        .take_while(|&steps| steps >= shortest.max(MIN_LENGTH.1))
        .find_map(over)
}
