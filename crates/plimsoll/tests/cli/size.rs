//! `size`, on a synthetic workload whose right answers can be worked out by hand.

use serde_json::{Value, json};

use crate::support::{Scratch, shared_data, warning_codes};

/// Throughput is 1,000 per core, up to 2 per MiB. Latency is 10 ms over the cores.
pub(crate) fn synthetic_runs() -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut table = "cpu,memory_mib,status,p99_ms,ops_per_s\n".to_owned();
    for cpu in [0.25, 0.5, 0.75, 1.0, 1.5, 2.0] {
        for memory in [256.0, 512.0, 1024.0, 2048.0].repeat(2) {
            let mut noisy = |value: f64| value * (0.99 + 0.02 * rng.f64());
            table += &format!(
                "{cpu},{memory},ok,{},{}\n",
                noisy(10.0 / cpu),
                noisy(f64::min(1000.0 * cpu, 2.0 * memory))
            );
        }
    }
    table
}

const SIZES: &str = "--vary cpu=0.25,0.5,0.75,1,1.5,2 --vary memory=256Mi,512Mi,1Gi,2Gi";
const CATALOG: &str = "name,vcpus,memory_gib,usd_per_hour,spot_usd_per_hour\n\
    g1-small,1,1.7,0.02,0.002\nn1-standard-1,1,3.75,0.05,0.03\nn2-standard-2,2,8,0.1,0.02\n";

pub(crate) fn with_model(runs: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("runs.csv", runs);
    scratch.json("fit runs.csv --method gp --metric ops_per_s --metric p99_ms --out model.json");
    scratch
}

fn size(scratch: &Scratch, flags: &str) -> Value {
    scratch.json(&format!("size model.json {SIZES} {flags}"))
}

#[test]
fn the_answer_is_the_cheapest_size_with_its_reasons() {
    let scratch = with_model(&synthetic_runs());
    let answer = size(
        &scratch,
        "--target 'ops_per_s>=700' --price cpu=1 --price memory_gib=0.5 --current cpu=2,memory=2Gi",
    );
    assert_eq!(answer["allocation"], json!({"cpu": 0.75, "memory_mib": 512}));
    assert_eq!(
        (&answer["cost"], &answer["binding"], &answer["current"]["saving"]),
        (&json!(1.0), &json!("cpu"), &json!(2.0))
    );
    assert!(answer["confidence"].as_f64().unwrap() >= 0.9);

    let neighbours = answer["neighbours"].as_array().unwrap();
    for less in neighbours.iter().filter(|neighbour| neighbour["direction"] == -1) {
        assert!(less["confidence"].as_f64().unwrap() < 0.1 && less["distinguishable"] == true, "{less}");
    }
    let levels: Vec<_> = answer["frontier"]
        .as_array()
        .unwrap()
        .iter()
        .map(|level| (level["cost"].as_f64(), level["assured"].as_f64()))
        .collect();
    assert!(
        levels.len() > 4 && levels.windows(2).all(|pair| pair[0].0 < pair[1].0 && pair[0].1 < pair[1].1),
        "{levels:?}"
    );
}

#[test]
fn every_target_is_met_at_once() {
    let answer = size(&with_model(&synthetic_runs()), "--target 'ops_per_s>=700' --target 'p99_ms<=8'");
    assert_eq!(answer["allocation"], json!({"cpu": 1.5, "memory_mib": 512}));
}

#[test]
fn sizes_that_the_runs_cannot_tell_apart_are_named() {
    let scratch = with_model(&synthetic_runs());
    let text = scratch
        .run("size model.json --target 'ops_per_s>=400' --vary cpu=0.5,1 --vary memory=1Gi,2Gi")
        .expect_code(0)
        .stdout;
    let more_memory = text.lines().find(|line| line.trim_start().starts_with("memory_mib=2048")).unwrap();
    assert!(more_memory.contains("cannot tell"), "{text}");
    assert!(text.contains("cpu is at the least that was allowed"), "{text}");
}

