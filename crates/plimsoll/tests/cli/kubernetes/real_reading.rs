//! The synthetic cluster, read from a real control plane and a real Prometheus.

use plimsoll::tasks::FleetSource;
use plimsoll_core::fleet::{ContainerRole, Fleet, TargetValue};
use serde_json::Value;

use super::control_plane::ControlPlane;
use super::mock_cluster::{MIB, controller, names, partial, read, warning, workload};
use super::synthetic::{self, DAY, END, HISTORY};
use crate::prometheus::real::{Prometheus, eventually};
use crate::support::Scratch;

fn read_week(change: impl FnOnce(&mut FleetSource)) -> Fleet {
    let fleet = read(|source| {
        // More than there is, so that the data start within the history.
        (source.reading.from, source.prometheus.resolution) = (Some(END - 9 * DAY), "5m".parse().unwrap());
        change(source);
    });
    fleet.unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 0.05, "{found} is not near {expected}");
}

/// What holds whether the objects are from the API server or from kube-state-metrics.
fn check_evidence(fleet: &Fleet) {
    let of = |name: &str| workload(fleet, name);
    for (name, limit) in [("shop/killed/app", 256.0), ("shop/orders/logs", 128.0)] {
        let kills = &of(name).kills;
        assert_eq!((kills.len(), kills[0].limit_mib), (1, Some(limit)), "{name}");
        assert!((0..=300).contains(&(kills[0].time - (END - 2 * DAY))));
    }
    assert_eq!(of("shop/recovered/app").kills, []);
    assert_near(of("shop/throttled/app").throttled.unwrap(), 0.6);
    assert_eq!(of("shop/hungry/app").throttled, Some(0.0));
    let startup = of("shop/jvm/app").startup_cpu.unwrap();
    assert!((1.2..1.6).contains(&startup), "{startup}");
    assert_eq!((of("shop/web/app").replicas, of("data/agent/app").replicas), (3.0, 3.0));
    assert_near(of("shop/api/app").replicas, 4.0);
    assert_near(of("data/backup/app").replicas, 0.5 / 6.0);
    let api = of("shop/api/app");
    assert_near(api.cpu.as_ref().unwrap().at(END - DAY / 2).unwrap(), 0.7);
    assert_near(api.total_cpu.as_ref().unwrap().at(END - DAY / 2).unwrap(), 2.8);
    assert_eq!(of("shop/young/app").memory.as_ref().unwrap().values, [40.0; 12]);
    let role = |name: &str| of(name).container.as_ref().unwrap().role;
    assert_eq!(
        (role("shop/orders/migrate"), role("shop/orders/logs")),
        (ContainerRole::Init, ContainerRole::NativeSidecar)
    );
    assert!(warning(fleet, "deleted_workloads").ends_with(": shop/deployment/deleted"));
    let [api, consumer] = ["api", "consumer"].map(|name| controller(fleet, name).autoscaler.clone().unwrap());
    assert_eq!((api.targets[0].value, consumer.min_replicas), (TargetValue::Utilization(70.0), 2));
    assert_eq!(consumer.scaled_object.as_deref(), Some("consumer"));
    assert_eq!(
        (controller(fleet, "plain").bounds.memory_mib.min, fleet.quotas[0].hard.cpu_request),
        (Some(128.0), Some(4.0))
    );
    assert_eq!((fleet.nodes.len(), fleet.nodes[0].allocatable.cpu), (3, 16.0));
    assert!(controller(fleet, "db").pods.iter().filter_map(|pod| pod.node.as_ref()).count() == 2);
    assert_eq!(partial(fleet), [""; 0]);
}

