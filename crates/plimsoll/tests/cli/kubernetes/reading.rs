//! What is read from an API server's objects.

use plimsoll_core::fleet::nodes::Operator;
use plimsoll_core::fleet::{ContainerRole, Fleet, Kill, Resources, TargetValue};
use serde_json::{Value, json};

use super::mock_cluster::{client_of, controller, list, names, partial, read, usage, warning, workload};
use super::synthetic::{self, END};
use crate::prometheus::mock::Mock;

fn fleet_of(objects: Vec<Value>, scraped: &'static [(&str, &str)]) -> Fleet {
    let (api, prometheus) =
        (Mock::start(move |asked| list(&objects, asked)), Mock::start(|asked| usage(scraped, asked)));
    let scratch = client_of(&api);
    let fleet = read(|source| {
        (source.kubeconfig, source.prometheus_address) =
            (Some(scratch.path("kubeconfig")), Some(prometheus.url.clone()));
    });
    fleet.unwrap()
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"kind": kind, "metadata": {"namespace": "shop", "name": name}, "spec": spec})
}

fn deployment(name: &str, pod: Value) -> Value {
    object("Deployment", name, json!({"replicas": 2, "template": {"spec": pod}}))
}

fn owned(mut object: Value, kind: &str, name: &str) -> Value {
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v1", "kind": kind, "name": name, "controller": true}]);
    object
}

/// A pod that has run since long before the history.
fn pod(name: &str, spec: Value) -> Value {
    let mut pod = object("Pod", name, spec);
    pod["metadata"]["creationTimestamp"] = "2024-01-01T00:00:00Z".into();
    pod["status"]["phase"] = "Running".into();
    pod
}

fn app() -> Value {
    json!({"containers": [{"name": "app", "resources": {"limits": {"memory": "256Mi"}}}], "nodeName": "node-a"})
}

const WEB: &[(&str, &str)] = &[("shop", "web-7d9c5b6f4-x2x9z")];

#[test]
fn every_kind_is_read_across_pages_with_its_policies() {
    let scraped = &[("shop", "web-7d9c5b6f4-x2x9z"), ("shop", "canary-7d9c5b6f4-x2x9z"), ("shop", "gone-0")];
    let fleet = fleet_of([synthetic::foundations(), synthetic::workloads()].concat(), scraped);
    assert_eq!((fleet.controllers.len(), fleet.nodes.len()), (18, 3));
    let web = workload(&fleet, "shop/web/app");
    let given = |[cpu_request, cpu_limit, memory_request_mib, memory_limit_mib]: [Option<f64>; 4]| {
        Resources { cpu_request, cpu_limit, memory_request_mib, memory_limit_mib }
    };
    assert_eq!((web.current, web.replicas), (given([Some(1.0), None, Some(1024.0), Some(2048.0)]), 3.0));
    assert_eq!(web.memory.as_ref().unwrap().values, [300.0; 288]);
    // Its pods are named like a Deployment's.
    assert!(workload(&fleet, "shop/canary/app").cpu.is_some());
    assert!(warning(&fleet, "deleted_workloads").ends_with("shop/statefulset/gone"));
    assert!(warning(&fleet, "no_usage").contains("data/db/app"));

    assert_eq!(workload(&fleet, "limited/plain/app").current, given([0.5, 1.0, 512.0, 1024.0].map(Some)));
    let bounds = controller(&fleet, "plain").bounds;
    assert_eq!((bounds.cpu.min, bounds.memory_mib.max), (Some(0.1), Some(2048.0)));
    assert_eq!(fleet.quotas[0].hard, given([Some(4.0), None, None, Some(8192.0)]));
    let roles = ["app", "migrate", "logs"]
        .map(|name| workload(&fleet, &format!("shop/orders/{name}")).container.as_ref().unwrap().role);
    assert_eq!(roles, [ContainerRole::Main, ContainerRole::Init, ContainerRole::NativeSidecar]);
    let [api, consumer] =
        ["api", "consumer"].map(|name| controller(&fleet, name).autoscaler.clone().unwrap());
    assert_eq!(
        (api.targets[0].value, api.max_replicas, api.scaled_object),
        (TargetValue::Utilization(70.0), 20, None)
    );
    assert_eq!(consumer.scaled_object.as_deref(), Some("consumer"));
    assert_eq!(controller(&fleet, "db").placement.anti_affinity[0].selector[0].values, ["db"]);
    assert_eq!(fleet.nodes[0].allocatable.memory_mib, 65_536.0);
    assert_eq!(partial(&fleet), [""; 0]);
}

