//! A file of runs that something else has saved.

use super::*;

/// Makes four runs. The third runs `edit`, with a copy in `old` of the file as it was after the first.
fn edited_midway(edit: &str) -> (Scratch, crate::support::Finished) {
    let scratch = Scratch::new();
    scratch.write(
        "job",
        format!("echo . >> count; case $(wc -l < count) in 2) cp runs.csv old;; 3) {edit};; esac"),
    );
    let finished = scratch.run(&format!("{ONCE} --vary n=1:4 -- sh job {{n}}"));
    (scratch, finished)
}

#[test]
fn saving_over_the_file_during_a_profile_loses_no_run() {
    for edit in ["sed -i s/x/x/ runs.csv", "mv old runs.csv", "cat old > runs.csv", "rm runs.csv"] {
        let (scratch, finished) = edited_midway(edit);
        finished.expect_error(0, &["during the profile"]);
        assert_eq!(column(&rows(&scratch), "run_number"), ["1", "2", "3", "4"], "{edit}");
    }
}

#[test]
fn something_else_in_its_place_is_kept_and_so_are_the_runs() {
    let (scratch, finished) = edited_midway("echo notes > new; mv new runs.csv");
    finished.expect_error(1, &["the runs are saved in"]);
    assert_eq!(scratch.read("runs.csv"), "notes\n");
    assert_eq!(parse_rows(&shell(&format!("cat '{}'/runs-*.csv", scratch.path("").display()))).len(), 3);
}

#[test]
fn a_file_that_a_spreadsheet_saved_resumes() {
    let scratch = Scratch::new();
    let line =
        |budget| format!("profile --out runs.csv --vary fast=true,false --budget {budget} -- echo {{fast}}");
    scratch.json(&line(2));
    let saved = scratch.read("runs.csv").replace("true", "TRUE").replace('\n', ",mine\r\n");
    let blank = ",".repeat(rows(&scratch)[0].0.len());
    scratch.write("runs.csv", format!("\u{feff}{saved}{blank}\r\nfalse,o"));
    scratch.run(&line(3)).expect_error(0, &["resuming after 2 runs", "dropped: false,o"]);
    let rows = rows(&scratch);
    assert_eq!((column(&rows, "mine"), rows[3].text("status")), (vec!["mine", "mine", "", ""], "ok"));
}

#[test]
fn a_file_that_is_saved_over_is_locked_again_while_the_run_goes_on() {
    let scratch = Scratch::new();
    scratch.write("job", "[ -s runs.csv ] || exit 0; sed -i s/x/x/ runs.csv; touch saved; until [ -e go ]; do sleep 0.02; done");
    let line = format!("{ONCE} --vary n=1,2 -- sh job {{n}}");
    let mut first = start(&scratch, &line);
    let release = Finally(format!("touch '{}'", scratch.path("go").display()));
    wait_until(|| scratch.path("saved").exists());
    scratch.run(&line).expect_error(1, &["another profile"]);
    scratch.run("profile --restore --out runs.csv").expect_error(1, &["another profile"]);
    wait_until(|| std::fs::File::open(scratch.path("runs.csv")).unwrap().try_lock().is_err());
    drop(release);
    assert!(first.wait().unwrap().success());
    assert_eq!(column(&rows(&scratch), "status"), ["ok", "ok"]);
}
