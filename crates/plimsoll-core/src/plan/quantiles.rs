//! The distribution of demand at each step ahead.

/// The chances at which quantiles are kept: dense in the upper tail, where plans are made.
const SHARES: [f64; 21] = [
    0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.965, 0.98, 0.99,
    0.995, 0.999, 0.9999,
];

/// A table of quantiles, with straight lines between them.
#[derive(Debug, Clone)]
pub(super) struct QuantileForecast {
    shares: Vec<f64>,
    /// Per lead, ascending.
    quantiles: Vec<Vec<f64>>,
}

impl QuantileForecast {
    /// Tabulates `quantile(lead, share)`, with `exact` among the shares.
    pub(super) fn new(leads: usize, exact: &[f64], quantile: impl Fn(usize, f64) -> f64) -> Self {
        let mut shares = plimsoll_learn::stats::sorted(&[&SHARES, exact].concat());
        shares.dedup_by(|a, b| (*a - *b).abs() < 1e-12);
        let quantiles =
            (0..leads).map(|lead| shares.iter().map(|&share| quantile(lead, share)).collect()).collect();
        Self { shares, quantiles }
    }

    /// With `change(lead, quantile)`, which must keep their order, in place of each quantile.
    pub(super) fn map(&self, change: impl Fn(usize, f64) -> f64) -> Self {
        let of_lead =
            |(lead, quantiles): (usize, &Vec<f64>)| quantiles.iter().map(|&at| change(lead, at)).collect();
        Self {
            shares: self.shares.clone(),
            quantiles: self.quantiles.iter().enumerate().map(of_lead).collect(),
        }
    }

    /// With each quantile at least what it was a step before.
    pub(super) fn never_falling(mut self) -> Self {
        for lead in 1..self.leads() {
            for at in 0..self.shares.len() {
                self.quantiles[lead][at] = self.quantiles[lead][at].max(self.quantiles[lead - 1][at]);
            }
        }
        self
    }

    pub(super) fn leads(&self) -> usize {
        self.quantiles.len()
    }

    pub(super) fn quantile(&self, lead: usize, share: f64) -> f64 {
        interpolate(&self.shares, &self.quantiles[lead], share)
    }

    /// The chance that demand is above `capacity`.
    pub(super) fn chance_above(&self, lead: usize, capacity: f64) -> f64 {
        match &self.quantiles[lead][..] {
            [.., top] if capacity >= *top => 0.0,
            quantiles => 1.0 - interpolate(quantiles, &self.shares, capacity),
        }
    }
}

/// The height at `at` of the line through ascending points. Where several share `at`, the last counts.
fn interpolate(positions: &[f64], heights: &[f64], at: f64) -> f64 {
    let above = positions.partition_point(|&position| position <= at);
    if above == 0 || above == positions.len() {
        return heights[above.saturating_sub(1)];
    }
    let part = (at - positions[above - 1]) / (positions[above] - positions[above - 1]);
    heights[above - 1] + part * (heights[above] - heights[above - 1])
}
