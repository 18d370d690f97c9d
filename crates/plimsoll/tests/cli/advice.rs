//! Advice that must keep its risk. The series are synthetic, but for the calibration.

use std::io::{BufRead, BufReader};

use plimsoll_core::plan::MemoryPeak;
use plimsoll_core::units::Step;
use serde_json::Value;

use crate::plan::{START, figures, hourly, office_hours, wave, with_demand};
use crate::size::{synthetic_runs, with_model};
use crate::support::{shared_data, warning_codes};

fn table(header: &str, rows: impl IntoIterator<Item = (usize, String)>) -> String {
    let rows: String =
        rows.into_iter().map(|(second, cells)| format!("{},{cells}\n", START + second)).collect();
    format!("timestamp,{header}\n{rows}")
}

/// The one amount that a plan gives the first series.
fn amount(table: &str, flags: &str) -> f64 {
    figures(&with_demand(table).json(&format!("plan demand.csv --constant {flags}")), "capacity")[0]
}

#[test]
fn a_limit_has_headroom_that_rises_with_the_horizon_and_the_certainty() {
    let values = wave(700.0, 14);
    let table = hourly("memory_mib", 14, |hour| values[hour].to_string());
    let flags = ["--horizon 6h", "--horizon 2d", "--horizon 7d", "--horizon 7d --risk 1%"];
    let limits = flags.map(|flags| amount(&table, flags) / values.iter().copied().fold(0.0, f64::max));
    assert!(limits[0] >= 1.0 && limits.is_sorted_by(|a, b| a < b), "{limits:?}");
    assert!((1.1..1.3).contains(&limits[2]), "{limits:?}");
}

#[test]
fn any_level_in_bytes_is_covered_and_a_flag_corrects_the_kind() {
    let spiky = |name: &str| hourly(name, 10, |hour| if hour == 77 { "90" } else { "40" }.into());
    for name in
        ["VmRSS", "VmHWM", "RES", "old_gen_gib", "Disk used (GB)", "kbcommit", "Working Set", "%memused"]
    {
        assert!(amount(&spiky(name), "") >= 90.0, "{name}");
    }
    for name in ["written_mib_per_s", "egress_gib", "members"] {
        assert!(amount(&spiky(name), "") < 90.0, "{name}");
    }
    assert!(amount(&spiky("value"), "--kind memory") >= 90.0);
    assert!(amount(&spiky("cache_gib"), "--kind cache_gib=level") < 90.0);
    let scratch = with_demand(&spiky("rss_gib"));
    assert_eq!(scratch.json("plan demand.csv")["series"][0]["kind"], "memory");
    assert!(scratch.run("plan demand.csv --emit kubernetes").expect_code(0).stdout.contains("limits"));
    scratch.run("plan demand.csv --kind heap=level").expect_error(2, &["heap"]);
}

#[test]
fn minutes_of_start_up_get_no_absurd_limit_and_free_memory_none() {
    let start_up = table("rss_mib", (1..=15).map(|minute| (60 * minute, (40 * minute).to_string())));
    assert!((1200.0..5000.0).contains(&amount(&start_up, "--horizon 7d")));
    let plan = with_demand(&hourly("kbmemfree,kbmemused", 4, |_| "900,100".into())).json("plan demand.csv");
    assert_eq!(
        (&plan["skipped"][0]["resource"], &plan["series"][0]["resource"]),
        (&"kbmemfree".into(), &"kbmemused".into())
    );
}

#[test]
fn a_peak_is_the_highest_reading() {
    let reading = |index: usize, spike: usize| if index == spike { "800" } else { "100" };
    let mut rng = fastrand::Rng::with_seed(4);
    let uneven = (0..600).map(|index| (300 * index + rng.usize(..200), reading(index, 333).to_owned()));
    let twice = (0..600).map(|index| (600 * (index / 2), reading(index, 333).to_owned()));
    // The last hour is not over.
    let late = (0..605).map(|index| (300 * index, reading(index, 603).to_owned()));
    assert!(amount(&table("memory_mib", uneven), "") >= 800.0);
    assert!(amount(&table("memory_mib", twice), "") >= 800.0);
    assert!(amount(&table("memory_mib", late), "--step 1h") >= 800.0);

    // The two peaks are in one hour, but not at one time.
    let pods = (0..600).flat_map(|index| {
        [("a", 301), ("b", 305)].map(|(pod, spike)| (300 * index, format!("{pod},{}", reading(index, spike))))
    });
    let summed = with_demand(&table("pod,memory_mib", pods)).json("demand demand.csv --step 1h --sum");
    assert_eq!(summed["series"][0]["peak"], 900.0);
}

