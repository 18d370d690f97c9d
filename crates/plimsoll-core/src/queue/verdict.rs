//! Whether a replay is near enough to the log, and what is missing if it is not.

use super::amounts::fits;
use super::answer::{Comparison, Waits};
use super::estimate::{Figures, Measured, SMALL, Sample, all_moved, waits};
use super::pools::{Pool, recorded_events};
use super::scheduler::QueuedJob;
use crate::demand::Amounts;
use crate::units::show_time;

/// A plain replay misses real waits by 2 to 5 times, and a fit must do better.
const MAX_ERROR: f64 = 2.0;
/// Backfill leaves some room idle for its reservations, but seldom for more than this share of all waiting.
const MAX_WAITING_BESIDE_ROOM: f64 = 0.5;

/// The recorded figures of the jobs that `is_included` picks, and those of each list of the pools' waits.
fn measure<const N: usize>(
    pools: &[Pool],
    replays: [&[Vec<u32>]; N],
    is_included: &dyn Fn(&QueuedJob) -> bool,
) -> (Measured, [Figures; N]) {
    let of = |waits: Option<&[Vec<u32>]>| {
        let mut samples = Vec::new();
        for (pool, Pool { jobs, .. }) in pools.iter().enumerate() {
            for (index, job) in jobs.iter().enumerate().filter(|(_, job)| job.counts && is_included(job)) {
                let wait = waits.map_or(job.recorded.unwrap_or(0), |waits| waits[pool][index]);
                samples.push(Sample::new(job, wait, 0));
            }
        }
        Measured::new(&mut samples)
    };
    (of(None), replays.map(|waits| of(Some(waits)).figures))
}

/// Compares the jobs that `is_tested` picks, given each pool's fitted and plain waits. The policy was fitted
/// to those that `is_fitted` picks.
pub(super) fn compare(
    pools: &[Pool],
    [fitted, plain]: [&[Vec<u32>]; 2],
    is_fitted: impl Fn(&QueuedJob) -> bool,
    is_tested: impl Fn(&QueuedJob) -> bool,
) -> Option<Comparison> {
    let tested = pools.iter().flat_map(|pool| &pool.jobs).filter(|job| job.counts && is_tested(job));
    let start = tested.map(|job| job.submit).min()?;
    let (recorded, [replayed, plain]) = measure(pools, [fitted, plain], &is_tested);
    let (seen, [seen_replayed]) = measure(pools, [fitted], &is_fitted);
    Some(Comparison {
        start,
        jobs: recorded.jobs,
        recorded: waits(recorded.figures),
        replayed: waits(replayed),
        predicted: waits(all_moved(seen.figures, seen_replayed, replayed)),
        plain: waits(plain),
    })
}

/// The log of the factor by which `found` misses the mean and the 90th percentile, unless it is too far off.
/// Waits of `small` seconds hardly count.
pub(super) fn accepted_error(found: Waits, recorded: Waits, small: f64) -> Option<f64> {
    let error = |found: f64, recorded: f64, small: f64| ((found + small) / (recorded + small)).ln().abs();
    let of_mean = error(found.mean, recorded.mean, small);
    // Where a few jobs do nearly all the waiting, a percentile at their edge is multiplied by a few jobs more. So
    // it is judged on the scale of the mean, and one of two will do.
    let scale = small + recorded.mean;
    let of_tail = error(found.p90, recorded.p90, scale).min(error(found.p95, recorded.p95, scale));
    let of_p90 = error(found.p90, recorded.p90, small + SMALL * recorded.mean);
    (of_mean.max(of_tail) <= MAX_ERROR.ln()).then_some(of_mean.midpoint(of_p90))
}

/// The share of the recorded waiting that is of jobs for which there was room when they came.
fn waiting_beside_room(pools: &[Pool]) -> f64 {
    let (mut beside_room, mut all) = (0.0, 0.0);
    for pool in pools {
        let (mut events, mut held) = (recorded_events(&pool.jobs).into_iter().peekable(), Amounts::NONE);
        for job in &pool.jobs {
            while let Some((_, starts, index)) = events.next_if(|event| event.0 <= job.submit) {
                let need = pool.jobs[index as usize].need;
                held = held + if starts { need } else { -need };
            }
            let wait = f64::from(job.recorded.unwrap_or(0));
            all += wait;
            beside_room += if fits(held + job.need, pool.installed.amounts) { wait } else { 0.0 };
        }
    }
    beside_room / all.max(1.0)
}

/// What may explain a failed fit. `changed_at` is the start of the held-out jobs, if only they were missed.
pub(super) fn missing(
    pools: &[Pool],
    has_limits: bool,
    has_partitions: bool,
    changed_at: Option<i64>,
) -> Vec<String> {
    let beside_room = waiting_beside_room(pools);
    let reasons = [
        (beside_room > MAX_WAITING_BESIDE_ROOM).then(|| {
            format!(
                "{:.0}% of the waiting is of jobs for which there was room when they came. Dependencies, holds, \
                 reservations or quotas kept them, and the log does not show those. From Slurm, export Eligible too.",
                100.0 * beside_room
            )
        }),
        changed_at.map(|time| {
            format!(
                "What fits the jobs before {} does not fit those after. If the size or the rules changed, give only \
                 the time since then with ‹from›.",
                show_time(time)
            )
        }),
        (!has_limits).then(|| "The log has no time limits, which decide what backfill starts.".to_owned()),
        pools.iter().any(|pool| pool.stated == [false; 3]).then(|| "The installed size is not known; give it with ‹current›.".to_owned()),
        (!has_partitions).then(|| "The log names at most one partition, so every job is taken to suit every node.".to_owned()),
        Some("No job log shows when nodes were down or reserved, or which jobs were given priority.".to_owned()),
    ];
    reasons.into_iter().flatten().collect()
}
