//! A fleet's advice as text, CSV and Markdown.

use anyhow::Result;
use plimsoll_core::fleet::{
    Backtested, ControllerAdvice, FleetAdvice, Reason, ScalingTarget, TargetValue, Total, Verdict,
    WorkloadAdvice,
};
use plimsoll_core::sizing::Prices;
use plimsoll_core::units::{Resource, Unit, readable, show_amount, show_duration};
use plimsoll_io::output::spreadsheet_safe;

use super::demand::{counted, or_dash};
use super::{Answer, Page, percent, printable};

const MAX_ROWS: usize = 40;
pub(crate) const HEADER: [&str; 6] =
    ["workload", "today", "CPU request", "memory request", "memory limit", "saving a month"];
const AUTOSCALERS: [&str; 4] = ["autoscaler of", "target", "mean replicas", ""];
const TOTALS: [&str; 7] = ["", "cores", "cores freed", "GiB", "GiB freed", "cost a month", "saving a month"];

/// `2 → 0.35`, or the one figure where the other is unknown or the same.
fn change(figures: impl IntoIterator<Item = Option<String>>) -> String {
    let mut figures: Vec<String> = figures.into_iter().flatten().collect();
    figures.dedup();
    figures.join(" → ")
}

pub(crate) fn cells(one: &WorkloadAdvice) -> [String; 6] {
    let WorkloadAdvice { current, advised, .. } = one;
    let amounts = |both: [Option<f64>; 2], unit| change(both.map(|amount| Some(show_amount(amount?, unit))));
    let remark = match one {
        WorkloadAdvice { is_patchable: false, .. } => " (injected)",
        WorkloadAdvice { is_change: false, verdict, .. } if *verdict != Verdict::Fine => " (BestEffort)",
        _ => "",
    };
    [
        format!("{}{remark}", one.name),
        one.verdict.to_string().to_lowercase(),
        amounts([current.cpu_request, advised.cpu_request], None),
        amounts([current.memory_request_mib, advised.memory_request_mib], Some(Unit::MIB)),
        amounts([current.memory_limit_mib, advised.memory_limit_mib], Some(Unit::MIB)),
        one.monthly_saving.map(readable).unwrap_or_default(),
    ]
}

fn listed(advice: &FleetAdvice) -> impl Iterator<Item = &WorkloadAdvice> {
    advice.workloads.iter().filter(|one| one.verdict != Verdict::Fine)
}

/// The autoscalers whose targets must change with the requests.
fn autoscalers(advice: &FleetAdvice) -> Vec<[String; 4]> {
    let target = |(today, advised): (&ScalingTarget, &ScalingTarget)| {
        let (name, unit) =
            if today.resource == Resource::Cpu { ("CPU", Unit::CORES) } else { ("memory", Unit::MIB) };
        let values = [today, advised].map(|target| match target.value {
            TargetValue::Utilization(percent) => Some(format!("{}%", readable(percent))),
            TargetValue::AverageValue(amount) => Some(show_amount(amount, Some(unit))),
        });
        format!("{name} {}", change(values))
    };
    let row = |controller: &ControllerAdvice| {
        let own = controller.autoscaler.as_ref().filter(|own| own.targets != own.current_targets)?;
        Some([
            format!("{}/{}", controller.namespace, controller.name),
            own.current_targets.iter().zip(&own.targets).map(target).collect::<Vec<_>>().join(", "),
            change([own.replicas_before, own.replicas_after].map(|count| Some(readable(count)))),
            own.reason.clone(),
        ])
    };
    advice.controllers.iter().filter_map(row).collect()
}

fn total(total: &Total) -> Vec<String> {
    let Total { cpu, cpu_saving, memory_gib, memory_gib_saving, monthly_cost, monthly_saving, .. } = *total;
    let figures =
        [Some(cpu), cpu_saving, Some(memory_gib), memory_gib_saving, Some(monthly_cost), monthly_saving];
    std::iter::once(total.name.clone()).chain(figures.map(|figure| or_dash(figure, readable))).collect()
}

