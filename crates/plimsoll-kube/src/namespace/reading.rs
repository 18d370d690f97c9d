//! Reading containers' usage and kills, and gathering them by workload.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_core::units::{Step, Unit};
use plimsoll_io::prometheus::{Client, History, Limit, PrometheusError, check_size, is_demand, no_data};

use super::caveat::Caveat;
use super::evidence::{Evidence, Group};
use super::inventory::Inventory;
use super::owners::Pod;
use super::queries::{CPU_METRIC, Instance, MEMORY_METRIC, PLAUSIBLE_FACTOR, Queries, points_per_request};
use super::usage::{Statistic, Usage};
use super::{Pods, Scope, kills};
use crate::snapshot::{Object, Snapshot};

/// The cores of a node when Prometheus knows of none: more than any rented machine has.
const MAX_NODE_CORES: f64 = 2048.0;
/// The share of throttled periods at which kubernetes-mixin's CPUThrottlingHigh alert fires.
const THROTTLED_SHARE: f64 = 0.25;
/// The busiest pod is found anew at least this often, in seconds.
const SLICE_SECONDS: i64 = 300;
/// The most steps of all a fleet's containers together. Each takes 12 bytes.
const MAX_FLEET_POINTS: usize = 250_000_000;
/// A container that has shown no sign for this many seconds is not running.
const MAX_SILENCE: i64 = Step::HOUR.seconds();

/// The places of the two resources in a pair.
pub(super) const CPU: usize = 0;
pub(super) const MEMORY: usize = 1;

#[derive(Debug, thiserror::Error)]
#[error("there is no workload {}; leave out ‹workload› to see them all", .0.join(" or "))]
struct NoSuchWorkload(Vec<String>);

/// What a reading is for.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    /// Series with means and peaks, and how their pods are combined.
    pub(super) series: Option<Pods>,
    /// A fleet's workloads.
    pub(super) fleet: bool,
    /// Whether their CPU is each slice's peak.
    pub(super) cpu_peaks: bool,
}

pub(super) struct Reading<'a> {
    pub(super) scope: &'a Scope,
    pub(super) history: &'a History,
    pub(super) queries: Queries,
    pub(super) inventory: Inventory,
    pub(super) groups: BTreeMap<Group, Evidence>,
    /// The workloads that have usage, and that the API server did not list.
    pub(super) unlisted: BTreeSet<Object>,
    /// Whether CPU has any data, and whether memory has.
    has_data: [bool; 2],
    detail: Detail,
    is_listed: bool,
}

impl<'a> Reading<'a> {
    /// Reads all the containers in `scope`, or those of the controllers that an API server has `listed`.
    pub(super) fn read(
        client: &mut Client,
        scope: &'a Scope,
        history: &'a History,
        detail: Detail,
        listed: Option<&Snapshot>,
    ) -> Result<Self, PrometheusError> {
        let slice = match detail.series {
            // In a longer slice, pods that ran one after another would be added up.
            Some(Pods::Sum) => history.resolution.seconds(),
            Some(Pods::Busiest) => SLICE_SECONDS,
            None => history.step.seconds(),
        };
        let queries = Queries::new(scope, history, slice);
        let inventory = Inventory::read(client, &queries, history)?;
        let (groups, unlisted, has_data) = Default::default();
        let is_listed = listed.is_some();
        let mut reading =
            Self { scope, history, queries, inventory, groups, unlisted, has_data, detail, is_listed };
        reading.read_cpu(client, listed)?;
        reading.read_memory(client, listed)?;
        // A kill shows what one pod needs, which says nothing about a sum.
        if detail.series != Some(Pods::Sum) {
            reading.read_kills(client, listed)?;
        }
        if reading.groups.is_empty() && reading.unlisted.is_empty() {
            let is_unknown = !scope.workloads.is_empty() && !is_listed;
            return Err(
                reading.no_data(client, is_unknown.then(|| NoSuchWorkload(scope.workloads.clone()).into()))
            );
        }
        Ok(reading)
    }

    pub(super) fn no_data(
        &self,
        client: &mut Client,
        cause: Option<Box<dyn std::error::Error + Send + Sync>>,
    ) -> PrometheusError {
        no_data(client, self.history, &self.queries.memory("max"), cause)
    }

    /// The evidence that an instance adds to, if it is wanted.
    fn evidence(&mut self, instance: &Instance, listed: Option<&Snapshot>) -> Option<&mut Evidence> {
        let workload = Some(self.inventory.owners.workload(&instance.pod, listed))
            .filter(|one| self.scope.wants(one))?;
        if listed.is_some_and(|snapshot| !snapshot.controllers.contains_key(&workload)) {
            self.unlisted.insert(workload);
            return None;
        }
        Some(self.groups.entry(Group { workload, container: instance.container.clone() }).or_default())
    }

