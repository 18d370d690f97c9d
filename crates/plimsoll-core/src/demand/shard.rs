//! The pieces of a log that a summary holds.

use serde::{Deserialize, Serialize};

use super::amounts::Micros;
use super::error::{DemandError, MergeError};
use super::reading::Reading;

/// The tables of a log. Each is cut into shards of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShardTable {
    /// A row for each job.
    Jobs,
    /// The Google trace's `task_events`.
    TaskEvents,
    /// Its `task_usage`.
    TaskUsage,
    /// Its `machine_events`.
    MachineEvents,
}

/// One piece of a log.
#[derive(Clone, Debug, PartialEq)]
pub struct Shard {
    /// The table that it is a piece of.
    pub table: ShardTable,
    /// Its file's name, without the folder.
    pub name: String,
    /// Its position among the table's pieces, if known.
    pub number: Option<u32>,
    /// A hash of its rows, which finds a copy under another name. `None` if it has no rows.
    pub fingerprint: Option<String>,
    /// Its first and last submission or event.
    pub times: Option<(Micros, Micros)>,
}

/// The rows of a job log before their repair. A saved summary keeps them, since a later shard can
/// repeat a job or show that an open one is over, and sums cannot be corrected for that.
#[derive(Clone, Debug, PartialEq)]
pub struct JobRows {
    /// The names behind the rows' numbers for users, accounts and partitions.
    pub labels: [Vec<String>; 3],
    /// The same for the lists of an array's tasks.
    pub task_lists: Vec<String>,
    /// The same for files.
    pub files: Vec<String>,
    /// How the reading went, up to the repair.
    pub reading: Reading,
    /// The first and the last submission.
    pub submits: Option<(Micros, Micros)>,
    /// Whether any job has no end.
    pub has_open_jobs: bool,
    /// How many rows there are.
    pub count: u64,
    /// The rows, as their reader packed them.
    pub packed: String,
}

/// Refuses shards that are given twice, or that leave a gap.
pub fn check_shards<'a>(shards: impl Iterator<Item = &'a Shard>) -> Result<(), DemandError> {
    let mut shards: Vec<&Shard> = shards.collect();
    shards.sort_by_key(|shard| (shard.table, shard.number));
    for pair in shards.windows(2).filter(|pair| pair[0].table == pair[1].table) {
        let (earlier, later) = (pair[0].name.clone(), pair[1].name.clone());
        let error = match (pair[0].number, pair[1].number) {
            (Some(a), Some(b)) if a == b => MergeError::SameNumber(earlier, later, a),
            (Some(a), Some(b)) if b - a > 1 => MergeError::Gap { earlier, later, first: a + 1, last: b - 1 },
            (None, Some(_)) => MergeError::Unnumbered { numbered: later, unnumbered: earlier },
            _ => continue,
        };
        return Err(error.into());
    }
    shards.sort_by_key(|shard| (shard.table, &shard.fingerprint));
    let same = |pair: &&[&Shard]| pair[0].fingerprint.is_some() && pair[0].fingerprint == pair[1].fingerprint;
    match shards.windows(2).find(same) {
        Some(pair) => Err(MergeError::SameRows(pair[0].name.clone(), pair[1].name.clone()).into()),
        None => Ok(()),
    }
}
