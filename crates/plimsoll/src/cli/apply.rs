//! The flags with which `rightsize` changes a cluster.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use plimsoll_core::fleet::FleetAdvice;
use plimsoll_core::units::parse_fraction;
use plimsoll_io::same_file::is_same_file;
use plimsoll_kube::apply::Applied;

use super::context::{Context, Outcome};
use crate::render::{Usage, printable};
use crate::tasks::{self, ApplyRequest, FleetSource, UndoRequest};

const HEADING: &str = "Changing a cluster";

#[derive(Args)]
#[command(group = clap::ArgGroup::new("change").conflicts_with_all(["emit", "edit"]))]
pub(super) struct ApplyArgs {
    /// Make the changes in the cluster, after a dry run and after saving an undo file
    #[arg(long, group = "change", help_heading = HEADING)]
    apply: bool,
    /// Take back what --apply did, except where someone has changed it since
    #[arg(long, value_name = "FILE", group = "change", conflicts_with_all = ["check", "report"], help_heading = HEADING)]
    undo: Option<PathBuf>,
    /// Only ask the API server whether it would accept the changes
    #[arg(long = "dry-run", requires = "change", help_heading = HEADING)]
    only_try: bool,
    /// The share by which an amount may fall at once [default: 50%]
    #[arg(long, value_name = "SHARE", requires = "change", conflicts_with = "undo", value_parser = parse_fraction, help_heading = HEADING)]
    max_step_down: Option<f64>,
    /// The undo file, which must be new [default: plimsoll-undo-TIME.json]
    #[arg(long, value_name = "FILE", requires = "change", conflicts_with = "undo", help_heading = HEADING)]
    undo_file: Option<PathBuf>,
}

impl ApplyArgs {
    /// Runs `--undo`, if that was asked.
    pub(super) fn undo(&self, source: &FleetSource, context: &Context) -> Option<Result<Outcome>> {
        let file = self.undo.clone()?;
        let is_narrowed = !source.namespaces.is_empty()
            || source.namespace_selector.is_some()
            || !source.prometheus.workloads.is_empty();
        if !source.is_cluster() || is_narrowed {
            let problem = "--undo takes back its whole file, so name no fleet, namespace or workload";
            return Some(Err(Usage(problem.to_owned()).into()));
        }
        let (kubeconfig, dry_run) = (source.kubeconfig.clone(), self.only_try);
        let request = UndoRequest { kubeconfig, context: source.context.clone(), file, dry_run };
        Some(context.answer(tasks::undo, &request).and_then(|undone| {
            context.save_and_show(&undone)?;
            check(&undone).map(|()| Outcome::Answered)
        }))
    }

    /// What `--apply` asks, if it was given.
    pub(super) fn request(self, source: &FleetSource, context: &Context) -> Result<Option<ApplyRequest>> {
        if !self.apply {
            return Ok(None);
        }
        if !source.is_cluster() {
            bail!(Usage("--apply changes only the cluster that it reads; drop FLEET, and name Prometheus with --prometheus".to_owned()));
        }
        let default = ApplyRequest::default();
        let undo_file = self.undo_file.unwrap_or(default.undo_file);
        if context.out.iter().chain(&context.report).any(|output| is_same_file(output, &undo_file)) {
            bail!(Usage("--undo-file needs a file of its own".to_owned()));
        }
        Ok(Some(ApplyRequest {
            kubeconfig: source.kubeconfig.clone(),
            context: source.context.clone(),
            max_step_down: self.max_step_down.unwrap_or(default.max_step_down),
            undo_file,
            dry_run: self.only_try,
        }))
    }
}

pub(super) fn run(request: &ApplyRequest, advice: &FleetAdvice, context: &Context) -> Result<()> {
    if !request.dry_run {
        let file = printable(&request.undo_file.display().to_string());
        let _ = writeln!(
            io::stderr(),
            "Applying. If this is interrupted, --undo {file} takes back what was done."
        );
    }
    let applied = context.worded(context.run(|control| tasks::apply(advice, request, control))?);
    context.show_beside(&applied, None, advice)?;
    check(&applied)
}

fn check(applied: &Applied) -> Result<()> {
    if !applied.complete {
        bail!("not every workload could be {}", if applied.undone { "restored" } else { "changed" });
    }
    Ok(())
}
