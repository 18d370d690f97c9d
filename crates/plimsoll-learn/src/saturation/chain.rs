//! One Markov chain. Every move is a symmetric proposal, which Metropolis's rule accepts or not.

use super::field::Field;
use super::shape::Shape;
use super::{Observation, Outcome, Saturation, State};
use crate::random::{Rng, normal};
use crate::stats::median;

const SETTLING_SWEEPS: usize = 60;
/// Sizes of moves. A value may be known to a hundredth, or not to within a factor of two.
const STEPS: [f64; 4] = [0.015, 0.05, 0.2, 0.8];
const SHAPE_STEPS: [f64; 3] = [0.15, 0.5, 1.2];
/// A higher capacity fits the same responses if the level rises too, by the curve's slope, which is seldom above this.
const MAX_RIDGE_SLOPE: f64 = 8.0;
/// Where no trial saturated a site, its capacity starts this far beyond the loads that it was given.
const FIRST_GUESS: f64 = 0.25;

struct Chain<'a> {
    fields: &'a [Field; 2],
    by_site: Vec<Vec<Observation>>,
    has_bound: bool,
    state: State,
    /// Each site's log likelihood.
    fits: Vec<f64>,
    random: Rng,
}

pub(super) fn walk(data: &Saturation, fields: &[Field; 2], draws: usize, random: Rng) -> Vec<State> {
    let mut chain = Chain::new(data, fields, random);
    (0..SETTLING_SWEEPS + draws / 2).for_each(|_| chain.sweep());
    let draw = |_| {
        chain.sweep();
        State { deviates: [(); 2].map(|()| normal(&mut chain.random)), ..chain.state.clone() }
    };
    (0..draws).map(draw).collect()
}

fn first_capacity(trials: &[Observation]) -> f64 {
    let (mut outputs, mut kept_up, mut failed) = (Vec::new(), f64::NEG_INFINITY, f64::INFINITY);
    for trial in trials {
        match trial.outcome {
            Outcome::Saturated(output) => outputs.push(output),
            Outcome::KeptUp { response, .. } if response <= Some(1.0) => kept_up = kept_up.max(trial.load),
            _ => failed = failed.min(trial.load),
        }
    }
    let guess = if kept_up.is_finite() { kept_up + FIRST_GUESS } else { failed - FIRST_GUESS };
    outputs.retain(|&output| output > kept_up - FIRST_GUESS);
    if outputs.is_empty() { guess } else { median(&outputs) }
}

impl<'a> Chain<'a> {
    /// Starts from a rough reading of the trials. From the prior, it could settle on every trial being a hiccup.
    fn new(data: &Saturation, fields: &'a [Field; 2], random: Rng) -> Self {
        let mut by_site = vec![Vec::new(); data.sites.len()];
        data.observations.iter().for_each(|trial| by_site[trial.site].push(*trial));
        let shape = Shape::new([0.0; Shape::PARAMETERS], data.has_bound);
        let capacities: Vec<f64> = by_site.iter().map(|trials| first_capacity(trials)).collect();
        let level = |trial: &Observation| match trial.outcome {
            Outcome::KeptUp { response: Some(response), .. } => {
                Some(response - shape.at((trial.load - capacities[trial.site]).exp().min(1.0)).0)
            }
            _ => None,
        };
        let levels: Vec<f64> = data.observations.iter().filter_map(level).collect();
        let levels = vec![if levels.is_empty() { 0.0 } else { median(&levels) }; by_site.len()];
        let kernels = [0, 1].map(|field| fields[field].kernel_count() - 1);
        let state = State { shape, values: [capacities, levels], kernels, deviates: [0.0; 2] };
        let mut chain = Self { fields, by_site, has_bound: data.has_bound, state, fits: Vec::new(), random };
        chain.fits = chain.all_fits(&chain.state.shape, &chain.state.values);
        chain
    }

    fn fit(&self, site: usize, shape: &Shape, capacity: f64, level: f64) -> f64 {
        // A logarithm for each trial would take most of the time, and a product of all could overflow.
        let product = |trials: &[Observation]| -> f64 {
            trials.iter().map(|trial| shape.likelihood(trial.load, trial.outcome, capacity, level)).product()
        };
        self.by_site[site].chunks(32).map(|trials| product(trials).ln()).sum()
    }

