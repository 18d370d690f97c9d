//! A local search over policies, with a bisection of the usable capacity for the best of them.

use rayon::prelude::*;
use strum::VariantArray;

use super::loss::{Loss, loss};
use super::observed::Observed;
use super::{FittedPolicy, Policy, UserCap};
use crate::Cancel;
use crate::demand::{Amounts, JobResource};
use crate::queue::amounts::{largest_share, unit};
use crate::queue::pools::Pool;
use crate::queue::scheduler::{Backfill, QueuedJob};
use crate::units::Step;

/// No fair share, or half-lives in days, from PBS's default to twice Slurm's.
const HALF_LIVES: [Option<i64>; 5] = [None, Some(1), Some(3), Some(7), Some(14)];
/// From a scheduler's own delay to a long epilog. Only those that matter beside the mean run are tried.
const OVERHEADS: [u32; 7] = [1, 2, 3, 10, 30, 100, 300];
/// The usable share is sought down to this part of the peak that jobs reached.
const MIN_OF_PEAK: f64 = 0.7;
/// A log may show more held than is installed, where jobs were suspended or cores shared.
const MAX_USABLE: f64 = 1.25;
/// This many halvings find the share to within one percent.
const HALVINGS: usize = 5;
/// A loss under this is the recorded schedule itself, but for rounding.
const EXACT: f64 = 0.002;
/// Each rule must lower the loss by this share, and caps of each user's own, which can mimic much, by more.
const RULE_PENALTY: f64 = 0.02;
const OWN_CAPS_PENALTY: f64 = 0.15;
/// Policies whose loss is within this factor of the least cannot be told from the best.
const AS_GOOD: f64 = 1.1;
/// So many of them are kept, and have their capacity fitted in each round.
const KEPT: usize = 3;
/// A log with more jobs than this gets one round, and a smaller one three.
const LARGE_LOG: usize = 100_000;

#[derive(Clone, Copy)]
struct Trial {
    policy: Policy,
    share: f64,
    usable: Amounts,
    loss: Loss,
    /// The loss with the penalties.
    score: f64,
}

/// The search for one pool's policy, on some of its jobs.
pub(in crate::queue) struct Search<'a> {
    pool: &'a Pool,
    jobs: &'a [QueuedJob],
    observed: Observed,
    /// The largest share of a stated resource that jobs held at once.
    peak_share: f64,
    trials: Vec<Trial>,
    cancel: &'a Cancel,
}

impl<'a> Search<'a> {
    /// Starts from plain backfill, and from `earlier` policies with their usable shares.
    pub(in crate::queue) fn new(
        pool: &'a Pool,
        jobs: &'a [QueuedJob],
        users: usize,
        earlier: &[(Policy, f64)],
        cancel: &'a Cancel,
    ) -> Self {
        let observed = Observed::new(jobs, users);
        let stated =
            JobResource::ALL.map(|of| if pool.stated[of as usize] { pool.installed.amounts[of] } else { 0 });
        let peak_share = Some(largest_share(observed.peak, Amounts(stated))).filter(|&share| share > 0.0);
        let peak_share = peak_share.unwrap_or(1.0).min(MAX_USABLE);
        let mut search = Self { pool, jobs, observed, peak_share, trials: Vec::new(), cancel };
        let plain = FittedPolicy::plain(pool).policy;
        search.try_all([(plain, 1.0), (plain, peak_share)]);
        // Nodes that are taken whole are full well before their cores are, so the peak says little of them.
        search.try_all(search.can_share_nodes().then_some((Policy { whole_nodes: true, ..plain }, 1.0)));
        search.try_all(earlier.iter().flat_map(|&(policy, share)| [(policy, share), (policy, peak_share)]));
        search
    }

    fn fitted(&self, policy: Policy, share: f64) -> FittedPolicy {
        let usable = JobResource::ALL.map(|resource| {
            let (peak, installed) = (self.observed.peak[resource], self.pool.installed.amounts[resource]);
            if self.pool.stated[resource as usize] {
                return share;
            }
            let reached = if peak > 0 && installed > 0 { peak as f64 / installed as f64 } else { 1.0 };
            reached.min(1.0) * (share / self.peak_share.min(1.0)).min(1.0)
        });
        FittedPolicy { policy, usable, caps: self.observed.caps(policy.user_cap) }
    }

