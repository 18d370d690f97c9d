//! The running jobs: when they end, and when the scheduler expects them to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::demand::Amounts;
use crate::queue::amounts::{fits, minus, plus};

pub(super) struct Running {
    /// Each job's end and slot.
    ends: BinaryHeap<Reverse<(i64, u32)>>,
    /// Each job's number, need and the time at which its limit is up.
    slots: Vec<(u32, Amounts, i64)>,
    free_slots: Vec<u32>,
    /// What is due back at each time, if reservations are made.
    due: Option<BTreeMap<i64, Amounts>>,
    /// The last reservation's time, and what is due after it. The next is usually near, and is sought from here.
    cursor: i64,
    later: Amounts,
}

impl Running {
    pub(super) fn new(reserves: bool) -> Self {
        let (ends, slots, free_slots) = Default::default();
        Self { ends, slots, free_slots, due: reserves.then(BTreeMap::new), cursor: 0, later: Amounts::NONE }
    }

    pub(super) fn next_end(&self) -> Option<i64> {
        self.ends.peek().map(|Reverse((end, _))| *end)
    }

    pub(super) fn push(&mut self, job: u32, need: Amounts, end: i64, due: i64) {
        let slot = self.free_slots.pop().unwrap_or(self.slots.len() as u32);
        match self.slots.get_mut(slot as usize) {
            Some(entry) => *entry = (job, need, due),
            None => self.slots.push((job, need, due)),
        }
        self.ends.push(Reverse((end, slot)));
        self.change_due(due, need);
    }

    /// A job that has ended by `now`, and what it held.
    pub(super) fn pop_ended(&mut self, now: i64) -> Option<(u32, Amounts)> {
        self.next_end().filter(|&end| end <= now)?;
        let Reverse((_, slot)) = self.ends.pop()?;
        let (job, need, due) = self.slots[slot as usize];
        self.free_slots.push(slot);
        self.change_due(due, minus(Amounts::NONE, need));
        Some((job, need))
    }

    fn change_due(&mut self, time: i64, change: Amounts) {
        let Some(due) = &mut self.due else { return };
        let amounts = due.entry(time).or_default();
        *amounts = plus(*amounts, change);
        if *amounts == Amounts::NONE {
            due.remove(&time);
        }
        if time > self.cursor {
            self.later = plus(self.later, change);
        }
    }

    /// When the jobs, which now hold more than `room`, are first due to hold no more, and what is then left of it.
    pub(super) fn first_time_within(&mut self, room: Amounts) -> (i64, Amounts) {
        let Some(due) = &self.due else { return (self.cursor, Amounts::NONE) };
        if fits(self.later, room) {
            for (&time, &amounts) in due.range(..=self.cursor).rev() {
                self.cursor = time;
                if !fits(plus(self.later, amounts), room) {
                    break;
                }
                self.later = plus(self.later, amounts);
            }
        } else {
            for (&time, &amounts) in due.range(self.cursor + 1..) {
                (self.cursor, self.later) = (time, minus(self.later, amounts));
                if fits(self.later, room) {
                    break;
                }
            }
        }
        (self.cursor, minus(room, self.later))
    }
}
