//! What is placed: a controller's pods, or a table's machines, each with what it requests.

use plimsoll_learn::stats;

use super::amounts::Amounts;
use crate::fleet::{
    AutoscalerAdvice, ContainerRole, Controller, Fleet, FleetAdvice, Resources, TargetValue, Usage, Workload,
    WorkloadAdvice,
};
use crate::units::{Resource, tidy};

/// Whose requests are placed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Requests {
    Today,
    Advised,
}

/// Replicas that are all alike. Here a machine of a table is called a pod too.
pub(super) struct Group<'a> {
    pub(super) name: String,
    pub(super) controller: Option<&'a Controller>,
    /// A pod's containers, or the one workload of a table.
    pub(super) members: Vec<Member<'a>>,
    /// One pod's.
    pub(super) request: Amounts,
    pub(super) replicas: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub(super) workload: &'a Workload,
    pub(super) advice: &'a WorkloadAdvice,
    /// Cores and MiB.
    pub(super) request: [Option<f64>; 2],
}

impl<'a> Member<'a> {
    fn new(workload: &'a Workload, advice: &'a WorkloadAdvice, requests: Requests) -> Self {
        let [today, advised] =
            [workload.current, advice.advised].map(|of: Resources| [of.cpu_request, of.memory_request_mib]);
        let request = [0, 1].map(|part| match (requests, workload.container.is_some()) {
            // A container that requests nothing takes no room from the scheduler.
            (Requests::Today, true) => today[part].or(Some(0.0)),
            (Requests::Today, false) => today[part].or(advised[part]),
            // No patch is made for it.
            (Requests::Advised, true) if !(advice.is_change && advice.is_patchable) => {
                today[part].or(advised[part])
            }
            (Requests::Advised, _) => advised[part].or(today[part]),
        });
        Self { workload, advice, request }
    }

    pub(super) fn is_init(&self) -> bool {
        self.role() == ContainerRole::Init
    }

    fn role(&self) -> ContainerRole {
        self.workload.container.as_ref().map(|container| container.role).unwrap_or_default()
    }
}

impl<'a> Group<'a> {
    /// Every controller, and every workload that has none.
    pub(super) fn all(fleet: &'a Fleet, advice: &'a FleetAdvice, requests: Requests) -> Vec<Self> {
        let mut in_order: Vec<&WorkloadAdvice> = advice.workloads.iter().collect();
        in_order.sort_by_key(|one| one.index);
        let (mut containers, mut groups) = (vec![Vec::new(); fleet.controllers.len()], Vec::new());
        for one in in_order {
            let workload = &fleet.workloads[one.index];
            let member = Member::new(workload, one, requests);
            if let Some(container) = &workload.container {
                containers[container.controller].push(member);
            } else {
                let replicas = workload.peak_replicas.unwrap_or(workload.replicas).max(1.0);
                groups.push(Self::new(workload.name.clone(), None, vec![member], replicas));
            }
        }
        for ((controller, advised), members) in
            fleet.controllers.iter().zip(&advice.controllers).zip(containers)
        {
            let scaling = advised.autoscaler.as_ref().filter(|_| requests == Requests::Advised);
            let replicas = peak_replicas(controller, &members, scaling, advice.risk);
            let name = format!("{}/{}", controller.namespace, controller.name);
            groups.push(Self::new(name, Some(controller), members, replicas));
        }
        groups
    }

    fn new(
        name: String,
        controller: Option<&'a Controller>,
        members: Vec<Member<'a>>,
        replicas: f64,
    ) -> Self {
        // Init containers run one at a time, beside the native sidecars only.
        let [cpu, memory] = [0, 1].map(|part| {
            let of = |role: ContainerRole| {
                members.iter().filter(move |one| one.role() == role).filter_map(move |one| one.request[part])
            };
            let running: f64 = of(ContainerRole::Main).chain(of(ContainerRole::Injected)).sum();
            of(ContainerRole::Init).fold(running, f64::max) + of(ContainerRole::NativeSidecar).sum::<f64>()
        });
        let gpus = controller
            .map_or_else(|| members.iter().map(|one| one.workload.gpus).sum(), |owner| owner.placement.gpus);
        let request = Amounts::needed([cpu, memory, gpus, 1.0]);
        Self { name, controller, members, request, replicas: tidy(replicas).ceil() as usize }
    }

    pub(super) fn is_daemon_set(&self) -> bool {
        self.controller.is_some_and(|controller| controller.kind == "DaemonSet")
    }

    /// The name of a replica's pod today, if it has one, and of its node.
    pub(super) fn today(&self, replica: usize) -> (Option<&'a str>, Option<&'a str>) {
        match self.controller {
            Some(controller) => controller
                .pods
                .get(replica)
                .map_or((None, None), |pod| (Some(pod.name.as_str()), pod.node.as_deref())),
            None => (None, self.members.first().and_then(|one| one.workload.host.as_deref())),
        }
    }

    /// The cores and MiB that a hypervisor would count for one replica: today's size, or else the request.
    pub(super) fn allocated(&self) -> [f64; 2] {
        [0, 1].map(|part| {
            let size = |one: &Member<'_>| {
                let now = one.workload.current;
                let sizes =
                    [now.cpu_limit.or(now.cpu_request), now.memory_limit_mib.or(now.memory_request_mib)];
                sizes[part].or(one.request[part])
            };
            self.members.iter().filter(|one| !one.is_init()).filter_map(size).sum()
        })
    }
}

/// The replicas that need room: under an autoscaler those of the busy hours, which all but `risk` of steps stay under.
fn peak_replicas(
    controller: &Controller,
    members: &[Member<'_>],
    advised: Option<&AutoscalerAdvice>,
    risk: f64,
) -> f64 {
    // A CronJob needs room even if none of its Jobs is running just now.
    let now = f64::from(controller.replicas.max(u32::from(controller.kind == "CronJob")));
    let Some(autoscaler) = controller.autoscaler.as_ref().filter(|_| now > 0.0) else { return now };
    let busy = |usage: &Usage| {
        let seen: Vec<f64> =
            usage.values.iter().filter(|used| used.is_finite()).map(|used| f64::from(*used)).collect();
        if seen.is_empty() { 0.0 } else { stats::quantile(&seen, 1.0 - risk) }
    };
    let scaled = advised
        .filter(|advice| advice.replicas_before > 0.0)
        .map_or(now, |advice| now * advice.replicas_after / advice.replicas_before);
    let targets = advised.map_or(&autoscaler.targets, |advice| &advice.targets);
    let wanted = targets.iter().map(|target| {
        let counted = members.iter().filter(|one| {
            let name = one.workload.container.as_ref().map(|container| &container.name);
            !one.is_init() && (target.container.is_none() || target.container.as_ref() == name)
        });
        let each = match target.value {
            TargetValue::Utilization(percent) => {
                percent / 100.0 * counted.clone().filter_map(|one| one.request[0]).sum::<f64>()
            }
            TargetValue::AverageValue(cores) => cores,
        };
        let used = counted.filter_map(|one| one.workload.total_cpu.as_ref()).map(busy).reduce(|a, b| a + b);
        used.filter(|_| target.resource == Resource::Cpu && each > 0.0).map_or(scaled, |used| used / each)
    });
    let others = (autoscaler.has_other_metrics || targets.is_empty()).then_some(now);
    wanted
        .chain(others)
        .fold(f64::from(autoscaler.min_replicas), f64::max)
        .min(f64::from(autoscaler.max_replicas))
}
