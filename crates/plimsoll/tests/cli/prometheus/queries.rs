//! The user's own PromQL.

use serde_json::json;

use super::mock::{Mock, matrix, refusal};
use super::{HOUR, START, column, names, read, series, warning};
use crate::support::{Scratch, warning_codes};

fn minutes(time: i64) -> f64 {
    ((time - START) / 60) as f64
}

#[test]
fn a_step_has_the_mean_and_peak_of_the_evaluations_that_look_back_on_it() {
    let mock = Mock::with_values(minutes);
    let answer = read(&mock.url, 1, "--query 'sum(x)' --step 20m");
    let total = series(&answer, "total", "value");
    assert_eq!(total["points"][0]["time"], START);
    assert_eq!(column(total, "value"), [10.5, 30.5, 50.5]);
    assert_eq!(column(total, "peak"), [20.0, 40.0, 60.0]);
}

#[test]
fn only_whole_steps_before_now_are_read() {
    let mock = Mock::with_values(minutes);
    let now = START + HOUR + 299;
    Scratch::new().json(&format!("demand {} --query 'sum(x)' --now {now} --history 1h", mock.url));
    let times = &mock.asked()[0].times;
    assert_eq!((times[0], times[times.len() - 1]), (START + 60, START + HOUR));
}

#[test]
fn a_bare_metrics_peak_is_not_a_point_sample() {
    let mock = Mock::start(|asked| match asked.query.as_str() {
        "max_over_time(heap[60s])" => matrix([asked.stream(json!({"pod": "a"}), |_| Some(900.0))]),
        _ => matrix([asked.stream(json!({"__name__": "heap", "pod": "a"}), |_| Some(500.0))]),
    });
    let answer = read(&mock.url, 1, "--memory-query heap --step 1h");
    let heap = series(&answer, "pod=a", "memory");
    assert_eq!((column(heap, "value"), column(heap, "peak")), (vec![500.0], vec![900.0]));
    assert!(warning(&answer, "scraped_peaks").contains("lower bounds"));
}

#[test]
fn a_long_range_is_split_without_repeating_or_skipping_a_point() {
    let mock = Mock::with_values(minutes);
    let answer = read(&mock.url, 15 * 24, "--query 'sum(x)' --step 1h");
    let asked = mock.asked();
    assert!(asked.len() > 1 && asked.iter().all(|asked| asked.times.len() <= 11_000));
    assert!(
        asked
            .into_iter()
            .flat_map(|asked| asked.times)
            .eq((1..=15 * 24 * 60).map(|minute| START + 60 * minute))
    );
    let expected: Vec<f64> = (0..15 * 24).map(|hour| f64::from(hour) * 60.0 + 30.5).collect();
    assert_eq!(column(series(&answer, "total", "value"), "value"), expected);
}

#[test]
fn mimir_and_victoriametrics_say_so_in_other_words() {
    let echo = format!("error when executing query=\"{}\": ", "x + ".repeat(200));
    for words in [
        "the query exceeded the maximum number of chunks (limit: 2000000 chunks) (err-mimir-max-chunks-per-query)",
        "the query exceeded the aggregated chunks size limit (limit: 1000 bytes)",
        "cannot select more than -search.maxSamplesPerQuery=1000000000 samples",
        "not enough memory for processing x, which returns 97034412 data points",
    ] {
        let message = format!("{echo}{words}");
        let mock = Mock::start(move |asked| match asked.times.len() {
            ..=20 => matrix([asked.stream(json!({}), |_| Some(2.0))]),
            _ => refusal(422, &message),
        });
        let answer = read(&mock.url, 1, "--query 'sum(x)' --step 30m");
        assert_eq!(column(series(&answer, "total", "value"), "value"), [2.0; 2], "{words}");
    }
}

#[test]
fn a_range_with_too_many_samples_is_asked_for_in_smaller_parts() {
    let mock = Mock::start(|asked| match asked.times.len() {
        ..=25 => matrix([asked.stream(json!({}), |time| Some(minutes(time)))]),
        _ => refusal(422, "query processing would load too many samples into memory in query execution"),
    });
    let answer = read(&mock.url, 2, "--query 'sum(x)' --step 1h");
    assert_eq!(column(series(&answer, "total", "value"), "value"), [30.5, 90.5]);
}

#[test]
fn a_long_query_travels_unchanged_in_the_body_of_a_post() {
    let mock = Mock::with_values(minutes);
    let query = format!(r#"sum(x{{pod=~"{}é&a=+%"}})"#, "web-[0-9]|".repeat(2000));
    read(&mock.url, 1, &format!("--query '{query}'"));
    let asked = &mock.asked()[0];
    assert_eq!((asked.line.as_str(), &asked.query), ("POST /api/v1/query_range HTTP/1.1", &query));
}

#[test]
fn absent_and_unusable_values_are_missing_rather_than_zero() {
    let hours = [None, Some(4.0), None, Some(f64::NAN), Some(f64::INFINITY), Some(-1.0), Some(0.0), None];
    let mock = Mock::start(move |asked| {
        matrix([asked.stream(json!({}), |time| hours[((time - START - 1) / HOUR) as usize])])
    });
    let answer = read(&mock.url, 8, "--query 'sum(x)' --step 1h");
    let total = series(&answer, "total", "value");
    assert_eq!(total["points"][0]["time"], START + HOUR);
    assert_eq!(column(total, "value"), [4.0, 0.0]);
    assert!(warning(&answer, "dropped_values").starts_with("180 values"));
    assert!(warning(&answer, "no_recent_data").contains("2024-03-04 06:00Z"));
}

#[test]
fn series_are_named_by_their_labels() {
    let labels = [json!({"job": "a", "zone": "b"}), json!({"job": "a,zone=b"})];
    let mock =
        Mock::start(move |asked| matrix(labels.clone().map(|labels| asked.stream(labels, |_| Some(1.0)))));
    assert_eq!(names(&read(&mock.url, 1, "--query 'rate(x[2m])'")), ["job=a,zone=b", r#"job="a,zone=b""#]);
}

#[test]
fn a_counter_without_a_rate_is_pointed_out() {
    let mock = Mock::with_values(minutes);
    assert!(
        warning(&read(&mock.url, 1, "--query 'sum(hits_total)'"), "counter_without_rate")
            .contains("rate(hits_total")
    );
    assert!(warning_codes(&read(&mock.url, 1, "--query 'sum(rate(hits_total[2m]))'")).is_empty());
}

#[test]
fn flags_that_do_not_fit_together_are_refused_before_any_request() {
    let (mock, scratch) = (Mock::with_values(minutes), Scratch::new());
    for (flags, words) in [
        ("", "--query PROMQL or --namespace"),
        ("other.csv --query x", "the only source"),
        ("--query x --from 0 --history 1d", "give one"),
        ("--query x --from 0", "evaluations"),
        ("--query x --history 1m --step 1h", "no whole step"),
        ("--query x --now 2999-01-01T00:00:00Z", "future"),
        ("--namespace a --label a-b=c", "not a label's name"),
    ] {
        scratch.run(&format!("demand {} {flags}", mock.url)).expect_error(2, &[words]);
    }
    scratch.run("demand load.csv --query x").expect_error(2, &["URL of Prometheus"]);
    assert!(mock.asked().is_empty());
}
