//! Whole futures, drawn from a forecast of each step.
//!
//! Running out is a question about all the steps up to a date, which each step's own quantiles cannot answer.
//! The steps are joined by a Gaussian copula with the Markov property: each one adds an error as large as one
//! step has brought, and inherits the rest of its spread. That is exact for independent noise, a random
//! walk and an AR(1) process. Where an uncertain trend lies under noise it forgets too fast, and so errs
//! towards running out early.

use plimsoll_learn::{random, stats};
use rayon::prelude::*;

use super::quantiles::QuantileForecast;
use super::spikes::Spikes;
use crate::units::Step;

/// Enough paths that this many fall short at the stated risk,
const SHORT_PATHS: f64 = 100.0;
/// within these bounds.
const PATHS: (f64, f64) = (1000.0, 20_000.0);

/// One series' coming steps, and how each depends on the one before.
pub(super) struct Process {
    quantiles: QuantileForecast,
    /// For each step, the share of its normal score's variance that is new.
    fresh: Vec<f64>,
    spikes: Spikes,
}

impl Process {
    /// Of demand in each step after `history`.
    pub(super) fn of_steps(quantiles: QuantileForecast, history: &[Option<f64>], step: Step) -> Self {
        // A relative spread, so that busy and quiet days compare.
        let spread = |lead| match (quantiles.quantile(lead, 0.5), quantiles.quantile(lead, 0.95)) {
            (median, high) if high > 0.0 => 1.0 - median / high,
            _ => 0.0,
        };
        // The first step's spread may hold an error of level too, which the history's own steps do not.
        let values: Vec<f64> = history.iter().flatten().copied().collect();
        let change = |pair: &[f64]| (pair[1] - pair[0]).abs() / pair[0].max(pair[1]).max(f64::MIN_POSITIVE);
        let changes: Vec<f64> = values.windows(2).map(change).collect();
        let noise =
            if changes.is_empty() { spread(0) } else { spread(0).min(stats::quantile(&changes, 0.9)) };
        let fresh = |lead| if spread(lead) > noise { (noise / spread(lead)).powi(2) } else { 1.0 };
        Self {
            fresh: (0..quantiles.leads()).map(fresh).collect(),
            spikes: Spikes::of(&values, step, &quantiles),
            quantiles,
        }
    }

    /// Of the highest demand so far, which keeps its rank from step to step.
    pub(super) fn of_highest(quantiles: QuantileForecast) -> Self {
        Self { fresh: vec![0.0; quantiles.leads()], spikes: Spikes::default(), quantiles }
    }

    /// The rank of each step's demand within its own distribution, as a normal score.
    fn scores(&self, first_share: f64, rng: &mut random::Rng) -> impl Iterator<Item = f64> {
        let first = stats::normal_quantile(first_share);
        let later = self.fresh.iter().skip(1).scan(first, |score, fresh| {
            *score = (1.0 - fresh).sqrt() * *score + fresh.sqrt() * random::normal(rng);
            Some(*score)
        });
        std::iter::once(first).chain(later)
    }

    fn draw(&self, first_share: f64, rng: &mut random::Rng, steps: usize) -> Vec<f64> {
        let demand = |(lead, score)| self.quantiles.quantile(lead, stats::normal_chance(score));
        let usual: Vec<f64> = self.scores(first_share, rng).take(steps).enumerate().map(demand).collect();
        usual.into_iter().enumerate().map(|(lead, demand)| demand.max(self.spikes.draw(lead, rng))).collect()
    }

    /// For each chance, the amounts that a whole future stays under with that chance. They never fall.
    pub(super) fn bands(&self, exact: &[f64], risk: f64, seed: u64) -> QuantileForecast {
        let count = path_count(risk);
        let highest = |path: usize| {
            let mut rng = random::stream(seed, path as u64);
            stats::normal_chance(
                self.scores((path as f64 + 0.5) / count as f64, &mut rng).fold(f64::MIN, f64::max),
            )
        };
        let shares = stats::sorted(&(0..count).into_par_iter().map(highest).collect::<Vec<_>>());
        let spike = self.spikes.ceiling();
        let amount = |lead, share| {
            self.quantiles.quantile(lead, stats::quantile_of_sorted(&shares, share)).max(spike(lead, share))
        };
        QuantileForecast::new(self.quantiles.leads(), exact, amount).never_falling()
    }
}

fn path_count(risk: f64) -> usize {
    (SHORT_PATHS / risk).clamp(PATHS.0, PATHS.1).round() as usize
}

/// The futures of the series that share a pool.
pub(super) struct Paths {
    pub(super) processes: Vec<Process>,
    pub(super) steps: usize,
    pub(super) risk: f64,
    pub(super) seed: u64,
}

impl Paths {
    /// A figure of each future, which is given as the demand of each series in each step.
    pub(super) fn map<T: Send>(&self, figure: impl Fn(&[Vec<f64>]) -> T + Sync) -> Vec<T> {
        let count = path_count(self.risk);
        let of_path = |path: usize| {
            let mut rng = random::stream(self.seed, path as u64);
            let draw = |(index, process): (usize, &Process)| {
                // First steps are spread evenly, and the series are high in different paths, so their chances add.
                let rank = (path + index * count / self.processes.len()) % count;
                process.draw((rank as f64 + 0.5) / count as f64, &mut rng, self.steps)
            };
            figure(&self.processes.iter().enumerate().map(draw).collect::<Vec<_>>())
        };
        (0..count).into_par_iter().map(of_path).collect()
    }
}
