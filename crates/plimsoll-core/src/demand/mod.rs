//! What a log or a series says was held, step by step.
//!
//! Readers feed a [`JobAggregator`], [`TaskAggregator`] or [`UsageAggregator`]. All three accumulate exact
//! integer sums and finish as a [`Summary`]. Summaries of consecutive shards [append](Summary::append),
//! and every answer is drawn from one: its [series](Summary::demand), its
//! [overview](Summary::overview) and its [users](Summary::population). Bare series go through
//! [`resample`] instead.

mod accumulator;
mod aggregates;
mod amounts;
mod boundary;
mod capacity;
mod caveat;
mod complete;
mod error;
mod extract;
mod format;
mod header;
mod histogram;
mod job_log;
mod jobs;
mod names;
mod overview;
mod reading;
mod report;
mod samples;
mod settings;
mod shard;
mod step_function;
mod stored;
mod summary;
mod task_table;
mod tasks;
#[cfg(test)]
mod tests;
mod totals;
mod usage;
mod user_stats;

pub use amounts::{Amounts, JobResource, LATEST, Micros, Request, SECOND, Scale};
pub use capacity::{Capacity, MachineEvent};
pub use error::{DemandError, Limited, MergeError};
pub use extract::{Parts, Query};
pub use format::{Dialect, LogFormat};
pub use header::{Header, merge_order};
pub use job_log::JobLog;
pub use jobs::{Job, JobAggregator, JobDetails, JobSink, Outcome, SetApart, Suspension};
pub use names::{Names, Owner, Owners, TOTAL};
pub use overview::{IdleUser, Lengths, Overview, ResourceOverview};
pub use reading::{Fault, Reading};
pub use report::{DemandReport, SeriesReport, ShardReport, SummaryReport};
pub use samples::{ResampleError, Resampling, Sample, SampleList, Samples, resample};
pub use settings::{Basis, Detail, Grouping, Purpose, Settings, Window};
pub use shard::{JobRows, Shard, ShardTable, check_shards};
pub use stored::{StoredHeader, StoredSummary};
pub use summary::Summary;
pub use tasks::{EventKind, TaskAggregator, TaskEvent};
pub use usage::{JobUsers, UsageAggregator};
pub use user_stats::{Population, UserStats};
