//! The jobs that never started, and were not waiting for resources either.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use plimsoll_core::demand::{Amounts, Job, JobResource, Micros, SetApart};

/// Fewer runs do not show how large a cluster is.
const MIN_RUNS: u64 = 30;

/// What the runs before some time show of the cluster's size.
#[derive(Default)]
pub(super) struct Runs {
    count: u64,
    longest: Micros,
    largest: Amounts,
    largest_waiting: Amounts,
    /// The most that was held at once, if it has been looked for.
    peak: Option<Amounts>,
    level: Amounts,
    changes: BinaryHeap<Reverse<(Micros, [i64; 3])>>,
}

/// Whether `amounts` has more of some resource than `most`, which must have some of it.
fn exceeds(amounts: Amounts, most: Amounts) -> bool {
    JobResource::ALL.into_iter().any(|resource| most[resource] > 0 && amounts[resource] > most[resource])
}

impl Runs {
    pub(super) fn learn(&mut self, job: &Job, now: Micros) {
        let [start, end] = [job.start, job.end].map(|time| time.filter(|&time| time < now));
        if let Some(start) = start {
            self.count += 1;
            self.longest = self.longest.max(end.map_or(0, |end| end - start));
            self.largest = self.largest.max(job.allocated.amounts());
        } else if end.is_none() && job.submit < now {
            self.largest_waiting = self.largest_waiting.max(job.allocated.amounts());
        }
    }

    /// Whether a waiting job is larger than any that ran, so that the jobs must be [followed](Self::follow).
    pub(super) fn need_peak(&self) -> bool {
        self.count >= MIN_RUNS && exceeds(self.largest_waiting, self.largest)
    }

    /// Takes the jobs in the order of their submission. A repeat only makes the peak higher.
    pub(super) fn follow(&mut self, job: &Job, now: Micros) {
        self.settle(job.submit.min(now));
        if let Some(start) = job.start {
            let held = job.allocated.amounts();
            self.changes.push(Reverse((start, held.0)));
            self.changes.extend(job.end.map(|end| Reverse((end, (-held).0))));
        }
    }

    /// Finds the peak before `time`.
    pub(super) fn settle(&mut self, time: Micros) {
        while let Some(&Reverse((_, by))) = self.changes.peek().filter(|next| next.0.0 < time) {
            self.changes.pop();
            self.level = self.level + Amounts(by);
            self.peak = Some(self.peak.unwrap_or(self.largest).max(self.level));
        }
    }

    /// Why a job is set apart at `now`. The log reaches up to `present`.
    pub(super) fn set_apart(&self, job: &Job, now: Micros, present: Micros) -> Option<SetApart> {
        match [job.start, job.end, job.eligible].map(|time| time.filter(|&time| time < now)) {
            [Some(_), ..] => None,
            [None, Some(_), _] => Some(SetApart::CancelledWhilePending),
            // What the scheduler says at the time of the export was not known earlier.
            [None, None, _] if job.set_apart.is_some() && job.start.or(job.end).is_none() => job.set_apart,
            [None, None, None] => Some(SetApart::Held),
            // By now, all that ran when it came has ended, so a scheduler that could make room has.
            [None, None, Some(eligible)] => {
                let is_too_large = self.peak.is_some_and(|peak| exceeds(job.allocated.amounts(), peak));
                (is_too_large && present.saturating_sub(eligible) > self.longest)
                    .then_some(SetApart::CouldNeverRun)
            }
        }
    }
}
