//! What failed runs prove about sizes that were not tried.

use std::collections::HashSet;

use crate::Value;
use crate::model::{Run, Runs, Status};
use crate::units::Resource;

/// The failed runs that rule sizes out.
pub(super) struct Failures<'a> {
    /// Per input: its resource, or `None` if it describes the work.
    resources: Vec<Option<Resource>>,
    /// Inputs that are measured conditions, and so never the same twice.
    conditions: Vec<bool>,
    failed: Vec<Failure<'a>>,
}

struct Failure<'a> {
    run: &'a Run,
    /// Whether it ran out of memory, or failed with less than any run that did this work.
    lacked_memory: bool,
    /// For want of memory: the run with the least more memory that did this work. Nothing between the two is known to be enough.
    next_success: Option<&'a Run>,
}

impl<'a> Failures<'a> {
    pub(super) fn new(runs: &'a Runs) -> Self {
        let mut failures = Self {
            resources: runs.inputs.iter().map(|name| Resource::of_name(name)).collect(),
            conditions: runs.inputs.iter().map(|name| name.contains("latency")).collect(),
            failed: Vec::new(),
        };
        let successes = || runs.rows.iter().filter(|run| run.status == Status::Ok);
        let mut seen = HashSet::new();
        for run in runs.rows.iter().filter(|run| run.status != Status::Ok) {
            if !seen
                .insert((run.status.to_string(), run.inputs.iter().map(Value::to_string).collect::<Vec<_>>()))
            {
                continue;
            }
            let alike =
                || successes().filter(|success| failures.is_as_much_work(&success.inputs, &run.inputs));
            let has_more = |success: &&Run| failures.memory(&success.inputs) > failures.memory(&run.inputs);
            let next_success = alike()
                .filter(has_more)
                .min_by(|a, b| failures.memory(&a.inputs).total_cmp(&failures.memory(&b.inputs)));
            let is_below_all = next_success.is_some() && alike().all(|success| has_more(&success));
            let lacked_memory = run.status == Status::Oom || run.status == Status::Failed && is_below_all;
            // Had a smaller size worked, or this one as often as not, the failure would not be the size's fault.
            let repeats = || runs.rows.iter().filter(|other| other.inputs == run.inputs);
            let mostly_fails =
                2 * repeats().filter(|other| other.status != Status::Ok).count() > repeats().count();
            let excuses = |success: &Run| {
                failures.is_no_larger(&success.inputs, &run.inputs, |_| true)
                    && !(mostly_fails && success.inputs == run.inputs)
            };
            if lacked_memory || !alike().any(excuses) {
                failures.failed.push(Failure { run, lacked_memory, next_success });
            }
        }
        failures
    }

    /// How a run ended that shows `point` to be too small.
    pub(super) fn against(&self, point: &[Value]) -> Option<Status> {
        let has_memory = self.resources.contains(&Some(Resource::Memory));
        let rules_out = |failure: &&Failure<'_>| {
            let failed = &failure.run.inputs;
            if !self.is_as_much_work(point, failed) {
                false
            } else if failure.lacked_memory && has_memory {
                // More CPU does not help, but more nodes may: each then holds less.
                let is_unproven = failure
                    .next_success
                    .is_some_and(|success| self.memory(point) < self.memory(&success.inputs));
                self.is_no_larger(point, failed, |resource| resource == Resource::Nodes)
                    && (is_unproven
                        || self.is_no_larger(point, failed, |resource| resource == Resource::Memory))
            } else {
                self.is_no_larger(point, failed, |_| true)
            }
        };
        self.failed.iter().find(rules_out).map(|failure| failure.run.status)
    }

    fn memory(&self, point: &[Value]) -> f64 {
        let memories =
            point.iter().zip(&self.resources).filter(|(_, resource)| **resource == Some(Resource::Memory));
        memories.filter_map(|(value, _)| value.number()).sum()
    }

    fn is_no_larger(&self, point: &[Value], other: &[Value], counts: impl Fn(Resource) -> bool) -> bool {
        (0..point.len())
            .filter(|&input| self.resources[input].is_some_and(&counts))
            .all(|input| is_at_most(&point[input], &other[input]))
    }

    /// Whether `point` has the same categories as `other`, and no smaller a job.
    fn is_as_much_work(&self, point: &[Value], other: &[Value]) -> bool {
        let mut work =
            (0..point.len()).filter(|&input| self.resources[input].is_none() && !self.conditions[input]);
        work.all(|input| is_at_most(&other[input], &point[input]))
    }
}

fn is_at_most(value: &Value, other: &Value) -> bool {
    match (value, other) {
        (Value::Number(value), Value::Number(other)) => value <= other,
        _ => value == other,
    }
}
