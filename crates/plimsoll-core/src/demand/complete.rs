//! The time for which a job log holds all the jobs, which is all that a forecast may learn from.
//!
//! An export of finished jobs lacks those that still ran when it was made, so its demand drains towards
//! its end. An export from some date holds earlier jobs only if they still ran then, so its start is thin.

use super::amounts::{Micros, SECOND};
use super::caveat::Caveat;
use super::settings::Basis;
use super::summary::Summary;
use crate::Warning;
use crate::units::Step;

/// Fewer jobs do not show what is usual.
const MIN_JOBS: u64 = 30;
/// Jobs are missing at the end if this share of the work at a usual moment outlasts all that does there.
const MIN_MISSING_SHARE: f64 = 0.1;
/// That must also be the rule and not a rare long job: this many such jobs run at a time, on average.
const MIN_MISSING_JOBS: f64 = 0.5;
/// The history ends where no more than this share of the work is likely to be missing.
const MAX_MISSING_SHARE: f64 = 0.02;
/// Jobs are missing at the start if none ends in a time in which this many usually do.
const MIN_MISSING_ENDS: f64 = 20.0;

impl Summary {
    /// The first and the last submission, if there are jobs enough between them to judge by.
    fn judged_span(&self) -> Option<(Micros, Micros)> {
        let counters = &self.aggregates.counters;
        counters.arrivals.0.filter(|(first, last)| first < last && counters.tasks >= MIN_JOBS)
    }

    /// Where the history of a log of finished jobs ends. A window with an end says that the log is complete up to it.
    pub(super) fn complete_until(&self, basis: Basis) -> Option<Micros> {
        self.drains_from(basis).filter(|_| self.header.settings.window.now.is_none())
    }

    /// Where a log of finished jobs stops being complete. At most half of it is given up.
    fn drains_from(&self, basis: Basis) -> Option<Micros> {
        let counters = &self.aggregates.counters;
        // An open job shows that open jobs are listed.
        if !self.boundary.open_jobs.is_empty() {
            return None;
        }
        let ((first, last), exported) = (self.judged_span()?, counters.ends.last()?);
        // A log that follows its jobs to their ends has a tail as long as those jobs.
        let tail = (exported - last).max(0);
        let job_seconds: f64 = self.aggregates.users.values().map(|user| user.runs.excess_over(tail)).sum();
        let is_cut = counters.core_runs.excess_over(tail)
            > MIN_MISSING_SHARE * counters.core_runs.excess_over(0)
            && job_seconds > MIN_MISSING_JOBS * ((last - first) / SECOND) as f64;
        let lengths = if basis == Basis::Needed { &counters.core_stays } else { &counters.core_runs };
        let start = first.max(self.header.settings.window.start());
        let until =
            exported.saturating_sub(lengths.length_leaving(MAX_MISSING_SHARE)).max(start.midpoint(last));
        (is_cut && until < last).then_some(until)
    }

    /// Where a log becomes complete, if it begins with only the jobs that outlasted their neighbours.
    pub(super) fn complete_from(&self, basis: Basis) -> Option<Micros> {
        let counters = &self.aggregates.counters;
        let ((first, last), first_end) = (self.judged_span()?, counters.ends.first()?);
        let usual_ends = counters.tasks as f64 * (first_end - first) as f64 / (last - first) as f64;
        let leaves_half = first_end < first.midpoint(self.complete_until(basis).unwrap_or(last));
        (self.header.settings.window.from.is_none() && usual_ends >= MIN_MISSING_ENDS && leaves_half)
            .then_some(first_end)
    }

    /// Says which steps are left out of the history, and why.
    pub(super) fn incomplete_ends(&self, step: Step, basis: Basis) -> Vec<Warning> {
        let Some((first, last)) = self.judged_span() else { return Vec::new() };
        let floor = |time: Micros| step.floor(time.div_euclid(SECOND));
        let start = self.complete_from(basis).filter(|&from| floor(from) > floor(first));
        // A summary that was cut to the window's end has counts of its whole span, which must not show.
        let is_bounded = self.header.settings.window.now.is_some();
        let drains = self.drains_from(basis).filter(|_| !(is_bounded && self.cropped));
        let caveat = if is_bounded { Caveat::NoOpenJobsAtNow } else { Caveat::FinishedJobsOnly };
        let end = drains.map(floor).filter(|&until| until < floor(last)).map(caveat);
        start
            .map(|from| Caveat::HistoryStartsLater(from / SECOND))
            .into_iter()
            .chain(end)
            .map(Warning::from)
            .collect()
    }
}
