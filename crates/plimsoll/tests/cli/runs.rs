//! Tables of runs as their tools write them. All are synthetic.

use serde_json::{Value, json};

use crate::support::{Scratch, warning_codes};

fn with_runs(table: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("runs.csv", table);
    scratch
}

fn input_names(report: &Value) -> Vec<&str> {
    report["inputs"].as_array().unwrap().iter().map(|input| input["name"].as_str().unwrap()).collect()
}

/// A job of 90 core-seconds, which dies at once with under 600 MiB. The outcome is the last column.
fn crashing(heading: &str, good: &str, bad: &str) -> String {
    let mut table = format!("cpu,memory_mib,wall_s,{heading}\n");
    for cpu in [1, 3, 6] {
        for memory in [200, 400, 800, 1600] {
            let (time, outcome) = if memory < 600 { (0.5, bad) } else { (90.0 / f64::from(cpu), good) };
            table += &format!("{cpu},{memory},{time},{outcome}\n{cpu},{memory},{},{outcome}\n", time * 1.01);
        }
    }
    table
}

const CRASH_QUESTION: &str = "--target 'wall_s<=40' --vary cpu=1,3,6,12 --vary memory=200:1600:200";

#[test]
fn a_crash_is_a_failure_however_it_is_written() {
    for (heading, good, bad) in [
        ("exit_code", "0", "137"),
        ("returncode", "0.0", "-9.0"),
        ("Exit status", "0", "1"),
        ("rc", "0", "139"),
        ("ExitCode", "0:0", "0:125"),
        ("signal", "", "SIGKILL"),
        ("status", "0", "134"),
        ("Status", "Exited (0) 2 hours ago", "Exited (137) 2 hours ago"),
        ("State", "COMPLETED", "OUT_OF_ME+"),
        ("result", "PASS", "FAIL"),
        ("reason", "Completed", "OOMKilled"),
        ("phase", "Succeeded", "Failed"),
        ("success", "True", "False"),
        ("build_succeeded", "yes", "no"),
        ("code", "0", "139"),
        ("is_ok", "1", "0"),
        ("crashed", "no", "yes"),
        ("State.OOMKilled", "false", "true"),
        ("oom_kills", "0", "2"),
        ("timed_out", "0", "1"),
        ("http_status", "200", "502"),
        ("error", "", "cannot allocate the heap"),
        ("Exitval", "0", "1"),
        ("stat", "DONE", "EXIT"),
        ("failed", "0", "100"),
        ("failed", "0", "37  : qmaster enforced a limit"),
        ("ende", "0", "137"),
        ("ende", "PASS", "FAIL"),
        ("ende", "OK", "KO"),
        ("ende", "normal", "crashed"),
        ("status,exit_code", "done,0", "done,137"),
    ] {
        let scratch = with_runs(&crashing(heading, good, bad));
        for flags in ["", "--inputs cpu,memory_mib"] {
            let report = scratch.json(&format!("fit runs.csv --method linear --out model.json {flags}"));
            assert_eq!(report["failed_runs"], 12, "{heading} {flags}");
            assert_eq!((input_names(&report), &report["ignored"]), (vec!["cpu", "memory_mib"], &json!([])));
        }
        // A timeout says nothing of the memory between the sizes that were tried.
        let expected = json!({"cpu": 3, "memory_mib": if heading == "timed_out" { 600 } else { 800 }});
        assert_eq!(
            scratch.json(&format!("size model.json {CRASH_QUESTION}"))["allocation"],
            expected,
            "{heading}"
        );
    }
}

#[test]
fn a_word_or_a_gap_in_the_place_of_a_result_is_a_failure() {
    for gap in ["OOM", ""] {
        let table =
            crashing("note", "", "").replace(",0.505,", ",0.5,").replace(",0.5,", &format!(",{gap},"));
        let answer = with_runs(&table).json(&format!("size runs.csv {CRASH_QUESTION}"));
        assert_eq!(answer["allocation"], json!({"cpu": 3, "memory_mib": 800}), "{gap}");
    }
}

