//! k-means, with the number of clusters from Pham, Dimov and Nguyen (2005).

use rayon::prelude::*;

use super::{Clustering, check, nearest, squared_distance};
use crate::random::{self, Rng};
use crate::{LearnError, Matrix};

/// A count of clusters is worth having when its f(k) is at most this.
pub const PHAM_THRESHOLD: f64 = 0.85;
/// Lloyd's rounds nearly always settle long before this.
const MAX_ROUNDS: usize = 300;

/// Lloyd's algorithm from k-means++ starts (Arthur and Vassilvitskii, 2007).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KMeans {
    /// How many starts to try. The one with the least distortion is kept.
    pub restarts: usize,
    /// Seeds the starts.
    pub seed: u64,
}

/// The clusterings from one cluster upwards, and the count that f(k) recommends.
#[derive(Debug, Clone, PartialEq)]
pub struct PhamChoice {
    /// The clustering with `k` clusters is at `k - 1`.
    pub clusterings: Vec<Clustering>,
    /// f(k), at `k - 1`. Lower is better, and evenly spread points give about 1.
    pub scores: Vec<f64>,
    /// The count with the least f(k), or 1 if none is within [`PHAM_THRESHOLD`].
    pub count: usize,
}

impl PhamChoice {
    /// The recommended clustering.
    pub fn best(&self) -> &Clustering {
        &self.clusterings[self.count - 1]
    }
}

impl KMeans {
    /// Twenty restarts.
    pub fn new(seed: u64) -> Self {
        Self { restarts: 20, seed }
    }

    /// Divides the points into `clusters`.
    pub fn cluster(&self, points: &Matrix, clusters: usize) -> Result<Clustering, LearnError> {
        check(points, clusters)?;
        let attempt = |restart: usize| {
            let start = spread_centres(points, clusters, &mut random::stream(self.seed, restart as u64));
            (restart, settle(points, start))
        };
        (0..self.restarts.max(1))
            .into_par_iter()
            .map(attempt)
            .min_by(|a, b| a.1.distortion.total_cmp(&b.1.distortion).then(a.0.cmp(&b.0)))
            .map(|(_, clustering)| clustering)
            .ok_or(LearnError::Numerical("k-means made no attempt"))
    }

    /// Tries from one cluster to `most_clusters`, or to one fewer than the points.
    pub fn choose(&self, points: &Matrix, most_clusters: usize) -> Result<PhamChoice, LearnError> {
        // A cluster for every point has no distortion, which f(k) would always prefer.
        let most = most_clusters.min(points.height().saturating_sub(1)).max(1);
        let clusterings: Vec<Clustering> =
            (1..=most).map(|count| self.cluster(points, count)).collect::<Result<_, _>>()?;
        let distortions: Vec<f64> = clusterings.iter().map(|clustering| clustering.distortion).collect();
        let scores = pham_scores(&distortions, points.width());
        let count = (1..=most)
            .filter(|count| scores[count - 1] <= PHAM_THRESHOLD)
            .min_by(|a, b| scores[a - 1].total_cmp(&scores[b - 1]))
            .unwrap_or(1);
        Ok(PhamChoice { clusterings, scores, count })
    }
}

/// f(k) for each k from 1, given the distortions `S` in `d` dimensions:
///
/// ```text
/// f(k) = S(k) / (α(k) S(k-1)),  or 1 if k = 1 or S(k-1) = 0
/// α(2) = 1 - 3/(4d),  α(k) = α(k-1) + (1 - α(k-1))/6
/// ```
pub fn pham_scores(distortions: &[f64], dimensions: usize) -> Vec<f64> {
    let first_share = 1.0 - 3.0 / (4.0 * dimensions.max(1) as f64);
    let expected_shares = std::iter::successors(Some(first_share), |share| Some(share + (1.0 - share) / 6.0));
    // What is left after a perfect division is rounding in the means.
    let nothing = distortions.first().map_or(0.0, |total| total * f64::EPSILON);
    let later = (distortions.windows(2).zip(expected_shares))
        .map(|(pair, share)| if pair[0] > nothing { pair[1] / (share * pair[0]) } else { 1.0 });
    distortions.first().map(|_| 1.0).into_iter().chain(later).collect()
}

/// Draws a few candidates for each centre, with chances in proportion to their squared
/// distance from the earlier centres, and keeps the one that leaves the least distortion.
fn spread_centres(points: &Matrix, clusters: usize, rng: &mut Rng) -> Matrix {
    let gaps_with = |centre: usize, gaps: &[f64]| -> Vec<f64> {
        let rows = points.rows().zip(gaps);
        rows.map(|(point, gap)| gap.min(squared_distance(point, points.row(centre)))).collect()
    };
    let mut chosen = vec![rng.u64(..points.height() as u64) as usize];
    let mut gaps = gaps_with(chosen[0], &vec![f64::INFINITY; points.height()]);
    while chosen.len() < clusters {
        let best = (0..2 + clusters.ilog2())
            .filter_map(|_| draw(&gaps, rng))
            .map(|candidate| (candidate, gaps_with(candidate, &gaps)))
            .min_by(|a, b| a.1.iter().sum::<f64>().total_cmp(&b.1.iter().sum()));
        let Some((centre, remaining)) = best else { break };
        chosen.push(centre);
        gaps = remaining;
    }
    points.select(&chosen)
}

/// A position, with a chance in proportion to its weight. None if all weights are zero.
fn draw(weights: &[f64], rng: &mut Rng) -> Option<usize> {
    let mut left = rng.f64() * weights.iter().sum::<f64>();
    weights.iter().position(|weight| {
        left -= weight;
        left < 0.0
    })
}

fn settle(points: &Matrix, mut centres: Matrix) -> Clustering {
    let assign = |centres: &Matrix| -> (Vec<usize>, Vec<f64>) {
        points.rows().map(|point| nearest(centres, point)).unzip()
    };
    let (mut labels, mut gaps) = assign(&centres);
    for _ in 0..MAX_ROUNDS {
        centres = means(points, &labels, &mut gaps, centres.height());
        let earlier = labels;
        (labels, gaps) = assign(&centres);
        if labels == earlier {
            break;
        }
    }
    Clustering::new(labels, &centres, gaps.iter().sum())
}

/// Each cluster's mean. An emptied cluster restarts at the point that is worst served.
fn means(points: &Matrix, labels: &[usize], gaps: &mut [f64], clusters: usize) -> Matrix {
    let mut centres = Matrix::from_fn(clusters, points.width(), |_, _| 0.0);
    let mut sizes = vec![0.0; clusters];
    for (point, &label) in points.rows().zip(labels) {
        sizes[label] += 1.0;
        for (sum, value) in centres.row_mut(label).iter_mut().zip(point) {
            *sum += value;
        }
    }
    for (cluster, size) in sizes.into_iter().enumerate() {
        if size > 0.0 {
            centres.row_mut(cluster).iter_mut().for_each(|sum| *sum /= size);
        } else if let Some(worst) = (0..gaps.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b])) {
            centres.row_mut(cluster).copy_from_slice(points.row(worst));
            gaps[worst] = 0.0;
        }
    }
    centres
}
