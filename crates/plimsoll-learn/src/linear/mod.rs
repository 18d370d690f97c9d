//! The least-squares regressions of Kundu et al. (2012), section 6.1.

use nalgebra::{DMatrix, DVector};

use crate::transform::{Scaling, Standardiser};
use crate::{ColumnKind, Dataset, LearnError, Learner, Matrix, Predictor};

/// The penalty on squared coefficients, per unit of weight. It is too small to move a
/// well-posed fit, and picks the smallest coefficients where terms repeat each other.
const RIDGE: f64 = 1e-9;
/// Time grows with the square of the terms, and past this the method is the wrong one.
const MAX_TERMS: usize = 1000;

/// A regression, named by the terms that it has beside a constant and each input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Regression {
    /// No more.
    Linear,
    /// The square of each numeric input.
    Quadratic,
    /// The product of each pair of inputs.
    Interaction,
}

/// A fitted regression.
#[derive(Debug, Clone, PartialEq)]
pub struct RegressionModel {
    pub(crate) inputs: Standardiser,
    pub(crate) output: Scaling,
    /// The pairs of standardised columns whose products are terms.
    pub(crate) products: Vec<(usize, usize)>,
    /// For the constant, each standardised column, and each product.
    pub(crate) coefficients: Vec<f64>,
}

impl Regression {
    fn products(self, sources: &[usize], kinds: &[ColumnKind]) -> Vec<(usize, usize)> {
        let columns = 0..sources.len();
        match self {
            Self::Linear => Vec::new(),
            Self::Quadratic => {
                columns.filter(|&a| kinds[sources[a]] == ColumnKind::Number).map(|a| (a, a)).collect()
            }
            Self::Interaction => (columns.flat_map(|b| (0..b).map(move |a| (a, b))))
                .filter(|&(a, b)| sources[a] != sources[b])
                .take(MAX_TERMS)
                .collect(),
        }
    }
}

fn terms(row: &[f64], products: &[(usize, usize)]) -> impl Iterator<Item = f64> {
    let value = |column: usize| row.get(column).copied().unwrap_or(f64::NAN);
    let products = products.iter().map(move |&(a, b)| value(a) * value(b));
    std::iter::once(1.0).chain(row.iter().copied()).chain(products)
}

impl Learner for Regression {
    type Model = RegressionModel;

    fn fit(&self, data: &Dataset) -> Result<RegressionModel, LearnError> {
        data.require_rows(1)?;
        let inputs = Standardiser::new(data);
        let output = Scaling::standardising(&data.outputs);
        let products = self.products(&inputs.sources(), &data.kinds);
        let count = 1 + inputs.width() + products.len();
        if count > MAX_TERMS {
            return Err(LearnError::TooManyTerms(MAX_TERMS));
        }
        let mut squares =
            DMatrix::from_diagonal_element(count, count, RIDGE * data.weights.iter().sum::<f64>());
        let mut moments = DVector::zeros(count);
        for ((row, &value), &weight) in
            inputs.apply(&data.inputs).rows().zip(&data.outputs).zip(&data.weights)
        {
            let terms = DVector::from_iterator(count, terms(row, &products));
            squares.syger(weight, &terms, &terms, 1.0);
            moments.axpy(weight * output.apply(value), &terms, 1.0);
        }
        let factors = squares.cholesky().ok_or(LearnError::Numerical("the regression has no solution"))?;
        let coefficients = factors.solve(&moments).data.into();
        Ok(RegressionModel { inputs, output, products, coefficients })
    }
}

impl Predictor for RegressionModel {
    fn predict(&self, inputs: &Matrix) -> Vec<f64> {
        let predict_row = |row: &[f64]| {
            let parts = terms(row, &self.products).zip(&self.coefficients);
            self.output.undo(parts.map(|(term, coefficient)| term * coefficient).sum())
        };
        self.inputs.apply(inputs).rows().map(predict_row).collect()
    }
}
