//! Which limits the runs at a size reached, from their counters.

use super::enforcement::{REACHED_MEMORY, THROTTLED};
use super::{Limits, Usage};
use crate::sizing::{Setting, Sizing};
use crate::units::Unit;

/// From this share of a limit on CPU or I/O, requests queue for it.
const BUSY: f64 = 0.75;
/// Runs at under this share of a size's rate say nothing about what limits it.
const NEAR_THE_RATE: f64 = 0.9;

/// Whether a run reached the limit that `setting` is, if it is one and a counter tells.
fn is_reached(setting: &Setting, usage: &Usage) -> Option<bool> {
    let limits = Limits::of(std::slice::from_ref(setting));
    let cpu = limits.cpu.zip(usage.cpu);
    let cpu = cpu.map(|(limit, used)| used >= BUSY * limit || usage.throttled_share >= Some(THROTTLED));
    let memory = limits.memory_bytes.zip(usage.peak_memory_mib);
    let memory = memory.map(|(limit, peak)| peak * Unit::MIB.size >= REACHED_MEMORY * limit as f64);
    let io =
        limits.io.iter().zip(usage.io).filter_map(|(limit, used)| Some(used? >= BUSY * (*limit)? as f64));
    cpu.or(memory).or(io.reduce(|one, other| one || other))
}

/// Whether at least half of the runs reached it.
fn is_mostly_reached(setting: &Setting, runs: &[Usage]) -> Option<bool> {
    let verdicts: Vec<bool> = runs.iter().filter_map(|usage| is_reached(setting, usage)).collect();
    (!verdicts.is_empty()).then(|| 2 * verdicts.iter().filter(|&&verdict| verdict).count() >= verdicts.len())
}

/// The limits on CPU and I/O that the runs reached. Any workload with files fills its memory in the end.
pub(super) fn reached<'a>(size: &'a [Setting], runs: &[Usage]) -> Vec<&'a str> {
    let rates =
        size.iter().filter(|setting| Limits::of(std::slice::from_ref(*setting)).memory_bytes.is_none());
    let reached = rates.filter(|setting| is_mostly_reached(setting, runs) == Some(true));
    reached.map(|setting| setting.name.as_str()).collect()
}

/// Makes the resource that `sizing` names agree with the counters of the runs at its size, if any have them.
///
/// Each run is given as its inputs and what it used. A model knows only what helped at other sizes.
pub fn check_binding(sizing: &mut Sizing, runs: &[(Vec<Setting>, Usage)]) {
    let Some(allocation) =
        sizing.allocation.as_ref().or(sizing.closest.as_ref().map(|size| &size.allocation))
    else {
        return;
    };
    let rate =
        sizing.load.as_ref().and_then(|load| Some((&load.rate_input, load.max_rate.or(load.closest_rate)?)));
    let amounts = || allocation.iter().chain(&sizing.given);
    let size: Vec<Setting> =
        amounts().map(|(name, value)| Setting { name: name.clone(), value: value.clone() }).collect();
    let is_telling = |inputs: &[Setting]| {
        let is_loaded = |(name, rate): (&String, f64)| {
            inputs
                .iter()
                .any(|input| input.name == *name && input.value.number() >= Some(NEAR_THE_RATE * rate))
        };
        size.iter().all(|setting| inputs.contains(setting)) && rate.is_none_or(is_loaded)
    };
    let usages: Vec<Usage> =
        runs.iter().filter(|(inputs, _)| is_telling(inputs)).map(|(_, usage)| *usage).collect();
    if size.iter().all(|setting| is_mostly_reached(setting, &usages).is_none()) {
        return;
    }
    let named = size.iter().find(|setting| Some(&setting.name) == sizing.binding.as_ref());
    let stands = named.is_some_and(|setting| is_mostly_reached(setting, &usages) != Some(false));
    if !stands {
        sizing.binding = reached(&size, &usages).first().map(|name| (*name).to_owned());
    }
    if sizing.binding.is_none() {
        sizing.rules.push("The counters at this size show no limit on CPU or I/O being reached.".into());
    }
}
