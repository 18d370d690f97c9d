//! Which pieces of a log a summary holds, and whether two summaries belong together.

use serde::{Deserialize, Serialize};

use super::amounts::{JobResource, Micros, SECOND};
use super::error::DemandError;
use super::reading::Reading;
use super::settings::{LogFormat, Window};
use super::summary::{Header, Summary};
use crate::Warning;
use crate::units::{Step, has_calendar, show_time};

/// A gap between files is a hole from this many times the longest pause within one, if it is over a day.
const HOLE_PAUSES: i64 = 3;
const DAY: Micros = Step::DAY.seconds() * SECOND;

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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

fn refuse<T>(message: String) -> Result<T, DemandError> {
    Err(DemandError::Unmergeable(message))
}

impl Header {
    fn name(&self) -> &str {
        self.shards.first().map_or("an empty summary", |shard| &shard.name)
    }

    /// The shards whose order matters, because work is carried from one to the next.
    fn ordered(&self) -> impl DoubleEndedIterator<Item = &Shard> {
        self.shards.iter().filter(|shard| matches!(shard.table, ShardTable::Jobs | ShardTable::TaskEvents))
    }

    fn check_settings(&self, other: &Self) -> Result<(), DemandError> {
        let zone = |header: &Self| header.timezone.clone().unwrap_or_else(|| "none".to_owned());
        let memory = |header: &Self| header.scale.unit_name(JobResource::Memory).to_owned();
        let differences = [
            ("format", self.format.to_string(), other.format.to_string()),
            ("step", self.settings.step.to_string(), other.settings.step.to_string()),
            ("time zone", zone(self), zone(other)),
            ("unit of memory", memory(self), memory(other)),
        ];
        match differences.into_iter().find(|(_, ours, theirs)| ours != theirs) {
            Some((setting, ours, theirs)) => refuse(format!(
                "{} and {} were summarised with a different {setting} ({ours} and {theirs}): summarize both in the same way",
                self.name(),
                other.name()
            )),
            None => Ok(()),
        }
    }

    /// Summaries have one window, or in a job log windows that follow each other.
    fn check_window(&self, later: &Self) -> Result<(), DemandError> {
        let (ours, theirs) = (self.settings.window, later.settings.window);
        if ours == theirs
            || (self.format != LogFormat::Google && ours.now.is_some() && ours.now == theirs.from)
        {
            return Ok(());
        }
        let show = |time: Option<i64>| time.map_or_else(|| "none".to_owned(), show_time);
        let show = |Window { from, now }| format!("--from {}, --now {}", show(from), show(now));
        refuse(format!(
            "{} ({}) and {} ({}) have different windows, with a gap or an overlap between them: summarize them again",
            self.name(),
            show(ours),
            later.name(),
            show(theirs)
        ))
    }

    /// Checks that the jobs or events of `later` can follow these, and names two shards that may share jobs.
    fn check_sequence(&self, later: &Self, has_rows: bool) -> Result<Option<[String; 2]>, DemandError> {
        let last = self.ordered().filter_map(|shard| Some((shard.times?.1, &shard.name))).max();
        let first = later.ordered().filter_map(|shard| Some((shard.times?.0, &shard.name))).min();
        let (Some((end, earlier)), Some((start, next))) = (last, first) else { return Ok(None) };
        let (from, until) = (show_time(start / SECOND), show_time(end / SECOND));
        let overlap = format!("{next} begins at {from}, before {earlier} ends at {until}");
        match self.format {
            LogFormat::Swf if has_calendar(start / SECOND) != has_calendar(end / SECOND) => refuse(format!(
                "only one of {earlier} and {next} has calendar times: copy the header, with UnixStartTime, into every shard"
            )),
            _ if start >= end || self.settings.window != later.settings.window => Ok(None),
            LogFormat::Google => refuse(format!("{overlap}: they are not consecutive parts of one trace")),
            LogFormat::Sacct if !has_rows => {
                refuse(format!("{overlap}, so both may hold the same jobs: summarize each again"))
            }
            // These sums do not depend on the order of the rows.
            LogFormat::Sacct | LogFormat::Swf | LogFormat::Jobs => Ok(Some([earlier.clone(), next.clone()])),
        }
    }

    /// Where jobs may be missing between its shards, or counted twice.
    pub(super) fn warnings(&self) -> Vec<Warning> {
        let overlap = self.overlap.iter().map(|[earlier, later]| {
            let message = format!(
                "{earlier} and {later} overlap in time and were summarised apart, so a job that both hold counts twice: \
                 if they share jobs, summarize them again"
            );
            Warning::new("shards_overlap", message)
        });
        overlap.chain(self.holes()).collect()
    }

    /// Gaps between unnumbered files that are far longer than any within them.
    fn holes(&self) -> Vec<Warning> {
        let Some(pause) = self.longest_pause else { return Vec::new() };
        let unnumbered = self.ordered().filter(|shard| shard.number.is_none());
        let mut spans: Vec<_> = unnumbered.filter_map(|shard| Some((shard.times?, &shard.name))).collect();
        spans.sort_unstable();
        let (window, mut reached, mut holes) = (self.settings.window, None, Vec::new());
        for ((first, last), later) in spans {
            if let Some((end, earlier)) = reached
                && first.saturating_sub(end) > pause.saturating_mul(HOLE_PAUSES).max(DAY)
                && first > window.start()
                && end < window.end()
            {
                let message = format!(
                    "no job is submitted between {earlier}, which ends at {}, and {later}, which begins at {}, \
                     so that time counts as idle: if a file is missing, add it",
                    show_time(end / SECOND),
                    show_time(first / SECOND)
                );
                holes.push(Warning::new("gap_between_files", message));
            }
            reached = reached.max(Some((last, later)));
        }
        holes
    }
}

