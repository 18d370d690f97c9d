//! Commands, hooks and metrics, with no limits.

use super::*;
use crate::support::warning_codes;

#[test]
fn the_file_of_runs_feeds_a_model_as_it_is() {
    let scratch = Scratch::new();
    let answer = scratch.json(r"profile --driver none --vary cpu=1:6:1 --vary memory=1Gi,2Gi --budget 12 --out runs.csv --capture 'ops_per_s=did (\d+)' -- echo did {cpu}00");
    assert_eq!((&answer["runs"], &answer["design"]), (&12.into(), &"uncertainty".into()));
    assert!(scratch.read("runs.csv").starts_with("cpu,memory_mib,status,"));
    assert!(
        rows(&scratch)
            .iter()
            .all(|row| row.number("ops_per_s") == 100.0 * row.number("cpu")
                && row.text("run_role") == "sample")
    );
    scratch.run("fit runs.csv --method gp --out model.json").expect_code(0);
    scratch.write("points.csv", "cpu,memory_mib\n3,1024\n");
    let predicted =
        scratch.json("predict model.json points.csv")["predictions"][0]["value"].as_f64().unwrap();
    assert!((predicted - 300.0).abs() < 10.0, "{predicted}");
}

#[test]
fn slips_come_before_the_runs_and_the_next_step_after() {
    let scratch = Scratch::new();
    let line = r"profile --out runs.csv --vary n=1,2 --capture 'latency=\d+' -- echo 5";
    let short = scratch.run(&line.replace(" -- ", " --budget 4 -- ")).expect_code(0);
    assert!(
        short.stderr.starts_with("warning") && short.stdout.contains("need 5 successful runs"),
        "{short:?}"
    );
    let text = scratch.run(line).expect_code(0).stdout;
    assert!(text.contains("'latency<=...'") && !text.contains("budget is spent"), "{text}");
}

#[test]
fn wall_time_is_the_default_metric() {
    let scratch = Scratch::new();
    let text = scratch.run(&format!("{ONCE} --vary pause=0.2 -- sleep {{pause}}")).expect_code(0).stdout;
    assert!(rows(&scratch)[0].number("wall_s") >= 0.2);
    assert!(text.contains("wall_s") && text.contains("all planned runs are done"), "{text}");
}

#[test]
fn every_run_is_kept_with_its_spread_and_failures_with_their_cause() {
    let scratch = Scratch::new();
    scratch.write(
        "job",
        "echo . >> count; [ $1 = 1 ] && kill -9 $$; [ $1 = 2 ] && exit 137; [ $1 = 3 ] || wc -l < count",
    );
    let answer = scratch
        .json(r"profile --out runs.csv --design grid --vary n=1:4 --capture 'count=\d+' -- sh job {n}");
    let mut rows = rows_by(&scratch, "n");
    rows.retain(|row| row.text("run_role") == "sample");
    let notes: Vec<_> =
        rows.iter().step_by(3).map(|row| (row.text("status"), row.text("run_note"))).collect();
    let failed = [
        "the command was killed by signal 9",
        "the command exited with 137",
        "no count was found in the output",
    ];
    assert_eq!(notes, [failed.map(|note| ("failed", note)).as_slice(), &[("ok", "")]].concat());
    let spread = &answer["sizes"][3]["measured"]["count"];
    assert!(
        spread["least"].as_f64() < spread["median"].as_f64()
            && spread["median"].as_f64() < spread["most"].as_f64()
    );
}

#[test]
fn a_command_that_never_works_stops_early_and_can_be_mended() {
    let scratch = Scratch::new();
    scratch
        .run(r"profile --out runs.csv --vary n=1:50 --capture 'rate=rate: (\d+)' -- echo speed: {n}")
        .expect_error(1, &["every run failed", "no rate", "| speed:"]);
    assert!(rows(&scratch).len() <= 10);
    let line = r"profile --out mended.csv --vary n=1:50 --budget 2 -- cat data";
    scratch.run(line).expect_error(1, &["every run failed"]);
    scratch.write("data", "");
    scratch.run(line).expect_error(0, &["starts afresh"]);
    assert_eq!(column(&parse_rows(&scratch.read("mended.csv")), "status"), ["failed", "failed", "ok", "ok"]);
}

#[test]
fn hooks_run_in_order_with_the_values() {
    let scratch = Scratch::new();
    scratch.write("log", "echo $* $PLIMSOLL_HEAP_MIB >> trace");
    let hooks = "--setup 'sh log setup {mode}' --before 'sh log before' --after 'sh log after' --cleanup 'sh log cleanup'";
    scratch.json(&format!(
        "{ONCE} --budget 1 --vary heap=1Gi,2Gi --given mode=fast {hooks} -- sh log run {{heap_mib}}"
    ));
    let heap = rows(&scratch)[0].number("heap_mib");
    assert_eq!(
        scratch.read("trace"),
        format!("setup fast\nbefore {heap}\nrun {heap} {heap}\nafter {heap}\ncleanup\n")
    );
}

#[test]
fn a_failing_hook_stops_the_experiment_and_clean_up_still_runs() {
    let scratch = Scratch::new();
    let line =
        format!("{ONCE} --vary n=1,2 --before 'cat absent' --cleanup 'touch cleaned' -- touch ran{{n}}");
    scratch.run(&line).expect_error(1, &["--before hook exited with 1", "absent"]);
    assert!(
        scratch.path("cleaned").exists()
            && !scratch.path("ran1").exists()
            && !scratch.path("runs.csv").exists()
    );
}

