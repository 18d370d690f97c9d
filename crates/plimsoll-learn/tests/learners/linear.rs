//! The three regressions, against R's `lm`.

use plimsoll_learn::linear::Regression;
use plimsoll_learn::{Dataset, Learner, Matrix, Predictor};
use serde::Deserialize;

use crate::logged::Logged;
use crate::samples::{assert_close, observe, points};

#[derive(Deserialize)]
struct Reference {
    inputs: Vec<Vec<f64>>,
    outputs: Vec<f64>,
    weights: Vec<f64>,
    linear: Vec<f64>,
    quadratic: Vec<f64>,
    interaction: Vec<f64>,
}

#[test]
fn weighted_fits_match_r() {
    let reference: Reference = serde_json::from_str(include_str!("../fixtures/lm.json")).unwrap();
    let mut data = Dataset::new(Matrix::from_rows(&reference.inputs), reference.outputs).unwrap();
    data.weights = reference.weights;
    for (regression, fitted) in [
        (Regression::Linear, reference.linear),
        (Regression::Quadratic, reference.quadratic),
        (Regression::Interaction, reference.interaction),
    ] {
        assert_close(&regression.fit(&data).unwrap().predict(&data.inputs), &fitted, 1e-6);
    }
}

#[test]
fn an_input_given_twice_does_no_harm() {
    let inputs = Matrix::from_fn(12, 2, |row, column| (row * (1 + 1023 * column)) as f64);
    let data = observe(inputs, 0.0, |row| 3.0 + row[0] * row[0]);
    assert_close(&Regression::Quadratic.fit(&data).unwrap().predict(&data.inputs), &data.outputs, 1e-5);
}

#[test]
fn a_power_law_is_a_line_on_logs() {
    let data = observe(points(20, 2, 1), 0.0, |row| 5.0 * row[0].powi(2) / row[1]);
    let model = Logged(Regression::Linear).fit(&data).unwrap();
    assert_close(&model.predict(&Matrix::from_rows([[10.0, 4.0]])), &[125.0], 1e-4);
}

#[test]
fn too_many_terms_are_refused() {
    let error = Regression::Interaction.fit(&observe(points(5, 60, 1), 1.0, |_| 0.0)).unwrap_err();
    assert!(error.to_string().contains("1000 terms"));
}
