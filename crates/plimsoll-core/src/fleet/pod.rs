//! One pod's advice: its containers' amounts together, whether they are worth a change, and what they cost.

use super::amount::Amount;
use super::caveat::Caveat;
use super::limits::Qos;
use super::rules::Draft;
use super::settings::{MonthlyPrices, freed};
use super::{
    AutoscalerAdvice, Controller, FleetSettings, Resources, UsageOutline, Verdict, Workload, WorkloadAdvice,
};
use crate::units::tidy;

/// A change of under this share is not worth a restart,
const SMALL_CHANGE: f64 = 0.1;
/// nor is one of under this many cores or MiB.
const SMALL_AMOUNTS: [f64; 2] = [0.02, 32.0];
/// Requests that should cost under this share of today's are far too large.
const FAR: f64 = 0.5;

/// The containers of a controller, or one row of a table.
pub(super) struct Pod<'a> {
    pub(super) controller: Option<&'a Controller>,
    pub(super) indices: Vec<usize>,
    pub(super) workloads: Vec<&'a Workload>,
    pub(super) drafts: Vec<Draft>,
}

pub(super) struct PodAdvice {
    pub(super) workloads: Vec<WorkloadAdvice>,
    pub(super) autoscaler: Option<AutoscalerAdvice>,
    pub(super) caveats: Vec<Caveat>,
}

fn verdict(draft: &Draft, is_container: bool, prices: MonthlyPrices) -> Verdict {
    let (today, advised) = (draft.today(), draft.advised());
    let pairs = || draft.amounts().into_iter().zip([0, 1, 1, 0].map(|resource| SMALL_AMOUNTS[resource]));
    let changes = |sign: f64| {
        move |(amount, small): (&Amount, f64)| {
            amount
                .today
                .zip(amount.value)
                .is_some_and(|(today, value)| sign * (value - today) > small.max(SMALL_CHANGE * today))
        }
    };
    let saved = freed(today.requests(), advised.requests());
    let before = prices.cost([0, 1].map(|resource| saved[resource].and(today.requests()[resource])));
    let (saved, falls) = (prices.cost(saved), pairs().take(2).any(changes(-1.0)));
    let is_new = pairs().any(|(amount, _)| amount.today.is_none() && amount.value.is_some());
    match () {
        () if !draft.dangers.is_empty() => Verdict::Danger,
        () if falls && saved > FAR * before => Verdict::FarTooLarge,
        () if falls && saved > SMALL_CHANGE * before => Verdict::TooLarge,
        () if pairs().any(changes(1.0)) => Verdict::TooSmall,
        () if is_new && (is_container || today == Resources::default()) => Verdict::Unset,
        () => Verdict::Fine,
    }
}

