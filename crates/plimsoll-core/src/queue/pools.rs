//! Which partitions share nodes, and what those nodes have.

use std::collections::BTreeSet;

use super::amounts::{largest_share, unit};
use super::error::QueueError;
use super::scheduler::QueuedJob;
use super::size::{Measure, Size, SizeSpec, measure};
use crate::demand::{Amounts, Grouping, JobLog, JobResource, Scale, TOTAL};
use crate::sizing::Setting;

/// Partitions may have nodes of their own if their peaks add up to at most this share of the cluster. Logs
/// overlap the end of one job with the start of the next.
const MAX_SUM_OF_PEAKS: f64 = 1.05;
/// With more partitions than this, they are not tried one by one.
const MAX_POOLS: usize = 64;

/// Nodes that some partitions share, with their jobs.
#[derive(Clone)]
pub(super) struct Pool {
    pub name: String,
    pub partitions: Vec<String>,
    pub jobs: Vec<QueuedJob>,
    pub installed: Size,
    /// Which resources' amounts were given. The others are the most that jobs held at once.
    pub stated: [bool; 3],
    /// What one node has, as far as that is known.
    pub node: Amounts,
    pub peak: Amounts,
}

impl Pool {
    /// Whether a job needs more than a smaller size has.
    pub(super) fn outgrows(&self, job: &QueuedJob, size: Size) -> bool {
        let passes = |of: JobResource| job.need[of].min(self.installed.amounts[of]) > size.amounts[of];
        JobResource::ALL.into_iter().any(passes)
    }

    /// Leaves out the waiting jobs that ask for more than the pool is said to have, and counts them.
    pub(super) fn set_apart_too_large(&mut self, log: &JobLog) -> usize {
        let (before, installed, stated) = (self.jobs.len(), self.installed.amounts, self.stated);
        let is_array = |job: &QueuedJob| log.jobs[job.source as usize].details.has_many_tasks;
        let passes = |job: &QueuedJob, of: JobResource| stated[of as usize] && job.need[of] > installed[of];
        self.jobs.retain(|job| {
            job.recorded.is_some() || is_array(job) || !JobResource::ALL.into_iter().any(|of| passes(job, of))
        });
        before - self.jobs.len()
    }
}

/// When each job started and ended in the log: the time, whether it is a start, and the job's position.
pub(super) fn recorded_events(jobs: &[QueuedJob]) -> Vec<(i64, bool, u32)> {
    let mut events = Vec::with_capacity(2 * jobs.len());
    for (job, index) in jobs.iter().zip(0..).filter(|(job, _)| job.run > 0) {
        if let Some(start) = job.recorded.map(|wait| job.submit + i64::from(wait)) {
            events.extend([(start, true, index), (start + i64::from(job.run), false, index)]);
        }
    }
    events.sort_unstable();
    events
}

fn peak(jobs: &[QueuedJob]) -> Amounts {
    let (mut held, mut peak) = (Amounts::NONE, Amounts::NONE);
    for (_, starts, index) in recorded_events(jobs) {
        let need = jobs[index as usize].need;
        held = held + if starts { need } else { -need };
        peak = peak.max(held);
    }
    // The scheduler adds such amounts without checking for overflow.
    Amounts(peak.0.map(|amount| amount.min(i64::MAX / 8)))
}

/// What is known of a cluster before its jobs are divided among pools.
pub(super) struct Site<'a> {
    jobs: &'a [QueuedJob],
    names: &'a [String],
    /// Partitions whose size is given, and that size.
    named: Vec<(Vec<u32>, Size)>,
    /// The other partitions, and what is given for them together.
    rest: (Vec<u32>, Size),
    node: Amounts,
}

fn node_shape(settings: &[Setting]) -> Result<Amounts, QueueError> {
    let mut node = Amounts::NONE;
    for setting in settings {
        match measure(setting) {
            Some((Measure::Of(resource), amount)) => node[resource] = amount as i64,
            _ => return Err(QueueError::NodeShape(format!("{}={}", setting.name, setting.value))),
        }
    }
    Ok(node)
}

