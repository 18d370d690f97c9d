//! The user's files and secrets: what is never replaced, left behind, shown or dropped. Every input is synthetic.

pub(crate) mod containers;
mod workbooks;

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use self::containers::{gzip, parquet};
use crate::prometheus::real::eventually;
use crate::support::{Finished, Scratch};

const SERIES: &str = "timestamp,load\n1704067200,4\n1704070800,6\n1704074400,5\n";
const REFUSAL: &[&str] = &["would replace the input"];

/// Runs a shell's command line, in which `plimsoll` and `$0` are the program.
pub(crate) fn shell(scratch: &Scratch, line: &str) -> Finished {
    let mut command = Command::new("sh");
    let script = format!("plimsoll() {{ \"$0\" \"$@\"; }}; {line}");
    Finished::of(command.current_dir(scratch.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_plimsoll")]))
}

#[test]
fn no_output_replaces_an_input_however_it_came() {
    for line in [
        "plimsoll demand in --out in/load.csv",
        "cd in && plimsoll demand . --out load.csv",
        "plimsoll demand - --out in/load.csv < in/load.csv",
        "plimsoll demand /dev/stdin --out in/load.csv < in/load.csv",
        "cat in/load.csv | plimsoll demand - --out in/load.csv",
        "ln -s in/load.csv link && plimsoll demand in --out link",
        "ln in/load.csv link && plimsoll demand link --out in/load.csv",
        "mkdir links && ln -s ../in/load.csv links/a.csv && plimsoll forecast links --out in/load.csv",
        "ln -s in/load.csv page.html && plimsoll demand in/load.csv --report page.html",
        "plimsoll plan absent.csv --model in/load.csv --out in/load.csv",
        "plimsoll plan absent.csv --catalog - --out in/load.csv < in/load.csv",
        "plimsoll fit - --out in/load.csv < in/load.csv",
        "plimsoll summarize in --out in/load.csv",
    ] {
        let scratch = Scratch::new();
        scratch.write("in/load.csv", SERIES);
        let finished = shell(&scratch, line);
        assert_eq!(scratch.read("in/load.csv"), SERIES, "{line}");
        finished.expect_error(2, REFUSAL);
    }
}

#[test]
fn no_output_replaces_a_part_of_a_trace_or_a_file_that_is_decompressed_into_a_pipe() {
    let scratch = Scratch::new();
    scratch.write("trace/task_events/part.csv", "0,,1,0,,0,u,0,0,0.5,0.5,0,0\n");
    scratch.run("demand trace --out trace/task_events/part.csv").expect_error(2, REFUSAL);
    scratch.write("load.csv.gz", gzip(SERIES.as_bytes()));
    shell(&scratch, "gzip -dc load.csv.gz | plimsoll demand - --out load.csv.gz").expect_error(2, REFUSAL);
}

#[test]
fn an_earlier_output_is_replaced_and_a_pipe_loses_nothing_to_the_check() {
    let scratch = Scratch::new();
    scratch.write("in/load.csv", SERIES);
    scratch.run("demand in --out wanted.csv").expect_code(0);
    for (line, out) in
        [("cat in/load.csv | plimsoll demand -", "out.csv"), ("plimsoll demand in", "in/_out.csv")]
    {
        for earlier in ["", "timestamp,load\n"] {
            scratch.write(out, earlier);
            shell(&scratch, &format!("{line} --out {out}")).expect_code(0);
            assert_eq!(scratch.read(out), scratch.read("wanted.csv"));
        }
    }
}

#[test]
fn the_two_outputs_are_not_one_file_under_two_names() {
    let line = "ln -s . here && plimsoll demand load.csv --out a.html --report here/a.html";
    shell(&Scratch::new(), line).expect_error(2, &["the same file"]);
}

#[test]
fn a_signal_during_a_write_leaves_the_old_file_and_no_other() {
    let scratch = Scratch::new();
    scratch.write("jobs.csv", "user,submit,start,end,cpus\nann,1704067200,1704067200,1706067200,3\n");
    scratch.write("out/steps.csv.gz", "old");
    let files = || fs::read_dir(scratch.path("out")).unwrap().count();
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        // The tests may have been started with signals ignored, which a child inherits.
        let mut command = Command::new("env");
        command.current_dir(scratch.path("")).args(["--default-signal", env!("CARGO_BIN_EXE_plimsoll")]);
        command.args(["demand", "jobs.csv", "--step=1s", "--out=out/steps.csv.gz"]).stdout(Stdio::null());
        let mut process = command.stderr(File::create(scratch.path("log")).unwrap()).spawn().unwrap();
        eventually("the write starts", || (files() == 2).then_some(()));
        kill_process(Pid::from_child(&process), signal).unwrap();
        assert_eq!(process.wait().unwrap().signal(), Some(signal.as_raw()), "{}", scratch.read("log"));
        assert_eq!((files(), scratch.read("out/steps.csv.gz")), (1, "old".to_owned()));
    }
}

#[test]
fn a_password_in_an_address_is_not_printed_wherever_the_address_is_given() {
    let scratch = Scratch::new();
    scratch.write("load.csv", SERIES);
    for address in [
        "ann:swordfish@localhost:1",
        "ann:sword/fish@localhost",
        "ann:sword?fi=sh@localhost",
        "ann:sword@fi'sh@localhost",
        "swordfish@localhost",
        "//ann:swordfish@localhost:1",
        "HTTP://ann:swordfish@localhost:1",
        "http:/ann:swordfish@localhost:1",
        "http://ann:swordfish@localhost:1",
        "http://localhost:swordfish",
        "localhost:1/?token=swordfish",
    ] {
        let uses: [&[&str]; 7] = [
            &["forecast", address],
            &["forecast", address, "--query=up"],
            &["users", address],
            &["plan", "load.csv", "--model", address],
            &["size", "load.csv", address],
            &["demand", "load.csv", &format!("--step={address}")],
            &[address],
        ];
        // Without an `@`, only a reader of URLs can know that a password stands where the port should.
        for arguments in &uses[..if address.ends_with(":swordfish") { 2 } else { uses.len() }] {
            let finished = scratch.run_with(arguments);
            let shown = format!("{}{}", finished.stdout, finished.stderr).replace("password", "");
            assert!(
                matches!(finished.code, Some(1 | 2)) && !shown.contains("sword"),
                "{arguments:?}: {shown}"
            );
        }
    }
    scratch.run("demand ann:swordfish@localhost:1").expect_error(1, &["[hidden]@localhost:1", "http://"]);
    scratch.run("demand ./cpu@web.csv").expect_error(1, &["./cpu@web.csv"]);
}

#[test]
fn bytes_that_are_not_text_are_refused_rather_than_merged() {
    let scratch = Scratch::new();
    scratch.write("serve.toml", b"[[workload]]\nname = 'a'\nsource = 'caf\xe9.csv'\n");
    scratch.run("serve serve.toml --check").expect_error(1, &["serve.toml", "UTF-8"]);
    scratch.write("hosts.parquet", parquet(b"caf\xe9", 3));
    scratch.run("demand hosts.parquet").expect_error(1, &["line 2", "column host", "UTF-8"]);
    scratch.write("hosts.parquet", parquet("café".as_bytes(), 3));
    assert!(scratch.json("demand hosts.parquet").to_string().contains("café"));
}
