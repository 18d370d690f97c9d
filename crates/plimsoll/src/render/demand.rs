//! Demand as text.

use plimsoll_core::demand::{
    Basis, DemandReport, Lengths, Overview, ResourceOverview, SeriesReport, SetApart, TOTAL,
};
use plimsoll_core::units::{Choice, readable, show_duration, show_time};

use super::{Answer, Page, percent, sparkline_of_means};

/// How many series the text shows of each resource, and in all.
const MAX_OF_A_RESOURCE: usize = 10;
const MAX_SHOWN: usize = 40;

/// A length of time to about two digits, as in `3h20m` or `12d`.
pub(super) fn rough_duration(seconds: f64) -> String {
    let grains = [(30.0 * 86_400.0, 86_400.0), (86_400.0, 3600.0), (600.0, 60.0)];
    let grain = grains.into_iter().find(|grain| seconds >= grain.0).map_or(1.0, |grain| grain.1);
    show_duration(((seconds / grain).round() * grain) as i64)
}

/// A name that fits a table. The Google trace's are hashes of 44 characters.
pub(super) fn short_name(name: &str) -> String {
    let is_hash = name.len() == 44 && name.ends_with('=');
    let most = if is_hash { 8 } else { 48 };
    name.char_indices().nth(most).map_or_else(|| name.to_owned(), |(end, _)| format!("{}…", &name[..end]))
}

pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", readable(count as f64), if count == 1 { "" } else { "s" })
}

pub(super) fn or_dash(value: Option<f64>, show: fn(f64) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), show)
}

impl Answer for DemandReport {
    fn describe(&self, page: &mut Page) {
        if let Some(overview) = &self.overview {
            describe_log(overview, page);
            describe_resources(&overview.resources, page);
        }
        describe_series(self, page);
    }
}

fn describe_log(log: &Overview, page: &mut Page) {
    let (start, end) = (show_time(log.start as i64), show_time(log.end as i64));
    page.line(format!("{}, {start} to {end} ({})", log.format, rough_duration(log.end - log.start)));
    let tasks = (log.tasks != log.jobs).then(|| counted(log.tasks, "task"));
    let machines = log.machines.map(|count| counted(count, "machine"));
    let counts = [Some(counted(log.users as u64, "user")), Some(counted(log.jobs, "job")), tasks, machines];
    let rows = format!(
        "{}, {} skipped, {} repaired",
        counted(log.reading.rows, "row"),
        readable(log.reading.rows_skipped() as f64),
        readable(log.reading.rows_repaired() as f64)
    );
    page.line(format!("  {} ({rows})", counts.into_iter().flatten().collect::<Vec<_>>().join(", ")));
    let noun = if log.tasks == log.jobs { "job" } else { "task" };
    let [a_day, a_user, users] = [log.tasks_per_day, log.tasks_per_user, log.users_per_day].map(readable);
    let (plural, submit) =
        (if a_day == "1" { "" } else { "s" }, if users == "1" { "user submits" } else { "users submit" });
    page.line(format!("  {a_day} {noun}{plural} a day, {a_user} a user; {users} {submit} on a day"));
    for (name, Lengths { mean, median, p90, .. }) in [("Runs", &log.runs), ("Waits", &log.waits)] {
        if mean.is_some() {
            let [mean, median, p90] = [mean, median, p90].map(|length| or_dash(*length, rough_duration));
            page.line(format!("  {name}: median {median}, mean {mean}, one in ten over {p90}"));
        }
    }
    if log.running_at_end + log.waiting_at_end > 0 {
        let [running, waiting] = [log.running_at_end, log.waiting_at_end].map(|count| readable(count as f64));
        page.line(format!("  At the end: {running} running, {waiting} waiting"));
    }
    let apart = log.set_apart.iter().map(|(reason, &count)| {
        let words = match reason {
            SetApart::Held => "held",
            SetApart::CancelledWhilePending => "cancelled while pending",
            SetApart::CouldNeverRun => "that could never run",
        };
        format!("{} {words}", readable(count as f64))
    });
    if !log.set_apart.is_empty() {
        page.line(format!("  Not counted as waiting: {}", apart.collect::<Vec<_>>().join(", ")));
    }
}

