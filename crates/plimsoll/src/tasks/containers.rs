//! A plan of a namespace's requests and limits, which is `rightsize` under `plan`'s options.

use plimsoll_core::fleet::{self, FleetAdvice, FleetSettings, Resources, Workload};
use plimsoll_core::plan::{Cover, Spare};
use plimsoll_core::units::Step;

use super::{Control, Error, FleetSource, PlanRequest, RequestError, Stage};

impl PlanRequest {
    /// Whether it plans the containers of a namespace, and neither nodes nor replicas.
    pub(crate) fn sizes_containers(&self) -> bool {
        self.source.prometheus.namespace.is_some() && self.model.is_none() && !self.plans_nodes()
    }

    /// The advice for those containers. With `limits_cpu`, each CPU limit is its request.
    pub(crate) fn advise_containers(
        &self,
        limits_cpu: bool,
        change_qos: bool,
        control: &Control<'_>,
    ) -> Result<FleetAdvice, Error> {
        self.check()?;
        let (source, policy) = (self.source.clone(), &self.policy);
        let amounts = [
            ("least", policy.least.is_some()),
            ("most", policy.most.is_some()),
            ("spare=AMOUNT", matches!(policy.spare, Some(Spare::Amount(_)))),
        ];
        RequestError::conflicts(&amounts, ("emit=kubernetes", true))?;
        if let Some(other) = source.resources.iter().find(|name| !["cpu", "memory"].contains(&name.as_str()))
        {
            let (allowed, value) = ("cpu or memory".to_owned(), other.clone());
            return Err(RequestError::Invalid { option: "resource", allowed, value }.into());
        }
        let wants =
            |name: &str| source.resources.is_empty() || source.resources.iter().any(|one| one == name);
        let wanted = [wants("cpu"), wants("memory")];
        let source = FleetSource {
            paths: source.paths,
            step: source.step,
            reading: source.reading,
            prometheus: source.prometheus,
            cpu_peaks: self.cover == Cover::Peak,
            ..FleetSource::default()
        };
        let mut fleet = source.read(&self.common, control)?;
        let spare = if let Some(Spare::Share(share)) = policy.spare { share } else { 0.0 };
        fleet.workloads.iter_mut().for_each(|workload| adjust(workload, wanted, spare));
        // Without kube-state-metrics no request is known, and so no class can be kept.
        let is_unknown = fleet.workloads.iter().all(|workload| workload.current == Resources::default());
        let settings = FleetSettings {
            horizon: self.horizon.unwrap_or(Step::DAY).seconds(),
            risk: self.risk,
            memory_risk: self.risk,
            may_change_qos: change_qos || is_unknown,
            backtest: false,
            cancel: control.cancel.clone(),
            ..FleetSettings::default()
        };
        let mut advice = control.stage(Stage::Sizing, || fleet::rightsize(&fleet, &settings))?;
        for one in advice.workloads.iter_mut().filter(|one| limits_cpu && one.advised.cpu_request.is_some()) {
            // A limit that throttled it has been raised, and stays so.
            if one.advised.cpu_limit <= one.current.cpu_limit && !fleet.workloads[one.index].is_partial {
                one.advised.cpu_limit = one.advised.cpu_request;
                one.is_change |= one.advised.cpu_limit != one.current.cpu_limit;
            }
        }
        Ok(advice)
    }
}

/// Forgets the resources that are not wanted, so that they stay as they are, and adds a `spare` share to the others.
fn adjust(workload: &mut Workload, [wants_cpu, wants_memory]: [bool; 2], spare: f64) {
    if !wants_cpu {
        (workload.cpu, workload.total_cpu, workload.throttled, workload.startup_cpu) = Default::default();
    }
    if !wants_memory {
        (workload.memory, workload.kills) = Default::default();
    }
    let values = workload.cpu.iter_mut().chain(&mut workload.memory).flat_map(|usage| &mut usage.values);
    values.for_each(|value| *value *= 1.0 + spare as f32);
}