#[test]
fn no_size_is_enough_is_an_answer() {
    let scratch = with_model(&synthetic_runs());
    let answer = scratch.run("size model.json --json --target 'ops_per_s>=9000'").expect_code(3).json();
    assert_eq!((&answer["allocation"], &answer["closest"]["allocation"]["cpu"]), (&Value::Null, &json!(2)));
    let piped = scratch.run("size model.json --target 'ops_per_s>=9000' --emit kubernetes").expect_code(3);
    assert!(piped.stdout.is_empty() && piped.stderr.contains("No allowed size is enough"), "{piped:?}");
}

#[test]
fn a_run_that_ran_out_of_memory_rules_out_every_size_no_larger() {
    // The kill left no figures at all, and other runs worked with that memory.
    let scratch = with_model(&(synthetic_runs() + "1,512,oom,,\n"));
    let answer =
        scratch.json("size model.json --target 'ops_per_s>=200' --vary cpu=0.25 --vary memory=256:2048:128");
    assert_eq!(answer["allocation"]["memory_mib"], 1024);
    assert_eq!(answer["neighbours"][0]["ruled_out_by"], "oom");
    let capped = scratch
        .run("size model.json --json --target 'ops_per_s>=200' --vary memory=256,512")
        .expect_code(3)
        .json();
    assert_eq!(capped["closest"]["ruled_out_by"], "oom");
}

#[test]
fn the_papers_rule_adds_a_tenth_and_bisects() {
    let scratch = with_model(&synthetic_runs());
    assert_eq!(
        size(&scratch, "--target 'ops_per_s>=700' --strategy paper")["allocation"],
        json!({"cpu": 1, "memory_mib": 512})
    );
}

#[test]
fn doubtful_answers_are_warned_of() {
    let scratch = with_model(&synthetic_runs());
    let answer = scratch.json("size model.json --target 'ops_per_s>=100' --vary cpu=0.2 --price cpu=1 --price disk=1 --hardware arm");
    let codes = warning_codes(&answer);
    assert!(
        ["unpriced_resource", "unused_price", "extrapolation", "other_hardware"]
            .iter()
            .all(|code| codes.contains(code)),
        "{codes:?}"
    );
}

