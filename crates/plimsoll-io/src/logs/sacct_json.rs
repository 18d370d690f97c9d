//! The output of `sacct --json`, read one job at a time.

use std::fmt;
use std::io::BufReader;

use plimsoll_core::demand::{Dialect, JobDetails, JobResource, LogFormat, Outcome};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::collector::{Collector, Labels, RowError, quanta};
use super::job_row::JobRow;
use super::lines::CUT_OFF;
use super::reader::{LogOptions, LogReader, Recognition, Rows};
use super::slurm::{self, MIB};
use super::state::{State, outcome};
use crate::{FileError, Input};

pub(super) const READER: LogReader = LogReader {
    format: LogFormat {
        name: "sacct-json",
        noun: "an sacct export in JSON",
        usage_hint: "export it without -X",
        dialect: Dialect::Slurm,
    },
    help: "The output of sacct in JSON",
    recognition: Recognition::Text(|head| {
        head.trim_start().starts_with('{')
            && head.contains("\"jobs\"")
            && ["\"allocation_nodes\"", "\"Slurm\"", "\"slurm\""].iter().any(|key| head.contains(key))
    }),
    rows: Rows::Jobs(read),
};

/// Since Slurm 23.02, a number that may be missing or unlimited is an object.
#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Number {
    Plain(f64),
    Marked { set: bool, infinite: bool, number: f64 },
}

fn value(number: Option<Number>) -> Option<f64> {
    match number? {
        Number::Plain(number) => Some(number),
        Number::Marked { set, infinite, number } => (set && !infinite).then_some(number),
    }
}

