//! `--find-rate`, and what `size` and `plan` make of its runs.

use serde_json::{Value, json};

use super::*;
use crate::plan::{figures, hourly};
use crate::support::warning_codes;

/// A queue that serves 1,000 a second for each of up to two cores, and whose latency passes 20 ms at 80% of that.
const SERVER: &str = "BEGIN { most = 1000 * (cpu < 2 ? cpu : 2); spare = 1 - rate / most; \
    print \"served\", (rate < most ? rate : most), \"p99\", 4 / (spare < 0.001 ? 0.001 : spare) }";
/// With a price for each replica's memory, two cores are cheapest per request.
const PRICES: &str = "--price cpu=1 --price memory_gib=1";
const SIZES: &str = "--vary cpu=1:4:1 --given memory=1Gi";

fn search(flags: &str) -> String {
    format!(
        r"profile --driver none --out runs.csv {flags} --capture 'requests_per_s=served (\S+)' --capture 'p99_ms=p99 (\S+)' -- awk -v cpu={{cpu}} -v rate={{rate}} -v memory={{memory_mib}} '{SERVER}'"
    )
}

fn find_rate(flags: &str) -> String {
    search(&format!("--find-rate rate=10:20000 {SIZES} {PRICES} {flags}"))
}

#[track_caller]
fn assert_carries(answer: &Value, cpu: u32, truth: f64) {
    let rate = answer["max_rate"].as_f64().unwrap();
    assert!(answer["allocation"]["cpu"] == cpu && (0.93 * truth..=truth).contains(&rate), "{answer:#}");
}

#[test]
fn profile_size_and_plan_agree_on_what_a_replica_carries() {
    let scratch = Scratch::new();
    let found = scratch.json(&find_rate("--target 'p99_ms<=20' --report page.html"));
    assert_carries(&found, 2, 1600.0);
    let capacity = &found["capacity"];
    assert!(capacity["runs_held"].as_u64() >= Some(3) && capacity["upper_rate"].as_f64() >= Some(1570.0));
    assert_eq!(warning_codes(&found), [""; 0]);
    let page = scratch.read("page.html");
    assert!(page.contains("Latency against load") && page.contains("Cost per request"));

    let question = format!("--target 'p99_ms<=20' --vary cpu=1:4:1 {PRICES}");
    let sized = scratch.json(&format!("size runs.csv {question}"));
    assert_eq!((&sized["max_rate"], warning_codes(&sized)), (&found["max_rate"], vec![]));
    scratch.write("demand.csv", hourly("requests_per_s", 15, |_| "29000".into()));
    let plan = scratch.json(&format!("plan demand.csv --model runs.csv {question} --horizon 2h"));
    assert_eq!(found["max_rate"], figures(&plan, "capacity")[0] / figures(&plan, "count")[0]);

    let cpu_for = |rate: &Value| {
        scratch.run(&format!("--json size runs.csv {question} --given rate={rate}")).json()["allocation"]["cpu"].clone()
    };
    assert_eq!(
        [&json!(400), &found["max_rate"], &json!(1700)].map(cpu_for),
        [json!(1), json!(2), Value::Null]
    );
}

#[test]
fn size_and_plan_take_a_given_rate_as_the_least_to_carry_and_refuse_one_that_is_no_number() {
    let scratch = Scratch::new();
    scratch.json(&find_rate("--target 'p99_ms<=20'"));
    scratch.write("demand.csv", hourly("requests_per_s", 15, |_| "29000".into()));
    let question = format!("--target 'p99_ms<=20' {PRICES}");
    let size = format!("size runs.csv {question}");
    let plan = format!("plan demand.csv --model runs.csv --horizon 2h {question}");

    let asked = "--vary cpu=1,2 --given rate=1000";
    let (sized, planned) =
        (scratch.json(&format!("{size} {asked}")), scratch.json(&format!("{plan} {asked}")));
    assert_carries(&sized, 2, 1600.0);
    assert_eq!(sized["max_rate"], figures(&planned, "capacity")[0] / figures(&planned, "count")[0]);
    assert!(!planned.to_string().contains("was not run"));
    assert!(scratch.json(&format!("{plan} --given cpu=1.9")).to_string().contains("was not run"));

    for line in [format!("{size} --given"), format!("{size} --vary"), format!("{plan} --given")] {
        scratch.run(&format!("{line} rate=1000/s")).expect_error(2, &["rate cannot be", "1000/s"]);
    }
}

