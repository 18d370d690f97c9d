//! Which kinds of user drive a log's demand: chapter 4 of Kar's thesis, and what it left for later.

mod choice;
mod description;
mod evidence;
mod features;
mod report;
mod scaling;
#[cfg(test)]
mod tests;

use jiff::tz::TimeZone;
use plimsoll_learn::{LearnError, Matrix, stats};
use serde::Serialize;

pub use features::Feature;
use features::Profile;
pub use report::{Candidate, Cluster, Spread, Structure, User, UsersReport};

use crate::Warning;
use crate::demand::{JobResource, Population, UserStats};

/// The most clusters that can be asked for.
pub const MAX_CLUSTERS: usize = 50;
/// Kaufman and Rousseeuw's bound on the silhouette for a reasonable structure.
const CLEAR_SILHOUETTE: f64 = 0.5;
const LARGEST_USERS_SHOWN: usize = 3;

/// How users are compared and how the number of clusters is chosen.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    strum::VariantArray,
    strum::IntoStaticStr,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Every feature, with heavy tails tamed, and the most clusters that are stable.
    #[default]
    Auto,
    /// Submission rate, CPU and memory as they are, and Pham's f(k).
    Thesis,
}

/// How to cluster users.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClusterSettings {
    /// The method.
    pub method: Method,
    /// The number of clusters, if it is not to be chosen.
    pub clusters: Option<usize>,
    /// Seeds the restarts and the resamples of the chosen clusters. Their number does not depend on it.
    pub seed: u64,
}

/// Why users could not be clustered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UsersError {
    /// There are fewer users than clusters, or none.
    #[error("{users} user{s} cannot be divided into {clusters} clusters: ‹clusters› can be 1 to {most}", s = if *.users == 1 { "" } else { "s" }, most = (*.users).min(MAX_CLUSTERS))]
    ClusterCount {
        /// The users in the log.
        users: usize,
        /// The clusters asked for.
        clusters: usize,
    },
    /// Nobody submitted or held anything.
    #[error("no user submitted or held anything in this time: check ‹from› and ‹now›")]
    NoUsers,
    /// The numerics failed.
    #[error(transparent)]
    Learn(#[from] LearnError),
}

/// Clusters a log's users, describes each cluster, and says how far they can be trusted.
pub fn cluster_users(
    population: &Population,
    settings: &ClusterSettings,
    zone: &TimeZone,
) -> Result<UsersReport, UsersError> {
    let users = population.users.len();
    match settings.clusters {
        _ if users == 0 => return Err(UsersError::NoUsers),
        Some(clusters) if !(1..=users.min(MAX_CLUSTERS)).contains(&clusters) => {
            return Err(UsersError::ClusterCount { users, clusters });
        }
        _ => {}
    }
    let profiles: Vec<Profile> =
        population.users.iter().map(|user| features::profile(user, population.span, zone)).collect();
    let (features, mut points) = scaling::points(&profiles, settings.method);
    if features.is_empty() {
        points = Matrix::from_fn(users, 1, |_, _| 0.0);
    }
    let choice = choice::choose(&points, settings)?;
    let clustering = &choice.clustering;
    let stability = evidence::stability(&points, clustering, settings.seed)?;
    let silhouette = evidence::silhouette(&points, clustering, settings.seed);
    let silhouette_by_chance = evidence::silhouette_by_chance(&points, clustering.count(), settings.seed)?;
    let structure = match silhouette {
        _ if silhouette <= silhouette_by_chance => Structure::None,
        ..CLEAR_SILHOUETTE => Structure::Weak,
        _ => Structure::Clear,
    };

    let mut everyone: Vec<Member<'_>> =
        population.users.iter().zip(&profiles).zip(&clustering.labels).map(Member::from).collect();
    everyone.sort_by(|a, b| b.cpu_hours().total_cmp(&a.cpu_hours()));
    let names = names_by_demand(&everyone, clustering.count());
    let mut labels: Vec<usize> = (0..clustering.count()).collect();
    labels.sort_by_key(|&label| (names[label].len(), &names[label]));
    let clusters: Vec<Cluster> = labels
        .into_iter()
        .map(|label| cluster(population, &everyone, label, &names[label], stability[label]))
        .collect();
    let scale = population.scale;
    Ok(UsersReport {
        format: population.format,
        method: settings.method,
        features,
        units: population.resources.iter().map(|&resource| (resource, scale.unit_name(resource))).collect(),
        timezone: zone.iana_name().unwrap_or("UTC").to_owned(),
        reason: choice.reason(structure),
        candidates: choice.candidates,
        structure,
        silhouette,
        silhouette_by_chance,
        warnings: warnings(structure, &clusters, settings),
        users: everyone
            .iter()
            .map(|member| member.report(&population.resources, &names[member.label]))
            .collect(),
        clusters,
    })
}

