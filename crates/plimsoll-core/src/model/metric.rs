//! Fitting one metric, from its runs to its surface and its caveats.

use plimsoll_learn::{Predictor, stats};
use rayon::prelude::*;

use super::calibration::{Calibration, LEVEL};
use super::caveat::Caveat;
use super::estimator::{Estimator, Fitted, SearchSpace};
use super::features::Features;
use super::measured::Measurements;
use super::runs::describe;
use super::sample::{Observation, Sample};
use super::screen::{self, Outlier};
use super::selection::ModelSelection;
use super::surface::{Member, Surface};
use super::trial::Validation;
use super::{Candidate, Errors, Estimate, Method, MetricReport, ModelError, Scale, Submodel, Transform};

/// Below this many configurations, and above this median error in percent, the model comes with a warning.
const FEW_CONFIGURATIONS: usize = 10;
const POOR_ERROR: f64 = 20.0;

/// One metric to fit.
pub(super) struct MetricFit<'a> {
    pub metric: &'a str,
    pub inputs: &'a [String],
    pub runs: Vec<Observation<'a>>,
    pub space: &'a SearchSpace<'a>,
}

impl<'a> MetricFit<'a> {
    pub(super) fn fit(&self) -> Result<(Surface, Vec<Caveat>), ModelError> {
        let (samples, outliers) = self.samples()?;
        let results: Vec<_> =
            samples.par_iter().map(|sample| ModelSelection::run(self.metric, sample, self.space)).collect();
        let mut selections = results.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut pairs = ModelSelection::unseen_pairs(&selections);
        // Setting a run aside is a choice too, and must not hide that run's error.
        pairs.extend(outliers.iter().filter(|of| of.alone).map(|of| (of.expected, of.run.value)));
        selections.sort_by(|a, b| a.score.total_cmp(&b.score));
        let mut winner = selections.remove(0);
        let losers = selections.into_iter().flat_map(|selection| selection.candidates);
        winner.candidates.extend(losers.map(|candidate| Candidate { weight: 0.0, ..candidate }));

        let surface = self.finish(&winner, &outliers, Errors::of(&pairs))?;
        let mut caveats = self.fit_caveats(&winner, &surface);
        caveats.extend(self.outlier_caveats(&outliers));
        Ok((surface, caveats))
    }

