//! The promises that every learner keeps.

use plimsoll_learn::boosting::{Boosting, Loss};
use plimsoll_learn::gp::GaussianProcess;
use plimsoll_learn::linear::Regression;
use plimsoll_learn::network::Network;
use plimsoll_learn::robust::{MedianRegression, PositiveQuantile};
use plimsoll_learn::search::GridSearch;
use plimsoll_learn::softmin::{Role, SoftMinimum, SoftMinimumModel};
use plimsoll_learn::stored::Storable;
use plimsoll_learn::submodels::{Basis, Overlap, Submodels};
use plimsoll_learn::svr::{Gamma, Kernel, Svr, SvrGrid};
use plimsoll_learn::{ColumnKind, Dataset, LearnError, Learner, Matrix, Predictor, stats};

use crate::logged::Logged;
use crate::samples::{assert_close, mean_gap, observe, points};

/// Gently curved, so that every method can get close.
fn slope(row: &[f64]) -> f64 {
    10.0 + 4.0 * row[0] - 2.0 * row[1] + 0.3 * row[0] * row[1]
}

fn training() -> Dataset {
    observe(points(80, 2, 1), 0.05, slope)
}

fn predictions(learner: &impl Learner, data: &Dataset, at: &Matrix) -> Vec<f64> {
    learner.fit(data).unwrap().predict(at)
}

/// The error on new points, as a share of that of always answering the mean.
fn relative_error(learner: &impl Learner, train: &Dataset, test: &Dataset) -> f64 {
    let flat = vec![stats::mean(&train.outputs); test.len()];
    mean_gap(&predictions(learner, train, &test.inputs), &test.outputs) / mean_gap(&flat, &test.outputs)
}

fn learns_in_any_units(learner: &impl Learner) {
    for (input_unit, output_unit) in [(1.0, 1.0), (1e9, 1e-6)] {
        let convert = |mut data: Dataset| {
            (0..data.len()).for_each(|row| data.inputs.row_mut(row)[0] *= input_unit);
            data.outputs.iter_mut().for_each(|output| *output *= output_unit);
            data
        };
        let test = observe(points(50, 2, 2), 0.0, slope);
        let error = relative_error(learner, &convert(training()), &convert(test));
        assert!(error < 0.3, "error {error} with inputs in {input_unit}s");
    }
}

fn ignores_the_order_of_categories(learner: &impl Learner) {
    let sample = |rows, seed| {
        let mut inputs = points(rows, 2, seed);
        (0..rows).for_each(|row| inputs.row_mut(row)[1] = (row % 3) as f64);
        let mut data = observe(inputs, 0.0, |row| row[0] + [10.0, 16.0, 12.0][row[1] as usize]);
        data.kinds[1] = ColumnKind::Category(4);
        data
    };
    let error = relative_error(learner, &sample(90, 1), &sample(30, 2));
    assert!(error < 0.3, "error {error}");
    let unseen = predictions(learner, &sample(90, 1), &Matrix::from_rows([[2.0, 3.0]]))[0];
    assert!((10.0..20.0).contains(&unseen), "an unseen category gave {unseen}");
}

fn follows_weights(learner: &impl Learner) {
    let mut data = observe(points(120, 2, 1), 0.05, slope);
    for row in (0..data.len()).step_by(2) {
        data.outputs[row] += 4.0;
        data.weights[row] = 1e-4;
    }
    let error = relative_error(learner, &data, &observe(points(50, 2, 2), 0.0, slope));
    assert!(error < 0.4, "error {error}");
}

fn copes_with_degenerate_data(learner: &impl Learner) {
    let at = points(5, 2, 3);
    assert!(learner.fit(&training().select(&[])).is_err());
    assert_close(&predictions(learner, &observe(points(30, 2, 1), 0.0, |_| 7.0), &at), &[7.0; 5], 1e-3);

    let same_inputs = observe(Matrix::from_fn(30, 2, |_, _| 2.0), 0.01, |_| 7.0);
    assert_close(&predictions(learner, &same_inputs, &at), &[7.0; 5], 0.05);

    let no_inputs = observe(points(30, 0, 1), 0.01, |_| 7.0);
    let few_rows = (1..5).map(|rows| observe(points(rows, 2, 1), 0.0, slope));
    for data in few_rows.chain([no_inputs]) {
        // Refusing is allowed. A panic, or an answer that is not a number, is not.
        if let Ok(model) = learner.fit(&data) {
            assert!(model.predict(&data.inputs).iter().all(|value| value.is_finite()));
        }
    }
}

