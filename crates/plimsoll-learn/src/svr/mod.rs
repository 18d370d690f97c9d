//! Epsilon support vector regression (Vapnik, 1995), as libsvm formulates it.
//!
//! Inputs and output are standardised inside the fit, and every setting applies to
//! the standardised values.

mod cache;
mod grid;
pub(crate) mod kernel;
mod lanes;
mod newton;
mod scan;
mod settings;
mod solver;

use rayon::prelude::*;

pub use grid::SvrGrid;
pub use kernel::Kernel;
pub use settings::{Gamma, Svr};

use crate::search::Tunable;
use crate::transform::{Scaling, Standardiser};
use crate::{Dataset, LearnError, Learner, Matrix, Predictor};
use cache::KernelMatrix;
use kernel::{KernelFunction, Points, narrow};
use lanes::Column;
use solver::Problem;

/// A fitted support vector regression.
#[derive(Debug, Clone, PartialEq)]
pub struct SvrModel {
    pub(crate) inputs: Standardiser,
    pub(crate) output: Scaling,
    pub(crate) kernel: KernelFunction,
    pub(crate) support_vectors: Points,
    pub(crate) coefficients: Vec<f64>,
    pub(crate) intercept: f64,
    pub(crate) converged: bool,
}

impl SvrModel {
    /// How many training rows the model rests on.
    pub fn support_vector_count(&self) -> usize {
        self.support_vectors.len()
    }
}

impl Predictor for SvrModel {
    fn predict(&self, inputs: &Matrix) -> Vec<f64> {
        let mut likeness = Column::filled(self.support_vectors.len(), 0.0);
        let predict_row = |row: &[f64]| {
            let point: Vec<f32> = row.iter().copied().map(narrow).collect();
            self.kernel.fill_row(&self.support_vectors, &point, &mut likeness);
            self.output.undo(likeness.dot(&self.coefficients) + self.intercept)
        };
        self.inputs.apply(inputs).rows().map(predict_row).collect()
    }

    fn converged(&self) -> bool {
        self.converged
    }
}

/// A dataset in the solver's terms.
struct Training<'a> {
    data: &'a Dataset,
    inputs: Standardiser,
    output: Scaling,
    points: Points,
    targets: Vec<f64>,
}

impl<'a> Training<'a> {
    fn new(data: &'a Dataset) -> Result<Self, LearnError> {
        data.require_rows(1)?;
        let inputs = Standardiser::new(data);
        let output = Scaling::standardising(&data.outputs);
        let points = Points::new(inputs.width(), inputs.apply(&data.inputs).rows());
        let targets = data.outputs.iter().map(|&value| output.apply(value)).collect();
        Ok(Self { data, inputs, output, points, targets })
    }

    fn kernel(&self, settings: &Svr) -> KernelFunction {
        settings.kernel_function(self.data.inputs.width())
    }

    fn matrix(&self, settings: &Svr) -> KernelMatrix {
        KernelMatrix::new(self.kernel(settings), self.points.clone(), settings.cache_bytes)
    }

    /// Solves for `settings`, from the answer for a cost that is no higher if there is one.
    fn solve(
        &self,
        settings: &Svr,
        matrix: &mut KernelMatrix,
        earlier: Option<Problem>,
    ) -> Result<(SvrModel, Problem), LearnError> {
        let bounds = self.data.weights.iter().map(|weight| weight * settings.cost).collect();
        let mut problem = match earlier {
            Some(earlier) => earlier.relaxed(bounds, settings.tube_width),
            None => Problem::new(&self.targets, bounds, settings.tube_width),
        };
        let outcome = problem.solve(matrix, settings.tolerance, settings.step_limit(self.data.len()));
        if !outcome.intercept.is_finite() {
            return Err(LearnError::Numerical(
                "the support vector regression overflowed; try a lower cost or gamma",
            ));
        }
        let (support, coefficients): (Vec<usize>, Vec<f64>) = problem
            .coefficients()
            .iter()
            .copied()
            .enumerate()
            .filter(|&(_, coefficient)| coefficient != 0.0)
            .unzip();
        let model = SvrModel {
            inputs: self.inputs.clone(),
            output: self.output,
            kernel: self.kernel(settings),
            support_vectors: self.points.select(&support),
            coefficients,
            intercept: outcome.intercept,
            converged: outcome.converged,
        };
        Ok((model, problem))
    }

    /// Predicts with settings that share a kernel and come in order of cost. They
    /// share its rows, and each starts from the answer before.
    fn predict_along(
        &self,
        path: &[(usize, &Svr)],
        test: &Matrix,
        is_cancelled: impl Fn() -> bool,
    ) -> Result<Vec<(usize, Vec<f64>)>, LearnError> {
        let (mut matrix, mut earlier) = (None, None);
        let mut predictions = Vec::new();
        for &(position, settings) in path {
            if is_cancelled() {
                return Err(LearnError::Cancelled);
            }
            let matrix = matrix.get_or_insert_with(|| self.matrix(settings));
            let (model, problem) = self.solve(settings, matrix, earlier.take())?;
            predictions.push((position, model.predict(test)));
            earlier = Some(problem);
        }
        Ok(predictions)
    }
}

impl Learner for Svr {
    type Model = SvrModel;

    fn fit(&self, data: &Dataset) -> Result<SvrModel, LearnError> {
        self.check()?;
        let training = Training::new(data)?;
        Ok(training.solve(self, &mut training.matrix(self), None)?.0)
    }
}

impl Tunable for Svr {
    fn predict_each(
        candidates: &[Self],
        train: &Dataset,
        test: &Matrix,
    ) -> Result<Vec<Vec<f64>>, LearnError> {
        Self::predict_each_until(candidates, train, test, || false)
    }
}

impl Svr {
    /// As [`Tunable::predict_each`], and asks before each candidate whether to stop.
    pub fn predict_each_until(
        candidates: &[Self],
        train: &Dataset,
        test: &Matrix,
        is_cancelled: impl Fn() -> bool + Sync,
    ) -> Result<Vec<Vec<f64>>, LearnError> {
        candidates.iter().try_for_each(Self::check)?;
        let training = Training::new(train)?;
        let mut by_cost: Vec<(usize, &Self)> = candidates.iter().enumerate().collect();
        by_cost.sort_by(|(_, a), (_, b)| a.cost.total_cmp(&b.cost));
        let mut paths: Vec<Vec<(usize, &Self)>> = Vec::new();
        for candidate in by_cost {
            match paths.iter_mut().find(|path| training.kernel(path[0].1) == training.kernel(candidate.1)) {
                Some(path) => path.push(candidate),
                None => paths.push(vec![candidate]),
            }
        }
        let by_path: Vec<_> =
            paths.par_iter().map(|path| training.predict_along(path, test, &is_cancelled)).collect();
        let mut predictions = vec![Vec::new(); candidates.len()];
        for path in by_path {
            for (position, values) in path? {
                predictions[position] = values;
            }
        }
        Ok(predictions)
    }
}
