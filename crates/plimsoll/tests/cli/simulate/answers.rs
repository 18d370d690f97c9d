//! The fit, and what is said when there is none.

use plimsoll_core::demand::Amounts;
use plimsoll_core::queue::{Cap, QueuedJob, Scheduler};
use serde_json::json;

use super::{HEADER, START, assert_near, cores, mean, mean_wait, reference, rows, with_log, workload};
use crate::support::{Scratch, warning_codes};

#[test]
fn nodes_that_are_down_are_found_and_allowed_for() {
    let jobs = workload(400, 1);
    let scratch = with_log(&cores(54), &jobs);
    let line = "simulate jobs.csv --current cpu=60 --capacity cpu=80 --capacity cpu=60 --price cpu=0.5";
    let answer = scratch.json(line);
    let [more, same] = [0, 1].map(|index| &answer["scenarios"][index]);
    assert_eq!((&more["capacity"], &more["cost"]), (&json!({"cpu": 80.0}), &json!(40.0)));
    assert_near(answer["fit"]["pools"][0]["usable"].as_f64().unwrap(), 0.9, 1e-9);
    assert_near(mean_wait(more), mean(&reference::waits(&cores(72), &jobs)), 1e-9);
    let mut recorded = reference::waits(&cores(54), &jobs);
    recorded.sort_unstable();
    assert_near(mean_wait(same), mean(&recorded), 1e-9);
    assert_near(
        same["wait"]["p90"].as_f64().unwrap(),
        0.9 * f64::from(recorded[359]) + 0.1 * f64::from(recorded[360]),
        1e-9,
    );
    let [lower, upper] = ["wait_lower", "wait_upper"].map(|end| same[end]["mean"].as_f64().unwrap());
    assert!(lower < mean_wait(same) && mean_wait(same) < upper);

    let work: f64 = jobs.iter().map(|job| f64::from(job.run) * job.need.0[0] as f64).sum();
    assert_near(
        more["utilisation"]["cpu"].as_f64().unwrap(),
        work / (jobs[399].submit - START) as f64 / 80.0,
        0.03,
    );
    for groups in ["by_partition", "by_size", "by_cluster"].map(|name| more[name].as_array().unwrap()) {
        let waiting = groups.iter().map(|group| mean_wait(group) * group["jobs"].as_f64().unwrap());
        assert_near(waiting.sum::<f64>() / 400.0, mean_wait(more), 1e-9);
    }
    assert_eq!(answer, scratch.json(&format!("{line} --threads 1")));
}

#[test]
fn fair_share_and_a_cap_on_users_are_found() {
    let site = |count: i64| {
        let caps = vec![Cap { amounts: Amounts([count / 5, i64::MAX, i64::MAX]), ..Cap::NONE }];
        Scheduler { fair_share: Some(86_400), caps, ..cores(count) }
    };
    let jobs = workload(400, 2);
    let answer = with_log(&site(55), &jobs).json("simulate jobs.csv --current cpu=55 --capacity cpu=70");
    let pool = &answer["fit"]["pools"][0];
    assert_eq!((&pool["fair_share"], &pool["user_cap"]), (&json!(86_400), &json!("cores")));
    assert_near(mean_wait(&answer["scenarios"][0]), mean(&reference::waits(&site(70), &jobs)), 0.01);
}

#[test]
fn whole_nodes_are_found() {
    let site = |nodes: i64| Scheduler { node: Amounts([8, 0, 0]), whole_nodes: true, ..cores(8 * nodes) };
    let jobs = workload(300, 3);
    let answer = with_log(&site(10), &jobs)
        .json("simulate jobs.csv --current nodes=10 --node cpu=8 --capacity nodes=+2");
    assert_eq!(answer["scenarios"][0]["capacity"], json!({"cpu": 96.0, "nodes": 12.0}));
    assert_near(mean_wait(&answer["scenarios"][0]), mean(&reference::waits(&site(12), &jobs)), 0.01);
}

#[test]
fn partitions_with_nodes_of_their_own_are_told_from_those_that_share() {
    let (first, second) = (workload(300, 4), workload(300, 5));
    let scratch = Scratch::new();
    let own = |jobs: &[QueuedJob], count, name| rows(jobs, &reference::waits(&cores(count), jobs), name);
    scratch.write("own.csv", [HEADER, &own(&first, 50, "old"), &own(&second, 64, "new")].concat());
    assert_eq!(scratch.json("simulate own.csv --capacity +10%")["fit"]["pools"].as_array().unwrap().len(), 2);
    let answer =
        scratch.json("simulate own.csv --current old:cpu=50 --current new:cpu=64 --capacity old:cpu=+20");
    let scenario = &answer["scenarios"][0];
    let of = |name: &str| {
        mean_wait(
            scenario["by_partition"].as_array().unwrap().iter().find(|group| group["name"] == name).unwrap(),
        )
    };
    assert_eq!(scenario["capacity"]["cpu"], 134.0);
    assert_near(of("old"), mean(&reference::waits(&cores(70), &first)), 1e-9);
    assert_near(of("new"), mean(&reference::waits(&cores(64), &second)), 1e-9);

    let shared = own(&first, 50, "old");
    let renamed = shared
        .lines()
        .map(|row| if row.starts_with("u1") { row.replace("old", "new") } else { row.to_owned() });
    scratch.write("shared.csv", HEADER.to_owned() + &renamed.collect::<Vec<_>>().join("\n") + "\n");
    assert_eq!(scratch.json("simulate shared.csv --capacity +10%")["fit"]["pools"][0]["name"], "total");
}

