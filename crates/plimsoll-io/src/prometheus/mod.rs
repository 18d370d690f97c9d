//! Demand from a Prometheus server, or from anything that speaks its HTTP API.
//!
//! A [`Request`] names a server, a [`History`] and a [`Subject`]: the user's own PromQL, or a
//! Kubernetes namespace for which the queries are written here. Either way each step is folded from
//! several evaluations, which gives it a mean and a peak, and nothing after the history's end is read.

mod caveat;
mod client;
mod connection;
mod diagnosis;
mod error;
mod grid;
mod history;
mod namespace;
mod promql;
mod query;
mod response;
mod secret;
mod steps;

use plimsoll_core::series::Demand;

use caveat::Caveat;
use client::Client;
pub use connection::{Connection, Login};
pub use error::PrometheusError;
pub use history::History;
pub use namespace::{Namespace, Pods};
pub use query::Query;
pub use secret::Secret;

/// What to read, and from where.
#[derive(Debug, Clone)]
pub struct Request {
    /// The server.
    pub connection: Connection,
    /// The stretch of time.
    pub history: History,
    /// Whose demand.
    pub subject: Subject,
}

/// Whose demand to read.
#[derive(Debug, Clone)]
pub enum Subject {
    /// Every series that these queries return.
    Queries(Vec<Query>),
    /// The containers of a namespace.
    Namespace(Namespace),
}

impl Request {
    /// Finds what is wrong with the request without sending anything.
    pub fn check(&self) -> Result<(), PrometheusError> {
        self.client().map(drop)
    }

    /// Queries the server. An empty result is an error that says what is missing.
    pub fn read(&self) -> Result<Demand, PrometheusError> {
        let mut client = self.client()?;
        let mut caveats = Vec::new();
        let mut series = Vec::new();
        match &self.subject {
            Subject::Queries(queries) => {
                for query in queries {
                    series.extend(query.read(&mut client, &self.history, &mut caveats)?);
                }
            }
            Subject::Namespace(namespace) => {
                series = namespace.read(&mut client, &self.history, &mut caveats)?
            }
        }
        caveats.extend(client.notes().cloned().map(Caveat::Server));
        caveats.extend(client.exposes_secrets.then_some(Caveat::Unencrypted));
        caveats.extend((!client.hidden_labels.is_empty()).then_some(Caveat::SecretInLabels));
        caveats.extend(Caveat::of_series(&series));
        Ok(Demand { series, warnings: caveats.iter().map(Into::into).collect(), ..Demand::default() })
    }

    fn client(&self) -> Result<Client, PrometheusError> {
        self.history.check()?;
        if let Subject::Namespace(namespace) = &self.subject {
            namespace.check()?;
        }
        Client::new(&self.connection)
    }
}
