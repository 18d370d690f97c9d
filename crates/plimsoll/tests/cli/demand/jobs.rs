//! Job tables and SWF logs.

use super::*;

const TABLE: &str = "\
user,account,submit,start,end,cpus,memory_gib,gpus,cpu_seconds
ada,physics,0,0,5400,4,8,0,21600
bo,physics,1800,3600,7200,8,2,1,2880
ada,biology,5400,5400,7200,2,4,0,3600
";

const SWF: &str = "\
; UnixStartTime: 1704067200
; MaxProcs: 16
1 0 0 5400 4 2700 1048576 4 7200 2097152 1 7 1 -1 -1 -1 -1 -1
2 1800 1800 3600 8 -1 -1 8 -1 -1 1 9 1 -1 -1 -1 -1 -1 extra text
3 3600 1800 -1 -1 -1 -1 2 -1 -1 5 9 1 -1 -1 -1 -1 -1
";

#[test]
fn means_add_up_over_parts_and_peaks_do_not() {
    let answer = with_log(TABLE).json("demand log --by user");
    assert_eq!(total(&answer, "cpu"), [4.0, 11.0]);
    assert_eq!(field(&answer, "ada", "cpu", "value"), [4.0, 3.0]);
    assert_eq!(field(&answer, "bo", "cpu", "time"), [3600.0]);
    // At 5400 one of ada's jobs takes over from the other: they never overlap.
    assert_eq!(field(&answer, "total", "cpu", "peak"), [4.0, 12.0]);
    assert_eq!((total(&answer, "memory"), total(&answer, "gpu")), (vec![8.0, 8.0], vec![0.0, 1.0]));
    assert_eq!(
        field(&with_log(TABLE).json("demand log --by account"), "physics", "cpu", "value"),
        [4.0, 10.0]
    );
}

#[test]
fn the_parts_means_are_over_the_totals_span() {
    let scratch = with_log("user,submit,start,end,cpus\nada,0,0,14400,3\nbo,10800,10800,14400,20\n");
    let answer = scratch.json("demand log --by user");
    assert_eq!(["total", "ada", "bo"].map(|name| &series(&answer, name, "cpu")["mean"]), [8.0, 3.0, 5.0]);
    assert_eq!(series(&answer, "bo", "cpu")["kind"], "level");
    let text = scratch.run("demand log --by user").expect_code(0).stdout;
    let row = text.lines().find(|line| line.trim_start().starts_with("bo ")).unwrap();
    assert_eq!(row.split_whitespace().collect::<Vec<_>>()[4..6], ["5", "20"], "{text}");
}

#[test]
fn names_that_are_not_utf8_are_refused_and_such_comments_ignored() {
    let row = |id: u8, user: &[u8], tail: &[u8]| {
        [&[id][..], b" 0 0 3600 4 -1 -1 4 -1 -1 1 ", user, b" 1 -1 -1 -1 -1 -1", tail, b"\n"].concat()
    };
    let header = b"; Acknowledge: J\xf6rg\n; MaxProcs: 16\n".to_vec();
    let readable = [header.clone(), row(b'1', b"7", b" caf\xe9"), row(b'2', b"8", b"")].concat();
    assert_eq!(total(&with_log(readable).json("demand log"), "cpu"), [8.0]);
    let names = [header, row(b'1', b"j\xf6rg", b""), row(b'2', b"j\xfcrg", b"")].concat();
    with_log(names).run("demand log").expect_error(1, &["line 3", "UTF-8"]);
    let events = b"0,,1,0,,1,ada,0,0,0.5,0.5,0,0\n900000000,,2,0,,1,j\xf6rg,0,0,0.5,0.5,0,0\n";
    with_log(events).run("demand log").expect_error(1, &["line 2", "UTF-8"]);
}

#[test]
fn utc_overrides_the_zone_that_a_log_names() {
    // Each day at 13:00 UTC, which is 22:00 in Tokyo.
    let row =
        |day: u32| format!("{day} {} 0 60 1 -1 -1 1 -1 -1 1 7 1 -1 -1 -1 -1 -1\n", day * 86_400 + 13 * 3600);
    let log = |zone: &str| {
        with_log(format!(
            "; UnixStartTime: 1704067200\n; TimeZoneString: {zone}\n{}",
            (0..20).map(row).collect::<String>()
        ))
    };
    let (tokyo, utc) = (log("Asia/Tokyo"), log("UTC").json("users log"));
    assert_ne!(tokyo.json("users log"), utc);
    assert_eq!(tokyo.json("users log --timezone UTC"), utc);
}

