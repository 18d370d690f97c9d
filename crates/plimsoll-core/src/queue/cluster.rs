//! A log's cluster, fitted to its recorded waits and tested on later jobs.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::amounts::largest_share;
use super::answer::{FitReport, JobCounts, PoolFit};
use super::caveat::Caveat;
use super::error::QueueError;
use super::fit::{FittedPolicy, Search, loss};
use super::pools::{Pool, Site};
use super::scheduler::QueuedJob;
use super::size::{Size, SizeSpec};
use super::verdict::{accepted_error, compare, missing};
use super::workload::Workload;
use crate::demand::{Amounts, Grouping, JobLog, JobResource, TOTAL};
use crate::sizing::Setting;
use crate::{Cancel, Warning};

/// A log of fewer jobs is fitted by many policies.
const FEW_JOBS: usize = 100;
/// A peak this far above the installed size is more than one job's end overlapping another's start.
const NOTABLY_MORE: f64 = 1.1;
/// Down and reserved nodes seldom leave less than this share of a cluster.
const LITTLE_USABLE: f64 = 0.5;
/// A waiting time that hardly counts: a minute, or a tenth of the mean run if that is less.
const SMALL_WAIT: f64 = 60.0;

/// What is known of a cluster beside its log.
#[derive(Debug, Clone, Default)]
pub struct FitSettings {
    /// Today's size, or that of some partitions. One without a name is for all the others.
    pub current: Vec<SizeSpec>,
    /// What one node has.
    pub node: Vec<Setting>,
    /// Partitions that will be resized by themselves.
    pub apart: Vec<String>,
    /// Each user's cluster.
    pub user_clusters: BTreeMap<String, String>,
    /// Stops the fit early.
    pub cancel: Cancel,
}

/// The pools of a cluster, each with the policies that replay its waits best.
pub struct FittedCluster {
    pub(super) pools: Vec<Pool>,
    /// For each pool, the best policy and those that are about as good.
    pub(super) policies: Vec<Vec<FittedPolicy>>,
    /// For each of those, its waits at today's size.
    pub(super) today: Vec<Vec<Vec<u32>>>,
    pub(super) report: FitReport,
    /// The log of the factor by which held-out waits were missed, if the fit is good enough.
    pub(super) fit_error: Option<f64>,
    pub(super) counts: JobCounts,
    pub(super) has_limits: bool,
    /// Whether a size was given. A log's own is checked as it is read.
    has_current: bool,
    pub(super) partitions: Vec<String>,
    pub(super) users: Vec<String>,
    /// The user clusters' names, and each user's position among them.
    pub(super) user_clusters: (Vec<String>, Vec<Option<usize>>),
    pub(super) cancel: Cancel,
}

/// Where a job stands among all of the log's.
fn order(job: &QueuedJob) -> (i64, u32) {
    (job.submit, job.source)
}

/// How pools are fitted.
struct Fitter<'a> {
    /// The first job that is held out.
    split: (i64, u32),
    users: usize,
    cancel: &'a Cancel,
}

