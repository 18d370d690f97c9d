//! How much wrong measurements matter (the paper's section 6.4).

use plimsoll_learn::random;
use rayon::prelude::*;
use serde::Serialize;

use super::holdout::{Configuration, Holdout, Reading, Score};
use crate::model::{Errors, FitSettings, ModelError};

/// One training run in this many is changed.
const ONE_IN: usize = 10;
/// The shares by which they are changed, up or down.
const DEGREES: [f64; 3] = [0.2, 0.5, 1.0];
/// A run that is lowered keeps this share of its value. With none it would be a failed run.
const MIN_LEFT: f64 = 0.01;

/// The errors after a tenth of the training runs were changed. The test runs were not.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NoisePoint {
    /// The share by which each was raised or lowered.
    pub degree: f64,
    /// The errors.
    pub error: Errors,
}

/// Changes the same runs in the same directions at every degree, so that the points differ only by it.
pub(super) fn disturb(train: &[Configuration], degree: f64, seed: u64) -> Vec<Reading> {
    let mut readings = train.concat();
    let mut rng = random::stream(seed, readings.len() as u64);
    rng.shuffle(&mut readings);
    let count = readings.len().div_ceil(ONE_IN);
    for reading in &mut readings[..count] {
        reading.value *= if rng.bool() { 1.0 + degree } else { (1.0 - degree).max(MIN_LEFT) };
    }
    readings
}

pub(super) fn study(
    holdout: &Holdout,
    settings: &FitSettings,
    clean: &Score,
) -> Result<Vec<NoisePoint>, ModelError> {
    let point = |&degree: &f64| {
        let score = holdout.score_after(settings, |train| disturb(train, degree, settings.seed))?;
        Ok(NoisePoint { degree, error: score.summary() })
    };
    let noisy: Vec<_> = DEGREES.par_iter().map(point).collect();
    std::iter::once(Ok(NoisePoint { degree: 0.0, error: clean.summary() })).chain(noisy).collect()
}
