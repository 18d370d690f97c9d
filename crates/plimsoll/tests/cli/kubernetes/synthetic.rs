//! A synthetic cluster with one workload for each case: its objects, and a week of the series that
//! cAdvisor and kube-state-metrics would give for them.

use std::f64::consts::TAU;

use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use crate::prometheus::real::{Samples, eventually};

/// 2024-03-04 00:00 UTC, where the series start.
pub(crate) const START: i64 = 1_709_510_400;
pub(crate) const DAY: i64 = 86_400;
pub(crate) const END: i64 = START + 7 * DAY;
/// The flags that read the series. They ask for two weeks, which is more than there is.
pub(crate) const HISTORY: &str = "--now 1710115200 --resolution 5m";
/// Within Prometheus's look-back of five minutes.
const SCRAPE: usize = 150;
const MIB: f64 = 1_048_576.0;
const NODES: [&str; 3] = ["node-a", "node-b", "node-c"];
const AMOUNTS: [(&str, &str); 4] =
    [("requests", "cpu"), ("limits", "cpu"), ("requests", "memory"), ("limits", "memory")];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Main,
    Init,
    NativeSidecar,
    /// Only in the series, since no webhook runs here.
    Injected,
}

#[derive(Clone, Copy)]
struct Container {
    name: &'static str,
    role: Role,
    /// In the order of `AMOUNTS`, in cores and MiB. Zero is unset.
    given: [f64; 4],
    /// The mean cores, which swing by a tenth each day, and the MiB.
    uses: (f64, f64),
    /// The cores in its first ten minutes, if they are more.
    startup: f64,
    throttled: f64,
    killed_at: Option<i64>,
    java_options: &'static str,
}

const APP: Container = Container {
    name: "app",
    role: Role::Main,
    given: [1.0, 0.0, 1024.0, 2048.0],
    uses: (0.2, 300.0),
    startup: 0.0,
    throttled: 0.0,
    killed_at: None,
    java_options: "",
};

struct Case {
    namespace: &'static str,
    kind: &'static str,
    name: &'static str,
    replicas: usize,
    containers: Vec<Container>,
    /// When each generation of its pods ran.
    lives: Vec<(i64, i64)>,
}

fn case(namespace: &'static str, kind: &'static str, name: &'static str, containers: &[Container]) -> Case {
    Case { namespace, kind, name, replicas: 1, containers: containers.to_vec(), lives: vec![(START, END)] }
}

