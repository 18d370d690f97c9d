//! The advice on the fleet's own past, beside today's amounts and the usual rules.

use rayon::prelude::*;

use super::workload::Workload;
use super::{Backtested, FleetSettings, Resources, rules};
use crate::plan::{Baseline, Load, PastUse};
use crate::series::Kind;
use crate::units::Unit;

/// The most horizons that are replayed.
const MAX_HORIZONS: i64 = 4;
const POLICIES: [&str; 4] = ["plimsoll", "current", "vpa", "krr"];

/// How one policy did for one workload in one horizon.
struct Trial {
    was_killed: bool,
    short_steps: usize,
    cpu_steps: usize,
    monthly_cost: f64,
}

/// Each policy's trial from `origin`, if the workload then had enough history and still ran. Today's may be unknown.
fn trials(workload: &Workload, origin: i64, settings: &FleetSettings) -> Option<[Option<Trial>; 4]> {
    let cpu = workload.cpu.as_ref().map(|usage| usage.load(Unit::CORES, Kind::Level));
    let memory = workload.memory.as_ref().map(|usage| usage.load(Unit::MIB, Kind::Memory));
    let loads = || cpu.iter().chain(&memory);
    let later = |load: &Load| -> Vec<f64> {
        load.seen_by(origin + settings.horizon)[load.seen_by(origin).len()..]
            .iter()
            .flatten()
            .copied()
            .collect()
    };
    let is_ready =
        |load: &Load| PastUse::has_enough(load.seen_by(origin), load.series.step) && !later(load).is_empty();
    if settings.cancel.is_set() || workload.end().is_none() || !loads().all(is_ready) {
        return None;
    }
    let by_rule = |rule: Baseline| {
        let amount = |load: &Option<Load>| load.as_ref().map(|load| rule.capacity(load, origin));
        let memory = amount(&memory);
        Some(Resources {
            cpu_request: amount(&cpu),
            cpu_limit: None,
            memory_request_mib: memory,
            memory_limit_mib: memory,
        })
    };
    let today = Some(workload.current).filter(|today| {
        today.cpu_request.is_some() == workload.cpu.is_some()
            && today.memory_request_mib.is_some() == workload.memory.is_some()
    });
    let [cpu, memory] = [&cpu, &memory].map(|load| load.as_ref().map(later).unwrap_or_default());
    let above = |used: &[f64], amount: Option<f64>| {
        used.iter().filter(|used| amount.is_some_and(|amount| **used > amount)).count()
    };
    // A kill holds use under the limit of the time, so it counts against any limit that is no higher.
    let kills =
        || workload.kills.iter().filter(|kill| (origin..origin + settings.horizon).contains(&kill.time));
    let judge = |given: Resources| Trial {
        was_killed: above(&memory, given.memory_limit_mib) > 0
            || kills()
                .any(|kill| given.memory_limit_mib.is_some() && kill.limit_mib >= given.memory_limit_mib),
        short_steps: above(&cpu, given.cpu_request),
        cpu_steps: cpu.len(),
        monthly_cost: workload.replicas * settings.monthly_cost(&given),
    };
    let ours = rules::decide(workload, origin, settings).0;
    Some([Some(ours), today, by_rule(Baseline::Vpa), by_rule(Baseline::Krr)].map(|given| given.map(judge)))
}

/// A row for each policy that could be tried on all that was tested.
pub(super) fn run(workloads: &[Workload], now: i64, settings: &FleetSettings) -> Vec<Backtested> {
    let at = |back: i64| -> Vec<_> {
        workloads
            .par_iter()
            .filter_map(|workload| trials(workload, now - back * settings.horizon, settings))
            .collect()
    };
    let horizons: Vec<Vec<_>> = (1..=MAX_HORIZONS).map(at).take_while(|trials| !trials.is_empty()).collect();
    let row = |(index, policy)| {
        let own = horizons.iter().flatten().map(|all: &[Option<Trial>; 4]| Option::as_ref(&all[index]));
        let own: Vec<&Trial> = own.collect::<Option<_>>().filter(|own: &Vec<_>| !own.is_empty())?;
        let (short, steps) =
            own.iter().fold((0, 0), |sums, one| (sums.0 + one.short_steps, sums.1 + one.cpu_steps));
        Some(Backtested {
            policy,
            trials: own.len(),
            kills: own.iter().filter(|trial| trial.was_killed).count(),
            cpu_shortfall: (steps > 0).then(|| short as f64 / steps as f64),
            monthly_cost: own.iter().map(|trial| trial.monthly_cost).sum::<f64>() / horizons.len() as f64,
        })
    };
    POLICIES.into_iter().enumerate().filter_map(row).collect()
}
