//! The charts of waste and charges.

use plimsoll_core::accounting::{ResourceUsage, Usage, UsageReport};

use super::chart::{Axis, Chart, Trace, colour};
use super::{Draw, Report};
use crate::render::{charge_unit, ending, hours_of};

const MAX_BARS: usize = 12;
const MAX_MONTHS: usize = 24;

impl Draw for UsageReport {
    fn draw(&self, report: &mut Report) {
        report.kind = "Usage";
        let axis = || Axis::new(charge_unit(self.charges.unit).unwrap_or("charge")).down_to_zero();
        report.section("What each account and month was charged");
        report.add(wasted("account", &self.accounts, axis()));
        let months = &self.charges.months[self.charges.months.len().saturating_sub(MAX_MONTHS)..];
        let names = Axis::names("", months.iter().map(|month| &month.month)).downwards();
        let mut chart = Chart::new(
            "Charges by month",
            "The log may cover only part of the first and the last.",
            axis(),
            names,
        );
        chart.add(Trace::bars("charged", colour::BLUE, months.iter().map(|month| Some(month.charge))));
        report.add(chart.rows(months.len()));
        report.note_left_out(months.len(), self.charges.months.len(), "months");
        report.section("Where the hours went");
        for (&resource, usage) in &self.total.resources {
            report.add(hours(hours_of(self, resource), usage));
        }
        report.section("Who wastes the most");
        report.add(wasted("user", &self.users, axis()));
        report.add(wasted("user cluster", &self.clusters, axis()));
    }
}

fn wasted(kind: &str, all: &[Usage], axis: Axis) -> Chart {
    let groups = &all[..all.len().min(MAX_BARS)];
    let rest = if groups.len() < all.len() {
        format!(" These are the {MAX_BARS} of {} that waste the most.", all.len())
    } else {
        String::new()
    };
    let mut chart = Chart::new(
        &format!("Charged and wasted, by {kind}"),
        &format!("Wasted is the charge for lost jobs, and for what the others left idle.{rest}"),
        axis,
        Axis::names("", groups.iter().map(|group| &group.name)).downwards(),
    );
    chart.add(Trace::bars("charged", colour::BLUE, groups.iter().map(|group| Some(group.charge))));
    chart.add(Trace::bars("wasted", colour::ORANGE, groups.iter().map(|group| Some(group.wasted_charge))));
    chart.rows(groups.len())
}

fn hours(unit: &str, usage: &ResourceUsage) -> Chart {
    let idle = usage.idle_hours.unwrap_or(0.0);
    let unknown = usage.held_hours - usage.measured_hours - usage.lost_hours;
    let mut parts = vec![("used", usage.measured_hours - idle), ("use not logged", unknown), ("idle", idle)];
    parts.extend(usage.lost_hours_by_outcome.iter().map(|(&outcome, &hours)| (ending(outcome), hours)));
    parts.retain(|part| part.1 > 1e-9 * usage.held_hours);
    let mut chart = Chart::new(
        &format!("What became of the {unit}"),
        "The bars add up to all that jobs held.",
        Axis::new(unit).down_to_zero(),
        Axis::names("", parts.iter().map(|part| part.0)).downwards(),
    );
    chart.add(Trace::bars(unit, colour::BLUE, parts.iter().map(|part| Some(part.1))));
    chart.low()
}