fn cases() -> Vec<Case> {
    let shop = |name, containers: &[Container]| case("shop", "Deployment", name, containers);
    let app = |given, uses| Container { given, uses, ..APP };
    let small = app([0.1, 0.0, 128.0, 128.0], (0.02, 70.0));
    let rolled_out = vec![(START, START + 3 * DAY), (START + 3 * DAY, END)];
    let now_and_then = (START + 1200..END).step_by(6 * 3600).map(|start| (start, start + 1800)).collect();
    let kill = Some(END - 2 * DAY);
    vec![
        // Far too large, with a sidecar that its template lacks.
        Case {
            replicas: 3,
            ..shop("web", &[APP, Container { name: "istio-proxy", role: Role::Injected, ..small }])
        },
        // 2.8 cores in all, under an autoscaler that aims for 70%.
        Case { replicas: 4, ..shop("api", &[app([1.0, 0.0, 512.0, 1024.0], (0.7, 300.0))]) },
        // Under KEDA.
        Case { replicas: 2, ..shop("consumer", &[APP]) },
        shop("throttled", &[Container { throttled: 0.6, ..app([0.4, 0.5, 256.0, 512.0], (0.3, 200.0)) }]),
        // It uses more than it asks for, so its request rises towards its limit.
        shop("hungry", &[app([0.1, 0.5, 256.0, 512.0], (0.45, 200.0))]),
        shop("killed", &[Container { killed_at: kill, ..app([0.25, 0.0, 256.0, 256.0], (0.2, 150.0)) }]),
        // Its last end was a kill, long before the series start.
        shop("recovered", &[Container { killed_at: Some(START - 30 * DAY), ..APP }]),
        Case {
            lives: rolled_out.clone(),
            ..shop(
                "jvm",
                &[Container {
                    startup: 1.5,
                    java_options: "-Xms256m -Xmx1536m",
                    ..app([2.0, 0.0, 4096.0, 4096.0], (0.1, 500.0))
                }],
            )
        },
        Case {
            lives: rolled_out,
            ..shop(
                "orders",
                &[
                    APP,
                    Container {
                        name: "migrate",
                        role: Role::Init,
                        ..app([0.5, 0.0, 1024.0, 1024.0], (0.01, 3.0))
                    },
                    Container { name: "logs", role: Role::NativeSidecar, killed_at: kill, ..small },
                ],
            )
        },
        Case {
            lives: vec![(END - 3600, END)],
            ..shop("young", &[app([1.0, 0.0, 1024.0, 1024.0], (0.01, 40.0))])
        },
        shop("idle", &[app([0.1, 0.0, 128.0, 128.0], (0.0005, 3.0))]),
        Case { lives: vec![(START, END - 2 * DAY)], ..shop("deleted", &[APP]) },
        case("shop", "Rollout", "canary", &[APP]),
        case("shop", "Pod", "debug", &[APP]),
        // Guaranteed.
        Case {
            replicas: 2,
            ..case("data", "StatefulSet", "db", &[app([2.0, 2.0, 4096.0, 4096.0], (0.4, 1000.0))])
        },
        Case { replicas: NODES.len(), ..case("data", "DaemonSet", "agent", &[APP]) },
        // Half an hour in every six.
        Case { lives: now_and_then, ..case("data", "CronJob", "backup", &[APP]) },
        case("data", "Job", "import", &[APP]),
        // A LimitRange gives it its amounts, and keeps them above 100m and 128Mi.
        case("limited", "Deployment", "plain", &[app([0.5, 1.0, 512.0, 1024.0], (0.01, 20.0))]),
    ]
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"namespace": namespace, "name": name});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

impl Container {
    fn manifest(&self, states_amounts: bool) -> Value {
        let mut container = json!({"name": self.name, "image": "synthetic.invalid/app", "resources": {}});
        for ((what, resource), amount) in AMOUNTS.into_iter().zip(self.given) {
            let quantity =
                if resource == "cpu" { format!("{}m", amount * 1000.0) } else { format!("{amount}Mi") };
            if amount > 0.0 && states_amounts {
                container["resources"][what][resource] = quantity.into();
            }
        }
        if self.role == Role::NativeSidecar {
            container["restartPolicy"] = "Always".into();
        }
        if !self.java_options.is_empty() {
            container["env"] = json!([{"name": "JAVA_TOOL_OPTIONS", "value": self.java_options}]);
        }
        container
    }
}

impl Case {
    fn manifest(&self) -> Value {
        let list = |roles: &[Role]| -> Vec<Value> {
            let chosen = self.containers.iter().filter(|one| roles.contains(&one.role));
            chosen.map(|one| one.manifest(self.namespace != "limited")).collect()
        };
        let mut pod = json!({"containers": list(&[Role::Main]), "initContainers": list(&[Role::Init, Role::NativeSidecar])});
        let labels = json!({"app": self.name});
        match self.kind {
            "Job" | "CronJob" => pod["restartPolicy"] = "Never".into(),
            "StatefulSet" => {
                let apart = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}});
                pod["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                    json!([apart]);
            }
            _ => {}
        }
        let template = json!({"metadata": {"labels": labels}, "spec": pod});
        let mut set = json!({"selector": {"matchLabels": labels}, "template": template});
        if self.kind != "DaemonSet" {
            set["replicas"] = self.replicas.into();
        }
        if self.kind == "StatefulSet" {
            // Otherwise each pod waits until the one before it is ready.
            set["podManagementPolicy"] = "Parallel".into();
        }
        let job = json!({"template": template});
        let (api_version, spec) = match self.kind {
            "Pod" => ("v1", pod),
            "Job" => ("batch/v1", job),
            "CronJob" => (
                "batch/v1",
                json!({"schedule": "20 */6 * * *", "suspend": true, "jobTemplate": {"spec": job}}),
            ),
            "Rollout" => ("argoproj.io/v1alpha1", set),
            _ => ("apps/v1", set),
        };
        object(api_version, self.kind, self.namespace, self.name, spec)
    }
}

