//! Performance and sizes.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use plimsoll_core::model;
use plimsoll_core::sizing::{self, Setting};
use plimsoll_core::units::canonical_name;
use plimsoll_io::{Input, measurements};

use crate::tasks::{
    self, Control, FitRequest, ModelSource, Points, PredictRequest, RequestError, SizeRequest,
};
use crate::{Error, Warning};

/// How a workload performs, learned from its runs.
pub struct Model(Arc<model::Model>);

impl fmt::Debug for Model {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.0.runs();
        out.debug_struct("Model")
            .field("inputs", &runs.inputs)
            .field("metrics", &runs.metrics)
            .finish_non_exhaustive()
    }
}

/// One metric at one size.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The typical run.
    pub value: f64,
    /// The low end of a 90% interval for one new run.
    pub lower: f64,
    /// Its high end.
    pub upper: f64,
    /// Caveats, such as extrapolation.
    pub warnings: Vec<Warning>,
}

impl Model {
    /// Fits the default method to a table of runs, as `plimsoll fit` does. With no `metrics`, the last column that can be a result is the metric.
    pub fn fit(runs: impl AsRef<Path>, metrics: &[&str]) -> Result<Self, Error> {
        let mut request = FitRequest { tables: vec![runs.as_ref().to_owned()], ..FitRequest::default() };
        request.columns.metrics = metrics.iter().map(ToString::to_string).collect();
        Ok(Self(tasks::fit(&request, &Control::default())?.model))
    }

    /// Opens a saved model.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self(measurements::load_model(Input::open(path.as_ref())?)?.into()))
    }

    /// Saves the model, replacing `path` only on success.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(measurements::save_model(path.as_ref(), &self.0)?)
    }

    pub(super) fn source(&self) -> ModelSource {
        ModelSource::Fitted(self.0.clone())
    }

    /// Predicts `metric` at a point such as `cpu=0.5,memory_mib=256`, which must name every input.
    pub fn predict(&self, metric: &str, point: &str) -> Result<Prediction, Error> {
        let points = Points::Listed(vec![Setting::parse_list(point)?]);
        let mut request = PredictRequest { model: self.source(), points, ..PredictRequest::default() };
        request.columns.metrics = vec![metric.to_owned()];
        let all = tasks::predict(&request, &Control::default())?;
        let model::Prediction { value, lower, upper, .. } = all.first.predictions[0];
        Ok(Prediction { value, lower, upper, warnings: all.warnings })
    }

    /// Finds the cheapest size that answers `question`, as `plimsoll size` does.
    pub fn size(&self, question: &Question) -> Result<Sizing, Error> {
        let request =
            SizeRequest { model: self.source(), question: question.0.clone(), ..SizeRequest::default() };
        let sizing = tasks::size(&request, &Control::default())?;
        let size =
            |allocation, cost, confidence| Size { allocation: Allocation(allocation), cost, confidence };
        let chosen = sizing.allocation.zip(sizing.cost).zip(sizing.confidence);
        Ok(Sizing {
            size: chosen.map(|((allocation, cost), confidence)| size(allocation, cost, confidence)),
            closest: sizing.closest.map(|closest| size(closest.allocation, closest.cost, closest.confidence)),
            binding: sizing.binding,
            warnings: sizing.warnings,
        })
    }
}

/// Which size is wanted. Each method takes what the flag of the same name takes.
#[derive(Debug, Clone, Default)]
pub struct Question(pub(super) sizing::Question);

impl Question {
    /// A question with no targets, in which resources vary over their measured range.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a target, such as `ops_per_s>=5000`.
    pub fn target(mut self, target: &str) -> Result<Self, Error> {
        self.0.targets.push(target.parse()?);
        Ok(self)
    }

    /// Sets an input's allowed values, such as `cpu=0.1:1:0.1`.
    pub fn vary(mut self, values: &str) -> Result<Self, Error> {
        self.0.vary.push(values.parse()?);
        Ok(self)
    }

    /// Fixes an input, such as `iops=1200`.
    pub fn given(mut self, value: &str) -> Result<Self, Error> {
        self.0.given.push(value.parse()?);
        Ok(self)
    }

    /// Prices one unit of an input for an hour, such as `cpu=0.03`.
    pub fn price(mut self, price: &str) -> Result<Self, Error> {
        self.0.prices.0.push(price.parse()?);
        Ok(self)
    }

    /// Sets the least accepted chance that the typical run meets every target. The default is 0.9.
    pub fn confidence(mut self, confidence: f64) -> Result<Self, Error> {
        RequestError::share("confidence", confidence)?;
        self.0.confidence = confidence;
        Ok(self)
    }
}

/// The answer to a [`Question`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Sizing {
    /// The cheapest size, or `None` when no allowed size is enough.
    pub size: Option<Size>,
    /// In that case, the size that comes nearest.
    pub closest: Option<Size>,
    /// The resource that most limits it.
    pub binding: Option<String>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// One size.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Size {
    /// The amounts.
    pub allocation: Allocation,
    /// The cost for an hour. Without prices, it is in cores.
    pub cost: f64,
    /// The chance that its typical run meets every target.
    pub confidence: f64,
}

/// A value for each chosen input. It is displayed as `cpu=0.3, memory_mib=320`.
#[derive(Debug, Clone, PartialEq)]
pub struct Allocation(pub(super) sizing::Allocation);

impl Allocation {
    /// The inputs' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The value of a numeric input, in the unit that its name gives.
    pub fn amount(&self, name: &str) -> Option<f64> {
        self.0.get(&canonical_name(name))?.number()
    }

    /// The value of any input, as text.
    pub fn text(&self, name: &str) -> Option<String> {
        self.0.get(&canonical_name(name)).map(ToString::to_string)
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&sizing::show_allocation(&self.0))
    }
}
