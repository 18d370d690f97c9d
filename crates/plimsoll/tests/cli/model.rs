//! `fit`, `predict` and `drift`.

use std::fmt::Write;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use plimsoll::tasks::{self, Control, EvaluateRequest, FitRequest, Fitting, ModelMethod};
use serde_json::Value;

use crate::support::{Scratch, in_repository, shared_data, warning_codes};

const POINTS: &str = "note,memory_mib,cpu\nx,384,1.5\ny,128,3\n";

/// A synthetic table: the rate is `speed` times the CPU times the root of the memory, give or take 2%.
fn table(speed: f64) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = "cpu,memory_mib,ops_per_s\n".to_owned();
    for cpu in [0.5, 1.0, 2.0, 3.0, 4.0] {
        for memory in [64.0, 128.0, 256.0, 512.0, 1024.0] {
            let rate = speed * cpu * f64::sqrt(memory) * (0.98 + 0.04 * rng.f64());
            writeln!(text, "{cpu},{memory},{rate}").unwrap();
        }
    }
    text
}

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("runs.csv", table(100.0));
    scratch.write("points.csv", POINTS);
    scratch
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// The first of the points' predictions, as a multiple of the truth at a speed of 1.
fn speed_of(scratch: &Scratch, model: &str) -> f64 {
    number(&scratch.json(&format!("predict {model} points.csv"))["predictions"][0]["value"])
        / (1.5 * 384f64.sqrt())
}

#[test]
fn a_saved_model_predicts_with_intervals_as_its_table_does() {
    let scratch = scratch();
    let text = scratch.run("fit runs.csv --out model.json").expect_code(0).stdout;
    assert!(text.starts_with("ops_per_s is predicted within") && text.contains("64 to 1024"), "{text}");
    assert!((speed_of(&scratch, "model.json") - 100.0).abs() < 3.0);

    let answer = scratch.json("predict model.json points.csv");
    assert_eq!(answer, scratch.json("predict runs.csv points.csv"));
    let wider = scratch.json("predict model.json points.csv --level 0.99");
    let (usual, wider) = (&answer["predictions"][1], &wider["predictions"][1]);
    let order = [&wider["lower"], &usual["lower"], &usual["typical_lower"], &usual["value"], &usual["upper"]];
    assert!(order.map(number).is_sorted_by(|a, b| a < b), "{order:?}");
}

#[test]
fn the_model_is_the_same_at_any_thread_count() {
    let scratch = scratch();
    scratch.json("fit runs.csv --threads 1 --out one.json");
    scratch.json("fit runs.csv --threads 5 --out five.json");
    assert!(scratch.read("one.json") == scratch.read("five.json"));
}

#[test]
fn every_method_can_be_named_with_and_without_sub_models() {
    let scratch = scratch();
    for method in ["gp", "bottleneck", "boosting", "linear", "quadratic", "interaction", "svr", "ann"] {
        for submodels in ["none", "output", "error"] {
            let flags = format!("--method {method} --submodels {submodels} --transform log --folds 3");
            let report = &scratch.json(&format!("fit runs.csv {flags} --out model.json"))["metrics"][0];
            assert_eq!((&report["method"], number(&report["folds"])), (&method.into(), 3.0));
            assert_eq!(report["submodels"].as_array().unwrap().is_empty(), submodels == "none");
            assert!((speed_of(&scratch, "model.json") / 100.0).ln().abs() < 0.6, "{flags}");
        }
    }
}

#[test]
fn a_plain_line_is_the_least_squares_line() {
    let scratch = Scratch::new();
    // By hand: the slope is 14 / 10, and the line passes through the means, (3, 5).
    scratch.write("runs.csv", "x,y\n1,2\n2,4\n3,5\n4,6\n5,8\n");
    scratch.write("points.csv", "x\n4.5\n");
    scratch.json("fit runs.csv --method linear --transform none --out model.json");
    assert!(
        (number(&scratch.json("predict model.json points.csv")["predictions"][0]["value"]) - 7.1).abs()
            < 1e-6
    );
}

