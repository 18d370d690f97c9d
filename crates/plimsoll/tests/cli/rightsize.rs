//! `rightsize` on tables. The fleets are synthetic.

mod pods;

use serde_json::{Value, json};

use crate::plan::{START, figures, hourly, wave, with_demand};
use crate::support::{Scratch, in_repository, warning_codes};

const GIVEN: &str = "cpu,memory_mib,cpu_request,cpu_limit,memory_request_mib,memory_limit_mib,oom_kills";

/// The advice for the only workload of a table under [`GIVEN`].
fn advice(days: usize, row: impl FnMut(usize) -> String) -> Value {
    with_demand(&hourly(GIVEN, days, row)).json("rightsize demand.csv")["workloads"][0].clone()
}

fn amounts(advice: &Value) -> [f64; 3] {
    ["cpu_request", "memory_request_mib", "memory_limit_mib"].map(|field| advice[field].as_f64().unwrap())
}

fn rules(advice: &Value) -> Vec<&str> {
    advice["reasons"].as_array().unwrap().iter().map(|reason| reason["rule"].as_str().unwrap()).collect()
}

#[test]
fn the_amounts_are_those_of_a_constant_plan_in_any_unit() {
    let values = wave(1.0, 14);
    let scratch = with_demand(&hourly("cpu,memory_mib", 14, |hour| {
        format!("{0},{1}", values[hour], 512.0 * values[hour])
    }));
    let planned = |flags: &str| {
        figures(&scratch.json(&format!("plan demand.csv --constant --horizon 7d {flags}")), "capacity")[0]
    };
    let found = amounts(&scratch.json("rightsize demand.csv")["workloads"][0]);
    assert_eq!(found[0], (1000.0 * planned("--resource cpu")).ceil() / 1000.0);
    assert_eq!(found[2], planned("--resource memory_mib --risk 2%").ceil());
    assert!((512.0 * 1.6..found[2]).contains(&found[1]), "{found:?}");
    let other = hourly("cpu_millicores,rss_gib", 14, |hour| {
        format!("{},{}", 1000.0 * values[hour], values[hour] / 2.0)
    });
    assert_eq!(amounts(&with_demand(&other).json("rightsize demand.csv")["workloads"][0]), found);
}

#[test]
fn a_reading_a_day_lowers_nothing_unless_it_is_the_days_peak() {
    let daily = |header: &str| {
        let rows: String =
            (0..30).map(|day| format!("{},0.5,300,4,8000,8000\n", START + 86_400 * day)).collect();
        let table = format!("timestamp,{header},cpu_request,memory_request_mib,memory_limit_mib\n{rows}");
        with_demand(&table).json("rightsize demand.csv")
    };
    let sampled = daily("cpu,memory_mib");
    assert_eq!(amounts(&sampled["workloads"][0]), [4.0, 8000.0, 8000.0]);
    assert!(warning_codes(&sampled).contains(&"sparse_readings"));
    let rows: String =
        (0..30).map(|day| format!("{},{}\n", START + 86_400 * day, 1 + u8::from(day == 3))).collect();
    let unset = with_demand(&format!("timestamp,cpu\n{rows}")).json("rightsize demand.csv");
    assert_eq!(unset["workloads"][0]["cpu_request"], 2.0);
    let [cpu, _, limit] = amounts(&daily("cpu_max_cores,memory_max_mib")["workloads"][0]);
    assert!(cpu == 0.5 && limit < 1000.0, "{cpu} {limit}");
    let hours = with_demand(&hourly(GIVEN, 30, |hour| format!("0.5,{},4,8,8000,8000,0", 300 + hour % 24)));
    assert!(amounts(&hours.json("rightsize demand.csv --step 1d")["workloads"][0])[2] < 1000.0);
}

#[test]
fn millicores_or_a_percentage_under_cpu_are_not_taken_for_cores() {
    for (header, row) in [("cpu,memory_mib", "250,512"), ("cpu,memory_gib,vcpus", "35,16,4")] {
        let scratch = with_demand(&hourly(header, 5, |_| row.into()));
        scratch.run("rightsize demand.csv").expect_error(1, &["too high to be in cores", "cpu_millicores"]);
    }
    for (header, row, cores) in [
        ("cpu_cores,memory_mib", "250,512", 250.0),
        ("cpu,memory_gib", "250,512", 250.0),
        ("cpu,memory_mib", "250m,512", 0.25),
    ] {
        let answer = with_demand(&hourly(header, 5, |_| row.into())).json("rightsize demand.csv");
        assert_eq!(answer["workloads"][0]["cpu_request"], cores);
    }
}

