//! Puts jobs in the order of their submission, in bounded memory. Exact peaks need time order, and
//! exports come sorted by id, by user or by end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use super::record::{WORDS, Words};

/// 50 MB of jobs are sorted at a time. More than that wait in temporary files.
const JOBS_IN_MEMORY: usize = 1 << 18;

/// The jobs so far.
pub(super) struct Sorter {
    records: Vec<Words>,
    spilled: Vec<(File, usize)>,
    max_in_memory: usize,
}

impl Default for Sorter {
    fn default() -> Self {
        Self { records: Vec::new(), spilled: Vec::new(), max_in_memory: JOBS_IN_MEMORY }
    }
}

impl Sorter {
    pub(super) fn push(&mut self, words: Words) -> io::Result<()> {
        self.records.push(words);
        if self.records.len() < self.max_in_memory {
            return Ok(());
        }
        self.records.sort_unstable();
        let mut out = BufWriter::new(tempfile::tempfile()?);
        for record in &self.records {
            out.write_all(record.map(i64::to_le_bytes).as_flattened())?;
        }
        self.spilled.push((out.into_inner()?, self.records.len()));
        self.records.clear();
        Ok(())
    }

    /// Shows every job, in order.
    pub(super) fn for_each(&mut self, mut take: impl FnMut(&Words) -> io::Result<()>) -> io::Result<()> {
        self.records.sort_unstable();
        let mut runs: Vec<Box<dyn Iterator<Item = io::Result<Words>> + '_>> =
            vec![Box::new(self.records.iter().copied().map(Ok))];
        for (file, count) in &mut self.spilled {
            file.rewind()?;
            let mut file = BufReader::new(file);
            runs.push(Box::new((0..*count).map(move |_| {
                let mut bytes = [[0; 8]; WORDS];
                file.read_exact(bytes.as_flattened_mut())?;
                Ok(bytes.map(i64::from_le_bytes))
            })));
        }
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            heads.extend(run.next().transpose()?.map(|record| Reverse((record, index))));
        }
        while let Some(Reverse((record, index))) = heads.pop() {
            take(&record)?;
            heads.extend(runs[index].next().transpose()?.map(|record| Reverse((record, index))));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_core::demand::{Job, JobDetails, Outcome, Owner, Request, SetApart};

    use super::super::record::{Origin, Record, Task};
    use super::super::state::State;
    use super::*;

    #[test]
    fn jobs_come_back_whole_and_in_order_from_temporary_files() {
        let job = |submit: i64| Job {
            owner: Owner::of_user(submit as u32),
            id: u64::MAX - submit as u64,
            submit,
            eligible: Some(submit + 1),
            start: Some(submit + 2).filter(|_| submit % 2 == 0),
            end: None,
            suspension: None,
            time_limit: Some(9),
            requested: Request::new([Some(1), None, Some(0)]),
            allocated: Request::new([Some(2), Some(3), Some(4)]),
            used: Request::new([None, Some(5), None]),
            details: JobDetails {
                outcome: Outcome::Requeued,
                nodes: Some(2),
                name: Some(0),
                joules: Some(1 << 40),
                billing: None,
                used_gpus: Some(0.25),
                has_many_tasks: submit % 2 == 0,
            },
            set_apart: (submit % 3 == 0).then_some(SetApart::CouldNeverRun),
        };
        let record = |submit: i64| Record {
            job: job(submit),
            has_id: submit % 2 == 0,
            task: [Task::Whole, Task::Index(u32::MAX), Task::List(0)][submit as usize % 3],
            state: State::ALL[submit as usize % 6],
            elapsed: Some(6),
            suspended: 7,
            has_partition_list: submit % 5 == 0,
            origin: Origin { file: 2, export: 3, block: 8 },
        };
        let mut sorter = Sorter { max_in_memory: 7, ..Sorter::default() };
        for index in 0..50 {
            sorter.push(record(index * 17 % 50).encode()).unwrap();
        }
        assert_eq!(sorter.spilled.len(), 7);
        for _ in 0..2 {
            let mut found = Vec::new();
            let keep = |words: &Words| {
                found.push(Record::decode(words));
                Ok(())
            };
            sorter.for_each(keep).unwrap();
            assert_eq!(found, (0..50).map(record).collect::<Vec<_>>());
        }
    }
}