    /// Hands `each` the usable samples of `query`, of which there is at least one, a pod and a stretch at a time.
    fn scan(
        &mut self,
        client: &mut Client,
        query: &str,
        listed: Option<&Snapshot>,
        mut each: impl FnMut(&mut Evidence, Pod, &[(usize, f64)]),
    ) -> Result<(), PrometheusError> {
        let slices = self.queries.slices;
        client.range_in_parts(query, slices, points_per_request(slices), |labels, samples| {
            let samples: Vec<_> = samples.iter().copied().filter(|(_, value)| is_demand(*value)).collect();
            let instance = self.queries.instance(labels);
            if !samples.is_empty()
                && let Some(evidence) = self.evidence(&instance, listed)
            {
                each(evidence, instance.pod, &samples);
            }
            let (series, length) = (self.groups.len(), slices.count);
            match self.detail.series {
                Some(_) => check_size(series, length, query),
                None if series.saturating_mul(length) <= MAX_FLEET_POINTS => Ok(()),
                None => {
                    let limit = Limit::Points { series, length, max_points: MAX_FLEET_POINTS };
                    Err(PrometheusError::TooLarge { limit, query: query.to_owned() })
                }
            }
        })
    }

    /// Reads one statistic of a resource into any series, and hands it to `each` too.
    fn scan_usage(
        &mut self,
        client: &mut Client,
        (resource, statistic): (usize, Statistic),
        listed: Option<&Snapshot>,
        each: impl Fn(&mut Evidence, &[(usize, f64)]),
    ) -> Result<(), PrometheusError> {
        let fold = if statistic == Statistic::Mean { "avg" } else { "max" };
        let query = if resource == CPU { self.queries.cpu(fold) } else { self.queries.memory(fold) };
        // These two are read for every purpose.
        let is_counted = (resource == CPU) == (statistic == Statistic::Mean);
        let (series, slices, mut has_data) = (self.detail.series, self.queries.slices, false);
        self.scan(client, &query, listed, |evidence, pod, samples| {
            let seen = evidence.see(pod, samples[0].0, samples[samples.len() - 1].0);
            seen.counts[resource] += if is_counted { samples.len() } else { 0 };
            if let Some(pods) = series {
                let usage = evidence.series[resource].get_or_insert_with(|| Usage::new(pods, slices));
                samples.iter().for_each(|&(slice, value)| usage.add(statistic, slice, value));
            }
            each(evidence, samples);
            has_data = true;
        })?;
        self.has_data[resource] |= has_data;
        Ok(())
    }

    fn read_cpu(&mut self, client: &mut Client, listed: Option<&Snapshot>) -> Result<(), PrometheusError> {
        let (Detail { series, fleet, cpu_peaks }, slices) = (self.detail, self.queries.slices);
        let ceiling = PLAUSIBLE_FACTOR * self.inventory.node_cores.unwrap_or(MAX_NODE_CORES);
        let check = |evidence: &mut Evidence, samples: &[(usize, f64)]| {
            evidence.impossible.extend(samples.iter().copied().filter(|(_, cores)| *cores > ceiling));
        };
        self.scan_usage(client, (CPU, Statistic::Mean), listed, |evidence, samples| {
            check(evidence, samples);
            if fleet {
                evidence.cpu.add(slices, samples, 1.0, f32::max);
                evidence.total_cpu.add(slices, samples, 1.0, |one, other| one + other);
            }
        })?;
        if series.is_some() || cpu_peaks {
            self.scan_usage(client, (CPU, Statistic::Peak), listed, |evidence, samples| {
                check(evidence, samples);
                if cpu_peaks {
                    evidence.cpu.add(slices, samples, 1.0, f32::max);
                }
            })?;
        }
        if fleet {
            self.scan(client, &self.queries.startup_cpu(), listed, |evidence, _, samples| {
                check(evidence, samples);
                for &(slice, cores) in samples {
                    let peak = evidence.startup.entry(slice).or_default();
                    *peak = peak.max(cores);
                }
            })?;
        }
        self.scan(client, &self.queries.cpu_above_limit(), listed, |evidence, _, samples| {
            evidence.impossible.extend(samples.iter().copied());
        })
    }

