//! The demand that a log's users offered, whatever the cluster could hold.

use super::workload::Workload;
use crate::demand::{
    DemandError, Detail, Grouping, Job, JobAggregator, JobLog, JobSink, Owner, Owners, Parts, Query, SECOND,
    Settings, Window,
};
use crate::series::Demand;

/// The series that `query` asks for within `window`, if every job had started as soon as it was eligible.
///
/// What ran on a full cluster shows only its size, and what ran and waited shows its backlog. This is the
/// same at any size.
pub fn demand_without_waits(log: &JobLog, window: Window, query: Query<'_>) -> Result<Demand, DemandError> {
    // Groups get exact peaks by taking the place of their users.
    let (by, mut groups) = match query.parts {
        Parts::None => (None, None),
        Parts::By(grouping) => (Some(grouping), None),
        Parts::Groups(groups) => (Some(Grouping::User), Some(Owners::with_aliases(groups.clone()))),
    };
    let detail = Detail::Question { by, basis: query.basis, purpose: query.purpose };
    let mut aggregator = JobAggregator::new(Settings { step: query.step, window, detail });
    let mut jobs = Workload::new(log).jobs;
    jobs.sort_unstable_by_key(|job| job.source);
    for queued in jobs {
        let job = log.jobs[queued.source as usize];
        let start = job.submit.max(queued.submit * SECOND);
        let user = log.label(&job, Grouping::User).unwrap_or_default();
        aggregator.add(&Job {
            owner: groups.as_mut().map_or(job.owner, |groups| Owner::of_user(groups.user(user))),
            eligible: Some(start),
            start: Some(start),
            end: Some(start + i64::from(queued.run) * SECOND),
            suspension: None,
            allocated: job.allocated.or(job.requested),
            ..job
        });
    }
    let mut summary = aggregator.finish(log.summary.header.format, groups.as_ref().unwrap_or(&log.owners));
    summary.header.scale = log.summary.header.scale;
    summary.capacity = log.summary.capacity.clone();
    summary.demand(Query { parts: by.map_or(Parts::None, Parts::By), ..query })
}
