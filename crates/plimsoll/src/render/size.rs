//! A size as text.

use plimsoll_core::model::Status;
use plimsoll_core::sizing::{Allocation, Current, Neighbour, Outcome, Size, Sizing, show_allocation};
use plimsoll_core::units::readable;

use super::{Answer, Page, percent};

/// `cpu=1, memory_mib=512`, or `e2-small (cpu=0.5, memory_mib=2048)`.
pub(crate) fn show_size(allocation: &Allocation, machine_type: Option<&String>) -> String {
    let amounts = show_allocation(allocation);
    machine_type.map_or_else(|| amounts.clone(), |name| format!("{name} ({amounts})"))
}

impl Answer for Sizing {
    fn describe(&self, page: &mut Page) {
        let targets = self.targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        let given = if self.given.is_empty() {
            String::new()
        } else {
            format!(" at {}", show_allocation(&self.given))
        };
        let cost = |cost: f64| match self.priced {
            true => format!("{} an hour", readable(cost)),
            false => format!("{} (in cores)", readable(cost)),
        };
        if let (Some(allocation), Some(price), Some(confidence)) =
            (&self.allocation, self.cost, self.confidence)
        {
            page.line(format!(
                "Use {}, which costs {}.",
                show_size(allocation, self.machine_type.as_ref()),
                cost(price)
            ));
            page.line(format!("It meets {targets}{given} with {} confidence.", percent(confidence)));
            describe_outcomes(page, &self.metrics);
        } else {
            page.line(format!("No allowed size is enough for {targets}{given}."));
        }
        if let Some(closest) = &self.closest {
            describe_closest(page, closest);
        }
        page.gap();
        page.line(match &self.binding {
            Some(name) if self.given.contains_key(name) => {
                format!("{name} binds: it is given, but more of it would help most.")
            }
            Some(name) => format!("{name} binds: more of it would help most."),
            None => "No resource binds here: a little more of any would change little.".to_owned(),
        });
        if let Some(current) = &self.current {
            describe_current(page, current, &cost);
        }
        describe_neighbours(page, self);
        if let (Some(target), 2..) = (self.targets.first(), self.frontier.len()) {
            page.heading(format!(
                "The cheapest size for each level of {}, at the asked confidence:",
                target.metric
            ));
            let rows = self.frontier.iter().map(|level| {
                [
                    readable(level.assured),
                    readable(level.size.cost),
                    show_size(&level.size.allocation, level.size.machine_type.as_ref()),
                ]
            });
            page.table(&[&target.metric, "cost", "size"], rows);
        }
        page.gap();
        self.rules.iter().for_each(|rule| page.line(rule));
    }
}

pub(crate) fn describe_closest(page: &mut Page, closest: &Size) {
    let size = show_size(&closest.allocation, closest.machine_type.as_ref());
    if closest.ruled_out_by.is_some() {
        page.line(format!("The closest is {size}, which a failed run rules out ({}).", chance(closest)));
    } else {
        page.line(format!("The closest is {size} (confidence: {}).", chance(closest)));
        describe_outcomes(page, &closest.metrics);
    }
}

fn chance(size: &Size) -> String {
    match size.ruled_out_by {
        Some(Status::Oom) => "out of memory".to_owned(),
        Some(Status::Timeout) => "timed out".to_owned(),
        Some(_) => "failed".to_owned(),
        None => percent(size.confidence),
    }
}

fn describe_outcomes(page: &mut Page, outcomes: &[Outcome]) {
    for Outcome { metric, value, lower, upper, .. } in outcomes {
        page.line(format!(
            "  {metric}: typically {}, and 9 runs in 10 between {} and {}",
            readable(*value),
            readable(*lower),
            readable(*upper)
        ));
    }
}

fn describe_current(page: &mut Page, current: &Current, cost: &dyn Fn(f64) -> String) {
    let size = &current.size;
    let name = show_size(&size.allocation, size.machine_type.as_ref());
    page.line(format!("Today's {name} costs {}; its confidence is {}.", cost(size.cost), chance(size)));
    if let (Some(saving), Some(share)) = (current.saving, current.saving_share) {
        let verb = if saving < 0.0 { "adds" } else { "saves" };
        page.line(format!("The change {verb} {}, or {}.", cost(saving.abs()), percent(share.abs())));
    }
}

fn describe_neighbours(page: &mut Page, sizing: &Sizing) {
    if sizing.neighbours.is_empty() {
        return;
    }
    page.heading("One step less or more:");
    let mut header = vec!["change", "cost"];
    header.extend(sizing.targets.iter().map(|target| target.metric.as_str()));
    header.extend(["confidence", ""]);
    let row = |Neighbour { input, size, distinguishable, .. }: &Neighbour| {
        let amount = size.allocation.get(input).map(ToString::to_string).unwrap_or_default();
        let mut cells = vec![format!("{input}={amount}"), readable(size.cost)];
        let shown = |outcome: &Outcome| {
            if size.ruled_out_by.is_some() { "-".into() } else { readable(outcome.value) }
        };
        cells.extend(size.metrics.iter().map(shown));
        cells.extend([
            chance(size),
            if *distinguishable { "" } else { "the runs cannot tell the two apart" }.to_owned(),
        ]);
        cells
    };
    page.table(&header, sizing.neighbours.iter().map(row));
}
