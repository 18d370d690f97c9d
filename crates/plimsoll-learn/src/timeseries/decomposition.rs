//! A series of days, weeks or months taken apart into seasons and a trend, and the ways in which that trend may go on.

use super::running::median;
use super::seasons;
use super::shifts::{self, Shift};
use crate::stats;

/// A daily series of this many steps is followed week by week, by each week's median.
const MIN_DAYS_FOR_WEEKS: usize = 56;
/// The present level is the median of this many weeks or longer steps.
const PRESENT: usize = 3;
/// The level returns by this share to the line through the last year or less,
const REVERSION: (f64, f64) = (0.7, 365.0);
/// and has gone two thirds of that way after this many days.
const REVERSION_DAYS: f64 = 91.0;
/// A slope is as uncertain as its changes over this many days differ.
const SWING_DAYS: f64 = 91.0;
/// A slope is halved where its square is this share of its variance.
const SHRINKAGE: f64 = 0.5;
/// A straight line that falls stops at this share of the present level.
const MIN_SHARE_LEFT: f64 = 0.2;
/// Changes over one step are compared with those over this many, to see how long a departure lasts.
const LONG_LAG: usize = 14;
/// A last value that moved by more than this many usual changes counts as having moved by so many.
const MAX_CHANGE: f64 = 5.0;
/// A surge has risen in each of at least the first number of weeks or longer steps, and is trusted from the second,
const SURGE_BLOCKS: (usize, usize) = (4, 12);
/// by this many median absolute deviations more than is usual.
const SURGE_SPREADS: f64 = 4.0;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Flat,
    Straight,
    Compounding,
}

/// Each way to go on, with the days of history that it goes by.
const TRENDS: [(Shape, f64); 6] = [
    (Shape::Flat, 182.0),
    (Shape::Straight, 91.0),
    (Shape::Straight, 365.0),
    (Shape::Straight, 730.0),
    (Shape::Compounding, 730.0),
    (Shape::Compounding, 1095.0),
];

/// The parts of a series of logarithms, for the steps ahead. A trend and both seasons add up to a forecast.
#[derive(Debug, Clone, PartialEq)]
pub struct Decomposition {
    /// The effect of the weekday.
    pub weekly: Vec<f64>,
    /// The effect of the time of year.
    pub yearly: Vec<f64>,
    /// The trend if it flattens, if it goes on in one of three straight lines, and if it compounds at one of two rates.
    pub trends: Vec<Vec<f64>>,
    /// The past changes of level, which no trend takes for growth.
    pub shifts: Vec<Shift>,
    /// The straight line of a steady rise that has lately become much steeper than is usual, if there is one.
    pub surge: Option<Vec<f64>>,
    /// The level of the last few steps, without the seasons.
    pub latest: f64,
}

impl Decomposition {
    /// How many `trends` there are.
    pub const TRENDS: usize = TRENDS.len();

    /// Takes apart `logs`, which are finite, at least one, and `days` apart. A step is a day or longer.
    pub fn new(logs: &[f64], days: f64, ahead: usize) -> Self {
        let count = logs.len();
        let less = |values: &[f64], season: &[f64]| -> Vec<f64> {
            values.iter().zip(season).map(|(value, effect)| value - effect).collect()
        };
        let mut weekly = if days == 1.0 { seasons::weekly(logs, ahead) } else { vec![0.0; count + ahead] };
        let by_week = less(logs, &weekly);
        let shifts = shifts::find(&by_week, days);
        let mut yearly = seasons::yearly(&shifts::undo(&by_week, &shifts), days, ahead);
        let adjusted = less(&by_week, &yearly);

        // Where demand grows by amounts, a shift is an amount too. As a ratio it would change the slope.
        let amounts: Vec<f64> = adjusted.iter().map(|log| log.exp()).collect();
        let as_amount = |shift: &Shift| {
            let new =
                median(&amounts[shift.index..count.min(shift.index + PRESENT.max((7.0 / days) as usize))]);
            Shift { size: new * (1.0 - (-shift.size).exp()), ..*shift }
        };
        let amounts = shifts::undo(&amounts, &shifts.iter().map(as_amount).collect::<Vec<_>>());
        let adjusted = shifts::undo(&adjusted, &shifts);

        let block = if days == 1.0 && count >= MIN_DAYS_FOR_WEEKS { 7 } else { 1 };
        let [logs, amounts] = [&adjusted, &amounts].map(|values| Blocks::new(values, block, days));
        let latest = median(&adjusted[count.saturating_sub(PRESENT)..]);
        let (last, persistence) = last_and_persistence(&adjusted, latest);
        let least = MIN_SHARE_LEFT * logs.medians[logs.medians.len() - 1].exp();
        let surge = amounts.surge(ahead);
        let trend = |&(shape, span): &(Shape, f64)| {
            let line = if shape == Shape::Straight { &amounts } else { &logs }.line(shape, span);
            let at = |lead: usize| match shape {
                Shape::Straight => line.at(lead).max(least).ln(),
                _ => line.at(lead),
            };
            let mut departure = last - at(0);
            let with_departure = |lead: usize| {
                departure *= persistence;
                let own = at(lead) + departure;
                surge.as_ref().map_or(own, |(line, share)| own + share * (line[lead - 1] - own).max(0.0))
            };
            (1..=ahead).map(with_departure).collect()
        };
        let trends = TRENDS.iter().map(trend).collect();
        Self {
            surge: surge.map(|(line, _)| line),
            weekly: weekly.split_off(count),
            yearly: yearly.split_off(count),
            trends,
            latest,
            shifts,
        }
    }
}

