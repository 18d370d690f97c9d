//! Judging forecasts against what happened.

use plimsoll_learn::stats;
use serde::Serialize;

use crate::forecast::Forecast;

/// PRED(25) counts the forecasts within this share of the actual value.
const CLOSE: f64 = 0.25;
/// The pinball loss is averaged over these quantiles.
const DECILES: [f64; 9] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];

/// The three metrics of Kar (2016), section 5.3.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ThesisMetrics {
    /// Mean absolute error in percent of the actual value. Steps whose actual value is zero are left out.
    pub mape: Option<f64>,
    /// The share of forecasts within 25% of the actual value. At zero, only a forecast of zero is.
    pub pred25: f64,
    /// The share of the actual values' variance that is explained, if they vary. It is negative where their mean does better.
    pub r2: Option<f64>,
    /// How many actual values were zero.
    pub zeros: usize,
}

impl ThesisMetrics {
    /// From pairs of (forecast, actual), of which there is at least one.
    pub(super) fn of(pairs: &[(f64, f64)]) -> Self {
        let percent = |&(forecast, actual): &(f64, f64)| {
            (actual != 0.0).then(|| 100.0 * ((forecast - actual) / actual).abs())
        };
        let percents: Vec<f64> = pairs.iter().filter_map(percent).collect();
        let is_close = |(forecast, actual): &&(f64, f64)| (forecast - actual).abs() <= CLOSE * actual.abs();
        let actuals: Vec<f64> = pairs.iter().map(|pair| pair.1).collect();
        let (mean, (low, high)) = (stats::mean(&actuals), stats::range(&actuals));
        // The thesis prints the forecasts in this sum, where the definition has the actual values.
        let variation: f64 = actuals.iter().map(|actual| (actual - mean).powi(2)).sum();
        let unexplained: f64 = pairs.iter().map(|(forecast, actual)| (forecast - actual).powi(2)).sum();
        Self {
            mape: (!percents.is_empty()).then(|| stats::mean(&percents)),
            pred25: pairs.iter().filter(is_close).count() as f64 / pairs.len() as f64,
            r2: (low < high).then(|| 1.0 - unexplained / variation),
            zeros: pairs.len() - percents.len(),
        }
    }
}

/// One step of one past forecast.
#[derive(Debug, Clone, Copy)]
pub(super) struct ScoredStep {
    pub(super) lead: usize,
    value: f64,
    actual: f64,
    /// What the last-value and seasonal forecasts said. The seasonal one needs a day to repeat.
    naive: [Option<f64>; 2],
    pinball: f64,
    is_covered: bool,
}

impl ScoredStep {
    pub(super) fn new(
        forecast: &Forecast,
        naive: [Option<&Forecast>; 2],
        lead: usize,
        actual: f64,
        level: f64,
    ) -> Self {
        let pinball = |share: f64| {
            let miss = actual - forecast.quantile(lead, share);
            (share * miss).max((share - 1.0) * miss)
        };
        let (lower, upper) = forecast.interval(lead, level);
        Self {
            lead,
            value: forecast.value(lead),
            actual,
            naive: naive.map(|naive| Some(naive?.value(lead))),
            pinball: stats::mean(&DECILES.map(pinball)),
            is_covered: (lower..=upper).contains(&actual),
        }
    }
}

/// How some forecasts did, against raw values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// How many steps were judged.
    pub count: usize,
    /// Mean absolute error, in the series' unit.
    pub mae: f64,
    /// That error over the last-value forecast's, unless that one was perfect.
    pub vs_last_value: Option<f64>,
    /// The same for the seasonal forecast, if there was a day to repeat at every origin.
    pub vs_seasonal: Option<f64>,
    /// MAPE, PRED(25) and R².
    #[serde(flatten)]
    pub thesis: ThesisMetrics,
    /// Mean pinball loss over the nine deciles, in the series' unit.
    pub pinball: f64,
    /// The share of actual values inside the interval.
    pub coverage: f64,
}

impl Scores {
    /// From at least one step.
    pub(super) fn of(steps: &[ScoredStep]) -> Self {
        let mean =
            |figure: &dyn Fn(&ScoredStep) -> f64| steps.iter().map(figure).sum::<f64>() / steps.len() as f64;
        let mae = mean(&|step| (step.value - step.actual).abs());
        let [vs_last_value, vs_seasonal] = [0, 1].map(|which| {
            let errors = steps.iter().map(|step| Some((step.naive[which]? - step.actual).abs()));
            let naive = errors.sum::<Option<f64>>()? / steps.len() as f64;
            (naive > 0.0).then(|| mae / naive)
        });
        Self {
            count: steps.len(),
            mae,
            vs_last_value,
            vs_seasonal,
            thesis: ThesisMetrics::of(
                &steps.iter().map(|step| (step.value, step.actual)).collect::<Vec<_>>(),
            ),
            pinball: mean(&|step| step.pinball),
            coverage: mean(&|step| f64::from(step.is_covered)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_are_left_out_of_mape_and_counted() {
        // The actual values have mean 5 and squared deviations of 100; the errors' squares add up to 18.
        let metrics = ThesisMetrics::of(&[(11.0, 10.0), (6.0, 10.0), (0.0, 0.0), (1.0, 0.0)]);
        assert_eq!((metrics.mape, metrics.pred25, metrics.zeros), (Some(25.0), 0.5, 2));
        assert!((metrics.r2.unwrap() - 0.82).abs() < 1e-12);
        let still = ThesisMetrics::of(&[(1.0, 0.0), (0.0, 0.0)]);
        assert_eq!((still.mape, still.r2), (None, None));
    }
}
