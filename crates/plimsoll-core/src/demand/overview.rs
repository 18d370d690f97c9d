//! A log at a glance: section 3.3 of Kar's thesis, counted exactly and not at sampled moments.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::amounts::{JobResource, LATEST, Micros, SECOND};
use super::books::{ARRIVAL_BUCKET, Tracks};
use super::error::DemandError;
use super::histogram::Histogram;
use super::reading::Reading;
use super::settings::{Basis, Grouping, LogFormat, Measure};
use super::summary::Summary;
use super::tasks::EventKind;
use crate::Warning;
use crate::units::{readable, show_time};

const DAY: Micros = 86_400 * SECOND;
const HOUR: f64 = 3600.0 * SECOND as f64;
/// How many users are named for each resource that they leave idle.
const MAX_IDLE_USERS: usize = 5;

/// Who and what is in a log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// The kind of log.
    pub format: LogFormat,
    /// The rows read and skipped.
    #[serde(flatten)]
    pub reading: Reading,
    /// The first moment covered, in Unix seconds.
    pub start: f64,
    /// The last moment covered.
    pub end: f64,
    /// When the first run began.
    pub first_run: Option<f64>,
    /// When the last run began.
    pub last_run: Option<f64>,
    /// The machines present at the end, where the log tells.
    pub machines: Option<u64>,
    /// The machines that were present at any time up to the end.
    pub machines_seen: Option<u64>,
    /// Users who submitted or held anything.
    pub users: usize,
    /// Jobs. An array is one.
    pub jobs: u64,
    /// Tasks. Each row of a job log is one.
    pub tasks: u64,
    /// Tasks a day.
    pub tasks_per_day: f64,
    /// Tasks a user.
    pub tasks_per_user: f64,
    /// The mean number of users who submit a job on a UTC day.
    pub users_per_day: f64,
    /// Tasks that run at the end.
    pub running_at_end: usize,
    /// Tasks that wait at the end.
    pub waiting_at_end: usize,
    /// How long runs took. One that still runs counts at its present age.
    pub runs: Lengths,
    /// How long the finished waits in the queue took.
    pub waits: Lengths,
    /// Task events by type, in a trace.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub events: BTreeMap<EventKind, u64>,
    /// Each resource over the whole span.
    pub resources: Vec<ResourceOverview>,
}

/// Lengths of time in seconds. The quantiles are within 3%.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lengths {
    /// How many there are.
    pub count: u64,
    /// Their mean.
    pub mean: Option<f64>,
    /// Their median.
    pub median: Option<f64>,
    /// Their 90th percentile.
    pub p90: Option<f64>,
}

/// One resource: requested against used against capacity. Means are over the log's span.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ResourceOverview {
    /// The resource.
    pub resource: JobResource,
    /// The unit of its figures.
    pub unit: &'static str,
    /// The mean held by running work.
    pub allocated: f64,
    /// The most held at once.
    pub peak: f64,
    /// What running work holds at the end.
    pub allocated_at_end: f64,
    /// All that was held, in unit-hours.
    pub allocated_hours: f64,
    /// The mean that waiting work asked for.
    pub waiting: f64,
    /// Use over allocation, among the work whose use is known.
    pub used_share: Option<f64>,
    /// The mean used, at that share.
    pub used: Option<f64>,
    /// The mean that the cluster had.
    pub capacity: Option<f64>,
    /// Those who use less than half of what they hold, the largest waste first.
    pub idle_users: Vec<IdleUser>,
}

/// A user who leaves most of a request idle.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IdleUser {
    /// The user.
    pub user: String,
    /// Use over allocation.
    pub used_share: f64,
    /// What was held and not used, in unit-hours.
    pub idle_hours: f64,
}

impl From<&Histogram> for Lengths {
    fn from(lengths: &Histogram) -> Self {
        Self {
            count: lengths.count(),
            mean: lengths.mean(),
            median: lengths.quantile(0.5),
            p90: lengths.quantile(0.9),
        }
    }
}