#[test]
fn set_replaces_the_search_and_a_wrong_one_is_bad_usage() {
    let scratch = scratch();
    let answer =
        scratch.json("fit runs.csv --method svr --transform log --set cost=7 --set kernel=polynomial");
    let note = answer["metrics"][0]["candidates"][0]["note"].as_str().unwrap();
    assert!(note.contains("polynomial") && note.contains("cost=7"), "{note}");
    scratch.run("fit runs.csv --method svr --set cost=high").expect_error(2, &["cost", "high"]);
    scratch
        .run("fit runs.csv --method linear --set cost=1")
        .expect_error(2, &["--set cost=1: linear has no such setting"]);
    scratch.run("fit runs.csv --method linear --set overlap=merge").expect_error(2, &["add --submodels"]);
    scratch.run("fit runs.csv --set overlap=both").expect_error(2, &["average or merge"]);
    scratch.run("fit runs.csv --method forest").expect_error(2, &["forest", "bottleneck"]);
}

#[test]
fn unscaled_inputs_do_not_stall_svr_and_a_stall_is_reported() {
    let scratch = Scratch::new();
    let rows = (1..=150).map(|n| format!("{}e9,{}e-7,{}\n", n % 13 + 1, n % 7 + 1, 1000 + n * n % 97));
    scratch.write("runs.csv", format!("bytes,delay,rate\n{}", rows.collect::<String>()));
    let fit =
        |flags: &str| scratch.json(&format!("fit runs.csv --method svr --transform none --folds 2 {flags}"));
    assert!(!warning_codes(&fit("--set kernel=linear")).contains(&"not_converged"));
    assert!(
        warning_codes(&fit("--set kernel=linear --set cost=1e6 --set epsilon=0")).contains(&"not_converged")
    );
}

#[test]
fn extrapolation_is_flagged() {
    let scratch = scratch();
    scratch.write("points.csv", "cpu,memory_mib\n16,128\n1,128\n0,128\n");
    let answer = scratch.json("predict runs.csv points.csv");
    assert_eq!(warning_codes(&answer), ["extrapolation"]);
    assert_eq!([0, 1, 2].map(|row| answer["predictions"][row]["extrapolated"] == true), [true, false, true]);
}

#[test]
fn failed_runs_are_kept_and_do_not_enter_the_fit() {
    let scratch = scratch();
    let rows = table(100.0).replace('\n', ",ok\n").replacen(",ok", ",status", 1);
    scratch.write("runs.csv", rows + "1,32,,oom\n1.5,384,1,timeout\n");
    let report = scratch.json("fit runs.csv --out model.json");
    assert_eq!([&report["failed_runs"], &report["metrics"][0]["runs"]], [2, 25]);
    assert!((speed_of(&scratch, "model.json") - 100.0).abs() < 3.0);
    assert_eq!(scratch.json("fit model.json --method linear")["failed_runs"], 2);
}

#[test]
fn bad_input_names_its_cause_and_leaves_the_old_model() {
    let scratch = scratch();
    scratch.write("model.json", "old");
    scratch.write("few.csv", "cpu,rate\n1,5\n2,9\n");
    scratch.write("text.csv", table(100.0) + "1,64,fast\n");
    scratch.run("fit few.csv --out model.json").expect_error(1, &["few.csv", "too few rows"]);
    scratch.run("fit text.csv --out model.json").expect_error(1, &["text.csv, line 27", "fast"]);
    scratch.run("fit runs.csv --metric qps --out model.json").expect_error(1, &["qps", "ops_per_s"]);
    scratch.run("fit none.csv --out model.json").expect_error(1, &["none.csv", "no such file"]);
    assert_eq!(scratch.read("model.json"), "old");
}

#[test]
fn a_damaged_or_later_model_is_refused_and_a_reformatted_one_is_not() {
    let scratch = scratch();
    scratch.json("fit runs.csv --out model.json");
    let saved = scratch.read("model.json");
    for (text, words) in [
        (saved[..saved.len() / 2].to_owned(), "damaged"),
        (saved.replacen("[0.5,64]", "[0.6,64]", 1), "checksum"),
        (saved.replacen("\"version\":1", "\"version\":99", 1), "later"),
        ("{}".to_owned(), "not a plimsoll-model"),
    ] {
        scratch.write("other.json", text);
        scratch.run("predict other.json points.csv").expect_error(1, &["other.json", words]);
    }
    scratch.write("other.json", format!("{:#}", saved.parse::<Value>().unwrap()));
    assert_eq!(speed_of(&scratch, "other.json"), speed_of(&scratch, "model.json"));
}

