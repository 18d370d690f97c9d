//! What a job held within some time.

use super::caveat::AccountingError;
use crate::demand::{Grouping, Job, JobLog, JobResource, Micros, Outcome, SECOND, Scale};

const HOUR: f64 = 3600.0 * SECOND as f64;

/// Cores, GiB and GPUs, each times hours.
pub(super) type Hours = [f64; 3];

/// A job's run, or a part of it.
#[derive(Clone, Copy)]
pub(super) struct Held<'a> {
    pub job: &'a Job,
    pub start: Micros,
    pub end: Micros,
    scale: Scale,
}

impl Held<'_> {
    /// The part between two times, unless there is none.
    pub(super) fn within(self, (start, end): (Micros, Micros)) -> Option<Self> {
        Some(Self { start: self.start.max(start), end: self.end.min(end), ..self })
            .filter(|part| part.start < part.end)
    }

    pub(super) fn length_in_hours(self) -> f64 {
        (self.end - self.start) as f64 / HOUR
    }

    /// A suspended job holds no CPUs.
    pub(super) fn hours(self) -> Hours {
        let pause =
            self.job.suspension.and_then(|pause| self.within((pause.since, pause.until.unwrap_or(self.end))));
        JobResource::ALL.map(|resource| {
            let paused = pause.filter(|_| resource == JobResource::Cpu).map_or(0.0, Self::length_in_hours);
            self.scale.value(resource, self.job.allocated.amounts()[resource] as f64)
                * (self.length_in_hours() - paused)
        })
    }

    /// The share of what it held that it left idle, if its use is known.
    pub(super) fn idle_share(self, resource: JobResource) -> Option<f64> {
        let held = self.job.allocated.get(resource).filter(|&held| held > 0)? as f64;
        let used = match resource {
            JobResource::Gpu => f64::from(self.job.details.used_gpus?) * self.scale.quanta(resource),
            _ => self.job.used.get(resource)? as f64,
        };
        Some((1.0 - used / held).max(0.0))
    }

    /// Whether it ended without a result, and not because someone chose to end it.
    pub(super) fn is_lost(self) -> bool {
        !matches!(self.job.details.outcome, Outcome::Unknown | Outcome::Completed | Outcome::Cancelled)
    }
}

/// The runs of a log, cut to the time that it covers.
pub(super) struct Runs<'a> {
    pub log: &'a JobLog,
    pub span: (Micros, Micros),
}

impl<'a> Runs<'a> {
    pub(super) fn of(log: &'a JobLog) -> Result<Self, AccountingError> {
        let runs = log.span().map(|span| Self { log, span });
        runs.filter(|runs| runs.holds(JobResource::Cpu) || runs.holds(JobResource::Gpu))
            .ok_or(AccountingError::NothingHeld)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Held<'a>> {
        let (span, scale) = (self.span, self.log.summary.header.scale);
        let held = move |job: &'a Job| {
            Held { job, start: job.start?, end: job.end.unwrap_or(span.1), scale }.within(span)
        };
        self.log.jobs.iter().filter_map(held)
    }

    pub(super) fn holds(&self, resource: JobResource) -> bool {
        self.iter().any(|held| held.job.allocated.get(resource) > Some(0))
    }

    /// Who pays for a job.
    pub(super) fn account(&self, job: &Job) -> &'a str {
        self.log.label(job, Grouping::Account).unwrap_or("unknown")
    }
}
