use super::*;
use crate::stored::Storable;

/// A smooth function of the first input, with a second input that does not matter.
fn wave(count: usize, noise: f64) -> Dataset {
    let mut rng = random::stream(1, 0);
    let inputs = Matrix::from_fn(count, 2, |_, _| 6.0 * rng.f64());
    let outputs = inputs.rows().map(|row| row[0].sin() + noise * random::normal(&mut rng)).collect();
    Dataset::new(inputs, outputs).unwrap()
}

#[test]
fn the_gradient_matches_finite_differences() {
    let mut data = wave(20, 0.1);
    data.weights[3] = 0.25;
    let model = GaussianProcess::default().fit_with_variances(&data, &[0.01; 20]).unwrap();
    let evidence = Evidence::new(&model.rows, true);
    let logs = [0.2, 0.9, -0.3, -1.5, -1.0, -2.0];
    let mut gradient = [0.0; 6];
    evidence.loss(&logs, &mut gradient);
    for (index, slope) in gradient.into_iter().enumerate() {
        let loss_at = |shift: f64| {
            let mut moved = logs;
            moved[index] += shift;
            evidence.loss(&moved, &mut [0.0; 6])
        };
        assert!((slope - (loss_at(1e-5) - loss_at(-1e-5)) / 2e-5).abs() < 1e-5, "setting {index}");
    }
}

#[test]
fn it_finds_the_function_and_the_noise_and_is_less_certain_far_away() {
    let model = GaussianProcess::default().fit(&wave(120, 0.1)).unwrap();
    let beliefs = model.beliefs(&Matrix::from_rows([[2.0, 3.0], [12.0, 3.0]]));
    assert!((beliefs[0].mean - 2f64.sin()).abs() < 0.08, "{beliefs:?}");
    assert!(beliefs[1].variance > 50.0 * beliefs[0].variance, "{beliefs:?}");
    assert!((0.08..0.12).contains(&model.noise_variance().sqrt()));
    assert!(model.kernel.relevances[1] < model.kernel.relevances[0]);
}

#[test]
fn leaving_one_out_equals_predicting_without_it() {
    let data = wave(15, 0.1);
    let model = GaussianProcess::default().fit(&data).unwrap();
    let mut without = GpModel { solution: OnceLock::new(), ..model.clone() };
    without.rows.known_variances[4] = 1e14;
    let (quick, slow) = (model.leave_one_out()[4], without.beliefs(&data.inputs)[4]);
    assert!((quick.mean - slow.mean).abs() < 1e-8 && (quick.variance - slow.variance).abs() < 1e-8);
}

#[test]
fn a_saved_model_predicts_the_same() {
    let data = wave(30, 0.1);
    let model = GaussianProcess::default().fit(&data).unwrap();
    let saved = serde_json::to_string(&model.store()).unwrap();
    let loaded = GpModel::restore(serde_json::from_str(&saved).unwrap()).unwrap();
    assert_eq!(loaded.beliefs(&data.inputs), model.beliefs(&data.inputs));
}

#[test]
fn constant_and_tiny_tables_give_their_value() {
    for (count, width) in [(1, 1), (2, 0), (9, 2)] {
        let data = Dataset::new(Matrix::from_fn(count, width, |_, _| 3.0), vec![7.0; count]).unwrap();
        assert_eq!(GaussianProcess::default().fit(&data).unwrap().predict(&data.inputs), data.outputs);
    }
}