#[test]
fn a_catalogue_gives_a_real_type_and_shared_cores_are_not_whole() {
    let scratch = with_model(&synthetic_runs());
    scratch.write("types.csv", CATALOG);
    let pick = |flags: &str| {
        scratch.json(&format!("size model.json --catalog types.csv {flags}"))["machine_type"].clone()
    };
    assert_eq!(pick("--target 'ops_per_s>=400'"), "g1-small");
    assert_eq!(pick("--target 'ops_per_s>=700'"), "n1-standard-1");
    assert_eq!(pick("--target 'ops_per_s>=700' --price-column spot_usd_per_hour"), "n2-standard-2");
    assert_eq!(pick("--target 'ops_per_s>=400' --machine n2"), "n2-standard-2");
    scratch
        .run("size model.json --target 'ops_per_s>=1' --catalog types.csv --machine n")
        .expect_error(1, &["types.csv", "--machine"]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_real_catalogue_is_read() {
    let scratch = with_model(&synthetic_runs());
    let catalog = shared_data("catalog/gcp_us-central1.csv");
    let answer = scratch.json(&format!("size model.json --target 'ops_per_s>=700' --catalog '{catalog}' --machine e2,f1,g1 --current e2-standard-2"));
    assert_eq!((&answer["machine_type"], &answer["cost"]), (&json!("e2-medium"), &json!(0.03350571)));
    assert_eq!(answer["current"]["saving_share"], 0.5);
}

#[test]
fn each_form_can_be_pasted() {
    let scratch = with_model(&synthetic_runs());
    let emit = |form: &str| {
        scratch
            .run(&format!(
                "size model.json --target 'ops_per_s>=700' --vary cpu=750m --vary memory=600M --emit {form}"
            ))
            .expect_code(0)
            .stdout
    };
    assert_eq!(
        emit("kubernetes"),
        "resources:\n  requests:\n    cpu: 750m\n    memory: 573Mi\n  limits:\n    memory: 573Mi\n"
    );
    assert!(emit("kubernetes --cpu-limit").ends_with("  limits:\n    cpu: 750m\n    memory: 573Mi\n"));
    assert_eq!(emit("docker --cpu-limit"), "--cpu-shares 768 --cpus 0.75 --memory 573m --memory-swap 573m\n");
    assert_eq!(emit("systemd"), "[Service]\nCPUWeight=75\nMemoryLow=573M\nMemoryMax=573M\nMemorySwapMax=0\n");
    assert_eq!(emit("slurm"), "#SBATCH --cpus-per-task=1\n#SBATCH --mem=573M\n");
    assert!(emit("libvirt --cpu-limit").contains("<global_quota>75000</global_quota>\n</cputune>"));
}

#[test]
fn an_input_that_is_no_resource_must_be_settled() {
    let scratch = Scratch::new();
    let rows = [1, 2, 4, 8].map(|cpu| {
        [100, 200, 400].map(|rows| format!("{cpu},{rows},{}\n", f64::from(rows) / f64::from(cpu))).concat()
    });
    scratch.write("runs.csv", format!("cpu_cores,rows,runtime_s\n{}", rows.concat()));
    scratch
        .run("size runs.csv --target 'runtime_s<=60'")
        .expect_error(2, &["runs.csv", "rows", "--given rows="]);
    let answer = scratch.json("size runs.csv --target 'runtime_s<=1min' --given rows=200 --vary cpu=1,2,4,8");
    assert_eq!((&answer["allocation"], &answer["given"]), (&json!({"cpu": 4}), &json!({"rows": 200})));
}

#[test]
fn bad_questions_get_a_message_and_keep_the_old_output() {
    let scratch = with_model(&synthetic_runs());
    scratch.write("out.json", "old");
    for (flags, words) in [
        ("", &["no target"][..]),
        ("--target ops_per_s=5", &["ops_per_s=5", "not a target"]),
        ("--target 'speed>=5'", &["speed", "ops_per_s"]),
        ("--target 'ops_per_s>=5' --given disk=1", &["disk", "cpu, memory_mib"]),
        ("--target 'ops_per_s>=5' --given cpu=1 --vary cpu=1:2", &["twice"]),
        ("--target 'ops_per_s>=5' --vary cpu=0.001:100:0.001 --vary memory=1:9999:1", &["candidate sizes"]),
        ("--target 'ops_per_s>=5' --confidence 90", &["between 0 and 1"]),
    ] {
        scratch.run(&format!("size model.json --out out.json {flags}")).expect_error(2, words);
    }
    scratch
        .run("size absent.json --out out.json --target 'ops_per_s>=5'")
        .expect_error(1, &["absent.json", "no such file"]);
    assert_eq!(scratch.read("out.json"), "old");
}

#[test]
fn a_given_resource_is_emitted_too() {
    let flags = "--target 'ops_per_s>=700' --given memory=512Mi --emit kubernetes";
    let text = with_model(&synthetic_runs()).run(&format!("size model.json {flags}")).expect_code(0).stdout;
    assert!(text.contains("memory: 512Mi"), "{text}");
}

#[test]
fn memory_binds_where_every_size_ran_out_of_it() {
    let scratch = with_model(&(synthetic_runs() + "2,200,oom,,\n"));
    let finished =
        scratch.run("size model.json --target 'ops_per_s>=100' --vary memory=128,200").expect_code(3);
    assert!(
        finished.stdout.contains("The bottleneck is memory_mib") && !finished.stdout.contains("typically"),
        "{finished:?}"
    );
}
