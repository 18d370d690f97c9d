//! A rate as the soft minimum of what each supply alone allows.
//!
//! Inputs and output are logarithms. The model has a branch for each supply, one for what spills from a store that
//! is too small, and a ceiling that nothing relieves. Priors keep it sound on a dozen rows.

mod formula;
mod solver;
pub(crate) mod terms;
#[cfg(test)]
mod tests;

use crate::gp::Belief;
use crate::{Dataset, LearnError, Learner, Matrix, Predictor};
use formula::Evaluation;
use solver::Solver;
use terms::Layout;

/// Time grows with the square of the terms, and with this many the model explains nothing.
const MAX_TERMS: usize = 160;

/// How an input acts on the rate. Only a load may be a category.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// While it binds, the rate is in proportion to it.
    Supply,
    /// A supply that serves only what does not fit in the store.
    Backing,
    /// As [`Role::Backing`], but less is faster.
    BackingDelay,
    /// Room, of which a certain amount is enough. Only the first input with this role is used.
    Store,
    /// Something that changes the work: each branch's cost, and how much room is enough.
    Load,
    /// Something with at most a slight effect.
    Minor,
}

/// Settings for a soft minimum.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SoftMinimum {
    /// The role of each input.
    pub roles: Vec<Role>,
}

/// A fitted soft minimum.
#[derive(Debug, Clone, PartialEq)]
pub struct SoftMinimumModel {
    pub(crate) layout: Layout,
    pub(crate) parameters: Vec<f64>,
    /// Lower triangular. Its product with a point's gradient has that point's variance as its squared length.
    pub(crate) whitener: Matrix,
}

impl SoftMinimum {
    /// Fits rows whose outputs have known variances, such as averages of repeats. The fitted noise adds to those.
    pub fn fit_with_variances(
        &self,
        data: &Dataset,
        variances: &[f64],
    ) -> Result<SoftMinimumModel, LearnError> {
        data.require_rows(1)?;
        let layout = Layout::new(&self.roles, data);
        if layout.terms.len() > MAX_TERMS {
            return Err(LearnError::TooManyTerms(MAX_TERMS));
        }
        let (parameters, whitener) = Solver::new(&layout, data, variances)
            .solve()
            .ok_or(LearnError::Numerical("the soft minimum diverged"))?;
        let whitener =
            Matrix::from_fn(parameters.len(), parameters.len(), |row, column| whitener[(row, column)]);
        Ok(SoftMinimumModel { layout, parameters: parameters.data.into(), whitener })
    }
}

impl Learner for SoftMinimum {
    type Model = SoftMinimumModel;

    fn fit(&self, data: &Dataset) -> Result<SoftMinimumModel, LearnError> {
        self.fit_with_variances(data, &vec![0.0; data.len()])
    }
}

impl SoftMinimumModel {
    fn each<T>(&self, inputs: &Matrix, read: impl Fn(&Evaluation) -> T) -> Vec<T> {
        let mut at = Evaluation::default();
        let one = |point| {
            self.layout.evaluate(&self.parameters, point, &mut at);
            read(&at)
        };
        inputs.rows().map(one).collect()
    }

    /// What the model believes at each row of `inputs`, if its shape is right.
    pub fn beliefs(&self, inputs: &Matrix) -> Vec<Belief> {
        self.each(inputs, |at| {
            let along = |(index, row): (usize, &[f64])| -> f64 {
                row[..=index].iter().zip(&at.gradient).map(|(entry, slope)| entry * slope).sum()
            };
            Belief {
                mean: at.value,
                variance: self.whitener.rows().enumerate().map(along).map(|x| x * x).sum(),
            }
        })
    }

    /// For each row, the input whose branch limits the rate most, or `None` where that is the ceiling.
    pub fn binding(&self, inputs: &Matrix) -> Vec<Option<usize>> {
        self.each(inputs, |at| {
            let branches = self.layout.branches.iter().zip(&at.shares);
            branches.max_by(|a, b| a.1.total_cmp(b.1)).and_then(|(branch, _)| branch.input)
        })
    }
}

impl Predictor for SoftMinimumModel {
    fn predict(&self, inputs: &Matrix) -> Vec<f64> {
        self.each(inputs, |at| at.value)
    }
}
