//! `simulate`, and the scheduler behind it.

mod answers;
mod reference;
mod scheduler;
mod what_if;

use plimsoll_core::demand::Amounts;
use plimsoll_core::queue::{QueuedJob, Scheduler};
use serde_json::Value;

use crate::support::Scratch;

const START: i64 = 1_700_000_000;

/// Jobs of 1 to 16 cores from eight users, which keep about 45 cores busy. They need no memory or GPUs.
fn workload(count: usize, seed: u64) -> Vec<QueuedJob> {
    let (mut rng, mut submit) = (fastrand::Rng::with_seed(seed), START);
    let job = |_| {
        submit += rng.i64(0..1000);
        let (run, cores) = (rng.u32(100..7200), 1 << rng.u32(0..5));
        let (limit, need) = (run * rng.u32(1..5), Amounts([cores, 0, 0]));
        QueuedJob { submit, run, limit, need, user: rng.u32(0..8), ..QueuedJob::default() }
    };
    (0..count).map(job).collect()
}

fn cores(count: i64) -> Scheduler {
    Scheduler { usable: Amounts([count, 0, 0]), ..Scheduler::default() }
}

const HEADER: &str = "user,submit,start,end,time_limit,cpus,memory_gib,gpus,memory_used_gib,partition\n";

/// The rows of a job table. Each job uses a quarter of its memory.
fn rows(jobs: &[QueuedJob], waits: &[u32], partition: &str) -> String {
    let row = |(job, &wait): (&QueuedJob, &u32)| {
        let QueuedJob { user, submit, limit, need: Amounts([cpus, memory, gpus]), .. } = *job;
        let (start, memory) = (submit + i64::from(wait), memory.max(1));
        let (end, used) = (start + i64::from(job.run), memory as f64 / 4.0);
        format!("u{user},{submit},{start},{end},{limit},{cpus},{memory},{gpus},{used},{partition}\n")
    };
    jobs.iter().zip(waits).map(row).collect()
}

/// A folder with `jobs.csv`, the log that the reference scheduler makes of some jobs.
fn with_log(scheduler: &Scheduler, jobs: &[QueuedJob]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("jobs.csv", HEADER.to_owned() + &rows(jobs, &reference::waits(scheduler, jobs), "main"));
    scratch
}

fn mean(waits: &[u32]) -> f64 {
    waits.iter().copied().map(f64::from).sum::<f64>() / waits.len() as f64
}

fn mean_wait(scenario: &Value) -> f64 {
    scenario["wait"]["mean"].as_f64().unwrap_or_else(|| panic!("no waits in {scenario}"))
}

#[track_caller]
fn assert_near(found: f64, wanted: f64, share: f64) {
    assert!((found - wanted).abs() <= share * wanted, "{found} is not within {share} of {wanted}");
}
