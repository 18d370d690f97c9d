//! Repairing as one log the shards that were summarised apart.

use plimsoll_core::demand::{Grouping, JobRows, LATEST, Micros, Owners, Reading, Summary};

use super::packing::unpack;
use super::record::{Record, Task};
use super::repair::Repair;
use crate::FileError;

/// Counts merged summaries again from their rows, if one shard bears on another.
pub(crate) fn recount(mut summary: Summary) -> Result<Summary, FileError> {
    if !summary.needs_recount() {
        return Ok(summary);
    }
    let mut repair = Repair::new(summary.header.format, summary.header.settings, Owners::default());
    let mut reading = Reading::default();
    for rows in summary.job_rows.take().into_iter().flatten() {
        let damaged = || {
            let name = rows.files.first().map_or("a shard", String::as_str);
            FileError::new(name, "its summary is damaged (its jobs cannot be read); make it again")
        };
        let earlier_files = repair.files.len() as u32;
        for record in unpack(&rows).map_err(|_| damaged())? {
            let record =
                record.ok().filter(has_valid_times).and_then(|record| renumbered(record, &rows, &mut repair));
            let mut record = record.ok_or_else(damaged)?;
            record.origin.file += earlier_files;
            repair.push(&record)?;
        }
        repair.files.extend(rows.files);
        reading.add(rows.reading);
    }
    summary.replace_sums(repair.finish(reading, &mut ())?.0);
    Ok(summary)
}

/// Whether a reader could have given these times, none of which may be before the submission.
fn has_valid_times(record: &Record) -> bool {
    let job = &record.job;
    let is_from =
        |first: Micros, time: Option<Micros>| time.is_none_or(|time| (first..=3 * LATEST).contains(&time));
    let mut lengths = [job.time_limit, record.elapsed, Some(record.suspended)].into_iter().flatten();
    is_from(-3 * LATEST, Some(job.submit))
        && [job.eligible, job.start].into_iter().all(|time| is_from(job.submit, time))
        && is_from(job.start.unwrap_or(job.submit), job.end)
        && lengths.all(|length| (0..=LATEST).contains(&length))
}

/// A row with the whole log's numbers for its names, unless its shard lacks those names.
fn renumbered(mut record: Record, rows: &JobRows, repair: &mut Repair) -> Option<Record> {
    let name = |grouping: Grouping| match record.job.owner.label(grouping) {
        Some(number) => rows.labels[grouping as usize].get(number).map(|name| Some(name.as_str())),
        None => Some(None),
    };
    let [user, account, partition] = Grouping::ALL.map(name);
    record.job.owner = repair.owners.owner(user??, account?, partition?);
    if let Task::List(number) = &mut record.task {
        *number = repair.task_lists.number(rows.task_lists.get(*number as usize)?);
    }
    rows.files.get(record.origin.file as usize).map(|_| record)
}
