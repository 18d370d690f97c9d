//! The containers of Kubernetes namespaces, as Prometheus knows them.
//!
//! One [`Reading`] of their usage gives both the series that are planned and the fleet that is sized.

mod caveat;
mod evidence;
mod fleet;
mod inventory;
mod kills;
mod owners;
mod queries;
mod reading;
mod series;
mod state;
mod usage;

use plimsoll_core::Warning;
use plimsoll_core::fleet::Fleet;
use plimsoll_core::series::Series;
use plimsoll_io::prometheus::promql::is_label_name;
use plimsoll_io::prometheus::{Client, History, PrometheusError, SettingsError, Subject, some_of};

#[cfg(feature = "cluster")]
pub(crate) use self::queries::MEMORY_METRIC;
use self::reading::{Detail, Reading};
use crate::snapshot::{Object, Snapshot};

/// Which containers to read.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// Their namespaces. None means all.
    pub namespaces: Vec<String>,
    /// Their workloads, each as `web` or `deployment/web`. None means all.
    pub workloads: Vec<String>,
    /// Names and values of further labels that every series must have, such as its cluster.
    pub labels: Vec<(String, String)>,
}

impl Scope {
    /// Finds what is wrong with it without sending anything.
    pub fn check(&self) -> Result<(), SettingsError> {
        match self.labels.iter().find(|(name, _)| !is_label_name(name)) {
            Some((name, _)) => Err(SettingsError::LabelName(name.clone())),
            None if self.namespaces.iter().any(String::is_empty) => {
                Err(SettingsError::EmptyName("namespace"))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn wants(&self, workload: &Object) -> bool {
        self.workloads.is_empty() || self.workloads.iter().any(|name| workload.is_called(name))
    }
}

/// A namespace's containers, as series.
#[derive(Debug, Clone)]
pub struct Namespace {
    /// The one namespace, or some of its workloads.
    pub scope: Scope,
    /// How a workload's pods become one series.
    pub pods: Pods,
    /// What is planned from the series, if anything.
    pub sizing: Option<Sizing>,
}

/// What a plan sizes, which decides the evidence that its series carry beside their usage.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sizing {
    /// Each container, which keeps the rules of a fleet's advice.
    Containers {
        /// The seconds for which the amounts stay.
        horizon: i64,
        /// The plan's risk.
        risk: f64,
    },
    /// The nodes, which must hold the pods' requests too.
    Nodes,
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
        self.scope.check()
    }

    fn read(
        &self,
        client: &mut Client,
        history: &History,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Series>, PrometheusError> {
        let is_sized = self.pods == Pods::Busiest && matches!(self.sizing, Some(Sizing::Containers { .. }));
        let detail = Detail { series: Some(self.pods), fleet: is_sized, cpu_peaks: false };
        let mut reading = Reading::read(client, &self.scope, history, detail, None)?;
        let mut all = series::of(&reading, self.pods, self.sizing == Some(Sizing::Nodes));
        warnings.extend(reading.caveats().into_iter().map(Warning::from));
        if let (true, Some(Sizing::Containers { horizon, risk })) = (is_sized, self.sizing) {
            let snapshot = state::read(client, &reading)?;
            let fleet = fleet::assemble(client, &mut reading, snapshot)?;
            series::guard(&mut all, &fleet, horizon, risk);
            warnings.extend(fleet.warnings);
            if all.is_empty() {
                return Err(reading.no_data(client, Some(ReadError::AllDeleted.into())));
            }
        }
        Ok(all)
    }
}

/// Many namespaces' containers, as a fleet.
#[derive(Debug, Clone)]
pub struct FleetQuery {
    /// Which.
    pub scope: Scope,
    /// The stretch of time.
    pub history: History,
    /// Whether a step's use of CPU is its peak, and not its mean.
    pub cpu_peaks: bool,
}

impl FleetQuery {
    /// The fleet, as far as cAdvisor and kube-state-metrics tell it.
    pub fn read(&self, client: &mut Client) -> Result<Fleet, ReadError> {
        self.read_for(client, None)
    }

    /// The same, or else the usage of what an API server has listed.
    pub(crate) fn read_for(&self, client: &mut Client, listed: Option<Snapshot>) -> Result<Fleet, ReadError> {
        let detail = Detail { series: None, fleet: true, cpu_peaks: self.cpu_peaks };
        let mut reading = Reading::read(client, &self.scope, &self.history, detail, listed.as_ref())?;
        let clusters: Vec<String> = reading.clusters().into_iter().filter(|name| !name.is_empty()).collect();
        if clusters.len() > 1 {
            return Err(ReadError::SeveralClusters(clusters));
        }
        let mut snapshot = match listed {
            Some(snapshot) => snapshot,
            None => state::read(client, &reading)?,
        };
        if snapshot.could_not_list("Node", "") {
            snapshot.nodes = state::nodes(client, &reading.queries, self.history.span().end)?;
        }
        let mut fleet = fleet::assemble(client, &mut reading, snapshot)?;
        if fleet.workloads.is_empty() {
            return Err(ReadError::AllDeleted);
        }
        fleet.warnings.extend(reading.caveats().into_iter().map(Warning::from));
        fleet.warnings.extend(client.warnings());
        Ok(fleet)
    }
}

/// Why there is no fleet.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum ReadError {
    #[error(transparent)]
    Prometheus(#[from] PrometheusError),
    #[error("Prometheus holds the clusters {}, whose workloads must not be mixed; pick one with ‹label=cluster=NAME›", some_of(.0))]
    SeveralClusters(Vec<String>),
    #[error("every workload that ran in the history has since been deleted")]
    AllDeleted,
}
