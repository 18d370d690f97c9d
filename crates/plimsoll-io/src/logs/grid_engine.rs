//! Grid Engine's `accounting` file, with the fields of `accounting(5)` between colons.

use plimsoll_core::demand::{Dialect, JobDetails, LogFormat, Outcome};
use rustc_hash::FxHashMap;

use super::collector::{Collector, Labels, RowError};
use super::job_row::{JobRow, clock, first_lines, number, text_of};
use super::lines::{self, Line};
use super::reader::{LogOptions, LogReader, Recognition, Rows};
use crate::{FileError, Input};

pub(super) const READER: LogReader = LogReader {
    format: LogFormat {
        name: "grid-engine",
        noun: "a Grid Engine accounting file",
        usage_hint: "its cpu and maxvmem are zero",
        dialect: Dialect::Accounting,
    },
    help: "Grid Engine's accounting file",
    recognition: Recognition::Text(|head| first_lines(head).any(|line| Record::new(line).is_some())),
    rows: Rows::Jobs(read),
};

// Positions, counted from zero.
const QUEUE: usize = 0;
const GROUP: usize = 2;
const OWNER: usize = 3;
const NAME: usize = 4;
const JOB: usize = 5;
const ACCOUNT: usize = 6;
const TIMES: [usize; 3] = [8, 9, 10];
const FAILED: usize = 11;
const EXIT_STATUS: usize = 12;
const PROJECT: usize = 31;
const PARALLEL_ENVIRONMENT: usize = 33;
const SLOTS: usize = 34;
const TASK: usize = 35;
const CPU: usize = 36;
const CATEGORY: usize = 39;
const PARALLEL_TASK: usize = 41;
const MAX_VIRTUAL: usize = 42;
const FIELDS: usize = 45;
/// Only Univa's and Altair's have it.
const MAX_RESIDENT: usize = 47;

/// They write milliseconds too. As seconds, this would be after the year 5000.
const MIN_MILLISECONDS: f64 = 1e11;
const NONE: &str = "NONE";

struct Record<'a>(Vec<&'a str>);

impl<'a> Record<'a> {
    /// The category may hold colons, so its end is found by the fields that follow it.
    fn new(line: &'a str) -> Option<Self> {
        let mut fields: Vec<&str> = line.split(':').collect();
        let is_number = |index: usize| fields.get(index).is_some_and(|field| number(field).is_some());
        let follows = |next: usize| {
            is_number(next)
                && !is_number(next + 1)
                && is_number(next + 2)
                && (is_number(next + 3) || fields.len() == next + 3)
        };
        let next = (CATEGORY + 1..fields.len()).find(|&next| follows(next))?;
        if ![JOB, FAILED, SLOTS, TASK].into_iter().chain(TIMES).all(is_number) {
            return None;
        }
        let offset = |index: usize| fields[..index].iter().map(|field| field.len() + 1).sum::<usize>();
        let category = &line[offset(CATEGORY)..offset(next) - 1];
        fields.splice(CATEGORY..next, [category]);
        Some(Self(fields))
    }

    /// Whether it has all that is read: a later field of Univa's, or all the fields of the others.
    fn is_surely_whole(&self) -> bool {
        let is_univas = self.number(TIMES[0]).is_some_and(|time| time >= MIN_MILLISECONDS);
        self.0.len() > MAX_RESIDENT + 1 || (!is_univas && self.0.len() == FIELDS)
    }

    fn number(&self, index: usize) -> Option<f64> {
        number(self.0.get(index)?)
    }

