//! What is published for a workload whose source is well.

use serde_json::{Value, json};

use super::service::Service;
use super::{now, switchable, workload};
use crate::prometheus::mock::{Mock, matrix};
use crate::prometheus::real::eventually;
use crate::support::Scratch;

const HOUR: i64 = 3600;

/// Replaces `load.csv` with hourly values from `start`, in one move, as the service may be reading it.
fn write_load(scratch: &Scratch, start: i64, values: impl Iterator<Item = f64>) {
    let rows: String =
        (0..).zip(values).map(|(hour, value)| format!("{},{value}\n", start + hour * HOUR)).collect();
    scratch.write("next.csv", format!("timestamp,load\n{rows}"));
    std::fs::rename(scratch.path("next.csv"), scratch.path("load.csv")).unwrap();
}

fn from_file(more: &str) -> String {
    format!("[[workload]]\nname = 'web'\nsource = 'load.csv'\nevery = '1s'\nhorizon = '6h'\n{more}")
}

fn points(answer: &Value) -> &Vec<Value> {
    answer["plan"]["series"][0]["points"].as_array().unwrap()
}

fn daily_cycle(hours: i32) -> impl Iterator<Item = f64> {
    (0..hours).map(|hour| f64::from(100 + 10 * (hour % 24) + hour * 7 % 5))
}

#[test]
fn the_plan_is_the_one_that_the_same_flags_give_and_its_current_step_is_published() {
    let scratch = Scratch::new();
    write_load(&scratch, (now() / HOUR - 98) * HOUR, daily_cycle(96));
    let service = Service::start(&scratch, &from_file("risk = 0.2\nspare = '10%'\nreplay = false"), &[]);
    service.status_when("web", |status| status["planned_at"].is_i64());
    let answer = service.json("/plans/web");
    assert_eq!(answer["plan"], scratch.json("plan load.csv --horizon 6h --risk 0.2 --spare 10%"));
    // The second is there for an hour that turns between two requests.
    let this_hour = |answer: &Value| {
        let point = points(answer).iter().find(|point| point["time"] == now() / HOUR * HOUR)?;
        let pairs = [
            ("forecast", "value"),
            ("forecast_lower", "lower"),
            ("forecast_upper", "upper"),
            ("capacity", "capacity"),
        ];
        Some(pairs.iter().all(|(metric, field)| service.metric(metric, "web") == point[field].as_f64()))
    };
    assert!(this_hour(&answer) == Some(true) || this_hour(&answer) == Some(true));
    assert!(service.metric("plan_age_seconds", "web").is_some());
    assert_eq!(service.metric("replicas", "web"), None);
}

#[test]
fn past_the_plans_end_its_last_capacity_is_held() {
    let scratch = Scratch::new();
    write_load(&scratch, (now() / HOUR - 200) * HOUR, daily_cycle(96));
    let service = Service::start(&scratch, &from_file(""), &[]);
    service.status_when("web", |status| status["planned_at"].is_i64());
    let answer = service.json("/plans/web");
    let [first, .., last] = &points(&answer)[..] else { panic!("{answer}") };
    assert_ne!(first["capacity"], last["capacity"]);
    let served = ["capacity", "plan_stale", "plan_remaining_seconds"].map(|name| service.metric(name, "web"));
    assert_eq!(served, [last["capacity"].as_f64(), Some(1.0), Some(0.0)]);
}

#[test]
fn the_recent_error_compares_what_was_served_with_what_came() {
    let scratch = Scratch::new();
    let start = (now() / HOUR - 50) * HOUR;
    write_load(&scratch, start, [100.0; 48].into_iter());
    let service = Service::start(&scratch, &from_file(""), &[]);
    service.status_when("web", |status| status["planned_at"].is_i64());
    assert_eq!(service.metric("forecast_error_ratio", "web"), None);
    write_load(&scratch, start, [100.0; 48].into_iter().chain([125.0; 2]));
    assert_eq!(eventually("the error is known", || service.metric("forecast_error_ratio", "web")), 0.2);
}

