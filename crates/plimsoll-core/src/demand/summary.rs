//! All that is kept of a log, from which every answer about it is drawn.

use std::collections::BTreeMap;

use super::aggregates::Aggregates;
use super::amounts::{LATEST, Micros, SECOND};
use super::boundary::ShardBoundary;
use super::capacity::Capacity;
use super::error::DemandError;
use super::format::LogFormat;
use super::header::Header;
use super::histogram::Histogram;
use super::reading::Reading;
use super::settings::{Detail, Purpose, Settings, Window, to_micros};
use super::shard::JobRows;
use crate::units::Step;

/// The exact sums of a log, or of consecutive shards of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// What it is of.
    pub header: Header,
    /// How the reading went.
    pub reading: Reading,
    /// What the cluster has.
    pub capacity: Capacity,
    /// A job log's rows, for each shard that was counted apart. `None` unless all shards kept theirs.
    pub job_rows: Option<Vec<JobRows>>,
    pub(super) aggregates: Aggregates,
    pub(super) boundary: ShardBoundary,
    /// Whether the levels were cut to a window that the counts and the users' statistics go beyond.
    pub(super) cropped: bool,
}

/// Looking ahead takes a log to be complete up to the window's end, so that it cannot matter whether later rows exist.
fn reaches_now(window: Window, purpose: Purpose) -> bool {
    purpose == Purpose::LookAhead && window.now.is_some()
}

impl Summary {
    pub(super) fn new(
        format: LogFormat,
        settings: Settings,
        mut aggregates: Aggregates,
        boundary: ShardBoundary,
    ) -> Self {
        if let Detail::Question { purpose, .. } = settings.detail {
            aggregates.counters.passes_window |= reaches_now(settings.window, purpose);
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
            aggregates,
            boundary,
            cropped: false,
        }
    }

    /// A summary of no rows.
    pub fn empty(format: LogFormat, settings: Settings) -> Self {
        Self::new(format, settings, Aggregates::default(), ShardBoundary::default())
    }

    /// Whether a summary that was loaded agrees with itself.
    pub fn is_valid(&self) -> bool {
        let counters = &self.aggregates.counters;
        let extents = [counters.times, counters.arrivals, counters.starts, counters.ends, counters.usage];
        let mut times = extents.into_iter().flat_map(|extent| [extent.first(), extent.last()]).flatten();
        self.header.settings.detail == Detail::Everything
            && times.all(|time| (-LATEST..=3 * LATEST).contains(&time))
            && self.aggregates.is_valid(&self.header.settings)
            && self.boundary.is_valid()
    }

    /// The first and the last submission or task event, in microseconds.
    pub fn arrivals(&self) -> Option<(Micros, Micros)> {
        self.aggregates.counters.arrivals.0
    }

    /// Whether the peaks are only upper bounds, because shards that overlap in time were merged.
    pub fn peaks_are_bounds(&self) -> bool {
        self.aggregates.peaks_are_bounds
    }

    /// How many tasks run or wait at its end.
    pub fn open_tasks(&self) -> usize {
        self.boundary.open_jobs.len() + self.boundary.open_tasks.len()
    }

    /// Refuses a window whose ends do not fall on this summary's steps.
    pub fn check_window(&self, window: Window) -> Result<(), DemandError> {
        let step = self.header.settings.step;
        for (option, time) in [("from", window.from), ("now", window.now)] {
            if time.is_some_and(|time| step.floor(time) != time) {
                return Err(DemandError::OffStep { option, step });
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
        let times = self.aggregates.counters.times;
        let loses_start = window.from != own.from && times.first() < from;
        let loses_end = window.now != own.now && times.last() >= now;
        self.aggregates.crop(from, now);
        self.aggregates.counters.passes_window |= loses_end || reaches_now(window, purpose);
        self.header.settings.window = window;
        self.cropped = loses_start || loses_end;
    }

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
            self.extend_window(later.header.settings.window);
        }
        self.aggregates.add(&later.aggregates);
        self.boundary.append(later.boundary, &self.header.settings, &mut self.aggregates);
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
        (self.aggregates, self.boundary) = (recounted.aggregates, recounted.boundary);
        (self.reading, self.job_rows) = (recounted.reading, recounted.job_rows);
        self.header.overlap = None;
    }

    /// Ends the open jobs where the next window begins, since that window holds them too.
    fn extend_window(&mut self, next: Window) {
        self.aggregates.close(next.start());
        self.boundary.open_jobs.clear();
        self.job_rows = None;
        self.aggregates.counters.passes_window = false;
        self.header.settings.window.now = next.now;
    }

    /// The time over which the levels are known. Before and after a job log's jobs they are known to
    /// be zero, so it is covered in whole steps; a trace of events just stops.
    pub(super) fn observed(&self, step: Step) -> Result<(Micros, Micros), DemandError> {
        let (window, counters) = (self.header.settings.window, &self.aggregates.counters);
        let (first, last) = counters.times.0.ok_or_else(|| self.nothing())?;
        let length = step.seconds() * SECOND;
        let floor = |time: Micros| time - time.rem_euclid(length);
        let is_trace = self.header.format.is_trace();
        let has_open_jobs = !self.boundary.open_jobs.is_empty();
        let end = match window.now {
            Some(_) if counters.passes_window || has_open_jobs => window.end(),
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
        let (window, counters) = (self.header.settings.window, &self.aggregates.counters);
        let log_end = counters.times.last().filter(|_| !counters.passes_window).map(|last| last / SECOND);
        if window == Window::default() {
            DemandError::NoJobs
        } else {
            DemandError::EmptyWindow { window, log_end }
        }
    }

    /// The lengths of each user's runs, with those still running at their present age.
    pub(super) fn runs_by_user(&self, end: Micros) -> BTreeMap<&str, Histogram> {
        let finished =
            self.aggregates.users.iter().map(|(name, activity)| (name.as_str(), activity.runs.clone()));
        let mut runs: BTreeMap<_, _> = finished.collect();
        let mut open = vec![Histogram::default(); self.boundary.users.len()];
        for task in self.boundary.open().filter(|task| task.running && task.since < end) {
            open[task.user as usize].record(end.saturating_sub(task.since));
        }
        for (name, lengths) in self.boundary.users.iter().zip(open).filter(|(_, lengths)| lengths.count() > 0)
        {
            runs.entry(name).or_default().add(&lengths);
        }
        runs
    }
}
