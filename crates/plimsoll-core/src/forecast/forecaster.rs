//! Fitting an ensemble, testing it forward in time, and asking it for the future.

use std::ops::Range;

use plimsoll_learn::random;
use rayon::prelude::*;

use super::blend::{self, Disagreement, Holdout, Outcome};
use super::case::Case;
use super::caveat::Caveat;
use super::distribution::{Distribution, Prediction, SCORES};
use super::history::{History, ORIGINS_KEPT};
use super::knots::Knots;
use super::members::{Entry, Example, Fitted, Training};
use super::profile::Profiles;
use super::queue::Correction;
use super::recent::Recent;
use super::spread::{Side, Spread};
use super::{ForecastSettings, MemberWeight, Method, PastError};

/// Each origin gives a knot as many leads as keep its examples near this many, or one if origins were left out.
const EXAMPLES_PER_KNOT: usize = 1500;
/// The latest part of the history is held back for testing: this share of it, or five half-lives if that is less.
const TESTED_SHARE: f64 = 0.55;
/// Members are refitted this many times on the way through that part.
const FOLDS: usize = 3;
/// How many origins are tested when a member must be refitted at each.
const COSTLY_ORIGINS: usize = 30;
/// A knot needs this many tested origins for its errors to mean anything.
const MIN_ORIGINS: usize = 10;

/// The members fitted on the steps before one cut.
struct Ensemble(Vec<(Method, Fitted)>);

impl Ensemble {
    /// For each case, every member's value. A member that fails is replaced and reported.
    fn predict(&self, history: &History, cases: &[&Case]) -> (Vec<Vec<f64>>, Vec<Caveat>) {
        let mut rows = vec![Vec::with_capacity(self.0.len()); cases.len()];
        let mut failures = Vec::new();
        for (method, member) in &self.0 {
            let values =
                member.as_ref().map_err(Clone::clone).and_then(|member| member.predict(history, cases));
            let values = values.unwrap_or_else(|error| {
                failures.push(Caveat::MethodFailed(*method, error));
                cases.iter().map(|case| case.expected).collect()
            });
            for ((row, value), case) in rows.iter_mut().zip(values).zip(cases) {
                row.push(if value.is_finite() { value.max(0.0) } else { case.expected });
            }
        }
        (rows, failures)
    }
}

/// What the forward errors at one knot taught.
struct Calibration {
    weights: Vec<f64>,
    correction: Option<Correction>,
    above: Spread,
    below: Spread,
}

/// An ensemble with its weights and spreads, ready for any origin from the last step seen onwards.
pub(super) struct Forecaster<'a> {
    profiles: &'a Profiles<'a>,
    knots: Knots,
    ensemble: Ensemble,
    /// One for each knot that could be tested. The first always was.
    calibrations: Vec<Calibration>,
    past_error: PastError,
}

impl<'a> Forecaster<'a> {
    /// `None` if the history is too thin to test even one step ahead, or the work was cancelled.
    pub(super) fn fit(profiles: &'a Profiles<'a>, settings: &ForecastSettings) -> Option<Self> {
        let history = profiles.history;
        let (entries, priors): (Vec<&Entry>, Vec<f64>) = settings.method.members().unzip();
        let knots = Knots::up_to(history.leads);
        let origins = sample_origins(profiles, settings.seed);
        let examples = draw_examples(profiles, &origins, &knots, settings.seed);
        let fit = |cut: usize| {
            let examples = examples.iter().filter(|example| example.case.target() < cut).collect();
            let training = Training { history, cut, examples, knots: &knots, seed: settings.seed };
            let wanted = entries.iter().take_while(|_| !settings.cancel.is_set());
            Ensemble(wanted.map(|entry| (entry.method, (entry.fit)(&training))).collect())
        };
        let try_fold = |fold: Range<usize>| holdouts(history, &fit(fold.start + 1), &examples, fold);
        let (ensemble, holdouts) = rayon::join(
            || fit(history.seen),
            || folds(history).into_par_iter().flat_map_iter(try_fold).collect::<Vec<Holdout>>(),
        );
        settings.check_cancel().ok()?;
        let (calibrations, past_error) = calibrate(history, &knots, &holdouts, &priors)?;
        Some(Self { profiles, knots, ensemble, calibrations, past_error })
    }

