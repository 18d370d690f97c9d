//! `plan` in its three forms. The series are synthetic.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::size::{synthetic_runs, with_model};
use crate::support::{Scratch, in_repository, shared_data, warning_codes};

pub(crate) const START: usize = 1_700_006_400;
const DAYS: usize = 14;

/// A table of hourly values under `header`.
pub(crate) fn hourly(header: &str, days: usize, mut row: impl FnMut(usize) -> String) -> String {
    let rows: String =
        (0..24 * days).map(|hour| format!("{},{}\n", START + 3600 * hour, row(hour))).collect();
    format!("timestamp,{header}\n{rows}")
}

/// `high` from 08:00 to 16:00 and `low` otherwise, within 1%.
pub(crate) fn office_hours(header: &str, low: f64, high: f64) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    hourly(header, DAYS, |hour| {
        (if (8..16).contains(&(hour % 24)) { high } else { low } * (0.99 + 0.02 * rng.f64())).to_string()
    })
}

/// A daily wave around `level`, with noise of up to 5%.
pub(crate) fn wave(level: f64, days: usize) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(2);
    (0..24 * days)
        .map(|hour| {
            level
                * (1.0 + 0.6 * (hour as f64 * std::f64::consts::TAU / 24.0).sin())
                * (0.95 + 0.1 * rng.f64())
        })
        .collect()
}

pub(crate) fn with_demand(table: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("demand.csv", table);
    scratch
}

