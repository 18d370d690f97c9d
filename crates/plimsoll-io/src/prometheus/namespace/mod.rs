//! The CPU and memory demand of the containers in a Kubernetes namespace.

mod inventory;
mod kills;
mod owners;
mod queries;
mod reading;
mod usage;

use plimsoll_core::series::Series;

use super::promql::is_label_name;
use super::{Caveat, Client, History, PrometheusError};
use owners::Object;
use reading::Reading;

/// A namespace, or some of its workloads.
#[derive(Debug, Clone)]
pub struct Namespace {
    /// The namespace's name.
    pub name: String,
    /// The workloads to read, each as `web` or `deployment/web`. None means all.
    pub workloads: Vec<String>,
    /// Names and values of further labels that every series must have, such as its cluster.
    pub labels: Vec<(String, String)>,
    /// How a workload's pods become one series.
    pub pods: Pods,
}

/// How a workload's pods become one series.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Pods {
    /// The most that any one pod used, which is what a request must cover.
    Busiest,
    /// What all used together, which is what nodes must cover.
    Sum,
}

impl Pods {
    fn combine(self, one: f64, other: f64) -> f64 {
        match self {
            Self::Busiest => one.max(other),
            Self::Sum => one + other,
        }
    }
}

impl Namespace {
    pub(super) fn check(&self) -> Result<(), PrometheusError> {
        let problem = match self.labels.iter().find(|(name, _)| !is_label_name(name)) {
            Some((name, _)) => {
                format!("{name:?} is not a label's name, which has only letters, digits and _")
            }
            None if self.name.is_empty() => "the namespace's name is empty".to_owned(),
            None => return Ok(()),
        };
        Err(PrometheusError::Settings(problem))
    }

    pub(super) fn read(
        &self,
        client: &mut Client,
        history: &History,
        caveats: &mut Vec<Caveat>,
    ) -> Result<Vec<Series>, PrometheusError> {
        Reading::start(self, client, history)?.finish(client, caveats)
    }

    fn wants(&self, workload: &Object) -> bool {
        self.workloads.is_empty() || self.workloads.iter().any(|wanted| workload.is_called(wanted))
    }
}
