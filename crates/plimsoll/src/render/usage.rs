//! Waste, charges and energy as text.

use plimsoll_core::accounting::{ChargeUnit, JobRequest, ResourceUsage, Suggestion, Usage, UsageReport};
use plimsoll_core::demand::{JobResource, Outcome};
use plimsoll_core::queue::WaitChange;
use plimsoll_core::units::{Unit, readable, show_amount, show_duration, show_time};

use super::demand::{counted, or_dash, short_name};
use super::simulate::show_wait;
use super::{Answer, Page, only_warnings, percent};

const MAX_ROWS: usize = 10;
const MAX_MONTHS: usize = 6;

only_warnings!(UsageReport);

/// An amount with both its decimals, so that a column of them adds up.
fn exact(amount: f64) -> String {
    let hundredths = (100.0 * amount).round() as i64;
    format!("{}.{:02}", readable((hundredths / 100) as f64), hundredths % 100)
}

/// What charges are counted in, unless that is money.
pub(crate) fn charge_unit(unit: ChargeUnit) -> Option<&'static str> {
    match unit {
        ChargeUnit::Money => None,
        ChargeUnit::BillingHours => Some("billing-hours"),
        ChargeUnit::CoreHours => Some("core-hours"),
        ChargeUnit::GpuHours => Some("GPU-hours"),
    }
}

/// What a resource times hours is called.
pub(crate) fn hours_of(report: &UsageReport, resource: JobResource) -> &'static str {
    match resource {
        JobResource::Cpu => "core-hours",
        JobResource::Memory if report.units.get(&resource) == Some(&Unit::GIB.symbol) => "GiB-hours",
        JobResource::Memory => "hours of memory as logged",
        JobResource::Gpu => "GPU-hours",
    }
}

pub(crate) fn ending(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::TimedOut => "timed out",
        Outcome::OutOfMemory => "ran out of memory",
        Outcome::NodeFailed => "lost their node",
        Outcome::Requeued => "were preempted or requeued",
        _ => "failed",
    }
}

fn share_of(part: f64, whole: f64) -> String {
    or_dash((whole > 0.0).then(|| part / whole), percent)
}

impl Answer for UsageReport {
    fn describe(&self, page: &mut Page) {
        describe_total(self, page);
        for (kind, groups) in
            [("user", &self.users), ("account", &self.accounts), ("cluster", &self.clusters)]
        {
            if groups.len() > 1 {
                describe_groups(self, kind, groups, page);
            }
        }
        describe_charges(self, page);
        describe_suggestions(self, page);
        describe_energy(self, page);
        describe_switching_off(self, page);
    }
}

fn describe_total(report: &UsageReport, page: &mut Page) {
    let Usage { charge, wasted_charge, jobs, lost_jobs, .. } = report.total;
    let charged = charge_unit(report.charges.unit)
        .map_or_else(|| exact(charge), |unit| format!("{} {unit}", readable(charge)));
    let wasted = format!("{} ({})", readable(wasted_charge), share_of(wasted_charge.min(charge), charge));
    let knows_idle = report.total.resources.values().any(|usage| usage.idle_hours.is_some());
    page.line(match (knows_idle, lost_jobs) {
        (true, _) => format!("Of {charged} charged, at least {wasted} went to idle resources and to jobs that were lost."),
        (false, 0) => format!("Of {charged} charged, the waste is unknown: the log shows no use and no lost jobs."),
        (false, _) => format!("Of {charged} charged, {wasted} went to jobs that were lost. What the others left idle is unknown."),
    });
    let (start, end) = (show_time(report.start), show_time(report.end));
    page.line(format!(
        "{} ran {} from {start} to {end}.",
        counted(report.users.len() as u64, "user"),
        counted(jobs, "job")
    ));
    if let Some(main) = report.total.resources.get(&report.main_resource).filter(|main| main.lost_hours > 0.0)
    {
        let parts = main
            .lost_hours_by_outcome
            .iter()
            .map(|(&outcome, &hours)| format!("{} in jobs that {}", readable(hours), ending(outcome)));
        page.line(format!(
            "Lost to {} that did not finish: {} {}, of which {}.",
            counted(lost_jobs, "job"),
            readable(main.lost_hours),
            hours_of(report, report.main_resource),
            parts.collect::<Vec<_>>().join(", ")
        ));
    }
    if let Some(share) = report.total.time_limit_used_share {
        page.line(format!("The median job needs {} of its time limit.", percent(share)));
    }
    page.gap();
    let row = |(&resource, usage): (&JobResource, &ResourceUsage)| {
        let with_share = |hours: f64| format!("{} ({})", readable(hours), share_of(hours, usage.held_hours));
        let unknown = (usage.held_hours - usage.measured_hours - usage.lost_hours) / usage.held_hours;
        [
            hours_of(report, resource).to_owned(),
            readable(usage.held_hours),
            usage.idle_hours.map_or_else(|| "-".to_owned(), with_share),
            with_share(usage.lost_hours),
            percent(if unknown < 1e-9 { 0.0 } else { unknown }),
        ]
    };
    page.table(&["", "held", "idle", "lost", "use not logged"], report.total.resources.iter().map(row));
}

