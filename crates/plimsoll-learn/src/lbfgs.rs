//! Limited-memory BFGS (Nocedal and Wright, *Numerical Optimization*, chapter 7).

use std::collections::VecDeque;

/// Past steps kept to estimate the curvature.
const MEMORY: usize = 8;
/// A step must achieve this share of the fall that its slope promises (Armijo's rule).
const SUFFICIENT_FALL: f64 = 1e-4;
const MAX_HALVINGS: usize = 30;
/// A step that improves the loss by less than this share of it ends the search.
const STALLED: f64 = 1e-9;

/// One past step, and how the gradient changed over it.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

/// Looks for a minimum near `start`. `evaluate` returns the loss at a point and
/// overwrites its second argument with the gradient there.
pub(crate) fn minimise(
    start: Vec<f64>,
    iterations: usize,
    mut evaluate: impl FnMut(&[f64], &mut [f64]) -> f64,
) -> Vec<f64> {
    let mut point = start;
    let mut gradient = vec![0.0; point.len()];
    let mut loss = evaluate(&point, &mut gradient);
    let (mut trial, mut trial_gradient) = (point.clone(), gradient.clone());
    let mut history = VecDeque::with_capacity(MEMORY);
    for _ in 0..iterations {
        let uphill = scaled_gradient(&gradient, &history);
        let slope = dot(&uphill, &gradient);
        let accepted = (0..MAX_HALVINGS).find_map(|halvings| {
            let length = 0.5_f64.powi(halvings as i32);
            trial.copy_from_slice(&point);
            add_multiple(&mut trial, -length, &uphill);
            let trial_loss = evaluate(&trial, &mut trial_gradient);
            (trial_loss <= loss - SUFFICIENT_FALL * length * slope).then_some(trial_loss)
        });
        let Some(trial_loss) = accepted else { break };
        remember(&mut history, difference(&trial, &point), difference(&trial_gradient, &gradient));
        std::mem::swap(&mut point, &mut trial);
        std::mem::swap(&mut gradient, &mut trial_gradient);
        if loss - trial_loss <= STALLED * loss.abs() {
            break;
        }
        loss = trial_loss;
    }
    point
}

fn remember(history: &mut VecDeque<Secant>, step: Vec<f64>, change: Vec<f64>) {
    let curvature = dot(&step, &change);
    if curvature <= f64::EPSILON * dot(&change, &change) {
        // The loss is not convex along this step, so what was learned no longer applies.
        history.clear();
        return;
    }
    if history.len() == MEMORY {
        history.pop_front();
    }
    history.push_back(Secant { step, change, curvature });
}

/// The gradient times the estimated inverse Hessian, by the two-loop recursion.
fn scaled_gradient(gradient: &[f64], history: &VecDeque<Secant>) -> Vec<f64> {
    let mut result = gradient.to_vec();
    let mut shares = [0.0; MEMORY];
    for (secant, share) in history.iter().zip(&mut shares).rev() {
        *share = dot(&secant.step, &result) / secant.curvature;
        add_multiple(&mut result, -*share, &secant.change);
    }
    let scale = match history.back() {
        Some(last) => last.curvature / dot(&last.change, &last.change),
        None => dot(gradient, gradient).sqrt().max(f64::MIN_POSITIVE).recip(),
    };
    result.iter_mut().for_each(|value| *value *= scale);
    for (secant, share) in history.iter().zip(shares) {
        let correction = share - dot(&secant.change, &result) / secant.curvature;
        add_multiple(&mut result, correction, &secant.step);
    }
    result
}

/// Eight running sums, because one would make each addition wait for the last.
fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    let rest = left_rest.iter().zip(right_rest).map(|(left, right)| left * right);
    sums.into_iter().chain(rest).sum()
}

fn add_multiple(sums: &mut [f64], factor: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

fn difference(after: &[f64], before: &[f64]) -> Vec<f64> {
    after.iter().zip(before).map(|(after, before)| after - before).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_bottom_of_rosenbrocks_valley() {
        let found = minimise(vec![-1.2, 1.0], 200, |point, gradient| {
            let (x, bend) = (point[0], point[1] - point[0] * point[0]);
            gradient[0] = -400.0 * x * bend - 2.0 * (1.0 - x);
            gradient[1] = 200.0 * bend;
            100.0 * bend * bend + (1.0 - x).powi(2)
        });
        assert!(found.iter().all(|x| (x - 1.0).abs() < 1e-5), "{found:?}");
    }
}
