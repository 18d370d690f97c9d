//! Series as Grafana exports them.

use super::*;

fn export(header: &str, rows: &[&str]) -> Scratch {
    let rows = rows.iter().enumerate().map(|(hour, cells)| format!("2024-03-28 {hour:02}:00:00,{cells}\n"));
    with_log(format!("Time,{header}\n{}", rows.collect::<String>()))
}

#[test]
fn percentages_are_not_cores() {
    let answer = export("cpu", &["10.0%", "11.5%"]).json("demand log");
    assert_eq!(total(&answer, "cpu_percent"), [10.0, 11.5]);
    assert_eq!(series(&answer, "total", "cpu_percent")["unit"], Value::Null);
    export("cpu", &["1", "2", "50%"]).run("demand log").expect_error(1, &["line 4", "another unit"]);
}

#[test]
fn rates_and_abbreviated_numbers_are_read() {
    let rows = ["900 req/s,900,5 ops/m", "1.05K req/s,1.00 K,6 ops/m", "2B req/s,2.5 Mil,1M ops/m"];
    let answer = export("web,queue_mib,jobs", &rows).json("demand log");
    assert_eq!(total(&answer, "web_per_s"), [900.0, 1050.0, 2e9]);
    assert_eq!(total(&answer, "queue_mib"), [900.0, 1000.0, 2.5e6]);
    assert_eq!(total(&answer, "jobs_per_min"), [5.0, 6.0, 1e6]);
    export("web", &["1 req/s", "2 req/m"]).run("demand log").expect_error(1, &["line 3", "another unit"]);
}

#[test]
fn a_label_that_makes_a_series_of_each_row_is_refused() {
    let rows: Vec<String> = (0..20).map(|row| format!("a,{row} furlongs long,1")).collect();
    let scratch = export("host,length,cpu", &rows.iter().map(String::as_str).collect::<Vec<_>>());
    scratch.run("demand log --step 1h").expect_error(1, &["column length", "0 furlongs", "--map name="]);
    assert_eq!(field(&scratch.json("demand log --map name=host"), "a", "cpu", "value").len(), 20);
}

#[test]
fn columns_of_one_unit_are_summed() {
    let answer = export("web-1,web-2", &["512 MiB,", "512 MiB,1 GiB"]).json("demand log --sum");
    assert_eq!(total(&answer, "value_mib"), [512.0, 1536.0]);
    assert_eq!(
        total(&export("a,b,Total", &["1,2,3", "2,2,4"]).json("demand log --sum"), "value"),
        [3.0, 4.0]
    );
    for (header, cells) in [("cpu,memory_mib", "1,2"), ("a,b", "1%,2 req/s")] {
        export(header, &[cells, cells]).run("demand log --sum").expect_error(2, &["--sum cannot add"]);
    }
}

#[test]
fn series_with_no_name_are_numbered() {
    let answer = export("Value,Value", &["1,2", "3,4"]).json("demand log");
    assert_eq!([total(&answer, "value_1"), total(&answer, "value_2")], [[1.0, 3.0], [2.0, 4.0]]);
}
