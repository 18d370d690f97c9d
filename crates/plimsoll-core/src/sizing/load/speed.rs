//! How much the machine's own speed varies, from the CPU time that like runs took for each request.
//!
//! A shared machine is fast or slow for a minute at a time, with no steal time or other load to show for it. The
//! runs that confirm a rate follow one another, and so may all meet a fast spell.

use plimsoll_learn::stats::median;

use super::Offered;
use crate::model::{Run, Runs};

/// Runs of a size are alike if their rates are within this ratio. A busier server needs less for each request.
const LIKE_RATES: f64 = 1.05;
/// With fewer pairs of them, one odd run would decide.
const MIN_PAIRS: usize = 5;
/// The median distance between two normal numbers, in deviations.
const MEDIAN_DISTANCE: f64 = 0.954;

/// The deviation of the log of the speed between runs. It is zero if their use of CPU was not recorded.
pub(super) fn scatter(runs: &Runs, offered: &Offered) -> f64 {
    let time_each = |run: &Run| {
        let served = offered.served(run).unwrap_or(offered.rate(run));
        Some((run.cpu_used? / served).ln()).filter(|time| time.is_finite() && !offered.falls_short(run))
    };
    let timed: Vec<(&Run, f64)> = runs.rows.iter().filter_map(|run| Some((run, time_each(run)?))).collect();
    let mut distances = Vec::new();
    for (index, (run, time)) in timed.iter().enumerate() {
        let is_alike = |other: &Run| {
            (offered.rate(run) / offered.rate(other)).ln().abs() <= LIKE_RATES.ln()
                && offered.is_at(other, &run.inputs)
        };
        distances.extend(
            timed[..index].iter().filter(|other| is_alike(other.0)).map(|other| (time - other.1).abs()),
        );
    }
    if distances.len() < MIN_PAIRS { 0.0 } else { median(&distances) / MEDIAN_DISTANCE }
}