fn describe_groups(report: &UsageReport, kind: &str, groups: &[Usage], page: &mut Page) {
    page.heading(format!("Waste by {}{kind}", if kind == "cluster" { "user " } else { "" }));
    let measured = || {
        report
            .total
            .resources
            .iter()
            .filter(|(_, usage)| usage.idle_hours.is_some())
            .map(|(resource, _)| resource)
    };
    let idle = measured().map(|resource| format!("idle {}", resource.name()));
    let header: Vec<String> = [kind, "jobs", "charge", "wasted"]
        .map(str::to_owned)
        .into_iter()
        .chain(idle)
        .chain(["lost", "time limit used"].map(str::to_owned))
        .collect();
    let row = |group: &Usage| {
        let idle = measured().map(|resource| {
            or_dash(group.resources.get(resource).and_then(ResourceUsage::idle_share), percent)
        });
        let main = group.resources.get(&report.main_resource);
        let rest = [main.map(|main| main.lost_hours / main.held_hours), group.time_limit_used_share]
            .map(|share| or_dash(share, percent));
        let first = [
            short_name(&group.name),
            readable(group.jobs as f64),
            exact(group.charge),
            exact(group.wasted_charge),
        ];
        first.into_iter().chain(idle).chain(rest).collect::<Vec<_>>()
    };
    page.table(&header, groups.iter().take(MAX_ROWS).map(row));
    note_rest(groups.len(), &format!("{kind}s"), page);
}

fn note_rest(count: usize, table: &str, page: &mut Page) {
    if count > MAX_ROWS {
        page.line(format!(
            "  and {} more, which --table {table} --out FILE saves",
            readable((count - MAX_ROWS) as f64)
        ));
    }
}

/// The smaller accounts and the earlier months are summed, so that the table still adds up.
fn describe_charges(report: &UsageReport, page: &mut Page) {
    let charges = &report.charges;
    page.heading(format!(
        "Charges by account and month{}",
        charge_unit(charges.unit).map(|unit| format!(", in {unit}")).unwrap_or_default()
    ));
    let mut accounts: Vec<(&String, &f64)> = charges.accounts.iter().collect();
    accounts.sort_by(|a, b| b.1.total_cmp(a.1));
    let mut rows: Vec<String> = accounts.iter().take(MAX_ROWS).map(|account| short_name(account.0)).collect();
    rows.extend((accounts.len() > MAX_ROWS).then(|| counted((accounts.len() - MAX_ROWS) as u64, "other")));
    let (earlier, latest) = charges.months.split_at(charges.months.len().saturating_sub(MAX_MONTHS));
    let mut header = vec!["account"];
    header.extend((!earlier.is_empty()).then_some("earlier"));
    header.extend(latest.iter().map(|month| month.month.as_str()).chain(["total"]));
    let mut sums = vec![vec![0.0; header.len() - 1]; rows.len() + 1];
    for line in &charges.lines {
        let row =
            accounts.iter().take(MAX_ROWS).position(|account| *account.0 == line.account).unwrap_or(MAX_ROWS);
        let column = header[1..].iter().position(|month| *month == line.month).unwrap_or(0);
        for row in [row, rows.len()] {
            sums[row][column] += line.charge;
            sums[row][header.len() - 2] += line.charge;
        }
    }
    rows.push("total".to_owned());
    page.table(
        &header,
        rows.into_iter().zip(sums).map(|(name, sums)| [name].into_iter().chain(sums.into_iter().map(exact))),
    );
}

