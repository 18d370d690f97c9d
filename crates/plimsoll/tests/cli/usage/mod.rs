//! `usage`. Every input here is synthetic, except where a test says that it needs `../shared`.

mod charges;
mod suggestions;
mod waits;

use serde_json::{Value, json};

use crate::support::{Scratch, warning_codes};

fn with_log(content: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("log", content);
    scratch
}

/// `@3` is three o'clock on the first of March.
fn export() -> Scratch {
    let text =
        "JobID|User|Account|Start|End|State|Timelimit|AllocTRES|TotalCPU|TRESUsageInTot|ConsumedEnergyRaw
1|ada|sea|@0|@2|COMPLETED|08:00:00|billing=20,cpu=8,gres/gpu=2,mem=32G,node=1|04:00:00||7200000
1.batch||sea|@0|@2|COMPLETED||cpu=8,mem=32G,node=1|04:00:00|gres/gpuutil=150,mem=8G|7200000
2|ada|sea|@2|@3|FAILED|08:00:00|billing=4,cpu=4,mem=4G,node=1|01:00:00||0
3|=bo|<b>air|@0|@4|TIMEOUT|04:00:00|billing=2,cpu=2,mem=2G,node=1|08:00:00||0
4|=bo|<b>air|@4|@5|CANCELLED by 1|04:00:00|billing=10,cpu=10,mem=10G,node=2|||0
";
    with_log((0..6).fold(text.to_owned(), |text, hour| {
        text.replace(&format!("@{hour}"), &format!("2024-03-01T0{hour}:00:00"))
    }))
}

#[test]
fn each_hour_is_used_idle_lost_or_unknown() {
    let answer = export().json("usage log --price cpu=1 --price memory_gib=0.25 --price gpu=10");
    let total = &answer["total"];
    assert_eq!(
        total["resources"]["cpu"],
        json!({"held_hours": 38.0, "measured_hours": 16.0, "idle_hours": 12.0, "lost_hours": 12.0, "lost_hours_by_outcome": {"failed": 4.0, "timed_out": 8.0}})
    );
    assert_eq!(
        [&total["resources"]["memory"]["idle_hours"], &total["resources"]["gpu"]["idle_hours"]],
        [48.0, 1.0]
    );
    assert_eq!([&total["jobs"], &total["lost_jobs"], &total["time_limit_used_share"]], [4.0, 2.0, 0.25]);
    let charges = |kind: &str| -> Vec<Value> {
        answer[kind]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| json!([one["name"], one["charge"], one["wasted_charge"]]))
            .collect()
    };
    // Ada holds 20 core-hours, 68 GiB-hours and 4 GPU-hours, and wastes 16, 52 and 1.
    assert_eq!(charges("users"), [json!(["ada", 77.0, 39.0]), json!(["=bo", 22.5, 10.0])]);
    assert_eq!(charges("accounts"), [json!(["sea", 77.0, 39.0]), json!(["<b>air", 22.5, 10.0])]);
    assert_eq!(charges("clusters").iter().map(|one| one[1].as_f64().unwrap()).sum::<f64>(), 99.5);
}

#[test]
fn billing_is_the_default_and_is_wasted_only_as_far_as_everything_was_idle() {
    let answer = export().json("usage log");
    assert_eq!(answer["charges"]["unit"], "billing_hours");
    assert_eq!([&answer["charges"]["total"], &answer["total"]["wasted_charge"]], [62.0, 0.25 * 40.0 + 12.0]);
    assert_eq!(export().json("usage log --price billing=0.5")["charges"]["total"], 31.0);
    assert_eq!(export().json("usage log --price node=1")["charges"]["total"], 9.0);
}

#[test]
fn energy_is_from_the_log_and_else_from_stated_power() {
    let logged = export().json("usage log");
    assert_eq!((&logged["energy"]["kwh"], warning_codes(&logged)), (&json!(2.0), vec!["energy_incomplete"]));
    let stated = export().json("usage log --power cpu=500 --power node=1000 --price kwh=0.5");
    assert_eq!(stated["energy"], json!({"kwh": 20.0, "logged_share": 0.1, "cost": 10.0}));
    assert_eq!(export().json("usage log --from 2024-03-01T01:00:00Z")["energy"]["kwh"], 1.0);
}

#[test]
fn prices_and_power_that_cannot_apply_are_refused() {
    export().run("usage log --price cpu=1 --price billing=1").expect_error(2, &["either"]);
    export().run("usage log --price iops=1").expect_error(2, &["iops", "memory_gib"]);
    export().run("usage log --price memory=1").expect_error(2, &["unit", "memory_gib"]);
    export().run("usage log --price cpu=1e300").expect_error(2, &["too large"]);
    export().run("usage log --power fan=3").expect_error(2, &["cpu, gpu, node"]);
    export().run("usage log --table users").expect_error(2, &["--out"]);
    let bare = with_log("user,start,end,cpus,memory\na,0,3600,1,5\n");
    for flag in ["price memory_gib=1", "price billing=1", "price node=1", "power node=1"] {
        bare.run(&format!("usage log --{flag}")).expect_error(2, &["this log does not give"]);
    }
    assert_eq!(warning_codes(&bare.json("usage log --price kwh=1")), ["use_unknown", "energy_unknown"]);
    with_log("user,submit,start,end,cpus\na,0,,3600,1\n")
        .run("usage log")
        .expect_error(1, &["held anything"]);
}

#[test]
fn tables_and_the_report_keep_names_as_text() {
    let scratch = export();
    let text =
        scratch.run("usage log --price cpu=1 --out charges.csv --report usage.html").expect_code(0).stdout;
    assert!(
        text.starts_with(
            "Of 38.00 charged, at least 24 (63%) went to idle resources and to jobs that were lost."
        ),
        "{text}"
    );
    assert_eq!(
        scratch.read("charges.csv"),
        "month,account,cpu_hours,memory_hours,gpu_hours,charge\n2024-03,<b>air,18.0,18.0,0.0,18.0\n2024-03,sea,20.0,68.0,4.0,20.0\n"
    );
    let page = scratch.read("usage.html");
    assert!(page.contains("Charged and wasted, by account") && !page.contains("<b>air"));
    scratch.run("usage log --table users --out users.csv").expect_code(0);
    assert!(scratch.read("users.csv").contains("\n'=bo,2.0,1.0,18.0,8.0,"));
}

#[test]
fn the_headline_does_not_pass_unknown_waste_off_as_none() {
    let headline = |state: &str| {
        let log = format!("user,start,end,cpus,state\na,3600,7200,3,COMPLETED\na,3600,7200,1,{state}\n");
        with_log(log).run("usage log").expect_code(0).stdout.lines().next().unwrap().to_owned()
    };
    assert_eq!(
        headline("COMPLETED"),
        "Of 4 core-hours charged, the waste is unknown: the log shows no use and no lost jobs."
    );
    assert_eq!(
        headline("FAILED"),
        "Of 4 core-hours charged, 1 (25%) went to jobs that were lost. What the others left idle is unknown."
    );
}
