//! A forecast's error on its own past, beside the naive forecasts'.

use serde::Serialize;

use super::Method;
use super::blend::Outcome;
use super::caveat::Caveat;
use super::knots::Knots;

/// Mean absolute errors in the series' unit, over the same past origins and leads, each forecast from earlier steps only.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PastError {
    /// How many past origins were tried.
    pub origins: usize,
    /// The forecast's.
    pub mae: f64,
    /// That of repeating the last value.
    pub last_value_mae: f64,
    /// That of repeating the latest day, if there was a day to repeat at every origin.
    pub seasonal_mae: Option<f64>,
}

impl PastError {
    /// From the outcomes at each tested knot, which counts for as many leads as it stands for.
    pub(super) fn new(knots: &Knots, by_knot: &[Vec<Outcome>], origins: usize) -> Self {
        let leads = *knots.leads(by_knot.len() - 1).end();
        let mae = |forecast: fn(&Outcome) -> f64| {
            let of_knot = |(knot, outcomes): (usize, &Vec<Outcome>)| {
                let total: f64 =
                    outcomes.iter().map(|outcome| (forecast(outcome) - outcome.example.actual).abs()).sum();
                knots.leads(knot).count() as f64 * total / outcomes.len() as f64
            };
            by_knot.iter().enumerate().map(of_knot).sum::<f64>() / leads as f64
        };
        let has_days = by_knot.iter().flatten().all(|outcome| outcome.example.case.profile.naive.is_some());
        Self {
            origins,
            mae: mae(|outcome| outcome.value),
            last_value_mae: mae(|outcome| outcome.example.case.recent.last),
            seasonal_mae: has_days.then(|| mae(|outcome| outcome.example.case.seasonal())),
        }
    }

    pub(super) fn caveat(&self) -> Option<Caveat> {
        let (best, naive) = match self.seasonal_mae {
            Some(seasonal) if seasonal < self.last_value_mae => (seasonal, Method::Seasonal),
            _ => (self.last_value_mae, Method::Last),
        };
        (self.mae >= best).then_some(Caveat::NoBetterThanNaive(naive))
    }
}
