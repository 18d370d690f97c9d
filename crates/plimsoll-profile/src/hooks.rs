//! The user's commands around the runs.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{env, mem};

use serde::{Deserialize, Serialize};

use super::error::{Result, RunError, cannot, fail};
use super::journal::{Journal, Undo};
use super::output::Exit;
use super::process::{Process, Processes, Shutdown};
use super::template::{Invocation, Template};

/// Commands that run outside the limits. One that fails stops the experiment.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Hooks {
    /// Once, before everything.
    pub setup: Option<Template>,
    /// Before each run, or each start of the server.
    pub before: Option<Template>,
    /// After each run, or each stop of the server.
    pub after: Option<Template>,
    /// Once at the end, whatever happened.
    pub cleanup: Option<Template>,
}

/// Runs the hook of `option`. What it leaves in the background lives until the experiment ends.
pub(crate) fn run(
    journal: &mut Journal,
    option: &'static str,
    command: &Invocation,
    timeout: Duration,
    tick: impl FnMut() -> Result<()>,
) -> Result<()> {
    let mut process = Process::start(journal, command, Shutdown::Terminate)?;
    let end = process.wait(timeout, tick)?;
    if end != Exit::TimedOut {
        if !process.tree.members().is_empty() {
            journal.record(Processes(process.tree.clone(), Shutdown::Last))?;
        }
        process.disown(journal)?;
    }
    require_success(option, end, &process)
}

fn require_success(option: &'static str, end: Exit, process: &Process) -> Result<()> {
    if !end.is_success() {
        fail!(RunError::Hook { option, end }, process.output().excerpt());
    }
    Ok(())
}

/// The clean-up hook, with all that a later start needs to run it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Cleanup {
    command: Invocation,
    folder: String,
    timeout: Duration,
}

impl Cleanup {
    pub(crate) fn new(command: Invocation, timeout: Duration) -> Result<Self> {
        let folder = env::current_dir().map_err(cannot("read", Path::new(".")))?;
        let Some(folder) = folder.to_str().map(str::to_owned) else {
            fail!(RunError::FolderNotUtf8(folder));
        };
        Ok(Self { command, folder, timeout })
    }
}

impl Undo for Cleanup {
    fn kind() -> &'static str {
        "cleanup"
    }

    /// What it leaves running stays: it may well have restarted a service.
    fn perform(&self, journal: &mut Journal) -> Result<()> {
        let mut command = self.command.clone();
        // Its relative paths mean the folder of the start that recorded it.
        let enter = ["sh", "-c", r#"cd "$0" && exec "$@""#, &self.folder].map(String::from);
        command.words.splice(..0, enter);
        let mut process = Process::start(journal, &command, Shutdown::Terminate)?;
        // One Ctrl-C asks for the clean-up, so only a further one ends it.
        let mut was_pressed = journal.ctrl_c.swap(false, Ordering::Relaxed);
        let end = process.wait(self.timeout, || {
            if journal.ctrl_c.swap(false, Ordering::Relaxed) && mem::replace(&mut was_pressed, true) {
                fail!(RunError::CleanupCutShort(self.command.to_string()));
            }
            Ok(())
        });
        let has_exited = matches!(end, Ok(Exit::Exited(_)));
        let outcome = end.and_then(|end| require_success("‹cleanup›", end, &process));
        if has_exited {
            process.release(journal)?;
        } else {
            process.finish(journal)?;
        }
        outcome
    }

    fn done(&self) -> String {
        "ran the ‹cleanup› hook".into()
    }

    /// A broken hook would otherwise block every later start, even one that mends it.
    fn is_retried(&self) -> bool {
        false
    }
}
