//! A simulation as text.

use plimsoll_core::Warning;
use plimsoll_core::queue::{Comparison, Estimate, Group, Scenario, Simulation, Waits};
use plimsoll_core::units::{readable, show_time};

use super::{Answer, Messages, Page, percent};

const MAX_GROUPS: usize = 12;

impl Messages for Simulation {
    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn messages(&mut self) -> Vec<&mut String> {
        self.warnings.iter_mut().map(|warning| &mut warning.message).chain(&mut self.fit.missing).collect()
    }
}

/// Two significant digits, or the whole part if that is longer.
fn roughly(value: f64) -> String {
    readable(if value < 9.95 { (10.0 * value).round() / 10.0 } else { value.round() })
}

/// A wait in the unit that suits it: `40 s`, `12 min`, `3.4 h`, `2.1 days`.
pub(crate) fn show_wait(seconds: f64) -> String {
    match seconds {
        ..59.5 => format!("{seconds:.0} s"),
        ..5400.0 => format!("{} min", roughly(seconds / 60.0)),
        ..172_800.0 => format!("{} h", roughly(seconds / 3600.0)),
        _ => format!("{} days", roughly(seconds / 86_400.0)),
    }
}

fn mean_and_p90(waits: Waits) -> String {
    format!("{} on average, and 90% start within {}", show_wait(waits.mean), show_wait(waits.p90))
}

/// The size that the details are of: the first that differs from today's.
pub(crate) fn featured(simulation: &Simulation) -> Option<&Scenario> {
    let differs =
        |scenario: &&Scenario| scenario.capacity != simulation.current || !simulation.changes.is_empty();
    simulation.scenarios.iter().find(differs).or(simulation.scenarios.first())
}

/// The answer in a few sentences.
pub(super) fn findings(simulation: &Simulation) -> Vec<String> {
    let Simulation { current, changes, .. } = simulation;
    let changes = if changes.is_empty() { String::new() } else { format!(" and {}", changes.join(" and ")) };
    let today =
        simulation.recorded.map(|waits| format!("Today, on {current}, jobs wait {}.", mean_and_p90(waits)));
    let mut lines = Vec::new();
    match (featured(simulation).and_then(|one| Some((one.capacity, one.estimate.wait?))), &simulation.target)
    {
        (None, _) => lines.push(
            "No waits can be given, since no scheduling policy replays this log's well enough.".to_owned(),
        ),
        (Some((size, waits)), None) => {
            lines.push(format!("With {size}{changes}, jobs would wait {}.", mean_and_p90(waits)))
        }
        (Some((size, waits)), Some(target)) => {
            let (targets, outcome) = (target.targets.join(" and "), mean_and_p90(waits));
            if target.capacity.is_none() {
                lines.push(format!("No size meets {targets}."));
                lines.push(format!(
                    "Even with {size}{changes}, jobs would wait {outcome}: they are not waiting for room."
                ));
            } else {
                lines.push(format!("The least size for {targets}{changes} is {size}."));
                lines.push(format!("Jobs would then wait {outcome}."));
                lines.extend(target.set_by_largest_job.iter().map(|pool| match simulation.fit.pools.len() {
                    1 => "Any less would not hold the largest job.".to_owned(),
                    _ => format!("Any less in {pool} would not hold its largest job."),
                }));
                let cautious = target.cautious.filter(|cautious| *cautious != size);
                lines.extend(
                    cautious.map(|size| {
                        format!("To meet it at the high end of the interval too, provide {size}.")
                    }),
                );
            }
        }
    }
    // A size that nobody asked about means little before today's.
    lines.splice(if simulation.target.is_none() { 0..0 } else { lines.len()..lines.len() }, today);
    lines
}

fn figure(estimate: &Estimate, pick: fn(Waits) -> f64) -> [String; 2] {
    let show = |waits: Option<Waits>| waits.map(|waits| show_wait(pick(waits)));
    let range = show(estimate.wait_lower)
        .zip(show(estimate.wait_upper))
        .map(|(low, high)| format!("{low} to {high}"));
    [show(estimate.wait), range].map(Option::unwrap_or_default)
}

/// The cells of an estimate, under [`ESTIMATE`].
fn cells(estimate: &Estimate) -> Vec<String> {
    let slowdown = estimate.slowdown.map(|slowdown| roughly(slowdown.mean));
    let ratio = estimate.mean_ratio.filter(|_| estimate.wait.is_none()).map(percent);
    let [mean, p90] = [figure(estimate, |waits| waits.mean), figure(estimate, |waits| waits.p90)];
    mean.into_iter().chain(p90).chain([slowdown, ratio].map(Option::unwrap_or_default)).collect()
}

const ESTIMATE: [&str; 6] =
    ["mean wait", "likely range", "p90 wait", "likely range", "slowdown", "mean wait against today's"];

