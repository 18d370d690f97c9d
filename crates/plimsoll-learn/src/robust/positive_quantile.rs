//! Quantile regression with no negative coefficient, by exponentiated gradient (Kivinen and Warmuth, 1997).

use super::{WeightedSum, select_quantile};
use crate::{Dataset, LearnError, Learner};

/// One pass changes a coefficient by at most e to this power.
const RATE: f64 = 0.5;
/// The start is at least this share of the mean absolute output, because a coefficient of zero cannot grow.
const MIN_START: f64 = 0.3;

/// Fits an upper quantile as a positive mix of inputs that are themselves never negative.
///
/// It starts from an even mix, and stopping early keeps it near there, as a penalty would.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PositiveQuantile {
    /// The quantile's share, from 0.5 up to but not including 1.
    pub share: f64,
    /// How many steps are taken down the pinball loss.
    pub passes: usize,
}

impl Learner for PositiveQuantile {
    type Model = WeightedSum;

    fn fit(&self, data: &Dataset) -> Result<WeightedSum, LearnError> {
        data.require_rows(1)?;
        let (rows, width) = (data.len() as f64, data.inputs.width());
        let means: Vec<f64> =
            (0..width).map(|column| data.inputs.rows().map(|row| row[column]).sum::<f64>() / rows).collect();
        let per_mean: Vec<f64> =
            means.iter().map(|&mean| if mean.is_normal() { mean.recip() } else { 0.0 }).collect();
        let mut pairs: Vec<(f64, f64)> =
            data.outputs.iter().copied().zip(data.weights.iter().copied()).collect();
        let size = data.outputs.iter().map(|output| output.abs()).sum::<f64>() / rows;
        let start = select_quantile(&mut pairs, self.share).max(MIN_START * size) / width as f64;
        let mut mix =
            WeightedSum { coefficients: per_mean.iter().map(|per_mean| start * per_mean).collect() };
        let expected_above = data.weights.iter().sum::<f64>() * (1.0 - self.share);
        for _ in 0..self.passes {
            let mut slopes = vec![0.0; width];
            for ((row, output), weight) in data.inputs.rows().zip(&data.outputs).zip(&data.weights) {
                let push = weight * (self.share - f64::from(*output < mix.of(row)));
                slopes.iter_mut().zip(row).for_each(|(slope, input)| *slope += push * input);
            }
            for ((coefficient, slope), per_mean) in mix.coefficients.iter_mut().zip(slopes).zip(&per_mean) {
                *coefficient *= (RATE * (slope * per_mean / expected_above).clamp(-1.0, 1.0)).exp();
            }
        }
        Ok(mix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Matrix, random};

    #[test]
    fn finds_the_input_that_scales_the_noise() {
        let mut rng = random::stream(1, 0);
        let inputs = Matrix::from_fn(4000, 2, |_, _| rng.f64());
        let outputs = inputs.rows().map(|row| row[1] * random::normal(&mut rng)).collect();
        let data = Dataset::new(inputs, outputs).unwrap();
        let found = PositiveQuantile { share: 0.95, passes: 100 }.fit(&data).unwrap().coefficients;
        assert!(found[0] < 0.05 && (found[1] - 1.645).abs() < 0.15, "{found:?}");
    }
}