#[test]
fn a_deployments_pods_get_one_advice_from_the_busiest_and_outlive_a_rollout() {
    let pods = [
        ("api-7d9f8b6c5-x2k4p", 0..121, "0.3,900,1"),
        ("api-7d9f8b6c5-q8z7w", 0..121, "0.5,400,1"),
        ("api-5c6b7d8f9d-bbbbb", 120..144, "0.3,400,2"),
        ("api-5c6b7d8f9d-ccccc", 120..144, "0.5,400,2"),
        ("db-primary-0", 0..144, "0.1,100,1"),
    ];
    let rows = pods.into_iter().flat_map(|(pod, hours, row)| {
        hours.map(move |hour| format!("{},shop,{pod},{row}\n", START + 3600 * hour))
    });
    let scratch = with_demand(&format!(
        "timestamp,namespace,pod,cpu,memory_mib,cpu_request\n{}",
        rows.collect::<String>()
    ));
    let answer = scratch.json("rightsize demand.csv");
    let [api, db] = &answer["workloads"].as_array().unwrap()[..] else { panic!("{answer:#}") };
    assert_eq!((&api["name"], &db["name"]), (&json!("shop/api"), &json!("shop/db-primary")));
    assert_eq!((amounts(api)[0], &api["current"]["cpu_request"]), (0.5, &json!(2.0)));
    assert!(amounts(api)[2] > 900.0 && (api["replicas"].as_f64().unwrap() - 2.0).abs() < 0.02, "{api:#}");
    let packed = scratch.json("pack demand.csv --node cpu=8,memory=32Gi");
    assert_eq!(packed["nodes"][0]["workloads"], json!(["shop/api", "shop/api", "shop/db-primary"]));
}

#[test]
fn pods_of_every_kind_of_controller_are_joined_but_machines_with_such_names_are_not() {
    let names =
        ["db-0", "db-1", "logs-rmmsv", "logs-z4stp", "backup-28312345-x2k4p", "backup-28313785-q8z7w"];
    let found = |heading: &str| {
        let rows = (0..96).flat_map(|hour| {
            (1..)
                .zip(names)
                .map(move |(size, name)| format!("{},team-1,{name},{}\n", START + 3600 * hour, 1000 * size))
        });
        let table = format!("timestamp,namespace,{heading},memory_mib\n{}", rows.collect::<String>());
        with_demand(&table).json("rightsize demand.csv")["workloads"].as_array().unwrap().clone()
    };
    let pods = found("pod");
    assert_eq!(
        Vec::from_iter(pods.iter().map(|one| &one["name"])),
        ["team-1/backup", "team-1/db", "team-1/logs"]
    );
    assert!(pods[1]["memory_limit_mib"].as_f64() > Some(2000.0) && pods[1]["replicas"] == 2.0, "{pods:?}");
    assert_eq!(found("vm").len(), 6);
}

#[test]
fn a_running_total_of_kills_dates_each_to_its_rise() {
    // It was killed at 400 MiB, and has had 800 since.
    let row =
        |hour| format!("0.2,300,1,2,400,{},{}", if hour <= 50 { 400 } else { 800 }, 2 + u8::from(hour >= 50));
    let table = hourly(&GIVEN.replace("oom_kills", "oom_kills_total"), 10, row);
    let advice = &with_demand(&table).json("rightsize demand.csv")["workloads"][0];
    assert_eq!((amounts(advice)[2], &advice["dangers"]), (500.0, &json!([])));
}

