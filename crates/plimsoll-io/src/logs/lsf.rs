//! The `JOB_FINISH` records of LSF's `lsb.acct`.

use plimsoll_core::demand::{Dialect, JobDetails, LogFormat, Outcome};
use rustc_hash::FxHashSet;

use super::collector::{Collector, Labels, RowError};
use super::job_row::{JobRow, first_lines, number, text_of};
use super::lines::{self, Line};
use super::reader::{LogOptions, LogReader, Recognition, Rows};
use super::roles::Role;
use super::slurm::{self, MIB};
use super::unit_check::{Heading, RESERVATION};
use crate::{FileError, Input};

pub(crate) const READER: LogReader = LogReader {
    format: LogFormat {
        name: "lsf",
        noun: "an LSF accounting file",
        usage_hint: "its ru_utime and maxRMem are empty",
        dialect: Dialect::Accounting,
    },
    help: "LSF's lsb.acct",
    recognition: Recognition::Text(|head| {
        first_lines(head).any(|line| {
            ["\"JOB_FINISH\" ", "\"JOB_RESIZE\" ", "\"EVENT_ADRSV_FINISH\" "]
                .iter()
                .any(|kind| line.starts_with(kind))
        })
    }),
    rows: Rows::Jobs(read),
};

// Positions before the lists of hosts, counted from zero.
const END: usize = 2;
const JOB: usize = 3;
const PROCESSORS: usize = 6;
const SUBMIT: usize = 7;
const BEGIN: usize = 8;
const START: usize = 10;
const USER: usize = 11;
const QUEUE: usize = 12;
const REQUIREMENT: usize = 13;
const BEFORE_HOSTS: usize = 22;
// Positions after them.
const STATUS: usize = 0;
const NAME: usize = 2;
const CPU_TIMES: [usize; 2] = [4, 5];
const PROJECT: usize = 24;
const INDEX: usize = 29;
const MAX_MEMORY: usize = 30;
const EXIT_INFO: usize = 38;
const AFTER_HOSTS: usize = 53;
// Positions after the use of each host, which older releases end before.
const RUN_LIMIT: usize = 0;
const EFFECTIVE_REQUIREMENT: usize = 3;

const KIB: f64 = 1024.0;
const FOR_EACH_HOST: &str = "their rusage does not say whether it is for each host or each task, and is taken for each host, as LSF does by default";

/// The fields of a line. Text stands in quotes, and a quote within it is doubled.
fn split(mut line: &str) -> Option<Vec<&str>> {
    let mut fields = Vec::new();
    while !line.is_empty() {
        let (field, rest) = match line.strip_prefix('"') {
            Some(text) => {
                let mut end = text.find('"')?;
                while text[end + 1..].starts_with('"') {
                    end += 2 + text[end + 2..].find('"')?;
                }
                (&text[..end], &text[end + 1..])
            }
            None => line.split_once(' ').unwrap_or((line, "")),
        };
        fields.push(field);
        line = rest.trim_start();
    }
    Some(fields)
}

type Fields<'a> = &'a [&'a str];

/// A count and so many items of `width` fields, and what follows them.
fn list<'a>(fields: Fields<'a>, width: usize) -> Option<(Fields<'a>, Fields<'a>)> {
    let (count, rest) = fields.split_first()?;
    rest.split_at_checked(count.parse::<usize>().ok()?.checked_mul(width)?)
}

/// What follows the submission's extensions and the use of each host.
fn tail<'a>(fields: Fields<'a>) -> Option<Fields<'a>> {
    let (hosts, mut rest) = list(fields.get(AFTER_HOSTS..)?, 2)?.1.split_first()?;
    for _ in 0..hosts.parse::<usize>().ok()? {
        // A host's name and four figures, and then pairs of its own.
        rest = list(rest.get(5..)?, 2)?.1;
    }
    Some(rest)
}

struct Record<'a> {
    head: Fields<'a>,
    /// A name for each slot, or `16*name`.
    hosts: Fields<'a>,
    body: Fields<'a>,
    tail: Fields<'a>,
}

impl<'a> Record<'a> {
    fn new(fields: Fields<'a>) -> Option<Self> {
        let (head, rest) = fields.split_at_checked(BEFORE_HOSTS)?;
        let (hosts, body) = list(list(rest, 1)?.1, 1)?;
        (body.len() > MAX_MEMORY && number(body[STATUS]).is_some()).then(|| Self {
            head,
            hosts,
            body,
            tail: tail(body).unwrap_or(&[]),
        })
    }

