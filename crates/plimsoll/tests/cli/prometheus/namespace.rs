//! A namespace, from a mock. What the queries themselves compute is tested on the real server.

use serde_json::{Value, json};

use super::mock::{Asked, Mock, Reply, matrix};
use super::{HOUR, MIB, START, column, demand, names, read, series, warning};
use crate::support::Scratch;

const FLAGS: &str = "--namespace shop --step 1h";
const WEB: &str = "deployment/web/app";
const PODS: [&str; 2] = ["web-7d9c5b6f4-x2x9z", "web-7d9c5b6f4-bq8lm"];

/// Two pods of one Deployment on 16-core nodes, with no kube-state-metrics. In one slice of the
/// second hour, the second pod's memory peaks and its CPU counter seems to jump.
fn shop(asked: &Asked) -> Reply {
    let is_peak = asked.query.contains("max_over_time");
    let pods = |usual: [f64; 2], spike: f64| -> Vec<Value> {
        let value =
            |pod, time| if pod == 1 && is_peak && time == START + HOUR + 600 { spike } else { usual[pod] };
        (0..2)
            .map(|pod| {
                asked.stream(json!({"pod": PODS[pod], "container": "app"}), |time| Some(value(pod, time)))
            })
            .collect()
    };
    matrix(match &asked.query {
        query if query.contains("kube_pod") => vec![],
        query if query.contains("count_over_time(container_oom") => {
            vec![asked.stream(json!({}), |_| Some(2.0))]
        }
        query if query.contains("machine_cpu_cores") => vec![asked.stream(json!({}), |_| Some(16.0))],
        query if query.contains("cpu_usage_seconds") => pods([2.0, 1.0], 165.0),
        query if query.contains("working_set") => pods([500.0 * MIB, 400.0 * MIB], 1100.0 * MIB),
        _ => vec![],
    })
}

#[test]
fn a_brief_memory_peak_of_any_pod_is_kept_with_its_time() {
    let answer = read(&Mock::start(shop).url, 3, FLAGS);
    let memory = series(&answer, WEB, "memory");
    assert_eq!(column(memory, "value"), [500.0 * MIB; 3]);
    assert_eq!(column(memory, "peak"), [500.0 * MIB, 1100.0 * MIB, 500.0 * MIB]);
    assert!(warning(&answer, "scraped_peaks").contains("lower bounds"));
    assert!(warning(&answer, "guessed_workloads").contains(PODS[0]));
}

#[test]
fn impossible_cpu_is_left_out_and_reported() {
    let answer = read(&Mock::start(shop).url, 3, FLAGS);
    assert_eq!(column(series(&answer, WEB, "cpu"), "peak"), [2.0; 3]);
    let message = warning(&answer, "impossible_cpu");
    assert!(
        ["165 cores", "2024-03-04 01:10Z", "missing"].iter().all(|words| message.contains(words)),
        "{message}"
    );
}

#[test]
fn pods_can_be_added_up() {
    let answer = read(&Mock::start(shop).url, 1, &format!("{FLAGS} --pods sum"));
    assert_eq!(names(&answer), ["total", WEB]);
    assert_eq!(column(series(&answer, "total", "cpu"), "value"), [3.0]);
}

