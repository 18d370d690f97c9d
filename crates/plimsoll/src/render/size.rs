//! A size as text.

use plimsoll_core::model::Status;
use plimsoll_core::sizing::{
    Allocation, Current, LoadSizing, Neighbour, Outcome, Size, SizeCapacity, Sizing, show_allocation,
};
use plimsoll_core::units::{rate_period, readable, show_duration};

use super::demand::counted;
use super::{Answer, Page, percent};

/// `cpu=1, memory_mib=512`, or `e2-small (cpu=0.5, memory_mib=2048)`.
pub(crate) fn show_size(allocation: &Allocation, machine_type: Option<&String>) -> String {
    let amounts =
        if allocation.is_empty() { "the server as it is".into() } else { show_allocation(allocation) };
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
            false => format!("{} core-hours an hour", readable(cost)),
        };
        if let Some(load) = &self.load {
            describe_load(page, self, load, &format!("{targets}{given}"), &cost);
        } else if let (Some(allocation), Some(price), Some(confidence)) =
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
        if let Some(closest) = self.closest.as_ref().filter(|_| self.load.is_none()) {
            describe_closest(page, closest);
        }
        if self.load.as_ref().is_none_or(|load| load.capacity.is_some()) {
            page.gap();
            page.line(match &self.binding {
                Some(name) if self.given.contains_key(name) => {
                    format!("The bottleneck is {name}, which you gave: more of it would help most.")
                }
                Some(name) => format!("The bottleneck is {name}: more of it would help most."),
                None if self.load.is_some() => "No resource is seen to limit it.".to_owned(),
                None => {
                    "No resource is a bottleneck here: a little more of any would change little.".to_owned()
                }
            });
        }
        if let Some(current) = &self.current {
            describe_current(page, current, &cost);
        }
        describe_neighbours(page, self);
        self.load.iter().for_each(|load| describe_capacities(page, load, self.priced));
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

/// What follows a rate, as in `1,200 a second`.
pub(crate) fn per(load: &LoadSizing) -> String {
    let period = rate_period(&load.rate_input).filter(|&seconds| seconds > 1.0);
    period.map_or("a second".into(), |seconds| format!("per {}", show_duration(seconds as i64)))
}

fn describe_load(
    page: &mut Page,
    sizing: &Sizing,
    load: &LoadSizing,
    targets: &str,
    cost: &dyn Fn(f64) -> String,
) {
    let rate = |rate: f64| format!("{} requests {}", readable(rate), per(load));
    let Some(size) = &load.capacity else {
        let held: usize = load.capacities.iter().map(|size| size.runs_held).sum();
        let wanted = match load.required_rate {
            Some(asked) => format!("at {}", rate(asked)),
            None if held == 0 => "at any rate that was tried".to_owned(),
            None => {
                format!("with a chance of {}, though {held} of the runs held", percent(load.run_confidence))
            }
        };
        page.line(format!("No allowed size is enough for {targets} {wanted}."));
        let Some((closest, at)) = sizing.closest.as_ref().zip(load.closest_rate) else { return };
        if closest.ruled_out_by.is_some() {
            return describe_closest(page, closest);
        }
        page.line(format!(
            "The closest is {}, at {}.",
            show_size(&closest.allocation, closest.machine_type.as_ref()),
            rate(at)
        ));
        closest
            .metrics
            .iter()
            .for_each(|each| page.line(format!("  {}: {}", each.metric, readable(each.value))));
        if held > 0 && load.required_rate.is_some() {
            page.line("Measure larger sizes, or share the load among replicas, which plan --model counts.");
        }
        return;
    };
    page.line(format!(
        "Use {}: one replica carries {} with {targets}.",
        show_size(&size.allocation, size.machine_type.as_ref()),
        rate(size.max_rate)
    ));
    let each = size
        .cost_per_million
        .filter(|_| sizing.priced)
        .map(|each| format!(", or {} per million requests", readable(each)));
    if sizing.priced {
        page.line(format!("It costs {}{}.", cost(size.cost), each.unwrap_or_default()));
    }
    page.line(format!(
        "At that rate a new run has at least a {} chance of keeping up and meeting the targets.",
        percent(load.run_confidence)
    ));
    let [typical, lower, upper] = [size.typical_rate, size.lower_rate, size.upper_rate].map(readable);
    if lower != upper {
        page.line(format!(
            "Its typical limit, where half of the runs would miss, is about {typical} (likely range {lower} to {upper})."
        ));
    }
    page.line(match size.runs {
        0 => "This size was not run, so its rate comes from the sizes around it.".to_owned(),
        runs => format!(
            "It met the targets at {} or more in {}. The search for its limit took {runs}.",
            readable(size.max_rate),
            counted(size.runs_held as u64, "run")
        ),
    });
    describe_outcomes(page, &sizing.metrics);
}

fn describe_capacities(page: &mut Page, load: &LoadSizing, is_priced: bool) {
    if load.capacities.len() < 2 || load.capacities.iter().all(|size| size.max_rate == 0.0) {
        return;
    }
    page.heading(format!("What each size carries, in requests {}:", per(load)));
    let best = load.capacity.as_ref();
    let row = |size: &SizeCapacity| {
        let may_be_better = best.is_some_and(|best| {
            best.allocation != size.allocation && size.upper_rate * best.cost >= best.typical_rate * size.cost
        });
        [
            show_size(&size.allocation, size.machine_type.as_ref()),
            size.runs.to_string(),
            readable(size.max_rate),
            readable(size.typical_rate),
            match size.lower_rate {
                // No run was offered more.
                lower if lower > 0.0 && lower == size.upper_rate => format!("{} or more", readable(lower)),
                lower => format!("{} to {}", readable(lower), readable(size.upper_rate)),
            },
            size.cost_per_million.map_or("-".into(), readable),
            if may_be_better && load.required_rate.is_none() { "may be as cheap" } else { "" }.to_owned(),
        ]
    };
    let cost = if is_priced { "cost per million requests" } else { "core-hours per million requests" };
    page.table(
        &["size", "runs", "safe rate", "typical limit", "likely range", cost, ""],
        load.capacities.iter().map(row),
    );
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
