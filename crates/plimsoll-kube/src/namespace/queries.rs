//! The PromQL for some namespaces, on the series of cAdvisor and kube-state-metrics.
//!
//! Every query takes the maximum per container before anything is added up. A restarted container's
//! old series lingers beside its new one, and a pair of Prometheus replicas reports everything twice.
//! Pods are joined to their owners after reading, since a join in PromQL fails on any duplicate.

use plimsoll_core::units::Step;
use plimsoll_io::prometheus::promql::{Labels, equals, label, one_of, starts_with};
use plimsoll_io::prometheus::{Grid, History, slice_of};

use super::Scope;
use super::owners::Pod;

pub(super) const CPU_METRIC: &str = "container_cpu_usage_seconds_total";
/// What the kubelet evicts on: usage less the file cache that can be dropped.
pub(crate) const MEMORY_METRIC: &str = "container_memory_working_set_bytes";
pub(super) const RESTARTS_METRIC: &str = "kube_pod_container_status_restarts_total";
pub(super) const OOM_EVENTS_METRIC: &str = "container_oom_events_total";
/// kube-state-metrics reports init containers, and so native sidecars, apart from the others.
const FAMILIES: [&str; 2] = ["kube_pod_container", "kube_pod_init_container"];
/// Kubernetes cuts a long workload name short in its pods' names, but never to less than this.
const MIN_PREFIX_CHARS: usize = 40;
/// Scrape jitter and CPU bursts can show more than a limit allows, but not this many times more.
pub(super) const PLAUSIBLE_FACTOR: f64 = 2.0;
/// A container counts as starting for this long. A JVM compiles for some minutes.
const STARTUP_SECONDS: i64 = 600;
/// One request covers this long, so that 10,000 containers at steps of five minutes fit in one answer.
const PART_SECONDS: i64 = Step::DAY.seconds() / 2;

/// How many times of `grid` one request covers.
pub(super) fn points_per_request(grid: Grid) -> usize {
    (PART_SECONDS / grid.every) as usize
}

/// One container of one pod.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Instance {
    pub(super) pod: Pod,
    pub(super) container: String,
}

pub(super) struct Queries {
    /// The user's own matchers.
    extra: Vec<String>,
    /// Matchers for the namespaces' objects.
    objects: String,
    /// Matchers for the wanted pods.
    pods: String,
    /// The only namespace, which the answers then need not repeat.
    namespace: Option<String>,
    /// The labels that identify a namespace.
    place: &'static str,
    /// The labels that identify one container of one pod.
    instance: String,
    /// The ends of the slices.
    pub(super) slices: Grid,
    resolution: i64,
}

