//! What the cluster says about its pods, apart from their usage.

use std::collections::{BTreeSet, HashMap};

use plimsoll_core::units::Step;
use plimsoll_io::prometheus::promql::{Labels, label};
use plimsoll_io::prometheus::{Client, History, PrometheusError};

use super::owners::{OWNER_METRICS, Object, Owners, guess_workload};
use super::queries::Queries;

/// The share of throttled periods at which kubernetes-mixin's CPUThrottlingHigh alert fires.
const THROTTLED_SHARE: f64 = 0.25;

/// One container of one pod.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Instance {
    pub(super) cluster: String,
    pub(super) pod: String,
    pub(super) container: String,
}

impl Instance {
    pub(super) fn of(labels: &Labels) -> Self {
        let [cluster, pod, container] =
            ["cluster", "pod", "container"].map(|name| label(labels, name).to_owned());
        Self { cluster, pod, container }
    }
}

/// The same container in every pod of a workload.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Group {
    pub(super) workload: Object,
    pub(super) container: String,
}

impl Group {
    /// The name of its series: `deployment/web/app`.
    pub(super) fn name(&self) -> String {
        format!("{}/{}", self.workload.path(), self.container)
    }
}

#[derive(Default)]
pub(super) struct Inventory {
    pub(super) owners: Owners,
    /// Each instance's latest request, by resource.
    requests: HashMap<(Instance, String), f64>,
    pub(super) throttled: BTreeSet<Instance>,
    pub(super) init_containers: BTreeSet<Instance>,
    pub(super) node_cores: Option<f64>,
}

impl Inventory {
    /// Reads a day at a time, oldest first, so that no query is large and the latest value wins.
    pub(super) fn read(
        client: &mut Client,
        queries: &Queries,
        history: &History,
    ) -> Result<Self, PrometheusError> {
        let span = history.span();
        let day = Step::DAY.seconds();
        let mut inventory = Self::default();
        for days_back in (0..Step::DAY.count_in(span.end - span.start)).rev() {
            let end = span.end - day * days_back as i64;
            inventory.add_day(client, queries, end, day.min(end - span.start))?;
        }
        Ok(inventory)
    }

    fn add_day(
        &mut self,
        client: &mut Client,
        queries: &Queries,
        end: i64,
        window: i64,
    ) -> Result<(), PrometheusError> {
        for (kind, metric, owned) in OWNER_METRICS {
            for (labels, _) in client.at(&queries.owners(metric, owned, window), end)? {
                self.owners.add(Object::new(kind, label(&labels, owned)), &labels);
            }
        }
        for (labels, amount) in client.at(&queries.requests(window), end)? {
            self.requests.insert((Instance::of(&labels), label(&labels, "resource").to_owned()), amount);
        }
        let init_containers = client.at(&queries.init_containers(window), end)?;
        self.init_containers.extend(init_containers.iter().map(|(labels, _)| Instance::of(labels)));
        let shares = client.at(&queries.throttled(window), end)?;
        let throttled = shares.iter().filter(|(_, share)| *share > THROTTLED_SHARE);
        self.throttled.extend(throttled.map(|(labels, _)| Instance::of(labels)));
        let cores = client.at(&queries.node_cores(window), end)?.into_iter().map(|(_, cores)| cores);
        self.node_cores = cores.chain(self.node_cores).reduce(f64::max);
        Ok(())
    }

    pub(super) fn group(&self, instance: &Instance) -> Group {
        let known = self.owners.workload(&instance.cluster, &instance.pod);
        Group {
            workload: known.unwrap_or_else(|| guess_workload(&instance.pod)),
            container: instance.container.clone(),
        }
    }

    pub(super) fn request(&self, instance: &Instance, resource: &str) -> Option<f64> {
        self.requests.get(&(instance.clone(), resource.to_owned())).copied()
    }
}
