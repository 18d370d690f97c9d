//! What is known about the fleet: its last good advice, and how far that can be trusted now.

use std::sync::Arc;

use plimsoll_core::fleet::{FleetAdvice, Resources, WorkloadAdvice};
use plimsoll_core::units::{Step, Unit};
use serde::Serialize;

use super::saved::{Advised, AdvisedWorkload, Amounts};

/// Time allowed for reading a large cluster, before advice that is due counts as old.
const SLACK_SECONDS: i64 = 3600;

impl From<Resources> for Amounts {
    fn from(Resources { cpu_request, cpu_limit, memory_request_mib, memory_limit_mib }: Resources) -> Self {
        let [memory_request, memory_limit] =
            [memory_request_mib, memory_limit_mib].map(|mib| Some((mib? * Unit::MIB.size).round()));
        Self { cpu_request, cpu_limit, memory_request, memory_limit }
    }
}

impl Advised {
    pub(super) fn new(advice: &FleetAdvice, now: i64) -> serde_json::Result<Self> {
        let workload = |one: &WorkloadAdvice| {
            let container = one.container.as_ref();
            let controller = container.and_then(|container| advice.controllers.get(container.controller));
            // In a table, the first of several labels stands for a namespace.
            let group = one.name.split_once('/').map_or("", |(group, _)| group);
            AdvisedWorkload {
                name: one.name.clone(),
                namespace: controller.map_or(group, |controller| &controller.namespace).to_owned(),
                kind: controller.map(|controller| controller.kind.clone()).unwrap_or_default(),
                controller: controller.map(|controller| controller.name.clone()).unwrap_or_default(),
                container: container.map(|container| container.name.clone()).unwrap_or_default(),
                verdict: one.verdict.to_string().to_lowercase().replace(' ', "_"),
                current: one.current.into(),
                advised: one.advised.into(),
                replicas: one.replicas,
                monthly_cost: one.monthly_cost,
                monthly_saving: one.monthly_saving,
            }
        };
        let workloads = advice.workloads.iter().map(workload).collect();
        Ok(Self {
            advised_at: now,
            json: serde_json::to_string(advice)?,
            warnings: advice.warnings.len(),
            workloads,
        })
    }
}

#[derive(Debug, Clone)]
pub(super) struct AdviceState {
    pub(super) advised: Option<Arc<Advised>>,
    /// Whether the latest attempt, in this process, succeeded.
    pub(super) is_confirmed: bool,
    /// Why it did not.
    pub(super) error: Option<String>,
    failures: u64,
    every: Step,
}

/// The fleet at one moment: what both the metrics and the JSON show.
#[derive(Debug, Serialize)]
pub(super) struct AdviceStatus {
    pub(super) stale: bool,
    pub(super) age_seconds: Option<i64>,
    pub(super) failures: u64,
    pub(super) error: Option<String>,
    #[serde(skip)]
    pub(super) advised: Option<Arc<Advised>>,
}

impl AdviceState {
    /// Saved advice is stale until it is made again.
    pub(super) fn restored(advised: Option<Advised>, every: Step) -> Self {
        Self { advised: advised.map(Arc::new), is_confirmed: false, error: None, failures: 0, every }
    }

    pub(super) fn update(&mut self, outcome: Result<Advised, String>) {
        self.is_confirmed = outcome.is_ok();
        match outcome {
            Ok(advised) => (self.advised, self.error, self.failures) = (Some(Arc::new(advised)), None, 0),
            Err(error) => (self.error, self.failures) = (Some(error), self.failures + 1),
        }
    }

    pub(super) fn status(self, now: i64) -> AdviceStatus {
        let Self { advised, is_confirmed, error, failures, every } = self;
        let age_seconds = advised.as_ref().map(|advised| (now - advised.advised_at).max(0));
        let stale = !is_confirmed || age_seconds > Some(every.seconds() + SLACK_SECONDS);
        AdviceStatus { stale, age_seconds, failures, error, advised }
    }
}
