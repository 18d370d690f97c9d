//! The least that keeps a workload's targets, by a model of its performance.

use plimsoll_learn::stats;

use super::caveat::Caveat;
use super::rules::Draft;
use super::{ContainerRole, FleetError, Workload, WorkloadModel};
use crate::Value;
use crate::model::Runs;
use crate::plan::is_rate_name;
use crate::sizing::{Axis, Setting};
use crate::units::{Resource, Unit, readable};

/// The cores or MiB in one unit of an input, and which of the two it is.
fn unit_of(input: &str) -> Option<(Resource, f64)> {
    let (resource, unit) = (Resource::of_name(input)?, Unit::of_name(input));
    match resource {
        Resource::Cpu => Some((resource, unit.map_or(Some(1.0), |unit| unit.convert(1.0, Unit::CORES))?)),
        Resource::Memory => Some((resource, unit?.convert(1.0, Unit::MIB)?)),
        _ => None,
    }
}

fn range_of(runs: &Runs, input: usize) -> (f64, f64) {
    stats::range(&runs.rows.iter().filter_map(|run| run.inputs[input].number()).collect::<Vec<_>>())
}

/// The cores that one unit of the offered rate takes. The busier runs count, in which idle use matters least.
/// One that fell behind understates it, which errs towards more load.
fn cpu_per_rate(runs: &Runs, input: usize) -> Option<f64> {
    let pairs = || runs.rows.iter().filter_map(|run| run.inputs[input].number().zip(run.cpu_used));
    pairs().next()?;
    let middle = stats::median(&pairs().map(|pair| pair.0).collect::<Vec<_>>());
    let each: Vec<f64> = pairs().filter(|pair| pair.0 >= middle).map(|(rate, cores)| cores / rate).collect();
    Some(stats::median(&each)).filter(|each| each.is_finite() && *each > 0.0)
}

impl WorkloadModel {
    /// The one workload that its name means. A controller's name means its main container.
    pub(super) fn find(&self, workloads: &[Workload]) -> Result<usize, FleetError> {
        let parts = format!("/{}/", self.name);
        let is_meant = |workload: &Workload| {
            format!("/{}/", workload.name).contains(&parts)
                && workload
                    .container
                    .as_ref()
                    .is_none_or(|own| own.role == ContainerRole::Main || own.name == self.name)
        };
        let exact = workloads.iter().position(|workload| workload.name == self.name);
        let meant: Vec<usize> = (0..workloads.len()).filter(|&at| is_meant(&workloads[at])).collect();
        match (exact, &meant[..]) {
            (Some(only), _) | (None, &[only]) => Ok(only),
            (None, []) => Err(FleetError::NoSuchWorkload(self.name.clone())),
            (None, several) => {
                let names = several.iter().take(5).map(|&at| workloads[at].name.clone());
                Err(FleetError::SeveralWorkloads(self.name.clone(), names.collect()))
            }
        }
    }

    /// Raises a draft to the cheapest size that keeps the targets.
    pub(super) fn keep_targets(
        &self,
        workload: &Workload,
        draft: &mut Draft,
    ) -> Result<Option<Caveat>, FleetError> {
        let blame = |cause| FleetError::Model { name: self.name.clone(), cause: Box::new(cause) };
        let (runs, name) = (self.model.runs(), workload.name.clone());
        let mut question = self.question.clone();
        let targets = question.targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        let is_open = |input: &String| self.question.given.iter().all(|given| given.name != *input);
        let given = |input: &String, value| Setting { name: input.clone(), value: Value::Number(value) };
        let replicas = runs.inputs.iter().find(|input| Resource::of_name(input) == Some(Resource::Nodes));
        let replicas = replicas.filter(|input| is_open(input));
        question.given.extend(replicas.map(|input| given(input, workload.replicas.round().max(1.0))));

        let mut load = String::new();
        let varies = |input: usize| range_of(runs, input).0 < range_of(runs, input).1;
        let rate = (0..runs.inputs.len()).find(|&at| is_rate_name(&runs.inputs[at]) && varies(at));
        if let Some(input) = rate.filter(|&input| is_open(&runs.inputs[input])) {
            let unknown =
                || FleetError::UnknownLoad { name: name.clone(), input: runs.inputs[input].clone() };
            let (each, (low, high)) = (cpu_per_rate(runs, input).ok_or_else(unknown)?, range_of(runs, input));
            let implied = draft.cpu_need.or(draft.cpu_peak).map(|need| (need / each).max(low));
            let Some(rate) = implied.filter(|rate| *rate <= high) else {
                draft.hold("latency", "nothing is lowered, since no run is known to have had as much load");
                return Ok(Some(Caveat::LoadNotMeasured(name)));
            };
            load =
                format!(" at the {} of {} that its use of CPU implies", runs.inputs[input], readable(rate));
            question.given.push(given(&runs.inputs[input], rate));
        }

        // What its use calls for is paid for anyway, and may make up for less of the other resource.
        let requests = draft.advised().requests();
        for (at, input) in runs.inputs.iter().enumerate().filter(|(_, input)| is_open(input)) {
            let (low, high) = range_of(runs, at);
            let Some((resource, size)) = unit_of(input).filter(|_| low <= high) else { continue };
            let least = requests[usize::from(resource != Resource::Cpu)].map_or(low, |amount| amount / size);
            let mut axis = Axis::spanning(input, low, high);
            axis.values.retain(|value| value.number() > Some(least));
            axis.values.insert(0, Value::Number(least.clamp(low, high)));
            axis.values.dedup();
            question.vary.push(axis);
        }
        let Some(size) = question.answer(&*self.model).map_err(blame)?.allocation else {
            draft.hold("latency", "nothing is lowered, since no measured size meets its targets");
            draft.dangers.push(format!("no measured size meets {targets}{load}"));
            return Ok(Some(Caveat::NoSizeIsEnough { name, targets }));
        };
        let reason = format!("the least that keeps {targets}{load}, by its model");
        for (input, value) in &size {
            let Some(((resource, size), value)) = unit_of(input).zip(value.number()) else { continue };
            let (amount, reason) = (Some(size * value), reason.as_str());
            if resource == Resource::Cpu {
                draft.cpu_request.at_least(amount, "latency", reason);
            } else {
                draft.memory_request.at_least(amount, "latency", reason);
                draft.memory_limit.raise(amount, "latency", reason);
            }
        }
        Ok(None)
    }
}
