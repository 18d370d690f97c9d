//! The tasks that run or wait, looked up once for every event of a trace.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::boundary::{OpenTask, TaskKey};

/// Neighbouring tasks of a job come and go together, so they share a block and its cache lines.
const BLOCK: u32 = 8;

type Block = [Option<OpenTask>; BLOCK as usize];

#[derive(Debug, Default)]
pub(super) struct OpenTasks(FxHashMap<TaskKey, Box<Block>>);

impl OpenTasks {
    /// Sets a task's state, where `None` is not open, and gives its earlier one.
    pub(super) fn replace(&mut self, (job, index): TaskKey, next: Option<OpenTask>) -> Option<OpenTask> {
        let place = (index % BLOCK) as usize;
        match (self.0.entry((job, index / BLOCK)), next) {
            (entry, Some(task)) => entry.or_default()[place].replace(task),
            (Entry::Vacant(_), None) => None,
            (Entry::Occupied(mut block), None) => {
                let earlier = block.get_mut()[place].take();
                if block.get().iter().all(Option::is_none) {
                    block.remove();
                }
                earlier
            }
        }
    }

    /// In order of their keys.
    pub(super) fn into_tasks(self) -> impl Iterator<Item = (TaskKey, OpenTask)> {
        let mut blocks = Vec::from_iter(self.0);
        blocks.sort_unstable_by_key(|(key, _)| *key);
        blocks.into_iter().flat_map(|((job, number), block)| {
            (0..BLOCK)
                .zip(*block)
                .filter_map(move |(place, task)| Some(((job, number * BLOCK + place), task?)))
        })
    }
}
