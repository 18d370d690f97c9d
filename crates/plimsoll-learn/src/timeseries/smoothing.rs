//! Exponential smoothing (ETS) and its use after a seasonal decomposition (MSTL), from the augurs crates.

use augurs_core::{Fit, Predict};
use augurs_ets::AutoETS;
use augurs_mstl::stlrs::MstlParams;

use crate::{LearnError, stats};

/// Forecasts with the non-seasonal ETS model that has the best AICc.
pub fn ets(values: &[f64], horizon: usize) -> Result<Vec<f64>, LearnError> {
    standardised(values, horizon, |values| {
        let model = AutoETS::non_seasonal().fit(values).map_err(failure)?;
        Ok(model.predict(horizon, None).map_err(failure)?.point)
    })
}

/// Takes out each period that fits in the values twice, forecasts the rest as [`ets`] does, and adds the cycles back.
pub fn mstl(values: &[f64], periods: &[usize], horizon: usize) -> Result<Vec<f64>, LearnError> {
    let periods: Vec<usize> =
        periods.iter().copied().filter(|&period| period >= 2 && 2 * period < values.len()).collect();
    if periods.is_empty() {
        return ets(values, horizon);
    }
    // The decomposition is done in single precision, in which a large level would swamp the cycles.
    standardised(values, horizon, |values| {
        let single: Vec<f32> = values.iter().map(|&value| value as f32).collect();
        let parts = MstlParams::new().fit(&single, &periods).map_err(failure)?;
        let adjusted: Vec<f64> = parts
            .trend()
            .iter()
            .zip(parts.remainder())
            .map(|(trend, rest)| f64::from(trend + rest))
            .collect();
        let mut forecast = ets(&adjusted, horizon)?;
        for (cycle, period) in parts.seasonal().iter().zip(&periods) {
            let last_round = cycle[cycle.len() - period..].iter().cycle();
            forecast.iter_mut().zip(last_round).for_each(|(value, &part)| *value += f64::from(part));
        }
        Ok(forecast)
    })
}

/// Centred values cross zero, so only ETS models with additive errors are tried on them.
fn standardised(
    values: &[f64],
    horizon: usize,
    forecast: impl FnOnce(&[f64]) -> Result<Vec<f64>, LearnError>,
) -> Result<Vec<f64>, LearnError> {
    let (low, high) = stats::range(values);
    if low == high {
        return Ok(vec![low; horizon]);
    }
    let (mean, deviation) = (stats::mean(values), stats::deviation(values));
    let scores: Vec<f64> = values.iter().map(|value| (value - mean) / deviation).collect();
    Ok(forecast(&scores)?.into_iter().map(|score| mean + score * deviation).collect())
}

fn failure(error: impl std::fmt::Display) -> LearnError {
    LearnError::Smoothing(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn continues_a_trend_and_a_cycle() {
        let truth = |step: usize| 1e9 + 0.5 * step as f64 + [0.0, 10.0, 30.0, 5.0][step % 4];
        let values: Vec<f64> = (0..120).map(|step| truth(step) + 0.1 * (step as f64 * 1.7).sin()).collect();
        let forecast = mstl(&values, &[4, 100], 6).unwrap();
        assert!((0..6).all(|lead| (forecast[lead] - truth(120 + lead)).abs() < 1.0), "{forecast:?}");
    }

    #[test]
    fn constant_and_short_series_do_not_panic() {
        assert_eq!(ets(&[3.0; 30], 2), Ok(vec![3.0; 2]));
        assert!(ets(&[1.0, 2.0], 2).is_err());
        assert!(ets(&[], 2).is_err());
    }
}