    /// An amount in `rusage[mem=4000/task:duration=1h]`, and what it is for, if that is said.
    fn reserved(&self, resource: &str) -> Option<(&'a str, &'a str)> {
        let of = |requirement: &'a str| {
            let rusage = requirement.split_once("rusage[")?.1.split([']', '|']).next()?;
            let value = rusage
                .split([':', ','])
                .find_map(|pair| pair.trim().strip_prefix(resource)?.strip_prefix('='))?;
            Some(value.split_once('/').unwrap_or((value, "")))
        };
        self.tail.get(EFFECTIVE_REQUIREMENT).copied().and_then(of).or_else(|| of(self.head[REQUIREMENT]))
    }

    /// By `exitInfo`, whose numbers are those of `TERM_PREEMPT` and its like in `lsbatch.h`.
    fn outcome(&self) -> Outcome {
        const DONE: u32 = 64;
        let whole = |index: usize| self.body.get(index).and_then(|field| field.parse::<u32>().ok());
        match whole(EXIT_INFO) {
            _ if whole(STATUS).is_some_and(|status| status & DONE != 0) => Outcome::Completed,
            Some(5 | 6) => Outcome::TimedOut,
            Some(16) => Outcome::OutOfMemory,
            Some(8 | 9 | 14 | 15) => Outcome::Cancelled,
            Some(1 | 10 | 11) => Outcome::Requeued,
            _ => Outcome::Failed,
        }
    }

    /// `unit` is the bytes of a reservation that names none.
    fn job(&self, unit: f64) -> JobRow {
        let [submit, begin, start, end, asked] =
            [SUBMIT, BEGIN, START, END, PROCESSORS].map(|index| number(self.head[index]));
        let hosts = || self.hosts.iter().map(|&host| host.split_once('*').unwrap_or(("1", host)));
        let slots = hosts().filter_map(|host| number(host.0)).sum::<f64>().max(asked.unwrap_or(0.0));
        let nodes = hosts().map(|host| host.1).collect::<FxHashSet<_>>().len();
        let total = |(amount, scope): (&str, &str), bare: f64| {
            let copies = match scope {
                "job" => 1.0,
                "task" => slots,
                _ => nodes.max(1) as f64,
            };
            Some(copies * slurm::scaled(amount, bare).ok()??)
        };
        let memory = self.reserved("mem");
        let is_unclear =
            memory.is_some_and(|memory| memory.1.is_empty()) && nodes > 0 && slots > nodes as f64;
        let gpus = self.reserved("ngpus_physical").or_else(|| self.reserved("ngpus_excl_p"));
        JobRow {
            submit,
            eligible: begin.filter(|&begin| begin > 0.0).or(submit),
            start,
            end,
            time_limit: self.tail.get(RUN_LIMIT).and_then(|limit| number(limit)),
            held: [
                Some(slots),
                memory.and_then(|memory| total(memory, unit)),
                gpus.and_then(|gpus| total(gpus, 1.0)),
            ],
            cpu_seconds: Some(CPU_TIMES.into_iter().filter_map(|index| number(self.body[index])).sum()),
            memory_used: number(self.body[MAX_MEMORY]).map(|kib| kib * KIB),
            more: JobDetails {
                outcome: self.outcome(),
                nodes: (nodes > 0).then_some(nodes as u32),
                ..JobDetails::default()
            },
            doubts: is_unclear.then_some(FOR_EACH_HOST).into_iter().collect(),
            ..JobRow::default()
        }
    }
}

fn read(input: Input, options: &LogOptions<'_>, collector: &mut Collector) -> Result<(), FileError> {
    let mut unit = None;
    for map in options.columns {
        unit =
            map.unit.filter(|_| map.role == Role::Memory && map.role.suits(map.unit)).map(|unit| unit.size);
        if unit.is_none() {
            let problem = "has fixed fields, so ‹map› can only name the unit of its reservations, as in ‹map=memory_gib=rusage›";
            return Err(FileError::new(input.name(), problem));
        }
    }
    collector.unit_check.headings.memory =
        Heading { is_assumed: unit.is_none(), ..Heading::new(RESERVATION, unit) };
    lines::for_each_record(input, |line| read_line(line, unit.unwrap_or(MIB), collector))
}

fn read_line(line: &Line<'_>, unit: f64, collector: &mut Collector) -> Result<(), FileError> {
    let text = text_of(line);
    let fields = split(&text).unwrap_or_default();
    let is_job = fields.first() == Some(&"JOB_FINISH");
    let record = Record::new(&fields).filter(|_| is_job);
    if record.as_ref().is_none_or(|record| record.tail.len() <= EFFECTIVE_REQUIREMENT) {
        line.check_not_cut()?;
    }
    let Some(record) = record else {
        let is_other_event = !is_job && !fields.is_empty() && text.starts_with('"');
        let odd = || RowError::at("they do not have the fields of JOB_FINISH", line.place());
        return if is_other_event || text.starts_with('#') { Ok(()) } else { collector.skip(odd()) };
    };
    let (job, index) = (record.head[JOB], record.body[INDEX]);
    let id = if index == "0" { job.to_owned() } else { format!("{job}_{index}") };
    let labels = Labels {
        id: &id,
        scope: "",
        user: record.head[USER],
        account: Some(record.body[PROJECT]),
        partition: Some(record.head[QUEUE]),
        name: &record.body[NAME].replace("\"\"", "\""),
    };
    record.job(unit).add_line(collector, labels, line)
}
