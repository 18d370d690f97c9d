//! What all sites share: the curve of response against load, the scatter, and so the likelihood of a trial.

use super::Outcome;

/// Where each straight piece of the curve begins, as a share of the capacity. The last has no end.
const KNOTS: [f64; PIECES] = [0.0, 0.3, 0.55, 0.7, 0.8, 0.88, 0.94, 1.0];
const PIECES: usize = 8;
/// The curve is zero at this knot. Most trials are near it, so a change of slope there needs no change of level.
const ANCHOR: usize = 4;
/// The mean and deviation of the log of the first slope, and of its change from piece to piece.
/// They admit a straight line, a queue's slow bend and a cliff.
const FIRST_SLOPE: (f64, f64) = (-0.3, 1.0);
const BEND: (f64, f64) = (0.5, 0.7);
/// The same for the log of each scatter: about 3% for the capacity and 12% for the response, within a factor of 4.
const CAPACITY_NOISE: (f64, f64) = (-3.5, 0.7);
const RESPONSE_NOISE: (f64, f64) = (-2.1, 0.7);
/// Exact data must not pin the chain down.
const MIN_NOISE: [f64; 2] = [0.004, 0.01];
/// The mean and deviation of the output lost to overload, per unit of it. Batching can make that a gain.
const COLLAPSE: (f64, f64) = (0.01, 0.06);
/// What each unit of overload adds to the scatter of the output.
const OVERLOAD_NOISE: f64 = 0.015;

/// At the capacity itself a queue never drains.
const MAX_SHARE: f64 = 0.98;
/// A response of over e² times its bound depends on how long the trial was, and says only that it is far over.
const FAR_OVER: f64 = 2.0;
/// The share of trials that something unrelated made worse, and of those that are wrong in any way.
const HICCUPS: f64 = 0.06;
const BLUNDERS: f64 = 0.005;
/// The width of the range over which such a trial's response or output is spread.
const STRAY_RANGE: f64 = 3.0;
/// How far a failed trial's output may be from the capacity, in the half of cases in which it says anything.
const FAILED_OUTPUT_NOISE: f64 = 0.2;
/// π/√3, which gives the logistic distribution a deviation of one. Its tails suit timings better than a normal's.
const LOGISTIC_SCALE: f64 = 1.813_799_364;

fn logistic_chance(score: f64) -> f64 {
    1.0 / (1.0 + (-LOGISTIC_SCALE * score).exp())
}

fn logistic_density(score: f64) -> f64 {
    let tail = (-LOGISTIC_SCALE * score.abs()).exp();
    LOGISTIC_SCALE * tail / (1.0 + tail).powi(2)
}

pub(super) fn logistic_quantile(share: f64) -> f64 {
    (share / (1.0 - share)).ln() / LOGISTIC_SCALE
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    /// The parameters, each standard normal a priori.
    pub(super) deviates: [f64; Self::PARAMETERS],
    slopes: [f64; PIECES],
    heights: [f64; PIECES],
    pub(super) capacity_noise: f64,
    pub(super) response_noise: f64,
    collapse: f64,
    has_bound: bool,
}

impl Shape {
    pub(super) const PARAMETERS: usize = PIECES + 3;

    pub(super) fn new(deviates: [f64; Self::PARAMETERS], has_bound: bool) -> Self {
        let take = |index: usize, (mean, deviation): (f64, f64)| mean + deviation * deviates[index];
        let (mut slopes, mut heights, mut log_slope) = ([0.0; PIECES], [0.0; PIECES], 0.0);
        for (piece, slope) in slopes.iter_mut().enumerate() {
            log_slope += take(piece, if piece == 0 { FIRST_SLOPE } else { BEND });
            *slope = log_slope.exp();
        }
        for piece in 1..PIECES {
            heights[piece] = heights[piece - 1] + slopes[piece - 1] * (KNOTS[piece] - KNOTS[piece - 1]);
        }
        Self {
            deviates,
            slopes,
            heights: heights.map(|height| height - heights[ANCHOR]),
            capacity_noise: MIN_NOISE[0] + take(PIECES, CAPACITY_NOISE).exp(),
            response_noise: MIN_NOISE[1] + take(PIECES + 1, RESPONSE_NOISE).exp(),
            collapse: take(PIECES + 2, COLLAPSE),
            has_bound,
        }
    }

