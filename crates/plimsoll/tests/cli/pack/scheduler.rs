//! A synthetic cluster is packed, shrunk as advised, and filled again by the real Kubernetes scheduler.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::kubernetes::control_plane::ControlPlane;
use crate::kubernetes::synthetic::{END, HISTORY};
use crate::prometheus::real::{Prometheus, Samples, eventually};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
/// The name, replicas, millicores and MiB of each Deployment, smallest first.
const APPS: [(&str, usize, u32, u32); 8] = [
    ("edge", 9, 200, 256),
    ("cache", 3, 300, 3000),
    ("worker", 14, 450, 700),
    ("train", 2, 500, 1024),
    ("web", 12, 700, 1500),
    ("api", 6, 1100, 1024),
    ("search", 3, 1500, 5000),
    ("batch", 2, 2000, 2048),
];

fn list(items: impl IntoIterator<Item = Value>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(items)}).to_string()
}

fn node(name: &str, zone: &str, has_gpus: bool) -> Value {
    let size = json!({"cpu": "4", "memory": "16Gi", "pods": "110", "nvidia.com/gpu": if has_gpus { "2" } else { "0" }});
    let taints = if has_gpus { json!([{"key": "gpu", "effect": "NoSchedule"}]) } else { json!([]) };
    let labels = json!({HOST: name, ZONE: zone, "pool": if has_gpus { "gpu" } else { "general" }});
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"taints": taints},
        "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

fn controller(kind: &str, (name, replicas, millicores, mib): (&str, usize, u32, u32)) -> Value {
    let selector = json!({"matchLabels": {"app": name}});
    let resources = json!({"requests": {"cpu": format!("{millicores}m"), "memory": format!("{mib}Mi")}});
    let container = json!({"name": "app", "image": "synthetic.invalid/app", "resources": resources});
    let mut pod = json!({"containers": [container], "terminationGracePeriodSeconds": 0});
    match name {
        "edge" => {
            let rule = json!({"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector});
            pod["topologySpreadConstraints"] = json!([rule]);
        }
        "cache" => {
            pod["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
                json!([{"topologyKey": HOST, "labelSelector": selector}]);
        }
        "train" => {
            pod["tolerations"] = json!([{"key": "gpu", "operator": "Exists"}]);
            pod["nodeSelector"] = json!({"pool": "gpu"});
            pod["containers"][0]["resources"]["limits"] = json!({"nvidia.com/gpu": "1"});
        }
        _ => {}
    }
    let mut spec =
        json!({"selector": selector, "template": {"metadata": {"labels": {"app": name}}, "spec": pod}});
    if kind == "Deployment" {
        spec["replicas"] = replicas.into();
    }
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"namespace": "default", "name": name}, "spec": spec})
}

fn items(plane: &ControlPlane, what: &str) -> Vec<Value> {
    plane.get(what)["items"].as_array().unwrap().clone()
}

/// Empties the cluster, leaves it these nodes, creates the Deployments in `order`, and counts the pods left pending.
fn pending_on(plane: &ControlPlane, nodes: &[Value], order: [usize; 8]) -> usize {
    for what in ["deployments", "replicasets", "daemonsets", "pods"] {
        let group = if what == "pods" { "api/v1" } else { "apis/apps/v1" };
        plane.kubectl(&format!("delete --raw /{group}/namespaces/default/{what}"));
    }
    plane.kubectl("delete --raw /api/v1/nodes");
    eventually("the pods are gone", || items(plane, "pods").is_empty().then_some(()));
    plane.apply(&list(nodes.iter().cloned().chain([controller("DaemonSet", ("agent", 0, 150, 200))])));
    let agents = nodes.iter().filter(|node| node["metadata"]["labels"]["pool"] == "general").count();
    let bound = || items(plane, "pods").iter().filter(|pod| pod["spec"]["nodeName"].is_string()).count();
    eventually("the agents have their nodes", || (bound() == agents).then_some(()));
    plane.apply(&list(order.map(|index| controller("Deployment", APPS[index]))));
    let wanted = agents + APPS.iter().map(|app| app.1).sum::<usize>();
    // A pod that was refused is tried again, so the count must stay for a while.
    let mut last = (0, Instant::now());
    eventually("the scheduler has judged every pod", || {
        let pods = items(plane, "pods");
        let pending: Vec<&Value> = pods.iter().filter(|pod| pod["spec"]["nodeName"].is_null()).collect();
        let is_judged = pods.len() == wanted
            && pending.iter().all(|pod| pod["status"]["conditions"][0]["reason"] == "Unschedulable");
        if !is_judged || last.0 != pending.len() {
            last = (pending.len(), Instant::now());
        }
        (is_judged && (pending.is_empty() || last.1.elapsed() > Duration::from_secs(2)))
            .then_some(pending.len())
    })
}

#[test]
#[ignore = "needs the Kubernetes control plane and Prometheus"]
fn the_real_scheduler_places_every_pod_on_the_advised_nodes() {
    let plane = ControlPlane::start();
    let general = (0..24).map(|index| node(&format!("general-{index}"), ["a", "b", "c"][index % 3], false));
    let today: Vec<Value> = general.chain([node("gpu-0", "a", true), node("gpu-1", "a", true)]).collect();
    let (smallest_first, mixed) = ([0, 1, 2, 3, 4, 5, 6, 7], [4, 7, 0, 2, 6, 3, 1, 5]);
    assert_eq!(pending_on(&plane, &today, mixed), 0);
    // An hour of use is too little to change any request.
    let mut samples = Samples::default();
    for metric in ["container_cpu_usage_seconds_total", "container_memory_working_set_bytes"] {
        for pod in items(&plane, "pods") {
            let series =
                format!(r#"{metric}{{namespace="default",pod={},container="app"}}"#, pod["metadata"]["name"]);
            samples.add(&series, (END - 3600..END).step_by(150), |time| (time - END + 7200) as f64 / 100.0);
        }
    }
    let prometheus = Prometheus::serving(samples);
    let answer = plane
        .scratch
        .json(&format!("pack --kubeconfig kubeconfig --prometheus {} {HISTORY}", prometheus.url()));
    let advised: Vec<Value> = (answer["nodes"].as_array().unwrap().iter())
        .map(|one| {
            node(one["name"].as_str().unwrap(), one["zone"].as_str().unwrap(), one["room"]["gpus"] == 2.0)
        })
        .collect();
    let packed = answer["advised"]["packed"].as_u64().unwrap() as usize;
    assert!(
        packed < advised.len() && answer["emptied"].as_array().unwrap().len() >= today.len() - advised.len(),
        "{answer}"
    );
    assert_eq!(answer["current"]["nodes"], today.len());

    for order in [smallest_first, mixed] {
        assert_eq!(pending_on(&plane, &advised, order), 0, "{answer}");
    }
    let fewer = |count: usize| {
        let mut nodes = advised.clone();
        nodes.sort_by_key(|node| node["metadata"]["labels"]["pool"] == "general");
        nodes[..count].to_vec()
    };
    let enough =
        (packed..advised.len()).find(|&count| pending_on(&plane, &fewer(count), smallest_first) == 0);
    let enough = enough.unwrap_or(advised.len());
    println!(
        "packed closely on {packed} nodes; the real scheduler needs {enough}, and {} are advised",
        advised.len()
    );
    assert!(enough > packed && 4 * advised.len() <= 5 * enough, "{packed} {enough} {}", advised.len());
}
