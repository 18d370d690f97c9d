//! The flags of `rightsize`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use plimsoll_core::fleet::Verdict;
use plimsoll_io::output::{has_ending, write_atomically};

use super::context::{Context, Outcome};
use super::fleet::FleetArgs;
use super::values::choice;
use crate::render::{FleetForm, Usage};
use crate::tasks::{self, EditRequest, Place};

const REPOSITORY: &str = "Changing a repository";

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
enum Form {
    /// A row for each workload, with plain numbers
    Csv,
    /// A table for a pull request or a wiki
    Markdown,
    /// Patches for the changes that are worth making
    Kubernetes,
}

#[derive(Args)]
#[command(after_help = "\
--out saves a CSV table, or JSON if the name ends in .json.

Examples:
  plimsoll rightsize examples/synthetic-fleet.csv --price cpu=0.03 --price memory_gib=0.004
  plimsoll rightsize --namespace shop --manifests deploy --write")]
#[command(group = clap::ArgGroup::new("edit").multiple(true).conflicts_with("emit"))]
pub(super) struct RightsizeArgs {
    /// Print the advice in this form
    #[arg(long, value_name = "FORM", conflicts_with = "json", value_parser = choice::<Form>())]
    emit: Option<Form>,
    /// Exit with 1 if a workload is in danger or far too large
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    fleet: FleetArgs,
    /// Print the advice as a diff of the manifests, kustomizations and Helm values here (repeatable)
    #[arg(long, value_name = "PATH", group = "edit", help_heading = REPOSITORY)]
    manifests: Vec<PathBuf>,
    /// Where a workload is set, as shop/web=overlays/prod or shop/web/app=values.yaml:web.resources (repeatable)
    #[arg(long = "place", value_name = "WORKLOAD=PLACE", group = "edit", help_heading = REPOSITORY)]
    places: Vec<Place>,
    /// Edit those files in place
    #[arg(long, requires = "edit", help_heading = REPOSITORY)]
    write: bool,
    #[cfg(feature = "cluster")]
    #[command(flatten)]
    change: super::apply::ApplyArgs,
}

impl RightsizeArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { emit, check, fleet, manifests, places, write, .. } = self;
        let request = fleet.request(&context.common);
        #[cfg(feature = "cluster")]
        let apply = match self.change.undo(&request.source, context) {
            Some(outcome) => return outcome,
            None => self.change.request(&request.source, context)?,
        };
        let edit =
            (!manifests.is_empty() || !places.is_empty()).then_some(EditRequest { manifests, places, write });
        let is_yaml = |out: &PathBuf| out.exists() && (has_ending(out, "yaml") || has_ending(out, "yml"));
        if edit.is_some() && context.out.as_ref().is_some_and(is_yaml) {
            bail!(Usage(
                "--out would replace a manifest with a diff; use --write, or name another file".to_owned()
            ));
        }
        let mut advice = context.answer(tasks::rightsize, &request)?;
        match emit {
            Some(Form::Csv) => context.emit(&FleetForm::Csv.write(&advice)?, &advice)?,
            Some(Form::Markdown) => context.emit(&FleetForm::Markdown.write(&advice)?, &advice)?,
            Some(Form::Kubernetes) => {
                let patches = plimsoll_kube::advice_patches(&advice);
                // The advice already names the injected sidecars, in one warning.
                let others = patches.warnings.into_iter().filter(|one| one.code != "injected_container");
                advice.warnings.extend(others);
                advice = context.worded(advice);
                context.emit(&patches.yaml, &advice)?;
            }
            None if let Some(edit) = &edit => {
                let edits =
                    context.worded(context.run(|control| tasks::edit_manifests(&advice, edit, control))?);
                let diff: String = edits.files.iter().map(|file| file.diff.as_str()).collect();
                context.show_beside(&edits, (!write).then_some(diff.as_str()), &advice)?;
            }
            #[cfg(feature = "cluster")]
            None if let Some(apply) = &apply => super::apply::run(apply, &advice, context)?,
            None => drop(context.save_table_and_show(&advice, |path| {
                let table = FleetForm::Csv.write(&advice)?;
                Ok(write_atomically(path, |out| out.write_all(table.as_bytes()))?)
            })?),
        }
        let count = |verdict| advice.workloads.iter().filter(|one| one.verdict == verdict).count();
        match (count(Verdict::Danger), count(Verdict::FarTooLarge)) {
            (dangers, large) if check && dangers + large > 0 => {
                bail!("the check failed: {dangers} in danger, and {large} far too large")
            }
            _ if check && count(Verdict::Unset) == advice.workloads.len() => {
                bail!("there is nothing to check, since the table has no requests or limits")
            }
            _ => Ok(Outcome::Answered),
        }
    }
}