    /// The first of some resources in the hard list, as in `-l h_rt=600,h_vmem=2G`.
    fn asked(&self, names: &[&'static str]) -> Option<(&'static str, &'a str)> {
        let hard = self.0[CATEGORY].split("-soft ").next()?;
        let list = hard.split(' ').skip_while(|word| *word != "-l").nth(1)?;
        let value = |name| list.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        names.iter().find_map(|&name| Some((name, value(name)?)))
    }

    fn asked_memory(&self) -> Option<(&'static str, &'a str)> {
        self.asked(&["m_mem_free", "h_rss", "mem_free", "h_vmem"]).filter(|(_, each)| *each != "INFINITY")
    }

    /// The request for memory is for each slot.
    fn memory(&self) -> Option<(&'static str, f64)> {
        let (name, each) = self.asked_memory()?;
        Some((name, bytes(each)? * self.number(SLOTS)?))
    }

    /// Its CPU seconds and its most memory, of the kind that it asked for.
    fn usage(&self) -> [f64; 2] {
        let is_virtual = self.memory().is_some_and(|memory| memory.0 == "h_vmem");
        let resident = self.number(MAX_RESIDENT).filter(|&bytes| bytes > 0.0 && !is_virtual);
        [self.number(CPU), resident.or(self.number(MAX_VIRTUAL))].map(|used| used.unwrap_or(0.0))
    }

    fn job(&self, [cpu_seconds, memory_used]: [f64; 2]) -> JobRow {
        let seconds = |time: f64| if time < MIN_MILLISECONDS { time } else { time / 1000.0 };
        let [submit, start, end] =
            TIMES.map(|index| self.number(index).filter(|&time| time > 0.0).map(seconds));
        let memory = self.memory().map(|memory| memory.1);
        let outcome = match (self.0[FAILED], self.0[EXIT_STATUS]) {
            ("0", "0") => Outcome::Completed,
            // It was migrated, or scheduled again.
            ("24" | "25", _) => Outcome::Requeued,
            (_, "137") if memory.is_some_and(|held| memory_used >= held) => Outcome::OutOfMemory,
            _ => Outcome::Failed,
        };
        let is_on_one_node = self.0[PARALLEL_ENVIRONMENT] == NONE || self.0[SLOTS] == "1";
        JobRow {
            submit,
            eligible: submit,
            start,
            // A job that could not be started has neither time.
            end: if start.is_some() { end } else { end.or(submit) },
            time_limit: self.asked(&["h_rt", "s_rt"]).and_then(|limit| clock(limit.1)),
            held: [
                self.number(SLOTS),
                memory,
                self.asked(&["gpu", "gpus", "ngpus"]).and_then(|gpus| number(gpus.1)),
            ],
            cpu_seconds: Some(cpu_seconds),
            memory_used: Some(memory_used),
            more: JobDetails { outcome, nodes: is_on_one_node.then_some(1), ..JobDetails::default() },
            doubts: Vec::from_iter(
                (self.asked_memory().is_some() && memory.is_none())
                    .then_some("their request for memory cannot be read, and is taken as none"),
            ),
            ..JobRow::default()
        }
    }
}

/// A capital is a power of 1,024, and a small letter one of 1,000.
fn bytes(text: &str) -> Option<f64> {
    let suffixed = [("KMGT", 1024f64), ("kmgt", 1000.0)].into_iter().find_map(|(letters, base)| {
        letters
            .chars()
            .zip(1..)
            .find_map(|(letter, power)| Some((text.strip_suffix(letter)?, base.powi(power))))
    });
    let (amount, size) = suffixed.unwrap_or((text, 1.0));
    Some(number(amount)? * size)
}

fn read(input: Input, _: &LogOptions<'_>, collector: &mut Collector) -> Result<(), FileError> {
    let mut of_tasks = FxHashMap::default();
    lines::for_each_record(input, |line| read_line(line, &mut of_tasks, collector))
}

/// `of_tasks` is what the tasks of parallel jobs have used. They end, and are written, before their job.
fn read_line(
    line: &Line<'_>,
    of_tasks: &mut FxHashMap<String, [f64; 2]>,
    collector: &mut Collector,
) -> Result<(), FileError> {
    let text = text_of(line);
    if text.starts_with('#') || text.len() == 1 && line.check_not_cut().is_ok() {
        return Ok(());
    }
    let record = Record::new(&text);
    if !record.as_ref().is_some_and(Record::is_surely_whole) {
        line.check_not_cut()?;
    }
    let Some(record) = record else {
        return collector.skip(RowError::at("they do not have the fields of accounting(5)", line.place()));
    };
    let fields = &record.0;
    let id = if fields[TASK] == "0" {
        fields[JOB].to_owned()
    } else {
        format!("{}_{}", fields[JOB], fields[TASK])
    };
    let ([cpu, memory], [earlier_cpu, earlier_memory]) =
        (record.usage(), of_tasks.remove(&id).unwrap_or_default());
    let usage = [cpu + earlier_cpu, memory + earlier_memory];
    if fields[PARALLEL_TASK] != NONE {
        of_tasks.insert(id, usage);
        return Ok(());
    }
    // With no account of its own, a job has `sge`.
    let account =
        [fields[PROJECT], fields[ACCOUNT]].into_iter().find(|name| ![NONE, "sge", ""].contains(name));
    let labels = Labels {
        id: &id,
        scope: "",
        user: fields[OWNER],
        account: Some(account.unwrap_or(fields[GROUP])),
        partition: Some(fields[QUEUE]),
        name: fields[NAME],
    };
    record.job(usage).add_line(collector, labels, line)
}
