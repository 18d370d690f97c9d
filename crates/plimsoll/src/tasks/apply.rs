//! Changing a cluster as advised, and changing it back.

use std::path::PathBuf;

use plimsoll_core::fleet::FleetAdvice;
use plimsoll_kube::apply::Applied;
use plimsoll_kube::cluster::Cluster;

use super::gitops::check_is_kubernetes;
use super::{Control, Error, RequestError, Stage};

/// What [`apply`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ApplyRequest {
    /// The kubeconfig of the cluster that was advised. By default, as kubectl finds it.
    pub kubeconfig: Option<PathBuf>,
    /// Its context, if not the current one.
    pub context: Option<String>,
    /// The share by which an amount may fall at once.
    pub max_step_down: f64,
    /// Where to save what [`undo`] needs. It must not exist. By default it is named by the time, in the current folder.
    pub undo_file: PathBuf,
    /// Whether only to ask the API server if it would accept the changes.
    pub dry_run: bool,
}

impl Default for ApplyRequest {
    fn default() -> Self {
        let undo_file =
            jiff::Timestamp::now().strftime("plimsoll-undo-%Y%m%d-%H%M%S.json").to_string().into();
        // A workload that was four times too large gets there in two steps, with time to watch it between them.
        Self { kubeconfig: None, context: None, max_step_down: 0.5, undo_file, dry_run: false }
    }
}

/// What [`undo`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct UndoRequest {
    /// The cluster's kubeconfig. By default, as kubectl finds it.
    pub kubeconfig: Option<PathBuf>,
    /// Its context, if not the current one.
    pub context: Option<String>,
    /// The file that [`apply`] saved.
    pub file: PathBuf,
    /// Whether only to ask the API server if it would accept the changes.
    pub dry_run: bool,
}

/// Makes the changes that [`rightsize`](super::rightsize()) found worth making.
///
/// If it is cancelled, it finishes the workload in hand, and its result lists the others as skipped.
pub fn apply(advice: &FleetAdvice, request: &ApplyRequest, control: &Control<'_>) -> Result<Applied, Error> {
    let ApplyRequest { kubeconfig, context, max_step_down, undo_file, dry_run } = request;
    if !(0.0..=1.0).contains(max_step_down) {
        let (allowed, value) = ("from 0 to 1".to_owned(), max_step_down.to_string());
        return Err(RequestError::Invalid { option: "max_step_down", allowed, value }.into());
    }
    check_is_kubernetes(advice, "apply")?;
    let cluster =
        control.stage(Stage::Applying, || Cluster::connect(kubeconfig.as_deref(), context.as_deref()))?;
    let undo_file = Some(undo_file.as_path()).filter(|_| !dry_run);
    Ok(plimsoll_kube::apply::apply(&cluster, advice, *max_step_down, undo_file, &control.cancel)?)
}

/// Takes back what [`apply`] did, wherever that stopped, except in workloads that someone has changed since.
pub fn undo(request: &UndoRequest, control: &Control<'_>) -> Result<Applied, Error> {
    let UndoRequest { kubeconfig, context, file, dry_run } = request;
    let cluster =
        control.stage(Stage::Applying, || Cluster::connect(kubeconfig.as_deref(), context.as_deref()))?;
    Ok(plimsoll_kube::apply::undo(&cluster, file, *dry_run, &control.cancel)?)
}
