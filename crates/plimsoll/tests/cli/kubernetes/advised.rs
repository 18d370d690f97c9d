//! Advice with amounts of a test's own choosing.

use std::sync::LazyLock;

use plimsoll::tasks::{self, Control, RightsizeRequest};
use plimsoll_core::fleet::{
    AutoscalerAdvice, Container, ContainerRole, ControllerAdvice, FleetAdvice, Resources, ScalingTarget,
    TargetValue,
};
use plimsoll_core::units::Resource;

use crate::plan::{hourly, with_demand};

/// The CPU request and limit in cores, and the memory request and limit in MiB. Zero is unset.
pub(super) type Amounts = [f64; 4];

pub(super) const TODAY: Amounts = [1.0, 0.0, 1024.0, 2048.0];
pub(super) const ADVISED: Amounts = [0.25, 0.0, 300.0, 450.0];

static TABLE: LazyLock<FleetAdvice> = LazyLock::new(|| {
    let scratch = with_demand(&hourly("cpu,memory_mib", 1, |_| "1,100".to_owned()));
    let mut request = RightsizeRequest::default();
    request.source.paths.push(scratch.path("demand.csv"));
    tasks::rightsize(&request, &Control::default()).unwrap()
});

pub(super) struct Advised(pub(super) FleetAdvice);

impl Advised {
    pub(super) fn new() -> Self {
        let mut advice = TABLE.clone();
        advice.workloads.clear();
        advice.warnings.clear();
        Self(advice)
    }

    /// The Deployment `shop/web`, whose container `app` is too large.
    pub(super) fn web() -> Self {
        Self::new().of("Deployment", "shop/web").app()
    }

    /// Adds a controller, which the later calls are about.
    pub(super) fn of(mut self, kind: &str, name: &str) -> Self {
        let (namespace, name) = name.split_once('/').unwrap();
        let api_version = match kind {
            "Pod" => "v1",
            "Job" | "CronJob" => "batch/v1",
            "Rollout" => "argoproj.io/v1alpha1",
            _ => "apps/v1",
        };
        let [namespace, name, api_version, kind] = [namespace, name, api_version, kind].map(str::to_owned);
        self.0.controllers.push(ControllerAdvice { namespace, name, api_version, kind, autoscaler: None });
        self
    }

    pub(super) fn app(self) -> Self {
        self.with("app", ContainerRole::Main, TODAY, ADVISED)
    }

    pub(super) fn with(mut self, name: &str, role: ContainerRole, from: Amounts, to: Amounts) -> Self {
        let resources = |amounts: Amounts| {
            let [cpu_request, cpu_limit, memory_request_mib, memory_limit_mib] =
                amounts.map(|amount| (amount > 0.0).then_some(amount));
            Resources { cpu_request, cpu_limit, memory_request_mib, memory_limit_mib }
        };
        let controller = self.0.controllers.len() - 1;
        let is_before = |one: &&Container| {
            one.controller == controller && (one.role == ContainerRole::Main) == (role == ContainerRole::Main)
        };
        let position =
            self.0.workloads.iter().filter_map(|one| one.container.as_ref()).filter(is_before).count();
        let position = (role != ContainerRole::Injected).then_some(position);
        let mut workload = TABLE.workloads[0].clone();
        workload.container =
            Some(Container { controller, name: name.to_owned(), role, position, ..Container::default() });
        (workload.current, workload.advised, workload.is_change) =
            (resources(from), resources(to), from != to);
        self.0.workloads.push(workload);
        self
    }

    /// An autoscaler of the controller's name, whose target of CPU changes between these percentages.
    pub(super) fn scaled(mut self, from: f64, to: f64) -> Self {
        let target = |percent| {
            vec![ScalingTarget {
                resource: Resource::Cpu,
                container: None,
                value: TargetValue::Utilization(percent),
            }]
        };
        let controller = self.0.controllers.last_mut().unwrap();
        let name = controller.name.clone();
        controller.autoscaler = Some(AutoscalerAdvice {
            name,
            current_targets: target(from),
            targets: target(to),
            ..AutoscalerAdvice::default()
        });
        self
    }

    /// Hands that autoscaler to a ScaledObject of the same name.
    pub(super) fn by_keda(mut self) -> Self {
        let scaler = self.0.controllers.last_mut().unwrap().autoscaler.as_mut().unwrap();
        scaler.scaled_object = Some(scaler.name.clone());
        self
    }
}
