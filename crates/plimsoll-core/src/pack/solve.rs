//! From a problem to the nodes to run: the placement, the scheduler's further nodes, and the spare ones.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::layout::Layout;
use super::problem::Problem;
use super::search::Search;
use super::{moves, scheduler, spare};

/// The nodes to run, and why there are so many.
pub(super) struct Solution<'a> {
    pub(super) layout: Layout<'a>,
    /// Those that hold every pod when packed closely.
    pub(super) packed: usize,
    /// Those that Kubernetes' scheduler needs besides, if it is the one to place the pods.
    pub(super) for_scheduler: Option<usize>,
    /// The groups that could not all run after the loss.
    pub(super) stuck: BTreeSet<usize>,
}

impl<'a> Solution<'a> {
    /// The cheapest that any ranking of the machines leads to, or that emptying today's nodes does.
    pub(super) fn find(problem: &'a Problem<'a>, rankings: &'a [Vec<usize>]) -> Self {
        let bound = problem.lower_bound();
        let fresh = |ranks: &'a Vec<usize>| Self::around(Search::new(problem).pack(problem, ranks, bound));
        let (others, of_today) = rayon::join(
            || rankings[1..].par_iter().map(fresh).collect::<Vec<_>>(),
            || {
                let shrunk = problem.supply.reuses_hosts.then(|| moves::shrunk(problem, &rankings[0], bound));
                shrunk.filter(|layout| layout.counts.is_even()).map(Self::around)
            },
        );
        // Among equals, the later wins: today's nodes.
        let better =
            |best: Self, next: Self| if next.layout.score() <= best.layout.score() { next } else { best };
        others.into_iter().chain(of_today).fold(fresh(&rankings[0]), better)
    }

    fn around(mut layout: Layout<'a>) -> Self {
        let (problem, packed) = (layout.problem, layout.open().count());
        let is_scheduled =
            problem.profiles.is_none() && problem.groups.iter().any(|group| group.controller.is_some());
        let further = is_scheduled.then(|| scheduler::further_nodes(&layout, &layout.kinds()));
        for &kind in further.iter().flatten() {
            layout.add(kind);
        }
        let mut stuck = BTreeSet::new();
        if let Some(loss) = problem.settings.spare {
            stuck = spare::add_spare(&mut layout, loss);
            if is_scheduled {
                spare::add_spare_for_scheduler(&mut layout, loss);
            }
        }
        Self { layout, packed, for_scheduler: further.map(|kinds| kinds.len()), stuck }
    }

    /// Keeps as many of today's nodes, and of the pods on them, as the same count of nodes allows.
    pub(super) fn keep_in_place(&mut self) {
        let problem = self.layout.problem;
        if problem.supply.has_labels || problem.supply.reuses_hosts {
            moves::match_hosts(&mut self.layout);
        }
        let Some(mut emptied) =
            problem.supply.reuses_hosts.then(|| moves::by_emptying(&self.layout)).flatten()
        else {
            return;
        };
        let is_even = emptied.counts.is_even();
        let stuck =
            problem.settings.spare.map(|loss| spare::add_spare(&mut emptied, loss)).unwrap_or_default();
        if is_even
            && stuck.is_subset(&self.stuck)
            && emptied.score() <= self.layout.score()
            && moves::moved(&emptied).len() <= moves::moved(&self.layout).len()
        {
            self.layout = emptied;
        }
    }
}
