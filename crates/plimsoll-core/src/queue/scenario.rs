//! Replaying a fitted cluster at other sizes and with other jobs.

use std::borrow::Cow;

use rayon::prelude::*;

use super::amounts::{largest_share, unit};
use super::answer::{Estimate, Group, PoolSize, Scenario, SwitchOff, WaitChange};
use super::cluster::FittedCluster;
use super::estimate::{Measured, PERIODS, Sample, estimate, waits};
use super::pools::Pool;
use super::scheduler::{PowerSaving, QueuedJob, Schedule};
use super::size::Size;
use crate::demand::{Amounts, JobResource, Scale};

/// The classes of job size, each with the most cores that it has. Jobs with GPUs follow in two more.
const CORE_CLASSES: [(i64, &str); 5] = [
    (1, "1 core"),
    (8, "2 to 8 cores"),
    (64, "9 to 64 cores"),
    (512, "65 to 512 cores"),
    (i64::MAX, "over 512 cores"),
];
const GPU_CLASSES: [&str; 2] = ["1 GPU", "several GPUs"];

/// What a job would ask for instead. The default changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NewRequest {
    /// Cores, for the whole job.
    pub cpu: Option<f64>,
    /// Bytes, for the whole job.
    pub memory: Option<f64>,
    /// Seconds. A job that ran for longer is cut short.
    pub time_limit: Option<i64>,
}

impl NewRequest {
    pub(super) fn of(self, mut job: QueuedJob) -> QueuedJob {
        for (resource, amount) in [(JobResource::Cpu, self.cpu), (JobResource::Memory, self.memory)] {
            let quanta = amount.and_then(|amount| Scale::Absolute.quantise(resource, amount));
            job.need[resource] = quanta.unwrap_or(job.need[resource]);
        }
        if let Some(limit) = self.time_limit {
            job.limit = u32::try_from(limit.max(0)).unwrap_or(u32::MAX);
            job.run = job.run.min(job.limit);
        }
        job
    }
}

/// One pool's jobs at one size, under each of its policies.
pub(super) struct Replayed<'a> {
    pool: usize,
    size: Size,
    jobs: Cow<'a, [QueuedJob]>,
    too_large: usize,
    schedules: Vec<Schedule>,
}

/// Jobs with the waits of each policy.
type Outcome<'a> = (&'a [QueuedJob], Vec<&'a [u32]>);
/// Which group a job is in, if any.
type Classify<'a> = &'a (dyn Fn(&QueuedJob) -> Option<usize> + Sync);

/// The figures of each of `groups`, from each job's wait.
fn measure<'a>(
    pools: impl Iterator<Item = (&'a [QueuedJob], Option<&'a [u32]>)>,
    (groups, classify): (usize, Classify<'_>),
    summarise: fn(&mut [Sample]) -> Measured,
) -> Vec<Measured> {
    let mut samples = vec![Vec::new(); groups];
    for (jobs, waits) in pools {
        for (index, job) in jobs.iter().enumerate().filter(|(_, job)| job.counts) {
            let wait = waits.map_or(job.recorded.unwrap_or(0), |waits| waits[index]);
            if let Some(group) = classify(job) {
                samples[group].push(Sample::new(job, wait, index * PERIODS / jobs.len()));
            }
        }
    }
    samples.iter_mut().map(|samples| summarise(samples)).collect()
}

