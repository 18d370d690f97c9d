//! Google's ClusterData2011_2 trace: task events, and if they are there, task usage and machine events.

mod events;
mod fields;

use plimsoll_core::demand::{
    Capacity, Dialect, JobUsers, LogFormat, MachineEvent, Reading, Settings, ShardTable, Summary,
    UsageAggregator, check_shards,
};
use rayon::prelude::*;

use self::fields::Fields;
use super::lines;
use super::log_file::{LogFile, RowDigest};
use super::reader::{LogOptions, LogReader, Recognition, Rows};
use crate::FileError;
use crate::error::SourceError;

pub(crate) const READER: LogReader = LogReader {
    format: LogFormat {
        name: "google",
        noun: "a Google 2011 trace",
        usage_hint: "add the task_usage folder",
        dialect: Dialect::Trace,
    },
    help: "The Google 2011 trace",
    recognition: Recognition::Text(|head| table_of_text(head).is_some()),
    rows: Rows::Events(|files, options| read_with_jobs(files, options, None)),
};

/// The folders of the tables that are read.
pub(crate) const FOLDERS: [(&str, ShardTable); 3] = [
    ("task_events", ShardTable::TaskEvents),
    ("task_usage", ShardTable::TaskUsage),
    ("machine_events", ShardTable::MachineEvents),
];
/// The first version of the trace lacks the 20th.
const USAGE_FIELDS: usize = 19;
const MACHINE_FIELDS: usize = 6;
/// The zone of the trace's daily cycles.
const ZONE: &str = "America/New_York";

/// The table of which some text is a part, judged by its first rows.
fn table_of_text(head: &str) -> Option<ShardTable> {
    let table_of_row = |line: &str| {
        let fields: Vec<&str> = line.trim().split(',').collect();
        let are_whole =
            |positions: &[usize]| positions.iter().all(|&position| fields[position].parse::<u64>().is_ok());
        match fields.len() {
            events::FIELDS if are_whole(&[0, 2, 3, 5]) && fields[5].len() == 1 => {
                Some(ShardTable::TaskEvents)
            }
            USAGE_FIELDS | 20 if are_whole(&[0, 1, 2, 3]) => Some(ShardTable::TaskUsage),
            MACHINE_FIELDS
                if are_whole(&[0, 1])
                    && ["0", "1", "2"].contains(&fields[2])
                    && fields[3].parse::<f64>().is_err() =>
            {
                Some(ShardTable::MachineEvents)
            }
            _ => None,
        }
    };
    // A table with a header is some other table.
    let mut lines = head.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).peekable();
    lines.peek().filter(|first| first.starts_with(|letter: char| letter.is_ascii_digit()))?;
    lines.take(3).find_map(table_of_row)
}

/// The table that a file's folder names.
pub(crate) fn table_of_folder(file: &LogFile) -> Option<ShardTable> {
    let folder = file.path.parent()?.file_name()?;
    FOLDERS.into_iter().find(|(name, _)| folder == *name).map(|(_, table)| table)
}

/// The parts of each table, in order, with no hole between them.
fn sort_into_tables(files: Vec<LogFile>) -> Result<[Vec<LogFile>; 3], SourceError> {
    let mut tables: [Vec<LogFile>; 3] = Default::default();
    let mut shards = Vec::new();
    for mut file in files {
        let table = match table_of_folder(&file) {
            Some(table) => table,
            None => file.peek(|input| table_of_text(&input.head_text()))?.unwrap_or(ShardTable::TaskEvents),
        };
        shards.push(file.shard(table, &RowDigest::default()));
        tables[FOLDERS.iter().position(|folder| folder.1 == table).unwrap_or(0)].push(file);
    }
    check_shards(shards.iter())?;
    tables.iter_mut().for_each(|parts| parts.sort_by_key(|part| part.number));
    Ok(tables)
}

