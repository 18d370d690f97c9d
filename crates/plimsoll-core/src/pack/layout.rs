//! Pods on nodes, as a search changes them.

use super::amounts::{Amounts, GPUS, PODS};
use super::joint::Joint;
use super::pools::Kind;
use super::problem::Problem;
use super::topology::{Counts, Site};

#[derive(Clone)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) room: Amounts,
    /// Its room less its pods' sizes. When overcommitting, CPU and memory go below zero.
    pub(super) free: Amounts,
    pub(super) pods: Vec<usize>,
    /// False once it is given up. It keeps its index.
    pub(super) is_open: bool,
    /// Which of today's nodes it is.
    pub(super) host: Option<usize>,
    pub(super) joint: Option<Box<Joint>>,
}

impl Node {
    /// The share of its scarcest resource that is taken.
    pub(super) fn fullness(&self) -> f64 {
        self.joint
            .as_ref()
            .map_or_else(|| (self.room - self.free).share(self.room), |joint| joint.fullness(self.room))
    }
}

/// A placement, which may still be partial.
#[derive(Clone)]
pub(super) struct Layout<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) nodes: Vec<Node>,
    /// Each pod's node.
    pub(super) at: Vec<Option<usize>>,
    pub(super) counts: Counts<'a>,
    /// For each machine, its place in the order in which new nodes take them.
    pub(super) ranks: &'a [usize],
}

impl<'a> Layout<'a> {
    /// Empty nodes of these kinds.
    pub(super) fn new(
        problem: &'a Problem<'a>,
        ranks: &'a [usize],
        kinds: impl IntoIterator<Item = Kind>,
    ) -> Self {
        let counts = Counts::new(&problem.rules, &problem.supply.pools);
        let mut layout =
            Self { problem, nodes: Vec::new(), at: vec![None; problem.pods.len()], counts, ranks };
        for kind in kinds {
            layout.add(kind);
        }
        layout
    }

    /// Adds an empty node.
    pub(super) fn add(&mut self, kind: Kind) -> usize {
        let (room, joint) =
            (self.problem.room(kind), self.problem.profiles.as_ref().map(Joint::new).map(Box::new));
        self.nodes.push(Node { kind, room, free: room, pods: Vec::new(), is_open: true, host: None, joint });
        self.counts.nodes[kind.pool] += 1;
        self.nodes.len() - 1
    }

    /// Gives up a node, and returns the pods that were on it.
    pub(super) fn close(&mut self, node: usize) -> Vec<usize> {
        let pods = self.nodes[node].pods.clone();
        pods.iter().for_each(|&pod| self.lift(pod));
        self.nodes[node].is_open = false;
        self.counts.nodes[self.nodes[node].kind.pool] -= 1;
        pods
    }

    pub(super) fn reopen(&mut self, node: usize) {
        self.nodes[node].is_open = true;
        self.counts.nodes[self.nodes[node].kind.pool] += 1;
    }