#[test]
fn a_size_that_mostly_crashes_is_ruled_out() {
    let scratch = with_runs(&(crashing("rc", "0", "1") + "3,400,30,0\n"));
    let question = "--target 'wall_s<=40' --given cpu=3 --vary memory=400,800";
    assert_eq!(scratch.json(&format!("size runs.csv {question}"))["allocation"]["memory_mib"], 800);
}

#[test]
fn settings_that_sound_like_outcomes_stay_inputs() {
    for (heading, first, second) in [
        ("state", "warm", "cold"),
        ("timeout", "30", "60"),
        ("stop_on_failure", "true", "false"),
        ("max", "8", "16"),
        ("early_exit", "0", "1"),
        ("cache", "0", "128"),
    ] {
        let report =
            with_runs(&crashing(heading, first, second)).json("fit runs.csv --metric wall_s --method linear");
        assert_eq!(
            (input_names(&report), &report["failed_runs"]),
            (vec!["cpu", "memory_mib", heading], &json!(0))
        );
    }
}

#[test]
fn an_unused_column_that_marks_what_look_like_crashes_is_asked_about() {
    let scratch = with_runs(&crashing("z", "4", "3"));
    scratch
        .run("fit runs.csv --metric wall_s --inputs cpu,memory_mib")
        .expect_error(1, &["column z", "status"]);
    scratch.json("fit runs.csv --method linear --metric wall_s --inputs cpu,memory_mib,z");
}

#[test]
fn a_status_of_ones_and_zeros_is_refused_and_unfinished_runs_are_left_out() {
    with_runs(&crashing("status", "1", "0")).run("fit runs.csv").expect_error(1, &["success or exit_code"]);
    let report = with_runs(&crashing("state", "COMPLETED", "RUNNING")).json("fit runs.csv --method linear");
    assert_eq!([&report["runs"], &report["failed_runs"]], [12, 0]);
    assert!(warning_codes(&report).contains(&"unfinished_runs"));
}

/// As `hyperfine --export-csv` writes it.
fn hyperfine(programs: &[&str]) -> String {
    let mut table = "command,mean,stddev,median,user,system,min,max,parameter_cpu\n".to_owned();
    for program in programs {
        for cpu in 1..=6 {
            let time = 24.0 / f64::from(cpu);
            let [stddev, median, user, system, min, max] =
                [0.02, 0.99, 3.0, 0.1, 0.9, 1.2].map(|share| share * time);
            table +=
                &format!("{program} -j{cpu},{time},{stddev},{median},{user},{system},{min},{max},{cpu}\n");
        }
    }
    table
}

#[test]
fn a_benchmarks_summary_works_as_it_is() {
    let scratch = with_runs(&hyperfine(&["make"]));
    let report = scratch.json("fit runs.csv");
    assert_eq!(
        (input_names(&report), &report["metrics"][0]["metric"]),
        (vec!["parameter_cpu"], &json!("mean"))
    );
    let answer = scratch.json("size runs.csv --target 'median<=7' --vary cpu=1:6:1");
    assert_eq!(answer["allocation"], json!({"cpu": 4}));

    for (heading, row) in [
        ("name,cpu,ops_per_s,ops_per_s_std,latency_p99_ms,latency_max_ms", "c#,#,#00,#.5,1#,2#"),
        ("Benchmark,Mode,Samples,Score,Score Error (99.9%),Unit,Param: cpu", "b,thrpt,2#,#00,#.5,ops/s,#"),
    ] {
        let rows: String = (1..=6).map(|cpu| row.replace('#', &cpu.to_string()) + "\n").collect();
        let metric = if heading.contains("Score") { "" } else { "--metric ops_per_s" };
        let report =
            with_runs(&format!("{heading}\n{rows}")).json(&format!("fit runs.csv --method linear {metric}"));
        let varied = report["inputs"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|input| input["categories"][1].is_string() || input["low"].is_number());
        assert_eq!(varied.count(), 1, "{report}");
    }
}

#[test]
fn two_programs_in_one_export_are_not_pooled() {
    with_runs(&hyperfine(&["make", "ninja"])).run("fit runs.csv").expect_error(1, &["several benchmarks"]);
}

