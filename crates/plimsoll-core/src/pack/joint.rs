//! Whether workloads can share a node, judged by what they have used together.
//!
//! Their histories are brought to the level expected at the horizon's end, and added step by step.
//!
//! **CPU** may pass the node's in a share of those steps, both over the whole history and with recent days
//! counting most.
//!
//! **Memory** needs headroom above the joint peak. Each workload has its own, from the rule for limits. The
//! headrooms add like errors with some correlation, and the sum, as a share of the workloads' own peaks, is the share
//! by which the joint peak may rise. So a workload that is alone gets just its limit, and many need less each.
//!
//! A placement that was chosen because it suits the past suits the future less. The constants allow for that:
//! they were set by packing real machines and replaying the week that followed. docs/pack.md has the figures.

use rayon::prelude::*;

use super::amounts::{Amounts, CPU, GPUS, MEMORY};
use super::grid::Grid;
use super::groups::{Group, Member};
use crate::fleet::FleetSettings;
use crate::plan::{MemoryPeak, PastUse};
use crate::units::Step;

/// Workloads on one node grow together, and peaks that happened to miss each other meet. This is the correlation
/// between their headrooms that covers both.
const CORRELATION: f64 = 0.2;
/// Readings are samples and use drifts, so a node is never filled to within this factor.
const MIN_HEADROOM: f64 = 1.05;
/// The share of the CPU risk that the past may use up. Nodes that were filled until they met it run short about
/// twice as often afterwards.
const RISK_SHARE: f64 = 0.5;
/// Steps are weighed in blocks of this many seconds, which is far quicker than one by one.
const BLOCK: i64 = 4 * 3600;

/// One pod's use as it is expected, in cores and MiB.
pub(super) struct Profile {
    cpu: Vec<f32>,
    memory: Vec<f32>,
    cpu_mean: f64,
    cpu_peak: f32,
    /// The CPU that is enough for all but the risk.
    cpu_busy: f32,
    /// The step of its highest memory.
    peak_step: usize,
    /// The memory above that peak which keeps the risk.
    headroom: f64,
}

/// The position and height of the highest value.
fn highest(values: &[f32]) -> (usize, f32) {
    values
        .iter()
        .enumerate()
        .fold((0, 0.0), |best, (step, &value)| if value > best.1 { (step, value) } else { best })
}

/// The steps in which two series together pass `limit`.
fn steps_over(first: &[f32], second: &[f32], limit: f32) -> u32 {
    first.iter().zip(second).fold(0, |count, (a, b)| count.wrapping_add(u32::from(a + b > limit)))
}

/// The value that all but a share `risk` of `values` stay under.
fn all_but(values: &[f32], risk: f64) -> f32 {
    let above = ((risk * values.len() as f64) as usize).min(values.len() - 1);
    *values.to_vec().select_nth_unstable_by(above, |a, b| b.total_cmp(a)).1
}

/// Adds a workload's use to `total`, with its gaps as idle time.
fn add_history(total: &mut [f32], mut values: Vec<Option<f64>>, step: Step) {
    let [day, week] = [Step::DAY, Step::WEEK].map(|span| step.count_in(span.seconds()));
    // What it has not gone under for a day is its new floor.
    let last_day = values.iter().rev().take(day).map(|value| value.unwrap_or(0.0));
    let floor = last_day.reduce(f64::min).unwrap_or(0.0);
    // Before it existed, it is taken to have done what it did a week later, or some whole days.
    let first = values.iter().position(Option::is_some).unwrap_or(0);
    let known = values.len() - first;
    let period = if known >= week { week } else { known / day * day };
    for index in (0..first).rev() {
        values[index] = values[index + period];
    }
    total.iter_mut().zip(values).for_each(|(sum, value)| *sum += value.unwrap_or(0.0).max(floor) as f32);
}

