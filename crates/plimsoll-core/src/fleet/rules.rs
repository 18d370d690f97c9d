//! The amounts that one workload's own past calls for. Evidence comes before savings.

use plimsoll_learn::stats;

use super::amount::Amount;
use super::{FleetSettings, Resources, Workload};
use crate::plan::{AFTER_KILL, Load, MIN_HISTORY, PastUse};
use crate::series::Kind;
use crate::units::{Unit, readable, show_amount, show_duration, show_time};

/// Kubernetes gives a smaller request next to no weight.
const MIN_CORES: f64 = 0.01;
/// Container runtimes refuse a limit under 12 MB.
const MIN_MIB: f64 = 16.0;
/// A memory request is passed within the horizon with this chance. Use above it risks an eviction, but no kill.
const REQUEST_RISK: f64 = 0.5;
/// Use within this share of a CPU limit is held down by it.
const AT_LIMIT: f64 = 0.9;
/// The share of throttled periods at which kubernetes-mixin's `CPUThrottlingHigh` alert fires.
const HIGH_THROTTLING: f64 = 0.25;
/// A CPU limit that is too low is raised by this factor. How much is really needed is unknown.
pub(super) const CPU_LIMIT_RAISE: f64 = 1.5;
/// Today's memory limit is a danger if it is passed within the horizon with this chance.
const DANGER: f64 = 0.2;
/// Work that comes and goes has enough history after this many runs, if they span the usual three days.
const MIN_RUNS: usize = 3;
/// Beside its heap, a JVM holds classes, compiled code, stacks and its collector's tables. By default it leaves
/// far more than this share of the heap for them,
const JVM_OVERHEAD: f64 = 0.25;
/// and even a small one needs about this many MiB.
const MIN_JVM_OVERHEAD: f64 = 128.0;

const SHORT: &str = "today's amount is kept, since there are under three days of history";
const NO_USAGE: &str = "today's amount is kept, since no use was recorded";

/// A workload's use, as the rules of a plan take it.
pub(super) struct Loads {
    pub(super) cpu: Option<Load>,
    pub(super) memory: Option<Load>,
}

impl Loads {
    pub(super) fn of(workload: &Workload) -> Self {
        Self {
            cpu: workload.cpu.as_ref().map(|usage| usage.load(Unit::CORES, Kind::Level)),
            memory: workload.memory.as_ref().map(|usage| usage.load(Unit::MIB, Kind::Memory)),
        }
    }
}

/// How much a history shows.
#[derive(Clone, Copy, PartialEq)]
enum History {
    Short,
    /// Several runs over some days, which fill this share of the time.
    Runs(f64),
    Long,
}

impl History {
    fn of(load: &Load, now: i64) -> Self {
        let (seen, step) = (load.seen_by(now), load.series.step);
        if PastUse::has_enough(seen, step) {
            return Self::Long;
        }
        let first = seen.iter().position(Option::is_some).unwrap_or(0);
        let span = &seen[first..seen.iter().rposition(Option::is_some).map_or(first, |last| last + 1)];
        let runs = 1 + span.windows(2).filter(|pair| pair[0].is_some() && pair[1].is_none()).count();
        if runs < MIN_RUNS || span.len() < step.count_in(MIN_HISTORY) {
            return Self::Short;
        }
        Self::Runs(span.iter().flatten().count() as f64 / span.len() as f64)
    }
}

/// A workload's amounts, before its pod has had a say.
#[derive(Debug, Clone)]
pub(super) struct Draft {
    pub(super) cpu_request: Amount,
    pub(super) cpu_limit: Amount,
    pub(super) memory_request: Amount,
    pub(super) memory_limit: Amount,
    /// The CPU that covers all but the risk's share of steps, where the history shows it.
    pub(super) cpu_need: Option<f64>,
    pub(super) cpu_peak: Option<f64>,
    /// What is wrong with today's amounts.
    pub(super) dangers: Vec<String>,
}

fn show_mib(mib: f64) -> String {
    show_amount(mib, Some(Unit::MIB))
}

