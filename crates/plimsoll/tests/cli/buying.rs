//! Running out, orders, commitments, scenarios and forecasts made elsewhere. The series are synthetic unless said.

use serde_json::Value;

use crate::plan::{figures, with_demand};
use crate::support::{Scratch, in_repository, shared_data, warning_codes};

/// 2025-01-01.
const START: i64 = 1_735_689_600;
const DAY: i64 = 86_400;
/// The normal score of the 95th percentile.
const Z95: f64 = 1.644_853_6;

fn daily(header: &str, days: i64, row: impl Fn(f64) -> String) -> String {
    let rows: String = (0..days).map(|day| format!("{},{}\n", START + DAY * day, row(day as f64))).collect();
    format!("time,{header}\n{rows}")
}

/// A normal forecast with this median and deviation on each day.
fn forecast(days: i64, moments: impl Fn(f64) -> (f64, f64)) -> Scratch {
    with_demand(&daily("cpu_q0.05,cpu_q0.5,cpu_q0.95", days, |day| {
        let (median, deviation) = moments(day);
        format!("{},{median},{}", median - Z95 * deviation, median + Z95 * deviation)
    }))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn day_of(time: &Value) -> i64 {
    (time.as_i64().unwrap() - START) / DAY
}

#[track_caller]
fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!((number(value) - expected).abs() <= tolerance, "{value} is not {expected}");
}

#[test]
fn small_chances_add_up_to_running_out() {
    // Each day passes the capacity with a chance of 1%, so 6 days do with 5.9% and 69 days with 50%.
    let plan = forecast(100, |_| (100.0, 10.0)).json("plan demand.csv --current 123.2635 --lead-time 2d");
    let run_out = &plan["pools"][0]["run_out"];
    assert!((4..=6).contains(&day_of(&plan["series"][0]["runs_out"])), "{run_out}");
    assert_eq!(run_out["dates"][0]["time"], plan["series"][0]["runs_out"]);
    assert_eq!(day_of(&run_out["order_by"]), day_of(&run_out["dates"][0]["time"]) - 2);
    assert!((63..=75).contains(&day_of(&run_out["dates"][2]["time"])), "{run_out}");
    assert_near(&run_out["chance"], 1.0 - 0.99_f64.powi(100), 0.03);
}

#[test]
fn a_random_walk_runs_out_as_the_reflection_principle_says() {
    // With Siegmund's correction for whole steps, 2 * (1 - Phi((20 + 0.58) / 20)) = 0.303.
    let plan = forecast(400, |day| (10_000.0, (day + 1.0).sqrt())).json("plan demand.csv --current 10020");
    assert_near(&plan["pools"][0]["run_out"]["chance"], 0.303, 0.03);
}

#[test]
fn orders_arrive_before_they_are_needed() {
    let scratch = forecast(365, |day| (1000.5 + day, 0.01));
    let plan = scratch.json("plan demand.csv --node cpu=10 --current 105 --lead-time 30d");
    assert_eq!(day_of(&plan["series"][0]["runs_out"]), 50);
    let orders = plan["pools"][0]["orders"].as_array().unwrap();
    let summary: Vec<_> =
        orders.iter().map(|order| (day_of(&order["time"]), number(&order["total"]))).collect();
    // Each covers the day before the next arrives: 119, 210, 302 and the last.
    assert_eq!(summary, [(0, 112.0), (90, 122.0), (181, 131.0), (273, 137.0)]);
    assert_eq!(orders.iter().map(|order| number(&order["amount"])).sum::<f64>(), 32.0);
    let spared = scratch.json("plan demand.csv --node cpu=10 --current 105 --lead-time 30d --spare 2");
    assert_eq!(spared["pools"][0]["orders"][0]["amount"], 9.0);
    scratch.run("plan demand.csv --lead-time 30d").expect_error(2, &["--lead-time needs", "--current"]);
}

#[test]
fn a_lead_time_in_months_follows_the_calendar() {
    // It runs out on 20 February.
    let plan =
        forecast(365, |day| (1000.5 + day, 0.01)).json("plan demand.csv --current 1050 --lead-time 1mo");
    let pool = &plan["pools"][0];
    assert_eq!(pool["run_out"]["order_by"], START + 19 * DAY);
    assert_eq!(pool["orders"][0]["arrives"], START + 31 * DAY);
    assert_eq!(pool["orders"][0]["lasts_until"], START + 120 * DAY);
}

