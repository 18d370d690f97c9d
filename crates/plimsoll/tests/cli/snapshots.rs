//! What each command prints, as text and as JSON, on the synthetic fixtures.
//!
//! After a change that is meant, review and accept the new output with `cargo insta review`.

use serde_json::Value;

use crate::promises::{files_in, with_fixtures};
use crate::support::in_repository;

/// Enough items of a list to show their form.
const MAX_ITEMS: usize = 2;

/// Cuts lists short, and numbers to the digits that every processor agrees on.
fn abridge(value: &mut Value) {
    match value {
        Value::Object(members) => members.values_mut().for_each(abridge),
        Value::Array(items) => {
            items.truncate(MAX_ITEMS);
            items.iter_mut().for_each(abridge);
        }
        Value::Number(number) if number.is_f64() => {
            let exact = number.as_f64().filter(|number| number.abs() > 1e-6).unwrap_or(0.0);
            *value = format!("{exact:.2e}").parse::<f64>().unwrap().into();
        }
        _ => {}
    }
}

#[test]
fn each_command_prints_what_it_did() {
    let promised = files_in("tests/fixtures/fields").map(|path| {
        let line = std::fs::read_to_string(&path).unwrap().lines().next().unwrap().to_owned();
        (path.file_stem().unwrap().to_str().unwrap().to_owned(), line)
    });
    let requests = "synthetic-requests.csv --horizon 3h";
    let others = [
        ("plan-replicas", format!("plan {requests} --model model-1.json --price cpu=1 --most 100")),
        ("size-kubernetes", "size model-1.json --target 'ops_per_s>=700' --emit kubernetes".to_owned()),
        ("size-not-enough", "size model-1.json --target 'ops_per_s>=70000'".to_owned()),
        ("plan-keda", format!("plan {requests} --node requests_per_s=50000 --emit keda")),
        ("usage", "usage synthetic-jobs.csv --price cpu=0.02 --power cpu=10".to_owned()),
    ];
    for (name, line) in promised.chain(others.map(|(name, line)| (name.to_owned(), line))) {
        let scratch = with_fixtures();
        let example = std::fs::read(in_repository("examples/synthetic-requests.csv")).unwrap();
        scratch.write("synthetic-requests.csv", example);
        let text = scratch.run(&line);
        let mut shown = format!("$ plimsoll {line}\n{}{}exit {:?}\n", text.stdout, text.stderr, text.code);
        if !line.contains("--emit") {
            let mut answer = scratch.run(&format!("--json {line}")).json();
            abridge(&mut answer);
            answer
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(field, value)| shown += &format!("\n{field}: {value}"));
        }
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name, shown);
        });
    }
}
