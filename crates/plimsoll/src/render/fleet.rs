//! A fleet's advice as text, CSV and Markdown.

use anyhow::Result;
use plimsoll_core::fleet::{Backtested, FleetAdvice, Total, Verdict, WorkloadAdvice};
use plimsoll_core::units::{Unit, readable, show_amount, show_duration};
use plimsoll_io::output::spreadsheet_safe;

use super::demand::{counted, or_dash};
use super::{Answer, Page, percent, printable};

const MAX_ROWS: usize = 40;
const HEADER: [&str; 6] = ["workload", "today", "CPU request", "memory request", "memory limit", "saving"];

/// `2 → 0.35`, or the one amount where the other is unknown or the same.
fn change(today: Option<f64>, advised: Option<f64>, unit: Option<Unit>) -> String {
    let mut amounts: Vec<String> =
        today.into_iter().chain(advised).map(|amount| show_amount(amount, unit)).collect();
    amounts.dedup();
    amounts.join(" → ")
}

fn cells(one: &WorkloadAdvice) -> [String; 6] {
    let WorkloadAdvice { current, advised, .. } = one;
    [
        one.name.clone(),
        one.verdict.to_string().to_lowercase(),
        change(current.cpu_request, advised.cpu_request, None),
        change(current.memory_request_mib, advised.memory_request_mib, Some(Unit::MIB)),
        change(current.memory_limit_mib, advised.memory_limit_mib, Some(Unit::MIB)),
        one.monthly_saving.map(readable).unwrap_or_default(),
    ]
}

impl Answer for FleetAdvice {
    fn describe(&self, page: &mut Page) {
        let money = |cost: f64| {
            format!("{}{} a month", readable(cost.abs()), if self.priced { "" } else { " core-hours" })
        };
        let against_today = |saving: f64| {
            format!(", {} {} than today's", money(saving), if saving < 0.0 { "more" } else { "less" })
        };
        page.line(format!(
            "The advised requests of {} cost {}{}.",
            counted(self.workloads.len() as u64, "workload"),
            money(self.total.monthly_cost),
            self.total.monthly_saving.map(against_today).unwrap_or_default()
        ));
        page.line(format!(
            "Over {}, use passes a CPU request in {} of steps, and a memory limit with a chance of {}.",
            show_duration(self.horizon),
            percent(self.risk),
            percent(self.memory_risk)
        ));
        page.gap();
        let shown: Vec<&WorkloadAdvice> =
            self.workloads.iter().filter(|one| one.verdict != Verdict::Fine).take(MAX_ROWS).collect();
        if !shown.is_empty() {
            page.table(&HEADER, shown.iter().map(|one| cells(one)));
        }
        if shown.len() < self.workloads.len() {
            page.line(format!(
                "  and {} with smaller changes, which --emit csv lists",
                self.workloads.len() - shown.len()
            ));
        }
        let is_usual = |rule| ["past_use", "floor", "equal_to_limit"].contains(&rule);
        let why = shown.iter().flat_map(|one| {
            let telling = one.reasons.iter().filter(move |reason| {
                let is_of_note = reason.rule != "memory_peak" || one.verdict == Verdict::Danger;
                reason.field != "memory_request_mib" && !is_usual(reason.rule) && is_of_note
            });
            telling.map(|reason| {
                [one.name.clone(), reason.field.replace("_mib", "").replace('_', " "), reason.reason.clone()]
            })
        });
        let why: Vec<_> = why.collect();
        if !why.is_empty() {
            page.heading("Why (--json has the rule behind every amount):");
            page.table(&["workload", "amount", ""], why);
        }
        page.heading("Requests over all replicas:");
        let total = |total: &Total| {
            let figures = [
                Some(total.cpu),
                total.cpu_saving,
                Some(total.memory_gib),
                total.memory_gib_saving,
                Some(total.monthly_cost),
                total.monthly_saving,
            ];
            std::iter::once(total.name.clone()).chain(figures.map(|figure| or_dash(figure, readable)))
        };
        page.table(
            &["", "cores", "freed", "GiB", "freed", "cost", "saving"],
            self.groups.iter().take(MAX_ROWS).chain([&self.total]).map(total),
        );
        if let Some(first) = self.backtest.first() {
            page.heading(format!(
                "Tried on the past, {} times for {}:",
                first.trials,
                show_duration(self.horizon)
            ));
            let row = |one: &Backtested| {
                [
                    one.policy.to_owned(),
                    one.kills.to_string(),
                    or_dash(one.cpu_shortfall, percent),
                    readable(one.monthly_cost),
                ]
            };
            page.table(&["rule", "kills", "steps short of CPU", "cost"], self.backtest.iter().map(row));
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
    let header = "name verdict cpu_request cpu_limit memory_request_mib memory_limit_mib current_cpu_request current_cpu_limit \
        current_memory_request_mib current_memory_limit_mib replicas monthly_cost monthly_saving";
    table.write_record(header.split(' '))?;
    for WorkloadAdvice { name, verdict, advised, current, replicas, monthly_cost, monthly_saving, .. } in
        &advice.workloads
    {
        table.serialize((
            spreadsheet_safe(name),
            verdict,
            advised,
            current,
            replicas,
            monthly_cost,
            monthly_saving,
        ))?;
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}

fn markdown(advice: &FleetAdvice) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    // A backslash makes any punctuation plain text.
    let plain = |text: &str| -> String {
        let escape = |letter: char| letter.is_ascii_punctuation().then_some('\\').into_iter().chain([letter]);
        printable(text).chars().flat_map(escape).collect()
    };
    let rows = advice.workloads.iter().map(cells).map(|mut cells| {
        cells[0] = plain(&cells[0]);
        line(&cells)
    });
    [line(&HEADER.map(String::from)), line(&HEADER.map(|_| "---".to_owned()))]
        .into_iter()
        .chain(rows)
        .collect()
}
