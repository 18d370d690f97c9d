//! The steps from a fleet to its advice.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::caveat::Caveat;
use super::nodes::Node;
use super::pod::Pod;
use super::rules::{Draft, Loads};
use super::{
    ControllerAdvice, Fleet, FleetAdvice, FleetError, FleetSettings, Resources, Total, Verdict, Workload,
    WorkloadAdvice, backtest, limits,
};
use crate::Warning;

/// Advises every workload of `fleet`.
pub fn rightsize(fleet: &Fleet, settings: &FleetSettings) -> Result<FleetAdvice, FleetError> {
    let prices = settings.monthly_prices()?;
    let modelled: Vec<usize> =
        settings.models.iter().map(|model| model.find(&fleet.workloads)).collect::<Result<_, _>>()?;
    let now = fleet.workloads.iter().filter_map(Workload::end).max().unwrap_or_default();
    let draft = |workload: &Workload| {
        let bounds = fleet.controller_of(workload).map(|at| fleet.controllers[at].bounds);
        let today = limits::in_effect(workload, &bounds.unwrap_or_default());
        let loads =
            if settings.cancel.is_set() { Loads { cpu: None, memory: None } } else { Loads::of(workload) };
        let trials = backtest::trials((workload, today, &loads), now, settings, prices);
        (Draft::of(workload, today, &loads, now, settings), trials)
    };
    let (mut drafts, trials): (Vec<Draft>, Vec<_>) = fleet.workloads.par_iter().map(draft).unzip();
    let mut caveats = Vec::new();
    for (model, at) in settings.models.iter().zip(modelled) {
        caveats.extend(model.keep_targets(&fleet.workloads[at], &mut drafts[at])?);
    }

    let pods: Vec<_> = fleet.pods(drafts).into_par_iter().map(|pod| pod.advise(settings, prices)).collect();
    let (mut workloads, mut controllers) = (Vec::new(), Vec::new());
    for (at, pod) in pods.into_iter().enumerate() {
        controllers.extend(fleet.controllers.get(at).map(|own| ControllerAdvice {
            namespace: own.namespace.clone(),
            name: own.name.clone(),
            api_version: own.api_version.clone(),
            kind: own.kind.clone(),
            autoscaler: pod.autoscaler,
        }));
        workloads.extend(pod.workloads);
        caveats.extend(pod.caveats);
    }
    workloads.sort_by(|a, b| {
        let rank = |one: &WorkloadAdvice| (one.verdict != Verdict::Danger, one.verdict == Verdict::Fine);
        let saving = |one: &WorkloadAdvice| one.monthly_saving.unwrap_or(0.0);
        rank(a).cmp(&rank(b)).then(saving(b).total_cmp(&saving(a))).then_with(|| a.name.cmp(&b.name))
    });
    let mut groups: IndexMap<&str, Vec<&WorkloadAdvice>> = IndexMap::new();
    for one in &workloads {
        one.name.split_once('/').inspect(|(group, _)| groups.entry(group).or_default().push(one));
    }
    groups.sort_keys();

    let backtest = backtest::summary(&trials);
    caveats.extend(fleet.quota_caveats(&workloads, &controllers));
    caveats.extend(fleet.workload_caveats(&workloads));
    caveats.extend((settings.backtest && backtest.is_empty()).then_some(Caveat::NoBacktest));
    Ok(FleetAdvice {
        horizon: settings.horizon,
        risk: settings.risk,
        memory_risk: settings.memory_risk,
        priced: !settings.prices.is_default(),
        total: Total::of("total", &Vec::from_iter(&workloads)),
        groups: groups.iter().map(|(name, members)| Total::of(name, members)).collect(),
        workloads,
        controllers,
        backtest,
        warnings: fleet.warnings.iter().cloned().chain(Caveat::joined(caveats).map(Warning::from)).collect(),
    })
}

impl Fleet {
    fn controller_of(&self, workload: &Workload) -> Option<usize> {
        workload.container.as_ref().map(|own| own.controller).filter(|at| *at < self.controllers.len())
    }

