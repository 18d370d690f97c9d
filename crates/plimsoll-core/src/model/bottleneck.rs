//! The bottleneck model: the soft minimum of what each resource alone allows, and a Gaussian process on its errors.
//!
//! The names and units of the inputs say which is what.

use plimsoll_learn::gp::{Belief, GaussianProcess, GpModel};
use plimsoll_learn::softmin::{Role, SoftMinimum, SoftMinimumModel};
use plimsoll_learn::{Dataset, LearnError, Matrix, Predictor, stats};

use super::Scale;
use super::features::Features;
use super::sample::Sample;
use crate::units::{Dimension, Resource, Unit};

/// Settings for the bottleneck model.
#[derive(Debug, Clone)]
pub(super) struct Bottleneck {
    rate: SoftMinimum,
    /// 1 if the metric is a rate, and -1 if it is a time.
    direction: f64,
    seed: u64,
}

#[derive(Debug, Clone)]
pub(super) struct BottleneckModel {
    pub direction: f64,
    pub rate: SoftMinimumModel,
    pub remainder: GpModel,
}

fn has_word(name: &str, wanted: &[&str]) -> bool {
    name.split(|letter: char| !letter.is_alphabetic()).any(|word| wanted.contains(&word))
}

fn role(features: &Features, column: usize) -> Role {
    let feature = features.source(column);
    if !feature.is_logarithm() {
        return Role::Load;
    }
    // Where there is a total, it takes the role, and its factors matter only a little by themselves.
    let is_supply =
        |column: usize| matches!(Resource::of_name(&features.source(column).name), Some(Resource::Cpu));
    if features
        .totals
        .iter()
        .any(|&(resource, nodes)| column == resource || column == nodes && is_supply(resource))
    {
        return Role::Minor;
    }
    match Resource::of_name(&feature.name) {
        Some(Resource::Cpu | Resource::Gpu | Resource::Nodes) => Role::Supply,
        Some(Resource::Memory) => Role::Store,
        Some(Resource::Io) => Role::Backing,
        None if has_word(&feature.name, &["latency"]) && has_word(&feature.name, &["io", "disk"]) => {
            Role::BackingDelay
        }
        None => Role::Load,
    }
}

/// Whether less of a metric is better, if its name says.
pub fn is_better_low(metric: &str) -> Option<bool> {
    if has_word(metric, &["throughput", "rps", "qps", "tps", "iops"]) || metric.ends_with("_per_s") {
        return Some(false);
    }
    let is_time = Unit::of_name(metric).is_some_and(|unit| unit.dimension == Dimension::Seconds);
    (is_time || has_word(metric, &["time", "runtime", "latency", "duration", "elapsed"])).then_some(true)
}

/// Whether the metric rises (1) or falls (-1) with more resources: by its name, or failing that by the runs.
fn direction(metric: &str, roles: &[Role], sample: &Sample) -> f64 {
    if let Some(falls) = is_better_low(metric) {
        return if falls { -1.0 } else { 1.0 };
    }
    let worth = |(role, value): (&Role, &f64)| match role {
        Role::Supply | Role::Backing | Role::Store => *value,
        Role::BackingDelay => -value,
        Role::Load | Role::Minor => 0.0,
    };
    let (sizes, centres): (Vec<f64>, Vec<f64>) = sample
        .configurations
        .iter()
        .map(|of| (roles.iter().zip(&of.point).map(worth).sum::<f64>(), of.centre))
        .unzip();
    stats::correlation(&sizes, &centres).signum()
}

impl Bottleneck {
    /// The model for this metric, or why there is none.
    pub(super) fn new(metric: &str, sample: &Sample, seed: u64) -> Result<Self, LearnError> {
        if sample.scale != Scale::Log {
            return Err(LearnError::Unsuited("it works only on logarithms"));
        }
        let width = sample.features.kinds().len();
        let mut roles: Vec<Role> = (0..width).map(|column| role(&sample.features, column)).collect();
        roles.iter_mut().filter(|role| **role == Role::Store).skip(1).for_each(|role| *role = Role::Load);
        if roles.iter().all(|role| *role == Role::Load) {
            return Err(LearnError::Unsuited(
                "no input that varies is named as a resource, such as cpu, memory_mib, iops or nodes",
            ));
        }
        Ok(Self { direction: direction(metric, &roles, sample), rate: SoftMinimum { roles }, seed })
    }

    pub(super) fn fit(&self, data: &Dataset, variances: &[f64]) -> Result<BottleneckModel, LearnError> {
        let mut rates = data.clone();
        rates.outputs.iter_mut().for_each(|output| *output *= self.direction);
        let rate = self.rate.fit_with_variances(&rates, variances)?;
        for (output, explained) in rates.outputs.iter_mut().zip(rate.predict(&data.inputs)) {
            *output -= explained;
        }
        let remainder =
            GaussianProcess { trend: false, seed: self.seed }.fit_with_variances(&rates, variances)?;
        Ok(BottleneckModel { direction: self.direction, rate, remainder })
    }
}

impl BottleneckModel {
    pub(super) fn beliefs(&self, points: &Matrix) -> Vec<Belief> {
        let sum = |(rate, remainder): (Belief, Belief)| Belief {
            mean: self.direction * (rate.mean + remainder.mean),
            variance: rate.variance + remainder.variance,
        };
        self.rate.beliefs(points).into_iter().zip(self.remainder.beliefs(points)).map(sum).collect()
    }

    /// For each point, the column that limits the metric most, if any does.
    pub(super) fn binding(&self, points: &Matrix) -> Vec<Option<usize>> {
        self.rate.binding(points)
    }
}
