//! Runs that fail, and what may be concluded from them.

use super::*;

#[test]
fn a_failure_among_successes_is_shown_and_kept_with_its_reason() {
    let scratch = Scratch::new();
    scratch.write("job", "[ $1 = 1 ] || { echo no licence >&2; exit 1; }");
    scratch.run(&format!("{ONCE} --vary n=1,2 -- sh job {{n}}")).expect_error(0, &["| no licence"]);
    assert_eq!(rows_by(&scratch, "n")[1].text("run_note"), "the command exited with 1: no licence");
}

#[test]
fn an_outage_stops_the_experiment_and_is_no_evidence() {
    let scratch = Scratch::new();
    scratch.write(
        "job",
        "echo . >> count; [ -e mended ] || [ $(wc -l < count) -le 4 ] || { echo refused; exit 1; }",
    );
    let line = format!("{ONCE} --vary n=1:12:1 -- sh job {{n}}");
    scratch.run(&line).expect_error(1, &["4 runs in a row failed", "| refused"]);
    assert_eq!(column(&rows(&scratch), "run_role"), [["void"; 4], ["sample"; 4]].concat());
    scratch.write("mended", "");
    scratch.json(&line);
    assert_eq!(column(&rows(&scratch), "status"), [&["failed"; 4][..], &["ok"; 12]].concat());
    let fitted = scratch.json("fit runs.csv --method linear");
    assert_eq!((&fitted["runs"], &fitted["failed_runs"]), (&12.into(), &0.into()));
}

#[test]
fn a_longer_timeout_retries_what_timed_out() {
    let scratch = Scratch::new();
    let line = |timeout| {
        format!("{ONCE} --vary pause=0,1.3 --timeout {timeout} -- sh -c 'echo zz; sleep {{pause}}'")
    };
    scratch.json(&line("1s"));
    assert_eq!(scratch.json(&line("1s"))["resumed"], 2);
    assert_eq!(column(&rows_by(&scratch, "pause"), "status"), ["ok", "timeout"]);
    scratch.write("runs.csv", scratch.read("runs.csv").replace("did not end within 1s", "was too slow"));
    scratch.run(&line("1m")).expect_error(0, &["timeout is now longer"]);
    assert_eq!(column(&rows(&scratch), "status"), ["timeout", "ok", "ok"]);
    assert_eq!(column(&rows(&scratch), "run_role")[0], "void");
}
