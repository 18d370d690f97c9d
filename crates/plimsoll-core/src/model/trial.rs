//! Cross-validating one method, with all repeats of a configuration in one fold.

use std::ops::Range;

use plimsoll_learn::LearnError;
use plimsoll_learn::gp::Belief;
use plimsoll_learn::search::GridSearch;
use plimsoll_learn::stats::weighted_mean;
use plimsoll_learn::svr::Svr;
use plimsoll_learn::validation::{Fold, grouped_folds};
use rayon::prelude::*;

use super::estimator::{Estimator, without_variances};
use super::sample::{Sample, thinned};
use super::{Errors, FitSettings, Method};

/// Validation uses at most this many configurations, which is plenty to rank methods and to size their errors.
const MAX_FOR_BLEND: usize = 1500;
const MAX_BY_NAME: usize = 20_000;

/// Hides no configuration from a choice.
pub(super) const NO_FOLD: Range<usize> = 0..0;

/// The folds that every method is tried on.
pub(super) struct Validation<'a> {
    pub sample: &'a Sample<'a>,
    /// The configurations, in the order in which the folds hold them out.
    pub tested: Vec<usize>,
    folds: Vec<Fold>,
    settings: &'a FitSettings,
}

/// How a method did.
pub(super) struct Trial {
    /// The method, with any search settled.
    pub estimator: Estimator,
    /// For each setting that was searched, and each tested configuration, the belief of a fit that did not see it.
    variants: Vec<Vec<Belief>>,
}

impl Trial {
    /// The beliefs of the setting that does best outside the `hidden` configurations.
    pub(super) fn chosen_without(&self, hidden: &Range<usize>, validation: &Validation) -> &[Belief] {
        &self.variants[validation.best(&self.variants, hidden)]
    }

    /// Each fold's beliefs, from the setting that the other folds choose.
    pub(super) fn held_out(&self, validation: &Validation) -> Vec<Belief> {
        validation.folds().flat_map(|fold| self.chosen_without(&fold, validation)[fold].to_vec()).collect()
    }
}

impl<'a> Validation<'a> {
    pub(super) fn new(sample: &'a Sample, settings: &'a FitSettings) -> Result<Self, LearnError> {
        let most = if settings.method == Method::Auto { MAX_FOR_BLEND } else { MAX_BY_NAME };
        let chosen = thinned(sample.all(), most, settings.seed);
        let mut folds = grouped_folds(&chosen, settings.folds, settings.seed)?;
        for position in folds.iter_mut().flat_map(|fold| fold.train.iter_mut().chain(&mut fold.test)) {
            *position = chosen[*position];
        }
        Ok(Self {
            sample,
            tested: folds.iter().flat_map(|fold| fold.test.clone()).collect(),
            folds,
            settings,
        })
    }

    /// Each fold's positions among the tested configurations.
    pub(super) fn folds(&self) -> impl Iterator<Item = Range<usize>> {
        self.folds.iter().scan(0, |end, fold| {
            let start = std::mem::replace(end, *end + fold.test.len());
            Some(start..*end)
        })
    }

    /// Each held-out run's value, with what was said of its configuration.
    pub(super) fn runs_with<'s, T>(&'s self, said: &'s [T]) -> impl Iterator<Item = (&'s T, f64)> {
        let tested = self.tested.iter().map(|&index| &self.sample.configurations[index]);
        tested.zip(said).flat_map(|(actual, said)| actual.runs.iter().map(move |run| (said, run.value)))
    }

    /// The predicted and the measured value of each run, in the tested configurations whose position `counts`.
    pub(super) fn pairs(&self, held_out: &[Belief], counts: impl Fn(usize) -> bool) -> Vec<(f64, f64)> {
        let counted = self.tested.iter().zip(held_out).enumerate().filter(|(row, _)| counts(*row));
        let pairs = counted.flat_map(|(_, (&index, belief))| {
            let predicted = self.sample.scale.undo(belief.mean);
            self.sample.configurations[index].runs.iter().map(move |run| (predicted, run.value))
        });
        pairs.collect()
    }

    /// The errors on the held-out runs outside `hidden`, as they are reported.
    pub(super) fn percent_errors(&self, held_out: &[Belief], hidden: &Range<usize>) -> Errors {
        Errors::of(&self.pairs(held_out, |row| !hidden.contains(&row)))
    }

    /// The error on the sample's scale of each tested configuration outside `hidden`, with its weight.
    pub(super) fn errors(
        &self,
        held_out: &[Belief],
        hidden: &Range<usize>,
    ) -> impl Iterator<Item = (f64, f64)> {
        let tested = self.tested.iter().map(|&index| &self.sample.configurations[index]);
        let shown = tested.zip(held_out).enumerate().filter(move |(row, _)| !hidden.contains(row));
        shown.map(|(_, (actual, belief))| (actual.centre - belief.mean, actual.weight))
    }

    /// The mean absolute error on the sample's scale.
    fn loss(&self, held_out: &[Belief], hidden: &Range<usize>) -> f64 {
        weighted_mean(self.errors(held_out, hidden).map(|(error, weight)| (error.abs(), weight)))
    }

    fn best(&self, variants: &[Vec<Belief>], hidden: &Range<usize>) -> usize {
        let losses = variants.iter().map(|beliefs| self.loss(beliefs, hidden));
        losses.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |pair| pair.0)
    }

    /// Tries a method. A search shares these folds, so its winner's errors cost nothing more.
    pub(super) fn run(&self, estimator: &Estimator) -> Result<Trial, LearnError> {
        let by_fold: Vec<_> = self.folds.par_iter().map(|fold| self.predict_each(estimator, fold)).collect();
        let by_fold: Vec<Vec<Vec<Belief>>> = by_fold.into_iter().collect::<Result<_, _>>()?;
        let held_out =
            |variant: usize| by_fold.iter().flat_map(|fold| &fold[variant]).copied().collect::<Vec<_>>();
        let all = (0..by_fold[0].len()).map(|variant| (variant, held_out(variant)));
        let (finite, variants): (Vec<usize>, Vec<Vec<Belief>>) =
            all.filter(|(_, beliefs)| self.loss(beliefs, &NO_FOLD).is_finite()).unzip();
        let best = *(finite.get(self.best(&variants, &NO_FOLD)))
            .ok_or(LearnError::Numerical("its predictions are not finite"))?;
        let estimator = match estimator {
            Estimator::Svr(search) => {
                Estimator::Svr(GridSearch { candidates: vec![search.candidates[best]], ..*search })
            }
            other => other.clone(),
        };
        Ok(Trial { estimator, variants })
    }

    /// One fold's predictions, for each setting that the estimator searches.
    fn predict_each(&self, estimator: &Estimator, fold: &Fold) -> Result<Vec<Vec<Belief>>, LearnError> {
        let is_cancelled = || self.settings.cancel.is_set();
        if is_cancelled() {
            return Err(LearnError::Cancelled);
        }
        let (training, test) =
            (estimator.training(self.sample, &fold.train, self.settings), self.sample.points(&fold.test));
        if let Estimator::Svr(search) = estimator {
            let each =
                Svr::predict_each_until(&search.candidates, &training.weighted(), &test, is_cancelled)?;
            return Ok(each.into_iter().map(without_variances).collect());
        }
        Ok(vec![estimator.fit_to(&training)?.beliefs(&test)])
    }
}
