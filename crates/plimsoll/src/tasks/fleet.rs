//! Where a fleet comes from: tables, Prometheus or a cluster.

use std::path::PathBuf;

use plimsoll_core::demand::Purpose;
use plimsoll_core::fleet::Fleet;
use plimsoll_core::units::Step;
use plimsoll_io::prometheus::Client;
use plimsoll_io::source::{SourceOptions, Subjects};
use plimsoll_kube::FleetQuery;

use super::prometheus::as_url;
use super::{Common, Control, DemandSource, Error, PrometheusSource, Reading, RequestError, Stage};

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
    /// Whether a step's use of CPU in Prometheus is its peak, and not its mean.
    pub(crate) cpu_peaks: bool,
}

impl FleetSource {
    /// Whether it is a cluster's API server.
    pub fn is_cluster(&self) -> bool {
        self.paths.is_empty()
    }

    /// Reads the workloads, their use, and what they are given today.
    pub fn read(&self, common: &Common, control: &Control<'_>) -> Result<Fleet, Error> {
        let of_cluster = [
            ("kubeconfig", self.kubeconfig.is_some()),
            ("context", self.context.is_some()),
            ("prometheus", self.prometheus_address.is_some()),
            ("namespace_selector", self.namespace_selector.is_some()),
        ];
        RequestError::refuse(if self.is_cluster() { &[] } else { &of_cluster }, RequestError::NeedsCluster)?;
        match (&self.paths[..], self.paths.iter().find_map(|path| as_url(path))) {
            ([], _) => self.read_cluster(&self.query()?, control),
            (_, None) => self.read_tables(common, control),
            ([_], Some(url)) => {
                let query = self.query()?;
                let mut client =
                    Client::new(&self.prometheus.connection(url)?).map_err(RequestError::from)?;
                control.stage(Stage::Reading, || query.read(&mut client))
            }
            _ => Err(RequestError::SeveralSources.into()),
        }
    }

    /// What to ask Prometheus, unless some options do not go together.
    fn query(&self) -> Result<FleetQuery, Error> {
        let Self { reading, prometheus, .. } = self;
        let of_tables = [
            ("column", !self.columns.is_empty()),
            ("map", !reading.map.is_empty()),
            ("format", reading.format.is_some()),
        ];
        RequestError::refuse(&of_tables, RequestError::OnlyForTables)?;
        prometheus.check_access()?;
        let scope = prometheus.scope(self.namespaces.iter().chain(&prometheus.namespace).cloned().collect());
        let history = prometheus.stretch(self.step, reading)?;
        scope.check().and(history.check()).map_err(RequestError::from)?;
        Ok(FleetQuery { scope, history, cpu_peaks: self.cpu_peaks })
    }

    #[cfg(feature = "cluster")]
    fn read_cluster(&self, query: &FleetQuery, control: &Control<'_>) -> Result<Fleet, Error> {
        use plimsoll_kube::cluster::{Cluster, FleetError, Route, Service};

        let (address, source) = (self.prometheus_address.as_deref(), &self.prometheus);
        let url = address.and_then(|address| as_url(address.as_ref()));
        let route = match address {
            _ if url.is_some() => Route::Direct,
            Some(service) => Route::Service(Service::parse(service).ok_or(RequestError::PrometheusAddress)?),
            None => Route::Search,
        };
        // A secret goes only to an address that the user gave.
        let of_url = [
            ("prometheus_token_file", source.token_file.is_some()),
            ("prometheus_user", source.user.is_some()),
            ("prometheus_header_file", source.header_file.is_some()),
            ("prometheus_ca_file", source.ca_file.is_some()),
        ];
        RequestError::needs(&of_url, ("prometheus=URL", url.is_some()))?;
        let cluster = Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref())?;
        let connection = source.connection(url.unwrap_or(cluster.server()))?;
        Client::new(&connection).map_err(RequestError::from)?;
        control.stage(Stage::Reading, || {
            let read = cluster.read_fleet(query, self.namespace_selector.as_deref(), &route, &connection);
            read.map_err(|error| match error {
                FleetError::Cluster(error) => Error::from(error),
                FleetError::Usage(error) => error.into(),
            })
        })
    }

    #[cfg(not(feature = "cluster"))]
    fn read_cluster(&self, _: &FleetQuery, _: &Control<'_>) -> Result<Fleet, Error> {
        Err(RequestError::Missing("a table or the URL of Prometheus, since this build cannot read a cluster")
            .into())
    }

    fn read_tables(&self, common: &Common, control: &Control<'_>) -> Result<Fleet, Error> {
        let of_containers = [
            ("namespace", !self.namespaces.is_empty()),
            ("workload", !self.prometheus.workloads.is_empty()),
            ("label", !self.prometheus.labels.is_empty()),
        ];
        RequestError::refuse(&of_containers, RequestError::NotForTables)?;
        let Self { paths, step, columns, reading, prometheus, .. } = self.clone();
        let source = DemandSource { paths, step, columns, reading, prometheus, ..DemandSource::default() };
        let options = SourceOptions { sets_hosts_apart: true, ..source.options(Purpose::LookAhead, common)? };
        let read = source.read(&options, control)?;
        if read.is_log() {
            return Err(RequestError::NotAFleet.into());
        }
        let Subjects { mut hosts, pods } = read.subjects().clone();
        let mut fleet = Fleet { pod_names: pods, ..Fleet::from_table(read.into_demand(source.basis)?)? };
        fleet.workloads.iter_mut().for_each(|workload| workload.host = hosts.remove(&workload.name));
        Ok(fleet)
    }
}
