//! The Standard Workload Format of the Parallel Workloads Archive, version 2.2.

use plimsoll_core::demand::{Dialect, JobDetails, JobResource, LogFormat, Micros, Outcome, Request, SECOND};

use super::collector::{Collector, Details, Labels, RowError, Times, micros, quanta};
use super::lines::{self, Line};
use super::reader::{LogOptions, LogReader, Recognition, Rows};
use super::unit_check::{Heading, Headings};
use crate::{FileError, Input};

pub(super) const READER: LogReader = LogReader {
    format: LogFormat {
        name: "swf",
        noun: "an SWF log",
        usage_hint: "fields 6 and 7 are empty",
        dialect: Dialect::Swf,
    },
    help: "The Standard Workload Format",
    recognition: Recognition::Text(is_swf),
    rows: Rows::Jobs(read),
};

const FIELDS: usize = 18;
/// The fields up to the status are read as numbers. The later ones are labels.
const NUMBERS: usize = 11;
const HEADER_LABELS: [&str; 5] = ["Computer", "Installation", "MaxJobs", "MaxProcs", "UnixStartTime"];
const KIB: f64 = 1024.0;

/// Whether text starts like an SWF log: with its header, or with rows of 18 numbers.
fn is_swf(head: &str) -> bool {
    let lines = || head.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let is_row = |line: &str| {
        line.split_whitespace().take(FIELDS).filter(|field| field.parse::<f64>().is_ok()).count() == FIELDS
    };
    let rows = lines().filter(|line| !line.starts_with(';'));
    let labels =
        lines().map_while(|line| line.strip_prefix(';')).filter_map(|comment| comment.split_once(':'));
    labels.map(|(label, _)| label.trim()).any(|label| HEADER_LABELS.contains(&label))
        || rows.take(3).any(is_row)
}

fn read(input: Input, _: &LogOptions<'_>, collector: &mut Collector) -> Result<(), FileError> {
    collector.unit_check.headings = Headings {
        cpus: Heading::new("field 5", None),
        cpu_time: Heading::new("field 6", None),
        memory_used: Heading::new("field 7", Some(KIB)),
        memory: Heading { is_assumed: true, ..Heading::new("field 10", Some(KIB)) },
        ..Headings::default()
    };
    let mut follows_piece = false;
    lines::for_each(input, |line| {
        // Comments, and what follows the fields, may be in any encoding.
        let Some(chunk) = line.text.utf8_chunks().next() else { return Ok(true) };
        let text = chunk.valid();
        if let Some(comment) = text.strip_prefix(';') {
            read_header(comment, collector);
            return Ok(true);
        }
        let mut words = text.split_ascii_whitespace();
        let fields: [&str; FIELDS] = std::array::from_fn(|_| words.next().unwrap_or(""));
        if !chunk.invalid().is_empty()
            && (fields[FIELDS - 1].is_empty() || (words.next().is_none() && text == text.trim_end()))
        {
            return Err(line.not_text());
        }
        if fields[FIELDS - 1].is_empty() {
            line.check_not_cut()?;
            collector.skip(RowError::at("they have fewer than 18 fields", line.place()))?;
        } else {
            add_row(&fields, &line, &mut follows_piece, collector)?;
        }
        Ok(true)
    })
}

/// A job that was suspended has a line for each piece of its run, and may have one that sums them up.
fn add_row(
    fields: &[&str; FIELDS],
    line: &Line<'_>,
    follows_piece: &mut bool,
    collector: &mut Collector,
) -> Result<(), FileError> {
    let is_piece = ["2", "3", "4"].contains(&fields[10]);
    let earlier = collector.latest(fields[0]).and_then(|job| Some((job.submit, job.end?)));
    let summary = || RowError::at("they sum up a job whose pieces have lines of their own", line.place());
    match (earlier, *follows_piece, is_piece) {
        (Some(_), true, false) => return collector.skip(summary()),
        (Some(_), false, true) => collector.skip_latest(summary())?,
        _ => {}
    }
    let resumed = earlier.filter(|_| *follows_piece && is_piece);
    *follows_piece = is_piece;
    let mut errors = Vec::new();
    let label = |index: usize| if fields[index] == "-1" { "" } else { fields[index] };
    let labels = Labels {
        id: label(0),
        scope: label(11),
        user: label(11),
        account: Some(label(12)),
        partition: Some(label(15)),
        name: label(13),
    };
    match read_job(fields, collector.epoch, resumed, |reason| errors.push(RowError::at(reason, line.place())))
    {
        Ok((times, details)) => collector.add(labels, times, details, errors),
        Err(reason) => collector.skip_job(RowError::at(reason, line.place())),
    }
}

