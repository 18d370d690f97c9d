//! What answers need to know of a log's format. Each reader describes its own.

use std::fmt;

use serde::{Serialize, Serializer};

use super::amounts::Scale;
use crate::units::Step;

/// A kind of log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogFormat {
    /// Its name in requests, in JSON and in saved summaries, which must never change.
    pub name: &'static str,
    /// What a sentence calls one such log, with the article.
    pub noun: &'static str,
    /// What to do about a log that does not say what its jobs used.
    pub usage_hint: &'static str,
    /// The conventions that its rows follow.
    pub dialect: Dialect,
}

/// What a log's rows and ids stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A row is an event of a task, and amounts are shares of a machine.
    Trace,
    /// A row is a run with an id of its own, and a waiting job has an end too.
    Swf,
    /// A row is a run with an id of its own, and a requeued job is submitted again.
    Slurm,
    /// A row is a finished run with an id of its own, and a requeued job keeps its submit time.
    Accounting,
    /// A row is a job or a task, and tasks may share an id. The user can name its columns and their units.
    Table,
}

impl LogFormat {
    /// Whether its rows are events, and not jobs.
    pub fn is_trace(self) -> bool {
        self.dialect == Dialect::Trace
    }

    /// What the log's numbers count.
    pub fn scale(self) -> Scale {
        if self.is_trace() { Scale::Normalised } else { Scale::Absolute }
    }

    /// The step when none is asked for: the trace measures every five minutes, and batch jobs last hours.
    pub fn usual_step(self) -> Step {
        Step::try_from(300).ok().filter(|_| self.is_trace()).unwrap_or(Step::HOUR)
    }

    #[cfg(test)]
    pub(crate) const fn of(dialect: Dialect) -> Self {
        Self { name: "test", noun: "a test log", usage_hint: "", dialect }
    }
}

impl fmt::Display for LogFormat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.noun.split_once(' ').map_or(self.noun, |(_article, noun)| noun))
    }
}

impl Serialize for LogFormat {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}