#[test]
fn usage_is_asked_for_per_container_without_pod_totals_or_the_pause_container() {
    let mock = Mock::start(shop);
    read(&mock.url, 1, FLAGS);
    let mut usage = mock.asked();
    usage.retain(|asked| asked.query.contains("cpu_usage_seconds") || asked.query.contains("working_set"));
    assert!(usage.len() >= 4);
    for Asked { query, .. } in usage {
        assert!(query.contains(r#"container!="",container!="POD""#), "{query}");
        assert!(query.contains("max by (cluster,pod,container)") && !query.contains("sum"), "{query}");
    }
}

#[test]
fn a_workload_that_is_not_there_is_named() {
    let mock = Mock::start(shop);
    let answer = read(&mock.url, 1, &format!("{FLAGS} --workload Deployment/web --workload cart"));
    assert!(warning(&answer, "missing_workload").ends_with("cart"));
    Scratch::new()
        .run(&demand(&mock.url, 1, &format!("{FLAGS} --workload we")))
        .expect_error(1, &["no workload we;"]);
}

#[test]
fn a_plan_never_goes_below_the_peak_and_says_when_it_was() {
    let line =
        demand(&Mock::start(shop).url, 96, &format!("{FLAGS} --horizon 2h")).replacen("demand", "plan", 1);
    let answer = Scratch::new().json(&line);
    assert!(column(series(&answer, WEB, "memory"), "capacity").iter().all(|bytes| *bytes >= 1100.0 * MIB));
    assert!(answer["pools"].to_string().contains("2024-03-04 01:00Z"));
    let patch = Scratch::new().run(&format!("{line} --emit kubernetes")).expect_code(0).stdout;
    assert!(
        ["Deployment", "shop", "web", "app", "limits"].iter().all(|word| patch.contains(word)),
        "{patch}"
    );
}

#[test]
fn patches_follow_the_plans_own_options() {
    let mock = Mock::start(shop);
    let run = |flags: &str| {
        let line = demand(&mock.url, 96, &format!("{FLAGS} --emit kubernetes {flags}"));
        Scratch::new().run(&line.replacen("demand", "plan", 1))
    };
    let patch = run("--resource cpu --cpu-limit --spare 50%").expect_code(0).stdout;
    assert!(patch.matches("cpu: 3000m").count() == 2 && !patch.contains("memory"), "{patch}");
    run("--resource cpu --least 1").expect_error(2, &["--least"]);
}

#[test]
fn an_init_container_is_sized_from_its_short_life_and_marked() {
    let mock = Mock::start(|asked| {
        let labels = |container| json!({"pod": PODS[0], "container": container});
        let usage = |amount: f64| {
            let at_start =
                |time| (time <= START + 900).then_some(amount * (1.0 + (time - START) as f64 / 900.0));
            vec![asked.stream(labels("app"), |_| Some(amount)), asked.stream(labels("migrate"), at_start)]
        };
        matrix(match &asked.query {
            query if query.contains("init_container") => vec![asked.stream(labels("migrate"), |_| Some(1.0))],
            query if query.contains("kube_pod") => vec![],
            query if query.contains("cpu_usage_seconds") => usage(0.25),
            query if query.contains("working_set") => usage(50.0 * MIB),
            _ => vec![],
        })
    });
    let line =
        demand(&mock.url, 12, &format!("{FLAGS} --horizon 2h --constant")).replacen("demand", "plan", 1);
    let answer = Scratch::new().json(&line);
    let [cpu, memory] = ["cpu", "memory"].map(|resource| series(&answer, "deployment/web/migrate", resource));
    assert_eq!((column(cpu, "capacity"), &cpu["container"]["init"]), (vec![0.5; 2], &json!(true)));
    // Its peak of 100Mi, with headroom.
    assert!((101.0..=150.0).contains(&(column(memory, "capacity")[0] / MIB)), "{memory}");
    assert!(answer["warnings"].to_string().contains("not running now"), "{answer}");
}

/// The patches for one pod of this name, with a container of that name.
fn patch_for(pod: &str, container: &'static str) -> String {
    let pod = pod.to_owned();
    let mock = Mock::start(move |asked| {
        let usage = asked.stream(json!({"pod": pod, "container": container}), |_| Some(100.0 * MIB));
        matrix(asked.query.contains("working_set").then_some(usage))
    });
    let line = demand(&mock.url, 96, "--namespace 1e3 --step 1h --horizon 2h --emit kubernetes");
    Scratch::new().run(&line.replacen("demand", "plan", 1)).expect_code(0).stdout
}

#[test]
fn names_stay_text_in_a_patch() {
    for (name, quoted) in [("true", r#""true""#), ("a: b", r#""a: b""#), ("a\n- \"b\\", r#""a\n- \"b\\""#)] {
        let start = format!(
            "apiVersion: apps/v1\nkind: \"StatefulSet\"\nmetadata:\n  name: {quoted}\n  namespace: \"1e3\"\n\
             spec:\n  template:\n    spec:\n      containers:\n      - name: {quoted}\n        resources:\n"
        );
        let patch = patch_for(&format!("{name}-0"), name);
        assert!(patch.starts_with(&start), "{patch}");
    }
}

#[test]
fn a_patch_reaches_the_pod_template_of_its_kind() {
    let patch = patch_for("backup-28901460-7kq2m", "app");
    let path = "\nspec:\n  jobTemplate:\n    spec:\n      template:\n        spec:\n          containers:\n";
    assert!(
        patch.starts_with("apiVersion: batch/v1\nkind: \"CronJob\"\n") && patch.contains(path),
        "{patch}"
    );
    let patch = patch_for(PODS[0], "app");
    let path =
        "\nspec:\n  template:\n    spec:\n      containers:\n      - name: \"app\"\n        resources:\n";
    assert!(patch.starts_with("apiVersion: apps/v1\n") && patch.contains(path), "{patch}");
}

#[test]
fn nodes_hold_every_pod_and_requests_only_one() {
    let mock = Mock::start(shop);
    let line = demand(&mock.url, 12, &format!("{FLAGS} --horizon 2h")).replacen("demand", "plan", 1);
    let answer = Scratch::new().json(&format!("{line} --node cpu=1,memory=8Gi"));
    assert_eq!(
        (names(&answer), column(series(&answer, "total", "cpu"), "value")),
        (vec!["total"], vec![3.0; 2])
    );
    Scratch::new().run(&format!("{line} --pods sum --emit kubernetes")).expect_error(2, &["one pod"]);
}
