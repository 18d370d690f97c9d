//! Logs with a row for each change in a task's state, as in the Google trace.

use std::collections::hash_map::Entry;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::accumulator::Accumulator;
use super::amounts::{Micros, Request};
use super::boundary::{OpenTask, ShardBoundary, TaskKey, TraceJob};
use super::format::LogFormat;
use super::names::{Owner, Owners};
use super::settings::{Detail, Grouping, Settings};
use super::summary::Summary;
use super::task_table::{Earlier, State, TaskTable};

/// Tasks are looked up for this many events before any is counted, so that the waits for memory overlap.
const LOOK_AHEAD: usize = 128;

/// What happened to a task, in the order of the trace's codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// It may be scheduled from now on.
    Submit,
    /// It started on a machine.
    Schedule,
    /// It made way for other work.
    Evict,
    /// It failed.
    Fail,
    /// It completed.
    Finish,
    /// It was cancelled.
    Kill,
    /// It is presumed to have ended.
    Lost,
    /// Its request changed while it waited.
    UpdatePending,
    /// Its request changed while it ran.
    UpdateRunning,
}

impl EventKind {
    /// Every kind, each at its code.
    pub const ALL: [Self; 9] = [
        Self::Submit,
        Self::Schedule,
        Self::Evict,
        Self::Fail,
        Self::Finish,
        Self::Kill,
        Self::Lost,
        Self::UpdatePending,
        Self::UpdateRunning,
    ];

    /// Whether the task runs or waits afterwards; `None` if it does neither.
    fn leaves_running(self) -> Option<bool> {
        match self {
            Self::Schedule | Self::UpdateRunning => Some(true),
            Self::Submit | Self::UpdatePending => Some(false),
            _ => None,
        }
    }
}

/// One row of task events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TaskEvent {
    /// When it happened.
    pub time: Micros,
    /// Whether it really happened before the trace began, at a time that is not known.
    pub predates_trace: bool,
    /// The job's id.
    pub job: u64,
    /// The task's index in its job.
    pub index: u32,
    /// What happened.
    pub kind: EventKind,
    /// Its user and what it asks for from now on, as [`TaskAggregator::number`] numbered them.
    pub request: u32,
}

impl TaskEvent {
    /// Its task from `time` on, if that still runs or waits.
    fn state(&self, time: Micros) -> Option<State> {
        Some(State { since: time, request: self.request, running: self.kind.leaves_running()? })
    }
}

/// Each pair of a user and a request. A trace has thousands of tasks for each.
#[derive(Debug, Default)]
struct Requests(IndexSet<(u32, Request), FxBuildHasher>);

impl Requests {
    #[inline]
    fn task(&self, State { since, request, running }: State) -> OpenTask {
        let (user, request) = self.0[request as usize];
        OpenTask { user, running, since, amounts: request.amounts() }
    }
}

/// Takes task events in the order of the log. A task's last event sets its state.
#[derive(Debug)]
pub struct TaskAggregator {
    settings: Settings,
    accumulator: Accumulator,
    clock: Micros,
    starts_trace: bool,
    tasks: TaskTable,
    requests: Requests,
    jobs: FxHashMap<u64, TraceJob>,
    first_events: Option<Vec<(TaskKey, Micros)>>,
}

impl TaskAggregator {
    /// A sink that has seen nothing. `start` is the trace's start, if these rows are known to be its first.
    pub fn new(settings: Settings, start: Option<Micros>) -> Self {
        let mut accumulator = Accumulator::new(&settings);
        start.into_iter().for_each(|start| accumulator.counters.times.include(start));
        let may_follow_a_shard = start.is_none() && settings.detail == Detail::Everything;
        Self {
            settings,
            accumulator,
            clock: Micros::MIN,
            starts_trace: start.is_some(),
            tasks: TaskTable::default(),
            requests: Requests::default(),
            jobs: FxHashMap::default(),
            first_events: may_follow_a_shard.then(Vec::new),
        }
    }

