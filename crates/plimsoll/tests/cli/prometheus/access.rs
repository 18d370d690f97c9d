//! Logins, headers and prefixes, and secrets staying secret.

use serde_json::json;

use super::mock::{Mock, matrix, refusal};
use super::{START, column, demand, names, series, warning};
use crate::support::Scratch;

const QUERY: &str = "--query 'sum(x)'";

#[test]
fn a_token_headers_and_a_prefix_reach_the_server() {
    let (mock, scratch) = (Mock::with_values(|_| 1.0), Scratch::new());
    scratch.write("token", "\u{feff}swordfish\r\n");
    scratch.write("headers", "X-Api-Key: marlin\r\n\r\n");
    let flags = "--prometheus-token-file token --prometheus-header 'X-Scope-OrgID: team-a' --prometheus-header-file headers";
    scratch.json(&demand(&format!("{}/prometheus/", mock.url), 1, &format!("{QUERY} {flags}")));
    let asked = &mock.asked()[0];
    assert_eq!(asked.line, "POST /prometheus/api/v1/query_range HTTP/1.1");
    let sent = ["authorization", "x-scope-orgid", "x-api-key"].map(|name| asked.headers[name].as_str());
    assert_eq!(sent, ["Bearer swordfish", "team-a", "marlin"]);
}

