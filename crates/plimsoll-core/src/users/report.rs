//! The answer about a log's users.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Method;
use super::features::Feature;
use crate::Warning;
use crate::demand::{JobResource, LogFormat};

/// A log's users, in clusters.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UsersReport {
    /// The kind of log.
    pub format: LogFormat,
    /// How the users were clustered.
    pub method: Method,
    /// The features that the clusters rest on.
    pub features: Vec<Feature>,
    /// The unit of each resource.
    pub units: BTreeMap<JobResource, &'static str>,
    /// The zone of times of day.
    pub timezone: String,
    /// Why there are this many clusters.
    pub reason: &'static str,
    /// How well each number of clusters fits, with the f(k) curve.
    pub candidates: Vec<Candidate>,
    /// Whether the users really fall into groups.
    pub structure: Structure,
    /// The clusters' mean silhouette, from -1 to 1.
    pub silhouette: f64,
    /// The best silhouette found in 19 clouds with the users' spread and no groups.
    pub silhouette_by_chance: f64,
    /// The clusters, from the one that holds the most CPU.
    pub clusters: Vec<Cluster>,
    /// Every user, from the one that holds the most CPU.
    pub users: Vec<User>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// How well one number of clusters fits.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The number of clusters.
    pub k: usize,
    /// Pham's f(k). At most 0.85 suggests this many clusters.
    pub f: f64,
    /// The mean silhouette.
    pub silhouette: f64,
    /// The clusters' mean overlap with those of resamples.
    pub stability: f64,
    /// The overlap of the least stable cluster.
    pub least_stability: f64,
}

/// How far users fall into groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Structure {
    /// A cloud with no groups divides as well.
    None,
    /// The groups are real, but they overlap.
    Weak,
    /// The groups lie apart.
    Clear,
}

/// Users who behave alike.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cluster {
    /// `U1`, `U2` and so on.
    pub name: String,
    /// What its users do, in words.
    pub description: String,
    /// How many users it has.
    pub users: usize,
    /// Its share of the users.
    pub user_share: f64,
    /// Its share of all that was held.
    pub demand_share: BTreeMap<JobResource, f64>,
    /// Its mean overlap with the most similar cluster of a resample, from 0 to 1.
    pub stability: f64,
    /// Its users who hold the most CPU.
    pub largest_users: Vec<String>,
    /// Each feature over its users.
    pub features: BTreeMap<Feature, Spread>,
}

/// One feature over a cluster's users.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The mean.
    pub mean: f64,
    /// The sample standard deviation.
    pub deviation: f64,
    /// The coefficient of variation: deviation over mean, where the mean is positive.
    pub cv: Option<f64>,
    /// The median.
    pub median: f64,
}

/// One user.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct User {
    /// The user's name in the log.
    pub user: String,
    /// The name of the user's cluster.
    pub cluster: String,
    /// All that the user held, in unit-hours.
    pub allocated_hours: BTreeMap<JobResource, f64>,
    /// The features that the log shows for this user.
    pub features: BTreeMap<Feature, f64>,
}

impl UsersReport {
    /// Each user's cluster.
    pub fn memberships(&self) -> BTreeMap<String, String> {
        self.users.iter().map(|user| (user.user.clone(), user.cluster.clone())).collect()
    }
}
