//! The file of workloads.

use serde_json::json;

use super::service::Service;
use super::{Health, switchable, workload};
use crate::support::{Scratch, warning_codes};

#[test]
fn a_fault_is_reported_with_its_line_before_anything_starts() {
    let ((mock, _), scratch) = (switchable(), Scratch::new());
    let good = workload("web", &mock.url, "");
    let second = |name, source: &str, more| good.clone() + &workload(name, source, more);
    for (config, words) in [
        (String::new(), &["lists no workload"][..]),
        ("[[workload]\n".to_owned(), &["line 1"]),
        ("listen = ':80'\n".to_owned(), &["unknown field `listen`"]),
        ("[[workload]]\nsource = 'a.csv'".to_owned(), &["needs a name"]),
        (second("Web", &mock.url, ""), &["line 10", "already a workload Web"]),
        (second("../up", &mock.url, ""), &["\"../up\" must be"]),
        (second("db", "-", ""), &["workload db", "needs a source"]),
        (second("db", &mock.url, "rsik = 0.1"), &["line 10", "workload db", "unknown key \"rsik\""]),
        (second("db", &mock.url, "prometheus_user = 'a'"), &["hyphens"]),
        (second("db", &mock.url, "model = 'lost.json'"), &["workload db", "lost.json"]),
        (second("db", &mock.url, "step = 5"), &["the key step", "such as 90s"]),
        (second("db", &mock.url, "clusters = 3"), &["`clusters` needs `by = \"cluster\"`"]),
        (second("db", &mock.url, "risk = {a = 1}"), &["risk is a table"]),
        (second("db", &mock.url, "now = 2024-03-04T00:00:00Z"), &["stop time"]),
        (second("db", &mock.url, "prometheus-token-file = 'absent'"), &["workload db", "absent"]),
        (second("db", &mock.url.replace("//", "//u:swordfish@"), ""), &["holds a login"]),
        (second("db", &mock.url, "token = swordfish"), &["line 18"]),
        (second("db", &mock.url, "step = 'u:swordfish@localhost'"), &["the key step"]),
        (second("u:swordfish@localhost", &mock.url, ""), &["must be"]),
        ("workload = ['http://u:swordfish@localhost']".to_owned(), &["line 1"]),
    ] {
        scratch.write("serve.toml", config);
        let finished = scratch.run("serve serve.toml --check");
        assert!(!finished.stderr.contains("swordfish"), "{finished:?}");
        finished.expect_error(1, &[&["serve.toml"], words].concat());
    }
    assert!(mock.asked().is_empty());
}

#[test]
fn defaults_apply_and_paths_are_relative_to_the_file() {
    let ((mock, _), scratch) = (switchable(), Scratch::new());
    let defaults = format!(
        "\u{feff}[defaults]\r\nsource = '{}'\r\nprometheus-token-file = 'token'\r\nhorizon = '1h'\r\n",
        mock.url
    );
    scratch.write(
        "etc/serve.toml",
        defaults + "[[workload]]\r\nname = 'web'\r\nquery = '-x'\r\nhorizon = '2h'\r\n",
    );
    scratch.write("etc/token", "swordfish");
    assert_eq!(scratch.json("serve etc/serve.toml --check")["workloads"], json!(["web"]));
    assert_eq!(mock.asked()[0].headers["authorization"], "Bearer swordfish");
    assert!(!scratch.path("etc/serve.state").exists());
}

#[test]
fn the_manuals_files_are_in_order_up_to_their_server() {
    let ((mock, switch), scratch) = (switchable(), Scratch::new());
    switch(Health::Down);
    scratch.write("checkout.json", include_str!("../../fixtures/model-1.json"));
    for page in ["docs/serve.md", "docs/tutorial-autoscaler.md"] {
        let text = std::fs::read_to_string(crate::support::in_repository(page)).unwrap();
        let (_, from_example) = text.split_once("```toml\n").unwrap();
        let config = from_example.split_once("```").unwrap().0.replace("http://prometheus:9090", &mock.url);
        assert_eq!(
            config.matches("http").count(),
            config.matches("http_").count() + 1,
            "another server in {page}"
        );
        scratch.write("serve.toml", &config);
        let failures = scratch.run("serve serve.toml --check").stderr.matches("storage is not ready").count();
        assert_eq!(failures, config.matches("[[workload]]").count(), "{page}");
    }
}

