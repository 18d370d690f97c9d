//! Rules for picking a size.

use super::judge::Judged;
use super::space::Space;
use super::{Bound, Question, SizingError, Strategy, Target};
use crate::units::Resource;

/// The margin of Kundu et al. (2012), section 7.
const PAPER_MARGIN: f64 = 0.1;

impl Strategy {
    pub(super) fn rule(self, confidence: f64) -> String {
        match self {
            Self::Cheapest => format!(
                "A size is enough if its typical run has at least a {}% chance of meeting every target. The cheapest such size is chosen.",
                crate::units::readable(100.0 * confidence)
            ),
            Self::Paper => "The rule of Kundu et al.: aim 10% past the target, and find the least CPU at full memory, then the least memory.".into(),
        }
    }

    pub(super) fn pick<'a>(
        self,
        space: &Space<'_>,
        all: &'a [Judged],
        question: &Question,
    ) -> Result<Option<&'a Judged>, SizingError> {
        match self {
            Self::Cheapest => Ok(cheapest(space, all, question.confidence)),
            Self::Paper if question.catalog.is_some() => Err(SizingError::PaperWithCatalog),
            Self::Paper => Ok(bisect(space, all, &question.targets)),
        }
    }
}

/// Among equal costs, takes the least of what is free, and then the surest. The order of the inputs breaks no tie.
fn cheapest<'a>(space: &Space<'_>, all: &'a [Judged], confidence: f64) -> Option<&'a Judged> {
    all.iter().filter(|judged| judged.confidence >= confidence).min_by(|a, b| {
        let by_cost = a.candidate.cost.total_cmp(&b.candidate.cost);
        by_cost
            .then_with(|| space.free_steps(&a.candidate).cmp(&space.free_steps(&b.candidate)))
            .then(b.confidence.total_cmp(&a.confidence))
            .then(a.candidate.machine.cmp(&b.candidate.machine))
            .then_with(|| space.steps_by_name(&a.candidate).cmp(&space.steps_by_name(&b.candidate)))
    })
}

fn bisect<'a>(space: &Space<'_>, all: &'a [Judged], targets: &[Target]) -> Option<&'a Judged> {
    let passes = |judged: &Judged| {
        let clears = |(target, estimate): (&Target, &crate::model::Estimate)| {
            let margin = PAPER_MARGIN * target.value.abs();
            target.is_met_by(estimate.value() + if target.bound == Bound::AtLeast { -margin } else { margin })
        };
        judged.candidate.ruled_out_by.is_none() && targets.iter().zip(&judged.estimates).all(clears)
    };
    // Candidates count upwards, so the last has the most of everything.
    let mut best = all.last().filter(|largest| passes(largest))?;
    let mut inputs: Vec<usize> = (0..space.dimensions.len()).collect();
    inputs.sort_by_key(|&input| &space.dimensions[input].name);
    for wanted in [Resource::Cpu, Resource::Memory] {
        for &input in inputs.iter().filter(|&&input| space.dimensions[input].resource == Some(wanted)) {
            let line: Vec<&Judged> = all
                .iter()
                .filter(|judged| judged.candidate.differs_only_in(&best.candidate, &[input]))
                .collect();
            let (mut failing, mut passing) = (0, line.len() - 1);
            while failing < passing {
                let middle = usize::midpoint(failing, passing);
                if passes(line[middle]) { passing = middle } else { failing = middle + 1 }
            }
            best = line[passing];
        }
    }
    Some(best)
}
