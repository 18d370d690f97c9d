//! The covariance between two points.
//!
//! It is a sum: a constant, a linear trend, a smooth curve in each input alone, and a Matern 3/2 surface in all of
//! them with a length scale for each. The simpler parts carry what they learn into corners where no row lies
//! (Duvenaud, Nickisch and Rasmussen, "Additive Gaussian processes", 2011).

use crate::ColumnKind;

/// The prior variance of the constant. Inputs and output are standardised, so this and the next two have no unit.
const LEVEL_VARIANCE: f64 = 1.0;
/// The prior variance of each input's slope.
const SLOPE_VARIANCE: f64 = 0.3;
/// The length scale of the one-input curves: a bend or two over the input's range.
const CURVE_LENGTH: f64 = 1.5;
/// The mean squared gap between two standardised numbers, which is what two categories are given.
const CATEGORY_GAP: f64 = 2.0;

/// The kernel's fitted settings.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Kernel {
    /// For each input, one over its squared length scale.
    pub relevances: Vec<f64>,
    /// For each input, the variance of its own curve. Empty when there is no trend.
    pub curves: Vec<f64>,
    /// The variance of the Matern surface.
    pub surface: f64,
    /// The variance that no input explains.
    pub noise: f64,
}

/// The Matern 3/2 correlation at a squared distance, and minus twice its derivative there.
pub(super) fn matern(squared_distance: f64) -> (f64, f64) {
    let distance = (3.0 * squared_distance).sqrt();
    let decay = (-distance).exp();
    ((1.0 + distance) * decay, 3.0 * decay)
}

/// The correlation of a one-input curve across a squared gap.
pub(super) fn curve(squared_gap: f64) -> f64 {
    matern(squared_gap / (CURVE_LENGTH * CURVE_LENGTH)).0
}

pub(super) fn squared_gap(kind: ColumnKind, first: f64, second: f64) -> f64 {
    match kind {
        ColumnKind::Number => (first - second) * (first - second),
        ColumnKind::Category(_) => CATEGORY_GAP * f64::from(first != second),
    }
}

/// The part of the covariance that has no setting to fit: the constant and, with `trend`, the slopes.
pub(super) fn fixed_part(kinds: &[ColumnKind], trend: bool, first: &[f64], second: &[f64]) -> f64 {
    let product = |((kind, a), b): ((&ColumnKind, &f64), &f64)| match kind {
        ColumnKind::Number => a * b,
        ColumnKind::Category(_) => f64::from(a == b),
    };
    let slopes: f64 = if trend { kinds.iter().zip(first).zip(second).map(product).sum() } else { 0.0 };
    LEVEL_VARIANCE + SLOPE_VARIANCE * slopes
}

impl Kernel {
    /// Reads the logarithms of each length scale, the surface's and the noise's deviation, and each curve's.
    pub(super) fn from_logs(logs: &[f64], width: usize) -> Self {
        let variance = |log: &f64| (2.0 * log).exp();
        Self {
            relevances: logs[..width].iter().map(|log| variance(&-log)).collect(),
            surface: variance(&logs[width]),
            noise: variance(&logs[width + 1]),
            curves: logs[width + 2..].iter().map(variance).collect(),
        }
    }

    /// The covariance of the underlying function, without noise.
    pub(super) fn between(&self, kinds: &[ColumnKind], first: &[f64], second: &[f64]) -> f64 {
        let gaps = kinds.iter().zip(first).zip(second).map(|((&kind, &a), &b)| squared_gap(kind, a, b));
        let distance: f64 = gaps.clone().zip(&self.relevances).map(|(gap, relevance)| gap * relevance).sum();
        let curves: f64 = gaps.zip(&self.curves).map(|(gap, variance)| variance * curve(gap)).sum();
        fixed_part(kinds, !self.curves.is_empty(), first, second) + curves + self.surface * matern(distance).0
    }
}
