//! A HorizontalPodAutoscaler's targets under new requests.
//!
//! A target is a share of the requests, so smaller requests alone only bring more replicas. The use per replica at
//! which it scales is therefore kept, which also keeps each replica's past a guide to its future.

use super::rules::Draft;
use super::{
    Autoscaler, AutoscalerAdvice, ContainerRole, Resources, ScalingTarget, TargetValue, Usage, Workload,
};
use crate::units::{Resource, readable, tidy};

/// By default, the autoscaler does nothing while use is within this share of its target.
const TOLERANCE: f64 = 0.1;
/// So under this target, use stays within the requests until it acts.
const MAX_UTILISATION: f64 = 0.9;

/// Whether a container counts towards a target: all that keep running do, unless it names one.
fn counts(target: &ScalingTarget, workload: &Workload) -> bool {
    workload.container.as_ref().is_some_and(|own| {
        own.role != ContainerRole::Init && target.container.as_ref().is_none_or(|name| *name == own.name)
    })
}

/// The requests that a target is measured against. If one is unset, the autoscaler cannot work out a share.
fn requested(target: &ScalingTarget, pod: &[&Workload], given: &[Resources]) -> Option<f64> {
    let counted = pod.iter().zip(given).filter(|(workload, _)| counts(target, workload));
    let requests = counted.map(|(_, given)| given.requests()[usize::from(target.resource != Resource::Cpu)]);
    requests.sum::<Option<f64>>().filter(|sum| *sum > 0.0)
}

/// The use per replica that a target aims for.
fn threshold(target: &ScalingTarget, requested: Option<f64>) -> Option<f64> {
    match target.value {
        TargetValue::Utilization(percent) => Some(requested? * percent / 100.0),
        TargetValue::AverageValue(value) => Some(value),
    }
}

/// The highest share of the requests that a target may become. One that is higher today was meant so.
fn max_share(target: &ScalingTarget, today: Option<f64>) -> f64 {
    match (target.value, today) {
        (TargetValue::Utilization(percent), None) => percent / 100.0,
        _ => threshold(target, today).zip(today).map_or(0.0, |(aim, sum)| aim / sum).max(MAX_UTILISATION),
    }
}

impl Autoscaler {
    /// Raises the pod's largest request until its use can reach each target without passing the requests.
    pub(super) fn leave_room(&self, pod: &[&Workload], drafts: &mut [Draft]) {
        let today: Vec<Resources> = drafts.iter().map(Draft::today).collect();
        for target in &self.targets {
            let members = || (0..pod.len()).filter(|&at| counts(target, pod[at]));
            let sum_today = requested(target, pod, &today);
            let aim = threshold(target, sum_today);
            // Memory does not fall as replicas are added, so its threshold never does either.
            let reached = match target.resource {
                Resource::Cpu => members()
                    .filter_map(|at| drafts[at].cpu_need)
                    .reduce(|sum, need| sum + need)
                    .map(|need| aim.map_or(need, |aim| aim.min(need))),
                _ => aim,
            };
            let patched = |(workload, draft): (&&Workload, &Draft)| {
                if workload.is_patchable() { draft.advised() } else { draft.today() }
            };
            let advised: Vec<Resources> = pod.iter().zip(drafts.iter()).map(patched).collect();
            let Some((reached, sum)) = reached.zip(requested(target, pod, &advised)) else { continue };
            let request = |at: usize| {
                advised[at].requests()[usize::from(target.resource != Resource::Cpu)].unwrap_or(0.0)
            };
            let patchable = members().filter(|&at| pod[at].is_patchable());
            let Some(at) = patchable.max_by(|&a, &b| request(a).total_cmp(&request(b))) else { continue };
            let needed = request(at) + reached / max_share(target, sum_today) - sum;
            let draft = &mut drafts[at];
            let amount = if target.resource == Resource::Cpu {
                &mut draft.cpu_request
            } else {
                &mut draft.memory_request
            };
            let reason = format!("room above the use at which the autoscaler {} adds replicas", self.name);
            amount.raise(Some(needed).filter(|needed| needed.is_finite()), "autoscaler", reason);
        }
    }