pub(crate) fn figures(plan: &Value, field: &str) -> Vec<f64> {
    plan["series"][0]["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| point[field].as_f64().unwrap())
        .collect()
}

fn rules(plan: &Value) -> Vec<&str> {
    plan["pools"][0]["rules"].as_array().unwrap().iter().map(|rule| rule["rule"].as_str().unwrap()).collect()
}

/// Counts for a day: `high` in the hours from `from` up to `to`.
fn day_of(low: f64, high: f64, from: usize, to: usize) -> Vec<f64> {
    (0..24).map(|hour| if (from..to).contains(&hour) { high } else { low }).collect()
}

#[test]
fn capacity_is_the_forecasts_quantile_and_rises_as_risk_falls() {
    let values = wave(100.0, DAYS);
    let scratch = with_demand(&hourly("value", DAYS, |hour| values[hour].to_string()));
    let plan = scratch.json("plan demand.csv --horizon 24h --risk 0.05");
    let upper = figures(&scratch.json("forecast demand.csv --horizon 24h --level 0.9"), "upper");
    let capacity = figures(&plan, "capacity");
    assert!(
        capacity.iter().zip(&upper).all(|(capacity, upper)| (capacity / upper - 1.0).abs() < 1e-9),
        "{capacity:?} {upper:?}"
    );
    assert_eq!(figures(&plan, "time")[0], (START + 86_400 * DAYS) as f64);

    let safer = figures(&scratch.json("plan demand.csv --risk 1%"), "capacity");
    assert!(safer.iter().zip(&capacity).all(|(safer, usual)| safer > usual));
    assert!(warning_codes(&scratch.json("plan demand.csv --risk 0.1%")).contains(&"risk_beyond_history"));
    let constant = scratch.json("plan demand.csv --constant");
    assert_eq!(constant["pools"][0]["least"], constant["pools"][0]["most"]);
    assert!((constant["pools"][0]["shortfall"].as_f64().unwrap() - 0.05).abs() < 1e-6);
}

#[test]
fn nodes_follow_the_policy_and_each_rule_is_recorded() {
    let scratch = with_demand(&office_hours("cpu_cores", 15.0, 75.0));
    let plan =
        |flags: &str| scratch.json(&format!("plan demand.csv --node cpu=10 --price nodes=0.5 {flags}"));
    let plain = plan("--current 6");
    assert_eq!(figures(&plain, "count"), day_of(2.0, 8.0, 8, 16));
    assert_eq!((&plain["cost"], figures(&plain, "cost").iter().sum()), (&json!(48.0), 48.0));
    assert_eq!(
        (&plain["pools"][0]["peak"]["saving"], &plain["pools"][0]["current"]["saving"]),
        (&json!(48.0), &json!(24.0))
    );
    assert_eq!(plain["series"][0]["runs_out"], START + 86_400 * DAYS + 8 * 3600);

    let shaped = plan("--spare 1 --startup 10m --hold 2h --least 4");
    assert_eq!(figures(&shaped, "count"), day_of(4.0, 9.0, 7, 18));
    assert_eq!(rules(&shaped), ["risk", "spare", "hold", "startup", "least"]);

    let capped = plan("--most 5");
    assert_eq!(figures(&capped, "count"), day_of(2.0, 5.0, 8, 16));
    assert!(
        warning_codes(&capped).contains(&"risk_unreachable")
            && !warning_codes(&plain).contains(&"risk_unreachable")
    );
}

#[test]
fn the_cheapest_type_covers_every_resource_together() {
    let scratch = with_demand(&hourly("cpu_cores,memory_gib,gpus", DAYS, |_| "30,200,3".into()));
    scratch.write("types.csv", "name,vcpus,memory_gib,extras,usd_per_hour\nplain,16,128,,0.1\nlean,16,16,l4=1,1\nroomy,16,64,l4=1,2\n");
    let plan = scratch.json("plan demand.csv --catalog types.csv");
    assert_eq!(
        (&plan["pools"][0]["machine_type"], &plan["pools"][0]["most"], &plan["cost"]),
        (&json!("roomy"), &json!(4.0), &json!(192.0))
    );
    assert_eq!(
        scratch.run("plan demand.csv --json --catalog types.csv --machine plain").expect_code(3).json()["enough"],
        false
    );
}

#[test]
fn memory_never_goes_below_a_peak_that_was_seen() {
    let scratch = with_demand(&hourly("cpu_cores,memory_mib", DAYS, |hour| {
        format!("0.25,{}", if hour == 30 { 1100.5 } else { 400.0 })
    }));
    let text = scratch.run("plan demand.csv --resource memory_mib").expect_code(0);
    assert!(
        text.stdout.contains("observed peak of 1.075 GiB (2023-11-16 06:00Z)")
            && text.stderr.contains("readings are samples"),
        "{text:?}"
    );
    let manifest = scratch.run("plan demand.csv --emit kubernetes").expect_code(0).stdout;
    let limit =
        figures(&scratch.json("plan demand.csv --resource memory_mib --constant"), "capacity")[0].ceil();
    let wanted =
        format!("  requests:\n    cpu: 250m\n    memory: {limit}Mi\n  limits:\n    memory: {limit}Mi\n");
    assert!(limit > 1101.0 && manifest.ends_with(&wanted), "{manifest}");
    scratch.run("plan demand.csv --least 1").expect_error(2, &["--resource"]);
}

#[test]
fn a_full_cluster_is_planned_for_what_waited_too() {
    // Each hour two jobs of 8 cores arrive. One starts at once, and the other waits for half an hour.
    let jobs: String = (0..24 * DAYS)
        .map(|hour| START + 3600 * hour)
        .map(|t| format!("a,{t},{t},{},8,cpu\nb,{t},{},{},8,cpu\n", t + 1800, t + 1800, t + 3600))
        .collect();
    let scratch = with_demand(&format!("user,submit,start,end,cpus,partition\n{jobs}"));
    let plan = scratch.json("plan demand.csv --node cpu=8");
    assert_eq!(
        (&plan["pools"][0]["most"], &plan["queue"]["target"]["capacity"]["nodes"]),
        (&json!(2.0), &json!(1.0))
    );
    assert!(warning_codes(&plan).contains(&"jobs_waited"));

    scratch.write(
        "parts.csv",
        format!("user,submit,start,end,cpus,partition\n{}", jobs.replace("cpu\nb", "fat\nb")),
    );
    let parts = scratch.json("plan parts.csv --node cpu=8 --price nodes=1");
    let names: Vec<&str> =
        parts["pools"].as_array().unwrap().iter().map(|pool| pool["name"].as_str().unwrap()).collect();
    assert_eq!((names.len(), names[0], &parts["cost"]), (3, "total", &json!(48.0)));
}

#[test]
fn users_share_a_clusters_nodes() {
    let jobs: String = (0..24 * DAYS)
        .map(|hour| START + 3600 * hour)
        .flat_map(|t| ["a", "b", "c"].map(|user| format!("{user},{t},{t},{},2\n", t + 3600)))
        .collect();
    let scratch = with_demand(&format!("user,submit,start,end,cpus\n{jobs}"));
    let plan = scratch.json("plan demand.csv --by user --node cpu=8 --price nodes=1 --current 2");
    assert_eq!((&plan["cost"], &plan["pools"][0]["current"]["saving"]), (&json!(24.0), &json!(24.0)));
    assert!(plan["pools"][1]["current"].is_null());
}

#[test]
fn likely_slips_in_the_flags_are_pointed_out() {
    let scratch = with_demand(&hourly("cpu_cores,memory_gib", DAYS, |_| "30,200".into()));
    let plan = scratch.json("plan demand.csv --node cpu=8,memory=256 --price node=1 --risk 0.95");
    for code in ["unused_price", "tiny_node", "high_risk"] {
        assert!(warning_codes(&plan).contains(&code), "{}", plan["warnings"]);
    }
    assert!(plan["cost"].is_null());
    scratch.write("mhz.csv", hourly("cpu_usage_mhz,memory_gib", DAYS, |_| "30,200".into()));
    scratch.run("plan mhz.csv --emit kubernetes").expect_error(2, &["cpu_usage_mhz"]);
}

#[test]
fn memory_under_an_observed_peak_is_already_too_little() {
    let scratch =
        with_demand(&hourly("memory_mib", DAYS, |hour| if hour == 30 { "1100" } else { "400" }.into()));
    let plan = scratch.json("plan demand.csv --current 1Gi --most 1Gi");
    assert_eq!(plan["series"][0]["runs_out"], START + 86_400 * DAYS);
    assert!(plan["warnings"].to_string().contains("--most is too little"), "{}", plan["warnings"]);
}

#[test]
fn a_plan_saved_under_a_csv_name_is_a_table() {
    let scratch = with_demand(&office_hours("cpu_cores", 1.0, 2.0));
    scratch.run("plan demand.csv --out plan.csv").expect_code(0);
    assert!(scratch.read("plan.csv").starts_with("time,name,resource,unit,value,"));
}

#[test]
fn a_short_start_up_does_not_cost_the_reactive_rule_a_whole_step() {
    let scratch = with_demand(&office_hours("value", 10.0, 100.0));
    let plan = scratch.json("plan demand.csv --replay --startup 1m");
    assert_eq!(plan["pools"][0]["replay"]["policies"][2]["shortfall"], 1.0 / 24.0);
}

#[test]
fn replicas_have_one_size_and_state_their_assumptions() {
    let scratch = with_model(&synthetic_runs());
    scratch.write("demand.csv", office_hours("requests_per_s", 2200.0, 8200.0));
    let flags = "--model model.json --vary cpu=0.5,1.5 --vary memory=1Gi --target 'p99_ms<=8'";
    let plan = scratch.json(&format!("plan demand.csv {flags}"));
    assert_eq!(plan["series"][0]["points"][0]["allocation"], json!({"cpu": 1.5, "memory_mib": 1024}));
    assert_eq!(figures(&plan, "count"), day_of(2.0, 6.0, 8, 16));
    assert!(
        warning_codes(&plan).contains(&"latency_at_one_load")
            && plan["assumptions"].to_string().contains("evenly")
    );
    assert_eq!(
        scratch.json(&format!("plan demand.csv {flags} --max-utilisation 50%"))["pools"][0]["most"],
        12.0
    );

    scratch.write("counts.csv", office_hours("requests", 2200.0 * 3600.0, 8200.0 * 3600.0));
    assert_eq!(
        figures(&scratch.json(&format!("plan counts.csv {flags} --demand-unit per-step")), "count"),
        figures(&plan, "count")
    );

    let keda = scratch.run(&format!("plan demand.csv {flags} --emit keda")).expect_code(0).stdout;
    assert!(
        keda.contains("minReplicaCount: 2\n")
            && keda.contains("start: \"0 8 29 11 *\"\n    end: \"0 16 29 11 *\"\n    desiredReplicas: \"6\""),
        "{keda}"
    );
    assert_eq!(scratch.run(&format!("plan demand.csv {flags} --emit csv")).stdout.lines().count(), 25);

    let none =
        scratch.run("plan demand.csv --json --model model.json --target 'p99_ms<=1'").expect_code(3).json();
    assert_eq!((&none["enough"], &none["closest"]["allocation"]["cpu"]), (&json!(false), &json!(2)));
    scratch.write("cores.csv", office_hours("cpu_cores", 1.0, 2.0));
    scratch.run("plan cores.csv --model model.json").expect_error(2, &["cpu_cores", "rate of requests"]);
    scratch.run("plan demand.csv --target 'p99_ms<=8'").expect_error(2, &["--model"]);
}

#[test]
fn replica_counts_rise_as_the_risk_falls() {
    let (scratch, mut rng) = (with_model(&synthetic_runs()), fastrand::Rng::with_seed(3));
    scratch.write(
        "demand.csv",
        hourly("requests_per_s", DAYS, |_| (20_000.0 + 20_000.0 * rng.f64()).to_string()),
    );
    let replicas = ["50%", "20%", "5%", "0.5%"].map(|risk| {
        let line = format!("plan demand.csv --model model.json --vary cpu=1 --vary memory=1Gi --risk {risk}");
        figures(&scratch.json(&line), "count").iter().sum::<f64>() / 24.0
    });
    // One replica serves 1,000 a second, so the demand's own quantiles call for 30, 36, 39 and 40.
    assert!(replicas.is_sorted_by(|a, b| a + 0.5 < *b), "{replicas:?}");
    assert!((29.0..32.0).contains(&replicas[0]) && (38.0..43.0).contains(&replicas[2]), "{replicas:?}");
}

#[test]
fn a_replica_carries_the_highest_rate_at_which_latency_holds() {
    // One core serves 1,000 a second, and latency is that of a simple queue: 10 ms is reached at 500.
    let runs: String = (1..=18)
        .map(|step| 50.0 * f64::from(step))
        .map(|rate| format!("1,{rate},{}\n", 5.0 / (1.0 - rate / 1000.0)))
        .collect();
    let scratch = with_demand(&hourly("requests_per_s", DAYS, |_| "4400".into()));
    scratch.write("runs.csv", format!("cpu,rate,p99_ms\n{runs}"));
    let plan = scratch.json("plan demand.csv --model runs.csv --target 'p99_ms<=10.6'");
    assert_eq!((figures(&plan, "count")[0], figures(&plan, "capacity")[0]), (9.0, 4500.0));
    assert!(!warning_codes(&plan).contains(&"latency_at_one_load"));
}

#[test]
fn the_replay_sees_only_the_past_and_admits_a_loss() {
    let replay =
        |table: &str| with_demand(table).json("plan demand.csv --replay")["pools"][0]["replay"].clone();
    let regular = replay(&office_hours("value", 10.0, 100.0));
    let names: Vec<&str> = regular["policies"]
        .as_array()
        .unwrap()
        .iter()
        .map(|policy| policy["policy"].as_str().unwrap())
        .collect();
    assert_eq!(
        (names, &regular["best"]),
        (vec!["plimsoll", "peak", "reactive", "vpa", "krr"], &json!("plimsoll"))
    );
    // Reacting is late once a day.
    assert_eq!(regular["policies"][2]["shortfall"], 1.0 / 24.0);

    // Demand trebles for the last day, which no plan made before it could know.
    let surprise = hourly("value", DAYS, |hour| if hour >= 24 * (DAYS - 1) { "30" } else { "10" }.into());
    assert_eq!(replay(&surprise)["policies"][0]["shortfall"], 1.0 / 7.0);
    assert!(
        with_demand(&surprise)
            .run("plan demand.csv --replay")
            .stdout
            .contains("The reactive rule did better than this plan")
    );
}

/// Plans from random thirds of a real grid, and judges by the whole of it, in which a size's median run is the truth.
fn judge_by_grid(path: &str) -> (f64, f64) {
    const HISTORY: usize = 28;
    const PLANNED: usize = 2;
    let mut runs: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    for line in std::fs::read_to_string(path).unwrap().lines().skip(1) {
        let cells = numbers(line);
        runs.entry(format!("{},{},{}", cells[0], cells[1], cells[2])).or_default().push(cells[3]);
    }
    let truth: BTreeMap<&str, f64> =
        runs.iter().map(|(size, rates)| (size.as_str(), median(rates))).collect();
    let values = wave(10.0 * truth.values().copied().fold(0.0, f64::max), HISTORY + PLANNED);
    let (past, future) = values.split_at(24 * HISTORY);
    let scratch = with_demand(&hourly("requests_per_s", HISTORY, |hour| past[hour].to_string()));

    let (mut short_shares, mut cost_ratios) = (Vec::new(), Vec::new());
    // A size that the model overrates is short at most steps, so a fair mean needs many draws.
    for seed in 1..=10 {
        let mut sizes: Vec<&String> = runs.keys().collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut sizes);
        let third: String =
            sizes[..sizes.len() / 3].iter().map(|size| format!("{size},{}\n", runs[*size][0])).collect();
        scratch.write("runs.csv", format!("cpu,memory_mib,iops,ops_per_s\n{third}"));
        scratch.json("fit runs.csv --out model.json");
        for iops in [300.0, 1200.0, 4800.0] {
            let space = "--vary cpu=0.1:1:0.1 --vary memory_mib=64:512:64 --price cpu=1 --price memory_gib=2";
            let plan = scratch.json(&format!("plan demand.csv --horizon {PLANNED}d --risk 0.05 --model model.json --given iops={iops} {space}"));
            let size = &plan["pools"][0]["allocation"];
            let rate = truth[format!("{},{},{iops}", size["cpu"], size["memory_mib"]).as_str()];
            let short = figures(&plan, "count")
                .into_iter()
                .zip(future)
                .filter(|(count, demand)| count * rate < **demand);
            short_shares.push(short.count() as f64 / future.len() as f64);

            // The least possible cost knows both the demand and every size's true throughput.
            let cost = |(size, rate): (&&str, &f64)| {
                let amounts = numbers(size);
                let replica_hours: f64 = future.iter().map(|demand| (demand / rate).ceil()).sum();
                (amounts[2] == iops).then_some(replica_hours * (amounts[0] + amounts[1] / 512.0))
            };
            cost_ratios.push(
                plan["cost"].as_f64().unwrap() / truth.iter().filter_map(cost).fold(f64::MAX, f64::min),
            );
        }
    }
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let (shortfall, cost) = (mean(&short_shares), mean(&cost_ratios));
    println!("{path}: short in {shortfall:.3} of steps, at {cost:.3} times the least cost");
    (shortfall, cost)
}

