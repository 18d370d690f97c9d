//! A model for each region of the inputs (Kundu et al., 2012, sections 4.2 and 6.1.2).
//!
//! The configurations are clustered on one number, their output or the global model's
//! error there. The box around a cluster's inputs is its region, and its model is
//! fitted to every row in that box. A new point is routed by its inputs alone, since
//! its output is what is being asked for.

mod region;

use rayon::prelude::*;

pub use region::{Extent, Region};

use crate::cluster::pam_by_silhouette;
use crate::transform::merge_repeats;
use crate::{Dataset, LearnError, Learner, Matrix, Predictor};
use region::jaccard;

/// The most clusters tried, which is `fpc::pamk`'s default.
const MAX_CLUSTERS: usize = 10;
/// A cluster needs this many configurations per input, and as many again, to support a
/// model. A smaller one joins its neighbour.
const CONFIGURATIONS_PER_INPUT: usize = 2;

/// The number on which configurations are clustered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// Their output.
    Output,
    /// The global model's error as a share of the output, as in the paper.
    RelativeError,
    /// The size of the global model's error, which on logarithms is already relative.
    AbsoluteError,
}

/// What to do where regions overlap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Overlap {
    /// Average the models of all regions that hold the point.
    Average,
    /// Join regions that share a training row, and fit one model to each union.
    Merge,
}

/// Settings for sub-models around a learner.
#[derive(Debug, Clone, PartialEq)]
pub struct Submodels<L> {
    /// What is fitted in each region. A search is run afresh in each.
    pub learner: L,
    /// What the clusters are formed on.
    pub basis: Basis,
    /// What to do where regions overlap.
    pub overlap: Overlap,
}

/// One region and its model.
#[derive(Debug, Clone, PartialEq)]
pub struct Part<M> {
    /// The inputs that it covers.
    pub region: Region,
    /// How many training rows lie there.
    pub rows: usize,
    /// The model of those rows.
    pub model: M,
}

/// Fitted sub-models.
#[derive(Debug, Clone, PartialEq)]
pub struct SubmodelSet<M> {
    /// The regions, in ascending order of what was clustered.
    pub parts: Vec<Part<M>>,
    /// The Jaccard coefficient of each consecutive pair of clusters, before any merging
    /// of overlaps: the share of the configurations in either region that lie in both.
    pub overlaps: Vec<f64>,
    pub(crate) whole: Region,
}

impl<L: Learner> Submodels<L> {
    fn indicator(&self, data: &Dataset, configurations: &Dataset) -> Result<Vec<f64>, LearnError> {
        if self.basis == Basis::Output {
            return Ok(configurations.outputs.clone());
        }
        let predictions = self.learner.fit(data)?.predict(&configurations.inputs);
        // An output of zero has no relative error, so it borrows the smallest other's size.
        let sizes = configurations.outputs.iter().map(|output| output.abs());
        let least_size = sizes.filter(|&size| size > 0.0).reduce(f64::min).unwrap_or(1.0);
        let error = |(predicted, &actual): (f64, &f64)| match self.basis {
            Basis::RelativeError => (predicted - actual).abs() / actual.abs().max(least_size),
            _ => (predicted - actual).abs(),
        };
        Ok(predictions.into_iter().zip(&configurations.outputs).map(error).collect())
    }
}

impl<L: Learner> Learner for Submodels<L> {
    type Model = SubmodelSet<L::Model>;

    fn fit(&self, data: &Dataset) -> Result<Self::Model, LearnError> {
        data.require_rows(1)?;
        let configurations = merge_repeats(data);
        let whole = Region::around(data, &(0..data.len()).collect::<Vec<_>>());
        let least_size = CONFIGURATIONS_PER_INPUT * (data.inputs.width() + 1);
        let mut clusters = ordered_clusters(&self.indicator(data, &configurations)?, least_size)?;

        let covered =
            |rows: &[usize]| Region::around(&configurations, rows).rows_inside(&configurations, &whole);
        let overlaps =
            clusters.windows(2).map(|pair| jaccard(&covered(&pair[0]), &covered(&pair[1]))).collect();
        if self.overlap == Overlap::Merge {
            merge_overlapping(&mut clusters, covered);
        }

        let fit_part = |cluster: &Vec<usize>| {
            let region = Region::around(&configurations, cluster);
            let rows = region.rows_inside(data, &whole);
            Ok(Part { region, rows: rows.len(), model: self.learner.fit(&data.select(&rows))? })
        };
        let parts: Vec<Result<_, LearnError>> = clusters.par_iter().map(fit_part).collect();
        Ok(SubmodelSet { parts: parts.into_iter().collect::<Result<_, _>>()?, overlaps, whole })
    }
}