/// The size that is given, with what the log's own adds to it.
fn with_logged(given: Size, (amounts, nodes): (Amounts, u64), has_shape: bool) -> Size {
    let logged = Size { amounts, nodes: (nodes > 0 && !has_shape).then_some(nodes as f64) };
    let cores = |size: Size| size.amounts[JobResource::Cpu] as f64;
    let base = match (given.nodes, logged.nodes) {
        _ if cores(given) > 0.0 && cores(logged) > 0.0 => logged.times(cores(given) / cores(logged)),
        (Some(given), Some(nodes)) => logged.times(given / nodes),
        (Some(_), None) if has_shape => Size::default(),
        _ => logged,
    };
    let amount =
        |resource| Some(given.amounts[resource]).filter(|&n| n > 0).unwrap_or(base.amounts[resource]);
    Size { amounts: Amounts(JobResource::ALL.map(amount)), nodes: given.nodes.or(base.nodes) }
}

impl<'a> Site<'a> {
    pub(super) fn new(
        log: &'a JobLog,
        jobs: &'a [QueuedJob],
        current: &[SizeSpec],
        node: &[Setting],
    ) -> Result<Self, QueueError> {
        let mut rest: BTreeSet<u32> = jobs.iter().map(|job| job.partition).collect();
        let (names, node) = (log.owners.names(Grouping::Partition), node_shape(node)?);
        let mut site = Self { jobs, names, named: Vec::new(), rest: Default::default(), node };
        let mut unnamed = None;
        for part in current.iter().flat_map(|spec| &spec.0) {
            let size = part.stated()?;
            let has_memory = size.amounts.max(node)[JobResource::Memory] > 0;
            if has_memory && log.summary.header.scale == Scale::UnnamedMemory {
                return Err(QueueError::UnnamedMemory);
            }
            let mut numbers = Vec::new();
            for name in &part.partitions {
                numbers.push(
                    rest.take(&site.number(name)?).ok_or_else(|| QueueError::StatedTwice(name.clone()))?,
                );
            }
            if !numbers.is_empty() {
                site.named.push((numbers, size));
            } else if unnamed.replace(size).is_some() {
                return Err(QueueError::StatedTwice("the cluster".to_owned()));
            }
        }
        if rest.is_empty() && unnamed.is_some() {
            return Err(QueueError::NoOtherPartitions);
        }
        let logged = log.summary.capacity.installed().filter(|_| site.named.is_empty()).unwrap_or_default();
        site.rest =
            (Vec::from_iter(rest), with_logged(unnamed.unwrap_or_default(), logged, node != Amounts::NONE));
        Ok(site)
    }

    fn number(&self, name: &str) -> Result<u32, QueueError> {
        let number = self.names.iter().position(|known| known == name).map(|number| number as u32);
        number.filter(|&number| self.jobs.iter().any(|job| job.partition == number)).ok_or_else(|| {
            let known = self.names.iter().take(20).cloned().collect::<Vec<_>>().join(", ");
            let known = if known.is_empty() { "no partitions".to_owned() } else { known };
            QueueError::NoSuchPartition { name: name.to_owned(), known }
        })
    }

    /// The pools whose size is given by name.
    pub(super) fn named_pools(&self) -> Vec<Pool> {
        self.named.iter().map(|(partitions, size)| self.sized(self.unsized_pool(partitions), *size)).collect()
    }

    /// The ways in which the other partitions may share nodes: all of them, those with GPUs apart, or none.
    /// A partition in `apart` is to be resized, and so must not share with all.
    pub(super) fn divisions(&self, apart: &[String]) -> Result<Vec<Vec<Vec<u32>>>, QueueError> {
        let rest = &self.rest.0;
        let apart: Vec<u32> = apart.iter().map(|name| self.number(name)).collect::<Result<_, _>>()?;
        let mut gpu_majority = vec![0_i64; self.names.len().max(1)];
        for job in self.jobs {
            gpu_majority[job.partition as usize] += if job.need[JobResource::Gpu] > 0 { 1 } else { -1 };
        }
        let split = |is_second: &dyn Fn(u32) -> bool| {
            let (second, first): (Vec<u32>, Vec<u32>) = rest.iter().partition(|&&number| is_second(number));
            vec![first, second]
        };
        let mut divisions = vec![vec![rest.clone()], split(&|number| gpu_majority[number as usize] > 0)];
        let (alone, others): (Vec<u32>, Vec<u32>) = rest.iter().partition(|number| apart.contains(number));
        divisions.push(alone.iter().map(|&number| vec![number]).chain([others]).collect());
        divisions
            .extend((rest.len() <= MAX_POOLS).then(|| rest.iter().map(|&number| vec![number]).collect()));
        let mut distinct = Vec::new();
        for mut division in divisions {
            division.retain(|group| !group.is_empty());
            division.sort();
            if alone.iter().all(|&number| division.contains(&vec![number])) && !distinct.contains(&division) {
                distinct.push(division);
            }
        }
        Ok(distinct)
    }

