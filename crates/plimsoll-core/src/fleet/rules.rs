//! The rules that set one workload's amounts. Evidence comes before savings.

use super::workload::Workload;
use super::{FleetError, Reason, Resources, Verdict, WorkloadAdvice};
use crate::Cancel;
use crate::plan::{AFTER_KILL, Load, PastUse};
use crate::series::Kind;
use crate::sizing::Prices;
use crate::units::{Unit, readable, show_amount, show_duration, show_time, tidy};

/// The hours in a month, as clouds bill it.
const MONTH: f64 = 730.0;
/// Kubernetes gives a smaller request next to no weight.
const MIN_CORES: f64 = 0.01;
/// Container runtimes refuse a limit under 12 MB.
const MIN_MIB: f64 = 16.0;
/// A memory request is passed within the horizon with this chance. Use above it risks an eviction, but no kill.
const REQUEST_RISK: f64 = 0.5;
/// Use within this share of a CPU limit is held down by it.
const AT_LIMIT: f64 = 0.9;
/// Today's memory limit is a danger if it is passed within the horizon with this chance.
const DANGER: f64 = 0.2;
/// A change of under this share is not worth a restart.
const SMALL_CHANGE: f64 = 0.1;

/// What a fleet's advice must keep.
#[derive(Debug, Clone)]
pub struct FleetSettings {
    /// The seconds for which the amounts stay.
    pub horizon: i64,
    /// The share of steps in which use may pass a CPU request.
    pub risk: f64,
    /// The chance that use passes a memory limit within the horizon.
    pub memory_risk: f64,
    /// What a core and memory cost for an hour.
    pub prices: Prices,
    /// Ends the work early.
    pub cancel: Cancel,
}

impl FleetSettings {
    pub(super) fn check(&self) -> Result<(), FleetError> {
        let unpriced = [("cpu", "CPU"), ("memory_mib", "memory")]
            .into_iter()
            .find(|(name, _)| self.prices.of(name).is_none());
        unpriced.map_or(Ok(()), |(_, resource)| Err(FleetError::Unpriced(resource)))
    }

    /// The cost of one replica's requests for a month.
    pub(super) fn monthly_cost(&self, resources: &Resources) -> f64 {
        let cost = |name, amount: Option<f64>| {
            self.prices.of(name).zip(amount).map_or(0.0, |(price, amount)| price * amount)
        };
        MONTH * (cost("cpu", resources.cpu_request) + cost("memory_mib", resources.memory_request_mib))
    }
}

/// An amount, and the last rule that raised it.
struct Amount {
    value: f64,
    rule: &'static str,
    reason: String,
}

impl Amount {
    fn at_least(self, value: Option<f64>, rule: &'static str, reason: impl FnOnce() -> String) -> Self {
        value.filter(|value| *value > self.value).map_or(self, |value| Self { value, rule, reason: reason() })
    }

    /// Raises it to `today`'s if `is_young`, and to the `floor`.
    fn guarded(self, today: Option<f64>, is_young: bool, floor: f64) -> Self {
        let kept = self.at_least(today.filter(|_| is_young), "short_history", || {
            "today's amount is kept, since under three days of history are too few to lower it".to_owned()
        });
        kept.at_least(Some(floor), "floor", || "the least that is advised".to_owned())
    }
}

/// The amounts that the time before `now` calls for, the reason for each, and whether today's are a danger.
pub(super) fn decide(
    workload: &Workload,
    now: i64,
    settings: &FleetSettings,
) -> (Resources, Vec<Reason>, bool) {
    let (cpu, is_throttled) = workload
        .cpu
        .as_ref()
        .and_then(|usage| cpu_request(&usage.load(Unit::CORES, Kind::Level), workload, now, settings))
        .unzip();
    let memory = workload
        .memory
        .as_ref()
        .and_then(|usage| memory(&usage.load(Unit::MIB, Kind::Memory), workload, now, settings));
    let (request, limit, is_endangered) =
        memory.map_or((None, None, false), |(request, limit, danger)| (Some(request), Some(limit), danger));
    let mut reasons = Vec::new();
    let mut record = |field, amount: Option<Amount>, per_unit: f64| {
        let Amount { value, rule, reason } = amount?;
        reasons.push(Reason { field, rule, reason });
        Some((value * per_unit * (1.0 - 1e-6)).ceil() / per_unit)
    };
    let resources = Resources {
        cpu_request: record("cpu_request", cpu, 1000.0),
        cpu_limit: workload.current.cpu_limit,
        memory_request_mib: record("memory_request_mib", request, 1.0),
        memory_limit_mib: record("memory_limit_mib", limit, 1.0),
    };
    (resources, reasons, is_endangered || is_throttled == Some(true))
}

