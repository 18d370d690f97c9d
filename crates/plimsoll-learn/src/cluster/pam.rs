//! Partitioning around medoids (Kaufman and Rousseeuw, *Finding Groups in Data*, chapter 2).

use super::silhouette::{cluster_sizes, width};
use super::{Clustering, check, nearest, squared_distance};
use crate::{LearnError, Matrix};

/// PAM holds every distance, so its medoids are chosen among at most this many
/// points, evenly spaced through the rows. The rest then join the nearest.
const MAX_POINTS: usize = 500;
/// A swap must save this share of the distortion, or it is only rounding.
const MIN_SAVING: f64 = 1e-12;

/// The clustering with the best mean silhouette.
#[derive(Debug, Clone, PartialEq)]
pub struct PamChoice {
    /// The winner.
    pub clustering: Clustering,
    /// The mean silhouette of each count that was tried, from two clusters upwards.
    pub silhouettes: Vec<f64>,
}

/// Divides the points into `clusters`, each around one of the points.
pub fn pam(points: &Matrix, clusters: usize) -> Result<Clustering, LearnError> {
    check(points, clusters)?;
    let sample = Sample::new(points);
    Ok(sample.clustering(points, &sample.improve(sample.build(clusters))))
}

/// Tries from two clusters to `most_clusters` and keeps the best mean silhouette, as
/// R's `fpc::pamk` does. Too few distinct points for two clusters give one.
pub fn pam_by_silhouette(points: &Matrix, most_clusters: usize) -> Result<PamChoice, LearnError> {
    check(points, 1)?;
    let sample = Sample::new(points);
    // Each start is the one before with one more medoid, so one build serves all.
    let start = sample.build(most_clusters.min(sample.len() - 1).max(1));
    let mut best = (f64::NEG_INFINITY, start[..1].to_vec());
    let mut silhouettes = Vec::new();
    for count in 2..=start.len() {
        let medoids = sample.improve(start[..count].to_vec());
        let silhouette = sample.mean_silhouette(&medoids);
        silhouettes.push(silhouette);
        if silhouette > best.0 {
            best = (silhouette, medoids);
        }
    }
    Ok(PamChoice { clustering: sample.clustering(points, &best.1), silhouettes })
}

/// How one point is served by the medoids.
struct Service {
    /// The position, among the medoids, of the closest.
    medoid: usize,
    closest: f64,
    second: f64,
}

/// As `f64::min` without its care for NaN, which makes it one instruction.
fn lesser(first: f64, second: f64) -> f64 {
    if first < second { first } else { second }
}

struct Sample {
    points: Matrix,
    distances: Matrix,
}

impl Sample {
    fn new(points: &Matrix) -> Self {
        let count = points.height().min(MAX_POINTS);
        let rows: Vec<usize> = (0..count).map(|position| position * points.height() / count).collect();
        let points = points.select(&rows);
        let distances =
            Matrix::from_fn(count, count, |a, b| squared_distance(points.row(a), points.row(b)).sqrt());
        Self { points, distances }
    }

    fn len(&self) -> usize {
        self.points.height()
    }

    /// Adds, one at a time, the medoid that lowers the distortion most.
    fn build(&self, clusters: usize) -> Vec<usize> {
        let mut medoids = Vec::new();
        let mut gaps = vec![f64::INFINITY; self.len()];
        while medoids.len() < clusters {
            let distortion_with = |point: usize| -> f64 {
                self.distances
                    .row(point)
                    .iter()
                    .zip(&gaps)
                    .map(|(distance, gap)| lesser(*distance, *gap))
                    .sum()
            };
            // Two points often tie but for rounding. The later one wins, as it does in R.
            let best = (0..self.len())
                .filter(|&point| gaps[point] > 0.0)
                .map(|point| (point, distortion_with(point)))
                .reduce(|best, next| if next.1 <= best.1 * (1.0 + MIN_SAVING) { next } else { best });
            let Some((point, _)) = best else { break };
            medoids.push(point);
            for (gap, distance) in gaps.iter_mut().zip(self.distances.row(point)) {
                *gap = gap.min(*distance);
            }
        }
        medoids
    }

    /// Makes the best swap of a medoid for another point until none helps.
    fn improve(&self, mut medoids: Vec<usize>) -> Vec<usize> {
        while let Some((position, point)) = self.best_swap(&medoids) {
            medoids[position] = point;
        }
        medoids
    }

    /// One pass over the points prices a newcomer against every medoid that it could
    /// replace (Schubert and Rousseeuw, 2019), with the same outcome as a pass for each.
    fn best_swap(&self, medoids: &[usize]) -> Option<(usize, usize)> {
        let services = self.services(medoids);
        let margin = MIN_SAVING * services.iter().map(|service| service.closest).sum::<f64>();
        // Distances are symmetric, so the inner loop can run over newcomers, which vectorises.
        let mut savings = vec![0.0; self.len()];
        let mut removal_costs = vec![savings.clone(); medoids.len()];
        for (service, distances) in services.iter().zip(self.distances.rows()) {
            let totals = savings.iter_mut().zip(&mut removal_costs[service.medoid]);
            for ((saving, removal_cost), &distance) in totals.zip(distances) {
                let kept = lesser(distance, service.closest);
                *saving += service.closest - kept;
                *removal_cost += lesser(distance, service.second) - kept;
            }
        }
        let (mut best, mut best_change) = (None, 0.0);
        for newcomer in (0..self.len()).filter(|&point| services[point].closest > 0.0) {
            for (position, costs) in removal_costs.iter().enumerate() {
                let change = costs[newcomer] - savings[newcomer];
                if change < best_change - margin {
                    (best, best_change) = (Some((position, newcomer)), change);
                }
            }
        }
        best
    }

    fn services(&self, medoids: &[usize]) -> Vec<Service> {
        let serve = |distances: &[f64]| {
            let mut service = Service { medoid: 0, closest: f64::INFINITY, second: f64::INFINITY };
            for (medoid, distance) in medoids.iter().map(|&point| distances[point]).enumerate() {
                if distance < service.closest {
                    service = Service { medoid, closest: distance, second: service.closest };
                } else {
                    service.second = service.second.min(distance);
                }
            }
            service
        };
        self.distances.rows().map(serve).collect()
    }

    fn mean_silhouette(&self, medoids: &[usize]) -> f64 {
        let labels: Vec<usize> = self.services(medoids).iter().map(|service| service.medoid).collect();
        let sizes = cluster_sizes(&labels);
        let widths = (self.distances.rows().zip(&labels))
            .map(|(distances, &own)| width(own, distances.iter().copied(), &labels, &sizes));
        widths.sum::<f64>() / self.len() as f64
    }

    fn clustering(&self, points: &Matrix, medoids: &[usize]) -> Clustering {
        let centres = self.points.select(medoids);
        let (labels, squares): (Vec<usize>, Vec<f64>) =
            points.rows().map(|point| nearest(&centres, point)).unzip();
        Clustering::new(labels, &centres, squares.into_iter().map(f64::sqrt).sum())
    }
}