/// The last value, unless it is an outlier beside `latest`, and the share of a departure that is left a step later:
/// none in noise, and nearly all in a random walk.
fn last_and_persistence(values: &[f64], latest: f64) -> (f64, f64) {
    let lag = LONG_LAG.min(values.len() / 4);
    if lag < 2 {
        return (latest, 0.0);
    }
    let spread = |lag: usize| {
        let recent = &values[values.len().saturating_sub(26 * LONG_LAG)..];
        let changes: Vec<f64> = recent.iter().zip(&recent[lag..]).map(|(from, to)| to - from).collect();
        let drift = median(&changes);
        (drift, median(&changes.iter().map(|change| (change - drift).abs()).collect::<Vec<_>>()))
    };
    let ((drift, short), (_, long)) = (spread(1), spread(lag));
    let limit = drift.abs() + MAX_CHANGE * short;
    (values[values.len() - 1].clamp(latest - limit, latest + limit), (1.0 - (short / long).powi(2)).max(0.0))
}

/// The medians of whole blocks of steps, of which the last ends with the series.
struct Blocks {
    medians: Vec<f64>,
    steps: usize,
    days: f64,
}

/// A level and a slope. Times are in blocks, from the middle of the last one.
struct Line<'a> {
    blocks: &'a Blocks,
    shape: Shape,
    present: f64,
    usual: f64,
    slope: f64,
    slope_variance: f64,
    /// The time over which the slope was measured.
    span: f64,
}

impl Blocks {
    fn new(values: &[f64], steps: usize, days: f64) -> Self {
        let medians = values[values.len() % steps..].chunks(steps).map(median).collect();
        Self { medians, steps, days: steps as f64 * days }
    }

    fn last(&self, count: usize) -> &[f64] {
        &self.medians[self.medians.len().saturating_sub(count)..]
    }

    fn count_in(&self, days: f64) -> usize {
        ((days / self.days).round() as usize).max(1)
    }

    /// The logarithms of a steady rise that is far steeper than is usual, carried `ahead`, and the share of the way
    /// that every trend follows it. Trials from the years before it would all speak against it.
    fn surge(&self, ahead: usize) -> Option<(Vec<f64>, f64)> {
        let (least, trusted) = SURGE_BLOCKS;
        let values = self.last(self.count_in(730.0).max(2 * trusted));
        let rises: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
        if rises.len() < trusted || self.days < 7.0 {
            return None;
        }
        let (usual, slope) = (median(&rises), stats::mean(&rises[rises.len() - least..]));
        let spread = median(&rises.iter().map(|rise| (rise - usual).abs()).collect::<Vec<_>>());
        let length = rises.iter().rev().take_while(|&&rise| rise - usual > (slope - usual) / 3.0).count();
        let level = values[values.len() - 1];
        if length < least || slope <= usual.max(0.0) + SURGE_SPREADS * spread || level <= 0.0 {
            return None;
        }
        let slope = stats::mean(&rises[rises.len() - length.min(trusted)..]).max(0.0);
        let steps = self.steps as f64;
        let at = |lead: usize| (level + slope * (lead as f64 + (steps - 1.0) / 2.0) / steps).ln();
        Some(((1..=ahead).map(at).collect(), ((length - least) as f64 / (trusted - least) as f64).min(1.0)))
    }

    /// The line through the last `days`.
    fn line(&self, shape: Shape, days: f64) -> Line<'_> {
        let ends = self.count_in(28.0).max(PRESENT);
        let values = self.last(self.count_in(days).max(PRESENT) + ends);
        let ends = ends.min(values.len() / 3).max(1);
        let span = (values.len() - ends).max(1) as f64;
        let (mut slope, mut slope_variance) = (0.0, 0.0);
        if shape != Shape::Flat && values.len() > 1 {
            slope = (median(&values[values.len() - ends..]) - median(&values[..ends])) / span;
            let lag = self.count_in(SWING_DAYS).min(values.len() / 4).max(1);
            let miss = |(from, to): (&f64, &f64)| ((to - from) / lag as f64 - slope).powi(2);
            let misses: Vec<f64> = values.iter().zip(&values[lag..]).map(miss).collect();
            slope_variance = stats::mean(&misses) * lag as f64 / values.len() as f64;
        }
        let mut line = Line { blocks: self, shape, present: 0.0, usual: 0.0, slope, slope_variance, span };
        let slope = line.slope_until(0.0);
        let level = |count: usize| {
            let moved = |(age, value): (usize, &f64)| value + slope * age as f64;
            median(&self.last(count).iter().rev().enumerate().map(moved).collect::<Vec<_>>())
        };
        line.present = level(PRESENT.max(self.count_in(7.0)));
        line.usual = level(self.count_in(days.min(REVERSION.1)).max(PRESENT));
        line
    }
}

impl Line<'_> {
    /// The slope, shrunk by its noise, and more so the further it is followed beyond what has been seen.
    fn slope_until(&self, time: f64) -> f64 {
        let noise = SHRINKAGE * self.slope_variance * (time / self.span).max(1.0);
        if noise > 0.0 { self.slope / (1.0 + noise / self.slope.powi(2)) } else { self.slope }
    }

    fn at(&self, lead: usize) -> f64 {
        let steps = self.blocks.steps as f64;
        let time = (lead as f64 + (steps - 1.0) / 2.0) / steps;
        let returned = REVERSION.0 * (1.0 - (-time * self.blocks.days / REVERSION_DAYS).exp());
        let slope = self.slope_until(time);
        // Growth compounds for as long as it has been seen to, and then goes on in a straight line.
        let beyond =
            if self.shape == Shape::Compounding && slope > 0.0 { (time - self.span).max(0.0) } else { 0.0 };
        self.present
            + returned * (self.usual - self.present)
            + slope * (time - beyond)
            + (slope * beyond).ln_1p()
    }
}
