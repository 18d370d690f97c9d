//! Reading and changing Kubernetes clusters and their manifests.

mod advised;
pub(crate) mod control_plane;
mod manifests;
mod overlays;
mod patches;
mod real_gitops;
pub(crate) mod synthetic;