#[test]
fn a_pod_shows_its_injected_sidecar_its_node_and_its_last_kill() {
    let mut running = owned(pod(WEB[0].1, app()), "ReplicaSet", "web-7d9c5b6f4");
    running["metadata"]["labels"]["pod-template-hash"] = "7d9c5b6f4".into();
    running["spec"]["initContainers"] =
        json!([{"name": "mesh-init"}, {"name": "mesh", "restartPolicy": "Always"}]);
    let ended = |name, reason, time| json!({"name": name, "lastState": {"terminated": {"reason": reason, "finishedAt": time}}});
    running["status"]["containerStatuses"] = json!([ended("app", "OOMKilled", "2024-03-10T23:00:00Z")]);
    running["status"]["initContainerStatuses"] = json!([ended("mesh", "OOMKilled", "2024-02-01T00:00:00Z")]);
    // The template has been raised since that pod was made.
    let template =
        json!({"containers": [{"name": "app", "resources": {"limits": {"memory": "1G", "cpu": 2}}}]});
    let fleet = fleet_of(vec![deployment("web", template), running], WEB);
    assert_eq!(names(&fleet), ["shop/web/app", "shop/web/mesh"]);
    let (app, mesh) = (&fleet.workloads[0], &fleet.workloads[1]);
    assert_eq!(
        (app.current.cpu_request, app.current.memory_request_mib),
        (Some(2.0), Some(1e9 / 1_048_576.0))
    );
    assert_eq!(app.kills, [Kill { time: END - 3600, limit_mib: Some(256.0) }]);
    assert_eq!((mesh.container.as_ref().unwrap().role, mesh.kills.len()), (ContainerRole::Injected, 0));
    assert_eq!(fleet.controllers[0].pods[0].node.as_deref(), Some("node-a"));
}

#[test]
fn a_running_pod_without_usage_keeps_only_its_own_workload_from_being_lowered() {
    let set = |name| object("StatefulSet", name, json!({"template": {"spec": app()}}));
    let member = |name: &str| owned(pod(name, app()), "StatefulSet", &name[..name.len() - 2]);
    let objects = vec![set("db"), set("queue"), member("db-0"), member("db-1"), member("queue-0")];
    let fleet = fleet_of(objects, &[("shop", "db-0"), ("shop", "queue-0")]);
    assert_eq!(partial(&fleet), ["shop/db/app"]);
    assert!(warning(&fleet, "unscraped_pods").contains("shop/db/app"));
}

#[test]
fn a_heap_is_found_wherever_the_manifest_states_it() {
    let variable = |name: &str, value: &str| json!({"name": name, "value": value});
    let containers = json!([
        {"name": "app", "command": ["java", "-Xms512m", "-Xmx2G"]},
        {"name": "shell", "args": ["exec java -Xmx${HEAP}m -jar a.jar"], "env": [variable("HEAP", "768")]},
        {"name": "bytes", "env": [variable("JDK_JAVA_OPTIONS", "-XX:MaxHeapSize=1073741824")]},
        {"name": "share", "env": [variable("JAVA_OPTS", "-XX:MaxRAMPercentage=75 -Xss1m")]},
        {"name": "hidden", "env": [{"name": "JAVA_OPTS", "valueFrom": {"configMapKeyRef": {}}}]},
        {"name": "unset", "args": ["-Xmx$(HEAP)"]},
    ]);
    let fleet = fleet_of(vec![deployment("web", json!({"containers": containers}))], WEB);
    let heaps: Vec<_> = fleet.workloads.iter().map(|one| one.container.as_ref().unwrap().heap_mib).collect();
    assert_eq!(heaps, [Some(2048.0), Some(768.0), Some(1024.0), None, None, None]);
    assert_eq!(partial(&fleet), ["shop/web/hidden", "shop/web/unset"]);
}

