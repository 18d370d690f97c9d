//! The most probable parameters, by Levenberg-Marquardt steps on a Student's t loss.

use nalgebra::{DMatrix, DVector};

use super::formula::Evaluation;
use super::terms::Layout;
use crate::cholesky::inverse_factor;
use crate::{Dataset, stats};

/// Tails this heavy bound the pull of an outlier. Heavier ones would dismiss the few rows beside a cliff.
const FREEDOM: f64 = 12.0;
const MAX_STEPS: usize = 40;
/// A step that gains less log probability than this ends the descent.
const SETTLED: f64 = 5e-3;
/// The noise assumed while the starting points are compared, and the least that is ever assumed.
const FIRST_NOISE: f64 = 0.12;
const MIN_NOISE: f64 = 0.005;
const NOISE_ROUNDS: usize = 4;
/// In the estimate of the noise, an error counts for at most this many deviations.
const MAX_DEVIATIONS: f64 = 3.0;
/// Starting points for the need, as shares of the way through the stores that were tried.
const NEED_STARTS: [f64; 4] = [0.15, 0.5, 0.8, 1.0];

pub(super) struct Solver<'a> {
    layout: &'a Layout,
    data: &'a Dataset,
    known_variances: &'a [f64],
    means: DVector<f64>,
    precisions: DVector<f64>,
    noise_variance: f64,
}

/// Parameters, with the errors there in deviations of each row's noise.
struct State {
    parameters: DVector<f64>,
    errors: DVector<f64>,
    /// A column per row: the gradient of its value, in the same deviations.
    slopes: DMatrix<f64>,
    loss: f64,
}

impl<'a> Solver<'a> {
    pub(super) fn new(layout: &'a Layout, data: &'a Dataset, known_variances: &'a [f64]) -> Self {
        let (means, precisions): (Vec<f64>, Vec<f64>) =
            layout.priors().into_iter().map(|(mean, spread)| (mean, spread.powi(-2))).unzip();
        let (means, precisions) = (means.into(), precisions.into());
        Self { layout, data, known_variances, means, precisions, noise_variance: FIRST_NOISE.powi(2) }
    }

    /// The parameters, and a matrix that turns a gradient into deviations by Laplace's approximation.
    pub(super) fn solve(mut self) -> Option<(DVector<f64>, DMatrix<f64>)> {
        let descents = self.starts().into_iter().map(|start| self.descend(start));
        let mut state = descents.min_by(|a, b| a.loss.total_cmp(&b.loss))?;
        for _ in 0..NOISE_ROUNDS {
            // MacKay's update: the squared errors over the rows that the parameters have not used up.
            let used = (self.whitener(&state)? * &state.slopes).norm_squared();
            let squares = state.errors.map(|error| error.abs().min(MAX_DEVIATIONS).powi(2)).sum();
            let ratio = squares / (self.data.len() as f64 - used).max(1.0);
            self.noise_variance = (self.noise_variance * ratio).max(MIN_NOISE.powi(2));
            state = self.descend(state.parameters);
        }
        let whitener = self.whitener(&state).filter(|_| state.loss.is_finite())?;
        Some((state.parameters, whitener))
    }

    /// The loss has a valley for each account of what binds where, so the ceiling and the need start in several.
    fn starts(&self) -> Vec<DVector<f64>> {
        let mut low_ceiling = self.means.clone();
        if let Some(ceiling) = self.layout.branches.last() {
            low_ceiling[ceiling.level] = stats::median(&self.data.outputs);
        }
        let starts = vec![self.means.clone(), low_ceiling];
        let Some((store, need)) = self.layout.store else { return starts };
        let stores = self.data.inputs.column(store);
        let with_need = |mut start: DVector<f64>, share: f64| {
            start[need] = stats::quantile(&stores, share) + 0.1;
            start
        };
        starts.iter().flat_map(|start| NEED_STARTS.map(|share| with_need(start.clone(), share))).collect()
    }

    fn state(&self, parameters: DVector<f64>) -> State {
        let mut errors = DVector::zeros(self.data.len());
        let mut slopes = DMatrix::zeros(parameters.len(), self.data.len());
        let mut at = Evaluation::default();
        for (row, column) in slopes.as_mut_slice().chunks_mut(parameters.len()).enumerate() {
            self.layout.evaluate(parameters.as_slice(), self.data.inputs.row(row), &mut at);
            let scale =
                (self.noise_variance / self.data.weights[row] + self.known_variances[row]).sqrt().recip();
            errors[row] = (self.data.outputs[row] - at.value) * scale;
            column.iter_mut().zip(&at.gradient).for_each(|(scaled, slope)| *scaled = slope * scale);
        }
        let misfit = errors.map(|error| (FREEDOM + 1.0) / 2.0 * (error * error / FREEDOM).ln_1p()).sum();
        let loss = misfit + 0.5 * (&parameters - &self.means).map(|gap| gap * gap).dot(&self.precisions);
        State { parameters, errors, slopes, loss: if loss.is_nan() { f64::INFINITY } else { loss } }
    }

    /// The Gauss-Newton curvature of the misfit, and the way down the whole loss.
    fn local_shape(&self, state: &State) -> (DMatrix<f64>, DVector<f64>) {
        let mut weighted = state.slopes.clone();
        for (mut column, error) in weighted.column_iter_mut().zip(&state.errors) {
            column *= (FREEDOM + 1.0) / (FREEDOM + error * error);
        }
        let to_prior = (&self.means - &state.parameters).component_mul(&self.precisions);
        (&weighted * state.slopes.transpose(), &weighted * &state.errors + to_prior)
    }

    fn whitener(&self, state: &State) -> Option<DMatrix<f64>> {
        inverse_factor(self.local_shape(state).0 + DMatrix::from_diagonal(&self.precisions))
    }

    fn descend(&self, start: DVector<f64>) -> State {
        let mut state = self.state(start);
        let (mut curvature, mut downhill) = self.local_shape(&state);
        let mut damping = 1.0;
        for _ in 0..MAX_STEPS {
            let damped = &curvature + DMatrix::from_diagonal(&(&self.precisions * (1.0 + damping)));
            let Some(factors) = damped.cholesky() else { break };
            let trial = self.state(&state.parameters + factors.solve(&downhill));
            if trial.loss >= state.loss {
                damping = damping * 8.0 + 1.0;
                continue;
            }
            if state.loss - trial.loss < SETTLED {
                return trial;
            }
            state = trial;
            (curvature, downhill) = self.local_shape(&state);
            damping /= 4.0;
        }
        state
    }
}