#[test]
fn waiting_and_used_are_apart_from_allocated() {
    let scratch = with_log(TABLE);
    assert_eq!(total(&scratch.json("demand log --basis needed"), "cpu"), [8.0, 11.0]);
    assert_eq!(total(&scratch.json("demand log --basis used"), "cpu"), [4.0, 3.8]);
    let cpu = &scratch.json("demand log")["overview"]["resources"][0];
    assert_eq!([&cpu["allocated"], &cpu["waiting"], &cpu["peak"]], [7.5, 2.0, 12.0]);
    assert_eq!(cpu["idle_users"].as_array().unwrap().len(), 1);
    assert_eq!(cpu["idle_users"][0]["user"], "bo");
    let text = scratch.run("demand log").expect_code(0).stdout;
    assert!(
        text.contains("2 users, 3 jobs") && text.contains("Who leaves most of their request idle"),
        "{text}"
    );
}

#[test]
fn a_window_shows_the_log_as_it_stood() {
    let scratch = with_log(TABLE);
    let answer = scratch.json("demand log --step 30m --from 1800 --now 5400");
    assert_eq!(total(&answer, "cpu"), [4.0, 12.0]);
    assert_eq!(answer["overview"]["running_at_end"], 2);
    scratch.run("demand log --from 90000").expect_error(1, &["no demand", "--from"]);
    scratch.run("demand log --from 9 --now 9").expect_error(2, &["--from must be before --now"]);
}

#[test]
fn open_jobs_run_or_wait_to_the_last_moment_in_the_log() {
    let scratch = with_log("user,submit,start,end,cpus\na,0,0,,4\nb,0,,,16\nc,0,3600,5400,2\n");
    assert_eq!(total(&scratch.json("demand log"), "cpu"), [4.0, 6.0]);
    assert_eq!(total(&scratch.json("demand log --basis needed"), "cpu"), [22.0, 22.0]);
}

#[test]
fn a_databases_ways_of_writing_no_time_are_no_time() {
    let ask = |never: &str| {
        let rows = format!("a,1704067200,1704067200,{never},4\nb,1704067200,{never},{never},16\n");
        let finished = "c,1704067200,1704067200,1704070800,1\n".repeat(40);
        with_log(format!("user,submit,start,end,cpus\n{rows}{finished}")).json("demand log --basis needed")
    };
    for never in ["", "0", "-1", "4294967295"] {
        assert_eq!(total(&ask(never), "cpu"), [60.0], "{never}");
    }
}

#[test]
fn the_order_of_rows_and_a_pipe_change_nothing() {
    let scratch = with_log(TABLE);
    let mut lines: Vec<&str> = TABLE.lines().collect();
    lines[1..].reverse();
    assert_eq!(
        piped(&scratch, "demand - --by user", lines.join("\n").as_bytes()),
        scratch.json("demand log --by user")
    );
}

#[test]
fn other_column_names_are_mapped() {
    let scratch = with_log("who,began,took,width,ram\nada,2024-01-01 00:00,01:30:00,4,2048\n");
    scratch
        .run("demand log --map start=began --map run_time=took")
        .expect_error(1, &["--map cpus=COLUMN", "width"]);
    scratch.run("demand log --map cores=width").expect_error(2, &["ROLE=COLUMN", "cpus"]);
    let mapped = "demand log --map start=began --map run_time=took --map cpus=width";
    assert_eq!(total(&scratch.json(&format!("{mapped} --map memory_mib=ram")), "memory"), [2.0, 1.0]);
    // With no unit anywhere, memory is left as it was written.
    let answer = scratch.json(mapped);
    assert_eq!(
        (total(&answer, "memory"), &series(&answer, "total", "memory")["unit"]),
        (vec![2048.0, 1024.0], &Value::Null)
    );
}

#[test]
fn a_bad_field_loses_its_resource_and_a_bad_row_only_itself() {
    let answer =
        with_log(format!("{TABLE}cy,x,0,0,3600,1,lots,0,\ncy,x,0,soon,9,1,1,0,\ncy,x,0,9,5,1,1,0,\n"))
            .json("demand log");
    assert_eq!((total(&answer, "cpu"), total(&answer, "memory")), (vec![5.0, 11.0], vec![8.0, 8.0]));
    assert!(warns(&answer, &["1 of 6 rows count", "memory", "line 5", "lots"]), "{}", answer["warnings"]);
    assert!(
        warns(&answer, &["skipped", "line 6", "soon"])
            && warns(&answer, &["end before they start", "line 7"])
    );
}