#[test]
fn a_state_folder_that_cannot_be_written_is_found_at_the_start() {
    let ((mock, _), scratch) = (switchable(), Scratch::new());
    scratch.write("serve.toml", workload("web", &mock.url, ""));
    scratch
        .run("serve serve.toml --listen 127.0.0.1:0 --state serve.toml/state")
        .expect_error(1, &["--state"]);
}

#[test]
fn a_check_plans_each_workload_and_names_all_that_fail() {
    let ((healthy, _), (empty, switch), scratch) = (switchable(), switchable(), Scratch::new());
    switch(Health::Empty);
    let config = workload("typo", &empty.url, "")
        + &workload("web", &healthy.url, "")
        + "[[workload]]\nname = 'no-scheme'\nsource = 'ann:swordfish@localhost:1'";
    scratch.write("serve.toml", config);
    let finished = scratch.run("serve serve.toml --check");
    assert!(
        !finished.stderr.contains("workload web") && !finished.stderr.contains("swordfish"),
        "{finished:?}"
    );
    finished.expect_error(1, &["workload typo", "no metric load", "workload no-scheme"]);
}

#[test]
fn a_check_says_when_a_plan_would_be_stale_from_the_start() {
    let ((mock, _), scratch) = (switchable(), Scratch::new());
    let hours: String = (0..72).map(|hour| (1_704_067_200 + 3600 * hour).to_string() + ",5\n").collect();
    scratch.write("old.csv", format!("timestamp,load\n{hours}"));
    let old = "[[workload]]\nname = 'old'\nsource = 'old.csv'\nhorizon = '2h'";
    scratch.write("serve.toml", workload("web", &mock.url, "") + old);
    assert_eq!(warning_codes(&scratch.json("serve serve.toml --check")), ["stale_plan"]);
}

#[test]
fn a_state_folder_has_one_service_at_a_time() {
    let ((mock, _), scratch) = (switchable(), Scratch::new());
    let config = workload("web", &mock.url, "");
    let first = Service::start(&scratch, &config, &[]);
    // The port is taken too, so a service that got past the folder would also end.
    scratch
        .run(&format!("serve serve.toml --listen {} --state ./serve.state/", first.address))
        .expect_error(1, &["another serve", "--state"]);
    scratch.run("serve serve.toml --check").expect_code(0);
    // Killed outright, it has no chance to give the folder up.
    drop(first);
    Service::start(&scratch, &config, &[]).planned("web");
}

#[test]
fn a_plan_is_not_saved_over_a_model() {
    let ((mock, _), scratch) = (switchable(), Scratch::new());
    scratch.write("web.json", include_str!("../../fixtures/model-1.json"));
    scratch.write("serve.toml", workload("web", &mock.url, "model = 'web.json'"));
    let taken = mock.url.replace("http://", "--listen ");
    for flags in ["--check", &taken] {
        scratch
            .run(&format!("serve serve.toml --state . {flags}"))
            .expect_error(1, &["replace the input web.json"]);
    }
}

#[test]
fn every_flag_that_shapes_a_plan_is_a_key() {
    let scratch = Scratch::new();
    let help = scratch.run("plan -h").expect_code(0).stdout;
    let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
    let of_output =
        ["emit", "cpu-limit", "change-qos", "json", "out", "report", "seed", "threads", "decimal", "dates"];
    let keys: Vec<&str> = flags.filter(|flag| !of_output.contains(flag)).collect();
    assert!(keys.len() > 50, "{keys:?}");
    for key in keys {
        scratch.write("serve.toml", format!("[[workload]]\nname = 'web'\n{key} = []"));
        assert!(!scratch.run("serve serve.toml --check").stderr.contains("unknown key"), "{key}");
    }
}
