//! The `plimsoll` command: read the flags, compute one result, and render it.

mod cli;
mod commands;
mod context;
mod overwrite;
mod render;
#[cfg(feature = "report")]
mod report;
mod signals;

use std::io::{self, Write};
use std::process::ExitCode;

use crate::context::{Outcome, Usage};

fn main() -> ExitCode {
    let cli::Cli { options, command } = cli::Cli::read();
    match options.into_context().and_then(|context| command.run(&context)) {
        Ok(Outcome::Answered) => ExitCode::SUCCESS,
        Ok(Outcome::NoSizeIsEnough) => ExitCode::from(3),
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.is::<render::ClosedPipe>() => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {}", render::printable(&format!("{error:#}")));
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}
