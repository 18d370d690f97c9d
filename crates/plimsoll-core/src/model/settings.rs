//! What the user may choose about a fit.

use strum::{Display, EnumMessage, IntoStaticStr, VariantArray};

use super::ModelError;
use crate::Cancel;

/// How a metric is learned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, VariantArray, IntoStaticStr, EnumMessage)]
#[strum(serialize_all = "kebab-case")]
pub enum Method {
    /// A blend, weighted by cross-validation.
    Auto,
    /// A Gaussian process.
    Gp,
    /// The soft minimum of what each resource alone allows.
    Bottleneck,
    /// Gradient-boosted trees.
    Boosting,
    /// Least squares on the inputs.
    Linear,
    /// Least squares on the inputs and their squares.
    Quadratic,
    /// Least squares on the inputs and their products.
    Interaction,
    /// Epsilon support vector regression, with a grid search.
    Svr,
    /// Five Elliott networks, averaged.
    Ann,
}

/// Whether each region of the inputs gets a model of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, VariantArray, IntoStaticStr, EnumMessage)]
#[strum(serialize_all = "kebab-case")]
pub enum Submodelling {
    /// Cross-validation decides.
    Auto,
    /// One global model.
    None,
    /// Regions from clusters of the output.
    Output,
    /// Regions from clusters of the global model's error.
    Error,
}

/// Whether logarithms are taken of the inputs and the metric.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, VariantArray, IntoStaticStr, EnumMessage)]
#[strum(serialize_all = "kebab-case")]
pub enum Transform {
    /// Cross-validation decides.
    Auto,
    /// They are used as they are.
    None,
    /// Logarithms, which need a positive metric.
    Log,
}

impl Method {
    /// Whether Kundu et al. (2012) describe it. Those methods see every run as it is, outliers included.
    pub(crate) fn is_from_paper(self) -> bool {
        !matches!(self, Self::Auto | Self::Gp | Self::Bottleneck | Self::Boosting)
    }
}

/// How to fit a model.
#[derive(Debug, Clone, PartialEq)]
pub struct FitSettings {
    /// The method.
    pub method: Method,
    /// Without a choice, [`Method::Auto`] tries sub-models and a named method is global.
    pub submodels: Option<Submodelling>,
    /// Whether to work on logarithms.
    pub transform: Transform,
    /// The folds of cross-validation.
    pub folds: usize,
    /// Settings of the method by name, each with a comma-separated list of values to search.
    pub set: Vec<(String, String)>,
    /// A run counts half as much as one that was recorded this many rows later.
    pub half_life: Option<f64>,
    /// Seeds the folds, the samples and the starting weights.
    pub seed: u64,
    /// Ends the fit early.
    pub cancel: Cancel,
}

impl FitSettings {
    /// The choice of sub-models, or the method's default.
    pub(crate) fn submodelling(&self) -> Submodelling {
        self.submodels.unwrap_or(if self.method == Method::Auto {
            Submodelling::Auto
        } else {
            Submodelling::None
        })
    }

    pub(crate) fn check_cancel(&self) -> Result<(), ModelError> {
        if self.cancel.is_set() { Err(ModelError::Cancelled) } else { Ok(()) }
    }
}

impl Default for FitSettings {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            submodels: None,
            transform: Transform::Auto,
            folds: 5,
            set: Vec::new(),
            half_life: None,
            seed: 0,
            cancel: Cancel::default(),
        }
    }
}
