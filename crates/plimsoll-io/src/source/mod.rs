//! A SOURCE of demand: files of any format, recognised from their content.

pub mod export;
mod files;
mod options;
mod series;
mod wide;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use plimsoll_core::Warning;
use plimsoll_core::demand::{
    Basis, DemandReport, Detail, Grouping, JobLog, JobSink, Owners, Parts, Purpose, Query, Settings,
    ShardTable, Summary, Window, resample,
};
use plimsoll_core::series::Demand;
use plimsoll_core::units::{Step, canonical_name, show_time};
use plimsoll_core::users::{ClusterSettings, UsersReport, cluster_users};

pub use self::options::{Division, Format, SourceOptions};
pub use self::series::Subjects;
use crate::FileError;
pub use crate::error::{OptionsError, SourceError};
use crate::logs::{self, LogFile, LogOptions, google, summary_file};

/// A source that has been read.
pub struct Source {
    content: Content,
    /// The resources that are wanted; empty for all.
    resources: Vec<String>,
    subjects: Subjects,
    /// The weeks or months into which its steps are gathered, if any.
    periods: Option<Periods>,
}

struct Periods {
    step: Step,
    zone: TimeZone,
    purpose: Purpose,
}

enum Content {
    Series(Demand),
    Log(Box<Log>),
}

/// A log's sums, and the question that they were kept for.
struct Log {
    summary: Summary,
    step: Step,
    purpose: Purpose,
    parts: LogParts,
    zone: Option<TimeZone>,
    warnings: Vec<Warning>,
}

enum LogParts {
    None,
    By(Grouping),
    /// Each user's cluster, where the users' sums must be added.
    Clusters(BTreeMap<String, String>),
    /// The log read again with clusters for users.
    Reread(Box<Summary>),
}

/// A variant's name is its warning's code.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum LogCaveat {
    #[error(
        "a summary counts users, jobs and lengths over its whole span only, so there is no overview for ‹from› or ‹now›"
    )]
    NoOverview,
    #[error("‹now› is inside a step of {step}, so the history stops at that step's start, {}", show_time(*start))]
    #[strum(serialize = "now_inside_a_step")]
    NowInsideAStep { step: Step, start: i64 },
}

impl From<LogCaveat> for Warning {
    fn from(caveat: LogCaveat) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}

impl From<Demand> for Source {
    fn from(demand: Demand) -> Self {
        Self {
            content: Content::Series(demand),
            resources: Vec::new(),
            subjects: Subjects::default(),
            periods: None,
        }
    }
}

impl Source {
    /// Reads files and folders of one format as one source.
    pub fn read(paths: &[PathBuf], options: &SourceOptions) -> Result<Self, SourceError> {
        if options.step.is_some_and(Step::follows_calendar) {
            return Ok(
                Self::read(paths, &SourceOptions { step: None, ..options.clone() })?.by_calendar(options)
            );
        }
        let (format, files) = open(paths, options)?;
        if format == Format::Series {
            let (mut samples, subjects, warnings) = series::read(files, options)?;
            if options.sum {
                wide::columns_as_parts(&mut samples)?;
            }
            let mut demand = resample(samples, options.resampling()).map_err(|error| {
                let names: Vec<_> = paths.iter().take(3).map(|path| path.display().to_string()).collect();
                FileError::new(names.join(", "), error.to_string())
            })?;
            demand.warnings.splice(..0, warnings);
            return Ok(Self { subjects, ..demand.into() });
        }
        let can_reread = files.iter().all(LogFile::is_regular);
        let mut log = Log::read(format, files, options, can_reread)?;
        if let Some(Division::Cluster(settings)) = options.by {
            let users = match options.clusters_before {
                Some(now) if can_reread && format != Format::Summary => {
                    let earlier = SourceOptions {
                        window: Window { now: Some(now), ..options.window },
                        ..options.clone()
                    };
                    Log::read(format, files::list(paths)?, &earlier, can_reread)?.users(&settings)?
                }
                Some(_) => return Err(OptionsError::EarlierClusters.into()),
                None => log.users(&settings)?,
            };
            log.parts = match format {
                Format::Log(reader) if can_reread => {
                    let detail = Detail::Question {
                        by: Some(Grouping::User),
                        basis: options.basis,
                        purpose: options.purpose,
                    };
                    let settings = Settings { detail, ..log.summary.header.settings };
                    let again = LogOptions { aliases: users.memberships(), ..log_options(settings, options) };
                    LogParts::Reread(Box::new(reader.read(files::list(paths)?, &again)?))
                }
                _ => LogParts::Clusters(users.memberships()),
            };
            log.warnings.extend(users.warnings);
        }
        Ok(Self {
            content: Content::Log(Box::new(log)),
            resources: Vec::new(),
            subjects: Subjects::default(),
            periods: None,
        })
    }