impl Summary {
    /// The overview, or `None` for a saved summary cut to a window, whose counts are of the whole.
    pub fn overview(&self) -> Result<Option<Overview>, DemandError> {
        let (start, end) = self.span()?;
        let seconds = |time: Micros| time as f64 / SECOND as f64;
        let tally = &self.books.tally;
        let mut runs = Histogram::default();
        self.runs_by_user(end).values().for_each(|lengths| runs.add(lengths));
        let users = self.user_names(end).len();
        let user_days = self.books.users.values().map(|activity| {
            activity
                .arrivals
                .iter()
                .map(|minute| minute.div_euclid(DAY / ARRIVAL_BUCKET))
                .collect::<BTreeSet<_>>()
                .len()
        });
        let calendar_days = (end - 1).div_euclid(DAY) - start.div_euclid(DAY) + 1;
        let trace_days =
            self.trace_arrivals().map(|(user, time)| (user, time.div_euclid(DAY))).collect::<BTreeSet<_>>();
        let size = self.capacity.before(end).filter(|size| size.machines_seen > 0);
        let running_at_end = self.carry.open().filter(|task| task.running).count();
        let resources = self.resources(Basis::Allocated)?;
        Ok((!self.cropped).then(|| Overview {
            format: self.header.format,
            reading: self.reading.clone(),
            start: seconds(start),
            end: seconds(end),
            first_run: tally.starts.first().map(seconds),
            last_run: tally.starts.last().map(seconds),
            machines: size.map(|size| size.machines),
            machines_seen: size.map(|size| size.machines_seen),
            users,
            jobs: tally.jobs,
            tasks: tally.tasks,
            tasks_per_day: tally.tasks as f64 * DAY as f64 / (end - start) as f64,
            tasks_per_user: tally.tasks as f64 / users.max(1) as f64,
            users_per_day: (user_days.sum::<usize>() + trace_days.len()) as f64 / calendar_days as f64,
            running_at_end,
            waiting_at_end: self.open_tasks() - running_at_end,
            runs: Lengths::from(&runs),
            waits: Lengths::from(&tally.waits),
            events: EventKind::ALL.into_iter().zip(tally.events).filter(|(_, count)| *count > 0).collect(),
            resources: resources
                .into_iter()
                .map(|resource| self.resource_overview(resource, start, end))
                .collect(),
        }))
    }

    /// Those who submitted, held or waited for anything within the window.
    pub(super) fn user_names(&self, end: Micros) -> BTreeSet<&str> {
        let holds = |tracks: &Tracks| tracks.area(Measure::Allocated, end).0.iter().any(|&area| area > 0);
        let holders = self.books.parts[Grouping::User as usize].iter().filter(|(_, tracks)| holds(tracks));
        let open = self.carry.open().map(|task| &self.carry.users[task.user as usize]);
        self.books.users.keys().chain(holders.map(|(name, _)| name)).chain(open).map(String::as_str).collect()
    }

    /// Who submitted each job of a trace, and when.
    pub(super) fn trace_arrivals(&self) -> impl Iterator<Item = (&str, Micros)> {
        self.carry
            .jobs
            .values()
            .filter_map(|job| Some((self.carry.users[job.user as usize].as_str(), job.arrival?)))
    }

    /// A measure's integral in unit-hours.
    pub(super) fn hours(&self, tracks: &Tracks, measure: Measure, resource: JobResource, end: Micros) -> f64 {
        self.header.scale.value(resource, tracks.area(measure, end)[resource] as f64) / HOUR
    }

    /// Use over allocation, among the work whose use is known.
    pub(super) fn use_ratio(&self, tracks: &Tracks, resource: JobResource) -> Option<f64> {
        let (start, end) = self.span().ok()?;
        // Use is always over by some time, which may be after the last event.
        let until = if self.cropped { end } else { 4 * LATEST };
        let used = self.hours(tracks, Measure::Used, resource, until);
        let held = match self.books.tally.usage.0 {
            // A usage table may cover another slice than the events do, so their means are compared.
            Some((first, last)) => {
                self.hours(tracks, Measure::Allocated, resource, end) * (last - first) as f64
                    / (end - start) as f64
            }
            None => self.hours(tracks, Measure::Measured, resource, until),
        };
        (held > 0.0).then(|| used / held)
    }

