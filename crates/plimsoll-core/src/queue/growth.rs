//! More or less of the same work.
//!
//! Whole days of one user's jobs are copied or dropped, which keeps their bursts. A copy belongs to a new user,
//! and is moved by whole weeks, which keeps the daily and weekly cycles (after Zakay and Feitelson, "Workload
//! resampling for performance evaluation of parallel job schedulers", 2014).

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::amounts::largest_share;
use super::scheduler::QueuedJob;
use super::size::parse_percent_change;
use crate::demand::Amounts;
use crate::units::{ParseError, Step, readable};

/// Beyond this the copies would be the workload, and the log too little to go by.
pub(super) const MAX_FACTOR: f64 = 11.0;
/// A short log is cut into this many periods, in place of days.
const MIN_PERIODS: i64 = 50;
/// Copies are moved by weeks, or else by days, if the log has at least this many.
const MIN_CYCLES: i64 = 3;

/// A change in the amount of work, written `20%`, or `U2=50%` for one user cluster or user.
#[derive(Clone, Debug, PartialEq)]
pub struct Growth {
    /// Whose work changes, if not everyone's.
    pub of: Option<String>,
    /// The new amount over the old.
    pub factor: f64,
}

impl FromStr for Growth {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (of, change) =
            text.rsplit_once('=').map_or((None, text), |(of, change)| (Some(of.trim()), change));
        let factor = parse_percent_change(change).filter(|&factor| factor > 0.0 && factor <= MAX_FACTOR);
        factor.map(|factor| Self { of: of.map(str::to_owned), factor }).ok_or_else(|| {
            ParseError(format!("{text:?} is not a growth above -100% and up to 1000%, such as 20% or U2=50%"))
        })
    }
}

impl fmt::Display for Growth {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let direction = if self.factor < 1.0 { "less" } else { "more" };
        write!(out, "{}% {direction} work", readable(100.0 * (self.factor - 1.0).abs()))?;
        self.of.iter().try_for_each(|of| write!(out, " from {of}"))
    }
}

/// The jobs of a pool of some size, with each user's work multiplied by their factor.
pub(super) fn grow(jobs: &[QueuedJob], size: Amounts, factors: &[f64], seed: u64) -> Vec<QueuedJob> {
    let counted = || jobs.iter().filter(|job| job.counts);
    let (Some(first), Some(last)) = (counted().next(), counted().next_back()) else { return jobs.to_vec() };
    let (start, span) = (first.submit, last.submit - first.submit + 1);
    let period = (span / MIN_PERIODS).clamp(1, Step::DAY.seconds());
    let cycles = [Step::WEEK, Step::DAY].map(Step::seconds);
    let cycle = cycles.into_iter().find(|cycle| span >= MIN_CYCLES * cycle).unwrap_or(period);
    // Users who grow alike are sampled together, so that the work of them all comes out right.
    let mut groups: BTreeMap<u64, BTreeMap<(u32, i64), Vec<&QueuedJob>>> = BTreeMap::new();
    for job in counted() {
        let days = groups.entry(factors[job.user as usize].to_bits()).or_default();
        days.entry((job.user, (job.submit - start) / period)).or_default().push(job);
    }
    let work = |job: &QueuedJob| f64::from(job.run) * largest_share(job.need, size);
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut grown: Vec<QueuedJob> = jobs.iter().filter(|job| !job.counts).copied().collect();
    for (factor, days) in groups {
        let (factor, mut days) = (f64::from_bits(factor), Vec::from_iter(days.into_values()));
        let total: f64 = days.iter().flatten().map(|job| work(job)).sum();
        for copy in 0..factor.ceil() as u32 {
            let share = factor - f64::from(copy);
            let mut left = if share < 1.0 { share * total } else { f64::INFINITY };
            rng.shuffle(&mut days);
            for day in &days {
                // A copy wraps round to the log's start, and must not land after its end.
                let whole = (span + cycle - 1) / cycle;
                let moved = |job: &QueuedJob, shift: i64| (job.submit - start + shift) % (whole * cycle);
                let fitting = |shift: &i64| day.iter().all(|job| moved(job, *shift) < span);
                let shifts = std::iter::repeat_with(|| cycle * rng.i64(1..=whole.max(2) - 1));
                let shift = if copy == 0 { 0 } else { shifts.take(8).find(fitting).unwrap_or(0) };
                for job in day {
                    if left < work(job) / 2.0 {
                        break;
                    }
                    left -= work(job);
                    let submit = start + moved(job, shift);
                    grown.push(QueuedJob { submit, user: job.user + copy * factors.len() as u32, ..**job });
                }
                // Going on would fill what is left with the small jobs only.
                if left < total / days.len() as f64 / 2.0 {
                    break;
                }
            }
        }
    }
    grown.sort_by_key(|job| (job.submit, job.source));
    grown
}
