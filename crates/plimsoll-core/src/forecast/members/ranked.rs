//! Autoregression around the cycles of the hour, the day and the week, on normal scores.
//!
//! Ranks make a burst, or a ceiling that demand keeps hitting, an ordinary value, so a linear model suits any series.

use plimsoll_learn::{LearnError, stats, timeseries};

use super::{Fitted, Member, Training};
use crate::forecast::calendar::{DAY, HOUR};
use crate::forecast::case::Case;
use crate::forecast::history::History;

/// The latest steps that a forecast goes by: a little over a day of hours.
const ORDER: usize = 26;
/// A step counts half after this many days, or this many steps if that is longer.
const HALF_LIFE: (usize, usize) = (21, 120);
/// The scores are exact at this many values, and lie on straight lines between them.
const KNOTS: usize = 64;
/// This share of a step's unexplained variance is added as noise, which shrinks the weights.
const RIDGE: f64 = 0.05;
/// Within this many seconds, the present says more than the day of the week does.
const NEAR_SECONDS: i64 = 3 * HOUR;

/// Values and their normal scores, both rising.
struct Scale {
    values: Vec<f64>,
    scores: Vec<f64>,
}

impl Scale {
    fn of(values: &[f64]) -> Self {
        let sorted = stats::sorted(values);
        let count = sorted.len() as f64;
        let highest = stats::normal_quantile(1.0 - 0.5 / count);
        let at = |knot: usize| {
            let share = stats::normal_chance(highest * (2.0 * knot as f64 / KNOTS as f64 - 1.0));
            sorted[((share * count) as usize).min(sorted.len() - 1)]
        };
        let mut values: Vec<f64> = (0..=KNOTS).map(at).collect();
        values.dedup();
        let score = |&value: &f64| {
            let ranks = sorted.partition_point(|&other| other < value)
                + sorted.partition_point(|&other| other <= value);
            stats::normal_quantile(ranks as f64 / 2.0 / count)
        };
        Self { scores: values.iter().map(score).collect(), values }
    }
}

/// What `at`, which is among the rising `from`, corresponds to in `to`. Beyond the ends it is the nearer end's.
fn convert(from: &[f64], to: &[f64], at: f64) -> f64 {
    let above = from.partition_point(|&known| known <= at);
    if above == 0 || above == from.len() {
        return to[above.saturating_sub(1)];
    }
    to[above - 1] + (to[above] - to[above - 1]) * (at - from[above - 1]) / (from[above] - from[above - 1])
}

/// A way to sort steps into times that are alike. Each is fitted to what those before it left.
#[derive(Clone, Copy)]
enum Cycle {
    Hour,
    Day,
    Weekend,
    Week,
}

impl Cycle {
    fn slot(self, history: &History, index: usize) -> usize {
        let calendar = &history.calendar;
        let part =
            |seconds: i64, parts: usize| (calendar.phase(index, seconds) * parts as f64 + 1e-9) as usize;
        let hours = calendar.day.min(24);
        match self {
            Self::Hour => part(HOUR, history.step.count_in(HOUR)),
            Self::Day => part(DAY, calendar.day),
            Self::Weekend => usize::from(calendar.is_weekend(index)) * hours + part(DAY, hours),
            Self::Week => calendar.weekday(index) as usize * hours + part(DAY, hours),
        }
    }

    /// Each slot's mean of the `left` values that have `weights`, shrunk by as much as odd and even rounds disagree.
    fn fit(self, history: &History, slots: &[usize], left: &[f64], weights: &[f64]) -> Vec<f64> {
        let round = history.calendar.day * if matches!(self, Self::Week) { 7 } else { 1 };
        let mut sums = vec![[(0.0, 0.0); 2]; slots.iter().max().map_or(0, |last| last + 1)];
        for (index, weight) in weights.iter().enumerate() {
            let (sum, total) = &mut sums[slots[index]][index / round % 2];
            (*sum, *total) = (*sum + weight * left[index], *total + weight);
        }
        let mean = |(sum, total): (f64, f64)| sum / total.max(f64::MIN_POSITIVE);
        let (mut shared, mut whole) = (0.0, f64::MIN_POSITIVE);
        for &[even, odd] in &sums {
            shared += (even.1 + odd.1) * 2.0 * mean(even) * mean(odd);
            whole += (even.1 + odd.1) * (mean(even).powi(2) + mean(odd).powi(2));
        }
        // The Spearman-Brown formula: from the agreement of two halves to the reliability of the whole.
        let agreement = (shared / whole).clamp(0.0, 1.0);
        let share = 2.0 * agreement / (1.0 + agreement);
        sums.iter().map(|[even, odd]| share * mean((even.0 + odd.0, even.1 + odd.1))).collect()
    }
}

struct Ranked {
    scale: Scale,
    /// The usual score of each step, to the end of the horizon.
    usual: Vec<f64>,
    /// Each step's score less that.
    departures: Vec<f64>,
    by_lead: Vec<Vec<f64>>,
}

pub(super) fn fit(training: &Training) -> Fitted {
    let (history, cut) = (training.history, training.cut.min(training.history.values.len()));
    let scale = Scale::of(&history.values[..cut]);
    let half_life = (HALF_LIFE.0 * history.calendar.day).max(HALF_LIFE.1) as f64;
    let weights: Vec<f64> = (0..cut).map(|index| (-((cut - index) as f64) / half_life).exp2()).collect();
    let mut departures: Vec<f64> =
        history.values.iter().map(|&value| convert(&scale.values, &scale.scores, value)).collect();
    let mean = stats::weighted_mean(departures.iter().copied().zip(weights.iter().copied()));
    departures.iter_mut().for_each(|score| *score -= mean);
    let mut usual = vec![mean; history.values.len() + history.leads];

    let step = history.step.seconds();
    let has_week = step <= DAY && (step >= HOUR || history.leads as i64 * step > NEAR_SECONDS);
    let cycles = [
        (Cycle::Hour, step < HOUR),
        (Cycle::Day, step < DAY),
        (Cycle::Weekend, has_week),
        (Cycle::Week, has_week),
    ];
    for (cycle, _) in cycles.into_iter().filter(|&(_, is_used)| is_used) {
        let slots: Vec<usize> = (0..usual.len()).map(|index| cycle.slot(history, index)).collect();
        let effects = cycle.fit(history, &slots, &departures, &weights);
        usual.iter_mut().zip(&slots).for_each(|(usual, &slot)| *usual += effects[slot]);
        departures.iter_mut().zip(&slots).for_each(|(departure, &slot)| *departure -= effects[slot]);
    }
    let tapered: Vec<f64> =
        departures.iter().zip(&weights).map(|(departure, weight)| departure * weight.sqrt()).collect();
    let mut correlations = timeseries::autocorrelation(&tapered, ORDER.min(cut / 4));
    if let [variance, first, ..] = &mut correlations[..] {
        *variance += RIDGE * (*variance - *first);
    }
    let by_lead = timeseries::autoregression(&correlations, history.leads);
    Ok(Box::new(Ranked { scale, usual, departures, by_lead }))
}

impl Member for Ranked {
    fn predict(&self, _: &History, cases: &[&Case]) -> Result<Vec<f64>, LearnError> {
        let value = |case: &&Case| {
            let latest = self.departures[..=case.recent.origin].iter().rev();
            let departure: f64 =
                self.by_lead[case.lead - 1].iter().zip(latest).map(|(weight, past)| weight * past).sum();
            convert(&self.scale.scores, &self.scale.values, self.usual[case.target()] + departure)
        };
        Ok(cases.iter().map(value).collect())
    }
}
