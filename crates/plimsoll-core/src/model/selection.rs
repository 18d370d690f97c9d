//! Trying the candidate methods, and keeping a blend or the best.
//!
//! Each fold is judged by a choice that the other folds made: of searched settings, of the method or the blend's
//! weights, and of the scale. A choice that had seen it would flatter the model, most of all on a small table.

use std::ops::Range;

use plimsoll_learn::LearnError;
use plimsoll_learn::gp::Belief;
use rayon::prelude::*;

use super::blend::{self, MemberBeliefs, Residuals};
use super::estimator::{Estimator, SearchSpace};
use super::sample::Sample;
use super::trial::{NO_FOLD, Trial, Validation};
use super::{Candidate, FitSettings, Method, ModelError, Scale};
use crate::units::Choice as _;

/// The methods that were tried on one sample.
pub(super) struct ModelSelection<'a> {
    pub validation: Validation<'a>,
    pub candidates: Vec<Candidate>,
    /// The methods with a share of the answer, by their position among the candidates.
    pub chosen: Vec<(usize, Estimator)>,
    /// The answer's belief about each tested configuration, without having seen it.
    pub held_out: Vec<Belief>,
    /// The mean error of the choice that saw every fold, which only serves to compare selections.
    pub score: f64,
    /// For each fold, the same for the choice that did not see it, on the other folds.
    scores_without: Vec<f64>,
}

/// A share for each method, and what they then believe together about each tested configuration.
struct Choice {
    weights: Vec<f64>,
    beliefs: Vec<Belief>,
    score: f64,
}

impl<'a> ModelSelection<'a> {
    pub(super) fn run(metric: &str, sample: &'a Sample, space: &SearchSpace<'a>) -> Result<Self, ModelError> {
        let settings = space.settings;
        let validation =
            Validation::new(sample, settings).map_err(ModelError::of(settings.method.name(), metric))?;
        let estimators = space.estimators(metric, sample);
        let results: Vec<_> =
            estimators.par_iter().map(|(_, estimator)| validation.run(&estimator.clone()?)).collect();
        settings.check_cancel()?;
        let named = estimators.iter().zip(&results);
        let mut candidates: Vec<Candidate> =
            named.map(|(named, result)| candidate(&named.0, result, &validation)).collect();
        let finished = results
            .iter()
            .enumerate()
            .filter_map(|(position, result)| Some((position, result.as_ref().ok()?)));
        let (positions, trials): (Vec<usize>, Vec<&Trial>) = finished.unzip();
        if let (true, Err(cause)) = (trials.is_empty(), &results[0]) {
            return Err(ModelError::of(&estimators[0].0, metric)(cause.clone()));
        }

        let (mut held_out, mut scores_without) = (Vec::new(), Vec::new());
        for fold in validation.folds() {
            settings.check_cancel()?;
            let choice = Choice::without(&fold, &trials, &validation, settings);
            held_out.extend_from_slice(&choice.beliefs[fold]);
            scores_without.push(choice.score);
        }
        let Choice { weights, score, .. } = Choice::without(&NO_FOLD, &trials, &validation, settings);
        let mut chosen = Vec::new();
        for ((position, trial), weight) in
            positions.into_iter().zip(trials).zip(weights).filter(|of| of.1 > 0.0)
        {
            candidates[position].weight = weight;
            chosen.push((position, trial.estimator.clone()));
        }
        Ok(Self { validation, candidates, chosen, held_out, score, scores_without })
    }

    /// The predicted and the measured value of each held-out run, from the selection that the other folds prefer.
    pub(super) fn unseen_pairs(selections: &[Self]) -> Vec<(f64, f64)> {
        let of_fold = |fold: usize| {
            let scored = selections
                .iter()
                .filter_map(|selection| Some((selection, selection.scores_without.get(fold)?)));
            let (winner, _) = scored.min_by(|a, b| a.1.total_cmp(b.1))?;
            let rows = winner.validation.folds().nth(fold)?;
            Some(winner.validation.pairs(&winner.held_out, |row| rows.contains(&row)))
        };
        (0..).map_while(of_fold).flatten().collect()
    }

    /// What was chosen and why.
    pub(super) fn reason(&self) -> String {
        let mut chosen: Vec<&Candidate> =
            self.chosen.iter().map(|(position, _)| &self.candidates[*position]).collect();
        chosen.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let scale =
            if self.validation.sample.scale == Scale::Log { "on logarithms" } else { "on the plain scale" };
        let tried = self.candidates.iter().filter(|candidate| candidate.error.is_some()).count();
        match chosen[..] {
            [only] if tried == 1 => format!("{} {scale}, as asked", only.method),
            [only] => {
                format!("{} {scale}, which did best of {tried} candidates on held-out runs", only.method)
            }
            _ => {
                let shares: Vec<String> =
                    chosen.iter().map(|of| format!("{:.0}% {}", 100.0 * of.weight, of.method)).collect();
                format!(
                    "a blend of {} {scale}, weighted by what each adds on held-out runs",
                    shares.join(", ")
                )
            }
        }
    }
}

fn candidate(name: &str, result: &Result<Trial, LearnError>, validation: &Validation) -> Candidate {
    let note = match result {
        Ok(Trial { estimator: Estimator::Svr(search), .. }) => {
            search.candidates.first().map(ToString::to_string)
        }
        Ok(_) => None,
        Err(cause) => Some(format!("skipped: {cause}")),
    };
    let error =
        result.as_ref().ok().map(|trial| validation.percent_errors(&trial.held_out(validation), &NO_FOLD));
    Candidate { method: name.to_owned(), scale: validation.sample.scale, weight: 0.0, error, note }
}

impl Choice {
    /// A blend for `auto`, and otherwise the best method, as the configurations outside `hidden` would have it.
    fn without(
        hidden: &Range<usize>,
        trials: &[&Trial],
        validation: &Validation,
        settings: &FitSettings,
    ) -> Self {
        let each = || {
            trials
                .iter()
                .map(|trial| (trial.estimator.gives_variances(), trial.chosen_without(hidden, validation)))
        };
        let score = |beliefs: &[Belief]| validation.percent_errors(beliefs, hidden).mean;
        let weights: Vec<f64> = if settings.method == Method::Auto {
            let residuals = |(gives_variances, beliefs): (bool, &[Belief])| Residuals {
                errors: validation.errors(beliefs, hidden).map(|(error, weight)| error * weight).collect(),
                gives_variances,
            };
            blend::weights(&each().map(residuals).collect::<Vec<_>>(), settings.seed)
        } else {
            let scores = each().map(|(_, beliefs)| score(beliefs));
            let best = scores.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |pair| pair.0);
            (0..trials.len()).map(|trial| f64::from(trial == best)).collect()
        };
        let of_member = |((gives_variances, beliefs), &weight): ((bool, &[Belief]), &f64)| MemberBeliefs {
            weight,
            gives_variances,
            beliefs: beliefs.to_vec(),
        };
        let beliefs =
            blend::combine(&each().zip(&weights).filter(|of| *of.1 > 0.0).map(of_member).collect::<Vec<_>>());
        Self { score: score(&beliefs), weights, beliefs }
    }
}
