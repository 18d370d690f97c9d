//! A solution's figures, as the answer states them.

use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rayon::prelude::*;

use super::amounts::{Amounts, CPU, GPUS, MEMORY, PODS};
use super::answer::{Binding, Footprint, Move, Need, NodeSort, PackedNode, PoolCount, Ratios, Unplaced};
use super::caveat::Caveat;
use super::grid::Grid;
use super::layout::{Layout, Node};
use super::pools::{Kind, Supply};
use super::problem::{Pod, Problem};
use super::settings::PackSettings;
use super::solve::Solution;
use super::{moves, replay, topology};
use crate::fleet::Fleet;
use crate::fleet::nodes::Allocatable;
use crate::units::{Unit, readable, show_amount, tidy};

/// The hours in a month, as clouds bill it.
const MONTH: f64 = 730.0;

/// What running some nodes takes, if their workloads keep `busy_cores` busy on average.
pub(super) fn footprint(
    kinds: &[Kind],
    supply: &Supply,
    settings: &PackSettings,
    busy_cores: f64,
) -> Footprint {
    let machines = || kinds.iter().map(|kind| &supply.machines[kind.machine]);
    let cost: Option<f64> = machines().map(|machine| machine.is_priced.then_some(machine.cost)).sum();
    let busy = (busy_cores / machines().map(|machine| machine.size.get(CPU)).sum::<f64>()).min(1.0);
    let watts = settings.power.map(|power| power.idle_watts + busy * (power.full_watts - power.idle_watts));
    Footprint {
        nodes: kinds.len(),
        monthly_cost: cost.filter(|_| !kinds.is_empty()).map(|cost| tidy(MONTH * cost)),
        monthly_kwh: watts.map(|watts| tidy(kinds.len() as f64 * watts * MONTH / 1000.0)),
    }
}

pub(super) fn need(solution: &Solution<'_>, busy_cores: f64) -> Need {
    let Solution { layout, packed, for_scheduler, .. } = solution;
    let total = footprint(&layout.kinds(), layout.problem.supply, layout.problem.settings, busy_cores);
    Need {
        total,
        packed: *packed,
        for_scheduler: *for_scheduler,
        spare: total.nodes.saturating_sub(packed + for_scheduler.unwrap_or(0)),
        unplaced: layout.problem.misfits.len() + layout.unplaced().count(),
    }
}

fn sort(supply: &Supply, kind: Kind) -> NodeSort {
    let pool = &supply.pools[kind.pool];
    let machine_type = supply.machines[kind.machine].name.clone();
    NodeSort { pool: pool.name.clone(), machine_type, zone: pool.zone().map(String::from) }
}

pub(super) fn pools(layout: &Layout<'_>) -> Vec<PoolCount> {
    let (problem, supply) = (layout.problem, layout.problem.supply);
    let mut counts: BTreeMap<Kind, (usize, usize)> = BTreeMap::new();
    // Hosts that a table names have no zone.
    let hosts = supply.hosts.values().filter(|_| supply.has_labels || supply.reuses_hosts);
    hosts.for_each(|kind| counts.entry(*kind).or_default().0 += 1);
    let is_known = !counts.is_empty();
    layout.kinds().into_iter().for_each(|kind| counts.entry(kind).or_default().1 += 1);
    let count = |(kind, (current, advised)): (Kind, (usize, usize))| {
        let groups = problem.groups.iter().enumerate();
        let running =
            groups.filter(|(index, group)| group.is_daemon_set() && problem.admits(*index, kind.pool));
        let daemon_sets = running.map(|(_, group)| group.name.clone()).collect();
        PoolCount { sort: sort(supply, kind), current: is_known.then_some(current), advised, daemon_sets }
    };
    let mut pools: Vec<PoolCount> = counts.into_iter().map(count).collect();
    pools.sort_by(|a, b| a.sort.cmp(&b.sort));
    pools
}

/// Each open node's name, by its index.
pub(super) fn names(layout: &Layout<'_>) -> BTreeMap<usize, String> {
    let hosts = &layout.problem.supply.hosts;
    let stem = if hosts.is_empty() { "node" } else { "new" };
    let mut made_up =
        (1..).map(|number: usize| format!("{stem}-{number}")).filter(|name| !hosts.contains_key(name));
    let name = |node: usize| {
        let host = layout.nodes[node].host.and_then(|host| hosts.get_index(host));
        (node, host.map(|(name, _)| name.clone()).or_else(|| made_up.next()).unwrap_or_default())
    };
    layout.open().map(name).collect()
}