/// The name, the Deployment, the fewest and most replicas, and the target in percent of CPU.
const AUTOSCALERS: [(&str, &str, u32, u32, u32); 2] =
    [("api", "api", 1, 20, 70), ("keda-hpa-consumer", "consumer", 2, 6, 50)];

/// Namespaces, nodes, the definition of a Rollout, and what must be there before any pod is.
pub(crate) fn foundations() -> Vec<Value> {
    let mut objects = Vec::new();
    for (name, team) in [("shop", "sales"), ("data", "platform"), ("limited", "sales")] {
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"team": team}}}));
    }
    for name in NODES {
        let size = json!({"cpu": "16", "memory": "64Gi", "pods": "110"});
        objects.push(json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
            "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]},
        }));
    }
    let anything =
        json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    objects.push(json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "rollouts.argoproj.io"},
        "spec": {
            "group": "argoproj.io", "scope": "Namespaced", "names": {"plural": "rollouts", "kind": "Rollout"},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": anything}],
        },
    }));
    let limits = json!({"limits": [{
        "type": "Container", "min": {"cpu": "100m", "memory": "128Mi"}, "max": {"cpu": "2", "memory": "2Gi"},
        "default": {"cpu": "1", "memory": "1Gi"}, "defaultRequest": {"cpu": "500m", "memory": "512Mi"},
    }]});
    objects.push(object("v1", "LimitRange", "limited", "bounds", limits));
    let hard = json!({"hard": {"requests.cpu": "4", "limits.memory": "8Gi"}});
    objects.push(object("v1", "ResourceQuota", "limited", "budget", hard));
    objects
}

/// The controllers, the bare pod and the autoscalers.
pub(crate) fn workloads() -> Vec<Value> {
    let mut objects: Vec<Value> =
        cases().iter().filter(|case| case.name != "deleted").map(Case::manifest).collect();
    for (name, target, min, max, percent) in AUTOSCALERS {
        let aim = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}});
        let spec = json!({
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": target},
            "minReplicas": min, "maxReplicas": max, "metrics": [{"type": "Resource", "resource": aim}],
        });
        let mut autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "shop", name, spec);
        if name != target {
            autoscaler["metadata"]["labels"] = json!({"scaledobject.keda.sh/name": target});
        }
        objects.push(autoscaler);
    }
    objects
}

