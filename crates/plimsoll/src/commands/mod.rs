//! The commands, a folder for each question.

mod demand;
mod evaluate;
mod forecast;
mod model;
mod plan;
mod profile;
mod prometheus;
#[cfg(feature = "serve")]
mod serve;
mod setup;
mod size;

use anyhow::Result;
use clap::Subcommand;

use crate::context::{Context, Outcome};

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one value per process")]
pub(crate) enum Command {
    #[command(flatten)]
    Profile(profile::Command),
    #[command(flatten)]
    Model(model::Command),
    #[command(flatten)]
    Evaluate(evaluate::Command),
    #[command(flatten)]
    Size(size::Command),
    #[command(flatten)]
    Demand(demand::Command),
    #[command(flatten)]
    Forecast(forecast::Command),
    #[command(flatten)]
    Plan(plan::Command),
    #[cfg(feature = "serve")]
    #[command(flatten)]
    Serve(serve::Command),
    #[command(flatten)]
    Setup(setup::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        match self {
            // These two catch signals themselves, and finish what they are writing.
            Self::Profile(_) => {}
            #[cfg(feature = "serve")]
            Self::Serve(_) => {}
            _ => crate::signals::clean_up_before_ending()?,
        }
        match self {
            Self::Profile(command) => command.run(context),
            Self::Model(command) => command.run(context),
            Self::Evaluate(command) => command.run(context),
            Self::Size(command) => command.run(context),
            Self::Demand(command) => command.run(context),
            Self::Forecast(command) => command.run(context),
            Self::Plan(command) => command.run(context),
            #[cfg(feature = "serve")]
            Self::Serve(command) => command.run(context),
            Self::Setup(command) => command.run(context),
        }
    }
}
