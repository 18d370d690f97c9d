//! What the runs so far say about one target at every size.
//!
//! A score is a [`Surface`] plus a Gaussian process plus noise. Surfaces are sampled by Markov
//! chain Monte Carlo, and the process is integrated out exactly (Rasmussen and Williams, 2006,
//! algorithm 2.1). So a few runs lean on the shape of bottlenecks, and more can overrule it.

use plimsoll_learn::random::{Rng, normal, stream};
use plimsoll_learn::stats::normal_chance;
use rayon::prelude::*;

use super::surface::Surface;
use crate::experiment::{Point, Space};

/// Separate chains find the separate stories, such as "CPU binds here" and "memory does".
const CHAINS: u64 = 8;
/// Sweeps over all parameters while the runs' weight is raised from nothing, and then before any is kept.
const WARMING_SWEEPS: usize = 28;
const SETTLING_SWEEPS: usize = 12;
/// Every second one of these is kept.
const SAMPLING_SWEEPS: usize = 40;
/// Sizes of proposed moves, where 1 is a fresh draw from the prior.
const STEPS: [f64; 4] = [0.04, 0.2, 0.6, 1.0];
/// The length scale of the process, as a share of each input's range.
const LENGTH_SCALE: f64 = 0.5;
/// Time grows with the cube of the sizes tried, so only this many, nearest the target, are used.
const MAX_SITES: usize = 32;
const MIN_VARIANCE: f64 = 1e-12;

/// The runs at one size.
struct Site {
    point: Point,
    count: f64,
    mean: f64,
    /// The sum of squared distances from the mean.
    squares: f64,
}

/// One surface, and the process given that surface.
struct Draw<'a> {
    surface: Surface<'a>,
    /// The Cholesky factor of the sites' covariance, row by row.
    factor: Vec<f64>,
    /// The sites' residuals, divided by that factor.
    whitened: Vec<f64>,
    log_likelihood: f64,
}

/// A posterior over scores, which are zero at the target and positive where it is met.
pub(super) struct Posterior<'a> {
    space: &'a Space,
    sites: Vec<Site>,
    correlations: Vec<Vec<f64>>,
    draws: Vec<Draw<'a>>,
}

/// What is predicted of the typical score at one size.
#[derive(Debug, Clone, Copy)]
pub(super) struct Prediction {
    pub(super) mean: f64,
    pub(super) uncertainty: f64,
    /// The deviation between runs.
    pub(super) noise: f64,
    /// The chance that the score is positive.
    pub(super) chance: f64,
}

impl<'a> Posterior<'a> {
    pub(super) fn new(space: &'a Space, scores: &[(&Point, f64)], seed: u64) -> Self {
        let mut posterior = Self { space, sites: sites(scores), correlations: Vec::new(), draws: Vec::new() };
        posterior.correlations =
            posterior.sites.iter().map(|site| posterior.correlations_with(&site.point)).collect();
        posterior.draws = (0..CHAINS)
            .into_par_iter()
            .flat_map_iter(|chain| posterior.walk(&mut stream(seed, chain)))
            .collect();
        posterior
    }

