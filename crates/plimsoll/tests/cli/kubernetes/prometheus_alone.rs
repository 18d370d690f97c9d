//! A fleet from a mock of Prometheus. What the queries themselves compute is tested on the real server.

use serde_json::json;

use super::mock_cluster::{FOUR_DAYS, names, partial, read, usage, warning};
use crate::prometheus::mock::{Asked, Mock, Reply, matrix};
use crate::support::Scratch;

#[test]
fn the_number_of_queries_does_not_grow_with_the_workloads() {
    let queries = |count: usize| {
        let pods: Vec<_> =
            (0..count).map(|index| (format!("team-{}", index % 50), format!("db{index}-0"))).collect();
        let mock = Mock::start(move |asked| {
            usage(
                &pods.iter().map(|(namespace, pod)| (namespace.as_str(), pod.as_str())).collect::<Vec<_>>(),
                asked,
            )
        });
        let fleet =
            read(|source| (source.paths, source.step) = (vec![(&mock.url).into()], "12h".parse().ok()))
                .unwrap();
        assert_eq!(fleet.workloads.iter().filter(|one| one.cpu.is_some()).count(), count);
        mock.asked().len()
    };
    assert_eq!(queries(2), queries(10_000));
}

/// Two StatefulSets that ask for a core each, and whatever `more` adds.
fn with_requests(more: fn(&Asked) -> Option<Reply>) -> Mock {
    const PODS: [(&str, &str); 2] = [("shop", "db-0"), ("shop", "queue-0")];
    Mock::start(move |asked| {
        let each = |value: f64| {
            let labels = |pod: &str| {
                let owner = pod.trim_end_matches("-0");
                json!({"namespace": "shop", "pod": pod, "container": "app", "resource": "cpu", "owner_kind": "StatefulSet", "owner_name": owner})
            };
            matrix(PODS.map(|(_, pod)| asked.stream(labels(pod), |_| Some(value))))
        };
        more(asked).unwrap_or_else(|| match &asked.query {
            query if query.contains("kube_pod_owner") || query.contains("resource_requests") => each(1.0),
            query if query.starts_with("count(") && query.contains("restarts_total") => each(1.0),
            _ => usage(&PODS, asked),
        })
    })
}

#[test]
fn a_missing_metric_is_named_and_holds_only_what_it_bears_on() {
    let fleet_of = |more: fn(&Asked) -> Option<Reply>| {
        let mock = with_requests(more);
        read(|source| source.paths.push((&mock.url).into())).unwrap()
    };
    let whole = fleet_of(|_| None);
    assert_eq!(
        (names(&whole), partial(&whole).len(), whole.warnings.len()),
        (vec!["shop/db/app", "shop/queue/app"], 0, 0)
    );

    let fleet = fleet_of(|asked| {
        let restarted =
            asked.stream(json!({"namespace": "shop", "pod": "db-0", "container": "app"}), |_| Some(3.0));
        asked.query.contains("increase(kube_pod_container_status_restarts_total").then(|| matrix([restarted]))
    });
    assert_eq!(partial(&fleet), ["shop/db/app"]);
    assert!(warning(&fleet, "unexplained_restarts").contains("last_terminated_reason"));

    let fleet = fleet_of(|asked| asked.query.contains("restarts_total").then(|| matrix([])));
    assert_eq!(partial(&fleet).len(), 2);
    assert!(warning(&fleet, "no_kill_metrics").contains("restarts_total"));

    let fleet = fleet_of(|asked| asked.query.starts_with("count(kube_pod_owner").then(|| matrix([])));
    assert_eq!(partial(&fleet).len(), 2);
    assert!(warning(&fleet, "stale_state").contains("kube-state-metrics"));

    let fleet = fleet_of(|asked| asked.query.contains("cpu_usage_seconds").then(|| matrix([])));
    assert!(fleet.workloads.iter().all(|one| one.cpu.is_none() && one.memory.is_some() && !one.is_partial));
    assert!(warning(&fleet, "missing_resource").contains("container_cpu_usage_seconds_total"));
}

#[test]
fn a_missing_namespace_is_named_and_clusters_are_never_mixed() {
    let mock = with_requests(|_| None);
    let answer = Scratch::new().json(&format!("rightsize {} -n shop,shpo {FOUR_DAYS}", mock.url));
    assert!(answer["warnings"].to_string().contains("no containers in the namespaces shpo"));
    assert!((0.2..0.25).contains(&answer["workloads"][0]["cpu_request"].as_f64().unwrap()), "{answer}");
    let mixed =
        Mock::start(|asked| {
            let labels =
                |cluster| json!({"cluster": cluster, "namespace": "shop", "pod": "db-0", "container": "app"});
            matrix(["eu", "us"].map(|name| {
                asked.stream(labels(name), |_| asked.query.contains("working_set").then_some(1e8))
            }))
        });
    Scratch::new()
        .run(&format!("rightsize {} {FOUR_DAYS}", mixed.url))
        .expect_error(1, &["eu, us", "--label cluster=NAME"]);
}

#[test]
fn patches_warn_once_of_an_injected_sidecar() {
    let mock = Mock::start(|asked| {
        let value = match &asked.query {
            query if query.contains("kube_pod_owner") || query.contains("resource_requests") => Some(1.0),
            query if query.starts_with("count(") && query.contains("restarts_total") => Some(1.0),
            query if query.contains("kube_") || query.contains("offset") => None,
            query if query.contains("cpu_usage_seconds") => Some(0.2),
            query => query.contains("working_set").then_some(3e8),
        };
        let labels = |container: &str| json!({"namespace": "shop", "pod": "db-0", "container": container, "resource": "cpu", "owner_kind": "StatefulSet", "owner_name": "db"});
        matrix(["app", "istio-proxy"].map(|container| asked.stream(labels(container), |_| value)))
    });
    let line = format!("rightsize {} {FOUR_DAYS} --emit kubernetes", mock.url);
    let warnings = Scratch::new().run(&line).expect_code(0).stderr;
    assert_eq!(warnings.matches("istio-proxy").count(), 1, "{warnings}");
}