    /// The targets for a pod that goes from `today` to `after`, and the share of steps in which it will lack replicas.
    pub(super) fn advise(
        &self,
        pod: &[&Workload],
        [today, after]: [&[Resources]; 2],
        replicas_now: u32,
    ) -> (AutoscalerAdvice, f64) {
        let retarget = |target: &ScalingTarget| {
            let (before, sum) = (requested(target, pod, today), requested(target, pod, after));
            let kept = threshold(target, before).zip(sum).filter(|_| before != sum);
            let value = kept.map_or(target.value, |(aim, sum)| {
                let aim = if target.resource == Resource::Cpu {
                    aim.min(max_share(target, before) * sum)
                } else {
                    aim
                };
                match target.value {
                    // Rounding down would add replicas.
                    TargetValue::Utilization(_) => TargetValue::Utilization(tidy(100.0 * aim / sum).ceil()),
                    TargetValue::AverageValue(value) if aim >= value => target.value,
                    TargetValue::AverageValue(_) => {
                        TargetValue::AverageValue(tidy(1000.0 * aim).ceil() / 1000.0)
                    }
                }
            });
            ScalingTarget { value, ..target.clone() }
        };
        let targets: Vec<ScalingTarget> = self.targets.iter().map(retarget).collect();
        let seen = pod.iter().map(|workload| workload.replicas).fold(0.0, f64::max);
        let replay = |targets, given| self.replay(targets, pod, given, replicas_now);
        let (before, after) = (replay(&self.targets, today), replay(&targets, after));
        let replicas_before = before.map_or(seen, |replayed| replayed.0);
        let (replicas_after, short) = after.unwrap_or((replicas_before, 0.0));
        let mut reason = match () {
            () if targets == self.targets => "its targets can stay".to_owned(),
            () if replicas_after <= replicas_before => "it scales at the same use as today".to_owned(),
            () => format!("it scales sooner, at {}% of the requests", readable(100.0 * MAX_UTILISATION)),
        };
        if self.has_other_metrics {
            reason += "; its other metrics may call for more replicas";
        }
        let advice = AutoscalerAdvice {
            name: self.name.clone(),
            has_other_metrics: self.has_other_metrics,
            scaled_object: self.scaled_object.clone(),
            current_targets: self.targets.clone(),
            targets,
            replicas_before: tidy(replicas_before),
            replicas_after: tidy(replicas_after),
            reason,
        };
        (advice, short)
    }

    /// The mean replicas that the past's use of CPU calls for, and the share of steps in which the most are too few.
    fn replay(
        &self,
        targets: &[ScalingTarget],
        pod: &[&Workload],
        given: &[Resources],
        replicas_now: u32,
    ) -> Option<(f64, f64)> {
        let of_cpu = targets.iter().filter(|target| target.resource == Resource::Cpu);
        let aims: Vec<(&ScalingTarget, Option<f64>)> =
            of_cpu.map(|target| (target, requested(target, pod, given))).collect();
        let usages = pod.iter().filter_map(|workload| workload.total_cpu.as_ref().or(workload.cpu.as_ref()));
        let Usage { start, step, values } = usages.max_by_key(|usage| usage.values.len())?;
        let total = |workload: &Workload, time| match &workload.total_cpu {
            Some(total) => total.at(time),
            None => Some(workload.cpu.as_ref()?.at(time)? * workload.replicas),
        };
        let (least, most) = (f64::from(self.min_replicas.max(1)), f64::from(self.max_replicas.max(1)));
        let mut replicas = f64::from(replicas_now).min(most).max(least);
        let (mut steps, mut sum, mut short) = (0.0, 0.0, 0.0);
        for time in (0..values.len() as i64).map(|index| start + index * step.seconds()) {
            let wanted = |&(target, requested): &(&ScalingTarget, Option<f64>)| {
                let counted = pod.iter().filter(|workload| counts(target, workload));
                let each =
                    counted.filter_map(|workload| total(workload, time)).reduce(|a, b| a + b)? / replicas;
                // The controller counts in whole percent. The slack undoes the error of single precision.
                let ratio = match target.value {
                    TargetValue::Utilization(percent) => (100.0 * each / requested? + 1e-4).floor() / percent,
                    TargetValue::AverageValue(value) => each / value,
                };
                Some(if (ratio - 1.0).abs() <= TOLERANCE {
                    replicas
                } else {
                    (ratio * replicas - 1e-4).ceil()
                })
            };
            let Some(wanted) = aims.iter().filter_map(wanted).reduce(f64::max) else { continue };
            replicas = wanted.min(most).max(least);
            (steps, sum, short) = (steps + 1.0, sum + replicas, short + f64::from(wanted > most));
        }
        (steps > 0.0).then(|| (sum / steps, short / steps))
    }
}