    fn sample(&self, runs: &[Observation<'a>], logs: bool) -> Result<Sample<'a>, ModelError> {
        let features =
            Features::new(self.inputs, &self.runs.iter().map(|run| run.inputs).collect::<Vec<_>>(), logs);
        let features =
            if self.space.settings.method.is_from_paper() { features } else { features.with_totals() };
        let scale = if logs && runs.iter().all(|run| run.value > 0.0) { Scale::Log } else { Scale::Linear };
        let sample = Sample::new(runs, features, scale)?;
        if sample.configurations.len() < 2 {
            Err(ModelError::NothingVaries(self.metric.to_owned()))
        } else {
            Ok(sample)
        }
    }

    /// The runs on each scale that is worth trying, and those that were set aside.
    fn samples(&self) -> Result<(Vec<Sample<'a>>, Vec<Outlier<'a>>), ModelError> {
        let settings = self.space.settings;
        let mut sample = self.sample(&self.runs, settings.transform != Transform::None)?;
        if settings.transform == Transform::Log && sample.scale != Scale::Log {
            return Err(ModelError::NoLogarithm(self.metric.to_owned()));
        }
        let may_be_plain = settings.transform == Transform::Auto && settings.method != Method::Bottleneck;
        if settings.method.is_from_paper() {
            let plain = may_be_plain.then(|| self.sample(&self.runs, false)).transpose()?;
            return Ok((std::iter::once(sample).chain(plain).collect(), Vec::new()));
        }
        let outliers = if sample.scale == Scale::Log {
            screen::remove_outliers(&mut sample, self.metric, self.space)
        } else {
            Vec::new()
        };
        if may_be_plain {
            let kept: Vec<Observation> =
                sample.configurations.iter().flat_map(|of| of.runs.clone()).collect();
            let plain = self.sample(&kept, false)?;
            if screen::plain_scale_wins(&plain, &sample, settings.seed) {
                sample = plain;
            }
        }
        Ok((vec![sample], outliers))
    }

    /// Fits the chosen methods to every configuration.
    fn finish(
        &self,
        selection: &ModelSelection,
        outliers: &[Outlier],
        error: Errors,
    ) -> Result<Surface, ModelError> {
        let (settings, sample) = (self.space.settings, selection.validation.sample);
        let member = |(position, estimator): &(usize, Estimator)| {
            let Candidate { method, weight, .. } = &selection.candidates[*position];
            settings.check_cancel()?;
            let fitted = estimator.fit_to(&estimator.training(sample, &sample.all(), settings));
            Ok(Member { weight: *weight, fitted: fitted.map_err(ModelError::of(method, self.metric))? })
        };
        let (members, (calibration, estimates)) = rayon::join(
            || selection.chosen.par_iter().map(member).collect::<Vec<Result<Member, ModelError>>>(),
            || Calibration::learn(&selection.validation, &selection.held_out, settings.seed),
        );
        let members = members.into_iter().collect::<Result<Vec<_>, _>>()?;
        let (submodels, overlaps) = match &members[..] {
            [Member { fitted: Fitted::Submodels(set), .. }] => {
                (Submodel::list(set, &sample.features), set.overlaps.clone())
            }
            _ => Default::default(),
        };
        let report = MetricReport {
            metric: self.metric.to_owned(),
            method: settings.method.to_string(),
            reason: selection.reason(),
            scale: sample.scale,
            runs: sample.configurations.iter().map(|of| of.runs.len()).sum(),
            configurations: sample.configurations.len(),
            folds: selection.validation.folds().count(),
            error,
            coverage: coverage(&selection.validation, &estimates),
            candidates: selection.candidates.clone(),
            submodels,
            overlaps,
        };
        let measurements = if settings.method.is_from_paper() {
            Measurements::default()
        } else {
            Measurements::new(sample, outliers)?
        };
        Ok(Surface {
            report,
            features: sample.features.clone(),
            members,
            calibration,
            measurements,
            corrections: Vec::new(),
        })
    }

    fn fit_caveats(&self, selection: &ModelSelection, surface: &Surface) -> Vec<Caveat> {
        let (settings, report, metric) = (self.space.settings, &surface.report, || self.metric.to_owned());
        let mut caveats = Vec::new();
        if report.configurations < FEW_CONFIGURATIONS {
            caveats.push(Caveat::FewConfigurations { metric: metric(), count: report.configurations });
        }
        if report.error.median > POOR_ERROR {
            caveats.push(Caveat::PoorFit { metric: metric(), error: report.error.median });
        }
        let rows = if settings.method.is_from_paper() { report.runs } else { report.configurations };
        for ((position, estimator), member) in selection.chosen.iter().zip(&surface.members) {
            let (method, used) =
                (|| report.candidates[*position].method.clone(), estimator.max_rows(settings));
            if !member.fitted.converged() {
                caveats.push(Caveat::NotConverged { metric: metric(), method: method() });
            }
            if used < rows {
                caveats.push(Caveat::Sampled { metric: metric(), method: method(), used, rows });
            }
        }
        caveats
    }

    fn outlier_caveats(&self, outliers: &[Outlier]) -> Vec<Caveat> {
        let (metric, place) =
            (|| self.metric.to_owned(), |of: &Outlier| describe(self.inputs, of.run.inputs));
        let (lone, repeats): (Vec<&Outlier>, Vec<&Outlier>) = outliers.iter().partition(|of| of.alone);
        let lone = lone.into_iter().map(|of| Caveat::Outlier {
            metric: metric(),
            place: place(of),
            found: of.run.value,
            expected: of.expected,
        });
        let worst = repeats.last().map(|of| Caveat::OutlyingRepeats {
            metric: metric(),
            count: repeats.len(),
            place: place(of),
            found: of.run.value,
            expected: of.expected,
        });
        lone.chain(worst).collect()
    }
}

/// The share of held-out runs that lay in their interval.
fn coverage(validation: &Validation, estimates: &[Estimate]) -> f64 {
    let inside = |(estimate, actual): (&Estimate, f64)| f64::from(estimate.covers(actual, LEVEL));
    stats::mean(&validation.runs_with(estimates).map(inside).collect::<Vec<_>>())
}