impl Fitter<'_> {
    fn training<'p>(&self, pool: &'p Pool) -> &'p [QueuedJob] {
        &pool.jobs[..pool.jobs.partition_point(|job| order(job) < self.split)]
    }

    /// The division of partitions whose pools, roughly fitted, replay the earlier jobs best.
    fn choose(&self, site: &Site<'_>, apart: &[String]) -> Result<Vec<Pool>, QueueError> {
        let divisions = site.divisions(apart)?;
        let mut best: Option<(f64, Vec<Pool>)> = None;
        for division in &divisions {
            let (pools, is_possible) = site.pools(division);
            let value = match (divisions.len(), is_possible) {
                (1, _) | (_, false) => f64::INFINITY,
                _ => self.rough_loss(&pools),
            };
            if best.as_ref().is_none_or(|best| value < best.0) {
                best = Some((value, pools));
            }
        }
        Ok(best.map(|best| best.1).unwrap_or_default())
    }

    fn rough_loss(&self, pools: &[Pool]) -> f64 {
        let replay = |pool: &Pool| {
            let mut search = Search::new(pool, self.training(pool), self.users, &[], self.cancel);
            search.descend(1);
            search.best()[0].scheduler(pool, pool.installed).replay(self.training(pool)).waits
        };
        let waits: Vec<Vec<u32>> = pools.par_iter().map(replay).collect();
        let mut all: Vec<_> =
            pools.iter().zip(&waits).flat_map(|(pool, waits)| pool.jobs.iter().zip(waits)).collect();
        all.sort_by_key(|(job, _)| order(job));
        loss(all.iter().copied()).value
    }

    /// The best policy for the earlier jobs, the best ones for all, and the replays that this took.
    fn fit(&self, pool: &Pool) -> (FittedPolicy, Vec<FittedPolicy>, usize) {
        let mut earlier = Search::new(pool, self.training(pool), self.users, &[], self.cancel);
        earlier.descend(2);
        earlier.complete();
        let mut all = Search::new(pool, &pool.jobs, self.users, &earlier.leads(), self.cancel);
        all.complete();
        (earlier.best().swap_remove(0), all.best(), earlier.replays() + all.replays())
    }
}

fn replay_today(pool: &Pool, policy: &FittedPolicy) -> Vec<u32> {
    policy.scheduler(pool, pool.installed).replay(&pool.jobs).waits
}

fn number_clusters(
    users: &[String],
    memberships: &BTreeMap<String, String>,
) -> (Vec<String>, Vec<Option<usize>>) {
    let mut names: Vec<String> = memberships.values().cloned().collect();
    names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    names.dedup();
    let position = |user: &String| names.iter().position(|name| Some(name) == memberships.get(user));
    let positions = users.iter().map(position).collect();
    (names, positions)
}

impl FittedCluster {
    /// Fits to the first two thirds of the jobs, tests on the rest, and then fits to them all.
    pub fn fit(log: &JobLog, settings: &FitSettings) -> Result<Self, QueueError> {
        let Workload { jobs, mut counts, has_waits, has_limits } = Workload::new(log);
        let holds =
            |job: &QueuedJob| job.run > 0 && job.need[JobResource::Cpu].max(job.need[JobResource::Gpu]) > 0;
        let counted = || jobs.iter().filter(|job| job.counts);
        let split = counted().nth(2 * counts.replayed / 3).filter(|_| counted().any(holds));
        let (users, partitions) = (log.owners.names(Grouping::User), log.owners.names(Grouping::Partition));
        let split = order(split.ok_or(QueueError::NoJobs)?);
        let fitter = Fitter { split, users: users.len().max(1), cancel: &settings.cancel };
        let mean_run = counted().map(|job| f64::from(job.run)).sum::<f64>() / counts.replayed as f64;
        let site = Site::new(log, &jobs, &settings.current, &settings.node)?;
        let mut pools = site.named_pools();
        pools.extend(fitter.choose(&site, &settings.apart)?);
        drop(jobs);
        for pool in &mut pools {
            let waiting = pool.set_apart_too_large(log);
            counts.still_waiting -= waiting;
            counts.could_never_run += waiting;
        }

        let unfitted = |pool: &Pool| (FittedPolicy::plain(pool), vec![FittedPolicy::plain(pool)], 0);
        let fits: Vec<_> =
            pools.par_iter().map(|pool| if has_waits { fitter.fit(pool) } else { unfitted(pool) }).collect();
        let each_pool = || pools.par_iter().zip(&fits);
        let tested: Vec<Vec<u32>> = each_pool().map(|(pool, fit)| replay_today(pool, &fit.0)).collect();
        let plain: Vec<Vec<u32>> =
            pools.par_iter().map(|pool| replay_today(pool, &FittedPolicy::plain(pool))).collect();
        let today: Vec<Vec<Vec<u32>>> = each_pool()
            .map(|(pool, fit)| fit.1.par_iter().map(|policy| replay_today(pool, policy)).collect())
            .collect();
        let best: Vec<Vec<u32>> = today.iter().map(|waits| waits[0].clone()).collect();
        let held_out = compare(
            &pools,
            [&tested, &plain],
            |job| order(job) < split,
            |job| has_waits && order(job) >= split,
        );
        let whole_log = compare(&pools, [&best, &plain], |_| true, |_| has_waits);

        let small = (mean_run / 10.0).clamp(1.0, SMALL_WAIT);
        let later_error = held_out.and_then(|jobs| accepted_error(jobs.predicted, jobs.recorded, small));
        let whole_error = whole_log.and_then(|jobs| accepted_error(jobs.replayed, jobs.recorded, small));
        let fit_error = later_error.zip(whole_error).map(|(later, whole)| later.max(whole));
        let missing = match fit_error {
            Some(_) => Vec::new(),
            None if has_waits => {
                missing(&pools, has_limits, partitions.len() > 1, later_error.is_none().then_some(split.0))
            }
            None => {
                vec!["The log does not say when jobs were submitted, so it has no waits to fit.".to_owned()]
            }
        };
        let replays = fits.iter().map(|fit| fit.2).sum();
        let policies: Vec<Vec<FittedPolicy>> = fits.into_iter().map(|fit| fit.1).collect();
        let describe = |(pool, policies): (&mut Pool, &Vec<FittedPolicy>)| {
            // The most that jobs asked for says nothing of memory that never held them back.
            if !pool.stated[JobResource::Memory as usize]
                && policies.iter().all(|fit| !fit.policy.counts_memory)
            {
                pool.installed.amounts[JobResource::Memory] = 0;
            }
            let (name, capacity, best) = (pool.name.clone(), pool.installed.shown(), &policies[0]);
            PoolFit {
                name,
                capacity,
                usable: best.usable_share(pool),
                policy: best.policy,
                description: best.describe(pool),
            }
        };
        let fitted = pools.iter_mut().zip(&policies).map(describe).collect();
        Ok(Self {
            report: FitReport {
                fits: fit_error.is_some(),
                held_out,
                whole_log,
                pools: fitted,
                missing,
                replays,
            },
            user_clusters: number_clusters(users, &settings.user_clusters),
            users: users.to_vec(),
            partitions: partitions.to_vec(),
            cancel: settings.cancel.clone(),
            has_current: !settings.current.is_empty(),
            pools,
            policies,
            today,
            fit_error,
            counts,
            has_limits,
        })
    }