    fn read_memory(&mut self, client: &mut Client, listed: Option<&Snapshot>) -> Result<(), PrometheusError> {
        let (Detail { series, fleet, .. }, slices) = (self.detail, self.queries.slices);
        if series.is_some() {
            self.scan_usage(client, (MEMORY, Statistic::Mean), listed, |_, _| ())?;
        }
        self.scan_usage(client, (MEMORY, Statistic::Peak), listed, |evidence, samples| {
            if fleet {
                evidence.memory.add(slices, samples, 1.0 / Unit::MIB.size, f32::max);
            }
        })
    }

    /// A container that never lived to be scraped gets its place here.
    fn read_kills(&mut self, client: &mut Client, listed: Option<&Snapshot>) -> Result<(), PrometheusError> {
        let slices = self.queries.slices;
        for (instance, kills) in kills::read(client, &self.queries, self.history, &self.inventory)? {
            let Some(evidence) = self.evidence(&instance, listed) else { continue };
            for kill in &kills {
                let slice = ((kill.time - slices.first).max(0) / slices.every) as usize;
                evidence.see(instance.pod.clone(), slice, slice);
            }
            evidence.kills.extend(kills);
            evidence.kills.sort_by_key(|kill| kill.time);
        }
        Ok(())
    }

    /// When any container was last seen.
    pub(super) fn last_time(&self) -> i64 {
        let last = self.groups.values().filter_map(Evidence::last_slice).max();
        last.map_or(self.history.span().end, |slice| self.queries.slices.time(slice))
    }

    /// Whether what was last seen in `slice` may still have run at `time`.
    pub(super) fn is_recent(&self, slice: usize, time: i64) -> bool {
        time - self.queries.slices.time(slice) <= MAX_SILENCE
    }

    fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.groups.values().flat_map(|evidence| evidence.pods.keys())
    }

    pub(super) fn clusters(&self) -> Vec<String> {
        self.pods().map(|pod| &pod.cluster).collect::<BTreeSet<_>>().into_iter().cloned().collect()
    }

    /// What is uncertain about the usage, and about whose it is.
    pub(super) fn caveats(&self) -> Vec<Caveat> {
        let mut caveats = Vec::new();
        for (has_data, (resource, metric)) in
            self.has_data.into_iter().zip([("cpu", CPU_METRIC), ("memory", MEMORY_METRIC)])
        {
            caveats.extend((!has_data).then_some(Caveat::MissingResource { resource, metric }));
        }
        caveats.extend(self.groups.iter().filter_map(|(group, evidence)| self.impossible(group, evidence)));
        let was_throttled = |(group, evidence): &(&Group, &Evidence)| {
            let facts =
                evidence.pods.keys().filter_map(|pod| self.inventory.container(pod, &group.container));
            facts.flat_map(|facts| &facts.periods).any(|day| day.throttled > THROTTLED_SHARE * day.all)
        };
        // A fleet's advice says so itself.
        let series = self.groups.iter().filter(|_| self.detail.series.is_some());
        caveats.extend(Caveat::naming(
            Caveat::CpuThrottled,
            series.filter(was_throttled).map(|(group, _)| group.name()),
        ));
        let clusters = self.clusters();
        let is_merged = clusters.len() > 1 && self.detail.series.is_some();
        caveats.extend(is_merged.then_some(Caveat::SeveralClusters(clusters)));
        // An API server says what there is, and then pods' names only choose among that.
        if !self.is_listed {
            let guessed = self.pods().filter(|pod| !self.inventory.owners.is_recorded(pod));
            caveats.extend(Caveat::naming(Caveat::GuessedWorkloads, guessed.map(|pod| pod.name.clone())));
            let has =
                |is_it: &dyn Fn(&Object) -> bool| self.groups.keys().any(|group| is_it(&group.workload));
            let workloads = self.scope.workloads.iter().filter(|name| !has(&|one| one.is_called(name)));
            caveats.extend(Caveat::naming(Caveat::MissingWorkload, workloads.cloned()));
            let namespaces = self.scope.namespaces.iter().filter(|name| !has(&|one| one.namespace == **name));
            caveats.extend(Caveat::naming(Caveat::MissingNamespace, namespaces.cloned()));
        }
        caveats
    }

    fn impossible(&self, group: &Group, evidence: &Evidence) -> Option<Caveat> {
        Some(Caveat::ImpossibleCpu {
            peak: evidence.impossible.values().copied().reduce(f64::max)?,
            first: self.queries.slices.time(*evidence.impossible.keys().next()?),
            slices: evidence.impossible.len(),
            name: match self.scope.namespaces.len() {
                1 => group.name(),
                _ => format!("{}/{}", group.workload.namespace, group.name()),
            },
        })
    }
}
