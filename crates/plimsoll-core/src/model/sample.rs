//! One metric's runs, with the repeats of each configuration pooled.

use plimsoll_learn::stats::weighted_mean;
use plimsoll_learn::{Dataset, Matrix, random, stats};

use super::features::Features;
use super::{ModelError, Scale};
use crate::Value;

/// With this many runs beyond the first of their configurations, the noise between runs counts as measured.
const TELLING_REPEATS: usize = 8;
/// An error of this share of the metric's deviation is small, however exact the other configurations are.
const SMALL_ERROR: f64 = 0.1;

/// A successful run, with one metric.
#[derive(Debug, Clone, Copy)]
pub(super) struct Observation<'a> {
    pub inputs: &'a [Value],
    pub value: f64,
    /// 1 for the latest run, and less for one that has aged.
    pub weight: f64,
}

/// The runs that share their inputs.
#[derive(Debug, Clone)]
pub(super) struct Configuration<'a> {
    pub point: Vec<f64>,
    pub runs: Vec<Observation<'a>>,
    /// The runs' median, on the sample's scale.
    pub centre: f64,
    /// Their variance on that scale, if there are several.
    pub scatter: Option<f64>,
    /// The weight of the latest.
    pub weight: f64,
}

impl<'a> Configuration<'a> {
    pub(super) fn new(point: Vec<f64>, runs: Vec<Observation<'a>>, scale: Scale) -> Self {
        let pairs: Vec<(f64, f64)> = runs.iter().map(|run| (scale.apply(run.value), run.weight)).collect();
        let centre = stats::weighted_median(pairs.clone());
        let (count, mean) = (runs.len() as f64, weighted_mean(pairs.iter().copied()));
        let squares = weighted_mean(pairs.iter().map(|&(value, weight)| ((value - mean).powi(2), weight)));
        let scatter = (runs.len() > 1).then(|| squares * count / (count - 1.0));
        Self { point, centre, scatter, weight: runs.iter().map(|run| run.weight).fold(0.0, f64::max), runs }
    }
}

/// At most `most` of `items`, drawn at random.
pub(super) fn thinned<T>(mut items: Vec<T>, most: usize, seed: u64) -> Vec<T> {
    if items.len() > most {
        random::stream(seed, items.len() as u64).shuffle(&mut items);
        items.truncate(most);
    }
    items
}

/// What a learner is fitted to.
pub(super) struct Training {
    pub data: Dataset,
    /// The variance of each output, as far as repeats have shown it.
    pub variances: Vec<f64>,
}

impl Training {
    /// The rows for a learner that takes weights and no variances, with the erratic ones counting less.
    pub(super) fn weighted(&self) -> Dataset {
        let usual =
            (SMALL_ERROR * stats::deviation(&self.data.outputs)).powi(2) + stats::median(&self.variances);
        let mut data = self.data.clone();
        for (weight, variance) in data.weights.iter_mut().zip(&self.variances) {
            *weight *= if usual > 0.0 { usual / (usual + variance) } else { 1.0 };
        }
        data
    }
}

/// One metric's configurations, on one scale. They are in the order of their points, whatever that of the rows.
#[derive(Debug, Clone)]
pub(super) struct Sample<'a> {
    pub features: Features,
    pub scale: Scale,
    pub configurations: Vec<Configuration<'a>>,
}

impl<'a> Sample<'a> {
    pub(super) fn new(
        runs: &[Observation<'a>],
        features: Features,
        scale: Scale,
    ) -> Result<Self, ModelError> {
        let points = features.encode(&runs.iter().map(|run| run.inputs).collect::<Vec<_>>())?;
        let mut rows: Vec<(&[f64], Observation)> = points.rows().zip(runs.iter().copied()).collect();
        rows.sort_by(|a, b| point_order(a.0, b.0).then(a.1.value.total_cmp(&b.1.value)));
        let pool = |repeats: &[(&[f64], Observation<'a>)]| {
            Configuration::new(repeats[0].0.to_vec(), repeats.iter().map(|row| row.1).collect(), scale)
        };
        Ok(Self { configurations: rows.chunk_by(|a, b| a.0 == b.0).map(pool).collect(), features, scale })
    }

    /// The position of every configuration.
    pub(super) fn all(&self) -> Vec<usize> {
        (0..self.configurations.len()).collect()
    }

    pub(super) fn points(&self, chosen: &[usize]) -> Matrix {
        Matrix::from_rows(chosen.iter().map(|&index| &self.configurations[index].point))
    }

    /// The usual variance between repeats, if the chosen configurations have enough of them to tell.
    pub(super) fn run_variance(&self, chosen: &[usize]) -> Option<f64> {
        let chosen = || chosen.iter().map(|&index| &self.configurations[index]);
        if chosen().map(|of| of.runs.len() - 1).sum::<usize>() < TELLING_REPEATS {
            return None;
        }
        let scatters: Vec<f64> = chosen().filter_map(|of| of.scatter).collect();
        let cap = stats::quantile(&scatters, 0.9);
        Some(weighted_mean(
            chosen().filter_map(|of| Some((of.scatter?.min(cap), (of.runs.len() - 1) as f64))),
        ))
    }

    /// A row for each chosen configuration.
    pub(super) fn pooled(&self, chosen: &[usize]) -> Training {
        let usual = self.run_variance(chosen).unwrap_or(0.0);
        let each = |read: &dyn Fn(&Configuration) -> f64| -> Vec<f64> {
            chosen.iter().map(|&index| read(&self.configurations[index])).collect()
        };
        let data = Dataset {
            inputs: self.points(chosen),
            outputs: each(&|of| of.centre),
            weights: each(&|of| of.weight),
            groups: chosen.to_vec(),
            kinds: self.features.kinds(),
        };
        Training { data, variances: each(&|of| of.scatter.unwrap_or(usual) / of.runs.len() as f64) }
    }

    /// A row for each run of the chosen configurations, up to `most`.
    pub(super) fn unpooled(&self, chosen: &[usize], most: usize, seed: u64) -> Training {
        let runs = chosen
            .iter()
            .flat_map(|&index| self.configurations[index].runs.iter().map(move |run| (index, run)));
        let (groups, runs): (Vec<usize>, Vec<&Observation>) =
            thinned(runs.collect(), most, seed).into_iter().unzip();
        let data = Dataset {
            inputs: self.points(&groups),
            outputs: runs.iter().map(|run| self.scale.apply(run.value)).collect(),
            weights: runs.iter().map(|run| run.weight).collect(),
            groups,
            kinds: self.features.kinds(),
        };
        Training { variances: vec![0.0; data.len()], data }
    }
}

/// Orders points by their first column, then their second, and so on.
pub(super) fn point_order(first: &[f64], second: &[f64]) -> std::cmp::Ordering {
    let mut orders = first.iter().zip(second).map(|(a, b)| a.total_cmp(b));
    orders.find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
}