/// A table without the columns that are empty.
fn table(page: &mut Page, header: &[&str], rows: &[Vec<String>]) {
    let used: Vec<usize> =
        (0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let header: Vec<&str> = used.iter().map(|&column| header[column]).collect();
    page.table(
        &header,
        rows.iter().map(|row| used.iter().map(|&column| row[column].clone()).collect::<Vec<_>>()),
    );
}

fn describe_sizes(page: &mut Page, simulation: &Simulation) {
    let row = |scenario: &Scenario| {
        let today = if scenario.capacity == simulation.current { ", as today" } else { "" };
        let is_alone = scenario.utilisation.len() == 1;
        let used = scenario.utilisation.iter().map(|(resource, &share)| {
            if is_alone { percent(share) } else { format!("{} {}", percent(share), resource.name()) }
        });
        let last = [used.collect::<Vec<_>>().join(", "), scenario.cost.map(readable).unwrap_or_default()];
        [vec![format!("{}{today}", scenario.capacity)], cells(&scenario.estimate), last.to_vec()].concat()
    };
    let header = [&["size"][..], &ESTIMATE, &["in use", "cost an hour"]].concat();
    page.gap();
    table(page, &header, &simulation.scenarios.iter().map(row).collect::<Vec<_>>());
}

fn describe_groups(page: &mut Page, scenario: &Scenario) {
    let kinds = [
        ("partition ", &scenario.by_partition),
        ("", &scenario.by_size),
        ("user cluster ", &scenario.by_cluster),
    ];
    let mut rows = Vec::new();
    for (kind, groups) in kinds.into_iter().filter(|(_, groups)| groups.len() > 1) {
        let row = |group: &Group| {
            let today = group.recorded.map(|waits| show_wait(waits.mean)).unwrap_or_default();
            [
                vec![format!("{kind}{}", group.name), readable(group.estimate.jobs as f64), today],
                cells(&group.estimate),
            ]
            .concat()
        };
        rows.extend(groups.iter().take(MAX_GROUPS).map(row));
    }
    if !rows.is_empty() {
        page.heading(format!("Who waits, with {}:", scenario.capacity));
        table(page, &[&["jobs of", "count", "mean today"][..], &ESTIMATE].concat(), &rows);
    }
    if scenario.by_cluster.len() > 1 {
        page.line("  A user cluster is a group of users who submit alike; plimsoll users describes each.");
    }
    if scenario.pools.len() > 1 {
        page.heading("That size by partition:");
        page.table(
            &["partition", "size"],
            scenario.pools.iter().map(|pool| [pool.name.clone(), pool.capacity.to_string()]),
        );
    }
}

fn describe_fit(page: &mut Page, simulation: &Simulation) {
    let fit = &simulation.fit;
    page.heading(match (fit.fits, fit.held_out) {
        (true, _) => "The scheduling policy that best explains the log's waits:",
        (false, Some(_)) => "The policy that comes nearest:",
        (false, None) => "The policy that is assumed:",
    });
    for pool in &fit.pools {
        let name = if fit.pools.len() > 1 { format!("{}, ", pool.name) } else { String::new() };
        page.line(format!("  {name}{}: {}.", pool.capacity, pool.description));
    }
    if let Some(Comparison { start, jobs, recorded, replayed, predicted, plain }) = fit.held_out {
        let (jobs, start) = (readable(jobs as f64), show_time(start));
        page.heading(format!(
            "A test on the {jobs} jobs from {start}, with the policy fitted only to earlier ones:"
        ));
        let rows = [
            ("recorded", recorded),
            ("predicted", predicted),
            ("that policy, before calibration", replayed),
            ("plain backfill", plain),
        ];
        let row =
            |(name, waits): (&str, Waits)| [name.to_owned(), show_wait(waits.mean), show_wait(waits.p90)];
        page.table(&["", "mean wait", "p90 wait"], rows.map(row));
    }
}

impl Answer for Simulation {
    fn describe(&self, page: &mut Page) {
        findings(self).iter().for_each(|line| page.line(line));
        if !self.fit.fits {
            self.fit.missing.iter().for_each(|line| page.line(line));
            page.line("The changes below are a rough guide only.");
        }
        describe_sizes(page, self);
        featured(self)
            .into_iter()
            .filter(|_| self.fit.fits)
            .for_each(|scenario| describe_groups(page, scenario));
        describe_fit(page, self);
        page.gap();
        let apart = [
            (self.jobs.still_waiting, "still waiting"),
            (self.jobs.held, "held"),
            (self.jobs.cancelled_while_pending, "cancelled while pending"),
            (self.jobs.could_never_run, "that could never run"),
        ];
        let apart: Vec<String> = apart
            .iter()
            .filter(|pair| pair.0 > 0)
            .map(|(count, what)| format!("{} {what}", readable(*count as f64)))
            .collect();
        let apart =
            if apart.is_empty() { String::new() } else { format!(" Set apart: {}.", apart.join(", ")) };
        let (jobs, start, end) =
            (readable(self.jobs.replayed as f64), show_time(self.start), show_time(self.end));
        page.line(format!("The log has {jobs} jobs from {start} to {end}.{apart}"));
        if self.fit.fits {
            page.line(format!(
                "Likely ranges are {} intervals. Slowdown is (wait + run time) / run time, so 1 is no wait.",
                percent(self.level)
            ));
        }
        self.assumptions.iter().for_each(|line| page.line(line));
    }
}
