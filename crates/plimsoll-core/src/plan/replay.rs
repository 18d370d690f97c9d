//! The policy run over the user's own history, beside the usual rules.

use super::baselines::Baseline;
use super::policy::{Adjustment, trailing_maxima};
use super::schedule::Problem;
use super::supply_unit::SupplyUnit;
use super::{Replay, Replayed, forecasts};
use crate::units::{Step, show_duration};

/// The replay covers the later half of the history, up to this long.
const LONGEST: i64 = 28 * Step::DAY.seconds();
const MAX_PLANS: usize = 1000;

/// Replays the pool of `present` with its chosen supply unit, or says why that cannot be done.
pub(super) fn replay(present: &Problem<'_>, supply_unit: &SupplyUnit) -> Result<Replay, String> {
    let (series, settings) = (&present.loads[0].series, present.settings);
    let (step, history) =
        (series.step, present.loads.iter().map(|load| load.series.values.len()).min().unwrap_or(0));
    let interval = settings
        .replan_every
        .map_or(present.horizon, |seconds| step.count_in(seconds).clamp(1, present.horizon));
    let plans = ((history / 2).min(step.count_in(LONGEST).max(interval)) / interval).min(MAX_PLANS);
    if plans == 0 {
        return Err(format!(
            "that takes at least {} of history",
            show_duration(2 * interval as i64 * step.seconds())
        ));
    }
    let times: Vec<i64> =
        (1..=(plans * interval) as i64).rev().map(|back| step.after(present.now, -back)).collect();
    let origins: Vec<i64> = times.iter().copied().step_by(interval).collect();
    let needed: Vec<Option<f64>> =
        times.iter().map(|&time| needed_at(present, supply_unit, time, false)).collect();
    let to_survive: Vec<Option<f64>> =
        times.iter().map(|&time| needed_at(present, supply_unit, time, true)).collect();

    let mut policies =
        vec![(("plimsoll", "this plan's policy"), ours(present, supply_unit, &origins, interval)?)];
    policies.extend(Baseline::ALL.map(|baseline| {
        (baseline.name_and_reason(), theirs(baseline, present, supply_unit, &times, interval))
    }));
    let policies: Vec<Replayed> = policies
        .into_iter()
        .map(|(name, amounts)| score(name, amounts, &needed, &to_survive, present, supply_unit))
        .collect();
    Ok(Replay {
        start: times[0],
        end: present.now,
        replan_every: interval as i64 * step.seconds(),
        best: policies.iter().min_by(|a, b| a.loss.total_cmp(&b.loss)).map_or("plimsoll", |best| best.policy),
        policies,
        needed,
    })
}

/// The units that would just have carried every load in the step at `time`, or every load that can be killed.
fn needed_at(present: &Problem<'_>, supply_unit: &SupplyUnit, time: i64, only_memory: bool) -> Option<f64> {
    let loads = present.loads.iter().enumerate().filter(|(_, load)| load.can_be_killed || !only_memory);
    loads
        .filter_map(|(position, load)| Some(supply_unit.units_for(position, load.at(time)?)))
        .reduce(f64::max)
}

fn ours(
    present: &Problem<'_>,
    supply_unit: &SupplyUnit,
    origins: &[i64],
    interval: usize,
) -> Result<Vec<f64>, String> {
    let step = present.loads[0].series.step;
    // One amount for the whole horizon depends on all of it. Otherwise only the steps up to the next plan matter.
    let horizon = if present.settings.policy.constant { present.horizon } else { interval };
    let past =
        |load| forecasts::in_the_past(load, origins, horizon as i64 * step.seconds(), present.settings);
    let by_load: Vec<_> =
        present.loads.iter().map(past).collect::<Result<_, _>>().map_err(|error| error.to_string())?;
    // Capacity is held across plans, so that step comes after they are joined.
    let (holds, others): (Vec<_>, Vec<_>) =
        present.adjustments.iter().cloned().partition(|step| matches!(step, Adjustment::Hold(_)));
    let mut amounts = Vec::new();
    for (position, &origin) in origins.iter().enumerate() {
        let needs = by_load.iter().map(|needs| needs[position].clone()).collect();
        let then = Problem { needs, now: origin, horizon, adjustments: &others, ..*present };
        let schedule = then
            .schedule(supply_unit)
            .ok_or("the chosen size could not have carried the demand of the time")?;
        amounts.extend(&schedule.amounts[..interval]);
    }
    Ok(holds.iter().fold(amounts, |amounts, hold| hold.apply(&amounts, supply_unit, step)))
}

