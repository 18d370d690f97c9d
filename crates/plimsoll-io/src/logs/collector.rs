//! What the readers of all job logs share: checking rows, counting faults, and passing jobs on for repair.

use plimsoll_core::demand::{
    Amounts, Capacity, Dialect, Job, JobDetails, JobResource, JobSink, LATEST, LogFormat, Micros, Owners,
    Reading, Request, SECOND, Scale, SetApart, Settings, Shard, ShardTable, Summary, check_shards,
};

use super::lines::CUT_OFF;
use super::log_file::{LogFile, RowDigest, hash_of};
use super::record::{Origin, Record, Task};
use super::repair::Repair;
use super::slurm::{self, IdEnding};
use super::state::State;
use super::steps::Steps;
use super::unit_check::UnitCheck;
use crate::FileError;
use crate::error::SourceError;
use crate::table::{Row, TableReader};

pub(super) const STRAY_STEP: &str = "they are steps of a job that is not just above them";

/// Why a row is skipped, or a field of it lost, and where.
pub(super) struct RowError {
    pub reason: &'static str,
    pub place: String,
    /// Where only an option can settle what the file means, no row is at fault and reading stops.
    ambiguity: Option<FileError>,
}

impl RowError {
    pub(super) fn of(reason: &'static str, error: &FileError) -> Self {
        let ambiguity = error.problem.contains("; pass ").then(|| error.clone());
        Self { reason, place: error.to_string(), ambiguity }
    }

    pub(super) fn at(reason: &'static str, place: String) -> Self {
        Self { reason, place, ambiguity: None }
    }
}

/// A job as a reader found it.
struct Entry {
    record: Record,
    /// A hash of its user and its id as written, for the file's fingerprint.
    identity: u64,
    /// How many rows it took.
    rows: u64,
    /// The fields that were lost.
    errors: Vec<RowError>,
}

/// A row's labels as written. `None` is a label that the log does not have at all.
#[derive(Clone, Copy)]
pub(super) struct Labels<'a> {
    pub id: &'a str,
    /// What an id is unique within.
    pub scope: &'a str,
    pub user: &'a str,
    pub account: Option<&'a str>,
    pub partition: Option<&'a str>,
    /// What its owner called it.
    pub name: &'a str,
}

/// What a row says of a job beside its labels and its times.
pub(super) struct Details {
    pub submit: Micros,
    pub eligible: Option<Micros>,
    pub time_limit: Option<f64>,
    pub requested: Request,
    pub allocated: Request,
    pub used: Request,
    /// Without the name, which is a label.
    pub more: JobDetails,
    /// Whether the scheduler says that it cannot start the job as it is.
    pub is_barred: bool,
}

/// Seconds as microseconds, unless no calendar has such a time.
pub(super) fn micros(seconds: f64) -> Option<Micros> {
    Some((seconds * SECOND as f64).round())
        .filter(|micros| micros.abs() < LATEST as f64)
        .map(|micros| micros as Micros)
}

/// A time, unless it is a database's way of writing none: -1, a date from 2100 on or, where the
/// job's other times have a calendar, the first day of 1970.
pub(super) fn real_time(seconds: f64, has_calendar: bool) -> Option<Micros> {
    const YEAR_2100: f64 = 4_102_444_800.0;
    let is_none = seconds == -1.0 || seconds >= YEAR_2100 || (has_calendar && seconds.abs() < 86_400.0);
    micros(seconds).filter(|_| !is_none)
}

/// Cores, bytes or GPUs as quanta.
pub(super) fn quanta(resource: JobResource, amount: f64) -> Option<i64> {
    Scale::Absolute.quantise(resource, amount)
}

/// The times of a job's life, as far as a row gives them.
#[derive(Clone, Copy, Default)]
pub(super) struct Times {
    pub submit: Option<Micros>,
    pub start: Option<Micros>,
    pub end: Option<Micros>,
    pub state: State,
    /// How long it ran, without any suspension.
    pub elapsed: Option<Micros>,
    pub suspended: Option<Micros>,
}

impl Times {
    /// How long it takes from its start to its end, by its lengths.
    pub(super) fn length(self) -> Option<Micros> {
        self.elapsed.map(|elapsed| elapsed + self.suspended.unwrap_or(0))
    }

    /// How long it was suspended: as stated, or else the part of its run that its elapsed time leaves out.
    fn suspension(self) -> Micros {
        /// Less than this is the difference between two clocks.
        const MIN_GAP: Micros = 60 * SECOND;
        let gap = || Some(self.end? - self.start? - self.elapsed?).filter(|&gap| gap >= MIN_GAP);
        self.suspended.or_else(gap).unwrap_or(0).min(LATEST)
    }

    /// The seconds for which a finished job held its CPUs.
    pub(super) fn running_seconds(self) -> Option<f64> {
        Some((self.end? - self.start? - self.suspension()) as f64 / SECOND as f64)
    }

