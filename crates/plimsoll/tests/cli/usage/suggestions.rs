//! Smaller requests for recurring jobs, against jobs that they have not seen.

use super::*;
use crate::support::shared_data;

const HEADER: &str =
    "user,job_name,submit,start,end,state,cpus,memory_gib,time_limit_s,cpu_seconds,memory_used_gib,nodes\n";

/// A run that asks for 8 cores, 64 GiB and a day, and keeps one core busy.
fn run(user: usize, number: usize, state: &str, seconds: f64, gib: f64) -> String {
    let start = 1_700_000_000 + 7200 * number + user;
    format!(
        "u{user},fit_{number},{start},{start},{},{state},8,64,86400,{seconds:.0},{gib},1\n",
        start + seconds as usize
    )
}

fn suggested(rows: impl Iterator<Item = String>, flags: &str) -> Value {
    with_log(HEADER.to_owned() + &rows.collect::<String>()).json(&format!("usage log {flags}"))
}

#[test]
fn a_steady_job_gets_its_use_and_a_margin_and_time_to_run_on_fewer_cores() {
    let steady = |number| run(0, number, "COMPLETED", 3000.0, 10.0);
    let answer = suggested((0..100).map(steady), "");
    let one = &answer["suggestions"][0];
    assert_eq!(
        [&one["user"], &one["job_name"], &one["sbatch"]],
        ["u0", "fit_#", "--cpus-per-task=1 --mem=12G --time=2:00:00"]
    );
    assert!((one["freed_cpu_hours"].as_f64().unwrap() - 7.0 * 100.0 * 3000.0 / 3600.0).abs() < 1e-6);
    assert_eq!([&answer["backtest"]["jobs"], &answer["backtest"]["killed"]], [30, 0]);
    // Too few runs for the risk, one array, and memory that is spread over nodes.
    assert_eq!(suggested((0..38).map(steady), "")["suggestions"], json!([]));
    assert_eq!(suggested((0..100).map(steady), "--risk 1%")["suggestions"], json!([]));
    assert_eq!(
        suggested((0..100).map(|task| run(0, 0, "COMPLETED", 3000.0 + f64::from(task), 10.0)), "")["suggestions"],
        json!([])
    );
    assert_eq!(
        suggested((0..100).map(|number| steady(number).replace(",1\n", ",2\n")), "")["suggestions"][0]["sbatch"],
        "--time=1:00:00"
    );
}

#[test]
fn a_limit_that_kills_today_is_not_cut() {
    let with = |state| {
        let rows = (0..100).map(|number: usize| {
            run(0, number, if number.is_multiple_of(10) { state } else { "COMPLETED" }, 3000.0, 10.0)
        });
        suggested(rows, "")["suggestions"][0]["sbatch"].clone()
    };
    assert_eq!(
        [with("OUT_OF_MEMORY"), with("TIMEOUT")],
        ["--cpus-per-task=1 --mem=64G --time=2:00:00", "--mem=12G"]
    );
}

#[test]
fn the_risk_holds_on_later_jobs_whether_or_not_they_drift() {
    for (seed, drift) in [(1, 0.0), (2, 0.06)] {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let mut needs = vec![Vec::new(); 60];
        for runs in &mut needs {
            let mut level = 0.0;
            for _ in 0..200 {
                level += drift * normal();
                runs.push([600.0, 2.0].map(|usual| usual * (level + 0.3 * normal()).exp().min(30.0)));
            }
        }
        let rows = needs.iter().enumerate().flat_map(|(user, runs)| {
            runs[..160]
                .iter()
                .enumerate()
                .map(move |(number, [seconds, gib])| run(user, number, "COMPLETED", *seconds, *gib))
        });
        let answer = suggested(rows, "");
        let (mut later, mut killed) = (0.0, 0.0);
        for one in answer["suggestions"].as_array().unwrap() {
            let limit = |name: &str| one["suggested"][name].as_f64().unwrap_or(f64::MAX);
            for [seconds, gib] in &needs[one["user"].as_str().unwrap()[1..].parse::<usize>().unwrap()][160..]
            {
                later += 1.0;
                killed += f64::from(*seconds > limit("time_limit") || *gib > limit("memory_gib"));
            }
        }
        assert!(later == 2400.0 && killed > 0.0 && killed / later <= 0.05, "{killed} of {later}");
    }
}

#[test]
fn the_backtest_shows_a_change_that_the_past_did_not() {
    let rows =
        (0..100).map(|number| run(0, number, "COMPLETED", 3000.0, if number < 85 { 10.0 } else { 30.0 }));
    let answer = suggested(rows, "");
    assert_eq!([&answer["backtest"]["jobs"], &answer["backtest"]["killed"]], [30, 15]);
    assert_eq!(warning_codes(&answer), ["risk_exceeded"]);
    assert!(answer["suggestions"][0]["suggested"]["memory_gib"].as_f64().is_none_or(|gib| gib > 30.0));
}

#[test]
#[ignore = "needs ../shared"]
fn the_risk_holds_on_a_real_log() {
    let log = shared_data("logs/swf/RICC-2010-2.swf.gz");
    let backtest = &Scratch::new().json(&format!("usage '{log}'"))["backtest"];
    println!("{backtest}");
    assert!(backtest["jobs"].as_u64() > Some(10_000) && backtest["killed_share"].as_f64().unwrap() <= 0.05);
}
