//! A job as its log gives it, before any repair.

use plimsoll_core::demand::{Job, JobDetails, JobResource, Micros, Outcome, Owner, Request, SetApart};

use super::state::State;

/// The words that demand follows from. Saved summaries hold these, so their order and meaning are fixed.
pub(super) const SAVED_WORDS: usize = 21;
/// The others hold the job's details, with zero for what is unknown.
pub(super) const WORDS: usize = SAVED_WORDS + 3;
/// The flag of a job that its scheduler will never start. The two lowest bits are flags too, and the state lies between.
const IS_BARRED: u32 = 1 << 5;
/// The last word holds the energy above these bits. The lowest is a flag, and the others are the outcome.
const ENDING_BITS: u32 = 5;
const OUTCOMES: [Outcome; 8] = [
    Outcome::Unknown,
    Outcome::Completed,
    Outcome::Failed,
    Outcome::TimedOut,
    Outcome::OutOfMemory,
    Outcome::Cancelled,
    Outcome::NodeFailed,
    Outcome::Requeued,
];
/// Stands for no time, and sorts after every time.
const NEVER: i64 = i64::MAX;

/// A record as whole numbers, which sort by submission and then by job.
pub(super) type Words = [i64; WORDS];

/// Which part of a job a row is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Task {
    Whole,
    /// One task of an array, as in `7_2`.
    Index(u32),
    /// Several that have not started, as in `7_[3-9]`: the number of that list's text.
    List(u32),
}

/// Where a row stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Origin {
    /// Its file's position among those given.
    pub file: u32,
    /// How many repeats of the header lie above it.
    pub export: u32,
    /// The same for neighbouring rows with one id.
    pub block: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Record {
    /// Its id is that of its array or, where the log has no ids, stands for its labels and resources.
    pub job: Job,
    pub has_id: bool,
    pub task: Task,
    pub state: State,
    /// How long it has run, if it has no end.
    pub elapsed: Option<Micros>,
    /// How long it was suspended.
    pub suspended: Micros,
    /// Whether its partition is the first of several that it named.
    pub has_partition_list: bool,
    pub origin: Origin,
}

impl Record {
    pub(super) fn encode(&self) -> Words {
        let (job, Origin { file, export, block }) = (&self.job, self.origin);
        let [start, end, eligible, limit, elapsed] =
            [job.start, job.end, job.eligible, job.time_limit, self.elapsed]
                .map(|time| time.unwrap_or(NEVER));
        let pair = |high: u32, low: u32| i64::from(high) << 32 | i64::from(low);
        let task = match self.task {
            Task::Whole => 0,
            Task::Index(index) => pair(1, index),
            Task::List(number) => pair(2, number),
        };
        let barred = if job.set_apart == Some(SetApart::CouldNeverRun) { IS_BARRED } else { 0 };
        let flags = barred
            | (self.state as u32) << 2
            | u32::from(self.has_partition_list) << 1
            | u32::from(self.has_id);
        let [user, account, partition] = job.owner.0;
        let [asked, held, used] = [job.requested, job.allocated, job.used]
            .map(|request| JobResource::ALL.map(|resource| request.get(resource).unwrap_or(-1)));
        let mut words = [0; WORDS];
        words[..6].copy_from_slice(&[job.submit, job.id.cast_signed(), task, start, end, eligible]);
        words[6..10].copy_from_slice(&[limit, elapsed, self.suspended, pair(flags, user)]);
        words[10..13].copy_from_slice(&[pair(account, partition), pair(file, export), block.cast_signed()]);
        words[13..SAVED_WORDS].copy_from_slice(&[asked, held, used].as_flattened()[..8]);
        let JobDetails { outcome, nodes, name, joules, billing, used_gpus, has_many_tasks } = job.details;
        let known = |number: Option<u32>| number.map_or(0, |number| number.saturating_add(1));
        words[SAVED_WORDS..].copy_from_slice(&[
            pair(known(name), known(nodes)),
            pair(known(billing), known(used_gpus.map(f32::to_bits))),
            (joules.unwrap_or(0) << ENDING_BITS | (outcome as u64) << 1 | u64::from(has_many_tasks))
                .cast_signed(),
        ]);
        words
    }

    pub(super) fn decode(words: &Words) -> Self {
        let [submit, id, task, start, end, eligible, limit, elapsed, suspended, rest @ ..] = *words;
        let [user, labels, source, block, cpu, memory, gpu, rest @ ..] = rest;
        let [held @ .., used_cpu, used_memory, name_and_nodes, billing_and_gpus, ending] = rest;
        let time = |time: i64| (time != NEVER).then_some(time);
        let request = |quanta: [i64; 3]| Request::new(quanta.map(|amount| (amount >= 0).then_some(amount)));
        let halves = |word: i64| ((word >> 32) as u32, word as u32);
        let [(flags, user), (account, partition), (file, export)] = [user, labels, source].map(halves);
        let [(name, nodes), (billing, used_gpus)] = [name_and_nodes, billing_and_gpus].map(halves);
        let [name, nodes, billing, used_gpus] =
            [name, nodes, billing, used_gpus].map(|number| number.checked_sub(1));
        let outcome =
            OUTCOMES.get((ending & ((1 << ENDING_BITS) - 1)) as usize / 2).copied().unwrap_or_default();
        let joules = Some(ending.cast_unsigned() >> ENDING_BITS).filter(|&joules| joules > 0);
        let job = Job {
            owner: Owner([user, account, partition]),
            id: id.cast_unsigned(),
            submit,
            eligible: time(eligible),
            start: time(start),
            end: time(end),
            suspension: None,
            time_limit: time(limit),
            requested: request([cpu, memory, gpu]),
            allocated: request(held),
            used: request([used_cpu, used_memory, -1]),
            details: JobDetails {
                outcome,
                nodes,
                name,
                joules,
                billing,
                used_gpus: used_gpus.map(f32::from_bits),
                has_many_tasks: ending & 1 != 0,
            },
            set_apart: (flags & IS_BARRED != 0).then_some(SetApart::CouldNeverRun),
        };
        Self {
            job,
            has_id: flags & 1 != 0,
            task: match halves(task) {
                (1, index) => Task::Index(index),
                (2, number) => Task::List(number),
                _ => Task::Whole,
            },
            state: State::ALL.get(((flags & !IS_BARRED) >> 2) as usize).copied().unwrap_or_default(),
            elapsed: time(elapsed),
            suspended,
            has_partition_list: flags & 2 != 0,
            origin: Origin { file, export, block: block.cast_unsigned() },
        }
    }
}