/// The rows of each cluster of `values`, from the lowest values to the highest.
fn ordered_clusters(values: &[f64], least_size: usize) -> Result<Vec<Vec<usize>>, LearnError> {
    // In order, a cluster is a run of rows, and PAM's evenly spaced sample spans them all.
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let points = Matrix::from_fn(order.len(), 1, |position, _| values[order[position]]);
    let clustering = pam_by_silhouette(&points, MAX_CLUSTERS)?.clustering;
    let mut clusters = vec![Vec::new(); clustering.count()];
    for (row, label) in order.into_iter().zip(clustering.labels) {
        clusters[label].push(row);
    }
    while let Some(small) = clusters.iter().position(|rows| rows.len() < least_size) {
        let gap_after = |&first: &usize| {
            values[clusters[first + 1][0]] - values[clusters[first][clusters[first].len() - 1]]
        };
        let boundaries = small.saturating_sub(1)..(small + 1).min(clusters.len() - 1);
        let Some(first) = boundaries.min_by(|a, b| gap_after(a).total_cmp(&gap_after(b))) else { break };
        let second = clusters.remove(first + 1);
        clusters[first].extend(second);
    }
    Ok(clusters)
}

/// Joins clusters until no two regions cover one row. A union's region may reach a third.
fn merge_overlapping(clusters: &mut Vec<Vec<usize>>, covered: impl Fn(&[usize]) -> Vec<usize>) {
    loop {
        let covers: Vec<Vec<usize>> = clusters.iter().map(|rows| covered(rows)).collect();
        let mut pairs = (0..clusters.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let Some((first, second)) = pairs.find(|&(a, b)| jaccard(&covers[a], &covers[b]) > 0.0) else {
            return;
        };
        let joined = clusters.remove(second);
        clusters[first].extend(joined);
    }
}

impl<M> SubmodelSet<M> {
    /// The parts that answer for a point, with shares that add up to one.
    fn route(&self, point: &[f64]) -> Vec<(usize, f64)> {
        let distances: Vec<f64> =
            self.parts.iter().map(|part| part.region.distance(point, &self.whole)).collect();
        let holding: Vec<usize> = (0..distances.len()).filter(|&part| distances[part] == 0.0).collect();
        if !holding.is_empty() {
            return holding.iter().map(|&part| (part, 1.0 / holding.len() as f64)).collect();
        }
        // Between regions, the paper averages the two consecutive ones. Weighting them by
        // nearness agrees with that halfway, and does not jump at a region's edge.
        let closer = |a: &usize, b: &usize| distances[*a].total_cmp(&distances[*b]);
        let Some(nearest) = (0..distances.len()).min_by(closer) else { return Vec::new() };
        match (0..distances.len()).filter(|part| part.abs_diff(nearest) == 1).min_by(closer) {
            Some(other) => {
                let share = distances[nearest] / (distances[nearest] + distances[other]);
                vec![(nearest, 1.0 - share), (other, share)]
            }
            None => vec![(nearest, 1.0)],
        }
    }
}

impl<M: Predictor> Predictor for SubmodelSet<M> {
    fn predict(&self, inputs: &Matrix) -> Vec<f64> {
        let mut duties: Vec<(Vec<usize>, Vec<f64>)> = vec![Default::default(); self.parts.len()];
        for (row, point) in inputs.rows().enumerate() {
            for (part, share) in self.route(point) {
                duties[part].0.push(row);
                duties[part].1.push(share);
            }
        }
        // Only a damaged saved model has no parts.
        let mut sums = vec![if self.parts.is_empty() { f64::NAN } else { 0.0 }; inputs.height()];
        for (part, (rows, shares)) in self.parts.iter().zip(duties) {
            let values = part.model.predict(&inputs.select(&rows));
            for ((row, share), value) in rows.into_iter().zip(shares).zip(values) {
                sums[row] += share * value;
            }
        }
        sums
    }

    fn converged(&self) -> bool {
        self.parts.iter().all(|part| part.model.converged())
    }
}
