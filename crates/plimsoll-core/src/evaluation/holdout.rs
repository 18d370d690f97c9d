//! The training and test runs that every method and study shares.

use std::collections::{BTreeMap, HashSet};

use plimsoll_learn::validation::grouped_folds;
use rayon::prelude::*;

use crate::Value;
use crate::model::{Errors, FitSettings, Model, ModelError, Run, Runs, Status};

/// Folds are held out in turn until this many configurations have been. A small table
/// needs every fold, and a large one, whose fits are slow, needs only the first.
const ENOUGH_HELD_OUT: usize = 100;
/// Fewer leave a fold too little to fit on.
const MIN_CONFIGURATIONS: usize = 10;

/// A successful run, with one metric.
#[derive(Debug, Clone)]
pub(super) struct Reading {
    /// Its place in the table, on which ageing depends.
    row: usize,
    pub inputs: Vec<Value>,
    pub value: f64,
}

/// The repeats of one set of inputs.
pub(super) type Configuration = Vec<Reading>;

struct Split {
    train: Vec<Configuration>,
    test: Vec<Configuration>,
}

/// One metric's runs, divided once for all fits.
pub(super) struct Holdout<'a> {
    pub metric: &'a str,
    pub inputs: &'a [String],
    /// Everything that the user would fit on.
    pub configurations: Vec<Configuration>,
    splits: Vec<Split>,
}

/// How a fit did on the tested runs, in their order.
#[derive(Clone)]
pub(super) struct Score {
    pub predictions: Vec<f64>,
    /// In percent.
    pub errors: Vec<f64>,
    /// The mean number of runs that it was fitted to.
    pub training_runs: usize,
}

impl Score {
    pub(super) fn summary(&self) -> Errors {
        Errors::summarising(&self.errors)
    }
}

fn key(inputs: &[Value]) -> Vec<String> {
    inputs.iter().map(Value::to_string).collect()
}

/// The successful runs of `metric`, with the named inputs, in an order that does not depend on the table's.
fn configurations(runs: &Runs, inputs: &[String], metric: &str) -> Result<Vec<Configuration>, ModelError> {
    let position = |names: &[String], name: &str| {
        names.iter().position(|known| known == name).ok_or_else(|| ModelError::NoTestColumn(name.to_owned()))
    };
    let metric = position(&runs.metrics, metric)?;
    let columns = inputs.iter().map(|name| position(&runs.inputs, name)).collect::<Result<Vec<_>, _>>()?;
    let reading = |(row, run): (usize, &Run)| {
        let inputs = columns.iter().map(|&column| run.inputs.get(column).cloned()).collect::<Option<_>>()?;
        let value = run.metrics.get(metric).copied().flatten().filter(|_| run.status == Status::Ok)?;
        Some(Reading { row, inputs, value })
    };
    let mut repeats: BTreeMap<Vec<String>, Configuration> = BTreeMap::new();
    for reading in runs.rows.iter().enumerate().filter_map(reading) {
        repeats.entry(key(&reading.inputs)).or_default().push(reading);
    }
    Ok(repeats.into_values().collect())
}

impl<'a> Holdout<'a> {
    pub(super) fn with_test(runs: &'a Runs, test: &Runs, metric: &'a str) -> Result<Self, ModelError> {
        let (train, test) =
            (configurations(runs, &runs.inputs, metric)?, configurations(test, &runs.inputs, metric)?);
        if test.is_empty() {
            return Err(ModelError::NoTestRuns(metric.to_owned()));
        }
        Ok(Self {
            metric,
            inputs: &runs.inputs,
            configurations: train.clone(),
            splits: vec![Split { train, test }],
        })
    }

    pub(super) fn by_folds(
        runs: &'a Runs,
        metric: &'a str,
        settings: &FitSettings,
    ) -> Result<Self, ModelError> {
        let configurations = configurations(runs, &runs.inputs, metric)?;
        let count = configurations.len();
        let folds = grouped_folds(&(0..count).collect::<Vec<_>>(), settings.folds, settings.seed).ok();
        let folds = folds.filter(|_| count >= MIN_CONFIGURATIONS).ok_or_else(|| {
            ModelError::TooFewConfigurations {
                metric: metric.to_owned(),
                found: count,
                needed: MIN_CONFIGURATIONS,
            }
        })?;
        let pick = |chosen: &[usize]| chosen.iter().map(|&index| configurations[index].clone()).collect();
        let needed = ENOUGH_HELD_OUT.div_ceil(count / folds.len());
        let splits = folds
            .iter()
            .take(needed)
            .map(|fold| Split { train: pick(&fold.train), test: pick(&fold.test) })
            .collect();
        Ok(Self { metric, inputs: &runs.inputs, configurations, splits })
    }

    pub(super) fn tested_configurations(&self) -> impl Iterator<Item = &Configuration> {
        self.splits.iter().flat_map(|split| &split.test)
    }

    pub(super) fn tested(&self) -> impl Iterator<Item = &Reading> {
        self.tested_configurations().flatten()
    }

    /// How many tested runs repeat a run that they are predicted from.
    pub(super) fn seen_in_training(&self) -> usize {
        let seen = |split: &Split| {
            let trained: HashSet<Vec<String>> =
                split.train.iter().map(|repeats| key(&repeats[0].inputs)).collect();
            split
                .test
                .iter()
                .filter(|repeats| trained.contains(&key(&repeats[0].inputs)))
                .map(Vec::len)
                .sum::<usize>()
        };
        self.splits.iter().map(seen).sum()
    }

    pub(super) fn fit(
        &self,
        mut readings: Vec<Reading>,
        settings: &FitSettings,
    ) -> Result<Model, ModelError> {
        readings.sort_by_key(|reading| reading.row);
        let run = |reading: Reading| Run {
            inputs: reading.inputs,
            metrics: vec![Some(reading.value)],
            status: Status::Ok,
            cpu_used: None,
        };
        let runs = Runs {
            inputs: self.inputs.to_vec(),
            metrics: vec![self.metric.to_owned()],
            rows: readings.into_iter().map(run).collect(),
            ..Runs::default()
        };
        Model::fit(&runs, settings)
    }

    /// Fits each split's training runs, and predicts its test runs.
    pub(super) fn score(&self, settings: &FitSettings) -> Result<Score, ModelError> {
        self.score_after(settings, <[Configuration]>::concat)
    }

    /// As [`Self::score`], on what `alter` makes of the training runs.
    pub(super) fn score_after(
        &self,
        settings: &FitSettings,
        alter: impl Fn(&[Configuration]) -> Vec<Reading> + Sync,
    ) -> Result<Score, ModelError> {
        let predict = |split: &Split| {
            let readings = alter(&split.train);
            let points: Vec<Vec<Value>> = split.test.iter().flatten().map(|run| run.inputs.clone()).collect();
            Ok((readings.len(), self.fit(readings, settings)?.estimate(self.metric, &points)?))
        };
        let (mut predictions, mut training_runs) = (Vec::new(), 0);
        for outcome in self.splits.par_iter().map(predict).collect::<Vec<Result<_, ModelError>>>() {
            let (runs, estimates) = outcome?;
            training_runs += runs;
            predictions.extend(estimates.iter().map(|estimate| estimate.value()));
        }
        let pairs: Vec<(f64, f64)> =
            predictions.iter().copied().zip(self.tested().map(|run| run.value)).collect();
        Ok(Score {
            predictions,
            errors: Errors::percentages(&pairs),
            training_runs: training_runs / self.splits.len(),
        })
    }
}
