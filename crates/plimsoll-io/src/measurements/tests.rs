use std::io::Cursor;

use plimsoll_core::Value;
use plimsoll_core::model::Status;

use super::*;

fn input(text: &str) -> Input {
    Input::new("runs.csv", Cursor::new(text.to_owned())).unwrap()
}

fn read(text: &str) -> Result<Table, FileError> {
    read_runs(input(text), &Named::default(), &TableOptions::default())
}

/// A header and twelve rows, made from their numbers.
fn table(header: &str, row: impl Fn(u32) -> String) -> Table {
    read(&format!("{header}\n{}", (0..12).map(|number| row(number) + "\n").collect::<String>())).unwrap()
}

fn codes(table: &Table) -> Vec<&str> {
    table.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

#[test]
fn a_column_with_a_new_value_on_every_repeat_is_another_result() {
    let found = table("cpu,gc,score,p99_ms,rate", |n| format!("{},g1,{n}.5,{n}.25,{n}", n % 3));
    assert_eq!((found.runs.inputs.join(" "), found.runs.metrics.join(" ")), ("cpu gc".into(), "rate".into()));
    assert_eq!(found.ignored, ["score", "p99_ms"]);
    assert_eq!(codes(&found), ["another_result", "another_result"]);
    assert_eq!(found.runs.rows[4].inputs, [Value::Number(1.0), Value::Text("g1".into())]);
}

#[test]
fn inputs_that_never_repeat_stay_inputs() {
    for header in ["cpu,io_latency_ms,rate", "cpu,memory_mib,rate", "cpu,offered_per_s,rate"] {
        assert_eq!(table(header, |n| format!("{},{n}.5,{n}", n % 3)).runs.inputs.len(), 2, "{header}");
    }
    assert_eq!(table("x,y,rate", |n| format!("{n},{n}.5,{n}")).runs.inputs, ["x", "y"]);
}

#[test]
fn labels_and_warm_up_runs_are_left_out() {
    let found = table(",cpu,repetition_id,warmup,power_w,rate,status,error", |n| {
        format!("{n},{},{},{},nan,{n},ok,", n % 2, n / 2, u8::from(n < 2))
    });
    assert_eq!((found.runs.inputs.join(" "), found.runs.metrics.join(" ")), ("cpu".into(), "rate".into()));
    assert_eq!((found.runs.rows.len(), codes(&found)), (10, vec!["warm_up_runs", "label_columns"]));
}

#[test]
fn a_profile_has_its_inputs_left_of_the_status_and_keeps_its_failures() {
    let found = read(
        "cpu,io_latency_ms,status,run_experiment,run_role,hardware,p99_ms,rate\n\
         1,2.5,ok,a,warmup,Xeon,3,90\n1,2.5,ok,a,grid,Xeon,3,100\n0.5,,oom,a,grid,Xeon,,\n",
    )
    .unwrap();
    assert_eq!(found.runs.inputs, ["cpu", "io_latency_ms"]);
    assert_eq!(found.runs.rows.iter().map(|run| run.status).collect::<Vec<_>>(), [Status::Ok, Status::Oom]);
    assert_eq!((found.runs.hardware.as_deref(), codes(&found)), (Some("Xeon"), vec![]));
}

#[test]
fn oddities_are_reported() {
    let found = read("cpu,hardware,status,rate\n1,a,ok,5\n2,b,OK,\n3,b,evicted,1\n").unwrap();
    assert_eq!(codes(&found), ["unknown_status", "missing_metric", "mixed_hardware"]);
    assert_eq!(found.runs.rows[2].status, Status::Failed);
    assert_eq!(codes(&read("gc,rate\nzgc,5\ng1,6\nZGC,7\n").unwrap()), ["similar_categories"]);
}

#[test]
fn bad_cells_name_their_line() {
    for (text, words) in [
        ("cpu,rate\n1,5\n2,6\n3,fast\n", "line 4: \"fast\" in column rate"),
        ("cpu,rate\n1,5\n,6\n3,7\n", "line 3: \"\" in column cpu is missing"),
        ("cpu,rate\n", "no runs"),
        ("cpu,rate,family\n1,5,a\n2,6,b\n", "name the result with ‹metric›"),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn points_may_reorder_convert_and_leave_out_what_never_varied() {
    let known = read("memory_mib,zone,threads,rate\n512,a,4,5\n1024,7,4,6\n2048,b,4,7\n").unwrap().runs;
    let points = |text| read_points(input(text), &known, &TableOptions::default());
    let expected = [Value::Number(1536.0), Value::Text("7".into()), Value::Number(4.0)];
    assert_eq!(points("extra,zone,memory_gib\nx,7,1.5\n").unwrap(), [expected]);
    assert!(points("zone,cpu\na,1\n").unwrap_err().to_string().contains("no column \"memory_mib\""));
}
