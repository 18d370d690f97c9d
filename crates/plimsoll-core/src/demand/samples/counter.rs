//! Recognising a running total, and taking its increases.

use super::Sample;
use crate::Warning;
use crate::series::{Kind, Series, names_events, names_running_total};
use crate::units::Resource;

/// With fewer readings, demand that is only growing could pass for a counter that is not named as one.
const MIN_UNNAMED_READINGS: usize = 100;
/// A counter that is named as one needs only this many.
const MIN_NAMED_READINGS: usize = 6;
/// At most one reading in this many follows a reset. Demand falls far more often.
const READINGS_PER_RESET: usize = 10;
/// Without a name, resets must also be too rare for a daily ramp in hourly readings.
const READINGS_PER_UNNAMED_RESET: usize = 30;
/// Where SNMP's 32-bit counters start again.
const WRAP: f64 = 4_294_967_296.0;

/// Whether `values` never fall except to start again from nothing, and so count from some start.
///
/// Steady growth does that too, so it takes a name or a reset as well.
pub(super) fn is_counter(values: &[f64], kind: Kind, resource: &str, is_named: bool) -> bool {
    let is_named = is_named || names_running_total(resource);
    let changes = || values.windows(2).map(|pair| (pair[1] - pair[0], pair[1]));
    let largest_rise = changes().map(|(change, _)| change).fold(0.0, f64::max);
    let rises = changes().filter(|(change, _)| *change > 0.0).count();
    let falls = || changes().filter(|(change, _)| *change < 0.0);
    let (resets, count) = (falls().count(), values.len());
    let starts_again = falls().all(|(change, after)| after <= 2.0 * largest_rise && after < -change);
    match kind {
        _ if resource.contains("percent") => false,
        // A sum over instances falls only part of the way when one of them restarts.
        Kind::Level if is_named => {
            count >= MIN_NAMED_READINGS && rises >= 3 && resets * READINGS_PER_RESET <= rises
        }
        Kind::Level if Resource::of_name(resource).is_none() => {
            let is_long = count >= MIN_UNNAMED_READINGS;
            let is_from_nothing = count >= MIN_NAMED_READINGS && values[0] <= 2.0 * largest_rise;
            let has_sign =
                if names_events(resource) { is_long || is_from_nothing } else { is_long && resets > 0 };
            has_sign && 2 * rises > count && starts_again && resets * READINGS_PER_UNNAMED_RESET <= count
        }
        // Bytes that are held also grow, and start again when their process does, but not from nothing.
        Kind::Memory => {
            is_named && resets > 0 && starts_again && resets * READINGS_PER_UNNAMED_RESET <= rises
        }
        _ => false,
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
pub(super) fn warning(all: &[Series]) -> Option<Warning> {
    let counters = all.iter().filter(|series| series.kind == Kind::Counter);
    let names: std::collections::BTreeSet<&str> = counters.map(|series| series.resource.as_str()).collect();
    let names = names.into_iter().take(5).collect::<Vec<_>>().join(", ");
    let message = format!(
        "{names}: read as a counter, so each step holds its increase, across resets; if it is a level that grows, pass --kind level"
    );
    (!names.is_empty()).then(|| Warning::new("counter", message))
}
