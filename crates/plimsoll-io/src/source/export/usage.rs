//! The tables of `usage`.

use std::path::Path;

use plimsoll_core::accounting::{Charge, Suggestion, Usage, UsageReport, UsageTable};

use super::{Block, Header, save};
use crate::FileError;

fn header(texts: &'static [&'static str], numbers: &str) -> Header {
    Header { time: None, texts, numbers: numbers.split_whitespace().map(str::to_owned).collect() }
}

fn row<'a>(texts: &[&'a str], numbers: impl IntoIterator<Item = Option<f64>>) -> Block<'a> {
    Block {
        texts: texts.to_vec(),
        times: Vec::new(),
        numbers: numbers.into_iter().map(|number| vec![number].into()).collect(),
    }
}

/// Saves one table of the answer.
pub fn save_usage(path: &Path, report: &UsageReport, table: UsageTable) -> Result<(), FileError> {
    match table {
        UsageTable::Charges => save_charges(path, &report.charges.lines),
        UsageTable::Users => save_waste(path, report, &["user"], &report.users),
        UsageTable::Accounts => save_waste(path, report, &["account"], &report.accounts),
        UsageTable::Clusters => save_waste(path, report, &["cluster"], &report.clusters),
        UsageTable::Suggestions => save_suggestions(path, &report.suggestions),
    }
}

fn save_charges(path: &Path, lines: &[Charge]) -> Result<(), FileError> {
    let rows = lines.iter().map(|line| {
        row(
            &[&line.month, &line.account],
            [line.cpu_hours, line.memory_hours, line.gpu_hours, line.charge].map(Some),
        )
    });
    save(path, &header(&["month", "account"], "cpu_hours memory_hours gpu_hours charge"), rows)
}

fn save_waste(
    path: &Path,
    report: &UsageReport,
    name: &'static [&'static str],
    groups: &[Usage],
) -> Result<(), FileError> {
    let mut header = header(name, "jobs lost_jobs charge wasted_charge time_limit_used_share kwh");
    for resource in report.units.keys() {
        header.numbers.extend(
            ["held", "measured", "idle", "lost"].map(|kind| format!("{}_{kind}_hours", resource.name())),
        );
    }
    let rows = groups.iter().map(|group| {
        let hours = report.units.keys().flat_map(|resource| {
            let usage = group.resources.get(resource).cloned().unwrap_or_default();
            [Some(usage.held_hours), Some(usage.measured_hours), usage.idle_hours, Some(usage.lost_hours)]
        });
        let sums = [group.jobs as f64, group.lost_jobs as f64, group.charge, group.wasted_charge].map(Some);
        row(&[&group.name], sums.into_iter().chain([group.time_limit_used_share, group.kwh]).chain(hours))
    });
    save(path, &header, rows)
}

fn save_suggestions(path: &Path, suggestions: &[Suggestion]) -> Result<(), FileError> {
    let numbers = "runs freed_cpu_hours freed_memory_hours current_cpus current_memory_gib current_time_limit_s \
        cpus memory_gib time_limit_s";
    let rows = suggestions.iter().map(|one| {
        let requests = [one.current, one.suggested]
            .map(|request| [request.cpus, request.memory_gib, request.time_limit]);
        let sums = [one.runs as f64, one.freed_cpu_hours, one.freed_memory_hours].map(Some);
        row(
            &[&one.user, one.job_name.as_deref().unwrap_or("")],
            sums.into_iter().chain(requests.into_iter().flatten()),
        )
    });
    save(path, &header(&["user", "job_name"], numbers), rows)
}