fn numbers(line: &str) -> Vec<f64> {
    line.split(',').map(|cell| cell.parse().unwrap()).collect()
}

pub(crate) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

/// On this grid, noise between runs raises the cost. docs/plan.md has the figure.
#[test]
fn replicas_from_a_third_of_a_noisy_grid_carry_the_load() {
    let (shortfall, cost) = judge_by_grid(&in_repository("examples/sqlite-lookup.csv"));
    assert!(shortfall <= 0.05 && cost < 1.47, "{shortfall} {cost}");
}

#[test]
#[ignore = "needs ../shared"]
fn replicas_from_a_third_of_a_grid_carry_the_load_at_a_fair_cost() {
    let (shortfall, cost) = judge_by_grid(&shared_data("grids/static-web.csv"));
    assert!(shortfall <= 0.05 && cost < 1.4, "{shortfall} {cost}");
}

#[test]
#[ignore = "needs ../shared"]
fn a_real_trace_gives_a_plan_near_its_last_demand() {
    let trace = shared_data("logs/google-2011");
    let scratch = Scratch::new();
    let plan = scratch.json(&format!("plan '{trace}' --step 5m --horizon 1h"));
    let last =
        *figures(&scratch.json(&format!("demand '{trace}' --step 5m")), "value").iter().rev().nth(1).unwrap();
    let capacity = figures(&plan, "capacity");
    assert!(
        capacity.len() == 12 && capacity.iter().all(|capacity| (last..1.2 * last).contains(capacity)),
        "{last} {capacity:?}"
    );
}
