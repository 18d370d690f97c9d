//! The advice on the fleet's own past, beside today's amounts and the usual rules.

use super::rules::{Draft, Loads};
use super::settings::MonthlyPrices;
use super::{Backtested, Bounds, FleetSettings, Resources, Workload};
use crate::plan::{Baseline, Load, PastUse};

/// The most horizons that are replayed.
const MAX_HORIZONS: usize = 4;
const POLICIES: [&str; 4] = ["plimsoll", "current", "vpa", "krr"];

/// How one policy did for one workload in one horizon.
pub(super) struct Trial {
    was_killed: bool,
    short_steps: usize,
    cpu_steps: usize,
    monthly_cost: f64,
}

/// One workload's trials in each horizon, latest first, for each policy. Today's amounts may be unknown.
pub(super) type Trials = [Option<[Option<Trial>; 4]>; MAX_HORIZONS];

/// The trials in the horizons in which the workload had enough history and still ran.
pub(super) fn trials(
    (workload, today, loads): (&Workload, Resources, &Loads),
    now: i64,
    settings: &FleetSettings,
    prices: MonthlyPrices,
) -> Trials {
    let all = || loads.cpu.iter().chain(&loads.memory);
    std::array::from_fn(|back| {
        let origin = now - (back as i64 + 1) * settings.horizon;
        let is_ready = |load: &Load| {
            PastUse::has_enough(load.seen_by(origin), load.series.step)
                && later(load, origin, settings).next().is_some()
        };
        if !settings.backtest || all().next().is_none() || !all().all(is_ready) {
            return None;
        }
        let by_rule = |rule: Baseline| {
            let [cpu_request, memory] =
                [&loads.cpu, &loads.memory].map(|load| load.as_ref().map(|load| rule.capacity(load, origin)));
            Some(Resources {
                cpu_request,
                cpu_limit: None,
                memory_request_mib: memory,
                memory_limit_mib: memory,
            })
        };
        let is_known = [loads.cpu.is_some(), loads.memory.is_some()];
        let is_set = today
            .requests()
            .into_iter()
            .zip(is_known)
            .all(|(amount, is_known)| amount.is_some() || !is_known);
        let above = |load: &Option<Load>, amount: Option<f64>| {
            let (load, amount) = (load.as_ref()?, amount?);
            // Use is held in single precision.
            Some(later(load, origin, settings).filter(|used| *used as f32 > amount as f32).count())
        };
        // A kill holds use under the limit of the time, so it counts against any limit that is no higher.
        let kills =
            || workload.kills.iter().filter(|kill| (origin..origin + settings.horizon).contains(&kill.time));
        let cpu_steps = above(&loads.cpu, Some(f64::NEG_INFINITY)).unwrap_or(0);
        let judge = |given: Resources| Trial {
            was_killed: above(&loads.memory, given.memory_limit_mib) > Some(0)
                || kills()
                    .any(|kill| given.memory_limit_mib.is_some() && kill.limit_mib >= given.memory_limit_mib),
            short_steps: above(&loads.cpu, given.cpu_request).unwrap_or(cpu_steps),
            cpu_steps,
            monthly_cost: workload.replicas
                * prices
                    .cost([0, 1].map(|resource| given.requests()[resource].filter(|_| is_known[resource]))),
        };
        let mut ours = Draft::of(workload, today, loads, origin, settings);
        ours.fit([false, !settings.may_change_qos], &Bounds::default());
        // In a cluster, what is unset is known to be so.
        let today = (is_set || workload.container.is_some()).then_some(today);
        Some(
            [Some(ours.advised()), today, by_rule(Baseline::Vpa), by_rule(Baseline::Krr)]
                .map(|given| given.map(judge)),
        )
    })
}

fn later<'a>(load: &'a Load, origin: i64, settings: &FleetSettings) -> impl Iterator<Item = f64> + use<'a> {
    load.seen_by(origin + settings.horizon)[load.seen_by(origin).len()..].iter().flatten().copied()
}

/// A row for each policy that could be tried on all that was tested.
pub(super) fn summary(all: &[Trials]) -> Vec<Backtested> {
    let horizons = (0..MAX_HORIZONS).filter(|&back| all.iter().any(|trials| trials[back].is_some())).count();
    let row = |(index, policy): (usize, &'static str)| {
        let own = all.iter().flatten().flatten().map(|policies| policies[index].as_ref());
        let own: Vec<&Trial> = own.collect::<Option<_>>().filter(|own: &Vec<_>| !own.is_empty())?;
        let (short, steps) =
            own.iter().fold((0, 0), |sums, one| (sums.0 + one.short_steps, sums.1 + one.cpu_steps));
        Some(Backtested {
            policy,
            trials: own.len(),
            kills: own.iter().filter(|trial| trial.was_killed).count(),
            cpu_shortfall: (steps > 0).then(|| short as f64 / steps as f64),
            monthly_cost: own.iter().map(|trial| trial.monthly_cost).sum::<f64>() / horizons as f64,
        })
    };
    POLICIES.into_iter().enumerate().filter_map(row).collect()
}
