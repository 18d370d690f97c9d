//! Support vector regression, against a port of libsvm.

use libsvm_rs::{KernelType, SvmNode, SvmParameter, SvmProblem, SvmType};
use plimsoll_learn::search::Tunable;
use plimsoll_learn::svr::{Gamma, Kernel, Svr, SvrGrid};
use plimsoll_learn::transform::{Scaling, Standardiser};
use plimsoll_learn::{Dataset, Learner, Matrix, Predictor};
use proptest::prelude::*;
use strum::VariantArray;

use crate::samples::{assert_close, observe, points, wave};

fn libsvm(settings: &Svr, data: &Dataset, at: &Matrix) -> Vec<f64> {
    let (inputs, output) = (Standardiser::new(data), Scaling::standardising(&data.outputs));
    let nodes = |matrix: &Matrix| -> Vec<Vec<SvmNode>> {
        let sparse = |row: &[f64]| (1..).zip(row).map(|(index, &value)| SvmNode { index, value }).collect();
        inputs.apply(matrix).rows().map(sparse).collect()
    };
    let problem = SvmProblem {
        labels: data.outputs.iter().map(|&value| output.apply(value)).collect(),
        instances: nodes(&data.inputs),
    };
    let Gamma::Fixed(gamma) = settings.gamma else { panic!("give gamma as libsvm takes it") };
    let parameters = SvmParameter {
        svm_type: SvmType::EpsilonSvr,
        kernel_type: match settings.kernel {
            Kernel::Linear => KernelType::Linear,
            Kernel::Polynomial => KernelType::Polynomial,
            Kernel::Radial => KernelType::Rbf,
            Kernel::Sigmoid => KernelType::Sigmoid,
        },
        degree: settings.degree.into(),
        gamma,
        coef0: settings.offset,
        eps: settings.tolerance,
        c: settings.cost,
        p: settings.tube_width,
        ..SvmParameter::default()
    };
    libsvm_rs::set_quiet(true);
    let model = libsvm_rs::train::svm_train(&problem, &parameters);
    nodes(at).iter().map(|point| output.undo(libsvm_rs::predict::predict(&model, point))).collect()
}

fn radial(cost: f64, gamma: f64) -> Svr {
    Svr { cost, gamma: Gamma::Fixed(gamma), tolerance: 1e-4, ..Svr::default() }
}

#[track_caller]
fn assert_matches_libsvm(settings: &Svr, data: &Dataset) {
    let at = points(60, data.inputs.width(), 9);
    let model = settings.fit(data).unwrap();
    assert!(model.converged(), "{settings}");
    assert_close(&model.predict(&at), &libsvm(settings, data, &at), 5e-3);
}

#[test]
fn every_kernel_matches_libsvm() {
    let data = observe(points(150, 3, 1), 0.2, wave);
    for (kernel, gamma, offset) in [
        (Kernel::Linear, 1.0, 0.0),
        (Kernel::Polynomial, 0.3, 1.0),
        (Kernel::Radial, 0.5, 0.0),
        (Kernel::Sigmoid, 0.03, -1.0),
    ] {
        assert_matches_libsvm(&Svr { kernel, offset, ..radial(3.0, gamma) }, &data);
    }
}

#[test]
fn a_problem_large_enough_to_shrink_matches_libsvm() {
    assert_matches_libsvm(&radial(30.0, 0.3), &observe(points(900, 4, 1), 0.3, wave));
}

#[test]
fn repeated_inputs_match_libsvm() {
    let rows: Vec<usize> = (0..200).map(|row| row % 40).collect();
    assert_matches_libsvm(&radial(10.0, 0.5), &observe(points(40, 2, 1).select(&rows), 0.3, wave));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_radial_problem_matches_libsvm(
        rows in 2..70usize, seed in 0..1000u64, cost in 0.01..20.0, gamma in 0.05..3.0, tube_width in 0.0..1.5,
    ) {
        assert_matches_libsvm(&Svr { tube_width, ..radial(cost, gamma) }, &observe(points(rows, 2, seed), 0.2, wave));
    }
}

#[test]
fn a_weight_of_two_is_the_row_twice() {
    // Doubling every row leaves the scaling all but unchanged.
    let mut data = observe(points(150, 2, 1), 0.3, wave);
    let twice = data.select(&(0..300).map(|row| row / 2).collect::<Vec<_>>());
    data.weights.fill(2.0);
    let (settings, at) = (radial(0.05, 0.5), points(30, 2, 2));
    assert_close(&settings.fit(&data).unwrap().predict(&at), &libsvm(&settings, &twice, &at), 5e-3);
}

#[test]
fn the_size_of_the_cache_does_not_change_the_model() {
    let data = observe(points(500, 3, 1), 0.3, wave);
    let roomy = radial(30.0, 0.5);
    assert_eq!(roomy.fit(&data), Svr { cache_bytes: 0, ..roomy }.fit(&data));
}

#[test]
fn the_cap_on_steps_is_reported() {
    let data = observe(points(100, 2, 1), 0.3, wave);
    let model = Svr { most_steps: Some(20), ..radial(10.0, 1.0) }.fit(&data).unwrap();
    assert!(!model.converged());
    assert!(model.support_vector_count() <= 40);
}

#[test]
fn extreme_settings_end_without_a_panic() {
    let data = observe(points(40, 2, 1), 0.3, wave);
    for &kernel in Kernel::VARIANTS {
        let settings = Svr { kernel, degree: 10, offset: -1e6, tube_width: 0.0, ..radial(1e6, 1e6) };
        if let Ok(model) = settings.fit(&data) {
            assert!(model.predict(&data.inputs).iter().all(|value| value.is_finite()), "{settings}");
        }
    }
}

#[test]
fn a_grid_with_warm_starts_agrees_with_separate_fits() {
    let (data, at) = (observe(points(250, 2, 1), 0.3, wave), points(30, 2, 2));
    let mut candidates = SvrGrid { costs: vec![10.0, 0.1, 1.0], ..SvrGrid::default() }.candidates();
    candidates.iter_mut().for_each(|settings| settings.tolerance = 1e-4);
    for (settings, shared) in candidates.iter().zip(Svr::predict_each(&candidates, &data, &at).unwrap()) {
        assert_close(&shared, &settings.fit(&data).unwrap().predict(&at), 5e-3);
    }
}
