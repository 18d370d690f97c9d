//! What really ran on each node, and the test of packing on the fleet's own past.

use rayon::prelude::*;

use super::amounts::{CPU, MEMORY};
use super::answer::{Overload, Replay};
use super::caveat::{Caveat, PackError};
use super::grid::Grid;
use super::groups::Requests;
use super::layout::{Layout, Node};
use super::pools::Supply;
use super::problem::Problem;
use super::search::{Search, rankings};
use super::settings::PackSettings;
use crate::fleet::{self, Fleet, Usage, Workload};
use crate::units::Step;

/// The rules go by use only with this many seconds of it.
const MIN_HISTORY: i64 = 3 * Step::DAY.seconds();
/// A replay fails if chance alone would give its overloads less often than this.
const UNLIKELY: f64 = 0.01;

/// The share of a node's room that its pods use in each step, of CPU and of memory. `fleet` has the use.
pub(super) fn load(layout: &Layout<'_>, node: &Node, fleet: &Fleet, grid: Grid) -> [Vec<f32>; 2] {
    let problem = layout.problem;
    [CPU, MEMORY].map(|part| {
        let (mut total, room) = (vec![0.0; grid.steps], node.room.get(part).max(f64::EPSILON) as f32);
        let members = node.pods.iter().flat_map(|&pod| &problem.groups[problem.pods[pod].group].members);
        for member in members.filter(|member| !member.is_init()) {
            let workload = &fleet.workloads[member.advice.index];
            let values =
                [&workload.cpu, &workload.memory][part].iter().flat_map(|usage| grid.resample(usage));
            total.iter_mut().zip(values).for_each(|(sum, used)| *sum += used.max(0.0) / room);
        }
        total
    })
}

/// The fleet as it was known at `time`.
fn before(fleet: &Fleet, time: i64) -> Fleet {
    let cut = |usage: &Option<Usage>| {
        let usage = usage.as_ref()?;
        let steps = usize::try_from((time - usage.start) / usage.step.seconds()).ok()?;
        let values: Vec<f32> = usage.values.iter().take(steps).copied().collect();
        values.iter().any(|used| used.is_finite()).then_some(Usage {
            start: usage.start,
            step: usage.step,
            values,
        })
    };
    let earlier = |one: &Workload| Workload {
        cpu: cut(&one.cpu),
        memory: cut(&one.memory),
        total_cpu: cut(&one.total_cpu),
        kills: one.kills.iter().filter(|kill| kill.time < time).copied().collect(),
        ..one.clone()
    };
    Fleet {
        workloads: fleet.workloads.par_iter().map(earlier).collect(),
        controllers: fleet.controllers.clone(),
        ..Fleet::default()
    }
}

/// Packs from all but the last horizon, and replays that. `None` if the history is too short.
pub(super) fn run(
    fleet: &Fleet,
    supply: &Supply,
    settings: &PackSettings,
) -> Result<Option<Replay>, PackError> {
    let history = Grid::of(fleet);
    if history.seconds() - MIN_HISTORY < settings.sizing.horizon {
        return Ok(None);
    }
    let grid = history.last(settings.sizing.horizon);
    let earlier = before(fleet, grid.start);
    let advice = fleet::rightsize(&earlier, &settings.sizing)?;
    let mut problem = Problem::new((&earlier, &advice), Requests::Advised, supply, settings)?;
    // What came later would have been placed then.
    let has_run = |group: usize| problem.groups[group].members.iter().any(|one| one.workload.end().is_some());
    problem.pods.retain(|pod| has_run(pod.group));
    let (rankings, bound) = (rankings(&problem), problem.lower_bound());
    let layout = Search::new(&problem).pack(&problem, &rankings[0], bound);
    let judge = |node: &Node| {
        let [cpu, memory] = load(&layout, node, fleet, grid);
        Overload {
            workloads: layout.workloads_on(node),
            cpu_shortfall: cpu.iter().filter(|share| **share > 1.0).count() as f64 / grid.steps as f64,
            memory_peak: f64::from(memory.into_iter().fold(0.0, f32::max)),
        }
    };
    let mut nodes: Vec<Overload> =
        layout.nodes.par_iter().filter(|node| !node.pods.is_empty()).map(judge).collect();
    let count = nodes.len();
    let cpu_shortfall = nodes.iter().map(|node| node.cpu_shortfall).sum::<f64>() / count as f64;
    let out_of_memory = nodes.iter().filter(|node| node.memory_peak > 1.0).count();
    nodes.retain(|node| node.memory_peak > 1.0 || node.cpu_shortfall > settings.sizing.risk);
    nodes.sort_by(|a, b| b.memory_peak.total_cmp(&a.memory_peak));
    Ok((count > 0).then_some(Replay {
        start: grid.start,
        nodes: count,
        cpu_shortfall,
        out_of_memory,
        overloaded: nodes,
    }))
}

/// Where a replay of overcommitted nodes did worse than chance explains.
pub(super) fn caveats(replay: &Replay, settings: &PackSettings) -> impl Iterator<Item = Caveat> {
    // The count of overloads is about Poisson.
    let expected = settings.sizing.memory_risk * replay.nodes as f64;
    let logs = (0..replay.out_of_memory).scan(-expected, |log, count| {
        Some(std::mem::replace(log, *log + (expected / (count + 1) as f64).ln()))
    });
    let chance_of_fewer: f64 = logs.map(f64::exp).sum();
    let failures = [
        (replay.cpu_shortfall > 2.0 * settings.sizing.risk, Caveat::FailedReplay("CPU", "risk")),
        (chance_of_fewer > 1.0 - UNLIKELY, Caveat::FailedReplay("memory", "memory_risk")),
    ];
    failures.into_iter().filter_map(|(has_failed, caveat)| has_failed.then_some(caveat))
}