impl Pod<'_> {
    pub(super) fn advise(mut self, settings: &FleetSettings, prices: MonthlyPrices) -> PodAdvice {
        let bounds = self.controller.map(|controller| controller.bounds).unwrap_or_default();
        let autoscaler = self.controller.and_then(|controller| controller.autoscaler.as_ref());
        let today: Vec<Resources> = self.drafts.iter().map(Draft::today).collect();
        let qos = Some(Qos::of(&today)).filter(|_| !settings.may_change_qos);
        let mut caveats = Vec::new();
        if let Some(autoscaler) = autoscaler {
            autoscaler.leave_room(&self.workloads, &mut self.drafts);
        }
        // A machine has one size, even if a table gives only its CPU.
        let is_machine =
            self.controller.is_none() && today[0].memory_request_mib == today[0].memory_limit_mib;
        let keeps_equal = [qos == Some(Qos::Guaranteed) || (qos.is_some() && is_machine), qos.is_some()];
        for (draft, workload) in self.drafts.iter_mut().zip(&self.workloads) {
            caveats.extend(
                draft.fit(keeps_equal, &bounds).then(|| Caveat::LimitRange(vec![workload.name.clone()])),
            );
        }

        let judge = |(draft, one): (&Draft, &&Workload)| verdict(draft, one.container.is_some(), prices);
        let verdicts: Vec<Verdict> = self.drafts.iter().zip(&self.workloads).map(judge).collect();
        let is_left = self.controller.is_some() && qos == Some(Qos::BestEffort);
        let is_change = |at: usize| verdicts[at] != Verdict::Fine && !is_left;
        let is_patched = |at: usize| is_change(at) && self.workloads[at].is_patchable();
        let given = |drafts: &[Draft], is_changed: &dyn Fn(usize) -> bool| -> Vec<Resources> {
            (0..drafts.len())
                .map(|at| if is_changed(at) { drafts[at].advised() } else { today[at] })
                .collect()
        };
        if qos == Some(Qos::Burstable)
            && Qos::of(&given(&self.drafts, &is_patched)) == Qos::Guaranteed
            && let Some(at) = (0..today.len()).find(|&at| is_patched(at))
        {
            self.drafts[at].stay_burstable(&bounds);
        }
        if is_left && verdicts.iter().any(|verdict| *verdict != Verdict::Fine) {
            caveats.push(Caveat::BestEffort(vec![self.name()]));
        }

        let scaling = autoscaler.zip(self.controller).map(|(autoscaler, controller)| {
            autoscaler.advise(
                &self.workloads,
                [&today, &given(&self.drafts, &is_patched)],
                controller.replicas,
            )
        });
        let (autoscaler, short) = scaling.unzip();
        caveats.extend((short > Some(settings.risk)).then(|| Caveat::AtMaxReplicas(vec![self.name()])));
        let response = autoscaler.as_ref().map(|advice| advice.replicas_after / advice.replicas_before);
        let response = response.filter(|response| response.is_finite()).unwrap_or(1.0);
        let (before, after) =
            (self.reserved(&today, 1.0), self.reserved(&given(&self.drafts, &is_change), response));

        let advice = |(at, draft): (usize, &Draft)| {
            let (workload, freed) = (self.workloads[at], freed(before[at], after[at]));
            let advised = draft.advised();
            // A table without today's amounts still has a cost.
            let after = [0, 1].map(|resource| {
                let unset = advised.requests()[resource].filter(|_| workload.container.is_none());
                after[at][resource].or(unset.map(|amount| amount * workload.replicas))
            });
            WorkloadAdvice {
                name: workload.name.clone(),
                index: self.indices[at],
                container: workload.container.clone(),
                is_change: is_change(at),
                is_patchable: workload.is_patchable(),
                advised,
                current: today[at],
                verdict: verdicts[at],
                dangers: draft.dangers.clone(),
                replicas: workload.replicas,
                monthly_cost: tidy(prices.cost(after)),
                monthly_saving: freed.iter().any(Option::is_some).then(|| tidy(prices.cost(freed))),
                reasons: draft.amounts().into_iter().filter_map(Amount::reason).collect(),
                reserved: after,
                freed,
                usage: [&workload.cpu, &workload.memory].map(|usage| usage.as_ref().map(UsageOutline::of)),
            }
        };
        PodAdvice { workloads: self.drafts.iter().enumerate().map(advice).collect(), autoscaler, caveats }
    }

    fn name(&self) -> String {
        self.controller.map(|own| format!("{}/{}", own.namespace, own.name)).unwrap_or_default()
    }

    /// The cores and MiB that each container takes of the nodes, with `response` times today's replicas. For all
    /// its life a pod holds the more of its containers' sum and its largest init container.
    fn reserved(&self, given: &[Resources], response: f64) -> Vec<[Option<f64>; 2]> {
        let is_init = |at: &usize| self.workloads[*at].is_init();
        let pods = self.workloads.iter().map(|workload| workload.replicas).fold(0.0, f64::max);
        let share = |at: usize, resource: usize| {
            let request = |at: usize| given[at].requests()[resource];
            if !is_init(&at) {
                return Some(request(at)? * self.workloads[at].replicas * response);
            }
            let running: f64 = (0..given.len()).filter(|at| !is_init(at)).filter_map(request).sum();
            let by_request =
                |a: &usize, b: &usize| request(*a).unwrap_or(0.0).total_cmp(&request(*b).unwrap_or(0.0));
            let is_largest = (0..given.len()).filter(is_init).max_by(by_request) == Some(at);
            Some((request(at)? - running).max(0.0) * f64::from(is_largest) * pods * response)
        };
        (0..given.len()).map(|at| [0, 1].map(|resource| share(at, resource))).collect()
    }
}
