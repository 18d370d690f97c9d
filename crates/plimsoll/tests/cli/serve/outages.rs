//! What is served when the source fails.

use std::time::Duration;

use serde_json::json;

use super::service::Service;
use super::{Health, switchable, workload};
use crate::prometheus::mock::{Mock, matrix};
use crate::support::{Scratch, warning_codes};

#[test]
fn the_last_good_plan_outlives_an_outage_an_empty_or_partial_answer_and_a_restart() {
    let ((mock, switch), scratch) = (switchable(), Scratch::new());
    let config = workload("web", &mock.url, "");
    let service = Service::start(&scratch, &config, &[]);
    let capacity = service.planned("web")["current"][0]["capacity"].as_f64();
    assert!(capacity >= Some(100.0));
    let served = |service: &Service| {
        ["capacity", "plan_stale", "series_stale"].map(|name| service.metric(name, "web"))
    };
    for (health, words) in [
        (Health::Down, "storage is not ready"),
        (Health::Empty, "no metric load"),
        (Health::Warning, "store eu-1 is down"),
        (Health::Partial, "isPartial"),
    ] {
        switch(health);
        service.failed("web", words);
        assert_eq!(served(&service), [capacity, Some(1.0), Some(1.0)]);
    }
    assert_eq!(service.terminate(), Some(0));
    assert_eq!(scratch.read("log").matches("storage is not ready").count(), 1);

    let service = Service::start(&scratch, &config, &[]);
    assert_eq!(served(&service), [capacity, Some(1.0), Some(1.0)]);
    assert_eq!(service.get("/readyz").0, 200);
    assert_eq!(service.json("/plans/web")["status"]["stale"], true);
    switch(Health::Up);
    assert_eq!(service.planned("web")["error"], json!(null));
    assert_eq!(served(&service), [capacity, Some(0.0), Some(0.0)]);
}

#[test]
fn without_a_plan_nothing_is_published_that_could_be_read_as_zero() {
    let ((mock, switch), scratch) = (switchable(), Scratch::new());
    switch(Health::Empty);
    let service = Service::start(&scratch, &workload("web", &mock.url, ""), &[]);
    service.failed("web", "no data");
    assert_eq!(["capacity", "replicas", "forecast"].map(|name| service.metric(name, "web")), [None; 3]);
    assert!(service.metric("replan_failures", "web") >= Some(1.0));
    assert_eq!(
        ["/healthz", "/readyz", "/plans/web/current"].map(|path| service.get(path).0),
        [200, 503, 503]
    );
}

#[test]
fn failing_and_hanging_workloads_stop_neither_the_others_nor_a_shutdown() {
    let ((healthy, _), scratch) = (switchable(), Scratch::new());
    let hanging = Mock::start(|_| {
        std::thread::sleep(Duration::from_secs(600));
        matrix([])
    });
    let mut config: String =
        (0..6).map(|n| workload(&format!("hangs-{n}"), &hanging.url, "prometheus-timeout = '1h'")).collect();
    config += &workload("lacks-its-model", &healthy.url, "model = 'absent.json'");
    config += &workload("web", &healthy.url, "");
    let service = Service::start(&scratch, &config, &[]);
    service.failed("lacks-its-model", "absent.json");
    service.planned("web");
    assert_eq!(service.terminate(), Some(0));
}

#[test]
fn a_state_file_is_versioned_and_a_bad_one_costs_only_its_own_plan() {
    let ((mock, switch), scratch) = (switchable(), Scratch::new());
    let names = ["cut", "later", "whole"];
    let config = names.map(|name| workload(name, &mock.url, "")).concat();
    let service = Service::start(&scratch, &config, &[]);
    names.iter().for_each(|name| drop(service.planned(name)));
    assert_eq!(service.terminate(), Some(0));
    switch(Health::Down);
    let saved = scratch.read("serve.state/whole.json");
    scratch.write("serve.state/cut.json", &saved[..saved.len() / 2]);
    scratch.write("serve.state/later.json", saved.replacen(r#""version":1"#, r#""version":2"#, 1));
    let service = Service::start(&scratch, &config, &[]);
    assert_eq!(warning_codes(&service.started), ["unreadable_state"; 2]);
    assert_eq!(names.map(|name| service.metric("capacity", name).is_some()), [false, false, true]);
}

#[test]
fn a_rotated_token_is_used_and_appears_nowhere() {
    let mock = Mock::start(|asked| match asked.headers["authorization"].as_str() {
        "Bearer marlin" => matrix([asked.stream(json!({}), |_| Some(100.0))]),
        other => (401, format!(r#"{{"message":"{} has expired"}}"#, other.replace('/', r"\/"))),
    });
    let scratch = Scratch::new();
    scratch.write("token", "a/b/swordfish");
    let service =
        Service::start(&scratch, &workload("web", &mock.url, "prometheus-token-file = 'token'"), &[]);
    let failure = service.failed("web", "has expired").to_string();
    scratch.write("token", "marlin");
    service.planned("web");
    let shown =
        [failure, service.get("/plans/web").1, scratch.read("log"), scratch.read("serve.state/web.json")]
            .concat();
    assert!(!shown.contains("swordfish") && !shown.contains("marlin"), "{shown}");
}

/// Every later version must serve this file, so that an upgrade during an outage loses no plan.
#[test]
fn a_state_file_of_version_1_is_served() {
    let ((mock, switch), scratch) = (switchable(), Scratch::new());
    switch(Health::Down);
    scratch.write("serve.state/web.json", include_str!("state-version-1.json"));
    let service = Service::start(&scratch, &workload("web", &mock.url, ""), &[]);
    let served = ["replicas", "capacity", "forecast_error_ratio"].map(|name| service.metric(name, "web"));
    assert_eq!(served, [Some(5.0), Some(150.0), Some(0.1)]);
}

#[test]
fn the_page_has_its_script_and_says_when_it_is_stale() {
    let ((mock, switch), scratch) = (switchable(), Scratch::new());
    let service = Service::start(&scratch, &workload("web", &mock.url, ""), &[]);
    service.planned("web");
    let (_, page) = service.get("/plans/web/report");
    assert!(page.contains("Planned at") && page.contains("report.js") && page.contains("<figure"), "{page}");
    assert_eq!(service.get("/report.js").0, 200);
    switch(Health::Down);
    service.failed("web", "503");
    assert!(service.get("/plans/web/report").1.contains("Stale:"));
}