fn headline(advice: &FleetAdvice) -> String {
    let money = |cost: f64| {
        format!("{}{} a month", readable(cost.abs()), if advice.priced { "" } else { " core-hours" })
    };
    let against_today = |saving: f64| {
        format!(", {} {} than today's", money(saving), if saving < 0.0 { "more" } else { "less" })
    };
    let dangers = match advice.workloads.iter().filter(|one| one.verdict == Verdict::Danger).count() {
        0 => String::new(),
        1 => " One is at risk of being killed or throttled today.".to_owned(),
        count => format!(" {} are at risk of being killed or throttled today.", readable(count as f64)),
    };
    format!(
        "The advised requests of {} cost {}{}.{dangers}",
        counted(advice.workloads.len() as u64, "workload"),
        money(advice.total.monthly_cost),
        advice.total.monthly_saving.filter(|saving| *saving != 0.0).map(against_today).unwrap_or_default()
    )
}

/// Its dangers, and the reasons that the table alone would leave one to wonder about.
fn remarks(one: &WorkloadAdvice) -> Vec<[String; 3]> {
    let is_telling = |why: &&Reason| {
        let is_usual = ["past_use", "memory_peak", "floor", "equal_to_limit", "no_usage"].contains(&why.rule);
        let is_said = one.dangers.iter().any(|danger| why.reason.starts_with(danger));
        why.field == "cpu_limit" || !(is_usual || is_said)
    };
    let mut reasons: Vec<&Reason> = one.reasons.iter().filter(is_telling).collect();
    reasons.dedup_by(|later, earlier| later.reason == earlier.reason);
    let reasons =
        reasons.into_iter().map(|why| match one.advised.cpu_limit.filter(|_| why.field == "cpu_limit") {
            Some(limit) => [format!("CPU limit of {}", readable(limit)), why.reason.clone()],
            None => [why.amount(), why.reason.clone()],
        });
    let dangers = one.dangers.iter().map(|danger| ["danger".to_owned(), danger.clone()]);
    dangers.chain(reasons).map(|[what, why]| [one.name.clone(), what, why]).collect()
}

impl Answer for FleetAdvice {
    fn describe(&self, page: &mut Page) {
        page.line(headline(self));
        page.line(format!(
            "With this advice, a workload exceeds its CPU request {} of the time, and has a {} chance of running out of memory in {}.",
percent(self.risk),
percent(self.memory_risk),
show_duration(self.horizon)
        ));
        page.gap();
        // No danger is left out, however many there are.
        let is_shown =
            |(at, one): &(usize, &WorkloadAdvice)| *at < MAX_ROWS || one.verdict == Verdict::Danger;
        let shown: Vec<&WorkloadAdvice> =
            listed(self).enumerate().take_while(is_shown).map(|pair| pair.1).collect();
        if !shown.is_empty() {
            page.table(&HEADER, shown.iter().map(|one| cells(one)));
        }
        let changes = listed(self).count();
        let left = [
            (changes - shown.len(), "with smaller savings"),
            (self.workloads.len() - changes, "that can stay as today"),
        ];
        for (count, which) in left.into_iter().filter(|(count, _)| *count > 0) {
            page.line(format!("  {} {which}, which --emit csv lists", counted(count as u64, "workload")));
        }
        let why: Vec<_> = shown.iter().flat_map(|one| remarks(one)).collect();
        if !why.is_empty() {
            page.heading("Why (--json has the rule behind every amount):");
            page.table(&["workload", "", ""], why);
        }
        let autoscalers = autoscalers(self);
        if !autoscalers.is_empty() {
            page.heading("Change these targets with the requests, or more replicas will undo the saving:");
            page.table(&AUTOSCALERS, autoscalers);
        }
        page.heading("The advised requests, over all replicas:");
        let mut groups: Vec<&Total> = self.groups.iter().collect();
        groups.sort_by(|a, b| b.monthly_saving.unwrap_or(0.0).total_cmp(&a.monthly_saving.unwrap_or(0.0)));
        page.table(&TOTALS, groups.into_iter().take(MAX_ROWS).chain([&self.total]).map(total));
        if self.groups.len() > MAX_ROWS {
            page.line(format!(
                "  The total includes {} more, which --json lists",
                self.groups.len() - MAX_ROWS
            ));
        }
        if let Some(first) = self.backtest.first() {
            let (trials, length) = (counted(first.trials as u64, "past period"), show_duration(self.horizon));
            page.heading(format!("Backtest on {trials} of {length}, each advised from the time before it:"));
            let row = |one: &Backtested| {
                [
                    one.policy.to_owned(),
                    one.kills.to_string(),
                    or_dash(one.cpu_shortfall, percent),
                    readable(one.monthly_cost),
                ]
            };
            page.table(
                &["method", "OOM kills", "time above CPU request", "cost a month"],
                self.backtest.iter().map(row),
            );
        }
        if !self.priced {
            page.gap();
            page.line(format!("No prices were given, so {}.", Prices::default_rule()));
        }
    }
}

