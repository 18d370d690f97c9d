//! The accounting files of PBS Professional, OpenPBS and Torque: `date;type;id;key=value key=value`.

use plimsoll_core::demand::{Dialect, JobDetails, LogFormat, Outcome};
use rustc_hash::FxHashSet;

use super::collector::{Collector, Labels, RowError};
use super::job_row::{JobRow, clock, first_lines, number, text_of};
use super::lines::{self, Line};
use super::reader::{LogOptions, LogReader, Recognition, Rows};
use super::slurm;
use crate::{FileError, Input};

pub(super) const READER: LogReader = LogReader {
    format: LogFormat {
        name: "pbs",
        noun: "a PBS accounting file",
        usage_hint: "its resources_used.cput is missing or zero",
        dialect: Dialect::Accounting,
    },
    help: "The accounting files of PBS or Torque",
    recognition: Recognition::Text(is_pbs),
    rows: Rows::Jobs(read),
};

/// A record's type, id and message.
fn split(line: &str) -> Option<[&str; 3]> {
    let mut parts = line.splitn(4, ';');
    let [date, kind, id, message] = [parts.next()?, parts.next()?, parts.next()?, parts.next()?];
    let is_dated = date.len() >= 19 && date.matches('/').count() == 2 && date.matches(':').count() == 2;
    let is_record = kind.len() == 1 && kind.starts_with(char::is_alphabetic);
    (is_dated && is_record).then_some([kind, id, message])
}

/// A table may have a date and a letter first too, but has no pairs. PBS may begin a day with its licences.
fn is_pbs(head: &str) -> bool {
    first_lines(head).filter_map(split).any(|[_, id, message]| message.contains('=') || id == "license")
}

/// A message's keys and values.
struct Record<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Record<'a> {
    /// A value with spaces stands in quotes of either kind.
    fn new(mut message: &'a str) -> Self {
        let mut pairs = Vec::new();
        while let Some((before, after)) = message.split_once('=') {
            let quoted =
                ['"', '\''].into_iter().find_map(|quote| after.strip_prefix(quote)?.split_once(quote));
            let (value, rest) = quoted.or(after.split_once(' ')).unwrap_or((after, ""));
            pairs.push((before.rsplit(' ').next().unwrap_or(before), value));
            message = rest;
        }
        Self(pairs)
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|pair| pair.0 == key).map(|pair| pair.1)
    }

    fn asked(&self, resource: &str) -> Option<&'a str> {
        self.0.iter().find(|pair| pair.0.strip_prefix("Resource_List.") == Some(resource)).map(|pair| pair.1)
    }

    /// A resource's sum over `(a:ncpus=2+b:ncpus=4)+(c:ncpus=2)`, which only PBS Professional writes.
    fn on_vnodes(&self, resource: &str) -> Option<f64> {
        let pairs =
            self.get("exec_vnode")?.split([':', '+', '(', ')']).filter_map(|part| part.split_once('='));
        pairs
            .filter(|pair| pair.0 == resource)
            .filter_map(|pair| size(pair.1))
            .reduce(|sum, amount| sum + amount)
    }

    /// A resource's sum over Torque's `2:ppn=8:gpus=1+n7:ppn=4`. A node that names none has `usual`.
    fn on_nodes(&self, names: &[&str], usual: f64) -> Option<f64> {
        let of_kind = |kind: &str| {
            let count = kind.split(':').next().and_then(number).unwrap_or(1.0);
            let mut pairs = kind.split(':').filter_map(|part| part.split_once('='));
            count
                * pairs.find(|pair| names.contains(&pair.0)).and_then(|pair| number(pair.1)).unwrap_or(usual)
        };
        Some(self.asked("nodes").or(self.asked("nodect"))?.split('+').map(of_kind).sum())
    }

    fn cores(&self) -> Option<f64> {
        let stated = self.asked("ncpus").and_then(number);
        (self.on_vnodes("ncpus").or(stated.filter(|_| self.asked("select").is_some())))
            .or_else(|| self.get("exec_host").and_then(slots))
            .or_else(|| self.on_nodes(&["ppn"], 1.0).into_iter().chain(stated).reduce(f64::max))
            .or(self.asked("procs").and_then(number))
            .or(stated)
    }

    fn gpus(&self) -> Option<f64> {
        (self.on_vnodes("ngpus").or_else(|| self.get("exec_gpus").and_then(slots)))
            .or_else(|| ["ngpus", "gpus", "gpu"].into_iter().find_map(|name| number(self.asked(name)?)))
            .or_else(|| self.on_nodes(&["gpus", "gpu"], 0.0))
    }

    fn nodes(&self) -> Option<u32> {
        let hosts = self.get("exec_host")?.split('+').filter_map(|slot| slot.split('/').next());
        Some(hosts.collect::<FxHashSet<_>>().len() as u32)
    }

    /// The servers give their own reasons as negative numbers, and a signal as 256 and more.
    fn outcome(&self) -> Outcome {
        let is_torque = self.get("exec_vnode").is_none();
        match self.get("Exit_status").and_then(|status| status.parse::<i32>().ok()) {
            None => Outcome::Unknown,
            Some(0) => Outcome::Completed,
            Some(-29) => Outcome::TimedOut,
            Some(-27 | -26) => Outcome::OutOfMemory,
            Some(-11) if is_torque => Outcome::TimedOut,
            Some(-10) if is_torque => Outcome::OutOfMemory,
            // Deleting a job sends SIGTERM, and then SIGKILL.
            Some(271 | 265) => Outcome::Cancelled,
            Some(_) => Outcome::Failed,
        }
    }

    fn job(&self) -> JobRow {
        let time = |key| self.get(key).and_then(number);
        let (submit, cores) = (time("ctime").or(time("qtime")), self.cores());
        let mut doubts = Vec::new();
        let mut read = |text: Option<&str>, parse: fn(&str) -> Option<f64>| {
            let amount = parse(text?);
            if amount.is_none() && doubts.is_empty() {
                doubts.push("an amount or a duration cannot be read and is left out");
            }
            amount
        };
        let for_each_core = read(self.asked("pmem"), size).zip(cores).map(|(each, cores)| each * cores);
        let memory = self.on_vnodes("mem").or(read(self.asked("mem"), size)).or(for_each_core);
        JobRow {
            submit,
            eligible: time("etime").filter(|&time| time > 0.0).or(submit),
            start: time("start"),
            end: time("end"),
            time_limit: read(self.asked("walltime"), clock),
            held: [cores, memory, self.gpus()],
            cpu_seconds: read(self.get("resources_used.cput"), clock),
            memory_used: read(self.get("resources_used.mem"), size),
            more: JobDetails { outcome: self.outcome(), nodes: self.nodes(), ..JobDetails::default() },
            doubts,
            ..JobRow::default()
        }
    }
}

