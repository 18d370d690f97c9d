//! Choosing a learner's settings by validation.

use rayon::prelude::*;

use crate::validation::{Fold, grouped_folds};
use crate::{Dataset, LearnError, Learner, Matrix, Predictor, stats};

/// Settings that can be compared with others of their type.
pub trait Tunable: Learner + Clone {
    /// Fits each candidate to `train` and predicts `test`. A learner that can share
    /// work between its candidates replaces this.
    fn predict_each(
        candidates: &[Self],
        train: &Dataset,
        test: &Matrix,
    ) -> Result<Vec<Vec<f64>>, LearnError> {
        candidates.iter().map(|candidate| Ok(candidate.fit(train)?.predict(test))).collect()
    }
}

/// The weighted mean absolute error over `rows`, which one outlier cannot decide. It is infinite if any
/// prediction is not a number.
fn loss(rows: &[usize], data: &Dataset, predictions: &[f64]) -> f64 {
    let errors = rows.iter().map(|&row| ((predictions[row] - data.outputs[row]).abs(), data.weights[row]));
    let mean = stats::weighted_mean(errors);
    if mean.is_nan() { f64::INFINITY } else { mean }
}

/// Tries every candidate on every fold. As a learner, it fits the best to all rows.
#[derive(Debug, Clone, PartialEq)]
pub struct GridSearch<L> {
    /// The settings to try. The earlier wins a tie, so list the simpler first.
    pub candidates: Vec<L>,
    /// How many folds to deal the groups of repeats into.
    pub folds: usize,
    /// Seeds the dealing.
    pub seed: u64,
}

/// What a search found.
#[derive(Debug, Clone, PartialEq)]
pub struct Search<L> {
    /// The winning settings.
    pub best: L,
    /// Each candidate's loss, in their order.
    pub losses: Vec<f64>,
    /// The winner's prediction for each row, from the fold that held the row out.
    /// A row that no fold held out has NaN.
    pub out_of_fold: Vec<f64>,
}

impl<L: Tunable> GridSearch<L> {
    /// A search with five folds.
    pub fn new(candidates: Vec<L>, seed: u64) -> Self {
        Self { candidates, folds: 5, seed }
    }

    /// Searches on shuffled folds that keep repeats together.
    pub fn search(&self, data: &Dataset) -> Result<Search<L>, LearnError> {
        self.search_on(data, &grouped_folds(&data.groups, self.folds, self.seed)?)
    }

    /// Searches on the given folds, such as ones that run forward in time.
    pub fn search_on(&self, data: &Dataset, folds: &[Fold]) -> Result<Search<L>, LearnError> {
        let by_fold: Vec<_> = folds
            .par_iter()
            .map(|fold| {
                L::predict_each(&self.candidates, &data.select(&fold.train), &data.inputs.select(&fold.test))
            })
            .collect();
        let mut predictions = vec![vec![f64::NAN; data.len()]; self.candidates.len()];
        for (fold, by_candidate) in folds.iter().zip(by_fold) {
            for (all, values) in predictions.iter_mut().zip(by_candidate?) {
                for (&row, value) in fold.test.iter().zip(values) {
                    all[row] = value;
                }
            }
        }
        let tested: Vec<usize> = folds.iter().flat_map(|fold| &fold.test).copied().collect();
        let losses: Vec<f64> = predictions.iter().map(|values| loss(&tested, data, values)).collect();
        let best = (0..losses.len())
            .min_by(|&a, &b| losses[a].total_cmp(&losses[b]))
            .ok_or(LearnError::NoCandidates)?;
        Ok(Search { best: self.candidates[best].clone(), losses, out_of_fold: predictions.swap_remove(best) })
    }
}

impl<L: Tunable> Learner for GridSearch<L> {
    type Model = L::Model;

    fn fit(&self, data: &Dataset) -> Result<L::Model, LearnError> {
        let can_hold_out = data.groups.windows(2).any(|pair| pair[0] != pair[1]);
        match self.candidates.as_slice() {
            [first, rest @ ..] if rest.is_empty() || !can_hold_out => first.fit(data),
            _ => self.search(data)?.best.fit(data),
        }
    }
}