fn describe_resources(resources: &[ResourceOverview], page: &mut Page) {
    page.heading("Over the whole span");
    let header =
        ["resource", "unit", "mean allocated", "peak", "used", "waiting", "capacity", "allocated/capacity"];
    page.table(
        &header,
        resources.iter().map(|of| {
            let used = of
                .used
                .zip(of.used_share)
                .map(|(used, share)| format!("{} ({})", readable(used), percent(share)));
            [
                of.resource.name().to_owned(),
                of.unit.to_owned(),
                readable(of.allocated),
                readable(of.peak),
                used.unwrap_or_else(|| "-".to_owned()),
                readable(of.waiting),
                or_dash(of.capacity, readable),
                or_dash(of.capacity.map(|capacity| of.allocated / capacity), percent),
            ]
        }),
    );
    let idle = resources.iter().flat_map(|of| {
        of.idle_users.iter().map(|user| {
            let idle = format!("{} {}-hours", readable(user.idle_hours), of.unit.trim_end_matches('s'));
            [short_name(&user.user), of.resource.name().to_owned(), percent(user.used_share), idle]
        })
    });
    if resources.iter().any(|of| !of.idle_users.is_empty()) {
        page.heading("Who leaves most of their request idle");
        page.table(&["user", "resource", "used", "idle"], idle);
    }
}

/// The totals, and then the largest series of each resource.
fn largest(all: &[SeriesReport]) -> Vec<&SeriesReport> {
    let mut resources: Vec<&str> = Vec::new();
    for entry in all {
        if resources.len() < MAX_SHOWN && !resources.contains(&entry.series.resource.as_str()) {
            resources.push(&entry.series.resource);
        }
    }
    let each = (MAX_SHOWN / resources.len().max(1)).min(MAX_OF_A_RESOURCE + 1);
    let of_resource = |resource: &str| {
        let mut entries: Vec<_> = all.iter().filter(|entry| entry.series.resource == resource).collect();
        entries.sort_by(|a, b| {
            (b.series.name == TOTAL).cmp(&(a.series.name == TOTAL)).then(b.weight().total_cmp(&a.weight()))
        });
        entries.into_iter().take(each)
    };
    resources.into_iter().flat_map(of_resource).collect()
}

fn describe_series(report: &DemandReport, page: &mut Page) {
    let all = || report.series.iter().map(|entry| &entry.series);
    let (Some(first), Some(end)) =
        (all().min_by_key(|series| series.start), all().map(|series| series.end()).max())
    else {
        return;
    };
    let what = match report.basis {
        None => "Demand",
        Some(Basis::Allocated) => "Allocated",
        Some(Basis::Used) => "Used",
        Some(Basis::Needed) => "Needed (running and waiting)",
    };
    page.heading(format!("{what} per {}, {} to {}", first.step, show_time(first.start), show_time(end)));
    let shown = largest(&report.series);
    let has_shares = shown.iter().any(|entry| entry.series.name == TOTAL)
        && shown.iter().any(|entry| entry.series.name != TOTAL);
    // All that a log gives are levels.
    let has_kinds = report.basis.is_none();
    let row = |entry: &&SeriesReport| {
        let series = &entry.series;
        let total =
            shown.iter().find(|total| total.series.name == TOTAL && total.series.resource == series.resource);
        let share = total.map(|total| entry.weight() / total.weight()).filter(|share| share.is_finite());
        let absent = std::iter::repeat_n(
            None,
            series.step.count_in(series.start - first.start).min(series.values.len() * 48),
        );
        let unit = series.unit.map_or(String::new(), |unit| format!(" ({})", unit.symbol));
        let peak = or_dash(entry.peak, readable);
        [
            Some(short_name(&series.name)),
            Some(format!("{}{unit}", series.resource)),
            has_kinds.then(|| series.kind.name().to_owned()),
            has_shares.then(|| or_dash(share, percent)),
            Some(or_dash(entry.mean, readable)),
            Some(if report.peaks_are_upper_bounds { format!("<{peak}") } else { peak }),
            Some(entry.peak_time.map_or(String::new(), show_time)),
            Some(sparkline_of_means(absent.chain(series.values.iter().copied()))),
        ]
        .into_iter()
        .flatten()
    };
    let header = ["name", "resource", "kind", "share", "mean", "peak", "peak at", "shape"];
    let is_shown = |name: &&str| (has_shares || *name != "share") && (has_kinds || *name != "kind");
    page.table(&header.into_iter().filter(is_shown).collect::<Vec<_>>(), shown.iter().map(row));
    if shown.len() < report.series.len() {
        page.line(format!(
            "  and {} smaller series, which --out and --json hold",
            readable((report.series.len() - shown.len()) as f64)
        ));
    }
}