#[test]
fn a_value_is_never_shell_text_or_a_formula() {
    let scratch = Scratch::new();
    let line = format!(
        "{ONCE} --vary 'text=a; touch made,=$(touch made)' --before 'touch ./{{text}}.hook' -- touch ./{{text}}"
    );
    scratch.json(&line);
    assert!(scratch.path("a; touch made").exists() && scratch.path("=$(touch made).hook").exists());
    assert!(scratch.read("runs.csv").contains("'=$(touch made),"));
    assert_eq!(scratch.json(&line)["resumed"], 2);
    scratch
        .run(&format!("{ONCE} --vary 'text=a; touch made' -- sh -c 'echo {{text}}'"))
        .expect_error(2, &["$PLIMSOLL_TEXT"]);
    assert!(!scratch.path("made").exists());
}

#[test]
fn a_cache_that_is_still_filling_is_warmed_until_the_metric_settles() {
    let scratch = Scratch::new();
    scratch.write("job", "echo . >> count$1; echo 100 2000 4800 5000 | cut -d' ' -f$(wc -l < count$1)");
    let answer = scratch.json(r"profile --out runs.csv --driver none --design grid --repeats 1 --warmup auto --vary memory=1Gi,2Gi --capture 'rate=\d+' -- sh job {memory_mib}");
    assert_eq!(column(&rows(&scratch), "run_role"), ["warmup", "warmup", "warmup", "sample"].repeat(2));
    assert_eq!(answer["sizes"][1]["measured"]["rate"]["least"], 5000.0);
}

#[test]
fn the_budget_counts_warm_up_and_reference_runs() {
    let scratch = Scratch::new();
    let answer = scratch.json(r"profile --out runs.csv --vary n=1:50 --warmup 1 --drift-every 2 --budget 9 --capture 'rate=\d+' -- sh -c 'echo {n} >> count; wc -l < count'");
    assert_eq!(scratch.read("count").lines().count(), 8);
    assert_eq!(rows(&scratch)[7].text("run_role"), "reference");
    assert!(warning_codes(&answer).contains(&"drift"));
}

#[test]
fn a_dry_run_shows_the_order_and_touches_nothing() {
    let scratch = Scratch::new();
    let line = format!("{ONCE} --seed 5 --vary n=1:6 --setup 'touch made' -- touch 'ran {{n}}'");
    let preview = scratch.json(&line.replace(" -- ", " --dry-run -- "));
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0);
    scratch.json(&line);
    let planned: Vec<String> =
        preview["planned"].as_array().unwrap().iter().map(|size| size["n"].to_string()).collect();
    assert_eq!(planned, column(&rows(&scratch), "n"));
    assert_eq!(preview["commands"][1]["command"], format!("touch 'ran {}'", planned[0]));
}

#[test]
fn slips_are_refused_before_any_run() {
    let scratch = Scratch::new();
    for (flags, code, words) in [
        ("-- true", 2, "nothing is varied"),
        ("--vary n=1,2", 2, "COMMAND is empty"),
        ("--vary n -- true", 2, "LOW:HIGH"),
        ("--vary n=1,2 --given n=3 -- true", 2, "two columns"),
        ("--vary memory=1Gi -- echo {memory}", 2, "{memory_mib}"),
        ("--vary n=1,2 --setup 'echo {n}' -- true", 2, "--before"),
        ("--vary n=1,2 --before 'a && b' -- true", 2, "sh -c"),
        ("--vary n=1,2 --target 'rate>=5' -- true", 2, "--capture 'rate=REGEX'"),
        ("--vary n=1,2 --capture 'rate=(' -- true", 2, "unclosed group"),
        ("--vary n=1,2 --timeout 1s --target 'wall_s<=5' -- true", 2, "at least 5s"),
        ("--vary n=1,2 --repeats 2 -- true", 2, "--design grid"),
        ("--vary a=1:999:1 --vary b=1:999:1 --design grid -- true", 2, "larger steps"),
        ("--vary cpu=0.001 -- true", 2, "0.01"),
        ("--vary iops=0,100 -- true", 2, "cannot be below"),
        ("--vary cpu=1 --driver docker -- true", 2, "--image"),
        ("--vary cpu=1 --container web -- true", 2, "--resize-running"),
        ("--vary iops=100 --container web --resize-running -- true", 2, "I/O limits of a running container"),
        ("--vary n=1,2 -- no-such-program {n}", 1, "cannot find the program"),
    ] {
        scratch.run(&format!("profile --out runs.csv {flags}")).expect_error(code, &[words]);
        assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0, "{flags}");
    }
    scratch.run("profile --vary n=1,2 -- true").expect_error(2, &["--out"]);
    assert_eq!(
        warning_codes(&scratch.json("profile --dry-run --vary threads=1,2 -- echo {thread}")),
        ["unknown_placeholder", "unused_input"]
    );
}

#[test]
fn output_that_is_not_text_is_searched_and_shown_as_it_is() {
    let scratch = Scratch::new();
    scratch.write("output", b"caf\xe9\nrate: 42 \xff\n");
    scratch.json(&format!(
        r"{ONCE} --vary code=0,1 --capture 'rate=rate: (\d+)' -- sh -c 'cat output; exit {{code}}'"
    ));
    let rows = rows_by(&scratch, "code");
    assert_eq!(rows[0].number("rate"), 42.0);
    assert_eq!(rows[1].text("run_note"), r"the command exited with 1: caf\xe9 | rate: 42 \xff");
}
