//! The words with which schedulers say how far a job is.

use plimsoll_core::demand::Outcome;

fn first_word(text: &str) -> String {
    text.split(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap_or(text).to_ascii_lowercase()
}

/// Whether a state says that a job is kept from starting.
pub(super) fn is_held(text: &str) -> bool {
    matches!(first_word(text).as_str(), "held" | "h" | "hqw" | "psusp")
}

/// How a job ended, by the same words. PBS's `C` and `F` say only that it did.
pub(super) fn outcome(text: &str) -> Outcome {
    match first_word(text).as_str() {
        "completed" | "complete" | "cd" | "done" | "succeeded" | "success" => Outcome::Completed,
        "failed" | "failure" | "fail" | "error" | "exit" | "crashed" => Outcome::Failed,
        "timeout" | "to" | "timed" | "timedout" | "deadline" | "dl" => Outcome::TimedOut,
        "out" | "oom" | "oomkilled" => Outcome::OutOfMemory,
        "cancelled" | "canceled" | "ca" | "killed" | "aborted" | "deleted" | "removed" => Outcome::Cancelled,
        "node" | "boot" | "nf" | "bf" | "lost" => Outcome::NodeFailed,
        "preempted" | "pr" | "evicted" | "requeued" | "rq" => Outcome::Requeued,
        _ => Outcome::Unknown,
    }
}

/// How far a job is, in the order of its life. Saved summaries hold these numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    /// The log does not say, so the job's times do.
    #[default]
    Unknown = 0,
    Waiting = 1,
    Running = 2,
    Suspended = 3,
    Ended = 4,
    /// Ended by its time limit.
    TimedOut = 5,
}

impl State {
    pub(super) const ALL: [Self; 6] =
        [Self::Unknown, Self::Waiting, Self::Running, Self::Suspended, Self::Ended, Self::TimedOut];

    /// Reads the first word of a state as Slurm, PBS, LSF or Kubernetes writes it: `CANCELLED by 7`, `PD`, `Failed`.
    pub(super) fn of(text: &str) -> Self {
        match first_word(text).as_str() {
            "pending" | "pd" | "pend" | "psusp" | "queued" | "q" | "qw" | "waiting" | "held" | "h"
            | "hqw" => Self::Waiting,
            "running" | "r" | "run" | "completing" | "cg" | "configuring" | "cf" => Self::Running,
            "suspended" | "s" | "ssusp" | "ususp" => Self::Suspended,
            "timeout" | "to" | "timed" | "timedout" => Self::TimedOut,
            "completed" | "complete" | "cd" | "c" | "done" | "finished" | "ended" | "succeeded"
            | "success" | "failed" | "failure" | "fail" | "f" | "error" | "exit" | "exited" | "crashed"
            | "lost" | "cancelled" | "canceled" | "ca" | "killed" | "aborted" | "terminated" | "deleted"
            | "removed" | "preempted" | "pr" | "evicted" | "requeued" | "rq" | "resizing" | "revoked"
            | "rv" | "deadline" | "dl" | "oom" | "oomkilled" | "nf" | "bf" => Self::Ended,
            // NODE_FAIL, BOOT_FAIL and OUT_OF_MEMORY.
            "node" | "boot" | "out" => Self::Ended,
            _ => Self::Unknown,
        }
    }

    pub(super) fn has_ended(self) -> bool {
        self >= Self::Ended
    }

    /// Whether it has started and not ended.
    pub(super) fn is_under_way(self) -> bool {
        matches!(self, Self::Running | Self::Suspended)
    }
}
