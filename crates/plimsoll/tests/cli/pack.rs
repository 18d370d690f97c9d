//! `pack` on tables. The fleets are synthetic.

mod rules;
mod scheduler;

use std::fmt::Write;

use serde_json::{Value, json};

use crate::plan::{START, with_demand};
use crate::support::{Scratch, in_repository, warning_codes};

/// Hourly rows for workloads called `vm0`, `vm1` and so on.
fn fleet(header: &str, count: usize, days: usize, mut row: impl FnMut(usize, usize) -> String) -> Scratch {
    let mut table = format!("timestamp,name,{header}\n");
    for (vm, hour) in (0..count).flat_map(|vm| (0..24 * days).map(move |hour| (vm, hour))) {
        writeln!(table, "{},vm{vm},{}", START + 3600 * hour, row(vm, hour)).unwrap();
    }
    with_demand(&table)
}

/// Machines that steadily use 1.9 cores and 1000 MiB, and are given 4 cores and 4096 MiB.
fn steady(count: usize) -> Scratch {
    fleet("cpu,memory_mib,cpu_request,memory_request_mib", count, 4, |_, _| "1.9,1000,4,4096".into())
}

fn placement(answer: &Value) -> Vec<Vec<&str>> {
    fn names(node: &Value) -> Vec<&str> {
        node["workloads"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
    }
    answer["nodes"].as_array().unwrap().iter().map(names).collect()
}

#[test]
fn the_answer_has_the_nodes_the_money_and_the_energy() {
    let line = "pack demand.csv --node cpu=8,memory=32Gi --price nodes=0.5 --idle-watts 100 --full-watts 300";
    let scratch = steady(8);
    let answer = scratch.json(line);
    assert_eq!((&answer["advised"]["nodes"], &answer["current_requests"]["nodes"]), (&json!(2), &json!(4)));
    assert_eq!((&answer["lower_bound"], &answer["binding"]), (&json!(2), &json!("cpu")));
    assert_eq!(answer["monthly_saving"], 730.0);
    // The work is the same, so two nodes' idle power is saved.
    assert!((answer["monthly_kwh_saving"].as_f64().unwrap() - 146.0).abs() < 1e-6);
    assert!((answer["advised"]["monthly_kwh"].as_f64().unwrap() - 2.0 * 290.0 * 0.73).abs() < 1e-3);
    assert!(answer["stranded"]["cpu"] == 0.0 && answer["stranded"]["memory_mib"].as_f64() > Some(45_000.0));
    assert_eq!(scratch.json(&format!("{line} --reserved cpu=1"))["advised"]["nodes"], 3);
    assert_eq!(scratch.json("pack demand.csv --node cpu=8,memory=32Gi,pods=2")["binding"], "pods");

    scratch.run(&format!("{line} --out placed.csv")).expect_code(0);
    assert_eq!(scratch.read("placed.csv").lines().count(), 9);
}

#[test]
fn workloads_with_different_busy_hours_share_a_node() {
    let shifts =
        |vm: usize, hour: usize| format!("{},1000,8", if hour % 24 / 12 == vm / 3 { 6.0 } else { 0.5 });
    let scratch = fleet("cpu,memory_mib,cpu_request", 6, 14, shifts);
    assert_eq!(scratch.json("pack demand.csv --node cpu=8,memory=32Gi")["advised"]["nodes"], 6);
    let answer = scratch.json("pack demand.csv --node cpu=8,memory=32Gi --overcommit");
    let is_pair = |node: &Vec<&str>| node.len() == 2 && node[0] < "vm3" && node[1] >= "vm3";
    assert!(placement(&answer).iter().all(is_pair), "{answer}");
    assert_eq!(answer["overcommit"]["cpu"], 2.0);
    assert_eq!((&answer["replay"]["nodes"], &answer["replay"]["overloaded"]), (&json!(3), &json!([])));
}

#[test]
fn the_replay_packs_without_the_last_week_and_shows_its_overloads() {
    let scratch =
        fleet("cpu,memory_mib", 8, 14, |_, hour| if hour == 300 { "1,9000" } else { "1,3000" }.into());
    let answer = scratch.json("pack demand.csv --node cpu=8,memory=16Gi --overcommit");
    let replay = &answer["replay"];
    assert!(replay["nodes"].as_u64() < answer["advised"]["nodes"].as_u64(), "{answer}");
    assert!(
        replay["out_of_memory"] == replay["nodes"]
            && replay["overloaded"][0]["memory_peak"].as_f64() > Some(1.0)
    );
    assert!(warning_codes(&answer).contains(&"failed_replay"));
    assert!(
        warning_codes(&steady(1).json("pack demand.csv --node cpu=8,memory=16Gi")).contains(&"no_replay")
    );
}

#[test]
fn overcommitting_leaves_room_for_a_leak_and_for_what_is_new() {
    let nodes = |scratch: Scratch| {
        placement(&scratch.json("pack demand.csv --node cpu=8,memory=8Gi --overcommit")).len()
    };
    assert_eq!(nodes(fleet("cpu,memory_mib", 2, 7, |_, _| "1,3000".into())), 1);
    assert_eq!(nodes(fleet("cpu,memory_mib", 2, 7, |_, hour| format!("1,{}", 1320 + 10 * hour))), 2);
    // A day says too little, so today's requests hold.
    assert_eq!(nodes(fleet("cpu,memory_mib,cpu_request", 2, 1, |_, _| "1,100,5".into())), 2);
}

#[test]
fn overcommitted_nodes_keep_their_risks_in_the_week_that_follows() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (count, week) = (120, 7 * 24);
    let mut history = || {
        let (size, phase) = (0.3 + rng.f64(), rng.f64());
        let mut level = 1.0;
        let at = |hour: usize| {
            level *= 1.0 + 0.01 * (rng.f64() - 0.5);
            let wave = 1.0 + 0.5 * (std::f64::consts::TAU * (hour as f64 / 24.0 + phase)).sin();
            [size * level * wave * -rng.f64().ln(), 1000.0 * size * level * (1.0 - 0.2 * rng.f64().ln())]
        };
        (0..3 * week).map(at).collect::<Vec<_>>()
    };
    let used: Vec<Vec<[f64; 2]>> = (0..count).map(|_| history()).collect();
    let scratch =
        fleet("cpu,memory_mib", count, 14, |vm, hour| format!("{},{}", used[vm][hour][0], used[vm][hour][1]));
    for (part, room, shape) in [(0, 8.0, "cpu=8,memory=1024Gi"), (1, 8192.0, "cpu=1024,memory=8Gi")] {
        let answer = scratch.json(&format!("pack demand.csv --node {shape} --overcommit --memory-risk 5%"));
        let short_hours = |node: &Vec<&str>| {
            let total = |hour: usize| {
                node.iter().map(|name| used[name[2..].parse::<usize>().unwrap()][hour][part]).sum::<f64>()
            };
            (2 * week..3 * week).filter(|&hour| total(hour) > room).count()
        };
        let short: Vec<usize> = placement(&answer).iter().map(short_hours).collect();
        let failed = short.iter().filter(|&&hours| hours > [week / 20, 0][part]).count();
        assert!(
            10 * failed <= short.len() && 20 * short.iter().sum::<usize>() <= week * short.len(),
            "{short:?}"
        );
        // Safety alone would be easy: they also take fewer nodes than each one's request or limit would.
        let advice = scratch.json("rightsize demand.csv --memory-risk 5%");
        let sizes = advice["workloads"].as_array().unwrap().iter();
        let total: f64 =
            sizes.map(|one| one[["cpu_request", "memory_limit_mib"][part]].as_f64().unwrap()).sum();
        assert!((short.len() as f64) < total / room, "{} {}", short.len(), total / room);
    }
}

