//! Demand from a Prometheus server, or from anything that speaks its HTTP API.
//!
//! A [`Request`] names a server, a [`History`] and a [`Subject`], such as the user's own PromQL.
//! Each step is folded from several evaluations, which gives it a mean and a peak, and nothing
//! after the history's end is read.

mod caveat;
mod client;
mod connection;
mod diagnosis;
mod error;
mod grid;
mod history;
pub mod promql;
mod query;
mod response;
mod secret;
mod steps;

use plimsoll_core::Warning;
use plimsoll_core::series::{Demand, Series};

use caveat::Caveat;
pub use caveat::some_of;
pub use client::{Client, Relay};
pub use connection::{Connection, Login, is_loopback};
pub use diagnosis::no_data;
pub use error::{Limit, PrometheusError, SettingsError};
pub use grid::{Grid, slice_of};
pub use history::History;
pub use query::Query;
pub use secret::Secret;
pub use steps::{Steps, check_size, is_demand};

/// What to read, and from where.
pub struct Request {
    /// The server.
    pub connection: Connection,
    /// The stretch of time.
    pub history: History,
    /// Whose demand.
    pub subject: Box<dyn Subject>,
}

/// Whose demand to read, and the queries that give it.
pub trait Subject {
    /// Finds what is wrong with it without sending anything.
    fn check(&self) -> Result<(), SettingsError> {
        Ok(())
    }

    /// Its series, of which there is at least one.
    fn read(
        &self,
        client: &mut Client,
        history: &History,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Series>, PrometheusError>;
}

impl Request {
    /// A client for the request, unless something is wrong with it. Nothing is sent.
    pub fn client(&self) -> Result<Client, SettingsError> {
        self.history.check()?;
        self.subject.check()?;
        Client::new(&self.connection)
    }

    /// Queries the server. An empty result is an error that says what is missing.
    pub fn read(&self) -> Result<Demand, PrometheusError> {
        let (mut client, mut warnings) = (self.client()?, Vec::new());
        let series = self.subject.read(&mut client, &self.history, &mut warnings)?;
        warnings.extend(client.warnings().chain(Caveat::of_series(&series).into_iter().map(Warning::from)));
        Ok(Demand { series, warnings, ..Demand::default() })
    }
}