/// The same under each policy. A pool with fewer policies than another repeats its last.
fn measure_each(
    outcomes: &[Outcome<'_>],
    grouping: (usize, Classify<'_>),
    has_variances: bool,
) -> Vec<Vec<Measured>> {
    let policies = outcomes.iter().map(|outcome| outcome.1.len()).max().unwrap_or(0);
    let under = |policy: usize| {
        let pools = outcomes.iter().map(|(jobs, waits)| (*jobs, Some(waits[policy.min(waits.len() - 1)])));
        measure(
            pools,
            grouping,
            if has_variances && policy == 0 { Measured::with_variances } else { Measured::new },
        )
    };
    (0..policies).into_par_iter().map(under).collect()
}

fn size_class(job: &QueuedJob) -> Option<usize> {
    match job.need[JobResource::Gpu] {
        0 => CORE_CLASSES
            .iter()
            .position(|class| job.need[JobResource::Cpu] <= class.0.saturating_mul(unit(JobResource::Cpu))),
        gpus => Some(CORE_CLASSES.len() + usize::from(gpus > unit(JobResource::Gpu))),
    }
}

impl Replayed<'_> {
    /// The first and the last submission, unless the jobs came in one burst that took far longer to run.
    fn steady_span(&self) -> Option<(i64, i64)> {
        let counted = || self.jobs.iter().filter(|job| job.counts);
        let (start, end) = (counted().next()?.submit, counted().next_back()?.submit);
        let recorded_ends =
            counted().map(|job| job.submit + i64::from(job.recorded.unwrap_or(0)) + i64::from(job.run));
        (end > start && 2 * (end - start) >= recorded_ends.max()? - start).then_some((start, end))
    }

    /// The mean amounts that jobs hold, if each waits for as long as `wait` says.
    fn mean_held(&self, wait: impl Fn(usize) -> u32) -> [f64; 3] {
        let first = self.jobs.first().map_or(0, |job| job.submit);
        let (from, to) = self.steady_span().unwrap_or((first, first + self.schedules[0].seconds.max(1)));
        let mut held = [0.0; 3];
        for (index, job) in self.jobs.iter().enumerate() {
            let start = job.submit + i64::from(wait(index));
            let share =
                ((start + i64::from(job.run)).min(to) - start.max(from)).max(0) as f64 / (to - from) as f64;
            held.iter_mut().zip(job.need.0).for_each(|(held, need)| *held += share * need as f64);
        }
        held
    }
}

impl FittedCluster {
    /// Replays some jobs on a pool. Those that a smaller size cannot hold are left out.
    pub(super) fn replay<'a>(
        &self,
        index: usize,
        jobs: &'a [QueuedJob],
        size: Size,
        power_saving: Option<PowerSaving>,
    ) -> Replayed<'a> {
        let pool = &self.pools[index];
        let is_too_large = |job: &QueuedJob| pool.outgrows(job, size);
        let too_large = jobs.iter().filter(|job| job.counts && is_too_large(job)).count();
        let jobs: Cow<'a, [QueuedJob]> = if too_large == 0 {
            jobs.into()
        } else {
            jobs.iter().filter(|job| !is_too_large(job)).copied().collect()
        };
        let schedules = self.policies[index].par_iter().map(|policy| {
            let mut scheduler = policy.scheduler(pool, size);
            scheduler.power_saving = power_saving;
            scheduler.replay(&jobs)
        });
        Replayed { pool: index, size, schedules: schedules.collect(), jobs, too_large }
    }

    /// Whether more work arrives than the pool can do.
    pub(super) fn is_overloaded(&self, replayed: &Replayed<'_>) -> bool {
        let scheduler = self.policies[replayed.pool][0].scheduler(&self.pools[replayed.pool], replayed.size);
        let offered = Amounts(replayed.mean_held(|_| 0).map(|amount| amount as i64));
        replayed.steady_span().is_some() && largest_share(offered, scheduler.usable) > 1.0
    }

    /// For each group of jobs, its recorded figures and how it would fare.
    fn estimates(
        &self,
        replayed: &[Replayed<'_>],
        grouping: (usize, Classify<'_>),
    ) -> Vec<(Measured, Estimate)> {
        let logged = |one: &Replayed<'_>| self.pools[one.pool].jobs.as_slice();
        let today: Vec<Outcome<'_>> = replayed
            .iter()
            .map(|one| (logged(one), self.today[one.pool].iter().map(Vec::as_slice).collect()))
            .collect();
        let then: Vec<Outcome<'_>> = replayed
            .iter()
            .map(|one| (&*one.jobs, one.schedules.iter().map(|schedule| schedule.waits.as_slice()).collect()))
            .collect();
        let recorded = measure(today.iter().map(|outcome| (outcome.0, None)), grouping, Measured::new);
        let (today, then) = (measure_each(&today, grouping, false), measure_each(&then, grouping, true));
        let of_group = |(group, recorded): (usize, Measured)| {
            let replays: Vec<_> =
                today.iter().zip(&then).map(|(today, then)| (&today[group], &then[group])).collect();
            let has_jobs = replays[0].1.jobs > 0;
            (
                recorded,
                if has_jobs { estimate(&recorded, &replays, self.fit_error) } else { Estimate::default() },
            )
        };
        recorded.into_iter().enumerate().map(of_group).collect()
    }

    /// How all the jobs of some pools would fare.
    pub(super) fn estimate(&self, replayed: &[Replayed<'_>]) -> Estimate {
        self.estimates(replayed, (1, &|_| Some(0)))[0].1
    }

    fn groups(&self, replayed: &[Replayed<'_>], names: &[String], classify: Classify<'_>) -> Vec<Group> {
        if names.is_empty() {
            return Vec::new();
        }
        let estimates = names.iter().zip(self.estimates(replayed, (names.len(), classify)));
        let group = |(name, (recorded, estimate)): (&String, (Measured, Estimate))| Group {
            name: name.clone(),
            recorded: self.report.whole_log.map(|_| waits(recorded.figures)),
            estimate,
        };
        estimates.map(group).filter(|group| group.estimate.jobs > 0).collect()
    }

    fn replay_all<'a>(
        &self,
        jobs: &'a [Cow<'_, [QueuedJob]>],
        sizes: &[Size],
        power_saving: Option<PowerSaving>,
    ) -> Vec<Replayed<'a>> {
        (0..jobs.len())
            .into_par_iter()
            .map(|pool| self.replay(pool, &jobs[pool], sizes[pool], power_saving))
            .collect()
    }

    /// Each pool's jobs at its size. It has no cost yet, and groups only `in_full`.
    pub(super) fn scenario(&self, jobs: &[Cow<'_, [QueuedJob]>], sizes: &[Size], in_full: bool) -> Scenario {
        let (replayed, total) = (self.replay_all(jobs, sizes, None), Size::sum(sizes));
        let held: Vec<[f64; 3]> =
            replayed.iter().map(|one| one.mean_held(|job| one.schedules[0].waits[job])).collect();
        let utilisation = |resource: JobResource| {
            let sum: f64 = held.iter().map(|held| held[resource as usize]).sum();
            (total.amounts[resource] > 0).then(|| (resource, (sum / total.amounts[resource] as f64).min(1.0)))
        };
        let groups = |names: &[String], classify: Classify<'_>| {
            if in_full { self.groups(&replayed, names, classify) } else { Vec::new() }
        };
        let classes = CORE_CLASSES.iter().map(|class| class.1).chain(GPU_CLASSES).map(str::to_owned);
        let (clusters, of_user) = &self.user_clusters;
        let pool_size =
            |(pool, size): (&Pool, &Size)| PoolSize { name: pool.name.clone(), capacity: size.shown() };
        Scenario {
            capacity: total.shown(),
            pools: self.pools.iter().zip(sizes).map(pool_size).collect(),
            estimate: self.estimate(&replayed),
            utilisation: JobResource::ALL.into_iter().filter_map(utilisation).collect(),
            cost: None,
            overloaded: replayed.iter().any(|one| self.is_overloaded(one)),
            too_large: replayed.iter().map(|one| one.too_large).sum(),
            by_partition: groups(&self.partitions, &|job| Some(job.partition as usize)),
            by_size: groups(&classes.collect::<Vec<_>>(), &size_class),
            by_cluster: groups(clusters, &|job| of_user[job.user as usize % of_user.len()]),
        }
    }

    /// Each pool's jobs as the log has them.
    pub(super) fn logged_jobs(&self) -> Vec<Cow<'_, [QueuedJob]>> {
        self.pools.iter().map(|pool| pool.jobs.as_slice().into()).collect()
    }

    fn change(&self, replayed: &[Replayed<'_>]) -> WaitChange {
        let Estimate { wait: after, mean_ratio, .. } = self.estimate(replayed);
        WaitChange { before: after.and(self.report.whole_log).map(|jobs| jobs.recorded), after, mean_ratio }
    }

    /// What other requests would do to everyone's waits. `request` is given a job's position in the log.
    pub fn with_requests(&self, request: &dyn Fn(usize) -> NewRequest) -> WaitChange {
        let edit = |job: &QueuedJob| request(job.source as usize).of(*job);
        let jobs: Vec<Cow<'_, [QueuedJob]>> =
            self.pools.iter().map(|pool| pool.jobs.iter().map(edit).collect()).collect();
        self.change(&self.replay_all(&jobs, &self.installed(), None))
    }

    /// What switching idle nodes off would do, if the number of nodes is known.
    pub fn switching_off(&self, saving: PowerSaving) -> Option<SwitchOff> {
        Size::sum(&self.installed()).nodes?;
        let jobs = self.logged_jobs();
        let replayed = self.replay_all(&jobs, &self.installed(), Some(saving));
        let hours =
            |seconds: &dyn Fn(&Replayed<'_>) -> f64| replayed.iter().map(seconds).sum::<f64>() / 3600.0;
        Some(SwitchOff {
            node_hours_off: hours(&|one| one.schedules[0].node_seconds_off),
            node_hours: hours(&|one| one.size.nodes.unwrap_or(0.0) * one.schedules[0].seconds as f64),
            waits: self.change(&replayed),
        })
    }
}