#[test]
fn waits_that_no_policy_explains_get_no_figures() {
    // The cluster is never near full, yet every job waits for hours.
    let (jobs, mut rng) = (workload(150, 6), fastrand::Rng::with_seed(1));
    let waits: Vec<u32> = jobs.iter().map(|_| rng.u32(100_000..200_000)).collect();
    let scratch = Scratch::new();
    scratch.write("jobs.csv", HEADER.to_owned() + &rows(&jobs, &waits, "main"));
    let answer = scratch.json("simulate jobs.csv --current cpu=1000 --capacity cpu=1200");
    assert!(
        answer["scenarios"][0]["wait"].is_null() && warning_codes(&answer).contains(&"no_fit"),
        "{answer}"
    );
    let text =
        scratch.run("simulate jobs.csv --current cpu=1000 --target 'wait_p90<=1h'").expect_code(3).stdout;
    assert!(text.starts_with("No waits can be given") && text.contains("100% of the waiting"), "{text}");

    scratch.write("starts.csv", "user,start,end,cpus\na,1000,2000,4\nb,1500,2500,4\na,3000,4000,2\n");
    let answer = scratch.json("simulate starts.csv --capacity cpu=4");
    assert!(answer["scenarios"][0]["wait"].is_null() && answer["recorded"].is_null());
    assert!(answer["fit"]["missing"][0].as_str().unwrap().contains("submitted"));
}

#[test]
fn jobs_that_never_waited_for_room_change_no_wait() {
    let scratch = Scratch::new();
    let ran = "JobID|User|Submit|Eligible|Start|End|ReqCPUS|AllocCPUS|State|Reason\n\
        1|a|@00|@00|@00|@10|4|4|COMPLETED|None\n\
        2|b|@00|@00|@10|@20|4|4|COMPLETED|None\n\
        3|c|@01|@18|@20|@30|4|4|COMPLETED|None\n";
    let others = "4|d|@02|Unknown|Unknown|Unknown|4|0|PENDING|JobHeldUser\n\
        5|d|@03|@03|None|@25|4|0|CANCELLED by 5|None\n\
        6|d|@04|@04|Unknown|Unknown|4000|0|PENDING|PartitionConfig\n";
    scratch.write("jobs.sacct", format!("{ran}{others}").replace('@', "2024-03-01T09:00:"));
    let answer = scratch.json("simulate jobs.sacct --current cpu=4 --capacity cpu=4 --capacity cpu=8");
    let counts = json!({"replayed": 3, "still_waiting": 0, "held": 1, "cancelled_while_pending": 1, "could_never_run": 1});
    assert_eq!(answer["jobs"], counts);
    assert_near(mean_wait(&answer["scenarios"][0]), (10.0 + 2.0) / 3.0, 1e-9);
    assert!(mean_wait(&answer["scenarios"][1]) < 1e-9);
}

#[test]
fn a_question_that_cannot_be_answered_is_refused_with_its_cause() {
    let scratch = with_log(&cores(54), &workload(20, 7));
    for (flags, words) in [
        ("--capacity nodes=+2", "--current nodes=AMOUNT"),
        ("--capacity cpu=-999", "leaves nothing"),
        ("--capacity 20%", "+20%"),
        ("--capacity cpu=60,cpu=70", "twice"),
        ("--capacity fat:cpu=8", "the log has main"),
        ("--current cpu=+8", "not a change"),
        ("--current cpu=0", "leaves nothing"),
        ("--current cpu=1e300", "not an amount"),
        ("--node iops=3", "iops"),
        ("--target 'wait_p91<=1h'", "wait_p90"),
        ("--target 'wait_p90<=1h' --capacity cpu=8", "cannot go with"),
        ("--growth 20", "20%"),
        ("--growth U9=20%", "no user cluster"),
        ("--price gpu=2", "gpu"),
    ] {
        scratch.run(&format!("simulate jobs.csv {flags}")).expect_error(2, &[words]);
    }
    scratch.write("pending.csv", "user,submit,start,end,cpus\na,1000,,,4\nb,9000,,,4\n");
    scratch.run("simulate pending.csv").expect_error(1, &["nothing to replay"]);
}
