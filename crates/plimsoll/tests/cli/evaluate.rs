//! `plimsoll evaluate`

use crate::support::{Scratch, warning_codes};

/// Twenty-four synthetic runs whose rate is `scale` times the product of the inputs.
fn runs(first_cpu: f64, scale: f64) -> String {
    let row = |cell: u32| {
        let (cpu, memory) = (first_cpu + f64::from(cell % 6), f64::from(128 << (cell / 6)));
        format!("{cpu},{memory},{}\n", scale * cpu * memory)
    };
    "cpu,memory_mib,ops_per_s\n".to_owned() + &(0..24).map(row).collect::<String>()
}

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("runs.csv", runs(1.0, 1.0));
    scratch
}

#[test]
fn every_method_is_compared_global_and_with_submodels() {
    let answer = scratch().json("evaluate runs.csv --skip learning,noise");
    let methods = answer["metrics"][0]["methods"].as_array().unwrap();
    // Five of the paper's in six ways each, and four others.
    assert_eq!(methods.len(), 34);
    let mean = |method: &str, submodels: &str, transform: &str| {
        let wanted = |of: &&serde_json::Value| {
            of["method"] == method && of["submodels"] == submodels && of["transform"] == transform
        };
        methods.iter().find(wanted).unwrap()["error"]["mean"].as_f64().unwrap()
    };
    assert!(mean("linear", "none", "log") < 0.01 && mean("interaction", "none", "none") < 0.01);
    assert!(mean("linear", "none", "none") > 10.0);
    assert_eq!(answer["metrics"][0]["error"]["mean"], mean("auto", "auto", "auto"));
    assert_eq!(warning_codes(&answer), ["few_held_out"]);
}

#[test]
fn the_text_answers_first_and_is_the_same_at_any_thread_count() {
    let scratch = scratch();
    let text = |threads| {
        scratch
            .run(&format!("evaluate runs.csv --method linear --compare svr --threads {threads}"))
            .expect_code(0)
            .stdout
    };
    let answer = text(1);
    assert!(answer.lines().nth(1).unwrap().starts_with("More runs would not help much"), "{answer}");
    for part in [
        "Methods, best first",
        "Error by region",
        "(across)",
        "share of the training runs",
        "raised or lowered",
    ] {
        assert!(answer.contains(part), "{part} is not in {answer}");
    }
    assert_eq!(answer, text(3));
}

#[test]
fn test_runs_are_the_only_judge() {
    let scratch = scratch();
    scratch.write("faster.csv", runs(1.5, 1.25));
    let answer = scratch
        .json("evaluate runs.csv --test faster.csv --method linear --skip methods,noise --out saved.json");
    let metric = &answer["metrics"][0];
    assert!((metric["error"]["mean"].as_f64().unwrap() - 20.0).abs() < 0.01);
    assert_eq!(metric["held_out"].as_array().unwrap().len(), 24);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&scratch.read("saved.json")).unwrap(), answer);
}

#[test]
fn times_appear_only_when_asked_for() {
    let scratch = scratch();
    let time = |flag| {
        scratch.json(&format!("evaluate runs.csv --method linear --compare linear {flag}"))["metrics"][0]["methods"][0]["training_s"].as_f64()
    };
    assert!(time("--time").unwrap() > 0.0);
    assert_eq!(time(""), None);
}

#[test]
fn a_method_that_cannot_be_fitted_is_left_out_with_its_reason() {
    let scratch = Scratch::new();
    scratch.write("runs.csv", runs(0.0, 1.0));
    let text = scratch.run("evaluate runs.csv --method linear --compare linear").expect_code(0).stdout;
    assert!(text.contains("--transform log and 2 more") && text.contains("no logarithm"), "{text}");
}

#[test]
fn bad_input_is_named() {
    let scratch = scratch();
    scratch.write("few.csv", "cpu,ops_per_s\n1,10\n2,20\n3,30\n4,40\n5,50\n6,60\n");
    scratch.run("evaluate few.csv").expect_error(1, &["few.csv", "at least 10"]);
    scratch.run("evaluate runs.csv --test few.csv").expect_error(1, &["few.csv", "memory_mib"]);
    scratch.run("evaluate runs.csv --compare forest").expect_error(2, &["forest", "svr"]);
    scratch.run("evaluate runs.csv --method svr --set cost=0").expect_error(2, &["cost"]);
    scratch.run("evaluate runs.csv --skip methods --time").expect_error(2, &["--skip methods"]);
}

#[test]
fn the_note_on_a_method_that_was_left_out_spells_its_flag() {
    let scratch = Scratch::new();
    let rows: String = (1..=20).map(|x| format!("{x},{}\n", 3 * x - 10)).collect();
    scratch.write("runs.csv", format!("x,y\n{rows}"));
    let answer = scratch.json("evaluate runs.csv --method linear --compare linear --skip learning,noise");
    let last = answer["metrics"][0]["methods"].as_array().unwrap().last().unwrap();
    assert!(last["note"].as_str().unwrap().ends_with("use --transform auto"), "{last}");
}
