//! One boosted model for all leads, which corrects the profile's forecast.

use plimsoll_learn::boosting::{Boosting, BoostingModel, Loss};
use plimsoll_learn::{Dataset, LearnError, Learner, Matrix, Predictor, random};

use super::{Fitted, Member, Training};
use crate::forecast::calendar::HOUR;
use crate::forecast::case::Case;
use crate::forecast::history::History;

/// More rows or more trees were measured to gain nothing: a month holds only thirty days to learn from.
const MAX_ROWS: usize = 4000;
/// Nor do more rows than this from one origin.
const ROWS_PER_ORIGIN: usize = 2;
const BOOSTING: Boosting = Boosting {
    loss: Loss::Absolute,
    trees: 35,
    learning_rate: 0.15,
    leaves: 16,
    least_leaf_weight: 40.0,
    bins: 32,
    row_share: 1.0,
    column_share: 0.33,
    seed: 0,
};

struct Boosted(BoostingModel);

pub(super) fn fit(training: &Training) -> Fitted {
    let mut examples = training.examples.clone();
    random::stream(training.seed, training.cut as u64).shuffle(&mut examples);
    examples.truncate(MAX_ROWS.min(ROWS_PER_ORIGIN * training.history.max_origins()));
    let inputs = inputs(training.history, examples.iter().map(|example| &example.case));
    let corrections =
        examples.iter().map(|example| example.actual - start(training.history, &example.case)).collect();
    let boosting = Boosting { seed: training.seed, ..BOOSTING };
    Ok(Box::new(Boosted(boosting.fit(&Dataset::new(inputs, corrections)?)?)))
}

/// What the trees correct. Within the hour the last value is the better start, and after it the profile's forecast.
fn start(history: &History, case: &Case) -> f64 {
    let step = history.step.seconds();
    let is_near = step < HOUR && case.lead as i64 * step <= HOUR;
    if is_near { case.recent.last } else { case.expected }
}

fn inputs<'a>(history: &History, cases: impl Iterator<Item = &'a Case<'a>>) -> Matrix {
    Matrix::from_rows(cases.map(|case| {
        let mut row = [&case.inputs[..], &case.context(history)].concat();
        let shift = case.recent.last - start(history, case);
        row[..case.baselines].iter_mut().for_each(|baseline| *baseline += shift);
        row
    }))
}

impl Member for Boosted {
    fn predict(&self, history: &History, cases: &[&Case]) -> Result<Vec<f64>, LearnError> {
        let corrections = self.0.predict(&inputs(history, cases.iter().copied()));
        let corrected = |(case, correction): (&&Case, f64)| start(history, case) + correction;
        Ok(cases.iter().zip(corrections).map(corrected).collect())
    }
}
