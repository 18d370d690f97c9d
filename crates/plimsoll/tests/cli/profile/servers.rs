//! A server under the limits, and its load outside them.

use super::*;

/// It takes `$1` seconds to start, and says how it was stopped.
const SERVER: &str = "trap 'rm -f up; echo stop >> trace; exit' TERM; echo start >> trace; sleep $1; touch up; while :; do sleep 0.05; done";
const FLAGS: &str = r"--server 'sh server {delay}' --ready 'test -e up' --capture 'rate=\d+' -- sh -c 'echo load >> trace; echo 5'";

#[test]
fn each_size_starts_cold_and_is_warmed_within_one_life() {
    let scratch = Scratch::new();
    scratch.write("server", SERVER);
    scratch.json(&format!(
        "profile --out runs.csv --design grid --repeats 2 --warmup auto --vary delay=0.1 {FLAGS}"
    ));
    assert_eq!(scratch.read("trace"), "start\nload\nload\nstop\n".repeat(2));
    assert_nothing_left(&scratch);
}

#[test]
fn a_size_that_cannot_start_in_time_is_a_timeout() {
    let scratch = Scratch::new();
    scratch.write("server", SERVER);
    scratch
        .run(&format!("{ONCE} --vary delay=60 --ready-timeout 1s {FLAGS}"))
        .expect_error(1, &["--ready-timeout"]);
    let row = &rows(&scratch)[0];
    assert_eq!((row.text("status"), row.text("run_note")), ("timeout", "the server was not ready within 1s"));
    assert!(!scratch.read("trace").contains("load"));
    assert_nothing_left(&scratch);
}

#[test]
fn a_server_that_exits_and_is_never_ready_stops_the_experiment_with_what_both_said() {
    let scratch = Scratch::new();
    let flags = "--vary cpu=1:9 --ready-timeout 1s --server 'echo forked' --ready 'ls absent'";
    scratch
        .run(&format!("profile --driver none --out runs.csv {flags} -- true"))
        .expect_error(1, &["not ready within 1s", "| forked", "| ls:"]);
    assert_eq!(column(&rows(&scratch), "status"), ["timeout"; 2]);
}

#[test]
fn a_server_that_dies_fails_the_run_and_137_is_not_taken_for_oom() {
    let scratch = Scratch::new();
    scratch.write("server", "echo no room >&2; exit 137");
    scratch
        .run(&format!("{ONCE} --vary delay=0 {FLAGS}"))
        .expect_error(1, &["the server exited with 137", "| no room"]);
    assert_eq!(column(&rows(&scratch), "status"), ["failed"]);
}

#[test]
fn another_server_in_its_place_is_not_measured() {
    let scratch = Scratch::new();
    scratch.write("up", "");
    scratch
        .run(&format!("{ONCE} --vary delay=0 {FLAGS}"))
        .expect_error(1, &["before the server has started"]);
}

#[test]
#[ignore = "needs root and Redis"]
fn redis_is_throttled_and_its_load_is_not() {
    let (_turn, scratch) = (alone(), Scratch::new());
    scratch.json(&format!(
        "{ONCE} --vary cpu=0.02,0.4 --server 'redis-server --port 0 --unixsocket socket --save \"\"' --ready 'redis-cli -s socket ping' \
         --tool redis-benchmark -- redis-benchmark -s socket -t get -n 20000 --csv"
    ));
    let [small, large] = &rows_by(&scratch, "cpu")[..] else { panic!() };
    assert!(large.number("requests_per_s") > 2.0 * small.number("requests_per_s"), "{small:?} {large:?}");
    assert!(small.number("run_throttled_share") > 0.5 && small.number("run_cpu_used") < 0.03, "{small:?}");
    assert_nothing_left(&scratch);
}

#[test]
fn a_longer_wait_for_the_server_retries_it_also_in_a_file_with_no_column_for_that() {
    for has_column in [true, false] {
        let scratch = Scratch::new();
        scratch.write("server", SERVER);
        let line = |limit| format!("{ONCE} --vary delay=0,2.5 --ready-timeout {limit} {FLAGS}");
        scratch.json(&line("2s"));
        let mut saved = scratch.read("runs.csv");
        if has_column {
            saved = saved.replace("within 2s", "in time");
        } else {
            saved = saved.replace("run_ready_s", "remark");
        }
        scratch.write("runs.csv", &saved);
        scratch.json(&line("2s"));
        assert_eq!(scratch.read("runs.csv"), saved);
        scratch.run(&line("1m")).expect_error(0, &["timeout is now longer"]);
        let rows = rows(&scratch);
        assert_eq!(column(&rows, "run_role"), ["void", "sample", "sample"]);
        assert!(rows[2].number("run_ready_s") >= 2.5 && scratch.read("runs.csv").contains(",rate\n"));
    }
}