    /// The curve's height and slope at a share of the capacity.
    pub(super) fn at(&self, share: f64) -> (f64, f64) {
        let piece = KNOTS.iter().rposition(|&knot| knot <= share).unwrap_or(0);
        (self.heights[piece] + self.slopes[piece] * (share - KNOTS[piece]), self.slopes[piece])
    }

    /// The share at which the curve has `height`, or zero if it starts above that, and its slope there.
    fn share_at(&self, height: f64) -> (f64, f64) {
        let piece = self.heights.iter().rposition(|&start| start <= height).unwrap_or(0);
        ((KNOTS[piece] + (height - self.heights[piece]) / self.slopes[piece]).max(0.0), self.slopes[piece])
    }

    /// The highest share of its capacity at which a site with this level stays within the bound.
    pub(super) fn highest_share(&self, level: f64) -> f64 {
        if self.has_bound { self.share_at(-level).0.min(MAX_SHARE) } else { MAX_SHARE }
    }

    /// How many deviations `height` is above the curve at `share`, and the deviation there.
    ///
    /// Scatter in the capacity moves the curve sideways. It is turned upright by the slope of the chord, since
    /// the slope at either end is far off near a cliff.
    fn surprise(&self, share: f64, height: f64) -> (f64, f64) {
        let ((expected, slope), (implied, implied_slope)) = (self.at(share), self.share_at(height));
        let sideways = 2.0 * (implied - share) / (implied + share);
        let chord = if sideways.abs() > 1e-9 { (height - expected) / sideways } else { slope * share };
        let deviation =
            |slope: f64| (self.response_noise.powi(2) + (self.capacity_noise * slope).powi(2)).sqrt();
        ((height - expected) / deviation(chord), deviation(implied_slope * implied))
    }

    /// The likelihood of `outcome` at `load`, for a site with this capacity and level.
    pub(super) fn likelihood(&self, load: f64, outcome: Outcome, capacity: f64, level: f64) -> f64 {
        let keeps_up = |output: f64| logistic_chance((capacity - output) / self.capacity_noise);
        let surprise = |response: f64| self.surprise((load - capacity).exp(), response - level);
        let usual = 1.0 - HICCUPS - BLUNDERS;
        match outcome {
            Outcome::KeptUp { output, response } => {
                let shown = output.or(response.is_none_or(|response| response <= 0.0).then_some(load));
                let of_output = shown.map_or(1.0, |output| BLUNDERS + keeps_up(output.min(load)));
                let of_response = response.map_or(1.0, |response| {
                    let (score, deviation) = surprise(response.min(FAR_OVER));
                    if response >= FAR_OVER {
                        return usual * logistic_chance(-score) + HICCUPS / 2.0;
                    }
                    let stray = BLUNDERS + if score > 0.0 { HICCUPS } else { 0.0 };
                    usual * logistic_density(score) / deviation + stray / STRAY_RANGE
                });
                of_output * of_response
            }
            Outcome::Saturated(output) => {
                let overload = (load - output).max(0.0);
                let deviation = (self.capacity_noise.powi(2) + (OVERLOAD_NOISE * overload).powi(2)).sqrt();
                let score = (output + self.collapse * overload - capacity) / deviation;
                let stray = BLUNDERS + if score < 0.0 { HICCUPS } else { 0.0 };
                usual * logistic_density(score) / deviation + stray / STRAY_RANGE
            }
            Outcome::Failed(output) => {
                let within = if self.has_bound { logistic_chance(surprise(0.0).0) } else { 1.0 };
                let of_output = output.map_or(1.0, |output| {
                    logistic_density((output - capacity) / FAILED_OUTPUT_NOISE) / FAILED_OUTPUT_NOISE
                        + 1.0 / STRAY_RANGE
                });
                (HICCUPS / 2.0 + 1.0 - within.min(keeps_up(load))) * of_output
            }
        }
    }
}