#[test]
fn replicas_are_published_only_for_a_stated_size() {
    let ((mock, _), scratch) = (switchable(), Scratch::new());
    // Synthetic runs: a core carries 15 requests a second, so a load of 100 takes four replicas of two cores.
    let run = |index: i32| {
        format!(
            "{},{}\n",
            1 + index / 3,
            f64::from(15 * (1 + index / 3)) * (0.99 + 0.01 * f64::from(index % 3))
        )
    };
    scratch.write("runs.csv", format!("cpu,requests_per_s\n{}", (0..18).map(run).collect::<String>()));
    scratch.run("fit runs.csv --method linear --out model.json").expect_code(0);
    let config = workload("free", &mock.url, "model = 'model.json'")
        + &workload("web", &mock.url, "model = 'model.json'\nvary = ['cpu=2']")
        + &workload(
            "hopeless",
            &mock.url,
            "model = 'model.json'\nvary = ['cpu=2']\ntarget = ['requests_per_s>=1000']",
        );
    let service = Service::start(&scratch, &config, &[]);
    service.planned("web");
    assert_eq!(service.metric("replicas", "web"), Some(4.0));
    // The manual's KEDA manifest reads this field.
    assert_eq!(service.json("/plans/web/current")["current"][0]["count"], 4);
    service.failed("free", "vary = [\"cpu=");
    service.failed("hopeless", "no allowed size");
    assert_eq!(["free", "hopeless"].map(|name| service.metric("replicas", name)), [None; 2]);
}

#[test]
fn a_slower_release_gets_more_replicas() {
    // Synthetic runs of an M/M/1 queue that serves 100 a second, and so carries 80 at 50 ms.
    let run = |index: i32| {
        let rate = f64::from(10 + 5 * (index / 2));
        format!("1,{rate},{rate},{}\n", (990.0 + 20.0 * f64::from(index % 2)) / (100.0 - rate))
    };
    let scratch = Scratch::new();
    scratch.write(
        "runs.csv",
        format!("cpu,rate,requests_per_s,mean_ms\n{}", (0..36).map(run).collect::<String>()),
    );
    scratch
        .run("fit runs.csv --metric requests_per_s,mean_ms --method linear --out model.json")
        .expect_code(0);
    let mock = Mock::start(|asked| {
        let answers = [("each", 40.0), ("usual", 1.0 / 60.0), ("slower", 1.0 / 35.0), ("sum(load)", 3000.0)];
        let found = answers.into_iter().find(|(name, _)| asked.query.contains(name));
        matrix([asked.stream(json!({}), |_| Some(found?.1))])
    });
    let names = ["usual", "slower", "silent"];
    let keys = "model = 'model.json'\nvary = ['cpu=1']\ntarget = ['mean_ms<=50']\nload-query = 'each'";
    let config = names.map(|name| workload(name, &mock.url, &format!("{keys}\nlatency-query = '{name}'")));
    let service = Service::start(&scratch, &config.concat().replace("'1s'", "'1h'"), &[]);
    let [usual, slower, silent] = names.map(|name| {
        service.planned(name);
        ["replicas", "model_slowdown_ratio", "capacity_correction_ratio"]
            .map(|metric| service.metric(metric, name))
    });
    assert!((0.9..1.1).contains(&usual[1].unwrap()) && usual[2] == Some(1.0), "{usual:?}");
    // It now serves 75 a second, and carries 55.
    assert!(
        (1.25..1.42).contains(&slower[1].unwrap()) && (0.62..0.75).contains(&slower[2].unwrap()),
        "{slower:?}"
    );
    assert!((55.0..66.0).contains(&slower[0].unwrap()) && usual[0] < Some(46.0), "{usual:?} {slower:?}");
    assert_eq!(silent, [usual[0], None, None]);
}
