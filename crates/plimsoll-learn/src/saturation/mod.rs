//! A response that rises with load until the output saturates, learned across many sites at once.
//!
//! Each site has a capacity, which is the most output that it gives, and a level of response. Both are Gaussian
//! processes over the sites' features. One rising curve of free shape, shared by all sites, takes the load's share
//! of the capacity to the response. So a single observation that saturates a site places its whole curve.
//!
//! Loads, outputs and responses are natural logarithms, and a response is over its bound where it is positive.

mod chain;
mod field;
mod shape;

pub use field::Feature;
use field::Field;
use rayon::prelude::*;
use shape::Shape;

use crate::random::stream;

/// Separate chains find the separate explanations of an odd observation.
const CHAINS: u64 = 4;

/// What one trial showed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    /// The output followed the load, as far as is known.
    KeptUp {
        /// The output, if it was measured.
        output: Option<f64>,
        /// The response, if there is one.
        response: Option<f64>,
    },
    /// The output stayed at this, short of the load.
    Saturated(f64),
    /// The load was too much in some other way, with this output if there was any.
    Failed(Option<f64>),
}

/// One trial.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Observation {
    /// Its position among the sites.
    pub site: usize,
    /// What was asked of it.
    pub load: f64,
    /// What it did.
    pub outcome: Outcome,
}

/// What a [`SaturationModel`] is learned from.
#[derive(Debug, Clone)]
pub struct Saturation {
    /// What is assumed about each feature.
    pub features: Vec<Feature>,
    /// Each site's features.
    pub sites: Vec<Vec<f64>>,
    /// The trials.
    pub observations: Vec<Observation>,
    /// Whether anything but the capacity limits the load.
    pub has_bound: bool,
}

/// One state of a chain.
#[derive(Debug, Clone)]
struct State {
    shape: Shape,
    /// The capacities and the levels of the sites.
    values: [Vec<f64>; 2],
    /// The kernel of each of those fields.
    kernels: [usize; 2],
    /// Standard normal numbers, which stand for what the sites leave unknown elsewhere.
    deviates: [f64; 2],
}

/// A sample from the posterior.
#[derive(Debug, Clone)]
pub struct SaturationModel {
    fields: [Field; 2],
    draws: Vec<State>,
}

/// One plausible account of a site.
#[derive(Debug, Clone, Copy)]
pub struct Curve<'a> {
    shape: &'a Shape,
    capacity: f64,
    level: f64,
}

impl Saturation {
    /// Takes about `draws` states by Markov chain Monte Carlo. There is no model without an observation.
    pub fn fit(&self, draws: usize, seed: u64) -> Option<SaturationModel> {
        let fields = [
            Field::of_capacity(&self.features, &self.sites, self.observations.first()?.load)?,
            Field::of_level(&self.features, &self.sites)?,
        ];
        let each = draws.div_ceil(CHAINS as usize);
        let walk = |chain| chain::walk(self, &fields, each, stream(seed, chain));
        let draws = (0..CHAINS).into_par_iter().flat_map_iter(walk).collect();
        Some(SaturationModel { fields, draws })
    }
}

impl SaturationModel {
    /// A curve for each draw, at a site with these features.
    pub fn curves(&self, point: &[f64]) -> Vec<Curve<'_>> {
        let conditionals = [0, 1].map(|field| self.fields[field].conditionals(point));
        let curves = self.draws.iter().map(|draw| {
            let [capacity, level] = [0, 1].map(|field| {
                conditionals[field][draw.kernels[field]].value(&draw.values[field], draw.deviates[field])
            });
            Curve { shape: &draw.shape, capacity, level }
        });
        curves.collect()
    }
}

impl Curve<'_> {
    /// The highest load, not its logarithm, at which the median trial keeps up within the bound. Zero if none.
    pub fn limit(&self) -> f64 {
        self.capacity.exp() * self.shape.highest_share(self.level)
    }

    /// The same for one trial, whose capacity and response lie at these quantiles of their scatter.
    pub fn limit_of_trial(&self, [capacity, response]: [f64; 2]) -> f64 {
        let capacity = self.capacity + self.shape.capacity_noise * shape::logistic_quantile(capacity);
        let level = self.level + self.shape.response_noise * shape::logistic_quantile(response);
        Self { capacity, level, ..*self }.limit()
    }

    /// The response to `load`, which is no logarithm, of a trial at these quantiles. The median trial is at 0.5.
    pub fn response(&self, load: f64, [capacity, response]: [f64; 2]) -> f64 {
        let capacity = self.capacity + self.shape.capacity_noise * shape::logistic_quantile(capacity);
        let level = self.level + self.shape.response_noise * shape::logistic_quantile(response);
        level + self.shape.at(load / capacity.exp()).0
    }
}