#[test]
fn pods_belong_to_whatever_holds_their_template() {
    const LONG: &str = "a-deployment-with-a-name-that-is-long-enough-to-be-cut";
    let borrowing = json!({"replicas": 5, "workloadRef": {"kind": "Deployment", "name": "web"}, "template": {"spec": {"containers": null}}});
    let mut idle = deployment("web", app());
    idle["spec"]["replicas"] = 0.into();
    let mut finished = pod("finished", app());
    finished["status"]["phase"] = "Succeeded".into();
    let objects = vec![
        idle,
        object("Rollout", "rollout", borrowing),
        deployment(LONG, app()),
        object("CronJob", "web", json!({"jobTemplate": {"spec": {"template": {"spec": app()}}}})),
        owned(object("Job", "web-28901460", json!({"template": {"spec": app()}})), "CronJob", "web"),
        owned(pod("broker-0", app()), "BrokerSet", "broker"),
        finished,
        deployment(
            "broken",
            json!({"containers": [{"name": "app", "resources": {"limits": {"cpu": "lots"}}}]}),
        ),
    ];
    let scraped = &[
        ("shop", "rollout-7d9c5b6f4-x2x9z"),
        ("shop", "web-28901400-x2x9z"),
        ("shop", "broker-0"),
        ("shop", "a-deployment-with-a-name-that-is-long-enough-to-be-cut-7d9x2x9z"),
    ];
    let fleet = fleet_of(objects, scraped);
    let expected =
        [&format!("shop/{LONG}/app"), "shop/broker/app", "shop/cronjob.web/app", "shop/deployment.web/app"];
    assert_eq!(names(&fleet), expected);
    assert!(fleet.workloads.iter().all(|one| one.cpu.is_some()), "{:?}", fleet.warnings);
    assert_eq!(fleet.workloads[3].replicas, 5.0);
    assert_eq!(controller(&fleet, "broker").api_version, "example.com/v1");
    assert!(warning(&fleet, "malformed_objects").contains(r#"shop/broken ("lots" is no quantity"#));
}

#[test]
fn scheduling_rules_are_kept_and_the_others_named() {
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let zones = json!({"matchExpressions": [{"key": "zone", "operator": "NotIn", "values": ["a"]}]});
    let spread = |when: &str| json!({"topologyKey": "zone", "maxSkew": 2, "whenUnsatisfiable": when, "labelSelector": {}});
    let spec = json!({
        "containers": [{"name": "app", "ports": [{"hostPort": 80}], "resources": {"limits": {"nvidia.com/gpu": "2", "example.com/fpga": "1"}}}],
        "nodeSelector": {"pool": "big"},
        "tolerations": [{"key": "gpu", "operator": "Exists"}],
        "affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": [zones]}}},
        "topologySpreadConstraints": [spread("ScheduleAnyway"), spread("DoNotSchedule")],
    });
    let placement = fleet_of(vec![deployment("web", spec)], WEB).controllers.remove(0).placement;
    assert_eq!((placement.gpus, placement.spread.len(), placement.spread[0].max_skew), (2.0, 1, 2));
    assert_eq!(
        (placement.node_affinity[0][0].operator, placement.node_selector["pool"].as_str()),
        (Operator::NotIn, "big")
    );
    assert_eq!(placement.tolerations[0].value, None);
    assert_eq!(placement.unmodelled, ["host ports", "example.com/fpga"]);
}
