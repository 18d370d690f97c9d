//! `profile`: measure a workload under limits.

mod args;
mod progress;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, anyhow};
use args::ProfileArgs;
use clap::Subcommand;
use plimsoll_profile::{Preview, Profile, ProfileError, Restored, Session, restore};
use progress::Progress;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::cli::context::{Context, Outcome};
use crate::cli::signals::is_ignored;
use crate::render::Usage;
use crate::render::warn;

const EXAMPLES: &str = "\
Each run is appended to --out as it ends, and the same command resumes. Hooks and servers are split into
words as by a shell, but no shell reads them.

Examples:
  Measure a command's wall time over a range of sizes:
    plimsoll profile --vary cpu=0.25:2 --vary memory=128Mi:2Gi --out runs.csv -- xz -k -f data.tar

  Find the cheapest size at which a server takes 20,000 requests a second:
    plimsoll profile --vary cpu=0.1:1:0.1 --target 'requests_per_s>=20000' --out runs.csv \\
        --server 'redis-server --bind 127.0.0.1 --port 7000' --ready 'redis-cli -p 7000 ping' \\
        --tool redis-benchmark -- redis-benchmark -p 7000 -t get --csv";

/// A search has another default than `size`, whose flag it shares.
const CONFIDENCE: &str = "The least accepted chance that the typical run meets every target \
    [default: none; at least two runs at the size, and most, must meet them]";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Measure a command or server under CPU, memory and I/O limits, and search for its size
    #[command(after_help = EXAMPLES, mut_arg("confidence", |flag| flag.help(CONFIDENCE)))]
    Profile(ProfileArgs),
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self::Profile(args) = self;
        profile(&args, context).map_err(|error| error.downcast().map_or_else(|other| other, explain))
    }
}

fn profile(args: &ProfileArgs, context: &Context) -> Result<Outcome> {
    if args.restore {
        let path = runs_file(context)?;
        let (_, ctrl_c) = catch_interrupts()?;
        return context.show(&Restored { restored: restore(path, &ctrl_c)?, warnings: Vec::new() });
    }
    let job = args.job()?;
    let experiment = args.experiment(&job, context.common.seed)?;
    let warnings = job.check(&experiment)?;
    if args.dry_run {
        return context.show(&Preview::new(&job, &experiment, warnings));
    }
    let path = runs_file(context)?;
    // A slip is cheapest to mend before the first run. The answer repeats these.
    warn(&warnings);
    let (interrupted, ctrl_c) = catch_interrupts()?;
    let session =
        Session { job: &job, experiment: &experiment, path, interrupted: &interrupted, ctrl_c: &ctrl_c };
    let mut progress = Progress::new(&experiment);
    let findings = session.run(&mut |event| progress.show(event));
    drop(progress);
    let given: Vec<String> = args.question.given.iter().map(|given| given.name.clone()).collect();
    let findings = findings?;
    let profile = Profile::new(&session, &findings, &given, warnings)?;
    profile.require_enforced(&session, &findings)?;
    context.show(&profile)?;
    let has_no_size = profile.sizing.is_some_and(|sizing| sizing.allocation.is_none());
    Ok(if has_no_size { Outcome::NoSizeIsEnough } else { Outcome::Answered })
}

fn runs_file(context: &Context) -> Result<&Path, Usage> {
    context
        .out
        .as_deref()
        .ok_or_else(|| Usage("name the file of runs with --out, such as --out runs.csv".into()))
}

/// A flag for every signal that asks for a stop, and one for those that come from the keyboard.
fn catch_interrupts() -> io::Result<(Arc<AtomicBool>, Arc<AtomicBool>)> {
    // Under `nohup`, a long experiment must outlive its terminal.
    let any = catch([SIGINT, SIGQUIT, SIGTERM].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP)))?;
    Ok((any, catch([SIGINT, SIGQUIT])?))
}

/// A flag that `signals` set in place of killing, so that the session can clean up.
fn catch(signals: impl IntoIterator<Item = i32>) -> io::Result<Arc<AtomicBool>> {
    let caught = Arc::default();
    for signal in signals {
        signal_hook::flag::register(signal, Arc::clone(&caught))?;
    }
    Ok(caught)
}

/// Prints what a failed command wrote, and leaves one line for the error.
fn explain(error: ProfileError) -> anyhow::Error {
    for line in progress::quoted(&error.excerpt()) {
        // With standard error closed there is nobody to tell.
        let _ = writeln!(io::stderr(), "{line}");
    }
    let message = error.to_string();
    if matches!(error, ProfileError::Usage(_)) { Usage(message).into() } else { anyhow!(message) }
}