/// A state is a word or, since 23.11, a list that starts with it.
#[derive(Deserialize)]
#[serde(untagged)]
enum Words {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
struct JobState {
    current: Words,
    reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CpuTime {
    seconds: f64,
    microseconds: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Time {
    submission: Option<Number>,
    eligible: Option<Number>,
    start: Option<Number>,
    end: Option<Number>,
    elapsed: Option<Number>,
    suspended: Option<Number>,
    /// In minutes.
    limit: Option<Number>,
    total: CpuTime,
}

#[derive(Deserialize)]
struct Count {
    #[serde(rename = "type")]
    kind: String,
    name: Option<String>,
    count: Option<Number>,
}

/// A list of resources as the other form of export writes it: `cpu=8,gres/gpu=1`.
fn written(counts: &[Count]) -> String {
    let entry = |Count { kind, name, count }: &Count| {
        let (name, count) = (name.as_deref().unwrap_or(""), value(*count).filter(|&count| count >= 0.0)?);
        Some(format!("{kind}{}{name}={count}", if name.is_empty() { "" } else { "/" }))
    };
    counts.iter().filter_map(entry).collect::<Vec<_>>().join(",")
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobResources {
    allocated: Vec<Count>,
    requested: Vec<Count>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Array {
    job_id: u64,
    task_id: Option<Number>,
    /// The tasks that have not started.
    task: Option<String>,
    /// The throttle is at `max.running.tasks`.
    limits: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Totals {
    total: Vec<Count>,
}

/// What the other form calls `TRESUsageInTot` stands under `requested`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct StepResources {
    requested: Totals,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tasks {
    count: Option<Number>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    time: Time,
    tres: StepResources,
    tasks: Tasks,
}

#[derive(Deserialize)]
struct Job {
    job_id: u64,
    cluster: Option<String>,
    user: Option<String>,
    account: Option<String>,
    partition: Option<String>,
    name: Option<String>,
    state: JobState,
    time: Time,
    tres: JobResources,
    #[serde(default)]
    array: Array,
    #[serde(default)]
    steps: Vec<Step>,
}

/// The indices in a mask such as `0x1C`, which is how the database keeps an array's waiting tasks.
fn indices(mask: &str) -> String {
    let digits = mask.chars().rev().filter_map(|digit| digit.to_digit(16));
    let bits = digits.flat_map(|digit| (0..4).map(move |bit| digit >> bit & 1 == 1));
    let set: Vec<usize> = bits.enumerate().filter_map(|(index, is_set)| is_set.then_some(index)).collect();
    let ranges = set.chunk_by(|a, b| a + 1 == *b).map(|run| format!("{}-{}", run[0], run[run.len() - 1]));
    ranges.collect::<Vec<_>>().join(",")
}

impl Job {
    /// Its id as the other form writes it.
    fn id(&self) -> String {
        let Array { job_id, task_id, task, limits } = &self.array;
        match (task.as_deref().filter(|list| !list.is_empty()), value(*task_id)) {
            _ if *job_id == 0 => self.job_id.to_string(),
            (Some(list), _) => {
                let list = list.strip_prefix("0x").map_or_else(|| list.to_owned(), indices);
                let throttle = limits["max"]["running"]["tasks"]
                    .as_u64()
                    .filter(|&most| most > 0 && !list.contains('%'));
                format!("{job_id}_[{list}{}]", throttle.map(|most| format!("%{most}")).unwrap_or_default())
            }
            (None, Some(index)) => format!("{job_id}_{index}"),
            (None, None) => self.job_id.to_string(),
        }
    }

    fn row(&self, id: &str) -> JobRow {
        let word = match &self.state.current {
            Words::One(word) => word.as_str(),
            Words::Several(words) => words.first().map_or("", String::as_str),
        };
        let (state, time) = (State::of(word), &self.time);
        let [allocated, requested] =
            [&self.tres.allocated, &self.tres.requested].map(|counts| written(counts));
        let amounts = |list: &str, copies: f64| {
            let gpus = slurm::tres_gpus(list).ok().flatten();
            let memory = slurm::tres_count(list, "mem").map(|mib| mib * MIB);
            [slurm::tres_count(list, "cpu"), memory, gpus].map(|amount| Some(copies * amount?))
        };
        let never_ran =
            state == State::Waiting || (outcome(word) == Outcome::Cancelled && allocated.is_empty());
        let seconds = |time: &Time| time.total.seconds + time.total.microseconds / 1e6;
        JobRow {
            submit: value(time.submission),
            eligible: value(time.eligible),
            start: value(time.start).filter(|_| !never_ran),
            end: value(time.end).filter(|_| state != State::Waiting && !state.is_under_way()),
            state,
            elapsed: value(time.elapsed),
            suspended: value(time.suspended),
            // The two highest numbers of 32 bits stand for the partition's limit and for none.
            time_limit: value(time.limit)
                .filter(|&minutes| minutes < f64::from(u32::MAX - 1))
                .map(|minutes| 60.0 * minutes),
            held: amounts(if allocated.is_empty() { &requested } else { &allocated }, 1.0),
            requested: amounts(&requested, slurm::tasks_at_once(id)),
            // Some releases leave the job's own total at zero.
            cpu_seconds: Some(seconds(time).max(self.steps.iter().map(|step| seconds(&step.time)).sum())),
            more: JobDetails { outcome: outcome(word), ..slurm::details(&allocated, &requested) },
            is_barred: self.state.reason.as_deref().is_some_and(slurm::is_barred),
            ..JobRow::default()
        }
    }

    fn add_to(&self, collector: &mut Collector, place: impl Fn() -> String) -> Result<(), FileError> {
        let id = self.id();
        let [scope, user, account, partition, name] =
            [&self.cluster, &self.user, &self.account, &self.partition, &self.name]
                .map(|text| text.as_deref().unwrap_or(""));
        let labels =
            Labels { id: &id, scope, user, account: Some(account), partition: Some(partition), name };
        if !self.row(&id).add_to(collector, labels, place)? {
            return Ok(());
        }
        for Step { time, tres, tasks } in &self.steps {
            let times =
                JobRow { start: value(time.start), end: value(time.end), ..JobRow::default() }.times();
            let usage = written(&tres.requested.total);
            let memory =
                slurm::tres_count(&usage, "mem").and_then(|bytes| quanta(JobResource::Memory, bytes));
            collector.add_step(times, memory, Vec::new());
            collector.describe_step(times, value(tasks.count), slurm::tres_count(&usage, slurm::GPU_USE));
        }
        Ok(())
    }
}

/// Walks through an export, and through its list of jobs.
struct Walk<'a> {
    file: &'a str,
    collector: &'a mut Collector,
    jobs: u64,
    /// What stopped the walk, if it was not the JSON.
    failure: Option<FileError>,
}

impl Walk<'_> {
    fn add(&mut self, job: &RawValue) -> Result<(), FileError> {
        self.jobs += 1;
        let place = || format!("{}, job {} of the list", self.file, self.jobs);
        match serde_json::from_str::<Job>(job.get()) {
            Ok(job) => job.add_to(self.collector, place),
            Err(error) => self.collector.skip_job(RowError::at(
                "they do not have the fields that sacct writes",
                format!("{}: {error}", place()),
            )),
        }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Walk<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Walk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of jobs")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            match key.as_str() {
                "jobs" => members.next_value_seed(&mut *self)?,
                "errors" => {
                    if let Some(error) = members.next_value::<Vec<serde_json::Value>>()?.first() {
                        let problem = format!(
                            "sacct reported an error, so jobs may be missing; export it again: {:.200}",
                            error.to_string()
                        );
                        self.failure = Some(FileError::new(self.file, problem));
                        return Err(de::Error::custom("stopped"));
                    }
                }
                _ => members.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut jobs: A) -> Result<(), A::Error> {
        while let Some(job) = jobs.next_element::<Box<RawValue>>()? {
            if let Err(error) = self.add(&job) {
                self.failure = Some(error);
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}

fn read(input: Input, _: &LogOptions<'_>, collector: &mut Collector) -> Result<(), FileError> {
    let file = input.name().to_owned();
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(input.into_text()));
    let mut walk = Walk { file: &file, collector, jobs: 0, failure: None };
    // Exports that were appended to one file follow each other.
    loop {
        if let Err(error) = (&mut walk).deserialize(&mut json) {
            let line = error.line() as u64;
            return Err(walk.failure.unwrap_or_else(|| match () {
                () if error.is_eof() => FileError::at(&file, line, CUT_OFF),
                () if error.is_io() => FileError::reading(&file, &error.into()),
                () => FileError::new(
                    &file,
                    format!("is not the JSON that sacct writes ({error}); export it again"),
                ),
            }));
        }
        match json.end() {
            Ok(()) => return Ok(()),
            Err(error) if error.is_io() => return Err(FileError::reading(&file, &error.into())),
            Err(_) => {}
        }
    }
}
