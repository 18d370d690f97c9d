//! Our totals against Slurm's own.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Cluster, export_command};
use crate::support::Scratch;

/// `sreport` reads sums by the hour, so those of this hour are made early.
const REPORT: &str = r#"
sacct --allusers --duplicates -S now-8weeks -E now --json >jobs.json
start=$(date -d '-2 hours' +%FT%H:00) end=$(date -d '+1 hour' +%FT%H:00)
sacctmgr --immediate rollup "$start" "$end"
sreport --parsable2 --noheader -t seconds -T cpu,mem,gres/gpu,billing cluster AccountUtilizationByUser \
    start="$start" end="$end" format=account,login,tresname,used >sreport.txt
"#;

/// The seconds of each resource for everyone, each account and each user, under `sreport`'s names.
fn seconds(usage: &Value) -> BTreeMap<String, i64> {
    let mut seconds = BTreeMap::new();
    let groups = ["accounts", "users"].into_iter().flat_map(|kind| usage[kind].as_array().unwrap());
    for group in groups.chain([&usage["total"]]) {
        let name = group["name"].as_str().unwrap().replace("total", "root");
        let held =
            |resource: &str| 3600.0 * group["resources"][resource]["held_hours"].as_f64().unwrap_or(0.0);
        let billing = group["charge"].as_f64().unwrap();
        for (kind, amount) in [
            ("cpu", held("cpu")),
            ("mem", 1024.0 * held("memory")),
            ("gres/gpu", held("gpu")),
            ("billing", billing),
        ] {
            seconds.insert(format!("{name} {kind}"), amount.round() as i64);
        }
    }
    seconds
}

#[test]
#[ignore = "needs root and Slurm"]
fn the_tutorials_export_has_the_totals_of_sreport() {
    let scratch = Scratch::new();
    let script = [include_str!("workload.sh"), &export_command(), REPORT].join("\n");
    Cluster { nodes: 2, cores: 4, gpus: 2, settings: &[] }.run(&scratch, &script);
    let reported = scratch.read("sreport.txt");
    let reported = reported.lines().map(|line| {
        let [account, user, kind, used] = line.split('|').collect::<Vec<_>>()[..] else { panic!("{line}") };
        (format!("{} {kind}", if user.is_empty() { account.trim() } else { user }), used.parse().unwrap())
    });
    let reported: BTreeMap<String, i64> = reported.collect();
    assert!(reported.len() == 24 && reported["root gres/gpu"] >= 14, "{reported:?}");

    for export in ["jobs.sacct.gz", "jobs.json"] {
        let usage = scratch.json(&format!("usage {export} --price billing=3600"));
        assert_eq!(seconds(&usage), reported, "{export}");
        let lost = usage["total"]["resources"]["cpu"]["lost_hours_by_outcome"].as_object().unwrap();
        assert_eq!(lost.keys().collect::<Vec<_>>(), ["failed", "requeued"]);

        let demand = scratch.json(&format!("demand {export} --step 1s --basis used --by user"));
        let overview = &demand["overview"];
        let cpu_seconds = 3600.0 * overview["resources"][0]["allocated_hours"].as_f64().unwrap();
        assert_eq!(cpu_seconds.round() as i64, reported["root cpu"]);
        // Slurm leaves a held job out of an export from some time.
        assert_eq!(overview["set_apart"], json!({"cancelled_while_pending": 1, "could_never_run": 1}));
        assert_eq!(overview["skipped"], json!({}));
        assert!(overview["repaired"].to_string().contains("suspended"), "{overview}");
        // Two steps of 100 MiB ran at once.
        let is_theirs = |series: &&Value| series["name"] == "daemon" && series["resource"] == "memory";
        let most =
            demand["series"].as_array().unwrap().iter().find(is_theirs).unwrap()["peak"].as_f64().unwrap();
        assert!((200.0..300.0).contains(&(1024.0 * most)), "{most}");
    }
}
