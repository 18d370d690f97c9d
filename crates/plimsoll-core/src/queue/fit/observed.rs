//! What the recorded schedule shows of a pool's limits.

use plimsoll_learn::stats::weighted_quantile;

use super::UserCap;
use crate::demand::{Amounts, JobResource};
use crate::queue::amounts::unit;
use crate::queue::pools::recorded_events;
use crate::queue::scheduler::{Cap, QueuedJob};

/// A user's own cap is read only from at least this many jobs that waited for over a minute.
const MIN_DELAYED: usize = 10;
const DELAYED: u32 = 60;
/// A user's usual number of jobs covers this share of their running time, which leaves out brief exemptions.
const USUAL: f64 = 0.9;

#[derive(Clone, Default)]
struct User {
    held: Amounts,
    running: u32,
    /// The most that they held when another job of theirs started.
    before_start: Amounts,
    most_jobs: u32,
    delayed: usize,
    /// For each number of running jobs, the seconds of the runs that began with so many.
    runs: Vec<f64>,
}

pub(super) struct Observed {
    pub peak: Amounts,
    pub mean_run: f64,
    users: Vec<User>,
}

impl Observed {
    pub(super) fn new(jobs: &[QueuedJob], users: usize) -> Self {
        let (mut held, mut peak, mut users) = (Amounts::NONE, Amounts::NONE, vec![User::default(); users]);
        for (_, starts, index) in recorded_events(jobs) {
            let job = &jobs[index as usize];
            let user = &mut users[job.user as usize];
            if starts {
                user.before_start = user.before_start.max(user.held);
                user.running += 1;
                user.most_jobs = user.most_jobs.max(user.running);
                user.delayed += usize::from(job.recorded > Some(DELAYED));
                user.runs.resize(user.most_jobs as usize + 1, 0.0);
                user.runs[user.running as usize] += f64::from(job.run);
            } else {
                user.running -= 1;
            }
            let change = if starts { job.need } else { -job.need };
            (held, user.held) = (held + change, user.held + change);
            peak = peak.max(held);
        }
        let mean_run = jobs.iter().map(|job| f64::from(job.run)).sum::<f64>() / jobs.len().max(1) as f64;
        Self { peak, mean_run, users }
    }

    /// The tightest caps of one kind that the log agrees with. There are none if they could never bind.
    pub(super) fn caps(&self, kind: UserCap) -> Vec<Cap> {
        let on = |resource: JobResource| {
            let held = self.users.iter().map(|user| user.before_start[resource]).max().unwrap_or(0);
            let mut cap = Cap::NONE;
            cap.amounts[resource] = held.saturating_add(unit(resource));
            Vec::from_iter((cap.amounts[resource] < self.peak[resource]).then_some(cap))
        };
        let own = |jobs: &dyn Fn(&User) -> u32| {
            let cap = |user: &User| Cap {
                jobs: if user.delayed >= MIN_DELAYED { jobs(user) } else { u32::MAX },
                ..Cap::NONE
            };
            let caps: Vec<Cap> = self.users.iter().map(cap).collect();
            if caps.iter().all(|cap| *cap == Cap::NONE) { Vec::new() } else { caps }
        };
        match kind {
            UserCap::None => Vec::new(),
            UserCap::Cores => on(JobResource::Cpu),
            UserCap::Gpus => on(JobResource::Gpu),
            UserCap::Jobs => Vec::from_iter(
                self.users.iter().map(|user| user.most_jobs).max().map(|jobs| Cap { jobs, ..Cap::NONE }),
            ),
            UserCap::OwnMost => own(&|user| user.most_jobs),
            UserCap::OwnUsual => own(&|user| {
                weighted_quantile((0..).map(f64::from).zip(user.runs.iter().copied()).collect(), USUAL) as u32
            }),
        }
    }
}