#[test]
fn drift_is_reported_and_a_few_runs_recalibrate() {
    let scratch = scratch();
    scratch.json("fit runs.csv --hardware old --out model.json");
    assert!(
        scratch.run("drift model.json runs.csv").expect_code(0).stdout.starts_with("The model still holds.")
    );

    scratch.write("new.csv", table(70.0).lines().step_by(6).collect::<Vec<_>>().join("\n"));
    let answer = scratch.json("drift model.json new.csv --hardware new --out moved.json");
    assert_eq!((&answer["holds"], warning_codes(&answer)), (&false.into(), vec!["other_hardware"]));
    assert!((number(&answer["metrics"][0]["change"]) + 30.0).abs() < 3.0);
    assert!((speed_of(&scratch, "moved.json") - 70.0).abs() < 3.0);
    assert!(warning_codes(&scratch.json("drift moved.json new.csv --hardware new")).is_empty());

    scratch.run("fit moved.json new.csv").expect_error(2, &["moved.json was recalibrated"]);

    scratch.write("new.csv", table(70.0));
    scratch.json("fit model.json new.csv --half-life 5 --out refitted.json");
    assert!((speed_of(&scratch, "refitted.json") - 70.0).abs() < 5.0);
}

#[test]
fn the_example_gives_two_metrics_and_names_what_limits_them() {
    let scratch = Scratch::new();
    scratch.write("points.csv", "cpu,memory_mib,iops\n1,128,300\n0.3,512,4800\n");
    let runs = in_repository("examples/sqlite-lookup.csv");
    let answer = scratch.json(&format!("predict '{runs}' points.csv --metric ops_per_s --metric p99_ms"));
    assert_eq!([0, 1].map(|row| &answer["predictions"][row]["binding"]), ["iops", "cpu"]);
    assert_eq!(answer["other_metrics"][0]["metric"], "p99_ms");
}

