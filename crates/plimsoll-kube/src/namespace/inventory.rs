//! What kube-state-metrics has said about pods throughout the history, and how they were throttled.

use std::collections::{BTreeMap, HashMap};

use plimsoll_core::fleet::{ContainerRole, Resources};
use plimsoll_core::units::Step;
use plimsoll_io::prometheus::promql::label;
use plimsoll_io::prometheus::{Client, History, PrometheusError};

use super::owners::{OWNER_METRICS, Owners, Pod};
use super::queries::{Instance, Queries};
use crate::snapshot::{Object, set_amount};

/// Times are in Unix seconds.
#[derive(Default, Clone, Copy)]
pub(super) struct PodFacts {
    pub(super) started: Option<i64>,
    pub(super) completed: Option<i64>,
    /// The end of the last day in which it had requests or limits.
    pub(super) last_day: i64,
}

#[derive(Default)]
pub(super) struct ContainerFacts {
    /// The latest.
    pub(super) resources: Resources,
    pub(super) role: ContainerRole,
    pub(super) periods: Vec<Periods>,
    /// Whether it restarted for a reason that is not recorded, which may have been a kill.
    pub(super) has_unexplained_restart: bool,
}

/// One day's CFS periods.
pub(super) struct Periods {
    pub(super) end: i64,
    pub(super) all: f64,
    pub(super) throttled: f64,
    /// The cores that it was limited to, if that is known.
    pub(super) limit: Option<f64>,
}

#[derive(Default)]
pub(super) struct Inventory {
    pub(super) owners: Owners,
    pub(super) pods: HashMap<Pod, PodFacts>,
    pub(super) containers: BTreeMap<Instance, ContainerFacts>,
    pub(super) node_cores: Option<f64>,
}

impl Inventory {
    /// Reads a day at a time, oldest first, so that no query is large and the latest value wins.
    pub(super) fn read(
        client: &mut Client,
        queries: &Queries,
        history: &History,
    ) -> Result<Self, PrometheusError> {
        let (span, mut longest) = (history.span(), Step::DAY.seconds());
        let (mut inventory, mut done) = (Self::default(), span.start);
        while done < span.end {
            // The first window is the short one, so that the last is a whole day.
            let window = (span.end - done - 1) % longest + 1;
            match inventory.add_day(client, queries, done + window, window) {
                Err(PrometheusError::TooLarge { .. }) if longest > Step::HOUR.seconds() => longest /= 2,
                added => done += added.map(|()| window)?,
            }
        }
        Ok(inventory)
    }

    /// It may be repeated after a failure, since it counts nothing until the last answer is in.
    fn add_day(
        &mut self,
        client: &mut Client,
        queries: &Queries,
        end: i64,
        window: i64,
    ) -> Result<(), PrometheusError> {
        let mut ask = |query: String| client.at(&query, end);
        for (kind, metric, owned) in OWNER_METRICS {
            for (labels, _) in ask(queries.owners(metric, owned, window))? {
                self.owners
                    .add(Object::new(queries.namespace(&labels), kind, label(&labels, owned)), &labels);
            }
        }
        // A StatefulSet's new pod has the old one's name, and must not inherit a limit that was removed.
        let mut given: HashMap<Instance, Resources> = HashMap::new();
        for what in ["requests", "limits"] {
            for (labels, amount) in ask(queries.resources(what, Some(window)))? {
                set_amount(
                    given.entry(queries.instance(&labels)).or_default(),
                    what,
                    label(&labels, "resource"),
                    amount,
                );
            }
        }
        for (instance, resources) in given {
            self.pods.entry(instance.pod.clone()).or_default().last_day = end;
            self.containers.entry(instance).or_default().resources = resources;
        }
        for (labels, _) in ask(queries.init_containers(window))? {
            let keeps_running = label(&labels, "restart_policy") == "Always";
            self.containers.entry(queries.instance(&labels)).or_default().role =
                if keeps_running { ContainerRole::NativeSidecar } else { ContainerRole::Init };
        }
        for (labels, time) in ask(queries.pod_times("start", window))? {
            self.pods.entry(queries.pod(&labels)).or_default().started = Some(time as i64);
        }
        for (labels, time) in ask(queries.pod_times("completion", window))? {
            self.pods.entry(queries.pod(&labels)).or_default().completed = Some(time as i64);
        }
        for (labels, _) in ask(queries.unexplained_restarts(window))? {
            self.containers.entry(queries.instance(&labels)).or_default().has_unexplained_restart = true;
        }
        let cores = ask(queries.node_cores(window))?.into_iter().map(|(_, cores)| cores);
        self.node_cores = cores.chain(self.node_cores).reduce(f64::max);
        let throttled: HashMap<_, _> =
            ask(queries.periods("throttled_periods", window))?.into_iter().collect();
        for (labels, all) in
            ask(queries.periods("periods", window))?.into_iter().filter(|(_, all)| *all > 0.0)
        {
            let facts = self.containers.entry(queries.instance(&labels)).or_default();
            let throttled = throttled.get(&labels).map_or(0.0, |count| count.clamp(0.0, all));
            facts.periods.push(Periods { end, all, throttled, limit: facts.resources.cpu_limit });
        }
        Ok(())
    }

    pub(super) fn pod(&self, pod: &Pod) -> PodFacts {
        self.pods.get(pod).copied().unwrap_or_default()
    }

    pub(super) fn container(&self, pod: &Pod, name: &str) -> Option<&ContainerFacts> {
        self.containers.get(&Instance { pod: pod.clone(), container: name.to_owned() })
    }
}
