//! Rows that cannot be taken as they are written.

use super::*;

/// An export in which `@5` stands for five hours after the start of 2024.
fn spelled(text: &str) -> String {
    let time =
        |hour: i64| jiff::Timestamp::from_second(1_704_067_200 + 3600 * hour).unwrap().strftime("%FT%T");
    (0..100)
        .rev()
        .fold(text.to_owned(), |text, hour| text.replace(&format!("@{hour}"), &time(hour).to_string()))
}

fn ask(text: &str, flags: &str) -> Value {
    with_log(spelled(text)).json(&format!("demand log {flags}"))
}

/// The count of the one repair whose reason has `word`.
#[track_caller]
fn repaired(answer: &Value, word: &str) -> u64 {
    let mut repairs = answer["overview"]["repaired"].as_object().unwrap().iter();
    repairs.find(|(reason, _)| reason.contains(word)).map_or(0, |(_, fault)| fault["rows"].as_u64().unwrap())
}

#[test]
fn steps_add_up_only_while_they_overlap() {
    let rows = "\
4|ada|@0|@3|8|64G|
4.batch||@0|@3|8||1G
4.0||@0|@1|2||5G
4.1||@0|@2|2||6G
4.2||@1|@2|2||3G
4.3||@2|@2|2||9G
4.4||@2|@3|2||10G
";
    for header in ["JobID|User|Start|End|AllocCPUS|ReqMem|MaxRSS", "job|user|start|end|cpus|memory|max_rss"] {
        assert_eq!(
            total(&ask(&format!("{header}\n{rows}"), "--basis used"), "memory"),
            [12.0; 3],
            "{header}"
        );
        assert_eq!(total(&ask(&format!("{header}\n{rows}"), ""), "cpu"), [8.0; 3], "{header}");
    }
}

#[test]
fn an_estimate_from_the_largest_task_stays_within_what_the_job_holds() {
    let log = "JobID|Start|End|NCPUS|ReqMem|NTasks|MaxRSS\n1|@0|@1|64|32G||\n1.0|@0|@1|64||64|20G\n";
    assert_eq!(total(&ask(log, "--basis used"), "memory"), [32.0]);
}

#[test]
fn a_suspended_job_keeps_its_memory_and_not_its_cpus() {
    for log in [
        "JobID|Start|End|Suspended|NCPUS|ReqMem|TotalCPU\n1|@0|@4|02:00:00|6|3G|06:00:00\n",
        "JobID|Start|End|Elapsed|NCPUS|ReqMem|TotalCPU\n1|@0|@4|02:00:00|6|3G|06:00:00\n",
        "JobID|Start|ElapsedRaw|Suspended|NCPUS|ReqMem|TotalCPU\n1|@0|7200|02:00:00|6|3G|06:00:00\n",
        "JobID|End|Elapsed|Suspended|NCPUS|ReqMem|TotalCPU\n1|@4|02:00:00|02:00:00|6|3G|06:00:00\n",
        "start,end,suspended,cpus,memory_gib,cpu_seconds\n@0,@4,7200,6,3,21600\n",
        "start,end,elapsed,cpus,memory_gib,cpu_seconds\n@0,@4,02:00:00,6,3,21600\n",
    ] {
        let answer = ask(log, "");
        assert_eq!(
            [total(&answer, "cpu"), total(&answer, "memory")],
            [[6.0, 0.0, 0.0, 6.0], [3.0; 4]],
            "{log}"
        );
        assert_eq!(total(&ask(log, "--basis used"), "cpu"), [3.0, 0.0, 0.0, 3.0], "{log}");
        assert_eq!(repaired(&answer, "suspended"), 1, "{log}");
    }
    // A length with no unit may be in hours.
    assert_eq!(hours(&ask("start,end,duration,cpus\n@0,@4,4,6\n", ""), "cpu"), 24.0);
}

#[test]
fn a_job_that_is_suspended_now_holds_no_cpus_at_the_end() {
    let log = "JobID|Start|End|Elapsed|State|NCPUS\n1|@0|Unknown|01:00:00|SUSPENDED|6\n2|@1|@3|02:00:00|COMPLETED|5\n";
    let answer = ask(log, "");
    assert_eq!(total(&answer, "cpu"), [6.0, 5.0, 5.0]);
    assert_eq!(answer["overview"]["resources"][0]["allocated_at_end"], 0.0);
}

#[test]
fn the_pieces_of_a_checkpointed_job_stand_for_it() {
    let line = |times: &str, status: u8| format!("1 {times} 4 -1 -1 4 -1 -1 {status} 7 1 -1 -1 -1 -1 -1\n");
    let (sum, pieces) = (line("0 0 7200", 1), line("0 0 3600", 2) + &line("-1 3600 3600", 3));
    for log in [format!("{sum}{pieces}"), format!("{pieces}{sum}"), pieces.clone()] {
        let answer = ask(&log, "");
        assert_eq!(
            (total(&answer, "cpu"), &answer["overview"]["jobs"]),
            (vec![4.0, 0.0, 4.0], &1.into()),
            "{log}"
        );
    }
}

#[test]
fn a_job_far_past_its_limit_ends_there() {
    let rows = "1|@0|Unknown|RUNNING|32|03:00:00\n2|@47|Unknown|RUNNING|5|02:30:00\n3|@49|@50|COMPLETED|1|01:00:00\n";
    for header in ["JobID|Start|End|State|NCPUS|Timelimit", "job|start|end|note|cpus|time_limit"] {
        let scratch = with_log(spelled(&format!("{header}\n{rows}")));
        let answer = scratch.json("demand log");
        // The second is only just past its limit, and still runs.
        assert_eq!(hours(&answer, "cpu"), 96.0 + 15.0 + 1.0, "{header}");
        assert_eq!((repaired(&answer, "time limit"), &answer["overview"]["running_at_end"]), (1, &1.into()));
        assert!(scratch.run("demand log").stdout.contains("0 skipped, 1 repaired"));
    }
}

