//! Nothing lost, and nothing left.

use super::*;

/// Leaves one child in its process group, one in a session of its own, and one with an empty environment.
const SPRAWL: &str = "sleep 300 & (setsid sleep 300 &); (env -i sleep 300 &); touch begun; sleep $1";
const COUNTING: &str = r"profile --out runs.csv --design grid --repeats 1 --vary n=1:4 --capture 'rate=\d+'";

#[test]
fn a_hung_run_times_out_with_all_its_children() {
    let scratch = Scratch::new();
    scratch.write("job", SPRAWL);
    scratch
        .run(&format!("{ONCE} --vary pause=300 --timeout 1s -- sh job {{pause}}"))
        .expect_error(1, &["Raise --timeout"]);
    assert_eq!(column(&rows(&scratch), "status"), ["timeout"]);
    assert_nothing_left(&scratch);
}

#[test]
fn a_second_writer_is_refused_and_an_interrupt_leaves_nothing() {
    for signal in ["INT", "QUIT", "TERM"] {
        let scratch = Scratch::new();
        scratch.write("job", SPRAWL);
        let line = format!(
            "{ONCE} --vary pause=300 --setup 'sh -c \"sleep 300 >/dev/null 2>&1 &\"' --cleanup 'touch cleaned' -- sh job {{pause}}"
        );
        let mut first = start(&scratch, &line);
        wait_until(|| scratch.path("begun").exists());
        scratch.run(&line).expect_error(1, &["another profile"]);
        scratch.run("profile --restore --out runs.csv").expect_error(1, &["another profile"]);
        shell(&format!("kill -{signal} {}", first.id()));
        assert_eq!(first.wait().unwrap().code(), Some(1));
        assert_eq!(shell(&format!("ls -A '{}'", scratch.path("").display())), "begun\ncleaned\njob");
        assert_nothing_left(&scratch);
    }
}

#[test]
fn a_further_interrupt_ends_a_clean_up_that_hangs() {
    let scratch = Scratch::new();
    scratch.write("job", "touch $1; sleep 300");
    let mut profile =
        start(&scratch, &format!("{ONCE} --vary n=1 --cleanup 'sh job cleaning' -- sh job begun"));
    for stage in ["begun", "cleaning"] {
        wait_until(|| scratch.path(stage).exists());
        shell(&format!("kill -INT {}", profile.id()));
    }
    wait_until(|| profile.try_wait().unwrap().is_some());
    assert_eq!(profile.wait().unwrap().code(), Some(1));
    assert_nothing_left(&scratch);
}

#[test]
fn interrupting_a_restore_leaves_nothing() {
    let scratch = Scratch::new();
    scratch.write("job", "touch $1; sleep 300");
    let mut profile =
        start(&scratch, &format!("{ONCE} --vary n=1 --cleanup 'sh job cleaning' -- sh job begun"));
    wait_until(|| scratch.path("begun").exists());
    profile.kill().unwrap();
    profile.wait().unwrap();
    let mut restore = start(&scratch, "profile --restore --out runs.csv");
    wait_until(|| scratch.path("cleaning").exists());
    wait_until(|| {
        shell(&format!("kill -INT {}", restore.id()));
        restore.try_wait().unwrap().is_some()
    });
    assert_eq!(restore.wait().unwrap().code(), Some(1));
    assert_nothing_left(&scratch);
    assert!(!scratch.path("runs.csv").exists());
}

#[test]
fn what_the_clean_up_starts_can_print_after_plimsoll_has_gone() {
    let scratch = Scratch::new();
    scratch.write(
        "restart",
        "(for _ in $(seq 500); do [ -e go ] || sleep 0.02; done; echo up; echo up >&2; touch alive) &",
    );
    scratch.json(&format!("{ONCE} --vary n=1 --cleanup 'sh restart' -- echo {{n}}"));
    scratch.write("go", "");
    wait_until(|| processes_in(&scratch).is_empty());
    assert!(scratch.path("alive").exists());
}

#[test]
fn restoring_ends_only_what_was_started_and_runs_the_clean_up() {
    let scratch = Scratch::new();
    scratch.write("job", SPRAWL);
    let mut profile =
        start(&scratch, &format!("{ONCE} --vary pause=300 --cleanup 'touch cleaned' -- sh job {{pause}}"));
    wait_until(|| scratch.path("begun").exists());
    let mut stranger = Command::new("sleep").arg("300").spawn().unwrap();
    profile.kill().unwrap();
    profile.wait().unwrap();
    assert!(processes_in(&scratch).len() >= 4);
    let restored =
        Scratch::new().json(&format!("profile --restore --out '{}'", scratch.path("runs.csv").display()));
    let has_survived = stranger.try_wait().unwrap().is_none();
    stranger.kill().unwrap();
    stranger.wait().unwrap();
    assert!(has_survived && scratch.path("cleaned").exists(), "{restored}");
    assert_nothing_left(&scratch);
}

#[test]
fn being_killed_at_random_moments_loses_nothing_and_leaves_nothing() {
    let scratch = Scratch::new();
    scratch.write("job", SPRAWL);
    let rows = survive_kills(
        &scratch,
        &format!("{ONCE} --vary n=1:30:1 --before true -- sh job 0.02 {{n}}"),
        24,
        150,
        || (),
    );
    assert_eq!(
        (rows.len(), column(&rows, "n").iter().collect::<std::collections::BTreeSet<_>>().len()),
        (30, 30)
    );
}

#[test]
fn a_file_torn_anywhere_resumes_to_the_same_runs() {
    let scratch = Scratch::new();
    let line = format!("{COUNTING} -- echo {{n}}234");
    scratch.json(&line);
    let (whole, expected) = (scratch.read("runs.csv"), rows(&scratch));
    let mut random = fastrand::Rng::with_seed(1);
    let header = whole.find('\n').unwrap();
    for length in [0, 5, header, header + 1, whole.len() - 2]
        .into_iter()
        .chain((0..5).map(|_| random.usize(header..whole.len())))
    {
        scratch.write("runs.csv", &whole[..length]);
        scratch.json(&line);
        assert_eq!(column(&rows(&scratch), "rate"), column(&expected, "rate"), "cut at {length}");
    }
}

#[test]
fn a_file_that_holds_anything_else_is_left_as_it_was() {
    let scratch = Scratch::new();
    scratch.json(&format!("{COUNTING} --budget 2 -- echo {{n}}"));
    let ours = scratch.read("runs.csv");
    for (content, flags, words) in [
        (ours.as_str(), "-- echo {n}0", "different experiment"),
        (&ours, "--hardware other -- echo {n}", "--hardware"),
        (&ours.replace(",ok,", ",fine,"), "-- echo {n}", "line 2: \"fine\""),
        ("a,b\n1,2", "-- echo {n}", "not as profile wrote it"),
        (&ours.replace(",ok,", ",failed,"), "-- echo {n}0", "no run succeeded"),
        (&ours.replace(',', ";"), "-- echo {n}", "semicolons"),
        ("notes", "-- echo {n}", "not as profile wrote it"),
    ] {
        scratch.write("runs.csv", content);
        scratch.run(&format!("{COUNTING} {flags}")).expect_error(1, &[words]);
        assert_eq!(scratch.read("runs.csv"), content);
    }
}
