//! Finding the rows that another export has too, or has in a later state.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use plimsoll_core::demand::{Dialect, Job, JobResource, Micros};
use rustc_hash::FxHashMap;

use super::record::{Origin, Record, Task};
use super::slurm::TaskList;

/// Takes the rows that have one id and one submission.
pub(super) struct Repeats {
    dialect: Dialect,
    lists: Vec<TaskList>,
    ids: SharedIds,
}

/// What a table's rows with one id and one submission are, over the whole log.
#[derive(Clone, Copy, Default)]
pub(super) struct SharedIds {
    /// How often a task stands beside another that differs, and how often apart from such.
    together: usize,
    apart: usize,
    /// The ids whose rows look like one job in two or three exports, and those whose rows cannot be one job.
    copied: usize,
    divided: usize,
}

impl SharedIds {
    pub(super) fn add(&mut self, rows: &[Record]) {
        if rows.len() < 2 || !rows.iter().all(|row| row.has_id && row.task == Task::Whole) {
            return;
        }
        let [together, apart] = Blocks::of(rows).layout();
        self.together += together;
        self.apart += apart;
        // More equal rows may as well be an array whose tasks ran in step.
        let is_few = rows.len() == 2 || (rows.len() == 3 && has_progress(rows));
        let is_one = can_be_one_job(rows);
        self.copied += usize::from(is_one && is_few);
        self.divided += usize::from(!is_one);
    }

    /// Whether these rows are one job's, wherever they stand: sorting pasted exports brings them together.
    fn are_one_job(self, rows: &[Record]) -> bool {
        let is_twin = rows.len() == 2 && has_progress(rows) && rows.iter().all(|row| row.job.start.is_some());
        (is_twin || self.copied > self.divided) && can_be_one_job(rows)
    }
}

/// Whether the rows could show one job at different times: those that have a start or an end agree on it.
fn can_be_one_job(rows: &[Record]) -> bool {
    let jobs = || rows.iter().map(|row| &row.job).filter(|job| job.start.or(job.end).is_some());
    jobs().max_by_key(|job| job.end).is_none_or(|last| {
        let cpus = |job: &Job| job.requested.get(JobResource::Cpu);
        jobs()
            .all(|job| job.start == last.start && job.end.or(last.end) == last.end && cpus(job) == cpus(last))
    })
}

/// Whether some rows are further on than others.
fn has_progress(rows: &[Record]) -> bool {
    rows.iter().any(|row| (row.job.start, row.job.end) != (rows[0].job.start, rows[0].job.end))
}

/// Rows that could be the same job. There are as many jobs as any one export has rows.
#[derive(Default)]
struct Tally {
    jobs: u64,
    rows_by_export: FxHashMap<(u32, u32, u64), u64>,
}

impl Repeats {
    pub(super) fn new(dialect: Dialect, lists: &[String], ids: SharedIds) -> Self {
        Self { dialect, lists: lists.iter().map(|list| TaskList::new(list)).collect(), ids }
    }

    /// Shows each row, and whether it is a repeat.
    pub(super) fn mark_repeats(&self, rows: &mut [Record], mut take: impl FnMut(&Record, bool)) {
        if let [row] = &*rows {
            return take(row, false);
        }
        // The latest state of each task comes first. An array's list only gets shorter.
        rows.sort_by_cached_key(|row| {
            let list = self.list(row).map(|list| (is_open(row), list.len()));
            let (start, end) = (row.job.start, row.job.end);
            (list, row.task, start.is_none(), start, Reverse((end, row.state, row.elapsed)))
        });
        let mut met = BTreeSet::new();
        for rows in rows.chunk_by(|a, b| a.task == b.task) {
            let list = self.list(&rows[0]);
            // One export never shows a task both on a waiting list and elsewhere.
            if is_open(&rows[0]) && list.is_some_and(|list| list.has_any(&met)) {
                rows.iter().for_each(|row| take(row, true));
                continue;
            }
            met.extend(list.into_iter().flat_map(TaskList::firsts));
            if let Task::Index(index) = rows[0].task {
                met.insert(index);
            }
            self.mark_task(rows, &mut take);
        }
    }

