//! Spikes, which a robust forecast leaves out but which are what first passes a capacity.

use std::collections::VecDeque;

use plimsoll_learn::random::Rng;
use plimsoll_learn::stats;

use super::quantiles::QuantileForecast;
use crate::units::Step;

/// A spike passes the peak of this many steps before it, and of at least a week, so that no cycle counts as one.
const WINDOW: usize = 28;
/// This many windows of history count: two years of days.
const WINDOWS: usize = 26;

/// How often a step has passed the recent peak, and by how much.
#[derive(Debug, Clone, Default)]
pub(super) struct Spikes {
    /// For each past step, its ratio to the peak before it.
    ratios: Vec<f64>,
    /// For each coming step, the recent peak of the forecast.
    peaks: Vec<f64>,
}

/// The highest of each value and those before it, `window` in all.
fn rolling_peaks(values: &[f64], window: usize) -> Vec<f64> {
    let mut falling: VecDeque<usize> = VecDeque::new();
    let peak = |index: usize| {
        while falling.pop_back_if(|earlier| values[*earlier] <= values[index]).is_some() {}
        falling.push_back(index);
        falling.pop_front_if(|first| *first + window <= index);
        values[falling[0]]
    };
    (0..values.len()).map(peak).collect()
}

impl Spikes {
    /// There are none in a history of under three windows, which cannot say how rare they are.
    pub(super) fn of(history: &[f64], step: Step, forecast: &QuantileForecast) -> Self {
        let window = WINDOW.max(step.count_in(Step::WEEK.seconds()));
        if history.len() < 3 * window {
            return Self::default();
        }
        let history = &history[history.len().saturating_sub(WINDOWS * window)..];
        let before = rolling_peaks(history, window);
        let ratio = |(value, peak): (&f64, &f64)| if *peak > 0.0 { value / peak } else { 0.0 };
        let medians: Vec<f64> = (0..forecast.leads()).map(|lead| forecast.quantile(lead, 0.5)).collect();
        Self {
            ratios: history[window..].iter().zip(&before[window - 1..]).map(ratio).collect(),
            peaks: rolling_peaks(&medians, window),
        }
    }

    /// For a lead and a chance, a height that every spike of a whole future stays under with that chance.
    pub(super) fn ceiling(&self) -> impl Fn(usize, f64) -> f64 {
        let ratios = stats::sorted(&self.ratios);
        move |lead, chance| {
            let rank = (chance.powf(1.0 / self.peaks.len() as f64) * ratios.len() as f64).ceil() as usize;
            let ratio = ratios.get(rank.saturating_sub(1)).filter(|ratio| **ratio > 1.0);
            ratio.map_or(0.0, |ratio| ratio * self.peaks[lead])
        }
    }

    /// The height of a spike at `lead`, or zero if there is none.
    pub(super) fn draw(&self, lead: usize, rng: &mut Rng) -> f64 {
        rng.choice(&self.ratios).filter(|ratio| **ratio > 1.0).map_or(0.0, |ratio| ratio * self.peaks[lead])
    }
}
