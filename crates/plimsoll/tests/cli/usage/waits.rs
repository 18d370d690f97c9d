//! What suggestions and switching nodes off do to waits, on a cluster small enough to work out by hand.

use super::*;

/// Every four hours, two jobs come that each take all of one node for an hour, and use one core of its eight.
fn pairs() -> Scratch {
    let pair = |number: i64| {
        let submit = 1_700_000_000 + 14_400 * number;
        [0, 3600]
            .map(|wait| format!("a,{submit},{},{},8,86400,3600,1\n", submit + wait, submit + wait + 3600))
            .concat()
    };
    with_log(
        "user,submit,start,end,cpus,time_limit_s,cpu_seconds,nodes\n".to_owned()
            + &(0..60).map(pair).collect::<String>(),
    )
}

#[test]
fn smaller_requests_end_the_queue_and_switching_off_adds_a_boot() {
    let line = "usage log --simulate --current cpu=8,nodes=1 --power idle_node=200 --price kwh=0.5 --idle-after 1h --boot 10m";
    let answer = pairs().json(line);
    let near = |value: &Value, wanted: f64, by: f64| {
        assert!((value.as_f64().unwrap() - wanted).abs() <= by, "{value} for {wanted}: {answer}")
    };
    near(&answer["waits_with_suggestions"]["before"]["mean"], 1800.0, 0.0);
    near(&answer["waits_with_suggestions"]["after"]["mean"], 0.0, 120.0);
    // Of each four hours, the node boots for ten minutes, works for two hours and idles for one.
    let (off, hours) = (&answer["switching_off"], 59.0 * 50.0 / 60.0);
    near(&off["node_hours_off"], hours, 2.0);
    near(&off["saving"], hours * 0.2 * 0.5, 0.2);
    near(&off["waits"]["after"]["mean"], 2400.0, 120.0);
    assert!(pairs().run(line).stdout.contains("Switching nodes off after 1h idle would save"));
}

#[test]
fn options_of_the_replay_are_refused_without_it() {
    pairs().run("usage log --power idle_node=200").expect_error(2, &["needs --simulate"]);
    pairs().run("usage log --simulate --boot 1m").expect_error(2, &["needs --power idle_node=WATTS"]);
    pairs()
        .run("usage log --simulate --power idle_node=200")
        .expect_error(2, &["--current cpu=4096,nodes=64"]);
}
