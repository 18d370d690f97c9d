//! A search's answer, with the same evidence as any other sizing.

use rayon::prelude::*;

use super::{Candidate, Goal, SAFE, Search};
use crate::experiment::caveats::RunsWarning;
use crate::experiment::{Experiment, Point, Record, check_binding};
use crate::model::{Estimate, Runs, Status};
use crate::sizing::{Allocation, Axis, Performance, Question, Sizing, SizingError};
use crate::{Value, Warning};

/// How many more runs to suggest for a search that was cut short.
const FURTHER_RUNS: usize = 10;

struct SearchModel<'a> {
    search: &'a Search<'a>,
    runs: Runs,
}

impl SearchModel<'_> {
    /// The search knows only the allowed sizes, but what binds is judged from amounts between them.
    fn interpolate(&self, metric: &str, values: &[Value]) -> Option<Estimate> {
        let axes = self.search.space.axes().iter().zip(values);
        let places: Vec<(usize, f64)> =
            axes.map(|(axis, value)| place(axis, value)).collect::<Option<_>>()?;
        let below: Point = places.iter().map(|&(level, _)| level).collect();
        let base = self.search.predictions.estimate(metric, &below)?;
        let mut centre = base.centre;
        for (index, &(_, share)) in places.iter().enumerate().filter(|(_, (_, share))| *share > 0.0) {
            let mut above = below.clone();
            above[index] += 1;
            centre += share * (self.search.predictions.estimate(metric, &above)?.centre - base.centre);
        }
        Some(Estimate { centre, ..base })
    }
}

/// The level at or below `value`, and how far `value` is towards the next.
fn place(axis: &Axis, value: &Value) -> Option<(usize, f64)> {
    let Some(amount) = value.number() else {
        return Some((axis.values.iter().position(|each| each == value)?, 0.0));
    };
    let level = axis.values.partition_point(|each| each.number() <= Some(amount)).saturating_sub(1);
    let (low, high) = (axis.values[level].number()?, axis.values.get(level + 1).and_then(Value::number));
    Some((level, high.map_or(0.0, |high| (amount - low) / (high - low))))
}

impl Performance for SearchModel<'_> {
    fn runs(&self) -> &Runs {
        &self.runs
    }

    fn estimate(&self, metric: &str, points: &[Vec<Value>]) -> Result<Vec<Estimate>, SizingError> {
        let estimates: Option<Vec<Estimate>> =
            points.par_iter().map(|values| self.interpolate(metric, values)).collect();
        estimates.ok_or_else(|| SizingError::NoEstimate(metric.to_owned()))
    }
}

impl Goal {
    /// The size that a search has found in `records`. Inputs named in `given` are no part of it.
    pub fn sizing(
        &self,
        experiment: &Experiment,
        records: &[Record],
        given: &[String],
    ) -> Result<Sizing, SizingError> {
        let budget = experiment.budget.is_none().then_some(records.len() + FURTHER_RUNS);
        let mut sizing = match experiment.finds_rate() {
            true => self.rate_sizing(experiment, records, (given, budget))?,
            false => self.cheapest_sizing(experiment, records, (given, budget))?,
        };
        let succeeded = records.iter().filter(|run| run.has_succeeded());
        let counters: Vec<_> =
            succeeded.map(|run| (experiment.space.settings(&run.point), run.usage)).collect();
        check_binding(&mut sizing, &counters);
        Ok(sizing)
    }

    fn cheapest_sizing(
        &self,
        experiment: &Experiment,
        records: &[Record],
        (given, budget): (&[String], Option<usize>),
    ) -> Result<Sizing, SizingError> {
        let (space, search) = (&experiment.space, Search::new(experiment, self, records));
        let runs = experiment.runs(records);
        let question = self.question(experiment, &runs, given);
        let answer = search.answer();
        let allocation = answer
            .map(|answer| space.names().into_iter().zip(space.values(&answer.point)).collect::<Allocation>());
        let rule = match answer {
            Some(answer) => format!(
                "The search chose the cheapest size that repeated runs confirmed: {} of {} at this size met every target.",
                answer.passes,
                answer.passes + answer.misses
            ),
            None => "The search found no size that meets every target.".to_owned(),
        };
        let mut sizing =
            question.explain(&SearchModel { search: &search, runs }, allocation.as_ref(), &rule)?;
        sizing.confidence = answer.map(|answer| answer.chance);
        sizing.warnings.extend(caveat(&search, answer, budget).map(Warning::from));
        Ok(sizing)
    }

    pub(super) fn question(&self, experiment: &Experiment, runs: &Runs, given: &[String]) -> Question {
        let mut vary = experiment.space.axes().to_vec();
        // Evidence can be given only for categories that have been seen to work, if any run has.
        let any_worked = runs.rows.iter().any(|run| run.status == Status::Ok);
        let telling = || runs.rows.iter().filter(|run| run.status == Status::Ok || !any_worked);
        for (index, axis) in vary.iter_mut().enumerate() {
            axis.values
                .retain(|value| value.number().is_some() || telling().any(|run| &run.inputs[index] == value));
        }
        vary.retain(|axis| !given.contains(&axis.name));
        let mut fixed = experiment.space.settings(&experiment.space.smallest());
        fixed.retain(|setting| given.contains(&setting.name));
        let (targets, prices) = (self.targets.clone(), self.prices.clone());
        Question {
            targets,
            vary,
            given: fixed,
            prices,
            confidence: self.confidence.unwrap_or(SAFE),
            ..Question::default()
        }
    }
}

fn caveat(search: &Search, answer: Option<&Candidate>, budget: Option<usize>) -> Option<RunsWarning> {
    let describe = |candidate: &Candidate| search.space.describe(&candidate.point);
    let Some(answer) = answer else {
        let best = search.incumbent().or(search.most_promising().map(|(candidate, _)| candidate))?;
        return (best.chance > 1.0 - SAFE).then(|| RunsWarning::MightYetDo { size: describe(best), budget });
    };
    if !answer.is_confirmed() {
        return Some(RunsWarning::Unconfirmed { budget });
    }
    (answer.chance < SAFE && search.goal.confidence.is_none())
        .then(|| RunsWarning::LowConfidence { safer: search.safe().map(describe) })
}
