//! `forecast` and `backtest`, on synthetic series and logs.

use std::fmt::Write;

use serde_json::Value;

use crate::support::{Scratch, warning_codes};

/// Monday 1 January 2024.
const START: i64 = 1_704_067_200;
const HOUR: i64 = 3600;

fn office_hours(hour: i64) -> f64 {
    if (9..17).contains(&(hour % 24)) { 100.0 } else { 20.0 }
}

/// A table with a row per hour. `cells` gives what follows the time.
fn table(header: &str, hours: i64, mut cells: impl FnMut(i64) -> String) -> String {
    (0..hours).fold(format!("{header}\n"), |mut text, hour| {
        writeln!(text, "{},{}", START + hour * HOUR, cells(hour)).unwrap();
        text
    })
}

fn with_office_series() -> Scratch {
    let (scratch, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(1));
    scratch.write(
        "load.csv",
        table("timestamp,value", 240, |hour| (office_hours(hour) + 5.0 * rng.f64()).to_string()),
    );
    scratch
}

/// Twelve days of jobs from twelve users of two kinds. Whatever happens from `changed_from` on depends on `seed`.
fn job_table(changed_from: i64, seed: u64) -> String {
    let (mut past, mut future) = (fastrand::Rng::with_seed(1), fastrand::Rng::with_seed(seed));
    let mut text = "user,submit,start,end,cpus,time_limit\n".to_owned();
    for submit in (START..START + 288 * HOUR).step_by(1200) {
        let rng = if submit < changed_from { &mut past } else { &mut future };
        let user = rng.i64(0..12);
        let (cpus, longest) = if user < 4 { (32, 12 * HOUR) } else { (2, HOUR) };
        let start = submit + rng.i64(0..HOUR);
        let end = start + rng.i64(60..longest);
        let delay = future.i64(0..HOUR);
        let [start, end] = [start, end].map(|time| if time > changed_from { time + delay } else { time });
        writeln!(text, "u{user},{submit},{start},{end},{cpus},{longest}").unwrap();
    }
    text
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn a_forecast_has_ordered_bounds_and_its_past_error_beside_the_naive_ones() {
    let answer = with_office_series().json("forecast load.csv --horizon 24h --quantile 0.5,0.99");
    let series = &answer["series"][0];
    assert_eq!(list(&series["points"]).len(), 24);
    for (hour, point) in (240..).zip(list(&series["points"])) {
        assert_eq!(point["time"], START + hour * HOUR);
        assert!((number(&point["value"]) - office_hours(hour)).abs() < 6.0);
        assert!(
            [&point["lower"], &point["value"], &point["upper"], &point["quantiles"][1]]
                .map(number)
                .is_sorted()
        );
        assert_eq!(point["quantiles"][0], point["value"]);
    }
    let [own, seasonal, last] =
        ["mae", "seasonal_mae", "last_value_mae"].map(|name| number(&series["past_error"][name]));
    // Two draws of the noise differ by 5/3 on average.
    assert!(own < 2.5 && (1.3..2.0).contains(&seasonal) && last > 30.0, "{own} {seasonal} {last}");
}

#[test]
fn the_text_names_the_peak_the_cycle_and_where_the_horizon_came_from() {
    let text = with_office_series().run("forecast load.csv").expect_code(0).stdout;
    for words in [
        "In the next 24h",
        "to peak at 10",
        "as far ahead as this history is a good guide",
        "repeats every 24h",
        "repeating the last value",
    ] {
        assert!(text.contains(words), "no {words:?} in {text}");
    }
}

#[test]
fn the_name_of_the_saved_file_chooses_its_form() {
    let scratch = with_office_series();
    let answer = scratch.json("forecast load.csv --horizon 2h --out next.json");
    assert_eq!(serde_json::from_str::<Value>(&scratch.read("next.json")).unwrap(), answer);
    scratch.run("forecast load.csv --horizon 2h --out next.csv").expect_code(0);
    let (saved, last) = (scratch.read("next.csv"), &answer["series"][0]["points"][1]);
    assert!(
        saved.trim_end().ends_with(&format!("{},{},{}", last["value"], last["lower"], last["upper"])),
        "{saved}"
    );
}

#[test]
fn the_answer_is_the_same_at_any_thread_count() {
    let scratch = with_office_series();
    let answer =
        |threads: usize| scratch.json(&format!("forecast load.csv --horizon 6h --threads {threads}"));
    assert_eq!(answer(1), answer(4));
}

#[test]
fn nothing_after_now_changes_the_forecast_of_a_series() {
    let scratch = Scratch::new();
    for (seed, now) in [(1, 30), (2, 131), (3, 200)] {
        let answer = |later: &str| {
            let mut rng = fastrand::Rng::with_seed(seed);
            let cells = |hour| {
                if hour < now { (office_hours(hour) * rng.f64()).to_string() } else { later.to_owned() }
            };
            scratch.write("load.csv", table("timestamp,value", 240, cells));
            scratch.json(&format!("forecast load.csv --now {}", START + now * HOUR))["series"].take()
        };
        assert_eq!(answer("0"), answer("1e9"));
    }
}

#[test]
fn nothing_after_now_changes_the_forecast_of_a_log_or_its_clusters() {
    let scratch = Scratch::new();
    for hours in [90, 201] {
        let now = START + hours * HOUR;
        let answer = |seed| {
            scratch.write("jobs.csv", job_table(now, seed));
            scratch.json(&format!("forecast jobs.csv --by cluster --now {now} --horizon 4h"))["series"].take()
        };
        let series = answer(2);
        assert_eq!(series, answer(3));
        assert_eq!(series[0]["points"][0]["time"], now);
    }
}

#[test]
fn users_add_up_to_the_total() {
    let scratch = Scratch::new();
    scratch.write("jobs.csv", job_table(i64::MAX, 1));
    let answer = scratch.json("forecast jobs.csv --by user --horizon 3h");
    let (total, users) = list(&answer["series"]).split_first().unwrap();
    assert_eq!((total["name"].as_str(), users.len()), (Some("total"), 12));
    for lead in 0..3 {
        let sum: f64 = users.iter().map(|user| number(&user["points"][lead]["value"])).sum();
        assert!((sum - number(&total["points"][lead]["value"])).abs() < 1e-6);
    }
}

#[test]
fn each_odd_series_gets_its_own_treatment_and_stops_no_other() {
    let scratch = Scratch::new();
    let cells = |hour: i64| {
        let busy = if hour == 50 { "NaN".to_owned() } else { office_hours(hour).to_string() };
        format!("{busy},7,{},{}", if hour > 196 { "3" } else { "" }, if hour < 150 { "9" } else { "" })
    };
    scratch.write("many.csv", table("timestamp,busy,still,new,gone", 200, cells));
    let answer = scratch.json("forecast many.csv --horizon 2h");
    let of =
        |column: &str| list(&answer["series"]).iter().find(|series| series["resource"] == column).unwrap();
    assert_eq!(warning_codes(of("still")), ["constant_series"]);
    assert_eq!(warning_codes(of("new")), ["short_history"]);
    assert!(warning_codes(of("busy")).contains(&"gaps_in_history"));
    assert!(warning_codes(of("gone")).contains(&"stale_history"));
    for (column, expected) in [("busy", 20.0), ("still", 7.0), ("new", 3.0)] {
        assert!((number(&of(column)["points"][0]["value"]) - expected).abs() < 1.0, "{column}");
    }
}

#[test]
fn a_falling_series_is_not_forecast_below_zero() {
    let scratch = Scratch::new();
    scratch.write("load.csv", table("timestamp,value", 200, |hour| (203 - hour + hour % 3).to_string()));
    for method in ["auto", "robust", "theta", "ets"] {
        let answer = scratch.json(&format!("forecast load.csv --horizon 24h --method {method}"));
        assert!(list(&answer["series"][0]["points"]).iter().all(|point| number(&point["lower"]) >= 0.0));
    }
}

#[test]
fn the_named_zone_moves_the_day_with_the_clocks() {
    // Berlin's clocks go forward at 01:00 UTC on 31 March, two hours after this history ends.
    let scratch = Scratch::new();
    scratch
        .write("load.csv", table("timestamp,value", 90 * 24 - 1, |hour| office_hours(hour + 1).to_string()));
    let first_busy_hour = |zone: &str| {
        let answer = scratch.json(&format!("forecast load.csv --horizon 12h --timezone {zone}"));
        let busy = list(&answer["series"][0]["points"]).iter().find(|point| number(&point["value"]) > 60.0);
        busy.unwrap()["time"].as_i64().unwrap() / HOUR % 24
    };
    assert_eq!((first_busy_hour("UTC"), first_busy_hour("Europe/Berlin")), (8, 7));
}

#[test]
fn a_backtest_scores_each_method_and_lead_beside_the_naive_forecasts() {
    let scratch = with_office_series();
    let answer =
        scratch.json("backtest load.csv --horizon 6h --method auto,theta --origins 8 --refit-every 4");
    let methods = list(&answer["series"][0]["methods"]);
    assert!(methods.iter().map(|method| &method["method"]).eq(["auto", "theta", "last", "seasonal"].iter()));
    assert!(number(&methods[0]["vs_last_value"]) < 0.2 && number(&methods[0]["r2"]) > 0.99);
    assert_eq!((&methods[0]["count"], &methods[0]["leads"][5]["lead"]), (&48.into(), &(6 * HOUR).into()));
    let text = scratch.run("backtest load.csv --horizon 6h --origins 2").expect_code(0).stdout;
    assert!(["seasonal", "PRED(25)", "MAE by time ahead"].iter().all(|words| text.contains(words)), "{text}");
}

#[test]
fn the_thesis_protocol_sums_clusters_and_warns_that_it_sees_the_future() {
    let scratch = Scratch::new();
    scratch.write("jobs.csv", job_table(i64::MAX, 1));
    let answer = scratch.json("backtest jobs.csv --protocol thesis --by cluster --clusters 2 --horizon 1h");
    let total = &answer["series"][0];
    assert_eq!(total["parts"], 2);
    assert!(number(&total["thesis"]["svr"]["r2"]) > number(&total["honest"]["svr"]["r2"]));
    assert!(warning_codes(&answer).contains(&"sees_the_future"));
}

#[test]
fn impossible_requests_say_what_to_change() {
    let scratch = with_office_series();
    scratch.run("forecast load.csv --horizon 3000d").expect_error(1, &["72000 steps", "--horizon"]);
    scratch.run("forecast load.csv --level 90").expect_error(2, &["between 0 and 1"]);
    scratch.run("forecast load.csv --method magic").expect_error(2, &["svr-trend"]);
    scratch.run("backtest load.csv --horizon 2000d --origins 999").expect_error(1, &["limit", "origins"]);
    scratch.run("backtest load.csv --horizon 7d").expect_error(1, &["336 steps", "240"]);
    scratch.run("backtest load.csv --protocol thesis --method theta").expect_error(2, &["--method"]);
}

#[test]
fn a_flat_forecast_has_no_peak() {
    let scratch = Scratch::new();
    scratch.write("load.csv", table("timestamp,cpu", 48, |_| "1".to_owned()));
    let text = scratch.run("forecast load.csv --horizon 3h").expect_code(0).stdout;
    assert!(text.contains("is expected to stay at 1 core ("), "{text}");
}

#[test]
fn a_backtest_of_under_a_day_has_no_last_day_to_compare_with() {
    let scratch = Scratch::new();
    scratch.write("load.csv", table("timestamp,value", 20, |hour| (hour * hour % 7).to_string()));
    let command = "backtest load.csv --horizon 1h";
    let summary = &scratch.json(command)["methods"][0];
    assert!(summary["vs_last_value"].is_number() && summary["vs_seasonal"].is_null(), "{summary}");
    assert!(!scratch.run(command).stdout.contains("last day"));
}

#[test]
fn a_cancelled_backtest_stops_and_gives_no_scores() {
    use plimsoll::tasks::{self, BacktestRequest, Cancel, Control, Error, ForecastMethod, Stage};

    let scratch = Scratch::new();
    scratch.write("load.csv", table("timestamp,value", 6000, |hour| office_hours(hour).to_string()));
    // Run to its end, this would take hours.
    let mut request = BacktestRequest::default();
    request.source.paths = vec![scratch.path("load.csv")];
    (request.methods, request.origins) = (vec![ForecastMethod::All], 1000);
    let (cancel, mut control) = (Cancel::default(), Control::default());
    control.cancel = cancel.clone();
    let cancel_once_started = |stage| {
        if stage == Stage::Testing {
            cancel.set();
        }
    };
    control.progress = Some(&cancel_once_started);
    assert!(matches!(tasks::backtest(&request, &control), Err(Error::Cancelled)));
}
