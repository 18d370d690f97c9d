//! Reaching a cluster and its Prometheus, with permissions or parts missing.

use plimsoll::tasks::{Error, FleetSource};
use plimsoll_core::fleet::Fleet;
use serde_json::{Value, json};

use super::mock_cluster::{FOUR_DAYS, client_of, list, names, partial, path, read, status, usage, warning};
use super::synthetic::{self, END};
use crate::prometheus::mock::{Asked, Mock, Reply, matrix, with_fields};
use crate::support::{Finished, Scratch};

const PODS: &[(&str, &str)] = &[("shop", "web-7d9c5b6f4-x2x9z"), ("data", "db-0"), ("data", "agent-x2x9z")];
const PROXY: &str = "/api/v1/namespaces/monitoring/services/metrics-prometheus:9090/proxy/api/v1/query_range";

fn service(name: &str, port: u16) -> Value {
    let ports = json!([{"name": "grpc", "port": 10901}, {"name": "web", "port": port}]);
    json!({"kind": "Service", "metadata": {"namespace": "monitoring", "name": name}, "spec": {"ports": ports}})
}

/// The synthetic cluster, with its Prometheus behind the proxy, unless `instead` has another answer.
fn cluster(instead: impl Fn(&Asked) -> Option<Reply> + Send + Sync + 'static) -> Mock {
    let services =
        [("prometheus-node-exporter", 9100), ("old-prometheus-server", 80), ("metrics-prometheus", 9090)];
    let services = services.map(|(name, port)| service(name, port)).to_vec();
    let objects = [synthetic::foundations(), synthetic::workloads(), services].concat();
    Mock::start(move |asked| {
        instead(asked).unwrap_or_else(|| match path(asked) {
            PROXY => usage(PODS, asked),
            other if other.contains("/proxy/") => status(503, "no endpoints available"),
            _ => list(&objects, asked),
        })
    })
}

fn forbidding(is_forbidden: fn(&str) -> bool) -> Mock {
    cluster(move |asked| is_forbidden(path(asked)).then(|| status(403, "forbidden")))
}

fn read_from(api: &Mock, change: impl FnOnce(&mut FleetSource)) -> Result<Fleet, Error> {
    let scratch = client_of(api);
    read(|source| {
        source.kubeconfig = Some(scratch.path("kubeconfig"));
        change(source);
    })
}

fn run(api: &Mock, flags: &str) -> Finished {
    client_of(api).run(&format!("rightsize --kubeconfig kubeconfig {FOUR_DAYS} {flags}"))
}

#[test]
fn prometheus_is_found_and_asked_through_the_proxy_with_the_clusters_login_alone() {
    let api = cluster(|_| None);
    let line =
        format!("--json rightsize --kubeconfig kubeconfig {FOUR_DAYS} --prometheus-header X-Scope-OrgID:a");
    let scratch = client_of(&api);
    let mut command = scratch.command(&line.split(' ').collect::<Vec<_>>());
    let answer =
        Finished::of(command.env("PLIMSOLL_PROMETHEUS_TOKEN", "another-token")).expect_code(0).json();
    let web =
        answer["workloads"].as_array().unwrap().iter().find(|one| one["name"] == "shop/web/app").unwrap();
    assert!((0.2..0.25).contains(&web["cpu_request"].as_f64().unwrap()), "{web}");
    assert!(answer["warnings"].to_string().contains("the service monitoring/metrics-prometheus:9090"));
    for asked in api.asked() {
        assert!(asked.line.starts_with("GET ") && !asked.line.contains("exporter"), "{asked:?}");
        assert_eq!(asked.headers["authorization"], "Bearer the-clusters-token");
        assert_eq!(asked.headers.contains_key("x-scope-orgid"), asked.line.contains("/proxy/"));
    }
}

#[test]
fn a_prometheus_that_cannot_be_reached_is_explained() {
    run(&forbidding(|path| path.contains("/proxy/")), "")
        .expect_error(1, &["services/proxy", "--prometheus"]);
    run(&forbidding(|path| path.ends_with("/services")), "")
        .expect_error(1, &["list services", "--prometheus"]);
    let api = cluster(|_| None);
    run(&api, "--prometheus monitoring/other:80").expect_error(1, &["no endpoints available"]);
    run(&api, "--prometheus monitoring/../secrets:80").expect_error(2, &["NAMESPACE/NAME:PORT"]);
    run(&api, "--prometheus-user me").expect_error(2, &["--prometheus URL"]);
    assert!(!run(&api, "--prometheus me:hunter2@prometheus:9090").expect_code(2).stderr.contains("hunter2"));
}

