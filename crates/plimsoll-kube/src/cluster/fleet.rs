//! A cluster's fleet: its objects from the API server, and their usage from Prometheus.

use std::collections::BTreeSet;
use std::rc::Rc;

use plimsoll_core::fleet::Fleet;
use plimsoll_io::prometheus::{Client, Connection, PrometheusError};

use super::caveat::Caveat;
use super::proxy::{Proxy, Service};
use super::survey::survey;
use super::{Cluster, ClusterError};
use crate::{FleetQuery, ReadError};

/// The most namespaces that a query names. With more it asks for all, to keep its address short.
const MAX_NAMED_NAMESPACES: usize = 30;

/// The way to a cluster's Prometheus.
#[derive(Debug, Clone)]
pub enum Route {
    /// Straight to the connection's URL.
    Direct,
    /// Through the API server to a service.
    Service(Service),
    /// The same, to a service that is looked for.
    Search,
}

/// Why a cluster gives no fleet.
#[derive(Debug, thiserror::Error)]
pub enum FleetError {
    /// Its API server is at fault.
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    /// Its Prometheus is.
    #[error(transparent)]
    Usage(#[from] ReadError),
}

impl From<PrometheusError> for FleetError {
    fn from(error: PrometheusError) -> Self {
        Self::Usage(error.into())
    }
}

impl Cluster {
    /// The fleet in `query`, in the namespaces that also match any label `selector`.
    pub fn read_fleet(
        self,
        query: &FleetQuery,
        selector: Option<&str>,
        route: &Route,
        connection: &Connection,
    ) -> Result<Fleet, FleetError> {
        let mut snapshot = survey(&self, &query.scope, selector)?;
        let mut client = if let Route::Direct = route {
            Client::new(connection).map_err(PrometheusError::from)?
        } else {
            let (proxy, end) = (Proxy::new(Rc::new(self))?, query.history.span().end);
            let service = if let Route::Service(service) = route {
                proxy
                    .fault(service, connection, end)
                    .map_or(Ok(service.clone()), |fault| Err(ClusterError::NoPrometheus(fault)))?
            } else {
                let found = proxy.find(connection, end)?;
                snapshot.warnings.push(Caveat::FoundPrometheus(found.to_string()).into());
                found
            };
            proxy.client(&service, connection)?
        };
        let namespaces: BTreeSet<&String> = snapshot.controllers.keys().map(|one| &one.namespace).collect();
        let mut query = query.clone();
        query.scope.namespaces = namespaces
            .iter()
            .filter(|_| namespaces.len() <= MAX_NAMED_NAMESPACES)
            .map(|name| name.to_string())
            .collect();
        Ok(query.read_for(&mut client, Some(snapshot))?)
    }
}