    /// The number by which events name a user's request.
    pub fn number(&mut self, user: u32, request: Request) -> u32 {
        self.requests.0.insert_full((user, request)).0 as u32
    }

    /// Whether the log has gone past the window, so that no later row matters.
    pub fn is_done(&self) -> bool {
        self.accumulator.counters.passes_window
    }

    /// Counts events, and gives the number that were earlier than one before. Those take effect at its time.
    pub fn add(&mut self, events: &[TaskEvent]) -> u64 {
        if self.clock == Micros::MIN {
            self.starts_trace |= events.first().is_some_and(|event| event.predates_trace);
        }
        let (start, end) = (self.settings.window.start(), self.settings.window.end());
        let (mut late, mut found) = (0, Vec::with_capacity(LOOK_AHEAD));
        for chunk in events.chunks(LOOK_AHEAD) {
            found.clear();
            for event in chunk {
                late += u64::from(event.time < self.clock);
                self.clock = self.clock.max(event.time);
                if self.clock < end {
                    let earlier = self.tasks.replace((event.job, event.index), event.state(self.clock));
                    found.push((self.clock, earlier));
                }
            }
            self.accumulator.counters.passes_window |= found.len() < chunk.len();
            for (event, &(time, earlier)) in chunk.iter().zip(&found) {
                match earlier {
                    Earlier::Open(state) => self.requests.task(state).close(time, &mut self.accumulator),
                    Earlier::Unseen { is_alone } => self.note_new_task(event, time, is_alone),
                    Earlier::Ended => {}
                }
                if let Some(task) = event.state(time).map(|state| self.requests.task(state)) {
                    self.accumulator.change(time, task.measure(), Owner::of_user(task.user), task.amounts);
                }
                if time >= start {
                    self.count(event, time);
                }
            }
            let counters = &mut self.accumulator.counters;
            for &(time, _) in found.first().into_iter().chain(found.last()) {
                counters.times.include(time);
                counters.arrivals.include(time);
            }
        }
        late
    }

    fn note_new_task(&mut self, event: &TaskEvent, time: Micros, may_be_new_job: bool) {
        let counts = self.settings.window.contains(time);
        self.accumulator.counters.tasks += u64::from(counts);
        if let Some(first_events) = &mut self.first_events {
            first_events.push(((event.job, event.index), time));
        }
        if may_be_new_job && let Entry::Vacant(entry) = self.jobs.entry(event.job) {
            let arrives = counts && event.kind == EventKind::Submit && !event.predates_trace;
            let user = self.requests.0[event.request as usize].0;
            entry.insert(TraceJob { user, arrival: arrives.then_some(time) });
            self.accumulator.counters.jobs += u64::from(counts);
        }
    }

    fn count(&mut self, event: &TaskEvent, time: Micros) {
        let counters = &mut self.accumulator.counters;
        counters.events[event.kind as usize] += 1;
        match event.kind {
            EventKind::Schedule => counters.starts.include(time),
            EventKind::Submit => {
                let (user, request) = self.requests.0[event.request as usize];
                let activity = self.accumulator.user(user);
                activity.submissions += u64::from(!event.predates_trace);
                activity.request(request);
            }
            _ => {}
        }
    }

    /// What the events come to.
    pub fn finish(self, format: LogFormat, owners: &Owners) -> Summary {
        let (open_tasks, (seen, jobs, aggregates)) = rayon::join(
            || self.tasks.open(|state| self.requests.task(state)),
            || (self.tasks.seen(), self.jobs.into_iter().collect(), self.accumulator.finish(owners)),
        );
        let boundary = ShardBoundary {
            users: owners.names(Grouping::User).to_vec(),
            open_jobs: Vec::new(),
            open_tasks,
            first_events: self.first_events,
            seen,
            jobs,
            starts_trace: self.starts_trace,
        };
        Summary::new(format, self.settings, aggregates, boundary)
    }
}
