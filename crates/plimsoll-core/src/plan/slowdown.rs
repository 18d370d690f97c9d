//! How much slower production is than its model, and what a replica then still carries.
//!
//! If every request takes `f` times as long, the service behaves at a rate `r` as it did at `f * r`, with all
//! its latencies `f` times as long. So each step of production gives one estimate of `f`.

use plimsoll_learn::stats;
use serde::Serialize;

use crate::units::tidy;

/// The median of this many recent steps counts, so that a spike or a restart moves nothing,
const STEPS: usize = 12;
/// and with fewer than this nothing is said.
const MIN_STEPS: usize = 6;
/// A smaller slowdown is within the noise between runs.
const TOLERATED: f64 = 1.1;
/// A replica keeps at least this share of its capacity. Beyond that, the cause is rarely one that replicas cure.
const MIN_CORRECTION: f64 = 0.5;
/// No slowdown or speed-up beyond this factor is looked for.
const MAX_FACTOR: f64 = 1000.0;

/// One step of production.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Observed {
    /// The load on one replica, in the unit of the model's offered rate.
    pub rate: f64,
    /// The latency that the target bounds, in seconds.
    pub latency: f64,
}

/// Production beside the model.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Slowdown {
    /// How many times as long a request takes as the model says.
    pub factor: f64,
    /// The share of its measured capacity with which a replica is credited. It is never above 1.
    pub correction: f64,
    /// Whether the slowdown calls for more than the largest correction.
    pub is_at_limit: bool,
    /// The steps that were compared.
    pub steps: usize,
}

/// The greatest value within `MAX_FACTOR` of `scale` that `is_low`, or else the least.
fn highest(scale: f64, is_low: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (scale / MAX_FACTOR, scale * MAX_FACTOR);
    for _ in 0..16 {
        let middle = (low * high).sqrt();
        if is_low(middle) { low = middle } else { high = middle }
    }
    low
}

impl Slowdown {
    /// `model` gives the typical latency at a rate, `bound` is the target, and `max_rate` is what one replica carried.
    pub(super) fn of(
        observed: &[Observed],
        model: impl Fn(f64) -> f64,
        bound: f64,
        max_rate: f64,
    ) -> Option<Self> {
        let recent = &observed[observed.len().saturating_sub(STEPS)..];
        if recent.len() < MIN_STEPS {
            return None;
        }
        let of_step =
            |step: &Observed| highest(1.0, |factor| factor * model(factor * step.rate) <= step.latency);
        let factor = stats::median(&recent.iter().map(of_step).collect::<Vec<_>>());
        let carried = |factor: f64| highest(max_rate, |rate| factor * model(factor * rate) <= bound);
        let needed =
            if factor > TOLERATED { (carried(factor) / carried(1.0)).min(1.0 / factor) } else { 1.0 };
        let rounded = |share: f64| tidy((100.0 * share).round() / 100.0);
        Some(Self {
            factor: rounded(factor),
            correction: rounded(needed.max(MIN_CORRECTION)),
            is_at_limit: needed < MIN_CORRECTION,
            steps: recent.len(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An M/M/1 queue that serves `speed` requests a second.
    fn latency(speed: f64, rate: f64) -> f64 {
        if rate < speed { 1.0 / (speed - rate) } else { f64::INFINITY }
    }

    fn slowdown(speeds: &[f64]) -> Option<Slowdown> {
        let observed: Vec<_> =
            speeds.iter().map(|&speed| Observed { rate: 20.0, latency: latency(speed, 20.0) }).collect();
        Slowdown::of(&observed, |rate| latency(100.0, rate), 0.05, 80.0)
    }

    #[test]
    fn a_slower_queue_carries_what_theory_says() {
        // At 50 ms it carries its speed less 20.
        let figures =
            |speed| slowdown(&[speed; 12]).map(|found| (found.factor, found.correction, found.is_at_limit));
        assert_eq!(figures(80.0), Some((1.25, 0.75, false)));
        assert_eq!(figures(95.0), Some((1.05, 1.0, false)));
        assert_eq!(figures(200.0), Some((0.5, 1.0, false)));
        assert_eq!(figures(25.0), Some((4.0, 0.5, true)));
    }

    #[test]
    fn a_short_spell_corrects_nothing() {
        assert_eq!(slowdown(&[&[100.0; 7][..], &[30.0; 5]].concat()).unwrap().correction, 1.0);
        assert_eq!(slowdown(&[30.0; 5]), None);
    }
}
