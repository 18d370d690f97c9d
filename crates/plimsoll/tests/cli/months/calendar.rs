//! Weeks, months and quarters as steps, and their peaks.

use super::{assert_near, column, dates, day, error, with_days};
use crate::support::{Scratch, warning_codes};

fn table(rows: impl IntoIterator<Item = String>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("table.csv", format!("date,load\n{}\n", Vec::from_iter(rows).join("\n")));
    scratch
}

#[test]
fn monthly_readings_are_read_as_they_are_however_they_are_stamped() {
    let stamps = [
        ["2024-01", "2024-02", "2024-03", "2024-04"],
        ["2024-01-31", "2024-02-29", "2024-03-31", "2024-04-30"],
        ["2024-01-15", "2024-02-15", "2024-03-15", "2024-04-15"],
        ["2024-01-31 23:59:59", "2024-02-29 23:59:59", "2024-03-31 23:59:59", "2024-04-30 23:59:59"],
        ["2023-12-31T23:00:00Z", "2024-01-31T23:00:00Z", "2024-02-29T23:00:00Z", "2024-03-31T22:00:00Z"],
    ];
    for stamps in stamps {
        let rows = stamps.iter().zip([5, 1, 9, 2]).map(|(stamp, value)| format!("{stamp},{value}"));
        let answer = table(rows).json("demand table.csv");
        assert_eq!(dates(&answer), ["2024-01-01", "2024-02-01", "2024-03-01", "2024-04-01"], "{stamps:?}");
        assert_eq!((column(&answer, "value"), warning_codes(&answer)), (vec![5.0, 1.0, 9.0, 2.0], vec![]));
    }
    for stamps in [
        ["2024-Q1", "2024-Q2", "2024-Q3", "2024-Q4"],
        ["2024-03-31", "2024-06-30", "2024-09-30", "2024-12-31"],
    ] {
        let answer = table(stamps.map(|stamp| format!("{stamp},1"))).json("forecast table.csv --horizon 6mo");
        assert_eq!(dates(&answer), ["2025-01-01", "2025-04-01"]);
    }
}

#[test]
fn a_monthly_series_keeps_its_december() {
    let truth = |month: usize| (100.0 + 2.0 * month as f64) * if month % 12 == 11 { 1.5 } else { 1.0 };
    let scratch =
        table((0..42).map(|month| format!("{}-{:02},{}", 2021 + month / 12, 1 + month % 12, truth(month))));
    let answer = scratch.json("forecast table.csv --horizon 365d");
    assert_eq!(dates(&answer)[5..8], ["2024-12-01", "2025-01-01", "2025-02-01"]);
    assert_eq!(dates(&answer).len(), 12);
    assert!(error(&answer, 42, truth) < 0.03, "{:?}", column(&answer, "value"));
    assert_eq!(dates(&scratch.json("plan table.csv --horizon 1y --replay")), dates(&answer));
    assert_eq!(
        dates(&scratch.json("forecast table.csv --horizon 1mo --now 2024-03-01T00:00:00Z")),
        ["2024-03-01"]
    );
    scratch.json("backtest table.csv --horizon 3mo");
    scratch.run("demand table.csv --step 1w").expect_error(1, &["1mo"]);
}

#[test]
fn an_odd_month_neither_hides_a_season_nor_becomes_one() {
    let truth = |month: usize| 100.0 * (1.0 + 0.1 * (month as f64 * std::f64::consts::TAU / 12.0).cos());
    let value = |month: usize| truth(month) * if [4, 15, 29].contains(&month) { 1.6 } else { 1.0 };
    let scratch =
        table((0..36).map(|month| format!("{}-{:02},{}", 2021 + month / 12, 1 + month % 12, value(month))));
    let values = column(&scratch.json("forecast table.csv --horizon 1y"), "value");
    assert_near(values[0] / values[5], truth(0) / truth(5), 0.08);
}

#[test]
fn days_are_gathered_into_calendar_steps() {
    // From Monday 4 January to 13 April.
    let scratch = with_days(100, 0.0, |index| f64::from(day(index).day()));
    let months = scratch.json("demand daily.csv --step 1mo");
    assert_eq!(dates(&months), ["2021-01-01", "2021-02-01", "2021-03-01", "2021-04-01"]);
    assert_eq!(column(&months, "value"), [17.5, 14.5, 16.0, 7.0]);
    assert_eq!(column(&months, "peak"), [31.0, 28.0, 31.0, 13.0]);
    assert_eq!(
        column(&scratch.json("demand daily.csv --step 1mo --kind count"), "value")[1..3],
        [406.0, 496.0]
    );
    let weeks = scratch.json("demand daily.csv --step 1w --timezone America/Los_Angeles");
    assert_eq!((dates(&weeks)[1].as_str(), column(&weeks, "value")[1]), ("2021-01-11", 14.0));
    // April is not over, so it is forecast.
    assert_eq!(
        dates(&scratch.json("forecast daily.csv --step 1mo --horizon 2mo --kind level")),
        ["2021-04-01", "2021-05-01"]
    );
}

#[test]
fn a_weeks_peak_is_forecast_from_its_days() {
    let scratch =
        with_days(700, 0.01, |index| (100.0 + index as f64 / 7.0) * if index % 7 == 2 { 3.0 } else { 1.0 });
    let line = "daily.csv --step 1w --horizon 10w";
    assert_near(
        column(&scratch.json(&format!("forecast {line} --cover peak")), "value")[9],
        3.0 * 209.3,
        0.03,
    );
    assert_near(column(&scratch.json(&format!("forecast {line}")), "value")[9], 209.3 * 9.0 / 7.0, 0.03);
    assert!(column(&scratch.json(&format!("plan {line}")), "capacity")[9] > 3.0 * 209.3);
    assert!(
        warning_codes(&scratch.json("forecast daily.csv --horizon 30d --cover peak")).contains(&"no_peaks")
    );
}

#[test]
fn months_as_a_spreadsheets_day_numbers_are_refused() {
    let scratch = table([46_388, 46_419, 46_447, 46_478, 46_508].map(|days| format!("{days},1")));
    scratch.run("demand table.csv").expect_error(1, &["day number"]);
}
