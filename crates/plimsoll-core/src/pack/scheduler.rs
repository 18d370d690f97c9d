//! The further nodes that Kubernetes' default scheduler needs.
//!
//! It takes pods as they come and spreads them, so a large pod that comes late finds every node partly full.
//! Its scores are followed here: a controller's pods go to different nodes (PodTopologySpread's defaults), and
//! then to the node whose scarcer resource is least taken, which is what LeastAllocated and BalancedAllocation
//! add up to.

use super::amounts::{CPU, MEMORY};
use super::layout::Layout;
use super::pools::Kind;

/// The random orders of arrival that must succeed, besides those with the smallest pods first.
const RANDOM_ORDERS: usize = 8;

/// The nodes to add to `kinds`, so that each pod that `packed` places gets one in every order of arrival tried.
/// Only the pools that are usable in `packed` count.
pub(super) fn further_nodes(packed: &Layout<'_>, kinds: &[Kind]) -> Vec<Kind> {
    let problem = packed.problem;
    let placed: Vec<usize> = (0..packed.at.len()).filter(|&pod| packed.at[pod].is_some()).collect();
    let mut groups: Vec<&[usize]> =
        placed.chunk_by(|a, b| problem.pods[*a].group == problem.pods[*b].group).collect();
    let mut random = fastrand::Rng::with_seed(problem.settings.seed);
    let mut added: Vec<Kind> = Vec::new();
    for order in 0..2 + RANDOM_ORDERS {
        random.shuffle(&mut groups);
        if let Some(&part) = [CPU, MEMORY].get(order) {
            groups.sort_by_key(|pods| problem.pods[pods[0]].size.0[part]);
        }
        // Pods that belong to one node are there before the others come.
        groups.sort_by_cached_key(|pods| {
            problem
                .kinds()
                .any(|kind| !problem.pool(kind).is_single && problem.holds(kind, &problem.pods[pods[0]]))
        });
        while added.len() < placed.len() && !problem.settings.sizing.cancel.is_set() {
            let wanted =
                wanted_for_pending(packed, kinds.iter().chain(&added).copied(), &groups, &mut random);
            if wanted.is_empty() {
                break;
            }
            // The earlier pods spread over new nodes too, so it may take fewer than these, or many more.
            let count = wanted.len().div_ceil(2).max(added.len() / 4);
            added.extend(wanted.into_iter().cycle().take(count));
        }
    }
    added
}

/// Schedules `groups` in turn on empty nodes, and returns the nodes that would hold the pods left pending.
fn wanted_for_pending(
    packed: &Layout<'_>,
    kinds: impl Iterator<Item = Kind>,
    groups: &[&[usize]],
    random: &mut fastrand::Rng,
) -> Vec<Kind> {
    let mut layout = Layout::new(packed.problem, packed.ranks, kinds);
    layout.counts.is_usable.clone_from(&packed.counts.is_usable);
    let count = layout.nodes.len();
    // The scheduler stops looking once it has found this many nodes that fit.
    let enough = (count * 50_usize.saturating_sub(count / 125).max(5) / 100).max(100);
    let (mut pending, mut replicas) = (Vec::new(), vec![0_u32; count]);
    for pods in groups {
        replicas.fill(0);
        for &pod in *pods {
            let (size, start) = (packed.problem.pods[pod].size, random.usize(..count.max(1)));
            let badness = |&node: &usize| {
                let there = &layout.nodes[node];
                let taken = (there.room - there.free + size).shares(there.room);
                (replicas[node], (100.0 * taken[CPU].max(taken[MEMORY])) as u32)
            };
            let fitting = (start..count).chain(0..start).filter(|&node| layout.fits(pod, node));
            match fitting.take(enough).min_by_key(badness) {
                Some(node) => {
                    replicas[node] += 1;
                    layout.put(pod, node);
                }
                None => pending.push(pod),
            }
        }
    }
    for pod in pending {
        layout.place(pod);
    }
    layout.kinds().split_off(count)
}