#[test]
fn evidence_comes_before_savings() {
    let killed = advice(10, |hour| format!("0.2,300,1,2,500,800,{}", u8::from(hour == 200)));
    assert_eq!((amounts(&killed), &killed["verdict"]), ([0.2, 1000.0, 1000.0], &json!("danger")));

    let throttled =
        advice(10, |hour| format!("{},300,2,2,500,800,0", if hour % 10 == 0 { 1.85 } else { 0.3 }));
    assert_eq!(
        (amounts(&throttled)[0], rules(&throttled)[0], &throttled["verdict"]),
        (2.0, "throttled", &json!("danger"))
    );

    let young = advice(1, |_| "0.01,30,1,2,500,800,0".into());
    assert_eq!((amounts(&young), &young["verdict"]), ([1.0, 500.0, 800.0], &json!("fine")));

    let idle = advice(10, |_| "0.001,3,1,2,500,800,0".into());
    assert_eq!((amounts(&idle), &idle["verdict"]), ([0.01, 16.0, 16.0], &json!("far_too_large")));

    let leaking = advice(10, |hour| format!("0.2,{},1,2,500,800,0", 300 + 2 * hour));
    assert!(amounts(&leaking)[1] > 300.0 + 2.0 * 24.0 * 17.0 && leaking["verdict"] == "danger", "{leaking}");

    let guaranteed = amounts(&advice(10, |_| "0.2,300,1,1,800,800,0".into()));
    assert!(guaranteed[1] == guaranteed[2] && guaranteed[2] < 500.0, "{guaranteed:?}");
}

#[test]
fn costs_count_replicas_and_running_time() {
    let row =
        |hour: usize, name: &str, replicas: u8| format!("{},{name},1,3,{replicas}\n", START + 3600 * hour);
    let rows: String = (0..24 * 16)
        .map(|hour| {
            row(hour, "shop,web", 4) + &if hour % 4 == 0 { String::new() } else { row(hour, "data,job", 1) }
        })
        .collect();
    let scratch = with_demand(&format!("timestamp,namespace,name,cpu,cpu_request,replicas\n{rows}"));
    let answer = scratch.json("rightsize demand.csv --price cpu=0.1 --price memory_gib=0.01");
    let near = |value: &Value, wanted: f64| (value.as_f64().unwrap() / wanted - 1.0).abs() < 0.01;
    assert!(
        near(&answer["total"]["monthly_cost"], 73.0 * 4.75) && near(&answer["total"]["cpu_saving"], 9.5),
        "{answer}"
    );
    assert!(
        answer["groups"][0]["name"] == "data" && near(&answer["groups"][0]["monthly_saving"], 146.0 * 0.75)
    );
    scratch.run("rightsize demand.csv --price cpu=0.1").expect_error(2, &["no price for memory"]);
}

#[test]
fn the_backtest_sees_only_the_past() {
    let table = hourly(GIVEN, 11, |hour| {
        format!("{},4,8,4000,4000,0", if hour < 24 * 10 { "1,100" } else { "2,900" })
    });
    let answer = with_demand(&table).json("rightsize demand.csv");
    let rows = answer["backtest"].as_array().unwrap().iter();
    let found: Vec<Value> =
        rows.map(|row| json!([row["policy"], row["kills"], row["cpu_shortfall"]])).collect();
    let day = 1.0 / 7.0;
    assert_eq!(
        json!(found),
        json!([["plimsoll", 1, day], ["current", 0, 0.0], ["vpa", 1, day], ["krr", 1, day]])
    );
    let short = with_demand(&hourly("cpu", 5, |_| "1".into())).json("rightsize demand.csv");
    assert_eq!(warning_codes(&short), ["no_backtest"]);
}

#[test]
fn the_example_puts_dangers_first_and_fails_the_check() {
    let line = format!("rightsize '{}'", in_repository("examples/synthetic-fleet.csv"));
    let table = Scratch::new().run(&format!("{line} --emit csv")).expect_code(0).stdout;
    let rows: Vec<&str> = table.lines().skip(1).collect();
    assert!(
        rows.len() == 6
            && rows[0].starts_with("shop/cart,danger,")
            && rows[1].starts_with("shop/web,far_too_large,"),
        "{table}"
    );
    Scratch::new().run(&format!("{line} --check")).expect_error(1, &["1 in danger"]);
}