fn theirs(
    baseline: Baseline,
    present: &Problem<'_>,
    supply_unit: &SupplyUnit,
    times: &[i64],
    interval: usize,
) -> Vec<f64> {
    let decide = |time: i64| {
        let needs = present
            .loads
            .iter()
            .enumerate()
            .map(|(position, load)| supply_unit.units_for(position, baseline.capacity(load, time)));
        supply_unit.round_up(needs.fold(0.0, f64::max))
    };
    let mut amounts: Vec<f64> = Vec::with_capacity(times.len());
    for &time in times {
        let kept =
            amounts.last().copied().filter(|_| !amounts.len().is_multiple_of(baseline.interval(interval)));
        amounts.push(kept.unwrap_or_else(|| decide(time)));
    }
    let bounds =
        present.adjustments.iter().filter(|step| matches!(step, Adjustment::Least(_) | Adjustment::Most(_)));
    bounds.fold(amounts, |amounts, bound| bound.apply(&amounts, supply_unit, present.loads[0].series.step))
}

fn score(
    (policy, reason): (&'static str, &'static str),
    amounts: Vec<f64>,
    needed: &[Option<f64>],
    to_survive: &[Option<f64>],
    present: &Problem<'_>,
    supply_unit: &SupplyUnit,
) -> Replayed {
    let (step, risk) = (present.loads[0].series.step, present.settings.risk);
    // Capacity is paid for once asked for, but serves only once it has started. Rounding that delay up
    // would charge a rule that reacts a whole hour for a minute's start-up.
    let delay = (present.settings.policy.startup / step.seconds()) as usize;
    let negated_ready = trailing_maxima(amounts.iter().map(|amount| -amount), delay);
    let is_killed: Vec<bool> =
        to_survive.iter().zip(&negated_ready).map(|(needed, negated)| *needed > Some(-negated)).collect();
    let kills = is_killed.chunk_by(|a, b| a == b).filter(|steps| steps[0]).count();
    let memory = to_survive.iter().flatten().copied().reduce(f64::max);
    let (mut steps, mut provided, mut idle, mut missing, mut short_steps, mut worst) =
        (0.0_f64, 0.0, 0.0, 0.0, 0.0, 0.0_f64);
    for ((amount, negated_ready), needed) in amounts.iter().zip(negated_ready).zip(needed) {
        let Some(needed) = *needed else { continue };
        let served = needed.min(-negated_ready);
        (steps, provided, idle, missing) =
            (steps + 1.0, provided + amount, idle + amount - served, missing + needed - served);
        if served < needed {
            (short_steps, worst) = (short_steps + 1.0, worst.max(1.0 - served / needed));
        }
    }
    let hours = step.seconds() as f64 / 3600.0;
    let unit_hours = amounts.iter().sum::<f64>() * hours;
    Replayed {
        policy,
        reason,
        unit_hours,
        cost: supply_unit.price.map(|price| price * unit_hours),
        idle: if provided > 0.0 { idle / provided } else { 0.0 },
        shortfall: short_steps / steps.max(1.0),
        worst_shortfall: worst,
        kills: memory.map(|_| kills),
        loss: (idle + (missing + kills as f64 * memory.unwrap_or(0.0) * steps) * (1.0 - risk) / risk) * hours,
        amounts,
    }
}