fn in_words(request: JobRequest) -> String {
    let parts = [
        request.cpus.map(|cores| counted(cores.ceil() as u64, "core")),
        request.memory_gib.map(|gib| show_amount(gib, Some(Unit::GIB))),
        request.time_limit.map(|seconds| show_duration(seconds as i64)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn describe_suggestions(report: &UsageReport, page: &mut Page) {
    let risk = percent(report.risk);
    if report.suggestions.is_empty() {
        page.gap();
        return page.line(format!("No job recurs steadily enough, with enough to spare, to ask for less at a {risk} risk of being killed."));
    }
    let count = counted(report.suggestions.len() as u64, "recurring job");
    page.heading(format!("{count} could ask for less, at a {risk} risk of being killed."));
    let freed = |hours: fn(&Suggestion) -> f64, unit: &str| {
        Some(report.suggestions.iter().map(hours).sum::<f64>())
            .filter(|&sum| sum > 0.0)
            .map(|sum| format!("{} {unit}", readable(sum)))
    };
    let freed: Vec<String> =
        [freed(|one| one.freed_cpu_hours, "core-hours"), freed(|one| one.freed_memory_hours, "GiB-hours")]
            .into_iter()
            .flatten()
            .collect();
    if !freed.is_empty() {
        page.line(format!("Over this log, that would have freed up to {}.", freed.join(" and ")));
    }
    page.line(match &report.backtest {
        Some(tried) => format!(
            "Suggestions made on {} would have killed {} of {} ({}).",
            show_time(tried.made_at),
            readable(tried.killed as f64),
            counted(tried.jobs as u64, "later job"),
            percent(tried.killed_share)
        ),
        None => "The log has too few of their runs to try that on the past.".to_owned(),
    });
    page.line(match &report.waits_with_suggestions {
        Some(waits) => format!("If all did and ran no longer, {}.", wait_change(waits)),
        None => "--simulate shows what that would do to everyone's waits.".to_owned(),
    });
    let row = |one: &Suggestion| {
        [
            short_name(&one.user),
            short_name(one.job_name.as_deref().unwrap_or("")),
            readable(one.runs as f64),
            in_words(one.current),
            one.sbatch.clone().unwrap_or_else(|| in_words(one.suggested)),
        ]
    };
    page.table(
        &["user", "job", "runs", "asks for", "should ask for"],
        report.suggestions.iter().take(MAX_ROWS).map(row),
    );
    note_rest(report.suggestions.len(), "suggestions", page);
}

fn wait_change(waits: &WaitChange) -> String {
    match (waits.before.zip(waits.after), waits.mean_ratio) {
        (Some((before, after)), _) => {
            let [mean, new_mean, p90, new_p90] =
                [before.mean, after.mean, before.p90, after.p90].map(show_wait);
            format!(
                "the mean wait would go from {mean} to {new_mean}, and the 90th percentile from {p90} to {new_p90}"
            )
        }
        (None, Some(ratio)) => format!("the mean wait would be about {ratio:.2} times today's"),
        (None, None) => "the waits could not be compared, since the replay has none today".to_owned(),
    }
}

fn describe_switching_off(report: &UsageReport, page: &mut Page) {
    let Some(off) = &report.switching_off else { return };
    let worth = off.saving.map(|saving| format!(", worth {}", exact(saving))).unwrap_or_default();
    let [idle_after, boot] = [off.idle_after, off.boot].map(show_duration);
    page.heading(format!(
        "Switching nodes off after {idle_after} idle would save {} kWh{worth}.",
        readable(off.kwh)
    ));
    let share = share_of(off.effect.node_hours_off, off.effect.node_hours);
    page.line(format!(
        "They would be off for {share} of the time. With {boot} to start one, {}.",
        wait_change(&off.effect.waits)
    ));
}

fn describe_energy(report: &UsageReport, page: &mut Page) {
    if let Some(energy) = &report.energy {
        let cost = energy.cost.map(|cost| format!(", which cost {}", exact(cost))).unwrap_or_default();
        page.heading(format!("The jobs took {} kWh{cost}.", readable(energy.kwh)));
        page.line(match energy.logged_share {
            1.0.. => "That is from the log, and leaves out idle nodes and cooling.".to_owned(),
            share if share > 0.0 => format!("{} of that is from the log, and the rest from the stated power. It leaves out idle nodes and cooling.", percent(share)),
            _ => "That is from the stated power, and leaves out idle nodes and cooling.".to_owned(),
        });
    }
}