    /// The same source in calendar weeks or months, if that is the step of `options`.
    pub fn by_calendar(self, options: &SourceOptions) -> Self {
        let periods = |step| Periods { step, zone: options.tables.zone().clone(), purpose: options.purpose };
        Self { periods: options.step.filter(|step| step.follows_calendar()).map(periods), ..self }
    }

    /// The same source with only the series of some resources, or with all if none is named.
    pub fn only(self, resources: &[String]) -> Self {
        Self { resources: resources.iter().map(|name| canonical_name(name)).collect(), ..self }
    }

    /// What a fleet's labels say, where the options set hosts apart.
    pub fn subjects(&self) -> &Subjects {
        &self.subjects
    }

    /// Whether it is a job log, a trace or a summary of one, so that the basis matters.
    pub fn is_log(&self) -> bool {
        matches!(self.content, Content::Log(_))
    }

    /// Its series. Unless it was read for looking ahead, `basis` must be the one that it was read for.
    pub fn demand(&self, basis: Basis) -> Result<Demand, SourceError> {
        match &self.content {
            Content::Series(demand) => selected(demand.clone(), &self.resources, self.periods.as_ref()),
            Content::Log(log) => selected(log.demand(basis)?, &self.resources, self.periods.as_ref()),
        }
    }

    /// Its series, without a copy.
    pub fn into_demand(self, basis: Basis) -> Result<Demand, SourceError> {
        match self.content {
            Content::Series(demand) => selected(demand, &self.resources, self.periods.as_ref()),
            Content::Log(log) => selected(log.demand(basis)?, &self.resources, self.periods.as_ref()),
        }
    }

    /// Its series with their headline figures, and a log's overview.
    pub fn into_report(self, basis: Basis) -> Result<DemandReport, SourceError> {
        let log = match self.content {
            Content::Series(demand) => {
                return Ok(DemandReport::new(selected(demand, &self.resources, self.periods.as_ref())?));
            }
            Content::Log(log) => log,
        };
        let (report, overview) = rayon::join(
            || selected(log.demand(basis)?, &self.resources, self.periods.as_ref()).map(DemandReport::new),
            || log.summary.overview(),
        );
        let mut report = report?;
        let (summary, query) = log.query(basis);
        report.basis = Some(basis);
        report.peaks_are_upper_bounds = summary.has_bounded_peaks(query);
        report.overview = overview?;
        if report.overview.is_none() {
            report.warnings.push(LogCaveat::NoOverview.into());
        }
        Ok(report)
    }
}

fn selected(
    mut demand: Demand,
    resources: &[String],
    periods: Option<&Periods>,
) -> Result<Demand, SourceError> {
    let present: BTreeSet<&str> = demand.series.iter().map(|series| series.resource.as_str()).collect();
    if let Some(absent) = resources.iter().find(|name| !present.contains(name.as_str())) {
        let present = present.into_iter().take(20).map(str::to_owned).collect();
        return Err(OptionsError::NoSuchResource { absent: absent.clone(), present }.into());
    }
    demand.series.retain(|series| resources.is_empty() || resources.contains(&series.resource));
    Ok(match periods {
        Some(Periods { step, zone, purpose }) => demand.by_period(*step, zone, *purpose)?,
        None => demand,
    })
}

/// The clusters of a log's users.
pub fn users(
    paths: &[PathBuf],
    options: &SourceOptions,
    settings: &ClusterSettings,
) -> Result<UsersReport, SourceError> {
    let (format, files) = open_log(paths, options, "has no users")?;
    let log = Log::read(format, files, options, true)?;
    let mut report = log.users(settings)?;
    report.warnings.splice(..0, log.summary.warnings());
    Ok(report)
}

