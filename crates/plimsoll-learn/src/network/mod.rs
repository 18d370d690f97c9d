//! Small neural networks with Elliott's activation, averaged.
//!
//! [`Network::paper`] follows Kundu et al. (2012), sections 5.2.1 and 6.1.
//! [`Network::quick`] has a fixed size and a linear output, and suits logarithms.

mod growth;
mod layers;

use rayon::prelude::*;

pub use layers::Shape;

use crate::lbfgs;
use crate::transform::{Scaling, Standardiser, merge_repeats};
use crate::{Dataset, LearnError, Learner, Matrix, Predictor, random, stats};
use layers::{Architecture, Batches, Objective};

/// The share above the greatest output that a bounded network can still reach.
const HEADROOM: f64 = 0.1;

/// Settings for an ensemble of networks that differ only in their starting weights.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Network {
    /// The hidden layers. Without a shape, one is grown by validation.
    pub shape: Option<Shape>,
    /// How many networks are averaged.
    pub members: usize,
    /// The most training steps for each.
    pub iterations: usize,
    /// Whether the output passes through the activation, which keeps predictions
    /// between zero and 10% above the greatest training output.
    pub bounded_output: bool,
    /// The penalty on squared weights, against errors in deviations of the output.
    pub weight_decay: f64,
    /// Errors past this many deviations of the output count by their size, not their square.
    pub robust_beyond: f64,
    /// Seeds the starting weights and the validation folds.
    pub seed: u64,
}

impl Network {
    /// The paper's network: a bounded output, least squares, a grown shape, five averaged.
    pub fn paper(seed: u64) -> Self {
        Self {
            shape: None,
            members: 5,
            iterations: 400,
            bounded_output: true,
            weight_decay: 1e-4,
            robust_beyond: f64::INFINITY,
            seed,
        }
    }

    /// A fixed shape with a linear output and a loss that an outlier cannot dominate.
    pub fn quick(seed: u64) -> Self {
        Self {
            shape: Some(Shape { layers: 2, neurons: 12 }),
            bounded_output: false,
            iterations: 300,
            weight_decay: 1e-2,
            robust_beyond: 0.05,
            ..Self::paper(seed)
        }
    }

    fn check(&self) -> Result<(), LearnError> {
        let empty = |name| Err(LearnError::Setting { name, value: "0".to_owned(), expected: "at least 1" });
        match self.shape {
            _ if self.members == 0 => empty("members"),
            Some(Shape { layers: 0, .. }) => empty("layers"),
            Some(Shape { neurons: 0, .. }) => empty("neurons"),
            _ => Ok(()),
        }
    }

    fn output_scaling(&self, outputs: &[f64]) -> Scaling {
        let standard = Scaling::standardising(outputs);
        if !self.bounded_output || standard.spread == 0.0 {
            return standard;
        }
        // The paper's range starts at zero. Negative outputs, as logarithms may be,
        // get headroom below as well.
        let (least, greatest) = stats::range(outputs);
        let floor = least.min(0.0);
        let room = HEADROOM * (greatest - floor);
        let low = if floor < 0.0 { floor - room } else { 0.0 };
        let spread = (greatest + room - low) / 2.0;
        Scaling { centre: low + spread, spread }
    }

    fn objective(&self, data: &Dataset, inputs: &Standardiser, output: Scaling) -> Objective {
        let targets: Vec<f64> = data.outputs.iter().map(|&value| output.apply(value)).collect();
        let deviation = Some(stats::deviation(&targets)).filter(|&spread| spread > 0.0).unwrap_or(1.0);
        let usual_weight = stats::mean(&data.weights);
        Objective {
            inputs: batches(&inputs.apply(&data.inputs)),
            targets: Batches::new(data.len(), 2, |row, column| {
                [targets[row], data.weights[row] / usual_weight][column]
            }),
            robust_beyond: self.robust_beyond * deviation,
            weight_decay: self.weight_decay * deviation * deviation,
        }
    }
}

fn batches(matrix: &Matrix) -> Batches {
    Batches::new(matrix.height(), matrix.width(), |row, column| matrix.row(row)[column])
}

/// A fitted ensemble of networks.
#[derive(Debug, Clone, PartialEq)]
pub struct NetworkModel {
    pub(crate) inputs: Standardiser,
    pub(crate) output: Scaling,
    pub(crate) shape: Shape,
    pub(crate) bounded_output: bool,
    /// Each member's weights.
    pub(crate) members: Vec<Vec<f64>>,
}

impl NetworkModel {
    /// The hidden layers, as given or as grown.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    fn architecture(&self) -> Architecture {
        Architecture { inputs: self.inputs.width(), hidden: self.shape, bounded_output: self.bounded_output }
    }
}

impl Learner for Network {
    type Model = NetworkModel;

    fn fit(&self, data: &Dataset) -> Result<NetworkModel, LearnError> {
        self.check()?;
        data.require_rows(1)?;
        let merged = merge_repeats(data);
        let mut model = NetworkModel {
            inputs: Standardiser::new(&merged),
            output: self.output_scaling(&merged.outputs),
            shape: self.shape.map_or_else(|| growth::grow(self, &merged), Ok)?,
            bounded_output: self.bounded_output,
            members: Vec::new(),
        };
        let architecture = model.architecture();
        let objective = self.objective(&merged, &model.inputs, model.output);
        let train = |member: usize| {
            let start = architecture.random_weights(&mut random::stream(self.seed, member as u64));
            lbfgs::minimise(start, self.iterations, |weights, gradient| {
                architecture.loss(weights, &objective, gradient)
            })
        };
        model.members = (0..self.members).into_par_iter().map(train).collect();
        Ok(model)
    }
}

impl Predictor for NetworkModel {
    fn predict(&self, inputs: &Matrix) -> Vec<f64> {
        let architecture = self.architecture();
        if self.members.iter().any(|weights| weights.len() != architecture.weight_count()) {
            // Only a damaged saved model can get here.
            return vec![f64::NAN; inputs.height()];
        }
        let batches = batches(&self.inputs.apply(inputs));
        let mut sums = vec![0.0; inputs.height()];
        for weights in &self.members {
            for (sum, output) in sums.iter_mut().zip(architecture.outputs(weights, &batches)) {
                *sum += output;
            }
        }
        sums.into_iter().map(|sum| self.output.undo(sum / self.members.len() as f64)).collect()
    }
}