impl Profile {
    fn new(group: &Group<'_>, grid: Grid, settings: &FleetSettings) -> Self {
        let (mut cpu, mut memory, mut headroom) = (vec![0.0; grid.steps], vec![0.0; grid.steps], 0.0);
        let lead = grid.step.count_in(settings.horizon);
        for member in group.members.iter().filter(|member| !member.is_init()) {
            let Member { workload, advice, request } = *member;
            let [cpu_use, memory_use] = [&workload.cpu, &workload.memory].map(|usage| {
                let values = grid.resample(usage.as_ref()?).into_iter();
                Some(values.map(|used| used.is_finite().then_some(f64::from(used))).collect::<Vec<_>>())
                    .filter(|_| !(workload.is_partial || workload.misses_peaks))
                    .filter(|values| PastUse::has_enough(values, grid.step))
            });
            // Where use was held down, or too little of it is known, the request stands for it.
            let hold = |total: &mut [f32], amount: Option<f64>| {
                total.iter_mut().for_each(|sum| *sum += amount.unwrap_or(0.0) as f32);
            };
            let was_throttled = advice.reasons.iter().any(|reason| reason.rule == "throttled");
            match cpu_use.filter(|_| !was_throttled) {
                Some(mut values) => {
                    let past = PastUse::of(&values, grid.step, settings.horizon);
                    let growth = past.map_or(0.0, |past| past.quantile(lead, 0.5) - past.quantile(0, 0.5));
                    values.iter_mut().flatten().for_each(|used| *used += growth);
                    add_history(&mut cpu, values, grid.step);
                }
                None => hold(&mut cpu, request[CPU]),
            }
            let fitted = memory_use.filter(|_| workload.kills.is_empty());
            if let Some((peak, mut values)) =
                fitted.and_then(|values| Some((MemoryPeak::fit(&values, grid.step)?, values)))
            {
                let (slope, steps) = peak.growth().unwrap_or_default();
                let to_come = peak.expected(lead) - peak.expected(0);
                for (age, value) in values.iter_mut().rev().enumerate() {
                    *value = value.map(|used| used + slope * age.min(steps) as f64 + to_come);
                }
                add_history(&mut memory, values, grid.step);
                headroom += (peak.limit(lead, settings.memory_risk) - peak.expected(lead)).max(0.0);
            } else {
                hold(&mut memory, request[MEMORY]);
                headroom += advice
                    .advised
                    .memory_limit_mib
                    .zip(request[MEMORY])
                    .map_or(0.0, |(limit, request)| (limit - request).max(0.0));
            }
        }
        Self {
            cpu_mean: cpu.iter().map(|used| f64::from(*used)).sum::<f64>() / grid.steps as f64,
            cpu_peak: highest(&cpu).1,
            cpu_busy: all_but(&cpu, settings.risk),
            peak_step: highest(&memory).0,
            cpu,
            memory,
            headroom,
        }
    }

    fn memory_peak(&self) -> f64 {
        f64::from(self.memory[self.peak_step])
    }

    /// The least that a node of its own must have, with the GPUs of `request`.
    pub(super) fn size(&self, request: Amounts) -> Amounts {
        Amounts::needed([f64::from(self.cpu_busy), self.memory_peak(), request.get(GPUS), 1.0])
    }

    /// The memory that keeps its risk on a node of its own.
    pub(super) fn memory_limit(&self) -> f64 {
        self.memory_peak() + self.headroom
    }
}

/// Each group's profile, and the risk that a node must keep.
pub(super) struct Profiles {
    pub(super) groups: Vec<Profile>,
    steps: usize,
    /// The steps in a block.
    block: usize,
    /// The weight of a step in each block, latest first. Those of all steps add up to 1.
    weights: Vec<f64>,
    /// The share of past steps that may be short of CPU.
    allowed: f64,
}

impl Profiles {
    pub(super) fn new(groups: &[Group<'_>], grid: Grid, settings: &FleetSettings) -> Self {
        let block = grid.step.count_in(BLOCK).max(1);
        let half_life = PastUse::half_life(grid.step, settings.horizon);
        let weight = |age: usize| (-((age / block * block) as f64) / half_life).exp2();
        let total: f64 = (0..grid.steps).map(weight).sum();
        Self {
            groups: groups.par_iter().map(|group| Profile::new(group, grid, settings)).collect(),
            steps: grid.steps,
            block,
            weights: (0..grid.steps).step_by(block).map(|age| weight(age) / total).collect(),
            allowed: RISK_SHARE * settings.risk,
        }
    }

    /// Whether two series together keep the CPU risk on `cores`.
    fn keeps_cpu(&self, first: &[f32], second: &[f32], cores: f32) -> bool {
        let (mut steps, mut weighted) = (0, 0.0);
        let blocks = first.rchunks(self.block).zip(second.rchunks(self.block));
        blocks.zip(&self.weights).all(|((first, second), weight)| {
            let over = steps_over(first, second, cores);
            (steps, weighted) = (steps + over, weighted + f64::from(over) * weight);
            f64::from(steps) <= self.allowed * self.steps as f64 && weighted <= self.allowed
        })
    }
}

/// The sums from which a node's headroom follows.
#[derive(Clone, Copy, Default)]
struct Headrooms {
    peaks: f64,
    sum: f64,
    /// The squares of each group's, since its replicas change as one.
    squares: f64,
}

impl Headrooms {
    /// With a pod added or, for a `sign` of -1, taken away, beside `others` of its group.
    fn with(self, pod: &Profile, others: usize, sign: f64) -> Self {
        Self {
            peaks: self.peaks + sign * pod.memory_peak(),
            sum: self.sum + sign * pod.headroom,
            squares: self.squares + sign * (2 * others + 1) as f64 * pod.headroom.powi(2),
        }
    }

