//! How many clusters there are.

use plimsoll_learn::cluster::{Clustering, KMeans};
use plimsoll_learn::{LearnError, Matrix, stats};

use super::report::{Candidate, Structure};
use super::{ClusterSettings, Method, evidence};

/// The most clusters tried. The thesis found six, and a reader cannot keep many more in mind.
const MAX_TRIED: usize = 10;
/// The count is chosen on at most this many users, so that time grows with the users and no faster.
const MAX_SAMPLED: usize = 1000;
/// The default tries a cluster for at most every so many users.
const USERS_PER_CLUSTER: usize = 5;
/// Users overlap, so k-means has many near-best answers, of differing stability. With this many restarts, most
/// seeds find the same one. Past so many users in all restarts together, the usual number must do.
const MAX_RESTARTS: usize = 200;
const MAX_RESTARTED: usize = 50_000;
/// A stability can lie on its bound, where other resamples tip it over however many there are. So the count is
/// always chosen with the same ones, and depends on the users alone.
const COUNT_SEED: u64 = 1;
const STAY_APART: &str = "the largest number of distinct clusters that holds up when users are resampled";
/// A finer division is worth having while its silhouette keeps this share of the best.
const SILHOUETTE_KEPT: f64 = 0.8;

/// The clusters and how they were chosen.
pub(super) struct Choice {
    pub clustering: Clustering,
    pub candidates: Vec<Candidate>,
    reason: &'static str,
}

impl Choice {
    /// Why there are this many. Slices of one cloud can be stable too, but they are not apart.
    pub(super) fn reason(&self, structure: Structure) -> &'static str {
        match (self.reason, structure) {
            (STAY_APART, Structure::None) => "slices that come back when users are resampled",
            (reason, _) => reason,
        }
    }
}

pub(super) fn choose(points: &Matrix, settings: &ClusterSettings) -> Result<Choice, LearnError> {
    let mut kmeans = KMeans::new(COUNT_SEED);
    if settings.method == Method::Auto {
        kmeans.restarts = (MAX_RESTARTED / points.height()).clamp(kmeans.restarts, MAX_RESTARTS);
    }
    let sampled = points.select(&evidence::sample(points.height(), MAX_SAMPLED, COUNT_SEED));
    let most = match settings.method {
        Method::Thesis => MAX_TRIED,
        Method::Auto => (points.height() / USERS_PER_CLUSTER).clamp(2, MAX_TRIED),
    };
    let tried = kmeans.choose(&sampled, most)?;
    let candidate = |((clustering, &f), k): ((&Clustering, &f64), usize)| {
        let stability = evidence::stability(&sampled, clustering, COUNT_SEED)?;
        let silhouette = evidence::silhouette(&sampled, clustering, COUNT_SEED);
        Ok(Candidate {
            k,
            f,
            silhouette,
            stability: stats::mean(&stability),
            least_stability: stats::range(&stability).0,
        })
    };
    let candidates: Vec<Candidate> = tried
        .clusterings
        .iter()
        .zip(&tried.scores)
        .zip(1..)
        .map(candidate)
        .collect::<Result<_, LearnError>>()?;
    let (count, reason) = match (settings.clusters, settings.method) {
        (Some(count), _) => (count, "asked for"),
        (None, Method::Thesis) if tried.count == 1 => (1, "no k has f(k) <= 0.85"),
        (None, Method::Thesis) => (tried.count, "the least f(k), which is at most 0.85"),
        (None, Method::Auto) => finest_stable(&candidates),
    };
    Ok(Choice {
        clustering: KMeans { seed: settings.seed, ..kmeans }.cluster(points, count)?,
        candidates,
        reason,
    })
}

/// f(k) and the silhouette both favour two clusters on skewed data, which tells an operator little.
fn finest_stable(candidates: &[Candidate]) -> (usize, &'static str) {
    let divided = || candidates.iter().filter(|candidate| candidate.k > 1);
    let is_stable =
        |candidate: &&Candidate| evidence::is_stable(candidate.stability, candidate.least_stability);
    let best = divided().filter(is_stable).map(|candidate| candidate.silhouette).fold(0.0, f64::max);
    let finest =
        divided().filter(is_stable).rfind(|candidate| candidate.silhouette >= SILHOUETTE_KEPT * best);
    match (finest, divided().max_by(|a, b| a.stability.total_cmp(&b.stability))) {
        (Some(finest), _) => (finest.k, STAY_APART),
        (None, Some(steadiest)) => {
            (steadiest.k, "the least unstable, as no number is stable when users are resampled")
        }
        (None, None) => (1, "too few users to divide"),
    }
}
