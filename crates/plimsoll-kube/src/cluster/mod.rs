//! A cluster, through its API server.

mod connection;
mod error;

pub use connection::Cluster;
pub use error::ClusterError;