#[test]
fn a_commitment_is_the_quantile_that_the_discount_pays_for() {
    // Need rises evenly from 100 to 200. At 60% of the price, the unit at 140 is the last that is used enough.
    let scratch = forecast(200, |day| (100.25 + day / 2.0, 0.01));
    let commitment = |price: &str| {
        scratch.json(&format!("plan demand.csv --price cpu=1 --committed-price cpu={price}"))["pools"][0]["commitment"]
            .clone()
    };
    let at_60 = commitment("0.6");
    assert_near(&at_60["amount"], 140.0, 0.5);
    assert_near(&at_60["on_demand_cost"], 150.0 * 4800.0, 100.0);
    assert_near(&at_60["saving"], (132.0 - 0.6 * 140.0) * 4800.0, 100.0);
    assert_near(&at_60["regret"], 0.0, 10.0);
    assert_eq!(commitment("1.1")["amount"], 0.0);
    scratch
        .run("plan demand.csv --node cpu=8,memory=32Gi --price cpu=1 --price memory_gib=1 --committed-price cpu=0.5")
        .expect_error(2, &["must both price"]);

    let unsure = forecast(200, |day| (1000.0, 10.0 * (day + 1.0).sqrt()));
    let plan = unsure.json("plan demand.csv --node cpu=10 --price nodes=1 --committed-price nodes=0.6");
    let commitment = &plan["pools"][0]["commitment"];
    assert!(
        number(&commitment["regret"]) > 0.0
            && number(&commitment["saving_at_risk"]) < number(&commitment["saving"])
    );
}

#[test]
fn scenarios_stand_beside_the_forecast() {
    let scratch = forecast(730, |_| (100.0, 0.001));
    let line =
        "plan demand.csv --current 150 --scenario growth=50% --scenario name=acme,add=60,from=2025-03-01";
    let plan = scratch.json(line);
    let [growth, tenant] = [0, 1].map(|index| &plan["scenarios"][index]);
    assert!(plan["series"][0]["runs_out"].is_null());
    assert_eq!(day_of(&growth["series"][0]["runs_out"]), 365);
    assert_eq!((day_of(&tenant["series"][0]["runs_out"]), tenant["name"].as_str()), (59, Some("acme")));
    assert_eq!([58, 59].map(|day| figures(tenant, "value")[day].round()), [100.0, 160.0]);
    let text = scratch.run(&format!("{line} --report plan.html")).expect_code(0).stdout;
    assert!(text.contains("acme") && text.contains("2025-03-01"), "{text}");
    assert!(scratch.read("plan.html").contains("Scenarios side by side"));
    scratch.run("plan demand.csv --scenario growth=2").expect_error(2, &["growth=20%"]);
    scratch.run("plan demand.csv --scenario gpu=2").expect_error(2, &["exactly one series", "cpu"]);
}

#[test]
fn forecasts_are_read_as_their_makers_write_them() {
    for (header, cells, flags) in [
        ("q05,q50,q95", "90,100,120", ""),
        ("q0_5,q0_95", "100,120", ""),
        ("AutoETS,AutoETS-lo-90,AutoETS-hi-90", "100,90,120", ""),
        (
            "trend,yhat_lower,yhat_upper,trend_lower,trend_upper,yhat",
            "5,90,120,4,6,100",
            "--forecast-level 0.9",
        ),
        (
            "load,Forecast(load),Lower Confidence Bound(load),Upper Confidence Bound(load)",
            "5,100,90,120",
            "--forecast-level 0.9",
        ),
        ("predictions,0.05,0.5,0.95", "103,90,100,120", ""),
        ("p5,p50,p95", "90,100,120", "--format forecast"),
    ] {
        let plan =
            with_demand(&daily(header, 20, |_| cells.to_owned())).json(&format!("plan demand.csv {flags}"));
        let capacity = figures(&plan, "capacity");
        assert!(
            capacity.len() == 20 && capacity.iter().all(|amount| (amount - 120.0).abs() < 1e-6),
            "{header}: {plan}"
        );
        assert_eq!(
            (day_of(&plan["series"][0]["points"][0]["time"]), warning_codes(&plan)),
            (0, vec![]),
            "{header}"
        );
    }
    let run = |header: &str, flags: &str| {
        with_demand(&daily(header, 20, |_| "90,100,120".to_owned()))
            .run(&format!("--json plan demand.csv {flags}"))
    };
    run("p10,p50,p90", "").expect_error(2, &["--format forecast", "--format series"]);
    run("lower,value,upper", "").expect_error(2, &["--forecast-level"]);
    run("q05,q50,q95", "--events events.csv").expect_error(2, &["--events", "--format forecast"]);
    run("q05,q50,q95", "--holidays US").expect_error(2, &["--holidays", "--format forecast"]);
    run("q05,q50,q95", "--horizon 30d").expect_error(2, &["only 20d"]);
    assert_eq!(warning_codes(&run("q10,q50,q90", "").json()), ["risk_beyond_quantiles"]);
    for (history, flags) in [("q1,q2,q3", ""), ("p50,p90,p99", ""), ("q05,q50,q95", "--format series")] {
        assert_eq!(run(history, flags).json()["series"].as_array().unwrap().len(), 3, "{history}");
    }
}

