//! The steps that answer a question.

use super::judge::Judge;
use super::load::Capacities;
use super::space::{Candidate, Space};
use super::{
    Allocation, Current, Existing, Performance, Question, Sizing, SizingError, SizingWarning, Strategy,
    evidence,
};

impl Question {
    /// Finds the size. Where the runs were made at several offered rates, it also says what each size carries.
    pub fn answer(&self, performance: &dyn Performance) -> Result<Sizing, SizingError> {
        let is_usual = self.strategy == Strategy::Cheapest && !self.targets.is_empty();
        match is_usual.then(|| Capacities::find(self, performance)).transpose()?.flatten() {
            Some(capacities) => capacities.sizing(),
            None => self.solve(performance, None),
        }
    }

    /// Gives the evidence around a size that was chosen by other means, or for there being none.
    pub fn explain(
        &self,
        performance: &dyn Performance,
        chosen: Option<&Allocation>,
        rule: &str,
    ) -> Result<Sizing, SizingError> {
        self.solve(performance, Some((chosen, rule)))
    }

    fn solve(
        &self,
        performance: &dyn Performance,
        decided: Option<(Option<&Allocation>, &str)>,
    ) -> Result<Sizing, SizingError> {
        let runs = performance.runs();
        if self.targets.is_empty() {
            return Err(SizingError::NoTarget(runs.metrics.first().cloned().unwrap_or_default()));
        }
        let space = Space::new(self, runs)?;
        let judge = Judge::new(performance, &space, &self.targets)?;
        let all = judge.judge(space.candidates()?)?;
        let (chosen, rule) = match decided {
            None => (self.strategy.pick(&space, &all, self)?.cloned(), self.strategy.rule(self.confidence)),
            Some((allocation, rule)) => {
                let candidate = allocation.map(|allocation| space.candidate_at(allocation)).transpose()?;
                (judge.judge(Vec::from_iter(candidate))?.pop(), rule.to_owned())
            }
        };
        let closest = chosen.is_none().then(|| evidence::closest_miss(&all, &self.targets)).flatten();
        let focus = chosen.as_ref().or(closest);

        let mut warnings = space.warnings(focus.map(|focus| &focus.candidate));
        if let Some(chosen) =
            chosen.as_ref().filter(|chosen| decided.is_none() && chosen.confidence < self.confidence)
        {
            warnings.push(SizingWarning::LowConfidence(chosen.confidence).into());
        }
        let current = self
            .current
            .as_ref()
            .map(|existing| self.compare(existing, &judge, chosen.as_ref().map(|chosen| &chosen.candidate)));
        let size = chosen.as_ref().map(|chosen| judge.describe(chosen));
        let mut rules = vec![rule];
        rules.extend(space.rules(
            &all.iter().map(|judged| &judged.candidate).collect::<Vec<_>>(),
            chosen.as_ref().map(|chosen| &chosen.candidate),
        ));
        Ok(Sizing {
            allocation: size.as_ref().map(|size| size.allocation.clone()),
            machine_type: size.as_ref().and_then(|size| size.machine_type.clone()),
            cost: size.as_ref().map(|size| size.cost),
            confidence: size.as_ref().map(|size| size.confidence),
            metrics: size.map(|size| size.metrics).unwrap_or_default(),
            targets: self.targets.clone(),
            given: space.given(),
            priced: space.is_priced(),
            closest: closest.map(|closest| judge.describe(closest)),
            binding: focus.map(|focus| evidence::binding(&judge, focus)).transpose()?.flatten(),
            neighbours: focus
                .map(|focus| evidence::neighbours(&judge, focus))
                .transpose()?
                .unwrap_or_default(),
            frontier: evidence::frontier(&judge, &all, self.confidence),
            current: current.transpose()?,
            surface: focus.and_then(|focus| evidence::surface(&space, &all, focus)),
            load: None,
            rules,
            warnings,
        })
    }

    fn compare(
        &self,
        existing: &Existing,
        judge: &Judge<'_>,
        chosen: Option<&Candidate>,
    ) -> Result<Current, SizingError> {
        let judged = judge.judge(vec![judge.space.existing(existing, chosen)?])?;
        let size = judge.describe(&judged[0]);
        let saving = chosen.map(|chosen| crate::units::tidy(size.cost - chosen.cost));
        Ok(Current {
            saving_share: saving.filter(|_| size.cost > 0.0).map(|saving| saving / size.cost),
            saving,
            size,
        })
    }
}
