//! Logs with a row for each change in a task's state, as in the Google trace.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::accumulator::Accumulator;
use super::amounts::{Micros, Request};
use super::boundary::{OpenTask, ShardBoundary, TaskKey, TraceJob, word_and_bit};
use super::format::LogFormat;
use super::names::{Owner, Owners};
use super::open_tasks::OpenTasks;
use super::settings::{Detail, Grouping, Settings};
use super::summary::Summary;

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
    /// The user's number.
    pub user: u32,
    /// What happened.
    pub kind: EventKind,
    /// What the task asks for from now on.
    pub request: Request,
}

/// Takes task events in the order of the log. A task's last event sets its state.
#[derive(Debug)]
pub struct TaskAggregator {
    settings: Settings,
    accumulator: Accumulator,
    clock: Micros,
    starts_trace: bool,
    open: OpenTasks,
    seen: FxHashMap<TaskKey, u64>,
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
            open: OpenTasks::default(),
            seen: FxHashMap::default(),
            jobs: FxHashMap::default(),
            first_events: may_follow_a_shard.then(Vec::new),
        }
    }

    /// The time of the latest event.
    pub fn clock(&self) -> Micros {
        self.clock
    }

    /// Whether the log has gone past the window, so that no later row matters.
    pub fn is_done(&self) -> bool {
        self.accumulator.counters.passes_window
    }

    /// Counts an event. One that is earlier than the one before takes effect at that one's time.
    pub fn add(&mut self, event: &TaskEvent) {
        let time = event.time.max(self.clock);
        if self.clock == Micros::MIN {
            self.starts_trace |= event.predates_trace;
        }
        self.clock = time;
        if time >= self.settings.window.end() {
            self.accumulator.counters.passes_window = true;
            return;
        }
        let key = (event.job, event.index);
        let amounts = event.request.amounts();
        let next = event.kind.leaves_running().map(|running| OpenTask {
            user: event.user,
            running,
            since: time,
            amounts,
        });
        match self.open.replace(key, next) {
            Some(task) => task.close(time, &mut self.accumulator),
            None => self.note_first_event(event, time),
        }
        if let Some(task) = next {
            self.accumulator.change(time, task.measure(), Owner::of_user(task.user), amounts);
        }
        self.count(event, time);
    }

    /// Notes a task that is not open, and so may be new, as may its job.
    fn note_first_event(&mut self, event: &TaskEvent, time: Micros) {
        let key = (event.job, event.index);
        let (word, bit) = word_and_bit(key);
        let bits = self.seen.entry(word).or_default();
        let before = std::mem::replace(bits, *bits | bit);
        if before & bit != 0 {
            return;
        }
        let counts = self.settings.window.contains(time);
        self.accumulator.counters.tasks += u64::from(counts);
        if let Some(first_events) = &mut self.first_events {
            first_events.push((key, time));
        }
        if before == 0
            && let Entry::Vacant(entry) = self.jobs.entry(event.job)
        {
            let arrives = counts && event.kind == EventKind::Submit && !event.predates_trace;
            entry.insert(TraceJob { user: event.user, arrival: arrives.then_some(time) });
            self.accumulator.counters.jobs += u64::from(counts);
        }
    }

    fn count(&mut self, event: &TaskEvent, time: Micros) {
        let counters = &mut self.accumulator.counters;
        counters.times.include(time);
        counters.arrivals.include(time);
        if !self.settings.window.contains(time) {
            return;
        }
        counters.events[event.kind as usize] += 1;
        match event.kind {
            EventKind::Schedule => counters.starts.include(time),
            EventKind::Submit => {
                let activity = self.accumulator.user(event.user);
                activity.submissions += u64::from(!event.predates_trace);
                activity.request(event.request);
            }
            _ => {}
        }
    }

    /// What the events come to.
    pub fn finish(self, format: LogFormat, owners: &Owners) -> Summary {
        let boundary = ShardBoundary {
            users: owners.names(Grouping::User).to_vec(),
            open_jobs: Vec::new(),
            open_tasks: self.open.into_tasks().collect(),
            first_events: self.first_events,
            seen: self.seen.into_iter().collect(),
            jobs: self.jobs.into_iter().collect(),
            starts_trace: self.starts_trace,
        };
        Summary::new(format, self.settings, self.accumulator.finish(owners), boundary)
    }
}
