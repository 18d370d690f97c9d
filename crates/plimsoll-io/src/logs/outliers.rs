//! The few jobs that begin long after all the others, as a mistyped year or a wrong clock has them.

use std::collections::BTreeMap;

use plimsoll_core::demand::{Job, Micros, SECOND, Window};

const MONTH: Micros = 30 * 86_400 * SECOND;
/// No cluster in use is idle this long, and a year that is off by one usually leaves more.
const MIN_GAP_MONTHS: i64 = 6;
/// The gap is also this many times any before it, so that a sparse log keeps its jobs.
const MIN_GAP_RATIO: i64 = 3;
/// More jobs than this, or than one in a thousand, are a later part of the log.
const MAX_OUTLIERS: u64 = 3;
/// It takes this many jobs for each outlier to show where the log lies.
const MIN_JOBS_EACH: u64 = 10;

/// For each month in which jobs begin, how many do and the last moment of any of them.
#[derive(Default)]
pub(super) struct Months(BTreeMap<i64, (u64, Micros)>);

/// The month of a job's start or, if it has not started by `now`, of its submission.
pub(super) fn month_of(job: &Job, now: Micros) -> i64 {
    job.start.filter(|&start| start < now).unwrap_or(job.submit).div_euclid(MONTH)
}

impl Months {
    pub(super) fn add(&mut self, job: &Job, now: Micros) {
        let times = [Some(job.submit), job.start, job.end].into_iter().flatten();
        if let Some(last) = times.filter(|&time| time < now).max() {
            let month = self.0.entry(month_of(job, now)).or_insert((0, last));
            *month = (month.0 + 1, month.1.max(last));
        }
    }

    /// The first month of the outliers. A window that starts after the other jobs asks for them.
    pub(super) fn first_outlier(&self, window: Window) -> Option<i64> {
        let all: u64 = self.0.values().map(|month| month.0).sum();
        let (mut earlier, mut longest_gap) = (0, 0);
        for ((&month, &(jobs, _)), &next) in self.0.iter().zip(self.0.keys().skip(1)) {
            earlier += jobs;
            let (later, gap) = (all - earlier, next - month - 1);
            let are_few = later <= MAX_OUTLIERS.max(earlier / 1000) && later * MIN_JOBS_EACH <= earlier;
            if are_few && gap >= MIN_GAP_MONTHS.max(MIN_GAP_RATIO * longest_gap) {
                return (window.start() < (month + 1) * MONTH).then_some(next);
            }
            longest_gap = longest_gap.max(gap);
        }
        None
    }

    /// The last moment of the jobs that begin before a month.
    pub(super) fn last_moment(&self, before: i64) -> Micros {
        self.0.range(..before).map(|(_, month)| month.1).max().unwrap_or(Micros::MIN)
    }
}