#[test]
fn the_order_of_columns_and_rows_changes_nothing() {
    let mut rng = fastrand::Rng::with_seed(5);
    let mut run = |index: u32| {
        let [cpu, memory, threads] =
            [1 + index % 4, 300 * (1 + index / 4 % 3), 2 + index / 12].map(f64::from);
        [cpu, memory, threads, f64::min(200.0 * cpu, memory) * (0.8 + 0.4 * rng.f64())]
            .map(|value| value.to_string())
    };
    let mut rows: Vec<[String; 4]> = (0..24).map(&mut run).collect();
    let header = ["cpu", "memory_mib", "threads", "ops_per_s"].map(String::from);
    let answers = [[0, 1, 2, 3], [3, 2, 1, 0], [1, 3, 0, 2]].map(|order| {
        rng.shuffle(&mut rows);
        let line = |row: &[String; 4]| order.map(|column| row[column].as_str()).join(",") + "\n";
        let scratch = with_runs(&std::iter::once(&header).chain(&rows).map(line).collect::<String>());
        let report = scratch.json("fit runs.csv --out model.json");
        let size = scratch.json("size model.json --target 'ops_per_s>=350' --vary threads");
        [&report["metrics"], &size["allocation"], &size["confidence"]].map(Value::clone)
    });
    assert_eq!([&answers[1], &answers[2]], [&answers[0]; 2]);
}

/// A core does 50 operations a second on one kind of hardware, and 150 on the other.
fn two_platforms(heading: &str) -> String {
    let rows = (1..=8).map(|cpu| format!("Atom C3000,{cpu},{}\nGraviton 4,{cpu},{}\n", 50 * cpu, 150 * cpu));
    format!("{heading},cpu,ops_per_s\n{}", rows.collect::<String>())
}

#[test]
fn a_size_is_for_the_named_hardware_and_with_none_named_it_asks() {
    let question = "--target 'ops_per_s>=270' --vary cpu=1:8:1";
    for (heading, inputs) in [
        ("hardware", ""),
        ("hardware", "--inputs cpu"),
        ("cpu_model", "--inputs cpu"),
        ("InstanceType", "--inputs cpu"),
    ] {
        let scratch = with_runs(&two_platforms(heading));
        scratch.json(&format!("fit runs.csv --out model.json {inputs}"));
        for source in [format!("runs.csv {inputs}"), "model.json".to_owned()] {
            for (hardware, cpu) in [("atom", 6), ("'Graviton 4'", 2)] {
                let answer = scratch.json(&format!("size {source} {question} --hardware {hardware}"));
                assert_eq!(answer["allocation"], json!({"cpu": cpu}), "{source} {hardware}");
                assert!(!warning_codes(&answer).contains(&"other_hardware"), "{answer}");
            }
            scratch
                .run(&format!("size {source} {question}"))
                .expect_error(2, &["Atom C3000, Graviton 4", "--hardware"]);
            let other = scratch.run(&format!("size {source} {question} --hardware sparc"));
            assert!(other.code != Some(0) && other.stderr.contains("Atom C3000, Graviton 4"), "{other:?}");
        }
    }
}

#[test]
fn hardware_is_known_by_its_values_and_a_machine_types_size_is_no_kind() {
    let table = |slow: &str, fast: &str| {
        let rows = (1..=8).map(|cpu| {
            format!("{slow},{cpu},{}\n{fast},{cpu},{}\n", 50 * cpu, 150 * cpu).replace('#', &cpu.to_string())
        });
        with_runs(&format!("Model name,cpu,ops_per_s\n{}", rows.collect::<String>()))
    };
    let line = "size runs.csv --inputs cpu --target 'ops_per_s>=270' --vary cpu=1:8:1";
    for (slow, fast, name) in [
        ("Xeon E5-2680", "AMD EPYC 7R13", "xeon"),
        ("c5.#xlarge", "c5a.#xlarge", "c5"),
        ("n1-standard-#", "c3d-standard-#", "n1"),
        ("Standard_D#s_v3", "Standard_D#s_v5", "v3"),
    ] {
        let scratch = table(slow, fast);
        assert_eq!(
            scratch.json(&format!("{line} --hardware {name}"))["allocation"],
            json!({"cpu": 6}),
            "{slow}"
        );
        scratch.run(line).expect_error(2, &["--hardware"]);
    }
    let report = table("c5.#xlarge", "c5.#xlarge").json("fit runs.csv --inputs cpu --method linear");
    assert_eq!(input_names(&report), ["cpu"]);
}

