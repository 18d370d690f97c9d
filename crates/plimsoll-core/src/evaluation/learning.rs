//! Whether more runs would help (the paper's section 6.3).

use plimsoll_learn::stats;
use rayon::prelude::*;
use serde::Serialize;

use super::holdout::{Configuration, Holdout, Reading, Score};
use crate::model::{Errors, FitSettings};

/// The shares of the training configurations that are tried before all of them.
const SHARES: [f64; 4] = [0.2, 0.4, 0.6, 0.8];
/// The verdict compares all the runs with this share: far enough back for a fall to
/// show through chance, and past the steep start that every curve has.
const EARLIER_SHARE: f64 = 0.4;
/// Doubling the runs is worth it if that removes this share of the error.
const WORTHWHILE_GAIN: f64 = 0.1;
/// An error within this factor of the noise between repeats has little left to lose.
const NEAR_FLOOR: f64 = 1.2;
/// No decision about a size turns on an error below this, in percent.
const NEGLIGIBLE_ERROR: f64 = 1.0;
/// How sure a verdict of yes or no must be.
const CONFIDENCE: f64 = 0.9;
/// The noise between repeats counts as known from this many pairs of them.
const MIN_PAIRS: usize = 8;

/// The error as training runs are added, with the same test runs throughout.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LearningCurve {
    /// Whether more runs would help.
    pub more_runs: MoreRuns,
    /// Why, in a sentence.
    pub reason: String,
    /// The mean error, in percent, that the noise between repeats would leave to a perfect model.
    pub noise_floor: Option<f64>,
    /// From the fewest runs to all of them. A share that is too small to fit is left out.
    pub points: Vec<LearningPoint>,
}

/// The errors with some of the training runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LearningPoint {
    /// Their share of the training configurations.
    pub share: f64,
    /// How many runs that is.
    pub runs: usize,
    /// The errors.
    pub error: Errors,
}

/// The answer to "would runs at more sizes help?"
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MoreRuns {
    /// The error is still falling.
    WouldHelp,
    /// It has stopped falling, or has no room to.
    WouldNotHelp,
    /// The runs cannot tell.
    Unclear,
}

/// A share of the configurations, evenly spaced through the order of their outputs as in the paper.
pub(super) fn spanning(train: &[Configuration], share: f64) -> Vec<Reading> {
    let typical =
        |repeats: &Configuration| stats::median(&repeats.iter().map(|run| run.value).collect::<Vec<_>>());
    let mut ordered: Vec<(f64, &Configuration)> =
        train.iter().map(|repeats| (typical(repeats), repeats)).collect();
    ordered.sort_by(|a, b| a.0.total_cmp(&b.0));
    let count = (share * train.len() as f64).round() as usize;
    (0..count).flat_map(|step| ordered[step * (train.len() - 1) / (count - 1).max(1)].1.clone()).collect()
}

/// Two repeats each carry the noise, so they differ by √2 times what one differs from the truth.
fn noise_floor(configurations: &[Configuration]) -> Option<f64> {
    let pairs: Vec<(f64, f64)> = (configurations.iter().flat_map(|repeats| repeats.windows(2)))
        .flat_map(|pair| [(pair[0].value, pair[1].value), (pair[1].value, pair[0].value)])
        .collect();
    (pairs.len() >= 2 * MIN_PAIRS)
        .then(|| stats::mean(&Errors::percentages(&pairs)) / std::f64::consts::SQRT_2)
}

/// How far the mean error fell from `earlier` to `full`, give or take. Repeats share
/// one prediction, so only configurations count as separate evidence.
fn margin_of_fall(holdout: &Holdout, earlier: &Score, full: &Score) -> f64 {
    let mut falls = earlier.errors.iter().zip(&full.errors).map(|(before, after)| before - after);
    let by_configuration: Vec<f64> = (holdout.tested_configurations())
        .map(|repeats| falls.by_ref().take(repeats.len()).sum::<f64>() / repeats.len() as f64)
        .collect();
    let count = by_configuration.len() as f64;
    stats::student_quantile(CONFIDENCE, count - 1.0) * stats::deviation(&by_configuration) / count.sqrt()
}

/// Judges a mean error of `now`, given the one at [`EARLIER_SHARE`] and the margin of the fall since.
pub(super) fn verdict(now: f64, earlier: Option<(f64, f64)>, floor: Option<f64>) -> (MoreRuns, String) {
    if now < NEGLIGIBLE_ERROR {
        return (MoreRuns::WouldNotHelp, format!("the mean error is already under {NEGLIGIBLE_ERROR}%"));
    }
    if let Some(floor) = floor.filter(|floor| now <= NEAR_FLOOR * floor) {
        let reason = format!(
            "the noise between repeats alone would give an error of {floor:.1}%, against {now:.1}% now; \
             longer runs or a quieter machine would do more"
        );
        return (MoreRuns::WouldNotHelp, reason);
    }
    let Some((before, margin)) = earlier else {
        return (MoreRuns::WouldHelp, "there are too few runs even to fit a part of them".to_owned());
    };
    // Errors tend to fall as a power of the runs, so each doubling leaves the same share.
    let left_by_doubling = |from: f64| (now / from).powf(-EARLIER_SHARE.log2().recip());
    let worthwhile = |from: f64| left_by_doubling(from) <= 1.0 - WORTHWHILE_GAIN;
    let history = format!(
        "the mean error went from {before:.1}% with {:.0}% of the runs to {now:.1}% with all",
        100.0 * EARLIER_SHARE
    );
    if before - margin > now && worthwhile(before) {
        let doubled = (now * left_by_doubling(before)).max(floor.unwrap_or(0.0));
        (
            MoreRuns::WouldHelp,
            format!("{history}; if that goes on, twice as many sizes would give about {doubled:.1}%"),
        )
    } else if worthwhile(before + margin) {
        (MoreRuns::Unclear, format!("{history}, but that change is only known to within {margin:.1} points"))
    } else {
        (
            MoreRuns::WouldNotHelp,
            format!("{history}; what is left may be noise, or due to an input that the table lacks"),
        )
    }
}

pub(super) fn curve(holdout: &Holdout, settings: &FitSettings, full: &Score) -> LearningCurve {
    let score =
        |&share: &f64| Some((share, holdout.score_after(settings, |train| spanning(train, share)).ok()?));
    let mut scores: Vec<(f64, Score)> = SHARES.par_iter().filter_map(score).collect();
    let earlier = (scores.iter().find(|(share, _)| *share == EARLIER_SHARE))
        .map(|(_, earlier)| (earlier.summary().mean, margin_of_fall(holdout, earlier, full)));
    let noise_floor = noise_floor(&holdout.configurations);
    let (more_runs, reason) = verdict(full.summary().mean, earlier, noise_floor);
    scores.push((1.0, full.clone()));
    let point = |(share, score): (f64, Score)| LearningPoint {
        share,
        runs: score.training_runs,
        error: score.summary(),
    };
    LearningCurve { more_runs, reason, noise_floor, points: scores.into_iter().map(point).collect() }
}
