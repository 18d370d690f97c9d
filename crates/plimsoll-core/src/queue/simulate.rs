//! The questions that are put to a fitted cluster.

use std::borrow::Cow;

use super::answer::{LeastCapacity, PoolFit, Scenario, Simulation};
use super::caveat::Caveat;
use super::cluster::{FitSettings, FittedCluster};
use super::error::QueueError;
use super::estimate::LEVEL;
use super::fit::UserCap;
use super::growth::{Growth, MAX_FACTOR, grow};
use super::scenario::NewRequest;
use super::scheduler::QueuedJob;
use super::size::{ClusterSize, Measure, Size, SizeSpec};
use super::target::{MAX_GROWTH, WaitTarget};
use crate::Warning;
use crate::demand::{JobLog, JobResource};
use crate::sizing::Prices;

/// The sizes that are shown when none is asked for, as multiples of today's.
const USUAL_SIZES: [f64; 4] = [1.0, 1.1, 1.25, 1.5];
/// The curve has this many sizes, from a little under the least that is in question to well over the largest.
const CURVE_POINTS: i32 = 9;
const CURVE_REACH: (f64, f64) = (0.9, 1.3);

/// What [`simulate`] is asked.
#[derive(Debug, Clone, Default)]
pub struct SimulateSettings {
    /// What is known of the cluster.
    pub fit: FitSettings,
    /// The sizes to try.
    pub capacities: Vec<SizeSpec>,
    /// Or what the least size must meet.
    pub targets: Vec<WaitTarget>,
    /// Changes in the amount of work. Where several apply to a user, they multiply.
    pub growth: Vec<Growth>,
    /// Each time limit becomes the run and this share more, if that is tighter.
    pub time_margin: Option<f64>,
    /// Each memory request becomes the use and this share more, if that is tighter.
    pub memory_margin: Option<f64>,
    /// What resources cost for an hour.
    pub prices: Prices,
    /// Whether to replay more sizes, for drawing.
    pub curve: bool,
    /// Seeds the choice of jobs that growth copies.
    pub seed: u64,
}

/// Fits a log's cluster, and replays its jobs at each size that is asked about.
pub fn simulate(log: &JobLog, settings: &SimulateSettings) -> Result<Simulation, QueueError> {
    if settings.memory_margin.is_some()
        && log.jobs.iter().all(|job| job.used.get(JobResource::Memory).is_none())
    {
        return Err(QueueError::NoMemoryUse);
    }
    let mut fit = settings.fit.clone();
    fit.apart.extend(settings.capacities.iter().flat_map(SizeSpec::partitions).cloned());
    let cluster = FittedCluster::fit(log, &fit)?;
    let (jobs, installed) = (changed_jobs(&cluster, log, settings)?, cluster.installed());
    let current = Size::sum(&installed).shown();
    cost(current, &settings.prices)?;
    let scaled = |factor: f64| -> Vec<Size> { installed.iter().map(|size| size.about(factor)).collect() };
    let mut target = None;
    let mut sizes: Vec<Vec<Size>> =
        settings.capacities.iter().map(|spec| resized(&cluster, spec)).collect::<Result<_, _>>()?;
    if !settings.targets.is_empty() {
        let (least, closest) = least_capacity(&cluster, &jobs, &settings.targets);
        target = Some(least);
        sizes.extend(closest);
    }
    if sizes.is_empty() {
        sizes = USUAL_SIZES.into_iter().map(scaled).collect();
        sizes.dedup();
    }
    let mut curve = Vec::new();
    if settings.curve {
        let factors = sizes.iter().map(|sizes| Size::sum(sizes).count() / Size::sum(&installed).count());
        let (low, high) =
            factors.fold((1.0_f64, 1.0_f64), |(low, high), factor| (low.min(factor), high.max(factor)));
        let (low, high) = (low * CURVE_REACH.0, high * CURVE_REACH.1);
        curve
            .extend((0..CURVE_POINTS).map(|point| {
                scaled(low * (high / low).powf(f64::from(point) / f64::from(CURVE_POINTS - 1)))
            }));
        curve.dedup();
    }
    let replay = |sizes: &[Vec<Size>], in_full: bool| -> Result<Vec<Scenario>, QueueError> {
        let scenarios = sizes
            .iter()
            .take_while(|_| !cluster.cancel.is_set())
            .map(|sizes| cluster.scenario(&jobs, sizes, in_full));
        scenarios
            .map(|scenario| Ok(Scenario { cost: cost(scenario.capacity, &settings.prices)?, ..scenario }))
            .collect()
    };
    let scenarios = replay(&sizes, true)?;
    let submissions =
        || cluster.pools.iter().flat_map(|pool| &pool.jobs).filter(|job| job.counts).map(|job| job.submit);
    Ok(Simulation {
        curve: replay(&curve, false)?,
        warnings: [log.summary.warnings(), cluster.warnings(), warnings(&cluster, &scenarios, settings)]
            .concat(),
        changes: changes(settings),
        recorded: cluster.report.whole_log.map(|jobs| jobs.recorded),
        start: submissions().min().unwrap_or(0),
        end: submissions().max().unwrap_or(0),
        jobs: cluster.counts,
        fit: cluster.report.clone(),
        level: LEVEL,
        assumptions: assumptions(&cluster),
        scenarios,
        target,
        current,
    })
}

