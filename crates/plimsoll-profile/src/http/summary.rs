//! What the requests of one run show.

use plimsoll_core::experiment::Generator;

use crate::capture::{Errors, Reading, percentile};

pub(crate) const METRICS: [&str; 5] = ["mean_ms", "p50_ms", "p95_ms", "p99_ms", "requests_per_s"];

/// The generator's own delay matters from this many seconds, if it is this share of the 99th percentile.
const NOTABLE_LAG: f64 = 1e-3;
const SHARE_OF_LATENCY: f64 = 0.5;
/// It was more than held up if its thread was this busy, or if the median request was this many seconds late.
const BUSY: f64 = 0.7;
const STEADY_LAG: f64 = 0.05;
/// A queue is growing if each quarter of a run is slower than the last, by this many seconds a second in all.
const GROWTH: f64 = 0.005;
/// A run that served under this share of its requests shows its queue by that alone.
const SHORT: f64 = 0.9;

/// One request. Times are seconds since the run began.
#[derive(Debug, Clone, Copy)]
pub(super) struct Request {
    pub(super) due: f64,
    /// How long after that the generator turned to it.
    pub(super) lag: f64,
    /// When it ended, and whether it succeeded.
    pub(super) answer: Option<(f64, bool)>,
}

/// The part of a run that is measured, and when the generator stopped waiting.
#[derive(Debug, Clone, Copy)]
pub(super) struct Window {
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) ended: f64,
    /// False if it fell so far behind that it gave up.
    pub(super) is_complete: bool,
}

pub(crate) struct Summary {
    pub(crate) reading: Reading,
    /// How long the run took, with the wait for its last answers.
    pub(crate) seconds: f64,
    pub(crate) is_queue_growing: bool,
    pub(crate) first_error: Option<String>,
}

impl Summary {
    pub(super) fn of(
        all: &[Request],
        window: Window,
        cpu_seconds: Option<f64>,
        first_error: Option<String>,
    ) -> Self {
        let was_cut_short = !window.is_complete;
        let (start, end) = if was_cut_short { (0.0, window.ended) } else { (window.start, window.end) };
        let requests: Vec<&Request> = all.iter().filter(|request| request.due >= start).collect();
        // One that is still unanswered has taken at least this long.
        let latency = |request: &&Request| match request.answer {
            Some((ended, has_succeeded)) => has_succeeded.then_some(ended - request.due),
            None => Some(window.ended - request.due),
        };
        let mut latencies: Vec<f64> = requests.iter().filter_map(latency).collect();
        let quarters: Vec<f64> = (latencies.chunks(latencies.len().div_ceil(4).max(1)))
            .filter_map(|quarter| percentile(&mut quarter.to_vec(), 0.5))
            .collect();
        let is_served = |request: &&Request| {
            request
                .answer
                .is_some_and(|(ended, has_succeeded)| has_succeeded && (start..=end).contains(&ended))
        };
        let served = all.iter().filter(is_served).count() as f64;
        let is_queue_growing = served >= SHORT * requests.len() as f64
            && quarters.is_sorted()
            && matches!(quarters[..], [first, _, _, last] if last > 2.0 * first && last - first > GROWTH * (end - start));

        let mean = (!latencies.is_empty()).then(|| latencies.iter().sum::<f64>() / latencies.len() as f64);
        let [p50, p95, p99] = [0.5, 0.95, 0.99].map(|share| percentile(&mut latencies, share));
        let mut lags: Vec<f64> = requests.iter().map(|request| request.lag).collect();
        let [usual_lag, worst_lag] = [0.5, 0.99].map(|share| percentile(&mut lags, share).unwrap_or(0.0));
        let is_late =
            was_cut_short || worst_lag > NOTABLE_LAG.max(SHARE_OF_LATENCY * p99.unwrap_or(f64::INFINITY));
        let generator = match is_late {
            true if cpu_seconds > Some(BUSY * end) || usual_lag > STEADY_LAG => Generator::Saturated,
            true => Generator::Late,
            false => Generator::Sound,
        };
        let in_ms = [mean, p50, p95, p99].map(|seconds| Some((seconds? * 1e6).round() / 1e3));
        let values = [&in_ms[..], &[Some((10.0 * served / (end - start)).round() / 10.0)]].concat();
        let errors = Errors::among((requests.len() - latencies.len()) as f64, requests.len() as f64);
        Self {
            reading: Reading { values, errors, generator },
            seconds: window.ended,
            is_queue_growing,
            first_error,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A thousand requests over ten seconds, with the lag and latency that each is given from when it is due.
    fn summary(cpu_seconds: f64, timing: impl Fn(f64) -> (f64, Option<f64>)) -> Summary {
        let request = |index: u32| {
            let due = f64::from(index) / 100.0;
            let (lag, latency) = timing(due);
            Request { due, lag, answer: latency.map(|latency| (due + latency, true)) }
        };
        let requests: Vec<Request> = (0..1000).map(request).collect();
        Summary::of(
            &requests,
            Window { start: 0.0, end: 10.0, ended: 11.0, is_complete: true },
            Some(cpu_seconds),
            None,
        )
    }

    #[test]
    fn a_request_with_no_answer_is_slow_rather_than_left_out() {
        let values = summary(0.0, |due| (0.0, (due < 9.5).then_some(0.001))).reading.values;
        assert_eq!(values[3..], [Some(1400.0), Some(95.0)]);
    }

    #[test]
    fn a_queue_that_grows_is_told_from_one_that_is_long() {
        assert!(summary(0.0, |due| (0.0, Some(0.002 + 0.02 * due))).is_queue_growing);
        assert!(!summary(0.0, |due| (0.0, Some(0.2 + 0.001 * due))).is_queue_growing);
    }

    #[test]
    fn the_generator_is_blamed_only_for_its_own_delay() {
        let stall = |due: f64| if due < 0.5 { 0.1 } else { 0.0 };
        let generator = |summary: Summary| summary.reading.generator;
        assert_eq!(generator(summary(1.0, |due| (0.0, Some(stall(due) + 0.001)))), Generator::Sound);
        assert_eq!(generator(summary(1.0, |due| (stall(due), Some(stall(due) + 0.001)))), Generator::Late);
        assert_eq!(
            generator(summary(9.0, |due| (stall(due), Some(stall(due) + 0.001)))),
            Generator::Saturated
        );
    }
}
