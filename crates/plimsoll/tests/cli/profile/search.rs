//! The search for a size.

use super::*;

const SEARCH: &str = r"profile --driver none --out runs.csv --vary cpu=1:5:1 --given disks=1 --price cpu=0.5 --capture 'ops_per_s=\d+'";

#[test]
fn a_search_prints_a_size_that_fresh_runs_confirmed() {
    let scratch = Scratch::new();
    let line = |flags| {
        format!("{SEARCH} --target 'ops_per_s>=250' {flags} -- sh -c 'echo $(({{cpu}} * {{disks}} * 100))'")
    };
    let finished = scratch.run(&line("--json")).expect_code(0);
    let answer = finished.json();
    assert_eq!((&answer["allocation"], &answer["cost"]), (&serde_json::json!({"cpu": 3}), &1.5.into()));
    assert!(
        answer["confidence"].as_f64() > Some(0.9) && finished.stdout.matches("\"warnings\"").count() == 1
    );
    assert!(finished.stderr.contains("best guess so far: cpu=3"), "{}", finished.stderr);
    assert!(column(&rows(&scratch), "cpu").iter().filter(|&&cpu| cpu == "3").count() >= 2);
    // The same command again has nothing to run, and gives the same answer on any number of threads.
    let again = scratch.json(&line("--threads 1"));
    assert_eq!((&again["confidence"], &again["resumed"]), (&answer["confidence"], &answer["runs"]));
}

#[test]
fn no_size_being_enough_is_an_answer() {
    let scratch = Scratch::new();
    let answer = scratch
        .run(&format!("{SEARCH} --json --target 'ops_per_s>=9000' -- echo {{cpu}}00"))
        .expect_code(3)
        .json();
    assert_eq!(
        (&answer["allocation"], &answer["closest"]["allocation"]["cpu"]),
        (&serde_json::Value::Null, &5.into())
    );
}
