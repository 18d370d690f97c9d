//! The answer of a search for a rate.

use super::{RateSearch, discount, offered};
use crate::Warning;
use crate::experiment::caveats::RunsWarning;
use crate::experiment::search::Goal;
use crate::experiment::{Experiment, Record, Role, Step};
use crate::sizing::load::{Capacities, DRAWS};
use crate::sizing::{Sizing, SizingError};
use crate::units::readable;

/// The generator limits an answer whose rate is within this share of the most that it can offer.
const NEAR_CEILING: f64 = 0.9;

impl Goal {
    /// The size and rate that a search has found in `records`. `budget` is one to suggest.
    pub(in crate::experiment::search) fn rate_sizing(
        &self,
        experiment: &Experiment,
        records: &[Record],
        (given, budget): (&[String], Option<usize>),
    ) -> Result<Sizing, SizingError> {
        let runs = experiment.runs(records);
        let offered = offered(experiment, &runs, self)?;
        let search = RateSearch::new(experiment, self, records, (&runs, &offered), DRAWS);
        let (answer, tried) = (search.answer(), || search.contenders.iter().filter(|size| size.runs > 0));
        let chosen = answer.and_then(|answer| tried().position(|size| size.point == answer.point));
        let rule = match answer {
            Some(answer) if !search.is_confirmed(answer) => {
                "Of the sizes that were run, this costs least per request."
            }
            Some(_) => {
                "The search chose the size with the least cost per request that repeated runs confirmed."
            }
            None => "The search found no size and rate at which a run is sure enough to hold.",
        };
        let sizes: Vec<_> = tried().map(|size| size.values.clone()).collect();
        let capacities =
            Capacities::of_runs(&self.question(experiment, &runs, given), &runs, offered.clone());
        let mut sizing = capacities.sizing_at(&sizes, chosen, rule.into())?;

        let max_rate = sizing.load.as_ref().and_then(|load| load.max_rate);
        if let Some(ceiling) = discount::generator_ceiling(experiment, &offered, records) {
            sizing.rules.push(format!(
                "The load generator fell behind, so no size was then offered more than {}.",
                readable(ceiling.round())
            ));
            if max_rate.is_none_or(|rate| rate >= NEAR_CEILING * ceiling) {
                sizing
                    .warnings
                    .retain(|warning| !["top_of_range", "generator_limit"].contains(&&*warning.code));
                sizing.warnings.push(RunsWarning::GeneratorLimit(ceiling.round()).into());
                sizing.binding = None;
            }
        }
        let disturbed = records.iter().filter(|run| run.role == Role::Disturbed).count();
        if disturbed > 0 {
            sizing.rules.push(format!(
                "Runs that missed while the machine was disturbed were repeated: {disturbed}."
            ));
        }
        let unconfirmed = if answer.is_some_and(|answer| search.is_confirmed(answer)) {
            None
        } else if matches!(search.decide(usize::MAX / 2).step, Step::Run(..)) {
            Some(RunsWarning::UnconfirmedRate { budget })
        } else {
            answer.map(|_| RunsWarning::GivenUp)
        };
        sizing.warnings.extend(unconfirmed.into_iter().chain(discount::warning(records)).map(Warning::from));
        Ok(sizing)
    }
}
