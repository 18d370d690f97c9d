//! A batch scheduler for one pool of nodes.
//!
//! Whenever jobs arrive or end, the waiting ones are taken in order of priority. With [`Backfill::Easy`], the
//! first that does not fit gets a reservation, and later ones start only if they leave it whole (Lifka, "The
//! ANL/IBM SP scheduling system", 1995). The pool's resources are counted together, with no placement on nodes.

mod fair_share;
mod power;
mod running;
mod waiting;

use serde::Serialize;

use self::fair_share::FairShare;
use self::power::IdleNodes;
pub use self::power::PowerSaving;
use self::running::Running;
use self::waiting::{Opening, Waiting};
use super::amounts::{fits, largest_share, least, minus, nodes_for, plus};
use crate::demand::Amounts;

/// A job as a scheduler sees it. Times are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct QueuedJob {
    /// When it began to wait for resources.
    pub submit: i64,
    /// How long it runs.
    pub run: u32,
    /// The longest that the scheduler expects it to, which is no less.
    pub limit: u32,
    /// What it holds.
    pub need: Amounts,
    /// The least number of nodes that it takes where nodes are not shared.
    pub nodes: u32,
    /// The number of its user.
    pub user: u32,
    /// The number of its partition.
    pub partition: u32,
    /// Its position in the log.
    pub source: u32,
    /// How long it really waited, if it started.
    pub recorded: Option<u32>,
    /// Whether its wait counts in the figures. Others only take up room.
    pub counts: bool,
}

/// What may start while the first job in the queue cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Backfill {
    /// Whatever does not delay that job, going by time limits.
    #[default]
    Easy,
    /// Nothing.
    None,
    /// Whatever fits.
    FirstFit,
}

/// A user who holds this much of any resource, or runs this many jobs, starts no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cap {
    /// The amounts.
    pub amounts: Amounts,
    /// The jobs.
    pub jobs: u32,
}

impl Cap {
    /// No cap.
    pub const NONE: Self = Self { amounts: Amounts([i64::MAX; 3]), jobs: u32::MAX };
}

/// A pool of nodes and its rules.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scheduler {
    /// What jobs can have. A resource of which there is none is not counted, and a job that needs more
    /// than there is takes it all.
    pub usable: Amounts,
    /// What one node has, or nothing if that is not known.
    pub node: Amounts,
    /// Whether each job takes its nodes whole.
    pub whole_nodes: bool,
    /// What may pass a job that cannot start.
    pub backfill: Backfill,
    /// The half-life of past use in seconds, if those who used least go first. Otherwise the oldest job does.
    pub fair_share: Option<i64>,
    /// Each user's cap. The list repeats for higher numbers, so one cap holds for everyone.
    pub caps: Vec<Cap>,
    /// The seconds from a job's end until another can have its resources.
    pub overhead: u32,
    /// When idle nodes are switched off.
    pub power_saving: Option<PowerSaving>,
}

/// What became of some jobs.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    /// Each job's wait in seconds.
    pub waits: Vec<u32>,
    /// The time from the first submission to the last end.
    pub seconds: i64,
    /// How long nodes were off in that time, added up.
    pub node_seconds_off: f64,
}

impl Scheduler {
    /// Schedules jobs that are in the order of their submission.
    pub fn replay(&self, jobs: &[QueuedJob]) -> Schedule {
        let first = jobs.first().map_or(0, |job| job.submit);
        let mut state = State::new(self, jobs, first);
        let (mut next, mut now) = (0, first);
        loop {
            now = match (jobs.get(next).map(|job| job.submit), state.running.next_end()) {
                (Some(submit), Some(end)) => submit.min(end),
                (Some(time), None) | (None, Some(time)) => time,
                (None, None) => break,
            };
            state.end_jobs(now);
            state.update_priorities(now);
            while next < jobs.len() && jobs[next].submit <= now {
                state.submit(next, now);
                next += 1;
            }
            state.start_jobs(now);
        }
        let node_seconds_off = state.idle.map_or(0.0, |idle| idle.seconds_off(now));
        Schedule { waits: state.waits, seconds: now - first, node_seconds_off }
    }

    /// What a job takes from the pool.
    fn need_of(&self, job: &QueuedJob) -> Amounts {
        let mut need = least(job.need, self.usable);
        if self.whole_nodes {
            let nodes = nodes_for(need, self.node).max(i64::from(job.nodes));
            need = least(need.max(Amounts(self.node.0.map(|each| each.saturating_mul(nodes)))), self.usable);
        }
        need
    }
}

/// What one user runs, and may run.
#[derive(Clone, Copy)]
struct Holding {
    amounts: Amounts,
    jobs: u32,
    cap: Cap,
}

impl Holding {
    fn is_capped(&self) -> bool {
        let (Amounts(held), Amounts(cap)) = (self.amounts, self.cap.amounts);
        self.jobs > 0
            && (self.jobs >= self.cap.jobs || held[0] >= cap[0] || held[1] >= cap[1] || held[2] >= cap[2])
    }
}

