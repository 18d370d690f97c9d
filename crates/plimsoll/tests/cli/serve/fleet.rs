//! A fleet's advice as metrics.

use serde_json::Value;

use super::service::Service;
use crate::prometheus::real::{Prometheus, Samples, eventually};
use crate::support::{Scratch, in_repository};

const CONFIG: &str =
    "[fleet]\nsource = 'fleet.csv'\nevery = '1s'\nprice = ['cpu=0.03', 'memory_gib=0.004']\n";

fn with_fleet() -> Scratch {
    let rows = (0..24 * 9)
        .map(|hour| format!("{},shop,\"w\"\"eb\",0.2,300,2,2,900,1000\n", 1_709_510_400 + 3600 * hour));
    let header =
        "timestamp,namespace,name,cpu,memory_mib,cpu_request,cpu_limit,memory_request_mib,memory_limit_mib\n";
    let scratch = Scratch::new();
    scratch.write("fleet.csv", rows.fold(header.to_owned(), |table, row| table + &row));
    scratch
}

/// The metrics, once one of their lines is `line`.
fn metrics_with(service: &Service, line: &str) -> String {
    eventually(line, || Some(service.get("/metrics").1).filter(|page| page.lines().any(|one| one == line)))
}

fn queries() -> Vec<String> {
    let dashboard = std::fs::read_to_string(in_repository("integrations/grafana/rightsize.json")).unwrap();
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    let targets =
        dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let variables = dashboard["templating"]["list"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|variable| variable["definition"].as_str());
    targets.map(|target| target["expr"].as_str().unwrap()).chain(variables).map(str::to_owned).collect()
}

#[test]
fn the_advice_is_served_and_outlasts_its_source_and_a_restart() {
    let scratch = with_fleet();
    let advised = scratch.json("rightsize fleet.csv --price cpu=0.03 --price memory_gib=0.004");
    let service = Service::start(&scratch, CONFIG, &[]);
    let page = metrics_with(&service, "plimsoll_advice_stale 0.0");
    let labels = r#"{name="shop/w\"eb",namespace="shop",kind="",controller="",container=""}"#;
    let bytes = advised["workloads"][0]["memory_limit_mib"].as_f64().unwrap() * 1_048_576.0;
    let limit = format!("plimsoll_advised_memory_limit_bytes{labels} {bytes:.1}");
    assert!(page.contains(&limit) && page.contains(r#"verdict="far_too_large"} 1"#), "{page}");
    assert_eq!(service.json("/advice")["advice"]["workloads"], advised["workloads"]);

    let queries = queries().join(" ");
    let words = queries.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let names: Vec<&str> = words.filter(|word| word.starts_with("plimsoll")).collect();
    assert!(names.len() > 10);
    for name in names {
        assert!(
            page.lines().any(|line| line.split(['{', ' ']).next() == Some(name)),
            "the dashboard asks for {name}"
        );
    }

    std::fs::remove_file(scratch.path("fleet.csv")).unwrap();
    assert!(metrics_with(&service, "plimsoll_advice_stale 1.0").contains(&limit));
    assert_eq!(service.terminate(), Some(0));
    let service = Service::start(&scratch, CONFIG, &[]);
    assert!(metrics_with(&service, "plimsoll_advice_stale 1.0").contains(&limit));
    assert_eq!(service.get("/readyz").0, 200);
}

#[test]
fn a_fleets_keys_are_checked() {
    let scratch = with_fleet();
    let check = |more: &str| {
        scratch.write("serve.toml", format!("{CONFIG}{more}"));
        scratch.run("serve serve.toml --check")
    };
    assert!(check("memory-risk = '1%'").expect_code(0).stdout.contains("gets advice"));
    check("apply = true").expect_error(1, &["line 1", "fleet: unknown key \"apply\""]);
    check("now = 5").expect_error(1, &["would stop time"]);
    check("column = 'disk'").expect_error(1, &["fleet: ", "disk"]);
}

#[test]
#[ignore = "needs prometheus and promtool"]
fn prometheus_answers_each_of_the_dashboards_queries() {
    let scratch = with_fleet();
    let page = metrics_with(&Service::start(&scratch, CONFIG, &[]), "plimsoll_advice_stale 0.0");
    let (mut samples, now) = (Samples::default(), super::now());
    for (series, value) in
        page.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '))
    {
        samples.add(series, [now - 10].into_iter(), |_| value.parse().unwrap());
    }
    let prometheus = Prometheus::serving(samples);
    for query in queries().iter().filter(|query| !query.starts_with("label_values")) {
        let request = ureq::get(format!("{}/api/v1/query", prometheus.url()))
            .query("query", query.replace("$namespace", "shop").replace("$name", ".*"));
        let answer = request.call().unwrap().body_mut().read_to_string().unwrap();
        assert!(answer.contains("\"value\""), "{query}: {answer}");
    }
}
