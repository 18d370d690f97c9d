//! The flags of `rightsize`.

use anyhow::{Result, bail};
use clap::Args;
use plimsoll_core::fleet::Verdict;
use plimsoll_io::output::write_atomically;

use super::context::{Context, Outcome};
use super::fleet::FleetArgs;
use super::values::choice;
use crate::render::FleetForm;
use crate::tasks;

#[derive(Args)]
#[command(after_help = "\
--out saves a CSV table, or JSON if the name ends in .json.

Example:
  plimsoll rightsize examples/synthetic-fleet.csv --price cpu=0.03 --price memory_gib=0.004")]
pub(super) struct RightsizeArgs {
    /// Print every workload in this form
    #[arg(long, value_name = "FORM", conflicts_with = "json", value_parser = choice::<FleetForm>())]
    emit: Option<FleetForm>,
    /// Exit with 1 if a workload is in danger or far too large
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    fleet: FleetArgs,
}

impl RightsizeArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { emit, check, fleet } = self;
        let request = fleet.request(&context.common);
        let advice = context.answer(tasks::rightsize, &request)?;
        match emit {
            Some(form) => context.emit(&form.write(&advice)?, &advice)?,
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