fn read_header(comment: &str, collector: &mut Collector) {
    let Some((label, value)) = comment.split_once(':') else { return };
    let value = value.split_whitespace().next().unwrap_or("");
    let number = value.parse::<f64>().ok().filter(|number| (0.0..1e11).contains(number));
    match (label.trim(), number) {
        ("UnixStartTime", Some(epoch)) => collector.epoch = epoch,
        ("MaxProcs", Some(cores)) => collector.size.0 = quanta(JobResource::Cpu, cores).unwrap_or(0),
        ("MaxNodes", Some(nodes)) => collector.size.1 = nodes as u64,
        ("TimeZoneString", _) if !value.is_empty() => collector.timezone = Some(value.to_owned()),
        _ => {}
    }
}

/// `resumed` is the submission and the end of the piece before this one.
fn read_job(
    fields: &[&str; FIELDS],
    epoch: f64,
    resumed: Option<(Micros, Micros)>,
    mut lose: impl FnMut(&'static str),
) -> Result<(Times, Details), &'static str> {
    let numbers: [Option<f64>; NUMBERS] = std::array::from_fn(|index| {
        fast_float2::parse(fields[index]).ok().filter(|number: &f64| number.is_finite())
    });
    if numbers[1..4].contains(&None) {
        return Err("a time is not a number");
    } else if numbers[4..].contains(&None) {
        lose("a field is not a number and is left out");
    }
    // -1 is no value.
    let [_, submit, wait, run, cores, cpu_time, used_memory, asked_cores, limit, asked_memory, _] =
        numbers.map(|number| number.filter(|&number| number >= 0.0));
    let time = |seconds: f64| micros(seconds).ok_or("a time is out of range");
    // A later piece has no submit time of its own, and waits from the end of the one before.
    let (submit, queued) = match submit {
        Some(submit) => (time(epoch + submit)?, time(epoch + submit)?),
        None => resumed.ok_or("they have no submit time")?,
    };
    let after = |seconds: f64| time(queued as f64 / SECOND as f64 + seconds).map(|time| time.max(queued));
    let (left_queue, end) = (after(wait.unwrap_or(0.0))?, after(wait.unwrap_or(0.0) + run.unwrap_or(0.0))?);
    let cores = cores.filter(|&cores| cores > 0.0);
    if cores.is_none() && end > left_queue {
        lose("they ran with no number of processors, and so hold none");
    }

    // Memory and CPU time are given for each processor.
    let request = |cores: Option<f64>, cpu_share: Option<f64>, kib_each: Option<f64>| {
        let total = |resource, each: Option<f64>| quanta(resource, cores? * each?);
        Request::new([
            total(JobResource::Cpu, cpu_share),
            total(JobResource::Memory, kib_each.map(|kib| kib * KIB)),
            None,
        ])
    };
    let outcome = match fields[10] {
        "1" | "3" => Outcome::Completed,
        "0" | "4" => Outcome::Failed,
        "5" => Outcome::Cancelled,
        _ => Outcome::Unknown,
    };
    let details = Details {
        submit,
        eligible: wait.map(|_| queued),
        time_limit: limit,
        requested: request(asked_cores.filter(|&cores| cores > 0.0).or(cores), Some(1.0), asked_memory),
        allocated: request(cores, Some(1.0), asked_memory),
        used: request(cores, cpu_time.zip(run).map(|(cpu_time, run)| cpu_time / run), used_memory),
        more: JobDetails { outcome, ..JobDetails::default() },
        is_barred: false,
    };
    Ok((Times { start: run.map(|_| left_queue), end: Some(end), ..Times::default() }, details))
}