/// Gives `sink` the repaired jobs that were submitted before the window's end, in that order, with all their
/// times. The result is their sums, and the names behind their owners.
pub fn read_jobs(
    paths: &[PathBuf],
    options: &SourceOptions,
    sink: &mut dyn JobSink,
) -> Result<(Summary, Owners), SourceError> {
    let (format, files) = open_log(paths, options, "has no jobs")?;
    let Format::Log(reader) = format else { return Err(OptionsError::NoJobRows(format.words().2).into()) };
    let step = options.step.unwrap_or(reader.format.usual_step());
    let detail = Detail::Question { by: None, basis: options.basis, purpose: options.purpose };
    reader.read_jobs(files, &log_options(Settings { step, window: options.window, detail }, options), sink)
}

/// The repaired jobs of a log, in memory.
pub fn job_log(paths: &[PathBuf], options: &SourceOptions) -> Result<JobLog, SourceError> {
    let mut jobs = Vec::new();
    let (summary, owners) = read_jobs(paths, options, &mut jobs)?;
    let zone = zone_of(&summary, options).unwrap_or(TimeZone::UTC);
    Ok(JobLog::new(jobs, owners, summary, zone))
}

/// The zone that is asked for, or else the log's own.
fn zone_of(summary: &Summary, options: &SourceOptions) -> Option<TimeZone> {
    let own = || summary.header.timezone.as_deref().and_then(|name| TimeZone::get(name).ok());
    options.tables.zone.clone().or_else(own)
}

/// Sums a shard of a log for any later question. `number` is its position among the shards, and
/// `jobs` a summary of the task events in which a shard of task usage finds its users.
pub fn summarize(
    paths: &[PathBuf],
    options: &SourceOptions,
    number: Option<u32>,
    jobs: Option<&Path>,
) -> Result<Summary, SourceError> {
    let (Format::Log(reader), mut files) = open_log(paths, options, "needs no summary")? else {
        return Err(OptionsError::AlreadySummary.into());
    };
    let format = reader.format;
    let (events, jobs) = jobs.map(summary_file::load_job_users).transpose()?.unzip();
    let step =
        options.step.or(events.as_ref().map(|events| events.settings.step)).unwrap_or(format.usual_step());
    let Window { from, now } = options.window;
    if step.months().is_some() {
        return Err(OptionsError::SummaryByCalendar.into());
    } else if from.into_iter().chain(now).any(|time| step.floor(time) != time) {
        return Err(OptionsError::WindowOffStep.into());
    } else if format.is_trace() && options.window != Window::default() {
        return Err(OptionsError::WindowOfTrace.into());
    } else if events.is_some_and(|events| !format.is_trace() || events.format != format) {
        return Err(OptionsError::JobsWithoutTrace.into());
    }
    match (files.as_mut_slice(), number) {
        ([file], _) => file.number = file.number.or(number),
        (_, Some(_)) => return Err(OptionsError::ShardOfSeveralFiles.into()),
        _ => {}
    }
    let log = log_options(Settings { step, window: options.window, detail: Detail::Everything }, options);
    let mut summary =
        if jobs.is_some() { google::read_with_jobs(files, &log, jobs) } else { reader.read(files, &log) }?;
    let zone = options.tables.zone.as_ref().and_then(TimeZone::iana_name);
    summary.header.timezone = zone.map(str::to_owned).or(summary.header.timezone);
    Ok(summary)
}

/// Merges the summaries in some files or folders, which may come in any order.
pub fn merge(paths: &[PathBuf]) -> Result<Summary, SourceError> {
    load_summaries(files::list(paths)?)
}

fn load_summaries(files: Vec<LogFile>) -> Result<Summary, SourceError> {
    Ok(logs::recount(summary_file::load(files)?)?)
}

fn open(paths: &[PathBuf], options: &SourceOptions) -> Result<(Format, Vec<LogFile>), SourceError> {
    let mut files = files::list(paths)?;
    let format = match options.format {
        Some(Format::Forecast) => Format::Series,
        Some(format) => format,
        None => files::recognise(&mut files, options)?,
    };
    options.check(format)?;
    Ok((format, files))
}

