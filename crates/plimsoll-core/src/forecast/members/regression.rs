//! Median regression of the change from the last value, with its own coefficients at each lead.

use plimsoll_learn::robust::{MedianRegression, WeightedSum};
use plimsoll_learn::{Dataset, LearnError, Learner, Matrix, stats};

use super::{Example, Fitted, Member, Training};
use crate::forecast::case::Case;
use crate::forecast::history::History;
use crate::forecast::knots::Knots;

/// The penalty is heavy, since the inputs overlap and neighbouring rows say nearly the same.
const REGRESSION: MedianRegression = MedianRegression { penalty: 200.0, passes: 5 };
const MIN_ROWS: usize = 8;
/// Rows age a third as fast as forward errors do, because coefficients need more of them.
const AGEING: f64 = 1.0 / 3.0;
/// A calm row is magnified by at most the inverse of this.
const MIN_ROW_SIZE: f64 = 0.3;

struct PerLead {
    knots: Knots,
    fitted: Vec<WeightedSum>,
}

pub(super) fn fit(training: &Training) -> Fitted {
    let mut fitted = Vec::new();
    for knot in 0..training.knots.len() {
        let examples: Vec<&Example> =
            training.examples.iter().copied().filter(|example| example.knot == knot).collect();
        match examples.len() {
            MIN_ROWS.. => fitted.push(REGRESSION.fit(&dataset(training.history, &examples)?)?),
            found if knot == 0 => return Err(LearnError::TooFewRows { needed: MIN_ROWS, found }),
            _ => break,
        }
    }
    Ok(Box::new(PerLead { knots: training.knots.clone(), fitted }))
}

/// Each row is divided by the size of its inputs, so that one wild episode does not set the coefficients.
fn dataset(history: &History, examples: &[&Example]) -> Result<Dataset, LearnError> {
    let sizes: Vec<f64> =
        examples.iter().map(|example| example.case.inputs.iter().map(|input| input.abs()).sum()).collect();
    let usual_size = stats::mean(&sizes).max(f64::MIN_POSITIVE);
    let mut inputs = Matrix::from_rows(examples.iter().map(|example| &example.case.inputs));
    let mut changes = Vec::with_capacity(examples.len());
    for (row, (example, size)) in examples.iter().zip(sizes).enumerate() {
        let factor = (size / usual_size + MIN_ROW_SIZE).recip();
        inputs.row_mut(row).iter_mut().for_each(|input| *input *= factor);
        changes.push(factor * (example.actual - example.case.recent.last));
    }
    let weights: Vec<f64> =
        examples.iter().map(|example| history.recency(example.case.recent.origin).powf(AGEING)).collect();
    let usual_weight = stats::mean(&weights);
    Ok(Dataset {
        weights: weights.iter().map(|weight| weight / usual_weight).collect(),
        ..Dataset::new(inputs, changes)?
    })
}

impl Member for PerLead {
    fn predict(&self, _: &History, cases: &[&Case]) -> Result<Vec<f64>, LearnError> {
        let change = |case: &Case| -> f64 {
            let around = self.knots.around(&self.fitted, case.lead);
            around.iter().map(|(sum, share)| share * sum.of(&case.inputs)).sum()
        };
        Ok(cases.iter().map(|case| case.recent.last + change(case)).collect())
    }
}
