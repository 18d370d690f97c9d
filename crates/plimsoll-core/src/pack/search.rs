//! Finding a placement on few nodes.
//!
//! First fit, largest first, gives a start. Then one node after another is emptied. A pod that fits nowhere
//! takes the place of one or two others, and grows dearer to displace each time that it has to: the guided
//! ejection search of Nagata and Bräysy (2009). Work is bounded by a count, so the result does not depend on the clock.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::amounts::{Amounts, GPUS, PODS};
use super::layout::Layout;
use super::pools::Kind;
use super::problem::Problem;

/// The displacements to try before a node is left as it was.
pub(super) const MAX_SWAPS: usize = 1500;
/// A small problem has few placements, so it gets only this many for each of its pods.
const SWAPS_PER_POD: usize = 8;
/// The nodes of a pool that may fail to empty before the pool is left as it is.
const MAX_FAILURES: usize = 3;
/// A pod looks for a place to take on this many nodes.
const SWAP_NODES: usize = 32;
/// On a node with more pods than this, pairs of them are too many to try.
const MAX_PAIRED: usize = 24;
/// The comparisons of a pod with a node that one search may make: about a second's worth.
const WORK: usize = 200_000_000;
/// Comparing joint use takes about this many times as long as comparing requests.
const JOINT_WORK: usize = 40;
/// A pod chooses among this many of the emptiest nodes when load is evened out.
const EVEN_NODES: usize = 16;

/// Orders of the machines to try, each led by another of those that would hold the whole fleet for least.
pub(super) fn rankings(problem: &Problem<'_>) -> Vec<Vec<usize>> {
    /// Large fleets take longer, and gain less from a second try.
    const TRIES: [(usize, usize); 2] = [(2000, 8), (usize::MAX, 2)];
    let mut total = problem.total();
    total.0[GPUS] = 0;
    let mut kinds: Vec<Kind> = problem.kinds().filter(|kind| !problem.pool(*kind).is_single).collect();
    let cost = |kind: &Kind| problem.cost(*kind) * total.share(problem.room(*kind)).ceil();
    kinds.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
    let order: indexmap::IndexSet<usize> = kinds.iter().map(|kind| kind.machine).collect();
    let tries = TRIES.into_iter().find(|(pods, _)| problem.pods.len() <= *pods).map_or(1, |(_, tries)| tries);
    let ranking = |leader: usize| {
        let rank = |place: usize| if place == leader { 0 } else { place + 1 };
        (0..problem.supply.machines.len())
            .map(|machine| order.get_index_of(&machine).map_or(usize::MAX, rank))
            .collect()
    };
    (0..order.len().clamp(1, tries)).map(ranking).collect()
}

/// The pods with the least choice first, and then the largest.
pub(super) fn hardest_first(problem: &Problem<'_>, pods: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut pods: Vec<usize> = pods.into_iter().collect();
    pods.sort_by_cached_key(|&pod| {
        let placed = &problem.pods[pod];
        let pools =
            (0..problem.supply.pools.len()).filter(|&pool| problem.admits(placed.group, pool)).count();
        let share = placed.size.share(problem.largest).to_bits();
        (placed.size.0[GPUS] == 0, pools, !problem.rules.binds(placed.group), Reverse(share), pod)
    });
    pods
}

/// The state of one search.
pub(super) struct Search {
    random: fastrand::Rng,
    /// The comparisons that are left.
    work: usize,
}

impl Search {
    pub(super) fn new(problem: &Problem<'_>) -> Self {
        Self { random: fastrand::Rng::with_seed(problem.settings.seed), work: WORK }
    }

