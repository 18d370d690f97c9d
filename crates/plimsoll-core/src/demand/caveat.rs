//! The caveats on answers about a log.

use super::amounts::JobResource;
use super::error::show_span;
use crate::Warning;
use crate::units::{readable, show_duration, show_time};

/// A variant's name is its warning's code. Times are in Unix seconds.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat<'a> {
    #[error("{} were skipped because {}", .0.count(), .0.cause())]
    RowsSkipped(Rows<'a>),
    #[error("{} count, but {}", .0.count(), .0.cause())]
    RowsIncomplete(Rows<'a>),
    #[error("{} were repaired because {}", .0.count(), .0.cause())]
    RowsRepaired(Rows<'a>),
    #[error(
        "no job in this log ends before {}, as in an export from that time, so the history starts there: \
         pass ‹from› to start elsewhere", show_time(*.0)
    )]
    HistoryStartsLater(i64),
    #[error(
        "this log holds only finished jobs, and lacks those that still ran at its end, so the history stops at {}: \
         export the running and waiting jobs too or, if there were none, pass ‹now›", show_time(*.0)
    )]
    FinishedJobsOnly(i64),
    #[error(
        "no job runs or waits at ‹now›: if this log holds only finished jobs, its demand is too low from {} on; \
         export the running and waiting jobs too, or leave out ‹now›", show_time(*.0)
    )]
    #[strum(serialize = "finished_jobs_only")]
    NoOpenJobsAtNow(i64),
    #[error(
        "the peaks are upper bounds, because they are sums of the peaks of separate shards or users; \
         the means are exact. Read the log itself, from files, for exact peaks"
    )]
    PeaksAreUpperBounds,
    #[error(
        "nothing happens in the log for the last {} before ‹now›: if it was exported earlier, set ‹now› to that time",
        show_duration(*.0)
    )]
    LogEndsBeforeNow(i64),
    #[error(
        "these parts start in the middle of the trace: tasks that were already running are not seen \
         until their next event, so demand is too low. Start from part 0 to see them"
    )]
    StartsMidTrace,
    #[error(
        "the usage table covers {} and the events {}, so used shares compare different times",
        show_span(*usage, "to"), show_span(*events, "to")
    )]
    UsageCoversOtherTimes { usage: (i64, i64), events: (i64, i64) },
    #[error(
        "jobs hold up to {} cores at once, but the log's header says that the cluster has {}: one of the two is off",
        readable(*peak), readable(*cores)
    )]
    MoreHeldThanExists { peak: f64, cores: f64 },
    #[error(
        "{} was held by jobs whose use is not known, such as running ones: they are taken to use the same share as the others",
        show_shares(.0)
    )]
    UseEstimated(Vec<(JobResource, f64)>),
    #[error(
        "{0} and {1} overlap in time and were summarised apart, so a job that both hold counts twice: \
         if they share jobs, summarize them again"
    )]
    ShardsOverlap(&'a str, &'a str),
    #[error(
        "no job is submitted between {earlier}, which ends at {}, and {later}, which begins at {}, \
         so that time counts as idle: if a file is missing, add it", show_time(*end), show_time(*start)
    )]
    GapBetweenFiles { earlier: &'a str, end: i64, later: &'a str, start: i64 },
    #[error(
        "these shards have no numbers, so a missing one would go unnoticed: summarize each with ‹shard=N›"
    )]
    ShardsUnnumbered,
}

/// The rows of a log that share a fault.
#[derive(Debug)]
pub(super) struct Rows<'a> {
    pub rows: u64,
    pub of: u64,
    pub reason: &'a str,
    pub first: &'a str,
}

impl Rows<'_> {
    fn count(&self) -> String {
        format!("{} of {} rows", readable(self.rows as f64), readable(self.of as f64))
    }

    fn cause(&self) -> String {
        format!("{} (first at {})", self.reason, self.first)
    }
}

fn show_shares(shares: &[(JobResource, f64)]) -> String {
    let show = |(resource, share): &(JobResource, f64)| {
        format!("{}% of the {}", readable(100.0 * share), resource.name())
    };
    shares.iter().map(show).collect::<Vec<_>>().join(" and ")
}

impl From<Caveat<'_>> for Warning {
    fn from(caveat: Caveat<'_>) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}