    /// What was fitted, and how well.
    pub fn report(&self) -> &FitReport {
        &self.report
    }

    pub(super) fn installed(&self) -> Vec<Size> {
        self.pools.iter().map(|pool| pool.installed).collect()
    }

    /// The caveats on the fit.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut caveats = Vec::from_iter((!self.report.fits).then_some(Caveat::NoFit));
        for (pool, fit) in self.pools.iter().zip(&self.report.pools) {
            let installed = pool.installed.shown().to_string();
            if pool.stated == [false; 3] {
                let name = if pool.name == TOTAL { "the cluster" } else { &pool.name };
                caveats.push(Caveat::SizeFromPeak(name.to_owned(), installed));
            } else if self.has_current && largest_share(pool.peak, pool.installed.amounts) > NOTABLY_MORE {
                let known =
                    |resource| if pool.installed.amounts[resource] > 0 { pool.peak[resource] } else { 0 };
                let peak = Size { amounts: Amounts(JobResource::ALL.map(known)), nodes: None };
                caveats.push(Caveat::HeldMoreThanInstalled(peak.shown().to_string(), installed));
            } else if self.report.fits && fit.usable < LITTLE_USABLE {
                caveats.push(Caveat::LittleUsable(100.0 * fit.usable, installed));
            }
        }
        caveats.extend((!self.has_limits).then_some(Caveat::NoTimeLimits));
        let is_never_full = self.report.whole_log.is_some_and(|jobs| jobs.recorded.p99 < 1.0);
        caveats.extend(is_never_full.then_some(Caveat::NeverFull));
        caveats.extend((self.counts.replayed < FEW_JOBS).then_some(Caveat::FewJobs(self.counts.replayed)));
        caveats.into_iter().map(Warning::from).collect()
    }
}
