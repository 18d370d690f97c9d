//! Folding evaluations into the means and peaks of steps.

use plimsoll_core::series::Series;

use super::{History, Limit, PrometheusError};

/// The most points, over all series, that one query may fill. It keeps memory under about 1 GB.
const MAX_POINTS: usize = 20_000_000;

/// Refuses a query whose `series` of `length` points each would not fit in memory.
pub fn check_size(series: usize, length: usize, query: &str) -> Result<(), PrometheusError> {
    if series.saturating_mul(length) <= MAX_POINTS {
        return Ok(());
    }
    let limit = Limit::Points { series, length, max_points: MAX_POINTS };
    Err(PrometheusError::TooLarge { limit, query: query.to_owned() })
}

/// Whether a value can be a demand. Others count as missing.
pub fn is_demand(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}

/// One series being gathered.
pub struct Steps(Vec<Cell>);

#[derive(Clone, Copy, Default)]
struct Cell {
    mean: f64,
    peak: f64,
    count: u32,
}

impl Steps {
    /// The steps of `history`, all missing.
    pub fn new(history: &History) -> Self {
        Self(vec![Cell::default(); history.steps()])
    }

    /// Adds one evaluation to a step's mean, and to its peak.
    pub fn add(&mut self, step: usize, value: f64) {
        if let Some(cell) = self.0.get_mut(step) {
            cell.count += 1;
            cell.mean += (value - cell.mean) / f64::from(cell.count);
        }
        self.add_peak(step, value);
    }

    /// Adds one evaluation to a step's peak alone.
    pub fn add_peak(&mut self, step: usize, value: f64) {
        if let Some(cell) = self.0.get_mut(step) {
            cell.peak = cell.peak.max(value);
        }
    }

    /// The first step with an evaluation.
    pub fn first_observed(&self) -> Option<usize> {
        self.0.iter().position(|cell| cell.count > 0)
    }

    /// The series from the step `first` on. A step with no evaluation is missing, not zero.
    pub fn series(&self, name: &str, resource: &str, first: usize, history: &History) -> Series {
        let column = |pick: fn(&Cell) -> f64| {
            self.0.iter().skip(first).map(|cell| (cell.count > 0).then(|| pick(cell))).collect()
        };
        let start = history.span().start + first as i64 * history.step.seconds();
        let mut series = Series::new(name, resource, start, history.step, column(|cell| cell.mean));
        series.peaks = Some(column(|cell| cell.peak));
        series
    }
}
