//! Showing a result. Nothing here computes one.

mod backtest;
mod buying;
mod demand;
mod drift;
mod evaluation;
mod fit;
mod fleet;
mod forecast;
mod gitops;
mod messages;
mod pack;
mod page;
mod plan;
mod plan_forms;
mod prediction;
#[cfg(unix)]
mod profile;
mod simulate;
mod size;
mod size_forms;
mod summary;
mod usage;
mod users;

use std::any::Any;
use std::io::{self, BufWriter, Write};

use plimsoll_core::Warning;
use serde::Serialize;

#[cfg(feature = "report")]
pub(crate) use buying::show_moment;
pub(crate) use fleet::FleetForm;
#[cfg(feature = "report")]
pub(crate) use fleet::{HEADER as FLEET_HEADER, cells as fleet_cells};
pub(crate) use messages::{Messages, only_warnings, spell};
pub(crate) use pack::placement_table;
#[cfg(feature = "report")]
pub(crate) use page::Block;
pub(crate) use page::{Page, percent, printable, sparkline, sparkline_of_means};
pub(crate) use plan_forms::PlanForm;
#[cfg(feature = "report")]
pub(crate) use simulate::featured;
#[cfg(feature = "report")]
pub(crate) use size::{per, show_size};
pub(crate) use size_forms::{SizeForm, left_out, whole_machine};
#[cfg(feature = "report")]
pub(crate) use usage::{charge_unit, ending, hours_of};

/// A command's result. Its JSON is its serialisation, which must have a `warnings` list.
pub(crate) trait Answer: Serialize + Messages + Any {
    /// Writes it for people: the answer first, then the evidence.
    fn describe(&self, page: &mut Page);
}

/// A fault in the flags that only the command line has, which exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub(crate) String);

/// Whoever was reading standard output has stopped.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub(crate) struct ClosedPipe;

/// Writes to standard output.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ClosedPipe.into()),
        outcome => Ok(outcome?),
    }
}

pub(crate) fn write_json(out: &mut dyn Write, answer: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, answer)?;
    writeln!(out)
}

/// Writes an answer's text to standard error, for when standard output is meant for another tool.
pub(crate) fn explain(answer: &impl Answer) {
    let mut page = Page::default();
    answer.describe(&mut page);
    let _ = write!(io::stderr(), "{page}");
    warn(answer.warnings());
}

/// Writes warnings to standard error.
pub(crate) fn warn(warnings: &[Warning]) {
    const MAX_SHOWN: usize = 20;
    let mut out = io::stderr().lock();
    // With standard error closed there is nobody to tell.
    for warning in warnings.iter().take(MAX_SHOWN) {
        let _ = writeln!(out, "warning: {}", printable(&warning.message));
    }
    if warnings.len() > MAX_SHOWN {
        let _ = writeln!(out, "warning: and {} more, which --json lists", warnings.len() - MAX_SHOWN);
    }
}
