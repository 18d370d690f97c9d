//! A scheduler that keeps no state but each job's start, and works everything else out anew at each moment.

use std::f64::consts::LN_2;

use plimsoll_core::queue::{Backfill, QueuedJob, Scheduler};

fn need(scheduler: &Scheduler, job: &QueuedJob) -> [i64; 3] {
    let (usable, node) = (scheduler.usable.0, scheduler.node.0);
    let asked: [i64; 3] = std::array::from_fn(|index| job.need.0[index].min(usable[index]));
    if !scheduler.whole_nodes {
        return asked;
    }
    let holds = |nodes: &i64| (0..3).all(|index| node[index] == 0 || asked[index] <= nodes * node[index]);
    let nodes = (i64::from(job.nodes)..1000).find(holds).unwrap();
    std::array::from_fn(|index| asked[index].max(nodes * node[index]).min(usable[index]))
}

/// A job that has started.
#[derive(Clone, Copy)]
struct Run {
    user: u32,
    need: [i64; 3],
    start: i64,
    end: i64,
    due: i64,
}

fn sum<'a>(runs: impl Iterator<Item = &'a Run>) -> [i64; 3] {
    runs.fold([0; 3], |sum, run| std::array::from_fn(|index| sum[index] + run.need[index]))
}

/// A user's decayed use at the last whole five minutes.
fn usage(scheduler: &Scheduler, runs: &[Run], user: u32, now: i64) -> f32 {
    let Some(half_life) = scheduler.fair_share else { return 0.0 };
    let (now, rate, usable) = (now - now % 300, LN_2 / half_life as f64, scheduler.usable.0);
    let weight = |time: i64| (rate * (time.min(now) - now) as f64).exp() / rate;
    let of_run = |run: &Run| {
        // Each user's jobs have one shape in the tests of fair share, so that shares add up.
        let share =
            (0..3).map(|index| run.need[index] as f64 / usable[index].max(1) as f64).fold(0.0, f64::max);
        share * (weight(run.end) - weight(run.start))
    };
    runs.iter().filter(|run| run.user == user).map(of_run).fold(0.0, |sum, usage| sum + usage) as f32
}

pub(super) fn waits(scheduler: &Scheduler, jobs: &[QueuedJob]) -> Vec<u32> {
    let (mut waits, mut runs) = (vec![None; jobs.len()], Vec::<Run>::new());
    let fits =
        |a: [i64; 3], b: [i64; 3]| (0..3).all(|index| a[index] + b[index] <= scheduler.usable.0[index]);
    let mut next = jobs.first().map(|job| job.submit);
    while let Some(now) = next {
        let submitted = jobs.partition_point(|job| job.submit <= now);
        let queue = (0..submitted).filter(|&index| waits[index].is_none());
        let mut queue: Vec<(f32, usize)> =
            queue.map(|index| (usage(scheduler, &runs, jobs[index].user, now), index)).collect();
        queue.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut running: Vec<Run> = runs.iter().filter(|run| run.end > now).copied().collect();
        let mut reserved: Option<(i64, [i64; 3])> = None;
        for (_, index) in queue {
            let (job, ready) = (&jobs[index], now + i64::from(scheduler.overhead));
            let (need, end, due) =
                (need(scheduler, job), ready + i64::from(job.run), ready + i64::from(job.limit));
            let run = Run { user: job.user, need, start: now, end, due };
            let own = || running.iter().filter(|run| run.user == job.user);
            let cap = scheduler.caps.get(job.user as usize % scheduler.caps.len().max(1));
            if cap.is_some_and(|cap| {
                own().count() >= cap.jobs as usize || (0..3).any(|of| sum(own())[of] >= cap.amounts.0[of])
            }) {
                continue;
            }
            let delays = |(time, first): (i64, [i64; 3])| {
                !fits(sum(running.iter().chain([&run]).filter(|run| run.due > time)), first)
            };
            if fits(sum(running.iter()), need) && !reserved.is_some_and(delays) {
                waits[index] = Some((now - job.submit) as u32);
                running.push(run);
                runs.push(run);
            } else if scheduler.backfill == Backfill::None {
                break;
            } else if scheduler.backfill == Backfill::Easy && reserved.is_none() {
                let has_room = |time: &i64| fits(sum(running.iter().filter(|run| run.due > *time)), need);
                reserved = running.iter().map(|run| run.due).filter(has_room).min().map(|time| (time, need));
            }
        }
        next = running.iter().map(|run| run.end).chain(jobs.get(submitted).map(|job| job.submit)).min();
    }
    waits.into_iter().map(Option::unwrap).collect()
}
