//! An answer as one HTML page: the sentences of its text, its charts, and then its tables.
//!
//! Nothing here computes a result. `chart`, `timeline` and `thin` know how to draw, `html` knows the page,
//! and each of the other files draws the answers to one question.

mod backtest;
mod chart;
mod demand;
mod evaluation;
mod fit;
mod fleet;
mod forecast;
mod html;
mod inputs;
mod load;
mod outline;
mod pack;
mod plan;
mod prediction;
#[cfg(unix)]
mod profile;
mod simulate;
mod size;
mod thin;
mod timeline;
mod usage;
mod users;

use std::any::Any;
use std::path::Path;

use anyhow::{Context, Result};
#[cfg(feature = "serve")]
pub(crate) use html::script;
pub(crate) use outline::Report;
use plimsoll_core::accounting::UsageReport;
use plimsoll_core::demand::DemandReport;
use plimsoll_core::evaluation::Evaluation;
use plimsoll_core::fleet::FleetAdvice;
use plimsoll_core::forecast::{Backtest, DemandForecast, ThesisBacktest};
use plimsoll_core::model::Predictions;
use plimsoll_core::pack::Packing;
use plimsoll_core::plan::Plan;
use plimsoll_core::queue::Simulation;
use plimsoll_core::sizing::Sizing;
use plimsoll_core::users::UsersReport;
use plimsoll_io::output::write_atomically;

use crate::render::Answer;

/// What can add charts to a report.
pub(crate) trait Draw {
    fn draw(&self, report: &mut Report);
}

/// The answer as something to draw, if it holds all that its charts need. Looking it up here
/// keeps the commands, and a build without reports, from having to know which do.
fn drawable(answer: &dyn Any) -> Option<&dyn Draw> {
    fn of<T: Draw + Any>(answer: &dyn Any) -> Option<&dyn Draw> {
        answer.downcast_ref::<T>().map(|answer| answer as &dyn Draw)
    }
    #[cfg(unix)]
    if let Some(profile) = of::<plimsoll_profile::Profile>(answer) {
        return Some(profile);
    }
    of::<Predictions>(answer)
        .or(of::<Evaluation>(answer))
        .or(of::<Sizing>(answer))
        .or(of::<FleetAdvice>(answer))
        .or(of::<Packing>(answer))
        .or(of::<DemandReport>(answer))
        .or(of::<UsageReport>(answer))
        .or(of::<UsersReport>(answer))
        .or(of::<DemandForecast>(answer))
        .or(of::<Backtest>(answer))
        .or(of::<ThesisBacktest>(answer))
        .or(of::<Plan>(answer))
        .or(of::<Simulation>(answer))
}

/// Writes a page that needs no other file, with the answer's words and its own charts or those of `evidence`.
pub(crate) fn save(path: &Path, answer: &impl Answer, evidence: Option<&dyn Draw>) -> Result<()> {
    let evidence = evidence.or(drawable(answer)).context("this answer has no report; drop --report")?;
    let page = html::page(&Report::new(answer, evidence), answer.warnings(), None)?;
    Ok(write_atomically(path, |out| out.write_all(page.as_bytes()))?)
}

/// A plan's page for a server, which must offer [`script`] at `script_route`.
#[cfg(feature = "serve")]
pub(crate) fn plan_page(plan: &Plan, script_route: &str) -> Result<String> {
    html::page(&Report::new(plan, plan), &plan.warnings, Some(script_route))
}
