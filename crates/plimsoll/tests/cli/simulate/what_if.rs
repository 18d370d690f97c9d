//! Targets, other work, and plans for a cluster with a queue.

use plimsoll_core::demand::Amounts;
use plimsoll_core::queue::{Cap, QueuedJob, Scheduler};
use serde_json::Value;

use super::{HEADER, assert_near, cores, mean, mean_wait, reference, rows, with_log, workload};
use crate::support::{Finished, Scratch, warning_codes};

#[test]
fn a_target_gets_the_least_size_that_meets_it() {
    let jobs = workload(300, 11);
    let scratch = with_log(&cores(48), &jobs);
    let answer =
        scratch.json("simulate jobs.csv --current cpu=48 --target 'wait_mean<=10m' --report page.html");
    let [least, cautious] =
        ["capacity", "cautious"].map(|size| answer["target"][size]["cpu"].as_f64().unwrap() as i64);
    let wait = |count| mean(&reference::waits(&cores(count), &jobs));
    assert!(wait(least) <= 600.0 && wait(least - 1) > 600.0 && cautious > least, "{least} {cautious}");
    assert_eq!(answer["scenarios"][0]["capacity"], answer["target"]["capacity"]);
    assert!(scratch.read("page.html").contains("The wait of 90% of jobs"));
}

#[test]
fn no_size_meets_a_target_where_users_wait_for_their_own_jobs() {
    let caps = vec![Cap { jobs: 1, ..Cap::NONE }];
    let scratch = with_log(&Scheduler { caps, ..cores(128) }, &workload(200, 12));
    let text =
        scratch.run("simulate jobs.csv --current cpu=128 --target 'wait_mean<=1m'").expect_code(3).stdout;
    assert!(text.starts_with("No size meets wait_mean<=1m."), "{text}");
}

#[test]
fn a_size_that_is_too_small_says_what_it_cannot_do() {
    let jobs = workload(200, 13);
    let answer = with_log(&cores(54), &jobs).json("simulate jobs.csv --current cpu=54 --capacity cpu=12");
    assert_eq!(answer["scenarios"][0]["too_large"], jobs.iter().filter(|job| job.need.0[0] > 12).count());
    assert!(["jobs_too_large", "overloaded"].iter().all(|code| warning_codes(&answer).contains(code)));
}

#[test]
fn growth_adds_that_much_work_from_those_users() {
    let jobs = workload(600, 14);
    let scratch = with_log(&cores(200), &jobs);
    let ask = |growth: &str| {
        scratch.json(&format!("simulate jobs.csv --current cpu=200 {growth} --capacity cpu=200"))["scenarios"]
            [0]
        .take()
    };
    let used = |scenario: &Value| scenario["utilisation"]["cpu"].as_f64().unwrap();
    let today = ask("");
    for (growth, factor) in [("--growth 30%", 1.3), ("--growth -40%", 0.6), ("--growth 150%", 2.5)] {
        assert_near(used(&ask(growth)), factor * used(&today), 0.03);
    }
    assert!(mean_wait(&ask("--growth 300%")) > 60.0 && mean_wait(&today) < 1.0);
    let count = |scenario: &Value, cluster: usize| scenario["by_cluster"][cluster]["jobs"].as_u64().unwrap();
    let (before, after) = (ask("--clusters 2"), ask("--clusters 2 --growth U2=100%"));
    assert_eq!((count(&after, 0), count(&after, 1)), (count(&before, 0), 2 * count(&before, 1)));
}

#[test]
fn tighter_requests_are_replayed_as_such() {
    let with_memory =
        |job: QueuedJob| QueuedJob { need: Amounts([job.need.0[0], 8 * i64::from(job.user + 1), 0]), ..job };
    let jobs: Vec<QueuedJob> = workload(300, 15).into_iter().map(with_memory).collect();
    let site = Scheduler { usable: Amounts([64, 320, 0]), ..cores(0) };
    let scratch = with_log(&site, &jobs);
    let check = |flag: &str, edit: fn(&QueuedJob) -> QueuedJob| {
        let answer =
            scratch.json(&format!("simulate jobs.csv --current cpu=64,memory=320Gi --capacity +0% {flag}"));
        let wanted = mean(&reference::waits(&site, &jobs.iter().map(edit).collect::<Vec<_>>()));
        assert_near(mean_wait(&answer["scenarios"][0]), wanted, 1e-9);
        assert_ne!(answer["scenarios"][0]["mean_ratio"], 1.0);
    };
    check("--time-margin 0", |job| QueuedJob { limit: job.run, ..*job });
    check("--memory-margin 100%", |job| QueuedJob {
        need: Amounts([job.need.0[0], job.need.0[1] / 2, 0]),
        ..*job
    });
}

#[test]
fn a_plan_is_the_same_whatever_size_the_jobs_ran_on() {
    let (jobs, scratch) = (workload(500, 16), Scratch::new());
    let now = jobs[499].submit;
    let plan = |count: i64, flags: &str| {
        scratch.write(
            "jobs.csv",
            HEADER.to_owned() + &rows(&jobs, &reference::waits(&cores(count), &jobs), "main"),
        );
        scratch.json(&format!("plan jobs.csv --horizon 2h --node cpu=4 --resource cpu --now {now} {flags}"))
    };
    let nodes = |plan: &Value| plan["pools"][0]["most"].as_f64().unwrap();
    let (roomy, full, backlog) = (plan(1000, ""), plan(48, "--current 12"), plan(56, "--basis needed"));
    assert!(roomy["queue"].is_null() && warning_codes(&full).contains(&"jobs_waited"));
    for queued in [&full, &backlog] {
        assert_near(nodes(queued), nodes(&roomy), 0.15);
    }
    let least = |plan: &Value| plan["queue"]["target"]["capacity"]["nodes"].as_f64().unwrap();
    assert!(nodes(&roomy) > 18.0 && least(&full) < 16.0 && least(&full) == least(&backlog), "{full}");
}

#[test]
fn a_plan_refuses_a_piped_log_only_if_its_jobs_waited() {
    let plan = |count: i64| {
        let scratch = with_log(&cores(count), &workload(500, 16));
        let log = std::fs::File::open(scratch.path("jobs.csv")).unwrap();
        Finished::of(scratch.command(&["plan", "-", "--horizon", "2h"]).stdin(log))
    };
    plan(48).expect_error(2, &["jobs waited", "as a file"]);
    plan(1000).expect_code(0);
}

#[test]
fn a_size_far_above_what_the_waits_show_is_questioned() {
    let scratch = with_log(&cores(56), &workload(300, 11));
    let is_questioned = |count: i64| {
        let answer = scratch.json(&format!("simulate jobs.csv --current cpu={count} --capacity cpu=+8"));
        warning_codes(&answer).contains(&"little_usable")
    };
    assert_eq!([56, 560].map(is_questioned), [false, true]);
}