fn predicts_row_by_row(learner: &impl Learner) {
    let model = learner.fit(&training()).unwrap();
    let mut at = points(40, 2, 3);
    let together = model.predict(&at);
    let apart: Vec<f64> = (0..at.height()).flat_map(|row| model.predict(&at.select(&[row]))).collect();
    assert_close(&together, &apart, 1e-9);
    assert!(model.predict(&at.select(&[])).is_empty());
    at.row_mut(0).copy_from_slice(&[1e12, -1e12]);
    assert!(model.predict(&at).iter().all(|value| value.is_finite()));
}

fn is_the_same_at_any_thread_count(learner: &impl Learner) {
    let with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| predictions(learner, &training(), &points(20, 2, 3)))
    };
    assert_eq!(with_threads(1), with_threads(3));
}

fn survives_saving<L: Learner<Model: Storable>>(learner: &L) {
    let model = learner.fit(&training()).unwrap();
    let saved = serde_json::to_string(&model.store()).unwrap();
    let restored = L::Model::restore(serde_json::from_str(&saved).unwrap()).unwrap();
    let at = points(20, 2, 3);
    assert_eq!(model.predict(&at), restored.predict(&at));
}

macro_rules! contract {
    ($($name:ident: $learner:expr,)*) => {$(
        mod $name {
            use super::*;
            contract!(@tests $learner;
                learns_in_any_units ignores_the_order_of_categories follows_weights copes_with_degenerate_data
                predicts_row_by_row is_the_same_at_any_thread_count survives_saving);
        }
    )*};
    (@tests $learner:expr; $($promise:ident)*) => {$(
        #[test]
        fn $promise() {
            super::$promise(&$learner);
        }
    )*};
}

fn svr(kernel: Kernel, gamma: f64, offset: f64) -> Svr {
    Svr { kernel, offset, gamma: Gamma::PerInput(gamma), cost: 10.0, ..Svr::default() }
}

fn submodels<L>(learner: L, basis: Basis, overlap: Overlap) -> Submodels<L> {
    Submodels { learner, basis, overlap }
}

/// The soft minimum, with a role for each input that the data has.
struct SupplyAndLoad;

impl Learner for SupplyAndLoad {
    type Model = SoftMinimumModel;

    fn fit(&self, data: &Dataset) -> Result<SoftMinimumModel, LearnError> {
        SoftMinimum { roles: [Role::Supply, Role::Load][..data.inputs.width()].to_vec() }.fit(data)
    }
}

contract! {
    linear: Regression::Linear,
    quadratic: Regression::Quadratic,
    interaction: Regression::Interaction,
    linear_on_logs: Logged(Regression::Linear),
    linear_svr: svr(Kernel::Linear, 1.0, 0.0),
    polynomial_svr: svr(Kernel::Polynomial, 0.3, 1.0),
    radial_svr: svr(Kernel::Radial, 1.0, 0.0),
    sigmoid_svr: svr(Kernel::Sigmoid, 0.1, -1.0),
    tuned_svr: GridSearch::new(SvrGrid::default().candidates(), 1),
    paper_network: Network::paper(1),
    quick_network: Network::quick(1),
    gaussian_process: GaussianProcess::default(),
    boosting: Boosting::default(),
    absolute_boosting: Boosting { loss: Loss::Absolute, ..Boosting::default() },
    soft_minimum: Logged(SupplyAndLoad),
    output_submodels: submodels(Regression::Linear, Basis::Output, Overlap::Average),
    merged_error_submodels: submodels(svr(Kernel::Radial, 1.0, 0.0), Basis::RelativeError, Overlap::Merge),
}

// These two mix inputs that are already in the output's unit, with no constant and no
// categories, and are never saved. They keep the promises that are left.
mod median_regression {
    use super::*;
    contract!(@tests MedianRegression { penalty: 1.0, passes: 5 }; predicts_row_by_row is_the_same_at_any_thread_count);
}

mod positive_quantile {
    use super::*;
    contract!(@tests PositiveQuantile { share: 0.9, passes: 20 }; predicts_row_by_row is_the_same_at_any_thread_count);
}
