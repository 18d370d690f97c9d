//! Behaviour of whole forecasts, on synthetic series.

use std::f64::consts::TAU;

use jiff::tz::TimeZone;
use plimsoll_learn::random;
use proptest::prelude::*;

use super::*;
use crate::series::{Demand, QueueState, Series};
use crate::units::Choice;
use crate::units::{Step, parse_time};

/// Monday 1 January 2024.
const START: i64 = 1_704_067_200;

fn series(step: Step, values: impl IntoIterator<Item = f64>) -> Series {
    Series::new("web", "cpu", START, step, values.into_iter().map(Some).collect())
}

fn daily(hour: usize) -> f64 {
    100.0 + 60.0 * (TAU * hour as f64 / 24.0).sin()
}

/// A daily cycle, with noise in proportion to it.
fn noisy_days(hours: usize, seed: u64) -> Series {
    let mut rng = random::stream(seed, 0);
    series(Step::HOUR, (0..hours).map(|hour| daily(hour) * (1.0 + 0.05 * random::normal(&mut rng))))
}

fn ahead(seconds: i64, method: Method) -> ForecastSettings {
    ForecastSettings { method, horizon: Some(seconds), ..ForecastSettings::default() }
}

fn day_ahead(series: &Series) -> Forecast {
    forecast(series, &ahead(86_400, Method::Auto)).unwrap()
}

fn mean_error(forecast: &Forecast, truth: impl Fn(usize) -> f64) -> f64 {
    (1..=forecast.len()).map(|lead| (forecast.value(lead) - truth(lead - 1)).abs()).sum::<f64>()
        / forecast.len() as f64
}

