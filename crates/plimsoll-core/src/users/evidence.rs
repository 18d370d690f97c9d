//! Whether clusters are real. k-means divides any points, so its answer needs checking.

use plimsoll_learn::cluster::{Clustering, KMeans, mean_silhouette};
use plimsoll_learn::{LearnError, Matrix, random, stats};
use rayon::prelude::*;

/// Hennig's bounds on the Jaccard overlap: stable from the first, not to be trusted below the second.
const STABLE: f64 = 0.75;
pub(super) const UNSTABLE: f64 = 0.6;
/// Resamples are drawn this many at a time, until the overlaps are some standard errors from those bounds.
const BATCH: usize = 20;
const ERRORS_CLEAR: f64 = 3.0;
/// Many users give steadier overlaps and dearer resamples, so the users drawn are bounded too.
const MAX_RESAMPLES: usize = 400;
const MAX_DRAWN: usize = 80_000;
/// With fewer, k-means' own misses count against the clusters.
const RESAMPLE_RESTARTS: usize = 10;
/// With 19, a cloud with no groups beats them all one time in twenty.
const CLOUDS: u64 = 19;
/// Enough for a clustering that is one of many.
const QUICK_RESTARTS: usize = 5;
/// Silhouettes take time with the square of the users, so they are taken of at most this many.
const MAX_COMPARED: usize = 600;

/// Up to `most` row numbers, chosen at random.
pub(super) fn sample(rows: usize, most: usize, seed: u64) -> Vec<usize> {
    let mut all: Vec<usize> = (0..rows).collect();
    random::stream(seed, 0).shuffle(&mut all);
    all.truncate(most);
    all.sort_unstable();
    all
}

/// The mean silhouette of a clustering.
pub(super) fn silhouette(points: &Matrix, clustering: &Clustering, seed: u64) -> f64 {
    let rows = sample(points.height(), MAX_COMPARED, seed);
    let labels: Vec<usize> = rows.iter().map(|&row| clustering.labels[row]).collect();
    mean_silhouette(&points.select(&rows), &labels)
}

/// Whether clusters with this mean and this least overlap come back in resamples.
pub(super) fn is_stable(mean: f64, least: f64) -> bool {
    mean >= STABLE && least >= UNSTABLE
}

/// For each cluster, its mean Jaccard overlap with the most similar cluster of a bootstrap resample (Hennig, 2007).
pub(super) fn stability(points: &Matrix, clustering: &Clustering, seed: u64) -> Result<Vec<f64>, LearnError> {
    let most = (MAX_DRAWN / points.height()).min(MAX_RESAMPLES);
    let mut overlaps: Vec<Vec<Option<f64>>> = Vec::new();
    loop {
        let batch = (overlaps.len()..overlaps.len() + BATCH).into_par_iter();
        let batch = batch.map(|resample| overlaps_in_resample(points, clustering, seed, resample as u64 + 1));
        overlaps.extend(batch.collect::<Result<Vec<_>, _>>()?);
        let of_cluster = |cluster: usize| estimate(overlaps.iter().filter_map(|resample| resample[cluster]));
        let clusters: Vec<(f64, f64)> = (0..clustering.count()).map(of_cluster).collect();
        let overall =
            estimate(overlaps.iter().map(|resample| estimate(resample.iter().flatten().copied()).0));
        let verdict = |errors: f64| {
            let moved = |&(mean, error): &(f64, f64)| mean + errors * error;
            is_stable(moved(&overall), clusters.iter().map(moved).fold(f64::MAX, f64::min))
        };
        if overlaps.len() >= most || verdict(-ERRORS_CLEAR) == verdict(ERRORS_CLEAR) {
            return Ok(clusters.into_iter().map(|(mean, _)| mean).collect());
        }
    }
}

