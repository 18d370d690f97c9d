//! Requests and limits that fit each other, the pod's QoS class and the namespace's LimitRanges.

use super::amount::Amount;
use super::rules::{CPU_LIMIT_RAISE, Draft};
use super::{Bound, Bounds, Resources, Workload};
use crate::units::readable;

/// A CPU limit is lowered only to this many times the highest reading, which is a mean that hides bursts.
const OVER_CPU_PEAK: f64 = 1.25;
const MILLICORE: f64 = 0.001;

/// Which pods Kubernetes evicts last, next and first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Qos {
    Guaranteed,
    Burstable,
    BestEffort,
}

impl Qos {
    pub(super) fn of(containers: &[Resources]) -> Self {
        let is_equal = |one: &Resources| {
            (one.cpu_request, one.memory_request_mib) == (one.cpu_limit, one.memory_limit_mib)
        };
        let is_set = |one: &Resources| one.cpu_limit.is_some() && one.memory_limit_mib.is_some();
        match containers {
            all if all.iter().all(|one| *one == Resources::default()) => Self::BestEffort,
            all if all.iter().all(|one| is_equal(one) && is_set(one)) => Self::Guaranteed,
            _ => Self::Burstable,
        }
    }
}

/// What a workload runs with today. Kubernetes fills in a request from its limit, and a limit from a LimitRange.
pub(super) fn in_effect(workload: &Workload, bounds: &Bounds) -> Resources {
    let stated = workload.current;
    if workload.container.is_none() {
        return stated;
    }
    Resources {
        cpu_request: stated.cpu_request.or(stated.cpu_limit),
        cpu_limit: stated.cpu_limit.or(bounds.cpu.default_limit),
        memory_request_mib: stated.memory_request_mib.or(stated.memory_limit_mib),
        memory_limit_mib: stated.memory_limit_mib.or(bounds.memory_mib.default_limit),
    }
}

fn is_equal_today(request: &Amount, limit: &Amount) -> bool {
    limit.today.is_some() && limit.today == request.today
}

impl Draft {
    /// Makes the amounts fit. Where `keeps_equal` says so for CPU and for memory, a request that equals its limit
    /// today still does. Returns whether a LimitRange allows less than is needed.
    pub(super) fn fit(&mut self, keeps_equal: [bool; 2], bounds: &Bounds) -> bool {
        const EQUAL: &str = "the request equals the limit today, and still does";
        const MIN: &str = "the least that the namespace's LimitRange allows";
        let Self { cpu_request, cpu_limit, memory_request, memory_limit, cpu_peak, .. } = self;
        cpu_request.raise(bounds.cpu.min, "limit_range", MIN);
        memory_request.raise(bounds.memory_mib.min, "limit_range", MIN);

        if keeps_equal[0] && is_equal_today(cpu_request, cpu_limit) {
            let covering = cpu_peak.zip(cpu_limit.today).map(|(peak, today)| today.min(OVER_CPU_PEAK * peak));
            let reason = format!("{EQUAL}, so it covers the highest use");
            cpu_request.raise(covering, "equal_to_limit", reason);
            if cpu_limit.value > cpu_limit.today {
                cpu_request.raise(cpu_limit.value, "equal_to_limit", EQUAL);
            }
            if cpu_limit.value != cpu_request.value {
                cpu_limit.set(cpu_request.value, "equal_to_limit", EQUAL);
            }
        } else if cpu_request.value >= cpu_limit.value && cpu_request.value > cpu_request.today {
            let above = cpu_request.value.map(|request| CPU_LIMIT_RAISE * request);
            cpu_limit.raise(above, "request", "half above the request, which has reached today's limit");
        }
        memory_limit.raise(memory_request.value, "request", "a limit is never under its request");
        if keeps_equal[1] && is_equal_today(memory_request, memory_limit) {
            memory_request.raise(memory_limit.value, "equal_to_limit", EQUAL);
        }
        bound(cpu_request, cpu_limit, &bounds.cpu) | bound(memory_request, memory_limit, &bounds.memory_mib)
    }

    /// Parts an equal CPU request and limit, so that a Burstable pod does not become Guaranteed.
    pub(super) fn stay_burstable(&mut self, bounds: &Bounds) {
        const REASON: &str = "a request under its limit keeps the pod Burstable";
        let Some(both) = self.cpu_limit.value else { return };
        if bounds.cpu.max.is_none_or(|max| both + MILLICORE <= max) {
            self.cpu_limit.set(Some(both + MILLICORE), "qos", REASON);
        } else {
            self.cpu_request.set(Some(both - MILLICORE), "qos", REASON);
        }
    }
}

/// Keeps a request and its limit within a LimitRange, and says whether that lowered either.
fn bound(request: &mut Amount, limit: &mut Amount, bound: &Bound) -> bool {
    const MAX: &str = "the most that the namespace's LimitRange allows, which is less than is needed";
    let is_cut = bound
        .max
        .is_some_and(|max| limit.at_most(max, "limit_range", MAX) | request.at_most(max, "limit_range", MAX));
    if let Some(ratio) = bound.max_ratio.filter(|ratio| *ratio >= 1.0) {
        let reason =
            format!("the namespace's LimitRange allows a limit of {} times the request", readable(ratio));
        let least = limit.value.map(|limit| limit / ratio);
        request.raise(least, "limit_range", reason.as_str());
        limit.raise(request.value, "limit_range", reason);
    }
    is_cut
}