    /// The nodes that have not been given up.
    pub(super) fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].is_open)
    }

    pub(super) fn kinds(&self) -> Vec<Kind> {
        self.open().map(|node| self.nodes[node].kind).collect()
    }

    pub(super) fn unplaced(&self) -> impl Iterator<Item = usize> {
        (0..self.at.len()).filter(|&pod| self.at[pod].is_none())
    }

    /// Less is better: the pods left out, then the cost in millionths, then the nodes.
    pub(super) fn score(&self) -> (usize, i64, usize) {
        let cost = |node: usize| (1e6 * self.problem.cost(self.nodes[node].kind)).round() as i64;
        (self.unplaced().count(), self.open().map(cost).fold(0, i64::saturating_add), self.open().count())
    }

    /// A workload's name for each pod on a node, in order.
    pub(super) fn workloads_on(&self, node: &Node) -> Vec<String> {
        let name = |&pod: &usize| self.problem.groups[self.problem.pods[pod].group].name.clone();
        let mut names: Vec<String> = node.pods.iter().map(name).collect();
        names.sort();
        names
    }

    fn site(&self, node: usize) -> Site {
        Site { pool: self.nodes[node].kind.pool, node }
    }

    /// The pods of a group on a node.
    pub(super) fn replicas_on(&self, group: usize, node: usize) -> usize {
        let pods = if self.problem.groups[group].replicas > 1 { &self.nodes[node].pods[..] } else { &[] };
        pods.iter().filter(|&&pod| self.problem.pods[pod].group == group).count()
    }

    /// Whether the rules let a pod onto a node, whatever room is left.
    pub(super) fn allows(&self, pod: usize, node: usize) -> bool {
        let (group, site) = (self.problem.pods[pod].group, self.site(node));
        self.nodes[node].is_open && self.problem.admits(group, site.pool) && self.counts.allows(group, site)
    }

    pub(super) fn fits(&self, pod: usize, node: usize) -> bool {
        let (placed, there) = (&self.problem.pods[pod], &self.nodes[node]);
        match (&there.joint, &self.problem.profiles) {
            (Some(joint), Some(profiles)) if !there.pods.is_empty() => {
                [GPUS, PODS].into_iter().all(|part| placed.size.0[part] <= there.free.0[part])
                    && self.allows(pod, node)
                    && joint.takes(
                        &profiles.groups[placed.group],
                        self.replicas_on(placed.group, node),
                        there.room,
                        profiles,
                    )
            }
            _ => placed.size.fits(there.free) && self.allows(pod, node),
        }
    }

    pub(super) fn first_fit(&self, pod: usize) -> Option<usize> {
        (0..self.nodes.len()).find(|&node| self.fits(pod, node))
    }

    pub(super) fn put(&mut self, pod: usize, node: usize) {
        self.count(pod, node, 1);
        let there = &mut self.nodes[node];
        there.free = there.free - self.problem.pods[pod].size;
        there.pods.push(pod);
        self.at[pod] = Some(node);
    }

    /// Takes a pod off its node, if it is on one.
    pub(super) fn lift(&mut self, pod: usize) {
        let Some(node) = self.at[pod].take() else { return };
        let there = &mut self.nodes[node];
        there.free = there.free + self.problem.pods[pod].size;
        there.pods.retain(|&other| other != pod);
        self.count(pod, node, -1);
    }

    fn count(&mut self, pod: usize, node: usize, change: i8) {
        let (problem, site) = (self.problem, self.site(node));
        let group = problem.pods[pod].group;
        self.counts.change(group, site, change.into());
        if let Some(profiles) = &problem.profiles {
            let others = self.replicas_on(group, node);
            if let Some(joint) = &mut self.nodes[node].joint {
                joint.change(&profiles.groups[group], others, change.into());
            }
        }
    }

    /// Puts every pod back where `at` has it.
    pub(super) fn restore(&mut self, at: &[Option<usize>]) {
        let moved: Vec<usize> = (0..at.len()).filter(|&pod| self.at[pod] != at[pod]).collect();
        moved.iter().for_each(|&pod| self.lift(pod));
        for pod in moved {
            if let Some(node) = at[pod] {
                self.put(pod, node);
            }
        }
    }

    /// Puts a pod on the first node that takes it, or else on a new one. False if no node would.
    pub(super) fn place(&mut self, pod: usize) -> bool {
        let node = self.first_fit(pod).or_else(|| Some(self.add(self.kind_for(pod)?)));
        node.map(|node| self.put(pod, node)).is_some()
    }

    /// The best kind for a new node that a pod needs. Among equals, the zone with the fewest nodes gets it.
    pub(super) fn kind_for(&self, pod: usize) -> Option<Kind> {
        let (problem, placed) = (self.problem, &self.problem.pods[pod]);
        let pools = &problem.supply.pools;
        let is_allowed = |kind: &Kind| {
            self.counts.is_usable[kind.pool]
                && !(pools[kind.pool].is_single
                    && self.nodes.iter().any(|node| node.is_open && node.kind.pool == kind.pool))
                && problem.holds(*kind, placed)
                && self.counts.allows(placed.group, Site { pool: kind.pool, node: self.nodes.len() })
        };
        let mut in_zone = vec![0_usize; pools.len()];
        problem.zones.iter().zip(&self.counts.nodes).for_each(|(zone, nodes)| in_zone[*zone] += nodes);
        problem.kinds().filter(is_allowed).min_by_key(|&kind| {
            let room = problem.room(kind);
            // GPUs are dear, so their pods go by the price of their share, and others stay off them.
            let gpu_cost = match placed.size.0[GPUS] {
                0 => i64::from(room.0[GPUS] > 0),
                _ => (1e6 * problem.cost(kind) * placed.size.share(room)) as i64,
            };
            (gpu_cost, self.ranks[kind.machine], in_zone[problem.zones[kind.pool]])
        })
    }
}
