//! What a log or a series says was held, step by step.
//!
//! Readers feed a [`JobSink`], [`TaskSink`] or [`UsageSink`]. All three keep one ledger of exact
//! integer sums and finish as a [`Summary`]. Summaries of consecutive shards [append](Summary::append),
//! and every answer is drawn from one: its [series](Summary::demand), its
//! [overview](Summary::overview) and its [users](Summary::population). Bare series go through
//! [`resample`] instead.

mod amounts;
mod books;
mod capacity;
mod carry;
mod complete;
mod error;
mod extract;
mod habits;
mod histogram;
mod jobs;
mod ledger;
mod names;
mod open_tasks;
mod overview;
mod reading;
mod report;
mod samples;
mod settings;
mod shard;
mod summary;
mod tasks;
#[cfg(test)]
mod tests;
mod totals;
mod track;
mod usage;

pub use amounts::{Amounts, JobResource, LATEST, Micros, Request, SECOND, Scale};
pub use capacity::{Capacity, MachineEvent};
pub use error::DemandError;
pub use extract::{Parts, Query};
pub use habits::{Habits, Population};
pub use jobs::{Job, JobSink, Suspension};
pub use names::{Names, Owner, Owners, TOTAL};
pub use overview::{IdleUser, Lengths, Overview, ResourceOverview};
pub use reading::{Fault, Reading};
pub use report::{DemandReport, SeriesReport, ShardReport, SummaryReport};
pub use samples::{ResampleError, Resampling, Sample, Samples, resample};
pub use settings::{Basis, Detail, Grouping, LogFormat, Purpose, Settings, Window};
pub use shard::{JobRows, Shard, ShardTable, check_shards, merge_order};
pub use summary::{Header, Summary};
pub use tasks::{EventKind, TaskEvent, TaskSink};
pub use usage::{JobUsers, UsageSink};
