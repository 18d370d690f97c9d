//! Every method behind one pair of types, and which of them the settings allow.

use plimsoll_learn::boosting::{Boosting, BoostingModel};
use plimsoll_learn::gp::{self, Belief, GaussianProcess, GpModel};
use plimsoll_learn::linear::{Regression, RegressionModel};
use plimsoll_learn::network::{Network, NetworkModel};
use plimsoll_learn::search::GridSearch;
use plimsoll_learn::submodels::{Basis, Overlap, SubmodelSet, Submodels};
use plimsoll_learn::svr::{Svr, SvrGrid, SvrModel};
use plimsoll_learn::{Dataset, LearnError, Learner, Matrix, Predictor};

use super::bottleneck::{Bottleneck, BottleneckModel};
use super::sample::{Sample, Training, thinned};
use super::{FitSettings, Method, ModelError, Scale, SettingError, Submodelling};

/// The most rows that each method is given, which keeps it to seconds in a blend and to minutes by itself.
const MAX_ROWS_FOR_BOOSTING: usize = 30_000;
const MAX_ROWS_FOR_BOTTLENECK: usize = 1000;
const MAX_ROWS_IN_BLEND: usize = 1000;
const MAX_ROWS_BY_NAME: usize = 10_000;

/// A method with its settings.
#[derive(Debug, Clone)]
pub(super) enum Estimator {
    Gp(GaussianProcess),
    Bottleneck(Bottleneck),
    Boosting(Boosting),
    Regression(Regression),
    Svr(GridSearch<Svr>),
    Network(Network),
    Submodels(Box<Submodels<Estimator>>),
}

/// A fitted method.
#[derive(Debug, Clone)]
pub(super) enum Fitted {
    Gp(GpModel),
    Bottleneck(Box<BottleneckModel>),
    Boosting(BoostingModel),
    Regression(RegressionModel),
    Svr(SvrModel),
    Network(NetworkModel),
    Submodels(SubmodelSet<Fitted>),
}

impl Estimator {
    pub(super) fn fit_to(&self, training: &Training) -> Result<Fitted, LearnError> {
        let Training { data, variances } = training;
        Ok(match self {
            Self::Gp(process) => Fitted::Gp(process.fit_with_variances(data, variances)?),
            Self::Bottleneck(bottleneck) => Fitted::Bottleneck(Box::new(bottleneck.fit(data, variances)?)),
            Self::Boosting(boosting) => Fitted::Boosting(boosting.fit(&training.weighted())?),
            Self::Regression(regression) => Fitted::Regression(regression.fit(&training.weighted())?),
            Self::Svr(search) => Fitted::Svr(search.fit(&training.weighted())?),
            Self::Network(network) => Fitted::Network(network.fit(&training.weighted())?),
            Self::Submodels(submodels) => Fitted::Submodels(submodels.fit(&training.weighted())?),
        })
    }

    /// Whether the fitted method says how sure it is.
    pub(super) fn gives_variances(&self) -> bool {
        matches!(self, Self::Gp(_) | Self::Bottleneck(_))
    }

    pub(super) fn max_rows(&self, settings: &FitSettings) -> usize {
        match self {
            Self::Gp(_) => gp::MAX_ROWS,
            Self::Bottleneck(_) => MAX_ROWS_FOR_BOTTLENECK,
            Self::Boosting(_) => MAX_ROWS_FOR_BOOSTING,
            Self::Regression(_) => usize::MAX,
            _ if settings.method == Method::Auto => MAX_ROWS_IN_BLEND,
            Self::Submodels(submodels) => submodels.learner.max_rows(settings),
            Self::Svr(_) | Self::Network(_) => MAX_ROWS_BY_NAME,
        }
    }

    /// The rows that this method learns the chosen configurations from.
    pub(super) fn training(&self, sample: &Sample, chosen: &[usize], settings: &FitSettings) -> Training {
        if settings.method.is_from_paper() {
            sample.unpooled(chosen, self.max_rows(settings), settings.seed)
        } else {
            sample.pooled(&thinned(chosen.to_vec(), self.max_rows(settings), settings.seed))
        }
    }
}

impl Learner for Estimator {
    type Model = Fitted;

    fn fit(&self, data: &Dataset) -> Result<Fitted, LearnError> {
        self.fit_to(&Training { data: data.clone(), variances: vec![0.0; data.len()] })
    }
}

/// Beliefs from a method that does not say how sure it is.
pub(super) fn without_variances(means: Vec<f64>) -> Vec<Belief> {
    means.into_iter().map(|mean| Belief { mean, variance: 0.0 }).collect()
}

impl Fitted {
    pub(super) fn gives_variances(&self) -> bool {
        matches!(self, Self::Gp(_) | Self::Bottleneck(_))
    }

