//! A log's jobs one by one, for the questions that sums cannot answer.

use jiff::tz::TimeZone;

use super::amounts::Micros;
use super::jobs::{Job, JobSink};
use super::names::Owners;
use super::settings::Grouping;
use super::summary::Summary;

/// The repaired jobs of a log, in memory.
#[derive(Debug)]
pub struct JobLog {
    /// The jobs in the order of their submission, as they stood at the window's end. Those that were over
    /// before its start are left out.
    pub jobs: Vec<Job>,
    /// The names behind their numbers.
    pub owners: Owners,
    /// Their sums, with the log's format, scale, window, capacity and warnings.
    pub summary: Summary,
    /// The zone in which its users live.
    pub zone: TimeZone,
}

impl JobSink for Vec<Job> {
    fn add(&mut self, job: &Job) {
        self.push(*job);
    }
}

impl JobLog {
    /// The log of the jobs that a reader gave, within the summary's window.
    pub fn new(mut jobs: Vec<Job>, owners: Owners, summary: Summary, zone: TimeZone) -> Self {
        let window = summary.header.settings.window;
        jobs.retain_mut(|job| {
            *job = job.as_known_at(window.end());
            job.end.is_none_or(|end| end >= window.start())
        });
        jobs.shrink_to_fit();
        Self { jobs, owners, summary, zone }
    }

    /// From its first moment to its last within the window, unless nothing happens there.
    pub fn span(&self) -> Option<(Micros, Micros)> {
        self.summary.span().ok()
    }

    /// A job's user, account or partition, if the log has that label.
    pub fn label(&self, job: &Job, grouping: Grouping) -> Option<&str> {
        self.owners.names(grouping).get(job.owner.label(grouping)?).map(String::as_str)
    }

    /// What its owner called a job.
    pub fn name(&self, job: &Job) -> Option<&str> {
        self.owners.job_names().get(job.details.name? as usize).map(String::as_str)
    }
}
