//! The one step that repairs a job log: all its rows go in, and the jobs that count come out in order.

use std::io;

use plimsoll_core::demand::{
    Detail, Dialect, Grouping, Job, JobAggregator, JobResource, JobRows, JobSink, LogFormat, Micros, Names,
    Outcome, Owners, Reading, Request, SECOND, Settings, Summary, Suspension,
};
use plimsoll_core::units::show_time;
use rustc_hash::FxHashMap;

use super::outliers::{Months, month_of};
use super::packing::Packer;
use super::record::{Record, Task};
use super::repeats::{Repeats, SharedIds};
use super::set_apart::Runs;
use super::sorter::Sorter;
use super::state::State;
use super::unit_check::max_use;
use crate::FileError;

const HOUR: Micros = 3600 * SECOND;
/// A job is far past its limit once it has had as long again, within these bounds. Schedulers allow minutes.
const GRACE: (Micros, Micros) = (HOUR, 24 * HOUR);
/// Where this many finished jobs passed their limits, so may a running one. One or two are accidents.
const MIN_OVERRUNS: usize = 3;

const REPEAT: &str = "they repeat a job, as overlapping exports do";
const OUTLIER: &str = "they begin over half a year after all the other jobs, as with a mistyped year";
const RUNAWAY: &str = "they have no end long after their time limit, and now end at it";
const NO_END: &str =
    "their state says that they are over but they have no end, and now end when they last ran";
const RESUBMITTED: &str = "they have no end but were submitted again, and now end by then";
const SUSPENDED: &str = "they were suspended, and now hold no CPUs for that long";
const PARTITIONS: &str = "they name several partitions, and now count in the first";
const OVERUSE: &str =
    "they use far more than any job can of what they hold, and their use now counts as unknown";

/// A log's rows so far.
pub(super) struct Repair {
    pub owners: Owners,
    /// The texts of the lists of an array's tasks.
    pub task_lists: Names,
    pub files: Vec<String>,
    sorter: Sorter,
    stats: LogStats,
}

/// What the whole log says about its single rows. Nothing from the window's end on is part of it.
struct LogStats {
    format: LogFormat,
    settings: Settings,
    months: Months,
    /// The last moment of any job but the outliers.
    last_moment: Micros,
    /// The longest times by which finished jobs passed their limits, the shortest first.
    overruns: [Micros; MIN_OVERRUNS],
    /// Each time at which a job with no end was submitted.
    submits_of_open: FxHashMap<(u64, Task), Vec<Micros>>,
    /// Whether it is a table with ids, which the tasks of a job may share.
    may_share_ids: bool,
    shared_ids: SharedIds,
    runs: Runs,
}

impl Repair {
    pub(super) fn new(format: LogFormat, settings: Settings, owners: Owners) -> Self {
        let stats = LogStats {
            format,
            settings,
            months: Months::default(),
            last_moment: Micros::MIN,
            overruns: [0; MIN_OVERRUNS],
            submits_of_open: FxHashMap::default(),
            may_share_ids: false,
            shared_ids: SharedIds::default(),
            runs: Runs::default(),
        };
        Self { owners, task_lists: Names::default(), files: Vec::new(), sorter: Sorter::default(), stats }
    }

    pub(super) fn push(&mut self, record: &Record) -> Result<(), FileError> {
        self.stats.learn(record);
        self.sorter.push(record.encode()).map_err(no_room)
    }

    /// Sums the repaired log, and gives its jobs to `sink` too. `reading` is how the reading went so far.
    pub(super) fn finish(
        self,
        reading: Reading,
        sink: &mut dyn JobSink,
    ) -> Result<(Summary, Owners), FileError> {
        self.sum(reading, sink).map_err(no_room)
    }