#[test]
fn names_stay_text_and_unclear_tables_are_refused() {
    let scratch = with_demand(&hourly("name,cpu", 4, |_| "=a|<b>,1".into()));
    assert!(scratch.run("rightsize demand.csv --emit csv").stdout.contains("\n'=a|<b>,"));
    assert!(scratch.run("rightsize demand.csv --emit markdown").stdout.contains(r"| \=a\|\<b\> |"));
    scratch.run("rightsize demand.csv --check").expect_error(1, &["nothing to check"]);
    for (header, cause) in [
        ("cpu_percent,load", "known unit"),
        ("rss_mib,heap_mib", "--column"),
        ("cpu,memory_limit", "unit of memory_limit"),
    ] {
        with_demand(&hourly(header, 4, |_| "1,2".into()))
            .run("rightsize demand.csv")
            .expect_error(1, &[cause]);
    }
    scratch.run("rightsize fleet.csv http://127.0.0.1:1").expect_error(2, &["the only source"]);
}

#[test]
fn bursts_in_rising_order_are_no_growth() {
    let cpu =
        |hour: usize| if hour % 24 == 3 { 0.5 + hour as f64 / 1000.0 } else { [0.3, 0.2][hour / 24 % 2] };
    let answer = with_demand(&hourly("cpu", 14, |hour| cpu(hour).to_string())).json("rightsize demand.csv");
    assert!((0.3..=0.85).contains(&answer["workloads"][0]["cpu_request"].as_f64().unwrap()), "{answer}");
}

#[test]
fn small_changes_are_left_out_and_save_nothing() {
    let row = |hour: usize| {
        ["small,0.95,1", "tiny,0.01,0.025", "half,1,2", "most,1,9", "short,2,1"]
            .map(|cells| format!("{},shop,{cells}\n", START + 3600 * hour))
            .concat()
    };
    let scratch = with_demand(&format!(
        "timestamp,namespace,name,cpu,cpu_request\n{}",
        (0..96).map(row).collect::<String>()
    ));
    for line in ["rightsize demand.csv", "rightsize demand.csv --emit markdown"] {
        let text = scratch.run(line).expect_code(0).stdout;
        let places = ["/most", "/half", "/short"].map(|name| text.find(name).unwrap());
        assert!(places.is_sorted() && !text.contains("/small") && !text.contains("/tiny"), "{text}");
    }
    assert_eq!(scratch.json("rightsize demand.csv")["total"]["cpu_saving"], 8.0);
}

/// A server with one queue, whose requests take 5 ms of a core, and whose use is that of 78 a second.
fn with_server(header: &str) -> Scratch {
    let scratch = with_demand(&hourly("name,cpu,cpu_request", 4, |_| "web,0.39,4".into()));
    let mut runs = format!("cpu,rate,p99_ms,{header}\n");
    for cpu in [1.0, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0] {
        for rate in [20.0, 50.0, 80.0, 110.0, 140.0] {
            runs += &format!("{cpu},{rate},{},{}\n", 4600.0 / (200.0 * cpu - rate), rate / 200.0);
        }
    }
    scratch.write("runs.csv", runs);
    scratch
}

#[test]
fn a_model_keeps_the_latency_target_at_the_load_that_use_implies() {
    let (scratch, line) = (with_server("run_cpu_used"), "rightsize demand.csv --model web=runs.csv");
    let request = |flags: &str| {
        let answer = scratch.json(&format!("{line} {flags}"));
        (answer["workloads"][0]["cpu_request"].as_f64().unwrap(), answer)
    };
    // 20 ms needs 230 a second to spare: 1.54 cores at a rate of 78, and 1.85 at 140.
    let (inferred, answer) = request("--target 'p99_ms<=20'");
    assert!((1.54..=1.8).contains(&inferred) && rules(&answer["workloads"][0])[0] == "latency", "{answer}");
    let (busier, _) = request("--target 'web:p99_ms<=20' --given rate=140");
    assert!((1.85..=2.2).contains(&busier), "{busier}");
    let (kept, answer) = request("--target 'p99_ms<=1'");
    assert!(kept == 4.0 && warning_codes(&answer).contains(&"no_size_is_enough"), "{answer}");

    scratch.run(&format!("{line} --target 'api:p99_ms<=20'")).expect_error(2, &["--model api=FILE"]);
    scratch.run(&format!("{line} --target 'p99_ms<=20' --out runs.csv")).expect_error(2, &["would replace"]);
    scratch
        .run("rightsize demand.csv --model api=runs.csv --target 'p99_ms<=20'")
        .expect_error(2, &["no workload"]);
    with_server("wall_s").run(&format!("{line} --target 'p99_ms<=20'")).expect_error(2, &["--given rate="]);
}

