//! Reading a namespace's usage, and putting it together with its owners, requests and kills.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_core::Warning;
use plimsoll_core::series::{Container, OomKill, Series};
use plimsoll_core::units::Unit;
use plimsoll_io::prometheus::{Client, History, PrometheusError, check_size, is_demand, no_data};

use super::caveat::Caveat;
use super::inventory::{Group, Instance, Inventory};
use super::queries::{CPU_METRIC, MEMORY_METRIC, PLAUSIBLE_FACTOR, Queries};
use super::usage::{Statistic, Usage};
use super::{Namespace, Pods, kills};

/// The cores of a node when Prometheus knows of none: more than any rented machine has.
const MAX_NODE_CORES: f64 = 2048.0;

type Usages = BTreeMap<Group, Usage>;

#[derive(Debug, thiserror::Error)]
#[error("namespace {} has no workload {}; leave out ‹workload› to see them all", .0.name, .0.workloads.join(" or "))]
struct NoSuchWorkload(Namespace);

pub(super) struct Reader<'a> {
    pub(super) namespace: &'a Namespace,
    pub(super) history: &'a History,
    pub(super) queries: Queries,
    pub(super) inventory: Inventory,
}

impl Reader<'_> {
    pub(super) fn read(
        &self,
        client: &mut Client,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Series>, PrometheusError> {
        let cpu = self.read_cpu(client)?;
        let mut memory = self.read_usage(client, Queries::memory, f64::INFINITY)?;
        let kills = match self.namespace.pods {
            Pods::Busiest => self.read_kills(client, &mut memory)?,
            // A kill shows what one pod needs, which says nothing about a sum.
            Pods::Sum => BTreeMap::new(),
        };
        if cpu.is_empty() && memory.is_empty() {
            let cause =
                (!self.namespace.workloads.is_empty()).then(|| NoSuchWorkload(self.namespace.clone()).into());
            return Err(no_data(client, self.history, &self.queries.memory("max"), cause));
        }
        let mut series = Vec::new();
        if self.namespace.pods == Pods::Sum {
            series.extend(self.total(&cpu, "cpu"));
            series.extend(self.total(&memory, "memory"));
        }
        let groups: BTreeSet<&Group> = cpu.keys().chain(memory.keys()).collect();
        for &group in &groups {
            let kills = kills.get(group).map_or(&[][..], Vec::as_slice);
            series.extend(cpu.get(group).and_then(|usage| self.part(group, usage, "cpu", &[])));
            series.extend(memory.get(group).and_then(|usage| self.part(group, usage, "memory", kills)));
        }
        let mut caveats = Vec::new();
        for (usages, resource, metric) in [(&cpu, "cpu", CPU_METRIC), (&memory, "memory", MEMORY_METRIC)] {
            caveats.extend(usages.is_empty().then_some(Caveat::MissingResource { resource, metric }));
        }
        caveats.extend(cpu.iter().filter_map(|(group, usage)| self.impossible(group, usage)));
        let instances = cpu.values().chain(memory.values()).flat_map(|usage| usage.last_seen.keys());
        caveats.extend(self.pod_caveats(&groups, &instances.collect()));
        warnings.extend(caveats.into_iter().map(Warning::from));
        Ok(series)
    }

    fn wanted_group(&self, instance: &Instance) -> Option<Group> {
        let (group, wanted) = (self.inventory.group(instance), &self.namespace.workloads);
        (wanted.is_empty() || wanted.iter().any(|name| group.workload.is_called(name))).then_some(group)
    }

    fn usage_of<'u>(&self, usages: &'u mut Usages, group: Group) -> &'u mut Usage {
        usages.entry(group).or_insert_with(|| Usage::new(self.namespace.pods, self.queries.slices))
    }

    /// Reads means and peaks. Readings above `ceiling` are marked as impossible.
    fn read_usage(
        &self,
        client: &mut Client,
        query: fn(&Queries, &str) -> String,
        ceiling: f64,
    ) -> Result<Usages, PrometheusError> {
        let slices = self.queries.slices;
        let mut usages = Usages::new();
        for (statistic, fold) in [(Statistic::Mean, "avg"), (Statistic::Peak, "max")] {
            let query = query(&self.queries, fold);
            client.range(&query, slices, |labels, samples| {
                let instance = Instance::of(labels);
                let (Some(group), Some(&(last, _))) = (self.wanted_group(&instance), samples.last()) else {
                    return Ok(());
                };
                let usage = self.usage_of(&mut usages, group);
                usage.last_seen.insert(instance, last);
                for &(slice, value) in samples.iter().filter(|(_, value)| is_demand(*value)) {
                    usage.add(statistic, slice, value);
                    usage.impossible.extend((value > ceiling).then_some((slice, value)));
                }
                check_size(usages.len(), slices.count, &query)
            })?;
        }
        Ok(usages)
    }

    fn read_cpu(&self, client: &mut Client) -> Result<Usages, PrometheusError> {
        let ceiling = PLAUSIBLE_FACTOR * self.inventory.node_cores.unwrap_or(MAX_NODE_CORES);
        let mut usages = self.read_usage(client, Queries::cpu, ceiling)?;
        client.range(&self.queries.cpu_above_limit(), self.queries.slices, |labels, samples| {
            if let Some(usage) = usages.get_mut(&self.inventory.group(&Instance::of(labels))) {
                usage.impossible.extend(samples.iter().copied());
            }
            Ok(())
        })?;
        Ok(usages)
    }

    /// Reads the kills of each group, and gives a container that never lived to be scraped its place in `memory`.
    fn read_kills(
        &self,
        client: &mut Client,
        memory: &mut Usages,
    ) -> Result<BTreeMap<Group, Vec<OomKill>>, PrometheusError> {
        let mut by_group: BTreeMap<Group, Vec<OomKill>> = BTreeMap::new();
        for (instance, kills) in kills::read(client, &self.queries, self.history)? {
            if let Some(group) = self.wanted_group(&instance) {
                self.usage_of(memory, group.clone()).last_seen.entry(instance).or_default();
                by_group.entry(group).or_default().extend(kills);
            }
        }
        by_group.values_mut().for_each(|kills| kills.sort_by_key(|kill| kill.time));
        Ok(by_group)
    }

    fn total(&self, usages: &Usages, resource: &str) -> Option<Series> {
        let mut total = Usage::new(Pods::Sum, self.queries.slices);
        usages.values().for_each(|usage| total.include(usage));
        self.series("total", &total, resource, &[])
    }

    fn part(&self, group: &Group, usage: &Usage, resource: &str, kills: &[OomKill]) -> Option<Series> {
        let mut series = self.series(&group.name(), usage, resource, kills)?;
        series.container = (self.namespace.pods == Pods::Busiest).then(|| Container {
            namespace: self.namespace.name.clone(),
            kind: group.workload.kind.clone(),
            workload: group.workload.name.clone(),
            name: group.container.clone(),
            init: usage.latest_instances().any(|instance| self.inventory.init_containers.contains(instance)),
        });
        Some(series)
    }

    fn series(&self, name: &str, usage: &Usage, resource: &str, kills: &[OomKill]) -> Option<Series> {
        let steps = usage.steps(self.queries.slices, self.history);
        let first =
            steps.first_observed().or_else(|| Some(self.history.step_ending_by(kills.first()?.time)))?;
        let mut series = steps.series(name, resource, first, self.history);
        series.unit = Some(if resource == "cpu" { Unit::CORES } else { Unit::BYTES });
        let requests =
            usage.latest_instances().filter_map(|instance| self.inventory.request(instance, resource));
        series.capacity = requests.reduce(|one, other| self.namespace.pods.combine(one, other));
        series.oom_kills = kills.to_vec();
        Some(series)
    }

    fn impossible(&self, group: &Group, usage: &Usage) -> Option<Caveat> {
        Some(Caveat::ImpossibleCpu {
            name: group.name(),
            peak: usage.impossible.values().copied().reduce(f64::max)?,
            first: self.queries.slices.time(*usage.impossible.keys().next()?),
            slices: usage.impossible.len(),
        })
    }

    /// What is uncertain about which pods were read, and which were throttled.
    fn pod_caveats(&self, groups: &BTreeSet<&Group>, instances: &BTreeSet<&Instance>) -> Vec<Caveat> {
        let distinct = |name: &dyn Fn(&Instance) -> Option<String>| -> Vec<String> {
            instances
                .iter()
                .filter_map(|instance| name(instance))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect()
        };
        let inventory = &self.inventory;
        let throttled =
            distinct(&|instance| inventory.throttled.get(instance).map(|_| inventory.group(instance).name()));
        let guessed = distinct(&|Instance { cluster, pod, .. }| {
            inventory.owners.workload(cluster, pod).is_none().then(|| pod.clone())
        });
        let clusters = distinct(&|instance| Some(instance.cluster.clone()));
        let mut absent = self.namespace.workloads.clone();
        absent.retain(|wanted| !groups.iter().any(|group| group.workload.is_called(wanted)));
        [
            (!throttled.is_empty()).then_some(Caveat::CpuThrottled(throttled)),
            (!guessed.is_empty()).then_some(Caveat::GuessedWorkloads(guessed)),
            (clusters.len() > 1).then_some(Caveat::SeveralClusters(clusters)),
            (!absent.is_empty()).then_some(Caveat::MissingWorkload(absent)),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}
