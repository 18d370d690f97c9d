//! A synthetic namespace on a real Prometheus, with the series that cAdvisor and kube-state-metrics give.

use std::iter::StepBy;
use std::ops::Range;
use std::time::Duration;

use plimsoll_core::series::{Demand, OomKill};
use plimsoll_core::units::Step;
use plimsoll_io::prometheus::{Connection, History, Request};
use plimsoll_kube::{Namespace, Pods, Scope};

use super::real::{Prometheus, Samples};
use super::{HOUR, MIB, START, column, demand, names, read, series, warning};
use crate::support::{Scratch, warning_codes};

const FLAGS: &str = "--namespace shop --step 1h";
const WEB: &str = "deployment/web/app";
/// From before the three hours that are read until after them, in minutes.
const ALWAYS: Range<i64> = -10..190;

/// Scrapes every 15 s during some minutes, off the whole minute as real ones are.
fn scrapes(minutes: Range<i64>) -> StepBy<Range<i64>> {
    (START + minutes.start * 60 + 7..START + minutes.end * 60).step_by(15)
}

#[derive(Default)]
struct Shop(Samples);

impl Shop {
    fn add(&mut self, metric: &str, labels: &str, minutes: Range<i64>, value: impl Fn(i64) -> f64) {
        self.0.add(&format!(r#"{metric}{{namespace="shop",{labels}}}"#), scrapes(minutes), |time| {
            value(time - START)
        });
    }