/// Refuses shards that are given twice, or that leave a gap.
pub fn check_shards<'a>(shards: impl Iterator<Item = &'a Shard>) -> Result<(), DemandError> {
    let mut shards: Vec<&Shard> = shards.collect();
    shards.sort_by_key(|shard| (shard.table, shard.number));
    for pair in shards.windows(2).filter(|pair| pair[0].table == pair[1].table) {
        let (earlier, later) = (&pair[0].name, &pair[1].name);
        match (pair[0].number, pair[1].number) {
            (Some(a), Some(b)) if a == b => {
                return refuse(format!(
                    "{earlier} and {later} are both part {a}, a duplicate: give each part once"
                ));
            }
            (Some(a), Some(b)) if b - a > 1 => {
                let missing = if b - a == 2 {
                    format!("part {} is", a + 1)
                } else {
                    format!("parts {} to {} are", a + 1, b - 1)
                };
                return refuse(format!(
                    "{missing} missing between {earlier} and {later}: fill the gap, or leave out one side of it"
                ));
            }
            (None, Some(_)) => {
                return refuse(format!(
                    "{later} has a part number and {earlier} has none: number all or none"
                ));
            }
            _ => {}
        }
    }
    shards.sort_by_key(|shard| (shard.table, &shard.fingerprint));
    let same = |pair: &&[&Shard]| pair[0].fingerprint.is_some() && pair[0].fingerprint == pair[1].fingerprint;
    match shards.windows(2).find(same) {
        Some(pair) => refuse(format!(
            "{} and {} hold the same rows, a duplicate: give each once",
            pair[0].name, pair[1].name
        )),
        None => Ok(()),
    }
}

/// The order in which to append summaries, once it is sure that together they are one unbroken log.
pub fn merge_order(headers: &[Header]) -> Result<Vec<usize>, DemandError> {
    for pair in headers.windows(2) {
        pair[0].check_settings(&pair[1])?;
    }
    check_shards(headers.iter().flat_map(|header| &header.shards))?;
    let mut order: Vec<usize> = (0..headers.len()).collect();
    order.sort_by_key(|&index| {
        let header = &headers[index];
        let first = header.ordered().next();
        (
            first.is_none(),
            header.settings.window.from,
            first.map(|shard| (shard.number, shard.times)),
            header.name(),
        )
    });
    Ok(order)
}

impl Summary {
    /// Adds the summary of what follows this one, or of another table. Means and counts are exact, unless
    /// it then [must be recounted](Self::needs_recount).
    pub fn append(&mut self, later: Self) -> Result<(), DemandError> {
        self.header.check_settings(&later.header)?;
        self.header.check_window(&later.header)?;
        let has_rows = self.job_rows.is_some() && later.job_rows.is_some();
        let overlap = self.header.check_sequence(&later.header, has_rows)?;
        self.job_rows = self.job_rows.take().zip(later.job_rows).map(|(mut ours, theirs)| {
            ours.extend(theirs);
            ours
        });
        self.header.overlap = self.header.overlap.take().or(overlap).or(later.header.overlap);
        self.header.longest_pause = self.header.longest_pause.max(later.header.longest_pause);
        if self.header.settings.window != later.header.settings.window {
            self.hand_over(later.header.settings.window);
        }
        self.books.add(&later.books);
        self.carry.append(later.carry, &self.header.settings, &mut self.books);
        self.reading.add(later.reading);
        if self.capacity.is_empty() {
            self.capacity = later.capacity;
        }
        self.header.shards.extend(later.header.shards);
        self.header.shards.sort_by_key(|shard| shard.table);
        Ok(())
    }

    /// Whether its shards' rows bear on each other: two may hold one job, or one leaves a job open.
    pub fn needs_recount(&self) -> bool {
        let shards = self.job_rows.as_deref().unwrap_or_default();
        let mut spans: Vec<_> = shards.iter().filter_map(|rows| rows.submits).collect();
        spans.sort_unstable();
        spans.windows(2).any(|pair| pair[1].0 <= pair[0].1)
            || (shards.len() > 1 && shards.iter().any(|rows| rows.has_open_jobs))
    }

    /// Takes over the sums of the same shards, counted as one log.
    pub fn replace_sums(&mut self, recounted: Self) {
        (self.books, self.carry) = (recounted.books, recounted.carry);
        (self.reading, self.job_rows) = (recounted.reading, recounted.job_rows);
        self.header.overlap = None;
    }

    /// Ends the open jobs where the next window begins, since that window holds them too.
    fn hand_over(&mut self, next: Window) {
        self.books.close(next.start());
        self.carry.open_jobs.clear();
        self.job_rows = None;
        self.books.tally.goes_on = false;
        self.header.settings.window.now = next.now;
    }
}
