//! Series in wide and long form.

use super::*;
use crate::support::warning_codes;

#[test]
fn missing_not_yet_present_and_zero_stay_apart() {
    let answer =
        with_log("timestamp,web,batch\n60,1,\n120,NaN,\n180,0,5\n,9,9\n300,4,+Inf\n").json("demand log");
    assert_eq!(field(&answer, "total", "web", "value"), [1.0, -1.0, 0.0, -1.0, 4.0]);
    assert_eq!((field(&answer, "total", "batch", "time"), total(&answer, "batch")), (vec![180.0], vec![5.0]));
    assert_eq!(warning_codes(&answer), ["readings_dropped", "missing_steps"]);
    assert!(warns(&answer, &["3 readings", "line 3"]));
}

#[test]
fn long_form_has_a_series_for_each_label_however_short() {
    let scratch = with_log(
        "host,time,metric,value\n1,0,cpu,1\n2,120,cpu,7\n1,60,cpu,2\n1,120,cpu,3\n1,0,memory_mib,64\n1,60,cpu,4\n",
    );
    let answer = scratch.json("demand log --sum");
    assert_eq!(field(&answer, "1", "cpu", "value"), [1.0, 3.0, 3.0]);
    assert_eq!(field(&answer, "2", "cpu", "time"), [120.0]);
    assert_eq!(total(&answer, "cpu"), [1.0, 3.0, 10.0]);
    assert_eq!(series(&answer, "1", "memory_mib")["unit"], "MiB");
    assert_eq!(warning_codes(&answer), ["repeated_times"]);
}

#[test]
fn files_name_their_series_and_a_longer_step_has_peaks() {
    let scratch = Scratch::new();
    for (name, used) in [("a", 10), ("b", 30)] {
        let rows: String =
            (0..4).map(|row| format!("{};\t{};\t2\n", 1_704_067_200 + 300 * row, used + row)).collect();
        scratch
            .write(&format!("vms/{name}.csv"), format!("Timestamp [ms];\tCPU usage [%];\tCPU cores\n{rows}"));
    }
    scratch.write("vms/README.md", "Two machines.");
    let answer = scratch.json("demand vms --column 'CPU usage [%]' --step 10m");
    assert_eq!(answer["series"].as_array().unwrap().len(), 2);
    assert_eq!(field(&answer, "b", "cpu_usage_percent", "value"), [30.5, 32.5]);
    assert_eq!(field(&answer, "b", "cpu_usage_percent", "peak"), [31.0, 33.0]);
    scratch.run("demand vms --step 1m").expect_error(1, &["about 5m apart"]);
    scratch.run("demand vms --column disk").expect_error(1, &["no column \"disk\"", "cpu_cores"]);
    scratch.run("demand vms --by user").expect_error(2, &["series"]);
}

#[test]
fn a_date_and_a_time_of_day_make_one_time() {
    let answer = with_log("Date,Time,Load\n2024-01-01,09:00,1\n2024-01-01,10:00,2\n")
        .json("demand log --timezone Asia/Tokyo");
    assert_eq!(field(&answer, "total", "load", "time"), [1_704_067_200.0, 1_704_070_800.0]);
}

#[test]
fn what_is_no_series_is_refused_with_its_place() {
    with_log("timestamp,value\n0,1\n60,2\n120,high\n")
        .run("demand log")
        .expect_error(1, &["log, line 4", "\"high\"", "not a number"]);
    let scratch = with_log("when,value\n0,1\n60,2\n");
    scratch.run("demand log").expect_error(1, &["--map time=COLUMN"]);
    assert_eq!(total(&scratch.json("demand log --map time=when"), "value"), [1.0, 2.0]);
    scratch.write("jobs", "user,submit,start,end,cpus\na,0,0,9,1\n");
    scratch.run("demand log jobs").expect_error(1, &["is a job table", "log is a series"]);
}

#[test]
fn a_lone_or_stray_time_is_refused_with_its_file() {
    with_log("timestamp,value\n1704067200,1\n").run("demand log").expect_error(1, &["log: ", "one moment"]);
    with_log("timestamp,value\n0,1\n1704067200,1\n1704067260,2\n1704067320,2\n")
        .run("demand log")
        .expect_error(1, &["log: ", "stray time"]);
}

#[test]
fn a_stray_time_is_named_by_its_line() {
    let scratch = with_log("timestamp,value\n1704067200,1\n0,1\n1704153600,2\n1704240000,2\n1704326400,2\n");
    assert!(warns(&scratch.json("demand log"), &["log, line 3", "--from"]));
    assert!(warning_codes(&scratch.json("demand log --from 1704067200")).is_empty());
}

#[test]
fn monthly_readings_in_steps_of_days_are_said_to_be_blended() {
    let rows: String = (1..=6).map(|month| format!("2024-{month:02}-01,{month}\n")).collect();
    assert!(
        warning_codes(&with_log(format!("month,value\n{rows}")).json("demand log --step 40d"))
            .contains(&"calendar_months")
    );
}

#[test]
fn the_shape_shows_means() {
    let rows: String =
        (0..96).map(|row| format!("{},{}\n", 60 * row, if row < 48 { 8 } else { 8 * (row % 2) })).collect();
    let text = with_log(format!("time,value\n{rows}")).run("demand log").expect_code(0).stdout;
    assert!(text.contains("██▅▅"), "{text}");
}
