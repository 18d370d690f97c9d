use plimsoll_learn::random;

use super::*;
use crate::demand::{Dialect, LogFormat, Scale};

/// Synthetic users, scattered around each kind's (count, submissions, cores).
fn population(kinds: &[(usize, f64, f64)], scatter: f64) -> Population {
    let mut rng = random::stream(3, 0);
    let mut users = Vec::new();
    for (kind, &(count, submissions, cores)) in kinds.iter().enumerate() {
        for number in 0..count {
            let mut near = |centre: f64| centre * (scatter * random::normal(&mut rng)).exp();
            let (submissions, cores) = (near(submissions), near(cores));
            users.push(UserStats {
                name: format!("{kind}-{number}"),
                submissions: submissions as u64,
                mean_request: [Some(cores), None, None],
                allocated_hours: [submissions * cores, 0.0, 0.0],
                ..UserStats::default()
            });
        }
    }
    Population {
        format: LogFormat::of(Dialect::Table),
        scale: Scale::Absolute,
        span: (0, 86_400),
        resources: vec![JobResource::Cpu],
        users,
    }
}

fn clustered(population: &Population, method: Method) -> UsersReport {
    cluster_users(population, &ClusterSettings { method, ..ClusterSettings::default() }, &TimeZone::UTC)
        .unwrap()
}

fn sizes(report: &UsersReport) -> Vec<usize> {
    report.clusters.iter().map(|cluster| cluster.users).collect()
}

#[test]
fn planted_kinds_are_found_and_named_by_demand() {
    let report =
        clustered(&population(&[(30, 100.0, 1.0), (20, 100.0, 256.0), (25, 1e5, 8.0)], 0.3), Method::Auto);
    assert_eq!((sizes(&report), report.structure), (vec![25, 20, 30], Structure::Clear));
    assert_eq!(report.clusters[0].description, "many mid-sized jobs");
    assert!(report.clusters.iter().all(|cluster| cluster.stability > 0.95));
    assert!(report.users.iter().all(|user| user.user.starts_with('2') == (user.cluster == "U1")));
    assert_eq!(report.warnings, []);
}

#[test]
fn one_cloud_is_said_to_have_no_structure() {
    let report = clustered(&population(&[(120, 1e4, 8.0)], 1.0), Method::Auto);
    assert_eq!(report.structure, Structure::None);
    assert_eq!(report.warnings[0].code, "no_cluster_structure");
}

#[test]
fn three_giants_decide_the_thesis_clusters_but_not_the_default_ones() {
    let users = population(&[(40, 100.0, 1.0), (40, 100.0, 64.0), (3, 1e7, 1e4)], 0.2);
    let thesis = clustered(&users, Method::Thesis);
    assert_eq!(sizes(&thesis), [3, 80]);
    assert!(thesis.candidates[1].f <= 0.85);
    assert_eq!(sizes(&clustered(&users, Method::Auto)), [3, 40, 40]);
}

#[test]
fn the_table_has_mean_deviation_and_cv() {
    let mut users = population(&[(3, 10.0, 1.0)], 0.0);
    for (user, cores) in users.users.iter_mut().zip([2.0, 4.0, 6.0]) {
        user.mean_request[0] = Some(cores);
    }
    let settings = ClusterSettings { clusters: Some(1), ..ClusterSettings::default() };
    let report = cluster_users(&users, &settings, &TimeZone::UTC).unwrap();
    assert_eq!(
        report.clusters[0].features[&Feature::Cpu],
        Spread { mean: 4.0, deviation: 2.0, cv: Some(0.5), median: 4.0 }
    );
}

#[test]
fn one_user_or_identical_users_are_one_cluster() {
    for count in [1, 2, 12] {
        assert_eq!(sizes(&clustered(&population(&[(count, 10.0, 1.0)], 0.0), Method::Auto)), [count]);
    }
}

#[test]
fn slices_of_one_cloud_are_not_said_to_stay_apart() {
    let mut users = population(&[(120, 1e4, 8.0)], 1.0);
    users.users.iter_mut().for_each(|user| user.submissions = 100);
    let report = clustered(&users, Method::Auto);
    assert_eq!(report.structure, Structure::None);
    assert!(report.reason.starts_with("slices"), "{}", report.reason);
}

#[test]
fn stability_near_its_bounds_hardly_depends_on_the_seed() {
    let mut rng = random::stream(1, 0);
    let points = Matrix::from_rows((0..60).map(|_| vec![rng.f64(), rng.f64()]));
    let spread = |count: usize| {
        let clustering = plimsoll_learn::cluster::KMeans::new(0).cluster(&points, count).unwrap();
        let found =
            [1, 2, 3, 4].map(|seed| stats::mean(&evidence::stability(&points, &clustering, seed).unwrap()));
        let (low, high) = stats::range(&found);
        ((stats::mean(&found) - 0.75).abs(), high - low)
    };
    let (_, nearest) = (2..=7).map(spread).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    assert!(nearest < 0.04, "{nearest}");
}
