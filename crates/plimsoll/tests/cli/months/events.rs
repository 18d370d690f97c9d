//! Public holidays, and the user's own events.

use super::{assert_near, column, dates, day, noise, weekday_factor, with_days};
use crate::support::{Scratch, warning_codes};

/// A field of the point for `date`.
fn on(answer: &serde_json::Value, field: &str, date: &str) -> f64 {
    column(answer, field)[dates(answer).iter().position(|own| own == date).unwrap()]
}

#[test]
fn holidays_that_move_are_foreseen() {
    // Germany's working-day holidays from 2021 to February 2024.
    let holidays = "2021-04-02 2021-04-05 2021-05-13 2021-05-24 2022-04-15 2022-04-18 2022-05-26 2022-06-06 \
        2022-10-03 2022-12-26 2023-04-07 2023-04-10 2023-05-01 2023-05-18 2023-05-29 2023-10-03 2023-12-25 \
        2023-12-26 2024-01-01";
    let truth =
        |index| 100.0 * if holidays.contains(&day(index).to_string()) { 0.5 } else { weekday_factor(index) };
    let scratch = with_days(1130, 0.02, truth);
    let answer = scratch.json("forecast daily.csv --horizon 120d --holidays de");
    for (date, expected) in
        [("2024-03-29", 50.0), ("2024-05-09", 50.0), ("2024-05-10", 100.0), ("2024-04-05", 100.0)]
    {
        assert_near(on(&answer, "value", date), expected, 0.06);
    }
    assert_near(on(&scratch.json("forecast daily.csv --horizon 120d"), "value", "2024-05-09"), 100.0, 0.06);
    scratch.run("forecast daily.csv --holidays Atlantis").expect_error(2, &["Atlantis", "two letters"]);
}

#[test]
fn a_holiday_empties_the_office_hours_of_the_next_day() {
    // From Monday 1 April 2024, which like 1 May and 9 May was a holiday in Germany, to the eve of Whit Monday.
    let is_off = |hour: usize| hour / 24 % 7 >= 5 || [0, 30, 38].contains(&(hour / 24));
    let truth = |hour: usize| if (9..18).contains(&(hour % 24)) && !is_off(hour) { 100.0 } else { 20.0 };
    let (scratch, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let row = |hour| format!("{},{}\n", 1_711_929_600 + 3600 * hour, truth(hour) + noise(&mut rng));
    scratch.write("hourly.csv", format!("time,cpu\n{}", (0..49 * 24).map(row).collect::<String>()));
    let values = column(&scratch.json("forecast hourly.csv --horizon 48h --holidays DE"), "value");
    for (hour, expected) in [(3, 20.0), (12, 20.0), (36, 100.0)] {
        assert_near(values[hour], expected, 0.15);
    }
}

#[test]
fn an_effect_is_learnt_or_stated() {
    let is_sale = |index: usize| [100, 333, 610].iter().any(|first| (*first..first + 3).contains(&index));
    let scratch =
        with_days(800, 0.02, |index| 100.0 * weekday_factor(index) * if is_sale(index) { 2.5 } else { 1.0 });
    let sales: String =
        [100, 333, 610, 840].map(|first| format!("sale,{},{},\n", day(first), day(first + 2))).concat();
    let others = format!("launch,{},never,+30%\nrepairs,{},,x0\nparty,{},,\n", day(875), day(820), day(830));
    scratch
        .write("events.csv", format!("name,start,end,effect\n{}{others}", sales.replacen("sale", "Sale", 1)));
    let answer = scratch.json("forecast daily.csv --horizon 100d --events events.csv");
    let values = column(&answer, "value");
    for (index, expected) in
        [(840, 250.0), (842, 250.0), (843, 100.0), (821, 100.0), (875, 130.0), (899, 130.0)]
    {
        assert_near(values[index - 800], expected, 0.05);
    }
    assert_eq!((values[20], warning_codes(&answer)), (0.0, vec!["unknown_effect"]));
    let sale = &answer["series"][0]["events"][2];
    assert_eq!((sale["name"].as_str(), sale["learnt_from"].as_u64()), (Some("Sale"), Some(3)));
    assert!(
        column(&scratch.json("plan daily.csv --horizon 100d --events events.csv"), "capacity")[40] > 250.0
    );

    // One day's rise sets its week's peak, and a seventh of its mean.
    let scratch = with_days(798, 0.01, |_| 100.0);
    scratch.write("events.csv", format!("event,date,effect\nsale,{},x2\n", day(807)));
    for (cover, expected) in [("peak", 202.0), ("mean", 114.3)] {
        let line = format!("forecast daily.csv --step 1w --horizon 4w --events events.csv --cover {cover}");
        assert_near(column(&scratch.json(&line), "value")[1], expected, 0.02);
    }
}

#[test]
fn an_unclear_table_of_events_is_refused() {
    let scratch = with_days(30, 0.02, |_| 100.0);
    for (table, words) in [
        ("name,start,effect\nsale,2021-02-10,1.5\n", ["line 2", "+30%"]),
        ("name,start,effect\nsale,2021-02-10,-150%\n", ["line 2", "-100%"]),
        ("name,start,end\nsale,2021-02-10,2021-02-01\n", ["line 2", "not after"]),
        ("name,start,efect\nsale,2021-02-10,x2\n", ["efect", "rename"]),
        ("name,start,effect\nsale,44237,x2\n", ["line 2", "day number"]),
        ("name,effect\nsale,x2\n", ["no column", "start"]),
    ] {
        scratch.write("events.csv", table);
        scratch.run("forecast daily.csv --horizon 30d --events events.csv").expect_error(1, &words);
    }
}

#[test]
fn stated_events_multiply_a_peak_only_where_they_overlap() {
    let scratch = with_days(798, 0.01, |_| 100.0);
    let rows = [("sale", 806, 2.0), ("show", 808, 1.5), ("sale", 814, 2.0), ("show", 814, 1.5)];
    let rows = rows.map(|(name, index, factor)| format!("{name},{},x{factor}\n", day(index))).concat();
    scratch.write("events.csv", format!("event,date,effect\n{rows}"));
    let answer = scratch.json("forecast daily.csv --step 1w --horizon 4w --events events.csv --cover peak");
    for (found, expected) in column(&answer, "value").into_iter().zip([101.0, 202.0, 303.0, 101.0]) {
        assert_near(found, expected, 0.02);
    }
}