    fn sum(mut self, unrepaired: Reading, sink: &mut dyn JobSink) -> io::Result<(Summary, Owners)> {
        self.stats.compare_rows(&mut self.sorter)?;
        self.stats.find_peak(&mut self.sorter)?;
        let LogStats { format, settings, .. } = self.stats;
        let first_outlier = self.stats.months.first_outlier(settings.window).unwrap_or(i64::MAX);
        self.stats.last_moment = self.stats.months.last_moment(first_outlier);
        let mut packer = (settings.detail == Detail::Everything).then(Packer::new).transpose()?;
        let (mut sums, mut reading) = (JobAggregator::new(settings), unrepaired.clone());
        let repeats = Repeats::new(format.dialect, self.task_lists.as_slice(), self.stats.shared_ids);
        let (mut last_submits, mut longest_pause, mut position) = (vec![None; self.files.len()], None, 0);
        let mut latest_run = None;
        let mut take = |record: &Record, is_repeat: bool| {
            let (submit, file) = (record.job.submit, record.origin.file as usize);
            if submit >= settings.window.end() {
                return sums.add(&record.job);
            }
            let place =
                || format!("the job submitted at {} in {}", show_time(submit / SECOND), self.files[file]);
            if month_of(&record.job, settings.window.end()) >= first_outlier {
                return reading.skip(OUTLIER, place);
            }
            longest_pause =
                longest_pause.max(last_submits[file].replace(submit).map(|last: Micros| submit - last));
            if is_repeat {
                return reading.skip(REPEAT, place);
            }
            let mut record = *record;
            // A job that runs again waits from the end of its run before.
            let key = (submit, record.job.id, record.task);
            if let Some((_, end)) = latest_run.replace((key, record.job.end)).filter(|run| run.0 == key)
                && format.dialect == Dialect::Accounting
            {
                record.job.eligible = record.job.eligible.max(end);
            }
            let job = self.stats.repaired(&record, |reason| reading.repair(reason, place));
            position += 1;
            let id = match record.task {
                _ if !record.has_id => position,
                // In a table, only equal ids make one job.
                Task::Index(_) | Task::List(_) if format.dialect == Dialect::Table => position,
                _ => job.id,
            };
            let job = Job { id, ..job };
            sums.add(&job);
            sink.add(&job);
        };
        for_each_job(&mut self.sorter, |rows| {
            if let Some(packer) = &mut packer {
                rows.iter().try_for_each(|row| packer.add(row))?;
            }
            repeats.mark_repeats(rows, &mut take);
            Ok(())
        })?;

        let mut summary = sums.finish(format, &self.owners);
        summary.header.longest_pause = longest_pause;
        summary.reading = reading;
        if let Some(packer) = packer {
            summary.job_rows = Some(vec![JobRows {
                labels: Grouping::ALL.map(|grouping| self.owners.names(grouping).to_vec()),
                task_lists: self.task_lists.as_slice().to_vec(),
                files: self.files,
                reading: unrepaired,
                ..packer.finish()?
            }]);
        }
        Ok((summary, self.owners))
    }
}

impl LogStats {
    fn learn(&mut self, record: &Record) {
        let (job, now) = (&record.job, self.settings.window.end());
        self.months.add(job, now);
        self.runs.learn(job, now);
        if let (Some(start), Some(end), Some(limit)) = (job.start, job.end, job.time_limit) {
            let overrun = end - start - record.suspended - limit;
            if end < now && overrun > self.overruns[0] && !self.overruns.contains(&overrun) {
                self.overruns[0] = overrun;
                self.overruns.sort_unstable();
            }
        }
        self.may_share_ids |= record.has_id && self.format.dialect == Dialect::Table;
        // Slurm gives a requeued job a new submit time, and hides its earlier runs unless asked for them.
        if job.end.is_none() && record.has_id && self.format.dialect == Dialect::Slurm {
            self.submits_of_open.entry((job.id, record.task)).or_default();
        }
    }

    /// Learns what only the rows of one job together can show.
    fn compare_rows(&mut self, sorter: &mut Sorter) -> io::Result<()> {
        if self.submits_of_open.is_empty() && !self.may_share_ids {
            return Ok(());
        }
        for_each_job(sorter, |rows| {
            if rows[0].job.submit >= self.settings.window.end() {
                return Ok(());
            }
            self.shared_ids.add(rows);
            for Record { job, task, .. } in &*rows {
                if let Some(submits) = self.submits_of_open.get_mut(&(job.id, *task)) {
                    submits.push(job.submit);
                }
            }
            Ok(())
        })
    }

    /// Finds the most that was held at once, if a waiting job may ask for more.
    fn find_peak(&mut self, sorter: &mut Sorter) -> io::Result<()> {
        let now = self.settings.window.end();
        if self.runs.need_peak() {
            sorter.for_each(|words| {
                self.runs.follow(&Record::decode(words).job, now);
                Ok(())
            })?;
            self.runs.settle(now);
        }
        Ok(())
    }