    /// The submission, which a job that started without one, or before it, is taken to have at its start.
    pub(super) fn checked_submit(self) -> Result<Micros, &'static str> {
        let submit = self
            .submit
            .into_iter()
            .chain(self.start)
            .min()
            .ok_or("they have neither a submit nor a start time")?;
        match self.end {
            Some(end) if end < self.start.unwrap_or(submit) => Err("they end before they start"),
            _ => Ok(submit),
        }
    }
}

/// The jobs of a log's files so far.
pub(super) struct Collector {
    /// The cluster's cores and machines, where a header gives them.
    pub size: (i64, u64),
    /// The Unix time at which a log's own seconds begin.
    pub epoch: f64,
    pub timezone: Option<String>,
    /// What memory is counted in, once a row has shown it.
    pub scale: Option<Scale>,
    pub unit_check: UnitCheck,
    format: LogFormat,
    settings: Settings,
    repair: Repair,
    shards: Vec<Shard>,
    earlier_files: Reading,
    reading: Reading,
    digest: RowDigest,
    origin: Origin,
    /// The latest job and its id. It is held back, since its steps follow it.
    latest: (Option<Entry>, String),
    steps: Steps,
    /// The same steps' use of GPUs, in percent of one.
    gpu_steps: Steps,
}

impl Collector {
    pub(super) fn new(format: LogFormat, settings: Settings, owners: Owners) -> Self {
        Self {
            size: (0, 0),
            epoch: 0.0,
            timezone: None,
            scale: None,
            unit_check: UnitCheck::default(),
            format,
            settings,
            repair: Repair::new(format, settings, owners),
            shards: Vec::new(),
            earlier_files: Reading::default(),
            reading: Reading::default(),
            digest: RowDigest::default(),
            origin: Origin::default(),
            latest: (None, String::new()),
            steps: Steps::default(),
            gpu_steps: Steps::default(),
        }
    }

    /// Adds a job's row.
    pub(super) fn add(
        &mut self,
        labels: Labels<'_>,
        times: Times,
        details: Details,
        errors: Vec<RowError>,
    ) -> Result<(), FileError> {
        self.pass_on()?;
        if self.latest.1 != labels.id {
            labels.id.clone_into(&mut self.latest.1);
            self.origin.block += 1;
        }
        // A job that has not started names every partition that would do.
        let list =
            labels.partition.filter(|_| times.start.is_none() || self.format.dialect == Dialect::Slurm);
        let first = list.and_then(|list| list.split_once(',')).map(|(first, _)| first.trim());
        let labels = Labels { partition: first.or(labels.partition), ..labels };
        let owner = self.repair.owners.owner(labels.user, labels.account, labels.partition);
        let (id, task) = self.id_of(labels, details.requested);
        let job = Job {
            owner,
            id,
            submit: details.submit,
            eligible: details.eligible,
            start: times.start,
            end: times.end,
            suspension: None,
            time_limit: details.time_limit.filter(|&limit| limit > 0.0).and_then(micros),
            requested: details.requested,
            allocated: details.allocated,
            used: details.used,
            details: JobDetails { name: self.repair.owners.job_name(labels.name), ..details.more },
            set_apart: (details.is_barred && times.start.is_none()).then_some(SetApart::CouldNeverRun),
        };
        let record = Record {
            job,
            has_id: !labels.id.is_empty(),
            task,
            state: times.state,
            elapsed: times.elapsed.filter(|_| times.end.is_none()),
            suspended: times.suspension(),
            has_partition_list: first.is_some(),
            origin: self.origin,
        };
        self.latest.0 = Some(Entry { record, identity: hash_of(&[labels.user, labels.id]), rows: 1, errors });
        Ok(())
    }

    fn id_of(&mut self, labels: Labels<'_>, requested: Request) -> (u64, Task) {
        let (job, ending) = slurm::split_id(labels.id);
        let id = match job.parse::<u64>() {
            // Neighbouring ids stay neighbours, which keeps a summary small.
            Ok(number) => hash_of(&[labels.scope]).wrapping_add(number),
            // With no id, a job is known by whose it is and what it asks for.
            Err(_) if job.is_empty() => {
                let whose = hash_of(&[
                    labels.scope,
                    labels.user,
                    labels.account.unwrap_or(""),
                    labels.partition.unwrap_or(""),
                ]);
                requested
                    .amounts()
                    .0
                    .into_iter()
                    .fold(whose, |id, amount| id.rotate_left(21) ^ amount.cast_unsigned())
            }
            Err(_) => hash_of(&[labels.scope, job]),
        };
        let task = match ending {
            IdEnding::None => Task::Whole,
            IdEnding::Index(index) => Task::Index(index),
            IdEnding::List(list) => Task::List(self.repair.task_lists.number(list)),
        };
        (id, task)
    }

    /// The latest job, if it has this id.
    pub(super) fn latest(&self, id: &str) -> Option<&Job> {
        self.latest.0.as_ref().filter(|_| self.latest.1 == id).map(|entry| &entry.record.job)
    }

