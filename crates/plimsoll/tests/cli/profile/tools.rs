//! The presets, on output that `output/record.sh` recorded from the real tools.

use super::*;
use crate::support::in_repository;

fn replay(tool: &str, flags: &str) -> (Scratch, String) {
    let output = in_repository(&format!("crates/plimsoll/tests/cli/profile/output/{tool}.txt"));
    (
        Scratch::new(),
        format!("profile --out runs.csv --budget 1 --vary n=1 --tool {tool} {flags} -- cat '{output}'"),
    )
}

#[test]
fn each_preset_reads_successes_latency_and_errors() {
    let expected: [(&str, &[(&str, f64)]); 7] = [
        (
            "wrk",
            &[
                ("requests_per_s", 6770.07 * (6821.0 - 1706.0) / 6821.0),
                ("mean_ms", 0.71535),
                ("p99_ms", 4.77),
                ("run_errors", 1706.0),
            ],
        ),
        ("oha", &[("requests_per_s", 450.0), ("p99_ms", 20.0), ("run_errors", 110.0)]),
        ("k6", &[("requests_per_s", 0.75 * 1588.003), ("p95_ms", 1.13443), ("run_errors", 10.0)]),
        (
            "fio",
            &[
                ("ops_per_s", 6702.703 + 7135.135),
                ("mib_per_s", 54.054),
                ("p99_ms", 1.38445),
                ("run_errors", 0.0),
            ],
        ),
        ("sysbench", &[("events_per_s", 2135.0 / 1.0014), ("mean_ms", 0.47), ("p95_ms", 2.18)]),
        ("pgbench", &[("transactions_per_s", 529.712), ("mean_ms", 2.577), ("run_errors", 127.0)]),
        // 4,000 requests in 0.102 s and 0.085 s.
        ("redis-benchmark", &[("requests_per_s", 4000.0 / 0.187), ("p99_ms", 10.671)]),
    ];
    for (tool, figures) in expected {
        let (scratch, line) = replay(tool, "--max-errors 50%");
        scratch.json(&line);
        let row = &rows(&scratch)[0];
        for &(name, value) in figures {
            assert!((row.number(name) - value).abs() <= 1e-4 * value, "{tool} {name}: {row:?}");
        }
    }
}

#[test]
fn fast_errors_are_not_throughput() {
    let (scratch, line) = replay("wrk", "");
    scratch.run(&line).expect_error(1, &["25.0% of the requests failed"]);
}

#[test]
fn a_missing_figure_names_the_flag_that_prints_it() {
    let (scratch, line) = replay("k6", "--max-errors 1 --target 'p99_ms<=5'");
    scratch.run(&line).expect_error(1, &["no p99_ms", "--summary-trend-stats"]);
    std::fs::remove_file(scratch.path("runs.csv")).unwrap();
    scratch
        .run(&format!("{ONCE} --vary n=1 --tool fio -- echo IOPS=5"))
        .expect_error(1, &["--output-format=json"]);
}

