//! The scheduler, against schedules that were worked out by hand and against the reference.

use plimsoll_core::demand::Amounts;
use plimsoll_core::queue::{Backfill, Cap, PowerSaving, QueuedJob, Scheduler};

use super::{cores, reference};

fn job(user: u32, submit: i64, cores: i64, run: u32, limit: u32) -> QueuedJob {
    QueuedJob { user, submit, run, limit, need: Amounts([cores, 0, 0]), ..QueuedJob::default() }
}

#[test]
fn backfill_starts_only_what_leaves_the_reservation_whole() {
    // The second job needs 8 of 10 cores from 100 on. The third would hold 4 then, the fourth holds only
    // the 2 that are spare, and the fifth is over in time.
    let jobs = [
        job(0, 0, 6, 100, 100),
        job(1, 1, 8, 50, 50),
        job(2, 2, 4, 200, 200),
        job(3, 3, 2, 300, 300),
        job(4, 4, 2, 20, 96),
    ];
    let waits = |backfill| Scheduler { backfill, ..cores(10) }.replay(&jobs).waits;
    assert_eq!(waits(Backfill::Easy), [0, 99, 148, 0, 0]);
    assert_eq!(waits(Backfill::None), [0, 99, 148, 147, 146]);
    assert_eq!(waits(Backfill::FirstFit), [0, 201, 0, 97, 96]);
}

#[test]
fn backfill_goes_by_time_limits_and_not_by_runs() {
    let waits = |limit| {
        cores(4).replay(&[job(0, 0, 3, 100, 100), job(1, 1, 4, 10, 10), job(2, 2, 1, 5, limit)]).waits
    };
    assert_eq!((waits(98), waits(99)), (vec![0, 99, 0], vec![0, 99, 108]));
}

#[test]
fn fair_share_puts_the_lighter_user_first() {
    let jobs = [job(0, 0, 1, 1000, 1000), job(0, 1, 1, 1000, 1000), job(1, 2, 1, 500, 500)];
    assert_eq!(cores(1).replay(&jobs).waits, [0, 999, 1998]);
    assert_eq!(Scheduler { fair_share: Some(86_400), ..cores(1) }.replay(&jobs).waits, [0, 1499, 998]);
}

#[test]
fn a_capped_user_neither_starts_nor_holds_others_up() {
    let jobs =
        [job(0, 0, 2, 100, 100), job(0, 0, 2, 100, 100), job(0, 0, 4, 100, 100), job(1, 5, 4, 500, 500)];
    for cap in [Cap { jobs: 2, ..Cap::NONE }, Cap { amounts: Amounts([4, i64::MAX, i64::MAX]), ..Cap::NONE }]
    {
        assert_eq!(Scheduler { caps: vec![cap], ..cores(8) }.replay(&jobs).waits, [0, 0, 100, 0]);
    }
}

#[test]
fn memory_gpus_and_whole_nodes_each_hold_a_job_back() {
    let second_wait = |need: [i64; 3], whole_nodes| {
        let job = QueuedJob { need: Amounts(need), ..job(0, 0, 0, 60, 60) };
        let scheduler =
            Scheduler { usable: Amounts([16, 64, 2]), node: Amounts([8, 32, 1]), whole_nodes, ..cores(0) };
        scheduler.replay(&[job, QueuedJob { need: Amounts([1, 30, 1]), ..job }]).waits[1]
    };
    let shared = [[9, 34, 1], [9, 35, 1], [9, 34, 2]].map(|need| second_wait(need, false));
    assert_eq!((shared, second_wait([8, 1, 0], true), second_wait([9, 1, 0], true)), ([0, 60, 60], 0, 60));
}

#[test]
fn a_node_that_was_off_delays_its_jobs() {
    // Both nodes are off from 100 on, or from 100 after their last job. Two jobs share the one that boots at 1000.
    let jobs =
        [job(0, 0, 4, 50, 50), job(0, 120, 4, 30, 30), job(0, 1000, 2, 40, 40), job(0, 1020, 2, 40, 40)];
    let power_saving = Some(PowerSaving { idle_after: 100, boot: 60 });
    let schedule = Scheduler { node: Amounts([4, 0, 0]), power_saving, ..cores(8) }.replay(&jobs);
    assert_eq!(
        (schedule.waits, schedule.seconds, schedule.node_seconds_off),
        (vec![0, 0, 60, 40], 1100, 750.0 + 1000.0)
    );
}

#[test]
fn any_jobs_under_any_policy_start_when_the_reference_starts_them() {
    let mut waited = 0;
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let fair_share = (seed % 3 == 0).then(|| rng.i64(500..5000));
        let more =
            |rng: &mut fastrand::Rng, amount| if fair_share.is_none() && rng.bool() { amount } else { 0 };
        let cap = |rng: &mut fastrand::Rng| Cap {
            amounts: Amounts([rng.i64(2..20), 999, rng.i64(1..9)]),
            jobs: rng.u32(1..9),
        };
        let scheduler = Scheduler {
            usable: Amounts([16, more(&mut rng, 64), more(&mut rng, 4)]),
            node: Amounts([4, more(&mut rng, 16), 0]),
            whole_nodes: rng.u8(..4) == 0,
            backfill: [Backfill::Easy, Backfill::Easy, Backfill::None, Backfill::FirstFit][rng.usize(..4)],
            caps: (0..rng.u8(..3)).map(|_| cap(&mut rng)).collect(),
            overhead: 10 * rng.u32(..2),
            power_saving: None,
            fair_share,
        };
        let (mut jobs, mut submit) = (Vec::<QueuedJob>::new(), 0);
        for _ in 0..40 {
            // Round times make ties, and repeats make batches.
            submit += 50 * rng.i64(0..3);
            let run = 50 * rng.u32(1..12) + if fair_share.is_some() { rng.u32(..50) } else { 0 };
            let need = Amounts([rng.i64(1..5) * rng.i64(1..6), rng.i64(0..40), rng.i64(0..3)]);
            let new = QueuedJob {
                need,
                nodes: rng.u32(..3),
                ..job(rng.u32(..4), 0, 0, run, run + 50 * rng.u32(..6))
            };
            jobs.push(QueuedJob {
                submit,
                ..jobs.last().copied().filter(|_| rng.u8(..3) == 0).unwrap_or(new)
            });
        }
        let waits = scheduler.replay(&jobs).waits;
        assert_eq!(waits, reference::waits(&scheduler, &jobs), "seed {seed}: {scheduler:?}");
        waited += waits.iter().filter(|&&wait| wait > 0).count();
    }
    assert!(waited > 6000, "{waited}");
}

#[test]
fn a_queue_beyond_the_depth_of_backfill_is_served_in_order() {
    // No two jobs are alike, and only one runs at a time.
    let jobs: Vec<QueuedJob> = (0..3000).map(|index| job(index % 3, 0, 3, 10, 10 + index)).collect();
    assert_eq!(cores(4).replay(&jobs).waits, (0..3000).map(|index| 10 * index).collect::<Vec<u32>>());
}