    /// Adds the row of a step of the latest job. Only steps say how much memory a job used.
    pub(super) fn add_step(&mut self, times: Times, memory: Option<i64>, mut errors: Vec<RowError>) {
        if let Some(entry) = &mut self.latest.0 {
            entry.rows += 1;
            entry.errors.append(&mut errors);
            if let Some(memory) = memory {
                self.steps.add(times.start, times.end, memory);
            }
        }
    }

    /// Notes the tasks of a step of the latest job, and its use of GPUs in percent of one.
    pub(super) fn describe_step(&mut self, times: Times, tasks: Option<f64>, gpu_use: Option<f64>) {
        if let Some(entry) = &mut self.latest.0 {
            entry.record.job.details.has_many_tasks |= tasks.is_some_and(|tasks| tasks > 1.0);
            if let Some(percent) = gpu_use {
                self.gpu_steps.add(times.start, times.end, percent as i64);
            }
        }
    }

    /// Leaves out the latest job after all.
    pub(super) fn skip_latest(&mut self, error: RowError) -> Result<(), FileError> {
        self.latest.0 = None;
        self.skip(error)
    }

    /// Leaves out a job's row, and so its steps.
    pub(super) fn skip_job(&mut self, error: RowError) -> Result<(), FileError> {
        self.pass_on()?;
        self.skip(error)
    }

    /// Leaves out a row.
    pub(super) fn skip(&mut self, error: RowError) -> Result<(), FileError> {
        if let Some(ambiguity) = error.ambiguity {
            self.pass_on()?;
            return Err(ambiguity);
        }
        self.reading.rows += 1;
        self.reading.skip(error.reason, || error.place);
        Ok(())
    }

    /// Hands the latest job on for repair.
    fn pass_on(&mut self) -> Result<(), FileError> {
        let Some(Entry { mut record, identity, rows, errors }) = self.latest.0.take() else { return Ok(()) };
        if let Some(ambiguity) = errors.iter().find_map(|error| error.ambiguity.clone()) {
            return Err(ambiguity);
        }
        let (job, now) = (&mut record.job, self.settings.window.end());
        let memory = self.steps.take_peak().max(job.used.get(JobResource::Memory));
        job.used = Request::new([job.used.get(JobResource::Cpu), memory, None]);
        let used_gpus = self.gpu_steps.take_peak().map(|percent| percent as f32 / 100.0);
        job.details.used_gpus = used_gpus.or(job.details.used_gpus);
        // What lies after the window's end must not show even in a warning.
        if job.submit < now {
            self.reading.rows += rows;
            errors.into_iter().for_each(|error| self.reading.keep_in_part(error.reason, || error.place));
            let [start, end] = [job.start, job.end].map(|time| time.unwrap_or(-1));
            let cpu = job.requested.amounts()[JobResource::Cpu];
            self.digest.add(job.submit, &[identity.cast_signed(), start, end, cpu]);
            self.unit_check.add(
                &Job { end: job.end.filter(|&end| end < now), ..*job },
                self.scale,
                self.size.0,
            );
        }
        self.repair.push(&record)
    }

    /// Calls `read` with each row of a table that has the header's width, and skips the others.
    pub(super) fn read_rows(
        &mut self,
        table: &mut TableReader,
        mut read: impl FnMut(&mut Self, Row<'_>) -> Result<(), FileError>,
    ) -> Result<(), FileError> {
        let mut cut_at = None;
        while let Some(row) = table.next_row_or_odd()? {
            cut_at = None;
            match row {
                Ok(row) => {
                    self.origin.export = row.headers_passed();
                    read(self, row)?;
                }
                Err(odd) => {
                    self.skip(RowError::of("they do not have the header's number of fields", &odd))?;
                    cut_at = odd.line.filter(|_| odd.problem.contains("complete or remove"));
                }
            }
        }
        cut_at.map_or(Ok(()), |line| Err(FileError::at(table.file(), line, CUT_OFF)))
    }

    pub(super) fn end_file(&mut self, file: &LogFile) -> Result<(), FileError> {
        self.pass_on()?;
        file.check_readable(&self.reading)?;
        if let Some(problem) = std::mem::take(&mut self.unit_check).problem(self.format.dialect) {
            return Err(FileError::new(file.path.display(), problem));
        }
        self.earlier_files.add(std::mem::take(&mut self.reading));
        self.shards.push(file.shard(ShardTable::Jobs, &std::mem::take(&mut self.digest)));
        self.repair.files.push(file.name());
        self.origin = Origin { file: self.shards.len() as u32, ..Origin::default() };
        Ok(())
    }

    pub(super) fn finish(self, sink: &mut dyn JobSink) -> Result<(Summary, Owners), SourceError> {
        check_shards(self.shards.iter())?;
        let (mut summary, owners) = self.repair.finish(self.earlier_files, sink)?;
        summary.header.shards = self.shards;
        summary.header.timezone = self.timezone;
        summary.header.scale = self.scale.unwrap_or(Scale::Absolute);
        if self.size != (0, 0) {
            summary.capacity = Capacity::constant(Amounts([self.size.0, 0, 0]), self.size.1);
        }
        Ok((summary, owners))
    }
}