    /// The job as it must have been. `note` is told the reason for each change.
    fn repaired(&self, record: &Record, mut note: impl FnMut(&'static str)) -> Job {
        let mut job = record.job;
        if job.end.is_none()
            && let Some((end, reason)) = self.missing_end(record)
        {
            job.end = Some(end);
            note(reason);
        }
        let window = self.settings.window;
        job.set_apart =
            self.runs.set_apart(&job, window.end(), window.now.map_or(self.last_moment, |_| window.end()));
        // Only Slurm always says that it was the time limit.
        let ran = job.start.zip(job.end).map(|(start, end)| end - start);
        if matches!(job.details.outcome, Outcome::Failed | Outcome::Cancelled)
            && self.format.dialect != Dialect::Slurm
            && job.time_limit.is_some_and(|limit| ran >= Some(limit + record.suspended))
        {
            job.details.outcome = Outcome::TimedOut;
        }
        job.suspension = suspension(record, job.end);
        if job.suspension.is_some_and(|pause| pause.since < self.settings.window.end()) {
            job.time_limit = job.time_limit.map(|limit| limit + record.suspended);
            note(SUSPENDED);
        }
        if record.has_partition_list {
            note(PARTITIONS);
        }
        let used = Request::new(JobResource::ALL.map(|resource| {
            let held = job.allocated.get(resource).filter(|&held| held > 0);
            job.used.get(resource).filter(|used| held.is_none_or(|held| used / held < max_use(resource)))
        }));
        if used != job.used && job.end.is_some_and(|end| end < self.settings.window.end()) {
            job.used = used;
            note(OVERUSE);
        }
        job
    }

    /// When a job with no end was over, if it must be.
    fn missing_end(&self, record: &Record) -> Option<(Micros, &'static str)> {
        let Record { job, state, elapsed, suspended, .. } = *record;
        let submits = self.submits_of_open.get(&(job.id, record.task)).map_or(&[][..], Vec::as_slice);
        let again = submits.get(submits.partition_point(|&submit| submit <= job.submit));
        let again = again.map(|&submit| (submit.max(job.start.unwrap_or(submit)), RESUBMITTED));
        let Some(start) = job.start else {
            return if state.has_ended() { Some((job.submit, NO_END)) } else { again };
        };
        let after = |length: Micros| start + suspended + length;
        let is_far_past = |limit: Micros, time: Micros| {
            time - after(limit) > limit.clamp(GRACE.0, GRACE.1).max(2 * self.overruns[0])
        };
        if state.has_ended() {
            // With no end, sacct counts the elapsed time up to the moment of the export.
            let ran = elapsed.filter(|&ran| match job.time_limit {
                Some(limit) => !is_far_past(limit, after(ran)),
                None => after(ran) < self.last_moment,
            });
            let ran = ran.or(job.time_limit.filter(|_| state == State::TimedOut));
            return Some((ran.map_or(start, after), NO_END));
        }
        let window = self.settings.window;
        let present = window.now.map_or(self.last_moment.max(elapsed.map_or(start, after)), |_| window.end());
        let limit = job.time_limit.filter(|&limit| state != State::Suspended && is_far_past(limit, present));
        limit.map(|limit| (after(limit), RUNAWAY)).into_iter().chain(again).min()
    }
}

/// Shows the rows of each job, which have one submission and one id, in the order of submission.
fn for_each_job(
    sorter: &mut Sorter,
    mut take: impl FnMut(&mut [Record]) -> io::Result<()>,
) -> io::Result<()> {
    let mut rows: Vec<Record> = Vec::new();
    sorter.for_each(|words| {
        let record = Record::decode(words);
        if rows
            .first()
            .is_some_and(|first| (first.job.submit, first.job.id) != (record.job.submit, record.job.id))
        {
            take(&mut rows)?;
            rows.clear();
        }
        rows.push(record);
        Ok(())
    })?;
    if rows.is_empty() { Ok(()) } else { take(&mut rows) }
}

/// Logs say for how long a job was suspended, but not when. The middle of its run is the least far off.
fn suspension(record: &Record, end: Option<Micros>) -> Option<Suspension> {
    let (start, ran) = (record.job.start?, record.elapsed.unwrap_or(0));
    if record.state == State::Suspended && record.job.end.is_none() {
        let since = start + ran;
        return end.is_none_or(|end| since < end).then_some(Suspension { since, until: end });
    }
    let length = end.map_or(record.suspended, |end| record.suspended.min(end - start));
    let since = start + end.map_or(ran, |end| end - start - length) / 2;
    (length > 0).then_some(Suspension { since, until: Some(since + length) })
}

fn no_room(error: io::Error) -> FileError {
    let problem = format!(
        "cannot hold a long log's jobs while they are sorted ({error}); set TMPDIR to a folder with room"
    );
    FileError::new(std::env::temp_dir().display(), problem)
}
