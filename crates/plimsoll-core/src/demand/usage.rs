//! Tables of what tasks used, which name a job but no user.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::amounts::{Amounts, Micros};
use super::books::Books;
use super::carry::Carry;
use super::ledger::Ledger;
use super::names::{Owner, Owners, UNKNOWN};
use super::settings::{LogFormat, Measure, Settings};
use super::summary::Summary;

/// Periods are added up until there are this many, which bounds memory on a table of any length.
const MAX_PERIODS: usize = 1 << 18;

/// The user of each job in a trace, which is all that its usage table needs of its events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobUsers {
    users: Vec<String>,
    /// Each job's id and its user's position, in the order of the ids.
    jobs: Vec<(u64, u32)>,
}

impl Summary {
    /// The user of each job.
    pub fn job_users(&self) -> JobUsers {
        let jobs = self.carry.jobs.iter().map(|(&id, job)| (id, job.user)).collect();
        JobUsers { users: self.carry.users.clone(), jobs }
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
pub struct UsageSink<'a> {
    settings: Settings,
    jobs: &'a JobUsers,
    owners: Owners,
    stranger: u32,
    /// Most rows cover one of the same few periods, so a user's rows come to few entries.
    periods: FxHashMap<(u32, Micros, Micros), Amounts>,
    books: Books,
}

impl<'a> UsageSink<'a> {
    /// A sink that has seen nothing.
    pub fn new(settings: Settings, jobs: &'a JobUsers) -> Self {
        let mut owners = Owners::default();
        jobs.users.iter().for_each(|name| _ = owners.user(name));
        Self {
            settings,
            jobs,
            stranger: owners.user(UNKNOWN),
            owners,
            periods: FxHashMap::default(),
            books: Books::default(),
        }
    }

    /// Counts a task's mean use from `start` to `end`, and says whether its job's user is known.
    pub fn add(&mut self, job: u64, start: Micros, end: Micros, used: Amounts) -> bool {
        // A period's use is not known until it is over.
        if end > self.settings.window.end() || end <= self.settings.window.start() {
            return true;
        }
        let user = self.jobs.user_of(job);
        let sum = self.periods.entry((user.unwrap_or(self.stranger), start, end)).or_default();
        *sum = *sum + used;
        if self.periods.len() >= MAX_PERIODS {
            self.flush();
        }
        user.is_some()
    }

    fn flush(&mut self) {
        let mut ledger =
            Ledger::new(&Settings { window: self.settings.window.without_end(), ..self.settings });
        for ((user, start, end), used) in self.periods.drain() {
            ledger.tally.usage.include(start.max(self.settings.window.start()));
            ledger.tally.usage.include(end);
            ledger.hold(Measure::Used, Owner::of_user(user), used, start, Some(end));
        }
        self.books.add(&ledger.finish(&self.owners));
    }

    /// What the rows come to: a summary to append to that of the events.
    pub fn finish(mut self) -> Summary {
        self.flush();
        Summary::new(LogFormat::Google, self.settings, self.books, Carry::default())
    }
}