/// A mean and its standard error.
fn estimate(values: impl Iterator<Item = f64>) -> (f64, f64) {
    match values.collect::<Vec<_>>().as_slice() {
        [] => (0.0, 0.0),
        values => (stats::mean(values), stats::deviation(values) / (values.len() as f64).sqrt()),
    }
}

fn overlaps_in_resample(
    points: &Matrix,
    clustering: &Clustering,
    seed: u64,
    resample: u64,
) -> Result<Vec<Option<f64>>, LearnError> {
    let mut rng = random::stream(seed, resample);
    let rows: Vec<usize> = (0..points.height()).map(|_| rng.u64(..points.height() as u64) as usize).collect();
    let again = KMeans { restarts: RESAMPLE_RESTARTS, seed: rng.u64(..) }
        .cluster(&points.select(&rows), clustering.count())?;
    let mut drawn: Vec<(usize, usize)> = rows.into_iter().zip(again.labels.iter().copied()).collect();
    drawn.sort_unstable();
    drawn.dedup();
    let mut shared = vec![vec![0.0; again.count()]; clustering.count()];
    for (row, label) in drawn {
        shared[clustering.labels[row]][label] += 1.0;
    }
    Ok(shared.iter().map(|ours| best_overlap(ours, &shared)).collect())
}

/// One cluster's best overlap, from its row of the table of shared users; `None` if none of it was drawn.
fn best_overlap(ours: &[f64], shared: &[Vec<f64>]) -> Option<f64> {
    let size: f64 = ours.iter().sum();
    let overlap = |(other, both): (usize, &f64)| {
        both / (size + shared.iter().map(|row| row[other]).sum::<f64>() - both)
    };
    (size > 0.0).then(|| ours.iter().enumerate().map(overlap).fold(0.0, f64::max))
}

/// The best silhouette that k-means finds in single Gaussian clouds with these points' covariance.
pub(super) fn silhouette_by_chance(points: &Matrix, clusters: usize, seed: u64) -> Result<f64, LearnError> {
    let points = points.select(&sample(points.height(), MAX_COMPARED, seed));
    let factor = covariance_factor(&points);
    let found = (0..CLOUDS).into_par_iter().map(|cloud| {
        let mut rng = random::stream(seed, (MAX_RESAMPLES + 1) as u64 + cloud);
        let cloud = Matrix::from_rows((0..points.height()).map(|_| {
            let draws: Vec<f64> = (0..points.width()).map(|_| random::normal(&mut rng)).collect();
            factor.iter().map(|row| row.iter().zip(&draws).map(|(a, b)| a * b).sum()).collect::<Vec<f64>>()
        }));
        let clustering =
            KMeans { restarts: QUICK_RESTARTS, seed }.cluster(&cloud, clusters.min(cloud.height()))?;
        Ok(mean_silhouette(&cloud, &clustering.labels))
    });
    Ok(found.collect::<Result<Vec<f64>, LearnError>>()?.into_iter().fold(0.0, f64::max))
}

/// The rows of a triangular `L` with `L Lᵀ` the covariance, which may be singular: they are the
/// coordinates of each centred column in the basis that Gram-Schmidt makes of the columns.
fn covariance_factor(points: &Matrix) -> Vec<Vec<f64>> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / a.len() as f64;
    let mut basis: Vec<Vec<f64>> = Vec::new();
    let coordinates = |feature| {
        let mut rest = points.column(feature);
        let centre = stats::mean(&rest);
        rest.iter_mut().for_each(|value| *value -= centre);
        let mut coordinates: Vec<f64> = basis.iter().map(|axis| dot(axis, &rest)).collect();
        for (axis, along) in basis.iter().zip(&coordinates) {
            rest.iter_mut().zip(axis).for_each(|(value, axis)| *value -= along * axis);
        }
        let length = dot(&rest, &rest).sqrt();
        if length > 1e-9 {
            basis.push(rest.iter().map(|value| value / length).collect());
            coordinates.push(length);
        }
        coordinates
    };
    (0..points.width()).map(coordinates).collect()
}
