//! `users`, and demand by cluster.

use super::*;
use crate::support::shared_data;

const MONDAY: u32 = 1_704_067_200;

/// Three weeks of ten users with many short jobs by day, and six with a few long, large ones by night.
fn two_kinds() -> String {
    let mut table = "user,submit,start,end,cpus\n".to_owned();
    let mut rng = fastrand::Rng::with_seed(5);
    let mut job = |user: String, time: u32, length: u32, cpus: u32| {
        let submit = MONDAY + time + rng.u32(..3000);
        table += &format!("{user},{submit},{submit},{},{cpus}\n", submit + length + rng.u32(..length));
    };
    for day in (0..21).filter(|day| day % 7 < 5) {
        (0..80)
            .for_each(|slot| job(format!("day{}", slot % 10), day * 86_400 + (9 + slot / 10) * 3600, 60, 1));
        (0..6).for_each(|user| job(format!("night{user}"), day * 86_400 + 22 * 3600, 20_000, 64 + user));
    }
    table
}

#[test]
fn clusters_are_described_and_exported() {
    let scratch = with_log(two_kinds());
    let answer = scratch.json("users log --out users.csv");
    let (night, day) = (&answer["clusters"][0], &answer["clusters"][1]);
    assert_eq!([&night["users"], &day["users"]], [6, 10]);
    assert_eq!(night["description"], "few long, large jobs, at the same time of day, at regular intervals");
    assert!(day["description"].as_str().unwrap().contains("in office hours"));
    assert!(night["demand_share"]["cpu"].as_f64() > Some(0.99) && night["stability"] == 1.0);
    assert_eq!(answer["structure"], "clear");
    let table = scratch.read("users.csv");
    assert!(
        table.starts_with("user,cluster,allocated_cpu_hours,tasks_per_day,mean_cpu,median_run_s,"),
        "{table}"
    );
    assert_eq!((table.lines().count(), table.matches(",U1,").count()), (17, 6));
    assert_eq!(scratch.json("users log --threads 1"), answer);
}

#[test]
fn the_thesis_method_shows_its_curve_and_table() {
    let scratch = with_log(two_kinds());
    let answer = scratch.json("users log --method thesis --clusters 2");
    assert_eq!(answer["features"], serde_json::json!(["tasks_per_day", "mean_cpu"]));
    assert!(answer["candidates"][1]["f"].as_f64() < Some(0.85));
    assert_eq!(answer["clusters"][0]["features"]["mean_cpu"]["mean"], 66.5);
    let text = scratch.run("users log --method thesis").expect_code(0).stdout;
    assert!(["f(k)", "population", "deviation", "Cv"].iter().all(|word| text.contains(word)), "{text}");
    scratch.run("users log --clusters 17").expect_error(1, &["16 users", "1 to 16"]);
}

#[test]
fn clusters_add_up_with_exact_peaks_from_a_file_and_bounds_from_a_pipe() {
    let scratch = with_log(two_kinds());
    let from_file = scratch.json("demand log --by cluster --step 7d");
    let from_pipe = piped(&scratch, "demand - --by cluster --step 7d", two_kinds().as_bytes());
    let [night, day] = ["U1", "U2"].map(|name| field(&from_file, name, "cpu", "value"));
    for ((night, day), total) in night.iter().zip(&day).zip(total(&from_file, "cpu")) {
        assert!((night + day - total).abs() < 1e-9);
    }
    assert_eq!(field(&from_pipe, "U2", "cpu", "value"), day);
    assert_eq!([&from_file["peaks_are_upper_bounds"], &from_pipe["peaks_are_upper_bounds"]], [false, true]);
    assert!(
        series(&from_file, "U2", "cpu")["peak"].as_f64() < series(&from_pipe, "U2", "cpu")["peak"].as_f64()
    );
}

#[test]
fn rows_after_now_change_no_cluster() {
    let now = MONDAY + 15 * 86_400;
    let later = format!("{}giant,{now},{now},{},9000\n", two_kinds(), now + 99_999);
    let ask = |table: &str| with_log(table).json(&format!("users log --now {now}"));
    assert_eq!(ask(&later), ask(&two_kinds()));
}

fn counts_by_seed(scratch: &Scratch, log: &str) -> Vec<usize> {
    let count =
        |seed| scratch.json(&format!("users {log} --seed {seed}"))["clusters"].as_array().unwrap().len();
    (1..=6).map(count).collect()
}

/// In these two draws a stability lies on its bound, so that other resamples would give another number.
#[test]
fn the_number_of_clusters_does_not_depend_on_the_seed() {
    for mut state in [5u64, 12] {
        let mut below = |end: u64| {
            state = state * 48_271 % 2_147_483_647;
            state % end
        };
        let user = |user| {
            let (cpus, run, jobs) = (1u64 << below(8), 60 + below(9000), 1 + below(9));
            format!("u{user},0,0,{run},{cpus}\n").repeat(jobs as usize)
        };
        let scratch =
            with_log(format!("user,submit,start,end,cpus\n{}", (0..30).map(user).collect::<String>()));
        let counts = counts_by_seed(&scratch, "log");
        assert!(counts[0] > 1 && counts == [counts[0]; 6], "{counts:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn kth_has_five_clusters_at_any_seed() {
    assert_eq!(counts_by_seed(&Scratch::new(), &shared_data("logs/swf/KTH-SP2-1996.swf")), [5; 6]);
}
