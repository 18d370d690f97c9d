//! Jobs that are held, cancelled while pending or could never run are no demand.

use serde_json::json;

use super::*;

const HOUR: i64 = 3600;

#[test]
fn slurm_says_which_jobs_do_not_wait_for_resources() {
    let export = "JobID|Submit|Eligible|Start|End|State|Reason|AllocTRES|ReqTRES
1|@0|@0|@1|@3|COMPLETED|PartitionTimeLimit|cpu=1|cpu=1
2|@0|@0|Unknown|Unknown|PENDING|JobHeldUser||cpu=2
3|@0|Unknown|Unknown|Unknown|PENDING|JobHeldUser||cpu=4
4|@0|@0|None|@2|CANCELLED by 7|None||cpu=8
5|@0|@0|@2|@2|CANCELLED by 7|None||cpu=16
6|@0|@0|Unknown|Unknown|PENDING|QOSMaxCpuPerJobLimit||cpu=32
7|@0|@0|Unknown|Unknown|PENDING|QOSMaxCpuPerUserLimit||cpu=64
";
    let scratch = with_log((0..4).fold(export.to_owned(), |text, hour| {
        text.replace(&format!("@{hour}"), &format!("2024-01-01T0{hour}:00:00"))
    }));
    scratch.json("summarize log --out summary");
    for source in ["log", "summary"] {
        let answer = scratch.json(&format!("demand {source} --basis needed"));
        // The reason is the last that there was, so job 2 has been released.
        assert_eq!(total(&answer, "cpu"), [67.0; 3]);
        let overview = &answer["overview"];
        assert_eq!(
            overview["set_apart"],
            json!({"held": 1, "cancelled_while_pending": 2, "could_never_run": 1})
        );
        assert_eq!(
            [&overview["waits"]["count"], &overview["waits"]["mean"], &overview["waiting_at_end"]],
            [1.0, 3600.0, 2.0]
        );
    }
    assert!(
        scratch
            .run("demand log")
            .stdout
            .contains("1 held, 2 cancelled while pending, 1 that could never run")
    );
    // An hour in, nobody knew that two would be cancelled.
    assert_eq!(total(&scratch.json("demand log --basis needed --now 2024-01-01T01:00:00Z"), "cpu"), [91.0]);
}

#[test]
fn a_job_larger_than_the_cluster_ever_was_could_never_run() {
    let pair = |hour: i64| format!("a,{0},{0},{1},4\nb,{0},{0},{1},4\n", hour * HOUR, (hour + 1) * HOUR);
    let runs: String = (0..20).map(pair).collect();
    let apart = |submit: i64, cpus: u32| {
        let answer =
            with_log(format!("user,submit,start,end,cpus\n{runs}c,{submit},,,{cpus}\n")).json("demand log");
        answer["overview"]["set_apart"]["could_never_run"] == 1
    };
    // The second would fit, and the third may be about to start on nodes that were idle.
    assert_eq!([apart(0, 9), apart(0, 8), apart(19 * HOUR + 60, 9)], [true, false, false]);
}

#[test]
fn a_forecast_sees_the_queue_as_it_stood() {
    use plimsoll_core::demand::{Basis, Purpose};
    use plimsoll_io::source::{Source, SourceOptions};

    let scratch = with_log("user,submit,start,end,cpus\na,0,0,14400,1\nb,0,,9000,8\na,14400,14400,18000,1\n");
    let options = SourceOptions { purpose: Purpose::LookAhead, ..SourceOptions::default() };
    let series = Source::read(&[scratch.path("log")], &options)
        .unwrap()
        .into_demand(Basis::Needed)
        .unwrap()
        .series
        .remove(0);
    assert_eq!(
        (series.values, series.queue.unwrap().waiting),
        (vec![Some(1.0); 4], vec![8.0, 8.0, 0.0, 0.0])
    );
}