/// Each pool's jobs, with the tighter requests and the growth.
fn changed_jobs<'a>(
    cluster: &'a FittedCluster,
    log: &JobLog,
    settings: &SimulateSettings,
) -> Result<Vec<Cow<'a, [QueuedJob]>>, QueueError> {
    let mut jobs = cluster.logged_jobs();
    if settings.time_margin.or(settings.memory_margin).is_some() {
        for job in jobs.iter_mut().flat_map(|jobs| jobs.to_mut()) {
            let limit =
                settings.time_margin.map(|margin| (f64::from(job.run) * (1.0 + margin)).ceil() as i64);
            let used = log.jobs[job.source as usize].used.get(JobResource::Memory);
            let memory = used.zip(settings.memory_margin).map(|(used, margin)| used as f64 * (1.0 + margin));
            let request = NewRequest {
                cpu: None,
                memory: memory.filter(|&memory| memory < job.need[JobResource::Memory] as f64),
                time_limit: limit.filter(|&limit| limit < i64::from(job.limit)),
            };
            *job = request.of(*job);
        }
    }
    if !settings.growth.is_empty() {
        let factors = user_factors(cluster, &settings.growth)?;
        for (jobs, pool) in jobs.iter_mut().zip(&cluster.pools) {
            *jobs = grow(jobs, pool.installed.amounts, &factors, settings.seed).into();
        }
    }
    Ok(jobs)
}

fn user_factors(cluster: &FittedCluster, growth: &[Growth]) -> Result<Vec<f64>, QueueError> {
    let (clusters, of_user) = &cluster.user_clusters;
    let mut factors = vec![1.0; cluster.users.len().max(1)];
    for Growth { of, factor } in growth {
        let named_cluster = clusters.iter().position(|name| Some(name) == of.as_ref());
        if let Some(name) =
            of.as_ref().filter(|name| named_cluster.is_none() && !cluster.users.contains(name))
        {
            return Err(QueueError::NoSuchUsers { name: name.clone(), known: clusters.join(", ") });
        }
        for (user, product) in factors.iter_mut().enumerate() {
            let is_named = match (of, named_cluster) {
                (None, _) => true,
                (_, Some(_)) => of_user[user] == named_cluster,
                (Some(name), None) => cluster.users[user] == *name,
            };
            *product *= if is_named { *factor } else { 1.0 };
        }
    }
    match factors.iter().find(|&&factor| factor > MAX_FACTOR) {
        Some(_) => Err(QueueError::TooMuchGrowth),
        None => Ok(factors),
    }
}

/// Each pool's size after a change.
fn resized(cluster: &FittedCluster, spec: &SizeSpec) -> Result<Vec<Size>, QueueError> {
    let mut sizes = cluster.installed();
    for part in &spec.0 {
        let is_named = |pool: &usize| {
            part.partitions.is_empty()
                || cluster.pools[*pool].partitions.iter().any(|name| part.partitions.contains(name))
        };
        let pools: Vec<usize> = (0..sizes.len()).filter(is_named).collect();
        let mut changed: Vec<Size> = pools.iter().map(|&pool| sizes[pool]).collect();
        part.apply(&mut changed)?;
        pools.into_iter().zip(changed).for_each(|(pool, size)| sizes[pool] = size);
    }
    Ok(sizes)
}

