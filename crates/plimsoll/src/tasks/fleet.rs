//! Where a fleet comes from: tables, Prometheus or a cluster.

use std::path::PathBuf;

use plimsoll_core::demand::Purpose;
use plimsoll_core::fleet::Fleet;
use plimsoll_core::units::Step;
use plimsoll_io::source::SourceOptions;

use super::prometheus::as_url;
use super::{Common, Control, DemandSource, Error, PrometheusSource, Reading, RequestError};

/// A source of many workloads. By default, all of the cluster that kubectl would use.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct FleetSource {
    /// Tables of use, or the URL of a Prometheus that has kube-state-metrics. With neither, a cluster is read.
    pub paths: Vec<PathBuf>,
    /// The cluster's kubeconfig. By default, `$KUBECONFIG`, `~/.kube/config`, or the pod's own account.
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context, if not the current one.
    pub context: Option<String>,
    /// The cluster's Prometheus: a URL, or a service as `NAMESPACE/NAME:PORT`. By default it is looked for.
    pub prometheus_address: Option<String>,
    /// Only these namespaces.
    pub namespaces: Vec<String>,
    /// Only the namespaces that this label selector matches.
    pub namespace_selector: Option<String>,
    /// The length of a step, if not the source's usual one.
    pub step: Option<Step>,
    /// Read only these columns of a table.
    pub columns: Vec<String>,
    /// The time that counts, and the columns' roles.
    pub reading: Reading,
    /// The workloads, labels and history to ask Prometheus for, and how to be let in.
    pub prometheus: PrometheusSource,
}

impl FleetSource {
    /// Whether it is a cluster's API server.
    pub fn is_cluster(&self) -> bool {
        self.paths.is_empty()
    }

    /// Reads the workloads, their use, and what they are given today.
    pub fn read(&self, common: &Common, control: &Control<'_>) -> Result<Fleet, Error> {
        if self.is_cluster() || self.paths.iter().any(|path| as_url(path).is_some()) {
            return Err(RequestError::NotAFleet.into());
        }
        let Self { paths, step, columns, reading, prometheus, .. } = self.clone();
        let source = DemandSource { paths, step, columns, reading, prometheus, ..DemandSource::default() };
        let options = SourceOptions { sets_hosts_apart: true, ..source.options(Purpose::LookAhead, common)? };
        let read = source.read(&options, control)?;
        if read.is_log() {
            return Err(RequestError::NotAFleet.into());
        }
        let mut hosts = read.hosts().clone();
        let mut fleet = Fleet::from_table(read.into_demand(source.basis)?)?;
        fleet.workloads.iter_mut().for_each(|workload| workload.host = hosts.remove(&workload.name));
        Ok(fleet)
    }
}
