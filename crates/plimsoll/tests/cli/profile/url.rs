//! The built-in load generator.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::*;

/// Serves on loopback, one request at a time over all connections. `answer` is given the request's number.
fn serve(answer: impl Fn(usize) -> u16 + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let shared = Arc::new((Mutex::new(0), answer));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let shared = Arc::clone(&shared);
            std::thread::spawn(move || {
                for _ in BufReader::new(&stream).lines().map_while(Result::ok).filter(String::is_empty) {
                    let mut count = shared.0.lock().unwrap();
                    *count += 1;
                    let reply = format!("HTTP/1.1 {} X\r\ncontent-length: 0\r\n\r\n", shared.1(*count));
                    let _ = (&stream).write_all(reply.as_bytes());
                }
            });
        }
    });
    url
}

fn load(url: &str) -> String {
    format!("{ONCE} --vary rate=100 --url {url} --duration 1s")
}

#[test]
fn a_stall_delays_every_request_that_was_due_in_it() {
    let scratch = Scratch::new();
    let stalling = serve(|count| {
        std::thread::sleep(Duration::from_millis(if count == 40 { 400 } else { 0 }));
        200
    });
    scratch.json(&load(&stalling));
    // A generator that waited for each answer would see one slow request in a hundred.
    let row = &rows(&scratch)[0];
    assert!(
        row.number("p95_ms") > 200.0 && (70.0..=120.0).contains(&row.number("requests_per_s")),
        "{row:?}"
    );
}

#[test]
fn errors_fail_the_run_and_are_named() {
    let failing = serve(|count| if count % 2 == 0 { 500 } else { 200 });
    Scratch::new().run(&load(&failing)).expect_error(1, &["of the requests failed", "500"]);
}

#[test]
fn the_wait_for_a_server_that_is_the_command_can_be_shortened() {
    // It is listened on, and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = load(&format!("http://{}/", silent.local_addr().unwrap()));
    Scratch::new()
        .run(&format!("{line} --ready-timeout 1s -- sleep 9"))
        .expect_error(1, &["not ready within 1s"]);
}

#[test]
fn a_url_that_cannot_be_used_is_refused_before_any_load() {
    let taken = serve(|_| 200);
    Scratch::new()
        .run(&format!("{} -- sleep 9", load(&taken)))
        .expect_error(1, &["before the server has started"]);
    Scratch::new().run(&load(&taken.replace("http:", "https:"))).expect_error(2, &["HTTPS"]);
    Scratch::new().run(&format!("{ONCE} --vary n=1 --url {taken}")).expect_error(2, &["--find-rate"]);
}

#[test]
fn a_generator_that_cannot_keep_up_does_not_blame_the_server() {
    let line = load(&serve(|_| 200)).replace("rate=100", "rate=5000000");
    Scratch::new().run(&line).expect_error(1, &["load generator cannot send"]);
}

#[test]
#[ignore = "needs root, and Python for a server"]
fn one_line_finds_the_rate_of_a_real_server_under_a_real_limit() {
    let (_turn, scratch) = (alone(), Scratch::new());
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    // Each request takes 5 ms of CPU, so 0.3 cores cannot serve more than 60 a second.
    let server = format!(
        "import http.server as h, time
class Handler(h.BaseHTTPRequestHandler):
    protocol_version = 'HTTP/1.1'
    def log_message(self, *_): pass
    def do_GET(self):
        end = time.thread_time() + 0.005
        while time.thread_time() < end: pass
        self.wfile.write(b'HTTP/1.1 200 OK\\r\\ncontent-length: 0\\r\\n\\r\\n')
h.ThreadingHTTPServer.request_queue_size = 512
h.ThreadingHTTPServer(('127.0.0.1', {port}), Handler).serve_forever()"
    );
    scratch.write("server.py", server);
    let answer = scratch.json(&format!(
        "profile --find-rate rate=5:200 --target 'p99_ms<=300' --given cpu=0.3 --budget 9 --warmup 0 --duration 2s \
        --out runs.csv --url http://127.0.0.1:{port}/ -- python3 server.py"
    ));
    assert!((15.0..60.0).contains(&answer["max_rate"].as_f64().unwrap()), "{answer:#}");
    assert_eq!(answer["binding"], "cpu", "{answer:#}");
    assert!(rows(&scratch).iter().all(|row| row.number("run_other_cpu") >= 0.0));
    assert_nothing_left(&scratch);
}