#[test]
#[cfg(feature = "report")]
fn the_report_holds_every_workload_and_its_name_stays_text() {
    let row =
        |hour: usize, name: usize| format!("{},</script>{name},{},2\n", START + 3600 * hour, 1 + hour % 2);
    let rows: String = (0..600).flat_map(|name| (0..4).map(move |hour| row(hour, name))).collect();
    let scratch = with_demand(&format!("timestamp,name,cpu,cpu_request\n{rows}"));
    scratch.run("rightsize demand.csv --report page.html").expect_code(0);
    let page = scratch.read("page.html");
    let data =
        page.split_once(r#"<script type="application/json">"#).unwrap().1.split_once("</script>").unwrap().0;
    let rows: Vec<Value> = serde_json::from_str(data).unwrap();
    assert_eq!(
        (rows.len(), &rows[0]["cells"][0], &rows[0]["usage"][0]["peak"]),
        (600, &json!("</script>0"), &json!(2.0))
    );
    assert_eq!(rows[0]["usage"][0]["peaks"], "c~c~");
}

#[test]
fn a_machine_that_moves_stays_one_workload_but_hosts_tell_twins_apart() {
    let names = |rows: &dyn Fn(usize) -> [String; 2]| {
        let lines =
            (0..96).flat_map(|hour| rows(hour).map(|row| format!("{},{row},1\n", START + 3600 * hour)));
        let scratch = with_demand(&format!("timestamp,host,name,cpu\n{}", lines.collect::<String>()));
        let mut source = plimsoll::tasks::FleetSource::default();
        source.paths.push(scratch.path("demand.csv"));
        let fleet = source.read(&Default::default(), &Default::default()).unwrap();
        json!(Vec::from_iter(fleet.workloads.iter().map(|one| json!([one.name, one.host]))))
    };
    assert_eq!(
        names(&|hour| [format!("h{},a", hour / 50), "h0,b".into()]),
        json!([["a", "h1"], ["b", "h0"]])
    );
    assert_eq!(
        names(&|_| ["h0,agent".into(), "h1,agent".into()]),
        json!([["h0/agent", null], ["h1/agent", null]])
    );
}

#[test]
fn a_noisy_leak_gets_the_headroom_of_steady_use() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5 {
        let leak = advice(21, |hour| {
            format!("0.2,{},1,2,500,1000,0", (300 + hour) as f64 * (0.98 + 0.04 * rng.f64()))
        });
        let in_a_week = 300.0 + 28.0 * 24.0;
        assert!((in_a_week..1.7 * in_a_week).contains(&amounts(&leak)[2]), "{leak}");
    }
}

#[test]
fn a_use_is_not_taken_for_a_size() {
    let limit = |column: &str| {
        let row = |hour: usize| format!("1,{}", if hour % 24 == 12 { 900 } else { 300 });
        let answer = with_demand(&hourly(&format!("cpu,{column}"), 4, row)).json("rightsize demand.csv");
        amounts(&answer["workloads"][0])[2]
    };
    let wanted = limit("memory_mib");
    assert!(wanted > 900.0, "{wanted}");
    assert_eq!(["total_memory_used_mib", "memory_working_set_size_mib"].map(limit), [wanted; 2]);
}

#[test]
fn a_control_group_without_a_limit_has_none() {
    let killed = advice(10, |hour| format!("0.2,400,1,2,400,8796093022208,{}", u8::from(hour == 200)));
    assert_eq!(amounts(&killed), [0.2, 500.0, 500.0]);
}

#[test]
fn kills_in_words_are_refused() {
    let row = |hour: usize| format!("web,300,800,{}", hour == 200);
    with_demand(&hourly("name,memory_mib,memory_limit_mib,oom_killed", 10, row))
        .run("rightsize demand.csv")
        .expect_error(1, &["oom_killed holds text"]);
}
