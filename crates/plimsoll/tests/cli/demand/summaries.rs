//! `summarize` and `merge`.

use super::google::{add_usage_and_machines, part, trace};
use super::*;
use crate::support::warning_codes;

fn summarised_trace() -> Scratch {
    let scratch = trace();
    for number in 0..3 {
        scratch.json(&format!("summarize {} --step 1m --out {number}", part("task_events", number)));
    }
    scratch
}

/// Every series' name, resource and points, without the peaks.
fn means(mut answer: Value) -> Vec<Value> {
    let series = answer["series"].as_array_mut().unwrap().iter_mut().map(|series| {
        series["points"].as_array_mut().unwrap().iter_mut().for_each(|point| point["peak"] = Value::Null);
        serde_json::json!([series["name"], series["resource"], series["points"]])
    });
    series.collect()
}

#[test]
fn a_merged_summary_answers_as_the_log_does() {
    let scratch = summarised_trace();
    scratch.json("merge 2 1 --out later");
    assert_eq!(scratch.json("merge later 0 --out events")["rows"], 10);
    add_usage_and_machines(&scratch);
    for number in 0..2 {
        scratch.json(&format!("summarize {} --jobs events --out usage{number}", part("task_usage", number)));
    }
    scratch.json("summarize trace/machine_events --step 1m --out machines");
    scratch.json("merge usage1 machines events usage0 --out all");
    let window = "--from 1304291100 --now 1304291700";
    for flags in [
        "--by user",
        "--by user --basis needed",
        "--by user --basis used",
        "--by cluster --clusters 2",
        window,
    ] {
        let [merged, direct] =
            ["all", "trace"].map(|source| scratch.json(&format!("demand {source} --step 10m {flags}")));
        assert_eq!(means(merged), means(direct), "{flags}");
    }
    assert_eq!(scratch.json("users all"), scratch.json("users trace"));
}

#[test]
fn what_a_summary_cannot_answer_is_said() {
    let scratch = summarised_trace();
    scratch.json("merge 0 1 2 --out all");
    let answer = scratch.json("demand all --step 5m");
    assert_eq!(
        (&answer["peaks_are_upper_bounds"], warning_codes(&answer)),
        (&true.into(), vec!["peaks_are_upper_bounds"])
    );
    assert!(warning_codes(&scratch.json("demand all --now 1304291700")).contains(&"no_overview"));
    scratch.run("demand all --step 90s").expect_error(1, &["--step must be a multiple", "1m"]);
    scratch.run("demand all --now 1304291701").expect_error(1, &["--now must be a multiple"]);
    scratch.run("users all --now 1304291700").expect_error(1, &["whole span"]);
}

#[test]
fn duplicates_gaps_and_other_settings_are_refused_by_name() {
    let scratch = summarised_trace();
    scratch.run("merge 0 1 1 --out all").expect_error(1, &["part-00001", "duplicate"]);
    scratch.run("merge 0 2 --out all").expect_error(1, &["part 1 is missing", "part-00000", "part-00002"]);
    scratch.json(&format!("summarize {} --step 5m --out coarse", part("task_events", 1)));
    scratch.run("merge 0 coarse --out all").expect_error(1, &["part-00001", "different step (1m and 5m)"]);
    scratch.run(&format!("merge 0 {} --out all", part("task_events", 1))).expect_error(1, &["not a summary"]);
    scratch.run("merge 0 1").expect_error(2, &["--out"]);
    assert!(!scratch.path("all").exists());
}

#[test]
fn a_retried_shard_gives_the_same_bytes_and_a_damaged_one_is_refused() {
    let scratch = summarised_trace();
    scratch.json(&format!("summarize {} --step 1m --threads 1 --out again", part("task_events", 1)));
    let [first, again] = ["1", "again"].map(|name| std::fs::read(scratch.path(name)).unwrap());
    assert_eq!(first, again);
    scratch.write("again", &first[..first.len() - 2]);
    scratch.run("merge 0 again --out all").expect_error(1, &["again", "cut off"]);
    scratch.write("later", "{\"format\":\"plimsoll-summary\",\"version\":99}\n");
    scratch.run("demand later").expect_error(1, &["version 99"]);
}

