//! `profile`: measure a workload under limits.

mod args;
mod progress;

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use args::ProfileArgs;
use clap::Subcommand;
use plimsoll_profile::ProfileError;
use progress::Progress;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::cli::context::{Context, Outcome};
use crate::cli::signals::is_ignored;
use crate::tasks::{self, Control, Event};

const EXAMPLES: &str = "\
Each run is appended to --out as it ends, and the same command resumes. Hooks and servers are split into
words as by a shell, but no shell reads them.

Examples:
  Measure a command's wall time over a range of sizes:
    plimsoll profile --vary cpu=0.25:2 --vary memory=128Mi:2Gi --out runs.csv -- xz -k -f data.tar

  Find how many requests a second one replica carries, and the size that costs least per request:
    plimsoll profile --find-rate rate=10:20000 --target 'p99_ms<=20' --vary cpu=0.25:2:0.25 --out runs.csv \\
        --url http://127.0.0.1:8080/ -- ./server --port 8080

  Find the cheapest size at which a server takes 20,000 requests a second:
    plimsoll profile --vary cpu=0.1:1:0.1 --target 'requests_per_s>=20000' --out runs.csv \\
        --server 'redis-server --bind 127.0.0.1 --port 7000' --ready 'redis-cli -p 7000 ping' \\
        --tool redis-benchmark -- redis-benchmark -p 7000 -t get --csv";

/// A search has another default than `size`, whose flag it shares.
const CONFIDENCE: &str = "The least accepted chance that the typical run meets every target \
    [default: none; at least two runs at the size, and most, must meet them. With --find-rate, the chance that \
    one run at the rate does, and 0.9]";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Measure a command or server under CPU, memory and I/O limits, and search for its size
    #[command(after_help = EXAMPLES, mut_arg("confidence", |flag| flag.help(CONFIDENCE)))]
    Profile(ProfileArgs),
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self::Profile(args) = self;
        let (dry_run, restore) = (args.dry_run, args.restore);
        let request = args.request(context);
        if dry_run {
            return context.show(&context.worded(request.preview()?));
        }
        // Under `nohup`, a long experiment must outlive its terminal.
        let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        let cancel = catch([SIGINT, SIGQUIT, SIGTERM].into_iter().chain(hangup))?.into();
        let control = Control { cancel, ctrl_c: catch([SIGINT, SIGQUIT])?, ..Control::default() };
        if restore {
            return context.show(&context.worded(request.restore(&control).map_err(explain)?));
        }
        let progress = Mutex::new(Progress::new(context));
        let show = |event: Event| progress.lock().unwrap_or_else(PoisonError::into_inner).show(event);
        let profile = tasks::profile(&request, &Control { on_run: Some(&show), ..control });
        drop(progress);
        let profile = context.worded(profile.map_err(explain)?);
        context.show(&profile)?;
        Ok(Outcome::of(profile.sizing.is_none_or(|sizing| sizing.allocation.is_some())))
    }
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
fn explain(error: tasks::Error) -> anyhow::Error {
    match &error {
        tasks::Error::Cancelled => return ProfileError::Interrupted.into(),
        // With standard error closed there is nobody to tell.
        tasks::Error::Profile(cause) => {
            progress::quoted(&cause.excerpt()).for_each(|line| drop(writeln!(io::stderr(), "{line}")));
        }
        _ => {}
    }
    error.into()
}