impl Queries {
    /// Pods are combined in slices of at most `slice` seconds.
    pub(super) fn new(scope: &Scope, history: &History, slice: i64) -> Self {
        let extra: Vec<String> = scope.labels.iter().map(|(name, value)| equals(name, value)).collect();
        let (within, namespace) = match &scope.namespaces[..] {
            [] => (r#"namespace!="""#.to_owned(), None),
            [only] => (equals("namespace", only), Some(only.clone())),
            several => (one_of("namespace", several), None),
        };
        let mut matchers = [vec![within], extra.clone()].concat();
        let objects = matchers.join(",");
        if !scope.workloads.is_empty() {
            let name = |wanted: &String| {
                wanted.rsplit('/').next().unwrap_or_default().chars().take(MIN_PREFIX_CHARS).collect()
            };
            matchers.push(starts_with("pod", scope.workloads.iter().map(name)));
        }
        let place = if namespace.is_some() { "cluster" } else { "cluster,namespace" };
        let (instance, resolution) = (format!("{place},pod,container"), history.resolution.seconds());
        let slices = history.grid(slice.max(resolution));
        Self { extra, objects, pods: matchers.join(","), namespace, place, instance, slices, resolution }
    }

    /// The namespace of an answer's series.
    pub(super) fn namespace<'a>(&'a self, labels: &'a Labels) -> &'a str {
        self.namespace.as_deref().unwrap_or_else(|| label(labels, "namespace"))
    }

    pub(super) fn pod(&self, labels: &Labels) -> Pod {
        let [cluster, name] = ["cluster", "pod"].map(|name| label(labels, name).to_owned());
        Pod { cluster, namespace: self.namespace(labels).to_owned(), name }
    }

    pub(super) fn instance(&self, labels: &Labels) -> Instance {
        Instance { pod: self.pod(labels), container: label(labels, "container").to_owned() }
    }

    /// An empty container is the total of its pod, and `POD` is the pause container.
    fn select(&self, metric: &str) -> String {
        format!(r#"{metric}{{{},container!="",container!="POD"}}"#, self.pods)
    }

    /// What `each` makes of the start of a metric's name, for init containers and the others together.
    fn both(each: impl Fn(&str) -> String) -> String {
        format!("({})", FAMILIES.map(each).join(" or "))
    }

    fn limits(&self, family: &str, resource: &str) -> String {
        format!(r#"{family}_resource_limits{{{},resource="{resource}"}}"#, self.pods)
    }

    /// The window over which a slice's samples are taken.
    fn window(&self) -> i64 {
        self.slices.every.max(self.resolution)
    }

    /// A rate needs two scrapes in its range.
    fn cores(&self) -> String {
        format!("rate({}[{}s])", self.select(CPU_METRIC), 2 * self.resolution)
    }

    fn over_slice(&self, fold: &str, cores: &str) -> String {
        // Prometheus 2 includes a range's start and Prometheus 3 does not. A second less suits both.
        let (range, every) = ((self.slices.every - 1).max(1), slice_of(self.slices.every, self.resolution));
        format!("{fold}_over_time((max by ({}) ({cores}))[{range}s:{every}s])", self.instance)
    }

    /// Cores in each slice; `fold` is `avg` or `max`.
    pub(super) fn cpu(&self, fold: &str) -> String {
        self.over_slice(fold, &self.cores())
    }

    /// The peak cores of containers that have just started. A restart begins a new series too.
    pub(super) fn startup_cpu(&self) -> String {
        let earlier = STARTUP_SECONDS.max(2 * self.resolution);
        self.over_slice(
            "max",
            &format!("{} unless {} offset {earlier}s", self.cores(), self.select(CPU_METRIC)),
        )
    }

    /// Bytes in each slice; `fold` is `avg` or `max`.
    pub(super) fn memory(&self, fold: &str) -> String {
        format!(
            "max by ({}) ({fold}_over_time({}[{}s]))",
            self.instance,
            self.select(MEMORY_METRIC),
            self.window()
        )
    }

    /// CPU peaks of over a core that are far above a limit which the kernel enforces.
    pub(super) fn cpu_above_limit(&self) -> String {
        let (by, window) = (&self.instance, self.window() + self.resolution);
        let limit = format!("max by ({by}) (max_over_time({}[{window}s]))", self.limits(FAMILIES[0], "cpu"));
        let periods = format!("rate({}[{window}s]) > 0", self.select("container_cpu_cfs_periods_total"));
        format!("({} > {PLAUSIBLE_FACTOR} * {limit} > 1) and on ({by}) {periods}", self.cpu("max"))
    }

    /// The cores of the largest node.
    pub(super) fn node_cores(&self, window: i64) -> String {
        let cpu = [vec![equals("resource", "cpu")], self.extra.clone()].concat().join(",");
        let machines = format!("max_over_time(machine_cpu_cores{{{}}}[{window}s])", self.extra.join(","));
        format!("max({machines} or max_over_time(kube_node_status_capacity{{{cpu}}}[{window}s]))")
    }

    /// Each container's CPU `periods`, or `throttled_periods`.
    pub(super) fn periods(&self, which: &str, window: i64) -> String {
        let periods = self.select(&format!("container_cpu_cfs_{which}_total"));
        format!("sum by ({}) (increase({periods}[{window}s]))", self.instance)
    }

    /// Each container's `requests` or `limits`: the last within `window`, or else those of the moment.
    pub(super) fn resources(&self, what: &str, window: Option<i64>) -> String {
        let amounts = Self::both(|family| {
            let amounts = self.select(&format!("{family}_resource_{what}"));
            window.map_or_else(|| amounts.clone(), |window| format!("last_over_time({amounts}[{window}s])"))
        });
        format!("max by ({},resource) {amounts}", self.instance)
    }

    pub(super) fn init_containers(&self, window: i64) -> String {
        let info = self.select("kube_pod_init_container_info");
        format!("max by ({},restart_policy) (max_over_time({info}[{window}s]))", self.instance)
    }

    /// When each pod had its `start` or `completion`.
    pub(super) fn pod_times(&self, event: &str, window: i64) -> String {
        format!(
            "max by ({},pod) (max_over_time(kube_pod_{event}_time{{{}}}[{window}s]))",
            self.place, self.pods
        )
    }

    /// The owners in `metric`, whose label `owned` names what they own.
    pub(super) fn owners(&self, metric: &str, owned: &str, window: i64) -> String {
        let matchers = if owned == "pod" { &self.pods } else { &self.objects };
        let series = format!(r#"{metric}{{{matchers},owner_is_controller!="false"}}"#);
        format!("max by ({},{owned},owner_kind,owner_name) (max_over_time({series}[{window}s]))", self.place)
    }

    /// The containers that restarted, and for whose end no reason is recorded.
    pub(super) fn unexplained_restarts(&self, window: i64) -> String {
        let (by, reasons) = (&self.instance, self.select("kube_pod_container_status_last_terminated_reason"));
        let restarts = format!("max by ({by}) (increase({}[{window}s])) > 0", self.select(RESTARTS_METRIC));
        format!("{restarts} unless on ({by}) max_over_time({reasons}[{window}s])")
    }

    /// For a container whose latest end was an OOM kill: how often it has ended. This needs no usage sample.
    pub(super) fn ends_by_oom(&self) -> String {
        let by = format!("{},uid", self.instance);
        let restarts = Self::both(|family| self.select(&format!("{family}_status_restarts_total")));
        let restarts = format!("max by ({by}) {restarts}");
        let reason = |state: &str| {
            Self::both(|family| {
                format!(r#"{family}_status_{state}_reason{{{},reason="OOMKilled"}} > 0"#, self.pods)
            })
        };
        let (ended, restarted) = (reason("terminated"), reason("last_terminated"));
        format!("({restarts} + 1 and on ({by}) {ended}) or ({restarts} and on ({by}) {restarted})")
    }

    /// The kernel's count of OOM kills, which includes those that took only a child process.
    pub(super) fn oom_events(&self) -> String {
        format!("max by ({}) ({}) > 0", self.instance, self.select(OOM_EVENTS_METRIC))
    }

    /// The memory limits of the containers in `killed`.
    pub(super) fn limits_of(&self, killed: &str) -> String {
        let (by, limits) = (&self.instance, Self::both(|family| self.limits(family, "memory")));
        format!("max by ({by}) {limits} and on ({by}) ({killed})")
    }

    /// A number if `metric` has data in any namespace: within `window`, or else at the moment.
    pub(super) fn any(&self, metric: &str, window: Option<i64>) -> String {
        let series = format!("{metric}{{{}}}", self.extra.join(","));
        match window {
            Some(window) => format!("count(count_over_time({series}[{window}s]))"),
            None => format!("count({series})"),
        }
    }

    /// The namespaces' objects in `metric` at the moment, told apart `by` some labels.
    pub(super) fn objects(&self, metric: &str, by: &str) -> String {
        let matchers = if metric.starts_with("kube_pod_") { &self.pods } else { &self.objects };
        format!("max by ({},{by}) ({metric}{{{matchers}}})", self.place)
    }

    /// The nodes in `metric` at the moment, told apart `by` further labels.
    pub(super) fn nodes(&self, metric: &str, by: &[&str]) -> String {
        format!("max by ({}) ({metric}{{{}}})", [&["node"], by].concat().join(","), self.extra.join(","))
    }
}
