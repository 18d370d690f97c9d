//! The usable capacity and the policy whose replay comes nearest to a pool's recorded waits.

mod loss;
mod observed;
mod search;

use serde::Serialize;

pub(super) use self::loss::loss;
pub(super) use self::search::Search;
use super::amounts::{scaled, unit};
use super::pools::Pool;
use super::scheduler::{Backfill, Cap, Scheduler};
use super::size::Size;
use crate::demand::{Amounts, JobResource};
use crate::units::{readable, show_duration};

/// What keeps a user from starting more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum UserCap {
    /// Nothing.
    #[default]
    None,
    /// One number of cores for everyone.
    Cores,
    /// One number of GPUs for everyone.
    Gpus,
    /// One number of running jobs for everyone.
    Jobs,
    /// The most jobs that each was seen to run at once. Quotas, array limits and chains of jobs look like this.
    OwnMost,
    /// The number that each seldom passed.
    OwnUsual,
}

/// A scheduler's rules, apart from its size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Policy {
    /// What may pass a job that cannot start.
    pub backfill: Backfill,
    /// The half-life of past use in seconds, if those who used least go first.
    pub fair_share: Option<i64>,
    /// What keeps a user from starting more.
    pub user_cap: UserCap,
    /// Whether each job takes its nodes whole.
    pub whole_nodes: bool,
    /// Whether jobs wait for memory.
    pub counts_memory: bool,
    /// The seconds from a job's end until another can have its resources.
    pub overhead: u32,
}

/// A policy with its amounts.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct FittedPolicy {
    pub policy: Policy,
    /// The share of each installed resource that jobs get.
    pub usable: [f64; 3],
    pub caps: Vec<Cap>,
}

impl FittedPolicy {
    /// Backfill on all that is known to be installed.
    pub(super) fn plain(pool: &Pool) -> Self {
        let policy = Policy { counts_memory: pool.stated[JobResource::Memory as usize], ..Policy::default() };
        Self { policy, usable: [1.0; 3], caps: Vec::new() }
    }

    /// The pool's scheduler at some size. The usable amounts, and caps on cores or GPUs, keep their shares.
    pub(super) fn scheduler(&self, pool: &Pool, size: Size) -> Scheduler {
        let Policy { backfill, fair_share, whole_nodes, counts_memory, overhead, .. } = self.policy;
        let usable = JobResource::ALL.map(|resource| match resource {
            JobResource::Memory if !counts_memory => 0,
            _ => scaled(resource, size.amounts[resource], self.usable[resource as usize]),
        });
        let resized = |cap: &Cap| {
            let amounts = JobResource::ALL.map(|resource| match cap.amounts[resource] {
                i64::MAX => i64::MAX,
                amount => {
                    let growth =
                        size.amounts[resource] as f64 / pool.installed.amounts[resource].max(1) as f64;
                    scaled(resource, amount, growth)
                }
            });
            Cap { amounts: Amounts(amounts), ..*cap }
        };
        let (usable, caps) = (Amounts(usable), self.caps.iter().map(resized).collect());
        // A node's own amounts change where one resource changes more than the nodes do.
        let node = JobResource::ALL.map(|resource| match size.nodes {
            Some(nodes) if pool.node[resource] > 0 => (size.amounts[resource] as f64 / nodes) as i64,
            _ => 0,
        });
        let node = Amounts(node);
        Scheduler { usable, node, whole_nodes, backfill, fair_share, caps, overhead, power_saving: None }
    }

    /// The usable share of the cores, or of the GPUs where there are none.
    pub(super) fn usable_share(&self, pool: &Pool) -> f64 {
        let has_cores = pool.installed.amounts[JobResource::Cpu] > 0;
        let resource = if has_cores { JobResource::Cpu } else { JobResource::Gpu };
        let installed = pool.installed.amounts[resource];
        scaled(resource, installed, self.usable[resource as usize]) as f64 / installed.max(1) as f64
    }

    pub(super) fn describe(&self, pool: &Pool) -> String {
        let (policy, cap) = (self.policy, self.caps.first().copied().unwrap_or(Cap::NONE));
        let amount = |resource| readable(cap.amounts[resource] as f64 / unit(resource) as f64);
        let backfill = match policy.backfill {
            Backfill::Easy => "backfill",
            Backfill::None => "no backfill",
            Backfill::FirstFit => "any job that fits starts",
        };
        let order = policy.fair_share.map_or("oldest job first".to_owned(), |half_life| {
            format!("fair share with a half-life of {}", show_duration(half_life))
        });
        let cap = match policy.user_cap {
            UserCap::None => None,
            UserCap::Cores => {
                Some(format!("a user who holds {} cores starts no more", amount(JobResource::Cpu)))
            }
            UserCap::Gpus => {
                Some(format!("a user who holds {} GPUs starts no more", amount(JobResource::Gpu)))
            }
            UserCap::Jobs => Some(format!("at most {} running jobs a user", cap.jobs)),
            UserCap::OwnMost | UserCap::OwnUsual => Some("a limit on running jobs for each user".to_owned()),
        };
        let parts = [
            Some(format!("{:.0}% usable, {backfill}, {order}", 100.0 * self.usable_share(pool))),
            cap,
            policy.whole_nodes.then(|| "whole nodes".to_owned()),
            policy.counts_memory.then(|| "jobs wait for memory too".to_owned()),
            (policy.overhead > 0).then(|| {
                format!(
                    "a gap of {} before freed cores are used again",
                    show_duration(policy.overhead.into())
                )
            }),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
