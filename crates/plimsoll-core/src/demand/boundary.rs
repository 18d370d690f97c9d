//! What a shard cannot settle alone: the work that is open at its end, and the tasks that it met
//! without knowing their earlier state.

use std::collections::BTreeMap;

use super::accumulator::Accumulator;
use super::aggregates::Aggregates;
use super::amounts::{Amounts, Micros};
use super::names::{Owner, Owners};
use super::settings::{Grouping, Measure, Settings};

/// A job's id and a task's index in it.
pub(super) type TaskKey = (u64, u32);

/// The tasks that have been seen are kept as bits, 64 of one job to a word.
pub(super) fn word_and_bit((job, index): TaskKey) -> (TaskKey, u64) {
    ((job, index / 64), 1 << (index % 64))
}

/// Work that runs or waits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct OpenTask {
    pub user: u32,
    pub running: bool,
    pub since: Micros,
    pub amounts: Amounts,
}

impl OpenTask {
    pub(super) fn measure(&self) -> Measure {
        if self.running { Measure::Allocated } else { Measure::Waiting }
    }

    /// Ends the run or the wait.
    #[inline]
    pub(super) fn close(&self, time: Micros, accumulator: &mut Accumulator) {
        accumulator.change(time, self.measure(), Owner::of_user(self.user), -self.amounts);
        accumulator.note_length(self.running, self.user, self.since, time);
    }
}

/// A job of the Google trace, as its first row shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TraceJob {
    pub user: u32,
    /// When it was submitted, if that row is a submission within the trace.
    pub arrival: Option<Micros>,
}

/// The state at the two ends of a shard.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ShardBoundary {
    /// The names behind the numbers of users below.
    pub users: Vec<String>,
    /// Rows of a job log with no end. No later row ends them.
    pub open_jobs: Vec<OpenTask>,
    /// Tasks whose last event left them running or waiting.
    pub open_tasks: BTreeMap<TaskKey, OpenTask>,
    /// Each task's first event, in time order: it ends what an earlier shard left open.
    /// `None` where no earlier shard can come.
    pub first_events: Option<Vec<(TaskKey, Micros)>>,
    /// The tasks seen, by [`word_and_bit`].
    pub seen: BTreeMap<TaskKey, u64>,
    pub jobs: BTreeMap<u64, TraceJob>,
    /// Whether the first row is the trace's own first.
    pub starts_trace: bool,
}

impl ShardBoundary {
    pub(super) fn open(&self) -> impl Iterator<Item = &OpenTask> {
        self.open_jobs.iter().chain(self.open_tasks.values())
    }

    pub(super) fn is_valid(&self) -> bool {
        let mut users = self.open().map(|task| task.user).chain(self.jobs.values().map(|job| job.user));
        users.all(|user| (user as usize) < self.users.len())
    }

    /// Takes over the next shard's boundary, and corrects `aggregates`, which hold both shards' sums.
    pub(super) fn append(&mut self, later: Self, settings: &Settings, aggregates: &mut Aggregates) {
        let mut owners = Owners::default();
        self.users.iter().for_each(|name| _ = owners.user(name));
        let numbers: Vec<u32> = later.users.iter().map(|name| owners.user(name)).collect();
        let renumbered = |task: OpenTask| OpenTask { user: numbers[task.user as usize], ..task };
        self.users = owners.names(Grouping::User).to_vec();

        let mut closings = Accumulator::new(settings);
        for (key, time) in later.first_events.into_iter().flatten() {
            if let Some(task) = self.open_tasks.remove(&key) {
                task.close(time, &mut closings);
            }
            let (word, bit) = word_and_bit(key);
            if self.seen.get(&word).is_some_and(|bits| bits & bit != 0) {
                aggregates.counters.tasks = aggregates.counters.tasks.saturating_sub(1);
            } else if let Some(first_events) = &mut self.first_events {
                first_events.push((key, time));
            }
        }
        aggregates.add(&closings.finish(&owners));

        self.open_jobs.extend(later.open_jobs.into_iter().map(renumbered));
        self.open_tasks.extend(later.open_tasks.into_iter().map(|(key, task)| (key, renumbered(task))));
        for (word, bits) in later.seen {
            *self.seen.entry(word).or_default() |= bits;
        }
        for (id, job) in later.jobs {
            if self.jobs.contains_key(&id) {
                aggregates.counters.jobs = aggregates.counters.jobs.saturating_sub(1);
            }
            self.jobs.entry(id).or_insert(TraceJob { user: numbers[job.user as usize], ..job });
        }
    }
}
