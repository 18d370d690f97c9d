//! The flags of `rightsize`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use plimsoll_core::fleet::Verdict;
use plimsoll_core::sizing::Price;
use plimsoll_core::units::{Step, parse_share};
use plimsoll_io::output::write_atomically;

use super::context::{Context, Outcome};
use super::source::ReadingArgs;
use super::values::choice;
use crate::render::FleetForm;
use crate::tasks::{self, RightsizeRequest};

#[derive(Args)]
#[command(after_help = "\
--out saves a CSV table, or JSON if the name ends in .json.

Example:
  plimsoll rightsize examples/synthetic-fleet.csv --price cpu=0.03 --price memory_gib=0.004")]
pub(super) struct RightsizeArgs {
    /// Tables of use over time, such as timestamp,name,cpu,memory_mib, and perhaps of today's requests and limits
    #[arg(required = true, value_name = "FLEET")]
    tables: Vec<PathBuf>,
    /// How long the amounts stay
    #[arg(long, value_name = "DURATION", default_value_t = RightsizeRequest::default().horizon)]
    horizon: Step,
    /// The share of steps in which use may pass a CPU request
    #[arg(long, value_name = "SHARE", default_value_t = RightsizeRequest::default().risk, value_parser = parse_share)]
    risk: f64,
    /// The chance that use passes a memory limit within the horizon
    #[arg(long, value_name = "CHANCE", default_value_t = RightsizeRequest::default().memory_risk, value_parser = parse_share)]
    memory_risk: f64,
    /// The price of one unit for an hour, such as cpu=0.03; repeatable [default: a core costs 1, and so do 8 GiB]
    #[arg(long = "price", value_name = "NAME=PRICE")]
    prices: Vec<Price>,
    /// Read only this column (repeatable)
    #[arg(long = "column", value_name = "NAME")]
    columns: Vec<String>,
    /// Print every workload in this form
    #[arg(long, value_name = "FORM", conflicts_with = "json", value_parser = choice::<FleetForm>())]
    emit: Option<FleetForm>,
    /// Exit with 1 if a workload is in danger or far too large
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    reading: ReadingArgs,
}

impl RightsizeArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { tables, horizon, risk, memory_risk, prices, columns, emit, check, reading } = self;
        let (reading, common) = (reading.into(), context.common.clone());
        let request =
            RightsizeRequest { tables, horizon, risk, memory_risk, prices, columns, reading, common };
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