#[test]
fn a_size_is_not_credited_with_more_for_not_having_been_run() {
    let run =
        |cpu: f64, rate: f64| format!("{cpu},{rate},{}\n", 20.0 / (1.0 - rate / (450.0 * cpu)).max(0.007));
    let runs = [0.5, 1.0, 2.0, 4.0]
        .into_iter()
        .flat_map(|cpu| [100.0, 200.0, 400.0, 800.0].map(|rate| run(cpu, rate)));
    let scratch = Scratch::new();
    scratch.write("runs.csv", format!("cpu,rate,p99_ms\n{}", runs.collect::<String>()));
    let carried = |cpu: f64| {
        scratch.json(&format!("size runs.csv --target 'p99_ms<=100' --given cpu={cpu}"))["max_rate"]
            .as_f64()
            .unwrap()
    };
    let chosen = &scratch.json("size runs.csv --target 'p99_ms<=100'")["capacity"];
    assert_eq!(chosen["runs"], 4, "{chosen}");
    let [less, measured, more] = [1.9, 2.0, 2.2].map(carried);
    assert!(
        less < measured && measured == 400.0 && (400.0..=450.0).contains(&more),
        "{less} {measured} {more}"
    );
}

#[test]
fn a_machine_whose_speed_drifts_is_credited_with_less_but_one_hiccup_is_no_drift() {
    let scratch = Scratch::new();
    let carried = |slowness: [f64; 9]| {
        let rates = [300.0, 900.0, 780.0, 800.0, 790.0, 770.0, 785.0, 775.0, 795.0];
        let row = |(rate, slowness): (f64, f64)| {
            format!("1,{rate},{},{rate},{}\n", slowness * rate / 1000.0, 4.0 / (1.0 - rate / 1000.0))
        };
        let rows: String = rates.into_iter().zip(slowness).map(row).collect();
        scratch.write("runs.csv", format!("cpu,rate,run_cpu_used,requests_per_s,p99_ms\n{rows}"));
        scratch.json("fit runs.csv --metric p99_ms --metric requests_per_s --method linear --out model.json");
        let [table, saved] = ["runs.csv", "model.json"].map(|file| {
            scratch.json(&format!("size {file} --target 'p99_ms<=20'"))["max_rate"].as_f64().unwrap()
        });
        assert_eq!(table, saved);
        table
    };
    let steady = carried([1.0; 9]);
    assert_eq!(carried([1.0, 1.0, 1.0, 1.0, 1.2, 1.0, 1.0, 1.0, 1.0]), steady);
    let drifting = carried([1.0, 1.0, 1.1, 1.08, 1.05, 1.0, 0.95, 0.92, 0.9]);
    assert!((0.75 * steady..0.9 * steady).contains(&drifting), "{steady} {drifting}");
}

#[test]
fn no_latency_is_predicted_under_the_least_that_was_measured() {
    let runs = crate::support::in_repository("examples/nginx-runs.csv");
    let scratch = Scratch::new();
    std::fs::copy(runs, scratch.path("runs.csv")).unwrap();
    let least = rows(&scratch).iter().map(|row| row.number("p99_ms")).fold(f64::INFINITY, f64::min);
    let answer = scratch.json("size runs.csv --target 'p99_ms<=50'");
    assert!(answer["metrics"][0]["lower"].as_f64() >= Some(least), "{answer:#}");
    assert_eq!(warning_codes(&answer), [""; 0]);
}

#[test]
fn a_varied_rate_is_raised_as_far_as_latency_allows() {
    let flags = format!("--vary rate=200:2600:300 {SIZES} {PRICES} --target 'p99_ms<=20'");
    assert_eq!(Scratch::new().json(&search(&flags))["max_rate"], 1400.0);
}

#[test]
fn with_every_resource_given_it_finds_that_sizes_rate() {
    let flags = "--find-rate 10:20000 --given cpu=1 --given memory=1Gi --target 'p99_ms<=20'";
    assert_carries(&Scratch::new().json(&search(flags)), 1, 800.0);
    let capped = Scratch::new().json(&search(&flags.replace("20000", "300")));
    assert_eq!((&capped["max_rate"], warning_codes(&capped)), (&json!(300.0), vec!["top_of_range"]));
}

