//! Radial SVR on a sliding window of smoothed values: section 5.2 of Kar (2016).
//!
//! The thesis gives the window of 10. It leaves the filter's length and degree, and the grid, unstated.

use plimsoll_learn::linear::{Regression, RegressionModel};
use plimsoll_learn::search::GridSearch;
use plimsoll_learn::svr::{Gamma, Svr, SvrGrid, SvrModel};
use plimsoll_learn::timeseries::SavitzkyGolay;
use plimsoll_learn::validation::Fold;
use plimsoll_learn::{Dataset, LearnError, Learner, Matrix, Predictor};
use rayon::prelude::*;

use super::{Fitted, Member, Training};
use crate::forecast::case::Case;
use crate::forecast::history::History;

/// How many values make one input.
pub(in crate::forecast) const WINDOW: usize = 10;
const FILTER_LENGTH: usize = 11;
const FILTER_DEGREE: usize = 2;
/// Fitting time grows with the square of the rows, so they are thinned to this many.
const MAX_ROWS: usize = 1000;
const MIN_ROWS: usize = 10;
/// Up to this many leads each have a model. A longer horizon has as many, evenly spaced, and interpolates.
const MAX_MODELS: usize = 24;

pub(in crate::forecast) fn filter() -> Result<SavitzkyGolay, LearnError> {
    SavitzkyGolay::new(FILTER_LENGTH, FILTER_DEGREE)
}

/// The grid search over cost and gamma.
pub(in crate::forecast) fn search(seed: u64) -> GridSearch<Svr> {
    let gammas = [0.01, 0.1, 1.0].map(Gamma::Fixed).to_vec();
    let grid = SvrGrid { costs: vec![0.1, 1.0, 10.0], gammas, tube_widths: vec![0.1], ..SvrGrid::default() };
    GridSearch::new(grid.candidates(), seed)
}

/// One split in time. Rows whose targets overlap the later part are on neither side.
pub(in crate::forecast) fn forward_fold(origins: &[usize], lead: usize) -> Fold {
    let first_test = 2 * origins.len() / 3;
    let clear = origins.partition_point(|origin| origin + lead <= origins[first_test]);
    Fold { train: (0..clear.max(first_test / 2)).collect(), test: (first_test..origins.len()).collect() }
}

/// The origins to train on: those with a full window, and an observed target among `observed`.
pub(in crate::forecast) fn training_origins(
    observed: &[Option<f64>],
    lead: usize,
) -> Result<Vec<usize>, LearnError> {
    let is_known = |&origin: &usize| observed[origin].and(observed[origin + lead]).is_some();
    let origins: Vec<usize> = (WINDOW - 1..observed.len().saturating_sub(lead)).filter(is_known).collect();
    match origins.len() {
        found @ ..MIN_ROWS => Err(LearnError::TooFewRows { needed: MIN_ROWS, found }),
        found => Ok((0..found.min(MAX_ROWS)).map(|row| origins[row * found / found.min(MAX_ROWS)]).collect()),
    }
}

/// Whether the SVR has the linear component that the thesis's appendix calls for.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::forecast) enum Trend {
    Ignored,
    /// Values are taken relative to the window's last, a line is fitted, and SVR learns what that leaves.
    Linear,
}

/// The windows of a smoothed series.
pub(in crate::forecast) struct Windows {
    pub(in crate::forecast) smooth: Vec<f64>,
    pub(in crate::forecast) trend: Trend,
}

impl Windows {
    fn base(&self, origin: usize) -> f64 {
        if self.trend == Trend::Linear { self.smooth[origin] } else { 0.0 }
    }

    pub(in crate::forecast) fn inputs(&self, origins: &[usize]) -> Matrix {
        let value = |origin: usize, place: usize| {
            self.smooth[(origin + place + 1).saturating_sub(WINDOW)] - self.base(origin)
        };
        Matrix::from_fn(origins.len(), WINDOW, |row, place| value(origins[row], place))
    }

    /// The rows that SVR learns from, and the line that was taken out of them.
    pub(in crate::forecast) fn dataset(
        &self,
        origins: &[usize],
        lead: usize,
    ) -> Result<(Dataset, Option<RegressionModel>), LearnError> {
        let outputs = origins.iter().map(|&origin| self.smooth[origin + lead] - self.base(origin)).collect();
        let mut data = Dataset::new(self.inputs(origins), outputs)?;
        let line = (self.trend == Trend::Linear).then(|| Regression::Linear.fit(&data)).transpose()?;
        if let Some(line) = &line {
            data.outputs
                .iter_mut()
                .zip(line.predict(&data.inputs))
                .for_each(|(output, linear)| *output -= linear);
        }
        Ok((data, line))
    }
}

struct LeadModel {
    lead: usize,
    line: Option<RegressionModel>,
    svr: SvrModel,
}

/// A model per lead, on a trailing filter. They share the settings that win at the middle lead.
struct Sliding {
    windows: Windows,
    models: Vec<LeadModel>,
}

pub(super) fn plain(training: &Training) -> Fitted {
    Sliding::fit(training, Trend::Ignored)
}

pub(super) fn with_trend(training: &Training) -> Fitted {
    Sliding::fit(training, Trend::Linear)
}

impl Sliding {
    fn fit(training: &Training, trend: Trend) -> Fitted {
        let history = training.history;
        let windows = Windows { smooth: filter()?.trailing(&history.values), trend };
        let observed = &history.observed[..training.cut];
        let farthest = history.leads.min(training.cut / 2).max(1);
        let count = farthest.min(MAX_MODELS);
        let leads: Vec<usize> =
            (0..count).map(|index| 1 + index * (farthest - 1) / (count - 1).max(1)).collect();

        let middle = leads[count / 2];
        let origins = training_origins(observed, middle)?;
        let (data, _) = windows.dataset(&origins, middle)?;
        let best = search(training.seed).search_on(&data, &[forward_fold(&origins, middle)])?.best;
        let fit = |&lead: &usize| {
            let (data, line) = windows.dataset(&training_origins(observed, lead)?, lead)?;
            Ok(LeadModel { lead, line, svr: best.fit(&data)? })
        };
        // Collected whole, so that the error given is the first lead's at any thread count.
        let models: Vec<Result<_, LearnError>> = leads.par_iter().map(fit).collect();
        Ok(Box::new(Self { windows, models: models.into_iter().collect::<Result<_, _>>()? }))
    }

    fn predict_one(&self, case: &Case) -> f64 {
        let inputs = self.windows.inputs(&[case.recent.origin]);
        let value = |model: &LeadModel| {
            let linear = model.line.as_ref().map_or(0.0, |line| line.predict(&inputs)[0]);
            self.windows.base(case.recent.origin) + linear + model.svr.predict(&inputs)[0]
        };
        let index = self.models.partition_point(|model| model.lead < case.lead).min(self.models.len() - 1);
        let above = &self.models[index];
        if above.lead <= case.lead {
            return value(above);
        }
        let below = &self.models[index - 1];
        let share = (case.lead - below.lead) as f64 / (above.lead - below.lead) as f64;
        (1.0 - share) * value(below) + share * value(above)
    }
}

impl Member for Sliding {
    fn predict(&self, _: &History, cases: &[&Case]) -> Result<Vec<f64>, LearnError> {
        Ok(cases.iter().map(|case| self.predict_one(case)).collect())
    }
}
