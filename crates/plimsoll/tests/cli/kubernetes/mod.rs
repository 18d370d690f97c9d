//! Reading and changing Kubernetes clusters and their manifests.

mod access;
mod advised;
mod apply;
pub(crate) mod control_plane;
mod manifests;
mod mock_cluster;
mod overlays;
mod patches;
mod prometheus_alone;
mod reading;
mod real_gitops;
mod real_reading;
pub(crate) mod synthetic;
