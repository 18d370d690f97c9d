//! Writing advice into a repository's manifests.

use std::path::PathBuf;

use plimsoll_core::fleet::FleetAdvice;
use plimsoll_kube::manifests::{self, Edits, Place};

use super::{Control, Error, RequestError, Stage};

/// What [`edit_manifests`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EditRequest {
    /// Files and folders of manifests, kustomizations and Helm values. Nothing outside them or `places` is edited.
    pub manifests: Vec<PathBuf>,
    /// Where workloads are set that cannot be found for certain.
    pub places: Vec<Place>,
    /// Whether to replace the files. Otherwise the result only has their diffs.
    pub write: bool,
}

/// Puts the changes that [`rightsize`](super::rightsize()) found worth making into the files that deploy them.
pub fn edit_manifests(
    advice: &FleetAdvice,
    request: &EditRequest,
    control: &Control<'_>,
) -> Result<Edits, Error> {
    if request.manifests.is_empty() && request.places.is_empty() {
        return Err(RequestError::Missing("‹manifests›").into());
    }
    check_is_kubernetes(advice, "manifests")?;
    let mut edits =
        control.stage(Stage::Editing, || manifests::edit(advice, &request.manifests, &request.places))?;
    if request.write {
        edits.write()?;
    }
    Ok(edits)
}

/// Refuses a table's advice, which knows nothing of templates and autoscalers.
pub(super) fn check_is_kubernetes(advice: &FleetAdvice, option: &'static str) -> Result<(), RequestError> {
    let is_table = advice.controllers.is_empty() && !advice.workloads.is_empty();
    if is_table { Err(RequestError::NeedsKubernetes(option)) } else { Ok(()) }
}