    fn all_fits(&self, shape: &Shape, [capacities, levels]: &[Vec<f64>; 2]) -> Vec<f64> {
        (0..self.by_site.len()).map(|site| self.fit(site, shape, capacities[site], levels[site])).collect()
    }

    fn accepts(&mut self, gain: f64) -> bool {
        gain >= 0.0 || self.random.f64() < gain.exp()
    }

    fn step(&mut self, sizes: &[f64]) -> f64 {
        sizes[self.random.usize(..sizes.len())] * (4.0 * self.random.f64() - 2.0)
    }

    /// Changes of capacity and level: one, the other, or both along the ridge between them.
    fn changes(&mut self, kind: usize) -> [f64; 2] {
        let step = self.step(&STEPS);
        match kind {
            0 => [step, 0.0],
            1 => [0.0, 2.0 * step],
            _ => [step / 2.0, step / 2.0 * MAX_RIDGE_SLOPE * self.random.f64()],
        }
    }

    fn sweep(&mut self) {
        let count = self.by_site.len();
        for kind in 0..3 {
            for site in 0..count {
                let changes = self.changes(kind);
                self.move_site(site, changes);
            }
            let changes = self.changes(kind);
            self.move_all(self.state.shape, |field, _| changes[field]);
        }
        let fields = self.fields;
        for field in [0, 1, 0, 1] {
            let direction = fields[field].direction(self.state.kernels[field], self.random.usize(..count));
            let step = self.step(&STEPS);
            self.move_all(
                self.state.shape,
                |moved, site| if moved == field { step * direction[site] } else { 0.0 },
            );
            self.move_kernel(field);
        }
        for parameter in 0..Shape::PARAMETERS {
            self.move_shape(parameter);
        }
    }

    fn move_site(&mut self, site: usize, changes: [f64; 2]) {
        let State { shape, values, kernels, .. } = &self.state;
        let moved = [0, 1].map(|field| values[field][site] + changes[field]);
        let prior =
            |field: usize| self.fields[field].gain(kernels[field], &values[field], site, changes[field]);
        let fit = self.fit(site, shape, moved[0], moved[1]);
        let gain = fit - self.fits[site] + prior(0) + prior(1);
        if self.accepts(gain) {
            self.fits[site] = fit;
            self.state.values.iter_mut().zip(moved).for_each(|(values, moved)| values[site] = moved);
        }
    }

    /// Proposes `shape`, with a `change` for each field and site.
    fn move_all(&mut self, shape: Shape, change: impl Fn(usize, usize) -> f64) {
        let State { shape: before, values, kernels, .. } = &self.state;
        let moved = [0, 1].map(|field| {
            values[field]
                .iter()
                .enumerate()
                .map(|(site, value)| value + change(field, site))
                .collect::<Vec<_>>()
        });
        let fits = self.all_fits(&shape, &moved);
        let squares = |shape: &Shape| shape.deviates.iter().map(|deviate| deviate * deviate).sum::<f64>();
        let prior = |field: usize| {
            let density = |values: &[f64]| self.fields[field].log_density(kernels[field], values);
            if moved[field] == values[field] { 0.0 } else { density(&moved[field]) - density(&values[field]) }
        };
        let gain = fits.iter().sum::<f64>() - self.fits.iter().sum::<f64>()
            + 0.5 * (squares(before) - squares(&shape))
            + prior(0)
            + prior(1);
        if self.accepts(gain) {
            (self.state.shape, self.state.values, self.fits) = (shape, moved, fits);
        }
    }

    /// The levels follow, so that the curve keeps its height at a share of the capacity that is drawn at random.
    fn move_shape(&mut self, parameter: usize) {
        let mut deviates = self.state.shape.deviates;
        deviates[parameter] += self.step(&SHAPE_STEPS);
        let (shape, pivot) = (Shape::new(deviates, self.has_bound), self.random.f64().cbrt());
        let lift = self.state.shape.at(pivot).0 - shape.at(pivot).0;
        self.move_all(shape, |field, _| if field == 1 { lift } else { 0.0 });
    }

    fn move_kernel(&mut self, field: usize) {
        let (process, values) = (&self.fields[field], &self.state.values[field]);
        let kernel = self.random.usize(..process.kernel_count());
        let gain =
            process.log_density(kernel, values) - process.log_density(self.state.kernels[field], values);
        if self.accepts(gain) {
            self.state.kernels[field] = kernel;
        }
    }
}
