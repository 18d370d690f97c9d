//! A log's jobs as a scheduler would meet them again.

use super::answer::JobCounts;
use super::scheduler::QueuedJob;
use crate::demand::{Grouping, Job, JobLog, Micros, SECOND, SetApart};

/// A job with no time limit is expected to take at most this many times its run. Requests on real clusters
/// are commonly that loose or looser (Mu'alem and Feitelson, IEEE TPDS 12(6), 2001).
const LIMIT_PER_RUN: u32 = 2;

/// The jobs that waited for resources, or would have.
pub(super) struct Workload {
    /// In the order in which they became eligible.
    pub jobs: Vec<QueuedJob>,
    pub counts: JobCounts,
    /// Whether the log says when jobs were submitted, as well as when they started.
    pub has_waits: bool,
    pub has_limits: bool,
}

fn seconds(length: Micros) -> u32 {
    u32::try_from((length.max(0) + SECOND / 2) / SECOND).unwrap_or(u32::MAX)
}

fn moment(time: Micros) -> i64 {
    (time + SECOND / 2).div_euclid(SECOND)
}

/// The seconds for which a job that has ended held its cores.
fn run_time(job: &Job, start: Micros, end: Micros) -> u32 {
    let paused = job.suspension.map_or(0, |pause| pause.until.unwrap_or(end) - pause.since);
    seconds((moment(end) - moment(start)) * SECOND - paused)
}

impl Workload {
    pub(super) fn new(log: &JobLog) -> Self {
        let window = log.summary.header.settings.window;
        let last_seen = log.jobs.iter().map(|job| job.end.or(job.start).unwrap_or(job.submit)).max();
        let now = window.now.map(|_| window.end()).or(last_seen).unwrap_or(0);
        let has_waits = log.jobs.iter().any(|job| job.start.is_some() && job.eligible.is_some());
        let mut last_runs = vec![None; log.owners.names(Grouping::User).len().max(1)];
        let (mut jobs, mut counts) = (Vec::with_capacity(log.jobs.len()), JobCounts::default());
        for (source, job) in log.jobs.iter().enumerate() {
            let user = job.owner.label(Grouping::User).unwrap_or(0);
            let limit = job.time_limit.map(seconds).filter(|&limit| limit > 0);
            let within_limit = |run: u32| limit.map_or(run, |limit| run.min(limit));
            let run = match (job.set_apart, job.start, job.end) {
                (None, Some(start), Some(end)) => *last_runs[user].insert(run_time(job, start, end)),
                // A job that is met at a random moment is half way through, on average.
                (None, Some(start), None) => {
                    within_limit(seconds(now - start).saturating_mul(2)).max(seconds(now - start))
                }
                (None, None, None) if job.eligible.is_some() => {
                    counts.still_waiting += 1;
                    within_limit(last_runs[user].or(limit).unwrap_or(0))
                }
                (reason, _, end) => {
                    *match (reason, end) {
                        (Some(SetApart::CouldNeverRun), _) => &mut counts.could_never_run,
                        (Some(SetApart::Held), _) | (None, None) => &mut counts.held,
                        _ => &mut counts.cancelled_while_pending,
                    } += 1;
                    continue;
                }
            };
            let ready = job.eligible.into_iter().chain(job.start).min().unwrap_or(job.submit);
            let is_known = job.start.is_some() && (job.eligible.is_some() || !has_waits);
            jobs.push(QueuedJob {
                submit: moment(ready),
                run,
                limit: limit.map_or(0, |limit| limit.max(run)),
                need: job.allocated.or(job.requested).amounts(),
                nodes: job.details.nodes.unwrap_or(0),
                user: user as u32,
                partition: job.owner.label(Grouping::Partition).unwrap_or(0) as u32,
                source: source as u32,
                recorded: job.start.map(|start| seconds((moment(start) - moment(ready)) * SECOND)),
                counts: is_known && ready >= window.start(),
            });
        }
        // Where others have limits, a job with none may run for as long as any.
        let longest = jobs.iter().map(|job| job.limit).max().filter(|&limit| limit > 0);
        for job in jobs.iter_mut().filter(|job| job.limit == 0) {
            job.limit = longest.unwrap_or(job.run.saturating_mul(LIMIT_PER_RUN)).max(job.run);
        }
        jobs.sort_by_key(|job| job.submit);
        counts.replayed = jobs.iter().filter(|job| job.counts).count();
        Self { jobs, counts, has_waits, has_limits: longest.is_some() }
    }
}
