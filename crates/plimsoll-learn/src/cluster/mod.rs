//! Grouping points by Euclidean distance. Scale the columns first.

mod kmeans;
mod pam;
mod silhouette;

pub use kmeans::{KMeans, PHAM_THRESHOLD, PhamChoice, pham_scores};
pub use pam::{PamChoice, pam, pam_by_silhouette};
pub use silhouette::{mean_silhouette, silhouettes};

use crate::{LearnError, Matrix};

/// A division of points into clusters, none of them empty.
#[derive(Debug, Clone, PartialEq)]
pub struct Clustering {
    /// Each point's cluster. Clusters are numbered in order of first appearance.
    pub labels: Vec<usize>,
    /// A row per cluster: its mean for k-means, and its medoid for PAM.
    pub centres: Matrix,
    /// What the method minimised: the sum of squared distances to the centres for
    /// k-means, and of plain distances for PAM.
    pub distortion: f64,
}

impl Clustering {
    /// Numbers the clusters by first appearance, and drops centres that have no point.
    fn new(mut labels: Vec<usize>, centres: &Matrix, distortion: f64) -> Self {
        let mut order = Vec::new();
        for label in &mut labels {
            *label = order.iter().position(|seen| seen == label).unwrap_or_else(|| {
                order.push(*label);
                order.len() - 1
            });
        }
        Self { labels, centres: centres.select(&order), distortion }
    }

    /// The number of clusters. It is less than was asked for if the points have fewer distinct values.
    pub fn count(&self) -> usize {
        self.centres.height()
    }

    /// The cluster whose centre is closest to `point`.
    pub fn nearest(&self, point: &[f64]) -> usize {
        nearest(&self.centres, point).0
    }
}

fn check(points: &Matrix, clusters: usize) -> Result<(), LearnError> {
    if clusters == 0 {
        return Err(LearnError::Setting {
            name: "the number of clusters",
            value: "0".to_owned(),
            expected: "at least 1",
        });
    }
    if points.height() < clusters {
        return Err(LearnError::TooFewRows { needed: clusters, found: points.height() });
    }
    match points.values().iter().find(|value| !value.is_finite()) {
        Some(value) => Err(LearnError::NotFinite(*value)),
        None => Ok(()),
    }
}

fn squared_distance(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// The closest centre, the first if there is a tie, and the squared distance to it.
fn nearest(centres: &Matrix, point: &[f64]) -> (usize, f64) {
    let distances = centres.rows().map(|centre| squared_distance(centre, point)).enumerate();
    distances.fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
}