/// A user with features and a cluster.
struct Member<'a> {
    usage: &'a UserStats,
    profile: &'a Profile,
    label: usize,
}

impl<'a> From<((&'a UserStats, &'a Profile), &usize)> for Member<'a> {
    fn from(((usage, profile), &label): ((&'a UserStats, &'a Profile), &usize)) -> Self {
        Self { usage, profile, label }
    }
}

impl Member<'_> {
    fn cpu_hours(&self) -> f64 {
        self.usage.allocated_hours[JobResource::Cpu as usize]
    }

    fn report(&self, resources: &[JobResource], cluster: &str) -> User {
        User {
            user: self.usage.name.clone(),
            cluster: cluster.to_owned(),
            allocated_hours: resources
                .iter()
                .map(|&resource| (resource, self.usage.allocated_hours[resource as usize]))
                .collect(),
            features: Feature::ALL
                .into_iter()
                .filter_map(|feature| Some((feature, self.profile[feature as usize]?)))
                .collect(),
        }
    }
}

/// Each label's name: `U1` for the cluster that holds the most CPU, and so on.
fn names_by_demand(everyone: &[Member<'_>], count: usize) -> Vec<String> {
    let mut hours = vec![0.0; count];
    everyone.iter().for_each(|member| hours[member.label] += member.cpu_hours());
    let ahead =
        |label: usize| (0..count).filter(|&other| (hours[other], label) > (hours[label], other)).count();
    (0..count).map(|label| format!("U{}", ahead(label) + 1)).collect()
}

fn spreads<'a>(
    members: impl Iterator<Item = &'a Member<'a>> + Clone,
) -> [Option<Spread>; Feature::ALL.len()] {
    Feature::ALL.map(|feature| {
        let values: Vec<f64> =
            members.clone().filter_map(|member| member.profile[feature as usize]).collect();
        (!values.is_empty()).then(|| {
            let (mean, deviation) = (stats::mean(&values), stats::deviation(&values));
            Spread {
                mean,
                deviation,
                cv: (mean > 0.0).then(|| deviation / mean),
                median: stats::median(&values),
            }
        })
    })
}

fn cluster(
    population: &Population,
    everyone: &[Member<'_>],
    label: usize,
    name: &str,
    stability: f64,
) -> Cluster {
    let members = everyone.iter().filter(|member| member.label == label);
    let (own, all) = (spreads(members.clone()), spreads(everyone.iter()));
    let medians = |spreads: [Option<Spread>; Feature::ALL.len()]| spreads.map(|spread| Some(spread?.median));
    let share = |&resource: &JobResource| {
        let hours = |member: &Member<'_>| member.usage.allocated_hours[resource as usize];
        let total: f64 = everyone.iter().map(hours).sum();
        (total > 0.0).then(|| (resource, members.clone().map(hours).sum::<f64>() / total))
    };
    let noun = if population.format.is_trace() { "tasks" } else { "jobs" };
    let users = members.clone().count();
    Cluster {
        name: name.to_owned(),
        description: description::describe(&medians(own), &medians(all), noun),
        users,
        user_share: users as f64 / everyone.len() as f64,
        demand_share: population.resources.iter().filter_map(share).collect(),
        stability,
        largest_users: members
            .clone()
            .take(LARGEST_USERS_SHOWN)
            .map(|member| member.usage.name.clone())
            .collect(),
        features: Feature::ALL
            .into_iter()
            .zip(own)
            .filter_map(|(feature, spread)| Some((feature, spread?)))
            .collect(),
    }
}

/// A variant's name is its warning's code.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Caveat<'a> {
    #[error("these users show no real structure: {}", if *clusters == 1 { "they are one group" } else {
        "a cloud with no groups divides as well. Read the clusters as slices of one range of users, not as kinds"
    })]
    NoClusterStructure { clusters: usize },
    #[error("{} would often not be found again among other users of the same kind: try fewer ‹clusters›", .0.join(", "))]
    UnstableClusters(Vec<&'a str>),
    #[error("only {0} of the users differ from each other, so there are no more clusters than that")]
    FewerClusters(usize),
}

fn warnings(structure: Structure, clusters: &[Cluster], settings: &ClusterSettings) -> Vec<Warning> {
    let unstable = clusters.iter().filter(|cluster| cluster.stability < evidence::UNSTABLE);
    let (unstable, count) =
        (unstable.map(|cluster| cluster.name.as_str()).collect::<Vec<_>>(), clusters.len());
    let caveats = [
        (structure == Structure::None).then_some(Caveat::NoClusterStructure { clusters: count }),
        (!unstable.is_empty()).then_some(Caveat::UnstableClusters(unstable)),
        settings.clusters.is_some_and(|asked| asked > count).then_some(Caveat::FewerClusters(count)),
    ];
    caveats.iter().flatten().map(|caveat| Warning::new(caveat.into(), caveat)).collect()
}