    pub(super) fn beliefs(&self, points: &Matrix) -> Vec<Belief> {
        match self {
            Self::Gp(model) => model.beliefs(points),
            Self::Bottleneck(model) => model.beliefs(points),
            Self::Boosting(model) => without_variances(model.predict(points)),
            Self::Regression(model) => without_variances(model.predict(points)),
            Self::Svr(model) => without_variances(model.predict(points)),
            Self::Network(model) => without_variances(model.predict(points)),
            Self::Submodels(model) => without_variances(model.predict(points)),
        }
    }
}

impl Predictor for Fitted {
    fn predict(&self, inputs: &Matrix) -> Vec<f64> {
        self.beliefs(inputs).into_iter().map(|belief| belief.mean).collect()
    }

    fn converged(&self) -> bool {
        match self {
            Self::Svr(model) => model.converged(),
            Self::Submodels(model) => model.converged(),
            _ => true,
        }
    }
}

/// The settings, with the values to search read and checked.
pub(super) struct SearchSpace<'a> {
    pub settings: &'a FitSettings,
    grid: SvrGrid,
    overlap: Overlap,
}

/// A method's name, and its estimator or the reason that it is skipped.
pub(super) type NamedEstimator = (String, Result<Estimator, LearnError>);

impl<'a> SearchSpace<'a> {
    pub(super) fn new(settings: &'a FitSettings) -> Result<Self, ModelError> {
        let mut space = Self { settings, grid: SvrGrid::default(), overlap: Overlap::Average };
        for (name, list) in &settings.set {
            let refuse = |cause| ModelError::Setting { name: name.clone(), list: list.clone(), cause };
            match name.as_str() {
                "overlap" if settings.submodelling() == Submodelling::None => {
                    return Err(refuse(SettingError::NeedsSubmodels));
                }
                "overlap" => {
                    space.overlap = list.parse().map_err(|_| refuse(SettingError::UnknownOverlap))?
                }
                _ if matches!(settings.method, Method::Svr | Method::Auto) => {
                    space.grid.set(name, list).map_err(|cause| refuse(SettingError::Value(cause)))?;
                }
                _ => return Err(refuse(SettingError::NotOfMethod(settings.method.to_string()))),
            }
        }
        Ok(space)
    }

    pub(super) fn estimator(
        &self,
        method: Method,
        metric: &str,
        sample: &Sample,
    ) -> Result<Estimator, LearnError> {
        let FitSettings { seed, folds, .. } = *self.settings;
        Ok(match method {
            Method::Auto | Method::Gp => Estimator::Gp(GaussianProcess { trend: true, seed }),
            Method::Bottleneck => Estimator::Bottleneck(Bottleneck::new(metric, sample, seed)?),
            Method::Boosting => Estimator::Boosting(Boosting { seed, ..Boosting::default() }),
            Method::Linear => Estimator::Regression(Regression::Linear),
            Method::Quadratic => Estimator::Regression(Regression::Quadratic),
            Method::Interaction => Estimator::Regression(Regression::Interaction),
            Method::Svr => {
                Estimator::Svr(GridSearch { folds, ..GridSearch::new(self.grid.candidates(), seed) })
            }
            Method::Ann if self.settings.method == Method::Ann => Estimator::Network(Network::paper(seed)),
            Method::Ann => Estimator::Network(Network::quick(seed)),
        })
    }

    /// The methods to try on this sample.
    pub(super) fn estimators(&self, metric: &str, sample: &Sample) -> Vec<NamedEstimator> {
        let (method, submodelling) = (self.settings.method, self.settings.submodelling());
        let globals = match (method, submodelling) {
            (Method::Auto, _) => {
                vec![Method::Gp, Method::Bottleneck, Method::Boosting, Method::Ann, Method::Svr]
            }
            (_, Submodelling::Auto | Submodelling::None) => vec![method],
            _ => Vec::new(),
        };
        let mut estimators: Vec<NamedEstimator> = globals
            .into_iter()
            .map(|global| (global.to_string(), self.estimator(global, metric, sample)))
            .collect();
        // On logarithms, a line in each region is a power law in each regime, which no other member of a blend gives.
        let inner = if method == Method::Auto { Method::Linear } else { method };
        let by_error = if sample.scale == Scale::Log { Basis::AbsoluteError } else { Basis::RelativeError };
        for (choice, basis) in [(Submodelling::Output, Basis::Output), (Submodelling::Error, by_error)] {
            if submodelling == choice || submodelling == Submodelling::Auto {
                let around = |learner| {
                    Estimator::Submodels(Box::new(Submodels { learner, basis, overlap: self.overlap }))
                };
                estimators.push((
                    format!("{inner} sub-models by {choice}"),
                    self.estimator(inner, metric, sample).map(around),
                ));
            }
        }
        estimators
    }
}