/// A replay under way.
struct State<'a> {
    scheduler: &'a Scheduler,
    jobs: &'a [QueuedJob],
    waits: Vec<u32>,
    free: Amounts,
    /// No job needs less than this of any resource.
    smallest: Amounts,
    holdings: Vec<Holding>,
    waiting: Waiting,
    running: Running,
    fair_share: Option<FairShare>,
    idle: Option<IdleNodes>,
}

impl<'a> State<'a> {
    fn new(scheduler: &'a Scheduler, jobs: &'a [QueuedJob], start: i64) -> Self {
        let users = jobs.iter().map(|job| job.user as usize + 1).max().unwrap_or(0);
        let caps = scheduler.caps.iter().copied().cycle().chain(std::iter::repeat(Cap::NONE));
        let nodes = nodes_for(scheduler.usable, scheduler.node);
        Self {
            scheduler,
            jobs,
            waits: vec![0; jobs.len()],
            free: scheduler.usable,
            smallest: jobs.iter().fold(scheduler.usable, |smallest, job| least(smallest, job.need)),
            holdings: caps.take(users).map(|cap| Holding { amounts: Amounts::NONE, jobs: 0, cap }).collect(),
            waiting: Waiting::new(users, jobs.len()),
            running: Running::new(scheduler.backfill == Backfill::Easy),
            fair_share: scheduler.fair_share.map(|half_life| FairShare::new(users, half_life, start)),
            idle: scheduler.power_saving.map(|saving| IdleNodes::new(saving, nodes, start)),
        }
    }

    fn end_jobs(&mut self, now: i64) {
        while let Some((job, need)) = self.running.pop_ended(now) {
            let user = self.jobs[job as usize].user as usize;
            self.free = plus(self.free, need);
            let holding = &mut self.holdings[user];
            (holding.amounts, holding.jobs) = (minus(holding.amounts, need), holding.jobs - 1);
            self.note_holding(user, now);
        }
    }

    /// Tells fair share and the idle nodes what is held from now on. The result is when those nodes are up.
    fn note_holding(&mut self, user: usize, now: i64) -> i64 {
        let Scheduler { usable, node, .. } = *self.scheduler;
        if let Some(fair_share) = &mut self.fair_share {
            fair_share.hold(user, largest_share(self.holdings[user].amounts, usable), now);
        }
        let used = minus(usable, self.free);
        self.idle.as_mut().map_or(now, |idle| idle.set_busy(nodes_for(used, node), now))
    }

    fn update_priorities(&mut self, now: i64) {
        if let Some(fair_share) = &mut self.fair_share
            && fair_share.is_due(now)
        {
            self.waiting.reorder(|user| fair_share.rank(user, now));
        }
    }

    fn submit(&mut self, index: usize, now: i64) {
        let job = &self.jobs[index];
        let rank = self.fair_share.as_mut().map_or(0, |shares| shares.rank(job.user as usize, now));
        let length = i64::from(job.limit.max(job.run)) + i64::from(self.scheduler.overhead);
        self.waiting.push(index as u32, job.user, rank, self.scheduler.need_of(job), length);
    }

    fn start_jobs(&mut self, now: i64) {
        let mut opening: Option<Opening> = None;
        while fits(self.smallest, self.free) {
            let holdings = &self.holdings;
            let Some(place) = self.waiting.next(|user| holdings[user].is_capped()) else { break };
            let (need, length) = self.waiting.request(place);
            if opening.map_or(fits(need, self.free), |opening| opening.admits(need, length)) {
                let job = self.waiting.take(place);
                self.start(job, need, length, now);
                opening = opening.map(|opening| opening.without(need, length));
                continue;
            }
            let (free, usable) = (self.free, self.scheduler.usable);
            let left = match (opening, self.scheduler.backfill) {
                (Some(opening), _) => opening,
                (None, Backfill::None) => break,
                (None, Backfill::FirstFit) => Opening { free, seconds: i64::MAX, spare: free },
                (None, Backfill::Easy) => {
                    let (time, spare) = self.running.first_time_within(minus(usable, need));
                    Opening { free, seconds: time - now, spare }
                }
            };
            opening = Some(left);
            self.waiting.pass_over(place, left);
        }
        self.waiting.end_pass();
    }

    fn start(&mut self, index: u32, need: Amounts, length: i64, now: i64) {
        let job = self.jobs[index as usize];
        self.free = minus(self.free, need);
        let holding = &mut self.holdings[job.user as usize];
        (holding.amounts, holding.jobs) = (plus(holding.amounts, need), holding.jobs + 1);
        let start = self.note_holding(job.user as usize, now);
        self.waits[index as usize] = u32::try_from(start - job.submit).unwrap_or(u32::MAX);
        let end = start + i64::from(job.run) + i64::from(self.scheduler.overhead);
        self.running.push(index, need, end, start + length);
    }
}
