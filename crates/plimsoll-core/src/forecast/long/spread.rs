//! How far the truth may lie from a forecast months ahead.
//!
//! A trial's errors have two parts: that of the level over a fortnight, which grows with the lead, and each day's
//! noise around that level, which does not.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

use plimsoll_learn::robust::select_share;
use plimsoll_learn::stats;

use super::trials::Trials;
use super::{Logs, TWO_YEARS};
use crate::forecast::distribution::{Distribution, NINETY_FIFTH, SCORES, Tail};

/// The days over which a level is measured, where a history is many times as long.
const FORTNIGHT: usize = 14;
/// A quiet day errs by less than a busy one, but not in proportion: the trend has this share in an error's size.
const TREND_SHARE: f64 = 0.4;
/// A level that was missed by more than this log ratio counts as this, so that one launch does not set every interval.
const MAX_MISS: f64 = 1.5;
/// After this many days an error in the slope has done as much as the level's wandering.
const SLOPE_DAYS: f64 = 365.0;
/// Beyond the leads that were tried, the variance grows with this power of the lead: a random walk's is 1, and a
/// wrong slope's is 2.
const UNTESTED_POWER: f64 = 1.5;
/// Errors of level have heavier tails than a normal distribution, and few of them do not overlap in time. They are
/// widened by the first of these, and by the second over that number.
const WIDENING: (f64, f64) = (1.2, 0.5);
/// Demand surprises upwards more often than downwards, so the level's error counts this many times on that side.
const UPWARD: f64 = 1.2;
/// The level's variance is described at this many days ahead, where it is compared with other figures.
const HALF_YEAR: f64 = 182.0;
/// In counts of people's activity, the level half a year on errs by about this many times a day's noise.
const USUAL_ERROR_PER_NOISE: f64 = 3.0;
/// A few years hold few half years, so a series' own error moves this share of the way to that usual one. The pull
/// fades as they differ, since a filling disk or pure noise is another kind of series.
const PULL: f64 = 0.7;
/// With no history, a season or a turn of the trend that has not been seen adds the usual error half a year on,
/// within these bounds.
const UNSEEN: (f64, f64) = (0.1, 0.22);
/// It takes this many trials to trust what the nearest leads missed by.
const MIN_NEAR_MISSES: f64 = 6.0;

pub(super) struct Spread {
    /// The level's variance is the first, plus the second times [`growth`].
    variance: (f64, f64),
    /// The level's variance in the first block of leads, and the days to that block's middle.
    nearest: (f64, f64),
    /// In days: the furthest lead that was tried, and the time that the trials span.
    reach: f64,
    span: f64,
    /// What scales the level's variance towards the usual one.
    pull: f64,
    unseen: f64,
    /// The noise, in units of [`size`].
    above: Tail,
    below: Tail,
}

/// How a level's variance grows with the days ahead.
fn growth(days: f64) -> f64 {
    days * (1.0 + days / SLOPE_DAYS)
}

/// What the errors of a forecast are in proportion to.
fn size(level: f64, forecast: f64) -> f64 {
    (forecast + TREND_SHARE * (level - forecast)).exp()
}

