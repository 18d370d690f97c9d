//! The flags of `pack`.

use anyhow::Result;
use clap::Args;
use plimsoll_core::sizing::Setting;
use plimsoll_io::output::write_atomically;

use super::context::{Context, Outcome};
use super::fleet::FleetArgs;
use super::size::CatalogArgs;
use super::values::choice;
use crate::render::placement_table;
use crate::tasks::{self, Loss, PackRequest};

#[derive(Args)]
#[command(after_help = "\
--out saves each replica's node as a CSV table, or the whole answer if the name ends in .json.
It exits with 3 if a workload fits no node.

Example:
  plimsoll pack examples/synthetic-fleet.csv --node cpu=4,memory=16Gi --price nodes=0.19")]
pub(super) struct PackArgs {
    /// Use nodes of this shape, such as cpu=16,memory=64Gi,gpu=1,pods=110; price one with --price nodes=PRICE
    /// [default: the cluster's own node pools]
    #[arg(long, value_name = "AMOUNTS", value_delimiter = ',')]
    node: Vec<Setting>,
    #[command(flatten)]
    catalog: CatalogArgs,
    /// What each node keeps for itself, such as cpu=0.5,memory=2Gi; a cluster's own nodes have allowed for that
    #[arg(long, value_name = "AMOUNTS", value_delimiter = ',')]
    reserved: Vec<Setting>,
    /// Spread the nodes over this many zones; a cluster's nodes name their own
    #[arg(long, value_name = "N", default_value_t = PackRequest::default().zones)]
    zones: usize,
    /// Go by what the workloads use together, not by their requests; the two risks are then each node's
    #[arg(long)]
    overcommit: bool,
    /// Keep room for this loss
    #[arg(long, value_name = "LOSS", value_parser = choice::<Loss>())]
    spare: Option<Loss>,
    /// What an idle node draws, to state the energy
    #[arg(long, value_name = "WATTS")]
    idle_watts: Option<f64>,
    /// What a node draws with every core busy
    #[arg(long, value_name = "WATTS")]
    full_watts: Option<f64>,
    #[command(flatten)]
    fleet: FleetArgs,
}

impl PackArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { node, catalog, reserved, zones, overcommit, spare, idle_watts, full_watts, fleet } = self;
        let (fleet, catalog) = (fleet.request(&context.common), catalog.into());
        let request =
            PackRequest { fleet, node, catalog, reserved, zones, overcommit, spare, idle_watts, full_watts };
        let packing = context.answer(tasks::pack, &request)?;
        context.save_table_and_show(&packing, |path| {
            let table = placement_table(&packing)?;
            Ok(write_atomically(path, |out| out.write_all(&table))?)
        })?;
        Ok(Outcome::of(packing.unplaced.is_empty()))
    }
}