    /// The factor on the joint peak.
    fn factor(self) -> f64 {
        let variance = (1.0 - CORRELATION) * self.squares + CORRELATION * self.sum.powi(2);
        MIN_HEADROOM.max(1.0 + variance.max(0.0).sqrt() / self.peaks.max(1.0))
    }
}

/// What the pods on one node use together.
#[derive(Clone)]
pub(super) struct Joint {
    cpu: Vec<f32>,
    memory: Vec<f32>,
    cpu_mean: f64,
    cpu_peak: f32,
    peak_step: usize,
    headrooms: Headrooms,
}

impl Joint {
    pub(super) fn new(profiles: &Profiles) -> Self {
        let idle = vec![0.0; profiles.steps];
        Self {
            cpu: idle.clone(),
            memory: idle,
            cpu_mean: 0.0,
            cpu_peak: 0.0,
            peak_step: 0,
            headrooms: Headrooms::default(),
        }
    }

    /// Adds a pod or, with a `sign` of -1, takes it away. `others` of its group are there too.
    pub(super) fn change(&mut self, pod: &Profile, others: usize, sign: f32) {
        self.cpu.iter_mut().zip(&pod.cpu).for_each(|(sum, used)| *sum += sign * used);
        self.memory.iter_mut().zip(&pod.memory).for_each(|(sum, used)| *sum += sign * used);
        self.cpu_mean += f64::from(sign) * pod.cpu_mean;
        (self.cpu_peak, self.peak_step) = (highest(&self.cpu).1, highest(&self.memory).0);
        self.headrooms = self.headrooms.with(pod, others, f64::from(sign));
    }

    /// Whether the node keeps both risks with `pod` added. The quick reasons to refuse come first.
    pub(super) fn takes(&self, pod: &Profile, others: usize, room: Amounts, profiles: &Profiles) -> bool {
        /// Memory is compared in runs of this many steps, to stop soon after the first that is over.
        const RUN: usize = 256;
        let memory = (room.get(MEMORY) / self.headrooms.with(pod, others, 1.0).factor()) as f32;
        let cores = (room.get(CPU) / MIN_HEADROOM) as f32;
        [self.peak_step, pod.peak_step].into_iter().all(|step| self.memory[step] + pod.memory[step] <= memory)
            && self.cpu_mean + pod.cpu_mean <= f64::from(cores)
            && self.memory.chunks(RUN).zip(pod.memory.chunks(RUN)).all(|(a, b)| steps_over(a, b, memory) == 0)
            && (self.cpu_peak + pod.cpu_peak <= cores || profiles.keeps_cpu(&self.cpu, &pod.cpu, cores))
    }

    /// Whether it keeps both risks as it is.
    pub(super) fn holds(&self, room: Amounts, profiles: &Profiles) -> bool {
        let cores = (room.get(CPU) / MIN_HEADROOM) as f32;
        // A series twice over passes twice the limit just where it passes the limit.
        self.memory_need() <= room.get(MEMORY) && profiles.keeps_cpu(&self.cpu, &self.cpu, 2.0 * cores)
    }

    fn memory_need(&self) -> f64 {
        f64::from(self.memory[self.peak_step]) * self.headrooms.factor()
    }

    /// How full the node is: the share of `room` that its memory needs, or that its CPU takes on average.
    pub(super) fn fullness(&self, room: Amounts) -> f64 {
        (self.memory_need() / room.get(MEMORY)).max(self.cpu_mean / room.get(CPU))
    }

    /// How full it would be with `pod`.
    pub(super) fn fullness_with(&self, pod: &Profile, others: usize, room: Amounts) -> f64 {
        let peak = self.memory.iter().zip(&pod.memory).map(|(a, b)| a + b).fold(0.0, f32::max);
        let memory = f64::from(peak) * self.headrooms.with(pod, others, 1.0).factor();
        (memory / room.get(MEMORY)).max((self.cpu_mean + pod.cpu_mean) / room.get(CPU))
    }

    /// The cores and MiB that keep its risks.
    pub(super) fn need(&self, profiles: &Profiles) -> [f64; 2] {
        [MIN_HEADROOM * f64::from(all_but(&self.cpu, profiles.allowed)), self.memory_need()]
    }

    /// The cores and MiB that its past use has needed, with no headroom.
    pub(super) fn past_need(&self, risk: f64) -> [f64; 2] {
        [all_but(&self.cpu, risk), self.memory[self.peak_step]].map(f64::from)
    }
}