    /// The pools of one division, and whether there is room for their peaks side by side.
    pub(super) fn pools(&self, division: &[Vec<u32>]) -> (Vec<Pool>, bool) {
        let pools: Vec<Pool> = division.iter().map(|partitions| self.unsized_pool(partitions)).collect();
        let (total, peaks) = (self.rest.1, pools.iter().fold(Amounts::NONE, |sum, pool| sum + pool.peak));
        let is_possible = pools.len() <= 1 || largest_share(peaks, total.amounts) <= MAX_SUM_OF_PEAKS;
        // Each pool gets its share of the peaks, in whole units that add up to the total.
        let (is_whole, mut before) = (pools.len() == 1, Amounts::NONE);
        let with_share = |pool: Pool| {
            let after = before + pool.peak;
            let part = |resource: JobResource, whole: f64, step: f64| {
                let up_to = |held: Amounts| {
                    (whole * held[resource] as f64 / peaks[resource].max(1) as f64 / step).round()
                };
                (up_to(after) - up_to(before)) * step
            };
            let amounts =
                JobResource::ALL.map(|of| part(of, total.amounts[of] as f64, unit(of) as f64) as i64);
            let nodes = total.nodes.map(|nodes| part(JobResource::Cpu, nodes, 1.0).max(1.0));
            before = after;
            self.sized(pool, if is_whole { total } else { Size { amounts: Amounts(amounts), nodes } })
        };
        (pools.into_iter().map(with_share).collect(), is_possible)
    }

    fn unsized_pool(&self, numbers: &[u32]) -> Pool {
        let mut is_member = vec![false; self.names.len().max(1)];
        numbers.iter().for_each(|&number| is_member[number as usize] = true);
        let jobs: Vec<QueuedJob> =
            self.jobs.iter().filter(|job| is_member[job.partition as usize]).copied().collect();
        let partitions: Vec<String> =
            numbers.iter().filter_map(|&number| self.names.get(number as usize).cloned()).collect();
        let name = if jobs.len() == self.jobs.len() { TOTAL.to_owned() } else { partitions.join("+") };
        let (installed, stated, node) = Default::default();
        Pool { name, partitions, peak: peak(&jobs), jobs, installed, stated, node }
    }

    /// Completes what is given of a pool's size from the shape of a node, and then from its peak.
    fn sized(&self, pool: Pool, given: Size) -> Pool {
        let nodes_for = |amounts| Some(largest_share(amounts, self.node)).filter(|&nodes| nodes > 0.0);
        let known_nodes = given.nodes.or(nodes_for(given.amounts));
        let nodes = known_nodes.or(nodes_for(pool.peak).map(f64::ceil));
        let (mut amounts, mut stated, mut node) = (given.amounts, [false; 3], Amounts::NONE);
        for resource in JobResource::ALL {
            let by_shape = nodes.map_or(0, |nodes| (nodes * self.node[resource] as f64).min(1e18) as i64);
            let is_known = amounts[resource] > 0 || by_shape > 0;
            stated[resource as usize] = amounts[resource] > 0 || (by_shape > 0 && known_nodes.is_some());
            amounts[resource] = match (amounts[resource], by_shape, nodes) {
                // Each node has a whole number of cores.
                (0, 0, Some(nodes)) if resource == JobResource::Cpu => {
                    let core = unit(resource) as f64;
                    ((pool.peak[resource] as f64 / nodes / core).ceil() * nodes * core) as i64
                }
                (0, 0, _) => pool.peak[resource],
                (0, ..) => by_shape,
                (amount, ..) => amount,
            };
            if let Some(nodes) = nodes.filter(|_| is_known || resource == JobResource::Cpu) {
                node[resource] = (amounts[resource] as f64 / nodes) as i64;
            }
        }
        Pool { installed: Size { amounts, nodes }, stated, node, ..pool }
    }
}
