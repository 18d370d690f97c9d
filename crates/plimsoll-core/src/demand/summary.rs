//! All that is kept of a log, from which every answer about it is drawn.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::amounts::{LATEST, Micros, SECOND, Scale};
use super::books::Books;
use super::capacity::Capacity;
use super::carry::Carry;
use super::error::DemandError;
use super::histogram::Histogram;
use super::reading::Reading;
use super::settings::{Detail, LogFormat, Purpose, Settings, Window, to_micros};
use super::shard::{JobRows, Shard};
use crate::units::{Step, show_time};

/// What a summary is of. It is enough to put summaries in order without loading them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The kind of log.
    pub format: LogFormat,
    /// What its numbers count.
    pub scale: Scale,
    /// How it was summarised.
    pub settings: Settings,
    /// The zone in which its users live, if the log or a flag names one.
    pub timezone: Option<String>,
    /// The pieces of the log that went into it.
    pub shards: Vec<Shard>,
    /// The longest time between two submissions in any one file of jobs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub longest_pause: Option<Micros>,
    /// The first two shards that overlap in time and were merged, too late to find the jobs in both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) overlap: Option<[String; 2]>,
}

/// The exact sums of a log, or of consecutive shards of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// What it is of.
    pub header: Header,
    /// How the reading went.
    pub reading: Reading,
    /// What the cluster has.
    pub capacity: Capacity,
    /// A job log's rows, for each shard that was counted apart. `None` unless all shards kept theirs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_rows: Option<Vec<JobRows>>,
    pub(super) books: Books,
    pub(super) carry: Carry,
    /// Whether the levels were cut to a window that the counts and the users' habits go beyond.
    #[serde(skip)]
    pub(super) cropped: bool,
}

/// Looking ahead takes a log to be complete up to `--now`, so that it cannot matter whether later rows exist.
fn reaches_now(window: Window, purpose: Purpose) -> bool {
    purpose == Purpose::LookAhead && window.now.is_some()
}

impl Summary {
    pub(super) fn new(format: LogFormat, settings: Settings, mut books: Books, carry: Carry) -> Self {
        if let Detail::Question { purpose, .. } = settings.detail {
            books.tally.goes_on |= reaches_now(settings.window, purpose);
        }
        let header = Header {
            format,
            scale: format.scale(),
            settings,
            timezone: None,
            shards: Vec::new(),
            longest_pause: None,
            overlap: None,
        };
        Self {
            header,
            reading: Reading::default(),
            capacity: Capacity::default(),
            job_rows: None,
            books,
            carry,
            cropped: false,
        }
    }

    /// A summary of no rows.
    pub fn empty(format: LogFormat, settings: Settings) -> Self {
        Self::new(format, settings, Books::default(), Carry::default())
    }

    /// Whether a summary that was loaded agrees with itself.
    pub fn is_sound(&self) -> bool {
        let tally = &self.books.tally;
        let extents = [tally.times, tally.arrivals, tally.starts, tally.ends, tally.usage];
        let mut times = extents.into_iter().flat_map(|extent| [extent.first(), extent.last()]).flatten();
        self.header.settings.detail == Detail::Everything
            && times.all(|time| (-LATEST..=3 * LATEST).contains(&time))
            && self.books.is_sound(&self.header.settings)
            && self.carry.is_sound()
    }

    /// The first and the last submission or task event, in microseconds.
    pub fn arrivals(&self) -> Option<(Micros, Micros)> {
        self.books.tally.arrivals.0
    }

    /// Whether the peaks are only upper bounds, because shards that overlap in time were merged.
    pub fn peaks_are_bounds(&self) -> bool {
        self.books.peaks_are_bounds
    }

    /// How many tasks run or wait at its end.
    pub fn open_tasks(&self) -> usize {
        self.carry.open().count()
    }

    /// Refuses a window whose ends do not fall on this summary's steps.
    pub fn check_window(&self, window: Window) -> Result<(), DemandError> {
        let step = self.header.settings.step;
        for (what, time) in [("--from", window.from), ("--now", window.now)] {
            if time.is_some_and(|time| step.floor(time) != time) {
                return Err(DemandError::OffStep { what, step });
            }
        }
        Ok(())
    }

    /// Narrows a saved summary to a window whose ends fall on its steps.
    pub fn crop(&mut self, window: Window, purpose: Purpose) {
        let own = self.header.settings.window;
        let window =
            Window { from: window.from.max(own.from), now: window.now.into_iter().chain(own.now).min() };
        let (from, now) = (window.from.map(to_micros), window.now.map(to_micros));
        let times = self.books.tally.times;
        let loses_start = window.from != own.from && times.first() < from;
        let loses_end = window.now != own.now && times.last() >= now;
        self.books.crop(from, now);
        self.books.tally.goes_on |= loses_end || reaches_now(window, purpose);
        self.header.settings.window = window;
        self.cropped = loses_start || loses_end;
    }

    /// The time over which the levels are known. Before and after a job log's jobs they are known to
    /// be zero, so it is covered in whole steps; a trace of events just stops.
    pub(super) fn observed(&self, step: Step) -> Result<(Micros, Micros), DemandError> {
        let (window, tally) = (self.header.settings.window, &self.books.tally);
        let (first, last) = tally.times.0.ok_or_else(|| self.nothing())?;
        let length = step.seconds() * SECOND;
        let floor = |time: Micros| time - time.rem_euclid(length);
        let is_trace = self.header.format == LogFormat::Google;
        let has_open_jobs = !self.carry.open_jobs.is_empty();
        let end = match window.now {
            Some(_) if tally.goes_on || has_open_jobs => window.end(),
            _ if is_trace || has_open_jobs => last,
            _ => floor(last.max(first + 1) + length - 1).min(window.end()),
        };
        Ok((window.start().max(if is_trace { first } else { floor(first) }), end))
    }

    /// From the first moment at which anything happened to the last, within the window.
    pub(super) fn span(&self) -> Result<(Micros, Micros), DemandError> {
        let (start, end) = self.observed(Step::try_from(1).unwrap_or(Step::MINUTE))?;
        if start < end { Ok((start, end)) } else { Err(self.nothing()) }
    }

    pub(super) fn nothing(&self) -> DemandError {
        let Window { from, now } = self.header.settings.window;
        let bounds = [
            from.map(|time| format!("from {}", show_time(time))),
            now.map(|time| format!("before {}", show_time(time))),
        ];
        let asked = bounds.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        DemandError::Empty(match self.books.tally.times.0 {
            _ if asked.is_empty() => "in this log: it has no jobs that span any time".to_owned(),
            Some((_, last)) if !self.books.tally.goes_on => {
                format!("{asked}: the log ends at {}; check --from", show_time(last / SECOND))
            }
            _ => format!("{asked}: check --from and --now against the log's own times"),
        })
    }

    /// The lengths of each user's runs, with those still running at their present age.
    pub(super) fn runs_by_user(&self, end: Micros) -> BTreeMap<&str, Histogram> {
        let finished = self.books.users.iter().map(|(name, activity)| (name.as_str(), activity.runs.clone()));
        let mut runs: BTreeMap<_, _> = finished.collect();
        let mut open = vec![Histogram::default(); self.carry.users.len()];
        for task in self.carry.open().filter(|task| task.running && task.since < end) {
            open[task.user as usize].record(end.saturating_sub(task.since));
        }
        for (name, lengths) in self.carry.users.iter().zip(open).filter(|(_, lengths)| lengths.count() > 0) {
            runs.entry(name).or_default().add(&lengths);
        }
        runs
    }
}