impl Draft {
    /// What the time before `now` calls for, where `today` is what the workload is given.
    pub(super) fn of(
        workload: &Workload,
        today: Resources,
        loads: &Loads,
        now: i64,
        settings: &FleetSettings,
    ) -> Self {
        let mut draft = Self {
            cpu_request: Amount::cores("cpu_request", today.cpu_request),
            cpu_limit: Amount::cores("cpu_limit", today.cpu_limit),
            memory_request: Amount::mib("memory_request_mib", today.memory_request_mib),
            memory_limit: Amount::mib("memory_limit_mib", today.memory_limit_mib),
            cpu_need: None,
            cpu_peak: None,
            dangers: Vec::new(),
        };
        for amount in [&mut draft.cpu_request, &mut draft.memory_request, &mut draft.memory_limit] {
            amount.keep("no_usage", NO_USAGE);
        }
        // A table that lacks a column does not say that the amount is unset, as a cluster does.
        let knows_today = workload.container.is_some();
        loads.cpu.iter().for_each(|load| draft.cover_cpu(load, knows_today, now, settings));
        let peak =
            loads.memory.as_ref().and_then(|load| draft.cover_memory(load, knows_today, now, settings));
        // A backtest must not see what came later, and these figures have no time.
        let is_latest = workload.end().is_none_or(|end| end <= now);
        if is_latest {
            draft.cover_bursts(workload, settings);
        }
        if workload.is_partial {
            draft.hold("partial_evidence", "nothing is lowered, since some evidence could not be read");
        } else if workload.misses_peaks {
            draft.hold("sparse_readings", "nothing is lowered, since readings so far apart miss the peaks");
            if today.cpu_request.is_none() {
                draft.cpu_request.at_least(
                    draft.cpu_peak,
                    "sparse_readings",
                    "the highest of readings that miss the peaks",
                );
            }
        } else if workload.is_init() {
            draft.hold("init_container", "nothing is lowered, since readings miss most of so short a run");
        }
        draft.cover_kills(workload, peak, if is_latest { i64::MAX } else { now });
        if let Some(heap) = workload.container.as_ref().and_then(|container| container.heap_mib) {
            draft.cover_heap(heap);
        }
        draft
    }

    pub(super) fn amounts(&self) -> [&Amount; 4] {
        [&self.cpu_request, &self.memory_request, &self.memory_limit, &self.cpu_limit]
    }

    fn resources(&self, of: fn(&Amount) -> Option<f64>) -> Resources {
        let [cpu_request, memory_request_mib, memory_limit_mib, cpu_limit] = self.amounts().map(of);
        Resources { cpu_request, cpu_limit, memory_request_mib, memory_limit_mib }
    }

    pub(super) fn advised(&self) -> Resources {
        self.resources(|amount| amount.value)
    }

    pub(super) fn today(&self) -> Resources {
        self.resources(|amount| amount.today)
    }

    /// Lowers nothing. To set a first limit would be to lower it.
    pub(super) fn hold(&mut self, rule: &'static str, reason: &str) {
        for amount in [&mut self.cpu_request, &mut self.memory_request, &mut self.memory_limit] {
            amount.at_least(amount.today, rule, reason);
        }
        if self.memory_limit.today.is_none() {
            self.memory_limit.keep(rule, reason);
        }
    }

    fn cover_cpu(&mut self, load: &Load, knows_today: bool, now: i64, settings: &FleetSettings) {
        let (seen, step, risk) = (load.seen_by(now), load.series.step, settings.risk);
        let used = || seen.iter().flatten().copied();
        let Some(peak) = used().reduce(f64::max) else { return };
        let (request, enough) =
            (&mut self.cpu_request, format!("enough for all but {}%", readable(100.0 * risk)));
        if let Some(past) = PastUse::from_share(seen, step, settings.horizon, 1.0 - risk) {
            self.cpu_need = Some(past.quantile(step.count_in(settings.horizon), 1.0 - risk));
            request.set(
                self.cpu_need,
                "past_use",
                format!("{enough} of steps, with recent days counting most"),
            );
        } else if History::of(load, now) != History::Short {
            self.cpu_need = Some(stats::quantile(&used().collect::<Vec<_>>(), 1.0 - risk));
            request.set(self.cpu_need, "past_use", format!("{enough} of the steps in which it ran"));
        } else if knows_today || request.today.is_some() {
            request.keep("short_history", SHORT);
        } else {
            request.set(Some(peak.max(MIN_CORES)), "short_history", "the highest use in under three days");
        }
        request.at_least(self.cpu_need.and(Some(MIN_CORES)), "floor", "the least that is advised");
        self.cpu_peak = Some(peak);

        let Some(limit) = self.cpu_limit.today else { return };
        let share = used().filter(|used| *used >= AT_LIMIT * limit).count() as f64 / used().count() as f64;
        if share > risk {
            let finding = format!("use was at its CPU limit in {}% of steps", readable(100.0 * share));
            self.lift_throttle(Some(limit), finding);
        }
    }

    fn lift_throttle(&mut self, request: Option<f64>, finding: String) {
        self.cpu_request.at_least(request, "throttled", format!("{finding}, so the need is unknown"));
        let raised = self.cpu_limit.today.map(|limit| CPU_LIMIT_RAISE * limit);
        self.cpu_limit.raise(raised, "throttled", format!("{finding}; half more is a guess"));
        self.dangers.push(finding);
    }

