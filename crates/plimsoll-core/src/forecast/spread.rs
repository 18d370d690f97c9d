//! How far above and below a forecast the truth may lie, learned from forward errors.
//!
//! Each side has a scale, mixed from features such as recent volatility and the room left below recent highs. Errors
//! divided by that scale give the shape of the tail. So a quiet night gets a narrow band and a busy noon a wide one.

use std::collections::BTreeMap;

use plimsoll_learn::robust::{PositiveQuantile, WeightedSum, select_quantile};
use plimsoll_learn::{Dataset, LearnError, Learner, Matrix, stats};

use super::blend::{Disagreement, Outcome};
use super::case::Case;
use super::distribution::{SCORES, Tail};
use super::history::History;
use super::recent::MIN_DAY;

const SCALE: PositiveQuantile = PositiveQuantile { share: 0.95, passes: 40 };
/// No scale is less than this share of the mean one, because errors are divided by it.
const MIN_SCALE: f64 = 0.02;
/// Scales are judged on the errors that they were fitted to, which flatters them. Bands widen by this much for it,
const WIDENING: f64 = 0.03;
/// by this over the number of errors, counted as at least `MIN_OUTCOMES`,
const WIDENING_FOR_FITTING: f64 = 25.0;
const MIN_OUTCOMES: usize = 400;
/// and by this over the number of errors that do not overlap in time.
const WIDENING_FOR_FEW: f64 = 1.0;
/// Where in `SCORES` the 80th and 95th percentiles are. Beyond the second, few errors have been seen.
const TAIL_FIT: (usize, usize) = (2, 4);
/// A 95th percentile that rests on this many days or fewer says more about those incidents than about tomorrow,
const FEW_INCIDENTS: f64 = 2.5;
/// but keeps at least this share of its distance.
const MIN_SHARE_KEPT: f64 = 0.65;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Above,
    Below,
}

impl Side {
    /// How far `value` lies to this side of `forecast`.
    fn distance(self, forecast: f64, value: f64) -> f64 {
        if self == Self::Above { value - forecast } else { forecast - value }
    }

    /// Amounts that grow when a miss on this side is likely to be large.
    fn features(self, case: &Case, forecast: f64, members: Disagreement) -> [f64; 14] {
        let recent = case.recent;
        let room = |(low, high): (f64, f64)| {
            self.distance(forecast, if self == Self::Above { high } else { low }).max(0.0)
        };
        [
            1.0,
            forecast,
            recent.volatility[0],
            recent.volatility[1],
            recent.mean_deviation,
            case.profile.volatility,
            room(recent.ranges[0]),
            room(recent.ranges[1]),
            room(case.profile.range),
            room((recent.last, recent.last)),
            room(members.range),
            members.distance,
            case.profile.range.1 - case.profile.range.0,
            (forecast - recent.ranges[1].0).max(0.0),
        ]
    }
}

/// One side of the errors at one knot.
pub(super) struct Spread {
    side: Side,
    scale: WeightedSum,
    min_scale: f64,
    shape: Tail,
    largest_miss: f64,
}

impl Spread {
    /// `independent` is about how many of the outcomes do not overlap in time.
    pub(super) fn fit(
        side: Side,
        history: &History,
        outcomes: &[Outcome],
        independent: f64,
    ) -> Result<Self, LearnError> {
        let features = Matrix::from_rows(
            outcomes
                .iter()
                .map(|outcome| side.features(&outcome.example.case, outcome.value, outcome.members)),
        );
        let misses =
            outcomes.iter().map(|outcome| side.distance(outcome.value, outcome.example.actual)).collect();
        let weights =
            outcomes.iter().map(|outcome| history.recency(outcome.example.case.recent.origin)).collect();
        let data = Dataset { weights, ..Dataset::new(features, misses)? };
        let scale = SCALE.fit(&data)?;
        let scales: Vec<f64> = data.inputs.rows().map(|features| scale.of(features)).collect();
        let min_scale = (MIN_SCALE * stats::mean(&scales)).max(f64::MIN_POSITIVE);
        let largest_miss = data.outputs.iter().fold(0.0, |largest, miss| miss.abs().max(largest));
        let scaled = data.outputs.iter().zip(scales).map(|(miss, scale)| miss / (scale + min_scale));
        let widening = 1.0
            + WIDENING_FOR_FITTING / outcomes.len().max(MIN_OUTCOMES) as f64
            + WIDENING
            + WIDENING_FOR_FEW / independent;
        let scaled: Vec<(f64, f64)> = scaled.zip(data.weights).collect();
        let day = history.calendar.day.max(MIN_DAY);
        let days = outcomes.iter().map(|outcome| outcome.example.case.target() / day);
        let shape = shape(scaled.clone());
        // Only the upper bound is paid for.
        let shape = if side == Side::Above { temper(shape, &scaled, days) } else { shape };
        let shape = shape.map(|distance| widening * distance);
        Ok(Self { side, scale, min_scale, shape, largest_miss })
    }

    pub(super) fn tail(&self, case: &Case, forecast: f64, members: Disagreement) -> Tail {
        let scale = self.scale.of(&self.side.features(case, forecast, members)) + self.min_scale;
        // A jump from near nothing is a huge multiple of the scale before it, and the scale after it is large too.
        // Their product means nothing, so no tail is wider than a normal one with this deviation.
        let widest = self.largest_miss.max(forecast);
        std::array::from_fn(|index| (scale * self.shape[index]).min(widest * SCORES[index]))
    }
}

/// Moves the 95th percentile towards the one that the 80th implies, as far as the `misses` beyond it come from few
/// `days`. Further quantiles stay, since incidents are what they are for.
fn temper(mut tail: Tail, misses: &[(f64, f64)], days: impl Iterator<Item = usize>) -> Tail {
    let (near, far) = TAIL_FIT;
    let mut by_day: BTreeMap<usize, f64> = BTreeMap::new();
    for (&(_, weight), day) in misses.iter().zip(days).filter(|(miss, _)| miss.0 >= tail[far]) {
        *by_day.entry(day).or_default() += weight;
    }
    // Kish's effective number.
    let incidents =
        by_day.values().sum::<f64>().powi(2) / by_day.values().map(|weight| weight * weight).sum::<f64>();
    let excess = (tail[far] - tail[near] * SCORES[far] / SCORES[near]).max(0.0);
    tail[far] = (tail[far] - (FEW_INCIDENTS / incidents).min(1.0) * excess).max(MIN_SHARE_KEPT * tail[far]);
    tail[far - 1] = tail[far - 1].min(tail[far]);
    tail
}

/// Quantiles of (scaled miss, weight). Far ones are at least what a normal tail would give, as rare misses may not have happened yet.
fn shape(mut misses: Vec<(f64, f64)>) -> Tail {
    let mut tail = SCORES.map(|score| select_quantile(&mut misses, stats::normal_chance(score)).max(0.0));
    let (near, far) = TAIL_FIT;
    let slope = (tail[far] - tail[near]) / (SCORES[far] - SCORES[near]);
    for index in far + 1..tail.len() {
        tail[index] = tail[index].max(tail[index - 1] + slope * (SCORES[index] - SCORES[index - 1]));
    }
    tail
}