/// The open nodes, with their loads over `week` in blocks of `joined` steps.
pub(super) fn nodes(
    layout: &Layout<'_>,
    names: &BTreeMap<usize, String>,
    fleet: &Fleet,
    week: Grid,
    joined: usize,
) -> Vec<PackedNode> {
    let problem = layout.problem;
    let describe = |(&node, name): (&usize, &String)| {
        let node = &layout.nodes[node];
        let mut needed = (node.room - node.free).figures();
        if let Some((joint, profiles)) = node.joint.as_ref().zip(problem.profiles.as_ref()) {
            // Lifting pods leaves traces of rounding.
            [needed.cpu, needed.memory_mib] =
                joint.need(profiles).map(|amount| (1000.0 * amount.max(0.0)).round() / 1000.0);
        }
        let workloads = layout.workloads_on(node);
        let peaks = |steps: Vec<f32>| {
            steps.chunks(joined).map(|block| block.iter().copied().fold(0.0, f32::max)).collect()
        };
        let load = replay::load(layout, node, fleet, week).map(peaks);
        PackedNode {
            name: name.clone(),
            sort: sort(problem.supply, node.kind),
            room: node.room.figures(),
            needed,
            workloads,
            load,
        }
    };
    names.par_iter().map(describe).collect()
}

fn parts(figures: Allocatable) -> [f64; 4] {
    [figures.cpu, figures.memory_mib, figures.gpus, figures.pods]
}

fn of_parts([cpu, memory_mib, gpus, pods]: [f64; 4]) -> Allocatable {
    Allocatable { cpu: tidy(cpu), memory_mib: tidy(memory_mib), gpus: tidy(gpus), pods: tidy(pods) }
}

fn shares(needed: [f64; 4], room: [f64; 4]) -> [f64; 4] {
    from_fn(|part| if room[part] > 0.0 { needed[part] / room[part] } else { 0.0 })
}

/// The share of each resource that is needed, and the amounts that are stranded.
pub(super) fn utilisation(nodes: &[PackedNode]) -> (Allocatable, Allocatable) {
    let (mut needed, mut room, mut stranded) = ([0.0; 4], [0.0; 4], [0.0; 4]);
    for node in nodes {
        let (taken, whole) = (parts(node.needed), parts(node.room));
        let shares = shares(taken, whole);
        let fullest = shares.into_iter().fold(0.0, f64::max).min(1.0);
        for part in [CPU, MEMORY, GPUS, PODS] {
            needed[part] += taken[part];
            room[part] += whole[part];
            stranded[part] += (fullest - shares[part]).max(0.0) * whole[part];
        }
    }
    // A place for a pod costs nothing.
    stranded[PODS] = 0.0;
    (of_parts(shares(needed, room)), of_parts(stranded))
}

/// The lower bound, and what binds.
pub(super) fn bound(solution: &Solution<'_>, utilisation: Allocatable) -> (usize, Binding) {
    let (layout, problem) = (&solution.layout, solution.layout.problem);
    let by_resource = problem.lower_bound();
    let mut apart = vec![0; problem.groups.len()];
    for (pod, _) in problem.pods.iter().zip(&layout.at).filter(|(_, node)| node.is_some()) {
        apart[pod.group] += usize::from(problem.rules.keeps_apart(pod.group));
    }
    let by_rules = apart.into_iter().max().unwrap_or(0);
    let resources =
        [Binding::Cpu, Binding::Memory, Binding::Gpus, Binding::Pods].into_iter().zip(parts(utilisation));
    let fullest =
        resources.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Binding::Cpu, |(binding, _)| binding);
    let is_by_rules = by_rules > by_resource && by_rules >= solution.packed;
    // Pods that their rules left out count in the bound, but take no node.
    (
        by_resource.max(by_rules).min(solution.packed),
        if is_by_rules { Binding::AntiAffinity } else { fullest },
    )
}

pub(super) fn ratios(layout: &Layout<'_>) -> Ratios {
    let problem = layout.problem;
    let allocated = |node: &Node, part: usize| -> f64 {
        node.pods.iter().map(|&pod| problem.groups[problem.pods[pod].group].allocated()[part]).sum()
    };
    let [(cpu, max_cpu), (memory, max_memory)] = [CPU, MEMORY].map(|part| {
        let nodes = || layout.nodes.iter().filter(|node| node.is_open && node.room.0[part] > 0);
        let room: f64 = nodes().map(|node| node.room.get(part)).sum();
        let highest = nodes().map(|node| allocated(node, part) / node.room.get(part)).fold(0.0, f64::max);
        (tidy(nodes().map(|node| allocated(node, part)).sum::<f64>() / room.max(f64::EPSILON)), tidy(highest))
    });
    let mut members = problem.groups.iter().flat_map(|group| &group.members);
    let is_of_current_sizes = members.any(|one| one.workload.current != Default::default());
    Ratios { cpu, memory, max_cpu, max_memory, is_of_current_sizes }
}

/// Today's nodes that are given up, and the moves that this takes.
pub(super) fn changes(layout: &Layout<'_>, names: &BTreeMap<usize, String>) -> (Vec<String>, Vec<Move>) {
    let (problem, hosts) = (layout.problem, &layout.problem.supply.hosts);
    if !problem.supply.reuses_hosts {
        return Default::default();
    }
    let kept: BTreeSet<&String> = names.values().collect();
    let describe = |pod: usize| {
        let Pod { group, name, host, .. } = problem.pods[pod];
        let (from, to) = (hosts.get_index(host?)?.0.clone(), names.get(&layout.at[pod]?)?.clone());
        Some(Move { workload: problem.groups[group].name.clone(), pod: name.map(String::from), from, to })
    };
    let mut moves: Vec<Move> = moves::moved(layout).into_iter().filter_map(describe).collect();
    moves.sort_by(|a, b| a.from.cmp(&b.from));
    // A replica that has nowhere to go keeps its node in use.
    let left_out = problem.misfits.iter().chain(layout.unplaced().map(|pod| &problem.pods[pod]));
    let held: BTreeSet<usize> = left_out.filter_map(|pod| pod.host).collect();
    let emptied =
        hosts.keys().enumerate().filter(|(host, name)| !kept.contains(name) && !held.contains(host));
    (emptied.map(|(_, name)| name.clone()).collect(), moves)
}

