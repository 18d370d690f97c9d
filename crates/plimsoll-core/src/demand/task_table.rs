//! The state of every task of a trace, looked up once for each event.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::amounts::Micros;
use super::boundary::{TaskKey, word_and_bit};

/// A task that runs or waits, in so few bytes that all of a cluster's stay in the processor's cache.
#[derive(Clone, Copy, Debug)]
pub(super) struct State {
    pub since: Micros,
    /// The number of its user and request.
    pub request: u32,
    pub running: bool,
}

/// The tasks of one [word](word_and_bit). Neighbours come and go together, and so share cache lines.
#[derive(Debug, Default)]
struct Block {
    seen: u64,
    open: u64,
    /// Each open task, at the position of its bit. The others' places hold nothing of meaning.
    tasks: Vec<State>,
}

/// A task before an event.
#[derive(Clone, Copy, Debug)]
pub(super) enum Earlier {
    Unseen {
        /// Whether none of its neighbours was seen either, so that its job may be new too.
        is_alone: bool,
    },
    Open(State),
    Ended,
}

#[derive(Debug, Default)]
pub(super) struct TaskTable(FxHashMap<TaskKey, Block>);

impl TaskTable {
    /// Sets a task's state, where `None` is not open, and gives its earlier one.
    #[inline]
    pub(super) fn replace(&mut self, key: TaskKey, next: Option<State>) -> Earlier {
        let (word, bit) = word_and_bit(key);
        let (block, place) = (self.0.entry(word).or_default(), bit.trailing_zeros() as usize);
        let earlier = if block.open & bit != 0 {
            Earlier::Open(block.tasks[place])
        } else if block.seen & bit != 0 {
            Earlier::Ended
        } else {
            Earlier::Unseen { is_alone: block.seen == 0 }
        };
        block.seen |= bit;
        if let Some(task) = next {
            if block.tasks.len() <= place {
                block.tasks.resize(place + 1, task);
            }
            block.tasks[place] = task;
            block.open |= bit;
        } else {
            block.open &= !bit;
            if block.open == 0 {
                block.tasks = Vec::new();
            }
        }
        earlier
    }

    /// What `describe` makes of each task that runs or waits.
    pub(super) fn open<T>(&self, describe: impl Fn(State) -> T) -> BTreeMap<TaskKey, T> {
        let mut blocks: Vec<_> = self.0.iter().filter(|(_, block)| block.open != 0).collect();
        blocks.sort_unstable_by_key(|(word, _)| **word);
        let mut open =
            Vec::with_capacity(blocks.iter().map(|(_, block)| block.open.count_ones() as usize).sum());
        for (&(job, number), block) in blocks {
            let tasks = (0..).zip(&block.tasks).filter(|(place, _)| block.open >> place & 1 == 1);
            open.extend(tasks.map(|(place, task)| ((job, number * u64::BITS + place), describe(*task))));
        }
        BTreeMap::from_iter(open)
    }

    /// The bits of the tasks that were seen, by word.
    pub(super) fn seen(&self) -> BTreeMap<TaskKey, u64> {
        self.0.iter().map(|(word, block)| (*word, block.seen)).collect()
    }
}
