//! ETS, MSTL and Theta.

use plimsoll_learn::timeseries::{self, Theta};
use plimsoll_learn::{LearnError, stats};

use super::{Fitted, Member, Training};
use crate::forecast::calendar::DAY;
use crate::forecast::case::Case;
use crate::forecast::history::History;
use crate::forecast::window::centred_means;

/// Exponential smoothing is given the last four weeks, within these counts of steps.
const STEPS_SMOOTHED: (usize, usize) = (500, 4500);
/// Theta takes out a daily cycle when the autocorrelation at one day is at least this.
const MIN_DAILY_CORRELATION: f64 = 0.2;

/// ETS or MSTL, fitted afresh at each origin. Its days are a fixed number of steps.
struct Smoothing {
    periods: Vec<usize>,
}

pub(super) fn ets(_: &Training) -> Fitted {
    Ok(Box::new(Smoothing { periods: Vec::new() }))
}

pub(super) fn mstl(training: &Training) -> Fitted {
    let day = training.history.calendar.day;
    Ok(Box::new(Smoothing { periods: vec![day, 7 * day] }))
}

impl Member for Smoothing {
    fn predict(&self, history: &History, cases: &[&Case]) -> Result<Vec<f64>, LearnError> {
        let day = history.calendar.day;
        let mut predictions = Vec::with_capacity(cases.len());
        for same_origin in cases.chunk_by(|a, b| a.recent.origin == b.recent.origin) {
            let seen = same_origin[0].recent.origin + 1;
            let past = &history.values
                [seen.saturating_sub((28 * day).clamp(STEPS_SMOOTHED.0, STEPS_SMOOTHED.1))..seen];
            let path = timeseries::mstl(past, &self.periods, history.leads)?;
            predictions.extend(same_origin.iter().map(|case| path[case.lead - 1]));
        }
        Ok(predictions)
    }

    fn refits_always(&self) -> bool {
        true
    }
}

/// Theta after a classical decomposition, which is additive because demand may be zero.
struct SeasonalTheta {
    theta: Theta,
    /// The daily cycle at each step of the local day.
    cycle: Vec<f64>,
    levels: Vec<f64>,
}

pub(super) fn theta(training: &Training) -> Fitted {
    let history = training.history;
    let (past, day) = (&history.values[..training.cut], history.calendar.day);
    let mut cycle = vec![0.0; day];
    if past.len() >= 2 * day && timeseries::autocorrelation(past, day)[day] >= MIN_DAILY_CORRELATION {
        let mut departures = vec![Vec::new(); day];
        for (index, (value, trend)) in past.iter().zip(centred_means(past, day / 2)).enumerate() {
            departures[slot(history, index)].push(value - trend);
        }
        cycle = departures.iter().map(|seen| if seen.is_empty() { 0.0 } else { stats::mean(seen) }).collect();
    }
    let adjust = |(index, value): (usize, &f64)| value - cycle[slot(history, index)];
    let adjusted: Vec<f64> = history.values.iter().enumerate().map(adjust).collect();
    let theta = Theta::fit(&adjusted[..training.cut]);
    Ok(Box::new(SeasonalTheta { theta, cycle, levels: theta.levels(&adjusted) }))
}

fn slot(history: &History, index: usize) -> usize {
    let day = history.calendar.day;
    (history.calendar.phase(index, DAY) * day as f64).round() as usize % day
}

impl Member for SeasonalTheta {
    fn predict(&self, history: &History, cases: &[&Case]) -> Result<Vec<f64>, LearnError> {
        let trend = |case: &Case| self.theta.forecast(self.levels[case.recent.origin], case.lead);
        Ok(cases.iter().map(|case| trend(case) + self.cycle[slot(history, case.target())]).collect())
    }
}