pub(super) fn unplaced(layout: &Layout<'_>) -> Vec<Unplaced> {
    let problem = layout.problem;
    let mut by_group: IndexMap<usize, Unplaced> = IndexMap::new();
    for pod in problem.misfits.iter().chain(layout.unplaced().map(|pod| &problem.pods[pod])) {
        let first = || Unplaced {
            name: problem.groups[pod.group].name.clone(),
            replicas: 0,
            reason: why_unplaced(problem, pod),
        };
        by_group.entry(pod.group).or_insert_with(first).replicas += 1;
    }
    by_group.into_values().collect()
}

fn why_unplaced(problem: &Problem<'_>, pod: &Pod<'_>) -> String {
    let show = |amounts: Amounts| {
        let [cpu, memory, gpus] = [CPU, MEMORY, GPUS].map(|part| amounts.get(part).max(0.0));
        let gpus = if pod.size.0[GPUS] > 0 { format!(" with {} GPU", readable(gpus)) } else { String::new() };
        format!("{} cores and {}{gpus}", readable(cpu), show_amount(memory, Some(Unit::MIB)))
    };
    let rooms =
        problem.kinds().filter(|kind| problem.admits(pod.group, kind.pool)).map(|kind| problem.room(kind));
    match rooms.min_by(|a, b| pod.size.share(*a).total_cmp(&pod.size.share(*b))) {
        None => "no node has the labels that it selects, or only ones with taints that it does not tolerate"
            .into(),
        Some(room) if room.0[PODS] < 1 => "DaemonSets take every place for a pod".into(),
        Some(room) if !pod.size.fits(room) => {
            format!("it needs {}, and the nearest node has room for {}", show(pod.size), show(room))
        }
        Some(_) => "its anti-affinity, its spread or its choice of node leaves it none".into(),
    }
}

pub(super) fn caveats(solution: &Solution<'_>) -> Vec<Caveat> {
    let (layout, problem) = (&solution.layout, solution.layout.problem);
    let mut unmodelled: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (group, controller) in problem.groups.iter().filter_map(|group| Some((group, group.controller?))) {
        let rules = &controller.placement;
        let keys = rules
            .spread
            .iter()
            .map(|rule| &rule.topology_key)
            .chain(rules.anti_affinity.iter().map(|rule| &rule.topology_key));
        let unknown = keys
            .filter(|key| !topology::is_known(key, problem.supply))
            .map(|key| format!("rules over {key}"));
        let selects = !(rules.node_selector.is_empty() && rules.node_affinity.is_empty());
        let others = [
            (selects && !problem.supply.has_labels, "node selectors, since no nodes are known"),
            (group.is_daemon_set() && !rules.anti_affinity.is_empty(), "a DaemonSet's anti-affinity"),
        ];
        let others = others.into_iter().filter(|(applies, _)| *applies).map(|(_, what)| what.to_owned());
        for what in rules.unmodelled.iter().cloned().chain(unknown).chain(others).collect::<BTreeSet<_>>() {
            unmodelled.entry(what).or_default().push(group.name.clone());
        }
    }
    let named = |groups: BTreeSet<usize>, caveat: fn(Vec<String>) -> Caveat| {
        (!groups.is_empty())
            .then(|| caveat(groups.into_iter().map(|group| problem.groups[group].name.clone()).collect()))
    };
    let lacks_size = |group: &usize| {
        problem.groups[*group].members.iter().any(|one| !one.is_init() && one.request.contains(&None))
    };
    let may_outgrow = problem.pods.iter().zip(&layout.at).filter_map(|(pod, node)| {
        let limit = problem.profiles.as_ref()?.groups[pod.group].memory_limit();
        (limit > layout.nodes[(*node)?].room.get(MEMORY)).then_some(pod.group)
    });
    let is_kubernetes = problem.groups.iter().any(|group| group.controller.is_some());
    let others = [
        named(problem.pods.iter().map(|pod| pod.group).filter(lacks_size).collect(), Caveat::Unsized),
        named(may_outgrow.collect(), Caveat::MayOutgrow),
        named(solution.stuck.clone(), Caveat::CannotSurvive),
        (is_kubernetes && problem.profiles.is_some()).then_some(Caveat::SchedulesByRequests),
    ];
    unmodelled
        .into_iter()
        .map(|(what, names)| Caveat::Unmodelled(what, names))
        .chain(others.into_iter().flatten())
        .collect()
}