    /// A pod for each controller, in their order, and then one for each workload that has none.
    fn pods(&self, drafts: Vec<Draft>) -> Vec<Pod<'_>> {
        let empty =
            |controller| Pod { controller, indices: Vec::new(), workloads: Vec::new(), drafts: Vec::new() };
        let mut pods: Vec<Pod<'_>> = self.controllers.iter().map(Some).map(empty).collect();
        for (index, (workload, draft)) in self.workloads.iter().zip(drafts).enumerate() {
            let at = self.controller_of(workload).unwrap_or_else(|| {
                pods.push(empty(None));
                pods.len() - 1
            });
            pods[at].indices.push(index);
            pods[at].workloads.push(workload);
            pods[at].drafts.push(draft);
        }
        pods
    }

    /// The quotas that the changes would take past what they allow.
    fn quota_caveats(&self, advice: &[WorkloadAdvice], controllers: &[ControllerAdvice]) -> Vec<Caveat> {
        const NAMES: [&str; 4] = ["requests.cpu", "limits.cpu", "requests.memory", "limits.memory"];
        let listed =
            |of: &Resources| [of.cpu_request, of.cpu_limit, of.memory_request_mib, of.memory_limit_mib];
        let mut added: IndexMap<&str, [f64; 4]> = IndexMap::new();
        for one in advice.iter().filter(|one| !self.workloads[one.index].is_init()) {
            let Some(at) = self.controller_of(&self.workloads[one.index]) else { continue };
            let controller = &self.controllers[at];
            let scaled =
                controllers[at].autoscaler.as_ref().map(|own| own.replicas_after - own.replicas_before);
            let before = f64::from(controller.replicas).max(one.replicas);
            let given = if one.is_change && one.is_patchable { &one.advised } else { &one.current };
            let sums = added.entry(&controller.namespace).or_default();
            for ((sum, today), given) in sums.iter_mut().zip(listed(&one.current)).zip(listed(given)) {
                *sum +=
                    (before + scaled.unwrap_or(0.0)) * given.unwrap_or(0.0) - before * today.unwrap_or(0.0);
            }
        }
        let mut caveats = Vec::new();
        for quota in &self.quotas {
            let added = added.get(quota.namespace.as_str()).copied().unwrap_or_default();
            for (at, resource) in NAMES.into_iter().enumerate() {
                let needed = listed(&quota.used)[at].unwrap_or(0.0) + added[at];
                if let Some(hard) = listed(&quota.hard)[at].filter(|hard| added[at] > 0.0 && needed > *hard) {
                    let quota = format!("{}/{}", quota.namespace, quota.name);
                    caveats.push(Caveat::Quota { quota, resource, needed, hard });
                }
            }
        }
        caveats
    }

    fn workload_caveats(&self, advice: &[WorkloadAdvice]) -> impl Iterator<Item = Caveat> {
        let named = |test: &dyn Fn(&WorkloadAdvice) -> bool, caveat: fn(Vec<String>) -> Caveat| {
            let names: Vec<String> =
                advice.iter().filter(|one| test(one)).map(|one| one.name.clone()).collect();
            (!names.is_empty()).then(|| caveat(names))
        };
        let fits_no_node = |one: &WorkloadAdvice| {
            let [cpu, memory] = one.advised.requests().map(|amount| amount.unwrap_or(0.0));
            let is_small = |node: &Node| node.allocatable.cpu < cpu || node.allocatable.memory_mib < memory;
            one.is_change && !self.nodes.is_empty() && self.nodes.iter().all(is_small)
        };
        let is_young = |one: &WorkloadAdvice| {
            !self.workloads[one.index].is_init()
                && one.reasons.iter().any(|reason| reason.rule == "short_history")
        };
        [
            named(&is_young, Caveat::ShortHistory),
            named(&|one| self.workloads[one.index].misses_peaks, Caveat::SparseReadings),
            named(&|one| one.is_change && !one.is_patchable, Caveat::InjectedSidecars),
            named(&fits_no_node, Caveat::NoNodeIsEnough),
        ]
        .into_iter()
        .flatten()
    }
}
