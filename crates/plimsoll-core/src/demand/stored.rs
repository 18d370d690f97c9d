//! Version 1 of a saved summary: every key and type that the file holds.
//!
//! The accumulators derive nothing of their stored form, so renaming one of their fields, or changing its
//! type, fails to compile here and cannot change a file. Never change a key. Give a new one a default.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::aggregates::{Activity, Aggregates, Counters, Extent, Levels};
use super::amounts::{Amounts, Area, Scale};
use super::boundary::{OpenTask, ShardBoundary, TraceJob};
use super::capacity::{Capacity, Size};
use super::format::LogFormat;
use super::header::Header;
use super::histogram::Histogram;
use super::reading::{Fault, Reading};
use super::settings::{Detail, Settings, Window};
use super::shard::{JobRows, Shard, ShardTable};
use super::step_function::{Cell, StepFunction};
use super::summary::Summary;
use super::usage::JobUsers;
use crate::units::Step;

/// Stores each type as a struct of its own, from lines of `key: stored type => field`. Nothing is copied, since
/// a summary can fill much of the memory.
macro_rules! stored {
    ($($live:ident { $($(#[$serde:meta])* $key:ident: $stored:ty => $field:ident,)+ })+) => {$(
        impl Serialize for $live {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                #[derive(Serialize)]
                struct Stored<'a> { $($(#[$serde])* $key: &'a $stored,)+ }
                let Self { $($field,)+ } = self;
                Stored { $($key: $field,)+ }.serialize(out)
            }
        }

        impl<'de> Deserialize<'de> for $live {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                #[derive(Deserialize)]
                struct Stored { $($(#[$serde])* $key: $stored,)+ }
                Stored::deserialize(input).map(|stored| Self { $($field: stored.$key,)+ })
            }
        }
    )+};
}

stored! {
    Window { from: Option<i64> => from, now: Option<i64> => now, }
    Settings { step: Step => step, window: Window => window, detail: Detail => detail, }
    Shard {
        table: ShardTable => table, name: String => name, number: Option<u32> => number,
        fingerprint: Option<String> => fingerprint, times: Option<(i64, i64)> => times,
    }
    JobUsers { users: Vec<String> => users, jobs: Vec<(u64, u32)> => jobs, }
    Fault { rows: u64 => rows, first: String => first, }
    Reading {
        rows: u64 => rows, skipped: BTreeMap<String, Fault> => skipped,
        incomplete: BTreeMap<String, Fault> => incomplete,
        #[serde(default)] repaired: BTreeMap<String, Fault> => repaired,
    }
    Size {
        since: i64 => since, amounts: Amounts => amounts,
        machines: u64 => machines, machines_seen: u64 => machines_seen,
    }
    JobRows {
        labels: [Vec<String>; 3] => labels, task_lists: Vec<String> => task_lists, files: Vec<String> => files,
        reading: Reading => reading, submits: Option<(i64, i64)> => submits,
        has_open_jobs: bool => has_open_jobs, count: u64 => count, packed: String => packed,
    }
    Cell { i: i64 => index, a: Area => area, p: Amounts => peak, e: Amounts => end, }
    StepFunction { step: i64 => step, cells: Vec<Cell> => cells, }
    Histogram { counts: Vec<u64> => counts, sum: i128 => sum, longest: i64 => longest, }
    Activity {
        submissions: u64 => submissions, requests: [(u64, i128); 3] => requests,
        arrivals: BTreeSet<i64> => arrivals, runs: Histogram => runs,
    }
    Counters {
        jobs: u64 => jobs, tasks: u64 => tasks, events: [u64; 9] => events,
        times: Extent => times, arrivals: Extent => arrivals, starts: Extent => starts, usage: Extent => usage,
        goes_on: bool => passes_window, waits: Histogram => waits,
        #[serde(default)] ends: Extent => ends,
        #[serde(default)] core_runs: Histogram => core_runs,
        #[serde(default)] core_stays: Histogram => core_stays,
        #[serde(default)] set_apart: [u64; 3] => set_apart,
    }
    Aggregates {
        total: Levels => total, parts: [BTreeMap<String, Levels>; 3] => parts,
        users: BTreeMap<String, Activity> => users, tally: Counters => counters,
        peaks_are_bounds: bool => peaks_are_bounds,
    }
    OpenTask { user: u32 => user, running: bool => running, since: i64 => since, amounts: Amounts => amounts, }
    TraceJob { user: u32 => user, arrival: Option<i64> => arrival, }
    ShardBoundary {
        users: Vec<String> => users, open_jobs: Vec<OpenTask> => open_jobs,
        #[serde(with = "pairs")] open_tasks: BTreeMap<Key, OpenTask> => open_tasks,
        first_events: Option<Vec<(Key, i64)>> => first_events,
        #[serde(with = "pairs")] seen: BTreeMap<Key, u64> => seen,
        jobs: BTreeMap<u64, TraceJob> => jobs, starts_trace: bool => starts_trace,
    }
}

/// A job's id and a task's index.
type Key = (u64, u32);

/// A [`Header`] as it is saved.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredHeader {
    /// The name of the log's format, which only the readers can look up.
    pub format: String,
    scale: Scale,
    settings: Settings,
    timezone: Option<String>,
    shards: Vec<Shard>,
    longest_pause: Option<i64>,
    overlap: Option<[String; 2]>,
}

impl From<&Header> for StoredHeader {
    fn from(header: &Header) -> Self {
        let Header { format, scale, settings, timezone, shards, longest_pause, overlap } = header.clone();
        Self { format: format.name.to_owned(), scale, settings, timezone, shards, longest_pause, overlap }
    }
}

impl StoredHeader {
    /// The header, given the format that it names.
    pub fn into_header(self, format: LogFormat) -> Header {
        let Self { scale, settings, timezone, shards, longest_pause, overlap, .. } = self;
        Header { format, scale, settings, timezone, shards, longest_pause, overlap }
    }
}

/// A [`Summary`] as it is saved.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredSummary<'a> {
    header: StoredHeader,
    reading: Cow<'a, Reading>,
    capacity: Cow<'a, Capacity>,
    job_rows: Option<Cow<'a, [JobRows]>>,
    books: Cow<'a, Aggregates>,
    carry: Cow<'a, ShardBoundary>,
}