    /// One chain. Its moves leave the prior unchanged (preconditioned Crank-Nicolson), so only the likelihood judges them.
    fn walk(&self, random: &mut Rng) -> Vec<Draw<'a>> {
        let mut deviates = vec![0.0; Surface::parameters(self.space)];
        let mut current = self.draw(&deviates).log_likelihood;
        let mut kept = Vec::new();
        for sweep in 0..WARMING_SWEEPS + SETTLING_SWEEPS + SAMPLING_SWEEPS {
            let weight = ((sweep + 1) as f64 / WARMING_SWEEPS as f64).min(1.0).powi(3);
            for index in 0..deviates.len() {
                let (before, step) = (deviates[index], STEPS[random.usize(..STEPS.len())]);
                deviates[index] = before * (1.0 - step * step).sqrt() + step * normal(random);
                let proposed = self.draw(&deviates).log_likelihood;
                if random.f64().ln() < weight * (proposed - current) {
                    current = proposed;
                } else {
                    deviates[index] = before;
                }
            }
            if sweep >= WARMING_SWEEPS + SETTLING_SWEEPS && sweep % 2 == 0 {
                kept.push(self.draw(&deviates));
            }
        }
        kept
    }

    /// Conditions on one site after another, which builds the Cholesky factor a row at a time.
    fn draw(&self, deviates: &[f64]) -> Draw<'a> {
        let surface = Surface::new(self.space, deviates);
        let count = self.sites.len();
        let (factor, whitened) = (Vec::with_capacity(count * (count + 1) / 2), Vec::with_capacity(count));
        let mut draw = Draw { surface, factor, whitened, log_likelihood: 0.0 };
        let mut row = Vec::with_capacity(count);
        for (index, site) in self.sites.iter().enumerate() {
            let (mean, variance, noise) =
                draw.predict(&site.point, &self.correlations[index][..index], None, &mut row);
            let deviation = (variance + noise / site.count).sqrt();
            let surprise = (site.mean - mean) / deviation;
            draw.factor.extend_from_slice(&row);
            draw.factor.push(deviation);
            draw.whitened.push(surprise);
            draw.log_likelihood -= 0.5 * surprise * surprise + deviation.ln();
            if site.count > 1.0 {
                draw.log_likelihood -= 0.5 * (site.squares / noise + (site.count - 1.0) * noise.ln());
            }
        }
        draw
    }

    /// Matern 3/2.
    fn correlations_with(&self, point: &[usize]) -> Vec<f64> {
        let distances = self
            .sites
            .iter()
            .map(|site| (3.0 * self.space.squared_distance(point, &site.point)).sqrt() / LENGTH_SCALE);
        distances.map(|distance| (1.0 + distance) * (-distance).exp()).collect()
    }

    pub(super) fn predict(&self, point: &[usize]) -> Prediction {
        let correlations = self.correlations_with(point);
        let own_site = self.sites.iter().position(|site| site.point == point);
        let (mut sums, mut row) = ([0.0; 4], Vec::new());
        for draw in &self.draws {
            let (mean, variance, noise) = draw.predict(point, &correlations, own_site, &mut row);
            let terms = [mean, mean * mean + variance, noise, normal_chance(mean / variance.sqrt())];
            sums = std::array::from_fn(|index| sums[index] + terms[index]);
        }
        let [mean, square, noise, chance] = sums.map(|sum| sum / self.draws.len() as f64);
        Prediction {
            mean,
            uncertainty: (square - mean * mean).max(MIN_VARIANCE).sqrt(),
            noise: noise.sqrt(),
            chance,
        }
    }
}

impl Draw<'_> {
    /// The typical score's mean and variance at `point`, and the variance between runs.
    ///
    /// Leaves in `row` the point's covariances with the sites, divided by the factor.
    fn predict(
        &self,
        point: &[usize],
        correlations: &[f64],
        own_site: Option<usize>,
        row: &mut Vec<f64>,
    ) -> (f64, f64, f64) {
        let (height, noise) = self.surface.at(point);
        let (smooth, own) = (self.surface.smooth_variance, noise * self.surface.own_share);
        let (mut mean, mut variance, mut start) = (height, smooth + own, 0);
        row.clear();
        for (site, correlation) in correlations.iter().enumerate() {
            let mut covariance = correlation * smooth + if own_site == Some(site) { own } else { 0.0 };
            for (known, factor) in row.iter().zip(&self.factor[start..]) {
                covariance -= known * factor;
            }
            let loading = covariance / self.factor[start + site];
            mean += loading * self.whitened[site];
            variance -= loading * loading;
            row.push(loading);
            start += site + 1;
        }
        (mean, variance.max(MIN_VARIANCE), noise)
    }
}

fn sites(scores: &[(&Point, f64)]) -> Vec<Site> {
    let mut scores = scores.to_vec();
    scores.sort_by_key(|(point, _)| *point);
    let site = |runs: &[(&Point, f64)]| {
        let count = runs.len() as f64;
        let mean = runs.iter().map(|(_, score)| score).sum::<f64>() / count;
        Site {
            point: runs[0].0.clone(),
            count,
            mean,
            squares: runs.iter().map(|(_, score)| (score - mean).powi(2)).sum(),
        }
    };
    let mut sites: Vec<Site> = scores.chunk_by(|one, other| one.0 == other.0).map(site).collect();
    sites.sort_by(|one, other| one.mean.abs().total_cmp(&other.mean.abs()));
    sites.truncate(MAX_SITES);
    sites
}