/// The least capacity, and the sizes to show: that one, or else the largest that was tried.
fn least_capacity(
    cluster: &FittedCluster,
    jobs: &[Cow<'_, [QueuedJob]>],
    targets: &[WaitTarget],
) -> (LeastCapacity, Option<Vec<Size>>) {
    let mut least = LeastCapacity {
        targets: targets.iter().map(WaitTarget::to_string).collect(),
        ..LeastCapacity::default()
    };
    if !cluster.report.fits {
        return (least, None);
    }
    let found: Vec<[Option<Size>; 2]> =
        jobs.iter().enumerate().map(|(pool, jobs)| cluster.least_size(pool, jobs, targets)).collect();
    let total = |which: usize| {
        Some(Size::sum(&found.iter().map(|sizes| sizes[which]).collect::<Option<Vec<_>>>()?).shown())
    };
    (least.capacity, least.cautious) = (total(0), total(1));
    for ((pool, jobs), [size, _]) in cluster.pools.iter().zip(jobs).zip(&found) {
        let smaller = size.map(|size| size.times(1.0 - 1.0 / size.count()));
        if smaller.is_some_and(|size| jobs.iter().any(|job| job.counts && pool.outgrows(job, size))) {
            least.set_by_largest_job.push(pool.name.clone());
        }
    }
    let shown = found
        .iter()
        .zip(&cluster.pools)
        .map(|(sizes, pool)| sizes[0].unwrap_or(pool.installed.times(MAX_GROWTH as f64)));
    (least, Some(shown.collect()))
}

fn cost(size: ClusterSize, prices: &Prices) -> Result<Option<f64>, QueueError> {
    let amounts =
        [("cpu", size.cpu), ("memory_mib", size.memory_mib), ("gpu", size.gpu), ("nodes", size.nodes)];
    let known = || amounts.iter().filter_map(|&(name, amount)| Some((name, amount?)));
    let names: Vec<String> = known().map(|(name, _)| name.to_owned()).collect();
    if let Some(price) = prices.unused(&names).next() {
        return Err(QueueError::Unpriced(price.name.clone()));
    }
    Ok((!prices.is_default())
        .then(|| known().filter_map(|(name, amount)| Some(prices.of(name)? * amount)).sum()))
}

fn changes(settings: &SimulateSettings) -> Vec<String> {
    let above = |margin: Option<f64>, what: &str, of: &str| {
        margin.map(|margin| format!("{what} {:.0}% above {of}", 100.0 * margin))
    };
    let growth = settings.growth.iter().map(Growth::to_string);
    growth
        .chain(above(settings.time_margin, "time limits", "the run"))
        .chain(above(settings.memory_margin, "memory requests", "the use"))
        .collect()
}

fn assumptions(cluster: &FittedCluster) -> Vec<String> {
    let has_scaled_caps = |fit: &PoolFit| matches!(fit.policy.user_cap, UserCap::Cores | UserCap::Gpus);
    let scaled = if cluster.report.pools.iter().any(has_scaled_caps) {
        " and the cap on each user grow"
    } else {
        " grows"
    };
    vec![
        "Users submit the same jobs whatever the wait. In practice, shorter waits draw more work.".to_owned(),
        format!("New nodes are like today's, and the usable capacity{scaled} in proportion."),
    ]
}

fn warnings(cluster: &FittedCluster, scenarios: &[Scenario], settings: &SimulateSettings) -> Vec<Warning> {
    let mut caveats = Vec::new();
    for scenario in scenarios {
        let size = || scenario.capacity.to_string();
        caveats.extend(scenario.overloaded.then(|| Caveat::Overloaded(size())));
        caveats.extend((scenario.too_large > 0).then(|| Caveat::JobsTooLarge(size(), scenario.too_large)));
    }
    let mut changes = settings.capacities.iter().flat_map(|spec| &spec.0).flat_map(|part| &part.changes);
    let asks_about_memory = settings.memory_margin.is_some()
        || changes.any(|change| change.0 == Measure::Of(JobResource::Memory));
    let counts_memory = cluster.policies.iter().flatten().any(|fitted| fitted.policy.counts_memory);
    caveats.extend((asks_about_memory && !counts_memory).then_some(Caveat::MemoryNotBinding));
    caveats
        .extend((settings.time_margin.is_some() && !cluster.has_limits).then_some(Caveat::NoLimitsToTighten));
    caveats.into_iter().map(Warning::from).collect()
}
