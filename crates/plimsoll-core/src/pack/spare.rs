//! Room for losing a node or a zone: its pods must fit on the rest, with no other pod moved.

use std::collections::BTreeSet;

use super::layout::Layout;
use super::scheduler::further_nodes;
use super::search::hardest_first;
use super::settings::Loss;

/// Adds the empty nodes that any such loss needs. Returns the groups whose pods could still not all run.
pub(super) fn add_spare(layout: &mut Layout<'_>, loss: Loss) -> BTreeSet<usize> {
    let mut stuck = BTreeSet::new();
    if loss == Loss::Zone {
        for zone in layout.problem.supply.zones() {
            without_zone(layout, zone, |layout, lost| stuck.extend(rehouse(layout, lost)));
        }
        return stuck;
    }
    for node in layout.open().collect::<Vec<_>>() {
        let kind = layout.nodes[node].kind;
        let is_stand_in =
            |other: usize| layout.nodes[other].kind == kind && layout.nodes[other].pods.is_empty();
        // The control plane's own pods are lost with their node.
        if !layout.problem.pool(kind).is_kept && !layout.open().any(is_stand_in) {
            stuck.extend(rehouse(layout, &[node]));
        }
    }
    stuck
}

/// Adds the nodes that Kubernetes' scheduler needs after any such loss.
pub(super) fn add_spare_for_scheduler(layout: &mut Layout<'_>, loss: Loss) {
    let add_for = |layout: &mut Layout<'_>, lost: &[usize]| {
        let left: Vec<_> =
            layout.open().filter(|node| !lost.contains(node)).map(|node| layout.nodes[node].kind).collect();
        for kind in further_nodes(layout, &left) {
            layout.add(kind);
        }
    };
    let problem = layout.problem;
    if loss == Loss::Zone {
        for zone in problem.supply.zones() {
            without_zone(layout, zone, add_for);
        }
        return;
    }
    for kind in BTreeSet::from_iter(layout.kinds()).into_iter().filter(|kind| !problem.pool(*kind).is_single)
    {
        let lost = layout.open().find(|&node| layout.nodes[node].kind == kind);
        add_for(layout, lost.as_slice());
    }
}

/// Calls `work` with a zone's nodes, while its pools can get no others.
fn without_zone<'a>(layout: &mut Layout<'a>, zone: &str, mut work: impl FnMut(&mut Layout<'a>, &[usize])) {
    let (pools, usable) = (&layout.problem.supply.pools, layout.counts.is_usable.clone());
    layout
        .counts
        .is_usable
        .iter_mut()
        .zip(pools)
        .for_each(|(is_usable, pool)| *is_usable &= pool.zone() != Some(zone));
    let lost: Vec<usize> =
        layout.open().filter(|&node| pools[layout.nodes[node].kind.pool].zone() == Some(zone)).collect();
    work(layout, &lost);
    layout.counts.is_usable = usable;
}

/// Places the pods of the `lost` nodes elsewhere, and then puts them back. The nodes that this added stay.
fn rehouse(layout: &mut Layout<'_>, lost: &[usize]) -> Vec<usize> {
    let (problem, before, usable) = (layout.problem, layout.at.clone(), layout.counts.is_usable.clone());
    let mut pods = Vec::new();
    for &node in lost {
        let kind = layout.nodes[node].kind;
        layout.counts.is_usable[kind.pool] &= !problem.pool(kind).is_single;
        pods.extend(layout.close(node));
    }
    let stuck = hardest_first(problem, pods).into_iter().filter(|&pod| !layout.place(pod));
    let stuck = stuck.map(|pod| problem.pods[pod].group).collect();
    lost.iter().for_each(|&node| layout.reopen(node));
    layout.counts.is_usable = usable;
    layout.restore(&before);
    stuck
}
