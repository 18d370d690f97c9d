//! Growing a network until it stops improving (Kundu et al., section 5.2.1).

use super::{Network, Shape};
use crate::validation::{grouped_folds, out_of_fold};
use crate::{Dataset, LearnError};

/// The widths tried, in order: the paper's start of three, then its table 4.
const WIDTHS: [u8; 6] = [3, 4, 8, 12, 15, 20];
const MAX_LAYERS: u8 = 3;
/// A larger network must cut the error by this share, so that the least one wins a near tie.
const MIN_GAIN: f64 = 0.02;
/// Widening ends after this many failures in a row. One is not enough, because the
/// error does not fall smoothly with the width.
const PATIENCE: usize = 2;
/// Few folds, since every shape is trained once for each.
const FOLDS: usize = 3;

/// The shape with the least absolute error on held-out rows.
pub(super) fn grow(settings: &Network, data: &Dataset) -> Result<Shape, LearnError> {
    let Ok(folds) = grouped_folds(&data.groups, FOLDS, settings.seed) else {
        return Ok(Shape { layers: 1, neurons: WIDTHS[0] });
    };
    grow_by(|shape| {
        let single = Network { shape: Some(shape), members: 1, ..*settings };
        let predictions = out_of_fold(&single, data, &folds)?;
        let rows = predictions.iter().zip(&data.outputs).zip(&data.weights);
        Ok(rows.map(|((predicted, actual), weight)| weight * (predicted - actual).abs()).sum())
    })
}

/// Adds neurons while that helps, then a layer, and stops when a layer does not help.
fn grow_by(mut error_of: impl FnMut(Shape) -> Result<f64, LearnError>) -> Result<Shape, LearnError> {
    let mut best = Shape { layers: 1, neurons: WIDTHS[0] };
    let mut least_error = f64::INFINITY;
    for layers in 1..=MAX_LAYERS {
        let mut failures = 0;
        let narrowest = best.neurons;
        for neurons in WIDTHS.into_iter().filter(|&neurons| neurons >= narrowest) {
            let shape = Shape { layers, neurons };
            let error = error_of(shape)?;
            if error < least_error * (1.0 - MIN_GAIN) {
                (best, least_error, failures) = (shape, error, 0);
            } else {
                failures += 1;
            }
            if failures == PATIENCE {
                break;
            }
        }
        if best.layers < layers {
            break;
        }
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_adds_neurons_then_layers_and_keeps_the_least_best() {
        let mut tried = Vec::new();
        let grown = grow_by(|Shape { layers, neurons }| {
            tried.push((layers, neurons));
            Ok(match (layers, neurons) {
                (1, ..=4) => 13.0,
                (1, _) | (2, 8) => 5.0,
                _ => 2.5,
            })
        });
        assert_eq!(grown, Ok(Shape { layers: 2, neurons: 12 }));
        let expected =
            [(1, 3), (1, 4), (1, 8), (1, 12), (1, 15), (2, 8), (2, 12), (2, 15), (2, 20), (3, 12), (3, 15)];
        assert_eq!(tried, expected);
    }
}
