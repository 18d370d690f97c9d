//! A forecast: a distribution for each step ahead.

use plimsoll_learn::stats;
use serde::Serialize;

use super::caveat::Caveat;
use super::{EventEffect, Method, PastError};
use crate::Warning;
use crate::units::Step;

/// The normal scores of the 60th, 70th, 80th, 90th, 95th, 97.5th and 99th percentiles.
pub(super) const SCORES: [f64; 7] = [0.2533, 0.5244, 0.8416, 1.2816, 1.6449, 1.96, 2.3263];
/// Where in `SCORES` the 95th percentile is.
pub(super) const NINETY_FIFTH: usize = 4;
/// Shares nearer than this to 0 or 1 count as this, so that every quantile is finite.
const MIN_SHARE: f64 = 1e-9;

/// Distances from the median to one side, at each of `SCORES`. They never fall.
pub(super) type Tail = [f64; SCORES.len()];

/// What one step may hold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Distribution {
    pub(super) median: f64,
    pub(super) above: Tail,
    pub(super) below: Tail,
}

impl Distribution {
    /// With normal tails that pass through `lower` at the 5th percentile and `upper` at the 95th.
    pub(super) fn normal(lower: f64, median: f64, upper: f64) -> Self {
        let tail = |distance: f64| SCORES.map(|score| distance.max(0.0) * score / SCORES[NINETY_FIFTH]);
        Self { median, above: tail(upper - median), below: tail(median - lower) }
    }

    /// That of `factor` times the value, plus `addition`.
    pub(super) fn moved(&self, factor: f64, addition: f64) -> Self {
        let [above, below] = [self.above, self.below].map(|tail| tail.map(|distance| factor * distance));
        Self { median: (factor * self.median + addition).max(0.0), above, below }
    }

    /// With each quantile moved `share` of the way to `other`'s.
    pub(super) fn blend(&self, other: &Self, share: f64) -> Self {
        let mix = |own: f64, other: f64| (1.0 - share) * own + share * other;
        Self {
            median: mix(self.median, other.median),
            above: std::array::from_fn(|index| mix(self.above[index], other.above[index])),
            below: std::array::from_fn(|index| mix(self.below[index], other.below[index])),
        }
    }

    /// With the same median, and tails that reach at least as far as `other`'s.
    pub(super) fn covering(&self, other: &Self) -> Self {
        let gap = other.median - self.median;
        Self {
            median: self.median,
            above: std::array::from_fn(|index| self.above[index].max(other.above[index] + gap)),
            below: std::array::from_fn(|index| self.below[index].max(other.below[index] - gap)),
        }
    }

    pub(super) fn quantile(&self, share: f64) -> f64 {
        let score = stats::normal_quantile(share.clamp(MIN_SHARE, 1.0 - MIN_SHARE));
        let offset = if score >= 0.0 { distance(&self.above, score) } else { -distance(&self.below, -score) };
        (self.median + offset).max(0.0)
    }
}

/// A share to blend by: 0 up to `from`, 1 from `to` on, and a straight line between them.
pub(super) fn ramp(value: f64, (from, to): (f64, f64)) -> f64 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

fn distance(tail: &Tail, score: f64) -> f64 {
    let above = SCORES.partition_point(|&known| known < score);
    if above == SCORES.len() {
        // An exponential tail, in which distance grows with the square of the score, through the 95th and 99th percentiles.
        let (near, far) = (above - 3, above - 1);
        let onward = (score.powi(2) - SCORES[far].powi(2)) / (SCORES[far].powi(2) - SCORES[near].powi(2));
        return tail[far] + onward * (tail[far] - tail[near]);
    }
    let (from_score, from) = above.checked_sub(1).map_or((0.0, 0.0), |below| (SCORES[below], tail[below]));
    (from + (tail[above] - from) * (score - from_score) / (SCORES[above] - from_score)).min(tail[above])
}

/// The steps after the last value seen, and how they were made.
pub(super) struct Prediction {
    pub(super) steps: Vec<Distribution>,
    pub(super) members: Vec<MemberWeight>,
    pub(super) past_error: Option<PastError>,
    pub(super) caveats: Vec<Caveat>,
}

impl Prediction {
    /// That of one `method` that could not be tested.
    pub(super) fn untested(steps: Vec<Distribution>, method: Method, caveat: Caveat) -> Self {
        Self {
            steps,
            members: vec![MemberWeight { method, weight: 1.0 }],
            past_error: None,
            caveats: vec![caveat],
        }
    }
}

/// A member's part in a forecast.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MemberWeight {
    /// The member.
    pub method: Method,
    /// Its share, averaged over the leads.
    pub weight: f64,
}

/// The coming steps of one series. Leads count from 1, which is the step after the last one seen.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// The start of the first step, in Unix seconds.
    pub start: i64,
    /// The length of each step.
    pub step: Step,
    /// What it is made of.
    pub members: Vec<MemberWeight>,
    /// How it did on the series' own past, where that was long enough to try.
    pub past_error: Option<PastError>,
    /// Its caveats, which do not name the series.
    pub warnings: Vec<Warning>,
    /// What holidays and events were taken to do.
    pub events: Vec<EventEffect>,
    pub(super) steps: Vec<Distribution>,
    /// For each step, if the method has a trend and seasons.
    pub(super) seasons: Vec<Seasons>,
    /// For each step, if there are holidays or events.
    pub(super) event_factors: Vec<f64>,
}

/// The factors by which the seasons raise one step above the trend.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Seasons {
    /// That of the day of the week, and of the time of day.
    pub(super) weekly: f64,
    pub(super) yearly: f64,
}

impl Forecast {
    /// How many steps it covers.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Never true: a forecast covers at least one step.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The start of the step at `lead`.
    pub fn time(&self, lead: usize) -> i64 {
        self.step.after(self.start, lead as i64 - 1)
    }

    /// The median at `lead`. A lead outside the horizon is taken as the nearest one inside.
    pub fn value(&self, lead: usize) -> f64 {
        self.at(lead).median
    }

    /// The value that demand at `lead` stays at or under with chance `share`. It is never negative, and never falls as `share` rises.
    pub fn quantile(&self, lead: usize, share: f64) -> f64 {
        self.at(lead).quantile(share)
    }

    /// The central interval that holds demand at `lead` with chance `level`.
    pub fn interval(&self, lead: usize, level: f64) -> (f64, f64) {
        (self.quantile(lead, 0.5 - level / 2.0), self.quantile(lead, 0.5 + level / 2.0))
    }

    fn at(&self, lead: usize) -> &Distribution {
        &self.steps[lead.clamp(1, self.steps.len()) - 1]
    }
}