    fn usable(&self, policy: Policy, share: f64) -> Amounts {
        let without_caps = Policy { user_cap: UserCap::None, ..policy };
        self.fitted(without_caps, share).scheduler(self.pool, self.pool.installed).usable
    }

    fn can_share_nodes(&self) -> bool {
        self.pool.node[JobResource::Cpu] > unit(JobResource::Cpu)
    }

    fn is_exact(&self) -> bool {
        self.cancel.is_set() || self.trials.iter().any(|trial| trial.loss.value < EXACT)
    }

    fn find(&self, policy: Policy, share: f64) -> Option<&Trial> {
        let usable = self.usable(policy, share);
        self.trials.iter().find(|trial| trial.policy == policy && trial.usable == usable)
    }

    fn trial(&self, policy: Policy, share: f64) -> Trial {
        let scheduler = self.fitted(policy, share).scheduler(self.pool, self.pool.installed);
        let loss = loss(self.jobs.iter().zip(&scheduler.replay(self.jobs).waits));
        let plain = FittedPolicy::plain(self.pool).policy;
        let rules = [
            policy.backfill != plain.backfill,
            policy.fair_share.is_some(),
            policy.user_cap != UserCap::None,
            policy.whole_nodes,
            policy.counts_memory != plain.counts_memory,
            policy.overhead > 0,
        ];
        let has_own_caps = matches!(policy.user_cap, UserCap::OwnMost | UserCap::OwnUsual);
        let penalty = RULE_PENALTY * rules.iter().filter(|rule| **rule).count() as f64
            + if has_own_caps { OWN_CAPS_PENALTY } else { 0.0 };
        Trial { policy, share, usable: scheduler.usable, loss, score: (loss.value + EXACT) * (1.0 + penalty) }
    }

    /// Replays those that are new, unless there is nothing left to find.
    fn try_all(&mut self, candidates: impl IntoIterator<Item = (Policy, f64)>) {
        if self.trials.is_empty() || !self.is_exact() {
            self.replay_new(candidates);
        }
    }

    fn replay_new(&mut self, candidates: impl IntoIterator<Item = (Policy, f64)>) {
        let mut new: Vec<(Policy, f64)> = Vec::new();
        for (mut policy, share) in candidates {
            if self.observed.caps(policy.user_cap).is_empty() {
                policy.user_cap = UserCap::None;
            }
            let usable = self.usable(policy, share);
            let is_listed =
                new.iter().any(|other| other.0 == policy && self.usable(policy, other.1) == usable);
            if !is_listed && self.find(policy, share).is_none() {
                new.push((policy, share));
            }
        }
        let trials: Vec<Trial> = new.par_iter().map(|&(policy, share)| self.trial(policy, share)).collect();
        self.trials.extend(trials);
    }

    /// The best trial of each policy, best first. Of those that replay alike, only the simplest and earliest is listed.
    fn ranked(&self) -> Vec<Trial> {
        let mut trials = self.trials.clone();
        trials.sort_by(|a, b| a.score.total_cmp(&b.score));
        let mut ranked: Vec<Trial> = Vec::new();
        for trial in trials {
            if ranked.iter().all(|other| other.policy != trial.policy && other.loss.value != trial.loss.value)
            {
                ranked.push(trial);
            }
        }
        ranked
    }