    fn list(&self, row: &Record) -> Option<&TaskList> {
        let Task::List(number) = row.task else { return None };
        self.lists.get(number as usize)
    }

    fn mark_task(&self, rows: &[Record], take: &mut impl FnMut(&Record, bool)) {
        // Slurm and SWF give each run an id of its own. A table may give an array's tasks one id and equal rows.
        let is_unique = rows[0].has_id
            && (self.dialect != Dialect::Table || rows[0].task != Task::Whole || self.ids.are_one_job(rows));
        let blocks = Blocks::of(rows);
        // Where tasks usually stand apart in one export, an id that returns is no sign of another export.
        let by_block = rows[0].has_id && self.ids.apart <= self.ids.together && !blocks.are_scattered();
        let copies = blocks.copies();
        // Of all the rows, of those with the latest's start, and of those with its end too.
        let mut tallies: [Tally; 3] = Default::default();
        let mut latest = (None, None);
        for row in rows {
            let (start, end) = (row.job.start, row.job.end);
            let agreeing = if start == latest.0 { 2 + usize::from(end == latest.1) } else { 1 };
            tallies[agreeing..].fill_with(Tally::default);
            latest = (start, end);
            // An export made while a job waited or ran has less of its life to compare.
            let alike = &tallies[match (start, end) {
                (None, None) => 0,
                (None, _) if self.dialect == Dialect::Swf => 0,
                (_, Some(_)) if !is_unique => 2,
                _ => 1,
            }];
            let Origin { file, export, block } = row.origin;
            let is_own_export = by_block || copies.contains(&(file, export, block));
            let export = (file, export, if is_own_export { block } else { 0 });
            let own = alike.rows_by_export.get(&export).filter(|_| !is_unique);
            let is_repeat = own.copied().unwrap_or(0) < alike.jobs;
            for tally in &mut tallies {
                tally.jobs += u64::from(!is_repeat);
                if !is_unique {
                    *tally.rows_by_export.entry(export).or_default() += 1;
                }
            }
            take(row, is_repeat);
        }
    }
}

fn is_open(row: &Record) -> bool {
    row.job.end.is_none() && !row.state.has_ended()
}

/// A finished task's start, end and CPUs.
type Run = (Option<Micros>, Option<Micros>, Option<i64>);

/// The finished tasks that share an id, by file and export, and by block of neighbouring rows.
struct Blocks(BTreeMap<(u32, u32), BTreeMap<u64, BTreeSet<Run>>>);

impl Blocks {
    fn of(rows: &[Record]) -> Self {
        let mut blocks = Self(BTreeMap::new());
        let counts =
            |row: &&Record| rows.len() > 1 && row.has_id && row.task == Task::Whole && row.job.end.is_some();
        for Record { job, origin, .. } in rows.iter().filter(counts) {
            let block =
                blocks.0.entry((origin.file, origin.export)).or_default().entry(origin.block).or_default();
            block.insert((job.start, job.end, job.requested.get(JobResource::Cpu)));
        }
        blocks
    }

    /// Whether an export has tasks that no one block has together.
    fn are_scattered(&self) -> bool {
        self.0.values().any(|blocks| {
            let tasks = blocks.values().flatten().collect::<BTreeSet<_>>().len();
            blocks.values().all(|block| block.len() < tasks)
        })
    }

    /// How often a task stands beside another that differs, and how often apart from such.
    fn layout(&self) -> [usize; 2] {
        let blocks = || self.0.values().flat_map(BTreeMap::values);
        let apart = if self.are_scattered() { blocks().count() - self.0.len() } else { 0 };
        [blocks().map(|block| block.len() - 1).sum(), apart]
    }

    /// The blocks with several tasks that an earlier block has too, which is no chance.
    fn copies(&self) -> BTreeSet<(u32, u32, u64)> {
        let mut copies = BTreeSet::new();
        for (&(file, export), blocks) in &self.0 {
            let mut met = BTreeSet::new();
            let repeated = blocks.iter().filter(|&(_, runs)| runs.len() > 1 && !met.insert(runs));
            copies.extend(repeated.map(|(&block, _)| (file, export, block)));
        }
        copies
    }
}