    /// Bursts that are shorter than a step.
    fn cover_bursts(&mut self, workload: &Workload, settings: &FleetSettings) {
        let today = self.cpu_request.today;
        if let Some(share) = workload.throttled.filter(|share| *share > settings.risk.min(HIGH_THROTTLING)) {
            let finding = format!("it was throttled in {}% of periods", readable(100.0 * share));
            self.cpu_request.at_least(today, "throttled", format!("{finding}, so the need is unknown"));
            if share > HIGH_THROTTLING && self.cpu_limit.today.is_some() {
                self.lift_throttle(today, finding);
            }
        }
        // What has been enough to start with is enough: reserving every burst for good would cost many times more.
        if let Some(burst) = workload.startup_cpu {
            let reason = format!("it uses {} cores as it starts", readable(burst));
            self.cpu_request.raise(Some(burst.min(today.unwrap_or(burst))), "startup", reason);
            self.cpu_peak = Some(self.cpu_peak.map_or(burst, |peak| peak.max(burst)));
        }
    }

    /// Returns the highest use.
    fn cover_memory(
        &mut self,
        load: &Load,
        knows_today: bool,
        now: i64,
        settings: &FleetSettings,
    ) -> Option<f64> {
        let (peak, history) = (load.memory_peak(now)?, History::of(load, now));
        let horizon = load.series.step.count_in(settings.horizon);
        // New peaks come only while it runs.
        let running = match history {
            History::Runs(share) => (share * horizon as f64).ceil() as usize,
            _ => horizon,
        };
        let (expected, within) = (peak.expected(horizon), show_duration(settings.horizon));
        let growth = if peak.growth().is_some() { ", with its growth" } else { "" };
        let risks = [REQUEST_RISK.max(settings.memory_risk), settings.memory_risk];
        for (amount, risk) in [&mut self.memory_request, &mut self.memory_limit].into_iter().zip(risks) {
            if history == History::Short && (knows_today || amount.today.is_some()) {
                amount.keep("short_history", SHORT);
                continue;
            }
            let (headroom, chance, peak) =
                (peak.headroom(running, risk), readable(100.0 * risk), show_mib(expected));
            let reason = format!(
                "a {chance}% chance of being exceeded within {within}: {headroom:.2} times the peak of {peak}{growth}"
            );
            amount.set(Some(headroom * expected), "memory_peak", reason);
            amount.at_least(Some(MIN_MIB), "floor", "the least that is advised");
        }
        // Little history widens every limit, which alone is no sign of danger.
        let risk = if history == History::Short { 1.0 } else { DANGER.max(settings.memory_risk) };
        if self.memory_limit.today.is_some_and(|today| today < expected * peak.headroom(running, risk)) {
            let finding = format!(
                "memory may exceed its limit within {within}: the peak is {}{growth}",
                show_mib(expected)
            );
            if history == History::Short {
                let reason = format!("{finding}; with so short a history, a quarter more is a guess");
                self.memory_limit.raise(Some(AFTER_KILL * expected), "memory_peak", reason);
            }
            self.dangers.push(finding);
        }
        Some(peak.expected(0))
    }

    fn cover_kills(&mut self, workload: &Workload, peak: Option<f64>, before: i64) {
        let today = self.memory_limit.today;
        let kills = workload.kills.iter().filter(|kill| kill.time < before);
        let limits = kills.filter_map(|kill| Some((kill.time, kill.limit_mib.or(today).or(peak)?)));
        let Some((time, limit)) = limits.max_by(|a, b| a.1.total_cmp(&b.1)) else { return };
        let finding = format!("it ran out of memory at {} ({})", show_mib(limit), show_time(time));
        let (raised, reason) = (Some(AFTER_KILL * limit), format!("{finding}; a quarter more is a guess"));
        self.memory_request.at_least(raised, "oom_kill", reason.as_str());
        self.memory_limit.raise(raised, "oom_kill", reason);
        // Limits are exported in bytes, and may come back a hair's breadth apart.
        if today.is_none_or(|today| today < limit + 1.0) {
            self.dangers.insert(0, finding);
        }
    }

    fn cover_heap(&mut self, heap: f64) {
        let least = heap + MIN_JVM_OVERHEAD.max(JVM_OVERHEAD * heap);
        let reason = format!("the JVM's heap of {}, and room for the rest of it", show_mib(heap));
        self.memory_limit.raise(Some(least), "jvm_heap", reason);
        if self.memory_limit.today.is_some_and(|today| today <= heap) {
            self.dangers.push(format!("its memory limit leaves no room beside a heap of {}", show_mib(heap)));
        }
    }
}
