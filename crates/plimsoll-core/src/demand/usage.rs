//! Tables of what tasks used, which name a job but no user.

use rustc_hash::FxHashMap;

use super::accumulator::Accumulator;
use super::aggregates::Aggregates;
use super::amounts::{Amounts, Micros};
use super::boundary::ShardBoundary;
use super::format::LogFormat;
use super::names::{Owner, Owners, UNKNOWN};
use super::settings::{Measure, Settings};
use super::summary::Summary;

/// Periods are added up until there are this many, which bounds memory on a table of any length.
const MAX_PERIODS: usize = 1 << 18;

/// The user of each job in a trace, which is all that its usage table needs of its events.
#[derive(Clone, Debug, PartialEq)]
pub struct JobUsers {
    pub(super) users: Vec<String>,
    /// Each job's id and its user's position, in the order of the ids.
    pub(super) jobs: Vec<(u64, u32)>,
}

impl Summary {
    /// The user of each job.
    pub fn job_users(&self) -> JobUsers {
        let jobs = self.boundary.jobs.iter().map(|(&id, job)| (id, job.user)).collect();
        JobUsers { users: self.boundary.users.clone(), jobs }
    }
}

impl JobUsers {
    fn user_of(&self, job: u64) -> Option<u32> {
        let position = self.jobs.binary_search_by_key(&job, |entry| entry.0).ok()?;
        Some(self.jobs[position].1).filter(|&user| (user as usize) < self.users.len())
    }
}

/// Takes what tasks used, in any order.
#[derive(Debug)]
pub struct UsageAggregator<'a> {
    settings: Settings,
    jobs: &'a JobUsers,
    owners: Owners,
    unknown_user: u32,
    /// Most rows cover one of the same few periods, so a user's rows come to few entries.
    periods: FxHashMap<(u32, Micros, Micros), Amounts>,
    aggregates: Aggregates,
}

impl<'a> UsageAggregator<'a> {
    /// A sink that has seen nothing.
    pub fn new(settings: Settings, jobs: &'a JobUsers) -> Self {
        let mut owners = Owners::default();
        jobs.users.iter().for_each(|name| _ = owners.user(name));
        Self {
            settings,
            jobs,
            unknown_user: owners.user(UNKNOWN),
            owners,
            periods: FxHashMap::default(),
            aggregates: Aggregates::default(),
        }
    }

    /// Counts a task's mean use from `start` to `end`, and says whether its job's user is known.
    pub fn add(&mut self, job: u64, start: Micros, end: Micros, used: Amounts) -> bool {
        // A period's use is not known until it is over.
        if end > self.settings.window.end() || end <= self.settings.window.start() {
            return true;
        }
        let user = self.jobs.user_of(job);
        let sum = self.periods.entry((user.unwrap_or(self.unknown_user), start, end)).or_default();
        *sum = *sum + used;
        if self.periods.len() >= MAX_PERIODS {
            self.flush();
        }
        user.is_some()
    }

    fn flush(&mut self) {
        let mut accumulator =
            Accumulator::new(&Settings { window: self.settings.window.without_end(), ..self.settings });
        for ((user, start, end), used) in self.periods.drain() {
            accumulator.counters.usage.include(start.max(self.settings.window.start()));
            accumulator.counters.usage.include(end);
            accumulator.hold(Measure::Used, Owner::of_user(user), used, start, Some(end));
        }
        self.aggregates.add(&accumulator.finish(&self.owners));
    }

    /// What the rows come to: a summary to append to that of the events.
    pub fn finish(mut self, format: LogFormat) -> Summary {
        self.flush();
        Summary::new(format, self.settings, self.aggregates, ShardBoundary::default())
    }
}