#[test]
fn a_cut_or_mostly_unreadable_log_is_refused_and_the_output_kept() {
    let scratch = with_log(&TABLE[..TABLE.len() - 15]);
    scratch.write("out.csv", "earlier");
    scratch.run("demand log --out out.csv").expect_error(1, &["log, line 4", "cut off"]);
    scratch.write("log", &SWF[..SWF.len() - 20]);
    scratch.run("demand log --out out.csv").expect_error(1, &["log, line 5", "cut off"]);
    scratch.write("log", "user,submit,start,end,cpus\na,0,0,9,1\na,x,y,z,1\na,x,y,z,1\n");
    scratch.run("demand log --out out.csv").expect_error(1, &["2 of its 3 rows", "line 3"]);
    scratch.run("demand absent --out out.csv").expect_error(1, &["absent", "no such file"]);
    assert_eq!(scratch.read("out.csv"), "earlier");
}

#[test]
fn dates_that_could_be_read_both_ways_stop_the_import() {
    let row = |end: &str| format!("a,01/01/2024 09:00,{end} 10:00,1\n");
    let scratch =
        with_log(format!("user,start,end,cpus\n{}{}", row("01/01/2024").repeat(2), row("02/01/2024")));
    scratch.run("demand log").expect_error(1, &["line 4", "--dates"]);
    assert_eq!(total(&scratch.json("demand log --dates day-first"), "cpu").len(), 25);
}

#[test]
fn questions_that_a_log_cannot_answer_are_refused() {
    let scratch = with_log("user,submit,start,end,cpus\na,0,0,900000000,4\n");
    scratch.run("demand log --step 1s").expect_error(1, &["900000000 steps", "--step"]);
    scratch.run("demand log --by partition").expect_error(1, &["names no partition"]);
    scratch.run("demand log --basis used").expect_error(1, &["cpu_seconds"]);
    scratch.run("demand log --resource gpu").expect_error(2, &["gpu", "has cpu"]);
    scratch.run("demand log --clusters 2").expect_error(2, &["--by cluster"]);
}

#[test]
fn swf_has_a_calendar_a_capacity_and_amounts_per_processor() {
    let scratch = with_log(SWF);
    let answer = scratch.json("demand log --by user");
    assert_eq!(field(&answer, "total", "cpu", "time"), [1_704_067_200.0, 1_704_070_800.0]);
    assert_eq!((total(&answer, "cpu"), total(&answer, "memory")), (vec![4.0, 10.0], vec![8.0, 4.0]));
    assert_eq!(series(&answer, "total", "cpu")["capacity"], 16.0);
    assert_eq!(field(&answer, "9", "cpu", "value"), [8.0]);
    // The cancelled job never ran, so its half an hour of waiting is no demand.
    assert_eq!(total(&scratch.json("demand log --basis needed"), "cpu"), [8.0, 10.0]);
    let used = scratch.json("demand log --basis used");
    assert_eq!((total(&used, "cpu"), total(&used, "memory")), (vec![2.0, 5.0], vec![4.0, 2.0]));
    assert!(warns(&used, &["57.14% of the cpu", "not known"]));
}

#[test]
fn every_member_of_a_gzip_file_is_read_and_a_cut_one_is_refused() {
    let (first, second) = SWF.split_at(SWF.find("2 1800").unwrap());
    let members = [gzip(first), gzip(second)].concat();
    assert_eq!(total(&with_log(&members).json("demand log"), "cpu"), [4.0, 10.0]);
    with_log(&members[..members.len() - 12]).run("demand log").expect_error(1, &["cut off"]);
}

#[test]
fn saved_demand_is_a_source_and_keeps_names_as_text() {
    let scratch = with_log(TABLE.replace("bo,", "\"=1+1,x\","));
    for file in ["out.csv", "out.parquet", "out.csv.gz", "out.csv.zst"] {
        let answer = scratch.json(&format!("demand log --by user --out {file}"));
        assert_eq!(
            scratch.json(&format!("demand {file} --kind level"))["series"],
            answer["series"],
            "{file}"
        );
    }
    let text = scratch.read("out.csv");
    assert!(text.starts_with("time,name,resource,unit,value,peak\n0,total,cpu,cores,4.0,4.0\n"), "{text}");
    assert!(text.contains("3600,\"'=1+1,x\",cpu"), "{text}");
}
