//! Gaussian process regression, with a Matern kernel, a length scale per input and a noise term.
//!
//! Rasmussen and Williams, *Gaussian Processes for Machine Learning*, 2006. Inputs and output are standardised
//! inside the fit. Taking logarithms is left to the caller.

mod evidence;
pub(crate) mod kernel;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::cholesky::inverse_factor;
use crate::transform::Scaling;
use crate::{ColumnKind, Dataset, LearnError, Learner, Matrix, Predictor, random};
use evidence::Evidence;
use kernel::Kernel;

/// Time grows with the cube of the rows, so a larger table is sampled down to this many.
pub const MAX_ROWS: usize = 600;
/// The kernel's settings take dozens of factorisations to find, and are settled by this many rows.
const MAX_TUNING_ROWS: usize = 200;
/// Added to each row's noise, so that exact data still gives a matrix with a factorisation.
const JITTER: f64 = 1e-8;
/// Points predicted together. Fixed, so that results do not depend on the threads.
const BATCH: usize = 128;

/// A normal distribution for the underlying function at one point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Belief {
    /// The best guess.
    pub mean: f64,
    /// Its variance, which leaves out the noise of an observation.
    pub variance: f64,
}

/// Settings for a Gaussian process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GaussianProcess {
    /// Whether a slope and a curve in each input are added to the Matern surface. Without them, predictions far
    /// from the rows return to the mean, which suits the errors of another model.
    pub trend: bool,
    /// Picks the rows of a table with more than [`MAX_ROWS`].
    pub seed: u64,
}

impl Default for GaussianProcess {
    fn default() -> Self {
        Self { trend: true, seed: 0 }
    }
}

/// Standardised training rows.
#[derive(Debug, Clone)]
pub(crate) struct Observations {
    pub kinds: Vec<ColumnKind>,
    pub points: Matrix,
    pub outputs: Vec<f64>,
    pub weights: Vec<f64>,
    pub known_variances: Vec<f64>,
}

impl Observations {
    /// Each row's whole noise variance, given the part that is fitted.
    fn noise(&self, fitted: f64) -> DVector<f64> {
        let rows = self.weights.iter().zip(&self.known_variances);
        DVector::from_iterator(
            self.weights.len(),
            rows.map(|(weight, known)| fitted / weight + known + JITTER),
        )
    }

    fn sample(&self, most: usize, seed: u64) -> Self {
        let mut rows: Vec<usize> = (0..self.outputs.len()).collect();
        if rows.len() > most {
            random::stream(seed, 0).shuffle(&mut rows);
            rows.truncate(most);
        }
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Self {
            kinds: self.kinds.clone(),
            points: self.points.select(&rows),
            outputs: pick(&self.outputs),
            weights: pick(&self.weights),
            known_variances: pick(&self.known_variances),
        }
    }
}

/// A fitted Gaussian process.
#[derive(Debug, Clone)]
pub struct GpModel {
    pub(crate) inputs: Vec<Scaling>,
    pub(crate) output: Scaling,
    pub(crate) kernel: Kernel,
    pub(crate) rows: Observations,
    /// Worked out again after loading, which is quicker than reading it.
    pub(crate) solution: OnceLock<Option<Solution>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Solution {
    /// The inverse of the covariance's Cholesky factor.
    whitener: DMatrix<f64>,
    /// The covariance's inverse times the outputs.
    coefficients: DVector<f64>,
}

impl GaussianProcess {
    /// Fits rows whose outputs have known variances, such as averages of repeats. The fitted noise adds to those.
    pub fn fit_with_variances(&self, data: &Dataset, variances: &[f64]) -> Result<GpModel, LearnError> {
        data.require_rows(1)?;
        let scaling = |(column, kind): (usize, &ColumnKind)| match kind {
            ColumnKind::Number => Scaling::standardising(&data.inputs.column(column)),
            ColumnKind::Category(_) => Scaling { centre: 0.0, spread: 1.0 },
        };
        let inputs: Vec<Scaling> = data.kinds.iter().enumerate().map(scaling).collect();
        let output = Scaling::standardising(&data.outputs);
        let deviations = Scaling { centre: 0.0, ..output };
        let all = Observations {
            kinds: data.kinds.clone(),
            points: standardise(&inputs, &data.inputs),
            outputs: data.outputs.iter().map(|&value| output.apply(value)).collect(),
            weights: data.weights.iter().map(|weight| weight.max(JITTER)).collect(),
            known_variances: variances
                .iter()
                .map(|variance| deviations.apply(variance.sqrt()).powi(2))
                .collect(),
        };
        let kernel = Evidence::new(&all.sample(MAX_TUNING_ROWS, self.seed), self.trend).best_kernel();
        let model = GpModel {
            inputs,
            output,
            kernel,
            rows: all.sample(MAX_ROWS, self.seed),
            solution: OnceLock::new(),
        };
        model.solution().ok_or(LearnError::Numerical("the covariance of the rows has no factorisation"))?;
        Ok(model)
    }
}

impl Learner for GaussianProcess {
    type Model = GpModel;