#[test]
fn a_leak_is_followed_and_dated() {
    for (flat_hours, leaking_hours) in [(0, 8), (0, 48), (200, 12)] {
        let mut rng = fastrand::Rng::with_seed(5);
        let used = |hours: f64| 300.0 + 15.0 * (hours - flat_hours as f64).max(0.0);
        let hours = flat_hours + leaking_hours;
        let rows =
            (0..6 * hours).map(|step| (600 * step, (used(step as f64 / 6.0) + 8.0 * rng.f64()).to_string()));
        let limit = used(hours as f64 + 10.0);
        let plan = with_demand(&table("heap_mib", rows))
            .json(&format!("plan demand.csv --constant --current {limit}"));
        let (found, needed) = (figures(&plan, "capacity")[0], used(hours as f64 + 24.0));
        assert!((needed..1.6 * needed).contains(&found), "{found} for {needed}");
        let hours_left = |time: &Value| (time.as_f64().unwrap() - START as f64) / 3600.0 - hours as f64;
        let series = &plan["series"][0];
        assert!(
            (8.0..12.0).contains(&hours_left(&series["growth"]["reaches_capacity"])),
            "{}",
            series["growth"]
        );
        assert!(hours_left(&series["runs_out"]) < 10.0);
    }
}

#[test]
fn a_constant_cpu_request_goes_by_how_often_each_level_is_reached() {
    // A burst takes one hour in fifty, which the risk allows to fall short.
    let mut rng = fastrand::Rng::with_seed(6);
    let bursty =
        hourly("cpu", 14, |hour| (if hour % 50 == 7 { 8.0 } else { 1.0 + 0.2 * rng.f64() }).to_string());
    assert!((1.15..1.3).contains(&amount(&bursty, "--horizon 7d")));
    // One step in seven is at exactly this level, and the next is far below it.
    let level = |hour: usize| {
        if hour % 50 == 7 {
            "8"
        } else if hour.is_multiple_of(7) {
            "1.3"
        } else {
            "0.1"
        }
    };
    assert_eq!(amount(&hourly("cpu", 14, |hour| level(hour).into()), "--horizon 7d"), 1.3);
    let growing = hourly("cpu", 14, |hour| (1.0 + hour as f64 / 100.0 + 0.05 * rng.f64()).to_string());
    assert!(amount(&growing, "--horizon 7d") > 5.5);
    let tripled =
        hourly("cpu", 14, |hour| (if hour >= 332 { 3.0 } else { 1.0 } + 0.05 * rng.f64()).to_string());
    assert!(amount(&tripled, "--horizon 7d") >= 3.0);
    // It tripled in the night, and tomorrow's peak is three times today's.
    let values = wave(5.0, 14);
    let at_night = hourly("cpu", 14, |hour| (values[hour] * if hour >= 330 { 3.0 } else { 1.0 }).to_string());
    assert!(amount(&at_night, "") >= 22.0);
}

#[test]
fn a_counter_is_read_as_its_increases() {
    let counter = |name: &str, reset: usize| {
        let mut count = 90_000;
        hourly(name, 6, |hour| {
            count = if hour == reset { 0 } else { count } + 700 + hour % 24;
            count.to_string()
        })
    };
    let increases: Vec<f64> = (1..144).map(|hour| (700 + hour % 24) as f64).collect();
    for (name, reset) in [("jobs_total", 999), ("ifHCInOctets", 60), ("queries", 60), ("rx_bytes", 999)] {
        let answer = with_demand(&counter(name, reset)).json("demand demand.csv");
        assert_eq!(figures(&answer, "value"), increases, "{name}");
        assert!(warning_codes(&answer).contains(&"counter"));
    }
    for name in ["cpu", "Total", "Requests (Sum)"] {
        let ramp = with_demand(&hourly(name, 2, |hour| (500 + hour).to_string())).json("demand demand.csv");
        assert_eq!(ramp["series"][0]["kind"], "level", "{name}");
    }
    for (name, reset) in [("value", 60), ("xact_commit", 999), ("users_total", 999)] {
        let mut rng = fastrand::Rng::with_seed(8);
        let mut count = 50_000;
        let unclear = with_demand(&hourly(name, 6, |hour| {
            count = if hour == reset { 0 } else { count } + rng.usize(300..900);
            count.to_string()
        }));
        unclear.run("plan demand.csv").expect_error(1, &[&format!("--kind {name}=counter")]);
        assert!(figures(&unclear.json("plan demand.csv --kind counter"), "capacity")[0] < 1200.0);
    }
    assert!(amount(&counter("wal_files", 100), "") > 30_000.0);
    let scratch = with_demand(&counter("subscribers", 999));
    assert_eq!(figures(&scratch.json("demand demand.csv"), "value")[0], 90_700.0);
    let daily = scratch.json("demand demand.csv --kind counter --step 1d");
    assert!((figures(&daily, "value")[1] - increases[24..48].iter().sum::<f64>()).abs() < 1e-6);
}