impl Spread {
    pub(super) fn fit(logs: &Logs, trials: &Trials) -> Self {
        let count = logs.filled.len();
        let block = if logs.days == 1.0 && count >= FORTNIGHT { (count / 8).clamp(7, FORTNIGHT) } else { 1 };
        // For each block of leads: the sum of the level's misses, and their number.
        let mut misses = vec![(0.0, 0.0); trials.reach().div_ceil(block)];
        let mut noise = Vec::new();
        for trial in &trials.made {
            let error =
                |index: usize| Some((index, logs.observed[trial.origin + index]? - trial.forecasts[index]));
            for (first, (sum, number)) in (0..trial.forecasts.len()).step_by(block).zip(&mut misses) {
                let errors: Vec<_> =
                    (first..trial.forecasts.len().min(first + block)).filter_map(error).collect();
                if 2 * errors.len() < block {
                    continue;
                }
                let level = select_share(&mut errors.iter().map(|error| error.1).collect::<Vec<_>>(), 0.5);
                (*sum, *number) = (*sum + level.abs().min(MAX_MISS), *number + 1.0);
                noise.extend(errors.iter().map(|&(index, error)| {
                    let forecast = trial.forecasts[index];
                    forecast.exp() * (error - level).exp_m1() / size(trial.levels[index], forecast)
                }));
            }
        }
        // From mean absolute errors, since a mean of squares would be that of the one worst miss.
        let variances =
            misses.iter().enumerate().filter(|(_, miss)| miss.1 > 0.0).map(|(index, &(sum, number))| {
                let days = (index as f64 * block as f64 + (block as f64 + 1.0) / 2.0) * logs.days;
                (growth(days), FRAC_PI_2 * (sum / number).powi(2), number)
            });
        let variances: Vec<(f64, f64, f64)> = variances.collect();
        let variance = rising_line(&variances);
        let nearest = variances
            .first()
            .filter(|first| first.2 >= MIN_NEAR_MISSES)
            .map_or(f64::INFINITY, |first| first.1);
        let usual_noise = noise.iter().map(|noise| noise.abs()).sum::<f64>() / noise.len().max(1) as f64;
        let mut tail = |side: f64| {
            let share = |score: f64| stats::normal_chance(side * score);
            SCORES.map(|score| (side * select_share(&mut noise, share(score))).max(0.0))
        };
        let mut spread = Self {
            variance,
            nearest: (nearest, (block as f64 + 1.0) / 2.0 * logs.days),
            reach: trials.reach().max(1) as f64 * logs.days,
            span: trials.made.first().map_or(1, |first| count - first.origin) as f64 * logs.days,
            pull: 1.0,
            unseen: (USUAL_ERROR_PER_NOISE * usual_noise).clamp(UNSEEN.0, UNSEEN.1)
                * (1.0 - count as f64 * logs.days / TWO_YEARS).max(0.0),
            above: tail(1.0),
            below: tail(-1.0),
        };
        // Compared in the middle of half a year, where a random walk has half of its variance at the end.
        let own = spread.level_variance(HALF_YEAR / 2.0).sqrt();
        let gap = (USUAL_ERROR_PER_NOISE * usual_noise * FRAC_1_SQRT_2 / own).ln();
        if gap.is_finite() {
            spread.pull = (2.0 * gap * PULL * (-PULL * gap * gap).exp()).exp();
        }
        spread
    }

    fn level_variance(&self, days: f64) -> f64 {
        let (fixed, growing) = self.variance;
        let tested = fixed + growing * growth(days.min(self.reach));
        // What is fixed is mostly noise, which does not grow.
        let untested = (tested - fixed / 2.0) * ((days / self.reach).max(1.0).powf(UNTESTED_POWER) - 1.0);
        // The line's height can take up errors from far leads. No error grows faster than a wrong slope's does.
        let (nearest, first) = self.nearest;
        (self.pull * (tested + untested)).min(nearest * (days / first).max(1.0).powi(2))
    }

    /// The noise's 95th percentile, as a share of the level.
    pub(super) fn noise_above(&self) -> f64 {
        self.above[NINETY_FIFTH].hypot(SCORES[NINETY_FIFTH] * self.variance.0.min(self.nearest.0).sqrt())
    }

    /// The step at `lead`, whose trend and forecast have the logarithms `level` and `forecast`.
    pub(super) fn around(&self, logs: &Logs, lead: usize, level: f64, forecast: f64) -> Distribution {
        let days = lead as f64 * logs.days;
        let widening = WIDENING.0 + WIDENING.1 * (days / self.span).min(1.0);
        let deviation =
            (widening * self.level_variance(days).sqrt()).hypot(self.unseen * (days / HALF_YEAR).sqrt());
        let size = logs.unit * size(level, forecast);
        let tail = |noise: &Tail, level: fn(f64) -> f64| -> Tail {
            std::array::from_fn(|index| size * noise[index].hypot(level(deviation * SCORES[index])))
        };
        Distribution {
            median: logs.value(forecast),
            above: tail(&self.above, |miss| UPWARD * miss),
            below: tail(&self.below, |miss| 1.0 - (-miss).exp()),
        }
    }
}

/// The height at zero and the slope of the least-squares line through (x, y, weight). Neither is negative.
fn rising_line(points: &[(f64, f64, f64)]) -> (f64, f64) {
    let sum = |term: &dyn Fn(f64, f64) -> f64| {
        points.iter().map(|&(x, y, weight)| weight * term(x, y)).sum::<f64>()
    };
    let total = sum(&|_, _| 1.0).max(f64::MIN_POSITIVE);
    let (mean_x, mean_y) = (sum(&|x, _| x) / total, sum(&|_, y| y) / total);
    let spread = sum(&|x, _| (x - mean_x).powi(2));
    let slope = if points.len() > 1 { (sum(&|x, y| (x - mean_x) * y) / spread).max(0.0) } else { 0.0 };
    match mean_y - slope * mean_x {
        // Whatever the trials say, a level is less sure a year on than it is tomorrow.
        height if height >= 0.0 => (height, slope.max(height / growth(SLOPE_DAYS) / 2.0)),
        _ => (0.0, mean_y / mean_x),
    }
}
