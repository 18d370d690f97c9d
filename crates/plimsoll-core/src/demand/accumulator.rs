//! Every reader's rows end here, as changes of level in time order.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::aggregates::{Activity, Aggregates, Counters, Levels};
use super::amounts::{Amounts, Micros};
use super::names::{Owner, Owners};
use super::settings::{Grouping, Measure, Settings};
use super::step_function::Recorder;

/// The recorders of the total or of one part, each made at its first change.
#[derive(Debug, Default)]
struct Recorders([Option<Box<Recorder>>; Measure::COUNT]);

impl Recorders {
    #[inline]
    fn change(&mut self, measure: Measure, step: Micros, time: Micros, by: Amounts) {
        #[cold]
        fn start(step: Micros) -> Box<Recorder> {
            Box::new(Recorder::new(step))
        }
        self.0[measure.index()].get_or_insert_with(|| start(step)).change(time, by);
    }

    fn finish(self) -> Levels {
        let recorded = self.0.into_iter().enumerate();
        Levels(recorded.filter_map(|(index, recorder)| Some((index, recorder?.finish()))).collect())
    }
}

/// A change that is known before its time has come.
#[derive(Debug, PartialEq, Eq)]
struct Scheduled {
    time: Micros,
    measure: Measure,
    owner: Owner,
    by: Amounts,
}

impl Ord for Scheduled {
    /// The earliest is the greatest, as the heap needs. Changes at one instant commute.
    fn cmp(&self, other: &Self) -> Ordering {
        other.time.cmp(&self.time)
    }
}

impl PartialOrd for Scheduled {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Aggregates in the making. Its memory follows the open work and the steps in which anything changed.
#[derive(Debug)]
pub(super) struct Accumulator {
    start: Micros,
    end: Micros,
    /// The step of each measure for the total, where it is kept.
    total_steps: [Option<Micros>; Measure::COUNT],
    part_steps: [[Option<Micros>; Measure::COUNT]; 3],
    total: Recorders,
    parts: [Vec<Recorders>; 3],
    users: Vec<Activity>,
    scheduled: BinaryHeap<Scheduled>,
    pub counters: Counters,
}

impl Accumulator {
    pub(super) fn new(settings: &Settings) -> Self {
        let steps = |part| {
            let mut measures = Measure::all();
            std::array::from_fn(|_| settings.step_of(part, measures.next()?))
        };
        Self {
            start: settings.window.start(),
            end: settings.window.end(),
            total_steps: steps(None),
            part_steps: Grouping::ALL.map(|grouping| steps(Some(grouping))),
            total: Recorders::default(),
            parts: Default::default(),
            users: Vec::new(),
            scheduled: BinaryHeap::new(),
            counters: Counters::default(),
        }
    }

    /// Moves a level. `time` is not before that of any earlier change, nor past the window.
    #[inline]
    pub(super) fn change(&mut self, time: Micros, measure: Measure, owner: Owner, by: Amounts) {
        let time = time.max(self.start);
        self.record(time, measure, owner, by);
        if matches!(measure, Measure::Allocated | Measure::Waiting) {
            self.record(time, Measure::Needed, owner, by);
        }
    }

    #[inline(always)]
    fn record(&mut self, time: Micros, measure: Measure, owner: Owner, by: Amounts) {
        if let Some(step) = self.total_steps[measure.index()] {
            self.total.change(measure, step, time, by);
        }
        for grouping in Grouping::ALL {
            let step = self.part_steps[grouping as usize][measure.index()];
            if let (Some(step), Some(number)) = (step, owner.label(grouping)) {
                slot(&mut self.parts[grouping as usize], number).change(measure, step, time, by);
            }
        }
    }

    /// Holds `amounts` from `start` until `end`, or for good. Nothing is recorded before [`Self::settle`].
    pub(super) fn hold(
        &mut self,
        measure: Measure,
        owner: Owner,
        amounts: Amounts,
        start: Micros,
        end: Option<Micros>,
    ) {
        let is_empty = end.is_some_and(|end| end <= start.max(self.start)) || amounts == Amounts::NONE;
        if is_empty || self.total_steps[measure.index()].is_none() {
            return;
        }
        for (time, by) in [(Some(start), amounts), (end, -amounts)] {
            if let Some(time) = time.filter(|&time| time < self.end) {
                self.scheduled.push(Scheduled { time, measure, owner, by });
            }
        }
    }

    /// Records what is held up to `time`. Nothing may be held from an earlier time afterwards.
    pub(super) fn settle(&mut self, time: Micros) {
        while self.scheduled.peek().is_some_and(|next| next.time <= time) {
            if let Some(next) = self.scheduled.pop() {
                self.change(next.time, next.measure, next.owner, next.by);
            }
        }
    }

    /// Notes the length of a run or a wait, if it ended within the window.
    pub(super) fn note_length(&mut self, running: bool, user: u32, start: Micros, end: Micros) {
        match running {
            _ if end < self.start => {}
            true if end > start => self.user(user).runs.record(end - start),
            true => {}
            false => self.counters.waits.record(end - start),
        }
    }

    pub(super) fn user(&mut self, user: u32) -> &mut Activity {
        slot(&mut self.users, user as usize)
    }

    pub(super) fn finish(mut self, owners: &Owners) -> Aggregates {
        self.settle(Micros::MAX);
        let mut aggregates =
            Aggregates { total: self.total.finish(), counters: self.counters, ..Aggregates::default() };
        for (grouping, parts) in Grouping::ALL.into_iter().zip(self.parts) {
            let named = owners.names(grouping).iter().cloned().zip(parts.into_iter().map(Recorders::finish));
            aggregates.parts[grouping as usize] = named.filter(|(_, levels)| !levels.0.is_empty()).collect();
        }
        let named = owners.names(Grouping::User).iter().cloned().zip(self.users);
        aggregates.users = named.filter(|(_, activity)| *activity != Activity::default()).collect();
        aggregates
    }
}

fn slot<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if items.len() <= index {
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}
