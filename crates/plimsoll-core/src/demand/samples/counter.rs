//! Recognising a running total, and taking its increases.

use plimsoll_learn::stats;

use super::{Caveat, Sample};
use crate::series::{Kind, Series, names_events, names_running_total, names_stock};
use crate::units::Resource;

/// With fewer readings, demand that is only growing could pass for a counter that is not named as one.
const MIN_UNNAMED_READINGS: usize = 100;
/// So many readings show whether increases vary as events do.
const MIN_VARYING_READINGS: usize = 36;
/// A counter that is named as one needs only this many.
const MIN_NAMED_READINGS: usize = 6;
/// At most one reading in this many follows a reset. Demand falls far more often.
const READINGS_PER_RESET: usize = 10;
/// Without a name, resets must also be too rare for a daily ramp in hourly readings.
const READINGS_PER_UNNAMED_RESET: usize = 30;
/// Where SNMP's 32-bit counters start again.
const WRAP: f64 = 4_294_967_296.0;

/// Whether a series that never falls adds up random events. Noise on a growing level would undo itself
/// at the next reading, and compound growth would rise by more each time.
fn has_varying_increases(rises: &[f64]) -> bool {
    let slower = rises.windows(2).filter(|pair| pair[1] < pair[0]).count();
    rises.len() >= MIN_VARYING_READINGS
        && stats::deviation(rises) > 0.05 * stats::mean(rises)
        && 5 * slower > rises.len()
        && stats::correlation(&rises[1..], &rises[..rises.len() - 1]) > -0.2
}

/// Whether `values` count from some start, or `None` if they may as well be a level that grows.
///
/// Both never fall, except to start again from nothing. So it takes a name to tell them apart.
pub(super) fn is_counter(values: &[f64], kind: Kind, resource: &str, is_named: bool) -> Option<bool> {
    let supplied = Resource::of_name(resource);
    if !(is_named || names_running_total(resource) || (kind == Kind::Level && supplied.is_none())) {
        return Some(false);
    }
    let changes = || values.windows(2).map(|pair| (pair[1] - pair[0], pair[1]));
    let rises: Vec<f64> = changes().map(|(change, _)| change).filter(|change| *change > 0.0).collect();
    let near_nothing = 2.0 * rises.iter().copied().fold(0.0, f64::max);
    let falls = || changes().filter(|(change, _)| *change < 0.0);
    let (resets, count) = (falls().count(), values.len());
    let only_grows = 2 * rises.len() > count
        && resets * READINGS_PER_UNNAMED_RESET <= count
        && falls().all(|(change, after)| after <= near_nothing && after < -change);
    let (is_long, is_stock) = (count >= MIN_UNNAMED_READINGS, names_stock(resource));
    match kind {
        _ if count < MIN_NAMED_READINGS
            || resource.contains("percent")
            || supplied == Some(Resource::Nodes) =>
        {
            Some(false)
        }
        // A sum over instances falls only part of the way when one of them restarts.
        Kind::Level if is_named || names_running_total(resource) => {
            let grows = rises.len() >= 3 && resets * READINGS_PER_RESET <= rises.len();
            (!grows || is_named || !is_stock).then_some(grows)
        }
        Kind::Level if only_grows && supplied.is_none() && !is_stock && names_events(resource) => {
            Some(is_long || values[0] <= near_nothing || has_varying_increases(&rises))
        }
        Kind::Level if only_grows && supplied.is_none() && !is_stock => {
            (!(is_long && resets > 0 || has_varying_increases(&rises))).then_some(false)
        }
        // Bytes that are held also grow, and start again when their process does, but not from nothing.
        Kind::Memory => Some(names_running_total(resource) && resets > 0 && only_grows),
        _ => Some(false),
    }
}

/// The increase between two readings, or `None` after a fall that is no reset to nothing.
fn increase(before: f64, after: f64, largest_rise: f64) -> Option<f64> {
    let wrapped = WRAP - before + after;
    if after >= before {
        Some(after - before)
    } else if before < WRAP && wrapped <= largest_rise {
        Some(wrapped)
    } else {
        (after <= 2.0 * largest_rise).then_some(after)
    }
}

/// Each reading becomes the increase until the next, per `interval` seconds.
pub(super) fn increases(samples: &[Sample], interval: f64) -> Vec<Sample> {
    let good: Vec<&Sample> = samples.iter().filter(|sample| !sample.value.is_nan()).collect();
    let largest_rise = good.windows(2).map(|pair| pair[1].value - pair[0].value).fold(0.0, f64::max);
    let between = |pair: &[&Sample]| {
        let rise = increase(pair[0].value, pair[1].value, largest_rise).unwrap_or(f64::NAN);
        let value = rise * (interval / (pair[1].time - pair[0].time));
        Sample { time: pair[0].time, value, peak: value }
    };
    good.windows(2).map(between).collect()
}

/// The same for the means of steps. A reset blurs the step that holds it, so both changes around it are unknown.
pub(super) fn difference(series: &mut Series) {
    let changes: Vec<Option<f64>> =
        std::iter::once(None).chain(series.values.windows(2).map(|pair| Some(pair[1]? - pair[0]?))).collect();
    let fell = |index: usize| changes.get(index).copied().flatten().is_some_and(|change| change < 0.0);
    let known = |index: usize| changes[index].filter(|_| !(index.saturating_sub(1)..=index + 1).any(fell));
    series.values = (0..changes.len()).map(known).collect();
    series.peaks = None;
}

/// Says which resources were taken for counters.
pub(super) fn caveat(all: &[Series]) -> Option<Caveat> {
    let counters = all.iter().filter(|series| series.kind == Kind::Counter);
    let names: std::collections::BTreeSet<&str> = counters.map(|series| series.resource.as_str()).collect();
    (!names.is_empty()).then(|| Caveat::Counter(names.into_iter().take(5).map(str::to_owned).collect()))
}