/// The rate that is read from a synthetic report of fio, whose jobs each made 6,000 requests.
///
/// A job is its group, its seconds, and more fields.
fn fio_rate(elapsed: u32, jobs: &[(u32, u32, &str)]) -> f64 {
    let job = |(index, (group, seconds, more)): (usize, &(u32, u32, &str))| {
        let figures = format!(r#"{{"total_ios": 6000, "io_bytes": 24576000, "runtime": {seconds}000}}"#);
        format!(
            r#"{{"jobname": "j{index}", "groupid": {group}, "error": 0, "elapsed": {elapsed}, {more} "read": {figures}}}"#
        )
    };
    let scratch = Scratch::new();
    let jobs: Vec<String> = jobs.iter().enumerate().map(job).collect();
    scratch.write("report", format!(r#"{{"jobs": [{}]}}"#, jobs.join(",")));
    scratch.json(&format!("{ONCE} --vary n=1 --tool fio -- cat report"));
    let row = &rows(&scratch)[0];
    assert!((row.number("mib_per_s") * 256.0 - row.number("ops_per_s")).abs() < 0.01, "{row:?}");
    row.number("ops_per_s")
}

#[test]
fn fio_jobs_add_up_only_while_they_run_together() {
    let (together, in_turn) = (1200.0, 600.0);
    let ramp = r#""job options": {"ramp_time": "1m"},"#;
    assert_eq!(fio_rate(11, &[(0, 10, ""), (0, 10, "")]), together);
    // A stonewall, and a new group that did not wait.
    assert_eq!(fio_rate(21, &[(0, 10, ""), (1, 10, "")]), in_turn);
    assert_eq!(fio_rate(11, &[(0, 10, ""), (1, 10, "")]), together);
    assert_eq!(fio_rate(141, &[(0, 10, ramp), (1, 10, ramp)]), in_turn);
    assert_eq!(fio_rate(71, &[(0, 10, ramp), (1, 10, ramp)]), together);
    assert_eq!(fio_rate(121, &[(0, 5, ""), (1, 60, ""), (2, 60, "")]), 150.0);
    // Within one group.
    assert_eq!(fio_rate(21, &[(0, 10, ""), (0, 10, r#""job options": {"wait_for": "j0"},"#)]), in_turn);
    assert_eq!(fio_rate(41, &[(0, 10, ""), (0, 10, r#""job options": {"startdelay": "30"},"#)]), in_turn);
    assert_eq!(fio_rate(21, &[(0, 2, ""), (0, 20, "")]), in_turn);
    assert_eq!(
        fio_rate(21, &[(0, 10, r#""job_runtime": 20000, "job options": {"wait_for": "j0"},"#)]),
        300.0
    );
    // Newer versions say when each job began.
    let starts = [r#""job_start": 1700000000000,"#, r#""job_start": 1700000005000,"#];
    assert_eq!(fio_rate(99, &[(0, 10, starts[0]), (1, 10, starts[1])]), 800.0);
}

#[test]
#[ignore = "needs fio"]
fn the_rate_of_real_fio_is_that_of_the_jobs_that_run_at_once() {
    let _turn = alone();
    for (jobs, at_once) in [
        ("--name=a --name=b --stonewall", 1.0),
        ("--name=a --name=b --new_group", 2.0),
        ("--name=a --name=b --wait_for=a", 1.0),
        ("--group_reporting --numjobs=2 --name=a --name=b --stonewall", 2.0),
        ("--name=a --rw=trim --name=b --unified_rw_reporting=both --name=c --unified_rw_reporting=1", 3.0),
    ] {
        let scratch = Scratch::new();
        let each = "--output-format=json --ioengine=null --size=1m --time_based --runtime=3 --rate_iops=100";
        scratch.json(&format!("{ONCE} --vary n=1 --tool fio -- fio {each} {jobs}"));
        let rate = rows(&scratch)[0].number("ops_per_s");
        assert!((rate / at_once - 100.0).abs() < 10.0, "{jobs}: {rate}");
    }
}

/// The run that `tool` gives for a recorded `output`.
fn replayed(tool: &str, output: &str) -> Row {
    let (scratch, line) = replay(output, "--max-errors 50%");
    scratch.json(&line.replace(&format!("--tool {output}"), &format!("--tool {tool}")));
    rows(&scratch).remove(0)
}

#[test]
fn presets_for_a_set_rate_count_what_was_not_served() {
    for (tool, output, [rate, p99, errors]) in [
        ("hey", "hey", [0.75 * 99.7102, 5.5, 75.0]),
        ("oha", "oha-rate", [0.75 * 99.9151, 7.843_613, 75.0]),
        ("vegeta", "vegeta", [270.0, 9.0, 90.0]),
        ("wrk2", "wrk2", [499.0, 12.0, 20.0]),
        // One user could not start 60 of 151 iterations.
        ("k6", "k6-arrival", [30.2805, 125.833, 60.0]),
        // It prints a 99th percentile of 5 ms, though 12 of 796 answers took over a second.
        ("wrk", "wrk-timeouts", [197.8 * 784.0 / 796.0, 2000.0, 12.0]),
    ] {
        let row = replayed(tool, output);
        for (name, value) in [("requests_per_s", rate), ("p99_ms", p99), ("run_errors", errors)] {
            assert!((row.number(name) - value).abs() <= 1e-4 * value, "{tool} {name}: {row:?}");
        }
    }
}

#[test]
fn pgbench_is_asked_for_a_log_that_gives_its_percentiles() {
    let (scratch, recorded) = (Scratch::new(), in_repository("crates/plimsoll/tests/cli/profile/output"));
    let script = format!(
        "cp '{recorded}/pgbench-rate-log.txt' \"${{2#--log-prefix=}}.1\"; cat '{recorded}/pgbench-rate.txt'"
    );
    scratch.write("pgbench", script);
    scratch.json(&format!("{ONCE} --vary rate=50 --tool pgbench-rate -- sh pgbench --rate {{rate}}"));
    // The second slowest of its 100 transactions.
    let row = &rows(&scratch)[0];
    assert_eq!([row.number("p99_ms"), row.number("mean_ms")], [3.228, 0.897]);
}
