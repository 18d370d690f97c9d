//! Runs that tell a size that fails from a workload that is broken.

use plimsoll_learn::random::stream;

use super::caveats::RunsWarning;
use super::designs::farthest;
use super::{Experiment, Point, Record, Role, Step, Stop};
use crate::model::Status;

/// After this many failures and no success, the largest sizes show whether size is the cause.
const FAILURES_BEFORE_PROBING: usize = 2;
/// The most settings of the inputs that are not resources to try before giving up, and how many to choose from.
const MAX_PROBES: usize = 8;
const PROBE_CANDIDATES: usize = 200;
/// After this many failures in a row, a size that worked is run again. Fewer will do before an experiment ends.
pub(super) const FAILURES_BEFORE_CONTROL: usize = 3;
pub(super) const LAST_FAILURES_BEFORE_CONTROL: usize = 2;

/// While no run has succeeded, the one most likely to, or the verdict that none will.
pub(super) fn probe(experiment: &Experiment, records: &[Record]) -> Option<Step> {
    if records.len() < FAILURES_BEFORE_PROBING.min(experiment.budget.unwrap_or(usize::MAX))
        || records.iter().any(Record::has_succeeded)
    {
        return None;
    }
    let probes = probes(experiment);
    let tried: Vec<&Record> =
        records.iter().filter(|run| run.counts() && probes.contains(&run.point)).collect();
    let untried = probes.iter().find(|&point| tried.iter().all(|run| &run.point != point));
    Some(match (untried, &tried[..]) {
        (Some(point), _) => Step::Run(point.clone(), Role::Sample),
        (None, [only]) if only.status == Status::Failed => Step::Run(only.point.clone(), Role::Sample),
        _ => Step::Stop(Stop::NothingWorks),
    })
}

/// The most of every resource, with a spread of the other inputs, since no value of those is the safest.
fn probes(experiment: &Experiment) -> Vec<Point> {
    let space = &experiment.space;
    let generous = |point: Point| -> Point {
        let levels = space.dimensions.iter().zip(point);
        levels.map(|(each, level)| if each.is_resource() { each.top() } else { level }).collect()
    };
    let sample = space.sample(PROBE_CANDIDATES, &mut stream(experiment.seed, 0));
    let candidates: Vec<Point> = sample.into_iter().chain([space.largest()]).map(generous).collect();
    let mut probes = vec![generous(space.smallest())];
    while probes.len() < MAX_PROBES && candidates.iter().any(|point| !probes.contains(point)) {
        probes.push(farthest(space, &candidates, &probes));
    }
    probes
}

/// How many of the last runs an outage could explain. Running out of memory is always down to size.
fn failures_in_a_row(records: &[Record]) -> usize {
    records.iter().rev().take_while(|run| matches!(run.status, Status::Failed | Status::Timeout)).count()
}

/// How many of the last runs say nothing about size, because a size that had worked failed after them.
pub fn runs_in_outage(records: &[Record]) -> usize {
    if records.last().is_some_and(|run| run.role == Role::Control) { failures_in_a_row(records) } else { 0 }
}

/// A run at the surest size that has worked, if the last `failures` runs have failed.
pub(super) fn control(records: &[Record], failures: usize) -> Option<Step> {
    let streak = Some(failures_in_a_row(records)).filter(|&streak| streak >= failures)?;
    let earlier = &records[..records.len() - streak];
    let never_failed =
        |point: &Point| earlier.iter().all(|run| run.status == Status::Ok || &run.point != point);
    let worked = earlier.iter().filter(|run| run.has_succeeded()).map(|run| &run.point);
    let surest = worked.max_by_key(|point| (never_failed(point), point.iter().sum::<usize>()))?;
    Some(Step::Run(surest.clone(), Role::Control))
}

/// For failures that the budget left no run to check.
pub(super) fn warning(records: &[Record]) -> Option<RunsWarning> {
    control(records, LAST_FAILURES_BEFORE_CONTROL)?;
    Some(RunsWarning::UncheckedFailures(failures_in_a_row(records)))
}