#[test]
fn there_is_room_for_losing_a_node_or_a_zone() {
    let counts = |vms: usize, flags: &str| {
        let answer = steady(vms).json(&format!("pack demand.csv --node cpu=8,memory=32Gi {flags}"));
        ["nodes", "spare"].map(|field| answer["advised"][field].as_u64().unwrap())
    };
    assert_eq!(counts(8, "--spare node"), [3, 1]);
    assert_eq!(counts(24, "--spare zone --zones 3"), [9, 3]);
    assert_eq!(counts(8, "--spare zone --zones 2"), [4, 2]);
}

#[test]
fn the_hosts_with_the_fewest_machines_are_emptied() {
    let host = |vm: usize| ["a", "a", "a", "b", "b", "b", "c", "d"][vm];
    let scratch = fleet("host,cpu,memory_mib", 8, 4, |vm, _| format!("{},1.9,1000", host(vm)));
    for flag in ["", "--overcommit"] {
        let answer =
            scratch.json(&format!("pack demand.csv --node cpu=8,memory=32Gi --price nodes=1 {flag}"));
        assert_eq!((&answer["emptied"], answer["moves"].as_array().unwrap().len()), (&json!(["c", "d"]), 2));
        assert_eq!((&answer["current"]["nodes"], &answer["monthly_saving"]), (&json!(4), &json!(1460.0)));
    }
}

