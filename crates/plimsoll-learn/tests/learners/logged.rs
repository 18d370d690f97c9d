//! Learning on logarithms, which turns power laws into straight lines and
//! percentage errors into plain ones.

use plimsoll_learn::stored::Storable;
use plimsoll_learn::{ColumnKind, Dataset, LearnError, Learner, Matrix, Predictor};

/// Fits a learner to the logarithms of the output, and of each numeric input, whose
/// training values are all positive. The others are left as they are.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Logged<L>(pub(crate) L);

/// A model on logarithms, which takes and gives ordinary values.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct LoggedModel<M> {
    logged_inputs: Vec<bool>,
    logged_output: bool,
    model: M,
}

plimsoll_learn::stored! {
    struct StoredLogged<M> for LoggedModel<M> {
        "inputs": Vec<bool> = logged_inputs, "output": bool = logged_output, "model": M = model,
    };
}

fn all_positive(values: &[f64]) -> bool {
    values.iter().all(|&value| value > 0.0)
}

fn take_logs(inputs: &Matrix, logged: &[bool]) -> Matrix {
    Matrix::from_fn(inputs.height(), inputs.width(), |row, column| {
        let value = inputs.row(row)[column];
        if logged.get(column) == Some(&true) { value.max(f64::MIN_POSITIVE).ln() } else { value }
    })
}

impl<L: Learner> Learner for Logged<L> {
    type Model = LoggedModel<L::Model>;

    fn fit(&self, data: &Dataset) -> Result<Self::Model, LearnError> {
        let logged_inputs: Vec<bool> = (data.kinds.iter().enumerate())
            .map(|(column, &kind)| kind == ColumnKind::Number && all_positive(&data.inputs.column(column)))
            .collect();
        let logged_output = all_positive(&data.outputs);
        let mut logs = Dataset { inputs: take_logs(&data.inputs, &logged_inputs), ..data.clone() };
        if logged_output {
            logs.outputs.iter_mut().for_each(|output| *output = output.ln());
        }
        Ok(LoggedModel { logged_inputs, logged_output, model: self.0.fit(&logs)? })
    }
}

impl<M: Predictor> Predictor for LoggedModel<M> {
    fn predict(&self, inputs: &Matrix) -> Vec<f64> {
        let mut values = self.model.predict(&take_logs(inputs, &self.logged_inputs));
        if self.logged_output {
            values.iter_mut().for_each(|value| *value = value.exp().min(f64::MAX));
        }
        values
    }

    fn converged(&self) -> bool {
        self.model.converged()
    }
}
