//! Getting from today's placement to fewer nodes, with few moves.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::layout::Layout;
use super::pools::Kind;
use super::problem::Problem;
use super::search::{MAX_SWAPS, Search, hardest_first};

/// Each displacement may be one more move, so a few are tried before many.
const SWAPS: [usize; 3] = [0, 20, MAX_SWAPS];

/// The pods that are on another node than today.
pub(super) fn moved(layout: &Layout<'_>) -> Vec<usize> {
    let has_moved = |&pod: &usize| {
        let host = layout.problem.pods[pod].host;
        host.is_some() && layout.at[pod].is_some_and(|node| layout.nodes[node].host != host)
    };
    (0..layout.at.len()).filter(has_moved).collect()
}

/// Today's nodes and `more`, with every pod where it is today if it still fits there.
fn today<'a>(problem: &'a Problem<'a>, ranks: &'a [usize], more: &[Kind], search: &mut Search) -> Layout<'a> {
    let hosts = &problem.supply.hosts;
    let mut layout = Layout::new(problem, ranks, hosts.values().chain(more).copied());
    for (host, kind) in hosts.values().enumerate() {
        layout.nodes[host].host = Some(host);
        if !problem.pool(*kind).node.is_schedulable {
            layout.close(host);
        }
    }
    // With the small ones first, the fewest are left over. A spread may let a pod in only after others.
    let mut waiting = hardest_first(problem, 0..problem.pods.len());
    waiting.reverse();
    loop {
        let before = waiting.len();
        waiting.retain(|&pod| {
            let home = problem.pods[pod].host.filter(|&host| layout.fits(pod, host));
            home.map(|host| layout.put(pod, host)).is_none()
        });
        if waiting.len() == before {
            break;
        }
    }
    for pod in waiting.into_iter().rev() {
        let before = layout.first_fit(pod).is_none().then(|| layout.at.clone());
        if !search.settle(&mut layout, vec![pod], SWAPS[1]) {
            before.iter().for_each(|at| layout.restore(at));
            layout.place(pod);
        }
    }
    layout
}

/// Today's placement on as few of today's nodes as it finds.
pub(super) fn shrunk<'a>(problem: &'a Problem<'a>, ranks: &'a [usize], bound: usize) -> Layout<'a> {
    let mut search = Search::new(problem);
    let mut layout = today(problem, ranks, &[], &mut search);
    for swaps in SWAPS {
        search.shrink(&mut layout, swaps, |layout, _| layout.counts.nodes.iter().sum::<usize>() > bound);
    }
    layout
}

/// A placement on the same kinds of node as `goal`, reached by emptying today's surplus ones.
pub(super) fn by_emptying<'a>(goal: &Layout<'a>) -> Option<Layout<'a>> {
    let (problem, mut more) = (goal.problem, goal.kinds());
    for kind in problem.supply.hosts.values() {
        if let Some(found) = more.iter().position(|other| other == kind) {
            more.swap_remove(found);
        }
    }
    let mut search = Search::new(problem);
    let mut layout = today(problem, goal.ranks, &more, &mut search);
    // Where today's nodes are used, each pool has one machine.
    for swaps in SWAPS {
        search.shrink(&mut layout, swaps, |layout, kind| {
            layout.counts.nodes[kind.pool] > goal.counts.nodes[kind.pool]
        });
    }
    let is_reached =
        layout.counts.nodes == goal.counts.nodes && layout.unplaced().count() <= goal.unplaced().count();
    is_reached.then(|| {
        return_home(&mut layout);
        layout
    })
}

/// Makes each node the host of its kind that most of its pods are on today.
pub(super) fn match_hosts(layout: &mut Layout<'_>) {
    let (problem, hosts) = (layout.problem, &layout.problem.supply.hosts);
    let mut shared: BTreeMap<(usize, usize), usize> = BTreeMap::new();
    for (pod, node) in problem.pods.iter().zip(&layout.at) {
        if let Some(pair) = node.zip(pod.host) {
            *shared.entry(pair).or_default() += 1;
        }
    }
    let mut pairs: Vec<((usize, usize), usize)> = shared.into_iter().collect();
    pairs.sort_by_key(|(_, pods)| Reverse(*pods));
    let open: Vec<usize> = layout.open().collect();
    let any = open.iter().flat_map(|&node| (0..hosts.len()).map(move |host| (node, host)));
    let mut is_taken = vec![false; hosts.len()];
    layout.nodes.iter_mut().for_each(|node| node.host = None);
    for (node, host) in pairs.into_iter().map(|(pair, _)| pair).chain(any) {
        let node = &mut layout.nodes[node];
        if node.host.is_none() && !is_taken[host] && hosts[host] == node.kind {
            (node.host, is_taken[host]) = (Some(host), true);
        }
    }
}

/// Takes back each move that turned out not to be needed.
fn return_home(layout: &mut Layout<'_>) {
    // When overcommitting, no pod is displaced, so there is nothing to take back.
    if layout.problem.profiles.is_some() {
        return;
    }
    for pod in moved(layout) {
        let Some((away, home)) = layout.at[pod].zip(layout.problem.pods[pod].host) else { continue };
        layout.lift(pod);
        layout.put(pod, if layout.fits(pod, home) { home } else { away });
        if !layout.counts.is_even() {
            layout.lift(pod);
            layout.put(pod, away);
        }
    }
}
