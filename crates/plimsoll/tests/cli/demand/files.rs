//! Job logs in several files, which overlap or leave a hole.

use serde_json::json;

use super::*;
use crate::support::warning_codes;

fn with_files(header: &str, files: [&str; 2]) -> Scratch {
    let scratch = Scratch::new();
    for (name, rows) in ["a", "b"].into_iter().zip(files) {
        scratch.write(name, format!("{header}\n{rows}"));
    }
    scratch
}

fn swf_rows(hours: std::ops::Range<u32>) -> String {
    hours
        .map(|hour| format!("{hour} {} 0 3600 4 -1 -1 4 -1 -1 1 7 1 -1 -1 -1 -1 -1\n", hour * 3600))
        .collect()
}

#[test]
fn a_row_is_a_repeat_only_of_another_files() {
    // Job 1 is an array of two equal tasks. The first export saw job 2 running and job 3 waiting.
    let array = "1,ada,0,0,3600,1\n".repeat(2);
    let first = format!("{array}2,bo,0,0,,10\n3,bo,0,,,100\n");
    let second = format!("{array}2,bo,0,0,3600,10\n3,bo,0,3600,7200,100\n1,ada,0,0,7200,1\n");
    let answer = with_files("job,user,submit,start,end,cpus", [&first, &second]).json("demand a b");
    assert_eq!(total(&answer, "cpu"), [13.0, 101.0]);
    assert!(warns(&answer, &["4 of 9 rows", "repeat a job"]), "{answer}");
}

#[test]
fn rows_with_no_id_are_repeats_if_they_are_equal() {
    let files = ["ada,0,0,3600,1\nada,0,0,3600,2\n", "ada,0,0,3600,2\nada,0,0,3600,4\n"];
    assert_eq!(total(&with_files("user,submit,start,end,cpus", files).json("demand a b"), "cpu"), [7.0]);
}

#[test]
fn overlapping_swf_files_count_once_even_if_summarised_apart() {
    let scratch = with_files("; MaxProcs: 16", [&swf_rows(0..4), &swf_rows(2..6)]);
    scratch.write("c", swf_rows(5..7));
    assert_eq!(total(&scratch.json("demand a b"), "cpu"), [4.0; 6]);
    assert!(!warning_codes(&scratch.json("summarize a b --out both")).contains(&"shards_overlap"));
    for (file, summary) in [("a", 1), ("b", 2), ("c", 3)] {
        scratch.json(&format!("summarize {file} --out {summary}"));
    }
    scratch.json("merge 2 1 --out both");
    assert_eq!(scratch.json("demand both --by user"), scratch.json("demand a b --by user"));
    assert_eq!(scratch.json("demand both 3 --by user"), scratch.json("demand a b c --by user"));
}

#[test]
fn a_later_summary_has_the_last_word_on_a_job() {
    let header = "job,user,account,submit,start,end,cpus,time_limit";
    let older = "1,ada,x,0,0,,10,\n2,bo,y,0,,,7,\n3,cy,x,0,0,,1,3600\n";
    let newer = "2,bo,y,0,3600,7200,7,\n1,ada,x,0,0,3600,10,\n4,di,z,32400,32400,36000,2,\n";
    let scratch = with_files(header, [older, newer]);
    scratch.json("summarize a --out 1");
    scratch.json("summarize b --out 2");
    scratch.json("merge 1 2 --out both");
    let [merged, direct] =
        ["both", "a b"].map(|source| scratch.json(&format!("demand {source} --by account")));
    assert_eq!((hours(&merged, "cpu"), &merged), (20.0, &direct));
    assert_eq!(hours(&scratch.json("demand both --basis needed"), "cpu"), 27.0);
}

#[test]
fn a_runaway_job_ends_when_a_shard_that_does_not_overlap_shows_it() {
    let files = ["ada,0,0,,10,3600\nbo,60,60,120,0,60\n", "bo,86400,86400,90000,1,3600\n"];
    let scratch = with_files("user,submit,start,end,cpus,time_limit", files);
    scratch.json("summarize a --out 1");
    scratch.json("summarize b --out 2");
    assert_eq!(hours(&scratch.json("demand 1 2"), "cpu"), 11.0);
}

/// Summaries of the first release hold no rows, in which a job could be found twice.
#[test]
fn overlapping_summaries_without_their_rows_are_named_or_refused() {
    let scratch = with_files("; MaxProcs: 16", [&swf_rows(0..4), &swf_rows(2..6)]);
    let row = |id: u32| format!("{id}|2024-01-01T00:0{id}:00|2024-01-01T01:00:00|4\n");
    scratch.write("c", format!("JobID|Start|End|NCPUS\n{}{}", row(1), row(3)));
    scratch.write("d", format!("JobID|Start|End|NCPUS\n{}{}", row(2), row(3)));
    for name in ["a", "b", "c", "d"] {
        scratch.json(&format!("summarize {name} --out {name}.summary"));
        edit_summary(&scratch, &format!("{name}.summary"), |summary| summary["job_rows"] = Value::Null);
    }
    for command in ["merge a.summary b.summary --out both", "demand both"] {
        assert!(warns(&scratch.json(command), &["a and b overlap", "counts twice"]), "{command}");
    }
    scratch.run("merge c.summary d.summary --out both").expect_error(1, &["both may hold the same jobs"]);
}

