//! A log at a glance: section 3.3 of Kar's thesis, counted exactly and not at sampled moments.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::aggregates::{ARRIVAL_BUCKET, Levels};
use super::amounts::{JobResource, LATEST, Micros, SECOND};
use super::caveat::Caveat;
use super::error::DemandError;
use super::format::LogFormat;
use super::histogram::Histogram;
use super::jobs::SetApart;
use super::reading::Reading;
use super::settings::{Basis, Grouping, Measure};
use super::summary::Summary;
use super::tasks::EventKind;
use crate::Warning;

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
    /// The tasks that count neither as waiting nor among the waits, by reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub set_apart: BTreeMap<SetApart, u64>,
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
        let counters = &self.aggregates.counters;
        let mut runs = Histogram::default();
        self.runs_by_user(end).values().for_each(|lengths| runs.add(lengths));
        let users = self.user_names(end).len();
        let user_days = self.aggregates.users.values().map(|activity| {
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
        let running_at_end = self.boundary.open().filter(|task| task.running).count();
        let resources = self.resources(Basis::Allocated)?;
        Ok((!self.cropped).then(|| Overview {
            format: self.header.format,
            reading: self.reading.clone(),
            start: seconds(start),
            end: seconds(end),
            first_run: counters.starts.first().map(seconds),
            last_run: counters.starts.last().map(seconds),
            machines: size.map(|size| size.machines),
            machines_seen: size.map(|size| size.machines_seen),
            users,
            jobs: counters.jobs,
            tasks: counters.tasks,
            tasks_per_day: counters.tasks as f64 * DAY as f64 / (end - start) as f64,
            tasks_per_user: counters.tasks as f64 / users.max(1) as f64,
            users_per_day: (user_days.sum::<usize>() + trace_days.len()) as f64 / calendar_days as f64,
            running_at_end,
            waiting_at_end: self.open_tasks() - running_at_end,
            runs: Lengths::from(&runs),
            waits: Lengths::from(&counters.waits),
            set_apart: SetApart::ALL
                .into_iter()
                .zip(counters.set_apart)
                .filter(|(_, count)| *count > 0)
                .collect(),
            events: EventKind::ALL.into_iter().zip(counters.events).filter(|(_, count)| *count > 0).collect(),
            resources: resources
                .into_iter()
                .map(|resource| self.resource_overview(resource, start, end))
                .collect(),
        }))
    }

    /// Those who submitted, held or waited for anything within the window.
    pub(super) fn user_names(&self, end: Micros) -> BTreeSet<&str> {
        let holds = |levels: &Levels| levels.area(Measure::Allocated, end).0.iter().any(|&area| area > 0);
        let holders =
            self.aggregates.parts[Grouping::User as usize].iter().filter(|(_, levels)| holds(levels));
        let mut is_open = vec![false; self.boundary.users.len()];
        self.boundary.open().for_each(|task| is_open[task.user as usize] = true);
        let open =
            self.boundary.users.iter().zip(is_open).filter_map(|(name, is_open)| is_open.then_some(name));
        self.aggregates
            .users
            .keys()
            .chain(holders.map(|(name, _)| name))
            .chain(open)
            .map(String::as_str)
            .collect()
    }

    /// Who submitted each job of a trace, and when.
    pub(super) fn trace_arrivals(&self) -> impl Iterator<Item = (&str, Micros)> {
        self.boundary
            .jobs
            .values()
            .filter_map(|job| Some((self.boundary.users[job.user as usize].as_str(), job.arrival?)))
    }

    /// A measure's integral in unit-hours.
    pub(super) fn hours(&self, levels: &Levels, measure: Measure, resource: JobResource, end: Micros) -> f64 {
        self.header.scale.value(resource, levels.area(measure, end)[resource] as f64) / HOUR
    }

    /// Use over allocation, among the work whose use is known.
    pub(super) fn use_ratio(&self, levels: &Levels, resource: JobResource) -> Option<f64> {
        let (start, end) = self.span().ok()?;
        // Use is always over by some time, which may be after the last event.
        let until = if self.cropped { end } else { 4 * LATEST };
        let used = self.hours(levels, Measure::Used, resource, until);
        let held = match self.aggregates.counters.usage.0 {
            // A usage table may cover another slice than the events do, so their means are compared.
            Some((first, last)) => {
                self.hours(levels, Measure::Allocated, resource, end) * (last - first) as f64
                    / (end - start) as f64
            }
            None => self.hours(levels, Measure::Measured, resource, until),
        };
        (held > 0.0).then(|| used / held)
    }

    fn resource_overview(&self, resource: JobResource, start: Micros, end: Micros) -> ResourceOverview {
        let (scale, total) = (self.header.scale, &self.aggregates.total);
        let running = self.boundary.open().filter(|task| task.running);
        let span_hours = (end - start) as f64 / HOUR;
        let allocated_hours = self.hours(total, Measure::Allocated, resource, end);
        let used_share = self.use_ratio(total, resource);
        let capacity =
            scale.value(resource, self.capacity.area(start, end)[resource] as f64) / (end - start) as f64;
        let idle = self.aggregates.parts[Grouping::User as usize].iter().filter_map(|(user, levels)| {
            let used_share = self.use_ratio(levels, resource).filter(|&share| share < 0.5)?;
            let idle_hours = (1.0 - used_share) * self.hours(levels, Measure::Allocated, resource, end);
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
        let peak =
            self.aggregates.total.get(Measure::Allocated).map_or(0, |function| function.peak()[resource]);
        self.header.scale.value(resource, peak as f64)
    }

    /// The caveats on any answer about this log.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = self.reading.warnings();
        warnings.extend(self.header.warnings());
        let Ok((start, end)) = self.span() else { return warnings };
        let is_trace = self.header.format.is_trace();
        if is_trace && !self.boundary.starts_trace {
            warnings.push(Caveat::StartsMidTrace.into());
        }
        let apart = |a: Micros, b: Micros| (a - b).abs() > (end - start) / 20;
        if let Some((first, last)) = self
            .aggregates
            .counters
            .usage
            .0
            .filter(|&(first, last)| !self.cropped && (apart(first, start) || apart(last, end)))
        {
            let [usage, events] =
                [(first, last), (start, end)].map(|span| (span.0 / SECOND, span.1 / SECOND));
            warnings.push(Caveat::UsageCoversOtherTimes { usage, events }.into());
        }
        // Google promises more than it has on purpose; a batch scheduler does not.
        let cores = self.capacity.before(end).map(|size| size.amounts[JobResource::Cpu] as f64);
        let cores = cores.map_or(0.0, |quanta| self.header.scale.value(JobResource::Cpu, quanta));
        if !is_trace
            && !self.aggregates.peaks_are_bounds
            && cores > 0.0
            && self.peak(JobResource::Cpu) > cores
        {
            warnings.push(Caveat::MoreHeldThanExists { peak: self.peak(JobResource::Cpu), cores }.into());
        }
        warnings
    }

    /// Says how much of the use in a job log is an estimate, if any is.
    pub(super) fn unmeasured_warning(&self) -> Option<Warning> {
        let (_, end) = self.span().ok().filter(|_| self.aggregates.counters.usage.0.is_none())?;
        let hours = |measure, resource| self.hours(&self.aggregates.total, measure, resource, end);
        let shares = self.resources(Basis::Used).ok()?.into_iter().filter_map(|resource| {
            let unknown = 1.0 - hours(Measure::Measured, resource) / hours(Measure::Allocated, resource);
            (unknown > 0.0).then_some((resource, unknown))
        });
        let shares: Vec<_> = shares.collect();
        (!shares.is_empty()).then(|| Caveat::UseEstimated(shares).into())
    }
}
