//! The waiting jobs, in an order that costs no more to walk when the queue is long.
//!
//! Each user has a queue, in which equal jobs in a row are one batch. A pass merges these queues lazily by
//! priority. It skips a capped user, or one with nothing small enough, in one step. Like a real scheduler, it
//! looks only so deep for jobs to backfill.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::demand::Amounts;
use crate::queue::amounts::{fits, least, minus};

/// The users and batches that one pass passes over: twice the default of Slurm's `bf_max_job_test`.
const DEPTH: usize = 1000;
/// The batches of one user that it looks at, so that one long queue cannot hide the others.
const USER_DEPTH: usize = 250;

/// The room for jobs that pass the first in the queue.
#[derive(Clone, Copy)]
pub(super) struct Opening {
    /// What is free until the reservation.
    pub free: Amounts,
    /// How long that is.
    pub seconds: i64,
    /// What will be left beside the reservation.
    pub spare: Amounts,
}

impl Opening {
    pub(super) fn admits(&self, need: Amounts, length: i64) -> bool {
        fits(need, self.free) && (length <= self.seconds || fits(need, self.spare))
    }

    /// What is left once such a job has started.
    pub(super) fn without(self, need: Amounts, length: i64) -> Self {
        let free = minus(self.free, need);
        let spare = if length <= self.seconds { self.spare } else { minus(self.spare, need) };
        Self { free, spare, ..self }
    }
}

/// A batch's place in the order of priority, and in its user's queue.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    rank: u32,
    job: u32,
    user: u32,
    position: u32,
}

/// Equal jobs of one user, linked from the first to the last.
#[derive(Clone, Copy)]
struct Batch {
    need: Amounts,
    length: i64,
    first: u32,
    last: u32,
}

#[derive(Clone, Default)]
struct UserQueue {
    batches: VecDeque<Batch>,
    /// Its entry among the heads, while it has batches.
    head: Place,
    /// No batch within the depth needs less, or is shorter.
    least: (Amounts, i64),
}

fn lower((need, length): (Amounts, i64), batch: &Batch) -> (Amounts, i64) {
    (least(need, batch.need), length.min(batch.length))
}

pub(super) struct Waiting {
    queues: Vec<UserQueue>,
    /// The job after each in its batch.
    links: Vec<u32>,
    /// Each waiting user's first batch, in order, as it was before this pass.
    heads: VecDeque<Place>,
    /// In this pass: the heads that were visited, the later batches to visit, and how much was passed over.
    visited: usize,
    later: BinaryHeap<Reverse<Place>>,
    depth: usize,
    /// The users whose first job started in this pass.
    moved: Vec<u32>,
}

impl Waiting {
    pub(super) fn new(users: usize, jobs: usize) -> Self {
        let (heads, later, moved) = Default::default();
        let (queues, links) = (vec![UserQueue::default(); users], vec![0; jobs]);
        Self { queues, links, heads, visited: 0, later, depth: 0, moved }
    }

    /// Adds a job that is newer than all the others. A lower rank goes first.
    pub(super) fn push(&mut self, job: u32, user: u32, rank: u32, need: Amounts, length: i64) {
        let (queue, batch) = (&mut self.queues[user as usize], Batch { need, length, first: job, last: job });
        match queue.batches.back_mut() {
            Some(last) if last.need == need && last.length == length => {
                self.links[last.last as usize] = job;
                last.last = job;
            }
            Some(_) => {
                if queue.batches.len() < USER_DEPTH {
                    queue.least = lower(queue.least, &batch);
                }
                queue.batches.push_back(batch);
            }
            None => {
                queue.batches.push_back(batch);
                (queue.least, queue.head) = ((need, length), Place { rank, job, user, position: 0 });
                let head = queue.head;
                self.heads.insert(self.heads.partition_point(|other| *other < head), head);
            }
        }
    }

    /// Gives each waiting user a new rank.
    pub(super) fn reorder(&mut self, mut rank_of: impl FnMut(usize) -> u32) {
        for head in &mut self.heads {
            head.rank = rank_of(head.user as usize);
            self.queues[head.user as usize].head = *head;
        }
        self.heads.make_contiguous().sort_unstable();
    }

    /// The next batch of this pass, which must then be taken from or passed over.
    pub(super) fn next(&mut self, is_capped: impl Fn(usize) -> bool) -> Option<Place> {
        while self.depth < DEPTH {
            let place = match (self.heads.get(self.visited), self.later.peek()) {
                (Some(&head), later) if later.is_none_or(|Reverse(later)| head < *later) => {
                    self.visited += 1;
                    head
                }
                _ => self.later.pop()?.0,
            };
            if !is_capped(place.user as usize) {
                return Some(place);
            }
        }
        None
    }

    /// What a job of a batch needs, and for how long at most.
    pub(super) fn request(&self, place: Place) -> (Amounts, i64) {
        let batch = &self.queues[place.user as usize].batches[place.position as usize];
        (batch.need, batch.length)
    }

    /// Removes a batch's first job.
    pub(super) fn take(&mut self, place: Place) -> u32 {
        let (queue, position) = (&mut self.queues[place.user as usize], place.position as usize);
        if place == queue.head {
            self.moved.push(place.user);
        }
        let batch = &mut queue.batches[position];
        if batch.first == batch.last {
            queue.batches.remove(position);
            if let Some(entering) = queue.batches.get(USER_DEPTH - 1) {
                queue.least = lower(queue.least, entering);
            }
        } else {
            batch.first = self.links[batch.first as usize];
        }
        if let Some(next) = queue.batches.get(position) {
            self.later.push(Reverse(Place { job: next.first, ..place }));
        }
        place.job
    }

    /// Leaves a batch waiting, and goes on to its user's next that `opening` admits. An opening only shrinks.
    pub(super) fn pass_over(&mut self, place: Place, opening: Opening) {
        let (queue, from) = (&mut self.queues[place.user as usize], place.position as usize);
        self.depth += 1;
        if !opening.admits(queue.least.0, queue.least.1) {
            return;
        }
        let mut least = (queue.batches[from].need, queue.batches[from].length);
        let end = queue.batches.len().min(USER_DEPTH);
        for (batch, position) in queue.batches.range(end.min(from + 1)..end).zip(place.position + 1..) {
            if opening.admits(batch.need, batch.length) {
                self.later.push(Reverse(Place { job: batch.first, position, ..place }));
                return;
            }
            least = lower(least, batch);
            self.depth += 1;
        }
        if from == 0 {
            queue.least = least;
        }
    }

    /// Puts the users whose first job started in their new places.
    pub(super) fn end_pass(&mut self) {
        (self.visited, self.depth) = (0, 0);
        self.later.clear();
        while let Some(user) = self.moved.pop() {
            let queue = &mut self.queues[user as usize];
            let old = queue.head;
            self.heads.remove(self.heads.partition_point(|other| *other < old));
            if let Some(batch) = queue.batches.front() {
                let head = Place { job: batch.first, ..old };
                queue.head = head;
                self.heads.insert(self.heads.partition_point(|other| *other < head), head);
            }
        }
    }
}
