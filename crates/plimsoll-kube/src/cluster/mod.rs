//! A cluster, through its API server.

mod caveat;
mod connection;
mod controllers;
mod error;
mod fleet;
mod heap;
mod listing;
mod objects;
mod placement;
mod proxy;
mod survey;

pub use connection::Cluster;
pub use error::ClusterError;
pub use fleet::{FleetError, Route};
pub use proxy::Service;
