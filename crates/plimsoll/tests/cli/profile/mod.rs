//! `profile`. The ignored tests need root and what `.ci/profile.sh` sets up.

mod cache;
mod cgroup;
mod docker;
mod editing;
mod failures;
mod families;
mod library;
mod libvirt;
mod measuring;
mod neighbour;
mod rate;
mod recovery;
mod search;
mod servers;
mod tools;
mod url;
mod workloads;

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::Scratch;

/// Each size once, with no other runs, into `runs.csv`.
const ONCE: &str = "profile --out runs.csv --design grid --repeats 1 --warmup 0 --drift-every 0";

/// One line of a file of runs.
#[derive(Debug)]
struct Row(BTreeMap<String, String>);

impl Row {
    #[track_caller]
    fn text(&self, column: &str) -> &str {
        self.0.get(column).unwrap_or_else(|| panic!("no {column} in {self:?}"))
    }

    #[track_caller]
    fn number(&self, column: &str) -> f64 {
        self.text(column).parse().unwrap_or_else(|_| panic!("no number for {column} in {self:?}"))
    }
}

fn parse_rows(table: &str) -> Vec<Row> {
    let cells = |line: &str| {
        let mut is_quoted = false;
        let is_gap = |letter| {
            is_quoted ^= letter == '"';
            letter == ',' && !is_quoted
        };
        line.split(is_gap).map(|cell| cell.trim_matches('"').to_owned()).collect::<Vec<_>>()
    };
    let mut lines = table.lines().map(cells);
    let header = lines.next().unwrap_or_default();
    lines
        .inspect(|line| assert_eq!(line.len(), header.len(), "{table}"))
        .map(|line| Row(header.iter().cloned().zip(line).collect()))
        .collect()
}

fn rows(scratch: &Scratch) -> Vec<Row> {
    parse_rows(&scratch.read("runs.csv"))
}

/// The rows from the least `input` to the greatest.
fn rows_by(scratch: &Scratch, input: &str) -> Vec<Row> {
    let mut rows = rows(scratch);
    rows.sort_by(|one, other| one.number(input).total_cmp(&other.number(input)));
    rows
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row.text(name)).collect()
}

/// Starts a command line, and does not wait for it.
fn start(scratch: &Scratch, line: &str) -> Child {
    let words = shlex::split(line).unwrap();
    let mut command = scratch.command(&words.iter().map(String::as_str).collect::<Vec<_>>());
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "waited too long");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The output of a shell script that must succeed.
#[track_caller]
fn shell(script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// Runs a shell script when dropped, even if the test has failed.
struct Finally(String);

impl Drop for Finally {
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &self.0]).output();
    }
}

/// The processes that are working in the scratch folder, as everything that `profile` starts there is.
fn processes_in(scratch: &Scratch) -> Vec<String> {
    let folder = scratch.path("").canonicalize().unwrap();
    let processes = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let inside =
        processes.filter(|process| process.join("cwd").read_link().is_ok_and(|place| place == folder));
    inside.filter_map(|process| std::fs::read_to_string(process.join("cmdline")).ok()).collect()
}

#[track_caller]
fn assert_nothing_left(scratch: &Scratch) {
    assert_eq!(processes_in(scratch), [""; 0]);
    assert!(!scratch.path("runs.csv.restore").exists());
}

/// Tests that measure, or that look for stray groups and containers, take turns.
fn alone() -> std::sync::MutexGuard<'static, ()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Kills `line` at many random moments, then lets it finish, and checks that no run is lost or made twice.
fn survive_kills(
    scratch: &Scratch,
    line: &str,
    kills: usize,
    most_millis: u64,
    mut after_restore: impl FnMut(),
) -> Vec<Row> {
    let mut random = fastrand::Rng::with_seed(4);
    let mut saved = String::new();
    for kill in 0..kills {
        let mut profile = start(scratch, line);
        std::thread::sleep(Duration::from_millis(random.u64(..most_millis)));
        profile.kill().unwrap();
        profile.wait().unwrap();
        let now = std::fs::read_to_string(scratch.path("runs.csv")).unwrap_or_default();
        assert!(now.starts_with(&saved), "lost runs:\n{saved}\n{now}");
        saved = now[..now.rfind('\n').map_or(0, |last| last + 1)].to_owned();
        // Otherwise the next start recovers, and may be killed as it does.
        if kill % 3 == 2 {
            // A child that was forked but has not yet started its program shares the lock for an instant.
            wait_until(|| {
                !scratch.run("profile --restore --out runs.csv").stderr.contains("another profile")
            });
            wait_until(|| processes_in(scratch).iter().all(|process| !process.contains("read -r")));
            assert_nothing_left(scratch);
            after_restore();
        }
    }
    scratch.run(line).expect_code(0);
    assert_nothing_left(scratch);
    after_restore();
    let rows = rows(scratch);
    assert!(
        rows.iter()
            .zip(1..)
            .all(|(row, number)| row.number("run_number") == f64::from(number) && row.text("status") == "ok"),
        "{rows:#?}"
    );
    rows
}
