//! The PromQL for a namespace, on the series of cAdvisor and kube-state-metrics.
//!
//! Every query takes the maximum per container before anything is added up. A restarted container's
//! old series lingers beside its new one, and a pair of Prometheus replicas reports everything twice.
//! Pods are joined to their owners after reading, since a join in PromQL fails on any duplicate.

use plimsoll_io::prometheus::promql::{equals, starts_with};
use plimsoll_io::prometheus::{Grid, History, slice_of};

use super::Namespace;

pub(super) const CPU_METRIC: &str = "container_cpu_usage_seconds_total";
/// What the kubelet evicts on: usage less the file cache that can be dropped.
pub(super) const MEMORY_METRIC: &str = "container_memory_working_set_bytes";
/// The labels that identify one container of one pod.
const CONTAINER: &str = "cluster,pod,container";
/// Pods are combined slice by slice, so a sum counts a pod for at most this long after it has gone.
const SLICE_SECONDS: i64 = 300;
/// Kubernetes cuts a long workload name short in its pods' names, but never to less than this.
const MIN_PREFIX_CHARS: usize = 40;
/// Scrape jitter and CPU bursts can show more than a limit allows, but not this many times more.
pub(super) const PLAUSIBLE_FACTOR: f64 = 2.0;

pub(super) struct Queries {
    /// The user's own matchers.
    extra: Vec<String>,
    /// Matchers for the namespace's objects.
    namespace: String,
    /// Matchers for the wanted pods.
    pods: String,
    /// The ends of the slices.
    pub(super) slices: Grid,
    resolution: i64,
}

impl Queries {
    pub(super) fn new(namespace: &Namespace, history: &History) -> Self {
        let extra: Vec<String> = namespace.labels.iter().map(|(name, value)| equals(name, value)).collect();
        let mut matchers = [vec![equals("namespace", &namespace.name)], extra.clone()].concat();
        let objects = matchers.join(",");
        if !namespace.workloads.is_empty() {
            let name = |wanted: &String| {
                wanted.rsplit('/').next().unwrap_or_default().chars().take(MIN_PREFIX_CHARS).collect()
            };
            matchers.push(starts_with("pod", namespace.workloads.iter().map(name)));
        }
        let resolution = history.resolution.seconds();
        let slices = history.grid(SLICE_SECONDS.max(resolution));
        Self { extra, namespace: objects, pods: matchers.join(","), slices, resolution }
    }

    /// An empty container is the total of its pod, and `POD` is the pause container.
    fn select(&self, metric: &str) -> String {
        format!(r#"{metric}{{{},container!="",container!="POD"}}"#, self.pods)
    }

    fn limits(&self, resource: &str) -> String {
        format!(r#"kube_pod_container_resource_limits{{{},resource="{resource}"}}"#, self.pods)
    }

    /// The window over which a slice's samples are taken.
    fn window(&self) -> i64 {
        self.slices.every.max(self.resolution)
    }

    /// Cores in each slice; `fold` is `avg` or `max`.
    pub(super) fn cpu(&self, fold: &str) -> String {
        // A rate needs two scrapes in its range.
        let cores =
            format!("max by ({CONTAINER}) (rate({}[{}s]))", self.select(CPU_METRIC), 2 * self.resolution);
        // Prometheus 2 includes a range's start and Prometheus 3 does not. A second less suits both.
        let (range, every) = ((self.slices.every - 1).max(1), slice_of(self.slices.every, self.resolution));
        format!("{fold}_over_time(({cores})[{range}s:{every}s])")
    }

    /// Bytes in each slice; `fold` is `avg` or `max`.
    pub(super) fn memory(&self, fold: &str) -> String {
        format!("max by ({CONTAINER}) ({fold}_over_time({}[{}s]))", self.select(MEMORY_METRIC), self.window())
    }

    /// CPU peaks of over a core that are far above a limit which the kernel enforces.
    pub(super) fn cpu_above_limit(&self) -> String {
        let window = self.window() + self.resolution;
        let limit = format!("max by ({CONTAINER}) (max_over_time({}[{window}s]))", self.limits("cpu"));
        let periods = format!("rate({}[{window}s]) > 0", self.select("container_cpu_cfs_periods_total"));
        format!("({} > {PLAUSIBLE_FACTOR} * {limit} > 1) and on ({CONTAINER}) {periods}", self.cpu("max"))
    }

    /// The cores of the largest node.
    pub(super) fn node_cores(&self, window: i64) -> String {
        let cpu = [vec![equals("resource", "cpu")], self.extra.clone()].concat().join(",");
        let machines = format!("max_over_time(machine_cpu_cores{{{}}}[{window}s])", self.extra.join(","));
        format!("max({machines} or max_over_time(kube_node_status_capacity{{{cpu}}}[{window}s]))")
    }

    /// The share of CPU periods in which each container was throttled.
    pub(super) fn throttled(&self, window: i64) -> String {
        let periods = |metric| format!("sum by ({CONTAINER}) (increase({}[{window}s]))", self.select(metric));
        let throttled = periods("container_cpu_cfs_throttled_periods_total");
        format!("{throttled} / {}", periods("container_cpu_cfs_periods_total"))
    }

    pub(super) fn requests(&self, window: i64) -> String {
        let requests = self.select("kube_pod_container_resource_requests");
        format!("max by ({CONTAINER},resource) (last_over_time({requests}[{window}s]))")
    }

    pub(super) fn init_containers(&self, window: i64) -> String {
        let info = self.select("kube_pod_init_container_info");
        format!("max by ({CONTAINER}) (max_over_time({info}[{window}s]))")
    }

    /// The owners in `metric`, whose label `owned` names what they own.
    pub(super) fn owners(&self, metric: &str, owned: &str, window: i64) -> String {
        let matchers = if owned == "pod" { &self.pods } else { &self.namespace };
        let series = format!(r#"{metric}{{{matchers},owner_is_controller!="false"}}"#);
        format!("max by (cluster,{owned},owner_kind,owner_name) (max_over_time({series}[{window}s]))")
    }

    /// For a container whose latest end was an OOM kill: how often it has ended. This needs no usage sample.
    pub(super) fn ends_by_oom(&self) -> String {
        let by = format!("{CONTAINER},uid");
        let restarts = format!("max by ({by}) ({})", self.select("kube_pod_container_status_restarts_total"));
        let reason = |state| {
            format!(r#"kube_pod_container_status_{state}_reason{{{},reason="OOMKilled"}} > 0"#, self.pods)
        };
        let (ended, restarted) = (reason("terminated"), reason("last_terminated"));
        format!("({restarts} + 1 and on ({by}) {ended}) or ({restarts} and on ({by}) {restarted})")
    }

    /// The kernel's count of OOM kills, which includes those that took only a child process.
    pub(super) fn oom_events(&self) -> String {
        format!("max by ({CONTAINER}) ({}) > 0", self.select("container_oom_events_total"))
    }

    /// The memory limits of the containers in `killed`.
    pub(super) fn limits_of(&self, killed: &str) -> String {
        format!("max by ({CONTAINER}) ({}) and on ({CONTAINER}) ({killed})", self.limits("memory"))
    }
}