    /// The steps after `origin`.
    pub(super) fn predict(&self, origin: usize) -> Prediction {
        let history = self.profiles.history;
        let recent = Recent::new(self.profiles, origin);
        let cases: Vec<Case> =
            (1..=history.leads).map(|lead| Case::new(self.profiles, &recent, lead)).collect();
        let (predictions, mut caveats) = self.ensemble.predict(history, &cases.iter().collect::<Vec<_>>());
        if self.tested_leads() < history.leads {
            caveats.push(Caveat::UntestedLeads(self.tested_leads() as i64 * history.step.seconds()));
        }
        caveats.extend(self.past_error.caveat());
        let steps =
            cases.iter().zip(predictions).map(|(case, predictions)| self.distribution(case, &predictions));
        Prediction {
            steps: steps.collect(),
            members: self.members(),
            past_error: Some(self.past_error),
            caveats,
        }
    }

    /// Each member's weight, averaged over the leads.
    fn members(&self) -> Vec<MemberWeight> {
        let leads = self.profiles.history.leads;
        let mut members: Vec<_> =
            self.ensemble.0.iter().map(|&(method, _)| MemberWeight { method, weight: 0.0 }).collect();
        for lead in 1..=leads {
            members.iter_mut().zip(self.weights(lead)).for_each(|(member, weight)| member.weight += weight);
        }
        members.iter_mut().for_each(|member| member.weight /= leads as f64);
        members
    }

    fn tested_leads(&self) -> usize {
        *self.knots.leads(self.calibrations.len() - 1).end()
    }

    fn weights(&self, lead: usize) -> Vec<f64> {
        let [(near, near_share), (far, far_share)] = self.knots.around(&self.calibrations, lead);
        near.weights.iter().zip(&far.weights).map(|(near, far)| near * near_share + far * far_share).collect()
    }

    fn distribution(&self, case: &Case, predictions: &[f64]) -> Distribution {
        let around = self.knots.around(&self.calibrations, case.lead);
        let weights = self.weights(case.lead);
        let (mixed, members) = (blend::mix(&weights, predictions), Disagreement::of(&weights, predictions));
        let change = |(calibration, share): &(&Calibration, f64)| {
            Some(share * calibration.correction.as_ref()?.change(self.profiles.history, case, mixed))
        };
        let median = (mixed + around.iter().filter_map(change).sum::<f64>()).max(0.0);
        let untested = (case.lead as f64 / self.tested_leads() as f64).max(1.0).sqrt();
        let (mut above, mut below) = ([0.0; SCORES.len()], [0.0; SCORES.len()]);
        for (calibration, share) in around {
            for (tail, spread) in [(&mut above, &calibration.above), (&mut below, &calibration.below)] {
                tail.iter_mut()
                    .zip(spread.tail(case, median, members))
                    .for_each(|(sum, distance)| *sum += untested * share * distance);
            }
        }
        Distribution { median, above, below }
    }
}

/// The state at observed steps of the past. The first day has no profile, and is left out where it can be spared.
fn sample_origins(profiles: &Profiles, seed: u64) -> Vec<Recent> {
    let history = profiles.history;
    let first = history.calendar.day.min(history.seen / 8);
    let mut origins: Vec<usize> =
        (first..history.seen - 1).filter(|&origin| history.observed[origin].is_some()).collect();
    random::stream(seed, 0).shuffle(&mut origins);
    origins.truncate(history.max_origins());
    origins.sort_unstable();
    origins.into_iter().map(|origin| Recent::new(profiles, origin)).collect()
}