/// A form of the advice for other tools.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum FleetForm {
    /// A row for each workload, with plain numbers.
    Csv,
    /// A table for a pull request or a wiki.
    Markdown,
}

impl FleetForm {
    pub(crate) fn write(self, advice: &FleetAdvice) -> Result<String> {
        match self {
            Self::Csv => csv(advice),
            Self::Markdown => Ok(markdown(advice)),
        }
    }
}

fn csv(advice: &FleetAdvice) -> Result<String> {
    let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    let header = "name verdict cpu_request cpu_limit memory_request_mib memory_limit_mib current_cpu_request \
        current_cpu_limit current_memory_request_mib current_memory_limit_mib replicas monthly_cost monthly_saving \
        is_change is_patchable cpu_request_rule memory_request_rule memory_limit_rule autoscaler_cpu_percent";
    table.write_record(header.split(' '))?;
    for one in &advice.workloads {
        let rules = ["cpu_request", "memory_request_mib", "memory_limit_mib"]
            .map(|field| one.reasons.iter().find(|why| why.field == field).map(|why| why.rule));
        let controller = one.container.as_ref().and_then(|own| advice.controllers.get(own.controller));
        let mut targets = controller.iter().flat_map(|own| &own.autoscaler).flat_map(|own| &own.targets);
        let percent = targets.find_map(|target| match target.value {
            TargetValue::Utilization(percent) if target.resource == Resource::Cpu => Some(percent),
            _ => None,
        });
        table.serialize((
            (spreadsheet_safe(&one.name), one.verdict, one.advised, one.current),
            (one.replicas, one.monthly_cost, one.monthly_saving, one.is_change, one.is_patchable),
            (rules, percent),
        ))?;
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}

/// A table whose rows start with a name, or nothing if it has no rows.
fn markdown_table<R: Into<Vec<String>>>(header: &[&str], rows: impl IntoIterator<Item = R>) -> String {
    // A backslash makes any punctuation plain text.
    let plain = |text: &str| -> String {
        let escape = |letter: char| letter.is_ascii_punctuation().then_some('\\').into_iter().chain([letter]);
        printable(text).chars().flat_map(escape).collect()
    };
    let line = |row: R| {
        let mut cells: Vec<String> = row.into();
        cells[0] = plain(&cells[0]);
        format!("| {} |\n", cells.join(" | "))
    };
    match rows.into_iter().map(line).collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!("\n| {} |\n|{}\n{rows}", header.join(" | "), " --- |".repeat(header.len())),
    }
}

fn markdown(advice: &FleetAdvice) -> String {
    [
        headline(advice) + "\n",
        markdown_table(&HEADER, listed(advice).map(cells)),
        markdown_table(&AUTOSCALERS, autoscalers(advice)),
        markdown_table(&TOTALS, advice.groups.iter().chain([&advice.total]).map(total)),
    ]
    .concat()
}