#[test]
fn a_price_list_gives_the_cheapest_mix_of_types() {
    let scratch = steady(9);
    scratch.write(
        "prices.csv",
        "name,vcpus,memory_gib,price\ntiny,2,4,0.12\nmid,8,16,0.3\nroomy,8,64,0.5\nhuge,64,128,2.4\n",
    );
    let answer = scratch.json("pack demand.csv --catalog prices.csv");
    let pools = answer["pools"].as_array().unwrap().iter();
    let types: Vec<String> =
        pools.map(|pool| format!("{} {}", pool["advised"], pool["machine_type"])).collect();
    assert_eq!(types, ["2 \"mid\"", "1 \"tiny\""]);
    assert_eq!(answer["advised"]["monthly_cost"], 525.6);
}

#[test]
fn arm_types_are_used_only_where_no_others_are_allowed() {
    let scratch = steady(4);
    scratch.write("prices.csv", "name,vcpus,memory_gib,price\nm7i.2xlarge,8,32,0.4\nm7g.2xlarge,8,32,0.3\n");
    let answer = scratch.json("pack demand.csv --catalog prices.csv");
    assert_eq!(answer["nodes"][0]["machine_type"], "m7i.2xlarge");
    assert!(warning_codes(&answer).contains(&"mixed_architectures"));
    let answer = scratch.json("pack demand.csv --catalog prices.csv --machine m7g");
    assert_eq!(answer["nodes"][0]["machine_type"], "m7g.2xlarge");
    assert!(!warning_codes(&answer).contains(&"mixed_architectures"));
}

#[test]
fn a_machine_whose_rows_ended_long_ago_is_placed_and_named() {
    let scratch = fleet("cpu,memory_mib", 2, 14, |_, _| "1,1000".into());
    let table = scratch.read("demand.csv");
    scratch.write("demand.csv", table.lines().take(1 + 24 * 18).collect::<Vec<_>>().join("\n"));
    let answer = scratch.json("pack demand.csv --node cpu=8,memory=32Gi");
    let stopped = answer["warnings"].as_array().unwrap().iter().find(|warning| warning["code"] == "stopped");
    assert!(stopped.unwrap()["message"].as_str().unwrap().ends_with(": vm1"));
    assert_eq!(placement(&answer), [["vm0", "vm1"]]);
}

#[test]
fn a_workload_that_fits_no_node_is_named() {
    let scratch = fleet("cpu,memory_mib", 3, 4, |vm, _| format!("{},1000", [1, 12, 1][vm]));
    for flag in ["", "--overcommit"] {
        let line = format!("pack demand.csv --node cpu=8,memory=32Gi {flag}");
        let answer = scratch.run(&format!("{line} --json")).expect_code(3).json();
        assert_eq!(
            (placement(&answer), &answer["unplaced"][0]["name"]),
            (vec![vec!["vm0", "vm2"]], &json!("vm1"))
        );
        assert!(scratch.run(&line).expect_code(3).stdout.contains("it needs 12 cores"));
    }
    scratch.run("pack demand.csv --node cpu=0.1,memory=1Gi --overcommit --spare node").expect_code(3);
}

#[test]
fn options_that_make_no_sense_are_refused() {
    let scratch = steady(1);
    for (flags, words) in [
        ("", "--node"),
        ("--node cpu=8", "both CPU and memory"),
        ("--node cpu=8,memory=8Gi --reserved cpu=8", "reserved"),
        ("--node cpu=8,memory=8Gi,disk=3", "disk=3"),
        ("--node cpu=8,memory=8Gi --catalog prices.csv", "--catalog"),
        ("--node cpu=8,memory=8Gi --spare zone", "--zones 3"),
        ("--node cpu=8,memory=8Gi --zones 0", "--zones"),
        ("--node cpu=8,memory=8Gi --idle-watts 90", "--full-watts"),
        ("--node cpu=8,memory=8Gi --idle-watts 90 --full-watts 80", "idle power"),
    ] {
        scratch.run(&format!("pack demand.csv {flags}")).expect_error(2, &[words]);
    }
    let crowd = fleet("cpu,memory_mib,replicas", 1, 1, |_, _| "1,100,1e12".into());
    crowd.run("pack demand.csv --node cpu=8,memory=8Gi").expect_error(1, &["replicas"]);
}

#[test]
fn the_example_gives_one_answer_at_any_number_of_threads_and_a_report() {
    let scratch = Scratch::new();
    let line = format!(
        "pack {} --node cpu=4,memory=16Gi --overcommit",
        in_repository("examples/synthetic-fleet.csv")
    );
    assert_eq!(scratch.json(&format!("{line} --threads 1")), scratch.json(&format!("{line} --threads 3")));
    if cfg!(feature = "report") {
        scratch.run(&format!("{line} --report page.html")).expect_code(0);
        assert!(scratch.read("page.html").contains(r#""name":"node-1""#));
    }
}