#[test]
fn a_summary_with_damaged_rows_is_refused() {
    let scratch = with_files("; MaxProcs: 16", [&swf_rows(0..4), &swf_rows(2..6)]);
    scratch.json("summarize a --out 1");
    for (field, value) in [("count", json!(9)), ("packed", json!("AAAA")), ("labels", json!([[], [], []]))] {
        scratch.json("summarize b --out 2");
        edit_summary(&scratch, "2", |summary| summary["job_rows"][0][field] = value);
        scratch.run("merge 1 2 --out both").expect_error(1, &["b:", "damaged"]);
    }
}

fn edit_summary(scratch: &Scratch, name: &str, edit: impl FnOnce(&mut Value)) {
    let text = plimsoll_io::Input::open(&scratch.path(name)).unwrap().head_text();
    let (head, sums) = text.trim_end().rsplit_once('\n').unwrap();
    let mut summary = serde_json::from_str(sums).unwrap();
    edit(&mut summary);
    scratch.write(name, format!("{head}\n{summary}\n"));
}

#[test]
fn exports_pasted_into_one_file_count_once() {
    let (older, newer) = (
        "1,ada,0,0,3600,1\n2,bo,0,0,,10\n3,cy,0,,,7\n",
        "1,ada,0,0,3600,1\n2,bo,0,0,3600,10\n3,cy,0,3600,7200,7\n",
    );
    let (with_ids, without) = ("job,user,submit,start,end,cpus\n", "note,user,submit,start,end,cpus\n");
    for text in [
        format!("{with_ids}{older}{with_ids}{newer}"),
        format!("{with_ids}{older}{newer}"),
        format!("{with_ids}{newer}{older}"),
        format!("{without}{older}{without}{newer}"),
    ] {
        assert_eq!(total(&with_log(&text).json("demand log --basis needed"), "cpu"), [18.0, 7.0], "{text}");
    }
    assert_eq!(total(&with_log(swf_rows(0..4) + &swf_rows(2..6)).json("demand log"), "cpu"), [4.0; 6]);
}

#[test]
fn the_tasks_of_a_job_all_count_wherever_they_stand() {
    let rows = "1,ada,0,0,3600,1\n2,bo,0,0,3600,10\n1,ada,0,0,7200,1\n3,bo,0,0,3600,20\n1,ada,0,0,3600,1\n";
    let answer = with_log(format!("job,user,submit,start,end,cpus\n{rows}")).json("demand log");
    assert_eq!(total(&answer, "cpu"), [33.0, 1.0]);
    // One such job shows that the equal rows of an earlier one are tasks too.
    let equal = "0,cy,0,0,3600,40\n";
    let answer = with_log(format!(
        "job,user,submit,start,end,cpus\n{equal}{}{equal}",
        rows.replace("ada,0,0,", "ada,3600,3600,").replace("3600,3600,3600", "3600,3600,5400")
    ))
    .json("demand log");
    assert_eq!(total(&answer, "cpu"), [110.0, 2.0]);
    // Where tasks stand together as a rule, a pasted export is still found.
    let array = |id: u32| format!("{id},di,0,0,3600,1\n{id},di,0,0,7200,1\n");
    let log = format!("job,user,submit,start,end,cpus\n{rows}{}", (array(8) + &array(9)).repeat(2));
    assert_eq!(total(&with_log(log).json("demand log"), "cpu"), [37.0, 3.0]);
    // So is the copy of a part of an array that another job's row splits.
    let log = format!(
        "job,user,submit,start,end,cpus\n8,di,0,0,1800,2\n{}",
        ("9,bo,0,0,3600,10\n".to_owned() + &array(8)).repeat(2)
    );
    assert_eq!(total(&with_log(log).json("demand log"), "cpu"), [13.0, 1.0]);
}

#[test]
fn a_hole_between_files_is_named() {
    let scratch = with_files("; MaxProcs: 16", [&swf_rows(0..48), &swf_rows(96..144)]);
    scratch.json("summarize a --out 1");
    scratch.json("summarize b --out 2");
    for command in ["demand b a", "merge 1 2 --out both", "demand both"] {
        assert!(warns(&scratch.json(command), &["between a,", "and b,", "missing"]), "{command}");
    }
    assert!(warning_codes(&scratch.json("demand a b --from 345600")).is_empty());
    let whole = with_files("; MaxProcs: 16", [&swf_rows(0..48), &swf_rows(50..96)]);
    assert!(warning_codes(&whole.json("demand a b")).is_empty());
}