/// A count, or bytes from `512mb`. A word is eight bytes.
fn size(text: &str) -> Option<f64> {
    let (text, each) = text.strip_suffix(['w', 'W']).map_or((text, 1.0), |words| (words, 8.0));
    Some(each * slurm::scaled(text, 1.0).ok()??)
}

/// The slots in `a/0+a/1`, `a/0-3,6` or `a/0*4`.
fn slots(list: &str) -> Option<f64> {
    let range = |range: &str| match (range.split_once('*'), range.split_once('-')) {
        (Some((_, count)), _) => number(count),
        (_, Some((first, last))) => Some(number(last)? - number(first)? + 1.0),
        _ => number(range).map(|_| 1.0),
    };
    list.split('+').map(|host| host.rsplit_once('/')?.1.split(',').map(range).sum::<Option<f64>>()).sum()
}

fn read(input: Input, _: &LogOptions<'_>, collector: &mut Collector) -> Result<(), FileError> {
    lines::for_each_record(input, |line| read_line(line, collector))
}

fn read_line(line: &Line<'_>, collector: &mut Collector) -> Result<(), FileError> {
    let text = text_of(line);
    let Some([kind, id, message]) = split(&text) else {
        line.check_not_cut()?;
        return collector.skip(RowError::at("they are no accounting records", line.place()));
    };
    let record = Record::new(if matches!(kind, "E" | "R") { message } else { "" });
    // The wall time is the last of the figures that are read.
    let seconds = record.get("resources_used.walltime").and_then(|time| time.splitn(3, ':').nth(2));
    if seconds.is_none_or(|seconds| seconds.len() < 2) {
        line.check_not_cut()?;
    }
    let (id, server) = id.split_once('.').unwrap_or((id, ""));
    // A run that is put back in the queue ends in R. An array's own record sums up those of its tasks.
    if !(kind == "E" || (kind == "R" && record.get("end").is_some())) || id.ends_with("[]") {
        return Ok(());
    }
    let id = id.trim_end_matches(']').replace(['[', '-'], "_");
    let project = record.get("project").filter(|project| *project != "_pbs_project_default");
    let labels = Labels {
        id: &id,
        scope: server,
        user: record.get("user").unwrap_or(""),
        account: Some(record.get("account").or(project).or(record.get("group")).unwrap_or("")),
        partition: Some(record.get("queue").unwrap_or("")),
        name: record.get("jobname").unwrap_or(""),
    };
    let mut job = record.job();
    if kind == "R" {
        job.more.outcome = Outcome::Requeued;
    }
    job.add_line(collector, labels, line)
}