#[test]
fn a_saved_forecast_gives_the_plan_of_its_history() {
    let (scratch, history) = (Scratch::new(), in_repository("examples/synthetic-requests.csv"));
    scratch.json(&format!("forecast {history} --horizon 6h --quantile 0.95 --out forecast.csv"));
    let [saved, direct] =
        ["forecast.csv", &history].map(|source| scratch.json(&format!("plan {source} --horizon 6h")));
    assert_eq!(saved["series"][0]["resource"], "requests_per_s");
    for (saved, direct) in figures(&saved, "capacity").into_iter().zip(figures(&direct, "capacity")) {
        assert!((saved / direct - 1.0).abs() < 1e-6);
    }
}

#[test]
fn a_disk_runs_out_when_its_growth_fills_it() {
    // It gains one a day, and is 200 short of full.
    let noise = |day: f64| (day * 12.9898).sin();
    let scratch = with_demand(&daily("disk_used_gib", 800, |day| (3000.0 + day + noise(day)).to_string()));
    let plan = scratch.json("plan demand.csv --horizon 365d --current 4000Gi");
    let dates = &plan["pools"][0]["run_out"]["dates"];
    assert!((880..=1000).contains(&day_of(&dates[0]["time"])), "{dates}");
    // A year later it holds 4,165.
    assert!((4165.0..4600.0).contains(&figures(&plan, "capacity")[364]), "{}", plan["pools"][0]["most"]);
    assert!((960..=1060).contains(&day_of(&dates[2]["time"])), "{dates}");
}

#[test]
fn a_plan_for_storage_has_room_for_the_spikes_that_its_orders_cover() {
    let used = |day: f64| 3000.0 + (day * 12.9898).sin() + if day % 97.0 == 40.0 { 900.0 } else { 0.0 };
    let scratch = with_demand(&daily("disk_used_gib", 800, |day| used(day).to_string()));
    let plan = scratch.json("plan demand.csv --horizon 365d --current 3500Gi --lead-time 30d");
    let ordered = number(&plan["pools"][0]["orders"].as_array().unwrap().last().unwrap()["total"]);
    let planned = figures(&plan, "capacity")[364];
    assert!((3890.0..4200.0).contains(&planned) && planned >= 0.995 * ordered, "{planned} {ordered}");
}

#[test]
#[ignore = "needs the daily series in ../shared"]
fn real_series_rarely_run_out_before_their_date() {
    let (mut trials, mut early, mut dated, mut came) = (0, 0, 0, 0);
    for file in std::fs::read_dir(shared_data("daily")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let lines: Vec<&str> = text.lines().collect();
        let value = |line: &&str| line.split_once(',').unwrap().1.trim().parse::<f64>().unwrap();
        let values: Vec<f64> = lines[1..].iter().map(value).collect();
        for origin in (730..values.len() - 182).step_by(91) {
            let scratch = with_demand(&lines[..=origin].join("\n"));
            let peak = values[origin - 28..origin].iter().copied().fold(0.0, f64::max);
            for capacity in [1.25, 1.5, 2.0].map(|factor| factor * peak) {
                let plan = scratch.json(&format!("plan demand.csv --horizon 182d --current {capacity}"));
                let series = &plan["series"][0];
                let start = series["points"][0]["time"].as_i64().unwrap();
                let days = series["runs_out"].as_i64().map_or(182, |time| (time - start) / DAY) as usize;
                let actual = values[origin..origin + 182].iter().position(|value| *value > capacity);
                trials += 1;
                early += usize::from(actual.is_some_and(|day| day < days));
                came += usize::from(actual.is_some());
                dated += days;
            }
        }
    }
    let share = early as f64 / f64::from(trials);
    println!(
        "{trials} trials: {came} ran out, {early} ({share:.3}) before the date, which was {} days off",
        dated / trials as usize
    );
    assert!(share <= 0.065);
}