#[test]
fn a_search_with_too_few_runs_for_a_fit_still_gives_its_answer_to_size_and_plan() {
    let scratch = Scratch::new();
    let found =
        scratch.json(&search("--find-rate 10:300 --given cpu=1 --given memory=1Gi --target 'p99_ms<=20'"));
    assert_eq!(found["runs"], 4);
    assert_eq!(scratch.json("size runs.csv --target 'p99_ms<=20'")["max_rate"], 300.0);
    scratch.run("size runs.csv --target 'p99_ms<=3'").expect_code(3);
    scratch.write("demand.csv", hourly("requests_per_s", 15, |_| "2900".into()));
    let plan = scratch.json("plan demand.csv --model runs.csv --target 'p99_ms<=20' --horizon 2h");
    assert_eq!(figures(&plan, "capacity")[0] / figures(&plan, "count")[0], 300.0);
    scratch.run("predict runs.csv runs.csv --metric p99_ms").expect_error(1, &["too few rows"]);
}

#[test]
fn a_server_that_never_meets_the_target_gives_the_closest_miss() {
    let answer = Scratch::new().run(&find_rate("--json --target 'p99_ms<=3'")).expect_code(3).json();
    assert!(
        answer["allocation"].is_null() && answer["max_rate"].is_null() && answer["runs"].as_u64() <= Some(6)
    );
    assert_eq!(
        (&answer["closest_rate"], &answer["closest"]["metrics"][0]["value"]),
        (&json!(10.0), &json!(4.0201))
    );
}

#[test]
fn a_search_that_is_killed_ends_as_one_that_is_not() {
    let (whole, killed, line) = (Scratch::new(), Scratch::new(), find_rate("--target 'p99_ms<=20'"));
    whole.json(&line);
    let resumed = survive_kills(&killed, &line, 4, 250, || ());
    assert_eq!(column(&resumed, "rate"), column(&rows(&whole), "rate"));
}

#[test]
fn a_rate_search_that_makes_no_sense_is_refused() {
    for (flags, words) in [
        ("--find-rate rate=0:100 --target 'p99_ms<=5'", "above zero"),
        ("--find-rate rate=10:100", "--target"),
        ("--find-rate clients=1:100 --target 'p99_ms<=5'", "does not name a rate"),
        ("--find-rate rate=10:100 --vary rate=1,2 --target 'p99_ms<=5'", "once"),
    ] {
        Scratch::new().run(&search(&format!("{SIZES} {flags}"))).expect_error(2, &[words]);
    }
}

/// The answer for a server whose latency jumps at `cliff`. The search must end by itself, and under that rate.
fn search_cliff(cliff: f64) -> Value {
    let answer = Scratch::new().json(&format!(
        r#"profile --driver none --out runs.csv --find-rate rate=10:5000 --given cpu=1 --target 'p99_ms<=20' --budget 30 --capture 'p99_ms=p99 (\S+)' -- awk -v rate={{rate}} 'BEGIN {{ print "p99", (rate < {cliff} ? 5 : 900) }}'"#
    ));
    assert!(answer["runs"].as_u64() < Some(30) && answer["max_rate"].as_f64() < Some(cliff), "{answer:#}");
    answer
}

#[test]
fn runs_below_a_cliff_confirm_a_rate() {
    let answer = search_cliff(450.0);
    assert!(!warning_codes(&answer).contains(&"unconfirmed"), "{answer:#}");
}

#[test]
fn a_size_that_was_given_up_is_not_said_to_need_a_larger_budget() {
    let answer = search_cliff(250.0);
    assert!(warning_codes(&answer).contains(&"unconfirmed"), "{answer:#}");
    assert!(answer["warnings"].to_string().contains("would add none"), "{answer:#}");
}

#[test]
fn runs_that_held_are_not_denied_when_no_rate_is_assured() {
    let scratch = Scratch::new();
    scratch.write("runs.csv", "rate,p99_ms\n10,7.66\n600,16\n650,18\n700,21\n800,44\n");
    let text = scratch.run("size runs.csv --target 'p99_ms<=8'").expect_code(3).stdout;
    assert!(text.contains("though 1 of the runs held") && !text.contains("No resource"), "{text}");
}
