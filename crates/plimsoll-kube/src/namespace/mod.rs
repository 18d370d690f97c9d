//! The CPU and memory demand of the containers in a Kubernetes namespace.

mod caveat;
mod inventory;
mod kills;
mod owners;
mod queries;
mod reading;
mod usage;

use plimsoll_core::Warning;
use plimsoll_core::series::Series;
use plimsoll_io::prometheus::promql::is_label_name;
use plimsoll_io::prometheus::{Client, History, PrometheusError, SettingsError, Subject};

use inventory::Inventory;
use queries::Queries;
use reading::Reader;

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

impl Subject for Namespace {
    fn check(&self) -> Result<(), SettingsError> {
        match self.labels.iter().find(|(name, _)| !is_label_name(name)) {
            Some((name, _)) => Err(SettingsError::LabelName(name.clone())),
            None if self.name.is_empty() => Err(SettingsError::EmptyName("namespace")),
            None => Ok(()),
        }
    }

    fn read(
        &self,
        client: &mut Client,
        history: &History,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Series>, PrometheusError> {
        let queries = Queries::new(self, history);
        let inventory = Inventory::read(client, &queries, history)?;
        Reader { namespace: self, history, queries, inventory }.read(client, warnings)
    }
}
