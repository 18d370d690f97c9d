//! How few nodes a fleet needs, and what runs on each.
//!
//! The fleet's workloads become `groups` of pods, and its nodes `pools`. Together with the `topology` rules and,
//! when overcommitting, the `joint` use, they make a `problem`. `search` fills a `layout`, and `solve` adds what the
//! `scheduler` and a loss need, with few `moves` from today. `replay` tests all that on the past.

mod amounts;
mod answer;
mod caveat;
mod grid;
mod groups;
mod joint;
mod layout;
mod moves;
mod pools;
mod problem;
mod replay;
mod scheduler;
mod search;
mod settings;
mod solve;
mod spare;
mod summary;
mod topology;

pub use self::answer::{
    Binding, Footprint, Move, Need, NodeSort, Overload, PackedNode, Packing, PoolCount, Ratios, Replay,
    Unplaced,
};
use self::caveat::Caveat;
pub use self::caveat::PackError;
use self::grid::Grid;
use self::groups::Requests;
use self::pools::Supply;
use self::problem::Problem;
pub use self::settings::{Loss, Machines, PackSettings, Power};
use self::solve::Solution;
use crate::Warning;
use crate::fleet::{self, Fleet, Workload};
use crate::units::{Step, tidy};

/// Sizes every workload of `fleet`, and places it. One that fits no node is part of the answer, and no error.
pub fn pack(fleet: &Fleet, settings: &PackSettings) -> Result<Packing, PackError> {
    let supply = Supply::new(fleet, settings)?;
    let advice = fleet::rightsize(fleet, &settings.sizing)?;
    let problem_of = |requests| Problem::new((fleet, &advice), requests, &supply, settings);
    let busy_cores = fleet.workloads.iter().map(busy_cores).sum();
    let has_requests = |one: &Workload| one.current.cpu_request.or(one.current.memory_request_mib).is_some();
    let current_requests = if fleet.workloads.iter().any(has_requests) {
        let problem = problem_of(Requests::Today)?;
        Some(summary::need(&Solution::find(&problem, &search::rankings(&problem)), busy_cores))
    } else {
        None
    };
    // It comes first so that its copy of the use is freed before the next is made.
    let replay = replay::run(fleet, &supply, settings)?;

    let problem = problem_of(Requests::Advised)?;
    let rankings = search::rankings(&problem);
    let mut solution = Solution::find(&problem, &rankings);
    solution.keep_in_place();
    let (layout, week) = (&solution.layout, Grid::of(fleet).last(Step::WEEK.seconds()));
    let (names, in_hour) = (summary::names(layout), week.step.count_in(Step::HOUR.seconds()).max(1));
    let nodes = summary::nodes(layout, &names, fleet, week, in_hour);
    let (utilisation, stranded) = summary::utilisation(&nodes);
    let (lower_bound, binding) = summary::bound(&solution, utilisation);
    let (emptied, moves) = summary::changes(layout, &names);

    let advised = summary::need(&solution, busy_cores);
    let hosts: Vec<_> = supply.hosts.values().copied().collect();
    let current = (!hosts.is_empty()).then(|| summary::footprint(&hosts, &supply, settings, busy_cores));
    // A count that leaves replicas out cannot be compared.
    let whole = |need: Need| (need.unplaced == 0).then_some(need.total);
    let before = current.or(current_requests.and_then(whole));
    let saving =
        |figure: fn(Footprint) -> Option<f64>| Some(tidy(figure(before?)? - figure(whole(advised)?)?));

    let mut caveats = summary::caveats(&solution);
    caveats.extend(supply.left_out.map(Caveat::MixedArchitectures));
    let has_stopped =
        |one: &&Workload| one.container.is_none() && one.end().is_some_and(|end| end <= week.start);
    let stopped: Vec<String> =
        fleet.workloads.iter().filter(has_stopped).map(|one| one.name.clone()).collect();
    caveats.extend((!stopped.is_empty()).then_some(Caveat::Stopped(stopped)));
    match &replay {
        None => caveats.push(Caveat::NoReplay),
        Some(replay) if settings.overcommit => caveats.extend(replay::caveats(replay, settings)),
        Some(_) => {}
    }
    Ok(Packing {
        horizon: settings.sizing.horizon,
        risk: settings.sizing.risk,
        memory_risk: settings.sizing.memory_risk,
        spare: settings.spare,
        advised,
        current_requests,
        current,
        monthly_saving: saving(|footprint| footprint.monthly_cost),
        monthly_kwh_saving: saving(|footprint| footprint.monthly_kwh),
        lower_bound,
        binding,
        utilisation,
        stranded,
        overcommit: settings.overcommit.then(|| summary::ratios(layout)),
        pools: summary::pools(layout),
        nodes,
        emptied,
        moves,
        unplaced: summary::unplaced(layout),
        replay,
        load_steps: (week.start, in_hour as i64 * week.step.seconds()),
        warnings: advice.warnings.iter().cloned().chain(caveats.into_iter().map(Warning::from)).collect(),
    })
}

/// The cores that a workload's replicas keep busy on average.
fn busy_cores(workload: &Workload) -> f64 {
    let seen = workload.cpu.iter().flat_map(|usage| &usage.values).filter(|used| used.is_finite());
    let (sum, steps) = seen.fold((0.0, 0.0), |(sum, steps), used| (sum + f64::from(*used), steps + 1.0));
    workload.replicas * sum / f64::max(steps, 1.0)
}
