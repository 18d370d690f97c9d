//! Growth, seasons, changes of level, and the intervals around them.

use std::f64::consts::TAU;

use plimsoll_core::forecast::{ForecastSettings, forecast};
use plimsoll_core::series::Series;
use plimsoll_core::units::Step;

use super::{assert_near, column, day, error, noise, weekday_factor, with_days};
use crate::support::{Scratch, warning_codes};

const YEARS: usize = 1100;
const AHEAD: &str = "forecast daily.csv --horizon 182d --kind level";

type Shape = fn(f64) -> f64;

#[test]
fn growth_of_each_shape_is_followed() {
    let shapes: [(&str, Shape); 7] = [
        ("flat", |_| 100.0),
        ("straight", |day| 100.0 + day),
        ("falling", |day| 2000.0 - day),
        ("compounding", |day| 100.0 * (day / 500.0).exp()),
        ("flattening", |day| 50.0 + 1000.0 / (1.0 + (-(day - 600.0) / 120.0).exp())),
        ("a step long ago", |day| if day < 900.0 { 100.0 } else { 200.0 }),
        ("a step ten days ago", |day| if day < 1090.0 { 100.0 } else { 200.0 }),
    ];
    let errors = shapes.map(|(name, shape)| {
        let truth = |index: usize| shape(index as f64) * weekday_factor(index);
        (name, error(&with_days(YEARS, 0.03, truth).json(AHEAD), YEARS, truth))
    });
    assert!(errors.iter().all(|(_, error)| *error < 0.04), "{errors:?}");
}

#[test]
fn a_disk_that_has_begun_to_fill_is_followed_and_one_that_is_cleaned_up_is_not() {
    let filling_for =
        |days: usize| move |index: usize| 500.0 + 2.0 * (index + days).saturating_sub(900) as f64;
    let [young, old] = [40, 100].map(|days| with_days(900, 0.003, filling_for(days)).json(AHEAD));
    assert!(column(&young, "upper")[181] > filling_for(40)(1081), "{:?}", column(&young, "upper"));
    assert!(warning_codes(&young).contains(&"new_level"));
    assert!(error(&old, 900, filling_for(100)) < 0.03, "{}", error(&old, 900, filling_for(100)));
    let cleaned = with_days(950, 0.003, |index| 100.0 + 2.0 * (index % 100) as f64).json(AHEAD);
    assert!(column(&cleaned, "value")[181] < 300.0);
}

#[test]
fn outliers_a_past_burst_and_gaps_change_nothing() {
    let spoiled = |index: usize| match index {
        1000..1020 => 300.0,
        700..760 => f64::NAN,
        _ if index.is_multiple_of(53) => 0.0,
        _ if index % 67 == 27 => 2000.0,
        _ => 100.0,
    };
    let found = error(&with_days(YEARS, 0.03, spoiled).json(AHEAD), YEARS, |_| 100.0);
    assert!(found < 0.03, "{found}");
}

#[test]
fn the_parts_are_those_that_made_the_series_and_are_drawn_apart() {
    let yearly = |index: usize| {
        let is_christmas = day(index).month() == 12 && day(index).day() >= 24;
        (0.2 * (TAU * index as f64 / 365.25).sin()).exp() * if is_christmas { 0.6 } else { 1.0 }
    };
    let truth = |index: usize| (1000.0 + index as f64) * weekday_factor(index) * yearly(index);
    let scratch = with_days(1400, 0.03, truth);
    let answer = scratch.json(&format!("{AHEAD} --report page.html"));
    assert!(error(&answer, 1400, truth) < 0.03, "{}", error(&answer, 1400, truth));
    let [value, trend, weekly, found] =
        ["value", "parts/trend", "parts/weekly", "parts/yearly"].map(|field| column(&answer, field));
    let christmas = (0..182).find(|lead| day(1400 + lead).to_string().ends_with("12-27")).unwrap();
    for lead in [0, christmas, 120] {
        assert_near(found[lead], yearly(1400 + lead), 0.08);
        assert_near(trend[lead], (2400 + lead) as f64 * 6.2 / 7.0, 0.05);
        assert_near(trend[lead] * weekly[lead] * found[lead], value[lead], 1e-9);
    }
    assert_near(weekly[5] / weekly[0], 0.6, 0.05);
    let page = scratch.read("page.html");
    assert!(["Trend", "Weekly season", "Yearly season"].iter().all(|title| page.contains(title)));
}

#[test]
fn a_short_history_widens_the_interval_and_says_why() {
    let [long, short] = [YEARS, 120].map(|days| with_days(days, 0.03, |_| 100.0).json(AHEAD));
    assert!(warning_codes(&long).is_empty(), "{long}");
    assert_eq!(warning_codes(&short)[..2], ["short_history", "untested_leads"]);
    assert!(short["warnings"][0]["message"].as_str().unwrap().contains("yearly season"));
    let [long, short] = [long, short].map(|answer| column(&answer, "upper")[181]);
    assert!(long < 110.0 && short > 115.0, "{long} {short}");
}

#[test]
fn a_smooth_series_is_sure_of_tomorrow_however_far_it_is_forecast() {
    let scratch = Scratch::new();
    scratch.write("daily.csv", include_str!("../../../samples/synthetic-storage.csv"));
    let answer = scratch.json("forecast daily.csv --horizon 1y");
    let width = |lead: usize| column(&answer, "upper")[lead] / column(&answer, "lower")[lead] - 1.0;
    assert!(width(0) < 0.045 && width(360) > 0.15, "{} {}", width(0), width(360));
}

#[test]
fn the_upper_bound_keeps_its_risk_where_the_level_wanders() {
    let settings = ForecastSettings { horizon: Some(182 * 86_400), ..ForecastSettings::default() };
    for days in [200, 900] {
        let (mut above, mut inside) = (0, 0);
        for seed in 0..40 {
            let (mut rng, mut level) = (fastrand::Rng::with_seed(seed), 1000.0);
            let mut next = || {
                level += 1.0 + 8.0 * noise(&mut rng);
                Some(level)
            };
            let past = Series::new("disk", "used", 0, Step::DAY, (0..days).map(|_| next()).collect());
            let made = forecast(&past, &settings).unwrap();
            for lead in 1..=182 {
                let ((lower, upper), actual) = (made.interval(lead, 0.9), next().unwrap());
                above += u32::from(actual > upper);
                inside += u32::from((lower..=upper).contains(&actual));
            }
        }
        let [above, inside] = [above, inside].map(|count| f64::from(count) / (40.0 * 182.0));
        assert!(above < 0.06 && (0.87..0.995).contains(&inside), "{days}: {above} {inside}");
    }
}

#[test]
fn hours_keep_their_daily_shape_months_ahead() {
    let truth =
        |hour: usize| (500.0 + hour as f64 / 10.0) * if (9..17).contains(&(hour % 24)) { 2.0 } else { 1.0 };
    let (scratch, mut rng) = (Scratch::new(), fastrand::Rng::with_seed(1));
    // It ends in the middle of a morning.
    let hours = 200 * 24 + 10;
    let row =
        |hour| format!("{},{}\n", 1_704_067_200 + 3600 * hour, truth(hour) * (1.0 + 0.05 * noise(&mut rng)));
    scratch.write("hourly.csv", format!("time,cpu\n{}", (0..hours).map(row).collect::<String>()));
    let answer = scratch.json("forecast hourly.csv --horizon 90d");
    assert!(error(&answer, hours, truth) < 0.03, "{}", error(&answer, hours, truth));
    assert!(column(&answer, "upper")[0] > 1.07 * truth(hours));
}
