use super::*;
use crate::random;

/// A supply of 1,000 a unit, and a backing supply that serves the misses of a store which needs 6.
fn true_rate([supply, store, backing]: [f64; 3]) -> f64 {
    (1000.0 * supply).min(backing / (1.0 - store / 6.0).max(0.0))
}

fn logs(points: &[[f64; 3]]) -> Matrix {
    Matrix::from_rows(points.iter().map(|point| point.map(f64::ln)))
}

fn noisy_table() -> Dataset {
    let mut rng = random::stream(3, 0);
    let points: Vec<[f64; 3]> = (0..70)
        .map(|_| [f64::from(rng.u8(1..=8)), f64::from(rng.u8(1..=8)), 300.0 * f64::from(rng.u8(1..=4))])
        .collect();
    let outputs =
        points.iter().map(|&point| true_rate(point).ln() + 0.05 * random::normal(&mut rng)).collect();
    Dataset::new(logs(&points), outputs).unwrap()
}

fn settings() -> SoftMinimum {
    SoftMinimum { roles: vec![Role::Supply, Role::Store, Role::Backing] }
}

#[test]
fn it_recovers_the_rate_and_what_binds_despite_an_outlier() {
    let mut data = noisy_table();
    data.outputs[0] += 3.0;
    let model = settings().fit(&data).unwrap();
    let points = [[6.0, 2.0, 600.0], [3.0, 8.0, 300.0]];
    for (belief, point) in model.beliefs(&logs(&points)).iter().zip(points) {
        assert!((belief.mean - true_rate(point).ln()).abs() < 0.08 && belief.variance < 0.01, "{belief:?}");
    }
    assert_eq!(model.binding(&logs(&points)), [Some(2), Some(0)]);
}

#[test]
fn the_gradient_matches_finite_differences() {
    let model = settings().fit(&noisy_table()).unwrap();
    let point = [2.5, 4.5, 600.0].map(f64::ln);
    let evaluate = |index: usize, shift: f64| {
        let (mut parameters, mut at) = (model.parameters.clone(), Evaluation::default());
        parameters[index] += shift;
        model.layout.evaluate(&parameters, &point, &mut at);
        at
    };
    for (index, slope) in evaluate(0, 0.0).gradient.into_iter().enumerate() {
        let numerical = (evaluate(index, 1e-6).value - evaluate(index, -1e-6).value) / 2e-6;
        assert!((slope - numerical).abs() < 1e-6, "parameter {index}");
    }
}

#[test]
fn one_row_is_enough_to_answer() {
    let data = noisy_table().select(&[0]);
    assert!((settings().fit(&data).unwrap().predict(&data.inputs)[0] - data.outputs[0]).abs() < 0.05);
}
