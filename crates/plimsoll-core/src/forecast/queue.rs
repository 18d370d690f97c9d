//! Correcting a forecast with what a job log knows and a bare series does not: what runs, what waits, and time limits.
//!
//! The correction is fitted to the ensemble's forward errors. Giving the members these inputs instead was measured to
//! cost more at far leads, in noise, than it gained at near ones.

use plimsoll_learn::robust::{MedianRegression, WeightedSum};
use plimsoll_learn::{Dataset, Learner, Matrix};

use super::blend::Outcome;
use super::case::Case;
use super::history::History;

/// The penalty grows with the lead, since the queue says less and the errors overlap more.
const PENALTY_PER_LEAD: f64 = 10.0;
const PASSES: usize = 5;
/// Past outcomes are cut into this many stretches, and each is corrected from the earlier ones only.
const STRETCHES: usize = 4;
const MIN_OUTCOMES: usize = 60;

/// One knot's correction.
pub(super) struct Correction(WeightedSum);

impl Correction {
    /// Also corrects `outcomes`, and drops the first stretch, which has none before it. `None` leaves them as they were.
    pub(super) fn fit(history: &History, outcomes: &mut Vec<Outcome>) -> Option<Self> {
        if outcomes.len() < MIN_OUTCOMES {
            return None;
        }
        let rows: Option<Vec<_>> =
            outcomes.iter().map(|outcome| inputs(history, &outcome.example.case, outcome.value)).collect();
        let misses = outcomes.iter().map(|outcome| outcome.example.actual - outcome.value).collect();
        let data = Dataset::new(Matrix::from_rows(rows?), misses).ok()?;
        let regression = MedianRegression {
            penalty: PENALTY_PER_LEAD * outcomes[0].example.case.lead as f64,
            passes: PASSES,
        };
        let correction = Self(regression.fit(&data).ok()?);

        let targets: Vec<usize> = outcomes.iter().map(|outcome| outcome.example.case.target()).collect();
        let length = outcomes.len().div_ceil(STRETCHES);
        outcomes.drain(..length);
        for stretch in outcomes.chunks_mut(length) {
            let known: Vec<usize> = (0..targets.len())
                .filter(|&row| targets[row] <= stretch[0].example.case.recent.origin)
                .collect();
            let Ok(earlier) = regression.fit(&data.select(&known)).map(Self) else { continue };
            for outcome in stretch {
                outcome.value =
                    (outcome.value + earlier.change(history, &outcome.example.case, outcome.value)).max(0.0);
            }
        }
        Some(correction)
    }

    /// What to add to `forecast`.
    pub(super) fn change(&self, history: &History, case: &Case, forecast: f64) -> f64 {
        inputs(history, case, forecast).map_or(0.0, |inputs| self.0.of(&inputs))
    }
}

fn inputs(history: &History, case: &Case, forecast: f64) -> Option<[f64; 5]> {
    let (queue, now) = (history.queue?, history.offset + case.recent.origin);
    let (running, waiting) = (queue.running[now], queue.waiting[now]);
    let middle_of_target = (2 * case.lead as i64 - 1) * history.step.seconds() / 2;
    let nearest = queue.within_limit.iter().min_by_key(|(ahead, _)| ahead.abs_diff(middle_of_target));
    let within_limit = nearest.map(|(_, held)| held[now]);
    Some([
        running - forecast,
        // What runs now against the last step's mean. A rise tends to last longer than a dip between two jobs.
        running - case.recent.last,
        (running - case.recent.last).max(0.0),
        // Running work alone may hold more than the forecast until then.
        within_limit.map_or(0.0, |held| (held - forecast).max(0.0)),
        // All the work in sight may fall short of it.
        (within_limit.unwrap_or(running) + waiting - forecast).min(0.0),
    ])
}
