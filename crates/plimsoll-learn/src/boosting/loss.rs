//! What boosting minimises.

use crate::robust::select_quantile;

/// A loss, and so the statistic that the model predicts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Loss {
    /// Predicts the mean.
    Squared,
    /// Predicts the median.
    Absolute,
    /// Predicts the quantile of this share.
    Quantile(f64),
}

impl Loss {
    fn share(self) -> Option<f64> {
        match self {
            Self::Squared => None,
            Self::Absolute => Some(0.5),
            Self::Quantile(share) => Some(share),
        }
    }

    /// How fast the loss falls as the prediction rises, up to a constant factor.
    pub(super) fn descent(self, residual: f64) -> f64 {
        match self.share() {
            None => residual,
            Some(share) => f64::from(residual > 0.0) * share - f64::from(residual < 0.0) * (1.0 - share),
        }
    }

    /// The constant with the least loss. Pairs are (value, weight), and may be reordered.
    pub(super) fn best_constant(self, pairs: &mut [(f64, f64)]) -> f64 {
        if let Some(share) = self.share() {
            return select_quantile(pairs, share);
        }
        let weight: f64 = pairs.iter().map(|pair| pair.1).sum();
        if weight > 0.0 { pairs.iter().map(|pair| pair.0 * pair.1).sum::<f64>() / weight } else { 0.0 }
    }
}
