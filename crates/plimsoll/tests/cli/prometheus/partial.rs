//! Answers that lack some of the server's data, and remarks that do not say so.

use serde_json::json;

use super::demand;
use super::mock::{Asked, Mock, Reply, matrix, with_fields};
use crate::support::{Finished, Scratch};

fn whole(asked: &Asked) -> Reply {
    matrix([asked.stream(json!({}), |_| Some(1.0))])
}

/// Reads enough hours to take two requests.
fn ask(mock: &Mock) -> Finished {
    Scratch::new().run(&demand(&mock.url, 200, "--query 'sum(x)'"))
}

#[test]
fn a_partial_answer_is_a_failed_one() {
    for (fields, words) in [
        (r#""isPartial":true"#, "isPartial"),
        (r#""warnings":["store eu-1 is down"]"#, "store eu-1 is down"),
        (r#""warnings":["PromQL info: metric might not be a counter","remote_read: EOF"]"#, "remote_read"),
        (r#""warnings":["No StoreAPIs matched for this query"]"#, "No StoreAPIs"),
    ] {
        let only_the_last = |asked: &Asked| asked.times.len() < 10_000;
        let mock =
            Mock::start(
                move |asked| {
                    if only_the_last(asked) { with_fields(whole(asked), fields) } else { whole(asked) }
                },
            );
        ask(&mock).expect_error(1, &["partial answer", words]);
        Scratch::new().run(&demand(&mock.url, 1, "--namespace shop")).expect_error(1, &["partial answer"]);
    }
    let within_data = Mock::start(|asked| {
        (200, whole(asked).1.replace(r#""resultType""#, r#""warnings":["no route to eu-1"],"resultType""#))
    });
    ask(&within_data).expect_error(1, &["partial answer", "eu-1"]);
}

#[test]
fn remarks_on_the_query_are_shown_once_and_fail_nothing() {
    let fields = r#""isPartial":false,"infos":["a hint"],"warnings":["PromQL info: not a counter",
        "PromQL warning: a bucket is malformed","3 more warning annotations omitted"]"#;
    let finished = ask(&Mock::start(move |asked| with_fields(whole(asked), fields))).expect_code(0);
    assert_eq!(finished.stderr.matches("Prometheus warned: PromQL info: not a counter").count(), 1);
    ask(&Mock::start(|asked| with_fields(whole(asked), r#""warnings":null,"infos":null"#))).expect_code(0);
}

#[test]
fn a_time_before_the_oldest_store_is_a_gap() {
    let mock = Mock::start(|asked| match asked.times.len() {
        10_000 => with_fields(matrix([]), r#""warnings":["No StoreAPIs matched for this query"]"#),
        _ => whole(asked),
    });
    ask(&mock).expect_code(0);
}

#[test]
fn whole_answers_are_asked_for_unless_the_server_refuses_the_parameters() {
    let asks = |asked: &Asked| asked.body.contains("&partial_response=false&deny_partial_response=1");
    let mock = Mock::start(whole);
    ask(&mock).expect_code(0);
    assert_eq!(mock.asked().iter().map(asks).collect::<Vec<_>>(), [true, true]);
    let refusal = r#"{"error":{"code":400,"message":"Unknown name \"partial_response\""}}"#;
    let strict = Mock::start(move |asked| if asks(asked) { (400, refusal.to_owned()) } else { whole(asked) });
    ask(&strict).expect_code(0);
    assert_eq!(strict.asked().iter().map(asks).collect::<Vec<_>>(), [true, false, false]);
}