/// Reads any of the tables. Usage finds its users in `jobs` or, failing that, in the events among the files.
pub(crate) fn read_with_jobs(
    files: Vec<LogFile>,
    options: &LogOptions<'_>,
    jobs: Option<JobUsers>,
) -> Result<Summary, SourceError> {
    let [events, usage, machines] = sort_into_tables(files)?;
    if let Some(part) = usage.first().filter(|_| events.is_empty() && jobs.is_none()) {
        let problem = "is task usage, which names no users; give the task_events too or, to summarize, their summary with ‹jobs›";
        return Err(FileError::new(part.path.display(), problem).into());
    }
    let (settings, mut sizes) = (options.settings, None);
    let mut summary = rayon::in_place_scope(|scope| {
        scope.spawn(|_| sizes = (!machines.is_empty()).then(|| read_machines(machines, settings)));
        events::read(events, options)
    })?;
    if !usage.is_empty() {
        let jobs = jobs.unwrap_or_else(|| summary.job_users());
        let mut parts = usage;
        // A round at a time, so that few parts' sums wait to be added.
        for round in parts.chunks_mut(2 * rayon::current_num_threads()) {
            let sums: Vec<_> =
                round.par_iter_mut().map(|part| read_usage(part, options.settings, &jobs)).collect();
            sums.into_iter().try_for_each(|sum| Ok::<_, SourceError>(summary.append(sum?)?))?;
        }
    }
    if let Some(sizes) = sizes {
        summary.append(sizes?)?;
    }
    check_shards(summary.header.shards.iter())?;
    summary.header.timezone = Some(ZONE.to_owned());
    Ok(summary)
}

/// Reads a part in which `take` understands each row of at least `fields` fields, or gives `None`.
fn read_rows(
    part: &mut LogFile,
    fields: usize,
    mut take: impl FnMut(&lines::Line<'_>, &mut Reading) -> Option<()>,
) -> Result<Reading, FileError> {
    let mut reading = Reading::default();
    lines::for_each(part.open()?, |line| {
        let is_short = fields::count(line.text) < fields;
        if is_short {
            line.check_not_cut()?;
        }
        if is_short || take(&line, &mut reading).is_none() {
            reading.rows += 1;
            reading.skip("they do not have the fields of their table", || line.place());
        }
        Ok(true)
    })?;
    part.check_readable(&reading)?;
    Ok(reading)
}

fn read_usage(part: &mut LogFile, settings: Settings, jobs: &JobUsers) -> Result<Summary, FileError> {
    let (mut sink, mut digest) = (UsageAggregator::new(settings, jobs), RowDigest::default());
    let reading = read_rows(part, USAGE_FIELDS, |line, reading| {
        let mut fields = Fields::of(line.text);
        let (start, end, job) = (fields.moment()?.time()?, fields.moment()?.time()?, fields.integer()?);
        let (index, _machine) = (fields.integer()?, fields.text()?);
        let used = fields::request(fields.text()?, fields.text()?);
        if end < start || end > settings.window.end() {
            return (end >= start).then_some(());
        }
        reading.rows += 1;
        digest.add(start, &[end, job.cast_signed(), index.cast_signed()]);
        if !fields::is_complete(used) {
            reading.keep_in_part(
                "their use of CPU or memory is blank or no number, and is taken as zero",
                || line.place(),
            );
        }
        if !sink.add(job, start, end, used.amounts()) {
            reading.keep_in_part("their job is not among the task events, so their user is unknown", || {
                line.place()
            });
        }
        Some(())
    })?;
    let mut summary = sink.finish(READER.format);
    (summary.reading, summary.header.shards) = (reading, vec![part.shard(ShardTable::TaskUsage, &digest)]);
    Ok(summary)
}

fn read_machines(parts: Vec<LogFile>, settings: Settings) -> Result<Summary, FileError> {
    const REMOVED: u64 = 1;
    let mut summary = Summary::empty(READER.format, settings);
    let mut events = Vec::new();
    for mut part in parts {
        let mut digest = RowDigest::default();
        summary.reading.add(read_rows(&mut part, MACHINE_FIELDS, |line, reading| {
            let mut fields = Fields::of(line.text);
            let (moment, machine, kind, _platform) =
                (fields.moment()?, fields.integer()?, fields.integer()?, fields.text()?);
            let size = fields::request(fields.text()?, fields.rest());
            if let Some(time) = moment.time().filter(|&time| time < settings.window.end()) {
                reading.rows += 1;
                digest.add(time, &[machine.cast_signed()]);
                events.push(MachineEvent {
                    time,
                    machine,
                    amounts: (kind != REMOVED).then(|| size.amounts()),
                });
            }
            Some(())
        })?);
        summary.header.shards.push(part.shard(ShardTable::MachineEvents, &digest));
    }
    summary.capacity = Capacity::of_machines(events);
    Ok(summary)
}