#[test]
fn a_count_in_progress_is_no_fall() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut days = |first: i64, last: f64| {
        let count = |day| if day == 59 { last } else { 5000.0 + 200.0 * rng.f64() };
        let rows: String = (0..60)
            .map(count)
            .zip(0..)
            .map(|(count, day)| format!("{},{count}\n", first + 86_400 * day))
            .collect();
        with_demand(&format!("date,orders\n{rows}")).json("forecast demand.csv --horizon 3d")
    };
    let exported_at_noon = days(START as i64, 2400.0);
    assert!(figures(&exported_at_noon, "value").iter().all(|value| *value > 4900.0));
    assert!(warning_codes(&exported_at_noon).contains(&"unfinished_step"));
    assert!(!warning_codes(&days(START as i64, 5000.0)).contains(&"unfinished_step"));

    // The last day began 22 hours ago, so it is the first to be forecast.
    let today = jiff::Timestamp::now().as_second() - 22 * 3600;
    assert_eq!(figures(&days(today - 59 * 86_400, 4800.0), "time")[0], today as f64);
}

#[test]
fn demand_is_converted_to_the_models_rate() {
    let scratch = with_model(&synthetic_runs());
    let counts = |header: &str, seconds: f64, flags: &str| {
        scratch.write("demand.csv", office_hours(header, 2200.0 * seconds, 8200.0 * seconds));
        let line = format!("plan demand.csv --model model.json --vary cpu=1.5 --vary memory=1Gi {flags}");
        figures(&scratch.json(&line), "count").into_iter().fold(0.0, f64::max)
    };
    let wanted = counts("requests_per_s", 1.0, "");
    for (header, seconds) in [("requests_per_min", 60.0), ("Req/hour", 3600.0), ("rpm", 60.0)] {
        assert_eq!(counts(header, seconds, ""), wanted, "{header}");
    }
    assert_eq!(counts("requests", 3600.0, "--kind count"), wanted);
    assert_eq!(counts("requests", 3600.0, "--demand-unit per-step --step 2h"), wanted);
}

#[test]
fn a_rule_that_is_killed_does_not_win_the_replay() {
    let nightly = hourly("memory_gib", 14, |hour| if hour % 24 == 2 { "13" } else { "10" }.into());
    let plan = with_demand(&nightly).json("plan demand.csv --replay");
    let replay = &plan["pools"][0]["replay"];
    let policies = replay["policies"].as_array().unwrap();
    let kills = |name: &Value| &policies.iter().find(|policy| policy["policy"] == *name).unwrap()["kills"];
    assert_eq!((kills(&"reactive".into()), kills(&replay["best"])), (&7.into(), &0.into()));
}

/// The source of the calibration in docs/plan.md.
#[test]
#[ignore = "needs ../shared"]
fn memory_limits_keep_their_risk_on_real_machines() {
    const DAY: usize = 288;
    let mut machines: Vec<Vec<Option<f64>>> = Vec::new();
    for file in std::fs::read_dir(shared_data("fleets")).unwrap() {
        let lines =
            BufReader::new(flate2::read::GzDecoder::new(std::fs::File::open(file.unwrap().path()).unwrap()));
        for line in lines.lines() {
            let machine: Value = serde_json::from_str(&line.unwrap()).unwrap();
            machines.push(machine["memory_mib"].as_array().unwrap().iter().map(Value::as_f64).collect());
        }
    }
    let highest = |values: &[Option<f64>]| values.iter().flatten().copied().fold(0.0, f64::max);
    for (history, horizon) in [(14, 7), (7, 7), (3, 7), (1, 7), (14, 1), (1, 1)] {
        let tolerances = if history == 14 { [1.0, 1.1, 1.0] } else { [2.8, 1.4, 1.0] };
        let (history, horizon) = (history * DAY, horizon * DAY);
        let trials: Vec<(MemoryPeak, f64, f64)> = (machines.iter())
            .flat_map(|used| {
                (14 * DAY..=used.len() - horizon).step_by(horizon).map(move |now| used.split_at(now))
            })
            .filter_map(|(past, future)| {
                let past = &past[past.len() - history..];
                Some((
                    MemoryPeak::fit(past, Step::try_from(300).unwrap())?,
                    highest(past),
                    highest(&future[..horizon]),
                ))
            })
            .filter(|trial| trial.1 > 0.0)
            .collect();
        for (risk, tolerance) in [0.01, 0.05, 0.2].into_iter().zip(tolerances) {
            let passed = trials.iter().filter(|(peak, _, later)| *later > peak.limit(horizon, risk)).count();
            let share = passed as f64 / trials.len() as f64;
            let margins: Vec<f64> =
                trials.iter().map(|(peak, seen, _)| peak.limit(horizon, risk) / seen).collect();
            let (days, ahead, margin) = (history / DAY, horizon / DAY, crate::plan::median(&margins));
            println!(
                "{days}d of history, {ahead}d ahead, risk {risk}: {share:.3} of {}, at {margin:.2}",
                trials.len()
            );
            assert!(share <= tolerance * risk, "{share}");
        }
    }
}