#[test]
fn secrets_may_come_from_the_environment() {
    let (mock, scratch) = (Mock::with_values(|_| 1.0), Scratch::new());
    let now = START.to_string();
    let arguments = ["demand", &mock.url, "--query=sum(x)", "--history=1h", "--now", &now];
    scratch.command(&arguments).env("PLIMSOLL_PROMETHEUS_TOKEN", "swordfish").output().unwrap();
    let mut basic = scratch.command(&arguments);
    basic
        .arg("--prometheus-user=Aladdin")
        .env("PLIMSOLL_PROMETHEUS_PASSWORD", "open sesame")
        .output()
        .unwrap();
    let sent: Vec<String> = mock.asked().iter().map(|asked| asked.headers["authorization"].clone()).collect();
    // The second is the example of RFC 7617.
    assert_eq!(sent, ["Bearer swordfish", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="]);
}

#[test]
fn a_server_that_echoes_a_secret_does_not_get_it_printed() {
    let scratch = Scratch::new();
    scratch.write("secret", "swordfish");
    scratch.write("headers", "X-Api-Key: swordfish");
    for status in [401, 200] {
        let mock = Mock::start(move |asked| (status, format!("swordfish is wrong: {:?}", asked.headers)));
        for login in [
            "--prometheus-token-file secret",
            "--prometheus-user u --prometheus-password-file secret",
            "--prometheus-header-file headers",
        ] {
            let finished = scratch.run(&demand(&mock.url, 1, &format!("{QUERY} {login}"))).expect_code(1);
            let shown = finished.stdout + &finished.stderr;
            assert!(shown.contains("[hidden] is wrong"), "{shown}");
            assert!(!shown.contains("swordfish") && !shown.contains("dTpzd29yZGZpc2g"), "{shown}");
        }
    }
}

#[test]
fn a_secret_in_the_wrong_place_is_refused_and_not_repeated() {
    let (mock, scratch) = (Mock::with_values(|_| 1.0), Scratch::new());
    scratch.write("two-lines", "swordfish\nX-Other: 1");
    for (url, flags, words) in [
        (mock.url.replace("//", "//user:swordfish@"), "", "--prometheus-password-file"),
        (format!("{}?key=swordfish", mock.url), "", "base URL"),
        (
            mock.url.clone(),
            "--prometheus-header 'Authorization: Bearer swordfish'",
            "--prometheus-token-file",
        ),
        (mock.url.clone(), "--prometheus-token-file two-lines", "line break"),
        (mock.url.clone(), "--prometheus-header-file two-lines", "'Name: value'"),
        (mock.url.clone(), "--prometheus-ca-file two-lines", "no certificate"),
    ] {
        let finished = scratch.run(&demand(&url, 1, &format!("{QUERY} {flags}")));
        assert!(!finished.stderr.contains("swordfish"), "{finished:?}");
        finished.expect_error(2, &[words]);
    }
    assert!(mock.asked().is_empty());
}

#[test]
fn a_redirect_is_not_followed() {
    let mock = Mock::start(|_| (307, String::new()));
    Scratch::new().run(&demand(&mock.url, 1, QUERY)).expect_error(1, &["307", "final URL"]);
    assert_eq!(mock.asked().len(), 1);
}

#[test]
fn an_echoed_secret_is_hidden_however_it_is_spelt() {
    let scratch = Scratch::new();
    for (secret, echo) in [
        ("k9/Zq+7<w", r"k9\/Zq\u002B7\u003cw"),
        ("k9/Zq+7<w", r"k9\\\/Zq+7\\u003cw"),
        ("k9/Zq+7<w", "k9%2FZq%2B7%3Cw"),
        ("k9/Zq+7<w", "k9%252fZq%252b7%253cw"),
        ("k9/Zq+7<w", "k9&#x2F;Zq&#43;7&lt;w"),
        ("k9/Zq+7<w", "K9/ZQ+7<W"),
        ("k9/Zq+7<w", "azkvWnErNzx3"),
        ("k9/Zq+7<w", "6b392f5a712b373c77"),
        (r#"k9"Z\q w"#, r#"k9\"Z\\q+w"#),
        ("ключ🔑", r"\u043a\u043b\u044e\u0447\ud83d\udd11"),
        ("ключ", "%D0%BA%D0%BB%D1%8E%D1%87"),
        ("k9Zq7w-and-a-long-tail", "k9Zq7w-and"),
    ] {
        scratch.write("secret", secret);
        let mock = Mock::start(move |_| (403, format!(r#"{{"message":"the key ({echo}) has expired"}}"#)));
        let flags = format!("{QUERY} --prometheus-user ann --prometheus-password-file secret");
        scratch.run(&demand(&mock.url, 1, &flags)).expect_error(1, &["the key ([hidden]) has expired"]);
    }
}

#[test]
fn no_part_of_a_secret_is_left_beside_an_escape() {
    let scratch = Scratch::new();
    for secret in
        ["Winter&Snow17", "Made/up&ke+y77==", "a1B2c3D4/e5F6g7+h8J9k0L1m/n2P3q=", r"long-start\%41&z9"]
    {
        scratch.write("secret", secret);
        scratch.write("headers", format!("X-Api-Key: {secret}"));
        let mock = Mock::start(|asked| {
            let sent = asked.headers.get("authorization").or(asked.headers.get("x-api-key")).unwrap();
            let in_json = sent.replace('\\', r"\\").replace('/', r"\/").replace('&', r"\u0026");
            let in_url = sent.replace('%', "%25").replace('&', "%26").replace('/', "%2F").replace(' ', "%20");
            let in_html = sent.replace('&', "&amp;").replace('/', "&sol;");
            refusal(400, &format!(r"bad\.key ({in_json}) ({in_url}) ({in_html})"))
        });
        for login in ["--prometheus-token-file secret", "--prometheus-header-file headers"] {
            let finished = scratch.run(&demand(&mock.url, 1, &format!("{QUERY} {login}")));
            finished.expect_error(1, &[r"bad\.key ([hidden]) ([hidden]) ([hidden])."]);
        }
    }
}

#[test]
fn a_secret_in_labels_is_hidden_and_the_series_stay_apart() {
    let scratch = Scratch::new();
    scratch.write("secret", "Winter&Snow17");
    let mock = Mock::start(|asked| {
        let echoes = [(&asked.headers["authorization"][..], 1.0), ("Winter%26Snow17", 2.0)];
        matrix(echoes.map(|(echo, value)| asked.stream(json!({"key": echo}), |_| Some(value))))
    });
    let answer = scratch.json(&demand(&mock.url, 1, "--query x --step 1h --prometheus-token-file secret"));
    assert_eq!(column(series(&answer, "key=[hidden]", "value"), "value"), [1.0]);
    assert_eq!(column(series(&answer, "key=[hidden]#2", "value"), "value"), [2.0]);
    assert!(warning(&answer, "secret_in_labels").contains("hidden"));
    let in_namespace = Mock::start(|asked| {
        let labels = json!({"pod": "Winter&Snow17", "container": "Winter&Snow17"});
        matrix(asked.query.contains("working_set").then(|| asked.stream(labels, |_| Some(1.0))))
    });
    let answer = scratch.json(&demand(&in_namespace.url, 1, "--namespace a --prometheus-token-file secret"));
    assert_eq!(names(&answer), ["pod/[hidden]/[hidden]"]);
    assert!(!answer.to_string().contains("Snow17"), "{answer}");
}

#[test]
fn labels_that_only_resemble_a_secret_are_kept() {
    let scratch = Scratch::new();
    scratch.write("headers", "X-Scope-OrgID: 1\nX-Team: shop\nX-Api-Key: prometheus2024");
    let labels = json!({"job": "prometheus", "pod": "shop-1"});
    let mock = Mock::start(move |asked| matrix([asked.stream(labels.clone(), |_| Some(1.0))]));
    let answer = scratch.json(&demand(&mock.url, 1, &format!("{QUERY} --prometheus-header-file headers")));
    assert_eq!(names(&answer), ["job=prometheus,pod=shop-1"]);
}

#[test]
fn a_secret_given_to_the_wrong_flag_is_not_printed() {
    let mock = Mock::start(|asked| (401, format!("{:?}", asked.headers)));
    for flags in [
        "--prometheus-header 'X-Api-Key: swordfish'",
        "--prometheus-token-file glsa_swordfish/0123456789",
        "--prometheus-header-file 'X-Key: swordfish'",
    ] {
        Scratch::new().run(&demand(&mock.url, 1, &format!("{QUERY} {flags}"))).expect_error(1, &["[hidden]"]);
    }
}

#[test]
fn a_secret_that_is_not_text_is_refused_rather_than_changed() {
    let (mock, scratch) = (Mock::with_values(|_| 1.0), Scratch::new());
    scratch.write("password", b"s\xe9same");
    let flags = format!("{QUERY} --prometheus-user ann --prometheus-password-file password");
    scratch.run(&demand(&mock.url, 1, &flags)).expect_error(1, &["password", "UTF-8"]);
    assert!(mock.asked().is_empty());
}