#[test]
#[ignore = "needs ../shared"]
fn published_tables_work_as_they_are() {
    for (file, flags, inputs) in [
        ("acprof_mpnet_result.csv", "--metric latency_s --inputs cpu_cores,mem_cap_gb,token_len", 3),
        ("peuster_karl_ieeenfvsdn17_3vnf_sfc_profile.csv", "", 4),
    ] {
        let report = Scratch::new().json(&format!("fit '{}' {flags}", shared_data(&format!("raw/{file}"))));
        assert_eq!(report["inputs"].as_array().unwrap().len(), inputs);
        assert!(number(&report["metrics"][0]["error"]["median"]) < 8.0, "{report}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_few_runs_carry_a_model_to_another_machine_family() {
    let table = std::fs::read_to_string(shared_data("measurements/faas_transcode.csv")).unwrap();
    let family = |name: &str, every: usize| {
        let rows = table.lines().filter(|line| line.contains(&format!(",{name},"))).step_by(every);
        table.lines().take(1).chain(rows).collect::<Vec<_>>().join("\n")
    };
    let scratch = Scratch::new();
    scratch.write("intel.csv", family("c5", 1));
    scratch.write("amd.csv", family("m5a", 1));
    scratch.write("few.csv", family("m5a", 17));
    scratch.json("fit intel.csv --inputs cpu_millicores,memory_mib,family --out intel.json");
    assert_eq!(scratch.json("drift intel.json few.csv --out amd.json")["holds"], false);
    let [before, after] = ["intel.json", "amd.json"]
        .map(|model| scratch.json(&format!("drift {model} amd.csv"))["metrics"][0].clone());
    // Measured: the shift goes from 17.8% to 0.0%, the median error from 15.1% to 6.5% and the mean from 11.9%
    // to 8.7%. The rest stays because the families differ in shape as well as speed.
    let figures = |of: &Value| [&of["change"], &of["error"]["median"], &of["error"]["mean"]].map(number);
    let ([shift, median, mean], [old_shift, _, old_mean]) = (figures(&after), figures(&before));
    assert!(old_shift > 17.0 && mean < 0.75 * old_mean, "{before} {after}");
    assert!(shift.abs() < 1.0 && median < 6.6 && mean < 8.8, "{after}");
}

#[test]
fn runs_that_all_fail_are_drift_and_no_error() {
    let scratch = crate::size::with_model(&crate::size::synthetic_runs());
    scratch.write("new.csv", "cpu,memory_mib,status,p99_ms,ops_per_s\n1,512,oom,,\n2,512,oom,,\n");
    let answer = scratch.json("drift model.json new.csv");
    assert_eq!((&answer["holds"], warning_codes(&answer)), (&false.into(), vec!["new_failures"]));
}

#[test]
fn tables_from_two_kinds_of_hardware_draw_a_warning() {
    let scratch = Scratch::new();
    for (name, speed) in [("x86", 100), ("arm", 50)] {
        let rows: String = (1..=6).map(|cpu| format!("{name},{cpu},{}\n", speed * cpu)).collect();
        scratch.write(name, format!("hardware,cpu,ops_per_s\n{rows}"));
    }
    assert!(warning_codes(&scratch.json("fit x86 arm --method linear")).contains(&"mixed_hardware"));
}

#[test]
fn readings_that_are_named_like_resources_or_repeat_with_the_size_are_no_inputs() {
    let scratch = Scratch::new();
    let row = |run: u32| {
        let cpu = 1 + run % 10;
        format!("{cpu},{},{},{}\n", 40.0 + f64::from(run) / 7.0, 1.0 / f64::from(cpu), 100 * cpu + run % 3)
    };
    scratch.write(
        "runs.csv",
        format!("cpu,cpu_pct,cold_start_s,ops_per_s\n{}", (0..40).map(row).collect::<String>()),
    );
    assert_eq!(
        scratch.json("fit runs.csv --method linear")["ignored"],
        serde_json::json!(["cpu_pct", "cold_start_s"])
    );
}

#[test]
fn out_replaces_a_model_but_never_the_runs() {
    let scratch = scratch();
    let runs = scratch.read("runs.csv");
    scratch.run("fit runs.csv --out ./runs.csv").expect_error(2, &["would replace the input"]);
    assert_eq!(scratch.read("runs.csv"), runs);
    scratch.json("fit runs.csv --method linear --out model.json");
    scratch.json("fit model.json runs.csv --method linear --out model.json");
}

#[test]
fn a_status_column_of_unknown_words_is_the_error() {
    let scratch = Scratch::new();
    scratch.write("runs.csv", "cpu,status,ops_per_s\n1,200,10\n2,200,20\n");
    scratch.run("fit runs.csv").expect_error(1, &["\"200\"", "write ok"]);
}

/// Cancels a task that is under way, and expects it to end.
fn expect_cancelled(task: impl FnOnce(&Control<'_>) -> Option<tasks::Error> + Send + 'static) {
    let ((start, started), (end, ended)) = (mpsc::channel(), mpsc::channel());
    let cancel = tasks::Cancel::default();
    let shared = cancel.clone();
    thread::spawn(move || {
        let progress = |_: tasks::Stage| start.send(()).unwrap();
        let mut control = Control::default();
        control.progress = Some(&progress);
        control.cancel = shared;
        end.send(task(&control)).unwrap();
    });
    started.recv().unwrap();
    // The pause lets the work get into its folds. The result is the same without it.
    thread::sleep(Duration::from_millis(500));
    cancel.set();
    // This only turns a hang into a failure.
    let error = ended.recv_timeout(Duration::from_secs(300)).expect("the task went on");
    assert!(matches!(error, Some(tasks::Error::Cancelled)), "{error:?}");
}

#[test]
fn a_cancelled_fit_or_evaluation_ends_and_saves_nothing() {
    let scratch = Scratch::new();
    let rows = (1..=2000).map(|n| format!("{n},{},{}\n", n % 7 + 1, 1000 + n * n % 97));
    scratch.write("runs.csv", format!("size,delay,rate\n{}", rows.collect::<String>()));
    // A thousand candidates on each of a hundred folds and two scales would take hours.
    let gammas: Vec<String> = (1..=500).map(|gamma| gamma.to_string()).collect();
    let mut fitting = Fitting::default();
    (fitting.method, fitting.folds) = (ModelMethod::Svr, 100);
    fitting.set = vec![("cost".into(), "10".into()), ("gamma".into(), gammas.join(","))];

    let mut fit = FitRequest::default();
    (fit.tables, fit.fitting) = (vec![scratch.path("runs.csv")], fitting.clone());
    fit.out = Some(scratch.path("model.json"));
    expect_cancelled(move |control| tasks::fit(&fit, control).err());
    assert!(!scratch.path("model.json").exists());

    let mut evaluate = EvaluateRequest::default();
    (evaluate.table, evaluate.fitting) = (scratch.path("runs.csv"), fitting);
    expect_cancelled(move |control| tasks::evaluate(&evaluate, control).err());
}