#[test]
fn where_jobs_often_pass_their_limits_a_running_one_may_too() {
    let within = "@0,@1,1,3600\n".repeat(9);
    let log = format!(
        "start,end,cpus,time_limit\n{within}@0,@20,1,3600\n@0,@21,1,3600\n@0,@22,1,3600\n@2,,8,3600\n"
    );
    assert_eq!(total(&ask(&log, ""), "cpu")[21], 9.0);
}

#[test]
fn a_job_that_is_over_holds_nothing_for_want_of_an_end() {
    let sacct = "JobID|Submit|Start|End|Elapsed|Timelimit|State|NCPUS\n9|@59|@59|@60|01:00:00||COMPLETED|1\n";
    let table = "job|submit|start|end|run_time|time_limit|status|cpus\n9|@59|@59|@60|01:00:00||done|1\n";
    for (row, held) in [
        ("@0||||FAILED", 0.0),
        ("@0||||CANCELLED by 7", 0.0),
        ("@0||||Out_of_memory", 0.0),
        ("@0||02:00:00||NODE_FAIL", 20.0),
        ("@0||2-12:00:00||FAILED", 0.0),
        ("@0||2-00:00:00|01:00:00|FAILED", 0.0),
        ("@0|||03:00:00|TIMEOUT", 30.0),
        ("||||cancelled", 0.0),
    ] {
        for log in [sacct, table] {
            let answer = ask(&format!("{log}1|@0|{row}|10\n"), "--basis needed");
            assert_eq!((hours(&answer, "cpu"), repaired(&answer, "are over")), (held + 1.0, 1), "{log}{row}");
        }
    }
}

#[test]
fn the_latest_word_on_an_array_wins() {
    let older = "5_[1-4]|@0|||PENDING|2\n";
    let started = "5_1|@0|@1|@2|COMPLETED|2\n5_2|@0|@1|@2|COMPLETED|2\n";
    let last = "6|@9|@9|@10|COMPLETED|1\n";
    for header in ["JobID|Submit|Start|End|State|NCPUS\n", "job|submit|start|end|state|cpus\n"] {
        for (newer, needed) in [
            (format!("{started}5_[3-4]|@0|||PENDING|2\n"), 8.0 + 40.0),
            (format!("{started}5_[3-4]|@0||@3|CANCELLED|2\n"), 8.0),
            (format!("{started}5_3|@0|@2|@3|COMPLETED|2\n5_4|@0|@2|@3|FAILED|2\n"), 8.0 + 12.0),
            ("5_[1-4]|@0||@3|CANCELLED|2\n".to_owned(), 0.0),
            (
                "5_[1-4%1]|@0|||PENDING|2\n5_[7-8]|@0||@1|CANCELLED|2\n5_1|@0|@0|@1|COMPLETED|2\n".to_owned(),
                2.0,
            ),
        ] {
            for log in
                [format!("{header}{older}{newer}{last}"), format!("{header}{newer}{last}{header}{older}")]
            {
                assert_eq!(hours(&ask(&log, "--basis needed"), "cpu"), needed + 1.0, "{log}");
            }
        }
    }
}

#[test]
fn a_job_that_was_submitted_again_is_no_longer_open() {
    let log = "JobID|Submit|Start|End|State|NCPUS\n1|@0|@0|Unknown|RUNNING|4\n1|@2|@3|@5|COMPLETED|4\n";
    assert_eq!(total(&ask(log, ""), "cpu"), [4.0, 4.0, 0.0, 4.0, 4.0]);
}

#[test]
fn a_list_of_partitions_is_no_partition() {
    let rows = "1|@0|@0|@2|fat|1\n2|@0|@0|@2|gpu|2\n3|@0|||fat,gpu|8\n4|@0|||gpu,fat|16\n";
    for header in ["JobID|Submit|Start|End|Partition|NCPUS", "job|submit|start|end|queue|cpus"] {
        let answer = ask(&format!("{header}\n{rows}"), "--by partition --basis needed");
        let parts = ["total", "fat", "gpu"].map(|name| field(&answer, name, "cpu", "value"));
        assert_eq!(parts, [[27.0, 27.0], [9.0, 9.0], [18.0, 18.0]]);
        assert_eq!((answer["series"].as_array().unwrap().len(), repaired(&answer, "partitions")), (3, 2));
    }
}

#[test]
fn pasted_exports_count_once_after_sorting_too() {
    let (waiting, running, done) =
        ("2,@1,,,10,PENDING\n", "2,@1,@1,,10,RUNNING\n", "2,@1,@1,@3,10,COMPLETED\n");
    let array =
        "7,@4,@4,@5,1,COMPLETED\n7,@4,@4,@5,1,COMPLETED\n7,@4,@4,@6,1,COMPLETED\n7,@4,@8,,1,RUNNING\n";
    for (rows, held) in [
        (vec![running, done], 20.0),
        (vec![done, running], 20.0),
        (vec![waiting, done], 20.0),
        (vec![waiting, running, done], 20.0),
        (vec![done, done], 20.0),
        (vec![running, running], 90.0),
        (vec![running, done, array], 30.0),
    ] {
        let log = format!("job_id,submit,start,end,cpus,state\n{}9,@9,@9,@10,1,COMPLETED\n", rows.concat());
        assert_eq!(hours(&ask(&log, "--basis needed"), "cpu"), held + 1.0, "{log}");
    }
}