fn open_log(
    paths: &[PathBuf],
    options: &SourceOptions,
    series_fault: &str,
) -> Result<(Format, Vec<LogFile>), SourceError> {
    let (format, files) = open(paths, options)?;
    match files.first() {
        Some(file) if format == Format::Series => {
            let problem = format!(
                "is a series, which {series_fault}; give a job log, or name a job table's columns with ‹map›"
            );
            Err(FileError::new(file.path.display(), problem).into())
        }
        _ => Ok((format, files)),
    }
}

fn log_options(settings: Settings, options: &SourceOptions) -> LogOptions<'_> {
    LogOptions { settings, tables: &options.tables, columns: &options.maps, aliases: BTreeMap::new() }
}

/// The window, whose end is that of a whole step when looking ahead.
fn window_at(step: Step, options: &SourceOptions) -> (Window, Option<Warning>) {
    match options.window.now {
        Some(now) if options.purpose == Purpose::LookAhead && step.floor(now) != now => {
            let start = step.floor(now);
            (
                Window { now: Some(start), ..options.window },
                Some(LogCaveat::NowInsideAStep { step, start }.into()),
            )
        }
        _ => (options.window, None),
    }
}

impl Log {
    fn read(
        format: Format,
        files: Vec<LogFile>,
        options: &SourceOptions,
        can_reread: bool,
    ) -> Result<Self, SourceError> {
        let by = match options.by {
            Some(Division::Label(grouping)) => Some(grouping),
            Some(Division::AnyPartitions) => Some(Grouping::Partition),
            Some(Division::Cluster(_)) if !can_reread => Some(Grouping::User),
            _ => None,
        };
        let first = files.first().map(|file| file.path.display().to_string()).unwrap_or_default();
        let has_events = |summary: &Summary| {
            summary
                .header
                .shards
                .iter()
                .any(|shard| matches!(shard.table, ShardTable::Jobs | ShardTable::TaskEvents))
        };
        let (summary, step, warning) = if let Format::Log(reader) = format {
            let step = options.step.unwrap_or(reader.format.usual_step());
            let (window, warning) = window_at(step, options);
            let detail = Detail::Question { by, basis: options.basis, purpose: options.purpose };
            (reader.read(files, &log_options(Settings { step, window, detail }, options))?, step, warning)
        } else {
            let mut summary = load_summaries(files)?;
            let step = options.step.unwrap_or(summary.header.settings.step);
            summary.check_window(options.window)?;
            let (window, warning) = window_at(step, options);
            summary.crop(window, options.purpose);
            (summary, step, warning)
        };
        if !has_events(&summary) {
            return Err(FileError::new(
                first,
                "holds none of the trace's task_events, which every answer needs; give them too",
            )
            .into());
        }
        let by = by.filter(|&by| options.by != Some(Division::AnyPartitions) || summary.count_of(by) > 1);
        Ok(Self {
            step,
            purpose: options.purpose,
            parts: by.map_or(LogParts::None, LogParts::By),
            zone: zone_of(&summary, options),
            warnings: warning.into_iter().collect(),
            summary,
        })
    }

    fn users(&self, settings: &ClusterSettings) -> Result<UsersReport, SourceError> {
        Ok(cluster_users(
            &self.summary.population()?,
            settings,
            self.zone.as_ref().unwrap_or(&TimeZone::UTC),
        )?)
    }

    fn query(&self, basis: Basis) -> (&Summary, Query<'_>) {
        let (summary, parts) = match &self.parts {
            LogParts::None => (&self.summary, Parts::None),
            LogParts::By(grouping) => (&self.summary, Parts::By(*grouping)),
            LogParts::Clusters(clusters) => (&self.summary, Parts::Groups(clusters)),
            LogParts::Reread(summary) => (summary.as_ref(), Parts::By(Grouping::User)),
        };
        (summary, Query { step: self.step, basis, parts, purpose: self.purpose })
    }

    fn demand(&self, basis: Basis) -> Result<Demand, SourceError> {
        let (summary, query) = self.query(basis);
        let mut demand = summary.demand(query)?;
        demand.warnings.extend(self.warnings.iter().cloned());
        demand.zone.clone_from(&self.zone);
        Ok(demand)
    }
}
