//! Reading and changing Kubernetes clusters and their manifests.

#[allow(dead_code, reason = "no test uses it yet")]
pub(crate) mod control_plane;
#[allow(dead_code, reason = "no test uses it yet")]
pub(crate) mod synthetic;
