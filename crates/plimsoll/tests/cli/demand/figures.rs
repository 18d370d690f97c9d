//! Figures that cannot be.

use super::*;

/// A table of jobs that run in the first hour.
fn table(columns: &str, rows: &[&str]) -> Scratch {
    let rows: String = rows.iter().map(|row| format!("0,3600,{row}\n")).collect();
    with_log(format!("start,end,{columns}\n{rows}"))
}

#[test]
fn use_far_beyond_what_is_held_names_the_unit() {
    let rows = ["2,8,2048", "4,16,1024"];
    let unnamed = table("cpus,memory,max_rss", &rows);
    unnamed.run("demand log").expect_error(1, &["max_rss", "12,800%", "--map memory_used_mib=max_rss"]);
    let named = table("cpus,memory_gib,max_rss_gib", &rows);
    named.run("demand log").expect_error(1, &["max_rss_gib is in MiB"]);
    assert_eq!(
        total(&named.json("demand log --basis used --map memory_used_mib=max_rss_gib"), "memory"),
        [3.0]
    );

    let times = table("cpus,total_cpu", &["2,3600000", "4,7200000"]);
    times.run("demand log").expect_error(1, &["total_cpu", "--map cpu_seconds_ms=total_cpu"]);
    assert_eq!(total(&times.json("demand log --basis used --map cpu_seconds_ms=total_cpu"), "cpu"), [3.0]);

    let times = "2024-01-01T00:00:00|2024-01-01T01:00:00";
    with_log(format!("JobID|Start|End|NCPUS|ReqMem|MaxRSS\n1|{times}|2|16|\n1.0|{times}|2||3G\n"))
        .run("demand log")
        .expect_error(1, &["ReqMem is likely in GiB"]);
    with_log("1 0 0 3600 4 -1 524288000 4 -1 1048576 1 7 1 -1 -1 -1 -1 -1\n")
        .run("demand log")
        .expect_error(1, &["field 7 is in bytes"]);
}

#[test]
fn one_jobs_impossible_use_counts_as_unknown() {
    let mut rows = vec!["2,8,4"; 7];
    rows.push("2,8,4000000");
    let answer = table("cpus,memory_gib,memory_used_gib", &rows).json("demand log --basis used");
    assert_eq!(total(&answer, "memory"), [32.0]);
    assert!(warns(&answer, &["1 of 8 rows were repaired", "use now counts as unknown"]));
}

#[test]
fn millicores_are_not_read_as_cores() {
    for (columns, rows, cores) in [
        ("cpu_request", ["500", "250", "2000"], 2.75),
        ("cpus,namespace", ["500,a", "250,a", "2000,b"], 2.75),
        ("cpus,memory_mib", ["512,512", "130,256", "1358,4096"], 2.0),
        ("cpus,cpu_seconds", ["512,900", "130,300", "1358,4000"], 2.0),
    ] {
        let (scratch, name) = (table(columns, &rows), columns.split(',').next().unwrap());
        scratch.run("demand log").expect_error(1, &[&format!("--map cpus_millicores={name}")]);
        let read_as =
            |unit: &str| total(&scratch.json(&format!("demand log --map cpus_{unit}={name}")), "cpu");
        assert_eq!([read_as("millicores"), read_as("cores")], [[cores], [1000.0 * cores]]);
    }
}

#[test]
fn wide_jobs_are_no_fault() {
    for (columns, rows, cores) in [
        ("cpus", ["512", "128", "2048"], 2688.0),
        ("cpus,memory_gib", ["500,1000", "250,500", "2000,4000"], 2750.0),
        ("cpus,mem_req", ["1,900000", "36,0", "72,0"], 109.0),
        ("ncpus", ["50", "200", "400"], 650.0),
        ("cpus", ["100", "200", "400"], 700.0),
        ("ncpus,mem_gb", ["128,4", "1024,4", "1024,4"], 2176.0),
        ("cpus,mem_gb", ["128,4", "128,4", "256,4"], 512.0),
        ("processors", ["500", "250", "2000"], 2750.0),
    ] {
        assert_eq!(total(&table(columns, &rows).json("demand log"), "cpu"), [cores], "{columns}");
    }
    let scratch = table("cpu_millicores", &["500", "250", "2000"]);
    assert_eq!(total(&scratch.json("demand log --map cpus=cpu_millicores"), "cpu"), [2.75]);
}

#[test]
fn memory_and_limits_in_another_unit_are_refused() {
    let scratch = table("cpus,memory_gb", &["2,4096", "4,8192"]);
    scratch.run("demand log").expect_error(1, &["memory_gb", "likely in MiB"]);
    assert_eq!(total(&scratch.json("demand log --map memory_mib=memory_gb"), "memory"), [12.0]);
    table("cpus,memory_bytes", &["2,4096", "4,8192"]).run("demand log").expect_error(1, &["likely in MiB"]);
    let scratch = table("cpus,timelimit", &["1,90", "1,120", "1,60"]);
    scratch.run("demand log").expect_error(1, &["--map time_limit_minutes=timelimit"]);
    assert_eq!(total(&scratch.json("demand log --map time_limit_minutes=timelimit"), "cpu"), [3.0]);
    with_log("; MaxProcs: 64\n1 0 0 3600 4000 -1 -1 -1 -1 -1 1 7 1 -1 -1 -1 -1 -1\n")
        .run("demand log")
        .expect_error(1, &["field 5", "MaxProcs"]);
}