    fn resource_overview(&self, resource: JobResource, start: Micros, end: Micros) -> ResourceOverview {
        let (scale, total) = (self.header.scale, &self.books.total);
        let running = self.carry.open().filter(|task| task.running);
        let span_hours = (end - start) as f64 / HOUR;
        let allocated_hours = self.hours(total, Measure::Allocated, resource, end);
        let used_share = self.use_ratio(total, resource);
        let capacity =
            scale.value(resource, self.capacity.area(start, end)[resource] as f64) / (end - start) as f64;
        let idle = self.books.parts[Grouping::User as usize].iter().filter_map(|(user, tracks)| {
            let used_share = self.use_ratio(tracks, resource).filter(|&share| share < 0.5)?;
            let idle_hours = (1.0 - used_share) * self.hours(tracks, Measure::Allocated, resource, end);
            Some(IdleUser { user: user.clone(), used_share, idle_hours })
        });
        let mut idle_users: Vec<_> = idle.collect();
        idle_users.sort_by(|a, b| b.idle_hours.total_cmp(&a.idle_hours));
        idle_users.truncate(MAX_IDLE_USERS);
        ResourceOverview {
            resource,
            unit: scale.unit_name(resource),
            allocated: allocated_hours / span_hours,
            peak: self.peak(resource),
            allocated_at_end: scale
                .value(resource, running.map(|task| i128::from(task.amounts[resource])).sum::<i128>() as f64),
            allocated_hours,
            waiting: self.hours(total, Measure::Waiting, resource, end) / span_hours,
            used_share,
            used: used_share.map(|share| share * allocated_hours / span_hours),
            capacity: (capacity > 0.0).then_some(capacity),
            idle_users,
        }
    }

    fn peak(&self, resource: JobResource) -> f64 {
        let peak = self.books.total.get(Measure::Allocated).map_or(0, |track| track.peak()[resource]);
        self.header.scale.value(resource, peak as f64)
    }

    /// The caveats on any answer about this log.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = self.reading.warnings();
        warnings.extend(self.header.warnings());
        let Ok((start, end)) = self.span() else { return warnings };
        let is_trace = self.header.format == LogFormat::Google;
        if is_trace && !self.carry.starts_trace {
            let message = "these parts start in the middle of the trace: tasks that were already running are not seen \
                           until their next event, so demand is too low. Start from part 0 to see them";
            warnings.push(Warning::new("starts_mid_trace", message));
        }
        let apart = |a: Micros, b: Micros| (a - b).abs() > (end - start) / 20;
        if let Some((first, last)) = self
            .books
            .tally
            .usage
            .0
            .filter(|&(first, last)| !self.cropped && (apart(first, start) || apart(last, end)))
        {
            let [first, last, start, end] = [first, last, start, end].map(|time| show_time(time / SECOND));
            let message = format!(
                "the usage table covers {first} to {last} and the events {start} to {end}, so used shares compare different times"
            );
            warnings.push(Warning::new("usage_covers_other_times", message));
        }
        // Google promises more than it has on purpose; a batch scheduler does not.
        let cores = self.capacity.before(end).map(|size| size.amounts[JobResource::Cpu] as f64);
        let cores = cores.map_or(0.0, |quanta| self.header.scale.value(JobResource::Cpu, quanta));
        if !is_trace && !self.books.peaks_are_bounds && cores > 0.0 && self.peak(JobResource::Cpu) > cores {
            let (peak, cores) = (readable(self.peak(JobResource::Cpu)), readable(cores));
            let message = format!(
                "jobs hold up to {peak} cores at once, but the log's header says that the cluster has {cores}: one of the two is off"
            );
            warnings.push(Warning::new("more_held_than_exists", message));
        }
        warnings
    }

    /// Says how much of the use in a job log is an estimate, if any is.
    pub(super) fn unmeasured_warning(&self) -> Option<Warning> {
        let (_, end) = self.span().ok().filter(|_| self.books.tally.usage.0.is_none())?;
        let hours = |measure, resource| self.hours(&self.books.total, measure, resource, end);
        let shares = self.resources(Basis::Used).ok()?.into_iter().filter_map(|resource| {
            let unknown = 1.0 - hours(Measure::Measured, resource) / hours(Measure::Allocated, resource);
            (unknown > 0.0).then(|| format!("{}% of the {}", readable(100.0 * unknown), resource.name()))
        });
        let shares = shares.collect::<Vec<_>>().join(" and ");
        let message = format!(
            "{shares} was held by jobs whose use is not known, such as running ones: they are taken to use the same share as the others"
        );
        (!shares.is_empty()).then(|| Warning::new("use_estimated", message))
    }
}