fn codes(forecast: &Forecast) -> Vec<&str> {
    forecast.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

fn demand_of(series: Vec<Series>) -> Demand {
    Demand { series, ..Demand::default() }
}

#[test]
fn every_method_with_a_cycle_follows_one_and_reports_its_past_error() {
    let history = noisy_days(240, 1);
    for (method, name) in Method::all()
        .into_iter()
        .filter(|&method| method != Method::Trend)
        .map(|method| (method, method.name()))
    {
        let found = forecast(&history, &ahead(6 * 3600, method)).unwrap();
        assert!(!codes(&found).contains(&"method_failed"), "{name}: {:?}", found.warnings);
        let past = found.past_error.unwrap();
        if ![Method::Last, Method::Median, Method::Ets].contains(&method) {
            assert!(
                mean_error(&found, daily) < 12.0 && past.mae < 0.5 * past.last_value_mae,
                "{name}: {past:?}"
            );
        }
    }
}

#[test]
fn intervals_are_calibrated_and_follow_the_level() {
    let history = noisy_days(1200, 2);
    let origins: Vec<usize> = (600..1176).step_by(7).collect();
    let (mut covered, mut widths) = (0, [0.0; 24]);
    for (&origin, found) in origins.iter().zip(rolling(&history, &ahead(86_400, Method::Auto), &origins, 30))
    {
        let found = found.unwrap();
        for (lead, target) in (1..=24).zip(origin..) {
            let (lower, upper) = found.interval(lead, 0.9);
            covered += usize::from((lower..=upper).contains(&history.values[target].unwrap()));
            widths[target % 24] += upper - lower;
        }
    }
    let coverage = covered as f64 / (24 * origins.len()) as f64;
    assert!((0.86..0.95).contains(&coverage), "{coverage}");
    assert!(widths[6] > 1.8 * widths[18], "{widths:?}");
}

#[test]
fn growth_is_followed_except_by_the_plain_svr() {
    let mut rng = random::stream(3, 0);
    let rising =
        series(Step::HOUR, (0..300).map(|hour| f64::from(hour) + 10.0 + 0.5 * random::normal(&mut rng)));
    let error = |method| {
        mean_error(&forecast(&rising, &ahead(8 * 3600, method)).unwrap(), |lead| 310.0 + lead as f64)
    };
    assert!(error(Method::Auto) < 1.0 && error(Method::SvrTrend) < 1.0 && error(Method::Svr) > 3.0);
}

#[test]
fn a_level_shift_is_followed() {
    let mut history = noisy_days(500, 4);
    history.values[470..].iter_mut().flatten().for_each(|value| *value += 200.0);
    assert!(mean_error(&day_ahead(&history), |lead| daily(500 + lead) + 200.0) < 50.0);
}

#[test]
fn jumps_from_near_nothing_do_not_blow_up_the_interval() {
    let mut rng = random::stream(5, 0);
    let level = |hour| [10.0, 400.0, 10_000.0][usize::from(hour >= 30) + usize::from(hour >= 47)];
    let found = day_ahead(&series(Step::HOUR, (0..50).map(|hour| level(hour) * (1.0 + 0.2 * rng.f64()))));
    let highest = (1..=24).map(|lead| found.quantile(lead, 0.95)).fold(0.0, f64::max);
    assert!((12_000.0..60_000.0).contains(&highest), "{highest}");
}

#[test]
fn cycles_follow_the_local_clock_through_short_and_long_days() {
    let berlin = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    for eve in ["2024-03-30T18:00:00Z", "2024-10-26T18:00:00Z"] {
        let end = parse_time(eve).unwrap();
        let office = |hour: i64| {
            let clock = berlin.to_datetime(jiff::Timestamp::from_second(end + 3600 * hour).unwrap()).hour();
            if (9..17).contains(&clock) { 100.0 } else { 10.0 }
        };
        let history = Series { start: end - 400 * 3600, ..series(Step::HOUR, (-400..0).map(office)) };
        let error = |timezone| {
            let found =
                forecast(&history, &ForecastSettings { timezone, ..ahead(86_400, Method::Auto) }).unwrap();
            mean_error(&found, |lead| office(lead as i64))
        };
        assert!(error(berlin.clone()) < 0.5 && error(TimeZone::UTC) > 5.0);
    }
}

#[test]
fn constant_and_nearly_constant_series_stay_so() {
    for level in [0.0, 0.1, 7e12] {
        let found = day_ahead(&series(Step::HOUR, vec![level; 100]));
        assert_eq!((found.interval(24, 0.9), codes(&found)), ((level, level), vec!["constant_series"]));
    }
    let found = day_ahead(&series(Step::HOUR, (0..200).map(|hour| if hour == 7 { 5.000001 } else { 5.0 })));
    assert!((found.quantile(24, 0.99) - 5.0).abs() < 1e-4);
}

#[test]
fn a_short_series_falls_back_and_says_so() {
    let found = day_ahead(&series(Step::HOUR, [4.0]));
    assert_eq!((found.value(3), codes(&found)), (4.0, vec!["short_history"]));
    assert!(found.quantile(1, 0.95) > 5.0 && found.quantile(9, 0.95) > found.quantile(1, 0.95));
    assert!(
        codes(&forecast(&noisy_days(60, 1), &ahead(7 * 86_400, Method::Auto)).unwrap())
            .contains(&"untested_leads")
    );
}

#[test]
fn a_nightly_job_is_foreseen_among_zeros() {
    let nightly = |hour: usize| if hour % 24 == 2 { 50.0 } else { 0.0 };
    let found = day_ahead(&series(Step::HOUR, (0..480).map(nightly)));
    assert!(mean_error(&found, nightly) < 0.1 && codes(&found).contains(&"mostly_zero"));
}

#[test]
fn a_long_gap_is_neither_zeros_nor_a_line() {
    let mut history = noisy_days(600, 5);
    history.values[500..590].fill(None);
    history.values[100] = Some(f64::NAN);
    let found = day_ahead(&history);
    assert!(mean_error(&found, |lead| daily(600 + lead)) < 5.0);
    assert_eq!(codes(&found), ["gaps_in_history", "impossible_values"]);

    history.values[590..].fill(None);
    let found = day_ahead(&history);
    assert!(mean_error(&found, |lead| daily(600 + lead)) < 5.0 && codes(&found).contains(&"stale_history"));
    assert_eq!((found.start, found.len()), (history.end(), 24));
}

#[test]
fn a_late_start_is_not_padded_with_zeros() {
    let started = noisy_days(200, 6);
    let padded = [vec![None; 300], started.values.clone()].concat();
    assert_eq!(
        day_ahead(&Series { start: START - 300 * 3600, values: padded, ..started.clone() }),
        day_ahead(&started)
    );
}

#[test]
fn a_random_walk_admits_that_nothing_beats_the_last_value() {
    let (mut rng, mut walk) = (random::stream(1, 0), 500.0);
    let values = (0..400).map(|_| {
        walk += random::normal(&mut rng);
        walk
    });
    let found = forecast(&series(Step::HOUR, values), &ahead(3 * 3600, Method::Seasonal)).unwrap();
    assert_eq!(codes(&found), ["no_better_than_naive"]);
}

#[test]
fn what_runs_now_sharpens_the_first_step() {
    // The load changes just before each hour ends, so the hour's mean hardly shows it.
    let mut rng = random::stream(7, 0);
    let running: Vec<f64> = (0..501).map(|_| 100.0 * rng.f64()).collect();
    let bare = series(Step::HOUR, running[..500].to_vec());
    let queue =
        QueueState { running: running[1..].to_vec(), waiting: vec![0.0; 500], within_limit: Vec::new() };
    let error =
        |series: &Series| forecast(series, &ahead(3600, Method::Auto)).unwrap().past_error.unwrap().mae;
    assert!(error(&Series { queue: Some(queue), ..bare.clone() }) < 0.3 * error(&bare));
}

#[test]
fn parts_add_up_and_one_bad_series_stops_nothing() {
    let named = |name: &str, series: Series| Series { name: name.to_owned(), ..series };
    let steady = noisy_days(200, 1);
    let bursts: Vec<f64> = (0..200).map(|hour| f64::from(hour * hour % 7 == 1) * 90.0).collect();
    let total = series(Step::HOUR, steady.values.iter().flatten().zip(&bursts).map(|(a, b)| a + b));
    let empty = Series::new("gone", "memory", START, Step::HOUR, vec![None; 200]);
    let demand =
        demand_of(vec![named("total", total), steady, named("batch", series(Step::HOUR, bursts)), empty]);
    for method in [Method::Auto, Method::Svr] {
        let answer = forecast_demand(&demand, &ahead(3 * 3600, method), 0.9, &[]).unwrap();
        for lead in 0..3 {
            let [total, first, second] = [0, 1, 2].map(|index| &answer.series[index].points[lead]);
            assert!((total.value - first.value - second.value).abs() < 1e-9);
            assert!(
                [total, first, second].iter().all(|point| (point.lower..=point.upper).contains(&point.value))
            );
        }
        assert!(answer.skipped[0].name == "gone" && answer.skipped[0].reason.contains("no values"));
    }
}

#[test]
fn the_autocorrelation_sets_the_horizon() {
    let answer =
        forecast_demand(&demand_of(vec![noisy_days(400, 1)]), &ForecastSettings::default(), 0.9, &[])
            .unwrap();
    assert_eq!((answer.horizon, answer.series[0].predictability.cycles[0].period), (86_400, 86_400));
    let mut rng = random::stream(1, 0);
    let noise = series(Step::HOUR, (0..400).map(|_| rng.f64()));
    assert_eq!(forecast(&noise, &ForecastSettings::default()).unwrap().len(), 1);
}

#[test]
fn a_backtest_scores_exactly_the_forecasts_of_the_time() {
    let history = noisy_days(200, 8);
    let settings = BacktestSettings { methods: vec![Method::Auto], origins: 2, refit_every: 1, level: 0.9 };
    let found = backtest(&demand_of(vec![history.clone()]), &ahead(3600, Method::Auto), &settings).unwrap();
    let error = |seen: usize| {
        let past = Series { values: history.values[..seen].to_vec(), ..history.clone() };
        (forecast(&past, &ahead(3600, Method::Auto)).unwrap().value(1) - history.values[seen].unwrap()).abs()
    };
    let methods = &found.series[0].methods;
    assert_eq!(methods[0].scores.mae, (error(160) + error(199)) / 2.0);
    assert_eq!((methods[1].scores.vs_last_value, methods[2].scores.vs_seasonal), (Some(1.0), Some(1.0)));
}

#[test]
fn cancelled_work_gives_no_forecast() {
    let (history, settings) = (noisy_days(200, 1), ahead(3600, Method::Auto));
    settings.cancel.set();
    assert_eq!(rolling(&history, &settings, &[150, 160], 1), vec![Err(ForecastError::Cancelled); 2]);
    assert_eq!(
        forecast_demand(&demand_of(vec![history]), &settings, 0.9, &[]),
        Err(ForecastError::Cancelled)
    );
}

#[test]
fn the_thesis_protocol_finds_skill_in_pure_noise() {
    let mut rng = random::stream(1, 0);
    let noise = series(Step::MINUTE, (0..600).map(|_| 10.0 + rng.f64()));
    let found = thesis_backtest(&demand_of(vec![noise]), &ahead(60, Method::Svr)).unwrap();
    assert!(found.series[0].thesis.svr.r2 > Some(0.5) && found.series[0].honest.svr.r2 < Some(0.0));
    assert_eq!(found.warnings[0].code, "sees_the_future");
}

/// Series of any shape: bursts, zeros, gaps and absurd values, at steps that do and do not divide a day.
fn any_series() -> impl Strategy<Value = Series> {
    let value = prop_oneof![
        30 => (0.0..10.0).prop_map(Some),
        5 => Just(Some(0.0)),
        3 => Just(None),
        1 => prop::sample::select(vec![Some(1e6), Some(-1.0), Some(1e300), Some(1e-300)]),
    ];
    let step = prop::sample::select(vec![60, 900, 3600, 7 * 3600, 13 * 3600, 86_400, 604_800]);
    (prop::collection::vec(value, 2..260), step).prop_map(|(values, step)| {
        // Summer time begins on the second day.
        Series::new("any", "cpu", 1_711_756_800, Step::try_from(step).unwrap(), values)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn quantiles_are_finite_never_negative_and_never_cross(series in any_series(), leads in 1..120_i64) {
        let Ok(found) = forecast(&series, &ahead(leads * series.step.seconds(), Method::Auto)) else { return Ok(()) };
        for lead in 1..=found.len() {
            let quantiles = [0.0, 0.001, 0.05, 0.3, 0.5, 0.61, 0.95, 0.99, 0.9999, 1.0].map(|share| found.quantile(lead, share));
            prop_assert!(quantiles.is_sorted() && quantiles[0] >= 0.0 && quantiles[9].is_finite(), "{quantiles:?}");
            prop_assert_eq!(quantiles[4], found.value(lead));
        }
    }

    #[test]
    fn nothing_after_an_origin_changes_its_forecast(
        series in any_series(),
        share in 0.5..1.0,
        leads in 1..110_i64,
        method in prop::sample::select(vec![Method::Auto, Method::Auto, Method::Auto, Method::Theta, Method::SvrTrend]),
    ) {
        let now = (share * series.values.len() as f64) as usize;
        let with_queue = |series: Series| {
            let running: Vec<f64> = series.values.iter().map(|value| value.unwrap_or(1.0).clamp(0.0, 9.0)).collect();
            let queue = QueueState { waiting: running.clone(), within_limit: vec![(3600, running.clone())], running };
            Series { queue: Some(queue), ..series }
        };
        let mut changed = series.clone();
        changed.values[now..].fill(Some(77.0));
        let timezone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let leads = if method == Method::SvrTrend { leads % 3 + 1 } else { leads };
        let settings = ForecastSettings { timezone, ..ahead(leads * series.step.seconds(), method) };
        // The last origin makes the one fit see the whole series, future included.
        let origins = [now * 9 / 10, now, series.values.len()];
        let [before, after] = [series, changed].map(|series| rolling(&with_queue(series), &settings, &origins, 3));
        prop_assert_eq!(&before[..2], &after[..2]);
    }
}