    /// A placement on as few and as cheap nodes as it finds. None can have fewer than `bound`.
    pub(super) fn pack<'a>(
        &mut self,
        problem: &'a Problem<'a>,
        ranks: &'a [usize],
        bound: usize,
    ) -> Layout<'a> {
        let order = hardest_first(problem, 0..problem.pods.len());
        let mut kinds: Vec<Kind> = problem.kinds().filter(|kind| problem.pool(*kind).is_kept).collect();
        // A spread over nodes depends on how many there are, so the nodes of one pass are there from the start of the next.
        let mut layout = loop {
            let mut layout = Layout::new(problem, ranks, kinds.iter().copied());
            for &pod in order.iter().take_while(|_| !problem.settings.sizing.cancel.is_set()) {
                layout.place(pod);
            }
            if layout.counts.is_even() || layout.nodes.len() == kinds.len() {
                break layout;
            }
            kinds = layout.kinds();
        };
        self.shrink(&mut layout, MAX_SWAPS, |layout, _| layout.counts.nodes.iter().sum::<usize>() > bound);
        if problem.profiles.is_some() {
            layout = self.even_out(&layout, &order).unwrap_or(layout);
        }
        downsize(&mut layout);
        layout
    }

    /// Empties the nodes that `is_surplus`, as far as it can: the emptiest first or, of today's, those with the fewest pods.
    pub(super) fn shrink(
        &mut self,
        layout: &mut Layout<'_>,
        swaps: usize,
        is_surplus: impl Fn(&Layout<'_>, Kind) -> bool,
    ) {
        let problem = layout.problem;
        let (mut is_tried, mut failures) =
            (vec![false; layout.nodes.len()], vec![0; problem.supply.pools.len()]);
        while self.work > 0 && !problem.settings.sizing.cancel.is_set() {
            let is_left = |&node: &usize| {
                let kind = layout.nodes[node].kind;
                // Without displacing any pod, a failure is quick and says little about the next node.
                let is_hopeful = swaps == 0 || failures[kind.pool] < MAX_FAILURES;
                !is_tried[node] && is_hopeful && !problem.pool(kind).is_kept && is_surplus(layout, kind)
            };
            let effort = |&node: &usize| {
                let there = &layout.nodes[node];
                let at_home = |pod: &&usize| there.host.is_some() && problem.pods[**pod].host == there.host;
                (there.pods.iter().filter(at_home).count(), there.fullness().to_bits())
            };
            let Some(node) = layout.open().filter(is_left).min_by_key(effort) else { break };
            is_tried[node] = true;
            let (before, was_even) = (layout.at.clone(), layout.counts.is_even());
            let pods = layout.close(node);
            if !(self.settle(layout, pods, swaps) && (layout.counts.is_even() || !was_even)) {
                layout.reopen(node);
                layout.restore(&before);
                failures[layout.nodes[node].kind.pool] += 1;
            }
        }
    }

    /// Places pods on the open nodes, displacing others up to `swaps` times. If it fails, some pods are left off.
    pub(super) fn settle(&mut self, layout: &mut Layout<'_>, pods: Vec<usize>, swaps: usize) -> bool {
        let problem = layout.problem;
        // Joint use is never searched this hard: the closest fit to the past would be the worst for the future.
        let (mut swaps, work) = if problem.profiles.is_some() {
            (0, JOINT_WORK)
        } else {
            (swaps.min(SWAPS_PER_POD * problem.pods.len()), 1)
        };
        let size = |&pod: &usize| problem.pods[pod].size;
        let free: Amounts =
            layout.open().map(|node| layout.nodes[node].free.each(Amounts::default(), i64::max)).sum();
        if problem.profiles.is_none() && !pods.iter().map(size).sum::<Amounts>().fits(free) {
            return false;
        }
        let mut waiting = hardest_first(problem, pods);
        waiting.reverse();
        let mut homeless: FxHashMap<usize, f64> = FxHashMap::default();
        while let Some(pod) = waiting.pop() {
            self.work = self.work.saturating_sub(work * layout.nodes.len());
            if let Some(node) = layout.first_fit(pod) {
                layout.put(pod, node);
                continue;
            }
            *homeless.entry(pod).or_default() += 1.0;
            if swaps == 0 || self.work == 0 {
                return false;
            }
            swaps -= 1;
            let Some((node, displaced)) = self.cheapest_swap(layout, pod, &homeless) else {
                // A sample of the nodes may have missed a place.
                if layout.nodes.len() <= SWAP_NODES || homeless[&pod] > MAX_FAILURES as f64 {
                    return false;
                }
                waiting.push(pod);
                continue;
            };
            displaced.iter().for_each(|&other| layout.lift(other));
            layout.put(pod, node);
            waiting.extend(displaced);
        }
        true
    }

    /// The node, and the one or two pods on it, that make room for `pod` and are the easiest to place again.
    fn cheapest_swap(
        &mut self,
        layout: &Layout<'_>,
        pod: usize,
        homeless: &FxHashMap<usize, f64>,
    ) -> Option<(usize, Vec<usize>)> {
        let (problem, count) = (layout.problem, layout.nodes.len());
        let size = problem.pods[pod].size;
        let (mut best, mut least) = (None, f64::INFINITY);
        let mut others: Vec<(usize, Amounts, f64)> = Vec::new();
        for turn in 0..count.min(SWAP_NODES) {
            let node = if count <= SWAP_NODES { turn } else { self.random.usize(..count) };
            if !layout.allows(pod, node) {
                continue;
            }
            let there = &layout.nodes[node];
            others.clear();
            for &other in there.pods.iter().filter(|&&other| problem.pods[other].size != size) {
                let placed = &problem.pods[other];
                let is_at_home = there.host.is_some() && placed.host == there.host;
                let resistance = 1.0 + f64::from(u8::from(is_at_home)) + homeless.get(&other).unwrap_or(&0.0);
                // The noise breaks cycles.
                let cost = placed.size.shares(problem.largest).iter().sum::<f64>()
                    * resistance
                    * (1.0 + 0.3 * self.random.f64());
                others.push((other, placed.size, cost));
            }
            let paired = if others.len() <= MAX_PAIRED { others.len() } else { 0 };
            self.work = self.work.saturating_sub(8 * others.len() + paired * paired / 2);
            for (index, &(first, freed, cost)) in others.iter().enumerate() {
                if cost >= least {
                    continue;
                }
                if size.fits(there.free + freed) {
                    (best, least) = (Some((node, vec![first])), cost);
                    continue;
                }
                for &(second, more, extra) in others.iter().take(paired).skip(index + 1) {
                    if cost + extra < least && size.fits(there.free + freed + more) {
                        (best, least) = (Some((node, vec![first, second])), cost + extra);
                    }
                }
            }
        }
        best
    }

    /// The same pods on no more nodes, each put where it leaves the node emptiest. First fit leaves the last node
    /// slack and the others at their limit, and puts workloads that look alike, and change alike, together.
    fn even_out<'a>(&mut self, packed: &Layout<'a>, order: &[usize]) -> Option<Layout<'a>> {
        let (problem, profiles) = (packed.problem, packed.problem.profiles.as_ref()?);
        let mut layout = Layout::new(problem, packed.ranks, packed.kinds());
        for &pod in order.iter().take_while(|_| !problem.settings.sizing.cancel.is_set()) {
            let group = problem.pods[pod].group;
            let mut nodes: Vec<(u64, usize)> =
                layout.open().map(|node| (layout.nodes[node].fullness().max(0.0).to_bits(), node)).collect();
            nodes.sort_unstable();
            let after = |&node: &usize| {
                let there = &layout.nodes[node];
                let joint = there.joint.as_ref()?;
                Some(
                    joint
                        .fullness_with(&profiles.groups[group], layout.replicas_on(group, node), there.room)
                        .to_bits(),
                )
            };
            let fitting = nodes.into_iter().map(|(_, node)| node).filter(|&node| layout.fits(pod, node));
            match fitting.take(EVEN_NODES).min_by_key(after) {
                Some(node) => layout.put(pod, node),
                None => _ = layout.place(pod),
            }
        }
        self.work = WORK;
        let wanted = packed.open().count();
        self.shrink(&mut layout, 0, |layout, _| layout.counts.nodes.iter().sum::<usize>() > wanted);
        (layout.score() <= packed.score() && layout.counts.is_even()).then_some(layout)
    }
}

/// Makes each node the cheapest machine of its pool that still holds its pods.
fn downsize(layout: &mut Layout<'_>) {
    let problem = layout.problem;
    for node in layout.nodes.iter_mut().filter(|node| node.is_open) {
        let used = node.room - node.free;
        let holds = |kind: &Kind| {
            let room = problem.room(*kind);
            match (&node.joint, &problem.profiles) {
                (Some(joint), Some(profiles)) => {
                    Amounts([0, 0, used.0[GPUS], used.0[PODS]]).fits(room) && joint.holds(room, profiles)
                }
                _ => used.fits(room),
            }
        };
        let kinds = problem.pool(node.kind).machines.iter().map(|&machine| Kind { machine, ..node.kind });
        let cheaper = kinds.filter(|kind| problem.cost(*kind) < problem.cost(node.kind)).filter(holds);
        if let Some(kind) = cheaper.min_by(|a, b| problem.cost(*a).total_cmp(&problem.cost(*b))) {
            (node.kind, node.room, node.free) = (kind, problem.room(kind), problem.room(kind) - used);
        }
    }
}