#[test]
fn namespaces_are_chosen_by_name_or_label_and_a_missing_one_is_named() {
    let api = cluster(|_| None);
    let fleet =
        read_from(&api, |source| source.namespaces = ["data", "dtaa", "../x"].map(String::from).to_vec())
            .unwrap();
    assert_eq!(names(&fleet), ["data/agent/app", "data/backup/app", "data/db/app", "data/import/app"]);
    assert!(warning(&fleet, "missing_namespace").ends_with("dtaa, ../x"));
    assert!(api.asked().iter().all(|asked| !asked.line.contains("shop") && !path(asked).contains("..")));
    let labelled = read_from(&api, |source| source.namespace_selector = Some("team=platform".to_owned()));
    assert_eq!(names(&labelled.unwrap()), names(&fleet));
    assert_eq!(
        names(&read_from(&api, |source| source.prometheus.workloads.push("db".to_owned())).unwrap()),
        ["data/db/app"]
    );
    run(&api, "-n dtaa").expect_error(1, &["no workloads in dtaa"]);
    run(&api, "--namespace-selector team=none").expect_error(1, &["match team=none"]);
}

#[test]
fn a_missing_permission_is_named_and_costs_only_what_it_bears_on() {
    let all = read_from(&cluster(|_| None), |_| ()).unwrap();
    let api = forbidding(|path| {
        path.ends_with("autoscalers") && !path.contains("/shop/") && !path.contains("/limited/")
    });
    let fleet = read_from(&api, |_| ()).unwrap();
    assert_eq!((names(&fleet), partial(&fleet)), (names(&all), vec!["data/db/app"]));
    assert!(warning(&fleet, "missing_permission").contains("horizontalpodautoscalers in data"));

    let fleet = read_from(&forbidding(|path| path.ends_with("/statefulsets")), |_| ()).unwrap();
    assert_eq!((fleet.workloads.len(), partial(&fleet).len()), (all.workloads.len() - 1, 0));
    assert!(fleet.warnings.iter().all(|warning| warning.code != "deleted_workloads"));

    // An account with a role in its own namespace, and another for the proxy.
    let api = forbidding(|path| !path.contains("/shop/") && path != PROXY);
    let fleet = read_from(&api, |source| {
        source.prometheus_address = Some("monitoring/metrics-prometheus:9090".to_owned())
    })
    .unwrap();
    assert!(names(&fleet).iter().all(|name| name.starts_with("shop/")) && partial(&fleet).is_empty());
    assert!(warning(&fleet, "one_namespace").contains("only in shop"));
    run(&forbidding(|_| true), "").expect_error(1, &["refused to list deployments in shop", "403"]);
}

#[test]
fn a_partial_answer_lowers_nothing() {
    let api = cluster(|asked| path(asked).ends_with("/limitranges").then(|| status(500, "etcd timed out")));
    let answer =
        client_of(&api).json(&format!("rightsize --kubeconfig kubeconfig {FOUR_DAYS} --workload web"));
    let web = &answer["workloads"][0];
    assert_eq!(
        [&web["cpu_request"], &web["memory_request_mib"], &web["memory_limit_mib"]],
        [1.0, 1024.0, 2048.0]
    );
    assert!(answer["warnings"].to_string().contains("etcd timed out"));

    // The first page alone would leave the impression that the others' workloads were deleted.
    let api = cluster(|asked| {
        (path(asked).ends_with("/deployments") && asked.body.contains("continue"))
            .then(|| status(410, "expired"))
    });
    let fleet = read_from(&api, |_| ()).unwrap();
    assert!(fleet.controllers.iter().all(|one| one.kind != "Deployment"));
    assert!(warning(&fleet, "failed_listing").contains("deployments"));

    let is_cut = |asked: &Asked| {
        asked.query.contains("working_set") && asked.times.len() > 1 && asked.times.contains(&END)
    };
    let api = cluster(move |asked| is_cut(asked).then(|| with_fields(matrix([]), r#""isPartial":true"#)));
    run(&api, "").expect_error(1, &["partial answer"]);
}

#[test]
fn a_kubeconfig_that_will_not_do_is_named_without_its_secrets() {
    let api = cluster(|_| Some(status(401, "Unauthorized")));
    run(&api, "").expect_error(1, &["401", "Unauthorized"]);
    run(&api, "--context prod").expect_error(1, &["no context prod; it has mock"]);
    let scratch = Scratch::new();
    scratch.run("rightsize --kubeconfig absent").expect_error(1, &["absent"]);
    scratch.write("broken", "users:\n- name: a\n  user: {token: the-secret-token, [}\n");
    let finished = scratch.run("rightsize --kubeconfig broken").expect_code(1);
    assert!(
        finished.stderr.contains("not valid") && !finished.stderr.contains("secret-token"),
        "{finished:?}"
    );
    scratch.run("rightsize fleet.csv --context prod").expect_error(2, &["--context is for a cluster"]);
    scratch.run("rightsize fleet.csv -n shop").expect_error(2, &["not for a table"]);
}