/// Examples in order of origin. A missing target gives none.
fn draw_examples<'a>(
    profiles: &Profiles,
    origins: &'a [Recent],
    knots: &Knots,
    seed: u64,
) -> Vec<Example<'a>> {
    let past = &profiles.history.observed[..profiles.history.seen];
    let mut rng = random::stream(seed, 1);
    let wanted =
        if past.len() > ORIGINS_KEPT.1 && origins.len() >= ORIGINS_KEPT.0 { 1 } else { EXAMPLES_PER_KNOT };
    let mut examples = Vec::new();
    for recent in origins {
        for knot in 0..knots.len() {
            let (first, width) = (*knots.leads(knot).start(), knots.leads(knot).count());
            let draws = wanted.div_ceil(origins.len()).min(width);
            let shift = rng.u64(..width as u64) as usize;
            for lead in (0..draws).map(|draw| first + (shift + draw * width / draws) % width) {
                if let Some(&Some(actual)) = past.get(recent.origin + lead) {
                    examples.push(Example { case: Case::new(profiles, recent, lead), knot, actual });
                }
            }
        }
    }
    examples
}

/// The origins that each fold tests. They are shared out by observed steps, so that a gap does not empty a fold.
fn folds(history: &History) -> Vec<Range<usize>> {
    let observed: Vec<usize> = (0..history.seen).filter(|&index| history.observed[index].is_some()).collect();
    let tested = ((TESTED_SHARE * observed.len() as f64) as usize).min(5 * history.half_life());
    let edge = |fold: usize| {
        observed.get(observed.len() - tested + fold * tested / FOLDS).copied().unwrap_or(history.seen)
    };
    (0..FOLDS).map(|fold| edge(fold)..edge(fold + 1)).collect()
}

fn holdouts<'a>(
    history: &History,
    ensemble: &Ensemble,
    examples: &'a [Example],
    fold: Range<usize>,
) -> Vec<Holdout<'a>> {
    let mut tested: Vec<&Example> =
        examples.iter().filter(|example| fold.contains(&example.case.recent.origin)).collect();
    if ensemble.0.iter().any(|(_, member)| member.as_ref().is_ok_and(|member| member.refits_always())) {
        let by_origin: Vec<&[&Example]> =
            tested.chunk_by(|a, b| a.case.recent.origin == b.case.recent.origin).collect();
        // An odd stride does not keep to the same few times of day.
        let stride = (by_origin.len() * FOLDS / COSTLY_ORIGINS) | 1;
        tested = by_origin.into_iter().step_by(stride).flatten().copied().collect();
    }
    let (predictions, _) =
        ensemble.predict(history, &tested.iter().map(|example| &example.case).collect::<Vec<_>>());
    tested
        .into_iter()
        .zip(predictions)
        .map(|(example, predictions)| Holdout { example, predictions })
        .collect()
}

/// Calibrates the knots in turn, until one has too few errors.
fn calibrate(
    history: &History,
    knots: &Knots,
    holdouts: &[Holdout],
    priors: &[f64],
) -> Option<(Vec<Calibration>, PastError)> {
    let count_origins = |holdouts: &[&Holdout]| {
        holdouts.chunk_by(|a, b| a.example.case.recent.origin == b.example.case.recent.origin).count()
    };
    let calibrate_knot = |knot: usize| {
        let holdouts: Vec<&Holdout> =
            holdouts.iter().filter(|holdout| holdout.example.knot == knot).collect();
        let origins = count_origins(&holdouts);
        let span =
            holdouts.last()?.example.case.recent.origin - holdouts.first()?.example.case.recent.origin + 1;
        let independent = (span as f64 / *knots.leads(knot).start() as f64).min(origins as f64);
        if origins < MIN_ORIGINS || independent < 1.0 {
            return None;
        }
        let (mut outcomes, weights) = blend::replay(history, &holdouts, priors);
        // A method that is asked for by name is left as it is.
        let correction = if priors.len() > 1 { Correction::fit(history, &mut outcomes) } else { None };
        let [above, below] =
            [Side::Above, Side::Below].map(|side| Spread::fit(side, history, &outcomes, independent));
        Some((Calibration { weights, correction, above: above.ok()?, below: below.ok()? }, outcomes))
    };
    let (calibrations, outcomes): (Vec<Calibration>, Vec<Vec<Outcome>>) =
        (0..knots.len()).map_while(calibrate_knot).unzip();
    let origins = count_origins(&holdouts.iter().collect::<Vec<_>>());
    (!calibrations.is_empty()).then(|| (calibrations, PastError::new(knots, &outcomes, origins)))
}