    fn fit(&self, data: &Dataset) -> Result<GpModel, LearnError> {
        self.fit_with_variances(data, &vec![0.0; data.len()])
    }
}

fn standardise(scalings: &[Scaling], inputs: &Matrix) -> Matrix {
    Matrix::from_fn(inputs.height(), scalings.len(), |row, column| {
        scalings[column].apply(inputs.row(row)[column])
    })
}

impl GpModel {
    fn solution(&self) -> Option<&Solution> {
        let solve = || {
            let Observations { kinds, points, outputs, .. } = &self.rows;
            let lower =
                |a, b| if a >= b { self.kernel.between(kinds, points.row(a), points.row(b)) } else { 0.0 };
            let noise = DMatrix::from_diagonal(&self.rows.noise(self.kernel.noise));
            let whitener = inverse_factor(DMatrix::from_fn(outputs.len(), outputs.len(), lower) + noise)?;
            let coefficients = whitener.tr_mul(&(&whitener * DVector::from_column_slice(outputs)));
            Some(Solution { whitener, coefficients })
        };
        self.solution.get_or_init(solve).as_ref()
    }

    fn unscaled(&self, mean: f64, variance: f64) -> Belief {
        Belief { mean: self.output.undo(mean), variance: variance.max(0.0) * self.output.spread.powi(2) }
    }

    /// The fitted variance of an observation of weight 1 around the underlying function.
    pub fn noise_variance(&self) -> f64 {
        (self.kernel.noise + JITTER) * self.output.spread.powi(2)
    }

    /// What the model believes at each row of `inputs`.
    pub fn beliefs(&self, inputs: &Matrix) -> Vec<Belief> {
        let Some(solution) = self.solution() else {
            return vec![Belief { mean: f64::NAN, variance: f64::NAN }; inputs.height()];
        };
        let standardised = standardise(&self.inputs, inputs);
        let points: Vec<&[f64]> = standardised.rows().collect();
        points.par_chunks(BATCH).flat_map_iter(|batch| self.batch_beliefs(solution, batch)).collect()
    }

    fn batch_beliefs(&self, solution: &Solution, batch: &[&[f64]]) -> Vec<Belief> {
        let between = |a: &[f64], b: &[f64]| self.kernel.between(&self.rows.kinds, a, b);
        let likeness = DMatrix::from_fn(self.rows.outputs.len(), batch.len(), |row, point| {
            between(self.rows.points.row(row), batch[point])
        });
        let explained = &solution.whitener * &likeness;
        let belief = |(index, point): (usize, &&[f64])| {
            let variance = between(point, point) - explained.column(index).norm_squared();
            self.unscaled(likeness.column(index).dot(&solution.coefficients), variance)
        };
        batch.iter().enumerate().map(belief).collect()
    }

    /// What the other rows say of each training row, with the kernel's settings unchanged (equation 5.12).
    ///
    /// The order is that of the training data, if it had no more than [`MAX_ROWS`].
    pub fn leave_one_out(&self) -> Vec<Belief> {
        let Some(solution) = self.solution() else { return Vec::new() };
        let noise = self.rows.noise(self.kernel.noise);
        let belief = |(row, output): (usize, &f64)| {
            let variance = solution.whitener.column(row).norm_squared().recip();
            self.unscaled(output - solution.coefficients[row] * variance, variance - noise[row])
        };
        self.rows.outputs.iter().enumerate().map(belief).collect()
    }
}

impl Predictor for GpModel {
    fn predict(&self, inputs: &Matrix) -> Vec<f64> {
        self.beliefs(inputs).into_iter().map(|belief| belief.mean).collect()
    }
}