    fn owns(&mut self, kind: &str, name: &str, metric: &str, owned: &str) {
        self.add(metric, &format!(r#"{owned},owner_kind="{kind}",owner_name="{name}""#), ALWAYS, |_| 1.0);
    }

    /// A pod of the Deployment `web`, whose name does not give its owner away.
    fn web_pod(&mut self, pod: &str, replica_set: &str) {
        self.owns("ReplicaSet", replica_set, "kube_pod_owner", &format!(r#"pod="{pod}""#));
        self.owns("Deployment", "web", "kube_replicaset_owner", &format!(r#"replicaset="{replica_set}""#));
    }

    fn uses(&mut self, labels: &str, minutes: Range<i64>, cores: f64, mib: f64) {
        let born = minutes.start * 60;
        self.add("container_cpu_usage_seconds_total", labels, minutes.clone(), |time| {
            cores * (time - born) as f64
        });
        self.add("container_memory_working_set_bytes", labels, minutes, |_| mib * MIB);
    }

    fn is_given(&mut self, what: &str, labels: &str, resource: &str, minutes: Range<i64>, amount: f64) {
        let metric = format!("kube_pod_container_resource_{what}");
        self.add(&metric, &format!(r#"{labels},resource="{resource}""#), minutes, |_| amount);
    }
}

fn app(pod: &str) -> String {
    format!(r#"pod="{pod}",container="app""#)
}

/// The demand with what `demand --json` leaves out.
fn read_directly(prometheus: &Prometheus) -> Demand {
    let connection = Connection {
        url: prometheus.url(),
        login: None,
        headers: Vec::new(),
        secret_headers: Vec::new(),
        authorities: None,
        timeout: Duration::from_secs(60),
        retries: 0,
    };
    let history = History { from: START, now: START + 3 * HOUR, step: Step::HOUR, resolution: Step::MINUTE };
    let scope = Scope { namespaces: vec!["shop".to_owned()], ..Scope::default() };
    let namespace = Namespace { scope, pods: Pods::Busiest, sizing: None };
    Request { connection, history, subject: Box::new(namespace) }.read().unwrap()
}

#[test]
#[ignore = "needs Prometheus"]
fn a_restart_and_the_pods_own_total_do_not_double_the_usage() {
    let mut shop = Shop::default();
    shop.web_pod("web-a", "web-1");
    // The old container's series goes on for five minutes beside the new one's.
    shop.uses(&format!(r#"{},id="old""#, app("web-a")), -10..95, 0.5, 300.0);
    shop.uses(&format!(r#"{},id="new""#, app("web-a")), 90..190, 0.5, 300.0);
    shop.uses(r#"pod="web-a""#, ALWAYS, 0.6, 301.0);
    shop.uses(r#"pod="web-a",container="POD""#, ALWAYS, 0.1, 1.0);
    let prometheus = Prometheus::serving(shop.0);
    let answer = read(&prometheus.url(), 3, &format!("{FLAGS} --pods sum"));
    assert_eq!(names(&answer), ["total", WEB]);
    for field in ["value", "peak"] {
        assert_eq!(column(series(&answer, "total", "cpu"), field), [0.5; 3]);
        assert_eq!(column(series(&answer, "total", "memory"), field), [300.0 * MIB; 3]);
    }
    assert_eq!(warning_codes(&answer), ["scraped_peaks"]);
}

#[test]
#[ignore = "needs Prometheus"]
fn pods_are_grouped_by_owner_across_a_rollout_with_todays_request() {
    let mut shop = Shop::default();
    for (pod, replica_set, minutes, cores, request) in
        [("web-a", "web-1", -10..60, 0.5, 2.0), ("web-b", "web-2", 50..190, 0.25, 1.0)]
    {
        shop.web_pod(pod, replica_set);
        shop.uses(&app(pod), minutes.clone(), cores, 100.0);
        shop.is_given("requests", &app(pod), "cpu", minutes, request);
    }
    shop.owns("StatefulSet", "web-db", "kube_pod_owner", r#"pod="web-db-0""#);
    shop.owns("Job", "backup-1", "kube_pod_owner", r#"pod="backup-1-a""#);
    shop.owns("CronJob", "backup", "kube_job_owner", r#"job_name="backup-1""#);
    shop.owns("<none>", "<none>", "kube_pod_owner", r#"pod="debug-1""#);
    for pod in ["web-db-0", "backup-1-a", "debug-1"] {
        shop.uses(&app(pod), ALWAYS, 0.1, 10.0);
    }
    let prometheus = Prometheus::serving(shop.0);
    let answer = read(&prometheus.url(), 3, FLAGS);
    assert_eq!(names(&answer), ["cronjob/backup/app", "pod/debug-1/app", WEB, "statefulset/web-db/app"]);
    assert_eq!(column(series(&answer, WEB, "cpu"), "value")[0], 0.5);
    assert_eq!(column(series(&answer, WEB, "cpu"), "value")[2], 0.25);
    assert_eq!(names(&read(&prometheus.url(), 3, &format!("{FLAGS} --workload web"))), [WEB]);
    let demand = read_directly(&prometheus);
    let web = demand.series.iter().find(|series| series.name == WEB && series.resource == "cpu").unwrap();
    assert_eq!((web.capacity, web.container.as_ref().unwrap().kind.as_str()), (Some(1.0), "Deployment"));
}

#[test]
#[ignore = "needs Prometheus"]
fn a_peak_of_one_scrape_is_seen() {
    let mut shop = Shop::default();
    shop.web_pod("web-a", "web-1");
    let mib = |time| if time == HOUR + 22 { 1100.0 } else { 400.0 };
    shop.add("container_memory_working_set_bytes", &app("web-a"), ALWAYS, |time| mib(time) * MIB);
    let prometheus = Prometheus::serving(shop.0);
    let answer = read(&prometheus.url(), 3, FLAGS);
    assert_eq!(column(series(&answer, WEB, "memory"), "peak"), [400.0 * MIB, 1100.0 * MIB, 400.0 * MIB]);
    assert!(warning(&answer, "missing_resource").contains("container_cpu_usage_seconds_total"));
}

#[test]
#[ignore = "needs Prometheus"]
fn oom_kills_are_counted_with_the_limit_of_their_time() {
    let mut shop = Shop::default();
    let (restarts, reason) =
        ("kube_pod_container_status_restarts_total", "kube_pod_container_status_last_terminated_reason");
    let oom = |pod| format!(r#"{},reason="OOMKilled""#, app(pod));
    // Killed before the history, at minute 30, and with a higher limit at minute 100. The kernel saw it too.
    shop.uses(&app("db-0"), ALWAYS, 0.1, 200.0);
    let ends = |time| 1.0 + f64::from(time > 30 * 60) + f64::from(time > 100 * 60);
    shop.add(restarts, &app("db-0"), ALWAYS, ends);
    shop.add("container_oom_events_total", &app("db-0"), ALWAYS, ends);
    shop.add(reason, &oom("db-0"), ALWAYS, |_| 1.0);
    shop.is_given("limits", &app("db-0"), "memory", -10..60, 256.0 * MIB);
    shop.is_given("limits", &app("db-0"), "memory", 60..190, 512.0 * MIB);
    // Killed before its first scrape.
    shop.add(restarts, &app("loader"), 150..190, |_| 0.0);
    shop.add("kube_pod_container_status_terminated_reason", &oom("loader"), 150..190, |_| 1.0);
    // Restarted for another reason.
    shop.uses(&app("proxy"), ALWAYS, 0.1, 20.0);
    shop.add(restarts, &app("proxy"), ALWAYS, ends);

    let demand = read_directly(&Prometheus::serving(shop.0));
    let memory = demand.series.iter().filter(|series| series.resource == "memory");
    let kills: Vec<_> = memory.map(|series| (series.name.as_str(), series.oom_kills.clone())).collect();
    let kill = |minute: i64, mib: Option<f64>| OomKill {
        time: START + minute * 60,
        limit: mib.map(|mib| mib * MIB),
    };
    let db = vec![kill(31, Some(256.0)), kill(101, Some(512.0))];
    assert_eq!(
        kills,
        [("statefulset/db/app", db), ("pod/loader/app", vec![kill(151, None)]), ("pod/proxy/app", vec![])]
    );
}

#[test]
#[ignore = "needs Prometheus"]
fn a_false_counter_reset_is_caught_where_the_limit_is_enforced() {
    let mut shop = Shop::default();
    shop.0.add("machine_cpu_cores", scrapes(ALWAYS), |_| 192.0);
    // One scrape from a replica that lags, which rate() takes for a restart from zero.
    let seconds = |time| 10_000.0 + 2.0 * time as f64 - if time == HOUR + 622 { 40.0 } else { 0.0 };
    shop.add("container_cpu_usage_seconds_total", &app("capped"), ALWAYS, seconds);
    shop.is_given("limits", &app("capped"), "cpu", ALWAYS, 2.0);
    shop.add("container_cpu_cfs_periods_total", &app("capped"), ALWAYS, |time| (time + HOUR) as f64 * 10.0);
    shop.add("container_cpu_cfs_throttled_periods_total", &app("capped"), ALWAYS, |time| {
        (time + HOUR) as f64 * 5.0
    });
    // A kubelet can be told to enforce no limit.
    shop.uses(&app("free"), ALWAYS, 8.0, 10.0);
    shop.is_given("limits", &app("free"), "cpu", ALWAYS, 2.0);
    let prometheus = Prometheus::serving(shop.0);
    let answer = read(&prometheus.url(), 3, FLAGS);
    assert_eq!(column(series(&answer, "pod/capped/app", "cpu"), "peak"), [2.0; 3]);
    assert_eq!(column(series(&answer, "pod/free/app", "cpu"), "peak"), [8.0; 3]);
    assert!(warning(&answer, "impossible_cpu").starts_with("pod/capped/app"));
    assert!(warning(&answer, "cpu_throttled").starts_with("pod/capped/app spent"));
}

#[test]
#[ignore = "needs Prometheus"]
fn clusters_can_be_told_apart_and_names_stay_text() {
    let mut shop = Shop::default();
    shop.uses(&format!(r#"{},cluster="eu""#, app("db-0")), ALWAYS, 1.0, 10.0);
    shop.uses(&format!(r#"{},cluster="u\"s""#, app("db-0")), ALWAYS, 0.5, 10.0);
    let prometheus = Prometheus::serving(shop.0);
    assert!(warning(&read(&prometheus.url(), 1, FLAGS), "several_clusters").contains(r#"eu, u"s"#));
    let answer = read(&prometheus.url(), 1, &format!(r#"{FLAGS} --label 'cluster=u"s'"#));
    assert_eq!(column(series(&answer, "statefulset/db/app", "cpu"), "value"), [0.5]);
    let odd = demand(&prometheus.url(), 1, r#"--namespace 'shop",pod!="\'"#);
    Scratch::new().run(&odd).expect_error(1, &["(namespace is one of shop)"]);
}

#[test]
#[ignore = "needs Prometheus"]
fn pods_that_run_one_after_another_are_not_added_up() {
    let mut shop = Shop::default();
    for start in (-10..70).step_by(2) {
        shop.uses(&app(&format!("task{}", start + 10)), start..start + 2, 1.0, 100.0);
    }
    let prometheus = Prometheus::serving(shop.0);
    let answer = read(&prometheus.url(), 1, &format!("{FLAGS} --pods sum"));
    let cores = column(series(&answer, "total", "cpu"), "value")[0];
    assert!((0.9..1.1).contains(&cores), "{cores}");
    assert_eq!(column(series(&answer, "total", "memory"), "peak"), [100.0 * MIB]);
}