    /// The policies that differ from one in a single rule.
    fn neighbours(&self, from: Policy) -> Vec<Policy> {
        let mut policies = Vec::from(
            HALF_LIVES.map(|days| Policy { fair_share: days.map(|days| days * Step::DAY.seconds()), ..from }),
        );
        policies.extend(UserCap::VARIANTS.iter().map(|&user_cap| Policy { user_cap, ..from }));
        let backfills = [Backfill::Easy, Backfill::None, Backfill::FirstFit];
        policies.extend(backfills.map(|backfill| Policy { backfill, ..from }));
        if self.can_share_nodes() {
            policies.push(Policy { whole_nodes: !from.whole_nodes, ..from });
        }
        if self.observed.peak[JobResource::Memory] > 0 {
            policies.push(Policy { counts_memory: !from.counts_memory, ..from });
        }
        let telling = self.observed.mean_run / 200.0..=self.observed.mean_run / 2.0;
        let overheads = OVERHEADS.into_iter().filter(|&seconds| telling.contains(&f64::from(seconds)));
        policies.extend(overheads.chain([0]).map(|overhead| Policy { overhead, ..from }));
        policies
    }

    /// Changes one rule at a time for as long as that helps, at most `steps` times.
    pub(in crate::queue) fn descend(&mut self, steps: usize) {
        for _ in 0..steps {
            let Trial { policy, share, .. } = self.ranked()[0];
            self.try_all(self.neighbours(policy).into_iter().map(|policy| (policy, share)));
        }
    }

    /// Seeks the share at which each policy's mean wait is the recorded one.
    fn bisect(&mut self, policies: &[Policy]) {
        let (peak, top) = (self.peak_share, self.peak_share.max(1.0));
        let mut searches: Vec<_> =
            policies.iter().map(|&policy| (policy, MIN_OF_PEAK * peak.min(1.0), peak, top)).collect();
        for _ in 0..=HALVINGS {
            self.try_all(searches.iter().map(|&(policy, _, share, _)| (policy, share)));
            for (policy, low, share, high) in &mut searches {
                let is_short = self.find(*policy, *share).is_some_and(|trial| trial.loss.is_short);
                *(if is_short { &mut *high } else { &mut *low }) = *share;
                *share = low.midpoint(*high);
            }
        }
    }

    /// Fits the capacity and the rules in turn.
    pub(in crate::queue) fn complete(&mut self) {
        for _ in 0..if self.jobs.len() > LARGE_LOG { 1 } else { 3 } {
            let mut leaders: Vec<Policy> =
                self.ranked().iter().take(KEPT).map(|trial| trial.policy).collect();
            // Other rules can stand in for missing capacity, and so hide that the plain policy needs only that.
            leaders.push(FittedPolicy::plain(self.pool).policy);
            self.bisect(&leaders);
            self.descend(1);
        }
        let Trial { policy, share, .. } = self.ranked()[0];
        let top = self.peak_share.max(1.0);
        self.try_all([0.98, 0.99, 1.01, 1.02].map(|factor| (policy, (share * factor).min(top))));
        // A rule that stood in for another on the way may now be idle.
        let (Trial { policy, share, .. }, plain) = (self.ranked()[0], FittedPolicy::plain(self.pool).policy);
        let simpler = [
            Policy { user_cap: UserCap::None, ..policy },
            Policy { counts_memory: plain.counts_memory, ..policy },
            Policy { overhead: 0, ..policy },
        ];
        self.replay_new(simpler.map(|policy| (policy, share)));
    }

    fn kept(&self) -> impl Iterator<Item = Trial> {
        let ranked = self.ranked();
        let (bound, count) = (AS_GOOD * ranked[0].score, if ranked[0].loss.value < EXACT { 1 } else { KEPT });
        let counts_memory = ranked[0].policy.counts_memory;
        ranked
            .into_iter()
            .filter(move |trial| trial.score <= bound && trial.policy.counts_memory == counts_memory)
            .take(count)
    }

    /// The best policy, and then those that are about as good.
    pub(in crate::queue) fn best(&self) -> Vec<FittedPolicy> {
        self.kept().map(|trial| self.fitted(trial.policy, trial.share)).collect()
    }

    /// The same, for another search to start from.
    pub(in crate::queue) fn leads(&self) -> Vec<(Policy, f64)> {
        self.kept().map(|trial| (trial.policy, trial.share)).collect()
    }

    pub(in crate::queue) fn replays(&self) -> usize {
        self.trials.len()
    }
}
