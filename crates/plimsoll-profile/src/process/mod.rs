//! Starting commands, waiting for them and ending them with all their children.

mod tree;

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};
use std::{env, thread};

pub(crate) use tree::{ProcessTree, Processes, Shutdown, kill_all, signal};

use super::error::{DriverError, Result, RunError, cannot, fail};
use super::journal::{Entry, Journal};
use super::output::{Drain, Exit, Output};
use super::template::Invocation;

/// Holds a command back until a line arrives, and then becomes it.
///
/// In that pause its id is written to the journal and to its control group, so it does nothing
/// outside its limits, and never starts if Plimsoll dies first. The command's words are this
/// script's arguments, not its text.
const GATE: &str = r#"read -r _ && exec "$@" </dev/null"#;
const SHELL: &str = "/bin/sh";

/// How often a wait looks up from the command. Its end is timed apart from this.
pub(crate) const TICK: Duration = Duration::from_millis(25);
/// How long `docker` or `virsh` may take to answer.
const CALL_TIMEOUT: Duration = Duration::from_secs(120);

/// A command that has started, and is in the journal until it is ended.
pub(crate) struct Process {
    pub(crate) id: u32,
    pub(crate) tree: ProcessTree,
    entry: Entry,
    started: Instant,
    exits: Receiver<(ExitStatus, Instant)>,
    exit: Option<(ExitStatus, Instant)>,
    streams: [Drain; 2],
}

impl Process {
    pub(crate) fn start(journal: &mut Journal, command: &Invocation, shutdown: Shutdown) -> Result<Self> {
        Self::start_after(journal, command, shutdown, |_| Ok(()))
    }

    /// Starts `command` once `admit` has had its process id.
    pub(crate) fn start_after(
        journal: &mut Journal,
        command: &Invocation,
        shutdown: Shutdown,
        admit: impl FnOnce(u32) -> Result<()>,
    ) -> Result<Self> {
        require_program(command.program())?;
        let marker = journal.unique_name();
        let mut child = Command::new(SHELL)
            .args(["-c", GATE, "plimsoll"])
            .args(&command.words)
            .envs(command.environment.iter().cloned())
            .env(tree::MARKER, &marker)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .map_err(cannot("start", Path::new(SHELL)))?;
        let (id, gate) = (child.id(), child.stdin.take());
        let streams = [Drain::new(child.stdout.take()), Drain::new(child.stderr.take())];
        let (report, exits) = channel();
        thread::spawn(move || child.wait().map(|status| report.send((status, Instant::now()))));
        let tree = ProcessTree::of(id, marker)?;
        let entry = journal.record(Processes(tree.clone(), shutdown))?;
        admit(id)?;
        let started = Instant::now();
        // This fails only if a tiny limit has killed it already, which its exit status will show.
        let _ = gate.map(|mut gate| gate.write_all(b"\n"));
        Ok(Self { id, tree, entry, started, exits, exit: None, streams })
    }

    /// How it ended, if it does within `patience`.
    pub(crate) fn poll(&mut self, timeout: Duration) -> Option<Exit> {
        self.exit = self.exit.or_else(|| self.exits.recv_timeout(timeout).ok());
        self.exit.map(|(status, _)| Exit::Exited(status))
    }

    /// Waits until `timeout` after its start, calling `tick` now and then.
    pub(crate) fn wait(&mut self, timeout: Duration, mut tick: impl FnMut() -> Result<()>) -> Result<Exit> {
        loop {
            if let Some(end) = self.poll(TICK) {
                return Ok(end);
            }
            if self.elapsed() >= timeout {
                return Ok(Exit::TimedOut);
            }
            tick()?;
        }
    }

    /// From its start to its exit, or to now.
    pub(crate) fn elapsed(&self) -> Duration {
        self.exit.map_or_else(Instant::now, |(_, time)| time) - self.started
    }

    /// Ends whatever is left of it, and returns what it printed.
    pub(crate) fn finish(self, journal: &mut Journal) -> Result<Output> {
        journal.undo(self.entry)?;
        Ok(self.output())
    }

    /// Leaves whatever it started running, for good.
    pub(crate) fn disown(&self, journal: &mut Journal) -> Result<()> {
        journal.forget(self.entry)
    }

    /// As [`Self::disown`], for what must outlive Plimsoll itself.
    pub(crate) fn release(self, journal: &mut Journal) -> Result<()> {
        self.disown(journal)?;
        self.streams.into_iter().try_for_each(Drain::keep_open).map_err(cannot("start", Path::new("cat")))
    }

    pub(crate) fn output(&self) -> Output {
        Output { stdout: self.streams[0].bytes(), stderr: self.streams[1].bytes() }
    }
}

/// Runs one of Plimsoll's own requests to `docker` or `virsh` to its end, and returns its answer.
pub(crate) fn call(journal: &mut Journal, mut command: Invocation) -> Result<String> {
    // The answers are parsed, so they must not be translated.
    command.environment.push(("LC_ALL".into(), "C".into()));
    let mut process = Process::start(journal, &command, Shutdown::Await)?;
    let end = process.wait(CALL_TIMEOUT, || Ok(()))?;
    if end != Exit::TimedOut {
        process.disown(journal)?;
    }
    let output = process.output();
    if !end.is_success() {
        fail!(DriverError::Call { command: command.to_string(), end, excerpt: output.excerpt() });
    }
    String::from_utf8(output.stdout).map_err(|cause| DriverError::NotText(command.to_string(), cause).into())
}

/// Fails unless `program` can be started, so that a typing mistake is not recorded as a failed run.
pub(crate) fn require_program(program: &str) -> Result<()> {
    let can_run = |path: &Path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if program.contains('/') {
        if !can_run(Path::new(program)) {
            fail!(RunError::NotExecutable(program.into()));
        }
    } else if env::var_os("PATH")
        .is_some_and(|all| !env::split_paths(&all).any(|folder| can_run(&folder.join(program))))
    {
        fail!(RunError::NoProgram(program.into()));
    }
    Ok(())
}
