//! The service, started as an operator would start it, on a free loopback port.

mod config;
mod fleet;
mod http;
mod outages;
mod plans;
mod real;
mod service;

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::json;

use crate::prometheus::mock::{Mock, matrix, refusal, with_fields};

/// A workload that is replanned every second from a short history.
fn workload(name: &str, source: &str, more: &str) -> String {
    let quick = "every = '1s'\nhorizon = '1h'\nhistory = '3h'\nprometheus-retries = 0";
    format!("[[workload]]\nname = '{name}'\nsource = '{source}'\nquery = 'sum(load)'\n{quick}\n{more}\n")
}

#[derive(Clone, Copy)]
enum Health {
    Up,
    Down,
    Empty,
    /// Most stores are down, and the server says so as Thanos does.
    Warning,
    /// The same, as VictoriaMetrics says it.
    Partial,
}

/// A mock with a steady load of 100, whose health a test can change.
fn switchable() -> (Mock, impl Fn(Health)) {
    let health = Arc::new(AtomicU8::new(Health::Up as u8));
    let switch = health.clone();
    let mock = Mock::start(move |asked| {
        let remainder = || matrix([asked.stream(json!({}), |_| Some(10.0))]);
        match [Health::Up, Health::Down, Health::Empty, Health::Warning, Health::Partial]
            [usize::from(health.load(Ordering::SeqCst))]
        {
            Health::Up => matrix([asked.stream(json!({}), |_| Some(100.0))]),
            Health::Down => refusal(503, "storage is not ready"),
            Health::Empty => matrix([]),
            Health::Warning => with_fields(remainder(), r#""warnings":["store eu-1 is down"]"#),
            Health::Partial => with_fields(remainder(), r#""isPartial":true"#),
        }
    });
    (mock, move |health| switch.store(health as u8, Ordering::SeqCst))
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