#[test]
#[ignore = "needs Kubernetes and Prometheus"]
fn a_cluster_its_viewer_and_prometheus_alone_give_the_same_fleet() {
    let (plane, prometheus) = (ControlPlane::start(), Prometheus::serving(synthetic::samples()));
    synthetic::install(&plane);
    let through = |kubeconfig: String| {
        read_week(|source| {
            (source.kubeconfig, source.prometheus_address) = (Some(kubeconfig.into()), Some(prometheus.url()))
        })
    };
    let listed = through(plane.kubeconfig());
    check_evidence(&listed);
    assert_eq!(workload(&listed, "shop/jvm/app").container.as_ref().unwrap().heap_mib, Some(1536.0));
    let codes: Vec<_> = listed.warnings.iter().map(|warning| warning.code.as_str()).collect();
    assert_eq!(codes, ["deleted_workloads"], "{:?}", listed.warnings);

    let alone = read_week(|source| source.paths.push(prometheus.url().into()));
    check_evidence(&alone);
    assert_eq!(
        workload(&alone, "shop/web/istio-proxy").container.as_ref().unwrap().role,
        ContainerRole::Injected
    );
    assert_eq!(alone.workloads.len(), listed.workloads.len() + 1);
    for one in &listed.workloads {
        let other = workload(&alone, &one.name);
        assert_eq!(
            (one.current, one.replicas, one.startup_cpu),
            (other.current, other.replicas, other.startup_cpu),
            "{}",
            one.name
        );
    }

    plane.kubectl("create serviceaccount viewer -n shop");
    plane.kubectl("create clusterrolebinding viewer --clusterrole view --serviceaccount shop:viewer");
    eventually("the role is filled in", || {
        (plane.try_kubectl("auth can-i list deployments -A --as system:serviceaccount:shop:viewer").code
            == Some(0))
        .then_some(())
    });
    let viewer = plane.kubeconfig_of("shop", "viewer");
    let viewed = through(viewer.clone());
    check_evidence(&viewed);
    let mut expected = names(&listed);
    expected.retain(|name| *name != "shop/canary/app");
    assert_eq!(names(&viewed), expected);
    let warnings = format!("{:?}", viewed.warnings);
    assert!(warnings.contains("to list nodes") && warnings.contains("to list rollouts"), "{warnings}");

    let line = format!(
        "rightsize --kubeconfig {viewer} --prometheus {} --namespace-selector team=sales {HISTORY}",
        prometheus.url()
    );
    let advice = Scratch::new().json(&line);
    let groups: Vec<_> = advice["groups"].as_array().unwrap().iter().map(|group| &group["name"]).collect();
    assert_eq!(groups, ["limited", "shop"]);
}

/// The least and most that a plan gives one series.
fn capacity(plan: &Value, name: &str, resource: &str) -> (f64, f64) {
    let series = plan["series"]
        .as_array()
        .unwrap()
        .iter()
        .find(|one| one["name"] == name && one["resource"] == resource);
    let amounts =
        series.unwrap()["points"].as_array().unwrap().iter().map(|point| point["capacity"].as_f64().unwrap());
    amounts.fold((f64::INFINITY, 0.0), |(least, most), amount| (least.min(amount), amount.max(most)))
}

#[test]
#[ignore = "needs Prometheus"]
fn a_plan_of_a_namespace_keeps_the_same_rules() {
    let (prometheus, scratch) = (Prometheus::serving(synthetic::samples()), Scratch::new());
    let line = |flags: &str| format!("plan {} {HISTORY} --history 9d --step 1h {flags}", prometheus.url());
    let plan = scratch.json(&line("--namespace shop --constant --price cpu=1"));
    for (name, resource, least) in [
        ("young/app", "memory", 1024.0 * MIB),
        ("young/app", "cpu", 1.0),
        ("throttled/app", "cpu", 0.4),
        ("jvm/app", "cpu", 1.2),
        ("orders/migrate", "memory", 1024.0 * MIB),
        ("orders/logs", "memory", 160.0 * MIB),
        ("idle/app", "cpu", 0.01),
        ("idle/app", "memory", 16.0 * MIB),
    ] {
        let planned = capacity(&plan, &format!("deployment/{name}"), resource).0;
        assert!(planned >= least, "{name} gets {planned} of {resource}");
    }
    assert!(capacity(&plan, "deployment/recovered/app", "memory").1 < 600.0 * MIB);
    assert!(!plan["series"].to_string().contains("deleted"));
    let paid_hours = |plan: &Value, name: &str| {
        let pool = plan["pools"]
            .as_array()
            .unwrap()
            .iter()
            .find(|pool| pool["name"] == name && pool["resources"][0] == "cpu");
        pool.unwrap()["cost"].as_f64().unwrap() / capacity(plan, name, "cpu").1
    };
    assert_near(paid_hours(&plan, "deployment/web/app"), 3.0 * 24.0);
    let jobs = scratch.json(&line("--namespace data --constant --price cpu=1"));
    assert_near(paid_hours(&jobs, "cronjob/backup/app"), 2.0);

    let patches = scratch.run(&line("--namespace shop --emit kubernetes")).expect_code(0).stdout;
    let documents: Vec<_> = patches.lines().filter(|line| !line.starts_with('#')).collect();
    let has = |name: &str| documents.iter().any(|line| line.ends_with(&format!("name: \"{name}\"")));
    assert!(["web", "killed"].into_iter().all(has) && patches.contains("160Mi"), "{patches}");
    assert!(!["istio-proxy", "deleted", "young", "debug", "canary"].into_iter().any(has), "{patches}");

    // Two pods of 2 cores and 4 GiB, and four or five of 1 and 1, which use about a quarter of that.
    let nodes = scratch.json(&line("--namespace data --node cpu=2,memory=64Gi"));
    assert!((8.0..=12.0).contains(&capacity(&nodes, "total", "cpu").0), "{}", nodes["pools"]);
    let nodes = scratch.json(&line("--namespace data --node cpu=64,memory=2Gi"));
    assert_eq!(capacity(&nodes, "total", "memory"), (14_336.0 * MIB, 14_336.0 * MIB));
}