/// Creates it all, and waits until the pods run. The Rollout has none, since its controller is not here.
pub(crate) fn install(plane: &ControlPlane) {
    for items in [foundations(), workloads()] {
        plane.apply(&json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
    }
    let has_pods = |case: &Case| !["deleted", "canary", "backup"].contains(&case.name);
    let wanted: usize = cases().into_iter().filter(has_pods).map(|case| case.replicas).sum();
    eventually("every pod has a node", || {
        let pods = plane.get("pods -A");
        let placed =
            pods["items"].as_array().unwrap().iter().filter(|pod| pod["spec"]["nodeName"].is_string());
        (placed.count() >= wanted).then_some(())
    });
    plane.run_pods();
}

struct Writer(Samples);

impl Writer {
    /// What never changes is written only twice a day and at its end, to keep the series small.
    fn state(&mut self, metric: &str, labels: &str, (from, until): (i64, i64), value: f64) {
        let times = (from + 7..until - 60).step_by(DAY as usize / 2).chain([until - 30]);
        self.0.add(&format!("{metric}{{{labels}}}"), times, |_| value);
    }

    fn scraped(&mut self, metric: &str, labels: &str, (from, until): (i64, i64), value: impl Fn(i64) -> f64) {
        self.0.add(&format!("{metric}{{{labels}}}"), (from + 7..until).step_by(SCRAPE), value);
    }

    fn container(&mut self, container: &Container, pod: &str, life: (i64, i64)) {
        let Container { name, role, given, uses: (cores, mib), startup, throttled, killed_at, .. } =
            *container;
        let labels = format!(r#"{pod},container="{name}""#);
        let is_init = matches!(role, Role::Init | Role::NativeSidecar);
        let family = if is_init { "kube_pod_init_container" } else { "kube_pod_container" };
        let policy = if role == Role::NativeSidecar { r#",restart_policy="Always""# } else { "" };
        self.state(&format!("{family}_info"), &format!("{labels}{policy}"), life, 1.0);
        for ((what, resource), amount) in AMOUNTS.into_iter().zip(given).filter(|(_, amount)| *amount > 0.0) {
            let (metric, labels) =
                (format!("{family}_resource_{what}"), format!(r#"{labels},resource="{resource}""#));
            let amount = if resource == "cpu" { amount } else { amount * MIB };
            match killed_at {
                Some(_) => self.scraped(&metric, &labels, life, |_| amount),
                None => self.state(&metric, &labels, life, amount),
            }
        }
        let restarts = format!("{family}_status_restarts_total");
        match killed_at.filter(|time| *time < life.1) {
            Some(killed) => {
                self.scraped(&restarts, &labels, life, |time| f64::from(time >= killed));
                let reason = format!(r#"{labels},reason="OOMKilled""#);
                let since = (killed.max(life.0), life.1);
                self.scraped(&format!("{family}_status_last_terminated_reason"), &reason, since, |_| 1.0);
            }
            None => self.state(&restarts, &labels, life, 0.0),
        }
        let running = if role == Role::Init { (life.0, life.0 + 200) } else { life };
        let (age, turn) = (|time: i64| (time - life.0) as f64, TAU / DAY as f64);
        self.scraped("container_cpu_usage_seconds_total", &labels, running, |time| {
            let burst = (startup - cores).max(0.0) * age(time).min(600.0);
            cores * (age(time) + 0.1 * (1.0 - (turn * age(time)).cos()) / turn) + burst
        });
        self.scraped("container_memory_working_set_bytes", &labels, running, |_| mib * MIB);
        if given[1] > 0.0 {
            self.scraped("container_cpu_cfs_periods_total", &labels, running, |time| 10.0 * age(time));
            self.scraped("container_cpu_cfs_throttled_periods_total", &labels, running, |time| {
                10.0 * throttled * age(time)
            });
        }
    }

    fn case(&mut self, case: &Case) {
        let Case { namespace, kind, name, replicas, .. } = *case;
        let within = format!(r#"namespace="{namespace}""#);
        let owner = |kind: &str, name: &str| format!(r#"owner_kind="{kind}",owner_name="{name}""#);
        let whole = (case.lives[0].0, if name == "deleted" { case.lives[0].1 } else { END });
        let listing = match kind {
            "Deployment" => Some(("kube_deployment_spec_replicas", "deployment")),
            "StatefulSet" => Some(("kube_statefulset_replicas", "statefulset")),
            "DaemonSet" => Some(("kube_daemonset_status_desired_number_scheduled", "daemonset")),
            "CronJob" => Some(("kube_cronjob_info", "cronjob")),
            "Job" => Some(("kube_job_info", "job_name")),
            _ => None,
        };
        if let Some((metric, label)) = listing {
            self.state(metric, &format!(r#"{within},{label}="{name}""#), whole, replicas as f64);
        }
        for (generation, &life) in case.lives.iter().enumerate() {
            let (parent_kind, parent) = match kind {
                "Deployment" | "Rollout" => ("ReplicaSet", format!("{name}-7d9c5b6f{}", generation + 4)),
                "CronJob" => ("Job", format!("{name}-{}", life.0 / 60)),
                _ => (kind, name.to_owned()),
            };
            if parent_kind != kind {
                let (metric, label) = if kind == "CronJob" {
                    ("kube_job_owner", "job_name")
                } else {
                    ("kube_replicaset_owner", "replicaset")
                };
                self.state(
                    metric,
                    &format!(r#"{within},{label}="{parent}",{}"#, owner(kind, name)),
                    life,
                    1.0,
                );
            }
            for replica in 0..replicas {
                let (pod, owned) = match kind {
                    "Pod" => (name.to_owned(), owner("<none>", "<none>")),
                    "StatefulSet" => (format!("{name}-{replica}"), owner(kind, name)),
                    _ => (format!("{parent}-x2x9{}", replica + 4), owner(parent_kind, &parent)),
                };
                let pod = format!(r#"{within},pod="{pod}""#);
                self.state("kube_pod_owner", &format!("{pod},{owned}"), life, 1.0);
                self.state(
                    "kube_pod_info",
                    &format!(r#"{pod},node="{}""#, NODES[replica % NODES.len()]),
                    life,
                    1.0,
                );
                let started = if name == "recovered" { START - 60 * DAY } else { life.0 };
                self.state("kube_pod_start_time", &pod, life, started as f64);
                if kind == "CronJob" {
                    self.state("kube_pod_completion_time", &pod, (life.1, life.1 + 120), life.1 as f64);
                }
                case.containers.iter().for_each(|container| self.container(container, &pod, life));
            }
        }
    }
}

/// The series. Their pods have other names than those that a control plane makes, as if just replaced.
pub(crate) fn samples() -> Samples {
    let (mut out, week) = (Writer(Samples::default()), (START, END));
    cases().iter().for_each(|case| out.case(case));
    for node in NODES {
        for (resource, amount) in [("cpu", 16.0), ("memory", 65_536.0 * MIB), ("pods", 110.0)] {
            for metric in ["kube_node_status_capacity", "kube_node_status_allocatable"] {
                out.state(metric, &format!(r#"node="{node}",resource="{resource}""#), week, amount);
            }
        }
    }
    for (name, target, min, max, percent) in AUTOSCALERS {
        let info = format!(r#",scaletargetref_kind="Deployment",scaletargetref_name="{target}""#);
        let aim = r#",metric_name="cpu",metric_target_type="utilization""#;
        for (metric, labels, value) in [
            ("info", &*info, 1),
            ("spec_min_replicas", "", min),
            ("spec_max_replicas", "", max),
            ("spec_target_metric", aim, percent),
        ] {
            let labels = format!(r#"namespace="shop",horizontalpodautoscaler="{name}"{labels}"#);
            out.state(&format!("kube_horizontalpodautoscaler_{metric}"), &labels, week, value.into());
        }
    }
    for (constraint, cores, mib) in
        [("min", 0.1, 128.0), ("max", 2.0, 2048.0), ("default", 1.0, 1024.0), ("defaultRequest", 0.5, 512.0)]
    {
        for (resource, amount) in [("cpu", cores), ("memory", mib * MIB)] {
            let labels = format!(
                r#"namespace="limited",limitrange="bounds",type="Container",resource="{resource}",constraint="{constraint}""#
            );
            out.state("kube_limitrange", &labels, week, amount);
        }
    }
    for (resource, amount) in [("requests.cpu", 4.0), ("limits.memory", 8192.0 * MIB)] {
        let labels =
            format!(r#"namespace="limited",resourcequota="budget",type="hard",resource="{resource}""#);
        out.state("kube_resourcequota", &labels, week, amount);
    }
    out.0
}
