//! From users' features to points whose distances mean something.

use plimsoll_learn::{Matrix, stats};

use super::Method;
use super::features::{Feature, Profile};

/// A standard score is cut off here, so that a giant is far from the rest but no world of its own.
const FARTHEST: f64 = 3.0;
/// A feature known for fewer of the users than this would mostly tell who has it.
const MIN_KNOWN_SHARE: f64 = 0.25;

/// Each feature's weight in a distance; zero leaves it out.
fn weight(method: Method, feature: Feature) -> f64 {
    use Feature::*;
    match (method, feature) {
        (_, SubmissionRate | Cpu | Memory) => 1.0,
        (Method::Thesis, _) | (_, OfficeHours) => 0.0,
        (_, Gpu | Duration | CpuUsed | MemoryUsed) => 1.0,
        // Four views of one thing, the timing of submissions, count as one feature together.
        (_, InterArrival | Burstiness | Daily | Weekly) => 0.5,
    }
}

/// The features that tell these users apart, and a row of them for each user.
pub(super) fn points(profiles: &[Profile], method: Method) -> (Vec<Feature>, Matrix) {
    let column = |feature: Feature| {
        let known: Vec<f64> = profiles.iter().filter_map(|profile| profile[feature as usize]).collect();
        let is_known = !known.is_empty() && known.len() as f64 >= MIN_KNOWN_SHARE * profiles.len() as f64;
        if !is_known || weight(method, feature) == 0.0 {
            return None;
        }
        let scale = scale(&known, method, feature)?;
        // A user who lacks a feature is taken to be ordinary in it.
        let ordinary = stats::median(&known);
        let scaled = profiles
            .iter()
            .map(|profile| weight(method, feature) * scale(profile[feature as usize].unwrap_or(ordinary)));
        Some((feature, scaled.collect::<Vec<f64>>()))
    };
    let (features, columns): (Vec<_>, Vec<_>) = Feature::ALL.into_iter().filter_map(column).unzip();
    (features, Matrix::from_fn(profiles.len(), columns.len(), |user, feature| columns[feature][user]))
}

/// How one feature's values are scaled, or `None` if they are all the same.
fn scale(known: &[f64], method: Method, feature: Feature) -> Option<Box<dyn Fn(f64) -> f64>> {
    use Feature::*;
    let (least, most) = stats::range(known);
    if most - least <= 1e-9 * most.abs() {
        return None;
    }
    if method == Method::Thesis {
        // The thesis's table has every feature between 0 and 1.
        return Some(Box::new(move |value| (value - least) / (most - least)));
    }
    let has_heavy_tail = matches!(feature, SubmissionRate | Cpu | Memory | Gpu | Duration | InterArrival);
    let floor = known.iter().copied().filter(|&value| value > 0.0).fold(most, f64::min) / 2.0;
    let tamed = move |value: f64| if has_heavy_tail { value.max(floor).ln() } else { value };
    let values: Vec<f64> = known.iter().copied().map(tamed).collect();
    let (centre, spread) = (stats::mean(&values), stats::deviation(&values));
    Some(Box::new(move |value| ((tamed(value) - centre) / spread).clamp(-FARTHEST, FARTHEST)))
}
