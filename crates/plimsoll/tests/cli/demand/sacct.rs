//! Slurm's `sacct`, with the faults that users of other tools report.

use super::*;

/// An export in which `T1` stands for 01:00 on the first of January, and so on.
fn export(text: &str) -> Scratch {
    let spell =
        |text: String, hour| text.replace(&format!("T{hour}|"), &format!("2024-01-01T0{hour}:00:00|"));
    with_log((0..4).fold(text.to_owned(), spell))
}

#[test]
fn time_limits_may_be_words() {
    let answer = export(
        "JobID|Timelimit|Start|End|NCPUS\n1|UNLIMITED|T0|T1|1\n2|Partition_Limit|T0|T1|2\n3|1-00:00:00|T0|T1|4\n4|soon|T0|T1|8\n",
    )
    .json("demand log");
    assert_eq!(total(&answer, "cpu"), [15.0]);
    assert!(warns(&answer, &["1 of 4 rows count", "line 5", "soon"]));
}

#[test]
fn a_name_with_the_delimiter_shifts_no_column() {
    let answer = export(
        "JobID|JobName|Start|End|NCPUS|State\n1|a|b|c|T0|T1|4|CANCELLED by 1234\n2|\"x|T0|T1|1|COMPLETED\n",
    )
    .json("demand log");
    assert_eq!((total(&answer, "cpu"), &answer["warnings"]), (vec![5.0], &serde_json::json!([])));
    // Between two free texts, the surplus could belong to either.
    let answer =
        export("JobID|JobName|Start|End|NCPUS|Comment\n1|a|b|T0|T1|4|c\n2|x|T0|T1|1|c\n3|x|T0|T1|1|c\n")
            .json("demand log");
    assert_eq!(total(&answer, "cpu"), [2.0]);
    assert!(warns(&answer, &["skipped", "line 2"]));
}

#[test]
fn steps_give_use_and_are_never_added_to_their_job() {
    let scratch = export(
        "JobID|User|Start|End|AllocTRES|NTasks|TotalCPU|MaxRSS|TRESUsageInTot
1|ada|T0|T1|cpu=8,gres/gpu=2,gres/gpu:a100=2,mem=16G,node=1||04:00:00||
1.batch||T0|T1|cpu=8,mem=16G,node=1|1|00:01.500|10240K|
1.0||T0|T1|cpu=8,mem=16G,node=1|8|03:59:58|1920M|
2|bo|T1|T2|cpu=2,mem=8G,node=1||30:00.000||
2.0||T1|T2|cpu=2,mem=8G,node=1|2|30:00.000|2G|cpu=00:30:00,mem=3G
",
    );
    let held = scratch.json("demand log");
    assert_eq!(
        [total(&held, "cpu"), total(&held, "memory"), total(&held, "gpu")],
        [[8.0, 2.0], [16.0, 8.0], [2.0, 0.0]]
    );
    assert_eq!([&held["overview"]["rows"], &held["overview"]["jobs"]], [5, 2]);
    let used = scratch.json("demand log --basis used");
    assert_eq!([total(&used, "cpu"), total(&used, "memory")], [[4.0, 0.5], [15.0 + 10.0 / 1024.0, 3.0]]);
    assert!(warns(&used, &["1 of 5 rows", "upper estimate"]));
}

#[test]
fn every_run_of_a_requeued_job_counts_but_an_overlapping_export_does_not() {
    let header = "JobID|Submit|Start|End|State|AllocCPUS\n";
    let runs = "7|T0|T0|T1|REQUEUED|4\n7|T0|T1|T2|NODE_FAIL|4\n7|T2|T2|T3|COMPLETED|4\n";
    assert_eq!(total(&export(&format!("{header}{runs}")).json("demand log"), "cpu"), [4.0; 3]);
    let earlier = "7|T2|T2|Unknown|RUNNING|4\n7|T2|Unknown|Unknown|PENDING|4\n";
    let answer = export(&format!("{header}{runs}{header}{earlier}")).json("demand log --basis needed");
    assert_eq!(total(&answer, "cpu"), [8.0, 4.0, 4.0]);
    assert!(warns(&answer, &["2 of 5 rows", "repeat a job"]));
}

#[test]
fn memory_is_read_in_both_spellings() {
    let answer = export("Start|End|ReqMem|NNodes|NCPUS|JobID|\nT0|T1|1Mc|1|1024|1|\nT1|T2|1.50Gn|2|8|2|\nT2|T3|5G|2|8|3|\nT2|T3|0?|1|1|4|\n").json("demand log");
    assert_eq!(
        (total(&answer, "memory"), total(&answer, "cpu")),
        (vec![1.0, 3.0, 5.0], vec![1024.0, 8.0, 9.0])
    );
    assert!(warns(&answer, &["memory is unknown", "line 5"]));
}

#[test]
fn pending_jobs_wait_and_hold_nothing() {
    let scratch = export(
        "JobID|Submit|Eligible|Start|End|State|AllocCPUS|ReqCPUS
9_1|T0|T0|T0|T2|COMPLETED|2|2
9_[3-6%2]|T0|T0|Unknown|Unknown|PENDING|0|2
10|T0|Unknown|T3|Unknown|PENDING|0|64
11|T0|T0|None|T1|CANCELLED by 7|0|16
",
    );
    let held = scratch.json("demand log");
    assert_eq!(total(&held, "cpu"), [2.0, 2.0]);
    assert_eq!([&held["overview"]["jobs"], &held["overview"]["tasks"]], [3, 4]);
    assert_eq!(total(&scratch.json("demand log --basis needed"), "cpu"), [6.0, 6.0]);
}

#[test]
fn times_are_utc_unless_a_zone_is_named() {
    let scratch = export("JobID|Start|Elapsed|NCPUS\n1|T1|01:00:00|1\n");
    let start = |flags: &str| field(&scratch.json(&format!("demand log {flags}")), "total", "cpu", "time");
    assert_eq!([start(""), start("--timezone Europe/Berlin")], [[1_704_070_800.0], [1_704_067_200.0]]);
}

#[test]
fn an_export_that_cannot_serve_says_how_to_make_one() {
    export("JobID|Start|NCPUS\n1|T1|1\n").run("demand log").expect_error(1, &["Start and End", "--format"]);
    with_log("JobID        AllocCPUS\n------------ ---------\n1            4\n")
        .run("demand log")
        .expect_error(1, &["--parsable2"]);
}

#[test]
fn spaces_in_headings_lose_no_column() {
    let export = "JobID|Start|End|NCPUS|Req Mem\n1|2024-01-01T00:00:00|2024-01-01T01:00:00|4|2Gc\n";
    assert_eq!(total(&with_log(export).json("demand log"), "memory"), [8.0]);
}