/// The request, and whether the workload was throttled.
fn cpu_request(
    load: &Load,
    workload: &Workload,
    now: i64,
    settings: &FleetSettings,
) -> Option<(Amount, bool)> {
    let (seen, step, risk) = (load.seen_by(now), load.series.step, settings.risk);
    let peak = seen.iter().flatten().copied().reduce(f64::max)?;
    let past = PastUse::of(seen, step, settings.horizon);
    let amount = past.as_ref().map_or_else(
        || Amount {
            value: peak,
            rule: "short_history",
            reason: "the highest use in under three days".to_owned(),
        },
        |past| Amount {
            value: past.quantile(step.count_in(settings.horizon), 1.0 - risk),
            rule: "past_use",
            reason: format!(
                "enough for all but {}% of steps, with recent days counting most",
                readable(100.0 * risk)
            ),
        },
    );
    let capped = workload
        .current
        .cpu_limit
        .map_or(0, |limit| seen.iter().flatten().filter(|used| **used >= AT_LIMIT * limit).count());
    let share = capped as f64 / seen.iter().flatten().count() as f64;
    let amount = amount.at_least(workload.current.cpu_limit.filter(|_| share > risk), "throttled", || {
        format!(
            "use was at its limit in {}% of steps, so the need is unknown; raise the limit",
            readable(100.0 * share)
        )
    });
    Some((amount.guarded(workload.current.cpu_request, past.is_none(), MIN_CORES), share > risk))
}

/// The request, the limit, and whether today's limit is a danger.
fn memory(
    load: &Load,
    workload: &Workload,
    now: i64,
    settings: &FleetSettings,
) -> Option<(Amount, Amount, bool)> {
    let (peak, step, current) = (load.memory_peak(now)?, load.series.step, workload.current);
    let horizon = step.count_in(settings.horizon);
    let is_young = !PastUse::has_enough(load.seen_by(now), step);
    let show = |mib| show_amount(mib, Some(Unit::MIB));
    let kills = workload
        .kills
        .iter()
        .filter(|kill| kill.time < now)
        .map(|kill| (kill.time, kill.limit_mib.unwrap_or(peak.expected(0))));
    let kill = kills.max_by(|a, b| a.1.total_cmp(&b.1));
    let at = |risk: f64, today| {
        let growth = if peak.growth().is_some() { ", with its growth" } else { "" };
        let reason = format!(
            "a {}% chance of being passed within {}: {:.2} times the peak of {}{growth}",
            readable(100.0 * risk),
            show_duration(settings.horizon),
            peak.headroom(horizon, risk),
            show(peak.expected(horizon))
        );
        let amount = Amount { value: peak.limit(horizon, risk), rule: "memory_peak", reason };
        let raised = kill.into_iter().fold(amount, |amount, (time, limit)| {
            amount.at_least(Some(AFTER_KILL * limit), "oom_kill", || {
                format!(
                    "it ran out of memory at {} ({}); a quarter more is a guess",
                    show(limit),
                    show_time(time)
                )
            })
        });
        raised.guarded(today, is_young, MIN_MIB)
    };
    let request = at(REQUEST_RISK.max(settings.memory_risk), current.memory_request_mib);
    let limit =
        at(settings.memory_risk, current.memory_limit_mib)
            .at_least(Some(request.value), "request", || "a limit is never under its request".to_owned());
    // Equal amounts make a pod Guaranteed, and are a machine's one size.
    let is_equal =
        current.memory_limit_mib.is_some() && current.memory_limit_mib == current.memory_request_mib;
    let request = request.at_least(is_equal.then_some(limit.value), "equal_to_limit", || {
        "the request equals the limit today, and still does".to_owned()
    });
    // Little history widens every limit, which alone is no sign of danger.
    let needed =
        if is_young { peak.expected(horizon) } else { peak.limit(horizon, DANGER.max(settings.memory_risk)) };
    let was_killed =
        kill.is_some_and(|(_, limit)| current.memory_limit_mib.is_none_or(|today| today <= limit));
    Some((request, limit, was_killed || current.memory_limit_mib.is_some_and(|today| today < needed)))
}

/// A workload's advice as of `now`, beside what it has today.
pub(super) fn advise(
    index: usize,
    workload: &Workload,
    now: i64,
    settings: &FleetSettings,
) -> WorkloadAdvice {
    let ((advised, reasons, is_danger), current) = (decide(workload, now, settings), workload.current);
    let replicas = workload.replicas;
    // A request that is not known today, or has no advice, changes no cost.
    let either = |one: Option<f64>, other: Option<f64>| one.filter(|_| other.is_some());
    let [before, after] = [(current, advised), (advised, current)].map(|(one, other)| {
        settings.monthly_cost(&Resources {
            cpu_request: either(one.cpu_request, other.cpu_request),
            memory_request_mib: either(one.memory_request_mib, other.memory_request_mib),
            ..Resources::default()
        })
    });
    let amounts = |of: Resources| [of.cpu_request, of.memory_request_mib, of.memory_limit_mib];
    let ratios: Vec<Option<f64>> = amounts(advised)
        .into_iter()
        .zip(amounts(current))
        .map(|(advised, today)| Some(advised? / today?))
        .collect();
    let verdict = match () {
        () if is_danger => Verdict::Danger,
        () if ratios.iter().all(Option::is_none) => Verdict::Unset,
        () if after < 0.5 * before => Verdict::FarTooLarge,
        () if after < (1.0 - SMALL_CHANGE) * before => Verdict::TooLarge,
        () if ratios.iter().flatten().any(|ratio| *ratio > 1.0 + SMALL_CHANGE) => Verdict::TooSmall,
        () => Verdict::Fine,
    };
    WorkloadAdvice {
        name: workload.name.clone(),
        index,
        container: workload.container.clone(),
        is_change: verdict != Verdict::Fine,
        advised,
        current,
        verdict,
        replicas,
        monthly_cost: tidy(replicas * settings.monthly_cost(&advised)),
        monthly_saving: ratios[..2].iter().any(Option::is_some).then(|| tidy(replicas * (before - after))),
        reasons,
    }
}