#[test]
fn shards_of_a_job_log_are_numbered_or_windowed() {
    let scratch = Scratch::new();
    let export = |rows: &str| format!("JobID|Submit|Start|End|NCPUS\n{rows}");
    let long = "2|2024-01-01T00:30:00|2024-01-01T00:30:00|2024-01-01T02:00:00|4\n";
    scratch.write(
        "a",
        export(&format!("{long}3|2024-01-01T00:45:00|2024-01-01T00:45:00|2024-01-01T01:00:00|8\n")),
    );
    scratch.write(
        "b",
        export(&format!("{long}4|2024-01-01T01:00:00|2024-01-01T01:00:00|2024-01-01T02:00:00|1\n")),
    );
    scratch.json("summarize a --shard 0 --out first");
    scratch.json("summarize b --shard 2 --out second");
    scratch.run("merge first second --out all").expect_error(1, &["part 1 is missing"]);
    scratch.json("summarize a --out first");
    scratch.json("summarize b --out second");
    assert_eq!(total(&scratch.json("demand first second"), "cpu"), [4.0, 5.0]);
    scratch.run("merge first first --out all").expect_error(1, &["same rows"]);
    scratch.json("summarize a --now 2024-01-01T01:00:00Z --out first");
    scratch.json("summarize b --from 2024-01-01T01:00:00Z --out second");
    scratch.json("merge second first --out all");
    assert_eq!(total(&scratch.json("demand all"), "cpu"), [4.0, 5.0]);
    assert_eq!(scratch.json("demand all")["series"], scratch.json("demand a b")["series"]);
}

/// The first release summarised parts 0 and 1 of this trace, with its usage and machines. Two tasks are open.
#[test]
fn a_version_1_summary_of_a_trace_opens_whole_and_merges_with_a_new_one() {
    let scratch = summarised_trace();
    add_usage_and_machines(&scratch);
    scratch.write("old", include_bytes!("../../fixtures/summary-trace-1.zst"));
    let parts = [0, 1].map(|number| part("task_events", number)).join(" ");
    scratch.json(&format!("summarize {parts} trace/task_usage trace/machine_events --step 1m --out new"));
    let answer = scratch.json("demand old --step 5m");
    assert_eq!(total(&answer, "cpu"), [0.5, 0.75]);
    assert_eq!(
        ["running_at_end", "waiting_at_end", "machines"].map(|key| &answer["overview"][key]),
        [1, 1, 2]
    );
    for files in ["", "2"] {
        for question in
            ["demand --by user", "demand --by user --basis used", "demand --basis needed", "users"]
        {
            let [old, new] = ["old", "new"].map(|name| scratch.json(&format!("{question} {name} {files}")));
            assert_eq!(old, new, "{question} {files}");
        }
    }
    assert_eq!(total(&scratch.json("demand old 2 --step 5m"), "cpu"), [0.5, 0.625, 1.0, 1.0]);
}

#[test]
fn a_changed_byte_never_changes_an_answer() {
    let scratch = summarised_trace();
    add_usage_and_machines(&scratch);
    scratch.json("merge 0 1 2 --out all");
    let whole = std::fs::read(scratch.path("all")).unwrap();
    let usage = format!("summarize {} --jobs all --out usage", part("task_usage", 0));
    let answers = || {
        let saved =
            (scratch.run(&usage).code == Some(0)).then(|| std::fs::read(scratch.path("usage")).unwrap());
        let shown = scratch.run("--json demand all --by user");
        [saved, (shown.code == Some(0)).then(|| shown.stdout.into_bytes())]
    };
    let expected = answers();
    assert!(expected.iter().all(Option::is_some));
    for position in (0..whole.len()).step_by(whole.len() / 40) {
        let mut damaged = whole.clone();
        damaged[position] ^= 1;
        scratch.write("all", damaged);
        assert!(
            answers().iter().zip(&expected).all(|(found, right)| found.is_none() || found == right),
            "{position}"
        );
    }
}