#[test]
fn fit_and_drift_keep_kinds_of_hardware_apart() {
    let table = two_platforms("hardware");
    let scratch = with_runs(&table);
    let report = scratch.json("fit runs.csv --hardware Atom --out model.json");
    assert_eq!((input_names(&report), &report["runs"]), (vec!["cpu"], &json!(8)));
    assert_eq!(scratch.json("drift model.json runs.csv --hardware Atom")["holds"], true);
    scratch.run("drift model.json runs.csv").expect_error(1, &["several kinds of hardware"]);

    scratch.write("new.csv", table.lines().step_by(2).collect::<Vec<_>>().join("\n"));
    scratch.json("fit model.json new.csv --out both.json");
    let answer = scratch
        .json("size both.json --target 'ops_per_s>=270' --vary cpu=1:8:1 --given 'hardware=Atom C3000'");
    assert_eq!(answer["allocation"], json!({"cpu": 6}));
}

#[test]
fn a_negative_resource_is_refused() {
    let scratch = with_runs(&crashing("rc", "0", "1"));
    scratch.write("points.csv", "cpu,memory_mib\n1,800\n2,-800\n");
    scratch
        .run("predict runs.csv points.csv")
        .expect_error(1, &["points.csv", "memory_mib is -800 in point 2"]);
}

#[test]
fn the_reported_error_is_not_the_luck_of_the_best_candidate() {
    // On pure noise no setting is better than another, so the best of many only looks better than one fixed setting.
    let (mut searched, mut fixed) = (0.0, 0.0);
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let rows: String = (0..12).map(|x| format!("{x},{}\n", 50.0 + 100.0 * rng.f64())).collect();
        let scratch = with_runs(&format!("x,y\n{rows}"));
        let error = |flags: &str| {
            let report = scratch.json(&format!("fit runs.csv --method svr {flags}"));
            report["metrics"][0]["error"]["mean"].as_f64().unwrap()
        };
        searched += error("");
        fixed += error("--transform log --set kernel=linear --set cost=0.001 --set epsilon=0.1");
    }
    assert!(searched > fixed, "{searched} {fixed}");
}

#[test]
fn a_run_that_was_set_aside_counts_in_the_error() {
    let rate = |cpu: u32| if cpu == 11 { 55 } else { 100 * cpu + cpu % 3 };
    let rows: String = (1..=20).map(|cpu| format!("{cpu},{}\n", rate(cpu))).collect();
    let report = with_runs(&format!("cpu,ops_per_s\n{rows}")).json("fit runs.csv");
    assert_eq!(warning_codes(&report), ["wild_run"]);
    // One run in twenty is predicted at twenty times its value.
    assert!((report["metrics"][0]["error"]["mean"].as_f64().unwrap() - 95.0).abs() < 5.0, "{report}");
}

#[test]
fn a_saved_model_warns_only_of_the_metrics_that_are_asked_for() {
    let rows: String =
        (1..=14).map(|cpu| format!("{cpu},{},{}\n", 100 * cpu, 1 + cpu * cpu * 37 % 23)).collect();
    let scratch = with_runs(&format!("cpu,ops_per_s,p99_ms\n{rows}"));
    scratch.json("fit runs.csv --metric ops_per_s,p99_ms --method linear --out model.json");
    for (line, is_warned) in [
        ("size model.json --target 'ops_per_s>=500'", false),
        ("size model.json --target 'p99_ms<=5000'", true),
        ("predict model.json runs.csv --metric ops_per_s", false),
        ("predict model.json runs.csv", true),
    ] {
        assert_eq!(warning_codes(&scratch.json(line)).contains(&"poor_fit"), is_warned, "{line}");
    }
}

#[test]
fn a_target_with_a_unit_finds_the_column_whose_cells_have_one() {
    let rows: String = (1..=6).map(|cpu| format!("{cpu},{} ms\n", 600 / cpu)).collect();
    let answer = with_runs(&format!("cpu,delay\n{rows}"))
        .json("size runs.csv --target 'delay<=0.25s' --vary cpu=1:6:1");
    assert_eq!(answer["allocation"], json!({"cpu": 3}));
}