impl<'a> From<&'a Summary> for StoredSummary<'a> {
    fn from(summary: &'a Summary) -> Self {
        Self {
            header: StoredHeader::from(&summary.header),
            reading: Cow::Borrowed(&summary.reading),
            capacity: Cow::Borrowed(&summary.capacity),
            job_rows: summary.job_rows.as_deref().map(Cow::Borrowed),
            books: Cow::Borrowed(&summary.aggregates),
            carry: Cow::Borrowed(&summary.boundary),
        }
    }
}

impl StoredSummary<'_> {
    /// The summary, given the format that its header names.
    pub fn into_summary(self, format: LogFormat) -> Summary {
        Summary {
            header: self.header.into_header(format),
            reading: self.reading.into_owned(),
            capacity: self.capacity.into_owned(),
            job_rows: self.job_rows.map(Cow::into_owned),
            aggregates: self.books.into_owned(),
            boundary: self.carry.into_owned(),
            cropped: false,
        }
    }
}

/// Saves a map as a list of pairs, since the keys of a JSON object must be text.
mod pairs {
    use super::{BTreeMap, Deserialize, Deserializer, Key, Serialize, Serializer};

    pub(super) fn serialize<V: Serialize, S: Serializer>(
        map: &BTreeMap<Key, V>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.collect_seq(map)
    }

    pub(super) fn deserialize<'a, V: Deserialize<'a>, D: Deserializer<'a>>(
        input: D,
    ) -> Result<BTreeMap<Key, V>, D::Error> {
        Ok(Vec::<(Key, V)>::deserialize(input)?.into_iter().collect())
    }
}
