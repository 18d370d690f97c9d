//! Warnings that when a run was made, and not its size, decided its result.

use std::collections::BTreeMap;

use plimsoll_learn::stats::{mean, student_chance};

use super::caveats::RunsWarning;
use super::warmup::has_settled;
use super::{Experiment, Record, Role, Warmup};

/// A change at the reference size, as a ratio, that ordinary noise seldom makes.
const DRIFT_RATIO: f64 = 1.25;
/// A smaller effect of order, as a ratio, would not change a size.
const NOTABLE_RATIO: f64 = 1.1;
/// The two-sided chance below which an effect of order is taken to be real.
const SIGNIFICANCE: f64 = 0.01;

pub(super) fn warnings(experiment: &Experiment, records: &[Record]) -> Vec<RunsWarning> {
    let name = experiment.main_metric_name();
    let memory = |run: &Record| experiment.space.limits(&run.point).memory_bytes;
    let lateness = |index: usize| index as f64 / records.len() as f64;
    let follows_less_memory = |index: usize| {
        let earlier = records[..index].iter().rfind(|run| run.counts());
        f64::from(earlier.is_some_and(|earlier| memory(earlier) < memory(&records[index])))
    };
    let trend =
        effect(experiment, records, lateness).map(|ratio| RunsWarning::Trend { metric: name.into(), ratio });
    let carry_over = effect(experiment, records, follows_less_memory)
        .map(|ratio| RunsWarning::CarryOver { metric: name.into(), ratio });
    let all = [drift(experiment, records), trend, carry_over, unsettled(experiment, records)];
    all.into_iter().flatten().collect()
}

fn drift(experiment: &Experiment, records: &[Record]) -> Option<RunsWarning> {
    let metric = experiment.main_metric();
    let reference = &records.iter().find(|run| run.role == Role::Reference)?.point;
    let mut values =
        records.iter().filter(|run| &run.point == reference).filter_map(|run| run.measured(metric));
    let (first, last) = (values.next()?, values.next_back()?);
    let (size, metric) = (experiment.space.describe(reference), experiment.main_metric_name().into());
    ((last / first).ln().abs() > DRIFT_RATIO.ln()).then_some(RunsWarning::Drift { size, metric, first, last })
}

fn unsettled(experiment: &Experiment, records: &[Record]) -> Option<RunsWarning> {
    let visits = records.chunk_by(|run, next| !run.counts() && run.point == next.point);
    let count = visits
        .filter(|visit| {
            visit.len() > 1
                && visit[visit.len() - 1].measured(experiment.main_metric()).is_some()
                && !has_settled(visit, experiment.main_metric())
        })
        .count();
    let metric = experiment.main_metric_name().into();
    (count > 0 && experiment.warmup == Warmup::UntilSettled)
        .then_some(RunsWarning::NotSettled { metric, count })
}

/// The factor by which a unit of `cause` changes the main metric at a fixed size, if that is real and notable.
///
/// This is a regression with a fixed effect per size, so only repeated sizes inform it.
fn effect(experiment: &Experiment, records: &[Record], cause: impl Fn(usize) -> f64) -> Option<f64> {
    let mut sizes = BTreeMap::<_, (Vec<f64>, Vec<f64>)>::new();
    for (index, run) in records.iter().enumerate() {
        if let Some(value) = run.measured(experiment.main_metric()).filter(|&value| value > 0.0) {
            let (causes, results) = sizes.entry(&run.point).or_default();
            causes.push(cause(index));
            results.push(value.ln());
        }
    }
    let (mut spread, mut covariance, mut total, mut freedom) = (0.0, 0.0, 0.0, -1.0);
    for (causes, results) in sizes.values() {
        let (mean_cause, mean_result) = (mean(causes), mean(results));
        for (cause, result) in causes.iter().zip(results) {
            spread += (cause - mean_cause).powi(2);
            covariance += (cause - mean_cause) * (result - mean_result);
            total += (result - mean_result).powi(2);
        }
        freedom += (results.len() - 1) as f64;
    }
    if spread <= 0.0 || freedom < 2.0 {
        return None;
    }
    let slope = covariance / spread;
    let error = ((total - slope * covariance).max(f64::EPSILON) / freedom / spread).sqrt();
    let is_real = 2.0 * student_chance(-slope.abs() / error, freedom) < SIGNIFICANCE;
    (is_real && slope.abs() > NOTABLE_RATIO.ln()).then(|| slope.exp())
}
